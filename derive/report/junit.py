"""JUnit XML, which CI services show as a list of tests."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from derive.files import output_file

_COUNTED_AS = {"error": "errors", "failure": "failures", "skipped": "skipped"}


class Case(NamedTuple):
    name: str
    file: str
    outcome: str = ""
    """`error`, `failure` or `skipped`, and empty if it passed."""
    message: str = ""
    details: str = ""
    seconds: float = 0.0


def junit_file(path: Path, inputs: Iterable[Path]) -> Path:
    return output_file(path, inputs, "JUnit report", rb'<testsuite [^>]*name="derive ')


def read_cases(command: str, path: Path) -> list[Case]:
    """The cases that a command left in an earlier report. One that cannot be read was edited, and is kept."""
    try:
        elements = ElementTree.parse(path).findall(f".//testcase[@classname='derive.{command}']")
    except (OSError, ElementTree.ParseError):
        return []
    cases = []
    for element in elements:
        case = Case(element.get("name", ""), element.get("file", ""))
        for outcome in element:
            if outcome.tag in _COUNTED_AS:
                case = Case(*case[:2], outcome.tag, outcome.get("message", ""), outcome.text or "")
        cases.append(case)
    return cases


def suite_xml(command: str, cases: Sequence[Case]) -> bytes:
    counts = {word: str(sum(case.outcome == tag for case in cases)) for tag, word in _COUNTED_AS.items()}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", counts, name=f"derive {command}", tests=str(len(cases)))
    for case in cases:
        names = {"classname": f"derive.{command}", "name": _text(case.name), "file": _text(case.file)}
        element = ElementTree.SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        if case.outcome:
            outcome = ElementTree.SubElement(element, case.outcome, message=_text(case.message))
            # GitLab shows the text, and not the message.
            outcome.text = _text(case.details or case.message)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _text(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)

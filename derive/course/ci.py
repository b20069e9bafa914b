"""A build's outcome for a CI service: JUnit XML, and GitHub's annotations and job summary."""

import os
from pathlib import Path
from xml.etree import ElementTree

from derive.course.results import Report
from derive.errors import InputError
from derive.files import write_files

MOST_SUMMARY_ROWS = 1_000
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def publish(report: Report, junit: Path | None, on_github: bool) -> None:
    if on_github:
        for built in report.handouts:
            for warning in built.warnings:
                print(annotation(InputError(warning, file=str(built.source)), "warning"))
            for fault in built.faults:
                print(annotation(fault))
        if summary_file := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                with open(summary_file, "a", encoding="utf-8") as file:
                    file.write(summary(report))
            except OSError as error:
                raise InputError(f"cannot write the summary: {error.strerror}", file=summary_file) from None
    if junit:
        write_files({junit: junit_xml(report)})


def annotation(error: InputError, level: str = "error") -> str:
    """GitHub finds the file from the top of the repository, wherever the step ran."""
    properties: dict[str, object] = {}
    if error.file:
        path, top = Path(error.file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
        properties["file"] = (path.relative_to(top) if path.is_relative_to(top) else path).as_posix()
    properties |= {"line": error.line} if error.line else {}
    properties["title"] = "derive"
    listed = ",".join(f"{key}={str(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items())
    message = str(InputError(error.message, error.hint, text=error.text, span=error.span))
    return f"::{level} {listed}::{message.translate(_MESSAGE_ESCAPES)}"


def summary(report: Report) -> str:
    from derive.report.formats.markdown import escape

    lines = [f"### derive: {report}", "", "| Handout | Outcome | Result |", "|---|---|---|"]
    for built in sorted(report.handouts, key=lambda built: not built.faults)[:MOST_SUMMARY_ROWS]:
        outcome = "**failed**" if built.faults else "unchanged" if built.unchanged else "built"
        said = [str(fault).partition("\n")[0] for fault in built.faults] or [built.result]
        lines.append(f"| {escape(built.name)} | {outcome} | {'<br>'.join(map(escape, said))} |")
    return "\n".join([*lines, "", ""])


def junit_xml(report: Report) -> bytes:
    """A wrong `expect` line is a failure, and a file that cannot be built is an error."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="derive",
        tests=str(len(report.handouts)),
        errors=str(sum(bool(built.error) for built in report.handouts)),
        failures=str(sum(bool(built.wrong) for built in report.handouts)),
        time=f"{sum(built.seconds for built in report.handouts):.3f}",
    )
    for built in report.handouts:
        names = {"classname": "derive", "name": _xml_text(built.name), "file": _xml_text(str(built.source))}
        case = ElementTree.SubElement(suite, "testcase", names, time=f"{built.seconds:.3f}")
        if built.faults:
            tag = "error" if built.error else "failure"
            fault = ElementTree.SubElement(case, tag, message=_xml_text(built.faults[0].message))
            fault.text = _xml_text("\n".join(map(str, built.faults)))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _xml_text(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)

"""A build's outcome for a CI service: JUnit XML, and GitHub's annotations and job summary."""

import os
from pathlib import Path

from derive.course.results import Report
from derive.errors import InputError
from derive.files import write_files
from derive.report.junit import Case, suite_xml

MOST_SUMMARY_ROWS = 1_000
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def publish(report: Report, junit: Path | None, on_github: bool) -> None:
    if on_github:
        for warning in report.warnings:
            print(annotation(InputError(warning), "warning"))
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
    cases = []
    for built in report.handouts:
        outcome = "error" if built.error else "failure" * bool(built.wrong)
        message, details = built.faults[0].message if outcome else "", "\n".join(map(str, built.faults))
        cases.append(Case(built.name, str(built.source), outcome, message, details, built.seconds))
    return suite_xml("build", cases)

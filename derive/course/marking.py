"""A class's workings: finding them, checking them, and writing the marks and the feedback."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from derive.check.batch import check_files, find_workings
from derive.check.result import Marked
from derive.errors import InputError
from derive.files import output_file, write_files
from derive.problem.model import Problem

if TYPE_CHECKING:
    from derive.course.submissions import Submissions

WRONG, UNUSABLE, UNSURE = 1, 2, 3
PAGE_FORMATS = ("html", "pdf")
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]
"""Given a label and a total, it gives a function to call with each count that is done."""


def _silently(label: str, total: int) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(int)


@dataclass(frozen=True)
class Outputs:
    feedback: Path | None
    formats: Sequence[str]
    gradebook: Path | None
    junit: Path | None

    def __post_init__(self) -> None:
        if unknown := [each for each in self.formats if each not in PAGE_FORMATS]:
            raise InputError(f"feedback cannot be written as {unknown[0]!r}", "Use html, pdf or html,pdf.")
        if self.gradebook and self.gradebook.suffix.lower() in (".xlsx", ".xls", ".ods"):
            hint = "Name it marks.csv, which every spreadsheet opens."
            raise InputError("the gradebook is written as CSV", hint, str(self.gradebook))
        if self.gradebook and self.gradebook == self.junit:
            raise InputError("the gradebook and the JUnit XML need a name each", file=str(self.junit))

    def clear_of(self, inputs: Sequence[Path]) -> "Outputs":
        """Refused before any work is done, if one would overwrite an input."""
        gradebook, junit = (path and output_file(path, inputs) for path in (self.gradebook, self.junit))
        return replace(self, gradebook=gradebook, junit=junit)

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.feedback, self.gradebook, self.junit) if path]


@dataclass
class ClassMarks:
    """A file that could not be marked is among `files`, with its `error`."""

    files: list[Marked]
    warnings: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        verdicts = {marked.verdict for marked in self.files}
        if any(marked.error for marked in self.files):
            return UNUSABLE
        return WRONG if "wrong" in verdicts else UNSURE if "unsure" in verdicts else 0


def mark_class(
    problem: Problem,
    work: Iterable[Path | Marked],
    outputs: Outputs,
    roster: Path | None,
    out: Path,
    jobs: int | None,
    progress: Progress | None,
) -> ClassMarks:
    """`work` holds files, folders, and any workings that are checked already."""
    progress, work = progress or _silently, list(work)
    group, warnings = _submissions(problem, roster, out)
    inputs = [problem.source.folder / problem.spec.data] if isinstance(problem.spec.data, str) else []
    inputs += [Path(problem.source.file), *(group.rosters if group else ())]
    paths = find_workings([each for each in work if isinstance(each, Path)], [*outputs.paths, *inputs])
    outputs = outputs.clear_of([*paths, *inputs])
    with progress("Checking", len(paths)) as done:
        results = group.check(paths, done) if group else check_files(problem, paths, done, jobs)
    for place, each in enumerate(work):
        if isinstance(each, Marked):
            results.insert(place, each)
    _write(problem, results, outputs, group, progress)
    return ClassMarks(results, warnings + (group.warnings if group else []))


def _submissions(problem: Problem, roster: Path | None, out: Path) -> tuple["Submissions | None", list[str]]:
    if not (roster or problem.spec.vary):
        return None, []
    from derive.course.submissions import Submissions, written_rosters

    source = Path(problem.source.file)
    if roster:
        return Submissions(source, roster, out), []
    found = written_rosters(source, out)[:1]
    return None, [
        f"marking against the usual values. For the variants, add --roster {path}" for path in found
    ]


def _write(
    problem: Problem, results: list[Marked], outputs: Outputs, group: "Submissions | None", progress: Progress
) -> None:
    if outputs.gradebook or outputs.junit:
        from derive.report.gradebook import gradebook_csv, junit_xml

        files = {}
        if outputs.gradebook:
            files[outputs.gradebook] = gradebook_csv(results, group.absent if group else ())
        if outputs.junit:
            files[outputs.junit] = junit_xml(results)
        write_files(files)
    if outputs.feedback:
        from derive.report.feedback import feedback_files, page_names

        with progress("Writing feedback", len(results)) as done:
            for marked, name in zip(results, page_names(results), strict=True):
                own = group.problems.get(marked.file, problem) if group else problem
                write_files(feedback_files(own, marked, name, outputs.formats, outputs.feedback))
                done(1)

"""`derive check`."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from derive import limits
from derive.commands.common import FORMULA_MAY_START_WITH_A_MINUS, problem_argument, start_and_rate
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.check.result import Marked
    from derive.course.submissions import Submissions
    from derive.problem.model import Problem

WRONG, UNUSABLE, UNSURE = 1, 2, 3
MOST_SHOWN_IN_FULL = 5
PAGE_FORMATS = ("html", "pdf")
_PATH = click.Path(path_type=Path, readable=False)


@click.command("check", context_settings=FORMULA_MAY_START_WITH_A_MINUS)
@click.argument("problem", metavar="PROBLEM")
@click.argument("work", nargs=-1, required=True, metavar="WORK...")
@start_and_rate
@click.option("--json", "as_json", is_flag=True, help="Print every claim as JSON.")
@click.option("--all", "every_line", is_flag=True, help="Show every claim of every file, the right ones too.")
@click.option("--feedback", type=_PATH, metavar="DIR", help="Write a feedback page for each working.")
@click.option("--format", "formats", default="html,pdf", show_default=True, help="The feedback's formats.")
@click.option("--gradebook", type=_PATH, metavar="CSV", help="Write the marks, with follow-through credit.")
@click.option("--junit", type=_PATH, metavar="XML", help="Write the verdicts as JUnit XML.")
@click.option("--roster", type=_PATH, metavar="CSV", help="Mark each file against its student's variant.")
@click.option("--out", type=_PATH, default="out", metavar="DIR", help="Where the variants were built.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Workers.  [default: one for each core]")
def command(
    problem: str,
    work: tuple[str, ...],
    start: tuple[str, ...],
    rate: str | None,
    as_json: bool,
    every_line: bool,
    feedback: Path | None,
    formats: str,
    gradebook: Path | None,
    junit: Path | None,
    roster: Path | None,
    out: Path,
    jobs: int | None,
) -> None:
    """Check hand calculations: files, folders, or - for standard input.

    \b
    derive check parabola.toml ada.txt
    derive check "y = (z - 2)^2" --start z=0 --rate 0.1 class/ --gradebook marks.csv
    """
    from derive.report import marks

    pages = [each.strip().lower() for each in formats.split(",")]
    if unknown := [each for each in pages if each not in PAGE_FORMATS]:
        raise InputError(
            f"feedback cannot be written as {unknown[0]!r}", "Use --format html, pdf or html,pdf."
        )
    if option := next((each for each in work if each.startswith("--") and not Path(each).exists()), None):
        raise click.NoSuchOption(option)
    loaded = problem_argument(problem, start, rate)
    if roster and (start or rate or "-" in work or not loaded.source.file):
        raise InputError("--roster needs a problem file as it was built, and files named for their students")
    group = _submissions(loaded, roster, out)
    results = _check(loaded, work, [path for path in (feedback, gradebook, junit) if path], jobs, group)
    for student in group.absent if group else ():
        who = " ".join(filter(None, (student["id"], student["name"]))) or student["email"]
        click.echo(f"warning: there is no file from {marks.harmless(who)}", err=True)
    if as_json:
        click.echo(json.dumps(marks.as_json(results)))
    elif every_line or len(results) <= MOST_SHOWN_IN_FULL:
        click.echo("\n\n".join("\n".join(marks.in_full(marked, every_line)) for marked in results))
    else:
        click.echo("\n".join(marks.for_a_class(results)))
    for marked in results:
        if marked.error:
            click.echo("error: " + "\n".join(map(marks.harmless, marked.error.split("\n"))), err=True)
    _write(loaded, results, feedback, pages, gradebook, junit, group)
    verdicts = {marked.verdict for marked in results}
    if any(marked.error for marked in results):
        sys.exit(UNUSABLE)
    sys.exit(WRONG if "wrong" in verdicts else UNSURE if "unsure" in verdicts else 0)


def _submissions(problem: "Problem", roster: Path | None, out: Path) -> "Submissions | None":
    if not (roster or problem.spec.vary):
        return None
    from derive.course.submissions import Submissions, written_rosters

    source = Path(problem.source.file)
    if not roster and (found := written_rosters(source, out)):
        click.echo(
            f"warning: marking against the usual values. For the variants, add --roster {found[0]}", err=True
        )
    return Submissions(source, roster, out) if roster else None


def _check(
    problem: "Problem",
    work: Sequence[str],
    outputs: list[Path],
    jobs: int | None,
    group: "Submissions | None",
) -> list["Marked"]:
    from derive.check.batch import check_files, find_workings
    from derive.check.marking import Marker

    inputs = [problem.source.folder / problem.spec.data] if isinstance(problem.spec.data, str) else []
    inputs += group.rosters if group else []
    paths = find_workings([Path(each) for each in work if each != "-"], [*outputs, *inputs])
    for output in outputs:
        if output.is_file() and any(path.is_file() and path.samefile(output) for path in [*paths, *inputs]):
            raise InputError(
                "this is an input, so it is not overwritten", "Choose another name.", str(output)
            )
    with _progress("Checking", len(paths)) as done:
        if group:
            return group.check(paths, done)
        results = check_files(problem, paths, done, jobs) if paths else []
    if "-" in work:
        raw = sys.stdin.buffer.read(limits.WORK_BYTES + 1)
        results.insert(min(work.index("-"), len(results)), Marker(problem).check_bytes(raw, name="-"))
    return results


def _write(
    problem: "Problem",
    results: list["Marked"],
    feedback: Path | None,
    pages: list[str],
    gradebook: Path | None,
    junit: Path | None,
    group: "Submissions | None",
) -> None:
    from derive.files import write_files

    if gradebook or junit:
        from derive.report.gradebook import gradebook_csv, junit_xml

        files = {gradebook: gradebook_csv(results, group.absent if group else ())} if gradebook else {}
        write_files(files | ({junit: junit_xml(results)} if junit else {}))
    if feedback:
        from derive.report.feedback import feedback_files, page_names

        with _progress("Writing feedback", len(results)) as done:
            for marked, name in zip(results, page_names(results), strict=True):
                own = group.problems.get(marked.file, problem) if group else problem
                write_files(feedback_files(own, marked, name, pages, feedback))
                done(1)


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[int], object]]:
    if total <= MOST_SHOWN_IN_FULL or not sys.stderr.isatty():
        yield int
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda count: bar.advance(task, count)

"""From one problem with `[vary]` to a job for each variant."""

import contextlib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from derive.course import roster
from derive.course.plan import VARIANT_MARK, Job, Options
from derive.errors import InputError
from derive.files import decode

ROSTER = "-roster"
_VARY = re.compile(rb"""(?:^|[\r\n])[ \t]*\[?[ \t]*["']?vary["']?[ \t]*[\].=]""")
_NOT_ASCII = bytes([0, *range(128, 256)])
_MARKS = {".toml": VARIANT_MARK.encode(), ".csv": roster.HEADER.strip("\ufeff\r\n").encode()}


def has_choices(job: Job) -> bool:
    """Seen without reading the problem, which an unchanged course never does."""
    return bool(_VARY.search(job.content.translate(None, _NOT_ASCII)))


def is_the_users(path: Path) -> bool:
    """Whether a problem file or a roster that we are about to write is there already, and is not ours."""
    if mark := _MARKS.get(path.suffix):
        with contextlib.suppress(OSError), path.open("rb") as file:
            return mark not in file.readline(200)
    return False


def variant_jobs(
    usual: Job, options: Options, students: Sequence[roster.Student]
) -> tuple[list[Job], dict[str, bytes]]:
    """The jobs, still without their choices, and the file that says who has which."""
    path = options.out / (file := f"{usual.name}{ROSTER}.csv")
    earlier = roster.read_roster(path) if path.exists() and not is_the_users(path) else []
    listing = {}
    if students:
        if len(students) > (options.variants or len(students)):
            message = f"{options.variants} variants are too few for {len(students)} students"
            raise InputError(message, "Leave out --variants, and each gets their own.", str(options.roster))
        students = roster.assign(students, earlier)
        listing[file] = roster.as_csv(students, posixpath.basename(usual.name))
    # A variant that was given out keeps its owner's name, also in a build without the roster.
    owners = {student.variant: student for student in students or earlier}
    numbers = {*range(1, (options.variants or 0) + 1), *(each.variant for each in students if each.variant)}
    jobs: list[Job] = []
    for k in sorted(numbers):
        job = replace(usual, name=f"{usual.name}-{k}", variant=k, checks_expect=not jobs)
        jobs.append(replace(job, student=owners[k].label, student_id=owners[k].id) if k in owners else job)
    return jobs, listing


def with_choices(jobs: list[Job], seed: int) -> list[Job]:
    """The jobs are variants of one problem, in order."""
    if not jobs:
        return []
    from derive.course.draws import draw
    from derive.problem.load import problem_from
    from derive.problem.source import Source, read_toml
    from derive.problem.variants import Variations

    source = Source(str(jobs[0].source), decode(jobs[0].content))
    table = read_toml(source)
    variations = Variations(table, problem_from(table, source))
    if not variations.lists:
        hint = "List the choices for a [where] constant, a start or the rate under [vary]: h = [2, 3, 5]"
        raise InputError("variants need a [vary] table", hint, source.file)
    draws = draw(variations, jobs[-1].variant or 0, seed)
    return [replace(job, choices=draws[job.variant - 1]) for job in jobs if job.variant]

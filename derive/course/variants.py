"""From one problem with `[vary]` to a job for each variant."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from derive.course import roster
from derive.course.owners import is_the_users
from derive.course.plan import Job, Options
from derive.errors import InputError
from derive.files import decode

ROSTER = "-roster"
_VARY = re.compile(rb"""(?:^|[\r\n])[ \t]*\[?[ \t]*["']?vary["']?[ \t]*[\].=]""")
_NOT_ASCII = bytes([0, *range(128, 256)])


class Variants(NamedTuple):
    jobs: list[Job]
    """Still without their choices."""
    roster_file: dict[str, bytes]
    """The file that says who has which, if there are students."""
    dropped: list[roster.Student]
    """Those who had a variant, and are not among the students."""


def has_choices(job: Job) -> bool:
    """Seen without loading the problem, which an unchanged course never does."""
    if not _VARY.search(job.content.translate(None, _NOT_ASCII)):
        return False
    import tomllib

    try:
        return bool(tomllib.loads(job.content.decode("utf-8-sig")).get("vary"))
    except (ValueError, RecursionError):
        return True


def plan_variants(usual: Job, options: Options, students: Sequence[roster.Student]) -> Variants:
    path = options.out / (file := f"{usual.name}{ROSTER}.csv")
    earlier = roster.read_roster(path) if path.exists() and not is_the_users(path) else []
    listing = {}
    dropped: list[roster.Student] = []
    if students:
        if len(students) > (options.variants or len(students)):
            message = f"{options.variants} variants are too few for {len(students)} students"
            raise InputError(message, "Leave out --variants, and each gets their own.", str(options.roster))
        students, dropped = roster.assign(students, earlier)
        listing[file] = roster.as_csv(students, posixpath.basename(usual.name))
    # A variant that was given out keeps its owner's name, also in a build without the roster.
    owners = {student.variant: student for student in students or earlier}
    numbers = {*range(1, (options.variants or 0) + 1), *(each.variant for each in students if each.variant)}
    jobs: list[Job] = []
    for k in sorted(numbers):
        job = replace(usual, name=f"{usual.name}-{k}", variant=k, checks_expect=not jobs)
        jobs.append(replace(job, student=owners[k].label, student_id=owners[k].id) if k in owners else job)
    return Variants(jobs, listing, dropped)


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

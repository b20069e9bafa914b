"""Who has which variant, as students come and go and as several sections share one output folder."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import count

from derive import limits
from derive.course.roster import SHORTEST_ID, Student, words_of
from derive.errors import InputError


def assign(students: Sequence[Student], earlier: Sequence[Student]) -> tuple[list[Student], list[Student]]:
    """The students with their variants, and the others of `earlier`, who keep theirs.

    Numbers go by row, but whoever had one keeps it, so a late enrolment changes nobody's exercise.
    """
    before, pinned = recognised(students, earlier), {student.variant for student in students}
    stayed = set(before.values())
    others = [each for each in earlier if each not in stayed]
    if holder := next((each for each in others if each.variant and each.variant in pinned), None):
        message = f"variant {holder.variant} was given to {holder.label}, who is not on this roster"
        raise InputError(message, "Choose another number, or another folder with --out.")
    had = {student: was.variant for student, was in before.items() if was.variant not in pinned}
    taken = {*pinned, *(student.variant for student in earlier)}
    free = (number for number in count(1) if number not in taken)
    numbered = [replace(each, variant=each.variant or had.get(each) or next(free)) for each in students]
    if any((each.variant or 0) > limits.VARIANTS for each in numbered):
        message = f"the output folder would have more than the limit of {limits.VARIANTS:,} variants"
        raise InputError(message, "Choose another folder with --out.")
    return numbered, others


def recognised(students: Sequence[Student], earlier: Sequence[Student]) -> dict[Student, Student]:
    """Each one's earlier row, also if the roster has gained a column or a spreadsheet has made 007 into 7."""
    keys: list[Callable[[Student], Hashable]] = [
        lambda student: (student.identity, student.name),
        lambda student: student.identity,
        _id,
        lambda student: student.email.casefold(),
        name_key,
    ]
    found: dict[Student, Student] = {}
    for key in keys:
        matched = set(found.values())
        new, old = [s for s in students if s not in found], [s for s in earlier if s not in matched]
        if not new:
            break
        counts, rows = Counter(map(key, [*new, *old])), {key(each): each for each in old}
        found |= {s: rows[key(s)] for s in new if key(s) and key(s) in rows and counts[key(s)] == 2}
    # Where most names are known, it is one class with corrections or other IDs, and not another section.
    known = sum(not _differ(name_key(now), name_key(was)) for now, was in found.items())
    if known > max(1, len(students) / 2):
        return found
    return {now: was for now, was in found.items() if not _may_be_two(now, was)}


def name_key(student: Student) -> str:
    return " ".join(sorted(words_of(student.name)))


def _id(student: Student) -> str:
    return student.id.casefold().lstrip("0")


def _differ(first: str, second: str) -> bool:
    return bool(first and second and first != second)


def _may_be_two(now: Student, was: Student) -> bool:
    """Namesakes, or the same row number in two sections."""
    if now.email and now.email.casefold() == was.email.casefold():
        return False
    if now.id and _id(now) == _id(was):
        is_row_number = now.id.isdigit() and len(now.id) < SHORTEST_ID
        return is_row_number and _differ(name_key(now), name_key(was))
    return _differ(_id(now), _id(was)) or _differ(now.email.casefold(), was.email.casefold())

"""Whose submission a file is.

In a download from Moodle, Canvas or Blackboard, the system writes the start of a name and the student chooses
the rest. Only the system's part decides. Any other file is known by its own name, or its folder's.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from derive.course.roster import SHORTEST_ID, Student, words_of
from derive.errors import InputError

_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<rest>.*)")
_BLACKBOARD = re.compile(r"(?P<name>.+?)_attempt_\d{4}(?:-\d\d){5}_?(?P<rest>.*)")
_CANVAS = re.compile(
    r"(?P<name>[^_]+)_(?:(?i:late)_)?(?P<id>\d+)_(?:(?P<attachment>\d+)_(?P<rest>.+)|(?:text|link)\.html)"
)
_CANVAS_ANONYMOUS = re.compile(r"anon_(?:(?i:late)_)?(?P<id>[^_]+)_(?P<rest>\d+_.+|(?:text|link)\.html)")
_SHORTEST_CANVAS_NUMBER = 3


class Attribution(NamedTuple):
    student: Student
    doubt: str = ""
    """What a person should know, though it does not change whose the file is."""


class _Stamp(NamedTuple):
    """What a course system wrote into a name, and whom that points to."""

    system: str
    text: str
    by_id: list[Student]
    by_name: list[Student]
    rest: str
    """The part that the student chose."""
    by_part_of_name: Sequence[Student] = ()
    """Those whose names fit but for a middle name, or a group's name in front."""


def whose(file: Path, students: Sequence[Student], section: Collection[Student] = ()) -> Attribution:
    """The one student whom the path points to. An ID that several rosters use means the one in `section`."""
    parts = file.absolute().parts
    # From the outside in, as a student may give their own files and folders any name.
    for depth, part in enumerate(parts, 1):
        if stamp := _stamp(part, students, is_file=depth == len(parts)):
            chosen = Path(stamp.rest, *parts[depth:]).stem
            return _by_stamp(stamp, _named_in(chosen, students))
    by_file, by_folder = (_named_in(text, students) for text in (file.stem, file.absolute().parent.name))
    found = _agreed({"the file's name": by_file, "its folder's name": by_folder})
    if not found and (words := set(words_of(file.stem))):
        found = [each for each in students if words <= set(words_of(each.name))]
    if {each.id for each in found} in ({file.stem}, {file.absolute().parent.name}):
        found = [each for each in found if each in section] or found
    return Attribution(_only(found, "the file's name", "Name it after its student's ID."))


def _by_stamp(stamp: _Stamp, named: list[Student]) -> Attribution:
    """`named` are those whom the student's own part of the name points to."""
    system = stamp.system
    found = _agreed({f"{system}'s number": stamp.by_id, f"the name that {system} wrote": stamp.by_name})
    hint = f"Give the roster that {system} exports, or rename the submission after its student's ID."
    fitting = found or stamp.by_part_of_name
    # The student's own part, such as their ID, may choose only among namesakes.
    student = _only([each for each in fitting if each in named] or fitting, f"{system}'s {stamp.text}", hint)
    taken = f"{system}'s {stamp.text} is taken to be {student.label}"
    if named and student not in named:
        return Attribution(student, f"{taken}, though the rest of the name points to {_labels(named)}")
    if len(found) != 1:
        return Attribution(student, taken)
    return Attribution(student)


def _agreed(clues: dict[str, list[Student]]) -> list[Student]:
    """Those who fit every clue that points to anyone."""
    told = {clue: found for clue, found in clues.items() if found}
    first = next(iter(told.values()), [])
    common = [each for each in first if all(each in found for found in told.values())]
    if told and not common:
        message = ", but ".join(f"{clue} points to {_labels(found)}" for clue, found in told.items())
        raise InputError(message, "Find out whose it is, and correct the name or the roster.")
    return common


def _only(found: Sequence[Student], clue: str, hint: str) -> Student:
    if len(found) != 1:
        raise InputError(f"{clue} points to {_labels(found) or 'nobody on the roster'}", hint)
    return found[0]


def _stamp(name: str, students: Sequence[Student], is_file: bool) -> _Stamp | None:
    if found := _MOODLE.fullmatch(name):
        by_id = [each for each in students if each.participant == found["id"]]
        # A roster that gives a student another number shows that this is a namesake.
        by_name = [each for each in _called(found["name"], students) if by_id or not each.participant]
        nearly = [] if by_id or by_name else _nearly_called(found["name"], students)
        return _Stamp("Moodle", f"{found['name']}_{found['id']}", by_id, by_name, found["rest"], nearly)
    if found := _BLACKBOARD.fullmatch(name):
        return _Stamp("Blackboard", found["name"], _with_username(found["name"], students), [], found["rest"])
    if found := _CANVAS_ANONYMOUS.fullmatch(name):
        by_id = [each for each in students if each.user_id == found["id"]]
        return _Stamp("Canvas", f"anon_{found['id']}", by_id, [], found["rest"])
    if found := _CANVAS.fullmatch(name):
        by_id = [each for each in students if each.user_id == found["id"]]
        by_name = _called(found["name"], students)
        # Canvas leaves no word of its own, and people write names such as hw_1_2_ada.txt too.
        numbers = filter(None, (found["id"], found["attachment"]))
        is_long = all(len(number) >= _SHORTEST_CANVAS_NUMBER for number in numbers)
        if by_name or (is_long and (is_file or by_id)):
            return _Stamp("Canvas", f"{found['name']}_{found['id']}", by_id, by_name, found["rest"] or "")
    return None


def _called(name: str, students: Sequence[Student]) -> list[Student]:
    """Those whose whole name this is, in any order."""
    words = frozenset(words_of(name))
    return [each for each in students if words in each.spellings]


def _nearly_called(name: str, students: Sequence[Student]) -> list[Student]:
    words = set(words_of(name))
    names = {each: set(words_of(each.name)) for each in students if not each.participant}
    return [each for each, own in names.items() if len(own & words) > 1 and (own < words or words < own)]


def _with_username(text: str, students: Sequence[Student]) -> list[Student]:
    """`text` is an assignment and a username, and either may hold underscores. The longest username wins."""
    pieces = text.casefold().split("_")
    for cut in range(1, len(pieces)):
        username = "_".join(pieces[cut:])
        if found := [each for each in students if username in _usernames(each)]:
            return found
    return []


def _usernames(student: Student) -> set[str]:
    known = (
        [student.username]
        if student.username
        else [student.id, student.email, student.email.partition("@")[0]]
    )
    return {each.casefold() for each in known if each}


def _named_in(text: str, students: Sequence[Student]) -> list[Student]:
    words = set(words_of(text))
    matches = {student: found for student in students if (found := _matched(student, words))}
    # Ann Lee is in the name of Ann Lee Smith's file too.
    return [each for each, found in matches.items() if not any(found < other for other in matches.values())]


def _matched(student: Student, words: set[str]) -> set[str]:
    found = [each for each in student.spellings if each == words or (each < words and _is_telling(each))]
    return {word for each in found for word in each}


def _is_telling(words: frozenset[str]) -> bool:
    return len(joined := "".join(words)) >= SHORTEST_ID or not joined.isdigit()


def _labels(students: Sequence[Student]) -> str:
    return " or ".join(each.label for each in students[:3])

"""A class list: who has which variant, and whose submission a file is."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from derive import limits
from derive.errors import InputError

HEADER = "\ufeffvariant,problem,id,name,email\r\n"
"""Of the roster that a build writes. The byte-order mark makes Excel read accents."""
HEADER_ROWS = 10
SHORTEST_ID = 4
"""A shorter ID, such as 2, could be in a file's name by chance."""
_HEADINGS = {
    "id": "studentid studentnumber studentno idnumber sisuserid id userid netid username login sisloginid",
    "name": "name fullname studentname student",
    "first": "firstname givenname forename first",
    "last": "lastname surname familyname last",
    "email": "email emailaddress mail",
    "variant": "variant",
    "problem": "problem",
}
_FORMULA_START = r"(?='*[-=+@])"


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    email: str
    variant: int | None = None
    problem: str = ""
    """The variant's problem file, from the roster's folder."""

    @property
    def identity(self) -> str:
        return (self.id or self.email or self.name).casefold()

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name and self.id else self.name or self.id or self.email

    @cached_property
    def spellings(self) -> list[frozenset[str]]:
        """The sets of words by which a file's name may point to this student."""
        found = []
        for words in filter(None, map(_words, (self.id, self.email.partition("@")[0], self.name))):
            turns = (words[cut:] + words[:cut] for cut in range(len(words)))
            found += [frozenset(words), *(frozenset(["".join(turn)]) for turn in turns)]
        return found


def _words(text: str) -> list[str]:
    bare = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", re.sub("['’]", "", bare))


def read_roster(path: Path) -> list[Student]:
    columns, rows = _table(path)
    students: list[Student] = []
    lines: dict[str | int, int] = {}
    for line, row in rows:
        cells = {field: _cell(row[at]) if at < len(row) else "" for field, at in columns.items()}
        name = cells.get("name") or f"{cells.get('first', '')} {cells.get('last', '')}".strip()
        student = Student(cells.get("id", ""), name, cells.get("email", ""), None, cells.get("problem", ""))
        # Canvas puts a row of marks below the header.
        if _words(student.identity) in ([], ["points", "possible"]):
            continue
        if number := cells.get("variant"):
            if not (re.fullmatch("[0-9]{1,9}", number) and 1 <= int(number) <= limits.VARIANTS):
                hint = f"Write a whole number from 1 to {limits.VARIANTS:,}, or leave it empty."
                raise InputError(f"{number!r} is not a variant's number", hint, str(path), line)
            student = replace(student, variant=int(number))
        for key, what in ((student.identity, student.label), (student.variant, f"variant {number}")):
            if key and lines.setdefault(key, line) != line:
                hint = "Give each student one row, and an id column if two share a name."
                raise InputError(f"{what} is on line {lines[key]} too", hint, str(path), line)
        students.append(student)
    if not 1 <= len(students) <= limits.VARIANTS:
        raise InputError(f"a roster must list from 1 to {limits.VARIANTS:,} students", file=str(path))
    return students


def _cell(text: str) -> str:
    """Without our own apostrophe, or the decimals that a data frame gives a whole number."""
    return re.sub(
        rf"^'{_FORMULA_START}|(?<=\d)\.0$", "", " ".join(unicodedata.normalize("NFC", text).split())
    )


def _table(path: Path) -> tuple[dict[str, int], list[tuple[int, list[str]]]]:
    """The place of each known column, and the numbered rows below the header."""
    from derive.data.sheet import read_cells

    rows = read_cells(path)
    for place, (_, header) in enumerate(rows[:HEADER_ROWS]):
        headings = ["".join(_words(cell)) for cell in header]
        columns = {
            field: headings.index(known[0])
            for field, spellings in _HEADINGS.items()
            if (known := [each for each in spellings.split() if each in headings])
        }
        if columns.keys() - {"variant", "problem"}:
            for line, row in rows[place + 1 :]:
                if any(row[len(header) :]):
                    hint = 'Put a name that holds a comma in quotes: "Surname, Given".'
                    raise InputError("the row has more cells than the header", hint, str(path), line)
            return columns, rows[place + 1 :]
    hint = "Begin with a row that names the columns: id, name or email."
    raise InputError("the roster has no header", hint, str(path), 1)


def assign(students: Sequence[Student], earlier: Sequence[Student]) -> tuple[list[Student], list[Student]]:
    """The students with their variants, and those of `earlier` who have left.

    Numbers go by row, but whoever had one keeps it, so a late enrolment changes nobody's exercise.
    """
    before, pinned = _recognised(students, earlier), {student.variant for student in students}
    had = {student: was.variant for student, was in before.items() if was.variant not in pinned}
    taken = {*pinned, *(student.variant for student in earlier)}
    free = (number for number in range(1, len(taken) + len(students) + 1) if number not in taken)
    stayed = set(before.values())
    return (
        [replace(each, variant=each.variant or had.get(each) or next(free)) for each in students],
        [each for each in earlier if each not in stayed],
    )


def _recognised(students: Sequence[Student], earlier: Sequence[Student]) -> dict[Student, Student]:
    """Each one's earlier row, also if the roster has gained a column or a spreadsheet has made 007 into 7."""
    keys: list[Callable[[Student], str]] = [
        lambda student: student.identity,
        lambda student: student.id.casefold().lstrip("0"),
        lambda student: student.email.casefold(),
        lambda student: " ".join(sorted(_words(student.name))),
    ]
    found: dict[Student, Student] = {}
    for key in keys:
        matched = set(found.values())
        new, old = [s for s in students if s not in found], [s for s in earlier if s not in matched]
        counts, rows = Counter(map(key, [*new, *old])), {key(each): each for each in old}
        found |= {s: rows[key(s)] for s in new if key(s) and key(s) in rows and counts[key(s)] == 2}
    return found


def as_csv(students: Sequence[Student], stem: str) -> bytes:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [re.sub(f"^{_FORMULA_START}", "'", cell) for cell in row]
        for row in ((str(s.variant), f"{stem}-{s.variant}.toml", s.id, s.name, s.email) for s in students)
    )
    return (HEADER + text.getvalue()).encode(errors="replace")


def whose(file: Path, students: Sequence[Student]) -> Student:
    """The one student whom the file's name, or else its folder's, points to."""
    for text in (file.stem, file.absolute().parent.name):
        words = set(_words(text))
        matches = {student: found for student in students if (found := _matched(student, words))}
        # Ann Lee is in the name of Ann Lee Smith's file too.
        best = [
            each for each, found in matches.items() if not any(found < other for other in matches.values())
        ]
        if best:
            break
    else:
        words = set(_words(file.stem))
        best = [student for student in students if words and words <= set(_words(student.name))]
    if len(best) == 1:
        return best[0]
    cause = " or ".join(each.label for each in best[:3]) if best else "nobody on the roster"
    raise InputError(f"the file's name points to {cause}", "Name it after its student's ID.", str(file))


def _matched(student: Student, words: set[str]) -> set[str]:
    found = [each for each in student.spellings if each == words or (each < words and _is_telling(each))]
    return {word for each in found for word in each}


def _is_telling(words: frozenset[str]) -> bool:
    return len(joined := "".join(words)) >= SHORTEST_ID or not joined.isdigit()

"""A class list: reading one, and writing the one that says who has which variant."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from derive import limits
from derive.course.plan import main_file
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
    "participant": "identifier",
    "user_id": "id",
    "username": "username",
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
    # What Moodle, Canvas and Blackboard call the student in a download. None need be the `id`.
    participant: str = field(default="", compare=False)
    user_id: str = field(default="", compare=False)
    username: str = field(default="", compare=False)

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
        for words in filter(None, map(words_of, (self.id, self.email.partition("@")[0], self.name))):
            turns = (words[cut:] + words[:cut] for cut in range(len(words)))
            found += [frozenset(words), *(frozenset(["".join(turn)]) for turn in turns)]
        return found


def words_of(text: str) -> list[str]:
    bare = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", re.sub("['’]", "", bare))


def read_roster(path: Path) -> list[Student]:
    columns, rows = _table(path)
    students: list[Student] = []
    lines: dict[str | int, int] = {}
    for line, row in rows:
        cells = {key: _cell(row[at]) if at < len(row) else "" for key, at in columns.items()}
        name = cells.get("name") or f"{cells.get('first', '')} {cells.get('last', '')}".strip()
        student = Student(cells.get("id", ""), name, cells.get("email", ""), None, cells.get("problem", ""))
        student = replace(
            student,
            participant=re.sub(r"\D", "", cells.get("participant", "")),
            user_id=cells.get("user_id", ""),
            username=cells.get("username", ""),
        )
        # Canvas puts a row of marks below the header.
        if words_of(student.identity) in ([], ["points", "possible"]):
            continue
        if number := cells.get("variant"):
            if not (re.fullmatch("[0-9]{1,9}", number) and 1 <= int(number) <= limits.VARIANTS):
                hint = f"Write a whole number from 1 to {limits.VARIANTS:,}, or leave it empty."
                raise InputError(f"{number!r} is not a variant's number", hint, str(path), line)
            student = replace(student, variant=int(number))
        # Two sections may each count from 1, so in our own roster only the variants must differ.
        identity = "" if student.problem and student.variant else student.identity
        for key, what in ((identity, student.label), (student.variant, f"variant {number}")):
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
        headings = ["".join(words_of(cell)) for cell in header]
        columns = {
            key: headings.index(known[0])
            for key, spellings in _HEADINGS.items()
            if (known := [each for each in spellings.split() if each in headings])
        }
        if columns.keys() - {"variant", "problem", "participant"}:
            for line, row in rows[place + 1 :]:
                if any(row[len(header) :]):
                    hint = 'Put a name that holds a comma in quotes: "Surname, Given".'
                    raise InputError("the row has more cells than the header", hint, str(path), line)
            return columns, rows[place + 1 :]
    hint = "Begin with a row that names the columns: id, name or email."
    raise InputError("the roster has no header", hint, str(path), 1)


def variant_file(stem: str, student: Student) -> str:
    return main_file(f"{stem}-{student.variant}", "toml")


def as_csv(students: Sequence[Student], stem: str) -> bytes:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [re.sub(f"^{_FORMULA_START}", "'", cell) for cell in row]
        for row in ((str(s.variant), variant_file(stem, s), s.id, s.name, s.email) for s in students)
    )
    return (HEADER + text.getvalue()).encode(errors="replace")

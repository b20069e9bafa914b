"""A class's marks as a CSV gradebook and as JUnit XML."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from derive.check.result import Marked, NotChecked
from derive.files import decode, output_file
from derive.report.junit import Case, suite_xml
from derive.report.marks import harmless, message, verdict_of

GradebookRow = dict[str, str]
STUDENT_COLUMNS = ("id", "name", "email", "variant")
COLUMNS = (
    "file",
    "verdict",
    "credit",
    "out_of",
    "percent",
    "correct",
    "carried",
    "wrong",
    "unread",
    "first_wrong_line",
    "slips",
    "note",
)


def gradebook_file(path: Path, inputs: Iterable[Path]) -> Path:
    """An earlier gradebook is known by its header, also after a spreadsheet has saved it."""
    return output_file(path, inputs, "gradebook", rb"\A[^\r\n]*\bverdict\b[^\r\n]*\bout_of\b")


def gradebook_row(marked: Marked) -> dict[str, object]:
    if isinstance(marked, NotChecked):
        # A zero would count our fault against the student.
        row = {"file": marked.file, "verdict": marked.verdict, "note": marked.error}
        return {column: row.get(column, "") for column in COLUMNS}
    credit, out_of = marked.credit
    first = marked.first_mistake
    counts = [len(marked.having(status)) for status in ("correct", "carried", "wrong", "unread")]
    # A share of only the lines that could be read would look like a mark, and is not one.
    percent = round(100 * credit / out_of) if out_of and not marked.having("unread") else ""
    note = marked.error or (message(first) if first else verdict_of(marked) * (marked.verdict != "correct"))
    cells = (
        marked.file,
        marked.verdict,
        credit,
        out_of,
        percent,
        *counts,
        first.line if first else "",
        " ".join(marked.slips),
        note,
    )
    return dict(zip(COLUMNS, cells, strict=True))


def gradebook_rows(results: Sequence[Marked], absent: Sequence[GradebookRow] = ()) -> list[GradebookRow]:
    rows = [marked.student | gradebook_row(marked) for marked in results]
    rows += [student | dict.fromkeys(COLUMNS, "") | {"verdict": "missing"} for student in absent]
    return [{column: _cell(value) for column, value in row.items()} for row in rows]


def _cell(value: object) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return re.sub(r"^(?=\s*[-=+@])", "'", harmless(str(value)))


def read_gradebook(path: Path) -> list[GradebookRow]:
    """The rows of an earlier gradebook. One that cannot be read was edited, and is kept as a copy."""
    try:
        text = decode(path.read_bytes())
        # A spreadsheet may have saved it with semicolons.
        separator = re.search(r'verdict"?([,;\t])', text)
        rows = list(csv.DictReader(io.StringIO(text), delimiter=separator[1] if separator else ","))
    except (OSError, csv.Error):
        return []
    ours = (*STUDENT_COLUMNS, *COLUMNS)
    return [{column: _cell(row[column] or "") for column in ours if column in row} for row in rows]


def not_superseded(earlier: Sequence[GradebookRow], rows: Sequence[GradebookRow]) -> list[GradebookRow]:
    """The earlier rows that new ones do not replace, such as those of another section."""
    files = {os.path.realpath(row["file"]) for row in rows if row["file"]}
    listed, marked = set(map(_student, rows)), {_student(row) for row in rows if row["file"]}

    def stays(row: GradebookRow) -> bool:
        file, student = row.get("file"), _student(row)
        if not file:
            return bool(student) and student not in listed
        if os.path.realpath(file) in files:
            return False
        # A file that has gone may have been renamed or handed in again.
        is_replaced = student in marked if student else row.get("out_of") in ("", "0")
        return os.path.exists(file) or not is_replaced

    return [*filter(stays, earlier)]


def _student(row: GradebookRow) -> str:
    """A spreadsheet may have dropped an ID's leading zeros."""
    return f"{row.get('id', '').lstrip('0')} {row.get('name', '')}".strip() or row.get("email", "")


def gradebook_csv(kept: Sequence[GradebookRow], rows: Sequence[GradebookRow]) -> bytes:
    """With the byte-order mark that Excel needs. Whoever has a row in `kept` is not missing."""
    present = set(map(_student, kept))
    rows = [*kept, *(row for row in rows if row["file"] or _student(row) not in present)]
    has_students = any("id" in row for row in rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, (*STUDENT_COLUMNS, *COLUMNS) if has_students else COLUMNS)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def junit_xml(results: Sequence[Marked], earlier: Sequence[Case] = ()) -> bytes:
    """One test for each file. A wrong working fails, and an unsure one is skipped.

    An earlier test of another file stays while that file does.
    """
    files = {os.path.realpath(marked.file) for marked in results}
    cases = [
        each for each in earlier if os.path.exists(each.file) and os.path.realpath(each.file) not in files
    ]
    for marked in results:
        outcome = (
            "error" if marked.error else {"wrong": "failure", "unsure": "skipped"}.get(marked.verdict, "")
        )
        listed = [claim for claim in marked.claims if claim.status in ("wrong", "unread")]
        details = "\n".join(
            harmless(f"{claim.line}: {claim.text}: {message(claim)}", 1000) for claim in listed
        )
        cases.append(Case(marked.file, marked.file, outcome, marked.error or verdict_of(marked), details))
    return suite_xml("check", cases)

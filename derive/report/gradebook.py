"""A class's marks as a CSV gradebook and as JUnit XML."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from derive.check.result import Marked, NotChecked
from derive.files import output_file
from derive.report.junit import Case, suite_xml
from derive.report.marks import harmless, message, verdict_of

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


def gradebook_csv(results: Sequence[Marked], absent: Sequence[dict[str, str]] = ()) -> bytes:
    """With the byte-order mark that Excel needs, and no cell that it would run as a formula."""
    text = io.StringIO()
    rows = [marked.student | gradebook_row(marked) for marked in results]
    rows += [student | dict.fromkeys(COLUMNS, "") | {"verdict": "missing"} for student in absent]
    cells = [[re.sub(r"^(?=\s*[-=+@])", "'", harmless(str(cell))) for cell in row.values()] for row in rows]
    csv.writer(text).writerows([list(rows[0]) if rows else COLUMNS, *cells])
    return text.getvalue().encode("utf-8-sig")


def junit_xml(results: Sequence[Marked]) -> bytes:
    """One test for each file. A wrong working fails, and an unsure one is skipped."""
    cases = []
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

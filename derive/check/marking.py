"""Checking workings against a problem: the part that the command line and Python callers share."""

import itertools
import re
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from derive import limits
from derive.check.errors import OutOfTime, keep_to
from derive.check.judging.judge import Judge
from derive.check.judging.tables import Tables
from derive.check.names.glossary import Glossary
from derive.check.reading.markup import Table
from derive.check.reading.reader import Heading, Item, Reader, Statement
from derive.check.result import Claim, Marked
from derive.check.values.quantities import Quantities
from derive.check.values.stationary import Landscape
from derive.descend.rules import rule_for
from derive.descend.surface import Surface
from derive.errors import InputError
from derive.files import decode, read_bytes
from derive.notation.tree import Name
from derive.problem.model import Descent, Problem
from derive.problem.spec import DescentSpec
from derive.steps.working import say

SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")
_NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0", b"GIF8", b"{\\rtf")


class Marker:
    """A problem, prepared once for any number of workings."""

    def __init__(self, problem: Problem) -> None:
        self.problem, surface = problem, Surface(problem)
        descents = problem.descents or (Descent(DescentSpec(), 0, None, None, {}, {}, Name("alpha")),)
        self.readers = [
            Reader(Glossary(Quantities(surface, each, rule_for(problem, each)))) for each in descents
        ]
        self.landscape = cache(lambda: Landscape(surface))

    def check_text(self, text: str, suffix: str = ".txt", name: str = "") -> Marked:
        """`suffix` matters only for LaTeX, where `%` starts a comment."""
        _refuse_many_lines(text.count("\n"), name)
        claims = self._claims(
            lambda reader: reader.read(text, suffix.lstrip(".").lower() == "tex"), text.split("\n")
        )
        return Marked(name, claims, tuple(text.removesuffix("\n").split("\n")))

    def check_bytes(self, raw: bytes, suffix: str = ".txt", name: str = "") -> Marked:
        if len(raw) > limits.WORK_BYTES:
            raise InputError(
                f"the working is larger than the limit of {limits.WORK_BYTES / 1e6:g} MB", file=name
            )
        if raw.startswith(_NOT_TEXT) or "\0" in (text := decode(raw)):
            raise InputError(
                "this is not text", "Save the working as plain text, Markdown, LaTeX, CSV or xlsx.", name
            )
        return self.check_text(text, suffix, name)

    def check_file(self, path: Path) -> Marked:
        """A file that cannot be read gives a result with its `error`, and raises nothing."""
        try:
            raw = read_bytes(path, limits.WORK_BYTES)
            if path.suffix.lower() not in SPREADSHEETS:
                return self.check_bytes(raw, path.suffix, str(path))
            from derive.data.sheet import read_cells

            rows = read_cells(path)
            _refuse_many_lines(max((number for number, _ in rows), default=0), str(path))
        except InputError as error:
            return Marked(str(path), error=str(error))
        lines = {number: " | ".join(cells).rstrip(" |") for number, cells in rows}
        shown = tuple(lines.get(number, "") for number in range(1, max(lines, default=0) + 1))
        return Marked(str(path), self._claims(lambda reader: reader.read_rows(rows)), shown)

    def _claims(self, read: Callable[[Reader], list[Item]], lines: Sequence[str] = ()) -> tuple[Claim, ...]:
        """Where a problem compares runs, each stretch of the working is held to the run that it fits best."""
        deadline = time.monotonic() + limits.WORK_SECONDS
        try:
            for reader in self.readers:
                reader.deadline = deadline
            readings = [read(reader) for reader in self.readers]
        except OutOfTime:
            return (_stopped(1),)
        if len(readings) == 1:
            return tuple(self._judged(self.readers[0], readings[0], deadline))
        cuts = [0, *_restarts(readings[0]), 10**9]
        claims: list[Claim] = []
        for first, last in itertools.pairwise(cuts):
            options = [
                self._judged(reader, [item for item in items if first <= _line(item) < last], deadline)
                for reader, items in zip(self.readers, readings, strict=True)
            ]
            best = max(
                options,
                key=lambda found: (
                    sum(claim.status == "correct" for claim in found)
                    - sum(claim.status == "wrong" for claim in found)
                ),
            )
            for reader, option in zip(self.readers, options, strict=True):
                best = _with_lines_about(reader.glossary.quantities.descent, option, best, lines)
            claims += best
        return tuple(claims)

    def _judged(self, reader: Reader, items: list[Item], deadline: float) -> list[Claim]:
        judge = Judge(reader.glossary, self.landscape, deadline)
        units = {item.mention.unit for item in items if isinstance(item, Heading)}
        if judge.cursor.per_epoch > 1:
            units.discard("epoch")
        ahead = judge.ahead
        ahead += reversed(items)
        while ahead:
            item = ahead.pop()
            try:
                keep_to(deadline)
                if isinstance(item, Statement):
                    if (
                        item.when
                        and item.when.unit == "step"
                        and units - {"step", "update"}
                        and not item.when.after
                    ):
                        item.when = None
                    judge.statement(item)
                elif isinstance(item, Table):
                    ahead += Tables(judge, reader).judge_table(item)[::-1]
                # Beside numbered iterations, numbered steps are the parts of a method.
                elif isinstance(item, Heading) and (
                    item.mention.unit != "step" or not units - {"step", "update"}
                ):
                    judge.heading(item.mention)
            except OutOfTime:
                return [*judge.findings.claims, _stopped(_line(item))]
        return judge.findings.claims


def _stopped(line: int) -> Claim:
    return Claim(line, "unread", "", (say("check.unread.time", seconds=limits.WORK_SECONDS),))


def _refuse_many_lines(count: int, name: str) -> None:
    if count > limits.WORK_LINES:
        raise InputError(f"the working has more than the limit of {limits.WORK_LINES:,} lines", file=name)


def _line(item: Item) -> int:
    if isinstance(item, Statement):
        return item.sides[0].line
    return item.rows[0].number if isinstance(item, Table) else item.line


def _with_lines_about(
    descent: Descent, option: list[Claim], claims: list[Claim], lines: Sequence[str]
) -> list[Claim]:
    """Take another run's marks for the lines that are right for it, just after words that name it."""
    spec = descent.spec
    names = [spec.label, (spec.method or "gd").replace("gd", "descent").partition("-")[0], f"= {spec.rate}"]
    faulty = {claim.line for claim in option if claim.status != "correct"}
    formulas = {claim.line for claim in option if claim.about.startswith("formula") and "k" in claim.about}

    def is_named(claim: Claim) -> bool:
        # A line that is only carried follows on from one further up.
        above = lines[max(claim.line - 20, 0) : claim.line]
        words = " ".join([*filter(None, above)][-8:] if claim.status == "carried" else above[-3:])
        return any(name and name.lower() in words.lower() for name in names)

    taken = {
        claim.line
        for claim in claims
        if claim.status != "correct" and claim.line not in faulty
        if claim.line in formulas or is_named(claim)
    } & {claim.line for claim in option}
    kept = [claim for claim in claims if claim.line not in taken]
    return sorted([*kept, *(c for c in option if c.line in taken)], key=lambda c: c.line) if taken else claims


def _restarts(items: list[Item]) -> list[int]:
    """The lines at which a working turns to another run."""
    cuts, since, reached = [], 0, 0
    for item in items:
        numbers = []
        if isinstance(item, Heading) and item.mention.number is not None and not item.mention.after:
            numbers = [item.mention.number]
        elif isinstance(item, Statement) and (
            found := re.search(r"(?:_\{?|\^\{?\()(\d+)[)}]*$", item.sides[0].text)
        ):
            numbers = [int(found[1])] * (len(item.sides) > 1)
        elif isinstance(item, Table):
            numbers = [int(row.cells[0]) for row in item.rows if re.fullmatch("[0-9]{1,9}", row.cells[0])]
        if numbers and numbers[0] <= 1 < reached:
            cuts.append(since or _line(item))
            reached = 0
        if numbers:
            reached, since = max(reached, *numbers), 0
        elif not isinstance(item, Statement) or _line(item) > since:
            since = since or (_line(item) if not isinstance(item, Statement) else 0)
    return cuts


def check_text(problem: Problem, text: str, suffix: str = ".txt") -> Marked:
    return Marker(problem).check_text(text, suffix)

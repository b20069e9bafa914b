"""Where a problem compares runs, each stretch of a working is held to the run that it fits best."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from derive.check.reading.items import Heading, Item, Statement, Table, line_of
from derive.check.reading.reader import Reader
from derive.check.result import Claim
from derive.check.values.quantities import Quantities


def by_best_fit(
    readers: Sequence[Reader],
    readings: Sequence[list[Item]],
    lines: Sequence[str],
    judge: Callable[[Reader, list[Item]], list[Claim]],
) -> list[Claim]:
    """There is a reader and a reading for each run."""
    claims: list[Claim] = []
    for first, last in pairwise([0, *_restarts(readings[0]), math.inf]):
        options = [
            judge(reader, [item for item in items if first <= line_of(item) < last])
            for reader, items in zip(readers, readings, strict=True)
        ]
        best = max(options, key=_score)
        for reader, option in zip(readers, options, strict=True):
            best = _with_lines_about(reader.glossary.quantities, option, best, lines)
        claims += best
    return claims


def _score(claims: list[Claim]) -> int:
    return sum({"correct": 1, "carried": 0}.get(claim.status, -1) for claim in claims)


def _with_lines_about(
    quantities: Quantities, option: list[Claim], claims: list[Claim], lines: Sequence[str]
) -> list[Claim]:
    """Take another run's marks for the lines that are right for it, just after words that name it."""
    spec, rule = quantities.descent.spec, quantities.rule
    names = [spec.label, rule.definition.keyword or rule.method, f"= {spec.rate}"]
    judged = {claim.line for claim in option}
    faulty = {claim.line for claim in option if claim.status != "correct"}
    formulas = {claim.line for claim in option if claim.about.startswith("formula") and "k" in claim.about}

    def is_named(claim: Claim) -> bool:
        # A line that is only carried or doubted follows on from one further up.
        above = lines[max(claim.line - 20, 0) : claim.line]
        words = " ".join([*filter(None, above)][-8:] if claim.status != "wrong" else above[-3:])
        return any(name and name.lower() in words.lower() for name in names)

    taken = {
        claim.line
        for claim in claims
        if claim.status != "correct" and claim.line not in faulty
        if claim.line in formulas or is_named(claim)
        if claim.line in judged or claim.status == "unread"
    }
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
            cuts.append(since or line_of(item))
            reached = 0
        if numbers:
            reached, since = max(reached, *numbers), 0
        elif not isinstance(item, Statement) or line_of(item) > since:
            since = since or (line_of(item) if not isinstance(item, Statement) else 0)
    return cuts

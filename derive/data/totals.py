"""Spotting a row of totals or averages, which would otherwise pass for one more observation."""

import re
from collections.abc import Sequence

import numpy as np

from derive.data.table import Array, Column
from derive.errors import InputError

TOTAL_WORDS = (
    *("total", "totals", "totale", "totales", "totaal", "subtotal", "sum", "summe", "suma", "summa"),
    *("somme", "somma", "gesamt", "gesamtsumme", "razem", "итого", "всего", "合计", "合計", "σ", "∑"),
)
MEAN_WORDS = ("mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "media", "promedio")
_WORDS = TOTAL_WORDS + MEAN_WORDS
_STEMS = [word for word in _WORDS if not any(other in word for other in _WORDS if other != word)]
_TOTAL = re.compile(rf"\W*(?:grand |sub-)?(?:{'|'.join(TOTAL_WORDS)})\W*", re.IGNORECASE)
_CAPTION = re.compile(rf"(?<!\w)(?:{'|'.join(_WORDS)})(?!\w)", re.IGNORECASE)
# With fewer, a sum without a caption is too often chance: 1, 2, 3, or the outlier in 1, 2, 3, 4, 10.
FEWEST_TERMS = 4
FEWEST_DIGITS = 3
HINT = "Delete the row, so that it is not taken for data."


def may_hold_caption(text: str) -> bool:
    """A quick test of many cells at once."""
    lowered = text.lower()
    return any(stem in lowered for stem in _STEMS)


def captions_among(cells: set[str]) -> set[str]:
    """The cells that could be the caption of a row that sums up others."""
    if not may_hold_caption("\n".join(cells)):
        return set()
    return {cell for cell in cells if len(cell) < 50 and _CAPTION.search(cell)}


def refuse_totals(columns: Sequence[Column], lines: Array, captions: Sequence[tuple[int, str]]) -> None:
    """Refuse a row that sums up others, given each possible caption with its line."""
    rows = np.searchsorted(lines, [line for line, _ in captions]).tolist()
    # A word on most rows is a category.
    if rows and len(set(rows)) * 2 <= len(lines):
        summing = _summing_rows(columns, np.unique(rows))
        for row, (line, caption) in zip(rows, captions, strict=True):
            if row in summing or _TOTAL.fullmatch(caption):
                hint = f"{HINT} If it is data, give it another name."
                raise InputError(f'the row "{caption.strip()}" sums up other rows', hint, line=line)
    digits = sum(len(str(column.digits[-1]).strip("0")) for column in columns)
    if digits >= FEWEST_DIGITS and all(_ends_in_its_sum(column.values) for column in columns):
        hint = f"{HINT} If it is data, move it up."
        raise InputError("the last row is the total of the rows above it", hint, line=int(lines[-1]))


def _summing_rows(columns: Sequence[Column], rows: Array) -> set[int]:
    """Those of `rows` that hold the sum of the run above them, or the sum or the mean of all the rest."""
    starts = np.concatenate(([0], rows[:-1] + 1))
    rest = len(columns[0]) - len(rows)
    at_foot = rows - np.arange(len(rows)) == rest
    subtotal, total, mean = rows - starts > 1, np.full(len(rows), rest > 1), at_foot & (rest > 1)
    for column in columns:
        others = column.values.copy()
        others[rows] = 0
        running = np.concatenate(([0], others.cumsum()))
        own = column.values[rows]
        slack = 1e-9 * np.abs(own)
        rounding = 0.5 * 10.0 ** column.exponents[rows].astype(float) * (column.denominator == 1)
        subtotal &= np.abs(running[rows] - running[starts] - own) <= slack
        total &= np.abs(running[-1] - own) <= slack
        mean &= np.abs(running[-1] / rest - own) <= slack + rounding
    return set(rows[subtotal | total | mean].tolist())


def _ends_in_its_sum(values: Array) -> bool:
    above, last = values[:-1], values[-1]
    enough = last != 0 and np.count_nonzero(above) >= FEWEST_TERMS
    return bool(enough and abs(above.sum() - last) <= 1e-12 * abs(last))

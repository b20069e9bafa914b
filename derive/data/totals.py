"""Spotting a row of totals or averages, which would otherwise pass for one more observation."""

from collections.abc import Sequence

import numpy as np

from derive.data.grid import SUMMARY
from derive.data.table import Array, Column
from derive.errors import InputError

# With fewer, a sum is too often chance: 1, 2, 3.
FEWEST_TERMS = 4
HINT = "Delete the row, so that it is not taken for data."


def refuse_totals(columns: Sequence[Column], lines: Array, captions: Sequence[tuple[int, str]]) -> None:
    """Refuse a row that sums up others. `captions` are the cells such as "Total", with their lines."""
    captioned = {line for line, _ in captions}
    # A word on most rows is a category.
    if len(captioned) * 2 <= len(lines):
        end = len(lines)
        while int(lines[end - 1]) in captioned:
            end -= 1
        for line, caption in captions:
            match = SUMMARY.fullmatch(caption.strip())
            row = int(np.searchsorted(lines, line))
            if match and (
                match["total"] or (row >= end and (match["part"] or _are_means(columns, end, row)))
            ):
                raise InputError(f'the row "{caption.strip()}" sums up other rows', HINT, line=line)
    if all(_ends_in_its_sum(column.values) for column in columns):
        hint = f"{HINT} If it is data, move it up."
        raise InputError("the last row is the total of the rows above it", hint, line=int(lines[-1]))


def _are_means(columns: Sequence[Column], end: int, row: int) -> bool:
    """Whether a row holds the means of the first `end` rows, as far as its digits go."""
    return end > 1 and all(
        abs(column.values[:end].mean() - column.values[row])
        <= 0.5 * 10.0 ** int(column.exponents[row]) + 1e-9 * abs(column.values[row])
        for column in columns
    )


def _ends_in_its_sum(values: Array) -> bool:
    above, last = values[:-1], values[-1]
    return bool(
        last and np.count_nonzero(above) >= FEWEST_TERMS and abs(above.sum() - last) <= 1e-12 * abs(last)
    )

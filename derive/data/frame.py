"""A table in memory: a data frame, a structured array, or a mapping of lists and arrays."""

import datetime
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from numbers import Number
from typing import Any

import msgspec
import numpy as np

from derive import limits
from derive.data.table import Array, Column
from derive.errors import InputError

MOST_QUICK_DECIMALS = 12
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_DATE_OR_RANGE = re.compile(r"\s*\d[\d.]*(?:\s*[-–]\s*\d[\d.]*|/\d+/\d+|-\d+-\d+)\s*")


class Frame:
    """It answers as a `Sheet` does. A float is the decimal that Python prints for it: 0.1 is one tenth."""

    def __init__(self, table: Any, read_cell: Callable[[Any], Fraction]) -> None:
        """`read_cell` gives the value of a cell that is neither a float nor a whole number."""
        self.table, self.read_cell = table, read_cell
        names = getattr(getattr(table, "dtype", None), "names", None) or getattr(table, "column_names", None)
        self.keys = list(names or getattr(table, "columns", table if hasattr(table, "keys") else ()))
        if not self.keys:
            raise InputError(
                "the data has no named columns", 'Give data={"x": xs, "y": ys}, or a data frame.'
            )

    def labels(self) -> list[str]:
        return [str(key) for key in self.keys]

    def columns(self, wanted: Sequence[str]) -> list[Column]:
        return [self._column(label) for label in wanted]

    def _column(self, label: str) -> Column:
        keys = [key for key in self.keys if str(key) == label]
        if len(keys) != 1:
            message = f"the data has {len(keys) or 'no'} column{'s' * bool(keys)} named {label}"
            raise InputError(message, f"Its columns are {', '.join(self.labels()[:20])}.")
        given = self.table[keys[0]]
        # NumPy would turn a list's whole numbers into floats, and drop a mask.
        cells = np.asarray(given, object if isinstance(given, list | tuple) else None)
        cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
        if cells.ndim != 1 or not 1 <= len(cells) <= limits.TABLE_ROWS:
            raise InputError(f"the column {label} must be a flat list of 1 to {limits.TABLE_ROWS:,} numbers")
        if cells.dtype == object and all(
            type(x) is float or (type(x) is int and abs(x) < 2**53) for x in cells
        ):
            cells = cells.astype(float)
        if np.ma.is_masked(given):
            raise _bad_cell(label, int(np.ma.getmaskarray(given).argmax()), "it is masked")
        if cells.dtype.kind in "biuf":
            return _numeric(cells, label)
        numbers = []
        for row, cell in enumerate(cells):
            try:
                _refuse_lookalike(cell)
                numbers.append(self.read_cell(cell))
            except InputError as error:
                raise _bad_cell(label, row, error.message) from None
        return Column.of(numbers, label)


def _refuse_lookalike(cell: object) -> None:
    """Read as a formula, the date 2024-01-05 would be 2018, and the range 10-20 would be -10."""
    if isinstance(cell, complex | np.complexfloating):
        raise InputError(f"{cell} is complex")
    if isinstance(cell, _TIMES) or (not isinstance(cell, Number) and _DATE_OR_RANGE.fullmatch(str(cell))):
        raise InputError(f"{cell} is a date, a time or a range")


def _bad_cell(label: str, row: int, cause: str) -> InputError:
    return InputError(
        f"the column {label} has no number at position {row}: {cause}", "Fill or drop that row."
    )


def _numeric(cells: Array, label: str) -> Column:
    sizes = np.abs(cells.astype(float))
    usable = (sizes == 0) | (
        (sizes >= 10.0**-limits.NUMBER_EXPONENT) & (sizes <= 10.0**limits.NUMBER_EXPONENT)
    )
    if not usable.all():
        raise _bad_cell(label, row := int(usable.argmin()), f"it is {cells[row]}")
    if cells.dtype.kind != "f" or cells.dtype == np.float64:
        # Up to 15 digits, only one decimal gives each double.
        for places in range(MOST_QUICK_DECIMALS if sizes.max() < 1e15 else 0):
            digits = np.rint(sizes * 10**places)
            if digits.max() < 1e15 and (digits / 10**places == sizes).all():
                return Column.of_decimals(
                    cells < 0, digits.astype(np.int64), np.full(len(cells), -places), label
                )
    # A JSON encoder writes the shortest decimals of doubles several times as fast as `str`.
    if cells.dtype == np.float64:
        texts = np.array(msgspec.json.encode(sizes.tolist())[1:-1].split(b","))
    else:
        texts = np.strings.lstrip(cells.astype(bytes), b"-")
    digits, _, exponent = np.strings.partition(texts, b"e")
    whole, _, decimals = np.strings.partition(digits, b".")
    exponents = np.where(exponent == b"", b"0", exponent).astype(int) - np.strings.str_len(decimals)
    joined = np.strings.add(whole, decimals)
    wholes = np.array([*map(int, joined.tolist())], np.uint64 if cells.dtype.itemsize <= 8 else object)
    return Column.of_decimals(cells < 0, wholes, exponents, label)

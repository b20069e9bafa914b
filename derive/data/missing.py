"""Cells that hold no value, and leaving out their rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from derive.data.table import Array, Column
from derive.errors import InputError

_MARKS = {"", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "\\n", "missing"}
_MARKS |= {"<na>", "#n/a", "#na", "#nv", "#n/d"}
# Among labels, each of these may be a label too: a treatment of "None", or a test that came out "-".
_MARKS_AMONG_NUMBERS = {"none", "-", "--", "–", "—", "*", "..", "...", "…", "n.d.", "k.a."}


class ColumnReading(NamedTuple):
    """A column as it was read. A row that is `missing` holds 0."""

    column: Column
    missing: Array


class RawTable(NamedTuple):
    """The column for each choice, and how many rows were left out."""

    columns: list[Column]
    dropped: int


def is_missing(text: str, among_labels: bool = False) -> bool:
    mark = text.strip().casefold()
    return mark in _MARKS or (not among_labels and mark in _MARKS_AMONG_NUMBERS)


def complete_rows(readings: Sequence[ColumnReading]) -> RawTable:
    """Only the rows that have a value in every column."""
    if len({len(reading.column) for reading in readings}) > 1:
        lengths = ", ".join(f"{column.label} has {len(column)}" for column, _ in readings)
        raise InputError(f"the columns differ in length: {lengths}", "Give each row a value in every column.")
    missing = np.logical_or.reduce([reading.missing for reading in readings])
    if not missing.any():
        return RawTable([reading.column for reading in readings], 0)
    if missing.all():
        raise InputError(
            "no row has a value in every column in use", "Check that the columns are the right ones."
        )
    return RawTable([reading.column.take(~missing) for reading in readings], int(missing.sum()))

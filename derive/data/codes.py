"""Turning labels such as Yes and No into numbers."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count

import numpy as np

from derive.data.missing import ColumnReading, is_missing
from derive.data.request import Choice, Request
from derive.data.table import Array, Column

MOST_LABELS_IN_A_HINT = 20


class Codes:
    """An exact label wins. Otherwise letter case does not count, and `2.0` is the label `2`."""

    def __init__(self, codes: Mapping[str, Fraction]) -> None:
        self.numbers = [*codes.values(), Fraction(0)]
        self.missing = len(codes)
        """The index in `numbers` for a cell with no value."""
        self._exact = {label.strip(): index for index, label in enumerate(codes)}
        loose = [_loosely(label) for label in codes]
        self._loose = {label: index for index, label in enumerate(loose) if loose.count(label) == 1}

    def index_of(self, label: str) -> int | None:
        """Where the label's code is in `numbers`, or None if it has none."""
        index = self._exact.get(label, self._loose.get(_loosely(label)))
        return self.missing if index is None and is_missing(label, among_labels=True) else index

    def reading(self, indices: Array, label: str) -> ColumnReading:
        return ColumnReading(Column.of(self.numbers, label).take(indices), np.equal(indices, self.missing))


def codes_hint(request: Request, choice: Choice, labels: Sequence[str]) -> str:
    """How to give a code to each of these labels, which have none."""
    if len(labels) > MOST_LABELS_IN_A_HINT:
        return f"Over {MOST_LABELS_IN_A_HINT} of its labels have no code. Check that it is the right column."
    unused = (Fraction(code) for code in count() if code not in choice.codes.values())
    codes = {**choice.codes, **dict(zip(sorted(labels, key=str.casefold), unused, strict=False))}
    advice = "Correct the label, or give it a number" if choice.codes else "Give each label its number"
    return request.columns_hint(advice, [replace(choice, codes=codes)])


def _loosely(label: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("−", "-").split())
    try:
        return repr(float(folded) + 0)
    except ValueError:
        return folded

"""Spotting rows of totals and other statistics, which would otherwise pass for more observations.

A caption alone is seldom proof, as a pupil may be called Max. So the row's numbers are compared with the
statistic that its caption names.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from derive.data.captions import Caption, caption_in
from derive.data.missing import ColumnReading
from derive.data.table import Array
from derive.errors import InputError

FOOT_ROWS = 16
# With fewer, a sum without a caption is too often chance: 1, 2, 3, or the outlier in 1, 2, 3, 4, 10.
FEWEST_TERMS = 4
FEWEST_DIGITS = 3
# A row with no known caption is a summary if data would match a statistic less often than this.
RAREST_CHANCE = 1e-5
MOST_ROWS_UNCAPTIONED = 20_000
MOST_LISTED_LINES = 20
# Each statistic of some values, in every usual convention.
_STATISTICS: dict[str, Callable[[Array], Iterable[float]]] = {
    "sum": lambda values: [values.sum()],
    "mean": lambda values: [values.mean()],
    "median": lambda values: [np.median(values)],
    "minimum": lambda values: [values.min()],
    "maximum": lambda values: [values.max()],
    "count": lambda values: [len(values)],
    "deviation": lambda values: [values.std(), values.std(ddof=1)],
    "variance": lambda values: [values.var(), values.var(ddof=1)],
    "error": lambda values: [values.std(ddof=1) / len(values) ** 0.5],
    "range": lambda values: [np.ptp(values)],
    "mode": lambda values: _modes(values),
    "quartile": lambda values: [
        *np.quantile(values, [0.25, 0.75]),
        *np.quantile(values, [0.25, 0.75], method="weibull"),
    ],
    "other": lambda _: [],
}
_NEVER_ROUNDED = ("sum", "minimum", "maximum", "count", "range", "mode")


def refuse_summaries(
    readings: Sequence[ColumnReading], lines: Array, cells: Iterable[tuple[int, str]]
) -> None:
    """Refuse rows that sum up others, given with its line each cell that may be a caption."""
    captions = {
        int(np.searchsorted(lines, line)): caption
        for line, cell in sorted(cells, key=lambda each: _is_certain(each[1]))
        if (caption := caption_in(cell))
    }
    with np.errstate(all="ignore"):
        rows = _SummarySearch(readings, len(lines), captions).summaries()
    if rows:
        caption = captions.get(rows[0])
        raise _refusal(caption.text if caption else "", lines[rows].tolist())


def _refusal(caption: str, lines: Sequence[int]) -> InputError:
    listed = ", ".join(map(str, lines[:MOST_LISTED_LINES]))
    if len(lines) > MOST_LISTED_LINES:
        listed += " and the like"
    hint = f"Delete {'lines' if len(lines) > 1 else 'line'} {listed}, so that only data is fitted."
    if caption:
        hint += " If the row is data, give it another name."
        return InputError(f'the row "{caption}" sums up other rows', hint, line=lines[0])
    message = "this row holds a total or another statistic of the rows above it"
    return InputError(message, f"{hint} If the row is data, move it up.", line=lines[0])


def _is_certain(cell: str) -> bool:
    caption = caption_in(cell)
    return bool(caption and caption.is_certain)


def _modes(values: Array) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    return np.asarray(distinct[(counts == counts.max()) & (counts > 1)])


class _SummarySearch:
    def __init__(self, readings: Sequence[ColumnReading], size: int, captions: dict[int, Caption]) -> None:
        self.readings, self.size = readings, size
        self.uses = Counter(caption.text for caption in captions.values())
        # A word on most rows is a category.
        self.captions = {row: each for row, each in captions.items() if 2 * self.uses[each.text] <= size}

    def summaries(self) -> list[int]:
        starts = [*self._captioned_at_foot(), *self._several_near_foot(), *self._uncaptioned_at_foot()]
        at_foot = min(starts, default=self.size)
        return sorted({*self._at_head(), *self._totals(), *self._below_groups(), *range(at_foot, self.size)})

    def _captioned_at_foot(self) -> Iterator[int]:
        first = self._start_of_block(self.size)
        for row in range(max(first, self.size - FOOT_ROWS), self.size):
            caption = self.captions[row]
            uses = self.uses[caption.text]
            # The first rows of the block may be data after all, or a formula's range may take them in.
            spans = (slice(0, end) for end in range(max(first, row - FOOT_ROWS), row + 1))
            if (caption.is_certain and uses == 1) or (
                uses <= 2 and any(self._holds(row, caption.statistic, span) for span in spans)
            ):
                yield row

    def _several_near_foot(self) -> Iterator[int]:
        """Two statistics of the same rows are no chance, even if rows with unknown captions follow."""
        rare = (row for row, caption in self.captions.items() if self.uses[caption.text] <= 2)
        near = sorted(row for row in rare if row >= self.size - FOOT_ROWS)
        for at, first in enumerate(near):
            holding = (self._holds(row, self.captions[row].statistic, slice(0, first)) for row in near[at:])
            if next(holding) and any(holding):
                yield first

    def _at_head(self) -> Iterator[int]:
        end = next(row for row in range(self.size + 1) if row not in self.captions)
        below = slice(end, self._start_of_block(self.size))
        for row in range(min(end, FOOT_ROWS)):
            caption = self.captions[row]
            if self.uses[caption.text] <= 2 and self._holds(row, caption.statistic, below):
                yield row

    def _totals(self) -> Iterator[int]:
        """Totals and subtotals, wherever they stand."""
        start = 0
        for row, caption in sorted(self.captions.items()):
            if caption.statistic == "sum":
                if caption.is_certain or self._holds(row, "sum", slice(start, row)):
                    yield row
                start = row + 1

    def _below_groups(self) -> Iterator[int]:
        """A caption that follows each of several groups, with that group's statistic."""
        matched = Counter[str]()
        group, previous = slice(0, 0), -1
        for row, caption in sorted(self.captions.items()):
            if row > previous + 1:
                group = slice(previous + 1, row)
            previous = row
            if self.uses[caption.text] > 1 and self._holds(row, caption.statistic, group):
                matched[caption.text] += 1
        for row, caption in self.captions.items():
            if 2 * matched[caption.text] > self.uses[caption.text]:
                yield row

    def _uncaptioned_at_foot(self) -> Iterator[int]:
        """Rows that their numbers give away, whatever language their captions are in."""
        last = self.size - 1
        digits = sum(len(str(column.digits[last]).strip("0")) for column, _ in self.readings)
        enough = all(
            column.values[last] and np.count_nonzero(column.values[:last]) >= FEWEST_TERMS
            for column, _ in self.readings
        )
        if enough and digits >= FEWEST_DIGITS and self._holds(last, "sum", slice(0, last)):
            yield last
        # Among very many rows, one more that holds their mean changes next to nothing.
        depth = FOOT_ROWS if self.size <= MOST_ROWS_UNCAPTIONED else 1
        for row in range(max(self.size - depth, FEWEST_TERMS), self.size):
            above = slice(0, min(row, self._start_of_block(self.size)))
            statistics = ("sum", "mean", "deviation", "variance")
            if any(self._holds(row, each, above) for each in statistics) and self._is_rare(row, above):
                yield row

    def _start_of_block(self, end: int) -> int:
        """The first of the captioned rows that run up to `end`."""
        while end - 1 in self.captions:
            end -= 1
        return end

    def _holds(self, row: int, statistic: str, span: slice) -> bool:
        """Whether each number in the row is its column's statistic over the span, to its last digit."""
        filled = [reading for reading in self.readings if not reading.missing[row]]
        for column, missing in filled:
            values, own = column.values[span][~missing[span]], column.values[row]
            slack = 1e-12 * abs(own)
            if statistic not in _NEVER_ROUNDED and column.denominator == 1:
                slack += 0.5 * 10.0 ** float(column.exponents[row])
            if len(values) < 2 or not any(
                abs(each - own) <= slack for each in _STATISTICS[statistic](values)
            ):
                return False
        return bool(filled)

    def _is_rare(self, row: int, span: slice) -> bool:
        """Whether a row of data would hardly hit given numbers to as many digits as this one has."""
        chance = 1.0
        for column, missing in self.readings:
            digits = str(column.digits[row])
            if not missing[row] and column.values[row] and column.denominator == 1:
                last_place = int(column.exponents[row]) + len(digits) - len(digits.rstrip("0"))
                chance *= min(1, 10.0**last_place / column.values[span][~missing[span]].std())
        return chance < RAREST_CHANCE

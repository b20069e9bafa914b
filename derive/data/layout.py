"""Telling a table's header from its first row of data, where no name shows which it is."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from derive.data.codes import Codes
from derive.data.grid import CellGrid, Header, SheetRow, plain
from derive.data.missing import is_missing
from derive.data.request import Choice
from derive.data.spelling import spelling_of

SAMPLE_ROWS = 10
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")


def usual_width(rows: Sequence[SheetRow]) -> int:
    """The number of cells in most of the rows that hold numbers."""
    widths = [len(cells) for _, cells in rows if any(map(spelling_of, cells))]
    counts = Counter(widths or [len(cells) for _, cells in rows])
    return max(counts, key=lambda width: (counts[width], width), default=0)


def is_full(cells: list[str], width: int) -> bool:
    """Whether a row fills much of the table's width, as a title does not."""
    return sum(bool(plain(cell)) for cell in cells) >= max(min(2, width), width // 2)


def rows_below(grid: CellGrid, line: int) -> list[list[str]]:
    return [cells for at, cells in grid.top if at > line][:SAMPLE_ROWS]


def holds_numbers(rows: Sequence[list[str]], place: int) -> bool:
    """Whether the column has numbers in these rows, and nothing else but gaps."""
    cells = [row[place] for row in rows if place < len(row) and not is_missing(row[place])]
    return bool(cells) and all(map(spelling_of, cells))


def is_badly_split(grid: CellGrid) -> bool:
    """Whether most rows have a cell that another separator would split into numbers."""

    def is_several(cell: str) -> bool:
        parts, words = re.split("[\t;|]", cell), cell.split()
        if len(parts) > 1:
            return any(map(spelling_of, parts))
        return len(words) > 1 and not spelling_of(cell) and all(map(spelling_of, words))

    return 2 * sum(any(map(is_several, cells)) for _, cells in grid.top) > len(grid.top)


def has_numbers_for_names(cells: list[str], below: Sequence[list[str]]) -> bool:
    """Whether a row is plainly a header that has numbers in it: years, or the 0, 1, 2 of a data frame."""
    places = [place for place, cell in enumerate(cells) if spelling_of(cell)]
    texts = [plain(cells[place]) for place in places]
    if len(places) < 2:
        return False
    if not cells[0] and texts == [str(number) for number in range(len(cells) - 1)]:
        return True
    under = [plain(row[place]) for row in below for place in places if place < len(row)]
    is_rising = all(left < right for left, right in pairwise(texts))
    return is_rising and all(map(_YEAR.fullmatch, texts)) and not any(map(_YEAR.fullmatch, under))


def may_be_header(cells: list[str], below: Sequence[list[str]]) -> bool:
    """False for a row with numbers in it that is just like the rows below."""
    places = [place for place, cell in enumerate(cells) if spelling_of(cell)]
    words = [place for place, cell in enumerate(cells) if not spelling_of(cell) and not is_missing(cell)]
    if not places or has_numbers_for_names(cells, below):
        return True
    return any(holds_numbers(below, place) for place in words)


def is_a_scale(cells: list[str]) -> bool:
    """Whether a row could name its columns by rising numbers: `dose, 0.5, 1, 2`, or `1, 2, 3`."""
    texts = [plain(cell).replace(",", ".") for cell in cells]
    pattern, texts = (r"\d+", texts) if spelling_of(cells[0]) else (r"-?\d+(\.\d+)?", texts[1:])
    return all(re.fullmatch(pattern, text) for text in texts) and all(
        float(left) < float(right) for left, right in pairwise(texts)
    )


class Positions:
    """Finds where the data starts, for columns that are all chosen by position."""

    def __init__(self, grid: CellGrid, choices: Sequence[Choice]) -> None:
        self.grid, self.width = grid, usual_width(grid.top)
        self.places = [int(choice.column) - 1 for choice in choices]
        self._codes = [Codes(choice.codes) if choice.codes else None for choice in choices]

    def fits(self) -> bool:
        return any(all(self._values(cells)) for _, cells in self.grid.top)

    def header(self) -> Header:
        """The header, or a blank one just above the data if there is none."""
        top = self.grid.top
        whole = (at for at, (_, cells) in enumerate(top) if all(self._values(cells)))
        numeric = (at for at, (_, cells) in enumerate(top) if any(map(spelling_of, cells)))
        first = next(whole, next(numeric, min(1, len(top) - 1)))
        while first and self._is_data(top[first - 1]):
            first -= 1
        named = first
        # Of two rows of words, the second may be a row of data, which must be refused and not skipped.
        while named and self._is_names(top[named - 1][1]):
            if named < first and top[named - 1][0] + 1 < top[named][0]:
                break
            named -= 1
        if named == first:
            return Header(top[first][0] - 1, [""] * self.width, self.places)
        line, cells = top[named]
        # A short header may lack its first name or its last, so it cannot say which column has which.
        return Header(line, cells if len(cells) >= self.width else [""] * self.width, self.places)

    def _values(self, cells: list[str]) -> list[bool]:
        """Whether each cell in use has a value."""
        found = []
        for place, codes in zip(self.places, self._codes, strict=True):
            cell = cells[place] if place < len(cells) else ""
            found.append(
                codes.index_of(plain(cell)) not in (None, codes.missing) if codes else bool(spelling_of(cell))
            )
        return found

    def _is_data(self, row: SheetRow) -> bool:
        line, cells = row
        if any(self._values(cells)):
            return True
        if len(cells) != self.width:
            return False
        if all(is_missing(cells[place]) for place in self.places) and all(
            cells[place] for place in self.places
        ):
            return True
        return any(map(spelling_of, cells)) and not has_numbers_for_names(cells, rows_below(self.grid, line))

    def _is_names(self, cells: list[str]) -> bool:
        return abs(len(cells) - self.width) <= 1 and is_full(cells, self.width)

"""Rows of cells, whatever kind of file they come from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from derive import limits
from derive.data.spelling import STORED
from derive.data.table import Array

Row = tuple[int, list[str]]

BLOCK_ROWS = 20_000
# Longer than any number within the limits, so a cell that is cut here is still refused.
CELL_BYTES = 208


@dataclass(frozen=True)
class Header:
    """The row that names the columns, and the places of the wanted ones in it."""

    line: int
    cells: list[str]
    places: list[int]


@dataclass(frozen=True)
class Block:
    """Some rows: their lines, the bytes of each wanted column, and the other text in them by line."""

    lines: Array
    columns: list[Array]
    captions: list[tuple[int, str]]


class Grid(ABC):
    """A worksheet, or a text file as split by one separator."""

    name = ""
    hidden = False
    # Whether 1.234 is a decimal when nothing else in the table says so.
    assumes_point = False

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Each row that holds anything, with its line."""

    @cached_property
    def top(self) -> list[Row]:
        """The rows among which the header must be."""
        return list(islice(self.rows(), limits.TABLE_HEADER_ROWS))

    def blocks(self, header: Header) -> Iterator[Block]:
        """The rows below the header."""
        return blocks_of((row for row in self.rows() if row[0] > header.line), header)


SUMMARY = re.compile(
    r"\W*(?:(?P<total>(?:grand |sub-?)?total(?:s|e|es|t)?|sum(?:me|a|ma)?|somm[ea]|gesamt(?:summe)?|totaal"
    r"|razem|итого|всего|合计|合計|σ|∑)|mean|average|avg|mittelwert|durchschnitt|moyenne|media|promedio)\W*"
    r"|(?P<part>(?:sub-?)?total\b.{1,30}|.{1,30} (?:sub-?)?total)",
    re.IGNORECASE,
)


def blocks_of(rows: Iterable[Row], header: Header) -> Iterator[Block]:
    """Rows, gathered into blocks."""
    rows = iter(rows)
    size = max(1, 10 * BLOCK_ROWS // max(10, len(header.cells)))
    others = [place for place in range(len(header.cells)) if place not in header.places]
    while batch := list(islice(rows, size)):
        columns = [_padded(_column(batch, place)) for place in header.places]
        texts = {cell for place in others for cell in _column(batch, place)}
        summaries = {text for text in texts if len(text) < 50 and SUMMARY.fullmatch(text.strip())}
        captions = [(line, cell) for line, cells in batch for cell in summaries.intersection(cells)]
        yield Block(np.array([line for line, _ in batch]), columns, captions)


def plain(cell: str) -> str:
    """A cell's text as a person sees it."""
    return cell.removeprefix(STORED).strip()


def _column(batch: Sequence[Row], place: int) -> list[str]:
    return [cells[place] if place < len(cells) else "" for _, cells in batch]


def _padded(cells: list[str]) -> Array:
    encoded = [cell.strip().encode(errors="replace") for cell in cells]
    width = min(max(map(len, encoded)) // 8 * 8 + 8, CELL_BYTES)
    return np.array(encoded, f"S{width}").view(np.uint8).reshape(len(cells), width)

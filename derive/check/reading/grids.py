"""A table's cells with the headings in the first row, whichever way round it was written."""

import re
from collections.abc import Callable
from string import ascii_uppercase
from typing import NamedTuple

from derive.check.reading.items import Row

INDEX_HEADER = re.compile(
    r"(?i)(?:iter\w*|it|step|epoch|update|round|no|num\w*|index|[#ktnij])\W*(?:\(?[ktni#]\)?|no\.?|number)?"
)
_LABEL = re.compile(
    r"(?i)(?:(?:iter\w*\.?|step|epoch)\s*|[ktni]\s*=\s*)?(\d{1,9})(?:\.0*|st|nd|rd|th)?(?:\s*\(\w+\))?"
)
_START = re.compile(r"(?i)start|init\w*")


class TableCell(NamedTuple):
    line: int
    text: str


def count_in(text: str) -> int | None:
    """The number of the row that a cell such as "Step 3" heads."""
    found = _LABEL.fullmatch(text)
    return int(found[1]) if found else 0 if _START.fullmatch(text) else None


def _without_margins(rows: list[Row]) -> list[Row]:
    """Leave out a spreadsheet's letters and row numbers, or a data frame's index."""
    head, *body = rows
    firsts = [row.cells[0] for row in body]
    if len(body) > 1 and len(letters := "".join(head.cells)) > 1 and ascii_uppercase.startswith(letters):
        return _without_margins(body)
    numbered = [head.cells[0], *firsts] == [str(n + 1) for n in range(len(rows))]
    if numbered and all(len(row.cells) > 2 for row in rows) and all(c[:1].isalpha() for c in head.cells[1:]):
        return [Row(row.number, row.cells[1:]) for row in rows]
    if body and all(len(row.cells) == len(head.cells) + 1 for row in body) and all(map(str.isdigit, firsts)):
        if INDEX_HEADER.fullmatch(head.cells[0]):
            return [head, *(Row(row.number, row.cells[1:]) for row in body)]
        return [Row(head.number, ["", *head.cells]), *body]
    return rows


def _share_of_numbers(cells: list[TableCell]) -> float:
    filled = [cell.text for cell in cells if cell.text]
    numbers = [text for text in filled if count_in(text) is not None or re.match(r"-?\.?\d", text)]
    return len(numbers) / (len(filled) or 1)


def _turned(grid: list[list[TableCell]]) -> list[list[TableCell]]:
    return [list(column) for column in zip(*grid, strict=True)]


def grid_of(rows: list[Row], guess_headings: Callable[[list[TableCell]], list[str]]) -> list[list[TableCell]]:
    """`guess_headings` is given the first row of a table that has none."""
    rows, numbers = _without_margins(rows), _share_of_numbers
    width = max(len(row.cells) for row in rows)
    grid = [[TableCell(n, text) for text in (*cells, *[""] * (width - len(cells)))] for n, cells in rows]
    grid = _turned([column for column in _turned(grid) if any(cell.text for cell in column)])
    while len(grid) > 2 and not numbers(grid[0]) + numbers(grid[1]) and not all(c.text for c in grid[0]):
        # Headings that span several columns stand above the columns' own.
        grid[:2] = [[lower if lower.text else upper for upper, lower in zip(*grid[:2], strict=True)]]
    if grid and numbers(grid[0][1:]) > 0.5 and numbers([row[0] for row in grid[1:]]) < 0.5:
        return _turned(grid)
    if grid and numbers(grid[0]) > 0.5:
        names = guess_headings(grid[0])
        grid.insert(
            0, [TableCell(grid[0][0].line, name) for name in (*names, *[""] * (len(grid[0]) - len(names)))]
        )
    return grid

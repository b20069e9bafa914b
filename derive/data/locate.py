"""Finding a request's columns in a file, or saying what to ask for instead."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from derive import limits
from derive.data.delimited import Delimited
from derive.data.grid import CellGrid, Header, plain
from derive.data.header import label_of, listed, matches
from derive.data.layout import (
    Positions,
    has_numbers_for_names,
    holds_numbers,
    is_a_scale,
    is_badly_split,
    is_full,
    may_be_header,
    rows_below,
    usual_width,
)
from derive.data.request import Choice, Request, shared_out
from derive.data.spelling import spelling_of
from derive.errors import InputError


def likely(grids: Sequence[CellGrid]) -> list[CellGrid]:
    """Every worksheet, or the likeliest way to split a text."""
    return [grid for grid in grids if grid.name] or list(grids[:1])


def locate(grids: Sequence[CellGrid], request: Request) -> tuple[CellGrid, Header]:
    by_name = any(isinstance(choice.column, str) for choice in request.choices)
    found = _by_name(grids, request) if by_name else _by_position(grids, request)
    found = [(grid, header) for grid, header in found if not grid.hidden] or found
    if len(found) > 1:
        names = [grid.name for grid, _ in found]
        hint = f'Choose one in the problem file: sheet = "{names[0]}"'
        raise InputError(f"several worksheets have these columns: {listed(names)}", hint)
    if not found:
        for grid in likely(grids):
            # A fault in the top rows may be what hides the header.
            list(islice(grid.rows(), limits.TABLE_HEADER_ROWS))
        raise _not_found(grids, request)
    return found[0]


def _well_split(grids: Sequence[CellGrid]) -> list[CellGrid]:
    """With no names to go by, the cells themselves must show which separator is the right one."""
    split = (grid for grid in grids[:-1] if not grid.name and not is_badly_split(grid))
    return [grid] if (grid := next(split, None)) else likely(grids)


def _by_name(grids: Sequence[CellGrid], request: Request) -> list[tuple[CellGrid, Header]]:
    labels = _labels(request)
    found = []
    for grid in grids:
        for line, cells in grid.top:
            if all(places := matches(cells, labels)):
                found.append(
                    (grid, _header(grid, line, cells, dict(zip(labels, places, strict=True)), request))
                )
                break
        if found and not grid.name:
            break
    return found


def _labels(request: Request) -> list[str]:
    return list(dict.fromkeys(each.column for each in request.choices if isinstance(each.column, str)))


def _header(
    grid: CellGrid, line: int, cells: list[str], found: dict[str, list[int]], request: Request
) -> Header:
    """The header in a row that has every label, each at the places in `found`."""
    below = rows_below(grid, line)
    shift = int(bool(below) and all(len(row) == len(cells) + 1 and row[-1].strip() for row in below))
    by_position = [
        replace(choice, column=found[choice.column][0] + shift + 1)
        for choice in request.choices
        if isinstance(choice.column, str)
    ]
    for label, places in found.items():
        if len(places) > 1:
            message = (
                f'more than one column could be "{label}": {listed([label_of(cells[p]) for p in places])}'
            )
            advice = f"Choose by position, from {' or '.join(str(place + shift + 1) for place in places)}"
            raise InputError(message, request.columns_hint(advice, by_position), line=line)
    if any(map(spelling_of, found)) and not (may_be_header(cells, below) or is_a_scale(cells)):
        advice = "If it is a header, put words in it. If it is data, choose the columns by position"
        message = f"{listed(list(found))} would be taken for a header, but the row looks like data"
        raise InputError(message, request.columns_hint(advice, by_position), line=line)
    if shift and isinstance(grid, Delimited) and not grid.has_row_names(line):
        advice = 'A comma in a number needs quotes, as in "1,5". ' * (grid.separator == ",")
        advice += "If each row starts with its own name or number, choose the columns by position"
        message = f"the row has {len(cells) + 1} cells, but the header has {len(cells)}"
        first = next(at for at, _ in grid.top if at > line)
        raise InputError(message, request.columns_hint(advice, by_position), line=first)
    _refuse_positions_beyond(len(cells) + shift, request)
    places = [
        found[choice.column][0] + shift if isinstance(choice.column, str) else choice.column - 1
        for choice in request.choices
    ]
    return Header(line, [""] * shift + cells, places)


def _by_position(grids: Sequence[CellGrid], request: Request) -> list[tuple[CellGrid, Header]]:
    filled = [Positions(grid, request.choices) for grid in _well_split(grids) if grid.top]
    widest = sorted(filled, key=lambda each: each.width)[-1:]
    found = []
    for positions in [each for each in filled if each.fits()] or widest:
        _refuse_positions_beyond(positions.width, request)
        header = positions.header()
        if not any(header.cells):
            _refuse_doubtful_first_row(positions.grid, header, request)
        found.append((positions.grid, header))
    return found


def _refuse_positions_beyond(width: int, request: Request) -> None:
    for choice in request.choices:
        if isinstance(choice.column, int) and choice.column > width:
            raise InputError(
                f"there is no column {choice.column} for {choice.symbol}: the table has {width}",
                f"Choose a position from 1 to {width}.",
            )


def _refuse_doubtful_first_row(grid: CellGrid, header: Header, request: Request) -> None:
    rows = [row for row in grid.top if row[0] > header.line]
    if not rows:
        return
    line, cells = rows[0]
    if len(cells) == len(header.cells) and has_numbers_for_names(cells, rows_below(grid, line)):
        by_name = [
            replace(choice, column=label_of(cells[place]))
            for choice, place in zip(request.choices, header.places, strict=True)
        ]
        hint = request.columns_hint("If it is data, add a header above it. If not, name the columns", by_name)
        raise InputError("the first row would be taken for data, but it looks like a header", hint, line=line)
    is_comma_separated = isinstance(grid, Delimited) and grid.separator == ","
    uses_first_of_two = set(header.places) == {0} and len(header.cells) == 2
    if is_comma_separated and uses_first_of_two and all(spelling_of(",".join(row)) for _, row in rows):
        message = f'"{",".join(cells)}" is ambiguous: it could be one number or two'
        raise InputError(message, "Add a first row with a name for each column.", line=line)


def _not_found(grids: Sequence[CellGrid], request: Request) -> InputError:
    """The error for a table with no header for the labels, which goes by the likeliest header."""
    labels = _labels(request)
    split = _well_split(grids)
    rows = [(grid, line, cells) for grid in split for line, cells in grid.top]
    if not rows:
        return InputError("the table is empty", "Add the data.")
    widths = {grid: usual_width(grid.top) for grid in split}
    candidates = [
        (grid, line, cells)
        for grid, line, cells in rows
        if any(matches(cells, labels))
        or (is_full(cells, widths[grid]) and may_be_header(cells, rows_below(grid, line)))
    ]
    if not candidates:
        return _no_header(max(split, key=lambda grid: len(grid.top)), request)

    def likeness(candidate: tuple[CellGrid, int, list[str]]) -> tuple[bool, int, int]:
        grid, _, cells = candidate
        names = sum(bool(plain(cell)) and not spelling_of(cell) for cell in cells)
        return is_full(cells, widths[grid]), sum(map(bool, matches(cells, labels))), names

    return _no_such_columns(*max(candidates, key=likeness), request)


def _no_header(grid: CellGrid, request: Request) -> InputError:
    width = usual_width(grid.top)
    rows = [(line, cells) for line, cells in grid.top if len(cells) == width]
    line, first = rows[0]
    sample = [cells for _, cells in rows]
    usable = [place + 1 for place in range(width) if holds_numbers(sample, place)]
    if len(usable) < len(request.choices) or any(choice.codes for choice in request.choices):
        usable = [*range(1, width + 1)]
    message = f"the table has no header: it starts with {listed([plain(cell) for cell in first])}"
    if len(usable) < len(request.choices):
        hint = f"The formula needs {len(request.choices)} columns, and the table has {width}."
        return InputError(message, hint, line=line)
    advice = "Say which column is which by its position, changing these numbers if need be"
    return InputError(message, request.positions_hint(advice, usable), line=line)


def _no_such_columns(grid: CellGrid, line: int, cells: list[str], request: Request) -> InputError:
    labels, below = _labels(request), rows_below(grid, line)
    found = dict(zip(labels, matches(cells, labels), strict=True))
    absent = [choice for choice in request.choices if found.get(str(choice.column)) == []]
    taken = {place for places in found.values() for place in places}
    taken |= {choice.column - 1 for choice in request.choices if isinstance(choice.column, int)}
    free = {label_of(cell): place for place, cell in enumerate(cells) if plain(cell) and place not in taken}
    shift = int(usual_width(grid.top) == len(cells) + 1)
    numeric = [name for name, place in free.items() if holds_numbers(below, place + shift)]
    guesses = _guesses(absent, list(free), numeric)
    hint = "Add the column to the table, or correct the formula."
    if len(guesses) == len(absent):
        hint = request.columns_hint("Say which column is which, changing these names if need be", guesses)
    names = [label_of(cell) for cell in cells if plain(cell)]
    lacking = [label for label in labels if not found[label]]
    return InputError(
        f"the table has no column {listed(lacking)}; its columns are {listed(names)}", hint, line=line
    )


def _guesses(absent: Sequence[Choice], names: list[str], numeric: list[str]) -> list[Choice]:
    """A misspelt name gets the closest one, and the rest get columns of numbers while there are enough."""
    from difflib import get_close_matches

    corrected, rest = [], []
    for choice in absent:
        if close := get_close_matches(str(choice.column), names, n=1):
            corrected.append(replace(choice, column=close[0]))
            names = [name for name in names if name != close[0]]
        else:
            rest.append(choice)
    numeric = [name for name in numeric if name in names]
    return [*corrected, *shared_out(rest, numeric if len(numeric) >= len(rest) else names)]

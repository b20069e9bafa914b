"""A table in a file: CSV, TSV, text or xlsx."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from derive import limits
from derive.data.delimited import text_grids
from derive.data.grid import Grid, Header, Row, plain
from derive.data.header import find_header, label_of, labels_of, listed, missing_columns
from derive.data.numbers import ColumnReader
from derive.data.spelling import spelling_of
from derive.data.table import Column
from derive.data.totals import refuse_totals
from derive.errors import InputError
from derive.files import read_bytes

EVIDENCE_ROWS = 20_000
ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Sheet:
    """An open file, with every grid of cells that could be its table."""

    path: Path
    grids: list[Grid]

    def labels(self) -> list[str]:
        """The texts near the top, any of which could name a column."""
        with _placed(self.path):
            return list(dict.fromkeys(label for grid in _likely(self.grids) for label in labels_of(grid)))

    def columns(self, wanted: Sequence[str]) -> list[Column]:
        """The numbers below each wanted label."""
        distinct = list(dict.fromkeys(wanted))
        if not distinct:
            return []
        with _placed(self.path):
            grid, header = self._locate(distinct)
        with _placed(self.path, grid.name if len(self.grids) > 1 else ""):
            found = dict(zip(distinct, _read_columns(grid, header), strict=True))
        return [found[label] for label in wanted]

    def _locate(self, wanted: Sequence[str]) -> tuple[Grid, Header]:
        found = []
        for grid in self.grids:
            if header := find_header(grid, wanted):
                if not grid.name:
                    return grid, header
                found.append((grid, header))
        found = [(grid, header) for grid, header in found if not grid.hidden] or found
        if len(found) > 1:
            names = [grid.name for grid, _ in found]
            hint = f'Choose one in the problem file: sheet = "{names[0]}"'
            raise InputError(f"several worksheets have these columns: {listed(names)}", hint)
        if not found:
            for grid in _likely(self.grids):
                # A fault in the top rows may be what hides the header.
                list(islice(grid.rows(), limits.TABLE_HEADER_ROWS))
            raise missing_columns(_likely(self.grids), wanted)
        return found[0]


def open_sheet(path: Path, sheet: str | None = None) -> Sheet:
    """Open a data file. `sheet` names a worksheet; without it, the wanted columns pick one."""
    with _placed(path):
        return Sheet(path, _grids(path, sheet, limits.TABLE_BYTES, limits.WORKBOOK_CELLS))


def read_cells(path: Path, sheet: str | None = None) -> list[Row]:
    """Each row of a small table that holds anything, as its line and the text of its cells.

    In a workbook it reads `sheet`, or else the first visible worksheet that holds anything.
    """
    with _placed(path):
        grids = _likely(_grids(path, sheet, limits.SMALL_TABLE_BYTES, limits.SMALL_TABLE_CELLS))
        for grid in sorted(grids, key=lambda grid: grid.hidden):
            if rows := [(line, [plain(cell) for cell in cells]) for line, cells in grid.rows()]:
                return rows
        return []


def _likely(grids: list[Grid]) -> list[Grid]:
    """Every worksheet, or the likeliest way to split a text."""
    return [grid for grid in grids if grid.name] or grids[:1]


def _grids(path: Path, sheet: str | None, byte_limit: int, cell_limit: int) -> list[Grid]:
    raw = read_bytes(path, byte_limit)
    if raw.startswith(OLE_SIGNATURE):
        hint = "Save it as xlsx without a password, or as CSV."
        raise InputError("this is an old xls workbook, or one with a password", hint)
    if not raw.startswith(ZIP_SIGNATURE):
        if sheet is not None:
            raise InputError(
                f'a text file has no worksheet "{sheet}"', "Remove `sheet`, or use an xlsx file."
            )
        return text_grids(raw)
    from derive.data.workbook import worksheets

    grids = worksheets(raw, byte_limit, cell_limit)
    if sheet is None:
        return grids
    if chosen := [grid for grid in grids if grid.name.strip().casefold() == sheet.strip().casefold()]:
        return [grid for grid in chosen if grid.name == sheet] or chosen
    names = listed([grid.name for grid in grids])
    raise InputError(f'the workbook has no worksheet "{sheet}"', f"Its worksheets are {names}.")


def _read_columns(grid: Grid, header: Header) -> list[Column]:
    readers = [ColumnReader(label_of(header.cells[place])) for place in header.places]
    lines, captions, count = [], [], 0
    for block in grid.blocks(header):
        count += len(block.lines)
        if count > limits.TABLE_ROWS:
            raise InputError(f"the table has more rows than the limit of {limits.TABLE_ROWS:,}")
        faults = []
        for reader, cells in zip(readers, block.columns, strict=True):
            try:
                reader.add(cells, block.lines)
            except InputError as fault:
                faults.append(fault)
        if faults:
            raise min(faults, key=lambda fault: fault.line or 0)
        lines.append(block.lines)
        captions += block.captions
    if not count:
        raise InputError("the table has no rows below its header", "Add the data.", line=header.line)
    columns = [reader.finish(_decimal_mark(reader, readers, grid, header)) for reader in readers]
    refuse_totals(columns, np.concatenate(lines), captions)
    return columns


def _decimal_mark(reader: ColumnReader, readers: Sequence[ColumnReader], grid: Grid, header: Header) -> str:
    """The mark that the column proves, or else the other wanted columns, or else the rest of the table."""
    if not reader.doubtful_marks:
        return "."
    marks = set(reader.proved_marks) or {mark for other in readers for mark in other.proved_marks}
    if not marks and grid.assumes_point and not any("," in other.doubtful_marks for other in readers):
        return "."
    marks = marks or _marks_in_other_columns(grid, header)
    if len(marks) == 1:
        return marks.pop()
    mark, cell = min(reader.doubtful_marks.items(), key=lambda item: item[1].line)
    whole, decimal = cell.text.replace(mark, ""), cell.text.replace(mark, ".")
    raise InputError(
        f'"{cell.text}" in column "{reader.label}" is ambiguous: it could be {decimal} or {whole}',
        f'If "{mark}" is the decimal mark, add a 0 to the decimals of one number. If it separates '
        "thousands, remove it from the column. An xlsx file that stores numbers needs neither.",
        line=cell.line,
    )


def _marks_in_other_columns(grid: Grid, header: Header) -> set[str]:
    """The decimal marks proved by columns that hold nothing but numbers."""
    marks: dict[int, set[str]] = {place: set() for place in header.other_places}
    for line, cells in islice(grid.rows(), EVIDENCE_ROWS):
        for place, cell in enumerate(cells):
            if line > header.line and place in marks and cell.strip():
                # "1." is a rank in German, not a number with a decimal point.
                if (spelling := spelling_of(cell)) and not cell.rstrip().endswith("."):
                    marks[place].add(spelling.only_mark)
                else:
                    del marks[place]
    return {mark for proved in marks.values() for mark in proved if mark}


@contextmanager
def _placed(path: Path, worksheet: str = "") -> Iterator[None]:
    """Name the file, and the worksheet, in any error."""
    try:
        yield
    except InputError as error:
        error.file = str(path)
        if worksheet:
            error.message += f' (worksheet "{worksheet}")'
        raise

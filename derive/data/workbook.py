"""Tables saved as xlsx."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import cast

import msgspec
import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from derive import limits
from derive.data.captions import totals_among
from derive.data.grid import CellGrid, Header, RowBlock, SheetRow, blocks_of, padded
from derive.data.spelling import STORED
from derive.data.summaries import FOOT_ROWS
from derive.data.survey import SAVE_AGAIN, survey_workbook, too_large
from derive.errors import InputError

CellValues = list[object]


def worksheets(raw: bytes, byte_limit: int, cell_limit: int) -> list[CellGrid]:
    """The worksheets of a workbook, each loaded when it is first used."""
    with _reading():
        survey_workbook(raw, byte_limit, cell_limit)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    if len(book.sheet_names) > limits.WORKBOOK_SHEETS:
        raise too_large(f"{limits.WORKBOOK_SHEETS} worksheets")
    cells = 0

    @cache
    def load(name: str) -> CalamineSheet:
        nonlocal cells
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        cells += (sheet.end[0] + 1) * sheet.width if sheet.end else 0
        if cells > cell_limit:
            raise too_large(f"{cell_limit:,} cells")
        return sheet

    return [
        Worksheet(sheet.name, sheet.visible != SheetVisibleEnum.Visible, load)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


class Worksheet(CellGrid):
    """One sheet of a workbook."""

    def __init__(self, name: str, hidden: bool, load: Callable[[str], CalamineSheet]) -> None:
        self.name = name
        self.hidden = hidden
        self._load = load

    def rows(self) -> Iterator[SheetRow]:
        with _reading():
            yield from _filled(self._values(), 1)

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        with _reading():
            rows, line = islice(self._values(), header.line, None), header.line + 1
            while batch := list(islice(rows, header.block_rows)):
                if block := _block_of_numbers(batch, line, header):
                    yield block
                else:
                    yield from blocks_of(_filled(batch, line), header)
                line += len(batch)

    def _values(self) -> Iterator[CellValues]:
        """From the first line on, as the loader leaves out the empty columns before a table but no rows."""
        sheet = self._load(self.name)
        return cast(Iterator[CellValues], sheet.iter_rows(preserve_errors=True) if sheet.end else iter(()))


def _filled(rows: Iterable[CellValues], first_line: int) -> Iterator[SheetRow]:
    for line, values in enumerate(rows, first_line):
        if values.count("") < len(values):
            cells = [_text(value) for value in values]
            if "".join(cells).strip():
                yield line, cells


def _block_of_numbers(rows: list[CellValues], first_line: int, header: Header) -> RowBlock | None:
    """The fast way through rows that store a number in every wanted column, and have no caption."""
    columns = list(zip(*rows, strict=True))
    wanted = [columns[place] for place in header.places]
    texts = {cell for place in header.other_places for cell in columns[place] if isinstance(cell, str)}
    if any({*map(type, column)} - {float, int} for column in wanted) or totals_among(texts):
        return None
    # A JSON encoder writes the shortest decimals of doubles several times as fast as `repr`.
    lists = [msgspec.json.encode(column)[1:-1] + b"," for column in wanted]
    if any(b"null" in each for each in lists):
        return None
    mark = STORED.encode()
    cells = [
        (mark + each.replace(b".0,", b",").replace(b",", b"," + mark)).split(b",")[:-1] for each in lists
    ]
    lines = np.arange(first_line, first_line + len(rows))
    foot = _filled(rows[-FOOT_ROWS:], int(lines[-FOOT_ROWS:][0]))
    return RowBlock(lines, [*map(padded, cells)], [], list(foot))


def _text(value: object) -> str:
    if type(value) in (float, int):
        return STORED + repr(value).removesuffix(".0")
    if isinstance(value, str):
        return value.replace(STORED, "\ufffd").replace("\0", "\ufffd")
    if isinstance(value, bool):
        return str(value).upper()
    return value.value if isinstance(value, CellError) else str(value)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in the Rust reader is no Exception.
        raise InputError(f"cannot read the workbook: {error}", SAVE_AGAIN) from None

"""Tables saved as xlsx."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import cast

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from derive import limits
from derive.data.grid import Grid, Row
from derive.data.spelling import STORED
from derive.data.survey import SAVE_AGAIN, survey_workbook, too_large
from derive.errors import InputError


def worksheets(raw: bytes, byte_limit: int, cell_limit: int) -> list[Grid]:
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


class Worksheet(Grid):
    """One sheet of a workbook."""

    def __init__(self, name: str, hidden: bool, load: Callable[[str], CalamineSheet]) -> None:
        self.name = name
        self.hidden = hidden
        self._load = load

    def rows(self) -> Iterator[Row]:
        with _reading():
            sheet = self._load(self.name)
            if not sheet.end:
                return
            rows = sheet.iter_rows(preserve_errors=True)
            for line, values in enumerate(cast(Iterator[list[object]], rows), 1):
                if values.count("") < len(values):
                    cells = [_text(value) for value in values]
                    if "".join(cells).strip():
                        yield line, cells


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

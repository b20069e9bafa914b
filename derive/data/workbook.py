"""Tables saved as xlsx."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from derive.data.grid import Grid, Row
from derive.data.spelling import STORED
from derive.errors import InputError

SAVE_AGAIN = "Save it as xlsx without a password, or as CSV."


def worksheets(raw: bytes, byte_limit: int, cell_limit: int) -> list[Grid]:
    """The worksheets of a workbook, each read when it is first used."""
    with _reading():
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    return [
        Worksheet(book, sheet.name, sheet.visible != SheetVisibleEnum.Visible)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


class Worksheet(Grid):
    """One sheet of a workbook."""

    def __init__(self, book: CalamineWorkbook, name: str, hidden: bool) -> None:
        self.name = name
        self.hidden = hidden
        self._book = book

    @cached_property
    def _sheet(self) -> CalamineSheet:
        with _reading():
            return self._book.get_sheet_by_name(self.name, load_merged_cells=False)

    def rows(self) -> Iterator[Row]:
        if self._sheet.start is None:
            return
        with _reading():
            for line, values in enumerate(self._sheet.iter_rows(preserve_errors=True), 1):
                if values.count("") < len(values):
                    cells = [_text(value) for value in values]
                    if "".join(cells).strip():
                        yield line, cells


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.replace(STORED, "\ufffd").replace("\0", "\ufffd")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return STORED + repr(value).removesuffix(".0")
    return value.value if isinstance(value, CellError) else str(value)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in the Rust reader is no Exception.
        raise InputError(f"cannot read the workbook: {error}", SAVE_AGAIN) from None

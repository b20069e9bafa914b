"""Tables saved as text: CSV, TSV, and columns set apart by spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

import numpy as np

from derive import limits
from derive.data.captions import may_hold_total
from derive.data.grid import CellGrid, Header, RowBlock, SheetRow, blocks_of, padded
from derive.data.spelling import CELL_BYTES, STORED, spelling_of
from derive.data.summaries import FOOT_ROWS
from derive.data.table import Array
from derive.errors import InputError
from derive.files import decode

# In order of preference: a table that splits as well at semicolons as at commas has decimal commas.
SEPARATORS = "\t;,| "
# Never in a table, as `text_grids` refuses it.
NO_SEPARATOR = "\0"
PIECE_LENGTH = 400_000
TOP_PIECES = 3
USUAL_CELL_BYTES = 32
_MARKDOWN_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_DECLARATION = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*\n', re.IGNORECASE)


def text_grids(raw: bytes) -> list[CellGrid]:
    """The text as split by each separator, the likeliest first."""
    text = decode(raw) if raw else ""
    if NO_SEPARATOR in text or STORED in text:
        raise InputError("this is not a table: it holds binary data", "Save it as CSV (UTF-8) or as xlsx.")
    for invisible in "\ufeff\u200b\u200e\u200f\u2060\x1a":
        text = text.replace(invisible, "")
    if "`" in text:
        text = _MARKDOWN_FENCE.sub("", text)
    if text.count("\n") > 2 * limits.TABLE_ROWS:
        raise InputError(f"the table has more rows than the limit of {limits.TABLE_ROWS:,}")
    if declared := _DECLARATION.match(text):
        return [Delimited(text[declared.end() - 1 :], declared[1])]
    grids = [Delimited(text, separator) for separator in SEPARATORS]
    *others, spaced = grids
    grids.sort(key=lambda grid: grid.regularity, reverse=True)
    is_spaced = all(2 * grid.regularity < len(spaced.top) for grid in others)
    if is_spaced and (aligned := _with_names_in_one_cell(spaced)):
        grids.insert(0, aligned)
    return [*(grid for grid in grids if grid.regularity), Delimited(text, NO_SEPARATOR)]


class Delimited(CellGrid):
    """Text whose cells are set apart by one separator."""

    def __init__(self, text: str, separator: str) -> None:
        self.text = text
        self.separator = separator
        self.assumes_point = separator not in ";\t"

    def rows(self) -> Iterator[SheetRow]:
        return self._split(self._pieces(0), 1)

    @cached_property
    def top(self) -> list[SheetRow]:
        rows: list[SheetRow] = []
        # A wrong separator may well break the quoting. With the right one, `blocks` reports the fault.
        with suppress(InputError):
            opening = islice(self._pieces(0), TOP_PIECES)
            rows.extend(islice(self._split(opening, 1), limits.TABLE_HEADER_ROWS))
        return rows

    @cached_property
    def regularity(self) -> int:
        """How many of the top rows split into the same number of cells."""
        rows = [cells for _, cells in self.top]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if self.separator == "," and widths and len(rows[0]) == 1:
            # One name above numbers such as 1,5 is a lone column.
            if all(spelling_of(",".join(cells)) for cells in rows[1:]):
                return 0
        elif self.separator == " ":
            # Spaces are in names and titles too, so only rows with numbers speak for them.
            spaced = (cells for cells in rows if not cells[0].endswith((",", ";")))
            numeric = Counter(len(cells) for cells in spaced if any(map(spelling_of, cells)))
            return max((count for width, count in widths.items() if 2 * numeric[width] >= count), default=0)
        return max(widths.values(), default=0)

    def has_row_names(self, header_line: int) -> bool:
        """Whether each top row starts with its own name in quotes, as R writes a table."""
        texts = "".join(islice(self._pieces(0), TOP_PIECES)).split("\n")
        rows = [(line, cells) for line, cells in self.top if line > header_line]
        is_distinct = len({cells[0] for _, cells in rows}) == len(rows)
        return is_distinct and all(texts[line - 1].lstrip().startswith('"') for line, _ in rows)

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        if len(header.cells) == 1 and self.separator != NO_SEPARATOR:
            # In a lone column, a comma is part of its number.
            yield from Delimited(self.text, NO_SEPARATOR).blocks(header)
            return
        line, start = header.line + 1 + sum(cell.count("\n") for cell in header.cells), 0
        for _ in range(line - 1):
            start = self.text.find("\n", start) + 1 or len(self.text)
        pieces = self._pieces(start)
        for piece in pieces:
            if block := self._regular_block(piece, line, header):
                yield block
            elif '"' in piece:
                # A quoted cell may run on into the next piece.
                yield from self._careful_blocks(chain([piece], pieces), line, header)
            else:
                yield from self._careful_blocks([piece], line, header)
            line += piece.count("\n")

    def _pieces(self, start: int) -> Iterator[str]:
        """The text from `start` on, in runs of whole lines."""
        length = PIECE_LENGTH // 100
        while start < len(self.text):
            end = self.text.find("\n", start + length) + 1 or len(self.text)
            if end - start > PIECE_LENGTH + 100 * limits.TABLE_COLUMNS:
                raise _too_wide(self.text.count("\n", 0, end - 1) + 1)
            yield self.text[start:end].removesuffix("\n") + "\n"
            start, length = end, PIECE_LENGTH

    def _split(self, pieces: Iterable[str], first_line: int) -> Iterator[SheetRow]:
        after_quote = re.compile(f'" +(?=[\n{re.escape(self.separator)}])')
        pieces = (after_quote.sub('"', piece) for piece in pieces)
        lines: Iterable[str] = (line for piece in pieces for line in piece[:-1].split("\n"))
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
        reader = csv.reader(
            (line + "\n" for line in lines), delimiter=self.separator, skipinitialspace=True, strict=True
        )
        line = first_line
        try:
            for cells in reader:
                if len(cells) > limits.TABLE_COLUMNS:
                    raise _too_wide(line)
                if "".join(cells).strip():
                    yield line, cells
                line = first_line + reader.line_num
        except csv.Error as error:
            hint = 'Check the quotes in this row. A quote inside a quoted cell is written twice: "".'
            raise InputError(f"cannot split the row into cells: {error}", hint, line=line) from None

    def _careful_blocks(self, pieces: Iterable[str], first_line: int, header: Header) -> Iterator[RowBlock]:
        return blocks_of(self._aligned(self._split(pieces, first_line), header), header)

    def _aligned(self, rows: Iterable[SheetRow], header: Header) -> Iterator[SheetRow]:
        """The rows, unless one has gained or lost a cell in a way that could shift its numbers."""
        width = len(header.cells)
        below = [cells for line, cells in self.top if line > header.line]
        usual = max(width, min(map(len, below), default=0))
        numeric = [at for cells in below for at, cell in enumerate(cells[:width]) if spelling_of(cell)]
        least = width if self.separator == " " else max(numeric, default=0) + 1
        for line, cells in rows:
            if "\n" in "".join(cells) and self._swallows_row(cells, header):
                hint = "Remove the stray quote, or the line break in the quoted cell."
                raise InputError("a quote in this row takes in the next row of data", hint, line=line)
            if len(cells) != width:
                # A decimal comma pushes a row's last cell out, and that cell may be an empty one.
                pushed = len(cells) > usual and self.separator == "," and width > max(header.places) + 1
                if pushed or "".join(cells[width:]).strip() or max(header.places) < len(cells) < least:
                    raise self._ragged(line, len(cells), header)
            yield line, cells

    def _swallows_row(self, cells: list[str], header: Header) -> bool:
        inner = (line.split(self.separator) for cell in cells for line in cell.split("\n")[1:])
        return any(
            len(row) == len(header.cells) and all(spelling_of(row[place]) for place in header.places)
            for row in inner
        )

    def _ragged(self, line: int, count: int, header: Header) -> InputError:
        width = len(header.cells)
        hint = "Give every row one cell for each column."
        if self.separator == "," and count > width:
            hint += ' A comma in a number needs quotes, as in "1,5", or semicolons between the cells.'
        if self.separator == " ":
            hint = (
                "Each space starts a new cell, so a name that has spaces, or a blank cell, shifts the rest. "
                'Put such names in quotes, as in "New York", and NA in blank cells. Or open the file in a '
                "spreadsheet as fixed width, and save it as CSV."
            )
        others = "the header has" if any(header.cells) else "most rows have"
        return InputError(f"the row has {count} cells, but {others} {width}", hint, line=line)

    def _regular_block(self, piece: str, first_line: int, header: Header) -> RowBlock | None:
        """The fast way through lines that all have a cell for each column."""
        if not self.separator.isascii() or (header.other_places and may_hold_total(piece)):
            return None
        if not (self._is_plain(piece) and (columns := self._columns(piece, header))):
            return None
        # A row with no digit and no letter may be an empty one, which is skipped.
        if not _holds(columns[0], "0", "9").all():
            filled = [_holds(cells, "0", "9") | _holds(cells, "?", "z") for cells in columns]
            if not np.logical_or.reduce(filled).all():
                return None
        count = len(columns[0])
        lines = np.arange(first_line, first_line + count)
        last = piece.rsplit("\n", FOOT_ROWS + 1)[-min(count, FOOT_ROWS) - 1 :]
        return RowBlock(lines, columns, [], list(self._split(["\n".join(last)], int(lines[-FOOT_ROWS:][0]))))

    def _is_plain(self, piece: str) -> bool:
        """Whether NumPy splits it as `_split` does. NumPy skips blank lines, and forgives a stray quote."""
        lined = f"\n{piece}"
        uneven = ("\n ", " \n", "  ", '""', "\t", "#") if self.separator == " " else ()
        if any(mark in lined for mark in ("\n\n", *uneven)):
            return False
        if '"' not in piece:
            return True
        edges = f"\n{re.escape(self.separator)}"
        return '"' not in re.sub(f'"(?<=[{edges}]")[^"\n]*"(?=[{edges}])', "", lined)

    def _columns(self, piece: str, header: Header, size: int = USUAL_CELL_BYTES) -> list[Array] | None:
        """The bytes of the wanted cells, or None if a row is ragged or a cell too long."""
        # NumPy stores each character as one byte, so it is given the bytes of UTF-8 as characters.
        lines = piece[:-1].encode(errors="replace").decode("latin-1").split("\n")
        kinds = [("", f"S{size if place in header.places else 1}") for place in range(len(header.cells))]
        try:
            rows = np.loadtxt(lines, kinds, comments=None, delimiter=self.separator, quotechar='"', ndmin=1)
        except ValueError:
            return None
        columns = [rows[f"f{place}"] for place in header.places]
        longest = [int(np.strings.str_len(column).max()) for column in columns]
        if max(longest) == size:
            return self._columns(piece, header, CELL_BYTES) if size < CELL_BYTES else None
        return [*map(padded, columns, longest)]


def _with_names_in_one_cell(spaced: Delimited) -> Delimited | None:
    """A fixed-width table whose rows split unevenly only because its first column has names with spaces."""
    if len({len(cells) for _, cells in spaced.top}) < 2 or "\t" in spaced.text or '"' in spaced.text:
        return None
    lines = spaced.text.split("\n")
    filled = [line for line in lines if line.strip()]
    places = range(len(filled[0]) - len(filled[0].lstrip()), len(filled[0]))
    gutter = next((at for at in places if all(line[at : at + 1] == " " for line in filled)), None)
    if gutter is None or len({len(line[gutter:].split()) for line in filled}) > 1:
        return None
    if not all(any(map(str.isalpha, line[:gutter])) for line in filled):
        return None
    # A lone column of names is no such table.
    if not any(map(spelling_of, filled[-1][gutter:].split())):
        return None
    grid = Delimited(
        "\n".join("\t".join([line[:gutter].strip(), *line[gutter:].split()]) for line in lines), "\t"
    )
    grid.assumes_point = spaced.assumes_point
    return grid


def _holds(cells: Array, first: str, last: str) -> Array:
    """Whether each cell has a character in this range."""
    found = (cells - np.uint8(ord(first)) <= ord(last) - ord(first)).view(np.uint64)
    return np.asarray(np.logical_or.reduce(list(found.T)))


def _too_wide(line: int) -> InputError:
    return InputError(f"the row is wider than the limit of {limits.TABLE_COLUMNS:,} columns", line=line)

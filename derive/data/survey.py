"""Measuring an xlsx file before it is loaded.

The loader lays each worksheet out as a full rectangle and copies a shared text into every cell that uses it,
so a few kilobytes could fill the memory. It also reads formulas that were saved without their results as
empty cells, and their row would be lost in silence.
"""

import io
import re
import string
import zipfile
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from xml.parsers import expat

from derive import limits
from derive.errors import InputError

SAVE_AGAIN = "Save it as xlsx without a password, or as CSV."
MOST_PARTS = 10_000
MOST_ROWS = 2**20
DEEPEST_XML = 100
# Parts of the ods and xlsb formats, which the loader would also try.
FOREIGN_PARTS = ("content.xml", "xl/workbook.bin")
_SHARED_TEXTS = re.compile(rb"[<:]sst[\s/>]")
_PROMISED_TEXTS = re.compile(rb"""uniqueCount\s*=\s*["']\+?([0-9]+)""")
# Cells, shared texts and formulas as spreadsheet programs write them, each with how every one begins.
_USUAL_FORMS = [
    (re.compile(usual), re.compile(beginning))
    for usual, beginning in (
        (rb'<c r="([A-Z]{1,3}[0-9]{1,7})"(?: s="[0-9]+")?(?: t="[A-Za-z]+")?/?>', rb"<c[\s/>]"),
        (rb' t="s"><v>([0-9]{1,9})</v></c>', rb' t="s"'),
        (rb"<f(?: [^<>]*)?(?:/>|>[^<]*</f>)<v>[^<\s]", rb"<f[\s/>]"),
    )
]
_PREFIXED_TAG = re.compile(rb":[cf][\s/>]")
PIECE_BYTES = 200_000


def survey_workbook(raw: bytes, byte_limit: int, cell_limit: int) -> None:
    """Refuse a workbook that is too large to load, or that would lose a row in loading."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        parts = archive.infolist()
        if any(part.filename.lower().replace("\\", "/") in FOREIGN_PARTS for part in parts):
            raise InputError("this kind of workbook is not supported", SAVE_AGAIN)
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            raise InputError("the workbook is packed in an unusual way", SAVE_AGAIN)
        if len(parts) > MOST_PARTS or sum(part.file_size for part in parts) > byte_limit:
            raise too_large(f"{byte_limit / 1e6:g} MB when unpacked")
        survey = _Survey(byte_limit, cell_limit)
        for part in sorted(parts, key=lambda part: "sharedstrings" not in part.filename.lower()):
            # The extra byte runs into the part's end, where a false size fails the checksum.
            with archive.open(part) as stream:
                content = stream.read(part.file_size + 1)
            if b"sst" in content and _SHARED_TEXTS.search(content):
                survey.read_texts(content)
            if b"sheetData" in content:
                survey.read_worksheet(content)


def too_large(limit: str) -> InputError:
    """The error for a workbook past a limit."""
    hint = "Copy the table into a new workbook, or save it as CSV."
    return InputError(f"the workbook is larger than the limit of {limit}", hint)


class _Survey:
    def __init__(self, byte_limit: int, cell_limit: int) -> None:
        self.byte_limit, self.cell_limit = byte_limit, cell_limit
        self.text_lengths: list[int] = []
        self.text_total = self.tags = 0

    def read_texts(self, content: bytes) -> None:
        if any(int(count[:20]) > self.cell_limit for count in _PROMISED_TEXTS.findall(content)):
            raise too_large(f"{self.cell_limit:,} cells")
        lengths = self.text_lengths
        if lengths:
            raise InputError("the workbook has two lists of shared texts", SAVE_AGAIN)

        def start(tag: str, _: dict[str, str]) -> None:
            if tag == "si":
                lengths.append(0)
                if len(lengths) > self.cell_limit:
                    raise too_large(f"{self.cell_limit:,} cells")

        def text(characters: str) -> None:
            if lengths:
                lengths[-1] += len(characters)

        _parse(content, start, text)

    def read_worksheet(self, content: bytes) -> None:
        self.tags += content.count(b"<") - content.count(b"</")
        if self.tags > 3 * self.cell_limit:
            raise too_large(f"{self.cell_limit:,} cells")
        if (texts := _texts_if_usual(content, self.cell_limit)) is None:
            self._read_cell_by_cell(content)
        else:
            for index, uses in texts.items():
                self._use_text(int(index), uses)

    def _read_cell_by_cell(self, content: bytes) -> None:
        row = cell_row = column = height = width = 0
        kind = element = ""
        has_value = has_formula = False

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, cell_row, column, height, width, kind, element, has_value, has_formula
            element = tag
            if element == "c":
                kind = attributes.get("t", "")
                if reference := attributes.get("r"):
                    letters = reference.rstrip("0123456789")
                    cell_row, column = int(reference[len(letters) :]), _column_number(letters)
                else:
                    cell_row, column = row, column + 1
            elif element == "row":
                end_row()
                row, column = int(attributes.get("r", row + 1)), 0
                has_value = has_formula = False
                if row > MOST_ROWS:
                    raise too_large(f"{MOST_ROWS:,} rows")
            else:
                has_formula = has_formula or (element == "f" and kind != "str")
                if element in ("v", "is") and (cell_row > height or column > width):
                    height, width = max(height, cell_row), max(width, column)
                    if height * width > self.cell_limit or width > limits.TABLE_COLUMNS:
                        raise self._too_spread(height, width)

        def text(characters: str) -> None:
            nonlocal has_value
            if element != "f" and not characters.isspace():
                has_value = True
                if kind == "s" and element == "v":
                    self._use_text(int(characters))

        def end_row() -> None:
            if has_formula and not has_value:
                hint = "Open the workbook in a spreadsheet program and save it again."
                raise InputError("the formulas in this row were saved without their results", hint, line=row)

        _parse(content, start, text)
        end_row()

    def _use_text(self, index: int, uses: int = 1) -> None:
        self.text_total += self.text_lengths[index] * uses
        if self.text_total > self.byte_limit:
            raise too_large(f"{self.byte_limit / 1e6:g} MB of text")

    def _too_spread(self, height: int, width: int) -> InputError:
        return InputError(
            f"a worksheet spans {height:,} by {width:,} cells, past the limit of {self.cell_limit:,}",
            "Delete any stray cell far from the table (Ctrl+End finds it), or save the table as CSV.",
            line=height,
        )


def _texts_if_usual(content: bytes, cell_limit: int) -> Counter[bytes] | None:
    """How often a worksheet uses each shared text, or None unless it is plainly safe to load.

    This is several times as quick as parsing, to which it leaves every doubt and every refusal.
    """
    if b"<!" in content or b"</sheetData>" not in content or _PREFIXED_TAG.search(content):
        return None
    texts, height, width, start = Counter[bytes](), 0, 0, 0
    while start < len(content):
        end = content.find(b"</row>", start + PIECE_BYTES) + 1 or len(content)
        piece, start = content[start:end], end
        found = [usual.findall(piece) for usual, _ in _USUAL_FORMS]
        if [*map(len, found)] != [len(beginning.findall(piece)) for _, beginning in _USUAL_FORMS]:
            return None
        addresses = b" ".join(found[0])
        columns = set(addresses.translate(None, string.digits.encode()).decode().split())
        rows = set(addresses.translate(None, string.ascii_uppercase.encode()).split())
        height, width = max([height, *map(int, rows)]), max([width, *map(_column_number, columns)])
        texts.update(found[1])
    fits = height <= MOST_ROWS and width <= limits.TABLE_COLUMNS and height * width <= cell_limit
    return texts if fits else None


def _parse(content: bytes, start: Callable[[str, dict[str, str]], None], text: Callable[[str], None]) -> None:
    def refuse_entities(*_: object) -> None:
        raise InputError("the workbook declares its own XML entities", SAVE_AGAIN)

    open_tags: list[str] = []

    def enter(tag: str, attributes: dict[str, str]) -> None:
        open_tags.append(tag)
        if len(open_tags) > DEEPEST_XML:
            raise InputError("the workbook's XML is nested too deeply", SAVE_AGAIN)
        start(tag.rpartition(":")[2] if ":" in tag else tag, attributes)

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_entities
    parser.StartElementHandler = enter
    parser.EndElementHandler = open_tags.remove
    parser.CharacterDataHandler = text
    parser.Parse(content, True)


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    if not (letters.isascii() and letters.isalpha() and len(letters) <= 3):
        raise InputError("the workbook has a cell with no valid address", SAVE_AGAIN)
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))

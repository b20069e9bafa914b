"""The names in a header, and which of them a label means."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from derive.data.grid import CellGrid, plain
from derive.data.layout import may_be_header, rows_below
from derive.data.spelling import spelling_of

LISTED_NAMES = 20
_GREEK = {
    code: unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda")
    for code in range(ord("α"), ord("ω") + 1)
}
_IGNORED = re.compile(r"[\s_{}\\$\u200b\ufeff]|^#")
# Raised digits are powers, so x² must not fold into x2.
_RAISED = re.compile("[⁰¹²³⁴-⁹]+")


def labels_of(grid: CellGrid) -> list[str]:
    """The text cells of those top rows that could be the header."""
    rows = (row for line, row in grid.top if may_be_header(row, rows_below(grid, line)))
    cells = (label_of(cell) for row in rows for cell in row if not spelling_of(cell))
    return list(dict.fromkeys(filter(None, cells)))


def label_of(cell: str) -> str:
    """A header cell's text, without the mark that makes a header a comment."""
    return plain(cell).removeprefix("# ")


def listed(names: Sequence[str]) -> str:
    """Names for a message."""
    more = f" and {len(names) - LISTED_NAMES} more" if len(names) > LISTED_NAMES else ""
    return ", ".join(f'"{_short(name)}"' for name in names[:LISTED_NAMES]) + more


def _short(name: str) -> str:
    return "".join(c if c.isprintable() else " " for c in name[:80])


def matches(cells: Sequence[str], wanted: Sequence[str]) -> list[list[int]]:
    """For each wanted label, the places that could be it. No place serves two labels."""
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        places.setdefault(_folded(label_of(cell)), []).append(place)
    found: dict[str, list[int]] = {}
    taken: set[int] = set()
    for form in (str, _unspaced, _folded):
        for label in wanted:
            if not found.get(label):
                free = [place for place in places.get(_folded(label), []) if place not in taken]
                found[label] = [place for place in free if form(label_of(cells[place])) == form(label)]
                taken.update(found[label])
    return [found[label] for label in wanted]


def _unspaced(label: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKC", _RAISED.sub(r"^\g<0>", label)))


@lru_cache(maxsize=4096)
def _folded(label: str) -> str:
    return _unspaced(label).casefold().translate(_GREEK)

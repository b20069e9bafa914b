"""Finding the row that names the wanted columns."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from derive.data.grid import Grid, Header, plain
from derive.data.spelling import spelling_of
from derive.errors import InputError

LISTED_NAMES = 20
_GREEK = {
    code: unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda")
    for code in range(ord("α"), ord("ω") + 1)
}
_IGNORED = re.compile(r"[\s_{}\\$\u200b\ufeff]|^#")
# Raised digits are powers, so x² must not fold into x2.
_RAISED = re.compile("[⁰¹²³⁴-⁹]+")


def labels_of(grid: Grid) -> list[str]:
    """The text cells of the top rows."""
    cells = (label_of(cell) for _, row in grid.top for cell in row if not spelling_of(cell))
    return list(dict.fromkeys(filter(None, cells)))


def label_of(cell: str) -> str:
    """A header cell's text, without the mark that makes a header a comment."""
    return plain(cell).removeprefix("# ")


def find_header(grid: Grid, wanted: Sequence[str]) -> Header | None:
    """The first of the top rows that holds every wanted label."""
    for line, cells in grid.top:
        matches = _matches(cells, wanted)
        if all(matches):
            for label, places in zip(wanted, matches, strict=True):
                if len(places) > 1:
                    names = listed([label_of(cells[place]) for place in places])
                    message = f'more than one column could be "{label}": {names}'
                    raise InputError(message, "Give each column its own name.", line=line)
            return Header(line, cells, [places[0] for places in matches])
    return None


def missing_columns(grids: Sequence[Grid], wanted: Sequence[str]) -> InputError:
    """The error for a table with no header for the wanted labels, which lists the likeliest header."""

    def likeness(cells: list[str]) -> tuple[int, int]:
        names = sum(bool(plain(cell)) and not spelling_of(cell) for cell in cells)
        return sum(map(bool, _matches(cells, wanted))), names

    rows = [row for grid in grids for row in grid.top]
    if not rows:
        return InputError("the table is empty", f"Give it a header row that names {listed(wanted)}.")
    line, cells = max(rows, key=lambda row: likeness(row[1]))
    absent = [label for label, places in zip(wanted, _matches(cells, wanted), strict=True) if not places]
    names = [label_of(cell) for cell in cells if plain(cell)]
    if not likeness(cells)[1]:
        return InputError(
            "the table has no header", f"Add a first row that names {listed(wanted)}.", line=line
        )
    unused = [name for name in names if not any(_matches([name], wanted))]
    example = f'{min(absent)} = "{_short(unused[0]) if unused else "Size (m²)"}"'
    return InputError(
        f"the table has no column {listed(absent)}; its columns are {listed(names)}",
        f"Rename the column, or map its header to a symbol in the problem file: [columns] {example}",
        line=line,
    )


def listed(names: Sequence[str]) -> str:
    """Names for a message."""
    more = f" and {len(names) - LISTED_NAMES} more" if len(names) > LISTED_NAMES else ""
    return ", ".join(f'"{_short(name)}"' for name in names[:LISTED_NAMES]) + more


def _short(name: str) -> str:
    return "".join(c if c.isprintable() else " " for c in name[:80])


def _matches(cells: Sequence[str], wanted: Sequence[str]) -> list[list[int]]:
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

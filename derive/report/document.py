"""The blocks that every format lays out."""

from dataclasses import dataclass, field
from typing import TypeAlias

from derive.notation.tree import Node
from derive.report.phrases import Text

PAGE_WIDTH = 39.0
"""The width of the text on paper, in ems."""


@dataclass(frozen=True)
class Prose:
    text: Text
    leads_in: bool = False
    """Whether it introduces the next block, and so must stay on the same page."""


@dataclass(frozen=True)
class Subheading:
    text: Text


@dataclass(frozen=True)
class Row:
    """One line of a display. Rows line up at `sign`."""

    left: Node | None
    sign: str
    right: Node
    reason: Text = ()


@dataclass(frozen=True)
class Display:
    rows: tuple[Row, ...]
    room: float
    """The ems that a row's right side may take on paper."""


@dataclass(frozen=True)
class TableColumn:
    width: float
    """In ems. Maths that is wider is broken into lines."""
    wraps: bool
    numeric: bool


Cell: TypeAlias = tuple[Text, ...]
"""The lines of one cell."""


@dataclass(frozen=True)
class TableRow:
    """A row's cells, or else a `notice` that spans the table."""

    cells: tuple[Cell, ...] = ()
    notice: Text = ()


@dataclass(frozen=True)
class Table:
    caption: Text
    columns: tuple[TableColumn, ...]
    header: tuple[Cell, ...]
    rows: tuple[TableRow, ...]
    footer: tuple[Cell, ...] = ()
    run: int | None = None
    """For a table of iterations, which run it shows. Its first column is then the iteration."""


@dataclass(frozen=True)
class Figure:
    name: str
    svg: str
    caption: Text
    alt: str
    marks: dict[int, dict[int, tuple[float, float]]] = field(default_factory=dict)
    """For each run and iteration, its place in the SVG."""


@dataclass(frozen=True)
class Callout:
    title: Text
    paragraphs: tuple[Text, ...]


Block: TypeAlias = Prose | Subheading | Display | Table | Figure | Callout


@dataclass(frozen=True)
class Section:
    key: str
    title: Text
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Document:
    title: Text
    sections: tuple[Section, ...]

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]

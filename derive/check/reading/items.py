"""What a working is read into."""

from dataclasses import dataclass, field
from typing import NamedTuple

from derive.notation.tree import Node

EQUALS = ("=", "≈")


class Mention(NamedTuple):
    """Words that name an update. `number` is None for "the next step"."""

    number: int | None
    unit: str
    after: bool
    leads: bool
    sentence: int


class Row(NamedTuple):
    number: int
    cells: list[str]


class Table(NamedTuple):
    rows: list[Row]


class Side(NamedTuple):
    """`sign` is the relation before it. `node` is None where the text could not be read."""

    sign: str
    text: str
    line: int
    node: Node | None
    fault: str = ""


@dataclass
class Statement:
    """Sides with signs between them. A lone side is a value that was only mentioned."""

    sides: list[Side]
    before: str = ""
    after: str = ""
    when: Mention | None = None
    sentence: tuple[int, int] = (0, 0)
    pieces: list[tuple[str, str, int]] = field(default_factory=list)
    """The sign, text and line of each side, until the statement is complete."""
    above: str = ""
    """The line of words that leads into it."""
    is_cut: bool = False
    """Whether an operator joins it to a word, so that it is only part of what was written."""
    lead_in: str = ""
    """The sentences just before it on its line that hold no mathematics."""
    waited: bool = False
    """Whether it has been put off for a later line's definition."""


class Heading(NamedTuple):
    line: int
    mention: Mention


class Words(NamedTuple):
    """A line that holds no mathematics."""

    line: int
    text: str


Item = Statement | Heading | Words | Table


def line_of(item: Item) -> int:
    if isinstance(item, Statement):
        return item.sides[0].line
    return item.rows[0].number if isinstance(item, Table) else item.line

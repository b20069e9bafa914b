"""Remarks into words. The sentences are in `wording/*.toml`, keyed by reason.

In a sentence, `{name}` is a gap, `$...$` is a formula, `**...**` is strong, and `[[minimum|maximum]]`
gives the word for each sense of the problem.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from derive.notation.lexer import Vocabulary
from derive.notation.parser import parse
from derive.notation.printers import plain
from derive.notation.tree import Name, Node
from derive.steps.working import Chain, Inline, Paragraph, Remark

_MARKUP = re.compile(r"(\{\w+\}|\$[^$]+\$|\*\*)")
_SENSE = re.compile(r"\[\[([^|\]]*)\|([^|\]]*)\]\]")


class Span(NamedTuple):
    content: str | Node
    strong: bool = False


Text = tuple[Span, ...]


class _AnyName(Vocabulary):
    def unknown(self, name: Name, typed: str) -> Node:
        return name


@cache
def sentences() -> dict[str, str]:
    def flatten(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, value in table.items():
            if isinstance(value, dict):
                yield from flatten(value, f"{prefix}{key}.")
            else:
                yield prefix + key, " ".join(value.split())

    files = sorted((Path(__file__).parent / "wording").glob("*.toml"))
    return dict(pair for file in files for pair in flatten(tomllib.loads(file.read_text("utf-8")), ""))


@cache
def _parts(key: str, maximize: bool) -> list[str | Node]:
    sentence = _SENSE.sub(lambda words: words[1 + maximize], sentences()[key])
    return [parse(p[1:-1], _AnyName()) if p[0] == "$" else p for p in _MARKUP.split(sentence) if p]


def phrase(item: "Inline | Paragraph", maximize: bool = False) -> Text:
    """The item as runs of text and formulas."""
    merged: list[Span] = []
    for span in _spans(item, maximize, strong=False):
        last = merged[-1] if merged else None
        if (
            last
            and isinstance(last.content, str)
            and isinstance(span.content, str)
            and last.strong == span.strong
        ):
            merged[-1] = Span(last.content + span.content, span.strong)
        elif span.content != "":
            merged.append(span)
    return tuple(merged)


def _spans(item: "Inline | Paragraph", maximize: bool, strong: bool) -> Iterator[Span]:
    match item:
        case Remark(key, values):
            for part in _parts(key, maximize):
                if part == "**":
                    strong = not strong
                elif isinstance(part, str) and _MARKUP.fullmatch(part):
                    yield from _spans(values[part[1:-1]], maximize, strong)
                else:
                    yield Span(part, strong)
        case Paragraph(remarks):
            for position, remark in enumerate(remarks):
                yield Span(" " * bool(position), strong)
                yield from _spans(remark, maximize, strong)
        case tuple():
            for position, each in enumerate(item):
                yield Span("" if not position else " and " if position == len(item) - 1 else ", ", strong)
                yield from _spans(each, maximize, strong)
        case Chain():
            yield Span(item.relation, strong)
        case int():
            yield Span(f"{item:,}", strong)
        case _:
            yield Span(item, strong)


def as_plain(text: Text) -> str:
    return "".join(span.content if isinstance(span.content, str) else plain(span.content) for span in text)

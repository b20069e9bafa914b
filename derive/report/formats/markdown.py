"""Markdown with `$` maths, for GitHub, Quarto and MkDocs. Figures are SVG files in a folder beside it."""

import re
from pathlib import Path
from urllib.parse import quote

from derive.notation.printers import latex
from derive.notation.tree import Node
from derive.report.document import Cell, Document
from derive.report.formats.common import digits, figure_folder, lone_formula, printable
from derive.report.formats.templating import Templates
from derive.report.phrases import Span, Text
from derive.report.svg import on_white

_MARKS = {"strong": "**", "emphasis": "*"}
# Entities, unlike backslashes, work for these in every dialect.
_ESCAPES = str.maketrans({c: f"\\{c}" for c in "\\`*_{}[]#|$"} | {c: f"&#{ord(c)};" for c in "&<>~^@"})
# Markdown is read before the maths in it, so the maths must hold nothing that looks like Markdown.
# A space keeps < from opening a tag. LaTeX, which makes Quarto's PDF, has no \lt.
_SAFE_MATHS = {"*": r"\ast ", "<": " < ", ">": " > ", r"\operatorname": r"\mathrm"}
_SAFE_MATHS |= {
    r"\{": r"\lbrace ",
    r"\}": r"\rbrace ",
    r"\|": r"\Vert ",
    "|": r"\vert ",
    "](": "] (",
    "{{": "{ {",
}


def safe(source: str) -> str:
    for risky, harmless in _SAFE_MATHS.items():
        source = source.replace(risky, harmless)
    return " ".join(re.sub(r"(?<![A-Za-z0-9\\])_", " _ ", source).split())


def escape(words: str) -> str:
    return printable(words).translate(_ESCAPES)


def text(spans: Text) -> str:
    def part(span: Span) -> str:
        if not isinstance(span.content, str):
            return f"${safe(latex(span.content))}$"
        before, shown, after = span.content.partition(span.content.strip() or span.content or " ")
        if "code" in span.styles:
            fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
            space = " " if len(fence) > 1 else ""
            shown = f"{fence}{space}{printable(shown)}{space}{fence}"
        else:
            shown = escape(shown)
        for style in span.styles if shown.strip() else ():
            shown = _MARKS.get(style, "") + shown + _MARKS.get(style, "")
        return before + (f"[{shown}]({quote(span.link, safe=':/?&=#%+@,;')})" if span.link else shown) + after

    # Text that begins a line must not begin a list.
    return re.sub(r"^(\s*\d*)([-+]|(?<=\d)[.)])(?=\s|-|$)", r"\1\\\2", "".join(map(part, spans)))


def cell(lines: Cell) -> str:
    def line(spans: Text) -> str:
        number = (node := lone_formula(spans)) and digits(node)
        # Outside maths, pdflatex has no minus sign.
        return number.replace("−", "-") if number else text(spans)

    return "<br>".join(map(line, lines))


def display_lines(node: Node, room: float) -> list[str]:
    # Renderers scroll what is too wide, and have no \scalebox.
    lines = latex.lines(node, room)
    return [safe(line) for line in (lines if r"\scalebox" not in "".join(lines) else [latex(node)])]


def reason(spans: Text) -> str:
    parts = (
        rf"\text{{{span.content}}}" if isinstance(span.content, str) else latex(span.content)
        for span in spans
    )
    return safe("".join(parts))


templates = Templates(
    "md",
    {
        "text": text,
        "cell": cell,
        "escape": escape,
        "lines": display_lines,
        "reason": reason,
        "math": lambda node: safe(latex(node)),
        "sign": lambda sign: safe(latex.signs[sign]),
    },
)


def files(document: Document, name: str, overrides: Path | None) -> dict[str, bytes]:
    folder = figure_folder(name)
    page = templates.render("page.md", overrides, document=document, folder=folder)
    figures = {f"{folder}/{each.name}.svg": on_white(each.svg).encode() for each in document.figures}
    return {f"{name}.md": page.encode(), **figures}

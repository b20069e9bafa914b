"""Text and maths in each format's own markup. The user's text always stays text."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from markupsafe import Markup, escape

from derive.notation.layout import is_scientific
from derive.notation.measure import is_tall, width
from derive.notation.names import LETTERS
from derive.notation.printers import latex, plain, typst
from derive.notation.tree import Neg, Node, Number
from derive.report.document import PAGE_WIDTH, Cell, Display, TableColumn
from derive.report.phrases import Span, Text, as_plain

PHONE_WIDTH = 15.0
INLINE_WIDTH = PAGE_WIDTH / 2.5


def _printable(text: str) -> str:
    return (
        "".join(c if unicodedata.category(c) not in ("Cc", "Cs") else " " for c in text)
        if not text.isprintable()
        else text
    )


def _digits(span: Span) -> str | None:
    """A plain number, which needs no maths mode."""
    node = span.content.operand if isinstance(span.content, Neg) else span.content
    if isinstance(node, Number) and not is_scientific(node):
        return "−" * (node is not span.content) + node.text
    return None


@cache
def _converter() -> Any:
    from math_core import LatexToMathML

    return LatexToMathML()


@lru_cache(maxsize=4096)
def _mathml(source: str, large: bool) -> str:
    markup: str = _converter().convert_with_local_state(source, displaystyle=False)
    return markup.replace("<math>", '<math displaystyle="true">') if large else markup


def html_math(node: Node, large: bool = False, lead: str = "") -> Markup:
    """Several `<math>` elements for a long formula, so that it wraps on a narrow screen."""
    sources = [
        ("{}" if piece.lead not in ("", " ") else "") + latex.signs[piece.lead] + piece.text
        for piece in latex.pieces(node, PHONE_WIDTH, lead)
    ]
    return Markup("<wbr>".join(_mathml(source, large) for source in sources))


def html_text(text: Text) -> Markup:
    def part(span: Span) -> Markup:
        shown = escape(_printable(span.content)) if isinstance(span.content, str) else html_math(span.content)
        return Markup("<strong>%s</strong>") % shown if span.strong else shown

    return Markup("").join(map(part, text))


def html_cell(cell: Cell) -> Markup:
    def line(text: Text) -> Markup:
        if len(text) == 1 and not isinstance(text[0].content, str):
            return Markup(_digits(text[0]) or html_math(text[0].content, large=_is_working(text)))
        return html_text(text)

    return (
        line(cell[0])
        if len(cell) == 1
        else Markup("").join(Markup("<div>%s</div>") % line(each) for each in cell)
    )


def _is_working(text: Text) -> bool:
    """A line of arithmetic with a fraction in it, which is too small to read in text style."""
    return (
        len(text) == 1 and not isinstance(node := text[0].content, str) and is_tall(node) and width(node) > 6
    )


_TEX_SPECIALS = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
}
_TEX_SPECIALS |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\textquotedbl{}",
}
_TEX_SPECIALS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$", "\u00a0": "~"}
_TEX_SPECIALS |= {letter: f"${latex.word(word)}$" for word, letter in LETTERS.items()}
_TEX_SPECIALS |= {sign: f"${latex.signs[sign].strip()}$" for sign in "≈≠≤≥∇∂"} | {
    "∞": r"$\infty$",
    "√": r"$\surd$",
}
_TEX_SPECIALS |= {lowered: f"$_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_TEX_SPECIALS |= {raised: f"$^{digit}$" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
_TEX_TABLE = str.maketrans(_TEX_SPECIALS)
_BEYOND_PDFLATEX = re.compile(
    "[^\x00-\x7f\xa1-\xff\u0100-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e\u0218-\u021b–—‘’‚“”„†‡•…‰‹›€™←→]"
)


def tex_escape(text: str) -> str:
    text = unicodedata.normalize("NFC", _printable(text))
    # A word too long for a line may break anywhere.
    pieces = re.split(r"(?<=\S{20})(?=\S{20})", text) if re.search(r"\S{40}", text) else [text]
    return r"\allowbreak{}".join(
        re.sub(r"(?<=[-,'])(?=[-,'])", "{}", piece.translate(_TEX_TABLE)) for piece in pieces
    )


def beyond_pdflatex(source: str) -> list[str]:
    """The characters of a LaTeX source that pdflatex's fonts do not have."""
    return sorted(set(_BEYOND_PDFLATEX.findall(source)))


def tex_text(text: Text) -> str:
    def part(span: Span) -> str:
        if isinstance(span.content, str):
            return rf"\textbf{{{tex_escape(span.content)}}}" if span.strong else tex_escape(span.content)
        pieces = latex.pieces(span.content, INLINE_WIDTH)
        shown = [
            latex.signs[p.lead] + (latex.shrunk(p.text, 30 / p.width) if p.width > 30 else p.text)
            for p in pieces
        ]
        return "$" + r"\allowbreak ".join(shown).replace(r"\allowbreak ,", r",\allowbreak") + "$"

    return "".join(map(part, text))


def tex_cell(cell: Cell, column: TableColumn) -> str:
    lines: list[str] = []
    for text in cell:
        if len(text) == 1 and not isinstance(text[0].content, str):
            style = r"\displaystyle " * _is_working(text)
            parts = latex.lines(text[0].content, column.width)
            lines += [r"\quad" * bool(n) + f"${style}{'{}' * bool(n)}{line}$" for n, line in enumerate(parts)]
        else:
            lines.append(tex_text(text))
    return r" \newline ".join(lines)


def typst_string(text: str) -> str:
    return '"' + _printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _typst_math(source: str, node: Node) -> str:
    return f"#maths({typst_string(plain(node))}, ${source.strip()}$)"


def typst_text(text: Text) -> str:
    def part(span: Span) -> str:
        if isinstance(span.content, str):
            return (
                f"#strong({typst_string(span.content)})" if span.strong else f"#{typst_string(span.content)}"
            )
        pieces = typst.pieces(span.content, INLINE_WIDTH)
        return _typst_math("".join(typst.signs[piece.lead] + piece.text for piece in pieces), span.content)

    return "".join(map(part, text))


def typst_cell(cell: Cell, column: TableColumn) -> str:
    lines: list[str] = []
    for text in cell:
        if len(text) != 1 or isinstance(node := text[0].content, str):
            lines.append(typst_text(text))
        elif digits := _digits(text[0]):
            lines.append(f'#"{digits}"')
        else:
            style = "display({})" if _is_working(text) else "{}"
            parts = typst.lines(node, column.width)
            lines += [
                "#h(1em)" * bool(n) + _typst_math(style.format(line), node) for n, line in enumerate(parts)
            ]
    return " \\ ".join(lines)


def spoken(display: Display) -> str:
    """A display as alt text."""
    rows = (
        " ".join(filter(None, (row.left and plain(row.left), row.sign, plain(row.right))))
        for row in display.rows
    )
    return "; ".join(
        f"{line} ({as_plain(row.reason)})" if row.reason else line
        for line, row in zip(rows, display.rows, strict=True)
    )

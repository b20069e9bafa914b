"""A document through the templates, into each format's files."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from derive.errors import InputError
from derive.notation.printers import latex, typst
from derive.report import markup
from derive.report.document import Document
from derive.report.phrases import as_plain, sentences

_PACKAGE = Path(__file__).parent.parent
TEMPLATES = next(
    folder
    for folder in (_PACKAGE.parent / "templates", _PACKAGE / "templates")
    if (folder / "html" / "maths.woff2").is_file()
)
"""Beside the package in a checkout, and inside it once installed."""

_FILTERS: dict[str, dict[str, Callable[..., Any]]] = {
    "html": {"text": markup.html_text, "cell": markup.html_cell, "math": markup.html_math},
    "tex": {"text": markup.tex_text, "cell": markup.tex_cell, "math": latex, "lines": latex.lines},
    "typst": {"text": markup.typst_text, "cell": markup.typst_cell, "math": typst, "lines": typst.lines},
}
_FILTERS["tex"] |= {"escape": markup.tex_escape, "sign": latex.signs.__getitem__}
_FILTERS["typst"] |= {"string": markup.typst_string, "spoken": markup.spoken, "sign": typst.signs.__getitem__}
# Braces and # are LaTeX's and Typst's own, so their templates use angle brackets.
_ANGLED: dict[str, Any] = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


@cache
def _environment(folder: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / folder),
        autoescape=folder == "html",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **({} if folder == "html" else _ANGLED),
    )
    environment.filters |= {
        "plain": as_plain,
        "kind": lambda block: type(block).__name__.lower(),
        **_FILTERS[folder],
    }
    environment.globals["words"] = sentences()
    return environment


@cache
def _font() -> str:
    return b64encode((TEMPLATES / "html" / "maths.woff2").read_bytes()).decode()


def html_files(document: Document, name: str) -> dict[str, bytes]:
    page = _environment("html").get_template("page.html").render(document=document, font=_font())
    return {f"{name}.html": page.encode()}


def tex_files(document: Document, name: str) -> dict[str, bytes]:
    """The source, and a PDF of each figure in a folder beside it."""
    folder = (
        re.sub(r"[^A-Za-z0-9-]", lambda found: f"_{found[0].encode(errors='replace').hex()}", name)
        + "-figures"
    )
    environment = _environment("tex")
    body = environment.get_template("body.tex").render(document=document, folder=folder)
    missing = markup.beyond_pdflatex(body + markup.tex_text(document.title))
    if missing:
        warnings.warn(
            f"{name}.tex: pdflatex cannot draw {' '.join(missing)}, and shows a code for each", stacklevel=1
        )
    source = environment.get_template("page.tex").render(
        document=document, body=body, missing=[f"{ord(c):04X}" for c in missing]
    )
    alone = '#set page(width: auto, height: auto, margin: 0pt)\n#image("figure.svg")'
    figures = {
        f"{folder}/{figure.name}.pdf": _compile(
            {"main.typ": alone.encode(), "figure.svg": figure.svg.encode()}, pdf_tags=False
        )
        for figure in document.figures
    }
    return {f"{name}.tex": source.encode(), **figures}


def pdf_files(document: Document, name: str) -> dict[str, bytes]:
    source = _environment("typst").get_template("page.typ").render(document=document)
    files = {
        "main.typ": source.encode(),
        **{f"{figure.name}.svg": figure.svg.encode() for figure in document.figures},
    }
    return {f"{name}.pdf": _compile(files, pdf_standards="ua-1")}


@cache
def _compiler(system_fonts: bool) -> Any:
    from typst import Compiler

    return Compiler(ignore_system_fonts=not system_fonts)


def _compile(files: dict[str, bytes], **options: Any) -> bytes:
    """PDF/UA mode refuses a glyph that no font has. Only then are this machine's fonts tried."""
    from typst import TypstError

    for system_fonts in (False, True):
        try:
            return bytes(_compiler(system_fonts).compile(files, format="pdf", **options))
        except TypstError as error:
            if "could not be displayed" not in error.message:
                raise
            missing = error.message
    hint = "Install a font that has it, reword the text, or leave out pdf with --format."
    raise InputError(f"no font can draw a character in the PDF: {missing}", hint)


RENDERERS = {"html": html_files, "tex": tex_files, "pdf": pdf_files}


def render(document: Document, name: str, formats: Iterable[str]) -> dict[str, bytes]:
    """Each file's content, by its path from the output folder."""
    return {path: content for each in formats for path, content in RENDERERS[each](document, name).items()}

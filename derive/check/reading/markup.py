"""Markdown, LaTeX and word-processor text as plain lines and tables, each with its line number."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from derive.check.reading.grammar import without_evaluation_bars
from derive.check.reading.items import Row, Table
from derive.check.reading.macros import braced, expanded
from derive.notation.lexer import normalise

BREAK = "\x1f"
"""Stands wherever one statement must end and another may begin."""
_NUMBER_CELL = re.compile(r"[(\[]?[-+]?\.?\d[\d.,/eE+-]*[)\]]?")
_STYLES = re.compile(
    r"\\(?:(?P<words>text(?:bf|it|rm|tt|sf|normal)?|mbox|emph|underline|intertext|caption|title|paragraph"
    r"|(?:sub)*section\*?)|math(?:rm|bf|it|cal|sf)|boldsymbol|bm|vec|boxed|fbox|num|operatorname"
    r"|(?:textcolor|multicolumn\{\d+\})\{[^{}]*\}|(?P<brace>(?:under|over)brace))\s*\{"
)
_DROPPED = re.compile(
    r"\\(?:label|tag\*?|ref|eqref|[hv]space\*?|color|cline|usepackage(?:\[[^\]]*\])?|phantom)\{[^{}]*\}"
    r"|\\penalty-?\d+|\\ifdim.{0,200}?\\fi\b"
    r"|\\(?:parbox|makebox)(?:\[[^\]]*\])?(?:\{[\d.]+em\}|\{\\linewidth\})?|(?<=\s)\{\}(?=\s|[-+\\])"
    r"|\\(?:raggedright|itshape|footnotesize|small|allowbreak|end(?:first)?head|endfoot|nonumber|notag|noindent|centering|maketitle|hline|(?:top|mid|bottom)rule|item(?:\[[^\]]*\])?|par"
    r"|(?:small|med|big)skip|displaystyle|checkmark|[lc]?dots|newpage|hfill)(?![A-Za-z])|\\(?:left|right)\.|"
    r"\\[,;:! ]|[`✓✔✅~⃗]"
)
_STRUCK = re.compile(r"~~[^~\n]{1,500}~~|<(del|s|strike)>[^\n]{0,500}?</\1>|(?:[^\n]\u0336 ?)+")
_CANCELLED = re.compile(r"\\(?:[bx]?cancel|sout|st)(?=\{)")
_PICTURE = re.compile(r"!\[(?:\\.|[^\]\n])*+\]\([^)\n]*+\)|\\includegraphics(?:\[[^\n]*\])?\{[^{}\n]*\}")
_MATRIX = re.compile(r"\\begin\{([pbB]?matrix|smallmatrix)\}((?:(?!\\begin).){0,2000}?)\\end\{\1\}", re.S)
_BRACKETED_ARRAY = re.compile(
    r"\\left[(\[] *\\begin\{array\}\{[lcr]+\}((?:(?!\\begin).){0,2000}?)\\end\{array\} *\\right[)\]]", re.S
)
_ENVIRONMENT = re.compile(r"\\(begin|end)\{([A-Za-z]+)\*?\}(?:\[[^\]]*\])?(\{(?:[^{}]|\{[^{}]*\})*\})?")
_BULLET = re.compile(r"^\s*(?:(?:[#>]+|[*•·◦▪]|\(?\d{1,3}[.)]|\(?(?:[a-h]|[ivx]+)\))\s+(?![-+*/=×·]\s))+")
_MOVES_TO = re.compile(r"(?:^|(?<=[;,]))\s*(?![ktni])([^\W\d])\s*(?:->|→)\s*(?=-?\.?\d)")
_BAR_BETWEEN = re.compile(r"(?<=[\d\]]) +\| +(?=[^\W\d]\S* ?[:=])")
_SEPARATOR = re.compile(
    r"<?=+>|<?-+>|[⇒⟹⇔⟺→⟶∴]|\$\s+\$(?!\s*[-+=≈$])|\s-{2,}\s|<br\s*/?>|(?<=\S)\s+(?:#|//)\s|\s-\s+(?=[^\W\d]\S*:\s)"
    r"|\\(?:q?quad|implies|iff|therefore|to|(?:Long)?(?:[rR]ight|[lL]eftright)arrow|newline)(?![A-Za-z])"
)


class Line(NamedTuple):
    number: int
    text: str


def _unwrapped(text: str) -> str:
    """The text without its styles: `\\boxed{\\mathbf{z}}` is `z`."""
    for _ in range(200):
        found = _STYLES.search(text)
        if not found:
            break
        head, (inner, end) = text[: found.start()], braced(text, found.end() - 1)
        if found["brace"] and text[end : end + 2] in ("_{", "^{"):
            end = braced(text, end + 1)[1]
        if head.endswith(("_", "^")):
            inner = f"{{{inner}}}"
        elif found["words"] and not head.endswith("{"):
            inner = (
                f" {inner} " if " " in inner or not text[end:].startswith(("_", "^", "(")) else f" {inner}"
            )
        elif re.search(r"\\[A-Za-z]+$", head[-20:]):
            inner = " " + inner
        text = head + inner + text[end:]
    return text


def _without_cancelled(text: str) -> str:
    """Leave out a line or a result that is crossed out. A cancelled factor or term is left, and so unread."""
    for found in reversed([*_CANCELLED.finditer(text)][:20]):
        head, end = text[: found.start()], braced(text, found.end())[1]
        if "=" in text[found.end() : end] or re.match(r"(?:\\[,; ]|\s)*-?\.?\d", text[end:]):
            text = f"{head} {text[end:]}"
    return text


def _matrix(found: re.Match[str]) -> str:
    rows = [
        row.split("&") for row in re.split(r"\\\\(?:\[[^\]]*\])?", found[2].replace("\n", " ")) if row.strip()
    ]
    flat = len(rows) == 1 or all(len(row) == 1 for row in rows)
    inner = ", ".join(", ".join(row) if flat else f"[{', '.join(row)}]" for row in rows)
    # A form feed keeps the count of lines until the end of the line on which the matrix ends.
    return f"[{inner}]" + "\f" * found[0].count("\n")


def _plain_lines(text: str, latex: bool) -> list[str]:
    text = _STRUCK.sub(" ", text)
    text = re.sub(r"<(su[bp])>([^<>\n]{1,40})</\1>", lambda m: f"{'_^'[m[1] == 'sup']}{{{m[2]}}}", text)
    text = re.sub(r"&[A-Za-z]{2,8};", lambda m: html.unescape(m[0]).replace("\n", " "), text)
    text = re.sub(r"</?(?:b|i|u|em|strong|code|p)>|\x1b\[[\d;]*m", "", text)
    # What is said of a picture is not part of the working, and `\\*` is `\\`.
    text = _PICTURE.sub("", text).replace("\\\\*", "\\\\")
    text = normalise(text).replace("\xa0", " ").replace(BREAK, " ").replace("\f", " ")
    if latex or "\\begin{" in text:
        text = re.sub(r"(?m)(?<![\\\d])%.*" if not latex else r"(?m)(?<!\\)%.*", "", text)
        text = re.sub(r"(?s)\\endfirsthead.{0,2000}?\\endhead", lambda m: "\n" * m[0].count("\n"), text)
        text = "\n".join(expanded(text.split("\n")))
        preamble, begins, body = text.partition("\\begin{document}")
        text = "\n" * preamble.count("\n") + body if begins else text
        text = _MATRIX.sub(_matrix, _BRACKETED_ARRAY.sub(r"\\begin{matrix}\1\\end{matrix}", text))
    elif "\\" in text:
        text = "\n".join(expanded(text.split("\n")))
    lines = []
    for line in text.split("\n"):
        lines += [line.replace("\f", ""), *[""] * line.count("\f")]
    return lines


def clean(text: str) -> str:
    """One line or cell without markup that only changes its looks."""
    if "\\" in text:
        text = _without_cancelled(text)
        # A thin space stands between factors, and not between statements.
        text = re.sub(r"(?<!\\) *\\[,!] *", " ", text)
        text = re.sub(r"(\\(?:mathbf|boldsymbol|bm|vec)) +(\\[A-Za-z]+|[A-Za-z])", r"\1{\2}", text)
        text = re.sub(r"(?<=\w)\^(?:\{\+\}|\+)(?=[ &=])", "^(new)", text)
        # TeX ignores spaces round a subscript's sign, and Markdown needs them.
        text = re.sub(r" _ (?=[\w{\\])", "_", text)
        text = _unwrapped(re.sub(r"\\([_*])|(?<=\d)\{([,.])\}", r"\1\2", text))
    text = _DROPPED.sub(
        lambda found: "≈" if found[0] == "~" and "\\" not in text and "$" not in text else " ", text
    )
    if "*" in text or "__" in text:
        text = re.sub(r"(?<![\w)*])(\*\*|__)(?=\S)(.{1,300}?)(?<=\S)\1(?![A-Za-z0-9(*])", r"\2", text)
        text = re.sub(r"(?<![\w)*^{])\*([^\W\d][\w ]{2,80}[\w:.]|-?\d[\d.]*)\*(?![\w(*])", r"\1", text)
    if "|" in text or "vert" in text:
        text = without_evaluation_bars(text)
    if ".." in text or "…" in text:
        text = re.sub(r"(?<=\d)(?:\.{2,}|…)", "", text)
    if not text.isascii():
        text = re.sub(r"(?<=[\u0302-\u0305ŷ])(?=\d)", "_", text)
        text = re.sub(r"(?<=\w)⁺(?= )", "^(new)", text)
    text = re.sub("[✗✘❌]", " false ", text) if not text.isascii() else text
    return text.replace("≈=", "≈").replace("=≈", "≈")


def _without_delimiters(text: str) -> str:
    return re.sub(r"\$|(?<!\\)\\[()\[\]]", " ", text)


def _cell(text: str) -> str:
    text = _without_delimiters(clean(text)).strip()
    # A cell's lines are separate statements, unless one goes on with a sign.
    text = re.sub(r"\s*\\newline\b\s*(?=(\\approx|\\times|[-+=])?)", lambda m: " " if m[1] else "; ", text)
    inner, end = braced(text, 0)
    return inner.strip() if text[:1] == "{" and end == len(text) else text


def _split(line: str, environment: str) -> tuple[str, list[str]] | None:
    """A line as a row of cells, with the kind of table that it would belong to."""
    stripped = line.strip()
    if environment:
        return ("&", stripped.split("&")) if "&" in stripped else None
    bars = re.sub(r"[│┃║]", "|", stripped)
    if len(re.findall(r"[^\W\d]: +[-\[(]*\.?\d", bars)) > bars.count("|") > 0 or re.fullmatch(
        r"\w+: \S+", bars
    ):
        # Each value has its own name beside it.
        return None
    if bars.count("|") == 2:
        # A norm in a heading, as in `|grad|`, divides nothing.
        bars = re.sub(r"(?<=\s)\|([^\s|]+)\|(?!\S)", r"∣\1∣", bars)
    if "|" in bars and ("=" not in bars or (bars[0] == bars[-1] == "|" and bars.count("|") > 2)):
        bars = re.sub(r"\$[^$]*\$|\\\|", lambda found: found[0].replace("\\|", "∣").replace("|", "∣"), bars)
        bars = re.sub(r"(?<= )\|([^\s|](?:[^|]*[^\s|])?)\|(?= )", r"∣\1∣", bars)
        return "|", bars.removeprefix("|").removesuffix("|").split("|")
    if not stripped or re.search(r"[=≈←]|\d ?(?:->|→)|\d:|^[^,:]*: *-?[\d.]+, |: .*: ", stripped):
        return None
    if re.search(r"[a-z]{3} \S+ [a-z]{3,}[.,]$", stripped):
        return None
    if "\t" in stripped:
        return "\t", re.split("\t", line.rstrip())
    for kind in (";", ","):
        if kind in stripped and not re.search(r"\S\s+[^\s,;]+\s+[^\s,;]+\s|\d\s+-?\d", stripped):
            return kind, re.split(rf"{kind}(?![^()]*\))", stripped)
    if "  " not in stripped and re.search(r"[^\W\d]: .* [-+*/] ", stripped):
        return None
    gap = r"\s{2,}" if "  " in stripped else r"(?<!,)\s+"
    return " ", re.split(rf"{gap}(?![^\[\]]{{0,200}}\])", stripped)


def _is_rule(line: str) -> bool:
    return bool(re.fullmatch(r"[\s|:+=─━═│┃┌-╋-]*", line)) and bool(re.search("[-=─━═]", line))


def _is_numeric(cells: list[str]) -> bool:
    numbers = [c for c in cells if _NUMBER_CELL.match(c.lstrip("≈< ")) and not re.search(r", [A-Za-z]{3}", c)]
    return 2 * len(numbers) >= max(len(cells), 2)


def _rows(lines: list[str]) -> Iterator[tuple[int, str, tuple[str, list[str]] | None]]:
    environment = ""
    for number, line in enumerate(lines, 1):
        for found in _ENVIRONMENT.finditer(line) if "\\" in line else ():
            if found[2] in ("tabular", "tabularx", "longtable", "array") and found[1] == "begin":
                environment = found[2]
        if not environment:
            yield number, line, None if _is_rule(line) else _split(line, "")
            continue
        for piece in _ENVIRONMENT.sub("", line).split("\\\\"):
            aligned = re.search(r"&\s*(?:=|\\approx)", piece)
            if clean(piece).strip():
                yield number, piece, None if aligned else _split(piece, environment)
        environment = "" if f"\\end{{{environment}}}" in line else environment


def _line(number: int, text: str) -> Line:
    if "\\" in text:
        text = re.sub(r"\\\\(?:\[[^\]]*\])?", BREAK, text)
        text = _ENVIRONMENT.sub(lambda found: BREAK + (found[3] or "") * (found[2] != "alignat"), text)
    if len(_BAR_BETWEEN.findall(text)) > 1 or ": " in text:
        text = _BAR_BETWEEN.sub(BREAK, text)
    text = _SEPARATOR.sub(BREAK, _MOVES_TO.sub(r" tends \1 = ", clean(text)))
    text = re.sub(
        r"(?:(?<=[=≈])|(?<=\\approx))\s*&|&(?=\s*(?:[-+=≈:<←]|\\(?:approx|leftarrow|gets|times|cdot)))",
        " ",
        text,
    )
    text = re.sub(rf"{BREAK}(?=\s*[+×])", " ", _without_delimiters(text).replace("&", BREAK))
    return Line(number, _BULLET.sub("", text))


def blocks(text: str, latex: bool) -> Iterator[Line | Table]:
    """The lines of a text, with each run of rows that holds numbers gathered into a table."""
    run: list[tuple[Row, str]] = []
    kind = ""

    def flush() -> Iterator[Line | Table]:
        numeric = [place for place, (row, _) in enumerate(run) if _is_numeric(row.cells)]
        first = 0 if kind in "|&" else max(numeric[0] - 1, 0) if numeric else 0
        last = len(run) if kind in "|&" else numeric[-1] + 1 if numeric else 0
        widest = max((len(run[place][0].cells) for place in numeric), default=0)
        if numeric and kind not in "|&" and not 2 <= len(run[first][0].cells) <= 3 * widest:
            first = numeric[0]
        last *= last - first > 1 and (bool(numeric) or kind in "|&")
        yield from (_line(row.number, line) for row, line in (run[:first] if last else run))
        if last:
            yield Table([row for row, _ in run[first:last]])
            yield from (_line(row.number, line) for row, line in run[last:])
        run.clear()

    for number, line, split in _rows(_plain_lines(text, latex)):
        if split is None and _is_rule(line):
            continue
        if run and (split is None or split[0] != kind):
            yield from flush()
        if split is None:
            yield _line(number, line)
        else:
            kind = split[0]
            run.append((Row(number, [_cell(cell) for cell in split[1]]), line))
    yield from flush()

"""A working as a list of headings, statements and tables."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from derive import limits
from derive.check.errors import keep_to
from derive.check.names.glossary import Glossary
from derive.check.reading.grammar import WorkParser
from derive.check.reading.items import Heading, Item, Mention, Row, Side, Statement, Table, Words
from derive.check.reading.markup import BREAK, Line, blocks
from derive.check.reading.prose import Fragment, Prose
from derive.check.reading.transcripts import as_written
from derive.errors import InputError
from derive.notation.lexer import normalise
from derive.notation.tree import Mul, Name, Node

_SIGNS = {
    "=": r":=|==|=|≔|←|<-(?!\.?\d)|<-(?= )|\\(?:leftarrow|gets|coloneqq|equiv)(?![A-Za-z])",
    "≈": r"≈|≃|≅|\\(?:approx|simeq|sim)(?![A-Za-z])",
    "≤": r"<=|≤|\\leq?(?![A-Za-z])",
    "≥": r">=|≥|\\geq?(?![A-Za-z])",
    "≠": r"!=|≠|\\neq?(?![A-Za-z])",
    "<": r"<|\\lt(?![A-Za-z])",
    ">": r">|\\gt(?![A-Za-z])",
}
_SIGN = re.compile(
    r"(?![\w .*+-])(?:" + "|".join(f"({pattern})" for pattern in _SIGNS.values()) + r"|([(\[{])|([)\]}]))"
)
_KINDS = (*_SIGNS, "(", ")")
_EITHER = re.compile(r"±|\\pm(?![A-Za-z])|\+/-")
_RUNS_ON = re.compile(r"\b(?:is|about|at|to|with)\s*$")
_OPEN_END = re.compile(r"(?:[-+*/×·=≈(]|\\times|\\cdot|\\approx)$")


def _sides(text: str) -> list[tuple[str, str]]:
    found, depth, start, sign = [], 0, 0, ""
    for match in _SIGN.finditer(text):
        kind = _KINDS[(match.lastindex or 1) - 1]
        depth += (kind == "(") - (kind == ")")
        if kind not in "()" and not depth:
            found.append((sign, text[start : match.start()].strip()))
            start, sign = match.end(), kind
    return [*found, (sign, text[start:].strip())]


def _is_cut(part: Fragment) -> bool:
    """As in `AC - B^2 = 7`, where `AC` is taken for a word."""
    opens = re.match(r"[+*/×·^]|- ", part.text) and re.search(r"[^\W\d] ?$", part.before)
    return bool(opens or (re.search(r"[+*/×·^]$", part.text) and part.after.strip()[:1].isalpha()))


def _is_aside(item: Item) -> bool:
    return isinstance(item, Statement) and len(item.pieces) == 1 and "§" in item.before


def with_decimal_points(text: str, whole: str, vectors: bool) -> str:
    """`0,4` as `0.4` if the `whole` working has decimal commas, and `1,234.5` as `1234.5` if not."""
    if not re.search(r"\d,\d", text):
        return text
    if not _has_decimal_commas(whole):
        return re.sub(
            r"(?<![\d.,(\[])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])", lambda m: m[0].replace(",", ""), text
        )
    if vectors:
        text = re.sub(r"((?:^|[=≈A-Za-z'])\s*[(\[]-?\d+),(-?\d+[)\]]\s*(?:$|[=≈]))", r"\1, \2", text)
    return re.sub(r"(?<![\w.,{])(\d+),(\d+)(?![.]\d)", r"\1.\2", re.sub(r"(?<!_)\{(?=\d+,\d)", "{ ", text))


@lru_cache(maxsize=2)
def _has_decimal_commas(text: str) -> bool:
    text = text.replace("{,}", ",")
    outside = re.sub(r"_\{[^{}]*\}|[(\[]-?\d+(?:,-?\d+)+[)\]]|(?m:^[^=|;\t\n ]*$)", "", text)
    commas = len(re.findall(r"(?<![\w.,])(?:0,\d+|\d+,(?!\d{3}\b)\d+)(?![\d.,]*\d)", outside))
    return commas > 0 and 2 * commas >= len(re.findall(r"\d\.\d", text))


class Reader:
    def __init__(self, glossary: Glossary) -> None:
        self.glossary, self.prose = glossary, Prose(glossary)
        self.parse = lru_cache(maxsize=8192)(self._parse)
        self.deadline = math.inf
        self.x_is_free = all(name.stem != "x" for name in glossary.problem.names)

    def _parse(self, text: str) -> tuple[Node | None, str]:
        text = self.prose.shorthand.vectors(text)
        if "x" in text or "X" in text:
            spaced = r"(?<=[\d)])\s+[xX]\s+(?=\.?\d|\(-?[\d.]+\))"
            text = re.sub(r"(?<=[\d)])\s*[xX]\s*(?=\.?\d|\(|-\d)" if self.x_is_free else spaced, "*", text)
        text = (
            re.sub(r"(?<=\))\s*(?=\.?\d)", "*", text.replace(";", ","))
            if ")" in text
            else text.replace(";", ",")
        )
        try:
            node = WorkParser(text, self.glossary).read()
            # A word is not the product of its letters.
            return Name(text) if isinstance(node, Mul) and re.fullmatch("[A-Za-z]{4,}", text) else node, ""
        except InputError as error:
            return None, error.message
        except RecursionError:
            return None, "it is nested too deeply"

    def side(self, sign: str, text: str, line: int) -> Side:
        keep_to(self.deadline)
        return Side(sign, text, line, *self.parse(text))

    def chain(self, text: str, line: int) -> list[Side]:
        return [self.side(sign, part, line) for sign, part in _sides(text)]

    def read_rows(self, rows: Iterable[tuple[int, list[str]]]) -> list[Item]:
        """A spreadsheet: each run of rows with several cells is a table, and any other row is a line."""
        found: list[Line | Table] = []
        rows = [
            (number, [normalise(cell[: limits.WORK_LINE_LENGTH]) for cell in cells]) for number, cells in rows
        ]
        for number, cells in rows:
            filled = [cell for cell in cells if cell]
            named = len(filled) == 2 and self.prose.is_name(self.prose.in_symbols(filled[0].rstrip(":= ")))
            last = found[-1] if found and isinstance(found[-1], Table) else None
            follows = last and number == last.rows[-1].number + 1
            if named and not follows and re.fullmatch(r"-?[\d.,]+", filled[1]):
                found.append(Line(number, f"{filled[0].rstrip(':= ')} = {filled[1]}"))
            elif len(filled) < 2 and not (
                follows and re.fullmatch(r"-?[\d.,]+", filled[0] if filled else "")
            ):
                found += [
                    Line(number, block.text)
                    for block in blocks("".join(filled), False)
                    if isinstance(block, Line)
                ]
            elif all("=" in cell for cell in filled[1:]) and not follows:
                found.append(Line(number, BREAK.join(filled)))
            elif last and (follows or any(re.match(r"-?\.?\d", cell) for cell in filled)):
                last.rows.append(Row(number, cells))
            else:
                found.append(Table([Row(number, cells)]))
        return self._items(found, "\n".join(" ; ".join(cells) for _, cells in rows))

    def read(self, text: str, latex: bool = False) -> list[Item]:
        lines = text.split("\n")
        long = [n for n, line in enumerate(lines) if len(line) > limits.WORK_LINE_LENGTH]
        kept = (
            "\n".join("" if len(line) > limits.WORK_LINE_LENGTH else line for line in lines) if long else text
        )
        fault = f"the line is longer than the limit of {limits.WORK_LINE_LENGTH:,} characters"
        refused = [Statement([Side("=", lines[n][:60] + "…", n + 1, None, fault)] * 2) for n in long]
        return [*self._items(blocks(self.prose.shorthand.in_whole(as_written(kept)), latex), kept), *refused]

    def read_line(self, number: int, text: str) -> list[Item]:
        return self._items([Line(number, text)], text)

    def _items(self, found: Iterable[Line | Table], whole: str) -> list[Item]:
        items: list[Item] = []
        vectors = self.glossary.all_parts is None
        for block in found:
            keep_to(self.deadline)
            if isinstance(block, Table):
                rows = [
                    Row(n, [with_decimal_points(c, whole, vectors) for c in cells]) for n, cells in block.rows
                ]
                items.append(Table(rows))
            elif block.text.strip():
                items += self._line(
                    Line(block.number, with_decimal_points(block.text, whole, vectors)), items
                )
        for item in items:
            if isinstance(item, Statement) and len(item.pieces) > limits.WORK_LINKS:
                fault = f"it has more than the limit of {limits.WORK_LINKS} links"
                item.sides = [Side("=", item.pieces[0][1], item.pieces[0][2], None, fault)] * 2
            elif isinstance(item, Statement):
                item.sides = [self.side(*piece) for piece in item.pieces if piece[1] or len(item.pieces) < 3]
        # Signs with nothing between them, as in `>>> =`, leave no sides.
        return [item for item in items if not isinstance(item, Statement) or item.sides]

    def _line(self, line: Line, earlier: list[Item]) -> Iterator[Item]:
        """Its items must be added to `earlier` one by one, as each may continue the last."""
        parts = list(self.prose.read(line.text))
        mentions = {part.sentence: part for part in parts if isinstance(part, Mention)}
        last_item = earlier[-1] if earlier else None
        above = last_item.text if isinstance(last_item, Words) else ""
        if isinstance(last_item, Statement) and last_item.sentence[0] == line.number - 1:
            above = last_item.after if _RUNS_ON.search(last_item.after) else ""
        if not parts:
            yield Words(line.number, line.text.lower())
        for place, part in enumerate(parts):
            # A name in the words after a line, as in "by the chain rule for u", does not end that line.
            recent = (item for item in reversed(earlier[-6:]) if not _is_aside(item))
            last = item if isinstance(item := next(recent, None), Statement) else None
            if isinstance(part, Mention):
                if part.leads:
                    yield Heading(line.number, part)
            elif not self._continues(last, part, line, place == 0):
                text = re.sub(r"^[-–]\s+|\s+-$" if part.after.strip() else r"^[-–]\s+", "", part.text)
                pieces = [(sign, side, line.number) for sign, side in _sides(text)]
                if len(pieces) > 1 and not pieces[0][1]:
                    pieces = pieces[1:]
                when, place_in_file = mentions.get(part.sentence), (line.number, part.sentence)
                for way in "+-" if _EITHER.search(text) else "+":
                    signed = [(sign, _EITHER.sub(way, side), n) for sign, side, n in pieces]
                    yield Statement(
                        [],
                        part.before,
                        part.after,
                        when,
                        place_in_file,
                        signed,
                        above,
                        _is_cut(part),
                        part.lead_in,
                    )

    def _continues(self, last: Statement | None, part: Fragment, line: Line, first: bool) -> bool:
        """Join a fragment such as `= 0.72` or `+ 3x` to the statement before it."""
        if not last or re.search(r"[^\W\d]", part.before.rpartition("§")[2]):
            return self._continues_past_words(last, part, line)
        sign, text, number = last.pieces[-1]
        sides = _sides(part.text)
        if len(sides) > 1 and not sides[0][1]:
            last.pieces += [(each, side, line.number) for each, side in sides[1:]]
            return True
        if len(text) > limits.FORMULA_LENGTH:
            return False
        unfinished = not text or _OPEN_END.search(text) or text.count("(") > text.count(")")
        leads = re.match(r"[+×·/]|\*(?!\*)|\\times|\\cdot", part.text) or (
            part.text.startswith("- ")
            and line.text[:1] in f" {BREAK}"
            and not re.match(r"-\s+[^\s(]+(?:\([^()]*\))?\s*(?:[=≈]|\\approx)", part.text)
        )
        open_ended = unfinished and not last.after.strip() and line.number <= number + 1 and first
        if len(last.pieces) < 2 or not (leads or (open_ended and not self._has_subject(sides))):
            return False
        joined = _sides(f"{text} {part.text}")
        last.pieces[-1] = (sign, joined[0][1], number if text else line.number)
        last.pieces += [(each, side, line.number) for each, side in joined[1:]]
        return True

    def _continues_past_words(self, last: Statement | None, part: Fragment, line: Line) -> bool:
        """`z = 0.976, which is ≈ 0.98`."""
        sides = _sides(part.text)
        if last and last.sentence == (line.number, part.sentence) and len(last.pieces) > 1:
            words = part.before.rpartition("§")[2]
            if (
                len(sides) > 1
                and not sides[0][1]
                and re.fullmatch(r"\W*(?:which is|that is|so|or|i\.e\.)\W*", words)
            ):
                last.pieces += [(each, side, line.number) for each, side in sides[1:]]
                return True
        return False

    def _has_subject(self, sides: list[tuple[str, str]]) -> bool:
        return len(sides) > 1 and isinstance(self.parse(sides[0][1])[0], Name)

"""The cells of a table, and tables whose rows are points off the run."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from derive.check.errors import Unclear
from derive.check.judging.chains import has_vectors
from derive.check.judging.judge import Judge
from derive.check.names.glossary import Term
from derive.check.names.scope import Place, is_arithmetic
from derive.check.names.vectors import entries
from derive.check.reading.grids import TableCell
from derive.check.reading.items import EQUALS, Side
from derive.check.reading.reader import Reader
from derive.check.values.digits import written
from derive.descend.rules import RATE, X
from derive.notation.printers import plain
from derive.notation.tree import Node, names_in, strip_brackets, substitute

_EDGE = re.compile(r"\S+ (?:→|->|\\to) (-?\d{1,9}(?:\.\d+)?) from the (right|left)")
BLANK = re.compile(r"(?i)[\s.⋮…–—-]*|n/?a|\\vdots|none|-?∞|-?\\infty|[a-z ]{4,}")


class Column(NamedTuple):
    head: Side
    term: Term | None
    cells: list[TableCell]
    is_guessed: bool = False
    """Whether only its values say what it holds."""


class PointTables:
    def __init__(self, judge: Judge, reader: Reader) -> None:
        self.judge, self.reader, self.chains = judge, reader, judge.chains
        self.quantities, self.meaning, self.cursor = judge.quantities, judge.meaning, judge.cursor

    def _sides(self, column: Column, cell: TableCell) -> list[Side]:
        if BLANK.fullmatch(cell.text) or cell.text.startswith("<"):
            return []
        chain = self.reader.chain(cell.text.lstrip("=≈ "), cell.line)
        sides = list(takewhile(lambda side: side.sign in ("", *EQUALS), chain))
        return [
            column.head._replace(line=cell.line),
            *(side._replace(sign=side.sign or "=") for side in sides),
        ]

    def _points(self, columns: list[Column], firsts: list[TableCell], worded: list[Column]) -> bool:
        """Judge a table whose rows are points off the run: a sign table, a list of roots, or trial steps."""
        chains, here = self.chains, Place(self.cursor.point)
        coordinates = [
            c for c in columns if c.term and c.term[:2] == ("rule", X) and c.term.index.kind == "plain"
        ]
        others = [c for c in columns if c not in coordinates and not (c.term and c.term.what == RATE)]
        rows: list[list[Node]] = []
        for at, first in enumerate(firsts):
            cells = [self._sides(c, c.cells[at]) for c in coordinates] or [
                self.reader.chain(first.text, first.line)
            ]
            known = [s[-1].node for s in cells if len(s) > 1 and s[-1].node and s[-1].sign in EQUALS]
            rows.append(
                [entry for node in known if not names_in(node) for entry in entries(strip_brackets(node))]
            )
        rates = next((c for c in columns if c.term and c.term.what == RATE), None)
        if rates and self.quantities.rule.backtracks and self.cursor.in_run:
            self._trials(rates, [column for column in columns if column is not rates], worded)
            return True
        if not coordinates and (not any(re.search("[<>=≈]|[a-z]{4}", c.text) for c in firsts) or not others):
            return False
        if coordinates and not self._off_the_run(rows):
            return False
        for at, row in enumerate(rows):
            k = None
            if len(row) == len(self.quantities.parts):
                roots = [k for k in chains.roots.stationary() if chains.match(row, self.quantities.point(k))]
                k = roots[0] if roots else chains.locate(row, here)
            for column in others:
                if (sides := self._sides(column, column.cells[at])) and k is None:
                    self._on_an_interval(firsts[at], sides, column.term)
                elif sides and k is not None:
                    chains.numbers_at(sides, Place(k))
        return True

    def _on_an_interval(self, first: TableCell, sides: list[Side], term: Term | None) -> None:
        """A formula in a row that an inequality heads, as in a table of a function's pieces."""
        if self._is_the_limit(first, sides, term):
            return self.chains.findings.note(sides, sides[1], "correct")
        algebra = self.chains.algebra
        algebra.conditions = self.judge.formulas.bounds(self.reader.chain(first.text, first.line))
        try:
            if not (algebra.conditions and term and sides[0].node and sides[1].node):
                raise Unclear("table")
            if not self.chains.formula(sides, sides[1], False):
                self.chains.wrong_formula(sides, sides[1], False)
        except Unclear as error:
            self.chains.findings.unread(sides, sides[1], error)
        algebra.conditions = []
        return None

    def _is_the_limit(self, first: TableCell, sides: list[Side], term: Term | None) -> bool:
        """Whether the cost settles on a number towards the edge of its domain that a row names."""
        edge, number = _EDGE.fullmatch(first.text), written(sides[-1].node) if sides[-1].node else None
        label, books = self.quantities.label, self.chains.books
        if not (edge and number and term and term.what == label and len(self.quantities.parts) == 1):
            return False
        near = [float(edge[1]) + (gap if edge[2] == "right" else -gap) for gap in (1e-10, 1e-13)]
        values = [books.right.exact(self.quantities.at_point(label, books.branch([[x]]))) for x in near]
        return all(
            abs(value - number.value) < 1e-6 or (number.places > 0 and number.stands_for(value))
            for value in values
        )

    def _trials(self, rates: Column, columns: list[Column], tests: list[Column]) -> None:
        """Each row tries a rate. A heading that has the rate in it is about where the update starts."""
        chains, here = self.chains, Place(self.cursor.point)
        for at, cell in enumerate(rates.cells):
            tried = self._sides(rates, cell)
            if not (tried and rates.head.node and (rate := tried[-1].node) and is_arithmetic(rate)):
                continue
            there = Place(self.judge.trials.point(self.quantities.calculate(rate, chains.books.right.exact)))
            label = self.quantities.label
            subjects = [(Side("", plain(label), cell.line, label), there)]
            for column in columns:
                if column.head.node and (sides := self._sides(column, column.cells[at])):
                    head = substitute(column.head.node, {rates.head.node: rate})
                    place = there._replace(vectors=has_vectors(sides)) if head == column.head.node else here
                    sides[0] = sides[0]._replace(node=head)
                    subjects += [(sides[0], here)] * (place is here)
                    chains.numbers_at(sides, place)
            for column in tests:
                compared = self.reader.chain(column.cells[at].text, cell.line)
                for (subject, place), side in zip(subjects, compared, strict=False):
                    sides = [subject, side._replace(sign="=")]
                    chains.numbers_at(sides, place)

    def _off_the_run(self, rows: list[list[Node]]) -> bool:
        quantities, chains = self.quantities, self.chains
        if any(len(row) != len(quantities.parts) for row in rows):
            return False
        values = [quantities.calculate(row[0], chains.books.right.exact) for row in rows]
        gaps = {round(after - before, 9) for before, after in pairwise(values)}
        if len(rows) > 3 and len(gaps) == 1 and not chains.match(rows[1], quantities.point(1)):
            return chains.books.right.exact(quantities.point(0)[0]) != values[0] or gaps <= {0.5, 1.0}
        if chains.match(rows[0], quantities.point(0)) and len(rows) > len(chains.roots.stationary()):
            return False
        return all(
            any(chains.match(row, quantities.point(k)) for k in chains.roots.stationary()) for row in rows
        )

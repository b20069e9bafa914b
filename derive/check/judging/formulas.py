"""Statements about any point: identities such as a derivative, and equations that are being solved."""

import re
from contextlib import suppress
from itertools import pairwise, product

from derive.check.errors import Unclear
from derive.check.judging.chains import Chains, has_vectors
from derive.check.judging.cursor import Cursor
from derive.check.judging.solving import WrittenSolving
from derive.check.names.glossary import Term
from derive.check.names.scope import Place, is_arithmetic
from derive.check.names.vectors import entries
from derive.check.reading.items import EQUALS, Item, Side, Statement
from derive.check.values.digits import written
from derive.check.values.slots import MOST_ROWS_BY_HAND, Slot
from derive.descend.rules import G, X
from derive.notation.tree import (
    ZERO,
    Add,
    Derivative,
    Name,
    Node,
    Number,
    names_in,
    strip_brackets,
    walk,
)

_SETS_TO_ZERO = re.compile(
    r"\b(?:set|solv|zero|stationary|critical|minim|maxim|optim|vanish|need|want|requir)"
)


class Formulas:
    def __init__(self, chains: Chains, cursor: Cursor, solving: WrittenSolving) -> None:
        self.chains, self.cursor, self.solving = chains, cursor, solving
        self.quantities, self.meaning, self.findings = chains.quantities, chains.meaning, chains.findings
        self.earlier: list[Statement] = []

    def conditions(self, statement: Statement, ahead: list[Item]) -> list[tuple[Node, str, Node]]:
        """The inequalities beside a statement, as in "for x > 1", which say where its formula holds."""
        line = statement.sides[0].line
        before = [each for each in self.earlier[-2:] if each.sides[0].line == line]
        self.earlier = [*before, statement]
        after = [each for each in ahead[-1:] if isinstance(each, Statement) and each.sides[0].line == line]
        beside = (
            after if after and statement.after.split()[-1:] in (["if"], ["for"], ["when"]) else before + after
        )
        return [condition for each in beside for condition in self.bounds(each.sides)][-2:]

    def bounds(self, sides: list[Side]) -> list[tuple[Node, str, Node]]:
        return [
            (left.node, right.sign, right.node)
            for left, right in pairwise(sides)
            if left.node and right.node and right.sign not in EQUALS
            if any(term.what == X for side in (left.node, right.node) for term in self.meaning.terms_in(side))
        ]

    def gives_the_model(self, sides: list[Side], term: Term | None) -> bool:
        """Judge `y = 2.3x + 0.5`, the model with the numbers of a solution or an iterate put in."""
        side, model = sides[1], self.meaning.glossary.term(Name("prediction"))
        terms = self.meaning.terms_in(side.node) if side.node else []
        columns = self.quantities.problem.columns
        if not (term and model and side.node and len(sides) == 2 and term.index.kind == "plain" and terms):
            return False
        if term.what not in (model.what, *columns) or any(
            t.what not in columns or t.what == term.what for t in terms
        ):
            return False
        chains, here = self.chains, self.cursor.point
        points = [here, here + 1, *chains.roots.stationary(), *chains.roots.own]
        for ledger, k in product(reversed(chains.books.ledgers), points):
            places = [Place(k, row=row) for row in range(min(self.quantities.problem.rows, 5))]
            pairs = [
                (self.quantities.at_point(model.what, k, p.row), self.meaning.of(side.node, p)[0])
                for p in places
            ]
            if all(chains.algebra.agree(ledger.exact, *pair) for pair in pairs):
                own = ledger is not chains.books.right or k in chains.roots.own
                self.findings.note(sides, side, "carried" if own else "correct", "model")
                return True
        raise Unclear("supposed")

    def judge(self, statement: Statement, sides: list[Side], term: Term | None) -> list[Side]:
        """Judge the sides that are formulas, and return those that are left to be judged as numbers."""
        if not self._sets_to_zero(statement, sides, term):
            return self._formulas(sides, sides[1:], term)
        self.solving.active, self.solving.solved = True, set()
        if len(sides) == 2:
            self.findings.note(sides, sides[1], "correct")
        self._formulas(sides, sides[1:-1], term)
        return []

    def _sets_to_zero(self, statement: Statement, sides: list[Side], term: Term | None) -> bool:
        last = sides[-1].node
        if not (
            term and term.what == G and last and all(entry == ZERO for entry in entries(strip_brackets(last)))
        ):
            return False
        if sides[-1].sign != "=" or not all(
            side.node and self.chains.is_general(side.node) for side in sides[:-1]
        ):
            return False
        cursor = self.cursor
        numeric = cursor.at is not None or (
            cursor.heading is not None and not cursor.unanchored and not cursor.updated
        )
        return bool(_SETS_TO_ZERO.search(statement.before)) or not (numeric or self._happens_to_be_zero())

    def _happens_to_be_zero(self) -> bool:
        """Whether a partial derivative is zero at the point in hand, and stands beside one that is not."""
        ledger, parts = self.chains.books.current, self.quantities.parts
        slopes = [Slot("rule", G, part, self.cursor.point + 1) for part in parts]
        if sum(abs(ledger.latest(slot)) < 1e-12 for slot in slopes) in (0, len(parts)):
            return False
        after = next((item.sides for item in self.chains.ahead[-1:] if isinstance(item, Statement)), [])
        lead = self.chains.lead(after[0].node) if len(after) > 1 and after[0].node else None
        number = written(after[-1].node) if lead and lead.what == G and after[-1].node else None
        return bool(number and number.value) or any(slot in ledger.entries for slot in slopes)

    def _formulas(self, sides: list[Side], rest: list[Side], term: Term | None) -> list[Side]:
        chains, subject, vectors = self.chains, sides[0].node, has_vectors(sides)
        left: list[Side] = []
        assert subject
        counted = any(t.index.kind == "counter" and t.kind != "row" for t in self.meaning.terms_in(subject))
        in_run = self.cursor.in_run
        variable = bool(term and term.what == X and term.index.kind == "plain")
        for position, side in enumerate(rest):
            general = side.node and chains.is_general(side.node)
            if side.node is None:
                self.findings.unread(sides, side)
                continue
            closed = counted and (
                not in_run or any(t.kind == "counter" for t in self.meaning.terms_in(side.node))
            )
            if not general and (left or (term and not closed)):
                left.append(side)
                continue
            try:
                if chains.formula(sides, side, vectors):
                    continue
                numbers_follow = any(
                    later.node and not chains.is_general(later.node) for later in rest[position:]
                )
                differentiates = any(isinstance(part, Derivative) for part in walk(subject))
                rule = any(t.kind == "rule" and t.what != X for t in self.meaning.terms_in(side.node))
                if (
                    not term
                    and not counted
                    and self._is_equation(sides, side, differentiates and side.node != ZERO)
                ):
                    self.solving.equation(sides, rest[position:])
                    break
                if (
                    variable
                    and not rule
                    and (self.solving.active or self.solving.status(sides, side))
                    and not in_run
                    and subject not in names_in(side.node)
                ):
                    self.solving.equation(sides, [side])
                    later = rest[position + 1 :]
                    if later and not any(each.node and chains.is_general(each.node) for each in later):
                        self.solving.solution(sides, later, False, [])
                        break
                elif (
                    not general
                    or (variable and _moves_in_place(subject, side.node))
                    or ((in_run or numbers_follow) and self._part_substituted(side.node, term))
                ):
                    left.append(side)
                elif chains.algebra.holds_nearby(subject, side.node, vectors, self.cursor.point):
                    self.findings.note(sides, side, "correct", f"formula {sides[0].text}")
                elif self._holds_for_a_batch(subject, side.node):
                    raise Unclear("place")
                else:
                    chains.wrong_formula(sides, side, vectors)
            except Unclear as error:
                self.findings.unread(sides, side, error)
                if error.subject == subject:
                    return []
        return left

    def _holds_for_a_batch(self, subject: Node, side: Node) -> bool:
        """Whether a formula with one batch's numbers put in fits that batch in each of three epochs."""
        size, exact = self.cursor.per_epoch, self.chains.books.right.exact

        def holds(k: int) -> bool:
            left, right = (self.meaning.of(node, Place(k, batch_cost=True)) for node in (subject, side))
            return len(left) == len(right) and all(
                self.chains.algebra.agree(exact, *pair) for pair in zip(left, right, strict=True)
            )

        with suppress(Unclear):
            batches = range(min(size, MOST_ROWS_BY_HAND) if size > 1 else 0)
            return any(all(holds(k + epoch * size) for epoch in range(3)) for k in batches)
        return False

    def _is_equation(self, sides: list[Side], side: Side, differentiates: bool) -> bool:
        assert sides[0].node and side.node
        if (
            any(t.kind == "rule" and t.what not in (X, G) for t in self.meaning.terms_in(sides[0].node))
            or differentiates
        ):
            return False
        if self.cursor.at is not None or (self.cursor.in_run and not self.solving.active):
            return side.node == ZERO and bool(self.solving.status(sides, side))
        if self.solving.active or side.node == ZERO or self.solving.status(sides, side):
            return True
        place = Place(self.cursor.point)
        return (
            not self.chains.is_general(side.node)
            and not self.chains.attempt(sides[0].node, side.node, [place])
            and not self.cursor.seen_iterate
        )

    def _part_substituted(self, node: Node, term: Term | None) -> bool:
        """Whether a formula has had numbers put in for some of its names, and so holds at one point only."""
        if term and term.kind == "rule" and term.what != G:
            stated = self.quantities.stated | {1.0, 2.0}
            return (
                any(isinstance(p, Number) and float(p.text) not in stated for p in walk(node))
                or self.cursor.heading is not None
            )
        parts = {t.part for t in self.meaning.terms_in(node) if t.what == X}
        return None not in parts and len(parts) < len(self.quantities.parts)


def _moves_in_place(variable: Node, side: Node) -> bool:
    """Whether a side is the variable and then plain arithmetic, as in `w = w - 0.1*4`."""
    return isinstance(side, Add) and side.terms[0] == variable and all(map(is_arithmetic, side.terms[1:]))

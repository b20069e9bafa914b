"""The rates that backtracking tries and turns down, and the points that they lead to."""

import math

from derive.check.judging.chains import Chains, has_vectors
from derive.check.judging.cursor import Cursor
from derive.check.names.glossary import Term
from derive.check.names.scope import Place
from derive.check.reading.items import Heading, Item, Side, Statement
from derive.check.values.slots import Slot
from derive.descend.rules import RATE, SHRINK, X
from derive.notation.tree import names_in

MOST_ITEMS_AHEAD = 30


class Trials:
    def __init__(self, chains: Chains, cursor: Cursor, ahead: list[Item]) -> None:
        self.chains, self.cursor, self.quantities, self.ahead = chains, cursor, chains.quantities, ahead
        self.trial: int | None = None
        """The point that the rate in hand leads to, if a smaller rate follows it."""

    def _rate(self, item: Item) -> float | None:
        if not isinstance(item, Statement) or len(item.sides) < 2:
            return None
        subject, value = item.sides[0].node, item.sides[-1].node
        term = self.chains.lead(subject) if subject else None
        if not (term and term.what == RATE and value) or names_in(value):
            return None
        return self.quantities.calculate(value, self.chains.books.right.exact)

    def _next_rate(self) -> float:
        for item in reversed(self.ahead[-MOST_ITEMS_AHEAD:]):
            if isinstance(item, Heading):
                break
            if rate := self._rate(item):
                return rate
        return math.inf

    def point(self, rate: float) -> int:
        """Where the update in hand would go at another rate."""
        books, k = self.chains.books, self.cursor.point
        view, search = books.current.latest, self.quantities.rule.search
        assert search
        point = [
            [view(slot) + search.sign * rate * view(Slot("rule", search.direction, slot.part, k + 1))]
            for slot in self.quantities.point(k)
        ]
        return books.branch(point, k)

    def takes(self, statement: Statement, sides: list[Side], term: Term | None) -> bool:
        """Judge a statement if it is about a rate that the writer goes on to shrink."""
        if not self.quantities.rule.backtracks or not term:
            return False
        if term.what == X and self.trial is not None:
            place = Place(self.trial, vectors=has_vectors(sides))
            numbers = [s for s in sides[1:] if not (s.node and self.chains.is_general(s.node))]
            return term.index.kind == "plain" and bool(self.chains.numbers(sides, numbers, [place], place))
        if term.what != RATE or not (rate := self._rate(statement)):
            return False
        if self.trial is not None:
            self.trial = self.cursor.at = None
        books, k = self.chains.books, self.cursor.point
        first, shrink = (float(self.quantities.rule.settings[n].amount) for n in (RATE, SHRINK))
        on_the_way = any(math.isclose(rate, first * shrink**times, rel_tol=0.01) for times in range(60))
        too_long = rate > 1.01 * books.current.latest(Slot("rule", RATE, 0, k + 1))
        tried = on_the_way and too_long and self._next_rate() < rate
        if tried:
            self.trial = self.cursor.at = self.point(rate)
        elif rate != first or self.cursor.in_run or term.index.kind != "plain":
            # Outside an iteration, the first rate is only the setting.
            return False
        self.chains.findings.note(sides, sides[-1], "correct")
        return True

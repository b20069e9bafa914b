"""A gradient, a cost or a piece of state that is listed for one update after another."""

from collections.abc import Iterator
from itertools import pairwise

from derive.check.judging.chains import Chains
from derive.check.names.glossary import Term
from derive.check.names.scope import Place
from derive.check.reading.items import Item, Side, Statement
from derive.check.values.digits import written
from derive.descend.rules import G, X

FEWEST = 3


class Lists:
    def __init__(self, chains: Chains, ahead: list[Item]) -> None:
        self.chains, self.quantities, self.ahead = chains, chains.quantities, ahead

    def takes(self, statement: Statement, sides: list[Side], term: Term | None) -> bool:
        """Judge `f: 4, 2.56, 1.64`, if it starts where the run does."""
        quantities, chains, subject, first = self.quantities, self.chains, sides[0].node, sides[1].node
        if not (term and subject and first and len(sides) == 2) or term.part is None:
            return False
        if term.what not in (X, G, quantities.label, *quantities.rule.state) or term.index.kind != "plain":
            return False
        items = [sides[1], *self._rest(statement)]
        if len(items) < FEWEST:
            return False
        values = [number.value for item in items if item.node and (number := written(item.node))]
        if len(values) < len(items):
            return False
        is_whole = all(value.is_integer() for value in values)
        if term.what == X and values[0] != values[1]:
            # Other lists of iterates are read one number at a time.
            is_an_axis = is_whole and len(values) > FEWEST and {b - a for a, b in pairwise(values)} == {1}
            if is_an_axis:
                del self.ahead[1 - len(items) :]
                chains.findings.unread(sides, sides[1], chains.context.turn_aside())
            return is_an_axis
        ahead = term.what == G and quantities.gradients[-1] != G
        starts = (0, -1) if term.what in quantities.rule.state else (0, 1)
        with chains.books.on_trial():
            found = chains.attempt(subject, first, [Place(k, ahead=ahead) for k in starts])
        if not found or is_whole:
            # Whole numbers are more often a table of the function's values.
            return False
        del self.ahead[1 - len(items) :]
        for k, side in enumerate(items, found.place.point):
            chains.numbers_at([sides[0], side._replace(sign="=")], found.place._replace(point=k))
        return True

    def _rest(self, statement: Statement) -> Iterator[Side]:
        """The lone numbers that follow a statement in its sentence."""
        for item in reversed(self.ahead):
            if not isinstance(item, Statement) or item.sentence != statement.sentence or len(item.sides) > 1:
                return
            side = item.sides[0]
            if not (side.node and written(side.node)) or item.before.rpartition("§")[2].strip(" ,and"):
                return
            yield side

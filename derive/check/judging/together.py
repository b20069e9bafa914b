"""Coordinates that are given side by side, which must be those of one optimum where there are many."""

import math
from functools import lru_cache

from derive.check.judging.chains import Chains
from derive.check.reading.items import Side, Statement
from derive.check.values.digits import Written, written
from derive.check.values.theory import is_flat
from derive.descend.rules import X

ITEMS_AHEAD = 100


class Together:
    def __init__(self, chains: Chains) -> None:
        self.chains, self.quantities = chains, chains.quantities
        self._group: list[Side] = []
        """The subjects of the coordinates in hand."""
        self._point: int | None = None
        self._is_apart = False
        self._judged = lru_cache(maxsize=64)(self._judge)

    def point(self, sides: list[Side]) -> int | None:
        """The optimum that a coordinate and those beside it give, if it is one of infinitely many."""
        if not any(sides[0] is subject for subject in self._group):
            self._gather(sides)
        return self._point

    def is_refuted(self, sides: list[Side]) -> bool:
        """Whether this is the last of some coordinates that belong to no one optimum."""
        return self._is_apart and sides[0] is self._group[-1]

    def _coordinate(self, sides: list[Side]) -> tuple[int, Written] | None:
        term = self.chains.meaning.term(sides[0].node)
        number = written(sides[-1].node) if sides[-1].node and len(sides) > 1 else None
        if term and number and term.what == X and term.part is not None and term.index.kind == "best":
            return term.part, number
        return None

    def _gather(self, sides: list[Side]) -> None:
        self._group, self._point, self._is_apart = [], None, False
        size, line = len(self.quantities.parts), sides[0].line
        numbers: dict[int, Written] = {}
        following = (i.sides for i in reversed(self.chains.ahead[-ITEMS_AHEAD:]) if isinstance(i, Statement))
        for each in (sides, *following) if size > 1 else ():
            found = self._coordinate(each)
            if not found or found[0] in numbers or each[0].line > line + 1 or len(numbers) == size:
                break
            numbers[found[0]], line = found[1], each[-1].line
            self._group.append(each[0])
        if len(numbers) == size:
            self._point, self._is_apart = self._judged(tuple(numbers[part] for part in range(size)))

    def _judge(self, numbers: tuple[Written, ...]) -> tuple[int | None, bool]:
        """The optimum that the numbers round, and whether it is sure that there is none."""
        books, landscape = self.chains.books, self.chains.roots.landscape()
        known = self.chains.roots.stationary(optima=True)
        if not (known and is_flat(self.quantities, known[0], books.right.exact)):
            return None, False
        claimed = tuple(number.value for number in numbers)
        nearest = landscape.minimum_from(claimed)
        if nearest is None:
            return None, False
        if (
            math.dist(nearest, claimed)
            > 1.5 * math.hypot(*(10.0**-n.places for n in numbers if n.places > 0)) + 1e-6
        ):
            return None, all(number.places > 0 for number in numbers) or math.dist(nearest, claimed) > 0.5
        return books.branch(list(zip(nearest, claimed, strict=True)), self.quantities.unbatched), False

"""What the techniques for several variables share."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from derive.notation.algebra import split_product
from derive.notation.functions import has_kinks
from derive.notation.tree import Node, size, written_size
from derive.problem.model import Problem
from derive.solve.formula import BEYOND, Undecided, lettered_formula, nesting
from derive.solve.numeric.landscape import Landscape
from derive.solve.numeric.newton import location
from derive.solve.numeric.signs import POSITIVE
from derive.solve.page import Page
from derive.solve.result import Point, Solution
from derive.steps.working import Item

Solve = Callable[[Problem], Solution]
DEEPEST_NESTING, MOST_REPEATED = 4, 30


class Study:
    """`solve` takes a smaller problem, and raises Undecided if it proves nothing."""

    def __init__(self, problem: Problem, solve: Solve) -> None:
        self.problem, self.solve, self.variables = problem, solve, problem.variables
        self.land, self.formula = Landscape(problem), lettered_formula(problem)

    @cached_property
    def _survey(self) -> tuple[list[Point] | None, list[Item]]:
        if self.problem.columns or has_kinks(self.formula) or len(self.variables) == 1 or self.is_deep:
            return None, []
        from derive.solve.several.stationary import survey

        page = Page(self.problem)
        with contextlib.suppress(*BEYOND):
            return survey(page, self.land), page.items
        return None, []

    @property
    def stationary(self) -> list[Point] | None:
        """Every stationary point strictly inside the domain, if they are finitely many and could be found."""
        return self._survey[0]

    @property
    def has_listed(self) -> bool:
        """Whether a technique has already found all the stationary points."""
        return "_survey" in self.__dict__ and self.stationary is not None and self.is_smooth

    def complete(self) -> list[Point]:
        if self.stationary is None or not self.is_smooth:
            raise Undecided
        return self.stationary

    def page(self, settled: bool = True) -> Page:
        """A page that opens with the stationary points, or else with the equations for them."""
        page = Page(self.problem)
        page.add(*self._survey[1])
        if not page.items and self.is_smooth and page.set_to_zero() and settled:
            page.say("several.directly")
        return page

    def with_others(self, best: Sequence[Point]) -> list[Point]:
        def is_new(point: Point) -> bool:
            return not any(np.allclose(location(point), location(each), 1e-12, 1e-30) for each in best)

        return [*best, *filter(is_new, self.stationary or ())]

    def keeps_domain(self, smaller: Problem) -> bool:
        """Whether a rewritten formula still has every part that limits where this one is defined."""
        return self._limits <= Study(smaller, self.solve)._limits

    @property
    def _limits(self) -> set[tuple[str, Node]]:
        signs, (nonzero, not_negative, _) = self.land.signs, self.land.conditions
        factors = (base for node in nonzero for base in split_product(node)[1])
        positive = (node for node in not_negative if signs(node) != POSITIVE)
        return {
            *(("≠", base) for base in factors if not signs.never_zero(base)),
            *((">", node) for node in positive),
        }

    @cached_property
    def is_deep(self) -> bool:
        """Whether the formula is beyond SymPy, whose work multiplies with each level of nesting."""
        formula = self.land.formula
        is_repeated = written_size(formula) > MOST_REPEATED * size(formula)
        return is_repeated or nesting(formula, self.variables) > DEEPEST_NESTING

    @cached_property
    def is_smooth(self) -> bool:
        """Whether the formula is differentiable at and around every point where it is defined."""
        return not has_kinks(self.formula) and all(
            map(self.land.signs.never_zero, self.land.conditions.roots)
        )

    @cached_property
    def is_continuous(self) -> bool:
        """Whether the formula is defined on the whole domain, ends included."""
        closed, (nonzero, not_negative, _) = Landscape(self.closure).signs, self.land.conditions
        away_from_zero = all(closed(node).strict and closed(node).side for node in nonzero)
        return away_from_zero and all(closed(node).side > 0 for node in not_negative)

    @property
    def closure(self) -> Problem:
        domain = {
            x: replace(bounds, low_open=False, high_open=False) for x, bounds in self.problem.domain.items()
        }
        return replace(self.problem, domain=domain)

    @property
    def is_open(self) -> bool:
        return all(
            (not b.low or b.low_open) and (not b.high or b.high_open) for b in self.problem.domain.values()
        )

    @property
    def is_closed(self) -> bool:
        return not any(
            (b.low and b.low_open) or (b.high and b.high_open) for b in self.problem.domain.values()
        )

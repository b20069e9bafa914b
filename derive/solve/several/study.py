"""What the techniques for several variables share."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from derive.notation.tree import Call, Div, E, Node, Pow, walk
from derive.problem.model import Problem
from derive.solve.formula import Undecided, has_kinks, lettered_formula, rational, varies
from derive.solve.numeric.landscape import Landscape
from derive.solve.numeric.newton import location
from derive.solve.page import Page
from derive.solve.result import Point, Solution
from derive.steps.working import Item

Solve = Callable[[Problem], Solution]


class Study:
    """`solve` takes a smaller problem, and raises Undecided if it proves nothing."""

    def __init__(self, problem: Problem, solve: Solve) -> None:
        self.problem, self.solve, self.variables = problem, solve, problem.variables
        self.land, self.formula = Landscape(problem), lettered_formula(problem)

    @cached_property
    def _survey(self) -> tuple[list[Point] | None, list[Item]]:
        if self.problem.columns or has_kinks(self.formula) or len(self.variables) == 1:
            return None, []
        from derive.solve.several.stationary import survey

        page = Page(self.problem)
        with contextlib.suppress(Undecided):
            return survey(page, self.land), page.items
        return None, []

    @property
    def stationary(self) -> list[Point] | None:
        """Every stationary point strictly inside the domain, if they are finitely many and could be found."""
        return self._survey[0]

    def complete(self) -> list[Point]:
        if self.stationary is None or not self.is_smooth:
            raise Undecided
        return self.stationary

    def page(self) -> Page:
        """A page that opens with the stationary points, if they were found."""
        page = Page(self.problem)
        page.add(*self._survey[1])
        return page

    def with_others(self, best: Sequence[Point]) -> list[Point]:
        def is_new(point: Point) -> bool:
            return not any(np.allclose(location(point), location(each), 1e-12, 1e-30) for each in best)

        return [*best, *filter(is_new, self.stationary or ())]

    def _conditions(self) -> tuple[list[Node], list[Node]]:
        """What must not be zero, and what stands under a root."""
        nonzero, roots = [], []
        for part in walk(self.land.formula):
            match part:
                case Div(_, operand) | Call("log", (operand,)):
                    nonzero.append(operand)
                case Call("tan", args):
                    nonzero.append(Call("cos", args))
                case Call("sqrt", (operand,)):
                    roots.append(operand)
                case Pow(base, exponent) if base != E:
                    power = rational(exponent)
                    nonzero += [base] * (power is not None and power < 0)
                    roots += [base] * (power is None or (power > 0 and power.denominator > 1))
        return [n for n in nonzero if varies(n, self.variables)], [
            r for r in roots if varies(r, self.variables)
        ]

    @cached_property
    def nonzero(self) -> list[Node]:
        return self._conditions()[0]

    @cached_property
    def is_smooth(self) -> bool:
        """Whether the formula is differentiable at and around every point where it is defined."""
        return not has_kinks(self.formula) and all(map(self.land.signs.never_zero, self._conditions()[1]))

    @cached_property
    def is_continuous(self) -> bool:
        """Whether the formula is defined on the whole domain, ends included."""
        closed = Landscape(self.closure).signs
        nonzero, roots = self._conditions()
        logs = [
            part.args[0]
            for part in walk(self.land.formula)
            if isinstance(part, Call) and part.function == "log"
        ]
        return all(closed(n).strict and closed(n).side for n in nonzero) and all(
            closed(r).side > 0 for r in (*roots, *logs)
        )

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

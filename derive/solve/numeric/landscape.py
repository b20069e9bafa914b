"""The objective as a surface to search: its values, slopes and curvatures, in floats and in intervals."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property

import numpy as np

from derive.calculus.rules import Rules, differentiate
from derive.notation.algebra import negate
from derive.notation.evaluate import Value, evaluate
from derive.notation.numbers import fraction
from derive.notation.tree import Name, Node, Vector, size, substitute
from derive.problem.model import Bounds, Problem
from derive.solve.formula import Conditions, conditions, lettered_formula, stable, without_constants
from derive.solve.numeric.floats import Array, Floats, to_float
from derive.solve.numeric.intervals import Interval, Intervals
from derive.solve.numeric.signs import Signs, column_intervals

LARGEST_TIDIED = 150
MOST_FLOATS = 8_000_000
"""How many values of parts are held at once, unless a single point needs more."""


class Landscape:
    """`formula` is the objective, times `sign`, -1 under `maximize`, so that lower is always better."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.variables = problem, problem.variables
        self._rules = {x: Rules(x) for x in self.variables}
        self._is_small = cache(lambda node: size(node) <= LARGEST_TIDIED)
        self.sign = -1 if problem.maximize else 1
        self.objective = stable(without_constants(problem, lettered_formula(problem)))
        self.formula = negate(self.objective) if problem.maximize else self.objective
        self.region = {x: problem.domain.get(x, Bounds()) for x in self.variables}
        self.low = np.array([to_float(b.low.amount) if b.low else -np.inf for b in self.region.values()])
        self.high = np.array([to_float(b.high.amount) if b.high else np.inf for b in self.region.values()])

    @cached_property
    def cost(self) -> int:
        """About how many operations one value takes."""
        return size(self.formula) * max(self.problem.rows, 1)

    @cached_property
    def conditions(self) -> Conditions:
        return conditions(self.formula, self.variables)

    @cached_property
    def signs(self) -> Signs:
        return Signs(self.region, self.problem.columns)

    @cached_property
    def slopes(self) -> list[Node]:
        return [self._derivative(self.formula, x) for x in self.variables]

    @cached_property
    def curvatures(self) -> list[Node]:
        """The Hessian, row by row."""
        places = range(len(self.variables))
        upper = {
            (j, k): self._derivative(self.slopes[j], self.variables[k]) for j in places for k in places[j:]
        }
        return [upper[min(j, k), max(j, k)] for j in places for k in places]

    def _derivative(self, node: Node, name: Name) -> Node:
        is_small = self._is_small(node)
        slope = differentiate(node, name) if is_small else self._rules[name].slope(node)
        # Tidying turns the Σ of a constant into a multiple of N.
        counts = dict.fromkeys(self.problem.counts, fraction(self.problem.rows))
        return substitute(slope, counts) if counts and is_small else slope

    def floats(self, nodes: Sequence[Node], points: Array) -> Array:
        """One row for each point, and one column for each node."""
        rows = self.problem.rows
        if (
            len(points) > 1
            and rows
            and (block := MOST_FLOATS // (rows * size(Vector(tuple(nodes))))) < len(points)
        ):
            starts = range(0, len(points), block or 1)
            return np.concatenate([self.floats(nodes, points[k : k + (block or 1)]) for k in starts])
        known = {x: points[:, [k]] for k, x in enumerate(self.variables)}
        known |= {name: column.values for name, column in self.problem.columns.items()}
        known |= dict.fromkeys(self.problem.counts, np.array([self.problem.rows], float))
        arithmetic, table = Floats(known, self.problem.rows), np.empty((len(points), len(nodes)))
        for k, node in enumerate(nodes):
            table[:, k : k + 1] = arithmetic(node)
        return table

    def values(self, points: Array) -> Array:
        """Infinite where the objective is undefined or the point is outside the domain."""
        values = self.floats([self.formula], points)[:, 0]
        inside = ((points >= self.low) & (points <= self.high)).all(axis=1)
        return np.where(inside & ~np.isnan(values), values, np.inf)

    def derivatives(self, point: Array) -> tuple[Array, Array]:
        count = len(point)
        both = self.floats([*self.slopes, *self.curvatures], point[None])[0]
        return both[:count], both[count:].reshape(count, count)

    @cached_property
    def _columns(self) -> dict[Name, Interval]:
        return column_intervals(self.problem.columns)

    def intervals(self, low: Array, high: Array) -> Intervals:
        known = {x: Interval(low[:, [k]], high[:, [k]]) for k, x in enumerate(self.variables)}
        return Intervals(known | self._columns, self.problem.rows)

    def exact(self, node: Node, point: Sequence[Fraction | Value]) -> Value:
        return evaluate(node, self.problem.bindings.at(dict(zip(self.variables, point, strict=True))))

    @property
    def has_exact_bounds(self) -> bool:
        return all(end.value.exact for b in self.region.values() for end in (b.low, b.high) if end)

    def is_on_bound(self, point: Array) -> bool:
        return bool(((point <= self.low) | (point >= self.high)).any())

    def contains(self, point: Sequence[Fraction]) -> bool:
        return all(x in bounds for x, bounds in zip(point, self.region.values(), strict=True))

    def starts(self, count: int) -> Array:
        """The author's start, then points spread over the domain at several scales."""
        size = len(self.variables)
        draw = np.random.RandomState(0)
        points = draw.uniform(-1, 1, (count, size)) * np.resize([2, 1, 5, 2, 20, 3], count)[:, None]
        with np.errstate(invalid="ignore"):
            between = self.low + (self.high - self.low) * draw.uniform(0, 1, (count, size))
        points = np.where(
            np.isfinite(self.low),
            self.low + np.abs(points),
            np.where(np.isfinite(self.high), self.high - np.abs(points), points),
        )
        points = np.where(np.isfinite(between), between, points)
        given = [[to_float(q.amount) for q in self.problem.start.values()]] if self.problem.start else []
        return np.array([*given, *points])

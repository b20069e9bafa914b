"""The objective as a surface to search: its values, slopes and curvatures, in floats and in intervals."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property

import numpy as np

from derive.calculus.rules import Rules, differentiate
from derive.data.table import Column
from derive.notation.algebra import negate
from derive.notation.evaluate import Value, evaluate
from derive.notation.numbers import fraction
from derive.notation.tree import Name, Node, Vector, size, substitute
from derive.numeric.compiler import Array, Compiled, compile_formulas, to_float
from derive.numeric.intervals import ROUNDING, Interval, Intervals
from derive.problem.model import Bounds, Problem
from derive.solve.formula import Conditions, conditions, lettered_formula, stable, without_constants

LARGEST_TIDIED = 150
MOST_FLOATS = 8_000_000
"""How many values of parts are held at once, unless a single point needs more."""


class SearchObjective:
    """The objective for a numerical search: `values(points)` is its height at many points at once.

    `formula` is the `unsigned` one times `sign`, -1 under `maximize`, so that lower is always better.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.variables = problem, problem.variables
        self._rules = {x: Rules(x) for x in self.variables}
        self._compiled = cache(self._compile)
        self._is_small = cache(lambda node: size(node) <= LARGEST_TIDIED)
        self.sign = -1 if problem.maximize else 1
        self.unsigned = stable(without_constants(problem, lettered_formula(problem)))
        self.formula = negate(self.unsigned) if problem.maximize else self.unsigned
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
        compiled, parts = self._compiled(tuple(nodes))
        data = [column.values for column in self.problem.columns.values()]
        counts = [np.float64(self.problem.rows)] * len(self.problem.counts)
        table, block = np.empty((len(points), len(nodes))), MOST_FLOATS // (parts * self.problem.rows + 1) + 1
        with np.errstate(all="ignore"):
            for first in range(0, len(points), block):
                rows = slice(first, first + block)
                for k, values in enumerate(compiled(*points[rows].T[..., None], *data, *counts)):
                    table[rows, k : k + 1] = values
        return table

    def _compile(self, nodes: tuple[Node, ...]) -> tuple[Compiled, int]:
        inputs = (*self.variables, *self.problem.columns, *self.problem.counts)
        return compile_formulas(nodes, inputs, "grid", set(self.problem.columns)), size(Vector(nodes))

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


def span(bounds: Bounds) -> Interval:
    low = Interval.of(bounds.low.amount).low if bounds.low else -np.inf
    return Interval(
        np.float64(low), np.float64(Interval.of(bounds.high.amount).high if bounds.high else np.inf)
    )


def column_intervals(columns: Mapping[Name, Column]) -> dict[Name, Interval]:
    def enclosed(column: Column) -> Interval:
        small = (
            column.denominator == 1 and column.exponents.min() >= 0 and np.abs(column.values).max() < 2**52
        )
        few_digits = column.digits.max() < 10**14 and column.denominator < 10**14
        whole = (column.values == np.round(column.values)) & (np.abs(column.values) < 10**14) & few_digits
        slack = np.where(whole | small, 0, np.abs(column.values) * ROUNDING)
        return Interval(column.values - slack, column.values + slack)

    return {name: enclosed(column) for name, column in columns.items()}

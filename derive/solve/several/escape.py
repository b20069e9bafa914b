"""No minimum, shown by a curve along which the objective keeps falling, or by a slope that never vanishes."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import numpy as np
import sympy

from derive.notation.algebra import add, multiply
from derive.notation.bridge import Expr, to_sympy
from derive.notation.evaluate import Undefined, evaluate
from derive.notation.measure import width
from derive.notation.tree import INFINITY, ONE, ZERO, Node, point, relation, substitute
from derive.problem.model import Bounds
from derive.solve.exact import limits, tails
from derive.solve.exact.symbols import Symbols, as_rational, as_tree, shortest
from derive.solve.formula import Undecided, has_jumps, summands, unrolled, without_constants
from derive.solve.numeric.floats import Array
from derive.solve.numeric.signs import POSITIVE
from derive.solve.page import Page, remark
from derive.solve.result import Solution
from derive.solve.several.study import Study
from derive.steps.equations import equation

MOST_PATHS, MOST_TRIED = 6_000, 4
MOST_WORK = 3_000_000
WIDEST_ALONG = 30
NEAR, FAR = (4.0, 8.0, 16.0), (1e4, 1e6, 1e8)
Motion = tuple[Fraction, Fraction, int]
"""A coordinate's path a + b·t^k."""


def _motions(bounds: Bounds) -> list[Motion]:
    """Simplest first, and only those that stay in the domain as t grows."""
    plain = [
        (0, 0, 0),
        (0, 1, 1),
        (0, -1, 1),
        (1, 0, 0),
        (-1, 0, 0),
        (2, 0, 0),
        (-2, 0, 0),
        (0, 2, 1),
        (0, -2, 1),
    ]
    plain += [(0, side, power) for power in (-1, 2, -2, 3) for side in (1, -1)] + [(1, 1, -1), (1, -1, -1)]
    motions = [(Fraction(a), Fraction(b), k) for a, b, k in plain]
    for end, side in ((bounds.low, 1), (bounds.high, -1)):
        if end and end.value.exact:
            motions += [(end.amount + side * step, Fraction(0), 0) for step in (0, 1)] + [
                (end.amount, Fraction(side), -1)
            ]
    if bounds.low and bounds.high:
        motions.append(
            (((bounds.low.amount + bounds.high.amount) / 2).limit_denominator(1000), Fraction(0), 0)
        )
    return [(a, b, k) for a, b, k in dict.fromkeys(motions) if a + b * Fraction(10**400) ** k in bounds]


class _Paths:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.options = [_motions(bounds) for bounds in study.land.region.values()]
        counts, most = [len(each) for each in self.options], min(MOST_PATHS, MOST_WORK // study.land.cost)
        if not all(counts) or not most or has_jumps(study.formula):
            raise Undecided
        if np.prod(counts, dtype=float) <= most:
            choices = np.array(list(product(*map(range, counts))))
        else:
            draw, size = np.random.RandomState(0), len(counts)
            widths = np.minimum(counts, np.resize([3, 3, 7, 20], most)[:, None])
            axes = [
                *np.eye(size, dtype=int),
                *2 * np.eye(size, dtype=int),
                *(np.full(size, k) for k in (1, 2)),
            ]
            choices = np.array([*np.minimum(axes, np.array(counts) - 1), *draw.randint(0, widths)])
        self.choices = choices[np.argsort(choices.sum(axis=1), kind="stable")]

    def values(self, times: tuple[float, ...]) -> Array:
        """One row for each time, and one column for each path."""
        rows = []
        for t in times:
            places = [np.array([float(a) + float(b) * t**k for a, b, k in each]) for each in self.options]
            points = np.stack([each[self.choices[:, k]] for k, each in enumerate(places)], axis=1)
            rows.append(self.study.land.values(points))
        return np.array(rows)

    def followed(self, promising: Array) -> Iterator[tuple[list[Node], Expr, Expr]]:
        """Each path, the objective along it, and its limit."""
        study, name = self.study, Page(self.study.problem).fresh("t", "s")
        t = sympy.Symbol(name.stem, positive=True)
        formula = unrolled(study.problem, study.land.objective)
        for choice in self.choices[promising][:MOST_TRIED]:
            motions = (options[k] for options, k in zip(self.options, choice, strict=True))
            path = [as_tree(as_rational(a) + as_rational(b) * t**k) for a, b, k in motions]

            def along(node: Node, path: list[Node] = path) -> Expr:
                return to_sympy(substitute(node, dict(zip(study.variables, path, strict=True))), {name: t})

            with contextlib.suppress(Undecided, Undefined):
                tails.require_defined_far_out(study.land, formula, along, t)
                value = along(without_constants(study.problem, unrolled(study.problem, study.formula)))
                yield path, value, limits.limit(value, t, sympy.oo, -1)

    def write(self, path: list[Node], along: Expr, key: str, limit: Node) -> Solution:
        study, page = self.study, self.study.page()
        t, formula = page.fresh("t", "s"), as_tree(shortest(along), page.decimal_style)
        verifier = page.defining(dict(zip(study.variables, path, strict=True)))
        for time in (1000, 9):
            with contextlib.suppress(Undefined):
                evaluate(page.label, verifier.bindings.at({t: Fraction(time)}))
                break
        chain = verifier.at({t: Fraction(time)}).fact(page.label, "=", formula)
        page.say(
            f"escape.{key}",
            curve=equation(point(study.variables), point(path)),
            along=chain if width(formula) <= WIDEST_ALONG else page.label,
            towards=relation(t, "→", INFINITY),
            limit=limit,
        )
        verdict = remark(f"verdict.{key}", f=page.label, limit=limit)
        return page.solution("none", study.stationary or (), verdict=verdict)


def by_falling_curve(study: Study) -> Solution:
    paths, sign = _Paths(study), study.land.sign
    with np.errstate(invalid="ignore", over="ignore"):
        near, far = paths.values(NEAR), paths.values(FAR)

        def keeps_falling(v: Array) -> Array:
            falls: Array = (v[2] == -np.inf) | (
                (v[1] < v[0] - 1e-3) & (v[1] - v[2] > 0.6 * (v[0] - v[1])) & (v[0] < np.inf)
            )
            return falls

        promising = keeps_falling(far) | ((far[2] == np.inf) & keeps_falling(near) & (near[2] < -1e3))
    for path, along, limit in paths.followed(promising):
        if limit == -sign * sympy.oo:
            return paths.write(path, along, "unbounded", INFINITY)
    raise Undecided


def by_unreached_bound(study: Study) -> Solution:
    """The objective is a constant plus something that is always positive and tends to zero."""
    pairs, symbols = list(summands(study.land.formula, study.variables)), Symbols(study.problem)
    if study.problem.columns or study.land.signs(add(multiply(p) for p in pairs if p[1] != ONE)) != POSITIVE:
        raise Undecided
    floor, paths = symbols.numeric(add(weight for weight, part in pairs if part == ONE)), _Paths(study)
    limit = floor * study.land.sign
    promising = np.minimum(*paths.values((NEAR[-1], FAR[-1]))) - float(floor) < 1e-5
    for path, along, found in paths.followed(promising):
        if found == limit:
            return paths.write(path, along, "unreached", as_tree(limit))
    raise Undecided


def by_steady_slope(study: Study) -> Solution:
    """One partial derivative is never zero, and nothing stops a move downhill in that variable."""
    for x, slope, bounds in zip(study.variables, study.land.slopes, study.land.region.values(), strict=True):
        sign = study.land.signs(slope)
        is_stopped = (
            (bounds.low and not bounds.low_open) if sign.side > 0 else (bounds.high and not bounds.high_open)
        )
        if sign.side and sign.strict and not is_stopped and study.is_smooth:
            page = study.page()
            verifier = (
                study.problem.verifier if not study.problem.columns and not study.problem.domain else None
            )
            claim = relation(
                study.problem.objective.slope(x), ">" if sign.side * page.sign > 0 else "<", ZERO
            )
            if verifier:
                verifier.fact(claim.sides[0], "≥" if sign.side * page.sign > 0 else "≤", ZERO)
            page.say("escape.steady", claim=claim, name=x)
            return page.solution("none", verdict=remark("verdict.steady", name=x, f=page.label))
    raise Undecided

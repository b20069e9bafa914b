"""A convex quadratic plus kinks (lasso, hinge, absolute error), or within bounds, solved exactly.

Smoothing each kink by log-sum-exp, less and less, shows which of them the minimum sits on. That makes the
subgradient conditions linear, and they are then solved and verified in fractions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from derive.notation.algebra import add, multiply, negate
from derive.notation.evaluate import Value, evaluate, rational
from derive.notation.functions import has_kinks
from derive.notation.measure import width
from derive.notation.numbers import fraction
from derive.notation.tree import ONE, ZERO, Call, Neg, Node, Sum, relation
from derive.numeric.compiler import Array
from derive.numeric.elimination import Row, dot, unit
from derive.numeric.newton import Backtracking, newton, newton_step
from derive.solve import linear
from derive.solve.convex_rules import terms
from derive.solve.exact.cones import direction_in_cone
from derive.solve.exact.symbols import exactly
from derive.solve.forms import Quadratic, read_quadratic
from derive.solve.formula import at_row, summands, weighted
from derive.solve.giving_up import GaveUp
from derive.solve.proof import Certificate, ProofContext
from derive.solve.result import Answer, Point
from derive.solve.writer import ProofWriter, remark
from derive.steps.working import Grid, Inline, Remark

MOST_KINKS, MOST_PIECES, MOST_TIES, MOST_VARIABLES, MOST_SHOWN = 5_000, 64, 150, 30, 10
WIDEST_TERM = 12
PENALTIES = (10, 10**3, 10**6)


class Kink(NamedTuple):
    """The largest of some affine `pieces`, each a row of slopes and then a constant."""

    name: Inline
    pieces: list[Row]

    def heights(self, x: Row) -> Row:
        return [dot(piece, [*x, Fraction(1)]) for piece in self.pieces]


class Optimum(NamedTuple):
    """`shares` holds, for each kink, the weight of each piece that is largest there."""

    x: Row
    shares: list[dict[int, Fraction]]


def _pieces(node: Node, context: ProofContext) -> list[Row]:
    size = len(context.variables)
    total = [[Fraction(0)] * (size + 1)]
    for weight, part in summands(node, context.variables):
        if (scale := rational(weight)) is None:
            raise GaveUp("a kink has an irrational weight")
        match part:
            case _ if part == ONE or part in context.variables or not scale:
                place = context.variables.index(part) if part in context.variables else size
                options = [[scale * entry for entry in unit(size + 1, place)]]
            case Call("abs" | "relu" | "max" | "min" as function, args) if (scale < 0) == (function == "min"):
                args += (Neg(args[0]),) if function == "abs" else (ZERO,) if function == "relu" else ()
                options = [
                    piece for arg in args for piece in _pieces(multiply([fraction(scale), arg]), context)
                ]
            case _:
                raise GaveUp("a kinked term is not the largest of affine pieces")
        total = [[a + b for a, b in zip(*pair, strict=True)] for pair in product(total, options)]
        if len(total) > MOST_PIECES:
            raise GaveUp("a kinked term has too many pieces")
    return [list(piece) for piece in dict.fromkeys(map(tuple, total))]


def _read(context: ProofContext) -> tuple[Quadratic, list[Kink], Value]:
    """The smooth terms, the kinked ones, and the constant, which may be irrational."""
    problem, smooth, kinks, constant = context.problem, list[Node](), [], list[Node]()
    for weight, part, summed in terms(context.objective.formula, context.variables):
        term = multiply([weight, part])
        if not has_kinks(part):
            (constant if part == ONE else smooth).append(Sum(term) if summed else term)
        elif not summed:
            typed = weighted(negate(weight) if problem.maximize else weight, part)
            kinks.append(
                Kink(typed if width(typed) <= WIDEST_TERM else remark("kinks.term"), _pieces(term, context))
            )
        elif problem.rows > MOST_KINKS:
            raise GaveUp("there are too many rows")
        else:
            rows = range(problem.rows)
            kinks += [
                Kink(remark("kinks.row", row=row + 1), _pieces(at_row(problem, term, row), context))
                for row in rows
            ]
    quadratic = read_quadratic(context.smaller(add(smooth)))
    if not quadratic or not quadratic.sums.exact or linear.definiteness(quadratic.hessian).falling:
        raise GaveUp("the smooth part is no convex quadratic in fractions")
    return quadratic, kinks, evaluate(add(constant), problem.bindings)


def _bounds(context: ProofContext, penalty: Fraction) -> Iterator[Kink]:
    """A steep enough kink does the work of a bound."""
    size = len(context.variables)
    for place, (x, bounds) in enumerate(context.objective.region.items()):
        for end, side in ((bounds.low, -1), (bounds.high, 1)):
            if end:
                beyond = [side * penalty * entry for entry in (*unit(size, place), -end.amount)]
                name = remark("kinks.bound", bound=relation(x, "≤" if side > 0 else "≥", end.written))
                yield Kink(name, [[Fraction(0)] * (size + 1), beyond])


def _units(table: Array, hessian: Array) -> Array:
    """A unit for each variable in which the slopes are within a factor of 1,000 of the offsets."""
    sizes = np.abs(np.where(np.isfinite(table), table, 0)).max(axis=(0, 1))
    height = sizes[-1] or 1
    slopes = np.maximum(sizes[:-1], np.sqrt(np.diag(hessian) * height))
    units: Array = 1000.0 ** np.trunc(np.log10(height / np.where(slopes > 0, slopes, height)) / 3)
    return units


def _rounded_off(quadratic: Quadratic, kinks: list[Kink]) -> Iterator[tuple[Array, Array]]:
    """The minimiser and each piece's weight, as the corners are rounded less and less."""
    size, depth = len(quadratic.right_side), max(len(kink.pieces) for kink in kinks)
    table = np.zeros((len(kinks), depth, size + 1))
    table[:, :, size] = -np.inf
    for place, kink in enumerate(kinks):
        table[place, : len(kink.pieces)] = kink.pieces
    hessian, right_side, x = (
        np.array(quadratic.hessian, float),
        np.array(quadratic.right_side, float),
        np.zeros(size),
    )
    units = _units(table, hessian)
    table[:, :, :size] *= units
    slopes, offsets = table[:, :, :size], table[:, :, size]
    hessian, right_side = hessian * units * units[:, None], right_side * units
    # A pull towards the origin that fades with the blur picks small numbers out of a flat region.
    ridge = np.eye(size) * 1e-3

    def softened(x: Array, blur: float) -> tuple[float, Array]:
        heights = slopes @ x + offsets
        top = heights.max(axis=1, keepdims=True)
        weights = np.exp((heights - top) / blur)
        totals = weights.sum(axis=1, keepdims=True)
        smooth = x @ (hessian + blur * ridge) @ x / 2 - right_side @ x
        return smooth + (top + blur * np.log(totals)).sum(), weights / totals

    def heights(blur: float, points: Array) -> Array:
        return np.array([softened(x, blur)[0] for x in points])

    def step_at(blur: float, x: Array) -> Array | None:
        weights = softened(x, blur)[1]
        means = np.einsum("kj,kjn->kn", weights, slopes)
        spread = ((slopes - means[:, None]) * np.sqrt(weights / blur)[:, :, None]).reshape(-1, size)
        gradient = (hessian + blur * ridge) @ x - right_side + means.sum(axis=0)
        curvature = hessian + blur * ridge + spread.T @ spread + np.eye(size) * 1e-10 * scale
        step = newton_step(gradient, curvature, downhill=True)
        return step if -gradient @ step > 1e-9 * blur else None

    scale = max(np.abs(table[np.isfinite(table)]).max(), 1e-100)
    for blur in scale * 0.25 ** np.arange(-2, 24):
        search = Backtracking(partial(heights, blur), 0.25 ** np.arange(30), whole_step_first=True)
        x = newton(x, partial(step_at, blur), search, steps=25).point
        if not np.abs(x).max() < 1e13:
            return
        yield x * units, softened(x, blur)[1]


def _verified(quadratic: Quadratic, kinks: list[Kink], near: Array, weights: Array) -> Optimum | None:
    size = len(near)
    tops = [np.flatnonzero(row > 1e-5).tolist() for row in weights]
    ties = [(k, j) for k, top in enumerate(tops) for j in top[1:]]
    if len(ties) > MOST_TIES:
        return None
    gaps = [
        [a - b for a, b in zip(kinks[k].pieces[j], kinks[k].pieces[tops[k][0]], strict=True)] for k, j in ties
    ]
    drift = [sum(kink.pieces[top[0]][n] for kink, top in zip(kinks, tops, strict=True)) for n in range(size)]
    rows = [
        [*quadratic.hessian[n], *(gap[n] for gap in gaps), quadratic.right_side[n] - drift[n]]
        for n in range(size)
    ]
    rows += [[*gap[:size], *[Fraction(0)] * len(ties), -gap[size]] for gap in gaps]
    if not (found := linear.solve(rows, size + len(ties))):
        return None
    guess = [*near, *(weights[k, j] for k, j in ties)]
    for most in (1, 2, 10, 10**3, 10**6) if found.directions else (1,):
        unknowns = found.base
        for direction in found.directions:
            free = Fraction(guess[max(k for k, entry in enumerate(direction) if entry)]).limit_denominator(
                most
            )
            unknowns = [a + free * b for a, b in zip(unknowns, direction, strict=True)]
        x, shares = unknowns[:size], [{top[0]: Fraction(1)} for top in tops]
        for (k, j), share in zip(ties, unknowns[size:], strict=True):
            shares[k][j] = share
            shares[k][tops[k][0]] -= share
        heights = [kink.heights(x) for kink in kinks]
        if all(
            w >= 0 and h[j] == max(h)
            for h, each in zip(heights, shares, strict=True)
            for j, w in each.items()
        ):
            zero = [{j: Fraction(0) for j, height in enumerate(h) if height == max(h)} for h in heights]
            return Optimum(x, [a | b for a, b in zip(zero, shares, strict=True)])
    return None


def _optimum(quadratic: Quadratic, kinks: list[Kink]) -> Optimum | None:
    patterns: list[bytes] = []
    with np.errstate(all="ignore"):
        for near, weights in _rounded_off(quadratic, kinks):
            patterns.append((weights > 1e-5).tobytes())
            steady = patterns[-2:] == patterns[-1:] * 2 and patterns.count(patterns[-1]) in (2, 5)
            if steady and (found := _verified(quadratic, kinks, near, weights)):
                return found
    return None


def _value(quadratic: Quadratic, kinks: list[Kink], x: Row) -> Fraction:
    return quadratic.at(x) + sum(max(kink.heights(x)) for kink in kinks)


def _second_minimiser(
    context: ProofContext, quadratic: Quadratic, kinks: list[Kink], best: Optimum
) -> Row | None:
    """Every minimiser keeps the quadratic's gradient, and stays on each piece that has weight."""
    size, level, limits = len(best.x), list(quadratic.hessian), list[Row]()
    for kink, shares in zip(kinks, best.shares, strict=True):
        first = kink.pieces[max(shares, key=shares.__getitem__)]
        for j, share in shares.items():
            (level if share else limits).append(
                [a - b for a, b in zip(kink.pieces[j], first[:size], strict=False)]
            )
    direction = direction_in_cone(level, limits, size, preferred=best.x)
    if direction is None:
        return None
    value = _value(quadratic, kinks, best.x)
    for power in range(200):
        other = [x + d / 2**power for x, d in zip(best.x, direction, strict=True)]
        if _value(quadratic, kinks, other) == value and context.objective.contains(other):
            return other
    raise GaveUp("a level direction led to no second minimiser")


@dataclass(frozen=True)
class BalancedSlopes(Certificate):
    """At the optimum, zero is a subgradient. `other` is a second minimiser."""

    kinks: list[Kink]
    optimum: Optimum
    other: Row | None

    def write(self, page: ProofWriter) -> Remark | None:
        best, has_own = self.finding.best[0], has_kinks(self.context.formula)
        page.say("kinks.convex" if has_own else "kinks.convex-quadratic")
        page.say("kinks.condition" if has_own else "kinks.condition-bounds")
        page.add(page.state_all(best.coordinates))
        _write_balance(page, self.kinks, self.optimum)
        family = None
        if self.other:
            first, second = (page.located(list(map(page.answer, x))) for x in (self.optimum.x, self.other))
            family = remark("family.flat", first=first, second=second)
        page.say("kinks.flat" if family else "kinks.unique", family=family or "")
        page.conclude(best)
        return family


def by_subgradient(context: ProofContext) -> Certificate:
    objective = context.objective
    if any(objective.conditions) or not objective.has_exact_bounds or len(context.variables) > MOST_VARIABLES:
        raise GaveUp("it has a hole, an irrational bound or too many variables")
    quadratic, own, constant = _read(context)
    steepest = max(
        abs(entry)
        for row in (*quadratic.rows, *(p for kink in own for p in kink.pieces), [Fraction(1)])
        for entry in row
    )
    for penalty in PENALTIES if context.problem.domain else PENALTIES[:1]:
        kinks = [*own, *_bounds(context, penalty * steepest)]
        if kinks and (best := _optimum(quadratic, kinks)) and context.objective.contains(best.x):
            break
    else:
        raise GaveUp("smoothing did not show which kinks the minimum sits on")
    other = _second_minimiser(context, quadratic, kinks, best)
    value = Value(context.sign * (_value(quadratic, kinks, best.x) + constant.amount), constant.exact)
    minimiser = Point("global", tuple(map(exactly, best.x)), Answer(value))
    return BalancedSlopes(
        context, context.found("global", [minimiser], infinite=bool(other)), kinks, best, other
    )


def _write_balance(page: ProofWriter, kinks: list[Kink], best: Optimum) -> None:
    """The slope that each kink supplies at the minimiser, and that of everything else."""
    size = len(best.x)
    sitting = [(kink, shares) for kink, shares in zip(kinks, best.shares, strict=True) if len(shares) > 1]
    slopes = [
        [
            page.sign * sum((w * kink.pieces[j][n] for j, w in shares.items()), Fraction(0))
            for n in range(size)
        ]
        for kink, shares in sitting
    ]
    if not sitting:
        return page.say("kinks.smooth-here")
    if len(sitting) > MOST_SHOWN or size > MOST_SHOWN:
        return page.say("kinks.balance-unshown", count=len(sitting))
    rest = [-sum(column, Fraction(0)) for column in zip(*slopes, strict=True)]
    names = [remark("kinks.rest"), *(kink.name for kink, _ in sitting)]
    rows = tuple(
        (name, *(page.cell(page.answer(s)) for s in row))
        for name, row in zip(names, [rest, *slopes], strict=True)
    )
    page.say("kinks.balance")
    header = (remark("table.part"), *(remark("table.slope-in", name=x) for x in page.variables))
    return page.add(Grid(remark("table.balance"), header, rows, (remark("table.sum"), *[ZERO] * size)))

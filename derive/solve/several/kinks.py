"""A convex quadratic plus kinks (lasso, hinge, absolute error), or within bounds, solved exactly.

Rounding the kinks off shows which of them the minimum sits on. That makes the conditions for a minimum
linear, and they are then solved and verified in fractions.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from derive.notation.algebra import add, multiply, negate
from derive.notation.evaluate import Value, evaluate
from derive.notation.functions import has_kinks
from derive.notation.measure import width
from derive.notation.numbers import fraction
from derive.notation.tree import ONE, ZERO, Call, Neg, Node, Sum, relation
from derive.solve import linear
from derive.solve.cones import direction_in_cone
from derive.solve.forms import Quadratic, read_quadratic
from derive.solve.formula import Undecided, at_row, rational, smaller_problem, summands, weighted
from derive.solve.linear import Row, dot
from derive.solve.numeric.floats import Array
from derive.solve.numeric.newton import newton_step
from derive.solve.page import Page, remark
from derive.solve.result import Point, Solution
from derive.solve.several.curvature import terms
from derive.solve.several.study import Study
from derive.steps.working import Grid, Inline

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


def _pieces(node: Node, study: Study) -> list[Row]:
    size = len(study.variables)
    total = [[Fraction(0)] * (size + 1)]
    for weight, part in summands(node, study.variables):
        if (scale := rational(weight)) is None:
            raise Undecided
        match part:
            case _ if part == ONE or part in study.variables or not scale:
                place = study.variables.index(part) if part in study.variables else size
                options = [[scale * entry for entry in linear.unit(size + 1, place)]]
            case Call("abs" | "relu" | "max" | "min" as function, args) if (scale < 0) == (function == "min"):
                args += (Neg(args[0]),) if function == "abs" else (ZERO,) if function == "relu" else ()
                options = [
                    piece for arg in args for piece in _pieces(multiply([fraction(scale), arg]), study)
                ]
            case _:
                raise Undecided
        total = [[a + b for a, b in zip(*pair, strict=True)] for pair in product(total, options)]
        if len(total) > MOST_PIECES:
            raise Undecided
    return [list(piece) for piece in dict.fromkeys(map(tuple, total))]


def _read(study: Study, page: Page) -> tuple[Quadratic, list[Kink], Value]:
    """The smooth terms, the kinked ones, and the constant, which may be irrational."""
    problem, smooth, kinks, constant = study.problem, list[Node](), [], list[Node]()
    for weight, part, summed in terms(study.land.formula, study.variables):
        term = multiply([weight, part])
        if not has_kinks(part):
            (constant if part == ONE else smooth).append(Sum(term) if summed else term)
        elif not summed:
            typed = weighted(negate(weight) if problem.maximize else weight, part)
            kinks.append(
                Kink(typed if width(typed) <= WIDEST_TERM else remark("kinks.term"), _pieces(term, study))
            )
        elif problem.rows > MOST_KINKS:
            raise Undecided
        else:
            rows = range(problem.rows)
            kinks += [
                Kink(remark("kinks.row", row=row + 1), _pieces(at_row(problem, term, row), study))
                for row in rows
            ]
    quadratic = read_quadratic(smaller_problem(problem, page.label, add(smooth), study.variables))
    if not quadratic or not quadratic.sums.exact or linear.curvature(quadratic.hessian).falling:
        raise Undecided
    return quadratic, kinks, evaluate(add(constant), problem.bindings)


def _bounds(study: Study, penalty: Fraction) -> Iterator[Kink]:
    """A steep enough kink does the work of a bound."""
    size = len(study.variables)
    for place, (x, bounds) in enumerate(study.land.region.items()):
        for end, side in ((bounds.low, -1), (bounds.high, 1)):
            if end:
                beyond = [side * penalty * entry for entry in (*linear.unit(size, place), -end.amount)]
                name = remark("kinks.bound", bound=relation(x, "≤" if side > 0 else "≥", end.written))
                yield Kink(name, [[Fraction(0)] * (size + 1), beyond])


def _units(table: Array, bend: Array) -> Array:
    """A unit for each variable in which the slopes are within a factor of 1,000 of the offsets."""
    sizes = np.abs(np.where(np.isfinite(table), table, 0)).max(axis=(0, 1))
    height = sizes[-1] or 1
    slopes = np.maximum(sizes[:-1], np.sqrt(np.diag(bend) * height))
    units: Array = 1000.0 ** np.trunc(np.log10(height / np.where(slopes > 0, slopes, height)) / 3)
    return units


def _rounded_off(quadratic: Quadratic, kinks: list[Kink]) -> Iterator[tuple[Array, Array]]:
    """The minimiser and each piece's weight, as the corners are rounded less and less."""
    size, depth = len(quadratic.pull), max(len(kink.pieces) for kink in kinks)
    table = np.zeros((len(kinks), depth, size + 1))
    table[:, :, size] = -np.inf
    for place, kink in enumerate(kinks):
        table[place, : len(kink.pieces)] = kink.pieces
    bend, pull, x = np.array(quadratic.hessian, float), np.array(quadratic.pull, float), np.zeros(size)
    units = _units(table, bend)
    table[:, :, :size] *= units
    slopes, offsets = table[:, :, :size], table[:, :, size]
    bend, pull = bend * units * units[:, None], pull * units
    # A pull towards the origin that fades with the blur picks small numbers out of a flat region.
    leash = np.eye(size) * 1e-3

    def softened(x: Array, blur: float) -> tuple[float, Array]:
        heights = slopes @ x + offsets
        top = heights.max(axis=1, keepdims=True)
        weights = np.exp((heights - top) / blur)
        totals = weights.sum(axis=1, keepdims=True)
        return x @ (bend + blur * leash) @ x / 2 - pull @ x + (
            top + blur * np.log(totals)
        ).sum(), weights / totals

    scale = max(np.abs(table[np.isfinite(table)]).max(), 1e-100)
    for blur in scale * 0.25 ** np.arange(-2, 24):
        for _ in range(25):
            value, weights = softened(x, blur)
            means = np.einsum("kj,kjn->kn", weights, slopes)
            spread = ((slopes - means[:, None]) * np.sqrt(weights / blur)[:, :, None]).reshape(-1, size)
            gradient = (bend + blur * leash) @ x - pull + means.sum(axis=0)
            step = newton_step(
                gradient,
                bend + blur * leash + spread.T @ spread + np.eye(size) * 1e-10 * scale,
                downhill=True,
            )
            if not -gradient @ step > 1e-9 * blur:
                break
            strides = (
                stride for stride in 0.25 ** np.arange(30) if softened(x + stride * step, blur)[0] < value
            )
            if not (stride := next(strides, 0)):
                break
            x = x + stride * step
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
        [*quadratic.hessian[n], *(gap[n] for gap in gaps), quadratic.pull[n] - drift[n]] for n in range(size)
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


def _second_minimiser(study: Study, quadratic: Quadratic, kinks: list[Kink], best: Optimum) -> Row | None:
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
        if _value(quadratic, kinks, other) == value and study.land.contains(other):
            return other
    raise Undecided


def by_subgradient(study: Study) -> Solution:
    if (
        not (has_kinks(study.formula) or study.problem.domain)
        or any(study.land.conditions)
        or not study.land.has_exact_bounds
        or len(study.variables) > MOST_VARIABLES
    ):
        raise Undecided
    page = Page(study.problem)
    quadratic, own, constant = _read(study, page)
    steepest = max(
        abs(entry)
        for row in (*quadratic.rows, *(p for kink in own for p in kink.pieces), [Fraction(1)])
        for entry in row
    )
    for penalty in PENALTIES if study.problem.domain else PENALTIES[:1]:
        kinks = [*own, *_bounds(study, penalty * steepest)]
        if kinks and (best := _optimum(quadratic, kinks)) and study.land.contains(best.x):
            break
    else:
        raise Undecided
    other = _second_minimiser(study, quadratic, kinks, best)
    place = tuple(page.answer(x) for x in best.x)
    value = page.answer(
        Value(page.sign * (_value(quadratic, kinks, best.x) + constant.amount), constant.exact)
    )
    page.say("kinks.convex" if own else "kinks.convex-quadratic")
    page.say("kinks.condition" if own else "kinks.condition-bounds")
    page.add(page.state_all(place))
    _write_balance(page, kinks, best)
    family = None
    if other:
        ends = tuple(page.located([page.answer(x) for x in each]) for each in (best.x, other))
        family = remark("family.flat", first=ends[0], second=ends[1])
    page.say("kinks.flat" if family else "kinks.unique", family=family or "")
    return page.conclude([Point("global", place, value)], family)


def _write_balance(page: Page, kinks: list[Kink], best: Optimum) -> None:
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

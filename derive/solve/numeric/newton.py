"""Finding a stationary point in floats, proving that one is really there, and polishing its digits."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from derive.notation.evaluate import Undefined, Value
from derive.notation.numbers import magnitude, round_half_away
from derive.notation.tree import Node
from derive.solve.numeric.floats import Array, to_float
from derive.solve.numeric.intervals import ROUNDING, TINY, Interval
from derive.solve.numeric.landscape import Landscape
from derive.solve.result import Answer, Point, Role

MOST_STEPS = 80
DIGITS, FEWER_DIGITS, FLOAT_DIGITS = 56, 32, 15
# The costs, in operations, up to which exact arithmetic polishes to each number of digits.
CHEAP, AFFORDABLE = 3_000, 40_000
_STRIDES = np.array([1, 2, *0.25 ** np.arange(0.5, 16)])


def newton_step(gradient: Array, hessian: Array, downhill: bool) -> Array:
    """A step that ignores flat directions. With `downhill` it also turns away from a saddle."""
    scale = np.sqrt(np.abs(np.diag(hessian)))
    scale = np.where(scale > 1e-12 * scale.max(initial=0), scale, scale.max(initial=0) or 1)
    bends, axes = np.linalg.eigh(hessian / scale[:, None] / scale)
    floor = max(np.abs(bends).max(initial=0) * 1e-14, 1e-12 * downhill, TINY)
    bends = np.maximum(np.abs(bends), floor) if downhill else np.where(np.abs(bends) > floor, bends, np.inf)
    step: Array = -(axes @ (axes.T @ (gradient / scale) / bends)) / scale
    return step


def rates_of_change(land: Landscape, nodes: Sequence[Node], point: Array) -> tuple[Array, Array]:
    """The nodes' values, and their Jacobian by differences, which is good enough to steer a search."""
    steps = np.diag(1e-6 * (1 + np.abs(point)))
    table = land.floats(nodes, np.concatenate([point[None], point + steps, point - steps]))
    ahead, behind = np.split(table[1:], 2)
    with np.errstate(invalid="ignore"):
        return table[0], (ahead - behind).T / (2 * np.diag(steps))


def free_at(land: Landscape, point: Array, gradient: Array) -> Array:
    """The variables that are not pressed against a bound."""
    free: Array = ~(((point <= land.low) & (gradient > 0)) | ((point >= land.high) & (gradient < 0)))
    return free


def settle(land: Landscape, start: Array, downhill: bool = True, steps: int = MOST_STEPS) -> Array:
    """Newton's method, downhill or to any stationary point. It returns where it stopped."""
    point = np.array(start, float)
    strides = _STRIDES if land.cost < AFFORDABLE else _STRIDES[[0, 2, 4, 8]]
    with np.errstate(all="ignore"):
        value = land.values(point[None])[0]
        for _ in range(steps):
            gradient, hessian = land.derivatives(point)
            if not (np.isfinite(gradient).all() and np.isfinite(hessian).all()):
                break
            free, step = free_at(land, point, gradient), np.zeros(len(point))
            step[free] = newton_step(gradient[free], hessian[np.ix_(free, free)], downhill)
            step /= max(1, np.abs(step).max() / (1e3 * (1 + np.abs(point).max())))
            trials = np.clip(point + strides[:, None] * step, land.low, land.high)
            best = 0
            if downhill:
                # Where values are dear, shorter steps are tried only if the whole one fails.
                values = land.values(trials[:1] if land.cost >= AFFORDABLE else trials)
                if len(values) == 1 and not values[0] <= value + 1e-14 * abs(value):
                    values = land.values(trials)
                slack = 1e-14 * abs(value)
                best = 0 if values[0] <= values.min() + slack else int(values.argmin())
                if not values[best] <= value + slack:
                    break
                value = values[best]
            point, moved = trials[best], np.abs(trials[best] - point)
            if (moved <= 1e-13 * np.abs(point) + 1e-18 * np.abs(point).max() + 1e-40).all():
                break
    return point


def _enclosed(land: Landscape, low: Array, high: Array) -> tuple[Interval, Interval] | None:
    """The gradient and Hessian over a box, if the objective is smooth there."""
    count, intervals = len(low), land.intervals(low[None], high[None])
    parts = [intervals(node) for node in (land.formula, *land.slopes, *land.curvatures)][1:]
    if np.any(intervals.rough):
        return None
    lows, highs = np.array([[np.min(p.low) for p in parts], [np.max(p.high) for p in parts]])
    shape = (count, count)
    return Interval(lows[:count], highs[:count]), Interval(
        lows[count:].reshape(shape), highs[count:].reshape(shape)
    )


class Basin:
    """The contraction argument about one point, in coordinates that make the Hessian there diagonal ±1."""

    def __init__(self, land: Landscape, point: Array) -> None:
        self.land, self.point = land, point
        self.gradient, hessian = land.derivatives(point)
        self.free = free_at(land, point, self.gradient)
        self.block = np.ix_(self.free, self.free)
        self.valid = bool(np.isfinite(hessian).all() and np.isfinite(self.gradient).all())
        if self.valid:
            scale = np.sqrt(np.abs(np.diag(hessian[self.block])))
            scale = np.where(scale > 1e-100, scale, 1)
            self.bends, axes = np.linalg.eigh(hessian[self.block] / scale[:, None] / scale)
            self.valid = bool((np.abs(self.bends) > 1e-14).all())
            self.frame = axes / scale[:, None] / np.sqrt(np.abs(self.bends) + TINY)

    def holds_alone(self, reach: Array) -> bool:
        """Whether the Hessian keeps its signs, and each bound keeps pressing, within `reach` of the point."""
        land, frame = self.land, np.abs(self.frame)
        box = Interval.around(self.point - reach, self.point + reach)
        found = _enclosed(land, np.maximum(box.low, land.low), np.minimum(box.high, land.high))
        if not found or found[0].has_zero[~self.free].any():
            return False
        low, high = found[1].low[self.block], found[1].high[self.block]
        with np.errstate(all="ignore"):
            middle = (low + high) / 2
            doubt = (high - low) / 2 + 2 * len(low) * ROUNDING * np.abs(middle)
            off = (
                np.abs(self.frame.T @ middle @ self.frame - np.diag(np.sign(self.bends)))
                + frame.T @ doubt @ frame
            )
        return bool((off.sum(axis=1) < 0.7).all())

    def reach(self) -> Array:
        """How far the stationary point can lie from this one, if the Hessian keeps its signs that far."""
        intervals = self.land.intervals(self.point[None], self.point[None])
        slopes = np.array([np.max(intervals(slope).size.high) for slope in self.land.slopes])
        reach = np.full(len(self.point), 0 if np.isfinite(slopes).all() else np.inf, float)
        if np.isfinite(slopes).all():
            residual = (np.abs(self.frame).T @ slopes[self.free]).max(initial=0)
            reach[self.free] = np.abs(self.frame).sum(axis=1) * (4 * residual + TINY)
        return reach

    def role(self) -> Role | None:
        """What kind of point is proved to lie within rounding distance, if one is."""
        if not self.valid:
            return None
        reach = self.reach()
        room = np.minimum(self.point - self.land.low, self.land.high - self.point)
        close = (reach <= 1e-5 * (1 + np.abs(self.point).max())) & (reach <= room)
        if not (close.all() and self.holds_alone(reach)):
            return None
        if (self.bends > 0).all():
            return "local"
        return None if not self.free.all() else "opposite" if (self.bends < 0).all() else "saddle"


def polished(land: Landscape, point: Array, role: Role) -> Point | None:
    """The stationary point beside `point`, exactly if it is a simple fraction. None on an open bound."""
    gradient, hessian = land.derivatives(point)
    free = free_at(land, point, gradient)
    places = np.flatnonzero(free).tolist()
    exact = [Fraction(float(x)) for x in point]
    for k, bounds in enumerate(land.region.values()):
        if not free[k] and (end := bounds.low if point[k] <= land.low[k] else bounds.high):
            exact[k] = end.amount
    work = land.cost * len(point)
    digits = DIGITS if work <= CHEAP else FEWER_DIGITS if work <= AFFORDABLE else FLOAT_DIGITS
    if not land.contains(exact):
        return None
    if digits == FLOAT_DIGITS:
        return _in_floats(land, point, exact, role)
    try:
        for _ in range(digits // 3):
            slopes = np.array([to_float(land.exact(land.slopes[k], exact).amount) for k in places])
            steps = newton_step(slopes, hessian[np.ix_(free, free)], downhill=False)
            for k, step in zip(places, steps, strict=True):
                exact[k] += Fraction(float(step))
            if np.abs(steps).max(initial=0) <= 10.0 ** (6 - digits) * (np.abs(point).max() + 1e-20):
                break
        else:
            return None
        values = _simplest(land, exact, places, digits)
        amount, whole = land.exact(land.objective, [value.amount for value in values])
    except Undefined:
        return None
    whole &= all(value.exact for value in values)
    noise = min(1, np.abs(hessian).max()) / 10**digits
    amount = amount if whole or abs(amount) > noise else Fraction(0)
    return Point(role, tuple(map(Answer, values)), Answer(Value(amount, whole)))


def _in_floats(land: Landscape, point: Array, exact: list[Fraction], role: Role) -> Point:
    """A number that rounding cannot tell from zero is given as zero."""
    basin, ends = Basin(land, point), land.intervals(point[None], point[None])(land.formula)
    reach = basin.reach() if basin.valid else np.zeros(len(point))
    place = (
        Value(Fraction(0) if abs(x) < doubt else x, not free and land.has_exact_bounds)
        for x, doubt, free in zip(exact, reach, basin.free, strict=True)
    )
    value = 0 if ends.has_zero else land.sign * float(land.values(point[None])[0])
    return Point(role, tuple(map(Answer, place)), Answer(Value(Fraction(value), False)))


def _simplest(land: Landscape, point: Sequence[Fraction], places: list[int], digits: int) -> list[Value]:
    """The point without the digits that depend on the machine's floats."""
    scale = max(*map(abs, point), Fraction(1, 10**10))
    simple = [x.limit_denominator(10_000) if k in places else x for k, x in enumerate(point)]
    close = [abs(a - b) * 10 ** (digits - 6) <= scale for a, b in zip(point, simple, strict=True)]
    if all(close) and all(land.exact(land.slopes[k], simple) == Value(Fraction(0)) for k in places):
        return [Value(x, land.has_exact_bounds) for x in simple]
    rounded = [round_half_away(x, digits - 2 - magnitude(scale)) for x in point]
    return [
        Value(simple[k] if close[k] else x, k not in places and land.has_exact_bounds)
        for k, x in enumerate(rounded)
    ]


def certified(land: Landscape, start: Array, downhill: bool = True, steps: int = MOST_STEPS) -> Point | None:
    """The point that Newton's method reaches from `start`, if it can be proved to be one."""
    point = settle(land, start, downhill, steps)
    role = Basin(land, point).role()
    return polished(land, point, role) if role else None


def location(point: Point) -> Array:
    return np.array([to_float(coordinate.value.amount) for coordinate in point.coordinates])

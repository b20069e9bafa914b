"""Numerical searches that prove no global claim: local minima to report, and an audit of each verdict."""

from fractions import Fraction

import numpy as np

from derive.notation.evaluate import Undefined
from derive.solve.numeric.floats import to_float
from derive.solve.numeric.landscape import Landscape
from derive.solve.numeric.newton import certified, location
from derive.solve.result import Point, Solution

MOST_VARIABLES, MOST_STARTS, MOST_WORK = 12, 8, 10_000
AUDIT_POINTS, AUDIT_WORK = 1_500, 1_500_000


def local_minima(land: Landscape) -> list[Point]:
    """Each is certified, but the list need not be complete."""
    size = len(land.variables)
    count = min(
        MOST_STARTS, MOST_WORK // (size**2 * (land.cost // max(land.problem.rows, 1) + land.cost // 500) * 2)
    )
    found: dict[tuple[float, ...], Point] = {}
    starts = land.starts(count)
    for start in starts[land.values(starts) < np.inf] if len(starts) and size <= MOST_VARIABLES else ():
        if (point := certified(land, start, steps=40)) and point.role == "local":
            found.setdefault(tuple(location(point).round(9) + 0), point)
    sign = land.sign
    return sorted(
        found.values(),
        key=lambda point: (round(sign * point.value.value.amount, 12), location(point).tolist()),
    )


def is_refuted(land: Landscape, solution: Solution) -> bool:
    """Whether a claimed minimum is beaten at a sample point, or lies outside the domain."""
    if solution.kind != "global":
        return False
    if not all(
        land.contains([c.value.amount for c in p.coordinates])
        for p in solution.best
        if all(c.value.exact for c in p.coordinates)
    ):
        return True
    count = min(AUDIT_POINTS, AUDIT_WORK // land.cost)
    least = solution.best[0].value.value.amount * land.sign
    if count < 10:
        return False
    points = land.starts(count)
    points[::3] = location(solution.best[0]) + points[::3] / 50
    values = land.values(points)
    if not values.min() < to_float(least) - 1e-9 * (1 + abs(to_float(least))):
        return False
    try:
        lowest = [Fraction(x) for x in points[values.argmin()]]
        return (
            land.contains(lowest)
            and land.exact(land.formula, lowest).amount < least - (1 + abs(least)) / 10**12
        )
    except Undefined:
        return False

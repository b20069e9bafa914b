"""The stationary point or minimiser that a descent has come closest to."""

import math
from collections.abc import Sequence

from derive.problem.model import Problem
from derive.solve.result import Point, Solution


def nearest_point(problem: Problem, solution: Solution, point: Sequence[float]) -> Point | None:
    def distance(each: Point) -> float:
        return math.dist(point, [float(c.value.amount) for c in each.coordinates])

    return min(solution.points, key=distance, default=None)

"""Whether a narrow valley is what holds a run back, and whether scaling the data would widen it."""

import math
from dataclasses import dataclass

import numpy as np

from derive.descend.curvature import QuadraticCurvature, curvature_at_minimum, quadratic_curvature
from derive.descend.objective import Position
from derive.descend.run import Iterate, Run
from derive.notation.evaluate import Undefined
from derive.notation.tree import Mul, Name, strip_brackets, walk
from derive.problem.model import Problem

ILL_CONDITIONED = 100
MUCH = 10


@dataclass(frozen=True)
class Valley:
    curvature: QuadraticCurvature
    unscaled: Name | None
    """The column that is furthest from unit size, if standardising the columns would help much."""


def valley_at(run: Run, iterate: Iterate, minimum: Position) -> Valley | None:
    """The valley, if at this iterate the run lies on its floor with the way along it still to go."""
    surface = run.updater.surface
    curvature = (
        None if run.rule.rescales else quadratic_curvature(surface) or curvature_at_minimum(surface, minimum)
    )
    if not curvature or curvature.condition < ILL_CONDITIONED:
        return None
    largest, point = float(curvature.largest), [*map(float, iterate.point)]
    try:
        slope = math.hypot(*surface.gradient(point))
        across = float(np.abs(np.linalg.eigvalsh(np.array(surface.hessian(point), float))).max())
        if _never_meets_the_walls(run, minimum):
            return None
    except (Undefined, OverflowError):
        return None
    # A plateau has a gentle slope too, but no walls.
    on_floor = slope < largest * math.dist(point, minimum) / (2 * MUCH) and across > largest / MUCH
    return Valley(curvature, _unscaled(surface.problem, curvature)) if on_floor else None


def _never_meets_the_walls(run: Run, minimum: Position) -> bool:
    """Whether the first gradient points straight along the floor. Then no rate need be safe across it."""
    start = [*map(float, run.path[0].point)]
    gradient, error = run.updater.surface.gradient(start), np.subtract(start, np.array(minimum, float))
    along = abs(float(np.array(gradient, float) @ error))
    return math.isclose(along, math.hypot(*gradient) * math.hypot(*error), rel_tol=1e-12)


def _unscaled(problem: Problem, curvature: QuadraticCurvature) -> Name | None:
    """Standardising a feature is a change of its weight and of the intercept, so try that change."""
    hessian, weights = np.array(curvature.matrix, float), _weights(problem)
    others = [j for j in range(len(hessian)) if j not in weights.values() and hessian[j, j]]
    change, sizes = np.eye(len(hessian)), {}
    for name, j in weights.items():
        values = problem.columns[name].values
        mean, spread = float(values.mean()), float(values.std())
        if not spread:
            continue
        sizes[name] = float(abs(values).mean())
        change[j, j] = 1 / spread
        intercepts = [i for i in others if abs(hessian[i, j] / hessian[i, i] - mean) < spread]
        if not intercepts:
            return None
        change[intercepts[0], j] = -mean / spread
    eigenvalues = np.linalg.eigvalsh(change.T @ hessian @ change)
    if not sizes or eigenvalues[-1] * MUCH > eigenvalues[0] * float(curvature.condition):
        return None
    return max(sizes, key=lambda name: abs(math.log(sizes[name])))


def _weights(problem: Problem) -> dict[Name, int]:
    """Each column that is multiplied by one variable and nothing else, with that variable's position."""
    products = (
        {*map(strip_brackets, part.factors)} for part in walk(problem.inlined) if isinstance(part, Mul)
    )
    return {
        column: position
        for factors in products
        for position, variable in enumerate(problem.variables)
        if variable in factors
        for column in problem.columns
        if factors == {column, variable}
    }

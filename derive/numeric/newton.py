"""Newton's method and its relatives, which differ only in the step that they propose."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from derive.numeric.compiler import Array

MOST_STEPS = 80
STRIDES = np.array([1, 2, *0.25 ** np.arange(0.5, 16)])
_SAME_HEIGHT = 1e-14


class Backtracking(NamedTuple):
    """Takes the stride at which `heights`, a function of many points at once, is lowest."""

    heights: Callable[[Array], Array]
    strides: Array = STRIDES
    whole_step_first: bool = False
    """Where heights are dear, the other strides are tried only if the whole step fails."""


class NewtonEnd(NamedTuple):
    point: Array
    has_converged: bool


def newton(
    start: Array,
    step_at: Callable[[Array], Array | None],
    search: Backtracking | None = None,
    bounds: tuple[Array, Array] | None = None,
    steps: int = MOST_STEPS,
    tolerance: float = 1e-13,
) -> NewtonEnd:
    """Goes on until the point stands still, `step_at` gives None, or no stride goes downhill.

    The point may hold floats or fractions.
    """
    point, strides = start, search.strides if search else np.ones(1, int)
    with np.errstate(all="ignore"):
        height = search.heights(point[None])[0] if search else 0.0
        for _ in range(steps):
            if (step := step_at(point)) is None:
                break
            trials, best = point + strides[:, None] * step, 0
            trials = np.clip(trials, *bounds) if bounds else trials
            if search:
                if (found := _lowest(search, trials, height)) is None:
                    break
                best, height = found
            point, moved = trials[best], np.abs(trials[best] - point)
            if (moved <= tolerance * (np.abs(point) + 1e-5 * np.abs(point).max() + 1e-27)).all():
                return NewtonEnd(point, True)
    return NewtonEnd(point, False)


def _lowest(search: Backtracking, trials: Array, height: float) -> tuple[int, float] | None:
    slack = _SAME_HEIGHT * abs(height)
    if search.whole_step_first and (first := search.heights(trials[:1])[0]) <= height + slack:
        return 0, first
    heights = search.heights(trials)
    best = 0 if heights[0] <= heights.min() + slack else int(heights.argmin())
    return (best, heights[best]) if heights[best] <= height + slack else None


def newton_step(gradient: Array, hessian: Array, downhill: bool) -> Array:
    """A step that ignores flat directions. With `downhill` it also turns away from a saddle."""
    scale = np.sqrt(np.abs(np.diag(hessian)))
    scale = np.where(scale > 1e-12 * scale.max(initial=0), scale, scale.max(initial=0) or 1)
    eigenvalues, axes = np.linalg.eigh(hessian / scale[:, None] / scale)
    sizes = np.abs(eigenvalues)
    floor = max(sizes.max(initial=0) * 1e-14, 1e-12 if downhill else 1e-300)
    curvatures = np.maximum(sizes, floor) if downhill else np.where(sizes > floor, eigenvalues, np.inf)
    step: Array = -(axes @ (axes.T @ (gradient / scale) / curvatures)) / scale
    return step


def with_jacobian(values_at: Callable[[Array], Array], point: Array) -> tuple[Array, Array] | None:
    """Some functions' values and their central differences, if all are finite. That can steer a search.

    `values_at` takes a row for each point, and gives one.
    """
    steps = np.diag(1e-6 * (1 + np.abs(point)))
    table = values_at(np.concatenate([point[None], point + steps, point - steps]))
    if not np.isfinite(table).all():
        return None
    ahead, behind = np.split(table[1:], 2)
    return table[0], (ahead - behind).T / (2 * np.diag(steps))

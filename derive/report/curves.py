"""Sampling a function so that straight lines between the samples are a true picture of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from derive.numeric.compiler import Array

Graph = Callable[[Array], Array]
TOLERANCE = 0.002
"""How far a line may stray from the curve, as a share of the frame's height."""
SPLIT = 0.45
"""Off centre, so that a wave is unlikely to be met at the same phase each time."""
MOST_SPLITS, MOST_GROWTH = 24, 40
FINE_POINTS, ZOOMS = 4001, 20
APPROACH = (1e-2, 1e-3, 1e-4)
"""Distances from a pole, as shares of the gap between samples."""


class Curve(NamedTuple):
    """`y` is NaN at each break. It `has_gaps` if a stretch changes too fast to be drawn."""

    x: Array
    y: Array
    has_gaps: bool


def zeros_of(functions: Sequence[Graph], across: tuple[float, float]) -> Array:
    """Where any of the functions crosses or touches 0, by zooming in on each dip in its size."""
    x, found = np.linspace(*across, FINE_POINTS), [np.empty(0)]
    for function in functions:
        size = _size(function, x)
        dips = np.flatnonzero((size[1:-1] < size[:-2]) & (size[1:-1] <= size[2:])) + 1
        if not dips.size:
            continue
        best, reach = x[dips], x[1] - x[0]
        for _ in range(ZOOMS):
            tried = best[:, None] + reach * np.linspace(-1, 1, 11)
            best, reach = tried[np.arange(len(best)), _size(function, tried).argmin(axis=1)], reach / 5
        found.append(best[_size(function, best) <= 1e-4 * np.maximum(size[dips - 1], size[dips + 1])])
    zeros = np.sort(np.concatenate(found))
    return np.compress(np.diff(zeros, prepend=-np.inf) > 1e-3 * (x[1] - x[0]), zeros)


def _size(function: Graph, x: Array) -> Array:
    size = abs(function(x))
    return np.where(np.isnan(size), np.inf, size)


def traced(
    function: Graph,
    x: Array,
    frame: tuple[float, float],
    holes: Sequence[float] | Array = (),
    precisely: Graph | None = None,
) -> Curve:
    """The curve through `x`, by adaptive subdivision. It leaves the frame at each hole that is a pole.

    `precisely` is the function in wider arithmetic, as floats can make a mere hole look like a pole.
    """
    low, high = frame
    below, above = low - 5 * (high - low), high + 5 * (high - low)
    gap, holes = (x[-1] - x[0]) / len(x), np.array(holes, float)
    precisely = precisely or function
    is_close = np.diff(holes) < gap
    crowd = holes[1:-1][is_close[:-1] & is_close[1:]]
    at_poles: dict[float, float] = {}
    for hole in holes[_distance(holes, crowd) > gap]:
        for side in (-gap, gap):
            near = hole + side * np.array(APPROACH)
            if way := _way_to_infinity(precisely(near)):
                at_poles |= {hole: np.nan, near[-1]: above if way > 0 else below}
    x = x[_distance(x, np.sort([*at_poles])) > gap * APPROACH[0]]
    y, is_at_hole = function(x), _distance(x, holes) < gap * APPROACH[0]
    y[is_at_hole] = precisely(x[is_at_hole])
    x, order = np.unique([*x, *at_poles], return_index=True)
    y = np.array([*y, *at_poles.values()])[order].clip(below, above)
    x, y, unsure = _subdivided(function, x, y, (below, above), frame)
    # What is still unsure is a jump if it is very short. Near the rest, a line is true only by chance.
    too_fast = np.sort([*crowd, *x[:-1][unsure & (np.diff(x) > gap * APPROACH[-1])]])
    y[_distance(x, too_fast) < 2 * gap] = np.nan
    breaks = np.flatnonzero(unsure) + 1
    return Curve(np.insert(x, breaks, x[breaks]), np.insert(y, breaks, np.nan), bool(too_fast.size))


def _distance(x: Array, places: Array) -> Array:
    """From each x to the nearest of some sorted places."""
    places = np.array([-np.inf, *places, np.inf])
    after = np.searchsorted(places, x)
    return np.asarray(np.minimum(x - places[after - 1], places[after] - x))


def _way_to_infinity(heights: Array) -> int:
    """1 or -1 if the heights grow as fast as a logarithm's do towards 0, and otherwise 0."""
    first, second = np.diff(heights)
    is_growing = first * second > 0 and abs(second) > max(0.9 * abs(first), 1e-12 * abs(heights[-1]))
    return int(np.sign(second)) if is_growing else 0


def _subdivided(
    function: Graph, x: Array, y: Array, limits: tuple[float, float], frame: tuple[float, float]
) -> tuple[Array, Array, NDArray[np.bool_]]:
    """More samples where a line strays from the curve, and for each line whether it may still do so."""
    unsure, most = np.isfinite(y[:-1] + y[1:]), MOST_GROWTH * len(x)
    low, high = frame
    for _ in range(MOST_SPLITS):
        at = np.flatnonzero(unsure)
        if not at.size or len(x) + at.size > most:
            break
        inner = x[at] + SPLIT * (x[at + 1] - x[at])
        heights = function(inner).clip(*limits)
        line = y[at] + SPLIT * (y[at + 1] - y[at])
        three = np.array([y[at], heights, y[at + 1]])
        is_hidden = (three > high).all(axis=0) | (three < low).all(axis=0)
        strays = ~(abs(heights - line) <= TOLERANCE * (high - low)) & ~is_hidden
        unsure[at] = strays & np.isfinite(heights)
        at = at[strays]
        x, y = np.insert(x, at + 1, inner[strays]), np.insert(y, at + 1, heights[strays])
        unsure = np.insert(unsure, at + 1, unsure[at])
    return x, y, unsure

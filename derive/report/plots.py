"""What each figure shows, as plain numbers. `drawing` turns one into a picture."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

MOST_GROWTH = 5
Array = NDArray[np.float64]
Kind = Literal[
    "curve", "run", "fit", "data", "start", "global", "local", "opposite", "saddle", "unclassified"
]


@dataclass(frozen=True)
class Series:
    """`run` picks a run's own line and marker, and `iterations` numbers its points."""

    kind: Kind
    x: Array
    y: Array
    label: str = ""
    run: int = 0
    iterations: tuple[int, ...] = ()

    @property
    def breaks(self) -> NDArray[np.intp]:
        """The positions of the points that do not follow the one before. No line may join them to it."""
        return np.flatnonzero(np.diff(self.iterations) != 1) + 1


@dataclass(frozen=True)
class Plot:
    x_label: str
    y_label: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    series: list[Series] = field(default_factory=list)
    contours: tuple[Array, Array, Array] | None = None
    logarithmic: bool = False
    """Whether y holds powers of ten, and x whole iterations."""


def padded(values: Array, share: float, least: float = 1.0) -> tuple[float, float]:
    """A range round the finite values, with a margin of `share` of their spread."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    size = max(abs(low), abs(high))
    margin = share * (high - low) if high - low > 1e-9 * size else max(least, 0.1 * size)
    return low - margin, high + margin


def to_one_scale(ranges: list[tuple[float, float]], shape: float) -> list[tuple[float, float]]:
    """Ranges that keep circles round in a box `shape` times as wide as tall, unless that wastes the box."""
    across, up = (high - low for low, high in ranges)
    growth = (max(up * shape / across, 1), max(across / shape / up, 1))
    if max(growth) > MOST_GROWTH:
        return ranges
    margins = ((factor - 1) * size / 2 for factor, size in zip(growth, (across, up), strict=True))
    return [(low - margin, high + margin) for (low, high), margin in zip(ranges, margins, strict=True)]

"""Line searches: each supplies the rate of one update."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from derive.descend.compiled import Real, absolute, dot
from derive.descend.surface import Batch, Point, Surface
from derive.notation.evaluate import OutOfRange, Undefined

MOST_TRIALS = 400
FARTHEST = 1e100


class Trial(NamedTuple):
    """One try of the Armijo condition. `value` is None outside the domain, or if it `overflows`."""

    rate: Real
    point: Point
    value: Real | None
    bound: Real
    overflows: bool


@dataclass(frozen=True)
class Ray:
    """The line from `start` against the gradient, or along it if `sense` is -1."""

    surface: Surface
    start: Point
    gradient: Sequence[Real]
    batch: Batch
    sense: int

    def at(self, rate: Real) -> list[Real]:
        return [x - self.sense * rate * g for x, g in zip(self.start, self.gradient, strict=True)]

    def backtrack(self, rate: Real, shrink: Real, c: Real) -> list[Trial]:
        """The trials, of which only the last meets the Armijo condition."""
        here, steepness = self.surface.value(self.start, self.batch), dot(self.gradient, self.gradient)
        trials: list[Trial] = []
        while len(trials) < MOST_TRIALS:
            try:
                value, overflows = self.surface.value(self.at(rate), self.batch), False
            except Undefined as error:
                value, overflows = None, isinstance(error, OutOfRange)
            bound = here - self.sense * c * rate * steepness
            trials.append(Trial(rate, self.at(rate), value, bound, overflows))
            if value is not None and self.sense * value <= self.sense * trials[-1].bound:
                return trials
            rate *= shrink
        raise Undefined("no trial")

    def first_minimum(self) -> Real:
        steepness = dot(self.gradient, self.gradient)
        if not steepness:
            return Fraction(0)
        try:
            bent = [dot(row, self.gradient) for row in self.surface.hessian(self.start, self.batch)]
            curvature = self.sense * dot(bent, self.gradient)
        except Undefined:
            curvature = 0.0
        if self.surface.polynomial and self.surface.polynomial.degree <= 2:
            if curvature <= 0:
                raise Undefined("no minimum on the line")
            return steepness / curvature
        reach = min(1 + max(map(absolute, self.start)), 10) / math.sqrt(steepness)
        floats = Ray(
            self.surface, [*map(float, self.start)], [*map(float, self.gradient)], self.batch, self.sense
        )
        return floats._march(float(min(reach, steepness / absolute(curvature)) if curvature else reach) / 24)

    def _falls_at(self, rate: float) -> bool | None:
        """None outside the domain."""
        try:
            self.surface.value(self.at(rate), self.batch)
            return dot(self.surface.gradient(self.at(rate), self.batch), self.gradient) >= 0
        except Undefined:
            return None

    def _march(self, stride: float) -> float:
        """Short strides, so as not to step over the first minimum, and then bisection."""
        low, high, strides = 0.0, stride, 0
        while (falls := self._falls_at(high)) is True:
            strides += 1
            low, high = high, (high * 1.03 + stride if strides < 300 else high * 2)
            if max(map(absolute, self.at(high))) > FARTHEST or high > FARTHEST**2:
                raise Undefined("no minimum on the line")
        while low < (middle := (low + high) / 2) < high and high - low > 1e-16 * stride:
            if found := self._falls_at(middle):
                low = middle
            else:
                high, falls = middle, found
        if falls is None:
            raise Undefined("no minimum on the line")
        return low

"""Line searches: each supplies the rate of one update."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from derive.descend.objective import Batch, CompiledObjective, Point
from derive.notation.evaluate import OutOfRange, Undefined
from derive.numeric.compiler import Real, absolute, dot

MOST_TRIALS = 400
FARTHEST = 1e100
CHORDS = 12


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

    surface: CompiledObjective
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

    def _fall_at(self, rate: float) -> float:
        """How steeply the objective still falls along the line, or NaN outside the domain."""
        point = self.at(rate)
        try:
            if not self.surface.is_defined_everywhere:
                self.surface.value(point, self.batch)
            return float(dot(self.surface.gradient(point, self.batch), self.gradient))
        except Undefined:
            return math.nan

    def _march(self, stride: float) -> float:
        """Short strides, so as not to step over the first minimum."""
        low, high, strides = 0.0, stride, 0
        before = float(dot(self.gradient, self.gradient))
        while (after := self._fall_at(high)) >= 0:
            strides += 1
            low, high, before = high, (high * 1.03 + stride if strides < 300 else high * 2), after
            if max(map(absolute, self.at(high))) > FARTHEST or high > FARTHEST**2:
                raise Undefined("no minimum on the line")
        return self._close_in(low, high, before, after, 1e-16 * stride)

    def _close_in(self, low: float, high: float, before: float, after: float, gap: float) -> float:
        """Bisection, after a few chords. Aiming a chord just past its zero moves both ends."""
        tries = 0
        while low < (middle := (low + high) / 2) < high and high - low > gap:
            tries += 1
            if tries <= CHORDS and not math.isnan(after):
                zero = low + (high - low) * before / (before - after)
                aim = zero + math.copysign((high - low) ** 2 / (8 * high) + 2 * math.ulp(zero), middle - zero)
                middle = aim if low < aim < high and abs(aim - zero) < abs(middle - zero) else middle
            if (fall := self._fall_at(middle)) >= 0:
                low, before = middle, fall
            else:
                high, after = middle, fall
        if math.isnan(after):
            raise Undefined("no minimum on the line")
        return low

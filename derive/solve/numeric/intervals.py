"""Interval arithmetic on many boxes at once. Every result is widened past any rounding error."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from derive.solve.numeric.floats import FLOAT_FUNCTIONS, Arithmetic, Array, to_float

ROUNDING = 2.0**-51
LIBRARY_ERROR = 2.0**-48
TINY, HUGE = 1e-300, 1e300
_LOGARITHMS = ("log", "ln", "log2", "log10")


@dataclass(slots=True)
class Interval:
    low: Any
    high: Any

    @staticmethod
    def around(low: Any, high: Any, error: float = ROUNDING) -> "Interval":
        """An undetermined end becomes infinite, and an end close to underflow moves outwards."""
        low, high = np.minimum(np.fmax(low, -np.inf), HUGE), np.maximum(np.fmin(high, np.inf), -HUGE)
        return Interval(low - np.abs(low) * error, high + np.abs(high) * error)

    @staticmethod
    def of(amount: Fraction) -> "Interval":
        near = np.float64(to_float(amount))
        if abs(amount) < TINY and amount:
            return Interval(np.float64(-TINY * (amount < 0)), np.float64(TINY * (amount > 0)))
        return (
            Interval(near, near)
            if math.isfinite(near) and Fraction(near) == amount
            else Interval.around(near, near)
        )

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval.around(self.low + other.low, self.high + other.high)

    def __mul__(self, other: "Interval") -> "Interval":
        a, b, c, d = (
            self.low * other.low,
            self.low * other.high,
            self.high * other.low,
            self.high * other.high,
        )
        positive = ((self.high > 0) & (other.high > 0)) | ((self.low < 0) & (other.low < 0))
        negative = ((self.high > 0) & (other.low < 0)) | ((self.low < 0) & (other.high > 0))
        low, high = np.fmin(np.fmin(a, b), np.fmin(c, d)), np.fmax(np.fmax(a, b), np.fmax(c, d))
        return _signed(low, high, negative, positive)

    @property
    def has_zero(self) -> Any:
        return (self.low <= 0) & (self.high >= 0)

    @property
    def size(self) -> "Interval":
        return Interval(np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(-self.low, self.high))

    def flat(self, count: int) -> "Interval":
        """One end for each of `count` boxes."""
        return Interval(*(np.broadcast_to(end, (count, 1))[:, 0] for end in (self.low, self.high)))


def _signed(low: Any, high: Any, negative: Any, positive: Any, error: float = ROUNDING) -> Interval:
    """Allows for underflow, without losing a sign that is known."""
    wide = Interval.around(low - TINY, high + TINY, error)
    return Interval(
        np.where(negative, wide.low, np.maximum(wide.low, 0)),
        np.where(positive, wide.high, np.minimum(wide.high, 0)),
    )


class Intervals(Arithmetic[Interval]):
    """Encloses a formula's values wherever it is defined.

    `rough` marks the boxes in which a formula so far may be undefined or not smooth, and `void` those
    in which it is nowhere defined.
    """

    def __init__(self, known: Mapping[Any, Interval], rows: int = 0) -> None:
        super().__init__(known, rows)
        self.rough: Any = np.False_
        self.void: Any = np.False_

    def marked(self, flags: Any, count: int) -> Array:
        return np.asarray(np.broadcast_to(flags, (count, max(self.rows, 1))).any(axis=1))

    def number(self, amount: Fraction) -> Interval:
        return Interval.of(amount)

    def reciprocal(self, u: Interval) -> Interval:
        self.rough = self.rough | u.has_zero
        across = ((u.low < 0) & (u.high > 0)) | ((u.low == 0) & (u.high == 0))
        low = np.where(across | (u.high == 0), -np.inf, np.divide(1, u.high))
        high = np.where(across | (u.low == 0), np.inf, np.divide(1, u.low))
        return _signed(low, high, u.low < 0, u.high > 0)

    def power(self, u: Interval, exponent: Fraction) -> Interval:
        if exponent.denominator > 1:
            self.rough = self.rough | u.has_zero
        if exponent.denominator % 2 == 0:
            u = self._not_negative(u)
        elif exponent.numerator % 2 == 0:
            u = u.size
        low, high = (np.copysign(np.abs(end) ** float(exponent), end) for end in (u.low, u.high))
        # A rounded exponent errs by up to the logarithm of the result.
        error = LIBRARY_ERROR if exponent.denominator <= 2 else 1000 * ROUNDING
        return _signed(low, high, u.low < 0, u.high > 0, error) if exponent else Interval.of(Fraction(1))

    def _not_negative(self, u: Interval) -> Interval:
        self.rough, self.void = self.rough | (u.low <= 0), self.void | (u.high < 0)
        return Interval(np.maximum(u.low, 0), np.maximum(u.high, 0))

    def call(self, function: str, args: list[Interval]) -> Interval:
        u, at = args[0], FLOAT_FUNCTIONS[function]
        if function in ("max", "min"):
            ends = Interval(at(*(each.low for each in args)), at(*(each.high for each in args)))
            contenders = (
                each.high >= ends.low if function == "max" else each.low <= ends.high for each in args
            )
            self.rough = self.rough | (sum(1 * each for each in contenders) > 1)
            return ends
        if function in ("abs", "relu", "sign", "heaviside"):
            self.rough = self.rough | u.has_zero
            return u.size if function == "abs" else Interval(at(u.low), at(u.high))
        if function in ("sin", "cos"):
            return _wave(u, at, 0.25 * (function == "sin"))
        if function == "tan":
            return self.call("sin", args) * self.reciprocal(self.call("cos", args))
        if function in (*_LOGARITHMS, "sqrt"):
            u = self._not_negative(u)
        elif function == "cosh":
            u = u.size
        if function in _LOGARITHMS:
            return Interval.around(at(u.low), at(u.high), LIBRARY_ERROR)
        odd = function in ("sinh", "tanh", "atan", "sqrt")
        ends = _signed(at(u.low), at(u.high), odd & (u.low < 0), (not odd) | (u.high > 0), LIBRARY_ERROR)
        return _within_one(ends) if function in ("tanh", "sigmoid") else ends

    def total(self, u: Interval) -> Interval:
        def bound(end: Any, side: int) -> Any:
            terms = self.by_row(end)
            slack = np.abs(terms).sum(axis=-1, keepdims=True) * ROUNDING * self.rows
            return terms.sum(axis=-1, keepdims=True) + side * slack

        return Interval.around(bound(u.low, -1), bound(u.high, 1))


def _within_one(u: Interval) -> Interval:
    return Interval(np.maximum(u.low, -1), np.minimum(u.high, 1))


def _wave(u: Interval, at: Any, crest: float) -> Interval:
    """`crest` is the share of a turn at which the wave is 1."""
    turns = Interval.around(u.low / math.tau, u.high / math.tau, LIBRARY_ERROR)

    def passes(share: float) -> Any:
        return np.floor(turns.high - share + LIBRARY_ERROR) >= np.ceil(turns.low - share - LIBRARY_ERROR)

    first, last = at(u.low), at(u.high)
    low = np.where(passes(crest + 0.5), -1, np.minimum(first, last))
    high = np.where(passes(crest), 1, np.maximum(first, last))
    return _within_one(Interval.around(low, high, LIBRARY_ERROR))

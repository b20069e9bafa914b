"""Interval arithmetic at any precision, for numbers that no fraction holds exactly."""

from fractions import Fraction
from functools import cache
from typing import Any

FIRST_BITS, MOST_BITS = 320, 8_192
_LARGEST_EXPONENT = 2**80
_WAVES = ("sin", "cos", "tan")


class Undefined(ArithmeticError):
    """The formula has no real value here."""


class OutOfRange(Undefined):
    """The value may exist, but is too large or too small to compute."""


class Imprecise(OutOfRange):
    """More digits are needed."""


@cache
def _intervals(bits: int) -> Any:
    """A context of our own, because mpmath's holds one precision for every thread."""
    import mpmath

    context = type(mpmath.iv)()
    context.prec = bits
    return context


@cache
def reals() -> Any:
    """mpmath's floats, whose exponents have no limit."""
    import mpmath

    context = mpmath.mp.clone()
    context.prec = FIRST_BITS
    return context


class Precision:
    """The working precision of one calculation, and what it has met so far."""

    def __init__(self, bits: int = FIRST_BITS) -> None:
        self.bits = bits
        self.spread = 0
        """How many binary places from 1 the largest or smallest number lay."""
        self.has_rounded_input = False
        self.has_assumed_zero = False

    @property
    def bits_to_see_zero(self) -> int:
        """A cancellation that is not exact leaves a trace no smaller than a power of the numbers in it."""
        return 768 + 4 * self.spread

    def enclose(self, amount: Fraction) -> "Enclosure":
        ends = self.intervals.mpf(amount.numerator)
        return self.noted(ends if amount.denominator == 1 else ends / amount.denominator)

    def around(self, amount: Fraction, bits: int) -> "Enclosure":
        """A number of which only the leading `bits` are right."""
        self.has_rounded_input = True
        context = self.intervals
        return Enclosure(self.enclose(amount).ends * (1 + context.mpf([-1, 1]) / 2**bits), self)

    def between(self, low: Fraction, high: Fraction) -> "Enclosure":
        return Enclosure(self.intervals.mpf([self.enclose(low).ends.a, self.enclose(high).ends.b]), self)

    @property
    def intervals(self) -> Any:
        """mpmath's interval arithmetic at this precision."""
        return _intervals(self.bits)

    def constant(self, name: str) -> "Enclosure":
        return Enclosure(+getattr(self.intervals, name), self)

    def noted(self, ends: Any) -> "Enclosure":
        (negative, mantissa, exponent, bits), high = ends._mpi_
        if mantissa and negative == high[0]:
            self.spread = max(self.spread, abs(exponent + bits))
        return Enclosure(ends, self)


class Enclosure:
    """An interval that holds a real number, such as [1.41421, 1.41422] for √2.

    It mixes with fractions. A comparison that the interval does not settle raises `Imprecise`.
    """

    __slots__ = ("ends", "precision")

    def __init__(self, ends: Any, precision: Precision) -> None:
        self.ends, self.precision = ends, precision

    def _ends_of(self, other: object) -> Any:
        if isinstance(other, Enclosure):
            return other.ends
        return self.precision.enclose(Fraction(other)).ends if isinstance(other, Fraction | int) else None

    def __neg__(self) -> "Enclosure":
        return Enclosure(-self.ends, self.precision)

    def __abs__(self) -> "Enclosure":
        return Enclosure(abs(self.ends), self.precision)

    def __add__(self, other: Any) -> Any:
        ends = self._ends_of(other)
        return NotImplemented if ends is None else Enclosure(self.ends + ends, self.precision)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Fraction) and not other:
            return other
        ends = self._ends_of(other)
        return NotImplemented if ends is None else Enclosure(self.ends * ends, self.precision)

    __radd__, __rmul__ = __add__, __mul__

    def __lt__(self, other: Any) -> bool:
        return bool((self + -other).sign() < 0)

    def __gt__(self, other: Any) -> bool:
        return bool((self + -other).sign() > 0)

    def sign(self) -> int:
        """0 if the number cannot be told from zero at a precision that would show any difference."""
        precision = self.precision
        if self.ends > 0 or self.ends < 0:
            return 1 if self.ends > 0 else -1
        if precision.bits < precision.bits_to_see_zero and self.ends != 0:
            raise Imprecise("too many digits cancel")
        precision.has_assumed_zero = True
        return 0

    def reciprocal(self) -> "Enclosure":
        return Enclosure(1 / self.ends, self.precision)

    def power(self, exponent: Any) -> "Enclosure":
        """Of a positive number, or to a whole power."""
        if isinstance(exponent, Fraction) and abs(exponent) < _LARGEST_EXPONENT:
            return self.precision.noted(self.ends ** self._ends_of(exponent))
        return Enclosure(self.call("log").ends * self._ends_of(exponent), self.precision).call("exp")

    def call(self, function: str) -> "Enclosure":
        """exp, log, sin, cos, tan or atan."""
        context, ends = self.precision.intervals, self.ends
        if function == "exp" and not abs(ends) < _LARGEST_EXPONENT:
            if not ends < -_LARGEST_EXPONENT // 2:
                raise OutOfRange("a number is too large or too small")
            ends, self.precision.spread = context.mpf(["-inf", -_LARGEST_EXPONENT // 2]), _LARGEST_EXPONENT
        if function in _WAVES and not abs(ends) < 2**MOST_BITS:
            raise OutOfRange("an angle is too large")
        if function in _WAVES and not ends.delta < 1e-6:
            raise Imprecise("an angle is too large")
        found = context.atan2(ends, 1) if function == "atan" else getattr(context, function)(ends)
        # The size of a wave or a logarithm near its zero says nothing about the size of what went in.
        return self.precision.noted(found) if function == "exp" else Enclosure(found, self.precision)

    def is_within(self, bits: int) -> bool:
        """Whether the two ends share that many leading bits."""
        return bool(self.ends.delta * 2**bits < abs(self.ends))

    @property
    def middle(self) -> Any:
        return reals().mpf(self.ends.mid._mpi_[0])

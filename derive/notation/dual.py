"""Dual numbers, which carry a derivative through a calculation: forward-mode automatic differentiation."""

from typing import Any

from derive.notation.enclosure import Enclosure, Undefined


class Dual:
    """value + slope·ε, where ε² = 0. So (3 + ε)² is 9 + 6ε, and the slope of x² at 3 is 6.

    Each `level` has its own ε, and the parts of a number may be dual numbers of lower levels. That gives
    second derivatives.
    """

    __slots__ = ("level", "slope", "value")

    def __init__(self, level: int, value: Any, slope: Any) -> None:
        self.level, self.value, self.slope = level, value, slope

    def __neg__(self) -> "Dual":
        return Dual(self.level, -self.value, -self.slope)

    def __abs__(self) -> "Dual":
        return -self if self.sign() < 0 else self

    def __add__(self, other: Any) -> "Dual":
        if level_of(other) > self.level:
            return Dual(other.level, self + other.value, other.slope)
        if level_of(other) < self.level:
            return Dual(self.level, self.value + other, self.slope)
        return Dual(self.level, self.value + other.value, self.slope + other.slope)

    def __mul__(self, other: Any) -> "Dual":
        if level_of(other) > self.level:
            return Dual(other.level, self * other.value, self * other.slope)
        if level_of(other) < self.level:
            return Dual(self.level, self.value * other, self.slope * other)
        return Dual(self.level, self.value * other.value, self.value * other.slope + self.slope * other.value)

    __radd__, __rmul__ = __add__, __mul__

    def __lt__(self, other: Any) -> bool:
        return sign_of(self + -other) < 0

    def __gt__(self, other: Any) -> bool:
        return sign_of(self + -other) > 0

    def sign(self) -> int:
        """For choosing a branch, which has no derivative at the point where the choice changes."""
        side = sign_of(self.value)
        if not side and sign_of(self.slope):
            raise Undefined("there is no derivative at a kink")
        return side


def level_of(number: Any) -> int:
    return number.level if type(number) is Dual else 0


def value_of(number: Any) -> Any:
    """The number without its derivatives."""
    return value_of(number.value) if type(number) is Dual else number


def parts_of(number: Any, level: int) -> tuple[Any, Any]:
    """The value, and the slope at that level or None."""
    return (number.value, number.slope) if level_of(number) == level else (number, None)


def sign_of(number: Any) -> int:
    return number.sign() if isinstance(number, Dual | Enclosure) else (number > 0) - (number < 0)

"""A formula at many points at once, in floats. The last axis of every array runs over the rows of data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from derive.notation.tree import Add, Call, Constant, Div, E, Group, Mul, Neg, Node, Number, Pow, Sum
from derive.solve.formula import rational

Array = NDArray[Any]
T = TypeVar("T", bound=Any)

FLOAT_FUNCTIONS: dict[str, Any] = {
    "exp": np.exp,
    "log": np.log,
    "ln": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "atan": np.arctan,
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "softplus": lambda u: np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u))),
    "abs": np.abs,
    "relu": lambda u: np.maximum(u, 0),
    "max": lambda *args: reduce(np.maximum, args),
    "min": lambda *args: reduce(np.minimum, args),
    "sign": np.sign,
    "heaviside": lambda u: np.heaviside(u, 0),
}


def to_float(amount: Fraction) -> float:
    """The nearest double, or an infinity."""
    try:
        return float(amount)
    except OverflowError:
        return math.inf if amount > 0 else -math.inf


class Arithmetic(ABC, Generic[T]):
    """Evaluates each distinct part once. `known` gives the names their values."""

    def __init__(self, known: Mapping[Any, T], rows: int = 0) -> None:
        self.known, self.rows = dict(known), rows

    def __call__(self, node: Node) -> T:
        with np.errstate(all="ignore"):
            return self._visit(node)

    def _visit(self, node: Node) -> T:
        if node not in self.known:
            self.known[node] = self._compute(node)
        found: T = self.known[node]
        return found

    def _compute(self, node: Node) -> Any:
        visit = self._visit
        match node:
            case Number():
                return self.number(node.value)
            case Constant(name):
                return self.number(Fraction(repr(getattr(math, name))))
            case Group(inner):
                return visit(inner)
            case Neg(operand):
                return -visit(operand)
            case Add(terms):
                return reduce(lambda a, b: a + b, map(visit, terms))
            case Mul(factors):
                return reduce(lambda a, b: a * b, map(visit, factors))
            case Div(top, bottom):
                return visit(top) * self.reciprocal(visit(bottom))
            case Pow(base, exponent) if base == E:
                return self.call("exp", [visit(exponent)])
            case Pow(base, exponent) if (power := rational(exponent)) is not None:
                raised = self.power(visit(base), abs(power))
                return self.reciprocal(raised) if power < 0 else raised
            case Pow(base, exponent):
                return self.call("exp", [visit(exponent) * self.call("log", [visit(base)])])
            case Call(function, args):
                return self.call(function, list(map(visit, args)))
            case Sum(body):
                return self.total(visit(body))
        raise TypeError(node)

    def by_row(self, array: Array) -> Array:
        return np.broadcast_to(array, (*np.shape(array)[:-1], self.rows))

    @abstractmethod
    def number(self, amount: Fraction) -> T: ...
    @abstractmethod
    def reciprocal(self, u: T) -> T: ...
    @abstractmethod
    def power(self, u: T, exponent: Fraction) -> T:
        """The exponent is not negative, and an odd root of a negative number is real."""

    @abstractmethod
    def call(self, function: str, args: list[T]) -> T: ...
    @abstractmethod
    def total(self, u: T) -> T: ...


class Floats(Arithmetic[Any]):
    def number(self, amount: Fraction) -> Any:
        return np.float64(to_float(amount))

    def reciprocal(self, u: Any) -> Any:
        return np.where(u == 0, np.nan, 1 / u)

    def power(self, u: Any, exponent: Fraction) -> Any:
        if exponent.denominator == 1 or exponent.denominator % 2 == 0:
            return u ** float(exponent)
        return np.abs(u) ** float(exponent) * np.sign(u) ** (exponent.numerator % 2)

    def call(self, function: str, args: list[Any]) -> Any:
        return FLOAT_FUNCTIONS[function](*args)

    def total(self, u: Any) -> Any:
        return self.by_row(u).sum(axis=-1, keepdims=True)

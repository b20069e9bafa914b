"""The value of a formula: exact where it is rational, and otherwise to about 75 digits."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from derive.notation.functions import FUNCTIONS
from derive.notation.parser import pattern
from derive.notation.tree import (
    Add,
    Call,
    Constant,
    Derivative,
    Div,
    E,
    Group,
    Mul,
    Name,
    Neg,
    Node,
    Number,
    Pow,
    Relation,
    Sum,
    names_in,
)

PRECISION_BITS = 256
LARGEST_BITS = 12_000
LONGEST_INEXACT_BITS = 2_500
LONG_SUM = 8
_NUDGE = Fraction(1, 2**70)
_SLOPE_DIGITS = 2 ** (PRECISION_BITS - 66)
_WAVES = ("sin", "cos", "tan")
_RESIDUE = Fraction(1, 2 ** (PRECISION_BITS - 16))
_FASTEST_WAVE = 10**11
_U = Name("u")
_COMPARISONS: dict[str, Callable[[Fraction], bool]] = {
    "=": lambda gap: gap == 0,
    "≠": lambda gap: gap != 0,
    "<": lambda gap: gap < 0,
    "≤": lambda gap: gap <= 0,
    ">": lambda gap: gap > 0,
    "≥": lambda gap: gap >= 0,
}


class Undefined(ArithmeticError):
    """The formula has no real value here."""


class OutOfRange(Undefined):
    """The value exists, but is too large or too small to compute."""


class Unbound(LookupError):
    """The formula holds a name with no value, or a part that is not a number."""


class Value(NamedTuple):
    amount: Fraction
    exact: bool = True


@dataclass(frozen=True)
class Bindings:
    """What names stand for. `values` may also give a whole part, such as one Σ, its value."""

    values: Mapping[Any, Fraction] = field(default_factory=dict)
    definitions: Mapping[Name, Node] = field(default_factory=dict)
    columns: Mapping[Name, Sequence[Fraction]] = field(default_factory=dict)

    def at(self, values: Mapping[Any, Fraction]) -> "Bindings":
        return replace(self, values={**self.values, **values})


def evaluate(node: Node, bindings: Bindings | None = None, row: int | None = None) -> Value:
    """`row` is the row of the data that a name such as `x_i` means outside any sum."""
    evaluator = Evaluator(bindings or Bindings())
    return Value(evaluator.value(node, row), evaluator.exact)


def compare(gap: Fraction, sign: str) -> bool:
    """Whether `left sign right` holds, given left - right."""
    return _COMPARISONS[sign](gap)


def holds(condition: Relation, bindings: Bindings | None = None) -> bool:
    amounts = [evaluate(side, bindings).amount for side in condition.sides]
    return all(map(compare, (a - b for a, b in pairwise(amounts)), condition.signs))


class Evaluator:
    def __init__(
        self, bindings: Bindings, nudges: tuple[tuple[Name, int | None, Fraction], ...] = ()
    ) -> None:
        self.bindings, self.nudges = bindings, nudges
        self.exact, self.rounded = True, False
        """A difference quotient is not exact, but it need not have been rounded."""
        self.known: dict[tuple[Node, int | None], Fraction] = {}

    def value(self, node: Node, row: int | None) -> Fraction:
        match node:
            case Number():
                return node.value
            case Name():
                return self._name(node, row)
            case Group(inner):
                return self.value(inner, row)
            case Neg(operand):
                return -self.value(operand, row)
            case Add(terms):
                return self._total([self.value(term, row) for term in terms])
            case Mul(factors):
                total = self.value(factors[0], row)
                for factor in factors[1:]:
                    total = self._bounded(total * self.value(factor, row))
                return total
            case Div(top, bottom):
                above, below = self.value(top, row), self.value(bottom, row)
                if not below:
                    raise Undefined("division by zero")
                return self._bounded(above / below)
            case Pow(base, exponent):
                if base == E:
                    return self._call("exp", [self.value(exponent, row)])
                return self._power(self.value(base, row), self.value(exponent, row))
            case Call(function, args):
                if (node, row) not in self.known:
                    self.known[node, row] = self._call(function, [self.value(arg, row) for arg in args])
                return self.known[node, row]
            case Constant("e" | "pi" as name):
                self.exact, self.rounded = False, True
                return _to_fraction(+getattr(_context(), name))
            case _ if node in self.bindings.values:
                return self.bindings.values[node]
            case Sum(body) if self.bindings.columns:
                if (node, None) not in self.known:
                    rows = len(next(iter(self.bindings.columns.values())))
                    self.known[node, None] = self._total([self.value(body, each) for each in range(rows)])
                return self.known[node, None]
            case Derivative():
                return self._slope(node, row)
        raise Unbound(node)

    def _name(self, name: Name, row: int | None) -> Fraction:
        if (name, row) not in self.known:
            if name in self.bindings.values:
                amount = self.bindings.values[name]
            elif name in self.bindings.definitions:
                amount = self.value(self.bindings.definitions[name], row)
            elif name in self.bindings.columns and row is not None:
                amount = self.bindings.columns[name][row]
            else:
                raise Unbound(name)
            for nudged, nudged_row, by in self.nudges:
                if nudged == name and nudged_row in (None, row):
                    amount += by
            self.known[name, row] = amount
        return self.known[name, row]

    def _slope(self, node: Derivative, row: int | None) -> Fraction:
        """A central difference, which owes nothing to the rules that it is used to check."""
        name, rest = node.by[0], node.by[1:]
        inner = Derivative(node.of, rest) if rest else self._terms_with(name, node.of)
        nudged_row = row if self._varies_by_row(name) else None
        sides = [Evaluator(self.bindings, (*self.nudges, (name, nudged_row, by))) for by in (_NUDGE, -_NUDGE)]
        above, below = (side.value(inner, row) for side in sides)
        self.exact, self.rounded = False, self.rounded or sides[0].rounded
        if sides[0].rounded and abs(above) > _SLOPE_DIGITS * max(abs(above - below), _NUDGE):
            raise OutOfRange("the value is too large for its slope to show")
        return (above - below) / (2 * _NUDGE)

    def _terms_with(self, name: Name, node: Node) -> Node:
        """Terms that cannot depend on the name cancel in a difference, so a long sum drops them."""
        definitions = self.bindings.definitions
        plain = node != name and node not in self.bindings.values and not self.nudges
        whole = definitions.get(node) if isinstance(node, Name) and plain else node
        if not isinstance(whole, Add) or len(whole.terms) <= LONG_SUM:
            return node
        kept = [t for t in whole.terms if name in _names(t) or not _names(t).isdisjoint(definitions)]
        return Add(tuple(kept or whole.terms[:1]))

    def _varies_by_row(self, name: Name) -> bool:
        try:
            Evaluator(self.bindings).value(name, None)
        except Unbound:
            return True
        return False

    def _total(self, amounts: list[Fraction]) -> Fraction:
        total = amounts[0]
        for amount in amounts[1:]:
            total = self._bounded(total + amount)
        return total

    def _bounded(self, amount: Fraction) -> Fraction:
        """Round a fraction whose digits would otherwise grow without limit."""
        most = LARGEST_BITS if self.exact else LONGEST_INEXACT_BITS
        if amount.numerator.bit_length() <= most >= amount.denominator.bit_length():
            return amount
        self.exact, self.rounded = False, True
        return _to_fraction(_to_real(amount))

    def _call(self, name: str, args: list[Fraction]) -> Fraction:
        function = FUNCTIONS[name]
        if function.domain and not _in_domain(function.domain, args[0]):
            raise Undefined(f"{name} of a number outside its domain")
        if function.rational and (amount := function.rational(*args)) is not None:
            return amount
        if function.definition:
            amount, exact = evaluate(pattern(function.definition), Bindings({_U: args[0]}))
            self.exact, self.rounded = self.exact and exact, self.rounded or not exact
            return amount
        if self.nudges and function.trigonometric and abs(args[0]) > _FASTEST_WAVE:
            raise OutOfRange("the angle turns too fast for its slope to show")
        self.exact, self.rounded = False, True
        return _transcendental(function.library, args[0])

    def _power(self, base: Fraction, exponent: Fraction) -> Fraction:
        if exponent == 2:
            return self._bounded(base * base)
        if not base:
            if exponent < 0:
                raise Undefined("division by zero")
            return Fraction(not exponent)
        # An exponent with a huge denominator stands for an irrational one.
        if base < 0 and (exponent.denominator % 2 == 0 or exponent.denominator > 10**9):
            raise Undefined("an even root of a negative number")
        sign, size = (-1 if base < 0 and exponent.numerator % 2 else 1), abs(base)
        if (root := exact_root(size, exponent.denominator)) is not None:
            bits = max(root.numerator.bit_length(), root.denominator.bit_length()) - 1
            if bits * abs(exponent.numerator) <= LARGEST_BITS:
                return Fraction(sign * root**exponent.numerator)
        self.exact, self.rounded = False, True
        return sign * _real_power(size, exponent)


def exact_root(value: Fraction, degree: int) -> Fraction | None:
    """The root of a positive number, if it is rational."""
    if degree == 1 or value == 1:
        return value
    if degree > 64:
        return None
    roots = []
    for whole in (value.numerator, value.denominator):
        root = math.isqrt(whole) if degree == 2 else round(math.exp(min(math.log(whole) / degree, 700)))
        if root**degree != whole:
            return None
        roots.append(root)
    return Fraction(*roots)


def _in_domain(condition: str, argument: Fraction) -> bool:
    domain = pattern(condition)
    assert isinstance(domain, Relation)
    return holds(domain, Bindings({_U: argument}))


@lru_cache(maxsize=4096)
def _names(node: Node) -> frozenset[Name]:
    return frozenset(names_in(node))


@cache
def _context() -> Any:
    import mpmath

    context = mpmath.mp.clone()
    context.prec = PRECISION_BITS
    return context


@lru_cache(maxsize=4096)
def _transcendental(name: str, argument: Fraction) -> Fraction:
    if name == "log" and abs(argument - 1) < 0.5:
        name, argument = "log1p", argument - 1
    if name in ("exp", "sinh", "cosh") and abs(argument) > LARGEST_BITS:
        raise OutOfRange("a number is too large or too small")
    if name in _WAVES and abs(argument) > 2 ** (PRECISION_BITS // 2):
        raise OutOfRange("an angle is too large")
    value = _to_fraction(getattr(_context(), name)(_to_real(argument)))
    # What is left of sin(π) is only the rounding of π, and to divide by it would hide a pole.
    return Fraction(0) if name in _WAVES and abs(value) < abs(argument) * _RESIDUE else value


@lru_cache(maxsize=4096)
def _real_power(size: Fraction, exponent: Fraction) -> Fraction:
    """A large number's root gets more digits, as sqrt(1 + x^2) - x needs them."""
    if abs(exponent * _transcendental("log", size)) > LARGEST_BITS:
        raise OutOfRange("a number is too large or too small")
    with _context().extraprec(min(max(size.numerator.bit_length() - size.denominator.bit_length(), 0), 700)):
        return _to_fraction(_to_real(size) ** _to_real(exponent))


def _to_real(amount: Fraction) -> Any:
    return _context().mpf(amount.numerator) / amount.denominator


def _to_fraction(real: Any) -> Fraction:
    negative, mantissa, exponent, bits = real._mpf_
    if abs(exponent + bits) > LARGEST_BITS - 2 * PRECISION_BITS:
        raise OutOfRange("a number is too large or too small")
    return Fraction(-int(mantissa) if negative else int(mantissa)) * Fraction(2) ** int(exponent)

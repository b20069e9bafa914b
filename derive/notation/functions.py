"""One row for each function: its spellings, domain, derivative and values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from derive.notation.tree import Call, Node, walk


@dataclass(frozen=True)
class Function:
    """`derivative`, `domain` and `definition` are formulas in `u`.

    A function is computed from its `definition` where it has one, and otherwise by the library
    functions that `library` names (the same name in `math`, NumPy, mpmath and SymPy).
    """

    name: str
    derivative: str
    spellings: tuple[str, ...] = ()
    domain: str = ""
    library: str = ""
    definition: str = ""
    in_exponentials: str = ""
    """A library function by way of exp, in which form intervals can hold it to any precision."""
    rational: Callable[..., Fraction | None] | None = None
    """The exact value at rational arguments, or None where it is irrational."""
    variadic: bool = False
    trigonometric: bool = False
    kinked: bool = False


def _only_at(argument: int, value: int) -> Callable[[Fraction], Fraction | None]:
    return lambda u: Fraction(value) if u == argument else None


def _whole_logarithm(base: int) -> Callable[[Fraction], Fraction | None]:
    def logarithm(u: Fraction) -> Fraction | None:
        power = round(math.log(u.numerator, base) - math.log(u.denominator, base))
        return Fraction(power) if Fraction(base) ** power == u else None

    return logarithm


_ZERO_AT_ZERO, _ONE_AT_ZERO = _only_at(0, 0), _only_at(0, 1)
_ROWS = (
    Function("exp", "exp(u)", library="exp", rational=_ONE_AT_ZERO),
    Function("log", "1/u", domain="u > 0", library="log", rational=_only_at(1, 0)),
    Function("ln", "1/u", domain="u > 0", definition="log(u)"),
    Function("log10", "1/(u ln(10))", (), "u > 0", "", "log(u)/log(10)", rational=_whole_logarithm(10)),
    Function("log2", "1/(u ln(2))", (), "u > 0", "", "log(u)/log(2)", rational=_whole_logarithm(2)),
    Function("sqrt", "1/(2 sqrt(u))", domain="u >= 0", definition="u^(1/2)"),
    Function("sin", "cos(u)", library="sin", rational=_ZERO_AT_ZERO, trigonometric=True),
    Function("cos", "-sin(u)", library="cos", rational=_ONE_AT_ZERO, trigonometric=True),
    Function("tan", "1/cos(u)^2", (), "cos(u) ≠ 0", "tan", rational=_ZERO_AT_ZERO, trigonometric=True),
    Function("sinh", "cosh(u)", library="sinh", in_exponentials="(e^u - e^(-u))/2", rational=_ZERO_AT_ZERO),
    Function("cosh", "sinh(u)", library="cosh", in_exponentials="(e^u + e^(-u))/2", rational=_ONE_AT_ZERO),
    Function(
        "tanh", "1 - tanh(u)^2", library="tanh", in_exponentials="1 - 2/(e^(2u) + 1)", rational=_ZERO_AT_ZERO
    ),
    Function("atan", "1/(1 + u^2)", ("arctan",), library="atan", rational=_ZERO_AT_ZERO),
    Function("sigmoid", "sigmoid(u)(1 - sigmoid(u))", ("sigma", "expit"), definition="1/(1 + exp(-u))"),
    Function("softplus", "sigmoid(u)", definition="log(1 + exp(u))"),
    Function("abs", "sign(u)", rational=abs, kinked=True),
    Function("relu", "heaviside(u)", definition="max(0, u)", kinked=True),
    Function("max", "", rational=max, variadic=True, kinked=True),
    Function("min", "", rational=min, variadic=True, kinked=True),
    Function("sign", "0", ("sgn",), rational=lambda u: Fraction((u > 0) - (u < 0)), kinked=True),
    Function("heaviside", "0", rational=lambda u: Fraction(u > 0), kinked=True),
)
FUNCTIONS = {row.name: row for row in _ROWS}
SPELLINGS = {spelling: row.name for row in _ROWS for spelling in (row.name, *row.spellings)}


def has_kinks(node: Node) -> bool:
    return any(isinstance(part, Call) and FUNCTIONS[part.function].kinked for part in walk(node))

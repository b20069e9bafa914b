"""A slot names one value of a working. A formula in slots has a value once they do."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from derive.notation.evaluate import Bindings, evaluate
from derive.notation.tree import (
    Add,
    Apply,
    Call,
    Div,
    Group,
    Mul,
    Name,
    Neg,
    Node,
    Number,
    Pow,
    strip_brackets,
    substitute,
    walk,
)

STEP, PREDICTION = Name("step", sup="taken"), Name("y", sup="predicted")
NO_ROW = -1
MOST_ROWS_BY_HAND = 200
BRANCH = 10**6
"""A point that is not on the run, and what follows from it, has its `k` lowered by a multiple of this."""
ALL_DATA = BRANCH // 2
"""Updates from here on, which only such points have, use all the data whatever the batch."""
TERM = 1
"""The `part` of a formula slot that is one row's term of a sum."""
_OPERANDS = tuple(Name("u", str(position)) for position in range(100))


class Slot(Node, frozen=True):
    """One value.

    - `rule`: a name of the rule, for variable `part`, after update `k`. Settings have `k` 0.
    - `point`: the cost, a second derivative or an intermediate at iterate `k`, for row `part`.
    - `batch`: the cost at iterate `k` over the next update's rows.
    - `formula`: a formula in other slots.
    """

    kind: Literal["rule", "point", "batch", "formula"]
    what: Node
    part: int = 0
    k: int = 0


class OfPoint(Node, frozen=True):
    """A formula of the problem as a function of its variables, over the rows of `update`, or all if 0."""

    formula: Node
    row: int = NO_ROW
    update: int = 0


class Recipe(NamedTuple):
    """`formula` is in the `inputs`, or in `names` that stand for them."""

    inputs: tuple[Slot, ...]
    compute: Callable[..., float]
    formula: Node | None = None
    names: Sequence[Node] = ()

    @property
    def tree(self) -> Node | None:
        if self.formula and self.names:
            return substitute(self.formula, dict[Node, Node](zip(self.names, self.inputs, strict=True)))
        return self.formula


def slots_in(node: Node) -> list[Slot]:
    return [part for part in walk(node) if isinstance(part, Slot)]


def as_slot(node: Node) -> Slot:
    if isinstance(inner := strip_brackets(node), Slot):
        return inner
    return Slot("formula", node, 0, max((slot.k for slot in slots_in(node) if slot.k), default=0))


def in_floats(node: Node, value_of: Callable[[Slot], float], apply: Callable[..., float]) -> float:
    """The value of a formula in slots. `apply` gives that of an `OfPoint` at some coordinates."""
    match node:
        case Slot():
            return value_of(node)
        case Number(text):
            return float(text)
        case Group(inner):
            return in_floats(inner, value_of, apply)
        case Neg(operand):
            return -in_floats(operand, value_of, apply)
        case Add(terms):
            return math.fsum([in_floats(term, value_of, apply) for term in terms])
        case Mul(factors):
            return math.prod([in_floats(factor, value_of, apply) for factor in factors])
        case Div(top, bottom):
            return in_floats(top, value_of, apply) / in_floats(bottom, value_of, apply)
        case Pow(base, Number(text)) if text.isdigit():
            return math.pow(in_floats(base, value_of, apply), float(text))
        case Apply(OfPoint() as function, args):
            return apply(function, *(in_floats(arg, value_of, apply) for arg in args))
        case Pow(base, exponent):
            # Only a fraction can tell an odd root from an even one.
            power = Fraction(in_floats(exponent, value_of, apply))
            power = near if abs((near := power.limit_denominator(99)) - power) < 1e-15 else power
            node, operands = Pow(*_OPERANDS[:2]), [Fraction(in_floats(base, value_of, apply)), power]
        case Call(function, args):
            operands = [Fraction(repr(in_floats(arg, value_of, apply))) for arg in args]
            node = Call(function, _OPERANDS[: len(args)])
        case _:
            operands = []
    return float(evaluate(node, Bindings(dict(zip(_OPERANDS, operands, strict=False)))).amount)

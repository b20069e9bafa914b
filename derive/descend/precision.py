"""Telling a small number from rounding error. What has no significant digit is shown as about 0."""

from collections.abc import Mapping
from fractions import Fraction

from derive.notation.evaluate import Bindings, Undefined, Value, evaluate
from derive.notation.tree import Node
from derive.numeric.compiler import Real, absolute
from derive.steps.arithmetic import stated, worked
from derive.steps.working import Chain

RESOLUTION = 1e-12
"""A float that is smaller than this share of the numbers that it came from may be only rounding error."""
FLOAT_ERROR = 1e-14
"""The relative error of a float that has been through a few operations."""
SUSPECT = 1e-9
"""Only a value below this share of its operands is worth testing."""
NOISE = Value(Fraction(0), False)
_NUDGE = 1 + Fraction(1, 10**14)


def zero_if_noise(number: Real, scale: Real) -> Real:
    """`scale` is the size of the numbers that it came from."""
    return 0.0 if isinstance(number, float) and absolute(number) < FLOAT_ERROR * scale else number


def significant_value(formula: Node, operands: Mapping[Node, Value]) -> Value:
    """A formula's value, or `NOISE` if an inexact operand's last digits can change it by as much again."""
    amounts = {part: value.amount for part, value in operands.items()}
    amount, exact = evaluate(formula, Bindings(amounts))
    inexact = [part for part, value in operands.items() if not value.exact]
    if amount and inexact and abs(amount) < SUSPECT * max(Fraction(1), *(abs(x) for x in amounts.values())):
        for part in inexact:
            try:
                nudged = evaluate(formula, Bindings(amounts | {part: amounts[part] * _NUDGE})).amount
            except Undefined:
                continue
            if abs(nudged - amount) > abs(amount):
                return NOISE
    return Value(amount, exact and not inexact)


def worked_line(
    target: Node,
    formula: Node,
    operands: Mapping[Node, Value],
    decimals: int,
    *,
    typed: Mapping[Node, Node] | None = None,
    show_formula: bool = True,
    result: Value | None = None,
) -> Chain:
    """`steps.arithmetic.worked`, or just `target ≈ 0` where the result would be rounding error."""
    if not all(value.exact for value in operands.values()) and significant_value(formula, operands) is NOISE:
        return stated(target, NOISE, decimals)
    return worked(target, formula, operands, decimals, typed=typed, show_formula=show_formula, result=result)

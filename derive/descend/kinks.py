"""Formulas whose value jumps, as a slope does at a kink, where rounding error must not choose the side."""

from collections.abc import Container
from functools import cache, partial

from derive.notation.functions import FUNCTIONS
from derive.notation.tree import Add, Call, Div, Group, Mul, Neg, Node, Number, Pow, rebuild


def snapping_to_kinks(formula: Node, error: float, given: Container[Node] = ()) -> Node:
    """The formula with each jump taken at 0 where its argument's terms cancel to this relative error.

    A part whose value is `given`, such as a whole sum, is left as it is.
    """

    @cache
    def snap(part: Node) -> Node:
        if part in given:
            return part
        part = rebuild(part, snap)
        is_jump = isinstance(part, Call) and FUNCTIONS[part.function].jumps
        return rebuild(part, partial(_cancelling, error)) if is_jump else part

    return snap(formula)


def _cancelling(error: float, node: Node) -> Node:
    if isinstance(node, Add):
        sizes = Add(tuple(Call("abs", (term,)) for term in _terms(node)))
        margin = Add((Call("abs", (node,)), Neg(Mul((Number(repr(error)), sizes)))))
        return Mul((node, Call("heaviside", (margin,))))
    if isinstance(node, Group | Neg | Mul | Div | Pow):
        return rebuild(node, partial(_cancelling, error))
    return node


def _terms(node: Node) -> list[Node]:
    match node:
        case Add(terms):
            return [each for term in terms for each in _terms(term)]
        case Group(inner) | Neg(inner):
            return _terms(inner)
    return [node]

"""Which combinations of coordinates solve a polynomial system. Each is proved to, or proved not to."""

import math
from fractions import Fraction
from itertools import compress, pairwise, product
from typing import NamedTuple

import numpy as np
import sympy

from derive.notation.bridge import Expr, symbol
from derive.notation.evaluate import Bindings, Evaluator
from derive.notation.tree import Name, Node
from derive.numeric.compiler import to_float
from derive.numeric.intervals import TINY, Interval, Intervals
from derive.numeric.krawczyk import has_simple_zero
from derive.solve.exact.symbols import as_tree
from derive.solve.giving_up import GaveUp
from derive.solve.result import Answer

MOST_COMBINATIONS, HIGHEST_FIELD_DEGREE = 20_000, 64
_RADIUS = Fraction(1, 10**50)


class AlgebraicNumber(NamedTuple):
    """The real root of an irreducible polynomial that has `rank` others below it."""

    answer: Answer
    polynomial: Expr
    rank: int


def common_zeros(system: list[Expr], columns: list[list[AlgebraicNumber]]) -> list[tuple[Answer, ...]]:
    """`columns` holds every value that each unknown takes in a real solution."""
    if math.prod(map(len, columns)) > MOST_COMBINATIONS:
        raise GaveUp("there are too many combinations of coordinates")
    if not (points := list(product(*columns))):
        return []
    names = [Name("x", str(k)) for k in range(len(columns))]
    letters = dict(zip(system[0].gens, map(symbol, names), strict=True))
    equations = [as_tree(each.as_expr().xreplace(letters)) for each in system]
    # Doubles rule out nearly all at once.
    places = np.array([[to_float(x.answer.value.amount) for x in point] for point in points]).T
    boxes = Intervals({x: Interval.around(at - TINY, at + TINY) for x, at in zip(names, places, strict=True)})
    possible = np.all([boxes(each).has_zero for each in equations], axis=0)
    amounts = ([x.answer.value.amount for x in column] for column in columns)
    gap = min([Fraction(1), *(b - a for column in amounts for a, b in pairwise(column))])
    return [
        tuple(x.answer for x in point)
        for point in compress(points, possible)
        if _is_solution(system, equations, dict(zip(names, point, strict=True)), gap)
    ]


def _is_solution(
    system: list[Expr], equations: list[Node], point: dict[Name, AlgebraicNumber], gap: Fraction
) -> bool:
    """`gap` is the least distance between two values of one unknown."""
    evaluator = Evaluator(Bindings({name: x.answer.value for name, x in point.items()}))
    values = [evaluator.value(each, None) for each in equations]
    if any(value != 0 if isinstance(value, Fraction) else 0 not in value.ends for value in values):
        return False
    doubtful = [each for each, value in zip(system, values, strict=True) if not isinstance(value, Fraction)]
    centre = {name: x.answer.value.amount for name, x in point.items()}
    radius = _RADIUS * (1 + max(map(abs, centre.values())))
    # A solution in the box has coordinates from the columns, so it can only be this one.
    is_isolated = len(equations) == len(point) and 4 * radius < gap
    if not doubtful or (is_isolated and has_simple_zero(equations, centre, radius)):
        return True
    return all(_is_exactly_zero(each, list(point.values())) for each in doubtful)


def _is_exactly_zero(polynomial: Expr, point: list[AlgebraicNumber]) -> bool:
    pairs = list(zip(polynomial.gens, point, strict=True))
    _, rest = sympy.reduced(polynomial.as_expr(), [x.polynomial.as_expr() for x in point], *polynomial.gens)
    if not rest.free_symbols:
        return bool(rest == 0)
    used = [(name, x) for name, x in pairs if rest.has(name)]
    if math.prod(x.polynomial.degree() for _, x in used) > HIGHEST_FIELD_DEGREE:
        raise GaveUp("a solution's coordinates have too high a degree to confirm it exactly")
    number = rest.xreplace({name: sympy.CRootOf(x.polynomial, x.rank) for name, x in used})
    return bool(sympy.minimal_polynomial(number, polys=True).TC() == 0)

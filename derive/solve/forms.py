"""A quadratic objective as a matrix, and its normal equations with their constants and sums as letters."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from derive.notation.algebra import add, join_product, multiply, negate, terms_of
from derive.notation.numbers import literal
from derive.notation.polynomial import CONSTANT, Polynomial, degree, expand, letter, plus, times, to_node
from derive.notation.tree import (
    ONE,
    Div,
    Name,
    Neg,
    Node,
    Pow,
    Sum,
    names_in,
    strip_brackets,
    walk,
)
from derive.problem.model import Problem
from derive.problem.sums import DataSums, NotPolynomial
from derive.solve.formula import typed_degree
from derive.solve.linear import Row, content, dot

HIGHEST_TYPED_DEGREE = 6
"""Up to this degree, a formula is multiplied out in case it cancels down to a quadratic."""
Equation = list[Polynomial]
"""The coefficient of each variable, then the right side."""


@dataclass(frozen=True)
class Quadratic:
    """x·Hx/2 - pull·x + constant, where H is `hessian`."""

    hessian: list[Row]
    pull: Row
    constant: Fraction
    polynomial: Polynomial
    sums: DataSums

    @property
    def rows(self) -> list[Row]:
        return [[*row, right] for row, right in zip(self.hessian, self.pull, strict=True)]

    def at(self, x: Sequence[Fraction]) -> Fraction:
        return dot(x, [dot(row, x) for row in self.hessian]) / 2 - dot(self.pull, x) + self.constant


def may_have_holes(problem: Problem) -> bool:
    """Whether a variable stands under a division, which multiplying out could cancel."""
    for part in walk(problem.inlined):
        below = part.bottom if isinstance(part, Div) else None
        if isinstance(part, Pow) and (literal(strip_brackets(part.exponent)) or 0) < 0:
            below = part.base
        if below and set(names_in(below)) & set(problem.variables):
            return True
    return False


def read_quadratic(problem: Problem) -> Quadratic | None:
    # Multiplying out takes a pass over the data for each term, so it is tried only where it can succeed.
    if may_have_holes(problem) or typed_degree(problem.inlined, problem.variables) > (
        2 if problem.columns else HIGHEST_TYPED_DEGREE
    ):
        return None
    sums = DataSums(problem)
    try:
        polynomial = sums.polynomial(problem.objective.formula)
    except NotPolynomial:
        return None
    if any(degree(monomial) > 2 for monomial in polynomial):
        return None
    rows = [
        [part.get(CONSTANT, Fraction(0)) for part in row]
        for row in equations_of(polynomial, problem.variables)
    ]
    constant = polynomial.get(CONSTANT, Fraction(0))
    return Quadratic([row[:-1] for row in rows], [row[-1] for row in rows], constant, polynomial, sums)


def equations_of(polynomial: Polynomial, variables: Sequence[Name]) -> list[Equation]:
    """Each partial derivative of a quadratic, set to zero."""
    place: dict[Node, int] = {name: position for position, name in enumerate(variables)}
    rows: list[Equation] = [[{} for _ in range(len(place) + 1)] for _ in place]
    for monomial, coefficient in polynomial.items():
        places = [place[base] for base, power in monomial if base in place for _ in range(power)]
        rest = frozenset(item for item in monomial if item[0] not in place)
        if len(places) == 1:
            rows[places[0]][-1][rest] = -coefficient
        elif places:
            first, second = places
            rows[first][second][rest] = rows[second][first][rest] = coefficient * (1 + (first == second))
    return rows


def lettered(problem: Problem) -> Polynomial:
    """The objective multiplied out, with each constant and each Σ of row values as a letter."""
    rows = set(problem.columns)

    def part(node: Node) -> Polynomial:
        if not isinstance(node, Sum):
            return letter(problem.counts[0] if node in problem.counts else node)
        terms = []
        for monomial, coefficient in expand(node.body, part).items():
            inside = frozenset(item for item in monomial if _is_by_row(item[0], rows))
            body = to_node({inside: Fraction(1)}, list(problem.columns))
            total = Sum(body, problem.index, problem.counts[0]) if inside else problem.counts[0]
            terms.append(times({monomial - inside: coefficient}, letter(total)))
        return plus(*terms)

    return expand(problem.inlined, part)


def _is_by_row(node: Node, rows: set[Name]) -> bool:
    return not isinstance(node, Sum) and bool(set(names_in(node)) & rows)


def letters_of(parts: Sequence[Polynomial]) -> list[Node]:
    found = {base for part in parts for monomial in part for base, _ in monomial}
    return sorted(found, key=lambda base: (isinstance(base, Sum), repr(base)))


def scaled(polynomial: Polynomial, by: Fraction | int) -> Polynomial:
    return {monomial: coefficient * by for monomial, coefficient in polynomial.items()}


def minus(left: Polynomial, right: Polynomial) -> Polynomial:
    return plus(left, scaled(right, -1))


def lowest_terms(parts: Sequence[Polynomial], leader: int, cancel: bool = False) -> list[Polynomial]:
    """The parts without denominators or a common number, and with `cancel` without a common letter."""
    monomials = [dict(monomial) for part in parts for monomial in part]
    lowest = {base: min(powers.get(base, 0) for powers in monomials) for base in letters_of(parts)}
    shared = frozenset((base, -power) for base, power in lowest.items() if power < 0 or (power and cancel))
    scale = content([coefficient for part in parts for coefficient in part.values()])
    if parts[leader] and max(parts[leader].values()) < 0:
        scale = -scale
    return [times(part, {shared: 1 / scale}) for part in parts]


def determinant(matrix: Sequence[Sequence[Polynomial]]) -> Polynomial:
    if len(matrix) == 1:
        return matrix[0][0]
    minors = ([[*row[:k], *row[k + 1 :]] for row in matrix[1:]] for k in range(len(matrix)))
    return plus(
        *(scaled(times(matrix[0][k], determinant(minor)), (-1) ** k) for k, minor in enumerate(minors))
    )


def written(polynomial: Polynomial, decimals: bool = False) -> Node:
    """Sums first, then lowest degree first, as in `4 + λ`, and a positive term ahead of a negative one."""
    order = letters_of([polynomial])
    terms = terms_of(to_node(polynomial, order, decimals))
    if len(order) == 1:
        terms = terms[::-1]
    return add(
        sorted(terms, key=lambda t: (isinstance(t, Neg), not any(isinstance(p, Sum) for p in walk(t))))
    )


def quotient(top: Polynomial, bottom: Polynomial, decimals: bool = False) -> Node:
    top, bottom = lowest_terms([top, bottom], 1, cancel=True)
    ratios = {top.get(monomial, Fraction(0)) / coefficient for monomial, coefficient in bottom.items()}
    if not top or (len(ratios) == 1 and len(top) == len(bottom) and any(ratios)):
        return join_product(ratios.pop(), {}, decimals)
    if list(bottom) == [CONSTANT] and (decimals or bottom[CONSTANT] == 1):
        return written(scaled(top, 1 / bottom[CONSTANT]), decimals)
    if max(top.values()) < 0:
        return Neg(Div(written(scaled(top, -1)), written(bottom)))
    return Div(written(top), written(bottom))


def combination(coefficients: Sequence[Node], variables: Sequence[Node]) -> Node:
    """`2x - y`, with a variable ahead of a Σ and behind anything else."""

    def term(coefficient: Node, variable: Node) -> Node:
        if isinstance(coefficient, Neg):
            return negate(term(coefficient.operand, variable))
        if isinstance(coefficient, Sum):
            return multiply([variable, coefficient])
        return variable if coefficient == ONE else multiply([coefficient, variable])

    return add(map(term, coefficients, variables))

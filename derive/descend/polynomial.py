"""A cost that is a polynomial in the variables, evaluated in whole numbers so that nothing cancels."""

import math
from collections.abc import Sequence
from fractions import Fraction

from derive.descend.compiled import Real
from derive.notation.polynomial import Polynomial, degree
from derive.notation.tree import Name

Terms = dict[tuple[int, ...], int]


class WholePolynomial:
    """Each term lists the positions of its factors, padded to one degree by the common denominator's."""

    def __init__(self, polynomial: Polynomial, variables: Sequence[Name], exact: bool) -> None:
        self.exact, self.size = exact, len(variables)
        self.degree = max(map(degree, polynomial), default=0)
        self.denominator = math.lcm(*(coefficient.denominator for coefficient in polynomial.values()))
        terms: Terms = {}
        for monomial, coefficient in polynomial.items():
            factors = [variables.index(name) for name, power in monomial for _ in range(power)]
            padded = tuple(sorted(factors) + [self.size] * (self.degree - len(factors)))
            terms[padded] = int(coefficient * self.denominator)
        self._derivatives: list[list[Terms]] = [[terms]]

    def derivatives(self, order: int, point: Sequence[Real]) -> list[Real]:
        """The value (order 0), the gradient (1), or the Hessian row by row (2)."""
        while len(self._derivatives) <= order:
            self._derivatives.append(
                [_slope(t, by) for t in self._derivatives[-1] for by in range(self.size)]
            )
        ratios = [x.as_integer_ratio() for x in point]
        unit = math.lcm(*(below for _, below in ratios))
        factor = ([above * (unit // below) for above, below in ratios] + [unit]).__getitem__
        scale = self.denominator * unit ** max(self.degree - order, 0)
        totals = [
            sum([math.prod(map(factor, positions), start=c) for positions, c in terms.items()])
            for terms in self._derivatives[order]
        ]
        if self.exact and float not in map(type, point):
            return [Fraction(total, scale) for total in totals]
        return [total / scale for total in totals]


def _slope(terms: Terms, by: int) -> Terms:
    return {
        factors[: factors.index(by)] + factors[factors.index(by) + 1 :]: coefficient * factors.count(by)
        for factors, coefficient in terms.items()
        if by in factors
    }

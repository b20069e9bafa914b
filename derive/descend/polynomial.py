"""A cost that is a polynomial in the variables, evaluated in whole numbers so that nothing cancels.

The compiler gives the same values in fractions, but reduces each product, and is 8 to 75 times slower.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from operator import mul

from derive.notation.polynomial import Polynomial, degree
from derive.notation.tree import Name
from derive.numeric.compiler import Real

Terms = dict[tuple[int, ...], int]


class WholePolynomial:
    """Each term lists the positions of its factors, padded to one degree by the common denominator's.

    All terms then have that degree, so Euler's identity gives the value from the first derivatives.
    """

    def __init__(self, polynomial: Polynomial, variables: Sequence[Name], exact: bool) -> None:
        self.exact, self.size = exact, len(variables)
        self.degree = max(map(degree, polynomial), default=0)
        self._padded = max(self.degree, 2)
        self._denominator = math.lcm(*(coefficient.denominator for coefficient in polynomial.values()))
        terms: Terms = {}
        for monomial, coefficient in polynomial.items():
            factors = [variables.index(name) for name, power in monomial for _ in range(power)]
            padded = tuple(sorted(factors) + [self.size] * (self._padded - len(factors)))
            terms[padded] = int(coefficient * self._denominator)
        self._slopes = [_slope(terms, by) for by in range(self.size + 1)]
        # A run asks for the value at a point, and then for the gradient there.
        self._first_order = lru_cache(maxsize=1)(_Totals(self._slopes).at)

    @cached_property
    def _second_order(self) -> "_Totals":
        return _Totals([_slope(terms, by) for terms in self._slopes[:-1] for by in range(self.size)])

    def derivatives(self, order: int, point: Sequence[Real]) -> list[Real]:
        """The value (order 0), the gradient (1), or the Hessian row by row (2)."""
        whole, totals = (self._first_order if order < 2 else self._second_order.at)(*point)
        scale = self._denominator * whole[-1] ** (self._padded - order)
        if order == 0:
            totals = [sum(map(mul, whole, totals)) // self._padded]
        elif order == 1:
            totals = totals[:-1]
        if self.exact and float not in map(type, point):
            return [Fraction(total, scale) for total in totals]
        return [total / scale for total in totals]


class _Totals:
    """Several polynomials, which share the work of multiplying out their terms."""

    def __init__(self, polynomials: list[Terms]) -> None:
        self.products = list(dict.fromkeys(factors for terms in polynomials for factors in terms))
        place = {factors: position for position, factors in enumerate(self.products)}
        self.rows = [([*terms.values()], [place[factors] for factors in terms]) for terms in polynomials]

    def at(self, *point: Real) -> tuple[list[int], list[int]]:
        """The point's numerators and their common denominator, and each polynomial's value at those."""
        ratios = [x.as_integer_ratio() for x in point]
        unit = math.lcm(*[below for _, below in ratios])
        whole = [above * (unit // below) for above, below in ratios] + [unit]
        product = [math.prod(map(whole.__getitem__, factors)) for factors in self.products].__getitem__
        return whole, [
            sum(map(mul, coefficients, map(product, places))) for coefficients, places in self.rows
        ]


def _slope(terms: Terms, by: int) -> Terms:
    return {
        factors[: factors.index(by)] + factors[factors.index(by) + 1 :]: coefficient * factors.count(by)
        for factors, coefficient in terms.items()
        if by in factors
    }

"""Polynomials in any parts of a formula, passed to SymPy and back."""

import sympy

from derive.notation.bridge import Expr
from derive.notation.polynomial import Polynomial
from derive.notation.tree import Node
from derive.solve.exact.symbols import as_fraction, as_rational


class Letters:
    """A symbol for each part, so that SymPy takes `Σ x_i` or `ln(2)` for a letter and leaves it as typed."""

    def __init__(self) -> None:
        self.symbols: dict[Node, Expr] = {}

    def symbol(self, part: Node) -> Expr:
        return self.symbols.setdefault(part, sympy.Symbol(f"#{len(self.symbols)}"))

    def expr(self, polynomial: Polynomial) -> Expr:
        terms = (
            as_rational(coefficient) * sympy.Mul(*(self.symbol(base) ** power for base, power in monomial))
            for monomial, coefficient in polynomial.items()
        )
        return sympy.Add(*terms)

    def polynomial(self, expr: Expr) -> Polynomial:
        """Its powers may be negative."""
        parts = {letter: part for part, letter in self.symbols.items()}
        return {
            frozenset(
                (parts[x], int(power)) for x, power in term.as_powers_dict().items() if x != 1
            ): as_fraction(c)
            for term, c in sympy.expand(expr).as_coefficients_dict().items()
            if c
        }

    def fraction(self, expr: Expr) -> tuple[Polynomial, Polynomial]:
        """The top and bottom in lowest terms."""
        top, bottom = sympy.cancel(expr).as_numer_denom()
        return self.polynomial(top), self.polynomial(bottom)

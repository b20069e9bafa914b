"""The terms of a polynomial that decide its sign far away, or close to the origin."""

from fractions import Fraction

import sympy

from derive.notation.bridge import Expr
from derive.solve.exact.symbols import as_fraction


def dominant_part(polynomial: Expr, far: bool) -> Expr | None:
    """Terms that are positive away from the origin and outweigh all that can be negative, if some do.

    Each variable is weighted by its highest pure power, or with `far` false by its lowest.
    """
    terms = {powers: as_fraction(c) for powers, c in polynomial.terms() if any(powers)}
    size, degrees, leads = len(polynomial.gens), [], []
    for place in range(size):
        pure = {powers[place]: c for powers, c in terms.items() if sum(powers) == powers[place]}
        degree = (max if far else min)(pure, default=1)
        if degree % 2 or pure[degree] < 0:
            return None
        degrees.append(degree)
        leads.append(pure[degree])
    weights = {powers: sum(map(Fraction, powers, degrees)) for powers in terms}
    doubtful = {powers: c for powers, c in terms.items() if c < 0 or any(power % 2 for power in powers)}
    if any(weights[powers] > 1 if far else weights[powers] < 1 for powers in doubtful):
        return None
    level = {powers: c for powers, c in polynomial.terms() if weights.get(powers) == 1}
    part = sympy.Poly.from_dict(level, *polynomial.gens)
    # The weighted AM-GM inequality shares each mixed term out among the pure powers.
    shares = (
        sum(abs(c) * Fraction(powers[k], degrees[k]) for powers, c in doubtful.items() if powers in level)
        for k in range(size)
    )
    if all(share < lead for share, lead in zip(shares, leads, strict=True)):
        return part
    if size == 2 and not any(part.eval(part.gens[1], side).count_roots() for side in (1, -1)):
        return part
    if set(degrees) == {2} and sympy.hessian(part.as_expr(), part.gens).is_positive_definite:
        return part
    return None

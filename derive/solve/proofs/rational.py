"""Rational functions whose least value is a fraction: guess it, then prove that nothing is lower."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
import sympy

from derive.notation.algebra import add
from derive.notation.bridge import Expr
from derive.notation.measure import width
from derive.problem.model import Bounds
from derive.solve.exact.algebraic import points_on_curve, real_solutions
from derive.solve.exact.factors import factored, rational_polynomial, real_roots
from derive.solve.exact.symbols import as_rational, as_tree, exactly
from derive.solve.formula import lies_in
from derive.solve.giving_up import GaveUp
from derive.solve.numeric.objective import SearchObjective
from derive.solve.numeric.stationary import settle
from derive.solve.proof import Certificate, ProofContext
from derive.solve.proofs.squares import WIDEST_SHOWN, by_squares, conclude_at_floor, is_defined, within_domain
from derive.solve.result import Answer, Point
from derive.solve.writer import ProofWriter, remark
from derive.steps.equations import equation
from derive.steps.working import Remark

HIGHEST_SWEPT_DEGREE, LONGEST_FACTORED = 8, 200


def _likely_floor(objective: SearchObjective) -> Fraction:
    """The least value that a numerical search finds, if it looks like a simple fraction."""
    starts = objective.starts(200)
    ends = [settle(objective, starts[k], steps=40) for k in objective.values(starts).argsort()[:6]]
    least = objective.values(np.array(ends)).min()
    floor = Fraction(least).limit_denominator(10**4) if abs(least) < 1e9 else Fraction(0)
    if not abs(floor - least) <= 1e-9 * (1 + abs(floor)):
        raise GaveUp("the least value found is no simple fraction")
    return floor


def _above_floor(context: ProofContext) -> tuple[Fraction, Expr, Expr]:
    """A rational function's likely least value, and the top and bottom of its height above that."""
    symbols = context.symbols
    if (
        context.objective.conditions.roots
        or context.objective.conditions.not_negative
        or context.objective.cost > LONGEST_FACTORED
    ):
        raise GaveUp("the formula is long, or has a root or a logarithm")
    top, bottom = (
        rational_polynomial(part, *symbols.variables)
        for part in symbols.numeric(context.objective.formula).as_numer_denom()
    )
    if top is None or bottom is None or top.total_degree() + bottom.total_degree() > HIGHEST_SWEPT_DEGREE:
        raise GaveUp("it is no rational function of low degree")
    floor = _likely_floor(context.objective)
    return floor, top - bottom * as_rational(floor), bottom


def by_factoring(context: ProofContext) -> Certificate:
    """The height above the least value has factors that show its sign: x/y + y/x = 2 + (x - y)²/(xy)."""
    floor, gap, bottom = _above_floor(context)
    parts = factored(context.sign * gap.as_expr() / bottom.as_expr(), gap.gens)
    return by_squares(context, add([context.numbers.number(context.sign * floor), parts.written]))


@dataclass(frozen=True)
class Sweep(Certificate):
    """No point is below the floor, by a cylindrical decomposition of the plane. On `curve` they are equal."""

    curve: Expr

    def write(self, page: ProofWriter) -> Remark | None:
        (x, y), value = page.variables, self.finding.best[0].value
        curve, level = equation(as_tree(self.curve)), equation(page.label, page.number(value.value.amount))
        self.context.write_opening(page)
        key = "squares.sweep-inside" if page.problem.domain else "squares.sweep"
        page.say(key, floor=page.cell(value), level=level, x=x, y=y)
        family = remark("family.where", condition=curve if width(curve) <= WIDEST_SHOWN else level)
        return conclude_at_floor(page, self.finding, within_domain(self.context, family))


def by_sweep(context: ProofContext) -> Certificate:
    """For a rational function on the plane or an open part of it, however it was typed."""
    symbols, region = context.symbols, list(context.objective.region.values())
    if len(region) != 2 or not context.objective.has_exact_bounds:
        raise GaveUp("it is not on a plane with rational bounds")
    floor, gap, bottom = _above_floor(context)
    scale, factors = (gap * bottom).factor_list()
    odd = sympy.prod(
        (factor for factor, power in factors if power % 2), sympy.Poly(scale, *symbols.variables)
    )
    if gap.is_zero or not _is_never_negative(odd, region):
        raise GaveUp("some point is below the guessed floor")

    def counts(place: tuple[Answer, ...]) -> bool:
        return lies_in(context.problem, [x.value for x in place]) and is_defined(context, symbols, place)

    whole = gap.sqf_part()
    place = next(filter(counts, points_on_curve(symbols, [whole.as_expr()])), None)
    if place is None and any(_changes_sign(factor, region) for factor, _ in whole.factor_list()[1]):
        raise GaveUp("a curve of minimisers has no point that we can name")
    singular = [each.as_expr() for each in (whole, *(whole.diff(x) for x in symbols.variables))]
    places = [place] if place else list(filter(counts, real_solutions(symbols, singular, symbols.variables)))
    if not places:
        raise GaveUp("the floor is not reached in the domain")
    points = context.with_others([Point("global", each, exactly(context.sign * floor)) for each in places])
    finding = context.found("global", points, infinite=place is not None)
    return Sweep(context, finding, whole.clear_denoms()[1].as_expr())


def _changes_sign(polynomial: Expr, region: list[Bounds]) -> bool:
    return not (_is_never_negative(polynomial, region) or _is_never_negative(-polynomial, region))


def _is_never_negative(polynomial: Expr, region: list[Bounds]) -> bool:
    """Of a square-free polynomial. Its roots in y come and go only with its discriminant, or at a bound."""
    (x, y), (across, up) = polynomial.gens, region
    in_y = sympy.Poly(polynomial.clear_denoms(convert=True)[1], y, x)
    critical = [in_y.resultant(in_y.diff(y)) if in_y.degree(y) else in_y]
    critical += [in_y.eval(y, as_rational(end.amount)) for end in (up.low, up.high) if end]
    samples = _between_roots([sympy.Poly(each.as_expr(), x) for each in critical], across)
    slices = (polynomial.eval(x, sample) for sample in samples)
    return all(each.eval(sample) > 0 for each in slices for sample in _between_roots([each], up))


def _between_roots(polynomials: list[Expr], bounds: Bounds) -> list[Expr]:
    """A simple number in each interval into which the polynomials' roots cut the bounds."""
    factors = {factor.monic() for each in polynomials for factor, _ in each.factor_list()[1]}
    roots = [root.value.amount for factor in factors for root in real_roots(factor)]
    cuts = sorted({*roots, *(end.amount for end in (bounds.low, bounds.high) if end)}) or [Fraction(0)]
    samples = [Fraction(int(cuts[0]) - 2), Fraction(int(cuts[-1]) + 2)]
    samples += [((a + b) / 2).limit_denominator(int(8 / (b - a)) + 1) for a, b in pairwise(cuts)]
    return [as_rational(sample) for sample in samples if sample in bounds]

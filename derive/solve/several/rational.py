"""Rational functions whose least value is a fraction: guess it, then prove that nothing is lower."""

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
from derive.solve.exact.symbols import Symbols, as_rational, as_tree, exactly
from derive.solve.formula import Undecided, lies_in
from derive.solve.numeric.landscape import Landscape
from derive.solve.numeric.newton import settle
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Point, Solution
from derive.solve.several.squares import (
    WIDEST_SHOWN,
    by_squares,
    conclude_at_floor,
    is_defined,
    within_domain,
)
from derive.solve.several.study import Study
from derive.steps.equations import equation

HIGHEST_SWEPT_DEGREE, LONGEST_FACTORED = 8, 200


def _likely_floor(land: Landscape) -> Fraction:
    """The least value that a numerical search finds, if it looks like a simple fraction."""
    starts = land.starts(200)
    ends = [settle(land, starts[k], steps=40) for k in land.values(starts).argsort()[:6]]
    least = land.values(np.array(ends)).min()
    floor = Fraction(least).limit_denominator(10**4) if abs(least) < 1e9 else Fraction(0)
    if not abs(floor - least) <= 1e-9 * (1 + abs(floor)):
        raise Undecided
    return floor


def _above_floor(study: Study) -> tuple[Fraction, Expr, Expr]:
    """A rational function's likely least value, and the top and bottom of its height above that."""
    symbols = Symbols(study.problem)
    if (
        study.problem.columns
        or study.land.conditions.roots
        or study.land.conditions.not_negative
        or study.land.cost > LONGEST_FACTORED
    ):
        raise Undecided
    top, bottom = (
        rational_polynomial(part, *symbols.variables)
        for part in symbols.numeric(study.land.formula).as_numer_denom()
    )
    if top is None or bottom is None or top.total_degree() + bottom.total_degree() > HIGHEST_SWEPT_DEGREE:
        raise Undecided
    floor = _likely_floor(study.land)
    return floor, top - bottom * as_rational(floor), bottom


def by_factoring(study: Study) -> Solution:
    """The height above the least value has factors that show its sign: x/y + y/x = 2 + (x - y)²/(xy)."""
    (floor, gap, bottom), page = _above_floor(study), Page(study.problem)
    parts = factored(page.sign * gap.as_expr() / bottom.as_expr(), gap.gens)
    return by_squares(study, add([page.number(page.sign * floor), parts.written]))


def by_sweep(study: Study) -> Solution:
    """For a rational function on the plane or an open part of it, however it was typed."""
    symbols, region = Symbols(study.problem), list(study.land.region.values())
    if len(region) != 2 or not study.is_open or not study.land.has_exact_bounds:
        raise Undecided
    floor, gap, bottom = _above_floor(study)
    scale, factors = (gap * bottom).factor_list()
    odd = sympy.prod(
        (factor for factor, power in factors if power % 2), sympy.Poly(scale, *symbols.variables)
    )
    if gap.is_zero or not _is_never_negative(odd, region):
        raise Undecided

    def counts(place: tuple[Answer, ...]) -> bool:
        return lies_in(study.problem, [x.value for x in place]) and is_defined(study, symbols, place)

    whole = gap.sqf_part()
    place = next(filter(counts, points_on_curve(symbols, [whole.as_expr()])), None)
    if place is None and any(_changes_sign(factor, region) for factor, _ in whole.factor_list()[1]):
        raise Undecided
    singular = [each.as_expr() for each in (whole, *(whole.diff(x) for x in symbols.variables))]
    places = [place] if place else list(filter(counts, real_solutions(symbols, singular, symbols.variables)))
    if not places:
        raise Undecided
    page, (x, y) = study.page(), study.variables
    value, curve = exactly(page.sign * floor), equation(as_tree(whole.clear_denoms()[1].as_expr()))
    level = equation(page.label, page.number(value.value.amount))
    page.say(
        "squares.sweep" + "-inside" * bool(study.problem.domain),
        floor=page.cell(value),
        level=level,
        x=x,
        y=y,
    )
    family = remark("family.where", condition=curve if width(curve) <= WIDEST_SHOWN else level)
    family = within_domain(study, family)
    return conclude_at_floor(
        study, page, [Point("global", each, value) for each in places], family if place else None
    )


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

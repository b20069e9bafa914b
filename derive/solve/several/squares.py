"""Objectives that never fall below a constant, and reach it: sums of terms that are never negative."""

from collections.abc import Iterator
from fractions import Fraction

import sympy

from derive.notation.algebra import add, multiply
from derive.notation.bridge import Expr
from derive.notation.measure import width
from derive.notation.tree import ONE, ZERO, Call, Div, Mul, Node, Pow, substitute
from derive.solve.exact.algebraic import Curve, independent, points_on_curve, real_solutions, with_letters
from derive.solve.exact.factors import factored, rational_polynomial
from derive.solve.exact.symbols import Symbols, as_rational, as_tree, end_of
from derive.solve.exact.zeros import is_between
from derive.solve.formula import Undecided, lies_in, rational, summands, without_constants
from derive.solve.numeric.signs import POSITIVE
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Point, Solution
from derive.solve.several.study import Study
from derive.steps.equations import equation, joined
from derive.steps.working import Remark, given

MOST_RESIDUALS, MOST_SHOWN, WIDEST_SHOWN = 250, 8, 30


def _residuals(study: Study, node: Node, side: int) -> list[Node] | None:
    """Formulas that are all zero exactly where the node is, if `side` times the node is never negative."""
    found: list[Node] = []
    for weight, part in summands(node, study.variables):
        sign = study.land.signs(without_constants(study.problem, weight))
        if sign.side == 1 and not sign.strict and rational(without_constants(study.problem, weight)) == 0:
            continue
        inner = _vanishing(study, part) if sign.strict and sign.side == side else None
        if inner is None:
            return None
        found += inner
    return found


def _vanishing(study: Study, part: Node) -> list[Node] | None:
    is_never_negative = study.land.signs(without_constants(study.problem, part)).side > 0
    return _under_power(study, part) or ([part] if is_never_negative and part != ONE else None)


def _under_power(study: Study, part: Node) -> list[Node] | None:
    match part:
        case Call("abs" | "sqrt", (base,)):
            pass
        case Pow(base, exponent) if (
            power := rational(without_constants(study.problem, exponent))
        ) and power > 0:
            if power.numerator % 2 and power.denominator % 2:
                return _residuals(study, base, 1)
        case Mul(factors):
            moving = [f for f in factors if study.land.signs(without_constants(study.problem, f)) != POSITIVE]
            inners = [_vanishing(study, factor) for factor in moving]
            if len(inners) == 1:
                return inners[0]
            singles = [inner[0] for inner in inners if inner and len(inner) == 1]
            return [multiply(singles)] if singles and len(singles) == len(inners) else None
        case Call("max", args):
            return _residuals(study, add(args), 1)
        case Div(top, bottom) if study.land.signs(without_constants(study.problem, bottom)).side > 0:
            return _residuals(study, top, 1)
        case _:
            return None
    return _residuals(study, base, 1) or [base]


def floor_and_residuals(study: Study, formula: Node) -> tuple[Answer, list[Node]]:
    """A value that the formula never passes, and takes exactly where all the residuals are zero."""
    pairs, side = list(summands(formula, study.variables)), study.land.sign
    residuals = _residuals(study, add(multiply(pair) for pair in pairs if pair[1] != ONE), side)
    if not residuals or len(residuals) > MOST_RESIDUALS:
        raise Undecided
    floor = Symbols(study.problem).value_at(add(weight for weight, part in pairs if part == ONE), {})
    return floor, list(dict.fromkeys(residuals))


def write_floor(page: Page, study: Study, floor: Answer, residuals: list[Node]) -> Remark:
    """Returns a phrase for the points at which the floor is reached."""
    page.say("squares.floor", floor=page.cell(floor))
    statements = [equation(residual) for residual in residuals]
    if len(residuals) <= MOST_SHOWN and all(width(each) <= WIDEST_SHOWN for each in statements):
        page.say("squares.exactly-when")
        page.add(given(joined("and", statements)))
        family = remark("family.where", condition=joined("and", statements))
    else:
        page.say("squares.exactly-when-unshown")
        family = remark("family.zero-terms")
    return within_domain(study, family)


def within_domain(study: Study, family: Remark) -> Remark:
    is_everywhere = study.is_continuous and not study.problem.domain
    return family if is_everywhere else remark("family.in-domain", family=family)


def by_squares(study: Study, rewritten: Node | None = None) -> Solution:
    if study.problem.columns:
        raise Undecided
    symbols = Symbols(study.problem)
    floor, residuals = floor_and_residuals(study, rewritten or study.formula)
    equations, is_partial = [], False
    for residual in residuals:
        parts = factored(symbols.numeric(residual), tuple(symbols.variables))
        moving = [
            f for f, _ in parts.factors if f.free_symbols and not study.land.signs.never_zero(as_tree(f))
        ]
        algebraic = [factor for factor in moving if rational_polynomial(factor, *symbols.variables)]
        equations.append(sympy.Mul(*algebraic) * int(parts.number != 0))
        is_partial |= len(algebraic) < len(moving)
    places, infinite = _zeros(study, symbols, equations, residuals)
    if is_partial and not infinite:
        raise Undecided
    if symbols.letters and not infinite:
        places = with_letters(symbols, places, list(map(symbols.lettered, residuals)))
    best, page = [Point("global", place, floor) for place in places], study.page()
    if rewritten:
        page.say("squares.rewrite")
        page.add(page.verifier.fact(page.label, "=", rewritten))
    family = write_floor(page, study, floor, residuals)
    for place in places:
        symbols.value_at(
            substitute(study.formula, dict.fromkeys(residuals, ZERO)),
            dict(zip(study.variables, place, strict=True)),
        )
        for residual in residuals:
            page.at(place).fact(residual, "=" if all(c.value.exact for c in place) else "≈", ZERO)
    return conclude_at_floor(study, page, best, family if infinite else None)


def conclude_at_floor(study: Study, page: Page, best: list[Point], family: Remark | None) -> Solution:
    page.say("squares.curve" if family else "squares.points", places=page.listed(best))
    return page.conclude(study.with_others(best), family)


def is_defined(study: Study, symbols: Symbols, place: tuple[Answer, ...]) -> bool:
    where = dict(zip(study.variables, place, strict=True))
    try:
        return all(symbols.value_at(node, where).value.amount for node in study.land.conditions.nonzero)
    except ArithmeticError:
        return False


def _points_of_curves(study: Study, symbols: Symbols, equations: list[Expr]) -> Iterator[tuple[Answer, ...]]:
    """Solutions with infinitely many more beside them, inside the domain or inside one of its sides."""
    region = list(study.land.region.values())
    ends = [(b.low and end_of(b.low), b.high and end_of(b.high)) for b in region]
    sides: list[dict[int, Fraction]] = [{}]
    for k, bounds in enumerate(region):
        closed = (
            end for end in (bounds.low, bounds.high) if end and end.value.exact and end.amount in bounds
        )
        sides += [{k: end.amount} for end in closed]
    for side in sides:
        held = [symbols.variables[k] - as_rational(amount) for k, amount in side.items()]
        for place in points_on_curve(symbols, independent([*held, *equations], symbols.variables)):
            if all(k in side or is_between(x, *ends[k]) for k, x in enumerate(place)):
                yield place


def _zeros(
    study: Study, symbols: Symbols, equations: list[Expr], residuals: list[Node]
) -> tuple[list[tuple[Answer, ...]], bool]:
    """The solutions in the domain, or one of infinitely many."""
    try:
        found = real_solutions(symbols, equations, symbols.variables)
    except Curve:
        safe = [without_constants(study.problem, each) for each in residuals]
        edges = [
            n for n in study.land.conditions.not_negative if n not in safe and study.land.signs(n).side <= 0
        ]
        for place in _points_of_curves(study, symbols, equations):
            # At the edge of a root's domain, the rest of the curve may lie outside it.
            where = dict(zip(study.variables, place, strict=True))
            if is_defined(study, symbols, place) and all(
                symbols.value_at(e, where).value.amount > 0 for e in edges
            ):
                return [place], True
        raise
    found = [
        p for p in found if lies_in(study.problem, [x.value for x in p]) and is_defined(study, symbols, p)
    ]
    if not found:
        raise Undecided
    return found, False

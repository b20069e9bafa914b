"""Objectives that never fall below a constant, and reach it: sums of terms that are never negative."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import sympy

from derive.notation.algebra import add, multiply
from derive.notation.bridge import Expr
from derive.notation.evaluate import Undefined, rational
from derive.notation.measure import width
from derive.notation.tree import ONE, ZERO, Call, Div, Mul, Node, Pow, substitute
from derive.solve.exact.algebraic import (
    InfinitelyMany,
    independent,
    points_on_curve,
    real_solutions,
    with_letters,
)
from derive.solve.exact.factors import factored, rational_polynomial
from derive.solve.exact.symbols import Symbols, as_rational, as_tree, end_of
from derive.solve.exact.zeros import is_between
from derive.solve.formula import lies_in, summands, without_constants
from derive.solve.giving_up import GaveUp
from derive.solve.proof import Certificate, ProofContext
from derive.solve.result import Answer, Finding, Point
from derive.solve.signs import POSITIVE
from derive.solve.writer import ProofWriter, remark
from derive.steps.equations import equation, joined
from derive.steps.working import Remark, given

MOST_RESIDUALS, MOST_SHOWN, WIDEST_SHOWN = 250, 8, 30


def _residuals(context: ProofContext, node: Node, side: int) -> list[Node] | None:
    """Formulas that are all zero exactly where the node is, if `side` times the node is never negative."""
    found: list[Node] = []
    for weight, part in summands(node, context.variables):
        sign = context.sign_of(weight)
        if sign.side == 1 and not sign.strict and rational(without_constants(context.problem, weight)) == 0:
            continue
        inner = _vanishing(context, part) if sign.strict and sign.side == side else None
        if inner is None:
            return None
        found += inner
    return found


def _vanishing(context: ProofContext, part: Node) -> list[Node] | None:
    is_never_negative = context.sign_of(part).side > 0
    return _under_power(context, part) or ([part] if is_never_negative and part != ONE else None)


def _under_power(context: ProofContext, part: Node) -> list[Node] | None:
    match part:
        case Call("abs" | "sqrt", (base,)):
            pass
        case Pow(base, exponent) if (
            power := rational(without_constants(context.problem, exponent))
        ) and power > 0:
            if power.numerator % 2 and power.denominator % 2:
                return _residuals(context, base, 1)
        case Mul(factors):
            moving = [f for f in factors if context.sign_of(f) != POSITIVE]
            inners = [_vanishing(context, factor) for factor in moving]
            if len(inners) == 1:
                return inners[0]
            singles = [inner[0] for inner in inners if inner and len(inner) == 1]
            return [multiply(singles)] if singles and len(singles) == len(inners) else None
        case Call("max", args):
            return _residuals(context, add(args), 1)
        case Div(top, bottom) if context.sign_of(bottom).side > 0:
            return _residuals(context, top, 1)
        case _:
            return None
    return _residuals(context, base, 1) or [base]


def floor_and_residuals(context: ProofContext, formula: Node) -> tuple[Answer, list[Node]]:
    """A value that the formula never passes, and takes exactly where all the residuals are zero."""
    pairs, side = list(summands(formula, context.variables)), context.sign
    residuals = _residuals(context, add(multiply(pair) for pair in pairs if pair[1] != ONE), side)
    if not residuals or len(residuals) > MOST_RESIDUALS:
        raise GaveUp("it is not a constant plus a few terms that are never negative")
    floor = context.symbols.value_at(add(weight for weight, part in pairs if part == ONE), {})
    return floor, list(dict.fromkeys(residuals))


def write_floor(page: ProofWriter, context: ProofContext, floor: Answer, residuals: list[Node]) -> Remark:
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
    return within_domain(context, family)


def within_domain(context: ProofContext, family: Remark) -> Remark:
    is_everywhere = context.is_continuous and not context.problem.domain
    return family if is_everywhere else remark("family.in-domain", family=family)


@dataclass(frozen=True)
class ZeroResiduals(Certificate):
    """The objective, or its `rewritten` form, is at its floor exactly where the residuals vanish."""

    residuals: list[Node]
    rewritten: Node | None

    def write(self, page: ProofWriter) -> Remark | None:
        self.context.write_opening(page)
        if self.rewritten:
            page.say("squares.rewrite")
            page.add(page.verifier.fact(page.label, "=", self.rewritten))
        family = write_floor(page, self.context, self.finding.best[0].value, self.residuals)
        for best, residual in product(self.finding.best, self.residuals):
            sign = "=" if all(x.value.exact for x in best.coordinates) else "≈"
            page.at(best.coordinates).fact(residual, sign, ZERO)
        return conclude_at_floor(page, self.finding, family)


def by_squares(context: ProofContext, rewritten: Node | None = None) -> Certificate:
    symbols = context.symbols
    floor, residuals = floor_and_residuals(context, rewritten or context.formula)
    equations, is_partial = [], False
    for residual in residuals:
        parts = factored(symbols.numeric(residual), tuple(symbols.variables))
        moving = [f for f, _ in parts.factors if f.free_symbols and not context.signs.never_zero(as_tree(f))]
        algebraic = [factor for factor in moving if rational_polynomial(factor, *symbols.variables)]
        equations.append(sympy.Mul(*algebraic) if parts.number else sympy.S.Zero)
        is_partial |= len(algebraic) < len(moving)
    places, infinite = _zeros(context, symbols, equations, residuals)
    if is_partial and not infinite:
        raise GaveUp("a residual is not algebraic")
    if symbols.letters and not infinite:
        places = with_letters(symbols, places, list(map(symbols.lettered, residuals)))
    for place in places:
        where = dict(zip(context.variables, place, strict=True))
        # This raises Undefined if a hole lies there.
        symbols.value_at(substitute(context.formula, dict.fromkeys(residuals, ZERO)), where)
    points = context.with_others([Point("global", place, floor) for place in places])
    return ZeroResiduals(context, context.found("global", points, infinite=infinite), residuals, rewritten)


def conclude_at_floor(page: ProofWriter, finding: Finding, family: Remark) -> Remark | None:
    page.say("squares.curve" if finding.infinite else "squares.points", places=page.listed(finding.best))
    page.conclude(finding.best[0])
    return family if finding.infinite else None


def is_defined(context: ProofContext, symbols: Symbols, place: tuple[Answer, ...]) -> bool:
    where = dict(zip(context.variables, place, strict=True))
    try:
        return all(
            symbols.value_at(node, where).value.amount for node in context.objective.conditions.nonzero
        )
    except Undefined:
        return False


def _points_of_curves(
    context: ProofContext, symbols: Symbols, equations: list[Expr]
) -> Iterator[tuple[Answer, ...]]:
    """Solutions with infinitely many more beside them, inside the domain or inside one of its sides."""
    region = list(context.objective.region.values())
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
    context: ProofContext, symbols: Symbols, equations: list[Expr], residuals: list[Node]
) -> tuple[list[tuple[Answer, ...]], bool]:
    """The solutions in the domain, or one of infinitely many."""
    try:
        found = real_solutions(symbols, equations, symbols.variables)
    except InfinitelyMany:
        safe = [without_constants(context.problem, each) for each in residuals]
        edges = [
            n
            for n in context.objective.conditions.not_negative
            if n not in safe and context.signs(n).side <= 0
        ]
        for place in _points_of_curves(context, symbols, equations):
            # At the edge of a root's domain, the rest of the curve may lie outside it.
            where = dict(zip(context.variables, place, strict=True))
            if is_defined(context, symbols, place) and all(
                symbols.value_at(e, where).value.amount > 0 for e in edges
            ):
                return [place], True
        raise
    found = [
        p for p in found if lies_in(context.problem, [x.value for x in p]) and is_defined(context, symbols, p)
    ]
    if not found:
        raise GaveUp("the residuals never vanish together")
    return found, False

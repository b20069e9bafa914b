"""All the stationary points of an objective whose gradient comes down to polynomials, each one classified."""

from collections.abc import Sequence
from itertools import islice, product
from typing import NamedTuple

import sympy

from derive.notation import tree
from derive.notation.bridge import Expr, symbol
from derive.notation.evaluate import OutOfRange, Undefined
from derive.solve.exact.algebraic import real_solutions, with_letters
from derive.solve.exact.factors import factored, rational_polynomial
from derive.solve.exact.symbols import Symbols, as_rational, as_tree, end_of
from derive.solve.exact.zeros import is_between
from derive.solve.formula import lettered_formula
from derive.solve.giving_up import GaveUp
from derive.solve.numeric.objective import SearchObjective
from derive.solve.result import Answer, Point, Role
from derive.solve.several.growth import dominant_part
from derive.solve.several.hessians import Hessian, hessian_at, role_by_hessian, write_tests
from derive.solve.several.solving import write_solving
from derive.solve.signs import Signs
from derive.solve.writer import ProofWriter
from derive.steps.equations import equation

MOST_VARIABLES, MOST_EXPLAINED = 6, 3
LARGEST, LARGEST_IN_SPACE, MOST_CURVES = 400, 70, 800
_T = sympy.Dummy("t", real=True)
_MOTIONS = [
    (0, 1),
    (1, 1),
    (-1, 1),
    (2, 1),
    (1, 2),
    (-1, 2),
    (sympy.Rational(3, 2), 2),
    (sympy.S.Half, 1),
    (2, 2),
]
"""The ways in which a coordinate may move along a curve: a and k for a·t^k."""


class FurtherTest(NamedTuple):
    """What settles a point whose Hessian is singular: for a saddle, the curves `up` and `down` from it."""

    role: Role
    curves: dict[str, list[Expr]] | None = None


class Survey(NamedTuple):
    """Every stationary point inside the domain, with the equations that they solve and the tests of each."""

    symbols: Symbols
    signs: Signs
    equations: list[Expr]
    points: list[Point]
    hessians: list[Hessian]
    further: list[tuple[Point, FurtherTest]]


def survey(objective: SearchObjective, symbols: Symbols, signs: Signs) -> Survey:
    size, formula = len(objective.variables), lettered_formula(objective.problem)
    if size > MOST_VARIABLES or objective.cost > (LARGEST_IN_SPACE if size > 2 else LARGEST):
        raise GaveUp("the formula is too large to solve for its stationary points")
    expr, names = symbols.numeric(formula), symbols.variables
    equations = [_vanishing_part(symbols, signs, expr.diff(x)) for x in names]
    solutions = [each for each in real_solutions(symbols, equations, names) if _is_inside(objective, each)]
    if symbols.letters:
        solutions = with_letters(symbols, solutions, [symbols.lettered(formula).diff(x) for x in names])
    found = Survey(symbols, signs, equations, [], [hessian_at(objective, each) for each in solutions], [])
    for coordinates, hessian in zip(solutions, found.hessians, strict=True):
        value = symbols.value_at(formula, dict(zip(objective.variables, coordinates, strict=True)))
        if role := role_by_hessian(hessian):
            found.points.append(Point(role, coordinates, value))
        else:
            test = _by_higher_terms(objective.sign * expr, names, coordinates, objective.sign)
            found.points.append(Point(test.role, coordinates, value))
            found.further.append((found.points[-1], test))
    return found


def write_survey(page: ProofWriter, found: Survey) -> None:
    points = found.points
    write_solving(page, found.symbols, found.signs, found.equations, points)
    count = "no-points" if not points else "one-point" if len(points) == 1 else "points"
    page.say(f"several.{count}-inside" if page.problem.domain else f"several.{count}", count=len(points))
    if any(page.answer(c.value, c.form).form is None for point in points for c in point.coordinates):
        page.say("several.certified")
    if points:
        write_tests(page, found.symbols, points, found.hessians)
    if found.further:
        page.say("several.further")
    for point, (role, curves) in found.further[:MOST_EXPLAINED]:
        place, t = page.located(point.coordinates), page.fresh("t", "s")
        if curves:
            up, down = (
                equation(
                    tree.point(page.variables),
                    tree.point([as_tree(x.subs(_T, symbol(t))) for x in curves[way]]),
                )
                for way in ("up", "down")
            )
            page.say("several.both-ways", t=t, place=place, up=up, down=down)
        elif role != "unclassified":
            rises = (role == "local") == (page.sign > 0)
            page.say("several.all-higher" if rises else "several.all-lower", place=place)


def _vanishing_part(symbols: Symbols, signs: Signs, slope: Expr) -> Expr:
    """The product of the factors that can be zero."""
    parts = factored(slope, tuple(symbols.variables))
    moving = (factor for factor, _ in parts.factors if factor.free_symbols)
    kept = sympy.Mul(*(factor for factor in moving if not signs.never_zero(as_tree(factor))))
    if parts.number == 0 or rational_polynomial(kept, *symbols.variables) is None:
        raise GaveUp("a partial derivative does not come down to a polynomial")
    return kept


def _is_inside(objective: SearchObjective, point: Sequence[Answer]) -> bool:
    for x, bounds in zip(point, objective.region.values(), strict=True):
        if not is_between(x, bounds.low and end_of(bounds.low), bounds.high and end_of(bounds.high)):
            return False
    try:
        for node in (objective.formula, *objective.slopes):
            objective.exact(node, [x.value for x in point])
        return True
    except OutOfRange:
        raise
    except Undefined:
        return False


def _by_higher_terms(height: Expr, names: list[Expr], point: Sequence[Answer], sign: int) -> FurtherTest:
    """By a polynomial's lowest terms, overall or along curves. `height` is `sign` times the objective."""
    if not all(x.value.exact for x in point) or rational_polynomial(height, *names) is None:
        return FurtherTest("unclassified")
    centre = [as_rational(x.value.amount) for x in point]
    moved = sympy.Poly(height.xreplace({x: x + at for x, at in zip(names, centre, strict=True)}), *names)
    for side in (1, -1):
        if dominant_part(side * moved, far=False) is not None:
            return FurtherTest("local" if side > 0 else "opposite")
    terms, curves = (
        [(powers, sign * c) for powers, c in moved.terms() if any(powers)],
        dict[str, list[Expr]](),
    )
    for path in islice(product(_MOTIONS, repeat=len(names)), MOST_CURVES):
        along: dict[int, Expr] = {}
        for powers, c in terms:
            order = sum(power * speed for power, (_, speed) in zip(powers, path, strict=True))
            scale = sympy.prod(a**power for power, (a, _) in zip(powers, path, strict=True))
            along[order] = along.get(order, 0) + c * scale
        if first := min((order for order, c in along.items() if c), default=0):
            for side in (1, -1):
                curve = [at + a * (side * _T) ** speed for at, (a, speed) in zip(centre, path, strict=True)]
                curves.setdefault("up" if along[first] * side**first > 0 else "down", curve)
        if len(curves) == 2:
            return FurtherTest("saddle", curves)
    return FurtherTest("unclassified")

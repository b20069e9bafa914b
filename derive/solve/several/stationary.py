"""All the stationary points of an objective whose gradient comes down to polynomials, each one classified."""

from collections.abc import Sequence
from itertools import islice, product

import sympy

from derive.notation import tree
from derive.notation.bridge import Expr, symbol
from derive.notation.evaluate import Undefined
from derive.solve.exact.algebraic import real_solutions, with_letters
from derive.solve.exact.factors import factored, rational_polynomial
from derive.solve.exact.symbols import Symbols, as_rational, as_tree, end_of
from derive.solve.exact.zeros import is_between
from derive.solve.formula import Undecided, lettered_formula
from derive.solve.numeric.landscape import Landscape
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Point, Role
from derive.solve.several.growth import dominant_part
from derive.solve.several.hessians import hessian_at, role_by_hessian, write_tests
from derive.solve.several.solving import write_solving
from derive.steps.equations import equation
from derive.steps.working import Inline, Remark

MOST_VARIABLES, MOST_EXPLAINED = 6, 3
LARGEST, LARGEST_IN_SPACE = 400, 70


def survey(page: Page, land: Landscape) -> list[Point]:
    """Writes the equations, their solutions and the Hessian test on the page."""
    if len(page.variables) > MOST_VARIABLES or land.cost > (
        LARGEST_IN_SPACE if len(page.variables) > 2 else LARGEST
    ):
        raise Undecided
    symbols, formula = Symbols(page.problem), lettered_formula(page.problem)
    expr = symbols.numeric(formula)
    equations = [_vanishing_part(symbols, land, expr.diff(x)) for x in symbols.variables]
    solutions = [
        each for each in real_solutions(symbols, equations, symbols.variables) if _is_inside(land, each)
    ]
    if symbols.letters:
        solutions = with_letters(
            symbols, solutions, [symbols.lettered(formula).diff(x) for x in symbols.variables]
        )
    hessians = [hessian_at(land, each) for each in solutions]
    points, further = [], list[Remark | None]()
    for coordinates, hessian in zip(solutions, hessians, strict=True):
        role = role_by_hessian(hessian)
        if role is None:
            role, why = _by_higher_terms(page, symbols, coordinates)
            further.append(why)
        value = symbols.value_at(formula, dict(zip(page.variables, coordinates, strict=True)))
        points.append(Point(role, coordinates, value))
    write_solving(page, symbols, land, equations, points)
    count = "no-points" if not points else "one-point" if len(points) == 1 else "points"
    page.say(f"several.{count}" + "-inside" * bool(page.problem.domain), count=len(points))
    if any(page.answer(c.value, c.form).form is None for point in points for c in point.coordinates):
        page.say("several.certified")
    if points:
        write_tests(page, symbols, points, hessians)
    if further:
        page.say("several.further")
    for why in filter(None, further[:MOST_EXPLAINED]):
        page.run_on(why)
    return points


def _vanishing_part(symbols: Symbols, land: Landscape, slope: Expr) -> Expr:
    """The product of the factors that can be zero."""
    parts = factored(slope, tuple(symbols.variables))
    moving = (factor for factor, _ in parts.factors if factor.free_symbols)
    kept = sympy.Mul(*(factor for factor in moving if not land.signs.never_zero(as_tree(factor))))
    if parts.number == 0 or rational_polynomial(kept, *symbols.variables) is None:
        raise Undecided
    return kept


def _is_inside(land: Landscape, point: Sequence[Answer]) -> bool:
    for x, bounds in zip(point, land.region.values(), strict=True):
        if not is_between(x, bounds.low and end_of(bounds.low), bounds.high and end_of(bounds.high)):
            return False
    try:
        for node in (land.formula, *land.slopes):
            land.exact(node, [x.value for x in point])
        return True
    except Undefined as error:
        if type(error) is not Undefined:
            raise Undecided from None
        return False


def _by_higher_terms(page: Page, symbols: Symbols, point: Sequence[Answer]) -> tuple[Role, Remark | None]:
    """Where the Hessian is singular: a polynomial's lowest terms, overall or along simple curves."""
    names, expr = symbols.variables, symbols.numeric(lettered_formula(page.problem))
    if not all(x.value.exact for x in point) or rational_polynomial(expr, *names) is None:
        return "unclassified", None
    moved = sympy.Poly(
        expr.xreplace({x: x + as_rational(p.value.amount) for x, p in zip(names, point, strict=True)}), *names
    )
    values: dict[str, Inline] = {"f": page.label, "place": page.located(point)}
    for side, key in ((1, "several.all-higher"), (-1, "several.all-lower")):
        if dominant_part(side * moved, far=False) is not None:
            return "local" if side == page.sign else "opposite", remark(key, **values)
    terms, curves = [(powers, c) for powers, c in moved.terms() if any(powers)], dict[str, Inline]()
    t = page.fresh("t", "s")
    options = [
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
    for path in islice(product(options, repeat=len(names)), 800):
        along: dict[int, Expr] = {}
        for powers, c in terms:
            order = sum(power * speed for power, (_, speed) in zip(powers, path, strict=True))
            along[order] = along.get(order, 0) + c * sympy.prod(
                a**power for power, (a, _) in zip(powers, path, strict=True)
            )
        if orders := [order for order, c in along.items() if c]:
            first = min(orders)
            for side in (1, -1):
                if (way := "up" if along[first] * side**first > 0 else "down") not in curves:
                    steps = (a * (side * symbol(t)) ** speed for a, speed in path)
                    curve = [as_tree(symbols.expr(p) + step) for p, step in zip(point, steps, strict=True)]
                    curves[way] = equation(tree.point(page.variables), tree.point(curve))
        if len(curves) == 2:
            return "saddle", remark("several.both-ways", t=t, **values, **curves)
    return "unclassified", None

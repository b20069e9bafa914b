"""All the stationary points of an objective whose gradient comes down to polynomials, each one classified."""

import contextlib
from collections.abc import Sequence
from fractions import Fraction
from itertools import islice, product

import sympy

from derive.notation import tree
from derive.notation.bridge import Expr, symbol
from derive.notation.evaluate import Undefined, Value
from derive.notation.measure import width
from derive.solve import linear, systems
from derive.solve.exact.algebraic import real_solutions, with_letters
from derive.solve.exact.factors import factored, rational_polynomial
from derive.solve.exact.symbols import CLOSE, Symbols, as_rational, as_tree, end_of, shortest
from derive.solve.exact.zeros import is_between
from derive.solve.formula import Undecided, lettered_formula
from derive.solve.numeric.landscape import Landscape
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Point, Role
from derive.solve.several.growth import dominant_part
from derive.solve.several.solving import write_solving
from derive.steps.equations import equation
from derive.steps.working import Gap, Grid, Inline, Remark

MOST_VARIABLES, MOST_ROWS = 6, 16
LARGEST, LARGEST_IN_SPACE = 400, 70
MOST_EXPLAINED, WIDEST_HESSIAN = 3, 28
NOISE = Fraction(1, 10**40)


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
    hessians = [_hessian(land, each) for each in solutions]
    points, further = [], list[Remark | None]()
    for coordinates, hessian in zip(solutions, hessians, strict=True):
        role = _by_hessian(hessian)
        if role is None:
            role, why = _by_higher_terms(page, symbols, coordinates)
            further.append(why)
        value = symbols.value_at(formula, dict(zip(page.variables, coordinates, strict=True)))
        points.append(Point(role, coordinates, value))
    write_solving(page, symbols, land, equations, points)
    if not points:
        page.say("several.no-points" + "-inside" * bool(page.problem.domain))
    else:
        _write_table(page, symbols, points, hessians)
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
    amounts, whole = [x.value.amount for x in point], all(x.value.exact for x in point)
    guards = [] if whole else land.conditions.nonzero
    try:
        for node in (land.formula, *land.slopes):
            land.exact(node, amounts)
        return all(abs(land.exact(g, amounts).amount) > CLOSE for g in guards)
    except Undefined as error:
        if type(error) is not Undefined:
            raise Undecided from None
        return False


def _hessian(land: Landscape, point: Sequence[Answer]) -> list[list[Value]]:
    """Of the formula to be minimised, with rounding noise removed."""
    whole, size = all(x.value.exact for x in point), len(point)
    entries = [land.exact(node, [x.value.amount for x in point]) for node in land.curvatures]
    values = [
        Value(a if (exact and whole) or abs(a) > CLOSE else Fraction(0), exact and whole)
        for a, exact in entries
    ]
    return [values[k : k + size] for k in range(0, len(values), size)]


def _inertia(hessian: list[list[Value]]) -> tuple[int, int]:
    is_exact = all(entry.exact for row in hessian for entry in row)
    return linear.inertia([[entry.amount for entry in row] for row in hessian], 0 if is_exact else NOISE)


def _by_hessian(hessian: list[list[Value]]) -> Role | None:
    up, down = _inertia(hessian)
    return "saddle" if up and down else None if up + down < len(hessian) else "local" if up else "opposite"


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


def _closed_tests(symbols: Symbols, point: Point) -> list[Answer]:
    """The first second derivative and the Hessian's determinant."""
    expr, (x, y) = symbols.numeric(lettered_formula(symbols.problem)), symbols.variables
    tests = (expr.diff(x, x), expr.diff(x, x) * expr.diff(y, y) - expr.diff(x, y) ** 2)
    return [symbols.value_of(test, dict(zip((x, y), point.coordinates, strict=True))) for test in tests]


def _write_table(
    page: Page, symbols: Symbols, points: list[Point], hessians: list[list[list[Value]]]
) -> None:
    slope, names = page.problem.objective.slope, page.variables
    rounded = any(page.answer(c.value, c.form).form is None for point in points for c in point.coordinates)
    page.say(
        ("several.one-point" if len(points) == 1 else "several.points")
        + "-inside" * bool(page.problem.domain),
        count=len(points),
    )
    if rounded:
        page.say("several.certified")
    with contextlib.suppress(Undecided):
        expr = symbols.lettered(lettered_formula(page.problem))
        if (
            len(names) <= 3
            and sympy.count_ops(expr) <= 30
            and sympy.count_ops(expr.diff(symbols.variables[0], 2)) <= 40
        ):
            hessian = systems.matrix(
                [
                    [as_tree(shortest(expr.diff(x, y)), page.decimal_style) for y in symbols.variables]
                    for x in symbols.variables
                ]
            )
            if width(hessian) <= WIDEST_HESSIAN:
                page.say("several.hessian")
                page.add(page.hessian(hessian))
    page.say(
        "several.test-two" if len(names) == 2 else "several.test-many",
        D=page.fresh("D", "Delta"),
        corner=slope(names[0], names[0]),
    )

    def row(point: Point, hessian: list[list[Value]]) -> tuple[Inline, ...]:
        if len(names) == 2:
            (a, b), (_, c) = hessian
            exact, gap = a.exact and b.exact and c.exact, a.amount * c.amount - b.amount**2
            noise = not exact and abs(gap) <= CLOSE * b.amount**2
            tests = (Value(page.sign * a.amount, a.exact), Value(Fraction(0) if noise else gap, exact))
            evidence: tuple[Inline, ...] = tuple(page.cell(page.answer(value)) for value in tests)
            if (
                not exact
                and len(points) <= MOST_ROWS / 2
                and all(c.form or c.value.exact for c in point.coordinates)
            ):
                evidence = tuple(map(page.cell, _closed_tests(symbols, point)))
        else:
            evidence = _inertia(hessian)[:: page.sign]
        return (
            *map(page.cell, point.coordinates),
            page.cell(point.value),
            *evidence,
            remark(f"role.{point.role}"),
        )

    order = sorted(range(len(points)), key=lambda k: round(page.sign * points[k].value.value.amount, 30))
    rows: list[tuple[Inline, ...] | Gap] = [row(points[k], hessians[k]) for k in order[:MOST_ROWS]]
    rows += [Gap(remark("table.more-rows", rows=len(points) - MOST_ROWS))] * (len(points) > MOST_ROWS)
    tests = (
        (slope(names[0], names[0]), page.fresh("D", "Delta"))
        if len(names) == 2
        else (remark("table.upward"), remark("table.downward"))
    )
    page.add(
        Grid(
            remark("table.stationary"),
            (*names, page.label, *tests, remark("table.kind")),
            tuple(rows),
            repeated=len(names),
        )
    )

"""The Hessian test at each stationary point, and the table that shows it."""

import contextlib
from collections.abc import Sequence

import sympy

from derive.notation.evaluate import Bindings, Value, evaluate
from derive.notation.measure import width
from derive.solve import linear
from derive.solve.exact.symbols import Symbols, as_tree, shortest
from derive.solve.formula import lettered_formula
from derive.solve.giving_up import GaveUp
from derive.solve.numeric.objective import SearchObjective
from derive.solve.quadratic import systems
from derive.solve.quadratic.systems import DETERMINANT, ENTRIES
from derive.solve.result import Answer, Point, Role
from derive.solve.writer import ProofWriter, remark
from derive.steps.working import Gap, Grid, Inline

MOST_ROWS, WIDEST_HESSIAN, LONGEST_FORMULA, LONGEST_ENTRY = 16, 28, 30, 70
Hessian = list[list[Value]]


def hessian_at(objective: SearchObjective, point: Sequence[Answer]) -> Hessian:
    """Of the formula to be minimised."""
    values, size = (
        [objective.exact(node, [x.value for x in point]) for node in objective.curvatures],
        len(point),
    )
    return [values[k : k + size] for k in range(0, len(values), size)]


def role_by_hessian(hessian: Hessian) -> Role | None:
    up, down = linear.inertia(hessian)
    return "saddle" if up and down else None if up + down < len(hessian) else "local" if up else "opposite"


def write_tests(page: ProofWriter, symbols: Symbols, points: list[Point], hessians: list[Hessian]) -> None:
    names, determinant = page.variables, page.fresh("D", "Delta")
    corner = page.problem.objective.slope(names[0], names[0])
    with contextlib.suppress(GaveUp):
        _write_hessian(page, symbols)
    page.say("several.test-two" if len(names) == 2 else "several.test-many", D=determinant, corner=corner)

    def row(point: Point, hessian: Hessian) -> tuple[Inline, ...]:
        evidence: tuple[Inline, ...] = linear.inertia(hessian)[:: page.sign]
        if len(names) == 2:
            evidence = tuple(
                map(page.cell, _tests(page, symbols, point, hessian, len(points) <= MOST_ROWS / 2))
            )
        return (*map(page.cell, (*point.coordinates, point.value)), *evidence, remark(f"role.{point.role}"))

    order = sorted(range(len(points)), key=lambda k: round(page.sign * points[k].value.value.amount, 30))
    rows: list[tuple[Inline, ...] | Gap] = [row(points[k], hessians[k]) for k in order[:MOST_ROWS]]
    if len(points) > MOST_ROWS:
        rows.append(Gap(remark("table.more-rows", rows=len(points) - MOST_ROWS)))
    tests = (corner, determinant) if len(names) == 2 else (remark("table.upward"), remark("table.downward"))
    header = (*names, page.label, *tests, remark("table.kind"))
    page.add(Grid(remark("table.stationary"), header, tuple(rows), repeated=len(names)))


def _write_hessian(page: ProofWriter, symbols: Symbols) -> None:
    """As formulas, if they are short."""
    expr, names = symbols.lettered(lettered_formula(page.problem)), symbols.variables
    if len(names) > 3 or sympy.count_ops(expr) > LONGEST_FORMULA:
        return
    entries = [[expr.diff(x, y) for y in names] for x in names]
    if any(sympy.count_ops(entry) > LONGEST_ENTRY for row in entries for entry in row):
        return
    hessian = systems.matrix([[as_tree(shortest(e), page.decimal_style) for e in row] for row in entries])
    if width(hessian) <= WIDEST_HESSIAN:
        page.say("several.hessian")
        page.add(page.hessian(hessian))


def _tests(page: ProofWriter, symbols: Symbols, point: Point, hessian: Hessian, closed: bool) -> list[Answer]:
    """The first second derivative and the determinant, with `closed` in closed form where the point is."""
    (a, b), (_, c) = hessian
    if closed and not (a.exact and b.exact and c.exact) and point.is_closed_form:
        expr, (x, y) = symbols.numeric(lettered_formula(page.problem)), symbols.variables
        tests = (expr.diff(x, x), expr.diff(x, x) * expr.diff(y, y) - expr.diff(x, y) ** 2)
        return [symbols.value_of(test, dict(zip((x, y), point.coordinates, strict=True))) for test in tests]
    entries = Bindings(dict(zip(ENTRIES, (a, b, c), strict=True)))
    return [page.answer(Value(page.sign * a.amount, a.exact)), page.answer(evaluate(DETERMINANT, entries))]

"""The least value of a fit: the residuals, their sum of squares, and the objective with that put in."""

from derive.notation.algebra import add
from derive.notation.evaluate import Value, evaluate
from derive.notation.measure import width
from derive.notation.names import starred
from derive.notation.polynomial import to_node
from derive.notation.tree import TWO, ZERO, Name, Node, Pow, Sum, names_in, substitute, ungrouped, walk
from derive.problem.sums import DataSums, NotPolynomial
from derive.solve.result import Point
from derive.solve.writer import ProofWriter

MOST_VARIABLES, MOST_RESIDUALS, WIDEST_SUM = 3, 6, 24


def write_least_value(page: ProofWriter, sums: DataSums, best: Point) -> None:
    problem, star, checked = page.problem, starred(page.label), page.best_value(best)
    formula = ungrouped(problem.objective.formula)
    if not any(isinstance(part, Sum) for part in walk(formula)):
        formula = ungrouped(problem.inlined)
    operands = _operands(page, sums, formula, best)
    total = next(iter(operands), None)
    if isinstance(total, Sum):
        residuals = _write_residuals(page, total, best)
        squares = add(Pow(name, TWO) for name in residuals)
        if formula == total:
            formula, operands = squares, residuals
        elif residuals:
            page.say("normal.squares")
            page.add(page.substituted(total, squares, residuals, operands[total]))
        else:
            page.say("normal.total")
            page.add(page.stated(total, page.answer(operands[total])))
    page.say("value")
    page.add(page.substituted(star, formula, operands, best.value.value) if operands else checked)
    if operands and best.value.form and names_in(best.value.form):
        page.say("normal.with-constants")
        page.add(page.verifier.at({star: best.value.value.amount}).fact(star, "=", best.value.form))


def _operands(page: ProofWriter, sums: DataSums, formula: Node, best: Point) -> dict[Node, Value]:
    """The formula's one Σ, then the names outside it. Empty if putting them in would not help a reader."""
    totals: list[Node] = [part for part in walk(formula) if isinstance(part, Sum)]
    if len(totals) != 1 or width(totals[0]) > WIDEST_SUM or len(page.variables) > MOST_VARIABLES:
        return {}
    outside, bindings = names_in(substitute(formula, {totals[0]: ZERO})), page.at(best.coordinates).bindings
    # Rounded sums leave a trace where the fit is perfect.
    if set(outside) & set(page.problem.objective.intermediates) or not (
        sums.exact or best.value.value.amount
    ):
        return {}
    try:
        summed = to_node(sums.polynomial(totals[0]), list(page.variables))
    except NotPolynomial:
        return {}
    values = {part: evaluate(summed if part in totals else part, bindings) for part in (*totals, *outside)}
    return {
        part: Value(amount, exact and (sums.exact or not (part in page.variables or isinstance(part, Sum))))
        for part, (amount, exact) in values.items()
    }


def _write_residuals(page: ProofWriter, total: Sum, best: Point) -> dict[Node, Value]:
    """Lists them, and gives each a name, if the Σ is of a few plain squares."""
    rows, square, bindings = range(page.problem.rows), total.body, page.at(best.coordinates).bindings
    if not (
        isinstance(square, Pow)
        and square.exponent == TWO
        and best.value.value.exact
        and 1 < len(rows) <= MOST_RESIDUALS
    ):
        return {}
    residuals: dict[Node, Value] = {Name("r", str(row)): evaluate(square.base, bindings, row) for row in rows}
    page.say(
        "normal.residuals",
        residual=square.base,
        numbers=tuple(page.cell(page.answer(each)) for each in residuals.values()),
    )
    return residuals

"""The lines for Newton's linear solve and for the two line searches."""

from fractions import Fraction
from itertools import combinations_with_replacement

from derive.calculus.rules import differentiate
from derive.descend.compiled import Real
from derive.descend.passes import operands_of
from derive.descend.rules import RATE, G
from derive.descend.run import Run
from derive.descend.searches import Trial
from derive.descend.surface import as_value
from derive.descend.symbols import Symbols
from derive.descend.update import OLD_X, Trace
from derive.descend.worked_pass import in_part
from derive.notation.algebra import add, multiply, subtract
from derive.notation.evaluate import Undefined, Value
from derive.notation.numbers import rounded
from derive.notation.tree import (
    TWO,
    ZERO,
    Apply,
    Div,
    Mul,
    Name,
    Neg,
    Node,
    Pow,
    Prime,
    point,
    relation,
    size,
    substitute,
)
from derive.problem.model import Problem
from derive.steps.arithmetic import stated, worked
from derive.steps.working import Chain, Gap, Grid, Inline, Item, Link, Stack, given, say

MOST_WORKED_VARIABLES = 3
LARGEST_FORMULA = 60
MOST_TRIALS_SHOWN = 24


def second_derivatives(problem: Problem) -> list[Chain]:
    """The formulas for the Hessian's entries, if they are few and short enough to print."""
    if len(problem.variables) > MOST_WORKED_VARIABLES:
        return []
    pairs = list(combinations_with_replacement(problem.variables, 2))
    formulas = [differentiate(problem.inlined, *pair) for pair in pairs]
    if max(map(size, formulas)) > LARGEST_FORMULA:
        return []
    slopes = (problem.objective.slope(*pair) for pair in pairs)
    return [
        problem.checker.chain(slope, Link("=", formula))
        for slope, formula in zip(slopes, formulas, strict=True)
    ]


def _curvatures(run: Run, trace: Trace) -> tuple[list[list[Node]], dict[Node, Value]]:
    """The Hessian's symbols, and the values of those and of the gradient's."""
    surface = run.updater.surface
    variables, slope = surface.problem.variables, surface.problem.objective.slope
    entries = surface.hessian(trace.values[OLD_X], trace.batch)
    span = range(len(variables))
    names: list[list[Node]] = [
        [slope(variables[min(i, j)], variables[max(i, j)]) for j in span] for i in span
    ]
    values = {names[i][j]: as_value(entries[i][j]) for i in span for j in span}
    return names, values | {slope(x): as_value(g) for x, g in zip(variables, trace.values[G], strict=True)}


def _worked(run: Run, target: Node, formula: Node, values: dict[Node, Value], result: Real) -> Chain:
    operands = {part: values[part] for part in operands_of(formula)}
    settled = as_value(result) if run.updater.rounds else None
    return worked(target, formula, operands, run.descent.spec.decimals, result=settled)


def newton_items(run: Run, symbols: Symbols, trace: Trace, target: Name, k: int) -> list[Item]:
    problem, decimals = symbols.problem, run.descent.spec.decimals
    hessian, values = _curvatures(run, trace)
    slopes = [problem.objective.slope(x) for x in problem.variables]
    steps = [symbols.of(target, position, k) for position in range(len(slopes))]
    at = run.updater.pass_at(trace.values[OLD_X], trace.batch)
    try:
        entries = [
            worked(chain.start, chain.result, at.operands(chain.result), decimals)
            for chain in second_derivatives(problem)
        ]
    except Undefined:
        entries = []
    if len(slopes) > 2:
        cells = [
            [*(values[name] for name in row), values[g], as_value(d)]
            for row, g, d in zip(hessian, slopes, trace.values[target], strict=True)
        ]
        rows = tuple(
            (x, *(rounded(v.amount, decimals + 2, v.exact)[0] for v in row))
            for x, row in zip(problem.variables, cells, strict=True)
        )
        header: tuple[Inline, ...] = ("", *problem.variables, say("newton.gradient"), say("newton.step"))
        table = Grid(say("newton.table"), header, rows)
        return [say("newton.hessian"), Stack(tuple(entries)), table] if entries else [table]
    entries = entries or [
        stated(name, values[name], decimals) for name in dict.fromkeys(n for row in hessian for n in row)
    ]
    formulas: list[Node] = [Div(slopes[0], hessian[0][0])]
    if len(slopes) == 2:
        (a, b), (_, d) = hessian
        determinant = subtract(Mul((a, d)), Pow(b, TWO))
        tops = (
            subtract(Mul((d, slopes[0])), Mul((b, slopes[1]))),
            subtract(Mul((a, slopes[1])), Mul((b, slopes[0]))),
        )
        formulas = [Div(top, determinant) for top in tops]
    solved = tuple(
        _worked(run, *each[:2], values, each[2])
        for each in zip(steps, formulas, trace.values[target], strict=True)
    )
    if len(slopes) == 1:
        return [say("newton.curvature"), Stack((*entries, *solved))]
    return [say("newton.hessian"), Stack(tuple(entries)), say("newton.cramer"), Stack(solved)]


def search_items(run: Run, symbols: Symbols, trace: Trace, k: int) -> list[Item]:
    rate, chosen = symbols.of(RATE, 0, k), trace.values[RATE][0]
    result = stated(rate, as_value(chosen), run.descent.spec.decimals)
    if run.rule.search == "backtracking":
        return [_trials(run, symbols, trace), say("search.accepted", rate=result)]
    if not any(trace.values[G]):
        return [say("search.flat", rate=result)]
    problem, polynomial = symbols.problem, run.updater.surface.polynomial
    items = _line_equation(run, symbols, trace)
    if not polynomial or polynomial.degree > 2 or len(problem.variables) > MOST_WORKED_VARIABLES:
        return [*items, say("search.found", rate=result)]
    hessian, values = _curvatures(run, trace)
    slopes = [problem.objective.slope(x) for x in problem.variables]
    bent = add(
        multiply(
            [hessian[i][j], Pow(slopes[i], TWO)] if i == j else [TWO, hessian[i][j], slopes[i], slopes[j]]
        )
        for i, j in combinations_with_replacement(range(len(slopes)), 2)
        if values[hessian[i][j]].amount
    )
    formula: Node = Div(add(Pow(slope, TWO) for slope in slopes), bent)
    formula = Neg(formula) if problem.maximize else formula
    return [*items, say("search.quadratic"), Stack((_worked(run, rate, formula, values, chosen),))]


def _line_equation(run: Run, symbols: Symbols, trace: Trace) -> list[Item]:
    """The objective along the line, as a function of the rate."""
    problem, decimals = symbols.problem, run.descent.spec.decimals
    exact, along = True, {}
    for name, *numbers in zip(problem.variables, trace.values[OLD_X], trace.values[G], strict=True):
        (x, x_exact), (g, g_exact) = (rounded(v.amount, decimals, v.exact) for v in map(as_value, numbers))
        step = Mul((g.operand if isinstance(g, Neg) else g, symbols.rate))
        along[name] = (
            x if g == ZERO else add([x, step if isinstance(g, Neg) != problem.maximize else Neg(step)])
        )
        exact &= x_exact and g_exact
    plain = not problem.columns and not problem.objective.intermediates
    height = (
        substitute(problem.objective.formula, along)
        if plain
        else Apply(problem.objective.label, (*along.values(),))
    )
    line = Apply(symbols.line_function, (symbols.rate,))
    flat = relation(Apply(Prime(symbols.line_function), (symbols.rate,)), "=", ZERO)
    return [say("search.line", equation=flat), given(relation(line, "=" if exact else "≈", height))]


def _trials(run: Run, symbols: Symbols, trace: Trace) -> Grid:
    problem, decimals = symbols.problem, run.descent.spec.decimals

    def number(x: Real, places: int = decimals) -> Node:
        return rounded(as_value(x).amount, places, isinstance(x, Fraction))[0]

    def row(trial: Trial) -> tuple[Inline, ...]:
        verdict = say("search.yes" if trial is trace.trials[-1] else "search.no")
        where = point([number(x) for x in trial.point[:4]])
        if trial.value is None:
            return number(trial.rate, 10), where, say("search.outside"), verdict
        value, bound = trial.value, trial.bound
        # Two numbers that differ must look different.
        places = next((p for p in range(decimals, 15) if number(value, p) != number(bound, p)), decimals)
        sign = ("≥", "<") if problem.maximize else ("≤", ">")
        holds = relation(number(value, places), sign[trial is not trace.trials[-1]], number(bound, places))
        return number(trial.rate, 10), where, holds, verdict

    rows = tuple(
        i if isinstance(i, Gap) else row(trace.trials[i])
        for i in in_part(len(trace.trials), MOST_TRIALS_SHOWN)
    )
    header = (symbols.rate, point(problem.variables[:4]), say("search.test"), say("search.enough"))
    return Grid(say("search.trials"), header, rows)

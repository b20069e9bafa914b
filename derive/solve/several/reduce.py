"""Trading the problem for another: one without data, on a simpler domain, or with a variable solved for."""

import contextlib
import dataclasses
from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import replace

from derive.notation.algebra import tidy
from derive.notation.evaluate import Value
from derive.notation.measure import width
from derive.notation.polynomial import Polynomial, TooManyTerms, expand, letter, times, to_node
from derive.notation.tree import (
    ZERO,
    Apply,
    Name,
    Node,
    Sum,
    relation,
    walk,
)
from derive.problem.model import Quantity
from derive.problem.sums import DataSums, NotPolynomial
from derive.solve.forms import lettered, letters_of, minus, quotient, scaled, written
from derive.solve.formula import (
    Undecided,
    lies_in,
    smaller_problem,
    summands,
    unrolled,
    varies,
    without_constants,
)
from derive.solve.numeric.newton import location
from derive.solve.numeric.signs import POSITIVE
from derive.solve.page import Page, remark
from derive.solve.result import Point, Role, Solution
from derive.solve.several.study import Study
from derive.steps.equations import equation
from derive.steps.working import given

MOST_ROWS_WRITTEN_OUT, MOST_ROWS_CHECKED, MOST_VARIABLES = 12, 5_000, 4
WIDEST_SHOWN = 90
MOST_TERMS = 60


def by_writing_out(study: Study, row_by_row: bool = True) -> Solution:
    """With the data put in, the objective is an ordinary formula."""
    problem, page = study.problem, Page(study.problem)
    for formula in (
        _written_out(study, row_by_row) if problem.columns and len(study.variables) <= MOST_VARIABLES else ()
    ):
        with contextlib.suppress(Undecided):
            solution = study.solve(smaller_problem(problem, page.label, formula, study.variables))
            is_shown = width(formula) <= WIDEST_SHOWN and problem.rows <= MOST_ROWS_CHECKED
            page.say("reduce.data" if is_shown else "reduce.data-unshown")
            if is_shown:
                page.add(page.verifier.fact(page.label, "=", formula))
            return replace(solution, working=(*page.items, *solution.working))
    raise Undecided


def _written_out(study: Study, row_by_row: bool) -> Iterator[Node]:
    """With each Σ taken once if the variables can be moved out of it, and then row by row."""
    problem, sums = study.problem, DataSums(study.problem)

    def taken(part: Node) -> Polynomial:
        if isinstance(part, Sum) and varies(part, study.variables):
            raise NotPolynomial
        return sums.polynomial(part) if isinstance(part, Sum) or part in problem.counts else letter(part)

    with contextlib.suppress(NotPolynomial, TooManyTerms):
        formula = to_node(expand(written(lettered(problem)), taken), list(study.variables), decimals=True)
        smaller = smaller_problem(problem, problem.objective.label, formula, study.variables)
        loose = any(isinstance(part, Sum) or part in problem.counts for part in walk(formula))
        if sums.exact and not loose and study.keeps_domain(smaller):
            yield formula
    if row_by_row and problem.rows <= MOST_ROWS_WRITTEN_OUT:
        formula = unrolled(problem, study.formula)
        yield formula if any(study.land.conditions) else tidy(formula)


def by_wider_domain(study: Study) -> Solution:
    """Add the open ends, or drop the domain, and see where the minimisers fall."""
    problem, page = study.problem, Page(study.problem)
    closes = not study.is_closed and study.is_continuous
    if not problem.domain:
        raise Undecided
    solution = study.solve(study.closure if closes else dataclasses.replace(problem, domain={}))
    inside = [p for p in solution.points if lies_in(problem, [c.value for c in p.coordinates])]
    # A bound can cut off the side on which a saddle falls.
    inside = [p for p in inside if p.role != "saddle" or not study.land.is_on_bound(location(p))]
    best = [each for each in inside if each.role == "global"]
    if solution.infinite or not (best or closes):
        raise Undecided
    page.say("reduce.closure" if closes else "reduce.no-domain")
    page.add(*solution.working)
    if best:
        page.say("reduce.inside", places=page.listed(best))
        return page.solution("global", inside)
    if solution.kind == "none":
        page.say("reduce.still-none")
        return page.solution("none", inside, verdict=solution.verdict)
    page.say("reduce.excluded")
    return page.solution(
        "none",
        inside,
        verdict=remark("verdict.unreached", f=page.label, limit=page.cell(solution.best[0].value)),
    )


def by_implied_domain(study: Study) -> Solution:
    """A logarithm or a root of one variable is a bound on it, and more proofs can use a bound."""
    land, bounds = study.land, {}
    for guard in land.conditions.not_negative:
        (weight, x), *others = summands(guard, study.variables)
        if isinstance(x, Name) and not others and land.signs(weight) == POSITIVE and land.signs(x).side == 0:
            is_open = guard in land.conditions.nonzero
            bounds[x] = dataclasses.replace(
                land.region[x], low=Quantity(ZERO, Value(Fraction(0))), low_open=is_open
            )
    if not bounds:
        raise Undecided
    solution = study.solve(dataclasses.replace(study.problem, domain=study.problem.domain | bounds))
    page = Page(study.problem)
    page.say(
        "reduce.implied",
        bounds=tuple(relation(x, ">" if b.low_open else "≥", ZERO) for x, b in bounds.items()),
    )
    return replace(solution, working=(*page.items, *solution.working))


def by_inner_parabola(study: Study) -> Solution:
    """In one variable the objective is an upright parabola, whose vertex can be put in."""
    if study.problem.columns:
        raise Undecided
    try:
        polynomial = expand(study.formula)
    except TooManyTerms:
        raise Undecided from None
    sign, letters = study.land.sign, letters_of([polynomial])
    for y in reversed(study.variables) if len(polynomial) <= MOST_TERMS else ():
        if y in study.problem.domain or any(varies(letter, [y]) for letter in letters if letter != y):
            continue
        parts: dict[int, Polynomial] = {0: {}, 1: {}, 2: {}}
        for monomial, coefficient in polynomial.items():
            power = dict(monomial).get(y, 0)
            parts.setdefault(power, {})[monomial - {(y, power)}] = coefficient
        bend = without_constants(study.problem, to_node(parts[2], letters))
        if (
            len(parts) == 3
            and study.land.signs(bend) == (sign, True)
            and not any(varies(n, [y]) for n in study.land.conditions.nonzero)
        ):
            return _without(study, y, parts)
    raise Undecided


def _without(study: Study, y: Name, parts: dict[int, Polynomial]) -> Solution:
    from derive.solve.exact.symbols import Symbols

    page, rest = Page(study.problem), [x for x in study.variables if x != y]
    vertex = quotient(scaled(parts[1], -1), scaled(parts[2], 2), page.decimal_style)
    top = minus(times(scaled(parts[2], 4), parts[0]), times(parts[1], parts[1]))
    if len(parts[2]) == 1:
        ((monomial, bend),) = parts[2].items()
        inverse = {frozenset((base, -power) for base, power in monomial): 1 / (4 * bend)}
        formula = to_node(times(top, inverse), list(rest), page.decimal_style)
    else:
        formula = quotient(top, scaled(parts[2], 4), page.decimal_style)
    label = page.fresh("g", "h")
    smaller = smaller_problem(study.problem, label, formula, rest)
    if not study.keeps_domain(smaller):
        raise Undecided
    solution = study.solve(smaller)
    on_vertex = page.defining({y: vertex, label: formula})
    on_vertex.fact(page.label, "=", formula)
    page.say("reduce.parabola", name=y, vertex=equation(y, vertex))
    page.add(given(equation(Apply(label, tuple(rest)), formula)), *solution.working)
    symbols, points = Symbols(study.problem), []
    for each in solution.points:
        where = dict(zip(rest, each.coordinates, strict=True))
        where[y] = symbols.value_at(vertex, where)
        role: Role = "saddle" if each.role == "opposite" else each.role
        if role != "saddle" or (study.is_smooth and not study.problem.domain):
            points.append(Point(role, tuple(where[x] for x in study.variables), each.value))
    if solution.kind == "none":
        page.say("reduce.neither")
        return page.solution("none", points, verdict=remark("verdict.reduced", name=y, part=label))
    family = solution.family and remark("family.on-face", family=solution.family, face=equation(y, vertex))
    page.say("reduce.back", name=y, places=family or page.listed(points[: len(solution.best)]))
    return page.solution("global", points, family)

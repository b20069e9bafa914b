"""Trading the problem for a smaller one: fewer variables, no data, or a simpler domain."""

import contextlib
import dataclasses
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from msgspec.structs import replace

from derive.calculus.rules import differentiate
from derive.notation.algebra import add, multiply, tidy
from derive.notation.evaluate import Value, evaluate
from derive.notation.measure import width
from derive.notation.numbers import fraction
from derive.notation.polynomial import Polynomial, TooManyTerms, expand, letter, times, to_node
from derive.notation.tree import (
    ZERO,
    Apply,
    Call,
    Name,
    Node,
    Sum,
    children,
    point,
    rewrite,
    substitute,
    walk,
)
from derive.problem.sums import DataSums, NotPolynomial
from derive.solve import linear
from derive.solve.forms import lettered, letters_of, minus, quotient, scaled, written
from derive.solve.formula import Undecided, lies_in, smaller_problem, unrolled, varies, without_constants
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Point, Role, Solution
from derive.solve.several.curvature import is_affine, terms
from derive.solve.several.study import Study
from derive.steps.equations import equation
from derive.steps.working import Inline, given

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
                page.add(page.checker.fact(page.label, "=", formula))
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


def by_level_direction(study: Study) -> Solution:
    """The objective is constant along a direction, so one variable may be set to zero."""
    land, problem, size = study.land, study.problem, len(study.variables)
    if problem.domain or problem.rows > MOST_ROWS_CHECKED or size < 2:
        raise Undecided
    slopes = land.floats(land.slopes, land.starts(3 * size + 6) / 4)
    slopes = slopes[np.isfinite(slopes).all(axis=1) & slopes.any(axis=1)]
    slopes /= np.abs(slopes).max(axis=1, keepdims=True)
    for place in range(size) if len(slopes) > size else ():
        mix = np.linalg.lstsq(slopes[:, :place], -slopes[:, place])[0]
        direction = [
            *(Fraction(x).limit_denominator(10**4) for x in mix),
            Fraction(1),
            *[Fraction(0)] * (size - place - 1),
        ]
        if np.abs(slopes @ np.array(direction, float)).max() < 1e-9 and (
            _is_level(study, land.formula, direction) or _has_no_slope(study, direction)
        ):
            break
    else:
        raise Undecided
    page, x, direction = Page(problem), study.variables[place], linear.primitive(direction)
    rest = [name for name in study.variables if name != x]
    solution = study.solve(smaller_problem(problem, page.label, substitute(study.formula, {x: ZERO}), rest))
    along = point([fraction(step) for step in direction])
    page.say("reduce.level", names=point(study.variables), direction=along, fixed=equation(x))
    page.add(*solution.working)
    zero = Answer(Value(Fraction(0)), ZERO)
    points = [
        replace(p, coordinates=(*p.coordinates[:place], zero, *p.coordinates[place:]))
        for p in solution.points
    ]
    if solution.kind == "none":
        return page.solution("none", points, verdict=solution.verdict)
    directions = (tuple(direction), *((*d[:place], Fraction(0), *d[place:]) for d in solution.directions))
    start: Inline = page.listed(points[: len(solution.best)])
    if inner := solution.family:
        is_nested = inner.key == "solve.family.along"
        start = remark(
            "family.on-face", family=inner.values["start"] if is_nested else inner, face=equation(x)
        )
    steps = tuple(point([fraction(step) for step in each]) for each in directions)
    family = remark("family.along", start=start, direction=steps)
    page.say("reduce.level-family", family=family)
    return replace(page.solution("global", points, family), directions=directions)


def _is_level(study: Study, node: Node, direction: linear.Row) -> bool:
    """Whether the variables enter only through affine parts that the direction leaves alone."""
    names, rates = study.variables, []
    for weight, part, summed in terms(node, names):
        if is_affine(part, names):
            rate = add(
                multiply([weight, fraction(step), differentiate(part, x)])
                for x, step in zip(names, direction, strict=True)
            )
            rates.append(Sum(rate) if summed else rate)
        elif not all(_is_level(study, child, direction) for child in children(part)):
            return False
    drift = Call("abs", (add(rates),))
    return not evaluate(
        _by_row(study, drift),
        study.problem.bindings,
    ).amount


def _has_no_slope(study: Study, direction: linear.Row) -> bool:
    from derive.solve.exact.symbols import Symbols, is_zero

    if study.problem.columns or not (study.is_smooth and study.is_continuous):
        return False
    slope = add(
        multiply([fraction(step), each]) for step, each in zip(direction, study.land.slopes, strict=True)
    )
    return is_zero(Symbols(study.problem).numeric(slope))


def _by_row(study: Study, drift: Node) -> Node:
    hidden = rewrite(drift, lambda part: ZERO if isinstance(part, Sum) else part)
    return Sum(drift) if varies(hidden, list(study.problem.columns)) else drift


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

"""Objectives that a shift or a scaling leaves unchanged, so that one variable may be given a value."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from msgspec.structs import replace

from derive.calculus.rules import differentiate
from derive.notation.algebra import add, exponent_of, multiply, subtract, terms_of, tidy
from derive.notation.evaluate import OutOfRange, Undefined, Value, evaluate
from derive.notation.functions import has_kinks
from derive.notation.numbers import fraction
from derive.notation.tree import (
    ONE,
    ZERO,
    Add,
    Call,
    Div,
    Mul,
    Name,
    Neg,
    Node,
    Pow,
    Sum,
    children,
    point,
    rewrite,
    substitute,
)
from derive.solve import linear
from derive.solve.formula import Undecided, has_roots, rational, smaller_problem, varies
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Solution
from derive.solve.several.curvature import is_affine, terms
from derive.solve.several.study import Study
from derive.steps.equations import equation
from derive.steps.working import Inline

MOST_ROWS = 5_000


def by_level_direction(study: Study) -> Solution:
    """The objective is constant along a direction, so one variable may be set to zero."""
    land, problem, size = study.land, study.problem, len(study.variables)
    if problem.domain or problem.rows > MOST_ROWS or size < 2:
        raise Undecided
    # Large data would saturate an exponential at any but small weights.
    largest = max([1, *(np.abs(column.values).max() for column in problem.columns.values())])
    slopes = land.floats(land.slopes, land.starts(3 * size + 6) / 4 / largest)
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
        # A shift that all the exponents of a softmax share comes out of its logarithm.
        first, *others = _exponents(part) or [part]
        if is_affine(first, names) and all(_is_level(study, subtract(first, u), direction) for u in others):
            rate = add(
                multiply([weight, fraction(step), differentiate(first, x)])
                for x, step in zip(names, direction, strict=True)
            )
            rates.append(Sum(rate) if summed else rate)
        elif not all(_is_level(study, child, direction) for child in children(part)):
            return False
    drift = Call("abs", (add(rates),))
    outside_sums = rewrite(drift, lambda part: ZERO if isinstance(part, Sum) else part)
    is_by_row = varies(outside_sums, list(study.problem.columns))
    return not evaluate(Sum(drift) if is_by_row else drift, study.problem.bindings).amount


def _exponents(node: Node) -> list[Node]:
    """The u, v, ... of ln(e^u + e^v + ...)."""
    inside = terms_of(node.args[0]) if isinstance(node, Call) and node.function == "log" else ()
    exponents = [exponent for term in inside if (exponent := exponent_of(term)) is not None]
    return exponents if len(exponents) == len(inside) else []


def _has_no_slope(study: Study, direction: linear.Row) -> bool:
    from derive.solve.exact.symbols import Symbols, is_zero

    if study.problem.columns or not (study.is_smooth and study.is_continuous):
        return False
    slope = add(
        multiply([fraction(step), each]) for step, each in zip(direction, study.land.slopes, strict=True)
    )
    return is_zero(Symbols(study.problem).numeric(slope))


def _degree(node: Node, variables: Sequence[Name]) -> Fraction:
    """The k for which scaling the variables by any t > 0 scales every part by t^k. Raises Undecided."""
    if not varies(node, variables) or isinstance(node, Name):
        return Fraction(node in variables)
    degrees = [_degree(child, variables) for child in children(node)]
    match node:
        case _ if not any(degrees):
            return Fraction(0)
        case Mul():
            return sum(degrees, Fraction(0))
        case Div():
            return degrees[0] - degrees[1]
        case Pow(_, exponent) if (power := rational(exponent)) is not None:
            return degrees[0] * power
        case Call("sqrt", _):
            return degrees[0] / 2
        case Add() | Neg() | Sum() | Call("abs" | "max" | "min", _) if len(set(degrees)) == 1:
            return degrees[0]
    raise Undecided


def by_scale(study: Study) -> Solution:
    """Only the ratios of the variables matter, so the last may be set to 1."""
    land, page, (*rest, x) = study.land, Page(study.problem), study.variables
    is_positive = all(b.low and not b.low.amount and b.low_open and not b.high for b in land.region.values())
    # Without roots or kinks the scale may be negative too, which leaves out only one line of the plane.
    has_signs = has_roots(land.formula) or has_kinks(land.formula)
    is_plane = len(rest) == 1 and not study.problem.domain and not has_signs
    if not rest or not (is_positive or is_plane) or _degree(land.formula, study.variables):
        raise Undecided
    formula = substitute(study.formula, {x: ONE})
    typed, tidied = (smaller_problem(study.problem, page.label, f, rest) for f in (formula, tidy(formula)))
    smaller = tidied if Study(typed, study.solve).keeps_domain(tidied) else typed
    solution = study.solve(smaller)
    page.say(
        "reduce.scale" if is_positive else "reduce.scale-plane", fixed=equation(x, ONE), axis=equation(x)
    )
    page.add(page.defining({x: ONE}).fact(page.label, "=", smaller.objective.formula), *solution.working)
    if is_plane:
        _write_axis(page, study, solution)
    points = [
        replace(p, coordinates=(*p.coordinates, Answer(Value(Fraction(1)), ONE))) for p in solution.points
    ]
    if solution.kind == "none":
        page.say("reduce.neither")
        return page.solution("none", points, verdict=solution.verdict)
    on_face = solution.family and remark("family.on-face", family=solution.family, face=equation(x, ONE))
    family = remark(
        "family.positive-multiples" if is_positive else "family.multiples",
        start=on_face or page.listed(points[: len(solution.best)]),
    )
    page.say("reduce.scale-family", family=family)
    return page.solution("global", points, family)


def _write_axis(page: Page, study: Study, solution: Solution) -> None:
    """The line that the scaling misses must hold no minimiser."""
    axis, place = equation(study.variables[1]), [page.answer(Fraction(x)) for x in (1, 0)]
    try:
        value = study.land.exact(study.land.objective, [Fraction(1), Fraction(0)])
    except OutOfRange:
        raise Undecided from None
    except Undefined:
        return page.say("reduce.axis-undefined", axis=axis)
    if not solution.best or page.sign * (value.amount - solution.best[0].value.value.amount) < 1e-30:
        raise Undecided
    return page.say(
        "reduce.axis", axis=axis, value=page.at(place).chain(page.label, page.brief(page.answer(value)))
    )

"""Proofs from a complete list of candidates: the minimum is the best of them, or there is none."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy

from derive.notation.algebra import add, multiply
from derive.notation.evaluate import Undefined
from derive.notation.measure import width
from derive.notation.tree import Call, Div, Node, substitute, ungrouped
from derive.solve.exact.factors import rational_polynomial
from derive.solve.exact.symbols import Symbols, are_close, as_rational, as_tree, end_of, exactly
from derive.solve.formula import Undecided, is_polynomial, smaller_problem, summands, varies
from derive.solve.numeric.newton import location, settle
from derive.solve.numeric.signs import NEGATIVE, POSITIVE
from derive.solve.page import Page, remark
from derive.solve.result import Point, Solution
from derive.solve.several.candidates import with_best
from derive.solve.several.growth import dominant_part
from derive.solve.several.study import Study
from derive.steps.equations import equation
from derive.steps.working import Grid, Inline, Remark

MOST_BOUNDED_VARIABLES = 3
WIDEST_QUOTED = 26


def _barrier(study: Study, weight: Node, part: Node) -> str | None:
    """The kind of a term that tends to infinity wherever it stops being defined, and that powers outgrow."""
    signs, names = study.land.signs, study.variables
    match part:
        case Call("log", (u,)) if is_polynomial(u, names) and signs(weight) == NEGATIVE:
            return "log"
        case Div(top, u) if not varies(top, names) and is_polynomial(u, names):
            return "pole" if signs(multiply([weight, part])) == POSITIVE else None
    return None


def _growth(study: Study, terms: list[Node]) -> Remark:
    """Why the sum of the terms tends to infinity in every direction."""
    symbols, land = Symbols(study.problem), study.land
    powers = [
        term for term in terms if rational_polynomial(symbols.numeric(term), *symbols.variables) is not None
    ]
    bounded = all(np.isfinite(land.signs.intervals(term).low) for term in terms if term not in powers)
    if not bounded:
        raise Undecided
    polynomial, label = symbols.numeric(add(powers)), study.problem.objective.label
    part = dominant_part(sympy.Poly(polynomial, *symbols.variables), far=True)
    if part is None:
        # A variable on a half-line is its bound plus or minus a square.
        squared = {
            x: as_rational(end.amount) + (x**2 if bounds.low else -(x**2))
            for x, bounds in zip(symbols.variables, land.region.values(), strict=True)
            if (end := bounds.low or bounds.high)
        }
        if dominant_part(sympy.Poly(polynomial.xreplace(squared), *symbols.variables), far=True) is None:
            raise Undecided
        return remark("several.coercive-unshown", f=label)
    leading = as_tree(part.as_expr() * study.land.sign, Page(study.problem).decimal_style)
    key = "several.coercive" if width(leading) <= WIDEST_QUOTED else "several.coercive-unshown"
    return remark(key, leading=leading, f=label)


def by_growth(study: Study) -> Solution:
    """A continuous objective that grows in every direction, or lives in a closed box, attains its minimum."""
    problem = study.problem
    kinds = [
        (multiply(pair), None if problem.domain or study.is_continuous else _barrier(study, *pair))
        for pair in summands(study.land.formula, study.variables)
    ]
    terms, barriers = [term for term, kind in kinds if not kind], {kind for _, kind in kinds if kind}
    rest = Study(smaller_problem(problem, problem.objective.label, add(terms), study.variables), study.solve)
    if not (study.is_closed and rest.is_continuous) or len(problem.domain) > MOST_BOUNDED_VARIABLES:
        raise Undecided
    inside, page = study.complete(), study.page()
    is_box = all(bounds.low and bounds.high for bounds in study.land.region.values())
    if barriers:
        page.say("several.barrier" + "-log" * ("log" in barriers))
    page.run_on(remark("several.compact", f=page.label) if is_box else _growth(study, terms))
    if not problem.domain:
        points = with_best(study, inside)
        page.say("several.best", places=page.listed([point for point in points if point.role == "global"]))
        return page.conclude(points)
    faces = list(_faces(study, page))
    edge = {tuple(location(point)): point for _, _, found in faces for point in found}
    points = [
        point
        for point in with_best(study, [*inside, *edge.values()])
        if point.role == "global" or point in inside
    ]
    page.say("several.faces")
    rows = tuple((face, page.listed(found[:2]), page.cell(found[0].value)) for face, _, found in faces)
    page.add(
        Grid(remark("table.faces"), (remark("table.face"), remark("table.best-point"), page.label), rows)
    )
    best = [point for point in points if point.role == "global"]
    page.say("several.best-of-all", places=page.listed(best))
    flats = tuple(
        remark("family.on-face", family=solution.family, face=face)
        for face, solution, found in faces
        if solution.family and are_close(found[0].value, best[0].value)
    )
    return page.conclude(points, remark("family.union", families=flats) if flats else None)


def _faces(study: Study, page: Page) -> Iterator[tuple[Inline, Solution, list[Point]]]:
    for place, (x, bounds) in enumerate(study.land.region.items()):
        for end in filter(None, (bounds.low, bounds.high)):
            rest = [name for name in study.variables if name != x]
            formula = substitute(study.formula, {x: ungrouped(end.written)})
            solution = study.solve(smaller_problem(study.problem, page.label, formula, rest))
            if solution.kind != "global":
                raise Undecided
            found = [
                Point("unclassified", (*p.coordinates[:place], end_of(end), *p.coordinates[place:]), p.value)
                for p in solution.best
            ]
            yield equation(x, end.written), solution, found


def by_exhaustion(study: Study) -> Solution:
    """On an open domain a minimum is stationary, so there is none if no stationary point will do."""
    if not study.is_open:
        raise Undecided
    points, page = study.complete(), study.page()
    hopeful = [point for point in points if point.role in ("local", "unclassified")]
    if not hopeful:
        page.say("several.no-candidate" if points else "several.no-stationary")
    else:
        best = min(page.sign * point.value.value.amount for point in hopeful)
        witness = [exactly(x) for x in _point_below(study, best)]
        value = Symbols(study.problem).value_at(
            study.formula, dict(zip(study.variables, witness, strict=True))
        )
        page.say(
            "several.beaten",
            place=page.located(witness),
            value=page.at(witness).chain(page.label, page.brief(value)),
        )
    return page.solution("none", points, verdict=remark("verdict.no-candidate"))


def _point_below(study: Study, level: Fraction) -> list[Fraction]:
    land = study.land
    starts = land.starts(600)
    trials = [*starts, *(settle(land, start, steps=25) for start in starts[:12])]
    for places in (0, 1, 2, 4):
        rounded = np.round(trials, places)
        lower = rounded[land.values(rounded) < float(level) - 1e-9 * (1 + abs(level))]
        for found in sorted(lower.tolist(), key=lambda point: (math.hypot(*point), point))[:5]:
            point = [Fraction(repr(x)) for x in found]
            try:
                if land.contains(point) and land.exact(land.formula, point).amount < level - Fraction(
                    1, 10**12
                ):
                    return point
            except Undefined:
                continue
    raise Undecided

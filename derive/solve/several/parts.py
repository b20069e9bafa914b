"""Objectives whose terms can each be minimised alone."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from msgspec.structs import replace

from derive.notation.algebra import add
from derive.notation.functions import has_kinks
from derive.notation.measure import width
from derive.notation.tree import ONE, Apply, Name, Node, names_in, substitute
from derive.solve.exact.symbols import Symbols
from derive.solve.formula import Undecided, smaller_problem, summands, weighted
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Point, Role, Solution
from derive.solve.several.study import Study
from derive.steps.equations import equation
from derive.steps.working import Grid, Heading, Remark, given

MOST_MINIMISERS, MOST_OTHERS, MOST_WORKED, MOST_TERMS = 4_096, 100, 3, 6
WIDEST_TERM = 20


def _used(study: Study, node: Node) -> list[Name]:
    names = names_in(node)
    return [x for x in study.variables if x in names]


def _blocks(study: Study) -> list[tuple[list[Name], Node]]:
    """Groups of variables that share no term, each with its terms."""
    pairs = [(weight, part) for weight, part in summands(study.formula, study.variables) if part != ONE]
    groups = [{x} for x in study.variables]
    for _, part in pairs:
        used = set(_used(study, part))
        groups = [*(g for g in groups if not g & used), set().union(*(g for g in groups if g & used))]
    ordered = sorted(
        ([x for x in study.variables if x in group] for group in groups),
        key=lambda g: study.variables.index(g[0]),
    )
    return [
        (names, add(weighted(*pair) for pair in pairs if _used(study, pair[1])[0] in names))
        for names in ordered
    ]


def by_separate_variables(study: Study) -> Solution:
    blocks, page = _blocks(study), Page(study.problem)
    if len(blocks) < 2 or not np.isfinite(study.land.values(study.land.starts(200))).any():
        raise Undecided
    stem = page.fresh("g", "h").stem
    labels = [Name(stem, str(k + 1)) for k in range(len(blocks))]
    known: dict[object, Solution | None] = {}
    solutions = []
    for label, block in zip(labels, blocks, strict=True):
        # A family is phrased in its own variables, so it cannot stand for a part of the same shape.
        if (key := _shape(page, *block)) not in known or ((twin := known[key]) and twin.infinite):
            known[key] = _solved(study, label, *block)
        solutions.append(known[key])
    failing = next((k for k, each in enumerate(solutions) if each and each.kind == "none"), None)
    solved = [each for each in solutions if each]
    if failing is None and len(solved) < len(blocks):
        raise Undecided
    page.say("parts.separate")
    page.add(
        given(
            *(
                equation(Apply(label, tuple(names)), formula)
                for label, (names, formula) in zip(labels, blocks, strict=True)
            )
        )
    )
    _write_parts(page, blocks, labels, solutions, failing)
    points = _combined(study, blocks, solved) if len(solved) == len(blocks) else []
    if failing is not None:
        page.say("parts.none", part=labels[failing])
        kept = [replace(point, role="local") if point.role == "global" else point for point in points]
        return page.solution("none", kept, verdict=remark("verdict.part", names=tuple(blocks[failing][0])))
    family = None
    if any(each.infinite for each in solved):
        choices = tuple(_choice(study, names, each) for (names, _), each in zip(blocks, solved, strict=True))
        family = remark("family.product", choices=choices)
        page.say("parts.family", family=family)
    else:
        page.say("parts.points", places=page.listed([point for point in points if point.role == "global"]))
    periods = {
        x: period
        for (names, _), each in zip(blocks, solved, strict=True)
        for x, period in zip(names, each.periods, strict=False)
    }
    return replace(
        page.conclude(points, family), periods=tuple(map(periods.get, study.variables)) if periods else ()
    )


def _shape(page: Page, names: list[Name], formula: Node) -> object:
    """The same for parts that differ only in their variables' names."""
    renamed = substitute(formula, {x: Name("_", str(place)) for place, x in enumerate(names)})
    return (renamed, *map(page.problem.domain.get, names))


def _solved(study: Study, label: Name, names: list[Name], formula: Node) -> Solution | None:
    try:
        return study.solve(smaller_problem(study.problem, label, formula, names))
    except Undecided:
        return None


def _choice(study: Study, names: list[Name], solution: Solution) -> Remark:
    if solution.family == remark("family.everywhere"):
        return remark("family.any", names=tuple(names))
    page = Page(smaller_problem(study.problem, study.problem.objective.label, ONE, names))
    return remark("family.choice", choice=solution.family or page.listed(solution.best))


def _write_parts(
    page: Page,
    blocks: list[tuple[list[Name], Node]],
    labels: list[Name],
    solutions: list[Solution | None],
    failing: int | None,
) -> None:
    worked: dict[object, Name] = {}
    for k, ((names, formula), label, solution) in enumerate(zip(blocks, labels, solutions, strict=True)):
        if solution and failing in (None, k):
            key = _shape(page, names, formula)
            if key not in worked and len(worked) < MOST_WORKED:
                worked[key] = label
                page.add(Heading(remark("parts.heading", part=label)), *solution.working)
    page.add(Heading(remark("parts.together")))
    if failing is None and len(worked) < len(blocks):
        page.say("parts.likewise")


def _combined(study: Study, blocks: list[tuple[list[Name], Node]], solutions: list[Solution]) -> list[Point]:
    if math.prod(len(each.best) for each in solutions) > MOST_MINIMISERS:
        raise Undecided
    names = [x for block, _ in blocks for x in block]
    smooth = not (study.problem.domain or has_kinks(study.formula)) and study.is_smooth
    # Beside a part that is constant, another's peak is no saddle.
    smooth &= all(each.family != remark("family.everywhere") for each in solutions)
    best = list(product(*(each.best for each in solutions)))
    points = []
    others = (
        product(*(each.points for each in solutions))
        if math.prod(len(each.points) for each in solutions) <= MOST_OTHERS
        else ()
    )
    for choice in (*best, *(c for c in others if any(each.role != "global" for each in c))):
        roles = {each.role for each in choice}
        role: Role = roles.pop() if len(roles) == 1 else "local" if roles == {"global", "local"} else "saddle"
        if "unclassified" not in roles and (smooth or role != "saddle"):
            where = dict(zip(names, (c for each in choice for c in each.coordinates), strict=True))
            points.append(
                Point(
                    role,
                    tuple(where[x] for x in study.variables),
                    _total(study, [each.value for each in choice]),
                )
            )
    return points


def _total(study: Study, values: Sequence[Answer]) -> Answer:
    """The objective's constant term plus its parts' values."""
    symbols = Symbols(study.problem)
    names = [Name("part", str(k)) for k in range(len(values))]
    constants = [weight for weight, part in summands(study.formula, study.variables) if part == ONE]
    return symbols.value_at(add([*constants, *names]), dict(zip(names, values, strict=True)))


def by_each_term(study: Study) -> Solution:
    """Each term has a least value, and some points give all the terms theirs at once."""
    page, symbols = Page(study.problem), Symbols(study.problem)
    parts = [weighted(*pair) for pair in summands(study.formula, study.variables) if pair[1] != ONE]
    if (
        not 2 <= len(parts) <= MOST_TERMS
        or study.problem.columns
        or not all(
            np.isfinite(study.land.signs.intervals(weighted(*pair)).low)
            for pair in summands(study.land.formula, study.variables)
        )
    ):
        raise Undecided
    solutions = [
        study.solve(smaller_problem(study.problem, page.label, part, _used(study, part))) for part in parts
    ]
    if any(each.kind != "global" for each in solutions):
        raise Undecided
    places: list[dict[Name, Answer]] = [{}]
    for part, solution in zip(parts, solutions, strict=True):
        options = (
            []
            if solution.infinite
            else [dict(zip(_used(study, part), p.coordinates, strict=True)) for p in solution.best]
        )
        if options:
            places = [
                a | b
                for a in places
                for b in options
                if not any(symbols.compare(a[x], b[x]) for x in b if x in a)
            ]
    least = [each.best[0].value for each in solutions]
    if not places or len(places[0]) < len(study.variables):
        raise Undecided
    places = [
        w
        for w in places
        if not any(symbols.compare(symbols.value_at(p, w), v) for p, v in zip(parts, least, strict=True))
    ]
    if not places:
        raise Undecided
    best = [
        Point("global", tuple(where[x] for x in study.variables), _total(study, least)) for where in places
    ]
    page.say("parts.terms")
    rows = tuple(
        (part if width(part) <= WIDEST_TERM else k + 1, page.cell(least[k])) for k, part in enumerate(parts)
    )
    page.add(Grid(remark("table.terms"), (remark("table.term"), remark("table.least")), rows))
    page.say("parts.at-once", places=page.listed(best))
    return page.conclude(best)

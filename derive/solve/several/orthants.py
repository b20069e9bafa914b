"""A smooth convex objective plus kinks in single variables, such as logistic regression with a lasso."""

from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from derive.notation.algebra import negate
from derive.notation.functions import has_kinks
from derive.notation.tree import ZERO, Call, Name, Node, names_in, substitute, walk
from derive.solve.formula import Undecided, interval, smaller_problem
from derive.solve.numeric.signs import quadratic_matrix
from derive.solve.page import Page
from derive.solve.result import Point, Solution
from derive.solve.several.convex import newton_point, write_convexity, write_digits
from derive.solve.several.curvature import Curvature, is_affine
from derive.solve.several.study import Study

MOST_FLIPS = 8


class Corner(NamedTuple):
    """A kinked part, with the formulas that it equals where its variable is below and above `at`."""

    part: Node
    name: Name
    at: Fraction
    below: Node
    above: Node


def _corner(study: Study, part: Call) -> Corner:
    moving = [arg for arg in part.args if arg != ZERO]
    names = names_in(moving[0]) if len(moving) == 1 and part.function in ("abs", "relu", "max") else []
    matrix = quadratic_matrix(moving[0], names) if len(names) == 1 and names[0] in study.variables else None
    if not matrix or not matrix[0][1] or not is_affine(moving[0], names):
        raise Undecided
    slope, sides = matrix[0][1], [negate(moving[0]) if part.function == "abs" else ZERO, moving[0]]
    return Corner(part, names[0], -matrix[1][1] / 2 / slope, *sides[:: 1 if slope > 0 else -1])


def _best_on(study: Study, corners: list[Corner], above: dict[Name, bool]) -> Point:
    """The minimiser with each kinked variable kept to one side, where the objective is smooth."""
    domain = {c.name: interval(c.at, None) if above[c.name] else interval(None, c.at) for c in corners}
    formula = substitute(
        study.land.objective, {c.part: c.above if above[c.name] else c.below for c in corners}
    )
    smooth = smaller_problem(study.problem, study.problem.objective.label, formula, study.variables, domain)
    return newton_point(Study(smooth, study.solve))


def by_orthants(study: Study) -> Solution:
    """Flip the side of each variable that rests on its kink, until that changes nothing."""
    land = study.land
    if (
        study.problem.domain
        or not has_kinks(land.formula)
        or (reasons := Curvature(land).reasons(land.formula)) is None
    ):
        raise Undecided
    parts = (
        part for part in walk(land.objective) if isinstance(part, Call) and has_kinks(Call(part.function, ()))
    )
    corners = [_corner(study, part) for part in parts]
    kinks = {corner.name: corner.at for corner in corners}
    if any(kinks[corner.name] != corner.at for corner in corners):
        raise Undecided
    above, last = dict.fromkeys(kinks, True), None
    for _ in range(MOST_FLIPS):
        best = _best_on(study, corners, above)
        resting = [
            x
            for x, c in zip(study.variables, best.coordinates, strict=True)
            if x in kinks and c.value.amount == kinks[x]
        ]
        if not resting or resting == last:
            page = Page(study.problem)
            write_convexity(page, study, reasons)
            page.say("convex.kinked")
            write_digits(page, study, best)
            page.say("kinks.unique")
            return replace(page.conclude([replace(best, role="global")]), complete=True)
        above, last = above | {x: not above[x] for x in resting}, resting
    raise Undecided

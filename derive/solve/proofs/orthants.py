"""A smooth convex objective plus kinks in single variables, such as logistic regression with a lasso."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from derive.notation.algebra import negate
from derive.notation.functions import FUNCTIONS
from derive.notation.tree import ZERO, Call, Name, Node, names_in, substitute, walk
from derive.solve.convex_rules import ConvexityRules, is_affine
from derive.solve.formula import interval
from derive.solve.giving_up import GaveUp
from derive.solve.proof import Certificate, ProofContext
from derive.solve.proofs.convexity import newton_point, write_convexity, write_digits
from derive.solve.result import Point
from derive.solve.signs import quadratic_matrix
from derive.solve.writer import ProofWriter
from derive.steps.working import Remark

MOST_FLIPS = 8


class Corner(NamedTuple):
    """A kinked part, with the formulas that it equals where its variable is below and above `at`."""

    part: Node
    name: Name
    at: Fraction
    below: Node
    above: Node


def _corner(context: ProofContext, part: Call) -> Corner:
    moving = [arg for arg in part.args if arg != ZERO]
    names = names_in(moving[0]) if len(moving) == 1 and part.function in ("abs", "relu", "max") else []
    matrix = quadratic_matrix(moving[0], names) if len(names) == 1 and names[0] in context.variables else None
    if not matrix or not matrix[0][1] or not is_affine(moving[0], names):
        raise GaveUp("a kink is not in a single variable")
    slope, sides = matrix[0][1], [negate(moving[0]) if part.function == "abs" else ZERO, moving[0]]
    return Corner(part, names[0], -matrix[1][1] / 2 / slope, *sides[:: 1 if slope > 0 else -1])


def _best_on(context: ProofContext, corners: list[Corner], above: dict[Name, bool]) -> Point:
    """The minimiser with each kinked variable kept to one side, where the objective is smooth."""
    domain = {c.name: interval(c.at, None) if above[c.name] else interval(None, c.at) for c in corners}
    formula = substitute(
        context.objective.unsigned, {c.part: c.above if above[c.name] else c.below for c in corners}
    )
    return newton_point(context.of(context.smaller(formula, domain=domain)))


@dataclass(frozen=True)
class BestOrthant(Certificate):
    """The objective is convex, and each variable has zero slope or rests on its kink."""

    reasons: list[tuple[Node, str]]

    def write(self, page: ProofWriter) -> Remark | None:
        write_convexity(page, self.context, self.reasons)
        page.say("convex.kinked")
        write_digits(page, self.context, self.finding.best[0])
        page.say("kinks.unique")
        page.conclude(self.finding.best[0])
        return None


def by_orthants(context: ProofContext) -> Certificate:
    """An active-set method: flip each variable that rests on its kink, until that changes nothing."""
    objective = context.objective
    if (reasons := ConvexityRules(context).reasons(objective.formula)) is None:
        raise GaveUp("the rules of composition do not show that it is convex")
    parts = (
        part
        for part in walk(objective.unsigned)
        if isinstance(part, Call) and FUNCTIONS[part.function].kinked
    )
    corners = [_corner(context, part) for part in parts]
    kinks = {corner.name: corner.at for corner in corners}
    if any(kinks[corner.name] != corner.at for corner in corners):
        raise GaveUp("a variable has kinks in two places")
    above, last = dict.fromkeys(kinks, True), None
    for _ in range(MOST_FLIPS):
        best = _best_on(context, corners, above)
        resting = [
            x
            for x, c in zip(context.variables, best.coordinates, strict=True)
            if x in kinks and c.value.amount == kinks[x]
        ]
        if not resting or resting == last:
            finding = context.found("global", [replace(best, role="global")], complete=True)
            return BestOrthant(context, finding, reasons)
        above, last = above | {x: not above[x] for x in resting}, resting
    raise GaveUp("the orthants did not settle")

"""A sum of fewer squares than variables, such as a small network's error, that can be made zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from derive.notation.algebra import add
from derive.notation.evaluate import Value
from derive.notation.numbers import decimal
from derive.notation.tree import TWO, Name, Node, Pow, substitute, ungrouped
from derive.numeric.compiler import Array
from derive.numeric.krawczyk import has_simple_zero
from derive.numeric.newton import newton, with_jacobian
from derive.solve.formula import stable, unrolled, without_constants
from derive.solve.giving_up import GaveUp
from derive.solve.numeric.objective import SearchObjective
from derive.solve.numeric.stationary import polished
from derive.solve.proof import Certificate, ProofContext
from derive.solve.proofs.convexity import write_digits
from derive.solve.proofs.squares import floor_and_residuals, write_floor
from derive.solve.result import Answer, Point
from derive.solve.writer import ProofWriter
from derive.steps.working import Remark

MOST_STARTS, MOST_GAUSS_NEWTON_STEPS, MOST_WORK = 4, 40, 15_000
WORST_CONDITION = 1e5


@dataclass(frozen=True)
class ExactFit(Certificate):
    """The residuals vanish at a point, and beside it they can be solved for the `free` variables."""

    residuals: list[Node]
    free: list[Name]

    def write(self, page: ProofWriter) -> Remark | None:
        context, typed, best = self.context, page.problem.objective, self.finding.best[0]
        names: dict[Node, Node] = {ungrouped(typed.inline(name)): name for name in typed.intermediates}
        context.write_opening(page)
        family = write_floor(page, context, best.value, [substitute(each, names) for each in self.residuals])
        page.say("squares.spare", free=tuple(self.free))
        write_digits(page, context, best)
        page.say("squares.spare-many")
        page.conclude(best)
        return family


def by_exact_fit(context: ProofContext) -> Certificate:
    problem, size = context.problem, len(context.variables)
    if problem.rows >= size or not context.is_continuous:
        raise GaveUp("it has as many rows as variables, or a hole")
    floor, residuals = floor_and_residuals(context, unrolled(problem, context.formula))
    if len(residuals) >= size or context.objective.cost * len(residuals) > MOST_WORK:
        raise GaveUp("the residuals are too many or too long")
    nodes = [stable(without_constants(problem, residual)) for residual in residuals]
    for start in context.objective.starts(MOST_STARTS):
        if found := _solution_near(context, nodes, start):
            break
    else:
        raise GaveUp("no exact fit was found")
    where, free = found
    best = Point("global", tuple(where[x] for x in context.variables), floor)
    return ExactFit(context, context.found("global", [best], infinite=True), residuals, free)


def _solution_near(
    context: ProofContext, residuals: list[Node], start: Array
) -> tuple[dict[Name, Answer], list[Name]] | None:
    """A proved solution with all but some variables at round values, and the variables that are not."""
    if (point := _zero_from(context.objective, residuals, start)) is None:
        return None
    found = with_jacobian(partial(context.objective.floats, residuals), point)
    places = _independent_columns(found[1]) if found else []
    free = [context.variables[k] for k in places]
    held = {x: Fraction(f"{at:.1f}") for x, at in zip(context.variables, point, strict=True) if x not in free}
    residuals = [substitute(each, {x: decimal(at) for x, at in held.items()}) for each in residuals]
    if len(free) != len(residuals):
        return None
    squares = SearchObjective(
        context.smaller(add(Pow(each, TWO) for each in residuals), free, maximize=False)
    )
    point = _zero_from(squares, residuals, point[places])
    if point is None or not (exact := polished(squares, point, "global")):
        return None
    centre = {x: at.value.amount for x, at in zip(free, exact.coordinates, strict=True)}
    if not has_simple_zero(residuals, centre, (1 + max(map(abs, centre.values()))) / 10**9):
        return None
    where = {x: Answer(Value(at)) for x, at in held.items()}
    return where | dict(zip(free, exact.coordinates, strict=True)), free


def _zero_from(objective: SearchObjective, residuals: Sequence[Node], point: Array) -> Array | None:
    """Gauss-Newton steps, each the shortest that would do."""

    def step_at(at: Array) -> Array | None:
        if not (found := with_jacobian(partial(objective.floats, residuals), at)):
            return None
        step: Array = np.linalg.lstsq(found[1], -found[0], rcond=1 / WORST_CONDITION)[0]
        return step / max(1, np.abs(step / (1 + np.abs(at))).max())

    end = newton(point, step_at, steps=MOST_GAUSS_NEWTON_STEPS, tolerance=1e-9).point
    return end if np.abs(objective.floats(residuals, end[None])).max() < 1e-8 else None


def _independent_columns(matrix: Array) -> list[int]:
    """Each is the longest once those before it are projected out, and the first of any that tie."""
    chosen, least = [], np.abs(matrix).max() / WORST_CONDITION
    while (lengths := np.linalg.norm(matrix, axis=0)).max() > least:
        chosen.append(int(np.argmax(lengths > 0.999 * lengths.max())))
        unit = matrix[:, chosen[-1]] / lengths[chosen[-1]]
        matrix = matrix - np.outer(unit, unit @ matrix)
    return sorted(chosen)

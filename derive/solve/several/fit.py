"""A sum of fewer squares than variables, such as a small network's error, that can be made zero."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from derive.calculus.rules import Rules
from derive.notation.algebra import add
from derive.notation.evaluate import Value
from derive.notation.numbers import decimal
from derive.notation.tree import TWO, Name, Node, Pow, substitute, ungrouped
from derive.solve.formula import Undecided, smaller_problem, stable, unrolled, without_constants
from derive.solve.numeric.floats import Array
from derive.solve.numeric.intervals import Interval
from derive.solve.numeric.landscape import Landscape
from derive.solve.numeric.newton import polished, rates_of_change
from derive.solve.result import Answer, Point, Solution
from derive.solve.several.convex import write_digits
from derive.solve.several.squares import floor_and_residuals, write_floor
from derive.solve.several.study import Study

MOST_STARTS, MOST_STEPS, MOST_WORK = 4, 40, 15_000
WORST_CONDITION = 1e5


def by_exact_fit(study: Study) -> Solution:
    problem, size = study.problem, len(study.variables)
    if problem.domain or problem.rows >= size or not study.is_continuous:
        raise Undecided
    floor, residuals = floor_and_residuals(study, unrolled(problem, study.formula))
    if len(residuals) >= size or study.land.cost * len(residuals) > MOST_WORK:
        raise Undecided
    nodes = [stable(without_constants(problem, residual)) for residual in residuals]
    for start in study.land.starts(MOST_STARTS):
        if found := _solution_near(study, nodes, start):
            break
    else:
        raise Undecided
    where, free = found
    best, page = Point("global", tuple(where[x] for x in study.variables), floor), study.page()
    objective = problem.objective
    names: dict[Node, Node] = {ungrouped(objective.inline(name)): name for name in objective.intermediates}
    family = write_floor(page, study, floor, [substitute(each, names) for each in residuals])
    page.say("squares.spare", free=tuple(free))
    write_digits(page, study, best)
    page.say("squares.spare-many")
    return page.conclude([best], family)


def _solution_near(
    study: Study, residuals: list[Node], start: Array
) -> tuple[dict[Name, Answer], list[Name]] | None:
    """A proved solution with all but some variables at round values, and the variables that are not."""
    if (point := _zero_from(study.land, residuals, start)) is None:
        return None
    places = _independent_columns(rates_of_change(study.land, residuals, point)[1])
    free = [study.variables[k] for k in places]
    held = {x: Fraction(f"{at:.1f}") for x, at in zip(study.variables, point, strict=True) if x not in free}
    residuals = [substitute(each, {x: decimal(at) for x, at in held.items()}) for each in residuals]
    squares, label = add(Pow(each, TWO) for each in residuals), study.problem.objective.label
    land = Landscape(smaller_problem(study.problem, label, squares, free, maximize=False))
    point = _zero_from(land, residuals, point[places]) if len(free) == len(residuals) else None
    if point is None or not _holds_a_zero(land, residuals, point):
        return None
    if not (exact := polished(land, point, "global")):
        return None
    where = {x: Answer(Value(at)) for x, at in held.items()}
    return where | dict(zip(free, exact.coordinates, strict=True)), free


def _zero_from(land: Landscape, residuals: Sequence[Node], point: Array) -> Array | None:
    """Gauss-Newton steps, each the shortest that would do."""
    for _ in range(MOST_STEPS):
        values, rates = rates_of_change(land, residuals, point)
        if not np.isfinite(rates).all():
            break
        step = np.linalg.lstsq(rates, -values, rcond=1 / WORST_CONDITION)[0]
        point = point + step / max(1, np.abs(step / (1 + np.abs(point))).max())
        if np.abs(step).max() < 1e-11 * (1 + np.abs(point).max()):
            return point if np.abs(values).max() < 1e-8 else None
    return None


def _independent_columns(matrix: Array) -> list[int]:
    """Each is the longest once those before it are projected out, and the first of any that tie."""
    chosen, least = [], np.abs(matrix).max() / WORST_CONDITION
    while (lengths := np.linalg.norm(matrix, axis=0)).max() > least:
        chosen.append(int(np.argmax(lengths > 0.999 * lengths.max())))
        unit = matrix[:, chosen[-1]] / lengths[chosen[-1]]
        matrix = matrix - np.outer(unit, unit @ matrix)
    return sorted(chosen)


def _holds_a_zero(land: Landscape, residuals: Sequence[Node], point: Array) -> bool:
    """Krawczyk's test: a Newton step maps a small box into itself, and the Jacobian is regular there."""
    reach, size = 1e-9 * (1 + np.abs(point).max()), len(point)
    centre, box = (land.intervals(point[None] - r, point[None] + r) for r in (0, 2 * reach))
    errors = [np.max(centre(each).size.high) for each in residuals]
    slopes = [box(Rules(x).slope(each)).flat(1) for each in residuals for x in land.variables]
    for each in residuals:
        box(each)
    ends = Interval.around(
        *np.array([(s.low, s.high) for s in slopes]).reshape(size, size, 2).transpose(2, 0, 1)
    )
    if np.any(box.rough) or not np.isfinite(ends.high - ends.low).all():
        return False
    middle = (ends.low + ends.high) / 2
    inverse = np.linalg.pinv(middle, rcond=1 / WORST_CONDITION)
    slack = np.abs(np.eye(size) - inverse @ middle) + np.abs(inverse) @ (ends.high - ends.low)
    return bool((np.abs(inverse) @ errors + slack.sum(axis=1) * reach < reach / 2).all())

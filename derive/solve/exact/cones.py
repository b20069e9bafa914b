"""Whether linear equations and inequalities through the origin leave any direction to move in."""

from collections.abc import Sequence
from fractions import Fraction

from sympy import Matrix
from sympy.solvers.simplex import InfeasibleLPError, linprog

from derive.numeric.elimination import Row, dot
from derive.solve import linear
from derive.solve.giving_up import GaveUp


def direction_in_cone(level: Sequence[Row], limits: Sequence[Row], size: int, preferred: Row) -> Row | None:
    """A d other than zero with row·d = 0 for each row of `level`, and row·d ≤ 0 for each of `limits`."""

    def fits(d: Row) -> bool:
        return any(d) and not any(dot(row, d) for row in level) and all(dot(row, d) <= 0 for row in limits)

    free = linear.null_space(level, size)
    if not free:
        return None
    simple = [*([preferred] if len(free) > 1 else []), *free, *linear.null_space([*level, *limits], size)]
    for direction in ([side * entry for entry in each] for each in simple for side in (1, -1)):
        if fits(direction):
            return direction
    if len(free) == 1:
        return None
    # Stiemke's lemma: either the limits have positive weights that cancel, or some direction meets them all.
    slopes = [[dot(row, d) for d in free] for row in limits]
    columns = [list(column) for column in zip(*slopes, strict=True)]
    totals = [sum(column, Fraction(0)) for column in columns]
    if _feasible([*columns, *map(_negated, columns)], [*_negated(totals), *totals]) is not None:
        return None
    both_ways = [[*row, *_negated(row)] for row in (*slopes, totals)]
    steps = _feasible(both_ways, [*[Fraction(0)] * len(slopes), Fraction(-1)])
    if steps is None:
        raise GaveUp("the simplex method found neither a direction nor a proof that there is none")
    moves = [*free, *map(_negated, free)]
    return [dot(steps, column) for column in zip(*moves, strict=True)]


def _negated(row: Row) -> Row:
    return [-entry for entry in row]


def _feasible(rows: list[Row], bounds: Row) -> Row | None:
    """An x ≥ 0 with rows·x ≤ bounds, found by the simplex method and then verified."""
    try:
        _, found = linprog([1] * len(rows[0]), Matrix(rows), Matrix(bounds))
    except InfeasibleLPError:
        return None
    x = [Fraction(int(entry.numerator), int(entry.denominator)) for entry in found]
    return (
        x
        if min(x) >= 0 and all(dot(row, x) <= bound for row, bound in zip(rows, bounds, strict=True))
        else None
    )

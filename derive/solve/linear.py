"""Exact linear algebra on lists of fractions."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

Row = list[Fraction]


class Affine(NamedTuple):
    """The points `base` + any combination of `directions`."""

    base: Row
    directions: list[Row]


def dot(left: Sequence[Fraction], right: Sequence[Fraction]) -> Fraction:
    return sum((a * b for a, b in zip(left, right, strict=True)), Fraction(0))


def unit(size: int, place: int) -> Row:
    return [Fraction(each == place) for each in range(size)]


def content(numbers: Sequence[Fraction]) -> Fraction:
    """The largest number of which all are whole multiples, or 1 if all are zero."""
    top = math.gcd(*(number.numerator for number in numbers))
    return Fraction(top or 1, math.lcm(*(number.denominator for number in numbers)))


def _whole(row: Sequence[Fraction | int]) -> list[int]:
    """A multiple of the row. Whole numbers spare each operation the reducing of a fraction."""
    common = math.lcm(*(entry.denominator for entry in row))
    return [entry.numerator * (common // entry.denominator) for entry in row]


def primitive(row: Sequence[Fraction | int]) -> Row:
    """The row in the smallest whole numbers, led by a positive one."""
    whole = _whole(row)
    scale = (math.gcd(*whole) or 1) * (-1 if next(filter(None, whole), 0) < 0 else 1)
    return [Fraction(entry // scale) for entry in whole]


def lead(row: Sequence[Fraction]) -> int:
    return next((place for place, entry in enumerate(row) if entry), len(row))


def eliminate(rows: Sequence[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Gaussian elimination on [A | b]: each column that it clears, and the rows afterwards."""
    rows = list(rows)
    for top in range(len(rows)):
        rows[top:] = sorted(filter(any, rows[top:]), key=lead)
        if top + 1 >= len(rows) or (column := lead(rows[top])) == len(rows[top]) - 1:
            return
        if rows[top + 1][column]:
            rows[top + 1 :] = filter(any, (cleared(row, rows[top], column) for row in rows[top + 1 :]))
            yield column, list(rows)


def cleared(row: Row, pivot: Row, column: int) -> Row:
    if not row[column]:
        return row
    upper, lower = _whole(pivot), _whole(row)
    return primitive([a * upper[column] - b * lower[column] for a, b in zip(lower, upper, strict=True)])


def echelon(rows: Sequence[Row]) -> list[Row]:
    stages = [list(rows), *(stage for _, stage in eliminate(rows))]
    return sorted(filter(any, stages[-1]), key=lead)


def reduced(rows: Sequence[Row]) -> list[Row]:
    """The reduced echelon form, without its zero rows."""
    done: list[Row] = []
    for row in reversed(echelon(rows)):
        for later in done:
            ratio = row[lead(later)]
            row = [a - ratio * b if b else a for a, b in zip(row, later, strict=True)]
        pivot = row[lead(row)] if any(row) else None
        done[:0] = [[entry / pivot for entry in row]] if pivot else []
    return done


def solve(rows: Sequence[Row], size: int) -> Affine | None:
    """Every solution of the equations [A | b] in `size` unknowns."""
    pivots = {lead(row): row for row in reduced(rows)}
    if size in pivots:
        return None

    def column(place: int, sign: int) -> Row:
        return [sign * pivots[k][place] if k in pivots else Fraction(k == place) for k in range(size)]

    return Affine(column(size, 1), [column(place, -1) for place in range(size) if place not in pivots])


class Curvature(NamedTuple):
    """A symmetric matrix as completing the square sees it: its pivots up to any `falling` direction."""

    pivots: Row
    falling: Row | None


def _positive_pivots(matrix: Sequence[Row]) -> Row | None:
    """The pivots if all are positive, from the leading minors by Bareiss's method."""
    common = math.lcm(*(entry.denominator for row in matrix for entry in row))
    rows, minors = [[int(entry * common) for entry in row[k:]] for k, row in enumerate(matrix)], [1]
    while rows:
        top, *rows = rows
        if top[0] <= 0:
            return None
        rows = [
            [(a * top[0] - b * top[k]) // minors[-1] for a, b in zip(row, top[k:], strict=True)]
            for k, row in enumerate(rows, 1)
        ]
        minors.append(top[0])
    return [Fraction(minor, before * common) for before, minor in pairwise(minors)]


def curvature(matrix: Sequence[Row]) -> Curvature:
    if positive := _positive_pivots(matrix):
        return Curvature(positive, None)
    size = len(matrix)
    if (place := next((k for k in range(size) if matrix[k][k] < 0), None)) is not None:
        return Curvature([], unit(size, place))
    rows, pivots = [[*row, *unit(size, k)] for k, row in enumerate(matrix)], Row()
    for k in range(size):
        pivot, direction = rows[k][k], rows[k][size:]
        if pivot < 0:
            return Curvature(pivots, primitive(direction))
        for j in (j for j in range(k + 1, size) if rows[j][k]):
            if not pivot:
                reach = -(abs(rows[j][j]) + 1) / rows[j][k]
                mixed = [reach * a + b for a, b in zip(direction, rows[j][size:], strict=True)]
                return Curvature(pivots, primitive(mixed))
            ratio = rows[j][k] / pivot
            rows[j] = [a - ratio * b if b else a for a, b in zip(rows[j], rows[k], strict=True)]
        pivots.append(pivot)
    return Curvature(pivots, None)


def inertia(matrix: Sequence[Row], noise: Fraction | int = 0) -> tuple[int, int]:
    """How many eigenvalues of a symmetric matrix are positive, and how many negative.

    Completing the square keeps both counts. A difference that keeps only the share `noise` counts as zero.
    """
    rows, pivots = list(matrix), Row()
    while any(map(any, rows)):
        k = next((k for k, row in enumerate(rows) if row[k]), None)
        if k is None:
            # Adding one variable to another makes a square of their product.
            k, j = next((k, lead(row)) for k, row in enumerate(rows) if any(row))
            rows[k] = [a + b for a, b in zip(rows[k], rows[j], strict=True)]
            rows = [[*row[:k], row[k] + row[j], *row[k + 1 :]] for row in rows]
        top = rows[k]
        pivots.append(top[k])
        gaps = ([(a, a - row[k] * b / top[k]) for a, b in zip(row, top, strict=True)] for row in rows)
        rows = [[gap if abs(gap) > noise * abs(a) else Fraction(0) for a, gap in row] for row in gaps]
    return sum(pivot > 0 for pivot in pivots), sum(pivot < 0 for pivot in pivots)

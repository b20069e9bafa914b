"""Gaussian elimination as it is done on paper, in whole numbers. The pages print its stages."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

Row = list[Fraction]


def dot(left: Sequence[Fraction], right: Sequence[Fraction]) -> Fraction:
    return sum((a * b for a, b in zip(left, right, strict=True)), Fraction(0))


def unit(size: int, place: int) -> Row:
    return [Fraction(each == place) for each in range(size)]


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
    """The place of the first entry that is not zero."""
    return next((place for place, entry in enumerate(row) if entry), len(row))


def eliminate(rows: Sequence[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Each column of [A | b] that is cleared, and the rows afterwards."""
    rows = list(rows)
    for top in range(len(rows)):
        rows[top:] = sorted(filter(any, rows[top:]), key=lead)
        if top + 1 >= len(rows) or (column := lead(rows[top])) == len(rows[top]) - 1:
            return
        if rows[top + 1][column]:
            rows[top + 1 :] = filter(any, (_cleared(row, rows[top], column) for row in rows[top + 1 :]))
            yield column, list(rows)


def _cleared(row: Row, pivot: Row, column: int) -> Row:
    if not row[column]:
        return row
    upper, lower = _whole(pivot), _whole(row)
    return primitive([a * upper[column] - b * lower[column] for a, b in zip(lower, upper, strict=True)])


def echelon(rows: Sequence[Row]) -> list[Row]:
    stages = [list(rows), *(stage for _, stage in eliminate(rows))]
    return sorted(filter(any, stages[-1]), key=lead)


def solve_regular(rows: Sequence[Row]) -> Row | None:
    """The solution of a square system [A | b], by back substitution. None if A is singular."""
    triangle = echelon(rows)
    if list(map(lead, triangle)) != list(range(len(rows))):
        return None
    solution: Row = []
    for place, row in reversed(list(enumerate(triangle))):
        solution.insert(0, (row[-1] - dot(row[place + 1 : -1], solution)) / row[place])
    return solution

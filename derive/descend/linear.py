"""Solving H d = g, exactly where the numbers are exact."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from derive.notation.evaluate import Undefined
from derive.numeric.compiler import Real, absolute

MOST_EXACT_UNKNOWNS = 12


def is_solved_exactly(matrix: Sequence[Sequence[Real]]) -> bool:
    return len(matrix) <= MOST_EXACT_UNKNOWNS and all(isinstance(x, Fraction) for row in matrix for x in row)


def solve_linear(matrix: Sequence[Sequence[Real]], right: Sequence[Real]) -> list[Real]:
    if not is_solved_exactly(matrix):
        try:
            return [float(x) for x in np.linalg.solve(np.array(matrix, float), np.array(right, float))]
        except np.linalg.LinAlgError:
            raise Undefined("singular") from None
    rows = [[*row, side] for row, side in zip(matrix, right, strict=True)]
    for column in range(len(rows)):
        pivot = max(range(column, len(rows)), key=lambda row: absolute(rows[row][column]))
        if not rows[pivot][column]:
            raise Undefined("singular")
        rows[column], rows[pivot] = rows[pivot], rows[column]
        lead = rows[column] = [entry / rows[column][column] for entry in rows[column]]
        rows = [
            row if row is lead else [a - row[column] * b for a, b in zip(row, lead, strict=True)]
            for row in rows
        ]
    return [row[-1] for row in rows]

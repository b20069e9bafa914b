"""Solving H d = g, exactly where the numbers are exact."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from derive.notation.evaluate import Undefined
from derive.numeric.compiler import Real
from derive.numeric.elimination import solve_regular

MOST_EXACT_UNKNOWNS = 12


def is_solved_exactly(matrix: Sequence[Sequence[Real]]) -> bool:
    return len(matrix) <= MOST_EXACT_UNKNOWNS and all(isinstance(x, Fraction) for row in matrix for x in row)


def solve_linear(matrix: Sequence[Sequence[Real]], right: Sequence[Real]) -> list[Real]:
    if not is_solved_exactly(matrix):
        try:
            return [float(x) for x in np.linalg.solve(np.array(matrix, float), np.array(right, float))]
        except np.linalg.LinAlgError:
            raise Undefined("singular") from None
    solution = solve_regular(
        [[Fraction(x) for x in (*row, side)] for row, side in zip(matrix, right, strict=True)]
    )
    if solution is None:
        raise Undefined("singular")
    return [float(x) if float in map(type, right) else x for x in solution]

from fractions import Fraction

import numpy as np
import pytest

from derive.solve import linear


@pytest.mark.parametrize("size", [1, 2, 5, 30])
def test_pivots_and_solutions_agree_with_lapack(size):
    factor = np.random.RandomState(size).randint(-9, 10, (size + 2, size))
    gram = factor.T @ factor
    matrix = [[Fraction(int(entry), 6) for entry in row] for row in gram]
    pivots, falling = linear.definiteness(matrix)
    assert falling is None
    assert np.array(pivots, float) == pytest.approx(np.linalg.cholesky(gram / 6).diagonal() ** 2)
    solution = linear.solve([[*row, Fraction(1, 7)] for row in matrix], size)
    assert np.array(solution.base, float) == pytest.approx(np.linalg.solve(gram / 6, np.full(size, 1 / 7)))

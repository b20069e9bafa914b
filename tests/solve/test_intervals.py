"""The proofs rest on these two: enclosures hold the true value, and elimination is right."""

import random
from fractions import Fraction

import numpy as np
import pytest

from derive.notation.evaluate import Bindings, Undefined, Value, evaluate
from derive.notation.functions import FUNCTIONS
from derive.notation.parser import pattern
from derive.notation.tree import Name
from derive.numeric.intervals import Interval, Intervals
from derive.solve import linear

FORMULAS = [f"{name}(u)" for name, row in FUNCTIONS.items() if not row.variadic]
FORMULAS += [
    "max(u, 1 - u)",
    "min(u, u^2)",
    "1/u",
    "u^3 - 0.1u",
    "u^(2/3)",
    "u^(-1/3)",
    "u^1.5",
    "2^u",
    "pi u e",
]
FORMULAS += ["u exp(-u^2)", "1/(u^2 - 1)", "u^-2"]


@pytest.mark.parametrize("formula", FORMULAS)
def test_an_enclosure_holds_every_value(formula):
    draw, node, u, tested = random.Random(0), pattern(formula), Name("u"), 0
    for _ in range(150):
        low = draw.choice([0, draw.gauss(0, 1), draw.gauss(0, 30), draw.gauss(0, 1e-160)])
        high = low + draw.choice([0, 1e-9, 1, 8]) * draw.random()
        ends = Intervals({u: Interval(np.float64(low), np.float64(high))})(node)
        for x in (low, high, draw.uniform(low, high)):
            try:
                value = evaluate(node, Bindings({u: Fraction(x)})).amount
            except Undefined:
                continue
            tested += 1
            assert float(ends.low) <= value + abs(value) / 10**60
            assert value - abs(value) / 10**60 <= float(ends.high)
    assert tested > 50


@pytest.mark.parametrize("seed", range(40))
def test_elimination_agrees_with_numpy(seed):
    draw = np.random.RandomState(seed)
    half = draw.randint(-2, 3, (4, draw.randint(1, 5)))
    matrix, right = half @ np.diag(draw.choice([1, 1, 1, -1], half.shape[1])) @ half.T, draw.randint(-1, 2, 4)
    right = right if seed % 2 else matrix @ right
    rows = [list(map(Fraction, row)) for row in np.c_[matrix, right].tolist()]
    found, rank = linear.solve(rows, 4), np.linalg.matrix_rank(matrix)
    assert bool(found) == (np.linalg.matrix_rank(np.c_[matrix, right]) == rank)
    if found:
        assert (matrix @ found.base == right).all()
        assert len(found.directions) == 4 - rank
        assert not any((matrix @ direction).any() for direction in found.directions)
    falling = linear.definiteness([row[:-1] for row in rows]).falling
    assert bool(falling) == (np.linalg.eigvalsh(matrix)[0] < -1e-9)
    assert not falling or falling @ matrix @ falling < 0


@pytest.mark.parametrize("seed", range(40))
def test_inertia_agrees_with_numpy(seed):
    half = np.triu(np.random.RandomState(seed).choice([0, 0, 1, -1, 2], (4, 4)), seed % 2)
    bends = np.linalg.eigvalsh(half + half.T)
    rows = [[Value(Fraction(entry), seed % 3 > 0) for entry in row] for row in (half + half.T).tolist()]
    assert linear.inertia(rows) == ((bends > 1e-9).sum(), (bends < -1e-9).sum())

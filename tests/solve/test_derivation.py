"""SymPy's derivative is a second opinion on the rules, and irrational solutions are proved."""

import contextlib
import dataclasses
import random

import pytest
import sympy

from derive.notation.functions import FUNCTIONS
from derive.solve.derivation import require_same_gradient
from derive.solve.exact.algebraic import real_solutions
from derive.solve.exact.symbols import Symbols
from derive.solve.giving_up import GaveUp
from derive.solve.search import find_minimum
from derive.steps.verifier import FalseStep
from tests.support import random_formula


@pytest.mark.parametrize(
    "objective",
    [
        "x^2 + sin(x y)",
        "sum((y_i - h_i)^2); where = { z_i = 'a x_i', h_i = 'sin(z_i)' }; data = { x = [1, 2], y = [0, 1] }",
        "abs(x) + tanh(tanh(tanh(tanh(sin(x)))))",
    ],
)
def test_a_wrong_rule_is_never_printed(objective, load, monkeypatch):
    require_same_gradient(load(objective))
    monkeypatch.setitem(FUNCTIONS, "sin", dataclasses.replace(FUNCTIONS["sin"], derivative="-cos(u)"))
    with pytest.raises(FalseStep):
        find_minimum(load(objective))


@pytest.mark.parametrize("seed", range(15))
def test_sympy_rejects_a_gradient_that_is_slightly_off(seed, load):
    formula = f"x y + {random_formula(random.Random(seed), ['x', 'y'], 3)}; start = {{ x = 0, y = 0 }}"
    problem = load(formula)
    require_same_gradient(problem)
    vars(problem)["gradient"] = load(f"1e-9 y + {formula}").gradient
    with pytest.raises(FalseStep):
        require_same_gradient(problem)


@pytest.mark.parametrize(
    ("equations", "count"),
    [
        (lambda x, y: [x**2 - 2, y**2 - 2, x * y - 2], 2),
        (lambda x, y: [x**2 - 2, (y**2 - 3) ** 2], 4),
        (lambda x, y: [x**2 + y**2 - 4, x * y - 1], 4),
        (lambda x, y: [(x * y - 1) ** 2, x**3 - x - 1, y**3 + y**2 - 1], 1),
        # Four more pairs of roots miss the second equation by only 1e-13.
        (lambda x, y: [x**2 - 2, y**2 - 2 - x * sympy.Rational(1, 10**13)], 4),
    ],
)
def test_the_real_solutions_are_counted_exactly(equations, count, load):
    symbols = Symbols(load("x + y"))
    assert len(real_solutions(symbols, equations(*symbols.variables), symbols.variables)) == count


@pytest.mark.parametrize("digits", [20, 55, 90])
def test_solutions_that_nearly_coincide_are_never_miscounted(digits, load):
    symbols = Symbols(load("x + y"))
    x, y = symbols.variables
    with contextlib.suppress(GaveUp):
        assert len(real_solutions(symbols, [x**2 - 2, y**2 - 2 - x / 10**digits], [x, y])) == 4

"""No claim about a random objective may be refuted by a dense numerical search."""

import random

import numpy as np
import pytest

from derive.solve.numeric.landscape import Landscape
from derive.solve.numeric.newton import location
from derive.solve.search import find_minimum

FUNCTIONS = ["exp({})", "ln({})", "sqrt({})", "abs({})", "sin({})", "cos({})", "({})^2", "({})^3", "({})^4"]
FUNCTIONS += ["1/({})", "max(0, {})", "tanh({})", "softplus({})", "({})^2", "exp(-({})^2)"]
DOMAINS = ["x > 0", "x >= 1", "-2 <= x <= 3", "-1 < x < 2", "x <= 0"]


def random_objective(draw):
    names = draw.choice(["x", "x", "xy"])

    def inner():
        used = draw.sample(names, draw.randint(1, len(names)))
        parts = [f"{draw.choice([1, 1, -1, 2])}*{x}^{draw.choice([1, 1, 1, 2])}" for x in used]
        return " + ".join([*parts, f"({draw.randint(-2, 2)})"]).replace("+ -", "- ")

    def term():
        factors = [draw.choice(FUNCTIONS).format(inner()), *[draw.choice(names)] * (draw.random() < 0.25)]
        return f"({draw.choice([1, 1, 2, 0.5, -1])})*" + "*".join(f"({factor})" for factor in factors)

    terms = [term() for _ in range(draw.randint(1, 3))]
    terms += [f"{x}^{draw.choice([2, 4])}" for x in names] * (draw.random() < 0.5)
    line = " + ".join(terms) + "; start = { " + ", ".join(f"{x} = 0.5" for x in names) + " }"
    line += f'; domain = ["{draw.choice(DOMAINS)}"]' * (draw.random() < 0.25)
    return line + "; maximize = true" * (draw.random() < 0.15)


def check_claims(problem, solution, lowest):
    land, sign = Landscape(problem), -1 if problem.maximize else 1
    draw = np.random.default_rng(0)
    for point in solution.points:
        value, place = sign * float(point.value.value.amount), location(point)
        nearby = land.values(place + draw.normal(size=(200, len(place))) * 1e-7 * (1 + abs(place)))
        nearby, slack = nearby[np.isfinite(nearby)], 1e-9 * (1 + abs(value))
        if len(nearby):
            assert np.abs(nearby - value).min() < 1e-2 * (1 + abs(value))
            assert point.role not in ("global", "local") or nearby.min() >= value - slack
            assert point.role != "opposite" or nearby.max() <= value + slack
    values = [sign * float(point.value.value.amount) for point in solution.points]
    if solution.kind == "global":
        assert lowest >= values[0] - 1e-7 * (1 + abs(values[0]))
    if solution.kind == "none":
        assert not solution.best


@pytest.mark.parametrize("seed", range(60))
def test_no_claim_is_refuted(seed, load, text, lowest_found):
    problem = load(random_objective(random.Random(seed)))
    if np.isfinite(lowest := lowest_found(problem)) or lowest < 0:
        solution = find_minimum(problem)
        assert text(problem, solution)
        check_claims(problem, solution, lowest)

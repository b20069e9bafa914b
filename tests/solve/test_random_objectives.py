"""No claim about a random objective may be refuted by a dense search, which uses none of our code."""

import random

import numpy as np
import pytest
from scipy.optimize import minimize

from derive.solve.search import find_minimum

FUNCTIONS = ["exp({})", "ln({})", "sqrt({})", "abs({})", "sin({})", "cos({})", "({})^2", "({})^3", "({})^4"]
FUNCTIONS += ["1/({})", "max(0, {})", "tanh({})", "softplus({})", "({})^2", "exp(-({})^2)"]
DOMAINS = {
    "x > 0": lambda x: x > 0,
    "x >= 1": lambda x: x >= 1,
    "-2 <= x <= 3": lambda x: (x >= -2) & (x <= 3),
    "-1 < x < 2": lambda x: (x > -1) & (x < 2),
    "x <= 0": lambda x: x <= 0,
}
NUMPY = {name: getattr(np, name) for name in ("exp", "sqrt", "abs", "sin", "cos", "tanh")}
NUMPY |= {"ln": np.log, "max": np.maximum, "softplus": lambda u: np.logaddexp(0, u)}
NOT_YET_DECIDED = {9, 20}
"""The seeds that may be undecided. Take one out once it is decided, and never add one."""


def random_objective(draw):
    """The problem as a line, and its height at an array of points, which is infinite where undefined."""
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
    formula = " + ".join(terms)
    domain = draw.choice(list(DOMAINS)) if draw.random() < 0.25 else None
    sign = -1 if draw.random() < 0.15 else 1
    code = compile(formula.replace("^", "**"), "objective", "eval")

    def heights(points):
        with np.errstate(all="ignore"):
            values = sign * eval(code, NUMPY | dict(zip(names, points.T, strict=True)))
        is_inside = DOMAINS[domain](points[:, 0]) if domain else True
        return np.where(is_inside & ~np.isnan(values), values, np.inf)

    keys = [
        "start = { " + ", ".join(f"{x} = 0.5" for x in names) + " }",
        f"maximize = {str(sign < 0).lower()}",
    ]
    return "; ".join([formula, *keys, f"domain = {[domain] if domain else []}"]), heights


def lowest_of(heights, size):
    draw = np.random.default_rng(1)
    points = draw.normal(size=(6000, size)) * draw.choice([0.3, 1, 3, 10, 100], (6000, 1))
    values = heights(points)
    with np.errstate(all="ignore"):
        starts = points[values.argsort()[:2]]
        ends = [minimize(lambda x: heights(x[None])[0], x, method="Nelder-Mead", tol=1e-8) for x in starts]
    return min(values.min(), *(end.fun for end in ends))


@pytest.mark.parametrize("seed", range(60))
def test_it_is_decided_and_no_claim_is_refuted(seed, load, text):
    line, heights = random_objective(random.Random(seed))
    problem, draw = load(line), np.random.default_rng(0)
    lowest = lowest_of(heights, len(problem.variables))
    if lowest == np.inf:
        return
    solution, sign = find_minimum(problem), -1 if problem.maximize else 1
    assert text(problem, solution)
    assert solution.kind != "undecided" or seed in NOT_YET_DECIDED
    assert bool(solution.best) == (solution.kind == "global")
    for point in solution.points:
        value, place = sign * float(point.value.value.amount), point.location
        nearby = heights(place + draw.normal(size=(200, len(place))) * 1e-7 * (1 + abs(place)))
        nearby, slack = nearby[np.isfinite(nearby)], 1e-9 * (1 + abs(value))
        if len(nearby):
            assert np.abs(nearby - value).min() < 1e-2 * (1 + abs(value))
            assert point.role not in ("global", "local") or nearby.min() >= value - slack
            assert point.role != "opposite" or nearby.max() <= value + slack
        assert point.role != "global" or lowest >= value - 100 * slack
        # With no minimum, every point can be beaten.
        assert solution.kind != "none" or lowest < value

import math

import pytest

from derive.solve.nearest import nearest_point
from derive.solve.search import find_minimum


@pytest.mark.parametrize(
    ("objective", "end", "place", "role"),
    [
        ("(z - 2)^2", [-50], [2], "global"),
        ("3x^4 - 4x^3 - 12x^2", [-0.99], [-1], "local"),
        ("x^2 - y^2", [0.001, 0], [0, 0], "saddle"),
        ("(x + y - 1)^2", [3, -1], [2.5, -1.5], "global"),
        ("max(0, 1 - x)", [7], [7], "global"),
        ("abs(x - 1) + abs(x + 1)", [1.5], [1], "global"),
        ("sin(x)", [-14.1], [-4.5 * math.pi], "global"),
        ("sin(x) cos(y)", [-1.5, 12.5], [-math.pi / 2, 4 * math.pi], "global"),
        ("(x^2 + y^2 - 1)^2", [-0.606, 0.808], [-0.6, 0.8], "global"),
        ("(x - y)^4 + 1", [3.0004, 3], [3.0002, 3.0002], "global"),
        ("x^2 y^2", [0.0005, 1.679], [0, 1.679], "global"),
        ("x/y + y/x; domain = ['x > 0', 'y > 0']", [1.5999, 1.6001], [1.6, 1.6], "global"),
        ("max(0, 1 - x - y)", [4, 5], [4, 5], "global"),
        ("x - 2sin(x)", [63.9], [math.pi / 3 + 20 * math.pi], "local"),
        ('x^3 - 3x; domain = ["-3 <= x <= 3"]', [-2.9], [-3], "global"),
        ("sin(x); maximize = true", [7.8], [2.5 * math.pi], "global"),
    ],
)
def test_the_point_that_a_descent_approached(objective, end, place, role, load):
    problem = load(objective)
    found = nearest_point(problem, find_minimum(problem), end)
    assert [float(c.value.amount) for c in found.coordinates] == pytest.approx(place, abs=1e-5)
    assert found.role == role


@pytest.mark.parametrize(("objective", "end"), [("exp(x)", [-9]), ("x + y", [1, 1]), ("x^2", [math.inf])])
def test_no_point_is_near(objective, end, load):
    problem = load(objective)
    assert nearest_point(problem, find_minimum(problem), end) is None


@pytest.mark.parametrize(
    ("objective", "end", "residual"),
    [
        ("x^2 y^2 exp(-x^2)", [7, 1], lambda x, y: x * y),
        ("sin(x)^2 exp(-y^2)", [1, 30], lambda x, y: math.sin(x)),
        ("(x - y)^6", [3.005, 3], lambda x, y: x - y),
        ("1e-15 (x y - 1)^2", [3, 0.5], lambda x, y: x * y - 1),
    ],
)
def test_a_plateau_is_not_taken_for_a_minimiser(objective, end, residual, load):
    problem = load(objective)
    found = nearest_point(problem, find_minimum(problem), end)
    assert residual(*(float(c.value.amount) for c in found.coordinates)) == pytest.approx(0, abs=1e-5)

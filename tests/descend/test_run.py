import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import brentq

from derive.descend.curvature import quadratic_curvature
from derive.descend.objective import CompiledObjective
from derive.descend.run import run_descent
from derive.errors import InputError
from tests.support import LINE, PARABOLA, problem_of

BANANA = 'objective = "(1 - x)^2 + 10(y - x^2)^2"\nstart = { x = -1.2, y = 1 }\n'


def run(toml):
    problem = problem_of(toml)
    return run_descent(CompiledObjective(problem), problem.descents[0])


def points(toml):
    return np.array([iterate.point for iterate in run(toml).path], float)


def cost(p):
    return (1 - p[0]) ** 2 + 10 * (p[1] - p[0] ** 2) ** 2


def slope(p):
    return np.array([-2 * (1 - p[0]) - 40 * p[0] * (p[1] - p[0] ** 2), 20 * (p[1] - p[0] ** 2)])


def textbook(method, rate, steps):
    """The methods written again, directly from their usual statements."""
    p, m, v = np.array([-1.2, 1.0]), np.zeros(2), np.zeros(2)
    for t in range(1, steps + 1):
        g = slope(p)
        if method in ("momentum", "nesterov"):
            m = step = 0.9 * m + (g if method == "momentum" else slope(p - rate * 0.9 * m))
        elif method == "adagrad":
            v = v + g * g
            step = g / (np.sqrt(v) + 1e-10)
        elif method == "rmsprop":
            v = 0.99 * v + 0.01 * g * g
            step = g / (np.sqrt(v) + 1e-8)
        elif method == "adam":
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            step = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        elif method == "newton":
            step = np.linalg.solve([[2 - 40 * p[1] + 120 * p[0] ** 2, -40 * p[0]], [-40 * p[0], 20]], g)
        elif method == "backtracking":
            step = next(
                g / 2**n
                for n in range(99)
                if cost(p - rate * g / 2**n) <= cost(p) - 1e-4 * rate / 2**n * g @ g
            )
        elif method == "exact-line-search":
            past = next(a for a in np.arange(0, 9, 1e-3) if slope(p - a * g) @ g < 0)
            step = g / rate * brentq(lambda a, p=p, g=g: slope(p - a * g) @ g, past - 1e-3, past, xtol=1e-16)
        else:
            step = g
        p = p - rate * step
    return p


METHODS = dict.fromkeys(["gd", "momentum", "nesterov"], 0.002) | dict.fromkeys(
    ["adagrad", "rmsprop", "adam"], 0.02
)
METHODS |= {"newton": 0.5, "backtracking": 1, "exact-line-search": 1}


@pytest.mark.parametrize("method", METHODS)
def test_each_method_follows_its_textbook_form(method):
    settings = f'[descent]\nmethod = "{method}"\nrate = {METHODS[method]}\nsteps = 12'
    expected = textbook(method, METHODS[method], 12)
    assert points(BANANA + settings)[-1] == pytest.approx(expected, rel=1e-9)
    uphill = "maximize = true\n" + BANANA.replace("(1 - x)^2 + 10", "-(1 - x)^2 - 10")
    assert points(uphill + settings)[-1] == pytest.approx(expected, rel=1e-9)


def test_the_stopping_test_takes_the_absolute_change():
    done = run(PARABOLA)
    assert (done.stop, done.last.k) == ("tolerance", 33)
    assert done.last.point == [2 - 2 * Fraction(4, 5) ** 33]


@pytest.mark.parametrize(
    ("objective", "start", "more"),
    [
        ("abs(x - 2)", 0, ""),
        ("abs(x - pi)", 0, ""),
        ("abs(x - 1002)", 1000, ""),
        ("abs(x - 2) + 5000", 0, ""),
        ("-abs(x - 2)", 0, "maximize = true"),
        ("mean(abs(x - y_i))", 0, f"data.y = {list(range(1, 101))}"),
    ],
)
def test_rounding_does_not_put_a_change_below_a_tolerance_that_it_equals(objective, start, more):
    toml = f'objective = "{objective}"\nstart = {{ x = {start} }}\n{more}\n[descent]\nsteps = 1500\n'
    assert run(toml + "tolerance = 1e-6\nrate = 1e-6").stop == "steps"
    assert run(toml + "tolerance = 1e-6\nrate = 0.9999e-6").last.k == 1


def test_a_tolerance_finer_than_floats_still_stops_a_run_at_rest():
    done = run('objective = "cosh(x - 2)"\nstart = { x = 0 }\ndescent = { rate = 0.5, tolerance = 1e-30 }')
    assert done.stop == "tolerance" and done.last.point == pytest.approx([2])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('rule = ["v = beta*v - rate*g", "x = x + v"]\nbeta = 0.9', [7.6, 4, 0.76]),
        ('rule = ["v = beta*v + g", "x = x - rate*(g + beta*v)"]\nbeta = 0.9', [5.44, 2.4016, 1.400224]),
        ('method = "nesterov"', [7.6, 4.864, 3.04096]),
        ('rule = ["eta_t = rate/t", "x = x - eta_t g"]', [7.6, 6.88, 6.496]),
        ('rule = ["x = x - rate/t * g"]', [7.6, 6.88, 6.496]),
        ('rule = ["x = x - rate*g", "rate = rate/2"]', [7.6, 6.88, 6.592]),
        ('rule = ["x = x - rate*g", "x = x - rate*grad(x)"]', [6.16, 4.7776, 4.279936]),
        ('rule = ["v = v/2", "x = x - v"]\nstate = { v = 4 }', [8, 7, 6.5]),
        ('carry = "rounded"\ndecimals = 0', [8, 6, 5]),
    ],
)
def test_rules_by_hand(settings, expected):
    toml = f'objective = "(x - 4)^2"\nstart = {{ x = 10 }}\n[descent]\nrate = 0.2\nsteps = 3\n{settings}'
    assert points(toml)[1:, 0] == pytest.approx(expected)


def test_batches_go_in_order_and_the_last_is_short():
    assert points(LINE + "[descent]\nbatch = 2\nsteps = 2")[1:] == pytest.approx(
        np.array([[0.4, 0.25], [1.465, 0.605]])
    )


def test_a_shuffled_pass_uses_each_row_once_and_repeats_with_its_seed():
    updaters = [run(f"{LINE}[descent]\nbatch = 1\nshuffle = 5\nsteps = 1").updater for _ in range(2)]
    first, second = ([int(each.batch(k)[0]) for k in range(1, 13)] for each in updaters)
    assert first == second != [0, 1, 2] * 4
    assert all(sorted(first[n : n + 3]) == [0, 1, 2] for n in range(0, 12, 3))


@pytest.mark.parametrize(
    ("objective", "start", "settings", "stop", "iterations"),
    [
        ("(x - 2)^2", 0, "rate = 1.1", "diverged", 10),
        ("(x - 2)^2", 0, "rate = 1.1\nsteps = 20", "steps", 20),
        ("(x - 2)^2", 2, "rate = 5", "tolerance", 1),
        ("x^4", 10, "rate = 1", "diverged", 3),
        ("-e^x", 5, "rate = 1", "diverged", 1),
        ("x log(x)", 2, "rate = 2", "undefined", 0),
        ("x^3/x", 1, "rate = 0.5", "undefined", 0),
        ("sqrt(x)", 1, "rate = 2", "undefined", 1),
        ("x", 1, 'method = "newton"', "undefined", 0),
        ("e^x", 1, 'method = "exact-line-search"', "undefined", 0),
        ("sqrt(1 + x^2)", 1.5, 'method = "newton"', "diverged", 6),
        ("abs(x)", 0.3, "", "tolerance", 4),
    ],
)
def test_how_runs_end(objective, start, settings, stop, iterations):
    done = run(f'objective = "{objective}"\nstart = {{ x = {start} }}\n[descent]\n{settings}')
    assert (done.stop, done.last.k) == (stop, iterations)
    assert all(math.isfinite(iterate.value) for iterate in done.path)


@pytest.mark.parametrize(
    ("objective", "value", "gradient"),
    [
        ("log(1 + exp(x))", 800, 1),
        ("-log(1 - sigmoid(x))", 800, 1),
        ("-log(1 - 1/(1 + e^(-x)))", 800, 1),
        ("log(e^x + e^(2x))", 1600, 2),
        ("x + 1/cosh(x)", 800, 1),
        ("(-x/100)^(1/3)", -2, -1 / 1200),
    ],
)
def test_large_arguments(objective, value, gradient):
    surface = CompiledObjective(problem_of(f'objective = "{objective}"'))
    assert (surface.value([800.0]), surface.gradient([800.0])[0]) == pytest.approx(
        (value, gradient), rel=1e-14
    )


@pytest.mark.parametrize(
    ("objective", "stop"),
    [
        ("sum(exp(w x_i) - 9w x_i)", "diverged"),
        ("sum(9w x_i + log(exp(-exp(w x_i))^2))", "diverged"),
        ("sum(log(2 - w x_i))", "undefined"),
        ("sum(exp(-w x_i) + sqrt(2 - w x_i))", "undefined"),
    ],
)
@pytest.mark.parametrize("rows", [100, 7000])
def test_an_overflow_is_not_a_hole_in_the_domain(objective, stop, rows):
    sense = "maximize = true" if "log(exp" in objective else ""
    toml = f'objective = "{objective}"\n{sense}\nstart = {{ w = 0 }}\n'
    assert run(f"{toml}[data]\nx = {[1] * rows}\n[descent]\nrate = 50").stop == stop


@pytest.mark.parametrize("count", [2, 14])
def test_a_tiny_eigenvalue_is_not_taken_for_zero(count):
    others = "".join(f" + pi (w_{n} - w_1)^2" for n in range(2, count))
    curvature = quadratic_curvature(
        CompiledObjective(problem_of(f'objective = "pi w_1^2 + 1e-15 y^2{others}"'))
    )
    assert curvature.eigenvalues[0] == pytest.approx(2e-15, rel=1e-9, abs=0)
    assert (
        quadratic_curvature(CompiledObjective(problem_of('objective = "pi (x + 3y)^2"'))).eigenvalues[0] == 0
    )


@pytest.mark.parametrize(
    ("objective", "start"), [("tan(x)", "pi/2"), ("1/sin(pi x)", 1), ("tan(pi x)^2", 2.5)]
)
def test_a_start_on_the_pole_of_a_wave_is_refused(objective, start):
    with pytest.raises(InputError, match="not defined"):
        run(f'objective = "{objective}"\nstart = {{ x = "{start}" }}')


def test_a_wave_that_is_very_fast_far_out_still_has_its_derivative_checked():
    assert problem_of('objective = "tan((x - 2)^x) + x^2"').gradient.working


@pytest.mark.parametrize("centre", ["0", "mean(x_i)"])
def test_sums_over_many_blocks_of_rows(centre):
    x = np.random.RandomState(1).randint(-999, 999, 20_000)
    objective = "ln(sum(sigmoid(w (x_i - c)) + w^2))/N"
    surface = CompiledObjective(
        problem_of(f'objective = "{objective}"\nwhere = {{ c = "{centre}" }}\n[data]\nx = {x.tolist()}')
    )
    u = x - (centre != "0") * x.mean()
    p = 1 / (1 + np.exp(-0.01 * u))
    total = (p + 1e-4).sum()
    assert surface.value([0.01]) == pytest.approx(np.log(total) / len(x), rel=1e-12)
    assert surface.gradient([0.01])[0] == pytest.approx(
        (p * (1 - p) * u + 0.02).sum() / total / len(x), rel=1e-9
    )


def test_repeated_squaring_goes_on_in_floats():
    expected = -0.1
    for _ in range(18):
        expected = (1 - 0.1 * expected) ** 2
    surface = CompiledObjective(problem_of(f'objective = "{"(1 + x*" * 18}x{")^2" * 18}"'))
    assert surface.value([Fraction(-1, 10)]) == pytest.approx(expected)


def test_sums_taken_once_do_not_cancel():
    xs = [10**8 + n for n in range(5)]
    surface = CompiledObjective(
        problem_of(f'objective = "sum((y_i - a x_i)^2)"\n[data]\nx = {xs}\ny = {[3 * x for x in xs]}')
    )
    assert surface.value([3 + 2.0**-40]) == pytest.approx(sum(x * x for x in xs) * 2.0**-80, rel=1e-15)


def test_the_rate_limit_is_two_over_the_largest_eigenvalue():
    curvature = quadratic_curvature(CompiledObjective(problem_of(LINE)))
    assert curvature.rate_limit == pytest.approx(2 / np.linalg.eigvalsh([[14 / 3, 2], [2, 1]])[-1])
    assert quadratic_curvature(CompiledObjective(problem_of('objective = "x^2 - y^2"'))) is None


@pytest.mark.parametrize(
    "objective", ["mean(softplus(w x_i) - w)", "mean((w x_i - 1)^2) - 6.03w^2", "mean(log(w + 2) + x_i)"]
)
def test_a_run_in_batches_is_the_same_with_its_unused_costs_skipped(objective, monkeypatch):
    toml = f'objective = "{objective}"\nstart = {{ w = 3 }}\ndata = {{ x = [1, 2, 3, 3] }}\n'
    toml += f"descent = {{ batch = 1, steps = 9000, rate = {0.08 if '^' in objective else 0.01} }}"
    quick = run(toml)
    monkeypatch.setattr(CompiledObjective, "is_defined_everywhere", False)
    thorough = run(toml)
    assert (quick.stop, quick.path) == (thorough.stop, thorough.path) and quick.last.k > 1000


def test_a_long_run_keeps_its_ends_in_bounded_memory():
    tracemalloc.start()
    done = run(PARABOLA + "[descent]\nrate = 1e-5\nsteps = 50000")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [iterate.k for iterate in done.path[:1001]] == list(range(1001))
    assert done.last.point[0] == pytest.approx(2 - 2 * (1 - 2e-5) ** 50000)
    assert peak < 3e6

import random

import pytest
import sympy

from derive.notation.bridge import to_sympy
from derive.notation.printers import plain
from derive.report.phrases import as_plain, phrase
from tests.support import LINE, PARABOLA, problem_of, random_formula


def lines(toml, which=0):
    chain = problem_of(toml).gradient.working[which]
    return [(plain(link.side), as_plain(phrase(link.reason)) if link.reason else "") for link in chain.links]


def test_the_parabola_keeps_its_bracket():
    assert lines(PARABOLA) == [
        ("d/dz (z - 2)^2", ""),
        ("2(z - 2) · d/dz (z - 2)", "power and chain rules"),
        ("2(z - 2)", "derivative of a linear term"),
    ]


def test_a_sum_stays_a_sum():
    assert lines(LINE, 0)[-1][0] == "-(1/N) Σ x_i(y_i - a_1 x_i - b)"
    assert lines(LINE, 1)[-1][0] == "-(1/N) Σ (y_i - a_1 x_i - b)"


@pytest.mark.parametrize(
    ("formula", "rule", "result"),
    [
        ("x^4 - 3x^2 + x", "sum", "4x^3 - 6x + 1"),
        ("x sin(x)", "product", "sin(x) + x cos(x)"),
        ("sin(x)/x", "quotient", "(x cos(x) - sin(x))/x^2"),
        ("1/x^2", "power", "-2/x^3"),
        ("ln(1 + x^2)", "chain", "2x/(1 + x^2)"),
        ("3e^x + 2", "constant", "3 e^x"),
    ],
)
def test_rules_are_named(formula, rule, result):
    shown = lines(f'objective = "{formula}"')
    assert any(rule in reason for _, reason in shown)
    assert shown[-1][0] == result


def test_the_logistic_gradient_cancels():
    problem = problem_of(
        'objective = "-1/N * sum(y_i*log(p_i) + (1 - y_i)*log(1 - p_i))"\n'
        '[where]\np_i = "sigmoid(w*x_i + b)"\n[data]\nx = [1, 2]\ny = [0, 1]'
    )
    assert plain(problem.gradient.partials[problem.variables[0]]) == "-(1/N) Σ x_i(y_i - p_i)"


def test_named_parts_are_differentiated_backwards():
    problem = problem_of('objective = "L = (o - 1)^2"\n[where]\nh = "tanh(a)"\no = "sigmoid(b h)"')
    assert [plain(slope) for slope in problem.gradient.backward] == ["∂L/∂o", "∂L/∂h"]
    assert sorted(map(plain, problem.gradient.partials.values())) == [
        "∂L/∂h · (1 - h^2)",
        "∂L/∂o · o(1 - o) h",
    ]


@pytest.mark.parametrize("formula", ["A - x^y^5 A - 2z^x^2", "sqrt(relu(x)) + x^2", "x^sigmoid(1000x)"])
def test_awkward_values_do_not_fail_a_true_derivative(formula):
    problem = problem_of(f'objective = "{formula}"')
    assert tuple(problem.gradient.partials) == problem.variables


@pytest.mark.parametrize("seed", range(60))
def test_random_derivatives_agree_with_sympy(seed):
    text = f"x*y + {random_formula(random.Random(seed), ['x', 'y'], 4)}"
    problem = problem_of(f'objective = "{text}"\nstart = {{ x = 1, y = 1 }}')
    x, y = sympy.symbols("x y", real=True)
    at = {x: sympy.Rational(3, 7), y: sympy.Rational(-5, 4)}
    for name, symbol in zip(problem.variables, (x, y), strict=True):
        expected = sympy.sympify(text, {"x": x, "y": y}, rational=True).diff(symbol).evalf(30, subs=at)
        assert abs(to_sympy(problem.gradient.partials[name]).evalf(30, subs=at) - expected) < 1e-20 * (
            1 + abs(expected)
        )

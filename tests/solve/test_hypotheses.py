"""Objectives that only just miss the hypothesis of a proof, or of a sentence."""

import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from derive.errors import InputError
from derive.solve.audit import is_refuted
from derive.solve.numeric.objective import SearchObjective
from derive.solve.proofs.sign_table import by_sign_table
from derive.solve.search import find_minimum
from derive.solve.techniques import ANY, TECHNIQUES, Technique
from derive.steps.verifier import FalseStep


@pytest.mark.parametrize("rows", [60, 6_000])
def test_a_logistic_lasso_balances_its_slopes(rows, load):
    draw = np.random.default_rng(0)
    features = draw.normal(size=(3, rows)).round(2)
    y = np.where(draw.random(rows) < 1 / (1 + np.exp(features[1] * 0.4 - features[0])), 1, -1)
    columns = ", ".join(
        f"{name} = {column.tolist()}" for name, column in zip("pqry", [*features, y], strict=True)
    )
    cost = "sum(ln(1 + exp(-y_i(a p_i + b q_i + c r_i))))/N + 0.06(abs(a) + abs(b) + abs(c))"
    weights = find_minimum(load(f"{cost}; data = {{ {columns} }}")).best[0].location
    slopes = features @ (-y / (1 + np.exp(y * (weights @ features)))) / rows
    assert np.abs(slopes).max() <= 0.06 + 1e-12
    assert slopes[weights != 0] == pytest.approx(-0.06 * np.sign(weights[weights != 0]))


@pytest.mark.parametrize(
    "objective",
    [
        "-exp(x) + (y - x)^2 + sqrt(100000 - x)",
        "-exp(x) + (y - x)^2 - ln(2000 - x)",
        "x y^2 - exp(x) - ln(2000 - x); domain = ['x >= 0']",
        "x sin(x) + sqrt(100000 - x); domain = ['x > 0']",
        "x sin(x) - ln(100000 - x); domain = ['x > 0']",
    ],
)
def test_a_path_that_leaves_the_domain_far_out_proves_nothing(objective, load):
    assert find_minimum(load(objective)).kind != "none"


def test_a_curve_that_only_touches_the_domain_is_one_point(load):
    assert not find_minimum(load("(x - y)^2 (1 + sqrt(-(x - 1)(y - 1)))")).infinite


@pytest.mark.parametrize(
    ("objective", "said", "unsaid"),
    [
        ("x^(4/3) (x - 7)", "x = 0 | 0 | 0 | local maximum", "the only stationary point"),
        ("x^(5/3)", "x = 0 | 0 | 0 | inflection", "not zero anywhere"),
        ("x^(2/3) (x - 5)", "x = 0 | break", "the only stationary point"),
        ("sqrt(sin(x))", "Away from the breaks", "the only stationary point"),
        ("(1 - cos(x))/(1 - cos(x))", "every point with 0 < x < 2π", "at every point."),
        ("(x - y)^2/(x^2 + y^2)", "x - y = 0, within the domain", "undecided"),
        ("exp(x + y) + exp(x - y) + abs(z - 1) + z/2 + 3abs(x)", "Every move away", "curves strictly"),
        (
            "sum(softplus(w x_i + b) - y_i(w x_i + b)); data = { x = [1, 2, 3, 4], y = [-1, 1, -1, 1] }",
            "keeps lowering",
            "separable",
        ),
        ("x^4 + x^2 + 1e12 y^2 + z^2 + x z + x y", "0 | 0 | 0 | 0 | 3 | 0 | local minimum", "not settled"),
    ],
)
def test_a_sentence_is_printed_only_where_it_is_true(objective, said, unsaid, load, text):
    problem = load(objective)
    page = text(problem, find_minimum(problem))
    assert said in page
    assert unsaid not in page


def test_a_ridge_is_no_saddle(load):
    points = find_minimum(load("x^4 - 2x^2; start = { x = 0, y = 0 }")).points
    assert "saddle" not in {point.role for point in points}


def test_a_tiny_minimum_is_not_zero(load):
    values = [
        find_minimum(load(f"{scale}(exp(x) + x^2 + y^2 + exp(x + y))")).best[0].value for scale in (1, 1e-60)
    ]
    assert float(values[1].value.amount / values[0].value.amount * 10**60) == pytest.approx(1)


def test_a_formula_with_no_derivative_is_refused(load):
    with pytest.raises(InputError, match="no point was found"):
        find_minimum(load("(-2)^x + x^2"))


@pytest.mark.parametrize("objective", ["(x^2 + 2y^2)/(x^2 + y^2)", "exp(-x^2/(x^2 + y^2))"])
def test_a_scaling_does_not_lose_the_axis(objective, load):
    solution = find_minimum(load(objective))
    assert solution.kind != "none"
    assert all(point.location[1] == 0 for point in solution.best)


def test_the_audit_refutes_a_local_minimum_that_is_called_global(load):
    problem = load("3x^4 - 4x^3 - 12x^2")
    solution = find_minimum(problem)
    (local,) = [point for point in solution.points if point.role == "local"]
    assert not is_refuted(SearchObjective(problem), solution)
    assert is_refuted(SearchObjective(problem), replace(solution, points=(replace(local, role="global"),)))


@pytest.mark.parametrize(
    "objective",
    [
        "x^2 + (1 - tanh(100)) x^3",
        "x^2 + x^3 - tanh(300) x^3",
        "x^2 + x^3 - tanh(1e6) x^3",
        "x^2 + (1 - c) x^3; where = { c = 'tanh(200)' }",
        "x^2 + (cos(1e-100) - 1) y^2",
        "x^2 + 2x y + tanh(200) y^2",
        "abs(x) + x/tanh(200)",
        "sum((y_i - w)^2) + (1 - tanh(200)) w^3; data = { y = [1, 2] }",
    ],
)
def test_a_coefficient_that_cannot_be_told_from_zero_is_not_zero(objective, load):
    assert find_minimum(load(objective)).kind != "global"


def test_a_proof_that_the_audit_refutes_fails_the_tests_and_not_the_user(load, monkeypatch):
    problem = load("x^4 - 2x^2")
    unsound = Technique(
        "unsound",
        lambda context: dataclasses.replace(by_sign_table(context.of(load("x^4 + 1"))), context=context),
        ANY,
    )
    monkeypatch.setattr("derive.solve.search.TECHNIQUES", (unsound, *TECHNIQUES))
    with pytest.raises(FalseStep, match="refutes"):
        find_minimum(problem)
    monkeypatch.delenv("DERIVE_STRICT")
    assert [point.value.value.amount for point in find_minimum(problem).best] == [-1, -1]


def test_rows_on_the_dividing_line_are_not_called_separable(load, text):
    cost = "sum(log(1 + exp(-y_i(w x_i + b)))); data = { y = [-1, -1, 1, 1], x = "
    for x, is_separable in (([-1, 0, 0, 1], False), ([-1, 0, 0.5, 1], True)):
        problem = load(f"{cost}{x} }}")
        solution = find_minimum(problem)
        assert solution.kind == "none"
        assert ("separable" in text(problem, solution)) == is_separable


def test_dividing_by_an_exponential_clears_no_fraction(load, text):
    problem = load("2x y e^(-x^2 - y^2)")
    assert "fraction" not in text(problem, find_minimum(problem))

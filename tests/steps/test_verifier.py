import random
from fractions import Fraction

import pytest

from derive.notation.evaluate import Value
from derive.notation.lexer import Vocabulary
from derive.notation.parser import parse
from derive.notation.printers import plain
from derive.notation.tree import Add, Derivative, Mul, Name, Number
from derive.steps.arithmetic import worked
from derive.steps.verifier import FalseStep, StepVerifier
from derive.steps.working import Link
from tests.support import LINE, problem_of, random_formula

X, Y, Z = Name("x"), Name("y"), Name("z")


def read(text):
    return parse(text, Vocabulary.of(X, Y, Z))


def check(text):
    claim = read(text)
    return StepVerifier().chain(claim.sides[0], *map(Link, claim.signs, claim.sides[1:]))


@pytest.mark.parametrize(
    "claim",
    [
        "0 - 0.1*(-4) = 0.4",
        "1/3 ≈ 0.3333",
        "sqrt(2) ≈ 1.4142 > 1",
        "2(x - 2) = 2x - 4",
        "x^3/x = x^2",
        "sin(x)^2 + cos(x)^2 = 1",
        "sqrt(x - 500)^2 = x - 500",
        "(1/3, 2) ≈ (0.33, 2)",
        "1 - tanh(150) = 2/(e^300 + 1)",
        "1 - tanh(150) > 0",
        "ln(1 - sigmoid(1e6 x)) = -softplus(1e6 x)",
        "exp(-1e6(x - 3)^2)^2 = exp(-2e6(x - 3)^2)",
    ],
)
def test_true_steps_pass(claim):
    assert check(claim).relation == read(claim)


@pytest.mark.parametrize(
    "claim",
    [
        "0 - 0.1*(-4) = -0.4",
        "1/3 = 0.3333",
        "2/3 ≈ 0.6666",
        "1/30000 ≈ 0.0000",
        "1/3 ≈ 0.3 + 0.04 ≈ 0.33",
        "sqrt(2) = 1.41421356237309504880",
        "2(x - 2) = 2x - 2",
        "(x + y)^2 = x^2 + y^2",
        "sqrt(x^2) = x",
        "abs(x - 100) = 100 - x",
        "log(x^2) = 2 log(x)",
        "x + 1e-30 = x",
        "(1, 2) = (1, 2, 3)",
        "1/3 > 0.4",
        "1 - tanh(150) = 2/(e^301 + 1)",
        "cos(1e-100) ≥ 1 + 1e-30",
        "ln(1 - sigmoid(1e6 x)) = -softplus(-1e6 x)",
        "exp(-1e6(x - 3)^2)^2 = 2exp(-2e6(x - 3)^2)",
    ],
)
def test_planted_false_steps_are_rejected(claim):
    with pytest.raises(FalseStep):
        check(claim)


@pytest.mark.parametrize("seed", range(40))
def test_a_derivative_that_is_slightly_off_is_rejected(seed):
    problem = problem_of(f'objective = "x^2 + {random_formula(random.Random(seed), ["x"], 3)}"')
    slope, right = problem.objective.slope(X), problem.gradient.partials[X]
    assert problem.verifier.fact(slope, "=", right).result == right
    for wrong in (Mul((Number("1.000001"), right)), Add((right, Number("0.001")))):
        with pytest.raises(FalseStep):
            problem.verifier.fact(slope, "=", wrong)


def test_partial_derivatives_of_a_sum_are_not_interchangeable():
    problem = problem_of(LINE)
    slope, intercept = problem.variables
    with pytest.raises(FalseStep):
        problem.verifier.fact(Derivative(Name("J"), (slope,)), "=", problem.gradient.partials[intercept])


@pytest.mark.parametrize(
    ("x", "y", "line"),
    [
        ("0", "-4", "z = 0 - 0.1 × (-4) = 0.4"),
        ("-1/3", "2/3", "z = -1/3 - 0.1 × (2/3) = -0.4"),
        ("-1/3", "1/3", "z ≈ -0.33333 - 0.1 × 0.33333 ≈ -0.3667"),
        ("1.78525163", "-0.42949673", "z ≈ 1.78525 - 0.1 × (-0.42950) ≈ 1.8282"),
        ("1/3", "10/3", "z = 1/3 - 0.1 × (10/3) = 0"),
    ],
)
def test_a_substitution_shows_the_digits_that_its_result_needs(x, y, line):
    operands = {X: Value(Fraction(x)), Y: Value(Fraction(y))}
    assert plain(worked(Z, read("x - 0.1y"), operands, 4, show_formula=False).relation) == line

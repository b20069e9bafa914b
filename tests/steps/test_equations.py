import pytest

from derive.notation.lexer import Vocabulary
from derive.notation.parser import parse
from derive.notation.tree import Matrix, Mul, Name, Vector
from derive.steps.equations import deduce, deduce_where_checked, equation, joined
from derive.steps.verifier import FalseStep, StepVerifier
from derive.steps.working import Line

X, Y = UNKNOWNS = Name("x"), Name("y")


def formula(text):
    return parse(text, Vocabulary.of(X, Y))


def line(text):
    word = "or" if " or " in text else "and"
    return Line(joined(word, [equation(*map(formula, part.split("="))) for part in text.split(f" {word} ")]))


@pytest.mark.parametrize(
    "steps",
    [
        "2(x - 2) = 0; 2x = 4; x = 2",
        "x^3 - x = 0; x(x - 1)(x + 1) = 0; x = 0 or x = 1 or x = -1",
        "4(x - 1)^3 = 0; x = 1",
        "x^2 - x - 1 = 0; x = (1 - sqrt(5))/2 or x = (1 + sqrt(5))/2",
        "x^3 = 2; x = 2^(1/3)",
        "(x + 1) exp(x) = 0; x = -1",
        "2x - 2/x = 0; (2x^2 - 2)/x = 0; x^2 = 1",
        "exp(x) = 2; x = ln(2)",
        "ln(x) = -1; x = exp(-1)",
        "sqrt(x) = 3; x = 9",
        "x + y = 3 and x - y = 1; x + y = 3 and 2y = 2; x = 2 and y = 1",
        "x + y = 1 and 2x + 2y = 2; x = 1 - y",
        "y = x^3 and x = y^3; y = x^3 and x - x^9 = 0",
    ],
)
def test_true_steps_pass(steps):
    lines = list(map(line, steps.split(";")))
    assert deduce(StepVerifier(), UNKNOWNS, lines).lines == tuple(lines)


@pytest.mark.parametrize(
    "steps",
    [
        "2(x - 2) = 0; x = -2",
        "2x = 4; x = 2.0000000001",
        "x^2 = 4; x = 2",
        "x = 2; x^2 = 4",
        "x(x - 1) = 0; x = 1",
        "x(x - 1) = 0; x = 0 or x = 1 or x = 2",
        "x(x - 1) = 0; x = 0 and x = 1",
        "x = 0 and y = 0; x = 0 or y = 0",
        "x^2 - x - 1 = 0; x = (1 - sqrt(5))/2 or x = (-1 + sqrt(5))/2",
        "sqrt(x) = -3; x = 9",
        "exp(x) = 2; x = ln(3)",
        "x ln(x) = 0; x = 0",
        "x + y = 3 and x - y = 1; x = 2",
        "x + y = 3 and x - y = 1; x = 1 and y = 2",
        "x + y = 1; x = 1 and y = 0",
        "y = x^3 and x = y^3; y = x^3 and x - x^6 = 0",
        "x = 1; 0 = 0",
    ],
)
def test_planted_false_steps_are_refused(steps):
    lines = list(map(line, steps.split(";")))
    with pytest.raises(FalseStep):
        deduce(StepVerifier(), UNKNOWNS, lines)
    assert deduce_where_checked(StepVerifier(), UNKNOWNS, lines).lines == (lines[0],)


def test_a_factor_is_dropped_only_if_it_is_vouched_for():
    lines = [line("x(x^2 + 1) = 0"), line("x = 0")]
    assert len(deduce_where_checked(StepVerifier(), [X], lines).lines) == 1
    assert len(deduce_where_checked(StepVerifier(), [X], lines, [formula("x^2 + 1")]).lines) == 2


def test_a_system_in_matrix_form():
    def matrix(*rows):
        return Matrix(tuple(Vector(tuple(map(formula, row.split()))) for row in rows))

    system = Line(equation(Mul((matrix("1 1", "1 -1"), matrix("x", "y"))), matrix("3", "1")))
    assert len(deduce(StepVerifier(), UNKNOWNS, [system, line("x = 2 and y = 1")]).lines) == 2
    with pytest.raises(FalseStep):
        deduce(StepVerifier(), UNKNOWNS, [system, line("x = 2 and y = -1")])

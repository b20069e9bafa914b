import math
import random
from fractions import Fraction

import pytest

from derive.errors import InputError
from derive.notation.evaluate import Bindings, Undefined, evaluate
from derive.notation.lexer import Vocabulary
from derive.notation.names import read_name, spelling
from derive.notation.parser import parse
from derive.notation.printers import latex, plain
from derive.notation.tree import Name
from tests.support import random_formula

X, Y, THETA = 1.5, 0.25, 3.0
VALUES = {Name("x"): Fraction(X), Name("y"): Fraction(Y), Name("theta", "0"): Fraction(THETA)}
KNOWN = Vocabulary.of(*VALUES)


def value(text):
    return float(evaluate(parse(text, KNOWN), Bindings(VALUES)).amount)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2(x-2)", -1),
        ("(x − 2)²", 0.25),
        ("x⁻²", X**-2),
        ("-x^2", -(X**2)),
        ("2^3^2", 512),
        ("x^-2 y", Y / X**2),
        ("1/2 x", X / 2),
        ("1/2*x^2", X**2 / 2),
        ("1/(2x)y", Y / (2 * X)),
        ("x/y/2", X / Y / 2),
        ("3xy", 3 * X * Y),
        ("2pix", 2 * math.pi * X),
        ("xe^x", X * math.exp(X)),
        ("x - -y", X + Y),
        ("x * -y", -X * Y),
        ("1e-3x", X / 1000),
        (".5x", X / 2),
        ("½x", X / 2),
        ("𝑥² + 𝑦", X**2 + Y),
        ("x\u00a0–\u2009y", X - Y),
        ("xlnx", X * math.log(X)),
        ("sin 2x cos x", math.sin(2 * X) * math.cos(X)),
        ("ln x / x", math.log(X) / X),
        ("sin x^2", math.sin(X**2)),
        (r"\sin^2 x", math.sin(X) ** 2),
        (r"\sin \pi y", math.sin(math.pi * Y)),
        (r"\tan^{-1} x", math.atan(X)),
        (r"\log_2 x + \log_{10}(x) + \log_3 9", math.log2(X) + math.log10(X) + 2),
        ("log₂(x)", math.log2(X)),
        ("||x - 2| - 3|", 2.5),
        ("|x||y|", X * Y),
        (r"\left|y - x\right| + \lvert y \rvert", X),
        (r"\frac12 x + \dfrac{x}{2y} + \frac1x", X / 2 + X / (2 * Y) + 1 / X),
        (r"\sqrt[3]{-8} + (-8)^(2/3)", 2),
        ("√x + ∛8", math.sqrt(X) + 2),
        (r"\sigma(x) + \operatorname{ReLU}(-x)", 1 / (1 + math.exp(-X))),
        (r"\max\{0, x, 2y\} + min(x, y)", X + Y),
        (r"$\mathrm{e}^{-x}\,\bigl[x + 1\bigr]$", math.exp(-X) * (X + 1)),
        (r"theta0 + θ₀ + \theta_{0}x + theta_0y", THETA * (2 + X + Y)),
        ("softplus(x)", math.log1p(math.exp(X))),
    ],
)
def test_reads_as_people_mean_it(text, expected):
    assert value(text) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("1/2x", ["1/(2*x)", "(1/2)*x"]),
        ("1/xy", ["1/(x*y)", "(1/x)*y"]),
        ("(x-2)2", ["(x-2)*2", "(x-2)^2"]),
        ("e^2x", ["e^(2*x)", "(e^2)*x"]),
        ("x^1/2", ["x^(1/2)", "(x^1)/2"]),
        ("sin x/2", ["sin(x/2)", "sin(x)/2"]),
        ("√2x", ["√(2*x)", "√(2)*x"]),
    ],
)
def test_ambiguity_is_refused_with_both_readings(text, readings):
    with pytest.raises(InputError, match="ambiguous") as refusal:
        parse(text, KNOWN)
    assert refusal.value.hint == f"Write {readings[0]} or {readings[1]}."
    assert value(readings[0]) != value(readings[1])


def test_an_error_points_at_its_place():
    with pytest.raises(InputError) as refusal:
        parse("x + sine(y)", KNOWN)
    assert str(refusal.value).splitlines()[1:] == [
        "    x + sine(y)",
        "        ^^^^",
        "  hint: Did you mean sin?",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x +",
        "(x",
        "x)",
        "x 2",
        "x!",
        "1,5 x",
        "max(x)",
        "exp(x, y)",
        "1e999",
        r"\input{x}",
        "__import__('os')",
    ],
)
def test_nonsense_is_refused(text):
    with pytest.raises(InputError):
        parse(text, KNOWN)


@pytest.mark.parametrize(
    "text", ["(" * 3000 + "x" + ")" * 3000, "-" * 3000 + "x", "x^" * 3000 + "x", "x/" * 3000 + "x"]
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(InputError, match="nested"):
        parse(text, KNOWN)


@pytest.mark.parametrize(
    "spellings",
    [
        ["theta_0", "theta0", "θ₀", r"\theta_{0}"],
        ["y_hat_i", "ŷ_i", r"\hat{y}_i", r"\hat y_i"],
        ["z_new", r"z_{\text{new}}"],
    ],
)
def test_spellings_of_one_name(spellings):
    (name,) = set(map(read_name, spellings))
    assert read_name(spelling(name)) == name


@pytest.mark.parametrize("seed", range(150))
def test_what_is_printed_reads_back_to_what_python_computes(seed):
    text = random_formula(random.Random(seed), ["x", "y"], 4)
    expected = eval(text, vars(math) | {"x": X, "y": Y})
    tree = parse(text, KNOWN)
    broken = " ".join(latex.lines(tree, 12))
    for printed in (text, plain(tree), latex(tree), *([broken] if "scalebox" not in broken else [])):
        assert value(printed) == pytest.approx(expected, rel=1e-9, abs=1e-12), printed


def test_random_text_gives_a_value_or_a_clear_error():
    parts = [
        *"xy012.()[]{}|^_+-*/=,'√²₀½Σθπe ",
        r"\frac",
        r"\sqrt",
        r"\sum",
        r"\left",
        "sin",
        "log",
        "max",
        r"\hat",
        "sum",
    ]
    draw, read = random.Random(1), 0
    for _ in range(6000):
        try:
            tree = parse("".join(draw.choices(parts, k=draw.randint(1, 9))), KNOWN)
            assert plain(tree) and latex(tree)
            evaluate(tree, Bindings(VALUES))
            read += 1
        except (InputError, Undefined, LookupError):
            pass
    assert read > 100

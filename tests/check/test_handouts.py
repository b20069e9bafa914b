"""What derive prints checks as correct, and a changed digit is caught on its line."""

import random
import re

import pytest

from derive.report.handout import Handout
from derive.report.result import compute
from derive.report.terminal import as_text
from derive.solve.worker import Solver

NAMES = (
    "parabola cubic wave bowl thetas sgd neuron momentum bowl-momentum nesterov adagrad rmsprop adam newton"
)
NAMES += " bowl-newton exact armijo hill decay ridge"
CASES = [(name, {}) for name in NAMES.split()] + [
    ("line", {"method": "nesterov", "batch": 2}),
    ("bowl", {"method": "adam", "carry": "rounded", "decimals": 3}),
    ("logistic", {"carry": "rounded", "decimals": 2}),
    ("parabola", {"rate": "1.5"}),
    ("parabola", {"iterates": "superscript", "rate_symbol": "eta", "decimals": 7}),
]
DECIMAL = re.compile(r"(?<![\w.^])\d+\.\d{2,}(?![\de])")


@pytest.fixture(scope="module")
def own_solver():
    with Solver() as solver:
        yield solver


@pytest.mark.parametrize(("name", "descent"), CASES, ids=str)
def test_a_handout_is_correct_until_a_digit_changes(marker, own_solver, name, descent):
    checker = marker(name, steps=5, worked=2, **descent)
    lines = as_text(Handout(compute(checker.problem, own_solver)).document(figures=False)).split("\n")
    marked = checker.check_text("\n".join(lines))
    assert [(c.line, c.text) for c in marked.claims if c.status in ("wrong", "carried")] == []
    first = next(n for n, line in enumerate(lines, 1) if line.startswith("Iteration 1"))
    last = next(
        (n for n, line in enumerate(lines, 1) if "theory predicts" in line or line == "Conclusion"), None
    )
    worked = [n for n in range(first, last) if re.match(r"\s+\S.*[=≈]|\| \d+ +\| \S+ [=≈]", lines[n - 1])]
    assert set(worked) <= {claim.line for claim in marked.having("correct")}
    numbers = [(n, found) for n in worked for found in DECIMAL.finditer(lines[n - 1])]
    # A tiny difference of two rounded values can be nearly anything.
    numbers = [(n, found) for n, found in numbers if float(found[0]) > 0.01]
    for n, found in random.Random(name).sample(numbers, min(5, len(numbers))):
        # No rounding or truncation explains a change of five in the leading digit.
        at = found.start() + re.search("[1-9]|0$", found[0]).start()
        changed = lines[n - 1][:at] + str((int(lines[n - 1][at]) + 4) % 9 + 1) + lines[n - 1][at + 1 :]
        mistake = checker.check_text("\n".join([*lines[: n - 1], changed, *lines[n:]])).first_mistake
        assert mistake and mistake.line == n, changed


def test_only_rounding_or_truncation_explains_a_changed_last_digit(marker):
    # From the exact value z_5 = 1.34464, as the writer gives nothing else.
    right = [
        digit
        for digit in range(10)
        if marker("parabola").check_text(f"z_5 = 1.34{digit}").verdict == "correct"
    ]
    assert right == [4, 5]

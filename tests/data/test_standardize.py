"""Standardised columns, and what a page says of the data."""

import random
import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import derive
from derive.data.standardize import standardized
from derive.data.table import Column
from derive.report.terminal import as_text
from derive.report.worksheet import Exercise
from tests.support import result_of, text_of

SIZES, PRICES = [6.1, 3.3, 7.3, 4.9, 7.9], [10.53, 16.1, 2.47, 19.04, 4.29]
PREPARED = """objective = "J = 1/(2N) sum((a + b x_i + c z_i - y_i)^2)"
start = { a = 0, b = 0, c = 0 }
missing = "drop"
[data]
Size = [6.1, 3.3, 7.3, 4.9, 7.9, nan, 1]
Garden = ["No", "Yes", "Yes", "No", "No", "No", "?"]
y = [10.53, 16.1, 2.47, 19.04, 4.29, 3, 4]
[columns]
x = { column = "Size", standardize = true }
z = { column = 2, codes = { No = 0, Yes = 0.5 } }
"""


@pytest.mark.parametrize(("offset", "lowest", "highest"), [(0, -2, 0), (10**17, 0, 0), (0, -250, 250)])
def test_a_column_is_standardised_to_many_digits_at_any_scale(offset, lowest, highest):
    rng = random.Random(0)
    numbers = [
        offset + rng.randint(-999, 999) * Fraction(10) ** rng.randint(lowest, highest) for _ in range(30)
    ]
    column, _ = standardized(Column.of(numbers, "x"), "x")
    with mpmath.workdps(150):
        reals = [mpmath.mpf(number.numerator) / number.denominator for number in numbers]
        mean = sum(reals) / 30
        deviation = mpmath.sqrt(sum((real - mean) ** 2 for real in reals) / 30)
        for row, real in enumerate(reals):
            true, held = (real - mean) / deviation, column.exact(row)
            assert abs(mpmath.mpf(held.numerator) / held.denominator - true) < 1e-75
            assert column.values[row] == pytest.approx(float(true), rel=2**-51, abs=0)


def test_a_rational_deviation_gives_exact_values():
    column, _ = standardized(Column.of([*map(Fraction, [2, 4, 4, 4, 5, 5, 7, 9])], "x"), "x")
    assert column.fractions() == [-1.5, -0.5, -0.5, -0.5, 0, 0, 1, 2]


def test_a_constant_column_is_refused():
    with pytest.raises(derive.InputError, match="same in every row"):
        derive.load("sum((a - x_i)^2)", data={"x": [2, 2]}, columns={"x": {"standardize": True}})


def test_the_fit_uses_the_mean_and_deviation_of_the_rows_that_are_kept():
    x = (np.array(SIZES) - np.mean(SIZES)) / np.std(SIZES)
    expected = np.linalg.lstsq(np.column_stack([np.ones(5), x, [0, 0.5, 0.5, 0, 0]]), PRICES)[0]
    (best,) = result_of(PREPARED).solution.best
    assert [float(answer.value.amount) for answer in best.coordinates] == pytest.approx(expected)


@pytest.mark.parametrize("page", ["document", "sheet", "key"])
def test_each_page_says_what_was_done_to_the_data(page):
    exercise = Exercise(result_of(PREPARED))
    document = exercise.document(figures=False) if page == "document" else getattr(exercise, page)()
    text = " ".join(as_text(document).split())
    assert "Another 2 rows were left out" in text
    assert "0 for “No” and 0.5 for “Yes”" in text
    assert f"mean of 5.9, divided by its population standard deviation of about {np.std(SIZES):.4f}" in text
    assert "with x_i rounded" in text and "| “Size” | 6.1 | 3.3 |" in text
    assert not re.search(r"\d{15}", text)


def test_a_rounded_answer_is_not_called_equal():
    text = text_of(PREPARED)
    assert "b* ≈" in text and "b* =" not in text


def test_the_squares_of_a_standardised_column_add_up_to_the_number_of_rows():
    line = PREPARED.replace(" + c z_i", "").replace(", c = 0", "").replace(", nan, 1]", ", nan, nan]")
    assert re.search(r"\| Sum \| 52.43 \| 0 \| ≈ -28.1847 \| 5 \|", text_of(line))


def test_dependent_columns_still_have_many_minimisers():
    data = {"x": [1, 2, 4, 7, 3], "z": [3, 1, 1, 2, 9], "w": [4, 3, 5, 9, 12], "y": PRICES}
    columns = {name: {"standardize": True} for name in "xzw"}
    fit = derive.handout("sum((a + b x_i + c z_i + d w_i - y_i)^2)", data=data, columns=columns)
    assert fit.kind == "global" and fit.infinite


def test_the_rounding_of_the_root_shows_nowhere():
    data, columns = {"x": SIZES, "y": PRICES}, {"x": {"standardize": True}}
    fit = derive.handout(
        "mean((a + b x_i - y_i)^2)/2", data=data, columns=columns, start={"a": 0, "b": 0}, rate=1
    )
    assert not re.search(r"e-[2-9]\d|\.\d{10}", str(fit))
    assert fit.points[0]["a"] == Fraction("10.486") and fit.points[0]["b"].is_Float


def test_variants_keep_the_preparation(tmp_path):
    (tmp_path / "p.toml").write_text(PREPARED + "[vary]\na = [0, 1, 2]\n", "utf-8")
    assert derive.build(tmp_path / "p.toml", out=tmp_path / "out", formats="json", variants=1).ok
    (variant,) = (tmp_path / "out").rglob("*.toml")
    original, drawn = derive.load(tmp_path / "p.toml"), derive.load(variant)
    assert [c.fractions() for c in drawn.columns.values()] == [
        c.fractions() for c in original.columns.values()
    ]

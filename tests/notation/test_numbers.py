from fractions import Fraction

import pytest

from derive.notation.numbers import round_half_away, rounded
from derive.notation.printers import plain


@pytest.mark.parametrize(
    ("number", "shown", "exact"),
    [
        ("0.72", "0.72", True),
        ("0", "0", True),
        ("1/3", "0.3333", False),
        ("1.88999", "1.8900", False),
        ("0.12345", "0.1235", False),
        ("-0.12345", "-0.1235", False),
        ("-0.00004321", "-0.000043", False),
        ("1.234e-9", "1.2e-9", False),
        ("9.99e-7", "0.00000100", False),
        ("1.23456789e30", "1.2346e30", False),
        ("1e30", "1e30", True),
    ],
)
def test_rounding_never_shows_a_false_zero(number, shown, exact):
    node, is_exact = rounded(Fraction(number), 4)
    assert (Fraction(plain(node)), is_exact) == (Fraction(shown), exact)
    assert "e" in plain(node) or plain(node) == shown


def test_ties_go_away_from_zero():
    assert [round_half_away(Fraction(n, 2), 0) for n in (-3, -1, 1, 5)] == [-2, -1, 1, 3]

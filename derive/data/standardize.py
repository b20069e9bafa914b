"""Standardising a column: less its mean, over its population standard deviation."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from derive.data.table import Array, Column, power_sum
from derive.errors import InputError

ROOT_DIGITS = 80


@dataclass(frozen=True)
class Scaling:
    """A column as it was read, with the exact mean and variance that standardise it."""

    raw: Column
    mean: Fraction
    variance: Fraction


def standardized(raw: Column, symbol: str) -> tuple[Column, Scaling]:
    """With the rows as whole numbers w, row i becomes (N w_i - Σw)/√(N Σw² - (Σw)²).

    Only the root is rounded. So the rows add up to exactly 0, and columns that depend on each other still do.
    """
    rows, lowest = len(raw), int(raw.exponents.min())
    mean = power_sum([(raw, 1)]) / rows
    variance = power_sum([(raw, 2)]) / rows - mean**2
    if not variance:
        raise InputError(
            f"{symbol} is the same in every row, so it has no standard deviation to divide by",
            "Remove standardize from this column.",
        )
    scale = rows * raw.denominator / Fraction(10) ** lowest
    deviations = rows * _whole_numbers(raw, lowest) - int(mean * scale)
    square = int(variance * scale**2)
    is_rational = math.isqrt(square) ** 2 == square
    exponent = 0 if is_rational else ROOT_DIGITS
    root = math.isqrt(square * 100**exponent)
    if deviations.dtype == object:
        values = (deviations * 10**exponent / root).astype(float)
    else:
        values = deviations / (root / 10**exponent)
    exponents = np.full(rows, exponent, np.int16)
    column = Column("", values, np.abs(deviations), exponents, root, 0 if is_rational else square)
    return column, Scaling(raw, mean, variance)


def _whole_numbers(column: Column, lowest: int) -> Array:
    """The rows in units of 10^lowest/denominator, in a type that holds 2N times the largest."""
    shifts = column.exponents - lowest
    largest = 2 * len(column) * int(column.digits.max()) * 10 ** int(shifts.max())
    kind = np.int64 if largest < 2**63 else object
    sizes = column.digits.astype(kind) * 10 ** shifts.astype(kind)
    return np.asarray(np.where(np.signbit(column.values), -sizes, sizes))

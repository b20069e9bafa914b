"""Which of matplotlib's tick locators an axis gets, and how its numbers are spelled without mathtext."""

import math
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

ROUND_STEPS = (1, 2, 5, 10)
SHORT_LABEL_DIGITS = 6
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _AnySizeLocator(MaxNLocator):
    """Round numbers in a range of any size. matplotlib's own takes a range below 1e-287 to be empty."""

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return v0, v1

    def tick_values(self, vmin: float, vmax: float) -> Any:
        unit = max(10.0 ** _exponent(vmax - vmin), math.ulp(0))
        ticks = np.round(super().tick_values(vmin / unit, vmax / unit), 2) * unit
        # Making ticks is the slowest part of a figure, even those that are out of view.
        return ticks[(vmin <= ticks) & (ticks <= vmax)]


def tick_round_numbers(axis: Axis, low: float, high: float, most_intervals: int) -> None:
    """Such as 0, 0.5, 1, with enough digits to tell the ticks apart."""
    digits = _exponent(max(abs(low), abs(high))) - _exponent(high - low) + 2
    # Long labels need more room between them.
    intervals = most_intervals if digits < SHORT_LABEL_DIGITS else 3
    axis.set_major_locator(_AnySizeLocator(intervals, steps=ROUND_STEPS))
    axis.set_major_formatter(FuncFormatter(lambda at, _: _number(at, max(digits, SHORT_LABEL_DIGITS))))


def tick_iterations(axis: Axis) -> None:
    axis.set_major_locator(_whole_numbers())
    axis.set_major_formatter(FuncFormatter(lambda at, _: f"{round(at):,}"))


def tick_log_scale(axis: Axis, low: float, high: float) -> None:
    """Powers of ten, or over a short range the numbers between them too."""
    axis.set_minor_locator(NullLocator())
    decades = math.log10(high) - math.log10(low)
    if decades > 2.5:
        # LogLocator would choose such powers as 6, 16 and 26.
        powers = _whole_numbers().tick_values(math.log10(low), math.log10(high))
        axis.set_major_locator(FixedLocator([10.0**power for power in powers]))
        axis.set_major_formatter(FuncFormatter(lambda at, _: _power_of_ten(at)))
    elif decades > 0.9:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=7))
        axis.set_major_formatter(FuncFormatter(lambda at, _: _number(at, SHORT_LABEL_DIGITS)))
    else:
        tick_round_numbers(axis, low, high, most_intervals=8)


def shown_ticks(axis: Axis) -> dict[float, str]:
    """The label at each tick in view, in rising order."""
    low, high = axis.get_view_interval()
    ticks = [at for at in axis.get_majorticklocs() if low <= at <= high]
    return dict(zip(ticks, axis.get_major_formatter().format_ticks(ticks), strict=True))


def _whole_numbers() -> MaxNLocator:
    return MaxNLocator(7, steps=ROUND_STEPS, integer=True, prune="both")


def _exponent(size: float) -> int:
    return math.floor(math.log10(size))


def _number(number: float, digits: int) -> str:
    """Such as −0.25 or 2e−7."""
    # Adding zero turns -0.0 into 0.0.
    mantissa, _, exponent = f"{number + 0.0:.{digits}g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")


def _power_of_ten(number: float) -> str:
    return "10" + f"{round(math.log10(number))}".translate(_RAISED)

"""Numbers as they are shown: exact while short, and otherwise rounded but never to a false zero."""

import math
from fractions import Fraction

from derive.notation.tree import Div, Neg, Node, Number

SMALLEST_PLAIN_EXPONENT = -5
LARGEST_PLAIN_EXPONENT = 11


def _shifted(value: Fraction, places: int) -> tuple[int, int]:
    """The size of value × 10^places, as a numerator and a denominator."""
    top, bottom = abs(value.numerator), value.denominator
    return (top * 10**places, bottom) if places >= 0 else (top, bottom * 10**-places)


def magnitude(value: Fraction) -> int:
    """The exponent of the leading digit of a number that is not zero."""
    guess = math.floor(math.log10(abs(value.numerator)) - math.log10(value.denominator) + 1e-9)
    top, bottom = _shifted(value, -guess)
    return guess - (top < bottom)


def _units(value: Fraction, places: int) -> int:
    """How many units of the last place the number rounds to."""
    top, bottom = _shifted(value, places)
    return (2 * top + bottom) // (2 * bottom) * (-1 if value.numerator < 0 else 1)


def round_half_away(value: Fraction, places: int) -> Fraction:
    """Round as on paper: ties go away from zero."""
    units = _units(value, places)
    return Fraction(units, 10**places) if places >= 0 else Fraction(units * 10**-places)


def decimal_places(value: Fraction) -> int | None:
    """How many decimals write the number exactly, or None if they never end."""
    twos = (value.denominator & -value.denominator).bit_length() - 1
    rest = value.denominator >> twos
    fives = round(math.log(rest, 5))
    return max(twos, fives) if 5**fives == rest else None


def last_place(number: Number) -> int:
    """The decimal place of the last written digit: 2 for `0.50`, and -2 for `1.5e3`."""
    digits, _, exponent = number.text.partition("e")
    return len(digits.partition(".")[2]) - int(exponent or 0)


def at_places(value: Fraction, places: int) -> Node:
    """The number rounded to `places`, with all those places written."""
    units = _units(value, places)
    digits = str(abs(units))
    exponent = len(digits) - 1 - places
    if units and (places < 0 or not exponent >= SMALLEST_PLAIN_EXPONENT):
        text = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent}"
    else:
        digits = digits.zfill(places + 1)
        text = f"{digits[:-places]}.{digits[-places:]}" if places > 0 else digits
    return Neg(Number(text)) if units < 0 else Number(text)


def decimal(value: Fraction) -> Node:
    """The exact number: a decimal if it ends, and otherwise a fraction."""
    places = decimal_places(value)
    if places is None:
        return fraction(value)
    if places == 0 and abs(value) >= 10 ** (LARGEST_PLAIN_EXPONENT + 1):
        digits = str(value.numerator)
        zeros = len(digits) - len(digits.rstrip("0"))
        places = -zeros if zeros > 5 else 0
    return at_places(value, places)


def fraction(value: Fraction | int) -> Node:
    """The exact number: a whole number or a fraction in lowest terms."""
    top: Node = Number(str(abs(value.numerator)))
    node = top if value.denominator == 1 else Div(top, Number(str(value.denominator)))
    return Neg(node) if value < 0 else node


def neatest(value: Fraction) -> Node:
    """The exact number as a decimal, unless the fraction is much shorter."""
    places = decimal_places(value)
    return (
        decimal(value)
        if places is not None and places <= 2 + len(str(value.denominator))
        else fraction(value)
    )


def places_for(value: Fraction, decimals: int) -> int:
    """The decimal place to round at: further right for small numbers, and further left for huge ones."""
    if not value:
        return decimals
    leading = magnitude(value)
    if leading > LARGEST_PLAIN_EXPONENT - min(decimals, 4):
        return decimals - leading
    significant = 1 if decimals < 3 else max(2, decimals - 2)
    return max(decimals, significant - 1 - leading)


def rounded(value: Fraction, decimals: int, exact: bool = True) -> tuple[Node, bool]:
    """The number at `decimals`, and whether what is written is exactly the number.

    `exact` says whether `value` is itself exact. An exact number loses its trailing zeros.
    """
    places = places_for(value, decimals)
    top, bottom = _shifted(value, places)
    if exact and not top % bottom:
        return decimal(value), True
    return at_places(value, places) if value else Number("0"), False


def roughly(value: Fraction) -> Node:
    """A number that is not zero, to two significant digits."""
    places = 1 - magnitude(value)
    return at_places(value, places) if places < -3 else decimal(round_half_away(value, places))


def literal(node: Node) -> Fraction | None:
    """The value of a written number: `2`, `-0.5` or `1/3`."""
    match node:
        case Number():
            return node.value
        case Neg(operand) if (value := literal(operand)) is not None:
            return -value
        case Div(top, Number() as bottom) if (value := literal(top)) is not None and bottom.value:
            return value / bottom.value
    return None

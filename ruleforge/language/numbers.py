"""How a number is held: as a float, or as an int if it is a whole number too long for one."""

import re
from decimal import Decimal
from math import inf, isfinite, nextafter

# Below this, a 64-bit float holds every whole number.
EXACT_INTEGERS = 2**53
# Whole numbers from there up to this, which has 31 digits, are *long*, and are held as ints. The
# table path holds each as the sum of two floats, which could not be exact much further.
LONG_INTEGERS = 2**100
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def is_long(number: float) -> bool:
    """Whether it is in the range where whole numbers are held as ints."""
    return EXACT_INTEGERS <= abs(number) < LONG_INTEGERS


def parse_number(text: str) -> float:
    """The number that digits spell, in the syntax of `float`. Raises ValueError as that does."""
    number = float(text)
    if not EXACT_INTEGERS <= abs(number) <= LONG_INTEGERS:
        return number
    # 1.2345678901234568e18 is how a float is printed, so it means that float.
    if "e" in text.lower() and Decimal(text) == Decimal(repr(number)):
        return number
    return from_decimal(Decimal(text))


def parse_finite(text: str) -> float | None:
    """Return the finite number that a text spells in ASCII digits, or None."""
    return parse_number(text) if _NUMBER.fullmatch(text) and isfinite(float(text)) else None


def from_decimal(number: Decimal) -> float:
    """An int if the number is whole and long, and else the nearest float."""
    is_whole = EXACT_INTEGERS <= number.copy_abs() < LONG_INTEGERS and number == int(number)
    return int(number) if is_whole else float(number)


def just_below(number: float) -> float:
    """Return the next smaller number, so that `x < number` is `x <= just_below(number)`."""
    below = nextafter(number, -inf)
    return int(number) - 1 if is_long(below) or is_long(number) else below

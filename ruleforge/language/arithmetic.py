"""Arithmetic that gives the decimal answer, with floats.

A float result that is within rounding error of a decimal of 13 significant digits becomes that
decimal. Any other result stays as it is. None stands for a result that is not a number.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Any

from ruleforge.language.numbers import is_long

# Rounding the operands and the result moves it by at most a third of this share of their size.
ROUNDING_ERROR = 1e-15
# Sizes above 1e-9 and below 1e13 are corrected. A size from one of the `DECADES` up to the next
# has 13 digits before the point once it is multiplied by the later of the `SCALES` around it.
DECADES = (math.nextafter(1e-9, 1), *(float(f"1e{power}") for power in range(-8, 14)))
SCALES = (0.0, *(float(10**power) for power in range(21, -1, -1)), 0.0)
# From here on every float is whole.
WHOLE_FLOATS = 2.0**52


def corrected(result: float, size: float) -> float | None:
    """Snap a result to the nearby decimal. `size` is the largest operand or result."""
    if scale := SCALES[bisect_right(DECADES, size)]:
        nearest = math.floor(result * scale + 0.5) / scale
        return nearest if abs(nearest - result) <= size * ROUNDING_ERROR else result
    return result if result == result else None


def add(a: float, b: float) -> float | None:
    total = float(a) + b
    if total.is_integer():
        return total
    return corrected(total, total if a >= 0 <= b else max(abs(total), abs(a), abs(b)))


def subtract(a: Any, b: Any) -> float | None:
    """One date minus another gives days."""
    return add(a, -b) if isinstance(a, float | int) else float((a - b).days)


def multiply(a: float, b: float) -> float | None:
    product = float(a) * b
    return product if product.is_integer() else corrected(product, abs(product))


def divide(a: float, b: float) -> float | None:
    if not b:
        return None
    quotient = float(a) / b
    return quotient if quotient.is_integer() else corrected(quotient, abs(quotient))


def negate(x: float) -> float:
    return -float(x)


def floor(x: float) -> float:
    return float(math.floor(x)) if math.isfinite(x) else x


def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


def ln(x: float) -> float | None:
    return math.log(float(x)) if x > 0 else None


def sqrt(x: float) -> float | None:
    return multiply(math.sqrt(x), 1.0) if x >= 0 else None


def power(base: float, exponent: float) -> float | None:
    try:
        return multiply(math.pow(base, exponent), 1.0)
    except ValueError:  # A root of a negative number, or a division by zero.
        return None
    except OverflowError:
        return -math.inf if base < 0 and float(exponent) % 2 == 1 else math.inf


def mod(a: float, b: float) -> float | None:
    """Return the remainder, with the sign of `b`. It is exact for whole numbers, however long."""
    if not (b and math.isfinite(a) and math.isfinite(b)):
        return None
    if a == int(a) and b == int(b):
        rest = int(a) % int(b)
        return rest if is_long(rest) else float(rest)
    a, b = float(a), float(b)
    # The float remainder is exact, so its error is that of the operands: 0.3 % 0.1 is 0.0999...
    size = max(abs(a), abs(b))
    snapped = corrected(a % b, size)
    return 0.0 if snapped is None or abs(snapped - b) <= size * ROUNDING_ERROR else snapped + 0.0


def total(numbers: Iterable[Any], start: float = 0.0) -> float | None:
    """Return the sum from left to right, or None if a number is missing."""
    result: float | None = start
    for number in numbers:
        if result is None or number is None:
            return None
        result = add(result, number)
    return result


def round_half_up(x: float, places: float = 0.0) -> float:
    """Halves go away from zero."""
    scale = 10.0**places
    scaled = multiply(abs(x), scale)
    if scaled is None or scaled >= WHOLE_FLOATS:
        return float(x)
    return math.copysign(math.floor(scaled + 0.5) / scale, x)


OPERATORS: dict[str, Callable[[Any, Any], float | None]] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": divide,
}

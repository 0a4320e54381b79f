"""Arithmetic that gives the decimal answer, as `language/arithmetic.py` does. NaN is missing."""

from __future__ import annotations

import bisect
import math


def _unless_nan(number: float) -> float | None:
    return number if number == number else None


# A size from one decade up to the next has 13 digits once it is multiplied by its scale.
_DECADES = [math.nextafter(1e-9, 1), *(float(f"1e{power}") for power in range(-8, 14))]
_SCALES = [0.0, *(float(10**power) for power in range(21, -1, -1)), 0.0]


def _corrected(result: float, size: float) -> float:
    """The decimal of 13 digits that is within rounding error of the result, or else the result."""
    scale = _SCALES[bisect.bisect_right(_DECADES, size)]
    nearest = math.floor(result * scale + 0.5) / scale if scale else result
    return nearest if abs(nearest - result) <= size * 1e-15 else result


def _add(a: float, b: float) -> float:
    total = float(a) + b
    return total if total.is_integer() else _corrected(total, max(abs(total), abs(a), abs(b)))


def _subtract(a: float, b: float) -> float:
    return _add(a, -b)


def _multiply(a: float, b: float) -> float:
    product = float(a) * b
    return product if product.is_integer() else _corrected(product, abs(product))


def _divide(a: float, b: float) -> float:
    """Division by zero is missing. NaN stands for that, and fails every comparison."""
    quotient = float(a) / b if b else math.nan
    return quotient if quotient.is_integer() else _corrected(quotient, abs(quotient))


def _floor(x: float) -> float:
    return float(math.floor(x)) if math.isfinite(x) else x


def _ceil(x: float) -> float:
    return float(math.ceil(x)) if math.isfinite(x) else x


def _round(x: float, digits: float = 0.0) -> float:
    """Half away from zero, as on paper: 1.005 gives 1.01."""
    scale = 10.0**digits
    scaled = _multiply(abs(x), scale)
    return math.copysign(math.floor(scaled + 0.5) / scale, x) if scaled < 2**52 else float(x)


def _exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


def _ln(x: float) -> float:
    return math.log(x) if x > 0 else math.nan


def _sqrt(x: float) -> float:
    return _multiply(math.sqrt(x), 1.0) if x >= 0 else math.nan


def _power(base: float, exponent: float) -> float:
    try:
        return _multiply(math.pow(base, exponent), 1.0)
    except ValueError:  # Before Python 3.11, zero to the power of -inf comes here too.
        return math.inf if exponent == -math.inf else math.nan
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf


def _mod(a: float, b: float) -> float:
    """The remainder, with the sign of `b`. It is exact for whole numbers, however long."""
    if not (b and math.isfinite(a) and math.isfinite(b)):
        return math.nan
    if a == int(a) and b == int(b):
        rest = int(a) % int(b)
        return rest if 2**53 <= abs(rest) < 2**100 else float(rest)
    a, b = float(a), float(b)
    size = max(abs(a), abs(b))
    snapped = _corrected(a % b, size)
    return 0.0 if abs(snapped - b) <= size * 1e-15 else snapped + 0.0

"""The operators and functions, on values that are all present."""

import math
import operator
from collections.abc import Callable
from typing import Any

# Lifts a tie that binary fractions leave just below one half, as in 1.005 * 100.
ROUNDING_HALF = 0.5000001

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def number_or_missing(number: float) -> float | None:
    return number if number == number else None


def _subtract(a: Any, b: Any) -> float | None:
    return number_or_missing(a - b) if isinstance(a, float) else float((a - b).days)


ARITHMETIC: dict[str, Callable[[Any, Any], float | None]] = {
    "+": lambda a, b: number_or_missing(a + b),
    "-": _subtract,
    "*": lambda a, b: number_or_missing(a * b),
    "/": lambda a, b: number_or_missing(a / b) if b else None,
}


def _floor(x: float) -> float:
    return float(math.floor(x)) if math.isfinite(x) else x


def _round(x: float, digits: float = 0.0) -> float:
    scale = 10.0**digits
    return math.copysign(_floor(abs(x) * scale + ROUNDING_HALF) / scale, x)


_A_TO_Z = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}

# `coalesce` is not here: it alone takes missing values.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    "round": _round,
    "min": min,
    "max": max,
    "lower": lambda text: text.translate(_A_TO_Z),
    "length": lambda text_or_list: float(len(text_or_list)),
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "year": lambda day: float(day.year),
    "month": lambda day: float(day.month),
    "day": lambda day: float(day.day),
    "weekday": lambda day: float(day.isoweekday()),
}


def coalesce(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)

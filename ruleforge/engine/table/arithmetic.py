"""`language/arithmetic.py` on arrays, with the same result to the last bit. NaN is missing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ruleforge.language.arithmetic import DECADES, ROUNDING_ERROR, SCALES, WHOLE_FLOATS


def _scale_tables() -> tuple[Any, Any]:
    """By a float's binary exponent: where the next decade starts, and the scales around that."""
    least = (np.arange(2048, dtype=np.int64) << 52).view(np.float64)
    places = np.searchsorted(DECADES, least, side="right")
    scales = np.array([*(scale or np.nan for scale in SCALES), np.nan])
    return np.array([*DECADES, np.inf])[places], scales[np.add.outer(places, [0, 1])].ravel()


# Two look-ups are several times as quick as a logarithm or a search.
_NEXT_DECADE, _SCALES = _scale_tables()


def _corrected(result: Any, size: Any) -> Any:
    # Working in place, and without checking indexes, halves the time.
    shape, result, size = np.shape(result), np.ravel(result), np.ravel(size)
    place = size.view(np.int64) >> 52
    place &= 2047
    later = size >= _NEXT_DECADE.take(place, mode="clip")
    place <<= 1
    place += later
    scale = _SCALES.take(place, mode="clip")
    nearest = result * scale
    nearest += 0.5
    np.floor(nearest, out=nearest)
    nearest /= scale
    error = np.abs(np.subtract(nearest, result, out=scale), out=scale)
    is_near = error <= size * ROUNDING_ERROR
    return (nearest if is_near.all() else np.where(is_near, nearest, result)).reshape(shape)


def add(a: Any, b: Any) -> Any:
    total = a + b
    return _corrected(total, np.maximum(np.abs(total), np.maximum(np.abs(a), np.abs(b))))


def multiply(a: Any, b: Any) -> Any:
    product = a * b
    return _corrected(product, np.abs(product))


def divide(a: Any, b: Any) -> Any:
    quotient = np.where(b == 0, np.nan, np.divide(a, b))
    return _corrected(quotient, np.abs(quotient))


def mod(a: Any, b: Any) -> Any:
    """`a` may be long, but `b` must be below `WHOLE_FLOATS`."""
    rest, size = np.mod(a.real, b), np.maximum(np.abs(a.real), np.abs(b))
    exact = np.mod(rest + np.mod(a.imag, b), b) if np.iscomplexobj(a) else rest
    snapped = _corrected(rest, size)
    snapped = np.where(np.abs(snapped - b) <= size * ROUNDING_ERROR, 0.0, snapped)
    return np.where((a.real == np.floor(a.real)) & (b == np.floor(b)), exact, snapped) + 0.0


def round_half_up(x: Any, places: Any = 0.0) -> Any:
    scale = 10.0 ** float(places)
    scaled = multiply(np.abs(x), scale)
    return np.where(scaled < WHOLE_FLOATS, np.copysign(np.floor(scaled + 0.5) / scale, x), x)


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": add,
    "-": lambda a, b: add(a, -b),
    "*": multiply,
    "/": divide,
}

"""Short thresholds: the roundest decimal that splits the training rows as the learner did."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from ruleforge.engine.table.encoding import Indexes
from ruleforge.language.numbers import from_decimal
from ruleforge.language.spelling import decimal_places
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Feature, Features

# Enough digits to add any two floats exactly, whatever context the caller has set.
_EXACT = Context(prec=800)
# In microseconds: an hour, a half, a quarter, and so on.
_CLOCK_UNITS = (*(seconds * 10**6 for seconds in (3600, 1800, 900, 300, 60, 1)), 1000, 1)


class Threshold(NamedTuple):
    value: float
    # Whether the value itself is on the low side: `<=` and `>`, or else `<` and `>=`.
    low_side: bool


def threshold(feature: Feature, below: int, above: int) -> Threshold:
    """A threshold that has the code `below` on its low side and `above` on its high side."""
    low, high = feature.values.item(below), feature.values.item(above)
    if feature.type is Type.DATE:
        return Threshold((low + high - 1) // 2, True)
    if feature.type is Type.TIME:
        starts = ((low // unit + 1) * unit for unit in _CLOCK_UNITS)
        return Threshold(next(start for start in starts if start <= high), False)
    if math.isinf(low):
        return Threshold(0.0, True) if math.isinf(high) else Threshold(high, False)
    if math.isinf(high):
        return Threshold(low, True)
    inside = _roundest(low, high)
    high_is_rounder = decimal_places(high) < decimal_places(inside)
    return Threshold(high, False) if high_is_rounder else Threshold(inside, True)


def round_cut(features: Features, feature: int, code: int, rows: Indexes) -> int:
    """Move a cut to the roundest place that splits `rows` in the same way."""
    column, codes = features[feature], features.codes[feature][rows]
    below, above = codes[codes <= code], codes[(codes > code) & (codes < column.size)]
    if not len(below) or not len(above):
        return code
    return roundest_cut(column, below.max(), above.min())


def roundest_cut(feature: Feature, below: int, above: int) -> int:
    """The last code on the low side of the roundest threshold between two codes."""
    if above == below + 1:
        return int(below)
    value, low_side = threshold(feature, below, above)
    return int(feature.values.searchsorted(value, "right" if low_side else "left")) - 1


@lru_cache(4096, typed=True)  # Nodes and trials often cut in the same gap.
def _roundest(low: float, high: float) -> float:
    """The number from `low` to just under `high` with the fewest digits, nearest the middle."""
    middle = _EXACT.divide(_EXACT.add(Decimal(repr(low)), Decimal(repr(high))), 2)
    first = Decimal(repr(max(abs(low), abs(high)))).adjusted() + 1
    is_long = isinstance(low, int) or isinstance(high, int)
    read, digits = (from_decimal, 33) if is_long else (float, 18)
    for exponent in range(first, first - digits, -1):
        unit = Decimal((0, (1,), exponent))
        near = (middle.quantize(unit, way, _EXACT) for way in (ROUND_FLOOR, ROUND_CEILING))
        inside = [number for number in map(read, near) if low <= number < high]
        if inside:
            return min(inside, key=lambda number: abs(number - read(middle))) or 0.0
    return low

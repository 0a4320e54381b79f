"""Thresholds on instants and times of day: which are round, and how they are written."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta, timezone
from typing import Any

import numpy as np

from ruleforge.engine.table.encoding import DAY, FIRST_DAY, LAST_DAY, Codebook
from ruleforge.language import tree
from ruleforge.language.spelling import spell_value
from ruleforge.language.types import type_of

_SECOND = 10**6
# In microseconds, from a day down.
UNITS = (DAY, *(s * _SECOND for s in (21_600, 3600, 1800, 900, 300, 60, 10, 1)), 1000, 1)
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?([+-])(\d\d):?(\d\d)?$")


def is_clock(value: tree.Value) -> bool:
    return isinstance(value, datetime | time)


def round_times(literal: tree.Literal, near: float) -> Iterator[float]:
    """Yield the thresholds beside `near`, the roundest first, by the literal's own clock."""
    shift = _offset(literal) // timedelta(microseconds=1)
    first, end = (
        (0, DAY) if isinstance(literal.value, time) else ((FIRST_DAY + 1) * DAY, LAST_DAY * DAY)
    )
    for unit in UNITS:
        below = (int(near) + shift) // unit * unit - shift
        for place in sorted((below, below + unit), key=lambda place: abs(place - near)):
            yield float(min(max(place, first), end - 1))


def decoded(literal: tree.Literal, place: float) -> Any:
    """Return the value, of the literal's type, that a number stands for on the table path."""
    return Codebook().decode(np.array([place]), type_of(literal.value))[0]


def spell_like(literal: tree.Literal, value: tree.Value) -> str:
    """Spell a literal's new value. An instant keeps its offset, and a time adds no `:00`."""
    if isinstance(value, datetime) and (offset := _offset(literal)):
        return f'timestamp("{value.astimezone(timezone(offset)).isoformat()}")'
    if isinstance(value, time) and not (value.second or value.microsecond):
        return f'time("{value:%H:%M}")'
    return spell_value(value)


def _offset(literal: tree.Literal) -> timedelta:
    if not (found := _OFFSET.search(literal.digits)):
        return timedelta()
    sign, hours, minutes = found.groups("0")
    return timedelta(hours=int(sign + hours), minutes=int(sign + minutes))

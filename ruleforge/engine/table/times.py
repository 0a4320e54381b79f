"""`language/times.py` on arrays. All of it is done in whole microseconds, so nothing is rounded."""

from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ruleforge.engine.table import arithmetic
from ruleforge.engine.table.encoding import (
    DAY,
    EPOCH,
    FIRST_DAY,
    LAST_DAY,
    encode_instants,
    to_microseconds,
)
from ruleforge.engine.table.lists import unless
from ruleforge.language.times import zone_named
from ruleforge.language.types import Type

_SECOND, _MINUTE, _HOUR = 10**6, 60 * 10**6, 3600 * 10**6
_DAY_SECONDS = DAY // _SECOND
# No shift by more days or months than this stays within the calendar.
_FARTHEST = LAST_DAY - FIRST_DAY


class Moments(NamedTuple):
    """Dates, instants or times of day, as microseconds. Those that are missing have any count."""

    counts: Any
    missing: Any
    kind: Type

    @classmethod
    def of(cls, values: Any, kind: Type) -> "Moments":
        counts = to_microseconds(values)
        return cls(counts * DAY if kind is Type.DATE else counts, np.isnan(values), kind)

    def encoded(self) -> Any:
        missing = self.missing | _outside(self.counts)
        if self.kind is Type.DATE:
            return unless(missing, self.counts // DAY)
        return encode_instants(self.counts, missing)


def _outside(counts: Any) -> Any:
    return (counts < FIRST_DAY * DAY) | (counts >= (LAST_DAY + 1) * DAY)


@lru_cache(1 << 16)
def _clock_change(zone: str, day: int) -> tuple[int, int, int]:
    """Return when a zone's offset changes on a UTC day, and the offsets before and after.

    All are in seconds. No zone has changed its clocks twice in one day.
    """

    def offset(second: int) -> int:
        local = (EPOCH + timedelta(seconds=second)).astimezone(zone_named(zone))
        return int((local.utcoffset() or timedelta()).total_seconds())

    # The local time of the calendar's first and last days may lie outside it.
    early = min(max(day, FIRST_DAY + 1), LAST_DAY - 2) * _DAY_SECONDS
    late = early + _DAY_SECONDS
    before, after = offset(early), offset(late)
    while before != after and late - early > 1:
        middle = (early + late) // 2
        early, late = (middle, late) if offset(middle) == before else (early, middle)
    return late, before, after


def in_zone(instants: Moments, zone: str) -> Moments:
    """Return what the zone's clocks show, asking `zoneinfo` about each distinct day.

    The conversions of pandas and Arrow differ from it in the far past or future.
    """
    counts = np.ravel(instants.counts)
    where, days = pd.factorize(counts // DAY)
    changes = np.array([_clock_change(zone, day) for day in days.tolist()], np.int64)
    when, before, after = changes.reshape(-1, 3).T * _SECOND
    local = counts + np.where(counts < when[where], before[where], after[where])
    local = local.reshape(np.shape(instants.counts))
    return Moments(local, instants.missing | _outside(local), instants.kind)


def _months(counts: Any) -> Any:
    """Return the months since January 1970."""
    return np.asarray(counts // DAY).astype("M8[D]").astype("M8[M]").astype(np.int64)


def _start_of(months: Any) -> Any:
    return np.asarray(months).astype("M8[M]").astype("M8[D]").astype(np.int64) * DAY


PARTS: dict[str, Callable[[Any], Any]] = {
    "year": lambda counts: _months(counts) // 12 + 1970,
    "month": lambda counts: _months(counts) % 12 + 1,
    "day": lambda counts: (counts - _start_of(_months(counts))) // DAY + 1,
    "weekday": lambda counts: (counts // DAY + 3) % 7 + 1,  # Day 0 was a Thursday.
    "hour": lambda counts: counts // _HOUR % 24,
    "minute": lambda counts: counts // _MINUTE % 60,
    "date": lambda counts: counts // DAY,
    "time": lambda counts: counts % DAY,
}


def _seconds_between(start: Moments, end: Moments) -> Any:
    return arithmetic.divide(unless(start.missing | end.missing, end.counts - start.counts), 1e6)


def _years_between(start: Moments, end: Moments) -> Any:
    def position(counts: Any) -> Any:
        """As if every month had 31 days, so that a date lies at the same place in every year."""
        months = _months(counts)
        return months * 31 * DAY + counts - _start_of(months)

    apart = position(end.counts) - position(start.counts)
    return unless(start.missing | end.missing, np.sign(apart) * (np.abs(apart) // (12 * 31 * DAY)))


def _shift(move: Callable[[Any, Any], Any]) -> Callable[[Moments, Any], Any]:
    def of(moments: Moments, steps: Any) -> Any:
        usable = (steps.real % 1 == 0) & (np.abs(steps.real) <= _FARTHEST)
        counts = move(moments.counts, np.where(usable, steps.real, 0).astype(np.int64))
        return Moments(counts, moments.missing | ~usable, moments.kind).encoded()

    return of


def _add_months(counts: Any, steps: Any) -> Any:
    old = _months(counts)
    new = np.clip(old + steps, -2000 * 12, 8100 * 12)  # Outside the calendar, but within 64 bits.
    day = counts // DAY * DAY - _start_of(old)
    return np.minimum(_start_of(new) + day, _start_of(new + 1) - DAY) + counts % DAY


SPANS: dict[str, Callable[[Moments, Moments], Any]] = {
    "seconds_between": _seconds_between,
    "years_between": _years_between,
}
SHIFTS: dict[str, Callable[[Moments, Any], Any]] = {
    "add_days": _shift(lambda counts, days: counts + days * DAY),
    "add_months": _shift(_add_months),
}

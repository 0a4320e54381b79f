"""The calendar functions and the text of times, as in `language/times.py`. Instants are in UTC."""

from __future__ import annotations

import calendar
import datetime
import re
import zoneinfo

from .arithmetic import _divide

_CLOCK_TEXT = re.compile(r"(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)?", re.ASCII)
_TIMESTAMP_TEXT = re.compile(
    r"(\d{4}-\d\d-\d\d)"
    r"(?:[Tt ](\d\d:[\d:.]+) ?(?:[Zz]|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?",
    re.ASCII,
)


def _parse_time(text: str) -> datetime.time | None:
    """Before Python 3.11, `fromisoformat` takes too few forms."""
    if not (found := _CLOCK_TEXT.fullmatch(text)):
        return None
    hour, minute, second, fraction = found.groups("0")
    try:
        return datetime.time(int(hour), int(minute), int(second), int(fraction[:6].ljust(6, "0")))
    except ValueError:
        return None


def _parse_timestamp(text: str) -> datetime.datetime | None:
    found = _TIMESTAMP_TEXT.fullmatch(text)
    if not found or (clock := _parse_time(found[2] or "00:00")) is None:
        return None
    offset = datetime.timedelta(hours=int(found[4] or 0), minutes=int(found[5] or 0))
    try:
        day = datetime.date.fromisoformat(found[1])
        wall = datetime.datetime.combine(day, clock, datetime.timezone.utc)
        return wall + offset if found[3] == "-" else wall - offset
    except (OverflowError, ValueError):
        return None


def _in_zone(instant: datetime.datetime, zone: zoneinfo.ZoneInfo) -> datetime.datetime | None:
    """What the clocks of the zone show, or None outside the years 1 to 9999."""
    try:
        return instant.astimezone(zone).replace(tzinfo=None, fold=0)
    except OverflowError:
        return None


def _seconds_between(start: datetime.datetime, end: datetime.datetime) -> float:
    return _divide((end - start) // datetime.timedelta(microseconds=1), 1e6)


def _years_between(start: datetime.date, end: datetime.date) -> float:
    """Whole years, as of an age. Both are moved to a leap year, where each day exists."""
    if end < start:
        return 0.0 - _years_between(end, start)
    return float(end.year - start.year - (end.replace(year=2000) < start.replace(year=2000)))


def _add_days(day: datetime.date, days: float) -> datetime.date | None:
    try:
        return day + datetime.timedelta(days) if days % 1 == 0 else None
    except OverflowError:
        return None


def _add_months(day: datetime.date, months: float) -> datetime.date | None:
    """A day that the month lacks becomes its last."""
    if months % 1 != 0:
        return None
    year, month = divmod(day.year * 12 + day.month - 1 + int(months), 12)
    if not 1 <= year <= 9999:
        return None
    return day.replace(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))

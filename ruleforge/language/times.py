"""Dates, instants and times of day: their text, and the calendar functions."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Any

from ruleforge.language.arithmetic import divide

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIME = re.compile(rf"(?!24){_CLOCK}", re.ASCII)
_TIMESTAMP = re.compile(
    rf"({_DATE.pattern})(?:[Tt ]({_TIME.pattern}) ?(?:[Zz]|UTC|([+-]\d\d(?::?[0-5]\d)?))?)?",
    re.ASCII,
)
# The capital keeps out `localtime` and the like, which differ from one machine to the next.
_ZONE = re.compile(r"[A-Z][\w+-]*(?:/[A-Z][\w+-]*){0,2}", re.ASCII)


def parse_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if _DATE.fullmatch(text) else None
    except ValueError:
        return None


def parse_time(text: str) -> time | None:
    """Return the time of day that `9:30`, `09:30:15` or `09:30:15.25` spells, or None."""
    padded = "0" + text if text[1:2] == ":" else text
    try:
        return time.fromisoformat(padded) if _TIME.fullmatch(padded) else None
    except ValueError:
        return None


def parse_timestamp(text: str) -> datetime | None:
    """Return the instant that ISO 8601 text spells, or None. Without an offset it is in UTC."""
    if not (match := _TIMESTAMP.fullmatch(text)):
        return None
    day, clock, offset = match.groups()
    try:
        return datetime.fromisoformat(f"{day}T{clock or '00:00'}{offset or 'Z'}").astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def ticks(value: date | time) -> int:
    """Return a whole number that orders values of one type: days, or else microseconds."""
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value, UTC)
    if isinstance(value, datetime):
        return (value - _EPOCH) // timedelta(microseconds=1)
    return value.toordinal()


def iso_text(value: date | time) -> str:
    """Return ISO 8601 text, with six decimals or none, and with a Z for an instant."""
    return value.isoformat().replace("+00:00", "Z")


@lru_cache(256)
def zone_named(name: str) -> tzinfo | None:
    """Return the IANA time zone, or None if there is none of that name."""
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo  # Slow to import, and most rulesets name no zone.

    try:
        return ZoneInfo(name) if _ZONE.fullmatch(name) else None
    except (KeyError, ValueError, OSError):
        return None


def local(part: Callable[[Any], Any]) -> Callable[..., Any]:
    """Return a function that takes that part of a value, or of an instant as seen in a zone."""

    def of(value: Any, zone: str | None = None) -> Any:
        try:
            return part(value if zone is None else value.astimezone(zone_named(zone)))
        except OverflowError:  # The local day is outside the years 1 to 9999.
            return None

    return of


def seconds_between(start: datetime, end: datetime) -> float | None:
    return divide((end - start) // timedelta(microseconds=1), 1e6)


def years_between(start: date, end: date) -> float:
    """Return the whole years, as of an age. One born on 29 February ages on 1 March."""
    if end < start:
        return 0.0 - years_between(end, start)
    # Both are moved to a leap year, where each day exists.
    return float(end.year - start.year - (end.replace(year=2000) < start.replace(year=2000)))


def add_days(day: date, days: float) -> date | None:
    try:
        return day + timedelta(days) if days % 1 == 0 else None
    except OverflowError:
        return None


def add_months(day: date, months: float) -> date | None:
    """A day that the month lacks becomes its last."""
    if months % 1 != 0:
        return None
    year, month = divmod(day.year * 12 + day.month - 1 + int(months), 12)
    if not date.min.year <= year <= date.max.year:
        return None
    return day.replace(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))

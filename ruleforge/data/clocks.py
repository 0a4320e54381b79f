"""The ways in which cells spell times of day and timestamps. Each gives a pair, as dates do."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, cast

from ruleforge.data.cell_parsers import Readings, date_readings
from ruleforge.engine.fields import CONVERTERS
from ruleforge.language.types import Type

_HALF = r" ?(?P<half>[ap])\.? ?m\.?"
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?|(?= ?[ap]))"
    rf"(?:{_HALF})?"
)
_TIME = re.compile(_CLOCK, re.I | re.ASCII)
# An abbreviation such as IST or CST names several zones, so only an offset is taken.
_MOMENT = re.compile(
    rf"(?P<day>.+?)(?:t|,? +(?:at |- )?){_CLOCK} ?(?:z|utc|gmt)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
    r"(?: ?(?:\(.*\)|\[.*\]|[a-z]{3,5}))?)?",
    re.I | re.ASCII,
)
_days = lru_cache(4096)(date_readings)


def time_readings(cell: str) -> Readings:
    found = _TIME.fullmatch(_with_plain_spaces(cell))
    return (clock := found and _clock(found)), clock


def timestamp_readings(cell: str) -> Readings:
    """Return the instant in UTC with the day first, and with the month first."""
    day, found = _split(cell)
    first, second = (None, None) if ":" in day else _days(day)
    return (moment := _at(first, found)), moment if second == first else _at(second, found)


def timestamp_by_format(cell: str, pattern: str) -> datetime | None:
    """Read a cell by the format of the whole, or by that of its date with any time after it."""
    day, found = _split(cell)
    with suppress(ValueError):
        return (
            _at(datetime.strptime(day, pattern).date(), found) if found else _whole(cell, pattern)
        )
    with suppress(ValueError):
        return _whole(cell, pattern)
    return None


def written_clock(cell: Any, pattern: str | None) -> time | None:
    """Return the time of day that a date or its text shows, in its own zone."""
    if isinstance(cell, date):
        return cell.time() if isinstance(cell, datetime) else time()
    if not isinstance(cell, str):
        return None
    if found := _split(cell.strip())[1]:
        return _clock(found)
    with suppress(ValueError):
        return (
            datetime.strptime(cell.strip(), pattern).time() if pattern and "%M" in pattern else None
        )
    return None


def _whole(cell: str, pattern: str) -> datetime | None:
    return cast(datetime | None, CONVERTERS[Type.TIMESTAMP](datetime.strptime(cell, pattern)))


def _with_plain_spaces(cell: str) -> str:
    return cell.replace("\u202f", " ").replace("\xa0", " ")


def _split(cell: str) -> tuple[str, re.Match[str] | None]:
    found = _MOMENT.fullmatch(_with_plain_spaces(cell)) if len(cell) < 100 else None
    return (found["day"] if found else cell), found


def _clock(found: re.Match[str]) -> time | None:
    hour, minute, second = (int(part or 0) for part in found.group("hour", "minute", "second"))
    if found["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    if hour > 23 or max(minute, second) > 59:
        return None
    return time(hour, minute, second, int((found["part"] or "")[:6].ljust(6, "0")))


def _at(day: date | None, found: re.Match[str] | None) -> datetime | None:
    clock = _clock(found) if found else time()
    if day is None or clock is None:
        return None
    moment = datetime.combine(day, clock, UTC)
    if not (found and found["sign"]):
        return moment
    offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    with suppress(OverflowError):
        return moment + (offset if found["sign"] == "-" else -offset) if not offset.days else None
    return None

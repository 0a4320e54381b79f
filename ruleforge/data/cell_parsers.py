"""The ways in which cells spell bools, numbers and dates.

Some cells can be read in two ways, so each reader gives a pair: the value under a decimal point
and under a decimal comma, or with the day first and with the month first. None is no value.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from math import inf, isfinite
from typing import Any, TypeAlias

from ruleforge.engine.fields import CONVERTERS, is_missing
from ruleforge.language.numbers import parse_number
from ruleforge.language.spelling import spell_value
from ruleforge.language.times import iso_text
from ruleforge.language.types import Type

Readings: TypeAlias = tuple[Any, Any]

# In a text column only the first three are missing: NA may be Namibia.
MISSING_TEXT = ("", "?", "#N/A")
MISSING = frozenset((*MISSING_TEXT, "na", "n/a", "nan", "null", "#n/a"))
BOOLS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
BOOLS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)

_SPACES = "'’ \xa0\u2009\u202f"
_GROUPED = r"[1-9]\d{{0,2}}(?P<mark>[{}])\d{{3}}(?:(?P=mark)\d{{3}})*"
_INDIAN = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_POWER = r"(?:e[+-]?\d+)?"
_WHOLE = re.compile(rf"[+-]?(?:\d+{_POWER}|inf(?:inity)?)", re.ASCII | re.I)
_POINT = re.compile(
    rf"[+-]?(?:(?:\d+\.\d*|\.\d+){_POWER}"
    rf"|(?:{_GROUPED.format(',' + _SPACES)}|{_INDIAN})(?:\.\d+)?)",
    re.ASCII | re.I,
)
_COMMA = re.compile(
    rf"[+-]?(?:\d+,\d+{_POWER}|{_GROUPED.format('.' + _SPACES)}(?:,\d+)?)", re.ASCII | re.I
)
_PLAIN = re.compile(r"[0-9.\n-]*")
_SURE_POINT = re.compile(r"\.(?!\d{3}\b)|(?<!\d)(0\d*|\d{4,})?\.")
_FROM_POINT = str.maketrans("", "", "," + _SPACES)
_FROM_COMMA = str.maketrans(",", ".", "." + _SPACES)

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {name[:end]: n for n, name in enumerate(_MONTHS, 1) for end in (3, 4, None)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = re.compile(r"(?:t|,? +)\d\d?:\d\d.*", re.I)
_PART = r"(\d{1,4}(?!\d)|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"{_WEEKDAY}{_PART}([-/.,年 ]{{0,2}}){_PART}[-/.,月 ]{{0,2}}{_PART}日?", re.I)
_MONTH = re.compile(r"([a-z]{3,9})\.?[-/ ](\d{4})", re.ASCII | re.I)
_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[Tt ]\d.*)?|(\d{4})(\d\d)(\d\d)", re.ASCII)


def number_readings(cell: str) -> Readings:
    cell = cell.replace("−", "-")
    if _WHOLE.fullmatch(cell):
        return (number := parse_number(cell)), number
    return (
        parse_number(cell.translate(_FROM_POINT)) if _POINT.fullmatch(cell) else None,
        parse_number(cell.translate(_FROM_COMMA)) if _COMMA.fullmatch(cell) else None,
    )


def plain_numbers(cells: list[Any]) -> tuple[list[float], bool] | None:
    """A fast path for cells of only digits, points and minus signs. None if any is ambiguous.

    Gives their values, with NaN for an empty one, and whether any shows a decimal point.
    """
    try:
        joined = "\n".join(cells)
        if not _PLAIN.fullmatch(joined):
            return None
        values = [float(cell or "nan") for cell in cells]
    except (TypeError, ValueError):
        return None
    pointed = "." in joined
    return None if pointed and not _SURE_POINT.search(joined) else (values, pointed)


def date_readings(cell: str) -> Readings:
    if iso := _ISO.fullmatch(cell):
        return (day := _date(*filter(None, iso.groups()))), day
    if month := _MONTH.fullmatch(cell):
        return (day := _date(month[2], month[1], "1")), day
    first, second, third = _date_parts(cell)
    if len(first) == 4 and first.isdigit():
        return (day := _date(first, second, third)), day
    if len(third) != 4:
        return None, None
    day_first, month_first = _date(third, second, first), _date(third, first, second)
    if first.isdigit() and second.isdigit():
        return day_first, month_first
    return (
        day := day_first or month_first
    ), day  # A month's name tells nothing of the file's order.


def has_short_year(cell: str) -> bool:
    """Whether it is a date with a two-digit year, whose century and order are ambiguous."""
    first, second, third = _date_parts(cell)
    if len(third) != 2 or ("." in cell and len(first + second) < 4):  # 1.2.10 is a version.
        return False
    return bool(_date("2000", second, first) or _date("2000", first, second))


def date_by_format(cell: str, pattern: str) -> date | None:
    for text in (cell, _TIME.sub("", cell)):
        with suppress(ValueError):
            return datetime.strptime(text, pattern).date()
    return None


def _date_parts(cell: str) -> tuple[str, str, str]:
    match = _DATE.fullmatch(_TIME.sub("", cell)) if len(cell) < 80 else None
    # Three numbers with commas or spaces between them are a list.
    if not match or (match[2] in (",", " ", ", ") and (match[1] + match[3]).isdigit()):
        return "", "", ""
    return match[1], match[3], match[4]


def _date(year: str, month: str, day: str) -> date | None:
    try:
        return date(int(year), _MONTH_NUMBERS.get(month.lower()) or int(month), int(day))
    except ValueError:
        return None


def cell_text(value: Any) -> str:
    """Return text that reads back as the value. A list or a mapping is JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | Mapping):
        return json.dumps(json_value(value), ensure_ascii=False)
    if is_missing(value):
        return ""
    if isinstance(value, datetime) and value.utcoffset() == timedelta():
        return iso_text(value)
    if hasattr(value, "item"):
        value = value.item() if value.dtype.kind != "f" else CONVERTERS[Type.NUMBER](value)
    return spell_value(value) if isinstance(value, bool | float) else str(value)


def json_value(value: Any) -> Any:
    """Convert a value for `json.dumps`. What JSON has no type for becomes text."""
    if isinstance(value, float):  # NaN gives None.
        return value if isfinite(value) else {inf: "Infinity", -inf: "-Infinity"}.get(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if is_missing(value):
        return None
    return iso_text(value) if isinstance(value, date) else str(value)


def nests_deeper(value: Any, limit: int) -> bool:
    """Whether parsed JSON has more than `limit` levels of objects and arrays."""
    level = [value] if type(value) in (dict, list) else []
    for _ in range(limit):
        level = [
            item
            for holder in level
            for item in (holder.values() if type(holder) is dict else holder)
            if type(item) is dict or type(item) is list
        ]
    return bool(level)

"""Instants and times of day in PMML. As a date is, each is its ISO 8601 text, in one spelling."""

from collections.abc import Callable
from datetime import datetime, time

from ruleforge.exporters.pmml import dates
from ruleforge.exporters.pmml.arithmetic import calculate
from ruleforge.exporters.pmml.builder import (
    Apply,
    Constant,
    Fields,
    Term,
    compare,
    constant,
    number,
    present,
    replaced,
    when,
)
from ruleforge.language.types import Type

_MINUTES_A_DAY = 24 * 60
_MICROSECONDS_A_MINUTE = 60 * 10**6
# The groups are the sign, the hours and the minutes.
_OFFSET = r"^.{11}[0-9:.]+ ?(?:[Zz]|UTC)?([+-])([0-9]{2}):?([0-9]{2})?.*"
# Patterns and their replacements, after which a time has seconds, and six decimals or none.
_SPELLING = (
    ("^([0-9]):", "0$1:"),
    ("^(.{5})$", "$1:00"),
    (r"(\.[0-9]+)", r"$1\00000"),
    (r"(\.[0-9]{6})[0-9]+", "$1"),
    (r"\.000000", ""),
)


def _cut(fields: Fields, text: Term, pattern: str, replacement: str, kind: Type) -> Term:
    found = Apply("replace", (text, constant(pattern), constant(replacement)), Type.TEXT)
    return fields.derive(when(present(text), found), kind.value, kind)


def _joined(kind: Type, *pieces: Term | str) -> Term:
    return Apply("concat", tuple(constant(p) if isinstance(p, str) else p for p in pieces), kind)


def read_time(fields: Fields, text: Term) -> Term:
    spelt = text
    for pattern, replacement in _SPELLING:
        spelt = replaced(spelt, pattern, replacement)
    return fields.derive(when(present(text), spelt), "time", Type.TIME)


def read_timestamp(fields: Fields, text: Term) -> Term:
    """Return the instant in UTC, from text that may have an offset, or no time."""
    whole = _cut(fields, text, "^(.{10})$", "$1T00:00", Type.TEXT)
    clock = read_time(fields, _cut(fields, whole, "^.{11}([0-9:.]+).*", "$1", Type.TEXT))
    zoned = fields.share(when(present(whole), _joined(Type.TEXT, whole, "+00")))
    hours, minutes = (_cut(fields, zoned, _OFFSET, r, Type.NUMBER) for r in ("$1$2", r"$1\0$3"))
    offset = number("+", number("*", hours, 60), minutes)
    shift, rest = dates.divided(
        fields, number("-", _minutes(fields, clock), offset), _MINUTES_A_DAY
    )
    hour, minute = (dates.digits(fields, part, 2) for part in dates.divided(fields, rest, 60))
    day = fields.share(dates.FUNCTIONS["add_days"](fields, _day(fields, text), shift))
    seconds = replaced(clock, "^.{5}", "")
    return when(present(day), _joined(Type.TIMESTAMP, day, "T", *hour, ":", *minute, seconds, "Z"))


def _day(fields: Fields, value: Term) -> Term:
    return value if value.type is Type.DATE else _cut(fields, value, "^(.{10}).*", "$1", Type.DATE)


def _time(fields: Fields, value: Term) -> Term:
    return value if value.type is Type.TIME else _cut(fields, value, "^.{11}(.+)Z", "$1", Type.TIME)


def _part(fields: Fields, value: Term, group: int) -> Term:
    """Return the hour, the minute, the second or its decimals."""
    clock = _time(fields, value)
    return _cut(fields, clock, r"^(..):(..):(..)\.?(.*)", f"0${group}", Type.NUMBER)


def _minutes(fields: Fields, value: Term) -> Term:
    return number("+", number("*", _part(fields, value, 1), 60), _part(fields, value, 2))


def _microseconds(fields: Fields, value: Term) -> Term:
    """Return those since midnight."""
    if isinstance(value, Constant) and isinstance(clock := value.value, datetime | time):
        minutes = clock.hour * 60 + clock.minute
        return constant((minutes * 60 + clock.second) * 10**6 + clock.microsecond)
    seconds = number("+", number("*", _minutes(fields, value), 60), _part(fields, value, 3))
    return fields.share(number("+", number("*", seconds, 10**6), _part(fields, value, 4)))


def _gap(fields: Fields, start: Term, end: Term) -> Term:
    """Return the microseconds between two instants, as the nearest double."""
    days = (
        dates.days(fields, v if isinstance(v, Constant) else _day(fields, v)) for v in (end, start)
    )
    whole = number("*", number("-", *days), _MINUTES_A_DAY * _MICROSECONDS_A_MINUTE)
    rest = number("-", _microseconds(fields, end), _microseconds(fields, start))
    return fields.share(number("+", whole, rest), "gap")


def as_numbers(fields: Fields, left: Term, right: Term) -> tuple[Term, Term]:
    """Return two numbers that compare as the values do."""
    if left.type is Type.TIMESTAMP:
        return _gap(fields, right, left), constant(0)
    if left.type is Type.TIME:
        return _microseconds(fields, left), _microseconds(fields, right)
    if left.type is Type.DATE:
        return dates.days(fields, left), dates.days(fields, right)
    return left, right


def _of_day(name: str) -> Callable[..., Term]:
    return lambda fields, value, *_: dates.FUNCTIONS[name](fields, _day(fields, value))


def _shifted(name: str) -> Callable[..., Term]:
    def shifted(fields: Fields, value: Term, steps: Term) -> Term:
        day = fields.share(dates.FUNCTIONS[name](fields, _day(fields, value), steps))
        if value.type is Type.DATE:
            return day
        return when(present(day), _joined(Type.TIMESTAMP, day, "T", _time(fields, value), "Z"))

    return shifted


def _years_between(fields: Fields, start: Term, end: Term) -> Term:
    """The difference of the dates as numbers YYYYMMDD has the whole years before its last four."""
    gap = number("-", *(_cut(fields, _day(fields, v), "-", "", Type.NUMBER) for v in (end, start)))
    if start.type is Type.TIMESTAMP:  # The times of day count as less than one day.
        later = number("-", _microseconds(fields, end), _microseconds(fields, start))
        half = when(compare(later, "<", constant(0)), constant(-0.5), constant(0.5))
        gap = number("+", gap, when(compare(later, "=", constant(0)), constant(0), half))
    gap = fields.share(gap)
    ahead, back = (dates.divided(fields, n, 10**4)[0] for n in (gap, number("-", 0, gap)))
    return when(compare(gap, "<", constant(0)), number("-", 0, back), ahead)


# Of dates too. A zone is always UTC, since any other is refused.
FUNCTIONS: dict[str, Callable[..., Term]] = {
    **{name: _of_day(name) for name in ("year", "month", "day", "weekday")},
    **{name: _shifted(name) for name in ("add_days", "add_months")},
    "hour": lambda fields, value, *_: _part(fields, value, 1),
    "minute": lambda fields, value, *_: _part(fields, value, 2),
    "date": lambda fields, value, *_: _day(fields, value),
    "time": lambda fields, value, *_: _time(fields, value),
    "seconds_between": lambda fields, start, end: calculate(_gap(fields, start, end), "/", 1e6),
    "years_between": _years_between,
}

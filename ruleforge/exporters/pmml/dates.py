"""The calendar in PMML.

A date is its `YYYY-MM-DD` text, since pypmml takes every value of PMML's own type for missing.
"""

from collections.abc import Callable
from datetime import date

from ruleforge.exporters.pmml.builder import (
    Apply,
    Constant,
    Fields,
    Term,
    all_of,
    choose,
    compare,
    constant,
    floor,
    negative,
    number,
    present,
    replaced,
    when,
)
from ruleforge.language.types import Type

_DATE_PARTS = {"year": "$1", "month": "$2", "day": "$3"}
# `days` counts from 1 March of the year 0, where `date.toordinal` would give -305.
_DAYS_BEFORE_ORDINALS = 306


def without_time(text: Term) -> Term:
    return when(present(text), replaced(text, "^(.{10}).+", "$1"))


def _part(fields: Fields, day: Term, part: str) -> Term:
    digits = when(present(day), replaced(day, "(.+)-(.+)-(.+)", _DATE_PARTS[part]))
    return fields.derive(digits, part, Type.NUMBER)


def _parts(fields: Fields, day: Term) -> list[Term]:
    return [_part(fields, day, part) for part in _DATE_PARTS]


def _whole(fields: Fields, x: Term, divisor: int) -> Term:
    return floor(fields, number("/", x, divisor))


def divided(fields: Fields, x: Term, divisor: int) -> tuple[Term, Term]:
    """Return the quotient and the remainder of a whole number."""
    x = fields.share(x)
    quotient = fields.share(_whole(fields, x, divisor))
    return quotient, fields.share(number("-", x, number("*", quotient, divisor)))


def days(fields: Fields, day: Term) -> Term:
    """What `date.toordinal` gives, or missing."""
    if isinstance(day, Constant):
        return Constant(day.value.toordinal() if isinstance(day.value, date) else None, Type.NUMBER)
    return fields.share(when(present(day), _ordinal(fields, *_parts(fields, day))), "days")


def _ordinal(fields: Fields, year: Term, month: Term, day: Term) -> Term:
    """The month may be 13, for the January after."""
    # In years that begin in March, the leap day comes last and the months' lengths repeat.
    early = compare(month, "<", constant(3))
    year = fields.share(when(early, number("-", year, 1), year))
    month = when(early, number("+", month, 9), number("-", month, 3))
    leaps = _whole(fields, year, 4), negative(_whole(fields, year, 100)), _whole(fields, year, 400)
    to_month = _whole(fields, number("+", number("*", month, 153), 2), 5)
    return number("sum", number("*", year, 365), *leaps, to_month, day, -_DAYS_BEFORE_ORDINALS)


def _weekday(fields: Fields, day: Term) -> Term:
    # The first ordinal is a Monday.
    return number("+", number("modulo", number("-", days(fields, day), 1), 7), 1)


def digits(fields: Fields, whole: Term, width: int) -> list[Term]:
    """Return the last digits of a number as texts. Consumers differ in how they format one."""
    found: list[Term] = []
    for _ in range(width):
        whole, digit = divided(fields, whole, 10)
        found.insert(0, choose(digit, ((n, constant(str(n))) for n in range(10))))
    return found


def _spelt(fields: Fields, year: Term, month: Term, day: Term) -> Term:
    dash, parts = constant("-"), ((year, 4), (month, 2), (day, 2))
    pieces = [piece for part in parts for piece in (*digits(fields, *part), dash)]
    return Apply("concat", tuple(pieces[:-1]), Type.DATE)


def _reached(fields: Fields, start: Term, steps: Term, first: int, last: int) -> Term:
    """Return the sum, if the steps are whole and it is within the bounds."""
    end = fields.share(number("+", start, steps))
    within = compare(end, ">=", constant(first)), compare(end, "<=", constant(last))
    return fields.share(when(all_of([compare(steps, "=", floor(fields, steps)), *within]), end))


def _add_days(fields: Fields, day: Term, steps: Term) -> Term:
    """Undoes `_ordinal`, by quarters of a day, in which centuries and years are all as long."""
    end = _reached(fields, days(fields, day), steps, 1, date.max.toordinal())

    def split(count: Term, quarters: int) -> tuple[Term, Term]:
        whole, rest = divided(fields, number("+", number("*", count, 4), 3), quarters)
        return whole, _whole(fields, rest, 4)

    century, rest = split(number("+", end, _DAYS_BEFORE_ORDINALS - 1), 146097)
    year, rest = split(rest, 1461)
    month, rest = divided(fields, number("+", number("*", rest, 5), 2), 153)
    later, month = divided(fields, number("+", month, 2), 12)
    year = number("+", number("+", number("*", century, 100), year), later)
    parts = year, number("+", month, 1), number("+", _whole(fields, rest, 5), 1)
    return when(present(end), _spelt(fields, *parts))


def _add_months(fields: Fields, day: Term, steps: Term) -> Term:
    year, month, of_month = _parts(fields, day)
    start = number("+", number("*", year, 12), number("-", month, 1))
    end = _reached(fields, start, steps, 12, 12 * date.max.year + 11)
    year, before = divided(fields, end, 12)
    month, following = (fields.share(number("+", before, n)) for n in (1, 2))
    starts = (_ordinal(fields, year, m, constant(1)) for m in (following, month))
    kept = number("min", of_month, fields.share(number("-", *starts)))
    return when(present(end), _spelt(fields, year, month, kept))


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "year": lambda fields, day: _part(fields, day, "year"),
    "month": lambda fields, day: _part(fields, day, "month"),
    "day": lambda fields, day: _part(fields, day, "day"),
    "weekday": _weekday,
    "add_days": _add_days,
    "add_months": _add_months,
}

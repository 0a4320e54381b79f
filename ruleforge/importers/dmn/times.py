"""FEEL's dates, times and durations. Rules have no durations, so each must end as a number."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain

from ruleforge.importers.conditions import compare
from ruleforge.importers.dmn.syntax import Refusal, unsupported
from ruleforge.importers.dmn.values import (
    Duration,
    Shape,
    Term,
    Value,
    call,
    constant,
    literal,
    term,
)
from ruleforge.language import times, tree
from ruleforge.language.spelling import shorten, spell_value
from ruleforge.language.tree import Expr
from ruleforge.language.types import Type

_MONTHS = re.compile(r"(-?)P(?=\d)(?:(\d{1,9})Y)?(?:(\d{1,9})M)?", re.ASCII)
_SECONDS = re.compile(
    r"(-?)P(?=.)(?:(\d{1,9})D)?(?:T(?=\d)(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?)?", re.ASCII
)
_ZONED = re.compile(r"([\d-]+T[\d:]+)@(.+)")
_DAY = 86400
_WEEK = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_PARTS = dict.fromkeys(("year", "month", "day", "weekday"), Type.DATE)
_PARTS |= dict.fromkeys(("hour", "minute"), Type.TIME)


def from_text(text: str, function: str = "") -> Value:
    """Return what `function` makes of literal text, or without one what `@"text"` is."""
    if function in ("", "duration"):
        if match := _MONTHS.fullmatch(text):
            return _duration(match, (12, 1), "months")
        if match := _SECONDS.fullmatch(text):
            return _duration(match, (_DAY, 3600, 60, 1), "seconds")
    if function in ("", "date and time") and (match := _ZONED.fullmatch(text)):
        clock, zone = times.parse_timestamp(match[1]), times.zone_named(match[2])
        if clock and zone and 1 < clock.year < 9999:
            return replace(literal(clock.replace(tzinfo=zone).astimezone(UTC)), zone=match[2])
    readers = {"date": times.parse_date, "time": times.parse_time}
    for name, read in (readers | {"date and time": times.parse_timestamp}).items():
        if function in ("", name) and not re.search(r"\.\d{7}| ", text) and (found := read(text)):
            return literal(found)
    raise unsupported(f"the {function or 'literal'} {shorten(spell_value(text))}")


def _duration(match: re.Match[str], sizes: tuple[int, ...], unit: str) -> Duration:
    sign, *counts = match.groups()
    amount = sum(int(n or 0) * size for n, size in zip(counts, sizes, strict=True))
    if unit == "seconds" and amount % _DAY == 0:
        amount, unit = amount // _DAY, "days"
    return Duration(tree.Literal(float(-amount if sign else amount)), unit)


def _scaled(amount: Expr, factor: float) -> Expr:
    if isinstance(amount, tree.Literal) and isinstance(amount.value, float):
        return tree.Literal(amount.value * factor)
    if factor in (1, -1):
        return amount if factor == 1 else tree.Negate((amount,))
    return tree.Arithmetic((amount, tree.Literal(float(factor))), ("*",))


def _number(amount: Expr) -> Term:
    return Term(amount, Shape(Type.NUMBER), not isinstance(amount, tree.Literal))


def _whole(amount: Expr, unit: str) -> Expr:
    """Return the days or months by which an amount moves a date. It may have a fraction."""
    if _is_whole(amount):
        return amount
    down, up = (tree.Call((amount,), function) for function in ("floor", "ceil"))
    is_negative = tree.Compare((amount, tree.Literal(0.0)), ("<",))
    return down if unit == "days" else tree.Conditional((is_negative, up, down))


def _is_whole(amount: Expr) -> bool:
    match amount:
        case tree.Literal(float(value)):
            return value.is_integer()
        case tree.Call((_,), "floor" | "ceil" | "round"):
            return True
        case tree.Negate(operands) | tree.Arithmetic(operands, ("*",)):
            return all(map(_is_whole, operands))
    return False


def in_years(age: Value, bound: Value) -> tuple[Value, Value]:
    """Return an age and a lower bound of whole years as numbers, and other values as they are."""
    match age, bound:
        case Duration(years, "years"), Duration(tree.Literal(float(months)), "months"):
            if months > 0 and months % 12 == 0:
                return _number(years), literal(months / 12)
    return age, bound


def _in_months(duration: Duration) -> Duration:
    if duration.unit != "years":
        return duration
    return Duration(tree.Call(tree.children(duration.amount), "months_between"), "months")


def comparable(values: Sequence[Value]) -> Sequence[Value]:
    """Return durations as numbers of one unit, and any other values as they are."""
    durations = [value for value in values if isinstance(value, Duration)]
    if len(durations) < len(values):
        return values
    durations = [_in_months(duration) for duration in durations]
    units = {duration.unit for duration in durations}
    if units == {"days", "seconds"}:
        return [
            _number(_scaled(d.amount, _DAY) if d.unit == "days" else d.amount) for d in durations
        ]
    if len(units) > 1:
        raise unsupported("a comparison of months with days")
    return [_number(duration.amount) for duration in durations]


def is_temporal(value: Value) -> bool:
    kinds = (Type.DATE, Type.TIMESTAMP, Type.TIME)
    return isinstance(value, Duration) or term(value).shape.kind in kinds


def calculate(left: Value, operator: str, right: Value) -> Value:
    match left, operator, right:
        case Duration(), "/", Duration():
            a, b = (term(side).expr for side in comparable([left, right]))
            return _number(a if b == tree.Literal(1.0) else tree.Arithmetic((a, b), ("/",)))
        case (Duration(), "+", Term()) | (Term(), "*", Duration()):
            return calculate(right, operator, left)
        case Duration(tree.Literal(float(size)), unit), "*", Term():
            return Duration(_scaled(term(right, Type.NUMBER).expr, size), unit)
        case Term(), "+", Duration(tree.Call((start, end), "seconds_between")) if (
            left.zone and start == left.expr
        ):  # This is how FEEL puts an instant in a time zone.
            return Term(end, left.shape, zone=left.zone)
        case Term(), "+" | "-", Duration(amount, "days" | "months" as unit):
            if left.shape.kind is None:
                term(left, Type.DATE)
            step = _scaled(amount, -1) if operator == "-" else amount
            if left.shape.kind is Type.DATE:
                return call(f"add_{unit}", left.shape, left, _number(_whole(step, unit)))
            # A month later depends on the offset, which a timestamp does not keep.
            if (left.shape.kind, unit) == (Type.TIMESTAMP, "days") and _is_whole(step):
                return call("add_days", left.shape, left, _number(step))
        case Term(), "-", Term():
            kind = left.shape.unify(right.shape).kind
            if kind is Type.DATE:
                return Duration(tree.Arithmetic((left.expr, right.expr), ("-",)), "days")
            if kind is Type.TIMESTAMP:
                return Duration(tree.Call((right.expr, left.expr), "seconds_between"), "seconds")
    nouns = [v.shape.noun if isinstance(v, Term) else "a duration" for v in (left, right)]
    raise unsupported(f"this `{operator}` of {nouns[0]} and {nouns[1]}")


def has_part(value: Value, name: str) -> bool:
    """Whether `.name` reads a part of a time, and not an entry of a context."""
    return is_temporal(value) or (name in _PARTS and term(value).shape.usual is Type.DATE)


def part(value: Value, name: str) -> Term:
    if isinstance(value, Duration):
        if name == value.unit in ("days", "years"):
            return _number(value.amount)
        if (name, value.unit) == ("months", "years"):
            parts = (_in_months(value).amount, _scaled(value.amount, 12))
            return _number(tree.Arithmetic(parts, ("-",)))
        raise unsupported(f"`.{name}` of this duration")
    if term(value).zone and name in _PARTS:
        return _local(name, Type.NUMBER, term(value))
    if term(value).shape.kind is Type.TIMESTAMP:
        raise unsupported(f"the {name} of a date and time, which depends on its offset,")
    if name not in _PARTS:
        raise unsupported(f"`.{shorten(name)}` of {term(value).shape.noun}")
    return call(name, Type.NUMBER, term(value, _PARTS[name]), total=True)


def day_of_week(day: Value) -> Term:
    return Term(_day_name(part(day, "weekday").expr), Shape(Type.TEXT))


def _day_name(number: Expr) -> Expr:
    cases = ((compare(number, "=", float(n)), tree.Literal(day)) for n, day in enumerate(_WEEK, 1))
    return tree.Conditional((*chain.from_iterable(cases), tree.Missing()))


def weekdays(name: Term, options: Sequence[Value]) -> tuple[Term, list[Term]] | None:
    """Return a day's name and those that it is tested for as numbers, if it is a day's name."""
    match name.expr:
        case tree.Conditional((tree.Compare((number, _)), *_)) if name.expr == _day_name(number):
            if all(constant(option) in _WEEK for option in options):
                return _number(number), [literal(_WEEK.index(constant(o)) + 1.0) for o in options]
    return None


def _local(function: str, gives: Type, instant: Term) -> Term:
    return call(function, gives, instant, *[literal(instant.zone)] * (instant.zone != "UTC"))


def construct(function: str, *arguments: Value) -> Value:
    """Return a call of `date`, `time`, `date and time` or `duration`."""
    first, *others = values = [constant(argument) for argument in arguments]
    if isinstance(first, str) and not others:
        return from_text(first, function)
    match function, values:
        case "date", [float(year), float(month), float(day)]:
            return from_text(f"{year:04g}-{month:02g}-{day:02g}", function)
    match function, arguments, others:
        case "date", [Term() as instant], _ if instant.zone:
            return _local("date", Type.DATE, instant)
        case "date and time", _, [str(zone)] if times.zone_named(zone):  # This is Camunda's.
            return replace(term(arguments[0], Type.TIMESTAMP), zone=zone)
    kinds = {"date": Type.DATE, "time": Type.TIME, "date and time": Type.TIMESTAMP}
    if others or function not in kinds or isinstance(first, datetime):
        raise unsupported(f"`{function}` of these arguments")
    try:  # An undeclared input comes as text from JSON, and we read that text as the type.
        return term(arguments[0], kinds[function])
    except Refusal:
        raise unsupported(f"`{function}` of {term(arguments[0]).shape.noun}") from None

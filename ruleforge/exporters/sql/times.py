"""The functions of dates, instants and times of day in SQL."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING

from ruleforge.exporters.sql.arithmetic import calculate
from ruleforge.exporters.sql.builder import Binding, Builder, Term
from ruleforge.language import tree
from ruleforge.language.spelling import spell_value
from ruleforge.language.types import Type

if TYPE_CHECKING:
    from ruleforge.exporters.sql.expressions import Function, Translator

# PostgreSQL takes these for abbreviations, which have no summer time.
_ABBREVIATIONS = {"CET": "Paris", "MET": "Paris", "EET": "Athens", "WET": "Lisbon"}


def day_of(sql: Builder, instant: Term) -> Term:
    """Return the date in UTC."""
    return sql.fill("date of clock", sql.fill("wall clock", instant))


def time_of(sql: Builder, instant: Term) -> Term:
    """Return the time of day in UTC."""
    # SQLite's wall clock has no decimals, which its functions would round.
    clock = instant if sql.dialect.name == "sqlite" else sql.fill("wall clock", instant)
    return sql.fill("time of clock", clock)


def _is_instant(translator: Translator, node: tree.Call) -> bool:
    return translator.program.type_of(node.operands[0]) is Type.TIMESTAMP


def _part(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    sql, value, part = translator.sql, operands[0], node.function
    if not _is_instant(translator, node):
        return sql.fill(f"{part} of time" if part in ("hour", "minute") else part, value)
    zone = next((str(z.value) for z in node.operands[1:] if isinstance(z, tree.Literal)), "UTC")
    if zone == "UTC" and part == "time":
        return time_of(sql, value)
    if zone == "UTC":
        clock = sql.fill("wall clock", value)
    elif not sql.dialect.has("wall clock in zone"):
        construct = f"the time zone {spell_value(zone)}"
        raise translator.refuse(node.operands[1], construct, "it knows only UTC")
    elif sql.dialect.name == "postgres" and zone in _ABBREVIATIONS:
        hint = (
            f'it has no summer time there, so name a place, as in "Europe/{_ABBREVIATIONS[zone]}"'
        )
        raise translator.refuse(node.operands[1], f"the time zone {spell_value(zone)}", hint)
    else:
        local = sql.column(sql.fill("wall clock in zone", *operands), zone)
        clock = sql.column(sql.fill("within calendar", local), f"{zone} clock")
    return sql.fill(f"{part} of clock" if part in ("date", "time") else part, clock)


def _seconds_between(translator: Translator, _: tree.Call, operands: list[Term]) -> Term:
    sql, million = translator.sql, translator.number(1e6)
    return calculate(sql, sql.fill("microseconds", *operands), [("/", million)], True)


def _years_between(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    """The difference of the dates as numbers YYYYMMDD has the whole years before its last four."""
    sql, number = translator.sql, translator.number
    days = ends = [sql.shared(operand) for operand in operands]
    rest = []
    if _is_instant(translator, node):
        days = [sql.shared(day_of(sql, end), "day") for end in ends]
        start, end = (sql.shared(time_of(sql, end), "time") for end in ends)
        halves = [
            (sql.compare(end, sign, start), number(n)) for sign, n in ((">", 0.5), ("<", -0.5))
        ]
        rest = [("+", sql.case(halves, number(0.0)))]
    first, last = (_weighted(translator, day, year=1e4, month=100.0, day=1.0) for day in days)
    gap = sql.column(sql.chain(last, [("-", first), *rest], Binding.SUM), "gap")
    size = sql.chain(sql.fill("abs", gap), [("/", number(1e4))], Binding.PRODUCT)
    whole = sql.chain(sql.fill("floor", size), [("*", sql.fill("sign", gap))], Binding.PRODUCT)
    return sql.add([whole, number(0.0)])  # It is never -0.


def _weighted(translator: Translator, value: Term, /, **weights: float) -> Term:
    """Return the sum of a date's parts, each times its weight."""
    sql = translator.sql
    factors = ((part, [("*", translator.number(n))] * (n != 1)) for part, n in weights.items())
    return sql.add([sql.chain(sql.fill(p, value), rest, Binding.PRODUCT) for p, rest in factors])


def _shifted(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    """It is NULL unless the steps are whole, and stay within the years 1 to 9999."""
    sql, is_instant = translator.sql, _is_instant(translator, node)
    value, steps = (sql.shared(operand).double for operand in operands)
    day = sql.shared(day_of(sql, value), "day") if is_instant else value
    if node.function == "add_days":
        place = sql.fill("days", day, translator.constant(date.min, node))
        first, last = 0, (date.max - date.min).days
    else:
        place = _weighted(translator, day, year=12.0, month=1.0)
        first, last = 12 + 1, 12 * date.max.year + 12
    reached = sql.column(sql.add([place, steps]), "reached")
    fits = sql.all(
        sql.compare(steps, "=", sql.fill("floor", steps)),
        sql.compare(reached, ">=", Term(str(first))),
        sql.compare(reached, "<=", Term(str(last))),
    )
    moved = sql.fill(node.function, day, sql.column(sql.case([(fits, steps)]), "steps"))
    return sql.fill("instant", moved, time_of(sql, value)) if is_instant else moved


FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(("year", "month", "day", "weekday", "hour", "minute", "date", "time"), _part),
    "seconds_between": _seconds_between,
    "years_between": _years_between,
    "add_days": _shifted,
    "add_months": _shifted,
}

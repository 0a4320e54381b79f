"""ZEN's two kinds of dates: seconds from `date()`, and objects from `d()`. Both are in UTC."""

import re
from dataclasses import replace
from datetime import MAXYEAR, datetime, timedelta

from ruleforge.importers.zen.logic import both, call, either, flat_call, given, negate
from ruleforge.importers.zen.refusal import Refusal, inexpressible, quoted
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.shapes import BOOL, DATE, NUMBER, TEXT, TIME, TIMESTAMP, Shape
from ruleforge.importers.zen.values import Digits, Term, condition, literal, sound
from ruleforge.language import times, tree
from ruleforge.language.tree import Expr

_UNITS = {
    unit: name
    for name, units in {
        "second": "s second seconds",
        "minute": "m minute minutes",
        "hour": "h hour hours",
        "day": "d day days",
        "week": "w week weeks",
        "month": "M month months",
        "quarter": "q quarter quarters",
        "year": "y year years",
    }.items()
    for unit in units.split()
}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DURATION = re.compile(r"(\d{1,9}) *([a-zA-Z]+) *")
_FIELD = re.compile(r"%Y-%m-%d|%.?|[^%]+", re.DOTALL)
_GETTERS = ("year", "month", "day", "weekday", "hour", "minute")
_ORDERS = {"isBefore": "<", "isAfter": ">", "isSame": "="}
_ORDERS |= {"isSameOrBefore": "<=", "isSameOrAfter": ">="}
_DAYS_AHEAD = {"isYesterday": -1.0, "isToday": 0.0, "isTomorrow": 1.0}
_PARTS = {"year": "year", "monthOfYear": "month", "dayOfMonth": "day", "dayOfWeek": "weekday"}
_PARTS |= {"dayOfYear": "day_of_year", "weekOfYear": "week_of_year"}
_NAMES = {"monthString": "short_month_name", "weekdayString": "short_day_name"}
FUNCTIONS = ("d", "date", "time", "duration", "startOf", "endOf", *_PARTS, *_NAMES)
# By the letter after a % in a format.
_PADDED = {"m": "month", "d": "day", "H": "hour", "M": "minute"}
_WORDS = {"B": "month_name", "b": "short_month_name", "A": "day_name", "a": "short_day_name"}


def function(scope: Scope, name: str, arguments: list[Term]) -> Term:
    now = Term(tree.Name(scope.run.clock), Shape(TIMESTAMP))
    match name, arguments:
        case "d", []:
            return as_date(now)
        case "d", [Term(constant=str(zone))] if times.zone_named(zone):
            return replace(as_date(now), zone=zone)
        case "d", [value]:
            return as_date(value)
        case "d", _:
            raise inexpressible("reading a date in a time zone")
        case "duration", [Term(constant=str(text))]:
            units = _SECONDS | {"year": 31557600, "month": 2630016}
            return _whole(tree.Literal(sum(n * units[u] for n, u in _duration(text))))
        case "date", [value] if value.shape.kind == NUMBER:
            expr = value.expr if value.digits == Digits.WHOLE else call("truncate", value.expr)
            return _whole(expr, value)
        case "time", [value]:
            return _time(now if value.constant == "now" else value)
        case "startOf", [value, unit] if _unit(unit) != "quarter":
            seconds = function(scope, "date", [value])
            start = _start(call("unix_day", seconds.expr), _unit(unit))
            return _whole(call("unix_time", start), seconds)
        case "endOf", [value, unit] if _unit(unit) in ("day", "week", "month"):
            seconds = function(scope, "date", [value])
            start, step = _start(call("unix_day", seconds.expr), _unit(unit)), _unit(unit)
            after = _shift(Term(start, Shape(DATE)), _whole(tree.Literal(1.0)), step, False)
            last = tree.Arithmetic((call("unix_time", after.expr), tree.Literal(1.0)), ("-",))
            return _whole(last, seconds)
        case _, [value] if name in _NAMES:
            seconds = function(scope, "date", [value])
            expr = call(_NAMES[name], call("unix_day", seconds.expr))
            return Term(expr, Shape(TEXT), ok=seconds.ok)
        case _, [value] if name in _PARTS and value.shape.kind == NUMBER:
            match value.expr:
                case tree.Call((instant,), "unix_time"):
                    return _whole(call(_PARTS[name], instant), value)
            return _whole(call(_PARTS[name], call("unix_day", value.expr)), value)
        case _, [value] if name not in ("duration", "startOf", "endOf"):
            instant = _instant(now if value.constant == "now" else value)
            return _whole(call(_PARTS.get(name, "unix_time"), instant), value)
    raise inexpressible(f"this call of {name}")


def _whole(expr: Expr, *of: Term) -> Term:
    return Term(expr, Shape(NUMBER), digits=Digits.WHOLE, ok=sound(*of))


def _instant(value: Term) -> Expr:
    if isinstance(value.constant, str):
        if instant := times.parse_timestamp(value.constant):
            return tree.Literal(instant)
        raise Refusal(f"{quoted(value.constant)} is not an ISO 8601 date")
    if value.shape.kind == NUMBER or (value.shape.kind == TEXT and not value.shape.root.is_shown):
        raise inexpressible("making a date of a number, or of computed text,")
    if value.shape.kind != DATE:
        value.shape.require(TIMESTAMP)
    return value.expr


def _time(value: Term) -> Term:
    if isinstance(value.constant, str) and (clock := times.parse_time(value.constant)):
        return _whole(call("seconds_of_day", tree.Literal(clock)))
    if value.constant or {value.shape.kind, value.shape.guess} & {TIMESTAMP, DATE}:
        return _whole(call("seconds_of_day", call("time", _instant(value))), value)
    value.shape.require(TIME)
    return _whole(call("seconds_of_day", value.expr), value)


def as_date(value: Term) -> Term:
    """Return ZEN's date object, which is missing where it is invalid."""
    if value.shape.kind == DATE:
        return value
    return Term(_instant(value), Shape(DATE), value.nullable, ok=value.ok)


def is_date(value: Term) -> bool:
    return value.shape.kind == DATE or value.shape.is_date


def operand(value: Term) -> Term:
    """Return a date for a use at which a null fails, though an invalid date does not."""
    if value.shape.kind == DATE:
        return value
    return replace(as_date(value), nullable=False, ok=sound(value))


def extreme(name: str, days: Term) -> Term:
    """Return the `min` or `max` of dates, among which an invalid one comes first."""
    if not isinstance(days.expr, tree.ListExpr | tree.ListOf):
        raise inexpressible(f"the {name} of dates that are not written out")
    each = tree.Variable("instant")
    valid = tree.Comprehension((days.expr,), each.name, (each, given(each)))
    return Term(call(name, valid if name == "max" else days.expr), Shape(DATE), True, ok=days.ok)


def simplified(test: tree.Compare) -> Expr:
    """Compare instants in place of their whole seconds, where that is the same."""
    match test:
        case tree.Compare(
            (
                tree.Call((a,), "unix_time"),
                tree.Call((tree.Literal(datetime() as b),), "unix_time"),
            ),
            (operator,),
        ) if not b.microsecond and b.year < MAXYEAR:
            if operator in ("<=", ">"):
                b, operator = b + timedelta(seconds=1), {"<=": "<", ">": ">="}[operator]
            return tree.Compare((a, tree.Literal(b)), (operator,))
        case tree.Compare((tree.Call((a,), "seconds_of_day"), tree.Call((c,), "seconds_of_day"))):
            # Only the time of an instant has a fraction.
            is_whole = not isinstance(a, tree.Call) or test.operators in (("<",), (">=",))
            if is_whole and not isinstance(c, tree.Call):
                return tree.Compare((a, c), test.operators)
    return test


def clock_seconds(duration: str) -> float:
    """Return the seconds of a duration such as "1h 30m", and 0 if it has no part below a day."""
    parts = [(float(count), _UNITS.get(unit, "")) for count, unit in _DURATION.findall(duration)]
    sizes = [_SECONDS.get(unit, 0) for _, unit in parts]
    if _DURATION.sub("", duration) or not 0 < min(sizes, default=0) < _SECONDS["day"]:
        return 0
    return sum(count * _SECONDS[unit] for count, unit in parts)


def moved(day: Term) -> Term:
    """Return the date on which `add` or `sub` is called."""
    day = operand(day) if day.shape.is_date else day
    day.shape.require(DATE)
    return day


def _compared(a: Expr, operator: str, b: Expr, ahead: float) -> Expr:
    """Return `a < b` or the like, where `a` is first moved ahead by some seconds."""
    if not ahead:
        return tree.Compare((a, b), (operator,))
    if ahead > 0:
        a, b, operator = b, a, operator.translate(str.maketrans("<>", "><"))
    unit = next(size for size in (3600, 60, 1) if ahead % size == 0)
    seconds: Expr = tree.Literal(abs(ahead) / unit)
    seconds = tree.Arithmetic((seconds, tree.Literal(float(unit))), ("*",)) if unit > 1 else seconds
    return tree.Compare((call("seconds_between", b, a), seconds), (operator,))


def order(operator: str, a: Term, b: Term, ahead: float = 0) -> Term:
    """Return `a < b` or the like, by which an invalid date comes before all others."""

    def holds(operator: str) -> Expr:
        low, high = (a, b) if "<" in operator else (b, a)
        invalid = both(negate(low.present), *[high.present] * ("=" not in operator))
        return either(invalid, _compared(a.expr, operator, b.expr, ahead))

    against = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}[operator]
    is_total = not (a.nullable or b.nullable)
    return condition(holds(operator), holds(against), both(a.ok, b.ok), is_total)


def method(scope: Scope, name: str, day: Term, arguments: list[Term], ahead: float = 0) -> Term:
    day = operand(day) if day.shape.is_date else day
    if day.shape.kind not in ("", DATE):
        raise inexpressible(f"the method {name} of {day.shape.noun}")
    day.shape.require(DATE)
    ok = both(day.ok, *(argument.ok for argument in arguments))

    def part(function: str) -> Expr:
        return call(function, day.expr, *[tree.Literal(day.zone)] * bool(day.zone))

    def number(expr: Expr, nullable: bool = day.nullable) -> Term:
        return Term(expr, Shape(NUMBER), nullable, digits=Digits.WHOLE, ok=ok)

    match name, arguments:
        case _, [] if name in _GETTERS:
            return number(part(name))
        case "quarter", []:
            return number(call("ceil", _scaled(part("month"), "/", 3)))
        case "second", []:
            return number(call("mod", call("unix_time", day.expr), tree.Literal(60.0)))
        case "timestamp", []:
            return number(call("unix_milliseconds", day.expr))
        case "isValid", []:
            return Term(day.present, Shape(BOOL), ok=ok)
        case "tz", [Term(constant=str(zone))] if times.zone_named(zone):
            return replace(day, zone=zone)
        case "format", [Term(constant=str(pattern))] if "%" in pattern:
            text = flat_call("concat", *(_field(p, day) for p in _FIELD.findall(pattern)))
            text = call("coalesce", text, tree.Literal("Invalid date")) if day.nullable else text
            return Term(text, Shape(TEXT), ok=ok)
        case _ if day.zone:
            raise inexpressible(f"the method {name} in a time zone")
        case "dayOfYear" | "week", []:
            return number(part("week_of_year" if name == "week" else "day_of_year"))
        case "isLeapYear", []:
            return Term(part("is_leap_year"), Shape(BOOL), day.nullable, ok=ok)
        case _, [] if name in _DAYS_AHEAD:
            days = tree.Arithmetic((part("date"), call("date", tree.Name(scope.run.clock))), ("-",))
            test: Expr = tree.Compare((days, tree.Literal(_DAYS_AHEAD[name])), ("=",))
            return Term(test, Shape(BOOL), day.nullable, ok=ok)
        case _, [other, *unit] if name in _ORDERS and len(unit) < 2:
            other = as_date(other)
            a, b = (_coarse(side.expr, *map(_unit, unit)) for side in (day, other))
            test = _compared(a, _ORDERS[name], b, ahead)
            no = either(negate(day.present), negate(other.present), negate(test))
            return condition(test, no, ok, not (day.nullable or other.nullable))
        case "startOf", [unit_name]:
            start = _start(call("unix_day", call("unix_time", day.expr)), _unit(unit_name))
            return replace(day, expr=start)
        case "diff", [other]:
            other = as_date(other)
            expr = call(
                "truncate", _scaled(call("seconds_between", other.expr, day.expr), "*", 1000)
            )
            return number(expr, day.nullable or other.nullable)
        case "diff", [other, unit_name]:
            other = as_date(other)
            expr = _difference(other.expr, day.expr, _unit(unit_name))
            return number(expr, day.nullable or other.nullable)
        case "add" | "sub", [Term(constant=str(text))]:
            for count, unit_text in _duration(text):
                amount = replace(literal(count), digits=Digits.WHOLE)
                day = _shift(day, amount, unit_text, name == "sub")
            return day
        case "add" | "sub", [amount, unit_name]:
            return _shift(day, amount, _unit(unit_name), name == "sub")
    raise inexpressible(f"the method {name}")


def _field(code: str, day: Term) -> Expr:
    """Return the text for one part of a format."""
    of = (day.expr, *[tree.Literal(day.zone)] * bool(day.zone))
    if not code.startswith("%"):
        return tree.Literal(code)
    if code in ("%Y-%m-%d", "%F", "%Y"):
        return call("text", call("year" if code == "%Y" else "date", *of))
    if code[1:] in _PADDED:
        return call("padded", call(_PADDED[code[1:]], *of))
    if code[1:] in _WORDS:
        return call(_WORDS[code[1:]], call("date", *of))
    if code == "%S":
        return call("padded", call("mod", call("unix_time", day.expr), tree.Literal(60.0)))
    raise inexpressible(f"{quoted(code)} in a date's format")


def _unit(name: Term) -> str:
    if not isinstance(name.constant, str) or name.constant not in _UNITS:
        raise inexpressible("this unit of time")
    return _UNITS[name.constant]


def _duration(text: str) -> list[tuple[float, str]]:
    parts = _DURATION.findall(text)
    if _DURATION.sub("", text) or not parts or any(u[0] == "q" for _, u in parts):
        raise inexpressible(f"the duration {quoted(text)}")
    return [(float(count), _unit(literal(unit))) for count, unit in parts]


def _scaled(expr: Expr, operator: str, factor: int) -> Expr:
    if isinstance(expr, tree.Literal) and isinstance(expr.value, float) and operator == "*":
        return tree.Literal(expr.value * factor)
    scaled = tree.Arithmetic((expr, tree.Literal(float(factor))), (operator,))
    return expr if factor == 1 else scaled


def _coarse(instant: Expr, unit: str = "") -> Expr:
    """Return what orders instants to the nearest unit."""
    if unit in ("", "day", "year"):
        return call(unit.replace("day", "date"), instant) if unit else instant
    if unit in _MONTHS:
        return call("floor", _scaled(call("month_number", instant), "/", _MONTHS[unit]))
    if unit == "week":
        return call("start_of_week", call("date", instant))
    return call("floor", _scaled(call("unix_time", instant), "/", _SECONDS[unit]))


def _start(midnight: Expr, unit: str) -> Expr:
    if unit not in ("day", "week", *_MONTHS):
        raise inexpressible(f"the start of the {unit}")
    return midnight if unit == "day" else call(f"start_of_{unit}", midnight)


def _difference(start: Expr, end: Expr, unit: str) -> Expr:
    if unit in _SECONDS:
        return call("truncate", _scaled(call("seconds_between", start, end), "/", _SECONDS[unit]))
    months = call("months_between", start, end)
    return months if unit == "month" else call("truncate", _scaled(months, "/", _MONTHS[unit]))


def _shift(day: Term, amount: Term, unit: str, backwards: bool) -> Term:
    amount.shape.require(NUMBER)
    if unit in ("second", "minute", "hour"):
        raise inexpressible(f"moving a date by the {unit}, other than within a comparison,")
    if amount.digits != Digits.WHOLE:
        if unit not in _MONTHS:
            raise inexpressible(
                f"moving a date by {unit}s that the schema does not make an integer"
            )
        amount = replace(amount, expr=call("truncate", amount.expr))
    factor = _MONTHS.get(unit) or _SECONDS[unit] // 86400
    steps = _scaled(amount.expr, "*", -factor if backwards else factor)
    # A move by years from 29 February can give an invalid date.
    name = "add_years" if unit == "year" else "add_months" if unit in _MONTHS else "add_days"
    steps = _scaled(amount.expr, "*", -1 if backwards else 1) if unit == "year" else steps
    expr, ok = call(name, day.expr, steps), both(day.ok, sound(amount))
    return Term(expr, Shape(DATE), day.nullable or unit == "year", ok=ok)

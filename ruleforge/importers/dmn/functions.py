"""FEEL's built-in functions, as far as rules can express them."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from ruleforge.importers import patterns
from ruleforge.importers.dmn import logic, times
from ruleforge.importers.dmn.syntax import Refusal, unsupported
from ruleforge.importers.dmn.values import (
    Affix,
    Context,
    Duration,
    Shape,
    Term,
    Value,
    call,
    common_shape,
    constant,
    list_of,
    literal,
    single,
    term,
)
from ruleforge.language import tree
from ruleforge.language.builtins import PATTERN
from ruleforge.language.spelling import counted, short_name
from ruleforge.language.types import Type

_NUMBER, _TEXT, _BOOL = Type.NUMBER, Type.TEXT, Type.BOOL
# `scale` is 100 for two decimal places.
_ROUNDINGS = {
    "round_half_even": "if mod(x * scale, 1) = 0.5 then 2 * round(x * scale / 2) / scale "
    "else round(x * scale) / scale",
    "round_half_down": "(if x < 0 then floor(x * scale + 0.5) else ceil(x * scale - 0.5)) / scale",
    "round_half_up": "round(x * scale) / scale",
    "round_up": "(if x < 0 then floor(x * scale) else ceil(x * scale)) / scale",
    "round_down": "(if x < 0 then ceil(x * scale) else floor(x * scale)) / scale",
    "floor_to": "floor(x * scale) / scale",
    "ceil_to": "ceil(x * scale) / scale",
}
_MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
# The functions that a file defines for itself, by name: their parameters and their body.
HELPERS = {name: ("x scale", body) for name, body in _ROUNDINGS.items()} | {
    "months_between": (
        "a b",
        "12 * (year(b) - year(a)) + month(b) - month(a) "
        "+ (if a < b and day(a) > day(b) then -1 else if a > b and day(a) < day(b) then 1 else 0)",
    ),
    "month_name": (
        "d",
        "".join(f'if month(d) = {n} then "{m}" else ' for n, m in enumerate(_MONTH_NAMES, 1))
        + "missing",
    ),
    "day_of_year": ("d", "d - add_months(add_days(d, 1 - day(d)), 1 - month(d)) + 1"),
    "date_of": (
        "y m d",
        "if y = floor(y) and 1 <= m <= 12 "
        'and day(add_days(add_months(date("2000-01-01"), 12 * (y - 2000) + m - 1), d - 1)) = d '
        'then add_days(add_months(date("2000-01-01"), 12 * (y - 2000) + m - 1), d - 1) '
        "else missing",
    ),
}


class Host(Protocol):
    """What a function may add to the file."""

    inputs: dict[str, Shape]

    def warn(self, warning: str) -> None: ...
    def helper(self, name: str) -> None: ...
    def clock(self, name: str, kind: Type) -> Term: ...


def _plain(name: str, takes: Type, gives: Type, total: bool = True) -> Callable[..., Value]:
    return lambda _, *values: call(name, gives, *(term(v, takes) for v in values), total=total)


def _rounding(helper: str, whole: str, host: Host, n: Value, places: Value | None = None) -> Value:
    number, count = term(n, _NUMBER), 0.0 if places is None else constant(places)
    if whole and count == 0:
        return call(whole, _NUMBER, number, total=True)
    if not (isinstance(count, float) and count in range(-9, 10)):
        raise unsupported("rounding to anything but a literal of -9 to 9 places")
    if whole == "round" and count > 0:
        return call(whole, _NUMBER, number, literal(count), total=True)
    host.helper(helper)
    return call(helper, _NUMBER, number, literal(10.0**count), total=True)


def _items(values: Sequence[Value], kind: Type | None = None) -> Term:
    """Return the one list that was given, or else the list of the arguments."""
    is_list = len(values) == 1 and not isinstance(term(values[0]).shape.kind, Type)
    items = term(values[0] if is_list else list_of(values))
    items.shape.item().unify(Shape(kind))
    return items


def _count(_: Host, items: Value) -> Term:
    while isinstance(items, Context) and items.is_list:
        items = next(iter(items.entries.values()))
    term(items).shape.item()
    return Term(logic.size_of(term(items).expr), Shape(_NUMBER), term(items).nullable)


def _sum(host: Host, *values: Value) -> Value:
    items = _items(values, _NUMBER)
    total = call("sum", _NUMBER, items)
    if isinstance(items.expr, tree.ListOf | tree.ListExpr) and items.expr != tree.ListExpr(()):
        return total
    # In FEEL the sum of nothing is null.
    return logic.choice([_is_empty(host, items).holds], [literal(None), total])


def _is_empty(host: Host, items: Value) -> Term:
    size = _count(host, items)
    return logic.truth(tree.Compare((size.expr, tree.Literal(0.0)), ("=",)), size.nullable)


def _is_blank(_: Host, text: Value) -> Term:
    trimmed = call("trim", _TEXT, term(text, _TEXT))
    return logic.truth(tree.Compare((trimmed.expr, tree.Literal("")), ("=",)))


def _mean(host: Host, *values: Value) -> Term:
    items = _items(values, _NUMBER)
    parts = (call("sum", _NUMBER, items).expr, _count(host, items).expr)
    return Term(tree.Arithmetic(parts, ("/",)), Shape(_NUMBER))


def _extreme(name: str, _: Host, *values: Value) -> Term:
    terms = [single(value) for value in values] if values[1:] else [_items(values)]
    shape = common_shape(terms) if values[1:] else terms[0].shape.item()
    if shape.kind not in (Type.DATE, Type.TIMESTAMP, Type.TIME):
        Shape(_NUMBER).unify(shape)
    return call(name, shape, *terms, total=len(values) > 1)


def _any(_: Host, *values: Value) -> Term:
    items = _items(values, _BOOL)
    match items.expr:
        case tree.Comprehension((whole,), name, (tree.Compare((wanted, item), ("=",)),)):
            wanted, item = (item, wanted) if isinstance(item, tree.Literal) else (wanted, item)
            is_fixed = not any(getattr(node, "name", "") == name for node in tree.walk(wanted))
            if item == tree.Variable(name) and is_fixed:
                return logic.truth(tree.In((wanted, whole)))
    return call("any", _BOOL, items)


def _parity(rest: float, _: Host, number: Value) -> Term:
    remainder = call("mod", _NUMBER, term(number, _NUMBER), literal(2.0))
    return logic.truth(tree.Compare((remainder.expr, tree.Literal(rest)), ("=",)))


def _case(name: str, host: Host, text: Value) -> Term:
    host.warn(f"`{name}` maps one letter to one, where FEEL makes two of a few, such as ß and İ.")
    return call(name, _TEXT, term(text, _TEXT), total=True)


def _string(host: Host, value: Value) -> Term:
    kind = single(value).shape.kind
    if kind is _TEXT:
        return term(value)
    if kind not in (None, _NUMBER, _BOOL, Type.DATE):
        raise unsupported(f"`string` of {term(value).shape.noun}")
    if kind in (None, _NUMBER):
        host.warn("`text` writes a number in its shortest form, where an engine may keep zeros.")
    return call("text", _TEXT, term(value), total=True)


def _substring(_: Host, text: Value, start: Value, length: Value | None = None) -> Affix:
    match constant(start), length and constant(length):
        case 1.0, float(size):
            return Affix(term(text, _TEXT), "starts_with", size)
        case float(first), size if first < 0 and (length is None or size == -first):
            return Affix(term(text, _TEXT), "ends_with", -first)
    raise unsupported("the function substring")


def _matches(host: Host, text: Value, pattern: Value, flags: Value | None = None) -> Term:
    match constant(pattern), flags and constant(flags):
        case str(written), "i" if lowered := patterns.in_lower_case(written):
            host.warn(patterns.CASE_WARNING)
            lower = call("lower", _TEXT, term(text, _TEXT), total=True)
            return _matches(host, lower, literal(lowered))
    if flags is not None and constant(flags) != "":
        raise unsupported("`matches` with flags")
    if complaint := PATTERN.complaint(constant(pattern)):
        raise Refusal(complaint)
    return call("matches", _BOOL, term(text, _TEXT), term(pattern), total=True)


def _split(_: Host, text: Value, delimiter: Value) -> Term:
    pattern = constant(delimiter)
    if not (isinstance(pattern, str) and re.fullmatch(r"([^][\\.|?*+(){}^$]|\\\W)+", pattern)):
        raise unsupported("`split` at anything but literal text")
    separator = literal(re.sub(r"\\(\W)", r"\1", pattern))
    return call("split", Shape(Shape(_TEXT)), term(text, _TEXT), separator, total=True)


def _or_else(_: Host, value: Value, default: Value) -> Value:
    return logic.choice([logic.equal(value, literal(None)).holds], [default, value])


def _age(host: Host, start: Value, end: Value) -> Duration:
    host.helper("months_between")
    dates = (term(start, Type.DATE).expr, term(end, Type.DATE).expr)
    return Duration(tree.Call(dates, "years_between"), "years")


def _of_date(helper: str, gives: Type, host: Host, day: Value) -> Term:
    host.helper(helper)
    return call(helper, gives, term(day, Type.DATE), total=True)


def _date(host: Host, *values: Value) -> Value:
    if len(values) != 3 or None not in map(constant, values):
        return times.construct("date", *values)
    host.helper("date_of")
    return call("date_of", Type.DATE, *(term(value, _NUMBER) for value in values))


def _constructor(name: str) -> Callable[..., Value]:
    return lambda _, *values: times.construct(name, *values)


# By name, the parameters and the translation. `?` marks an optional one, and `*` a repeated one.
_FUNCTIONS: dict[str, tuple[str, Callable[..., Value]]] = {
    "not": ("negand", lambda _, value: logic.negation(value)),
    "abs": ("n", _plain("abs", _NUMBER, _NUMBER)),
    "sqrt": ("number", _plain("sqrt", _NUMBER, _NUMBER, False)),
    "log": ("number", _plain("ln", _NUMBER, _NUMBER, False)),
    "exp": ("number", _plain("exp", _NUMBER, _NUMBER)),
    "modulo": ("dividend divisor", _plain("mod", _NUMBER, _NUMBER, False)),
    "odd": ("number", partial(_parity, 1.0)),
    "even": ("number", partial(_parity, 0.0)),
    "floor": ("n scale?", partial(_rounding, "floor_to", "floor")),
    "ceiling": ("n scale?", partial(_rounding, "ceil_to", "ceil")),
    "decimal": ("n scale", partial(_rounding, "round_half_even", "")),
    "round half up": ("n scale?", partial(_rounding, "round_half_up", "round")),
    "round half down": ("n scale?", partial(_rounding, "round_half_down", "")),
    "round up": ("n scale?", partial(_rounding, "round_up", "")),
    "round down": ("n scale?", partial(_rounding, "round_down", "")),
    "string": ("from", _string),
    "substring": ("string start length?", _substring),
    "string length": ("string", _plain("length", _TEXT, _NUMBER)),
    "upper case": ("string", partial(_case, "upper")),
    "lower case": ("string", partial(_case, "lower")),
    "contains": ("string match", _plain("contains", _TEXT, _BOOL)),
    "starts with": ("string match", _plain("starts_with", _TEXT, _BOOL)),
    "ends with": ("string match", _plain("ends_with", _TEXT, _BOOL)),
    "matches": ("input pattern flags?", _matches),
    "split": ("string delimiter", _split),
    "list contains": ("list element", lambda _, items, value: logic.contained(value, items)),
    "count": ("list", _count),
    "sum": ("list*", _sum),
    "mean": ("list*", _mean),
    "min": ("list*", partial(_extreme, "min")),
    "max": ("list*", partial(_extreme, "max")),
    "all": ("list*", lambda _, *values: call("all", _BOOL, _items(values, _BOOL))),
    "any": ("list*", _any),
    "date": ("from*", _date),
    "time": ("from*", _constructor("time")),
    "date and time": ("from*", _constructor("date and time")),
    "duration": ("from", _constructor("duration")),
    "years and months duration": ("from to", _age),
    "day of week": ("date", lambda _, day: times.day_of_week(day)),
    "month of year": ("date", partial(_of_date, "month_name", _TEXT)),
    "day of year": ("date", partial(_of_date, "day_of_year", _NUMBER)),
    "today": ("", lambda host: host.clock("today", Type.DATE)),
    "now": ("", lambda host: host.clock("now", Type.TIMESTAMP)),
    # These are Camunda's.
    "is defined": ("value", lambda _, value: logic.compare(("!=",), value, literal(None))),
    "is empty": ("list", _is_empty),
    "is blank": ("string", _is_blank),
    "get or else": ("value default", _or_else),
    "trim": ("string", _plain("trim", _TEXT, _TEXT)),
}
NAMES = tuple(_FUNCTIONS)


def apply(host: Host, name: str, keys: Sequence[str], arguments: Sequence[Value]) -> Value:
    """Return a call of a built-in function. `keys` name the arguments, if they have names."""
    if name not in _FUNCTIONS:
        raise unsupported(f"the function {short_name(name)}")
    signature, translate = _FUNCTIONS[name]
    parameters = re.findall(r"\w+", signature)
    if keys:
        if sorted(keys) != sorted(parameters[: len(keys)]):
            raise unsupported(f"`{name}` with these names for its arguments")
        arguments = [arguments[keys.index(key)] for key in parameters[: len(keys)]]
    too_many = len(arguments) > len(parameters) and "*" not in signature
    if too_many or len(arguments) < len(parameters) - signature.count("?"):
        raise unsupported(f"`{name}` with {counted(len(arguments), 'argument')}")
    return translate(host, *arguments)

"""Reads the fields of a record. Every path takes its idea of a valid value from here."""

import numbers
import re
import reprlib
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from ruleforge.engine.errors import InputError
from ruleforge.language.spelling import listing, nearest, shorten, spell_name, spell_value
from ruleforge.language.tree import Input, Value
from ruleforge.language.vocabulary import Type

Record = Mapping[Any, Any]

_DATE_TEXT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[Tt ]\d.*)?", re.ASCII)
_ABSENT = object()


def check_record(record: object) -> None:
    # A row of a pandas frame is no Mapping, but reads like one.
    if not (hasattr(record, "keys") and hasattr(record, "get")):
        raise InputError(f"a record is a mapping of names to values, not {describe(record)}")


def fetch(record: Record, name: str) -> object:
    value = record.get(name, _ABSENT)
    if value is not _ABSENT:
        return value
    if name.isdecimal() and len(name) < 19 and name == str(int(name)):
        return record.get(int(name))  # A frame's default column labels are integers.
    head, dot, rest = name.partition(".")
    return descend(record.get(head), rest) if dot else None


def descend(value: object, path: str) -> object:
    for key in path.split("."):
        if not isinstance(value, Mapping):
            return None
        value = value.get(key)
    return value


def is_missing(value: object) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    if isinstance(value, Decimal):
        return value.is_nan()
    return (isinstance(value, float) or _numpy_kind(value) in ("f", "M")) and bool(value != value)


def _numpy_kind(value: object) -> str:
    """The dtype's letter if this is a NumPy scalar, found without importing NumPy."""
    if getattr(value, "shape", None) != ():
        return ""
    return getattr(getattr(value, "dtype", None), "kind", "")


def _as_number(value: Any) -> float | None:
    is_number = isinstance(value, float | int | Decimal | numbers.Real)
    if not is_number or isinstance(value, bool) or _numpy_kind(value) == "m":
        return None
    try:
        return float(value)
    except OverflowError:
        return None


def _as_text(value: Any) -> str | None:
    # str() would give the name of an enum's member, not its text.
    return str.__str__(value) if isinstance(value, str) else None


def _as_bool(value: Any) -> bool | None:
    return bool(value) if isinstance(value, bool) or _numpy_kind(value) == "b" else None


def _as_date(value: Any) -> date | None:
    if _numpy_kind(value) == "M":
        value = value.astype("datetime64[D]").item()
    try:
        if isinstance(value, date):
            return date(value.year, value.month, value.day)
        match = _DATE_TEXT.fullmatch(value) if isinstance(value, str) else None
        return date.fromisoformat(match[1]) if match else None
    except ValueError:
        return None


# Each gives the value as the engine holds it, or None if it is not of the type.
CONVERTERS: dict[Type, Callable[[Any], Value]] = {
    Type.NUMBER: _as_number,
    Type.BOOL: _as_bool,
    Type.DATE: _as_date,
    Type.TEXT: _as_text,
}
_WANTED = {Type.DATE: "a date (YYYY-MM-DD)", Type.BOOL: "a bool (true or false)"}


def read_input(field: Input, kind: Type, raw: object) -> Value:
    if is_missing(raw):
        if field.has("required"):
            raise required_error(field.name)
        return None
    value = CONVERTERS[kind](raw)
    if value is None:
        wanted = _WANTED.get(kind, kind.noun)
        raise InputError(f"{spell_name(field.name)} must be {wanted}, but is {describe(raw)}")
    if field.has("closed") and all(value != literal.value for literal in field.values):
        raise _unlisted_error(field, value)
    return value


def required_error(name: str) -> InputError:
    return InputError(f"{spell_name(name)} is required, but is missing")


def _unlisted_error(field: Input, value: Value) -> InputError:
    options = [spell_value(literal.value) for literal in field.values]
    near = nearest(spell_value(value), options) if isinstance(value, str) else None
    return InputError(
        f"{spell_name(field.name)} must be {listing(options, 'or')}, "
        f"but is {shorten(spell_value(value))}" + (f"; did you mean {near}?" if near else "")
    )


def describe(value: Any) -> str:
    """A value and what it is, for a message."""
    if isinstance(value, str):
        return f"the text {shorten(spell_value(value[:100]))}"
    if _as_bool(value) is not None:
        return f"the bool {spell_value(bool(value))}"
    if (number := _as_number(value)) is not None:
        return f"the number {spell_value(number)}"
    if isinstance(value, int):
        return "an integer too large for a 64-bit float"
    if (day := _as_date(value)) is not None:
        return f"the date {day}"
    return f"{shorten(reprlib.repr(value))} ({type(value).__name__})"

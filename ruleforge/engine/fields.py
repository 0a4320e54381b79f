"""Reads the fields of a record. Every path takes its idea of a valid value from here."""

import numbers
import re
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, TypeAlias

from ruleforge.errors import InputError
from ruleforge.language.numbers import from_decimal, is_long
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.language.times import iso_text, parse_time, parse_timestamp
from ruleforge.language.tree import Literal, Value
from ruleforge.language.types import Type

# A mapping, a dataclass, a named tuple or a Pydantic model.
Record: TypeAlias = Any
_RECORD_KINDS = "a mapping of names to values, a dataclass, a named tuple or a Pydantic model"

_DATE_TEXT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[Tt ]\d.*)?", re.ASCII)
_POINT_ZERO = re.compile(r"\.0\b")
_ABSENT = object()
_SCALARS = frozenset({type(None), str, float, int, bool})


@dataclass(frozen=True)
class Unreadable:
    """Stands for the value of a field that a record has in the wrong shape or spelling."""

    # The rest of a message that starts with the field's name.
    reason: str


def as_mapping(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a mapping, a dataclass, a named tuple or a Pydantic model, or else None."""
    kind = type(value)
    if kind in _SCALARS:
        return None
    # A row of a pandas frame is no Mapping, but reads like one.
    if kind is dict or (hasattr(kind, "keys") and hasattr(kind, "get")):
        mapping: Mapping[Any, Any] = value
        return mapping
    if isinstance(value, tuple):
        names = getattr(kind, "_fields", None)
    elif is_dataclass(kind) and kind is not Unreadable:
        names = [field.name for field in fields(kind)]
    elif hasattr(kind, "model_fields"):
        names = [*kind.model_fields, *getattr(kind, "model_computed_fields", ())]
    else:
        names = getattr(kind, "__fields__", None)  # Pydantic 1.
    return None if names is None else {name: getattr(value, name, None) for name in names}


def as_record(record: object) -> Mapping[Any, Any]:
    if (mapping := as_mapping(record)) is None:
        raise InputError(f"a record is {_RECORD_KINDS}, not {describe(record)}")
    return mapping


def fetch(record: Mapping[Any, Any], name: str, known: Collection[str] = ()) -> object:
    """Return a field's value, None, or an Unreadable. `known` keys are never misspellings."""
    value = record.get(name, _ABSENT)
    if value is not _ABSENT:
        return value
    if name.isdecimal() and len(name) < 19 and name == str(int(name)):
        return record.get(int(name))  # A frame's default column labels are integers.
    value = descend(record, name, known)
    return _misspelt(record, name, known, "") if value is None and "." in name else value


def descend(value: object, path: str, known: Collection[str] = (), parent: str = "") -> object:
    """Follow a dotted path through nested records. `parent` is the name of `value`."""
    for key in path.split("."):
        if (mapping := as_mapping(value)) is None:
            if is_missing(value) or parent in known:  # Such as `x`, beside an absent `x.1`.
                return None
            holder = spell_name(parent) if parent else "what holds it"
            return Unreadable(f"cannot be read: {holder} is {describe(value)}, not a record")
        prefix = parent and f"{parent}."
        if (value := mapping.get(key, _ABSENT)) is _ABSENT:
            return _misspelt(mapping, key, known, prefix)
        parent = prefix + key
    return value


def _misspelt(
    mapping: Mapping[Any, Any], key: str, known: Collection[str], prefix: str
) -> Unreadable | None:
    folded = key.casefold()
    for other in mapping.keys():  # noqa: SIM118 (A pandas row iterates over its values.)
        if isinstance(other, str) and other.casefold() == folded:
            name = prefix + other
            if name not in known and not any(each.startswith(f"{name}.") for each in known):
                return wrong_case(name)
    return None


def wrong_case(key: str) -> Unreadable:
    return Unreadable(f"is absent, but the record has {spell_name(key)}; case matters in names")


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
    if type(value) is float:
        return value
    is_number = isinstance(value, float | int | Decimal | numbers.Real)
    if not is_number or isinstance(value, bool) or (kind := _numpy_kind(value)) == "m":
        return None
    if isinstance(value, Decimal) and value.is_finite():
        return from_decimal(value)
    if kind == "f" and value.itemsize < 8:
        return float(str(value))  # A 32-bit float means its shortest decimal.
    if isinstance(value, int | numbers.Integral) and is_long(int(value)):
        return int(value)
    try:
        return float(value)
    except OverflowError:
        return None


def _as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return str.__str__(value)  # str() would give the name of an enum's member, not its text.
    return str(value) if _is_interval(value) else None


def _is_interval(value: object) -> bool:
    """Whether it is a range from `pd.cut`, found without importing pandas."""
    return type(value).__name__ == "Interval" and type(value).__module__.startswith("pandas")


def as_listed(cell: Any, listed: Sequence[Literal]) -> Any:
    """Return the declared value that spells a pandas interval, or else the cell itself.

    pandas prints (0, 10] as (0.0, 10.0] once a gap in its column has made the ends floats.
    """
    if not (listed and _is_interval(cell)):
        return cell
    text = _POINT_ZERO.sub("", str(cell))
    return next((v.value for v in listed if _POINT_ZERO.sub("", str(v.value)) == text), cell)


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


def _as_timestamp(value: Any) -> datetime | None:
    if isinstance(value, str):
        return parse_timestamp(value)
    if _numpy_kind(value) == "M":
        value = value.astype("datetime64[us]").item()
    try:
        if isinstance(value, datetime):
            # A subclass, such as that of pandas, may hold nanoseconds or a year past 9999.
            wall = datetime.combine(date(value.year, value.month, value.day), value.time(), UTC)
            return wall - offset if (offset := value.utcoffset()) else wall
        return datetime.combine(value, time(), UTC) if isinstance(value, date) else None
    except (OverflowError, ValueError):
        return None


def _as_time(value: Any) -> time | None:
    if isinstance(value, time) and value.tzinfo is None:
        return time(value.hour, value.minute, value.second, value.microsecond)
    return parse_time(value) if isinstance(value, str) else None


def as_items(value: Any) -> Sequence[Any] | None:
    """Return the items of a list, a tuple, a set or an array, or else None."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    is_array = hasattr(value, "dtype") and len(getattr(value, "shape", ())) > 0
    is_list = isinstance(value, list | tuple) and not hasattr(value, "_fields")
    return value if is_array or is_list else None


# Each gives the value as the engine holds it, or None if it is not of the type.
CONVERTERS: dict[Type, Callable[[Any], Value]] = {
    Type.NUMBER: _as_number,
    Type.BOOL: _as_bool,
    Type.DATE: _as_date,
    Type.TIMESTAMP: _as_timestamp,
    Type.TIME: _as_time,
    Type.TEXT: _as_text,
}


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
    if isinstance(value, time):
        return f"the time {iso_text(value)}"
    if (day := _as_date(value)) is not None:
        return f"the date {day}"
    return f"{shorten(reprlib.repr(value))} ({type(value).__name__})"

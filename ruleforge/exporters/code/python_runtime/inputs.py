"""Reads the inputs from a record, as `engine/inputs.py` does."""

from __future__ import annotations

import datetime
import decimal
import numbers
import re
from collections import abc
from typing import Any

from .errors import InputError, _describe, _listing, _missing_error, _spell
from .records import _ABSENT, _as_record, _case_error, _is_missing, _KnownNames, _numpy_kind
from .times import _parse_time, _parse_timestamp


class _Input:
    """A field of the record. `find` looks for it if no key has its very name.

    `rounded` are the floats that a long whole number in the rules would be rounded to. Within a
    list, `path` is the name by which a decision lists it as calculated.
    """

    # A value of exactly this class needs no converting.
    native: type | None = None
    wanted: str

    def __init__(
        self,
        name: str,
        required: bool = False,
        closed: list[Any] | None = None,
        missing: abc.Collection[Any] = (),
        rounded: abc.Collection[float] = (),
        find: abc.Callable[[Any, str, _KnownNames], object] | None = None,
        path: str | None = None,
    ) -> None:
        self.name, self.required, self.closed, self.find = name, required, closed, find
        self.marks, self.folded = frozenset(missing), name.casefold()
        self.rounded, self.path = frozenset(rounded), path or name
        self.ready = None if closed or missing or rounded else self.native

    def convert(self, raw: Any) -> Any:
        """The value as the rules take it, or None if it is of another type."""
        raise NotImplementedError

    def read(self, raw: object, calculated: set[str], tally: Any = None) -> Any:
        """`calculated` inputs reach arithmetic, and must fit a float. `tally` is for lists."""
        if raw is None or (type(raw) not in (int, str) and _is_missing(raw)):
            if self.required:
                raise _missing_error(self.name)
            return None
        name, value = self.name, self.convert(raw)
        if self.marks and (value in self.marks or (isinstance(raw, str) and raw in self.marks)):
            return self.read(None, calculated)
        if value is None:
            raise InputError(f"{name} must be {self.wanted}, but is {_describe(raw)}", name)
        if self.closed and value not in self.closed:
            options = _listing([_spell(option) for option in self.closed], "or")
            raise InputError(f"{name} must be {options}, but is {_spell(value)}", name)
        if type(value) is float and value in self.rounded:
            fault = "which has lost the digits that tell it from a number in the rules"
            raise InputError(f"{name} is the float {value!r}, {fault}; give it as an integer", name)
        if type(value) is int and self.path in calculated and float(value) != value:
            fault = "which has too many digits for the arithmetic that the rules do with it"
            raise InputError(f"{name} is {value}, {fault}", name)
        return value


class _NumberInput(_Input):
    native, wanted = float, "a number"

    def convert(self, raw: Any) -> float | None:
        """A whole number that is too long for a float is an int, and keeps its digits."""
        if type(raw) is int and -(2**53) < raw < 2**53:
            return float(raw)
        is_number = isinstance(raw, (float, decimal.Decimal, numbers.Real))
        if not is_number or isinstance(raw, bool) or _numpy_kind(raw) == "m":
            return None
        if _numpy_kind(raw) == "f" and raw.itemsize < 8:
            return float(str(raw))  # A 32-bit float means its shortest decimal.
        if isinstance(raw, decimal.Decimal) and 2**53 <= raw.copy_abs() < 2**100:
            return int(raw) if raw == int(raw) else float(raw)
        if isinstance(raw, numbers.Integral) and 2**53 <= abs(int(raw)) < 2**100:
            return int(raw)
        try:
            return float(raw)
        except OverflowError:
            return None


class _TextInput(_Input):
    native, wanted = str, "text"

    def convert(self, raw: Any) -> str | None:
        if isinstance(raw, str):
            return str.__str__(raw)  # str() would give the name of an enum's member, not its text.
        return str(raw) if _is_interval(raw) else None


class _IntervalInput(_TextInput):
    """pandas prints (0, 10] as (0.0, 10.0] once a gap in its column has made the ends floats."""

    point_zero = re.compile(r"\.0\b")

    def __init__(self, name: str, listed: list[str], **options: Any) -> None:
        super().__init__(name, **options)
        self.listed = {self.point_zero.sub("", text): text for text in reversed(listed)}

    def convert(self, raw: Any) -> str | None:
        if _is_interval(raw):
            return self.listed.get(self.point_zero.sub("", str(raw)), str(raw))
        return super().convert(raw)


class _UntypedInput(_TextInput):
    """The rules only ask whether it is missing."""

    def convert(self, raw: Any) -> str:
        return ""


class _BoolInput(_Input):
    native, wanted = bool, "a bool (true or false)"

    def convert(self, raw: Any) -> bool | None:
        return bool(raw) if isinstance(raw, bool) or _numpy_kind(raw) == "b" else None


class _DateInput(_Input):
    native, wanted = datetime.date, "a date (YYYY-MM-DD)"
    pattern = re.compile(r"(\d{4}-\d\d-\d\d)(?:[Tt ]\d.*)?", re.ASCII)

    def convert(self, raw: Any) -> datetime.date | None:
        try:
            if isinstance(raw, str):
                found = self.pattern.fullmatch(raw)
                return datetime.date.fromisoformat(found[1]) if found else None
            if _numpy_kind(raw) == "M":
                raw = raw.astype("datetime64[D]").item()
            if isinstance(raw, datetime.date):
                return datetime.date(raw.year, raw.month, raw.day)
        except ValueError:
            pass
        return None


class _TimestampInput(_Input):
    wanted = "a timestamp (such as 2026-05-04T10:00:00Z)"

    def convert(self, raw: Any) -> datetime.datetime | None:
        if isinstance(raw, str):
            return _parse_timestamp(raw)
        if _numpy_kind(raw) == "M":
            raw = raw.astype("datetime64[us]").item()
        plain, utc = datetime.datetime, datetime.timezone.utc
        try:
            if isinstance(raw, datetime.datetime):
                # A subclass, such as that of pandas, may hold nanoseconds.
                wall = plain.combine(plain.date(raw), plain.time(raw), utc)
                return wall - offset if (offset := raw.utcoffset()) else wall
        except (OverflowError, ValueError):
            return None
        return plain.combine(raw, datetime.time(), utc) if isinstance(raw, datetime.date) else None


class _TimeInput(_Input):
    wanted = "a time of day without a zone (such as 17:30)"

    def convert(self, raw: Any) -> datetime.time | None:
        if isinstance(raw, datetime.time) and raw.tzinfo is None:
            return datetime.time(raw.hour, raw.minute, raw.second, raw.microsecond)
        return _parse_time(raw) if isinstance(raw, str) else None


def _is_interval(value: object) -> bool:
    """Whether it is a range from `pd.cut`, found without importing pandas."""
    return type(value).__name__ == "Interval" and type(value).__module__.startswith("pandas")


class _Reader:
    """Reads some inputs, or the fields of a list's item."""

    def __init__(self, inputs: list[_Input], known: _KnownNames) -> None:
        self.inputs = [(field.name, field.ready, field) for field in inputs]
        self.known = known

    def read(self, record: Any, calculated: set[str], tally: Any = None) -> dict[str, Any]:
        if type(record) is not dict:
            record = _as_record(record)
        values, strays = {}, None
        for name, ready, field in self.inputs:
            raw = record.get(name, _ABSENT)
            if type(raw) is ready and raw == raw:
                values[name] = raw
                continue
            if raw is _ABSENT:
                raw = field.find(record, name, self.known) if field.find else None
                if raw is None:
                    strays = self.known.strays(record) if strays is None else strays
                    if field.folded in strays:
                        raise _case_error(name, strays[field.folded])
            values[name] = field.read(raw, calculated, tally)
        return values

"""The types of values: a row for each scalar type, lists, and the records that lists hold."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum
from typing import Self, TypeAlias, TypeGuard


class Type(StrEnum):
    """A scalar type, by its name in an `inputs` block."""

    # What messages call a value, whether `<` takes two, and the classes that hold one.
    noun: str
    ordered: bool
    classes: tuple[type, ...]

    NUMBER = "number", "a number", True, (float, int)
    TEXT = "text", "text", False, (str,)
    BOOL = "bool", "a bool", False, (bool,)
    DATE = "date", "a date", True, (date,)
    # Always held in UTC. To Python a datetime is also a date, so test for it first.
    TIMESTAMP = "timestamp", "a timestamp", True, (datetime,)
    TIME = "time", "a time of day", True, (time,)

    def __new__(
        cls, name: str, noun: str = "", ordered: bool = False, classes: tuple[type, ...] = ()
    ) -> Self:
        row = str.__new__(cls, name)
        row._value_, row.noun, row.ordered, row.classes = name, noun, ordered, classes
        return row


@dataclass(frozen=True)
class ListType:
    item: ValueType

    @property
    def noun(self) -> str:
        return "a list"

    def __str__(self) -> str:
        return f"[{self.item}]"


@dataclass(frozen=True)
class RecordType:
    """The items of one list input, held as dicts of all fields. Rules cannot make others."""

    # The name of that input, or the `field_path` of a list within its items.
    path: str
    fields: tuple[tuple[str, ValueType], ...]

    @property
    def noun(self) -> str:
        return "a record"

    def __str__(self) -> str:
        return f"{{ {'  '.join(f'{name}: {kind}' for name, kind in self.fields)} }}"


def field_path(path: str, field: str) -> str:
    """Return the name of a field of a list's items, such as `items[].price`."""
    return f"{path}[].{field}"


ValueType: TypeAlias = Type | ListType | RecordType
ORDERED = tuple(kind for kind in Type if kind.ordered)

TYPES_BY_CLASS = {holder: kind for kind in Type for holder in kind.classes}


def type_of(value: object) -> Type:
    """Return the type of a scalar that is not missing."""
    return next(TYPES_BY_CLASS[c] for c in type(value).__mro__ if c in TYPES_BY_CLASS)


def innermost(kind: ValueType) -> Type | RecordType:
    """Return the type itself or, for a list, that of its innermost items."""
    return innermost(kind.item) if isinstance(kind, ListType) else kind


def scalar_type(kind: ValueType) -> Type:
    """As `innermost`, for a type that holds no records."""
    found = innermost(kind)
    assert isinstance(found, Type)
    return found


def is_number(value: object) -> TypeGuard[float]:
    return type(value) in (float, int)

"""Reads a record's inputs as a ruleset declares them, or refuses the record."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from ruleforge.engine.fields import (
    CONVERTERS,
    Record,
    Unreadable,
    as_items,
    as_listed,
    as_mapping,
    describe,
    fetch,
    is_missing,
)
from ruleforge.errors import InputError
from ruleforge.language.number_flow import calculated_inputs, rounded_literals
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, nearest, shorten, spell_name, spell_value
from ruleforge.language.tree import Input, Value
from ruleforge.language.types import Type, field_path

_WANTED = {
    Type.DATE: "a date (YYYY-MM-DD)",
    Type.TIMESTAMP: "a timestamp (such as 2026-05-04T10:00:00Z)",
    Type.TIME: "a time of day without a zone (such as 17:30)",
    Type.BOOL: "a bool (true or false)",
}
_REQUIRED = "is required, but is missing"


class InputReader:
    """Reads and validates the inputs that the target decisions or lets depend on."""

    def __init__(self, program: Program, targets: Sequence[str]) -> None:
        self.program, self.targets = program, targets

    @cached_property
    def calculated(self) -> frozenset[str]:
        """The inputs that must fit a float, since there is arithmetic on them."""
        return calculated_inputs(self.program, self.targets)

    @cached_property
    def rounded(self) -> dict[str, frozenset[float]]:
        """By input, the floats that may be a long literal of the rules or a neighbour of it."""
        return rounded_literals(self.program)

    def read(self, field: Input, record: Record) -> Any:
        """The input's value, or None if it is missing. Raises InputError."""
        return self.convert(field, fetch(record, field.name, self.program.field_names))

    def convert(self, field: Input, raw: object) -> Any:
        """As `read`, for the value itself. A list becomes a tuple, and a record in it a dict."""
        try:
            return self._field(field, raw, [self.program.item_limit])
        except Fault as fault:
            message = f"{spell_name(field.name)}{fault.place} {fault.reason}"
            raise InputError(message, field=field.name) from None

    def _field(self, field: Input, raw: object, room: list[int]) -> Any:
        """`room` holds how many more items the input may have."""
        value = self.item(field, field.depth, raw, room)
        if value is None and field.has("required"):
            raise Fault(_REQUIRED)
        return value

    def item(self, field: Input, depth: int, raw: object, room: list[int]) -> Any:
        """Return a part of the input that has `depth` lists left in it. Raises Fault."""
        marks = self.program.missing_marks.get(field.name, ())
        if is_missing(raw) or (isinstance(raw, str) and raw in marks):
            if not depth and field.requires_records:
                raise Fault(_REQUIRED)
            return None
        if isinstance(raw, Unreadable):
            raise Fault(raw.reason)
        if depth:
            return self._list(field, raw, depth, room)
        return self._record(field, raw, room) if field.fields else self._scalar(field, raw)

    def _list(self, field: Input, raw: object, depth: int, room: list[int]) -> tuple[Any, ...]:
        if (items := as_items(raw)) is None:
            raise Fault(f"must be a list, but is {describe(raw)}")
        room[0] -= len(items)
        if room[0] < 0:
            raise Fault(f"has more items than the limit of {self.program.item_limit:,}")
        values: list[Any] = []
        try:
            for item in items:
                values.append(self.item(field, depth - 1, item, room))
        except Fault as fault:
            fault.place = f"[{len(values)}]{fault.place}"
            raise
        return tuple(values)

    def _record(self, field: Input, raw: object, room: list[int]) -> dict[str, Any]:
        if (mapping := as_mapping(raw)) is None:
            raise Fault(f"must be a record, but is {describe(raw)}")
        return {inner.name: self.member(field, inner.name, mapping, room) for inner in field.fields}

    def member(self, field: Input, name: str, item: Mapping[Any, Any], room: list[int]) -> Any:
        """Return one field of a list's item. Raises Fault."""
        raw = item.get(name)
        if raw is None:
            raw = fetch(item, name, [inner.name for inner in field.fields])
        try:
            return self._field(self.program.fields[field_path(field.name, name)], raw, room)
        except Fault as fault:
            fault.place = f".{spell_name(name)}{fault.place}"
            raise

    def _scalar(self, field: Input, raw: object) -> Value:
        program, name = self.program, field.name
        if name in program.untyped:
            return ""
        kind = program.scalar_types[name]
        value = CONVERTERS[kind](as_listed(raw, field.values))
        if value is None:
            raise Fault(f"must be {_WANTED.get(kind, kind.noun)}, but is {describe(raw)}")
        if value in program.missing_marks.get(name, ()):
            return None
        if field.has("closed") and all(value != literal.value for literal in field.values):
            raise Fault(_unlisted(field, value))
        if type(value) is int and float(value) != value and name in self.calculated:
            raise Fault(
                f"is {value}, which has too many digits for the arithmetic that the rules do "
                "with it; such a number can only be compared"
            )
        if type(value) is float and is_long(value) and value in self.rounded.get(name, ()):
            raise Fault(
                f"is the float {spell_value(value)}, which has lost the digits that tell it from "
                "a number in the rules; give it as an integer, which in a pandas column with "
                'gaps takes the dtype "Int64"'
            )
        return value


class Fault(Exception):
    """What is wrong with a value, on its way out to where the input's name is known."""

    def __init__(self, reason: str) -> None:
        # The place is within the input, as in `[2].price`.
        self.reason, self.place = reason, ""


def required_error(name: str) -> InputError:
    return InputError(f"{spell_name(name)} {_REQUIRED}", field=name)


def _unlisted(field: Input, value: Value) -> str:
    options = [spell_value(literal.value) for literal in field.values]
    near = nearest(spell_value(value), options) if isinstance(value, str) else None
    fault = f"must be {listing(options, 'or')}, but is {shorten(spell_value(value))}"
    return fault + (f"; did you mean {near}?" if near else "")

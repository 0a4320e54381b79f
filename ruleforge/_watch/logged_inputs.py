"""Picks from a record the inputs that were read, as JSON values that read back the same.

They are logged as they were sent, so that rules with other types or marks can be run on them.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, time
from typing import Any, NamedTuple

from ruleforge.engine.fields import (
    CONVERTERS,
    Record,
    Unreadable,
    as_items,
    as_listed,
    as_mapping,
    as_record,
    fetch,
    is_missing,
)
from ruleforge.engine.outcome import plain
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.times import iso_text
from ruleforge.language.types import Type

# Stands for a value that no rule looks into, such as a record that is only tested for missing.
_WITHHELD = "(not logged)"
_CONVERTERS = [CONVERTERS[kind] for kind in (Type.TEXT, Type.NUMBER, Type.BOOL, Type.TIMESTAMP)]


class Read(NamedTuple):
    """What is read of an input: how many levels of list, and which fields of their items."""

    depth: int
    fields: Shape
    values: tuple[tree.Literal, ...]


Shape = dict[str, Read]


def shape_of(program: Program, decisions: Iterable[str]) -> Shape:
    """Return what is read by those of the decisions that the program has."""
    return _shape(program.inputs(name for name in decisions if name in program.decisions))


def _shape(inputs: Iterable[tree.Input]) -> Shape:
    return {node.name: Read(node.depth, _shape(node.fields), node.values) for node in inputs}


def merged(first: Shape, second: Shape) -> Shape:
    """Return what either reads."""
    both = first | second
    for name in first.keys() & second.keys():
        a, b = first[name], second[name]
        if a != b:
            both[name] = Read(max(a.depth, b.depth), merged(a.fields, b.fields), a.values)
    return both


def picked(record: Record, shape: Shape) -> dict[str, Any]:
    """Return each input's value by its name. A missing one is None."""
    fields, values = as_record(record), {}
    for name, read in shape.items():
        try:
            values[name] = _value(fetch(fields, name), read, read.depth)
        except Exception:  # Only the shadow can have met this, and it must not cost the line.
            values[name] = _WITHHELD
    return values


def _value(raw: object, read: Read, depth: int) -> Any:
    if is_missing(raw) or isinstance(raw, Unreadable):
        return None
    if depth and (items := as_items(raw)) is not None:
        return [_value(item, read, depth - 1) for item in items]
    if read.fields and as_mapping(raw) is not None:
        return picked(raw, read.fields)
    if isinstance(raw, date | time):  # With its own offset, by which a date is read.
        return iso_text(raw)
    for convert in _CONVERTERS:
        if (value := convert(as_listed(raw, read.values))) is not None:
            return iso_text(value) if isinstance(value, date) else plain(value)
    return _WITHHELD

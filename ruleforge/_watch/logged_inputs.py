"""Picks from a record the inputs that were read, as JSON values that read back the same.

They are logged as they were sent, so that rules with other types or marks can be run on them.
"""

from collections.abc import Iterable
from datetime import date
from typing import Any

from ruleforge.engine.fields import CONVERTERS, Record, Unreadable, as_record, fetch, is_missing
from ruleforge.engine.outcome import jsonable, plain
from ruleforge.language.program import Program
from ruleforge.language.types import Type

# By name, what is read of each field.
Shape = dict[str, None]

# Stands for a value that no rule looks into, such as a record that is only tested for missing.
_WITHHELD = "(not logged)"
_CONVERTERS = [CONVERTERS[kind] for kind in (Type.TEXT, Type.NUMBER, Type.BOOL, Type.DATE)]


def shape_of(program: Program, decisions: Iterable[str]) -> Shape:
    """Return what is read by those of the decisions that the program has."""
    return dict.fromkeys(program.input_names(d for d in decisions if d in program.decisions))


def merged(first: Shape, second: Shape) -> Shape:
    return first | second


def picked(record: Record, shape: Shape) -> dict[str, Any]:
    """Return each input's value by its name. A missing one is None."""
    fields, values = as_record(record), {}
    for name in shape:
        try:
            values[name] = _scalar(fetch(fields, name))
        except Exception:  # Only the shadow can have met this, and it must not cost the line.
            values[name] = _WITHHELD
    return values


def _scalar(raw: object) -> Any:
    if is_missing(raw) or isinstance(raw, Unreadable):
        return None
    if isinstance(raw, date):
        return raw.isoformat()
    for convert in _CONVERTERS:
        if (value := convert(raw)) is not None:
            return jsonable(plain(value))
    return _WITHHELD

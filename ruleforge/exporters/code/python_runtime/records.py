"""Finds the fields of a record, as `engine/fields.py` does."""

from __future__ import annotations

import dataclasses
import decimal
from collections import abc
from typing import Any

from .errors import InputError, _describe

_ABSENT = object()


def _as_mapping(value: Any) -> Any:
    """The fields of a mapping, a dataclass, a named tuple or a Pydantic model, or else None."""
    kind = type(value)
    if kind is dict or (hasattr(kind, "keys") and hasattr(kind, "get")):
        return value
    if isinstance(value, tuple):
        names = getattr(kind, "_fields", None)
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif hasattr(kind, "model_fields"):
        names = [*kind.model_fields, *getattr(kind, "model_computed_fields", ())]
    else:
        names = getattr(kind, "__fields__", None)  # Pydantic 1.
    return None if names is None else {name: getattr(value, name, None) for name in names}


def _as_record(record: object) -> Any:
    mapping = _as_mapping(record)
    if mapping is None:
        kinds = "a mapping of names to values, a dataclass, a named tuple or a Pydantic model"
        raise InputError(f"a record is {kinds}, not {_describe(record)}")
    return mapping


class _KnownNames:
    """The names of the ruleset's inputs. No key that is one, or holds one, is a misspelling."""

    def __init__(self, names: abc.Iterable[str]) -> None:
        self.inputs = set(names)
        parents = {name[:at] for name in self.inputs for at, c in enumerate(name) if c == "."}
        self.paths = self.inputs | parents
        keys = self.inputs.union(*(name.split(".") for name in self.inputs))
        self.folded = {key.casefold() for key in keys}
        # Keys that need no second look. Records mostly repeat theirs, so most are learned.
        self.harmless: set[object] = set(self.paths)

    def strays(self, mapping: Any, prefix: str = "") -> dict[str, str]:
        """The names that the mapping's other keys spell, by the key in folded case."""
        keys, found = mapping.keys(), {}
        for key in keys if prefix or not self.harmless.issuperset(keys) else ():
            if isinstance(key, str) and key.casefold() in self.folded:
                if prefix + key not in self.paths:
                    found[key.casefold()] = prefix + key
            elif len(self.harmless) < len(self.paths) + 10_000 and len(str(key)) < 200:
                self.harmless.add(key)
        return found


def _case_error(name: str, stray: str) -> InputError:
    return InputError(f"{name} is absent, but the record has {stray}; case matters in names", name)


def _find_nested(record: Any, name: str, known: _KnownNames) -> object:
    value, prefix = record, ""
    for key in name.split("."):
        mapping = value if type(value) is dict else _as_mapping(value)
        if mapping is None:
            parent = prefix[:-1]
            if value is None or _is_missing(value) or parent in known.inputs:
                return None
            fault = f"{parent} is {_describe(value)}, not a record"
            raise InputError(f"{name} cannot be read: {fault}", name)
        value = mapping.get(key, _ABSENT)
        if value is _ABSENT:
            if stray := known.strays(mapping, prefix).get(key.casefold()):
                raise _case_error(name, stray)
            return None
        prefix += key + "."
    return value


def _find_numbered(record: Any, name: str, _: _KnownNames) -> object:
    """A frame's default column labels are integers."""
    return record.get(int(name))


def _is_missing(value: object) -> bool:
    if type(value).__name__ in ("NAType", "NaTType"):
        return True
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    return (isinstance(value, float) or _numpy_kind(value) in ("f", "M")) and bool(value != value)


def _numpy_kind(value: object) -> str:
    """The dtype's letter if this is a NumPy scalar, found without importing NumPy."""
    is_scalar = getattr(value, "shape", None) == ()
    return getattr(getattr(value, "dtype", None), "kind", "") if is_scalar else ""

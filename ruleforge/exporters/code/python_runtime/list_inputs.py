"""Reads lists and the records in them, as `engine/inputs.py` does.

Every error starts with its field's name, which for an item is "". So each level adds its place.
"""

from __future__ import annotations

from typing import Any

from .errors import InputError, _describe
from .inputs import _Input, _Reader
from .records import _as_mapping, _is_missing, _KnownNames


class _Tally:
    """Counts the items of one input, with those of the lists in it."""

    def __init__(self, limit: int) -> None:
        self.limit, self.items = limit, 0


class _ListInput(_Input):
    """`item` reads each item. Only the outermost list has a `limit`."""

    def __init__(self, name: str, item: _Input, limit: int = 0, **options: Any) -> None:
        super().__init__(name, **options)
        self.item, self.limit = item, limit

    def read(self, raw: Any, calculated: set[str], tally: Any = None) -> Any:
        if raw is None or _is_missing(raw) or (isinstance(raw, str) and raw in self.marks):
            return super().read(None, calculated)
        name, tally = self.name, tally or _Tally(self.limit)
        is_array = hasattr(raw, "dtype") and len(getattr(raw, "shape", ())) > 0
        is_list = isinstance(raw, (list, tuple, set, frozenset)) and not hasattr(raw, "_fields")
        if not (is_list or is_array):
            raise InputError(f"{name} must be a list, but is {_describe(raw)}", name)
        tally.items += len(raw)
        if tally.items > tally.limit:
            raise InputError(f"{name} has more items than the limit of {tally.limit:,}", name)
        values: list[Any] = []
        try:
            for item in sorted(raw, key=str) if isinstance(raw, (set, frozenset)) else raw:
                values.append(self.item.read(item, calculated, tally))
        except InputError as error:
            raise InputError(f"{name}[{len(values)}]{error}", name) from None
        return values


class _RecordInput(_Input):
    """An item of a list. The rules get a dict of all its fields."""

    def __init__(self, fields: list[_Input], **options: Any) -> None:
        super().__init__("", **options)
        self.reader = _Reader(fields, _KnownNames(field.name for field in fields))

    def read(self, raw: Any, calculated: set[str], tally: Any = None) -> Any:
        if (mapping := _as_mapping(raw)) is None:
            if raw is None or _is_missing(raw) or (isinstance(raw, str) and raw in self.marks):
                return super().read(None, calculated)
            raise InputError(f" must be a record, but is {_describe(raw)}")
        try:
            return self.reader.read(mapping, calculated, tally)
        except InputError as error:
            raise InputError(f".{error}") from None

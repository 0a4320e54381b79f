"""Finds the records in a JSON document, in each layout that APIs and pandas write."""

from collections.abc import Iterable
from typing import Any

from ruleforge.data.column_matching import fold
from ruleforge.data.formats.headers import find_header
from ruleforge.data.formats.source import Source
from ruleforge.data.tables import unique_names
from ruleforge.engine.fields import describe
from ruleforge.errors import DataError
from ruleforge.language.spelling import counted, listing, shorten, spell_name

_WRAPPERS = ("data", "records", "rows", "items", "results")
# The key for the labels of a pandas frame's rows, as pandas itself names it.
INDEX = "index"


def records_in(source: Source, document: Any, is_one: bool) -> tuple[list[Any], list[str]]:
    """Return the document's records, and notes on what was assumed. `is_one` makes it a record."""
    records, notes = document if isinstance(document, list) else [document], list[str]()
    if isinstance(document, dict) and not is_one:
        records, notes = _unwrapped(source, document)
    elif records and all(isinstance(row, list) for row in records):
        header = find_header(source, ((n, row, 0) for n, row in enumerate(records, 1)))
        records, notes = _named(source, header.names, records[header.body - 1 :]), header.notes
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise DataError(
                f"{source.name}: item {number} must be an object, but is {describe(record)}"
            )
    return records, notes


def _wanted(source: Source, keys: Iterable[str]) -> int:
    names = {fold(key) for key in keys}
    return sum(not names.isdisjoint(map(fold, (n, n.split(".")[0]))) for n in source.wanted)


def _unwrapped(source: Source, document: dict[str, Any]) -> tuple[list[Any], list[str]]:
    """The records of an object, and a note of what is passed over.

    An order with its items looks like a page of records with their count, so the rows are at
    the level that has more of the wanted names.
    """
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and {*map(type, rows)} <= {list}:
        return _labelled(_named(source, [*map(str, names)], rows), document.get(INDEX)), []
    for key, value in document.items():
        wraps = key in _WRAPPERS or len(document) == 1
        if wraps and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            others, name = [other for other in document if other != key], shorten(spell_name(key))
            outer, inner = _wanted(source, others), _wanted(source, set().union(*value))
            if outer > inner:
                return [document], []
            if outer == inner > 0:
                raise DataError(
                    f"{source.name} may be one record, or hold the records under {name}; "
                    "for one record give --format jsonl, or else save that list alone"
                )
            beside = listing([shorten(spell_name(other)) for other in others], most=4)
            note = f"Read the records under {name} in {source.name}, and passed over {beside}."
            return value, [note] if others else []
    return _from_grid(source, document), []


def _from_grid(source: Source, document: dict[str, Any]) -> list[Any]:
    """The records of an object of columns, or of rows. Any other object is one record."""
    parts = [dict(enumerate(v)) if isinstance(v, list) else v for v in document.values()]
    inner = parts[0].keys() if parts and isinstance(parts[0], dict) else {}.keys()
    if not inner or not all(isinstance(part, dict) and part.keys() == inner for part in parts):
        return [document]
    labels = [*map(str, inner)]
    across, down = _wanted(source, labels), _wanted(source, document)
    is_nested = any(n.partition(".")[2] in labels and n not in document for n in source.wanted)
    if all(map(str.isdigit, labels)) or (down > across and not is_nested):
        rows = [dict(zip(document, (part[row] for part in parts), strict=True)) for row in inner]
        return _labelled(rows, labels)
    if across > down or all(map(str.isdigit, document)):
        return _labelled(parts, [*document])
    return [document]


def _named(source: Source, names: list[str], rows: list[list[Any]]) -> list[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise DataError(
                f"{source.name}: row {number}: it has {counted(len(row), 'cell')}, "
                f"but the table has {counted(len(names), 'column')}"
            )
    keys = unique_names([name or f"column{place}" for place, name in enumerate(names, 1)])
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _labelled(records: list[Any], labels: Any) -> list[Any]:
    """Add the rows' labels as a last key, unless they are only whole numbers."""
    fits = isinstance(labels, list) and len(labels) == len(records)
    if not fits or all(str(label).isdigit() for label in labels) or INDEX in records[0]:
        return records
    return [record | {INDEX: label} for record, label in zip(records, labels, strict=True)]

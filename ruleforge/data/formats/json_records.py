"""JSON and JSON Lines. A field nested in an object is read by a dotted name."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from ruleforge.data.formats.source import Source
from ruleforge.data.tables import ABSENT, Batch, Broken, Field, Table, check_width, in_batches
from ruleforge.engine.errors import DataError
from ruleforge.engine.records import describe

Records = Callable[[], Iterator[tuple[int, Any]]]
_WRAPPERS = ("data", "records", "rows", "items", "results")


def starts_as_json(source: Source) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*"', "".join(islice(source.lines(), 5))) is not None


def read(source: Source) -> Table:
    """The text tells the two apart, since either is often saved under the other's suffix."""

    def lines() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(source.lines(), 1):
            if line.strip():
                yield number, _record(line)

    head = list(islice(filter(str.strip, source.lines()), 2))
    if not head:
        raise source.empty()
    if len(head) == 2 and all(line.lstrip().startswith("{") for line in head):
        return _table(source, lines)
    try:
        document = _records(_parse("".join(source.lines())))
    except ValueError as error:
        raise DataError(f"{source.name} is not JSON: {error}") from None
    for number, record in enumerate(document, 1):
        if not isinstance(record, dict):
            raise DataError(
                f"{source.name}: item {number} must be an object, but is {describe(record)}"
            )
    return _table(source, lambda: ((0, record) for record in document))


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("it nests too deep") from None


def _record(line: str) -> Any:
    try:
        record = _parse(line)
    except ValueError as error:
        return Broken(f"it is not JSON: {getattr(error, 'msg', error)}", line)
    return record if isinstance(record, dict) else Broken("it is not an object", line)


def _records(document: Any) -> list[Any]:
    """The records of an array, of an object around one, of an object of columns, or one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    for key, value in document.items():
        wraps = key in _WRAPPERS or len(document) == 1
        if wraps and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return value
    columns = [dict(enumerate(v)) if isinstance(v, list) else v for v in document.values()]
    rows = columns[0].keys() if columns and isinstance(columns[0], dict) else {}.keys()
    alike = all(isinstance(column, dict) and column.keys() == rows for column in columns)
    if rows and alike and all(str(row).isdigit() for row in rows):
        return [dict(zip(document, (c[row] for c in columns), strict=True)) for row in rows]
    return [document]


def _table(source: Source, records: Records) -> Table:
    # Any record may bring a new key, so the columns are known only after a pass over them all.
    kinds: defaultdict[tuple[str, ...], set[type]] = defaultdict(set)
    for _, record in records():
        _survey(record or {}, (), kinds)
        check_width(source.name, len(kinds))
    if not kinds:
        next(in_batches(source.name, [""], ((n, r) for n, r in records() if r != {}))).check()
        raise source.empty()
    places = {path[0]: None for path in kinds}
    headers, columns = list(places), {key: place for place, key in enumerate(places)}
    fields: dict[str, Field] = {}
    for (key, *path), held in kinds.items():
        held.discard(type(None))
        if dict not in held or len(held) > 1:
            name = ".".join((key, *path)).strip()
            if name in fields:
                raise DataError(f"{source.name} spells the field {name} in two ways; use one")
            fields[name] = Field(name, columns[key], ".".join(path), quoted=held == {str})
    fields.pop("", None)

    def cells(record: Any) -> list[Any]:
        return (
            record if isinstance(record, Broken) else [record.get(key, ABSENT) for key in headers]
        )

    def batches() -> Iterator[Batch]:
        return in_batches(source.name, headers, ((line, cells(r)) for line, r in records()))

    holds = [kinds[key,] for key in headers]
    return Table(source.name, headers, list(fields.values()), batches, source.notes, holds)


def _survey(record: dict[str, Any], above: tuple[str, ...], kinds: dict[Any, set[type]]) -> None:
    for key, value in record.items():
        kinds[(*above, key)].add(type(value))
        if type(value) is dict:
            _survey(value, (*above, key), kinds)

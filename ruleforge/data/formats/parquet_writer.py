"""Writes Parquet, with a type for each column that holds all its cells."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date, datetime
from itertools import chain
from numbers import Integral
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from ruleforge.data.arrow_cells import arrow_of
from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.pipeline import map_ahead
from ruleforge.data.writers import Batches, Column, Decided
from ruleforge.engine.fields import is_missing
from ruleforge.engine.outcome import plain
from ruleforge.engine.table.encoding import is_whole
from ruleforge.errors import DataError

# By the classes of a column's cells, the types to try. The last resort is text.
_TYPES: dict[frozenset[type], tuple[str, ...]] = {
    frozenset({bool}): ("bool",),
    frozenset({int}): ("int64", "uint64"),
    frozenset({float}): ("float64",),
    frozenset({int, float}): ("float64", "int64", "uint64"),
    frozenset({date}): ("date32",),
    frozenset({datetime}): ("timestamp[us]",),
}
# The whole numbers of which each type keeps every digit.
_WHOLE = {
    "float64": range(-(2**53), 2**53 + 1),
    "int64": range(-(2**63), 2**63),
    "uint64": range(2**64),
}


def write(file: BinaryIO, columns: list[Column], batches: Batches) -> None:
    from pyarrow.parquet import ParquetWriter  # It takes long to import.

    types, keys = [list(_TYPES.get(c.holds, ())) for c in columns], [c.key for c in columns]
    with ExitStack() as stack:
        if any(len(kinds) > 1 for kinds in types):
            batches = _narrowing(stack.enter_context(tempfile.TemporaryFile()), batches, types)
        parts = (pa.table([*map(_array, columns, b.columns, types)], keys) for b in batches)
        first = next(parts)
        writer = stack.enter_context(ParquetWriter(file, first.schema))
        for _ in map_ahead(writer.write_table, chain([first], parts), most=1):
            pass


def _array(column: Column, cells: pd.Series, kinds: list[str]) -> pa.Array:
    if isinstance(cells.dtype, pd.ArrowDtype) and not column.is_outcome:
        return arrow_of(cells)
    kind = pa.type_for_alias(kinds[0] if kinds else "string")
    values: Any = cells
    if not kinds and column.lists:
        values = [None if is_missing(items) else [*map(_text, items)] for items in cells.tolist()]
    elif not kinds and not isinstance(cells.dtype, pd.StringDtype):
        values = [*map(_text, cells.tolist())]
    elif cells.dtype == object:
        values = cells.tolist()
    try:
        return pa.array(values, pa.list_(kind) if column.lists else kind, from_pandas=True)
    except (pa.ArrowException, UnicodeError) as error:
        raise DataError(f"Parquet cannot hold the column {column.key}: {error}") from None


def _text(cell: Any) -> str | None:
    return cell if type(cell) is str else None if is_missing(cell) else cell_text(cell)


def _narrowing(spool: BinaryIO, batches: Batches, types: list[list[str]]) -> Iterator[Decided]:
    """Spool the batches, remove from `types` those that would round a number, and replay them."""
    open_places, count = [place for place, kinds in enumerate(types) if len(kinds) > 1], 0
    for batch in batches:
        for place in open_places:
            whole, are_all = _whole_numbers(batch.columns[place])
            types[place][:] = [
                kind
                for kind in types[place]
                if (kind == "float64" or are_all)
                and min(whole, default=0) in _WHOLE[kind]
                and max(whole, default=0) in _WHOLE[kind]
            ]
        pickle.dump(Decided(batch.columns), spool)
        count += 1
    spool.seek(0)
    for _ in range(count):
        yield pickle.load(spool)


def _whole_numbers(column: pd.Series) -> tuple[list[int], bool]:
    """Return whole numbers that include the column's extremes, and whether it has no others."""
    cells = (column.explode() if column.dtype == object else column).dropna()
    if cells.dtype.kind == "f":
        return [], bool(is_whole(cells.to_numpy(float)).all())
    numbers = [cells.min(), cells.max()] if cells.dtype.kind in "iu" and len(cells) else cells
    whole = [int(n) for n in map(plain, numbers) if isinstance(n, Integral)]
    return whole, len(whole) == len(numbers)

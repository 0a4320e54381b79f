"""Writes Parquet, with a type for each column that holds all its cells."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date, datetime, time
from itertools import chain
from numbers import Integral
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from ruleforge.data import tables
from ruleforge.data.arrow_cells import arrow_of
from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.pipeline import map_ahead
from ruleforge.data.writers import Batches, Column, Decided
from ruleforge.engine.fields import is_missing
from ruleforge.engine.outcome import plain
from ruleforge.engine.table.arrow import arrow_type
from ruleforge.engine.table.encoding import is_whole
from ruleforge.errors import DataError
from ruleforge.language.types import ListType, ValueType

# By the classes of a column's cells, the types to try. The last resort is text.
_TYPES: dict[frozenset[type], tuple[str, ...]] = {
    frozenset({bool}): ("bool",),
    frozenset({int}): ("int64", "uint64"),
    frozenset({float}): ("float64",),
    frozenset({int, float}): ("float64", "int64", "uint64"),
    frozenset({date}): ("date32",),
    frozenset({datetime}): ("timestamp[us]",),
    frozenset({date, datetime}): ("timestamp[us]",),
    frozenset({time}): ("time64[us]",),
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
        groups = _row_groups(parts)
        first = next(groups)
        writer = stack.enter_context(ParquetWriter(file, first.schema))
        for _ in map_ahead(writer.write_table, chain([first], groups), most=1):
            pass


def _row_groups(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Join batches, since a small row group takes longer to write, and more space, for each row."""
    held: list[pa.Table] = []
    for part in parts:
        held.append(part)
        if sum(each.nbytes for each in held) >= 2 * tables.BATCH_BYTES:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def _array(column: Column, cells: pd.Series, kinds: list[str]) -> pa.Array:
    if isinstance(cells.dtype, pd.ArrowDtype) and not column.is_outcome:
        return arrow_of(cells)
    scalar = pa.type_for_alias(kinds[0] if kinds else "string")
    kind = scalar if column.kind is None else arrow_type(column.kind, scalar)
    values: Any = cells.tolist() if cells.dtype == object else cells
    if not kinds and column.holds and not isinstance(cells.dtype, pd.StringDtype):
        values = [_texts(cell, column.kind) for cell in cells.tolist()]
    elif column.holds == {date, datetime}:  # A sheet's dates, of which some have a time.
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    elif not kinds and not column.is_outcome:
        values = [*map(_text, cells.tolist())]
    try:
        return pa.array(values, kind, from_pandas=True)
    except (pa.ArrowException, UnicodeError) as error:
        raise DataError(f"Parquet cannot hold the column {column.key}: {error}") from None


def _texts(cell: Any, kind: ValueType | None) -> Any:
    if isinstance(kind, ListType) and not is_missing(cell):
        return [_texts(item, kind.item) for item in cell]
    return _text(cell)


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
    cells = column.dropna()
    while cells.dtype.kind == "O" and any(map(pd.api.types.is_list_like, cells)):
        cells = cells.explode().dropna()
    if cells.dtype.kind == "f":
        return [], bool(is_whole(cells.to_numpy(float)).all())
    numbers = [cells.min(), cells.max()] if cells.dtype.kind in "iu" and len(cells) else cells
    whole = [int(n) for n in map(plain, numbers) if isinstance(n, Integral)]
    return whole, len(whole) == len(numbers)

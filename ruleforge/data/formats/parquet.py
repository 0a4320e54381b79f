"""Parquet. A field of a struct is read by a dotted name."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from typing import Any, BinaryIO

import pandas as pd

from ruleforge.data.extras import need
from ruleforge.data.formats.source import Source
from ruleforge.data.spellings import cell_text
from ruleforge.data.tables import Batch, Field, Table, batch_rows, unique_names
from ruleforge.data.writing import Batches, Column, converted
from ruleforge.engine.errors import DataError
from ruleforge.engine.records import is_missing
from ruleforge.language.vocabulary import Type


def read(source: Source) -> Table:
    arrow, parquet = (need(name, "Parquet files") for name in ("pyarrow", "pyarrow.parquet"))

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            # Without a buffer, or reading ahead, memory would grow with the row groups.
            with source.open() as file:
                yield parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        except (arrow.ArrowException, OSError) as error:
            raise DataError(f"{source.name} cannot be read as Parquet: {error}") from None

    def fields(name: str, column: int, path: tuple[str, ...], kind: Any) -> Iterator[Field]:
        if arrow.types.is_struct(kind):
            for inner in kind:
                yield from fields(name, column, (*path, inner.name), inner.type)
            return
        number = arrow.types.is_integer(kind) or arrow.types.is_floating(kind)
        yield Field(
            ".".join((name, *path)),
            column,
            ".".join(path),
            Type.NUMBER if number else None,
            quoted="string" in str(kind),
            unused=name.startswith("__index_level_"),  # Where pandas keeps a frame's index.
        )

    def series(column: Any, index: pd.Index) -> pd.Series:
        if getattr(column.type, "extension_name", "").startswith("pandas."):  # Stored as codes.
            column = arrow.array(
                [None if pd.isna(v) else str(v) for v in column.to_pandas()], "string"
            )
        column = column.dictionary_decode() if arrow.types.is_dictionary(column.type) else column
        return pd.Series(pd.arrays.ArrowExtensionArray(column), index)

    def batches() -> Iterator[Batch]:
        start = 1
        with opened() as file:
            empty = [arrow.RecordBatch.from_pylist([], schema)]
            parts = file.iter_batches(batch_rows(len(schema)), use_threads=False)
            for part in parts if file.metadata.num_rows else empty:
                index = pd.RangeIndex(start, start := start + len(part))
                yield Batch(source.name, index, [series(c, index) for c in part.columns])

    with opened() as file:
        schema = file.schema_arrow
    named = enumerate(zip(unique_names(schema.names), schema.types, strict=True))
    found = [f for place, (name, kind) in named if name for f in fields(name, place, (), kind)]
    return Table(source.name, schema.names, found, batches)


def write(file: BinaryIO, columns: list[Column], batches: Batches) -> None:
    arrow, parquet = (need(name, "Parquet files") for name in ("pyarrow", "pyarrow.parquet"))
    # A column of any other mix of cells is written as text.
    types = {
        frozenset({bool}): arrow.bool_(),
        frozenset({int}): arrow.int64(),
        frozenset({float}): arrow.float64(),
        frozenset({int, float}): arrow.float64(),
        frozenset({date}): arrow.date32(),
        frozenset({datetime}): arrow.timestamp("us"),
    }

    def array(column: Column, cells: pd.Series) -> Any:
        if isinstance(cells.dtype, pd.ArrowDtype):
            return arrow.array(cells)
        kind = types.get(column.holds)
        try:
            if column.lists:
                return arrow.array(cells.tolist(), arrow.list_(kind or arrow.string()))
            if kind is not None:
                return arrow.array(cells.tolist(), kind, from_pandas=True)
            texts = converted(cells, lambda cell: None if is_missing(cell) else cell_text(cell))
            return arrow.array(texts, arrow.string())
        except (arrow.ArrowException, OverflowError, UnicodeError) as error:
            raise DataError(f"Parquet cannot hold the column {column.key}: {error}") from None

    with ExitStack() as stack:
        writer = None
        for batch in batches:
            part = arrow.table([*map(array, columns, batch)], [column.key for column in columns])
            writer = writer or stack.enter_context(parquet.ParquetWriter(file, part.schema))
            writer.write_table(part)

"""Reads a Parquet file, or a folder of them. A field of a struct is read by a dotted name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ruleforge.data import tables
from ruleforge.data.arrow_cells import as_series
from ruleforge.data.formats.folders import partition_keys, parts_of
from ruleforge.data.formats.source import Source
from ruleforge.data.tables import Batch, Field, Table, batch_rows, unique_names
from ruleforge.engine.table.arrow import is_text
from ruleforge.errors import DataError
from ruleforge.language.types import Type

# A repeated text is stored once, so the size of rows that nest texts is known only once decoded.
_NESTED_STEP_ROWS = 1_000
# A column chunk no larger than this, and a few bytes a row, is a dictionary and its codes.
_DICTIONARY_BYTES = 2_000_000


def read(source: Source) -> Table:
    parts = parts_of(source)
    schemas, counts = [], []
    for part in parts:
        with _opened(part) as file:
            schemas.append(file.schema_arrow)
            counts.append(file.metadata.num_rows)
    schema = _common_schema(source, schemas)
    ranges = {} if parts[1:] else _range_index(schema, counts[0])
    keys = partition_keys(source, parts, schema.names)
    headers = [*schema.names, *keys, *ranges]
    types = [*schema.types, *(key.type for key in keys.values()), *[pa.int64()] * len(ranges)]

    def steps(most: int) -> Iterator[list[pa.Array]]:
        for place, part in enumerate(parts):
            for step in _steps(part, most):
                rows, columns = len(step), [*map(_decoded, step.columns)]
                if parts[1:]:
                    own = dict(zip(step.schema.names, columns, strict=True))
                    columns = [own.get(f.name, pa.nulls(rows)).cast(f.type) for f in schema]
                yield [*columns, *(pa.repeat(key[place], rows) for key in keys.values())]

    def gathered() -> Iterator[list[pa.Array]]:
        most, rows, size, held = batch_rows(len(headers)), 0, 0, []
        for step in filter(None, steps(most)):
            held.append(step)
            rows, size = rows + len(step[0]), size + sum(column.nbytes for column in step)
            if 2 * rows > most or 2 * size > tables.BATCH_BYTES:
                yield [*map(pa.concat_arrays, zip(*held, strict=True))] if held[1:] else step
                rows, size, held = 0, 0, []
        if held:
            yield [*map(pa.concat_arrays, zip(*held, strict=True))]
        elif not any(counts):
            yield [_decoded(pa.nulls(0, kind)) for kind in types[: len(headers) - len(ranges)]]

    def batches() -> Iterator[Batch]:
        start = 1
        for cells in gathered():
            index = pd.RangeIndex(start, start := start + max(map(len, cells), default=0))
            for labels in ranges.values():
                own = labels[index.start - 1 : index.stop - 1]
                cells.append(pa.array(np.arange(own.start, own.stop, own.step, dtype=np.int64)))
            columns = [as_series(column, index) for column in cells]
            yield Batch(source.name, index, columns, progress=(start - 1) / max(sum(counts), 1))

    named = enumerate(zip(unique_names(headers), types, strict=True))
    found = [f for place, (name, kind) in named if name for f in _fields(name, place, (), kind)]
    # A folder's name is text, whatever it spells.
    found = [replace(f, quoted=False) if f.name in keys else f for f in found]
    return Table(source.name, headers, found, batches)


@contextmanager
def _opened(source: Source, dictionaries: list[str] | None = None) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile  # It takes longer to import than a small CSV to read.

    try:
        # Without a buffer, or reading ahead, memory would grow with the row groups.
        # Nanoseconds, the default for Spark's INT96, wrap round after the year 2262.
        with source.open() as file:
            yield ParquetFile(
                file,
                read_dictionary=dictionaries,
                buffer_size=1 << 20,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
            )
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{source.name} cannot be read as Parquet: {error}") from None


def _fields(name: str, column: int, path: tuple[str, ...], kind: Any) -> Iterator[Field]:
    if pa.types.is_struct(kind):
        for inner in kind:
            if "." not in inner.name:  # A dotted name cannot reach it.
                yield from _fields(name, column, (*path, inner.name), inner.type)
        return
    number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    yield Field(
        ".".join((name, *path)),
        column,
        ".".join(path),
        Type.NUMBER if number else None,
        quoted=_has_texts(kind),
        unused=name.startswith("__index_level_"),  # Where pandas keeps a frame's index.
    )


def _has_texts(kind: pa.DataType) -> bool:
    return "string" in str(kind) or "binary" in str(kind)


def _steps(source: Source, most: int) -> Iterator[pa.RecordBatch]:
    """Yield a file's rows in steps that take about BATCH_BYTES at most, once they are decoded."""
    with _opened(source) as file:
        schema, metadata = file.schema_arrow, file.metadata
    texts = {f.name for f in schema if is_text(f.type) or pa.types.is_binary(f.type)}
    if any(field.type.num_fields and _has_texts(field.type) for field in schema):
        most = min(most, _NESTED_STEP_ROWS)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        most = min(
            most, ceil(tables.BATCH_BYTES * (group.num_rows or most) / (group.total_byte_size or 1))
        )
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.total_uncompressed_size > _DICTIONARY_BYTES + 3 * group.num_rows:
                texts.discard(chunk.path_in_schema)
    with _opened(source, sorted(texts)) as file:
        for step in file.iter_batches(most, use_threads=False):
            coded = [
                c for c in step.columns if pa.types.is_dictionary(c.type) and _has_texts(c.type)
            ]
            sizes = [pc.binary_length(column.dictionary) for column in coded]
            longest = sum(pc.max(size).as_py() or 0 for size in sizes)
            if longest * len(step) <= tables.BATCH_BYTES:
                yield step
                continue
            each = (s.take(c.indices).fill_null(0) for s, c in zip(sizes, coded, strict=True))
            marks = np.cumsum(sum(size.to_numpy() for size in each)) // tables.BATCH_BYTES
            for start, stop in pairwise([0, *np.flatnonzero(np.diff(marks)) + 1, len(step)]):
                yield step.slice(start, stop - start)


def _decoded(column: pa.Array) -> pa.Array:
    if getattr(column.type, "extension_name", "").startswith("pandas."):  # Stored as codes.
        return pa.array([None if pd.isna(v) else str(v) for v in column.to_pandas()], "string")
    if str(column.type) == "string_view":
        return column.cast(pa.string())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _common_schema(source: Source, schemas: list[pa.Schema]) -> pa.Schema:
    """Return all columns of the parts, each with a type that holds it in every part."""
    if not schemas[1:]:
        return schemas[0]
    decoded = [pa.schema((f.name, _decoded(pa.nulls(0, f.type)).type) for f in s) for s in schemas]
    try:
        return pa.unify_schemas(decoded, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(f"the files in {source.name} are not parts of one table: {error}") from None


def _range_index(schema: Any, rows: int) -> dict[str, range]:
    """An index of evenly spaced numbers, which pandas keeps in the metadata and in no column."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        labels, name = range(index["start"], index["stop"], index["step"]), index["name"]
    except (TypeError, KeyError, ValueError):  # There is none.
        return {}
    # Other programs keep the metadata as it was when they drop rows or add the column.
    if len(labels) != rows or name in schema.names or (name is None and labels == range(rows)):
        return {}
    return {"__index_level_0__" if name is None else str(name): labels}

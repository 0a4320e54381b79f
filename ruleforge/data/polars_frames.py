"""Reads and decides polars frames. Polars' own conversions would need pyarrow."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import pandas as pd
import polars as pl

from ruleforge.data.partitions import Job, Output
from ruleforge.data.spellings import cell_text
from ruleforge.data.tables import objects
from ruleforge.language.vocabulary import Type

_DTYPES = {float: pl.Float64, int: pl.Int64, str: pl.String, bool: pl.Boolean, date: pl.Date}


def to_pandas(frame: pl.DataFrame | pl.LazyFrame) -> pd.DataFrame:
    whole, fields = frame.lazy().collect(), _fields(frame)
    flat = whole.select(expr.alias(str(place)) for place, (expr, _) in enumerate(fields.values()))
    return pd.DataFrame(
        dict(zip(fields, map(_cells, flat), strict=True)), pd.RangeIndex(len(whole))
    )


def decide(job: Job, frame: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame | pl.LazyFrame:
    schema = {cell_text(output.label): _dtype(output) for output in job.outputs}
    fields = _fields(frame)
    opaque = [name for name, (_, dtype) in fields.items() if dtype in (pl.Object, pl.Null)]
    every = [*fields]
    names = [every[place] for place in job.columns_read(every, opaque)]
    # The rows' numbers go into messages, and keep the height where no input is read.
    row = "row" + "_" * max(map(len, frame.collect_schema()), default=0)
    numbered = _fields(frame := frame.with_row_index(row))
    inputs = (_narrowed(*numbered[name], job.program.types.get(name)) for name in names)
    read = frame.select(row, *(expr.alias(str(place)) for place, expr in enumerate(inputs)))
    run = job if isinstance(read, pl.LazyFrame) else job.run

    def answer(batch: pl.DataFrame) -> pl.DataFrame:
        rows, *columns = batch
        cells = dict(zip(names, map(_quick_cells, columns), strict=True))
        table = pd.DataFrame(cells, pd.RangeIndex(len(rows)), copy=False)
        answers = run(table.set_axis(pd.Index(rows.to_numpy()))).items()
        pairs = zip(schema.items(), answers, strict=True)
        return pl.DataFrame([_series(*field, column) for field, (_, column) in pairs])

    if isinstance(read, pl.DataFrame):
        return answer(read)
    # A filter or a selection of the answers cannot be made on the inputs.
    return read.map_batches(
        answer, schema=schema, streamable=True, predicate_pushdown=False, projection_pushdown=False
    )


def _fields(frame: pl.DataFrame | pl.LazyFrame) -> dict[str, tuple[pl.Expr, Any]]:
    """How to select each column and field of a struct, and its type, by its dotted name."""

    def leaves(name: str, expr: pl.Expr, dtype: Any) -> Iterator[tuple[str, tuple[pl.Expr, Any]]]:
        if dtype != pl.Struct:
            yield name, (expr, dtype)
            return
        for place, field in enumerate(dtype.fields):
            yield from leaves(f"{name}.{field.name}", expr.struct[place], field.dtype)

    # By place, since polars would take a name such as `*` or `^a$` for a pattern.
    columns = [
        (n, pl.nth(at), dtype) for at, (n, dtype) in enumerate(frame.collect_schema().items())
    ]
    found = dict(leaf for column in columns for leaf in leaves(*column))
    # As in a record, a name that is spelled with its dots goes before a nested one.
    return found | {name: (expr, dtype) for name, expr, dtype in columns if dtype != pl.Struct}


def _narrowed(expr: pl.Expr, dtype: Any, kind: Type | None) -> pl.Expr:
    """Conversions that the engine would make, and that polars makes without Python objects."""
    if kind is Type.NUMBER and dtype.is_integer():
        return expr.cast(pl.Float64)
    return expr.dt.date() if kind is Type.DATE and dtype == pl.Datetime else expr


def _quick_cells(column: pl.Series) -> pd.Series:
    return pd.Series(column.to_numpy()) if column.dtype == pl.Date else _cells(column)


def _cells(column: pl.Series) -> pd.Series:
    whole = column.dtype.is_integer() and "128" not in str(column.dtype)  # NumPy ends at 64 bits.
    if column.dtype.is_float() or (whole and not column.has_nulls()):
        return pd.Series(column.to_numpy())
    return objects(column.to_list(), pd.RangeIndex(len(column)))


def _dtype(output: Output) -> Any:
    return pl.List(_DTYPES[output.kind]) if output.lists else _DTYPES[output.kind]


def _series(name: str, dtype: Any, column: pd.Series) -> pl.Series:
    if dtype.is_numeric():
        return pl.Series(name, column.astype(float).to_numpy(), nan_to_null=True).cast(dtype)
    return pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), dtype)

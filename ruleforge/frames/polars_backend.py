"""Reads and decides polars frames."""

from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.tables import objects
from ruleforge.engine.table.arrow import column_of
from ruleforge.frames.partitions import Job, Output, fitted, widened
from ruleforge.language.types import Type


def to_pandas(frame: pl.DataFrame | pl.LazyFrame) -> pd.DataFrame:
    whole, fields = frame.lazy().collect(), fields_of(frame)
    flat = whole.select(expr.alias(str(place)) for place, (expr, _) in enumerate(fields.values()))
    return pd.DataFrame(
        dict(zip(fields, map(to_cells, flat), strict=True)), pd.RangeIndex(len(whole))
    )


def decide(job: Job, frame: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame | pl.LazyFrame:
    fields = fields_of(frame, job.program.untyped)
    opaque = [name for name, (_, dtype) in fields.items() if dtype in (pl.Object, pl.Null)]
    every = [*fields]
    names = [every[place] for place in job.columns_read(every, opaque)]
    # The rows' numbers go into messages, and keep the height where no input is read.
    row = "row" + "_" * max(map(len, frame.collect_schema()), default=0)
    numbered = fields_of(frame := frame.with_row_index(row), job.program.untyped)
    inputs = (_narrowed(*numbered[name], job.program.scalar_types.get(name)) for name in names)
    read = frame.select(row, *(expr.alias(str(place)) for place, expr in enumerate(inputs)))

    def answer(batch: pl.DataFrame) -> pl.DataFrame:
        rows, *columns = batch
        cells = dict(zip(names, map(_quick_cells, columns), strict=True))
        table = pd.DataFrame(cells, pd.RangeIndex(len(rows)), copy=False)
        table, outputs = table.set_axis(pd.Index(rows.to_numpy())), job.outputs
        if isinstance(read, pl.LazyFrame):
            answers = job(table)
        else:  # All rows are at hand, so a column's type can suit its long whole numbers.
            answers = job.run(table)
            outputs = [widened(output, answers[output.label]) for output in outputs]
            answers = fitted(answers, outputs, job.record_errors)
        return pl.DataFrame([_series(output, answers[output.label]) for output in outputs])

    if isinstance(read, pl.DataFrame):
        return answer(read)
    schema = pl.DataFrame([_series(output, pd.Series([])) for output in job.outputs]).schema
    # A filter or a selection of the answers cannot be made on the inputs.
    return read.map_batches(
        answer, schema=schema, streamable=True, predicate_pushdown=False, projection_pushdown=False
    )


def fields_of(
    frame: pl.DataFrame | pl.LazyFrame, untyped: Collection[str] = ()
) -> dict[str, tuple[pl.Expr, Any]]:
    """How to select each column and field of a struct, and its type, by its dotted name.

    A struct that is itself among the `untyped` inputs is true wherever it is present.
    """

    def leaves(name: str, expr: pl.Expr, dtype: Any) -> Iterator[tuple[str, tuple[pl.Expr, Any]]]:
        if dtype != pl.Struct:
            yield name, (expr, dtype)
            return
        if name in untyped:
            yield name, (pl.when(expr.is_not_null()).then(True), pl.Boolean)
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
    """Cast datetimes to dates in polars, which is faster than the engine's own conversion."""
    return expr.dt.date() if kind is Type.DATE and dtype == pl.Datetime else expr


def _quick_cells(column: pl.Series) -> pd.Series:
    if _is_whole(column) and column.has_nulls():
        filled, gaps = column.fill_null(0).to_numpy(), column.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(filled, gaps))
    is_shared = column.dtype in (pl.String, pl.Date, pl.Datetime, pl.Time)
    return column_of(column.to_arrow()) if is_shared else to_cells(column)


def to_cells(column: pl.Series) -> pd.Series:
    if column.dtype.is_float() or (_is_whole(column) and not column.has_nulls()):
        return pd.Series(column.to_numpy())
    if column.dtype in (pl.List, pl.Array) and "Int128" not in str(column.dtype):
        return column_of(column.to_arrow())
    return objects(column.to_list(), pd.RangeIndex(len(column)))


def _is_whole(column: pl.Series) -> bool:
    return column.dtype.is_integer() and "128" not in str(column.dtype)  # NumPy ends at 64 bits.


def _series(output: Output, column: pd.Series) -> pl.Series:
    if output.dtype is float:
        column = column.astype(float)
    return pl.Series(cell_text(output.label), pa.array(column, output.arrow_type, from_pandas=True))

"""Decides a Spark frame with one vectorised function, which is sent only the columns it reads."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import time
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions, types

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.column_matching import fold
from ruleforge.data.tables import objects
from ruleforge.engine.table.arrow import cells_of, column_of, is_list
from ruleforge.errors import DataError, RecordError
from ruleforge.frames.partitions import Job
from ruleforge.language.compared_texts import compared_texts
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.program import Program
from ruleforge.language.times import iso_text
from ruleforge.language.types import ListType, RecordType, Type, ValueType

_TYPES: dict[object, types.DataType] = {
    float: types.DoubleType(),
    int: types.LongType(),
    Decimal: types.DecimalType(38, 0),
    Type.TEXT: types.StringType(),
    Type.BOOL: types.BooleanType(),
    Type.DATE: types.DateType(),
    Type.TIMESTAMP: types.TimestampType(),
}
_MOMENTS = (types.DateType, types.TimestampType, types.TimestampNTZType)


@dataclass(frozen=True)
class _Leaf:
    """A column, or a field of a struct under its dotted name."""

    name: str
    # Its place in the frame, and then in each struct.
    path: tuple[int, ...]
    type: types.DataType


def decide(job: Job, frame: DataFrame) -> DataFrame:
    headers = frame.columns
    frame, leaves = flattened(frame, job.program.untyped)
    opaque = [leaf.name for leaf in leaves if isinstance(leaf.type, types.MapType | types.NullType)]
    read = [leaves[place] for place in job.columns_read([leaf.name for leaf in leaves], opaque)]
    arguments = [_argument(frame, leaf, job.program) for leaf in read]
    added = _new_names(job, headers)
    whole = "answers" + "_" * max(map(len, [*headers, *added]))
    if " collate " in frame.schema.simpleString():
        # Spark fails if the function directly follows a scan that has such a column, even one that
        # is not read. It cannot optimise a step away that adds an argument of this kind.
        frame = frame.select("*", functions.spark_partition_id().alias(f"{whole}_"))
        arguments.append(functions.col(f"{whole}_"))
    # The function needs an argument to tell the number of rows by.
    call = _function(job, [leaf.name for leaf in read])(*arguments or [functions.lit(0)])
    answers = (functions.col(whole)[f"c{place}"].alias(name) for place, name in enumerate(added))
    decided = frame.select("*", call.alias(whole)).select("*", *answers).drop(whole, f"{whole}_")
    return decided.toDF(*headers, *added) if _clash(headers) else decided


def flattened(frame: DataFrame, untyped: Collection[str]) -> tuple[DataFrame, list[_Leaf]]:
    """Return the frame, with names by which Spark can tell its columns apart, and its leaves."""
    if not hasattr(functions, "arrow_udf"):
        raise DataError("Spark frames need pyspark 4.1 or later; for an older one, export to SQL")
    headers = frame.columns
    # As in a record, a name that is spelled with its dots goes before a nested one.
    leaves = [*_leaves(frame.schema, untyped)]
    leaves = [leaf for leaf in leaves if not (leaf.path[1:] and leaf.name in headers)]
    return frame.toDF(*map(str, range(len(headers)))) if _clash(headers) else frame, leaves


def _function(job: Job, names: list[str]) -> Any:
    """Return an Arrow UDF from the named columns to a struct with a field for each output."""
    fields = {
        f"c{n}": replace(each, kind=_timeless(each.kind)) for n, each in enumerate(job.outputs)
    }
    schema = pa.schema((key, output.arrow_type) for key, output in fields.items())
    timed = [key for key, output in zip(fields, job.outputs, strict=True) if output != fields[key]]

    def answer(*arrays: Any) -> Any:
        cells = map(to_cells, arrays)
        table = pd.DataFrame(dict(zip(names, cells, strict=False)), range(len(arrays[0])))
        try:
            answers = job(table).set_axis(schema.names, axis=1)
        except RecordError as error:  # A row's place in a batch would tell nobody anything.
            raise type(error)(error.message) from None
        for key in timed:
            answers[key] = objects([*map(_times_as_text, answers[key])], answers.index)
        return pa.Table.from_pandas(answers, schema, nthreads=1).to_struct_array().combine_chunks()

    answer.__annotations__ = {"arrays": pa.Array, "return": pa.Array}  # Spark goes by these.
    result = types.StructType(
        [types.StructField(key, _type(each.kind, each.number)) for key, each in fields.items()]
    )
    function = functions.arrow_udf(answer, result)  # type: ignore[attr-defined]
    # Or Spark would move a filter on the answers below a join, and fail on rows that it drops.
    return function if job.record_errors else function.asNondeterministic()


def to_cells(array: Any) -> Any:
    kind = array.type
    if pa.types.is_map(kind) or not _is_valid(array):
        return objects(cells_of(array), pd.RangeIndex(len(array)))
    if is_list(kind) or pa.types.is_integer(kind) or pa.types.is_time(kind):
        return column_of(array)  # With a gap, integers would become floats.
    if pa.types.is_decimal(array.type):
        # Arrow's own cast to floats may miss the nearest.
        floats = array.cast(pa.string()).cast(pa.float64()).to_pandas()
        return array.to_pandas() if (floats.abs() >= EXACT_INTEGERS).any() else floats
    return array.to_pandas()


def _is_valid(array: Any) -> bool:
    """Spark's text may hold any bytes. As bytes, they make a bad row."""
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _new_names(job: Job, headers: Sequence[str]) -> list[str]:
    """The names of the answers' columns, which follow the frame's own."""
    if not job.probabilities:
        return [column.key for column in job.columns_after(headers)]
    taken, names = {*map(fold, headers)}, []
    for output in job.outputs:
        name = cell_text(output.label)
        while fold(name) in taken:
            name += "_probability"
        names.append(name)
        taken.add(fold(name))
    return names


def _clash(names: Sequence[str]) -> bool:
    """Whether some names differ only in case, so that Spark must select them by position."""
    return len({name.lower() for name in names}) < len(names)


def _leaves(
    struct: types.StructType, untyped: Collection[str], head: str = "", path: tuple[int, ...] = ()
) -> Iterator[_Leaf]:
    """Yield each column and nested field. A struct among the `untyped` inputs is a leaf too."""
    for place, field in enumerate(struct.fields):
        name, kind = head + field.name, field.dataType
        if name in untyped or not isinstance(kind, types.StructType):
            yield _Leaf(name, (*path, place), kind)
        if isinstance(kind, types.StructType):
            yield from _leaves(kind, untyped, f"{name}.", (*path, place))


def select(frame: DataFrame, leaf: _Leaf) -> Column:
    field: Any = frame.schema[leaf.path[0]]
    column = functions.col("`" + field.name.replace("`", "``") + "`")
    for place in leaf.path[1:]:
        struct = field.dataType
        if _clash(struct.fieldNames()):
            numbered = [types.StructField(str(n), each.dataType) for n, each in enumerate(struct)]
            column = column.cast(struct := types.StructType(numbered))
        field = struct[place]
        column = column[field.name]
    return column


def _argument(frame: DataFrame, leaf: _Leaf, program: Program) -> Column:
    """Select a leaf, with the engine's conversions done in Spark, which is faster."""
    column = select(frame, leaf)
    if leaf.name in program.untyped and not isinstance(leaf.type, types.FractionalType):
        return functions.when(column.isNotNull(), True)
    if is_padded(frame.schema, leaf):
        return unpadded(column.cast("string"), compared_texts(program)[leaf.name])
    if program.scalar_types.get(leaf.name) is Type.DATE and isinstance(leaf.type, _MOMENTS):
        # The day is that of the session's time zone. As text, one beyond 9999 is just a bad row.
        return column.cast("date").cast("string")
    return column


def is_padded(schema: types.StructType, leaf: _Leaf) -> bool:
    """Whether it is a CHAR(n). As a rule its type says STRING, and the true one is in a note."""
    declared = schema[leaf.path[0]].metadata.get("__CHAR_VARCHAR_TYPE_STRING")
    if declared is None:
        return isinstance(leaf.type, types.CharType)
    kind: Any = types.DataType.fromDDL(declared)
    for place in leaf.path[1:]:
        kind = kind[place].dataType
    return isinstance(kind, types.CharType)


def unpadded(column: Column, words: Collection[str]) -> Column:
    """Trim CHAR(n) padding, except from texts that the rules spell with their padding."""
    trimmed = functions.rtrim(column)
    padded = {word.rstrip(" "): word for word in sorted(words) if word.rstrip(" ") not in words}
    if not padded:
        return trimmed
    spellings = functions.create_map(*(functions.lit(t) for pair in padded.items() for t in pair))
    return functions.coalesce(functions.try_element_at(spellings, trimmed), trimmed)


def _type(kind: ValueType, number: type = float) -> types.DataType:
    if isinstance(kind, ListType):
        return types.ArrayType(_type(kind.item, number))
    if isinstance(kind, RecordType):
        return types.StructType([types.StructField(name, _type(of)) for name, of in kind.fields])
    return _TYPES[number if kind is Type.NUMBER else kind]


def _timeless(kind: ValueType) -> ValueType:
    """Return the type with text for each time of day, since Spark 4.1 has its own switched off."""
    if isinstance(kind, ListType):
        return ListType(_timeless(kind.item))
    if isinstance(kind, RecordType):
        return replace(kind, fields=tuple((name, _timeless(of)) for name, of in kind.fields))
    return Type.TEXT if kind is Type.TIME else kind


def _times_as_text(cell: Any) -> Any:
    if isinstance(cell, dict):
        return {name: _times_as_text(value) for name, value in cell.items()}
    if isinstance(cell, list):
        return [*map(_times_as_text, cell)]
    return iso_text(cell) if isinstance(cell, time) else cell

"""Between Arrow arrays, pandas columns and the cells that a record would hold."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ruleforge.language.types import ListType, RecordType, Type, ValueType

_TYPES = {
    Type.NUMBER: pa.float64(),
    Type.TEXT: pa.string(),
    Type.BOOL: pa.bool_(),
    Type.DATE: pa.date32(),
    Type.TIMESTAMP: pa.timestamp("us", "UTC"),
    Type.TIME: pa.time64("us"),
}
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def arrow_type(kind: ValueType, number: Any = None) -> Any:
    """Return the type for an outcome. Its numbers are floats, or outside records `number`."""
    if isinstance(kind, ListType):
        return pa.list_(arrow_type(kind.item, number))
    if isinstance(kind, RecordType):
        return pa.struct((name, arrow_type(inner)) for name, inner in kind.fields)
    return number if kind is Type.NUMBER and number is not None else _TYPES[kind]


def chunks_of(column: pd.Series) -> Any:
    """Return the chunked array that holds a column, or None if Arrow does not hold it."""
    array: Any = column.array
    return array.__arrow_array__() if isinstance(array, pd.arrays.ArrowExtensionArray) else None


def column_of(array: Any) -> pd.Series:
    """Return a column that shares the array's memory."""
    if pa.types.is_string_view(array.type):  # pandas does not know this type.
        array = array.cast(pa.large_string())
    return pd.Series(pd.arrays.ArrowExtensionArray(array), copy=False)


def is_list(kind: Any) -> bool:
    return isinstance(kind, _LISTS) and not pa.types.is_map(kind)


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def gaps(array: Any) -> Any:
    """Return the mask of an array's nulls."""
    return np.asarray(array.is_null()) if array.null_count else np.zeros(len(array), bool)


def filled(array: Any, value: int = 0) -> Any:
    """Return an array of integers or bools in NumPy, with the value for each null."""
    return np.asarray(array.fill_null(value) if array.null_count else array)


def struct_field(array: Any, path: list[str]) -> Any:
    """Return a field of nested structs, or None if they have none on that path."""
    for key in path:
        if not pa.types.is_struct(array.type) or (place := array.type.get_field_index(key)) < 0:
            return None
        array = pc.struct_field(array, [place])
    return array


def cells_of(array: Any) -> list[Any]:
    """As `to_pylist`, but maps are dicts, narrow floats stay narrow, and no cell fails."""
    kind = array.type
    if isinstance(array, pa.ChunkedArray):
        return [cell for chunk in array.chunks for cell in cells_of(chunk)]
    cells: Any
    if pa.types.is_map(kind):
        pairs = pa.list_(pa.struct([kind.key_field, kind.item_field]))
        cells = (dict(pair.values() for pair in row or ()) for row in cells_of(array.cast(pairs)))
    elif is_list(kind):
        items = iter(cells_of(array.flatten()))
        cells = ([*islice(items, length)] for length in filled(pc.list_value_length(array)))
    elif pa.types.is_struct(kind) and kind.num_fields:
        names, rows = [field.name for field in kind], zip(*map(cells_of, array.flatten()))  # noqa: B905
        cells = (dict(zip(names, row, strict=True)) for row in rows)
    elif pa.types.is_dictionary(kind):
        return cells_of(array.dictionary_decode())
    elif pa.types.is_floating(kind) and kind != pa.float64():
        cells = array.to_numpy(zero_copy_only=False)
    else:
        try:
            return list(array.to_pylist())
        except (OverflowError, ValueError):
            return [*map(_cell, array)]
    return [None if gap else cell for gap, cell in zip(gaps(array), cells, strict=True)]


def _cell(scalar: Any) -> Any:
    """Broken text becomes bytes, and a moment outside the calendar NumPy's. Both are refused."""
    try:
        return scalar.as_py()
    except UnicodeDecodeError as error:
        return error.object
    except (OverflowError, ValueError):
        return np.datetime64(scalar.value, getattr(scalar.type, "unit", "D"))

"""Takes a column of lists or of records apart, whether Arrow holds it or Python objects do."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, repeat
from operator import attrgetter, is_
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ruleforge.engine.fields import as_items, as_mapping, fetch, is_missing
from ruleforge.engine.table import arrow
from ruleforge.engine.table.encoding import Indexes, Mask, Objects

_ABSENT = object()
# Arrays of these keep their meaning in a pandas column.
_DTYPES = {*map(np.dtype, [*"?bhilBHILfdO", "M8[s]", "M8[ms]", "M8[us]", "M8[ns]"])}


class ListCells(NamedTuple):
    lengths: Indexes
    missing: Mask
    # The cells that are no lists.
    wrong: Mask
    # Gives the items of all lists but those of the mask, one after another.
    items: Callable[[Mask], pd.Series]


class RecordCells(NamedTuple):
    missing: Mask
    # The cells that are no records.
    wrong: Mask
    fields: dict[str, pd.Series]


def list_cells(column: pd.Series, marks: Collection[object]) -> ListCells:
    array = arrow.chunks_of(column)
    if array is not None and arrow.is_list(array.type):
        lengths = arrow.filled(pc.list_value_length(array)).astype(np.intp)

        def items(dropped: Mask) -> pd.Series:
            kept = array.filter(~dropped) if dropped.any() else array
            return arrow.column_of(pc.list_flatten(kept))

        return ListCells(lengths, arrow.gaps(array), np.zeros(len(array), bool), items)
    cells = _objects(column)
    plain = _are(cells, {list, tuple})
    arrays = np.flatnonzero(~plain)[_are(cells[~plain], {np.ndarray})]
    plain[arrays] = np.fromiter(map(attrgetter("ndim"), cells[arrays]), bool, len(arrays))
    missing, wrong = _convert_others(cells, plain, as_items, marks, ())
    lengths = np.fromiter(map(len, cells), np.intp, len(cells))
    return ListCells(lengths, missing, wrong, lambda gone: _chained(cells[~gone & (lengths > 0)]))


def _chained(lists: Objects) -> pd.Series:
    if {*map(type, lists)} == {np.ndarray}:
        (dtype, axes), *others = {*map(attrgetter("dtype", "ndim"), lists)}
        if not others and axes == 1 and dtype in _DTYPES:
            return pd.Series(np.concatenate(lists.tolist()), dtype=dtype, copy=False)
    return _column(np.fromiter(chain.from_iterable(lists), object))


def record_cells(column: pd.Series, names: Sequence[str], marks: Collection[object]) -> RecordCells:
    array = arrow.chunks_of(column)
    if array is not None and pa.types.is_struct(array.type):
        found = {name: _arrow_field(array, name) for name in names}
        if all(field is not None for field in found.values()):
            fields = {name: arrow.column_of(field) for name, field in found.items()}
            return RecordCells(arrow.gaps(array), np.zeros(len(array), bool), fields)
    cells = _objects(column)
    missing, wrong = _convert_others(cells, _are(cells, {dict}), as_mapping, marks, {})
    records = cells.tolist()
    return RecordCells(missing, wrong, {name: _field(records, name, names) for name in names})


def _arrow_field(array: Any, name: str) -> Any:
    """Return a field of the structs, or None if only `fetch` can tell what each has for it."""
    for path in ([name], name.split(".")):
        if (field := arrow.struct_field(array, path)) is not None:
            return field
    heads = {field.name.partition(".")[0].casefold() for field in array.type}
    return None if name.partition(".")[0].casefold() in heads else pa.nulls(len(array))


def _field(records: list[Any], name: str, known: Collection[str]) -> pd.Series:
    try:
        cells = np.fromiter(map(dict.get, records, repeat(name), repeat(_ABSENT)), object)
    except TypeError:  # Some are other mappings.
        cells = np.full(len(records), _ABSENT)
    absent = np.flatnonzero(_mask(map(is_, cells, repeat(_ABSENT))))
    holders = map(records.__getitem__, absent.tolist())
    cells[absent] = np.fromiter(map(fetch, holders, repeat(name), repeat(known)), object)
    return _column(cells)


def _convert_others(
    cells: Objects,
    plain: Mask,
    convert: Callable[[Any], Any],
    marks: Collection[object],
    empty: Any,
) -> tuple[Mask, Mask]:
    """Convert the cells that are not plain, in place. Return the missing ones and the wrong ones.

    Both of those become `empty`.
    """
    missing, wrong = np.zeros((2, len(cells)), bool)
    others = np.flatnonzero(~plain)
    missing[others] = _mask(map(is_, cells[others], repeat(None)))
    others = others[~missing[others]]
    missing[others] = [c in marks if isinstance(c, str) else is_missing(c) for c in cells[others]]
    others = others[~missing[others]]
    cells[others] = np.fromiter(map(convert, cells[others]), object)
    wrong[others] = _mask(map(is_, cells[others], repeat(None)))
    cells[missing | wrong] = np.fromiter([empty], object)
    return missing, wrong


def _objects(column: pd.Series) -> Objects:
    """Return a column's cells in a new array."""
    if (array := arrow.chunks_of(column)) is not None:
        return np.fromiter(arrow.cells_of(array), object)
    return column.to_numpy(object, copy=True)


def _column(cells: Objects) -> pd.Series:
    return pd.Series(cells, dtype=object, copy=False)


def _are(cells: Objects, classes: set[type]) -> Mask:
    return _mask(map(classes.__contains__, map(type, cells)))


def _mask(truths: Iterable[bool]) -> Mask:
    return np.fromiter(truths, bool)

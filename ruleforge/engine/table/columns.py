"""Reads a frame's columns as floats, accepting just what a record would."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from ruleforge.engine.fields import (
    CONVERTERS,
    Unreadable,
    as_listed,
    as_mapping,
    descend,
    is_missing,
)
from ruleforge.engine.table import arrow
from ruleforge.engine.table.encoding import (
    Codebook,
    Floats,
    Indexes,
    Mask,
    Objects,
    encode_integers,
    promoted,
)
from ruleforge.engine.table.float32 import widen
from ruleforge.engine.table.time_columns import parse_instants, read_ticks, ticks_of
from ruleforge.errors import AbsentColumnError, DataError
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.spelling import listing, nearest, short_name, spell_name
from ruleforge.language.tree import Literal
from ruleforge.language.types import Type

# Columns of Python objects in which equal cells are alike. Elsewhere they may not be:
# True equals 1, and one moment is two days in two time zones.
_UNIFORM = ("string", "boolean", "integer", "floating", "mixed-integer-float", "time", "empty")
# The rows that are searched for their distinct cells at once.
_SLAB_ROWS = 1 << 20
# The rows that show whether a column's cells are mostly the same few objects.
_SAMPLE_ROWS = 1 << 12

# Gives some rows of a column as floats, and those whose cell is not of the type, if any is.
Reader = Callable[[slice], tuple[Floats, Mask | None]]


def find_columns(
    frame: pd.DataFrame, names: Sequence[str], known: Collection[str] = ()
) -> dict[str, pd.Series]:
    """The column of each name. Labels that are not text, such as 0, are found by their text."""
    labels, places = frame.columns.tolist(), defaultdict(list)
    for place, label in enumerate(labels):
        places[str(label)].append(place)
    found = {}
    for name in names:
        head, dot, path = name.partition(".")
        label = name if name in places or not dot else head
        if len(places.get(label, ())) > 1:
            raise DataError(f"the table has {len(places[label])} columns named {spell_name(label)}")
        if label in places:
            place = places[label][0]
            column = frame[label] if type(labels[place]) is str else frame.iloc[:, place]
            if label == name:
                found[name] = column
            elif (field := _struct_field(column, path)) is not None:
                found[name] = field
            elif any(as_mapping(cell) is not None for cell in column) or column.isna().all():
                cells = (descend(cell, path, known, head) for cell in column)
                found[name] = pd.Series(np.fromiter(cells, object, len(column)), dtype=object)
    if absent := [name for name in names if name not in found]:
        raise absent_error(absent, [label for label in places if label not in found])
    return found


def _struct_field(column: pd.Series, path: str) -> pd.Series | None:
    """A field of Arrow's structs in its own type, since their dicts would widen a 32-bit float."""
    array = arrow.chunks_of(column)
    field = None if array is None else arrow.struct_field(array, path.split("."))
    return None if field is None else arrow.column_of(field)


def absent_error(
    absent: Sequence[str], others: Sequence[str], table: str = "the table"
) -> AbsentColumnError:
    def with_hint(name: str) -> str:
        near = nearest(name, others)
        return spell_name(name) + ("" if near is None else f" (did you mean {spell_name(near)}?)")

    names = listing([*map(with_hint, absent[:12]), *absent[12:]], "or")
    rest = listing([short_name(label) for label in others])
    return AbsentColumnError(f"{table} has no column {names}" + (rest and f"; it has {rest}"))


def distinct_cells(column: pd.Series) -> tuple[Indexes, list[Any]]:
    """Factorize a column: return each row's code, and the list of cells that the codes index."""
    if isinstance(column.dtype, pd.StringDtype):
        places, texts = column.array.factorize()  # The series would also build an index.
        return places, [*np.asarray(texts), None]
    if column.dtype != object:
        try:
            places, cells = column.factorize()
            if (narrow := narrow_floats(pd.Series(cells))) is not None:
                return places, [*narrow, None]  # pandas would give them as 64-bit floats.
            return places, [*cells, None]  # A missing cell has the place -1.
        except (TypeError, NotImplementedError):
            return np.arange(len(column)), column.tolist()  # Arrow's lists cannot be hashed.
    objects = column.to_numpy(dtype=object)
    if len(objects) < _SAMPLE_ROWS or not _shares_objects(objects[:_SAMPLE_ROWS]):
        return _by_equality(objects)
    # Numbers are far quicker to hash than objects are, and need no GIL.
    identities, distinct = pd.factorize(_addresses(objects))
    rows = np.empty(len(distinct), np.intp)
    rows[identities] = np.arange(len(objects))
    among, unequal = _by_equality(objects[rows])
    return identities if len(unequal) == len(rows) else among[identities], unequal


def _addresses(objects: Objects) -> Indexes:
    return np.frombuffer(objects.tobytes(), np.intp)


def _shares_objects(objects: Objects) -> bool:
    return 2 * len(pd.unique(_addresses(objects))) < len(objects)


def _by_equality(objects: Objects) -> tuple[Indexes, list[Any]]:
    kind = infer_dtype(objects, skipna=True)
    if kind not in _UNIFORM and not (kind == "date" and _has_no_datetimes(objects)):
        return np.arange(len(objects)), objects.tolist()
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(seen.__getitem__, objects), np.intp, len(objects)), list(seen)


def _has_no_datetimes(objects: Objects) -> bool:
    return not any(issubclass(kind, datetime) for kind in {*map(type, objects)})


def read_column(column: pd.Series, kind: Type, codebook: Codebook) -> tuple[Floats, Mask]:
    """The column as floats, and the rows whose cell is not of the type."""
    floats, wrong = reader(column, kind, codebook)(slice(None))
    floats = floats if floats.itemsize >= 8 else widen(floats)
    return floats, np.zeros(len(floats), bool) if wrong is None else wrong


def reader(
    column: pd.Series,
    kind: Type,
    codebook: Codebook,
    marks: Collection[object] = (),
    listed: Sequence[Literal] = (),
) -> Reader:
    """Return a lazy reader of slices, so that a large table is never held twice.

    A column of 32-bit floats stays so. Text among the `marks` is missing. `listed` are the
    input's values.
    """
    if kind is Type.NUMBER and column.dtype.kind in "iuf":
        return _number_reader(column)
    if kind is Type.NUMBER and (numbers := _plain_numbers(column)) is not None:
        return lambda rows: (numbers[rows], None)
    if kind is Type.TEXT and (read := _arrow_text_reader(column, codebook, marks)):
        return read
    if ticks := ticks_of(column, kind):
        counts, gaps, unit = ticks
        return lambda rows: read_ticks(counts[rows], gaps[rows], unit, kind)
    if kind is Type.TIMESTAMP:
        return lambda rows: _read_instants(column.iloc[rows], codebook, marks)
    places, floats, wrong = _read_cells(column, kind, codebook, marks, listed)
    faulty = wrong.any()
    return lambda rows: (floats.take(places[rows]), wrong.take(places[rows]) if faulty else None)


def presence_reader(column: pd.Series, codebook: Codebook) -> Reader:
    """Return a reader for an untyped input, which is the empty text wherever it has a value."""
    places, cells = distinct_cells(column)
    floats = codebook.encode_all(None if is_missing(cell) else "" for cell in cells)
    wrong = np.array([isinstance(cell, Unreadable) for cell in cells], bool)
    return lambda rows: (floats.take(places[rows]), wrong.take(places[rows]))


def narrow_floats(column: pd.Series) -> NDArray[Any] | None:
    """The values of a column of 32-bit or 16-bit floats, with NaN for gaps, or else None."""
    dtype: Any = column.dtype
    dtype = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    dtype = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    if not (isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8):
        return None
    return column.to_numpy(dtype, na_value=np.nan)


def has_long_integers(column: pd.Series) -> bool:
    """Whether a column of integers has one that a float may not hold."""
    if column.dtype.kind not in "iu":
        return False
    ends = (column.min(), column.max())
    return any(not pd.isna(end) and abs(int(end)) >= EXACT_INTEGERS for end in ends)


def among_floats(column: pd.Series, floats: Collection[float]) -> Mask:
    """The rows whose cell is one of these floats, and no integer of the same value."""
    if column.dtype.kind in "iu":
        return np.zeros(len(column), bool)
    if column.dtype.kind == "f":
        return np.isin(read_column(column, Type.NUMBER, Codebook())[0], [*floats])
    places, cells = distinct_cells(column)
    numbers = map(CONVERTERS[Type.NUMBER], cells)
    return np.array([type(n) is float and n in floats for n in numbers], bool)[places]


def _number_reader(column: pd.Series) -> Reader:
    if (narrow := narrow_floats(column)) is not None:
        return lambda rows: (narrow[rows] if narrow.itemsize == 4 else widen(narrow[rows]), None)
    if has_long_integers(column):
        gaps, integers = column.isna().to_numpy(), np.dtype(f"{column.dtype.kind}8")
        filled = column.fillna(0).to_numpy(integers)
        return lambda rows: (np.where(gaps[rows], np.nan, encode_integers(filled[rows])), None)
    if isinstance(column.dtype, np.dtype):
        numbers = column.to_numpy()
        return lambda rows: (np.ascontiguousarray(numbers[rows], np.float64), None)
    array = column.array
    return lambda rows: (array[rows].to_numpy(np.float64, na_value=np.nan), None)


def _arrow_text_reader(
    column: pd.Series, codebook: Codebook, marks: Collection[object]
) -> Reader | None:
    texts = arrow.chunks_of(column)
    if texts is None or not arrow.is_text(texts.type):
        return None

    def read(rows: slice) -> tuple[Floats, None]:
        coded = texts[rows].dictionary_encode().combine_chunks()
        distinct = coded.dictionary.to_pylist()
        floats = np.append(codebook.encode_texts(distinct), np.nan)
        if marks:
            floats[:-1][np.fromiter(map(marks.__contains__, distinct), bool)] = np.nan
        return floats.take(arrow.filled(coded.indices, len(distinct)), mode="clip"), None

    return read


def _plain_numbers(column: pd.Series) -> Floats | None:
    """The floats of a column of Python's own numbers, unless one may be long."""
    if column.dtype != object or not {*map(type, column.to_numpy())} <= {float, int, type(None)}:
        return None
    try:
        numbers = column.to_numpy().astype(np.float64)
    except OverflowError:
        return None
    return None if (np.abs(numbers) >= EXACT_INTEGERS).any() else numbers


def _read_instants(
    column: pd.Series, codebook: Codebook, marks: Collection[object]
) -> tuple[Floats, Mask]:
    """Timestamps seldom repeat, so as few as can be are read cell by cell."""
    instants, faults = parse_instants(column), np.zeros(len(column), bool)
    rest = np.flatnonzero(np.isnan(instants))
    places, floats, wrong = _read_cells(column.iloc[rest], Type.TIMESTAMP, codebook, marks, ())
    instants = promoted(instants, floats)
    instants[rest], faults[rest] = floats[places], wrong[places]
    return instants, faults


def _read_cells(
    column: pd.Series,
    kind: Type,
    codebook: Codebook,
    marks: Collection[object],
    listed: Sequence[Literal],
) -> tuple[NDArray[Any], Floats, Mask]:
    """Return each row's code, the float for each code, and which codes have the wrong type."""
    convert, slabs, cells = CONVERTERS[kind], [], list[Any]()
    for start in range(0, len(column) or 1, _SLAB_ROWS):
        slab = column if len(column) <= _SLAB_ROWS else column.iloc[start : start + _SLAB_ROWS]
        places, found = distinct_cells(slab)
        cells.append(None)  # For the place -1.
        narrow = places.astype(np.min_scalar_type(-1 - len(cells) - len(found)))
        slabs.append(np.add(narrow, len(cells), out=narrow))
        cells += found
    missing = np.array([c in marks if isinstance(c, str) else is_missing(c) for c in cells], bool)
    floats = codebook.encode_all(
        None if gap else convert(as_listed(cell, listed))
        for cell, gap in zip(cells, missing, strict=True)
    )
    return np.concatenate(slabs), floats, np.isnan(floats) & ~missing

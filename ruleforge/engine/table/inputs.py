"""Reads a frame's inputs as a ruleset declares them, and marks the invalid rows."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ruleforge.engine.inputs import InputReader
from ruleforge.engine.table import arrow
from ruleforge.engine.table.columns import Reader, among_floats, presence_reader, reader
from ruleforge.engine.table.encoding import Codebook, Floats, Indexes, Mask
from ruleforge.engine.table.float32 import widen
from ruleforge.engine.table.list_columns import list_cells, record_cells
from ruleforge.engine.table.lists import (
    Key,
    Lists,
    Records,
    TooManyItems,
    compare,
    is_missing,
    unless,
)
from ruleforge.language.tree import Input
from ruleforge.language.types import Type, field_path, type_of

# Gives an input's value on some rows, and sets the mask of those rows where it is invalid. It
# raises `TooManyItems` if several rows hold more items than the room that it is given.
InputColumn = Callable[[slice, Mask, float], Any]
# After this many searches of a field's text, it is quicker to encode the text.
_MOST_SEARCHES = 4


def input_column(
    field: Input, column: pd.Series, inputs: InputReader, codebook: Codebook
) -> InputColumn:
    scalars = _Scalars(inputs, codebook)
    read = None if field.depth else scalars.reader(field, column)

    def value(rows: slice, bad: Mask, room: float) -> Any:
        if read is None:
            found = _Nested(scalars, bad, room).read(field, column.iloc[rows], field.depth, None)
        else:
            found, wrong = read(rows)
            if wrong is not None:
                bad |= wrong
        if field.has("required"):
            bad |= is_missing(found)
        return found

    return value


class _Scalars:
    def __init__(self, inputs: InputReader, codebook: Codebook) -> None:
        self.inputs, self.program, self.codebook = inputs, inputs.program, codebook

    def reader(self, field: Input, column: pd.Series) -> Reader:
        """As `columns.reader`, with the marks and the checks of the declaration."""
        name, encode = field.name, self.codebook.encode_all
        if name in self.program.untyped:
            return presence_reader(column, self.codebook)
        kind, marks = self.program.scalar_types[name], self.program.missing_marks.get(name, ())
        read = reader(column, kind, self.codebook, marks, field.values)
        floats = self.inputs.rounded.get(name)
        rounded = among_floats(column, floats) if floats else None

        def checked(rows: slice) -> tuple[Floats, Mask | None]:
            values, wrong = read(rows)
            faults = [] if wrong is None else [wrong]
            if values.itemsize < 8 and (marks or field.has("closed")):
                values = widen(values)
            if marks:
                own = encode(mark for mark in marks if type_of(mark) is kind)
                values = unless(np.isin(values, own), values)
            if rounded is not None:
                faults.append(rounded[rows] & ~np.isnan(values))
            if np.iscomplexobj(values) and name in self.inputs.calculated:
                faults.append(values.imag != 0)
            if field.has("closed"):
                listed = encode(literal.value for literal in field.values)
                faults.append(~np.isnan(values) & ~np.isin(values, listed))
            return values, np.logical_or.reduce(faults) if faults else None

        return checked

    def read(self, field: Input, column: pd.Series) -> tuple[Floats, Mask | None]:
        values, wrong = self.reader(field, column)(slice(None))
        return widen(values) if values.itemsize < 8 else values, wrong

    def search(self, field: Input, column: pd.Series, code: float) -> Floats | None:
        """Return whether each cell is the text with this code, or None if Arrow cannot tell."""
        texts = arrow.chunks_of(column)
        if not arrow.is_text(texts.type) or field.name in self.program.missing_marks:
            return None
        sought = pa.scalar(self.codebook.texts[int(code)], texts.type)
        found: Floats = unless(arrow.gaps(texts), arrow.filled(pc.equal(texts, sought), False))
        return found

    def cannot_fail(self, field: Input, column: pd.Series) -> bool:
        """Whether the column's Arrow type and count of nulls prove every cell valid."""
        array, name = arrow.chunks_of(column), field.name
        if array is None or field.depth or field.has("closed") or name in self.inputs.rounded:
            return False
        of, kind = array.type, self.program.scalar_types.get(name)
        may_be_missing = array.null_count or name in self.program.missing_marks
        if field.has("required") and (may_be_missing or pa.types.is_floating(of)):
            return False
        if kind is Type.NUMBER:
            is_exact = pa.types.is_integer(of) or pa.types.is_decimal(of)
            return pa.types.is_floating(of) or (is_exact and name not in self.inputs.calculated)
        if kind is Type.TEXT:
            return arrow.is_text(of.value_type if pa.types.is_dictionary(of) else of)
        return bool(kind is Type.BOOL and pa.types.is_boolean(of))


class _Fields(dict[Key, Any]):
    """The fields of records. Those that cannot be invalid are converted only if they are read."""

    def __init__(self, scalars: _Scalars) -> None:
        self.scalars, self.searches = scalars, Counter[str]()
        self.deferred: dict[str, tuple[Input, pd.Series]] = {}

    def __missing__(self, key: Key) -> Floats:
        if isinstance(key, str):
            values = self[key] = self.scalars.read(*self.deferred.pop(key))[0]
            return values
        name, value = key
        if name in self.deferred and self.searches[name] < _MOST_SEARCHES:
            self.searches[name] += 1
            if (found := self.scalars.search(*self.deferred[name], value)) is not None:
                return found
        equal: Floats = compare(np.equal, self[name], value)
        return equal


class _Nested:
    """Reads one list input on a chunk, a level at a time.

    `rows` gives the chunk's row for each cell of a level. It is None for the input's own cells.
    """

    def __init__(self, scalars: _Scalars, bad: Mask, room: float) -> None:
        self.scalars, self.program, self.bad, self.room = scalars, scalars.program, bad, room
        self.items = np.zeros(len(bad))

    def read(self, field: Input, column: pd.Series, depth: int, rows: Indexes | None) -> Any:
        if depth:
            return self._lists(field, column, depth, rows)
        if field.fields:
            return self._records(field, column, rows)
        values, wrong = self.scalars.read(field, column)
        self._refuse(wrong, rows)
        return values

    def _refuse(self, wrong: Mask | None, rows: Indexes | None) -> None:
        if wrong is not None and wrong.any():
            self.bad[wrong if rows is None else rows[wrong]] = True

    def _lists(self, field: Input, column: pd.Series, depth: int, rows: Indexes | None) -> Lists:
        cells = list_cells(column, self.program.missing_marks.get(field.name, ()))
        lengths = cells.lengths
        self.items += lengths if rows is None else np.bincount(rows, lengths, len(self.bad))
        # The items of a row that has too many are never looked at.
        too_many = (self.items > self.program.item_limit)[slice(None) if rows is None else rows]
        self._refuse(cells.wrong | too_many, rows)
        shape = Lists(np.where(too_many, 0, lengths), cells.missing, None)
        if shape.total > self.room and len(self.bad) > 1:
            raise TooManyItems
        inner = shape.owners if rows is None else rows[shape.owners]
        return shape.holding(self.read(field, cells.items(too_many), depth - 1, inner))

    def _records(self, field: Input, column: pd.Series, rows: Indexes | None) -> Records:
        marks = self.program.missing_marks.get(field.name, ())
        cells = record_cells(column, [inner.name for inner in field.fields], marks)
        self._refuse(cells.wrong, rows)
        self._refuse(cells.missing if field.requires_records else None, rows)
        fields = _Fields(self.scalars)
        for name, own in cells.fields.items():
            inner = self.program.fields[field_path(field.name, name)]
            if self.scalars.cannot_fail(inner, own):
                fields.deferred[name] = inner, own
                continue
            fields[name] = self.read(inner, own, inner.depth, rows)
            if inner.has("required"):
                self._refuse(is_missing(fields[name]), rows)
        return Records(cells.missing, fields.__getitem__)

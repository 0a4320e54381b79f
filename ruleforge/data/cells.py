"""Reads columns as values of a type. Every command reads through here, so all read alike."""

import re
from collections.abc import Collection, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from ruleforge.data.arrow_cells import arrow_of, as_series, distinct, python_cells, texts_of
from ruleforge.data.cell_parsers import (
    BOOLS,
    MISSING_TEXT,
    cell_text,
)
from ruleforge.data.cell_values import CellParser, Declared, is_missing_cell
from ruleforge.data.locale_inference import (
    POINT,
    READINGS,
    Evidence,
)
from ruleforge.data.tables import LONGEST_CELL, Batch, Field, Table, objects, too_long
from ruleforge.data.units import PERCENT, common_unit, split_unit
from ruleforge.data.whole_columns import (
    Numbers,
    cast_numbers,
    cast_timestamps,
    trimmed_texts,
    without_times,
)
from ruleforge.engine.fields import CONVERTERS
from ruleforge.engine.table.columns import (
    has_long_integers,
    narrow_floats,
    read_column,
)
from ruleforge.engine.table.encoding import Codebook, Indexes, Objects
from ruleforge.language.spelling import spell_bare, spell_name
from ruleforge.language.tree import Value
from ruleforge.language.types import Type

# The rows of a long column by which its unit and its likely types are judged.
SAMPLE_ROWS = 500


class Reader(CellParser):
    """Converts each column whole where it can, and parses the distinct cells that are left."""

    def __init__(self, table: Table, declared: Declared | None = None) -> None:
        super().__init__(table, declared)
        # The fields whose unit, or lack of one, is known; and those whose first rows showed it.
        self.settled, self.adopted = {*self.units}, list[Field]()
        self._respelled = [
            cell
            for cell, text in self.declared.texts.items()
            if text.strip() != cell or cell != text
        ]
        # Type inference asks for the same cast just before `read` does.
        self._casts: dict[Field, tuple[object, pa.Array, Numbers]] = {}

    def read(
        self, batch: Batch, field: Field, kind: Type, marks: Iterable[Value] = ()
    ) -> pd.Series:
        """Return a field's cells as values of a type, with `marks` and --missing as missing.

        A cell of another type stays as it is, for the engine to refuse. An ambiguous one is added
        to the batch's faults.
        """
        if kind is Type.TEXT:
            places, values = self.texts(batch, field, marks)
            return objects_at(values, places, batch.index)
        column, marks = batch.cells(field), self._all_marks(field, kind, marks)
        if kind is Type.NUMBER:
            self._settle_unit(field, column, marks)
            if field.percent and self.units.get(field) == PERCENT:
                column = objects([*map(_as_percentage, column.tolist())], batch.index)
            if (numbers := self._numbers(batch, field, column, marks)) is not None:
                return numbers
        if kind is Type.TIMESTAMP:
            return self._timestamps(batch, field, column, marks)
        if kind is Type.DATE and (cells := self.iso_cells(field, column, marks)) is not None:
            column = as_series(without_times(cells), batch.index)
        return self._cell_by_cell(batch, field, kind, column, marks)

    def _settle_unit(self, field: Field, column: pd.Series, marks: Collection[Value]) -> None:
        """Where the rules name no unit, take one that the first rows with values all have."""
        if field in self.settled or column.dtype.kind in "iuf":
            return
        if not (cells := sample(column, marks)):
            return
        self.settled.add(field)
        if split_unit(cell_text(cells[0]).strip())[1]:
            unit, count = common_unit([cell_text(cell).strip() for cell in cells])
            # What was learned from fractions would meet numbers a hundred times as large.
            had_none = self.declared.is_learned and (field, Type.NUMBER) in self.declared.fields
            if count == len(cells) and not (unit == PERCENT and had_none):
                self.units[field] = unit
                self.adopted.append(field)

    def iso_cells(
        self, field: Field, column: pd.Series, marks: Collection[Value]
    ) -> pa.Array | None:
        """Return Arrow's cells, if no format or mark can change the meaning of one in ISO 8601."""
        pattern = self.options.date_format or field.date_format or self.declared.date_format
        is_iso = not (pattern or "").startswith("%Y-%d")
        has_moments = any(re.match(r"\d{4}-\d\d-", spell_bare(mark)) for mark in marks)
        return arrow_of(column) if is_iso and not has_moments else None

    def _timestamps(
        self, batch: Batch, field: Field, column: pd.Series, marks: Collection[Value]
    ) -> pd.Series:
        cells = self.iso_cells(field, column, marks)
        moments, left = cast_timestamps(pa.nulls(len(column)) if cells is None else cells)
        left |= cells is None
        others = self._cell_by_cell(batch, field, Type.TIMESTAMP, column[left], marks).tolist()
        if all(other is None or type(other) is datetime for other in others):
            moments[left] = pa.array(others, pa.timestamp("us", "UTC")).to_numpy(False)
            return pd.Series(pd.DatetimeIndex(moments, tz="UTC").array, batch.index, copy=False)
        moments[left] = np.datetime64("NaT", "us")
        values = moments.astype(object)
        values[left] = objects(others).to_numpy()
        return pd.Series(values, batch.index, object, copy=False)

    def cast(self, field: Field, texts: pa.Array, marks: Collection[Value]) -> Numbers:
        """Convert the cells that are plain numbers, under the decimal mark that is most likely."""
        known = self.conventions.applied.get(field)
        known = known if self.decimal is None else ".,".index(self.decimal)
        sides = {sign.side for sign in self.conventions.signs[field]}
        side = max(sides, default=int(self.table.commas_likely)) if known is None else known
        words = sorted({mark for mark in marks if isinstance(mark, str)})
        how = side, known is not None, bool(sides), self.units.get(field), words
        key = (
            how,
            [buffer and buffer.address for buffer in texts.buffers()],
            texts.offset,
            len(texts),
        )
        if field not in self._casts or self._casts[field][0] != key:
            self._casts[field] = key, texts, cast_numbers(texts, *how)
        return self._casts[field][2]

    def _numbers(
        self, batch: Batch, field: Field, column: pd.Series, marks: Collection[Value]
    ) -> pd.Series | None:
        """Convert a column whole, but for the cells that fail. None if it must go cell by cell."""
        if column.dtype.kind in "iuf" and not has_long_integers(column):
            if not marks and (narrow := narrow_floats(column)) is not None:
                return pd.Series(narrow, batch.index)
            values, rest = read_column(column, Type.NUMBER, Codebook())[0], None
        elif (texts := texts_of(column)) is not None:
            values, rest, side, shows_side = self.cast(field, texts, marks)
            del self._casts[field]
            if shows_side and not self.decimal:
                self.conventions.observe(field, {Evidence(side)})
            others = (
                self._cell_by_cell(batch, field, Type.NUMBER, column[rest], marks)
                if rest.any()
                else None
            )
            if any(sign.side != side for sign in self.conventions.signs[field]):
                return None
        else:
            return None
        if floats := [mark for mark in marks if type(mark) is float]:
            values = np.where(np.isin(values, floats), np.nan, values)
        if rest is not None and others is not None:
            values = values.astype(others.to_numpy().dtype)
            values[rest] = others.to_numpy()
        return pd.Series(values, batch.index, values.dtype, copy=False)

    def categories(self, batch: Batch, field: Field, marks: Iterable[Value] = ()) -> pd.Series:
        """As `read` for text, but as a categorical if all cells are text, which is far quicker."""
        places, values = self.texts(batch, field, marks)
        if infer_dtype(values) not in ("string", "empty"):
            return objects_at(values, places, batch.index)
        texts = {text: None for text in values if text is not None}  # pandas stops at a NUL.
        numbers = {text: code for code, text in enumerate(texts)}
        codes = np.array([numbers.get(text, -1) for text in values], np.int32)
        kind = pd.CategoricalDtype(pd.Index([*texts], dtype=object))
        cells = pd.Categorical.from_codes(codes.take(places), dtype=kind, validate=False)
        return pd.Series(cells, batch.index, copy=False)

    def texts(
        self, batch: Batch, field: Field, marks: Iterable[Value] = ()
    ) -> tuple[Indexes, Objects]:
        """Read a field as text. Returns each row's code, and the values that the codes index."""
        marks = self._all_marks(field, Type.TEXT, marks)
        if (texts := texts_of(column := batch.cells(field))) is None or self.table.exact_texts:
            places, cells = distinct(column)
            values = np.fromiter((self._text(cell, marks) for cell in cells), object, len(cells))
            longest = max((len(value) for value in values if type(value) is str), default=0)
        else:
            special = [*MISSING_TEXT, *self._respelled, *(m for m in marks if isinstance(m, str))]
            places, values, rest, longest = trimmed_texts(texts, special)
            for place, cell in rest.items():
                values[place] = self._text(cell, marks)
        if longest > LONGEST_CELL:
            raise too_long(f"{batch.source}: {spell_name(field.name)}")
        return places, values

    def _cell_by_cell(
        self, batch: Batch, field: Field, kind: Type, column: pd.Series, marks: Collection[Value]
    ) -> pd.Series:
        """Read each distinct cell of some rows."""
        places, cells = distinct(column)
        cells = ["" if _is_among(cell, marks) else cell for cell in cells] if marks else cells
        values = self._values(batch, field, kind, cells, marks)
        if marks:
            values = [None if _is_among(value, marks) else value for value in values]
        if kind is Type.NUMBER and all(value is None or type(value) is float for value in values):
            return pd.Series(np.array(values, float)[places], column.index, copy=False)
        return objects_at(objects(values).to_numpy(), places, column.index)


def sample(column: pd.Series, marks: Collection[Value]) -> list[Any]:
    """Return cells that are not missing, from all parts of the column."""

    def spread(cells: pd.Series) -> list[Any]:
        part = python_cells(cells.iloc[:: max(len(cells) // SAMPLE_ROWS, 1)])
        return [cell for cell in part if not is_missing_cell(cell, marks)]

    if 2 * len(found := spread(column)) > SAMPLE_ROWS or len(column) < 2 * SAMPLE_ROWS:
        return found
    places, cells = distinct(column)
    return spread(column[np.array([not is_missing_cell(c, marks) for c in cells])[places]])


def objects_at(values: Objects, places: Indexes, index: pd.Index) -> pd.Series:
    return pd.Series(values.take(places), index, object, copy=False)


def _as_percentage(cell: Any) -> Any:
    return float(Decimal(repr(cell)).scaleb(2)) if type(cell) in (int, float) else cell


def _is_among(value: Any, marks: Collection[Value]) -> bool:
    return type(value) in (str, float, int, date, datetime, time) and value in marks


def read_alone(text: str, kind: Type) -> Any:
    """Parse a value outside any table, or return None. A number with a comma is ambiguous."""
    if kind is Type.NUMBER:
        return None if "," in text else READINGS[kind](text)[POINT]
    return BOOLS.get(text.lower()) if kind is Type.BOOL else CONVERTERS[kind](text)

"""Reads cells as values of a type. Every command reads through here, so all read alike."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from ruleforge.data.arrow_cells import arrow_of, as_series, distinct, python_cells, texts_of
from ruleforge.data.cell_parsers import (
    BOOLS,
    MISSING,
    MISSING_TEXT,
    Readings,
    cell_text,
    date_by_format,
    has_short_year,
)
from ruleforge.data.clocks import timestamp_by_format
from ruleforge.data.given_marks import given_marks
from ruleforge.data.locale_inference import (
    COMMA,
    DATED,
    DAY_FIRST,
    MONTH_FIRST,
    POINT,
    READINGS,
    Conventions,
    Evidence,
    signs_of,
)
from ruleforge.data.tables import LONGEST_CELL, Batch, Field, Table, objects, too_long
from ruleforge.data.units import PERCENT, common_unit, split_unit, without_unit
from ruleforge.data.whole_columns import (
    Numbers,
    cast_numbers,
    cast_timestamps,
    trimmed_texts,
    without_times,
)
from ruleforge.engine.fields import CONVERTERS, Unreadable, is_missing
from ruleforge.engine.table.columns import (
    has_long_integers,
    narrow_floats,
    read_column,
)
from ruleforge.engine.table.encoding import Codebook, Indexes, Objects
from ruleforge.language.missing_marks import marks_for
from ruleforge.language.spelling import shorten, spell_bare, spell_name, spell_value
from ruleforge.language.tree import Value
from ruleforge.language.types import Type

NO_READING = (None, None)
# The rows of a long column by which its unit and its likely types are judged.
SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Declared:
    """What a ruleset says about the cells that it is run on."""

    # From cells to the texts of the ruleset that they spell.
    texts: Mapping[str, str]
    # These two settle only what the file leaves ambiguous.
    decimal: str | None = None
    date_format: str | None = None
    # The columns of its inputs, with their types.
    fields: frozenset[tuple[Field, Type]] = frozenset()
    # A mark of no value, such as -99.9, shows nothing of how a file is written.
    mark_texts: frozenset[str] = frozenset()
    units: frozenset[tuple[Field, str]] = frozenset()
    # Learned rules state every unit that their data had.
    is_learned: bool = False


class Reader:
    def __init__(self, table: Table, declared: Declared | None = None) -> None:
        self.table, self.options, self.declared = table, table.options, declared or Declared({})
        self.decimal = self.options.decimal or table.decimal
        self.marks = given_marks(table)
        self._last_cast: tuple[Any, ...] = (None,)
        self._respelled = [text for text in self.declared.texts if text != text.strip()]
        marks = self.declared.mark_texts.union(self.marks.everywhere, *self.marks.by_field.values())
        # The unit or currency that a field's numbers may carry.
        self.units = table.units | dict(self.declared.units)
        # The fields whose unit, or lack of one, is known; and those whose first rows showed it.
        self.settled, self.adopted = {*self.units}, list[Field]()
        self.conventions = Conventions(table, dict(self.declared.fields), marks, self.units)

    def read(
        self, batch: Batch, field: Field, kind: Type, marks: Iterable[Value] = ()
    ) -> pd.Series:
        """Return a field's cells as values of a type, with `marks` and --missing as missing.

        A cell of another type stays as it is, for the engine to refuse. An ambiguous one is added
        to the batch's faults.
        """
        marks = self._all_marks(field, kind, marks)
        if kind is Type.TEXT:
            places, values = self._texts(batch, field, marks)
            return objects_at(values, places, batch.index)
        column = batch.cells(field)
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
        if (
            field in self.settled
            or column.dtype.kind in "iuf"
            or not (cells := sample(column, marks))
        ):
            return
        self.settled.add(field)
        if split_unit(cell_text(cells[0]).strip())[1]:
            unit, count = common_unit([cell_text(cell).strip() for cell in cells])
            # What was learned from fractions would meet numbers a hundred times as large.
            is_input = (field, Type.NUMBER) in self.declared.fields
            if count == len(cells) and not (
                unit == PERCENT and is_input and self.declared.is_learned
            ):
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
            return pd.Series(moments, batch.index, copy=False).dt.tz_localize("UTC")
        moments[left] = np.datetime64("NaT", "us")
        values = moments.astype(object)
        values[left] = objects(others).to_numpy()
        return pd.Series(values, batch.index, object, copy=False)

    def _all_marks(self, field: Field, kind: Type, declared: Iterable[Value]) -> set[Value]:
        marks = {*declared, *self.marks_of(field, kind)}
        return marks | {*map(spell_bare, marks)}

    def cast(self, field: Field, texts: pa.Array, marks: Collection[Value]) -> Numbers:
        """Convert the cells that are plain numbers, under the decimal mark that is most likely."""
        known = self.conventions.applied.get(field)
        known = known if self.decimal is None else ".,".index(self.decimal)
        sides = {sign.side for sign in self.conventions.signs[field]}
        side = max(sides, default=int(self.table.commas_likely)) if known is None else known
        words = sorted({mark for mark in marks if isinstance(mark, str)})
        how = side, known is not None, bool(sides), self.units.get(field), words
        # Type inference asks for the same cast just before `read` does.
        key = field, how, [buffer and buffer.address for buffer in texts.buffers()], texts.offset
        if self._last_cast[0] != (*key, len(texts)):
            self._last_cast = (*key, len(texts)), texts, cast_numbers(texts, *how)
        numbers: Numbers = self._last_cast[2]
        return numbers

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
        places, values = self._texts(batch, field, self._all_marks(field, Type.TEXT, marks))
        if infer_dtype(values) not in ("string", "empty"):
            return objects_at(values, places, batch.index)
        texts = {text: None for text in values if text is not None}  # pandas stops at a NUL.
        numbers = {text: code for code, text in enumerate(texts)}
        codes = np.array([numbers.get(text, -1) for text in values], np.int32)
        kind = pd.CategoricalDtype(pd.Index([*texts], object))
        cells = pd.Categorical.from_codes(codes.take(places), dtype=kind, validate=False)
        return pd.Series(cells, batch.index, copy=False)

    def _texts(
        self, batch: Batch, field: Field, marks: Collection[Value]
    ) -> tuple[Indexes, Objects]:
        """Return each row's code, and the values that the codes index."""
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

    def marks_of(self, field: Field, kind: Type) -> tuple[Value, ...]:
        """Return a field's --missing marks, as texts and as the values that they spell."""
        texts = self.marks.of(field)
        pairs = (self.readings(text, field, kind) for text in texts if kind in READINGS)
        values = (set(pair) - {None} for pair in pairs)
        return marks_for([*texts, *(one.pop() for one in values if len(one) == 1)], kind)

    def readings(self, cell: Any, field: Field, kind: Type) -> Readings:
        if not isinstance(cell, str):
            value = CONVERTERS[kind](cell)
            if value is None and kind is not Type.NUMBER:  # Such as 1 for true, or 20260131.
                return self.readings(cell_text(cell), field, kind)
            return value, value
        text = cell.strip()
        if kind is Type.NUMBER and field in self.units:
            text = without_unit(text, self.units[field])
        if kind is Type.BOOL:
            return (value := BOOLS.get(text.lower())), value
        by_format = date_by_format if kind is Type.DATE else timestamp_by_format
        pattern = kind in DATED and (self.options.date_format or field.date_format)
        if pattern and (value := by_format(text, pattern)):
            return value, value
        pair = READINGS[kind](text)
        if kind is Type.NUMBER and self.decimal:
            return (value := pair[COMMA if self.decimal == "," else POINT]), value
        if pattern:  # Beside it, only a date that no order of day and month can change is safe.
            return pair if pair[0] == pair[1] else NO_READING
        pattern = kind in DATED and self.declared.date_format
        if pattern and (value := by_format(text, pattern)) and value not in pair:
            return value, value
        return pair

    def _declared_side(self, kind: Type) -> int | None:
        """Which of a cell's two readings the ruleset declares, if any."""
        if kind is Type.NUMBER:
            return {".": POINT, ",": COMMA}.get(self.declared.decimal or "")
        first_code = re.search("%.", self.declared.date_format or "")
        return {"%d": DAY_FIRST, "%m": MONTH_FIRST}.get(first_code[0]) if first_code else None

    def _text(self, cell: Any, marks: Collection[Value]) -> Any:
        if self.table.exact_texts and type(cell) is str:
            return None if cell in marks else cell
        typed = cell_text(cell)
        text, written = typed.strip(), self.declared.texts
        if text in marks or typed in marks:
            return None
        if isinstance(cell, list | Mapping | Unreadable):
            return cell
        if text in written:
            return written.get(typed, written[text])
        return None if text in MISSING_TEXT else text

    def _values(
        self, batch: Batch, field: Field, kind: Type, cells: list[Any], marks: Collection[Value]
    ) -> list[Any]:
        cells = [None if is_missing_cell(cell, marks) else cell for cell in cells]
        pairs = [NO_READING if c is None else self.readings(c, field, kind) for c in cells]
        agrees = self.conventions.observe(field, signs_of(cells, pairs))
        values, doubts = [], {}
        for cell, pair in zip(cells, pairs, strict=True):
            first, second = pair
            value = second if first is None else first
            if value is None:
                if kind in DATED and self._needs_format(cell, field):
                    doubts[cell] = "a date whose year has no century"
                elif kind is Type.NUMBER and isinstance(cell, str):
                    value = self._in_another_unit(field, cell.strip())
            elif not agrees and pair[self.conventions.applied[field]] is None:
                doubts[cell] = "unlike the rows above it"
            elif second is not None and second != value:
                side = self.conventions.choose(field, kind, cell.strip(), self._declared_side(kind))
                if side is None:
                    doubts[cell] = f"which may be {cell_text(first)} or {cell_text(second)}"
                value = pair[side or 0]
            values.append(cell if value is None else value)
        for row, cell in batch.cells(field).items() if doubts else ():
            if isinstance(cell, str) and cell in doubts:
                fault = f"{_describe_cell(field, cell)}, {doubts[cell]}; {_advice(kind, cell)}"
                batch.faults.setdefault(cast(int, row), fault)
        return values

    def _in_another_unit(self, field: Field, cell: str) -> Unreadable | None:
        unit, own = split_unit(cell)[1], self.units.get(field)
        shown = shorten(spell_value(cell))
        if unit and own and without_unit(cell, own) == cell:
            return Unreadable(f"is {shown}, but its numbers are in {own}; convert it")
        if unit == PERCENT and not own and self.declared.is_learned:
            return Unreadable(
                f"is {shown}, but the rules were learned from plain numbers; if those were "
                'percentages too, give the input the attribute (unit "%")'
            )
        return None

    def _needs_format(self, cell: Any, field: Field) -> bool:
        given = self.options.date_format or field.date_format
        return not given and isinstance(cell, str) and has_short_year(cell.strip())


def is_missing_cell(cell: Any, marks: Collection[Value]) -> bool:
    """Whether the cell is missing in a column of any type but text."""
    if not isinstance(cell, str):
        return is_missing(cell) or bool(marks and cell_text(cell) in marks)
    return (text := cell.strip()).lower() in MISSING or text in marks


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


def example(batch: Batch, field: Field, cell: Any) -> str:
    """Describe the first row that has this cell, for a message."""
    places, cells = distinct(batch.cells(field))
    alike = [
        n for n, typed in enumerate(cells) if typed is cell or cell_text(typed) == cell_text(cell)
    ]
    row = batch.index[np.isin(places % len(cells), alike).argmax()]
    return f"{batch.place(row)}: {_describe_cell(field, cell)}"


def _describe_cell(field: Field, cell: Any) -> str:
    return f"{spell_name(field.name)} is {shorten(spell_value(cell_text(cell).strip()))}"


def _advice(kind: Type, cell: str) -> str:
    if kind is Type.NUMBER:
        return 'give the decimal mark, as --decimal "." or --decimal ","'
    mark = next((mark for mark in "/-. " if mark in cell), "/")
    month = "%b" if re.search(r"[a-z]{3}", cell, re.I) else "%m"
    year = "%y" if has_short_year(cell.strip()) else "%Y"
    orders = (mark.join((*order, year)) for order in (("%d", month), (month, "%d")))
    return 'give its format, such as --date-format "{}" or "{}"'.format(*orders)

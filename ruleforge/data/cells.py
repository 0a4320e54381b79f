"""Reads cells as values of a type. Every command reads through here, so all read alike."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import numpy as np
import pandas as pd

from ruleforge.data.conventions import COMMA, POINT, READINGS, Conventions, Sign, signs_of
from ruleforge.data.layout import Layout
from ruleforge.data.spellings import (
    BOOLS,
    Readings,
    cell_text,
    date_by_format,
    has_short_year,
    plain_numbers,
)
from ruleforge.data.tables import LONGEST_CELL, Batch, Field, Table, objects, too_long
from ruleforge.engine.records import CONVERTERS, is_missing
from ruleforge.engine.table.columns import distinct_cells
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.language.vocabulary import Type

# In a text column only the first two are missing: NA may be Namibia.
_MISSING_TEXT = ("", "?")
_MISSING = frozenset((*_MISSING_TEXT, "na", "n/a", "nan", "null", "#n/a"))
NO_READING = (None, None)


class Reader:
    def __init__(
        self, table: Table, layout: Layout, written: Mapping[str, str] | None = None
    ) -> None:
        """`written` maps cells to the texts of a ruleset that they spell."""
        self.layout, self.written = layout, written or {}
        self.decimal = layout.decimal or table.decimal
        self.conventions = Conventions(table)
        self.marks = {mark.strip() for mark in layout.missing}
        self.marked_numbers = []
        for mark in self.marks:
            with suppress(ValueError):
                self.marked_numbers.append(float(mark))

    def read(self, batch: Batch, field: Field, kind: Type) -> pd.Series:
        """A cell that is not of the type stays as it is, and the engine then refuses it.

        One that could mean two things is added to the batch's faults.
        """
        column = batch.cells(field)
        if kind is Type.NUMBER and column.dtype.kind in "iuf":
            numbers = column.to_numpy(np.float64, na_value=np.nan)
            return pd.Series(numbers, batch.index).mask(np.isin(numbers, self.marked_numbers))
        places, cells = distinct_cells(column)
        if kind is Type.TEXT:
            values: list[Any] = [self._text(cell) for cell in cells]
            if max(map(len, filter(None, values)), default=0) > LONGEST_CELL:
                raise too_long(f"{batch.source}: {spell_name(field.name)}")
        elif kind is Type.NUMBER and (plain := self._plain_numbers(field, cells)):
            values = plain
        else:
            values = self._values(batch, field, kind, cells)
        if kind is Type.NUMBER and all(value is None or type(value) is float for value in values):
            return pd.Series(np.array(values, float)[places], batch.index)
        return pd.Series(
            objects(values, pd.RangeIndex(len(values))).array.take(places), batch.index, object
        )

    def is_gap(self, cell: Any) -> bool:
        """Whether the cell is missing in a column of any type but text."""
        if not isinstance(cell, str):
            return is_missing(cell) or bool(self.marks and cell_text(cell) in self.marks)
        return (text := cell.strip()).lower() in _MISSING or text in self.marks

    def readings(self, cell: Any, field: Field, kind: Type) -> Readings:
        if not isinstance(cell, str):
            value = CONVERTERS[kind](cell)
            if value is None and kind is not Type.NUMBER:  # Such as 1 for true, or 20260131.
                return self.readings(cell_text(cell), field, kind)
            return value, value
        text = cell.strip()
        if kind is Type.BOOL:
            return (value := BOOLS.get(text.lower())), value
        pattern = kind is Type.DATE and (self.layout.date_format or field.date_format)
        if pattern and (value := date_by_format(text, pattern)):
            return value, value
        pair = READINGS[kind](text)
        if kind is Type.NUMBER and self.decimal:
            return (value := pair[COMMA if self.decimal == "," else POINT]), value
        # Beside a given format, only a date that no order of day and month can change is safe.
        return NO_READING if pattern and pair[0] != pair[1] else pair

    def _plain_numbers(self, field: Field, cells: list[Any]) -> list[float] | None:
        """What `_values` gives, found faster, if nothing so far speaks of a decimal comma."""
        commas = self.decimal == "," or self.conventions.applied.get(field) == COMMA
        if self.marks or commas or not (plain := plain_numbers(cells)):
            return None
        signs = {Sign(POINT)} if plain[1] and not self.decimal else set()
        self.conventions.observe(field, signs)
        return plain[0] if self.conventions.signs[field] <= {Sign(POINT)} else None

    def _text(self, cell: Any) -> str | None:
        typed = cell_text(cell)
        text = typed.strip()
        if text in self.marks:
            return None
        if text in self.written:
            return self.written.get(typed, self.written[text])
        return None if text in _MISSING_TEXT else text

    def _values(self, batch: Batch, field: Field, kind: Type, cells: list[Any]) -> list[Any]:
        cells = [None if self.is_gap(cell) else cell for cell in cells]
        pairs = [NO_READING if c is None else self.readings(c, field, kind) for c in cells]
        agrees = self.conventions.observe(field, signs_of(cells, pairs))
        values, doubts = [], {}
        for cell, pair in zip(cells, pairs, strict=True):
            first, second = pair
            value = second if first is None else first
            if value is None:
                if kind is Type.DATE and self._needs_format(cell, field):
                    doubts[cell] = "a date whose year has no century"
            elif not agrees and pair[self.conventions.applied[field]] is None:
                doubts[cell] = "unlike the rows above it"
            elif second is not None and second != value:
                if (side := self.conventions.choose(field, kind, cell.strip())) is None:
                    doubts[cell] = f"which may be {cell_text(first)} or {cell_text(second)}"
                value = pair[side or 0]
            marked = self.marked_numbers and value in self.marked_numbers
            values.append(None if marked else cell if value is None else value)
        for row, cell in batch.cells(field).items() if doubts else ():
            if isinstance(cell, str) and cell in doubts:
                fault = f"{_is(field, cell)}, {doubts[cell]}; {_fix(kind, cell)}"
                batch.faults.setdefault(cast(int, row), fault)
        return values

    def _needs_format(self, cell: Any, field: Field) -> bool:
        given = self.layout.date_format or field.date_format
        return not given and isinstance(cell, str) and has_short_year(cell.strip())


def read_alone(text: str, kind: Type) -> Any:
    """A value that stands outside any table, so with nothing to say what a comma in it means."""
    if kind is Type.NUMBER:
        return None if "," in text else READINGS[kind](text)[POINT]
    return BOOLS.get(text.lower()) if kind is Type.BOOL else CONVERTERS[kind](text)


def example(batch: Batch, field: Field, cell: Any) -> str:
    """Where a cell first stands, and what it is."""
    cells = batch.cells(field).items()
    row = next(row for row, typed in cells if typed is cell or cell_text(typed) == cell_text(cell))
    return f"{batch.place(row)}: {_is(field, cell)}"


def _is(field: Field, cell: Any) -> str:
    return f"{spell_name(field.name)} is {shorten(spell_value(cell_text(cell).strip()))}"


def _fix(kind: Type, cell: str) -> str:
    if kind is Type.NUMBER:
        return 'give the decimal mark, as --decimal "." or --decimal ","'
    mark = next((mark for mark in "/-. " if mark in cell), "/")
    month = "%b" if re.search(r"[a-z]{3}", cell, re.I) else "%m"
    year = "%y" if has_short_year(cell.strip()) else "%Y"
    orders = (mark.join((*order, year)) for order in (("%d", month), (month, "%d")))
    return 'give its format, such as --date-format "{}" or "{}"'.format(*orders)

"""Reads single cells as values of a type, by the flags, the rules and the rest of the file."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ruleforge.data.arrow_cells import distinct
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
    signs_of,
)
from ruleforge.data.tables import Batch, Field, Table
from ruleforge.data.units import PERCENT, split_unit, without_unit
from ruleforge.engine.fields import CONVERTERS, Unreadable, is_missing
from ruleforge.language.missing_marks import marks_for
from ruleforge.language.spelling import shorten, spell_bare, spell_name, spell_value
from ruleforge.language.tree import Value
from ruleforge.language.types import Type

NO_READING = (None, None)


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


class CellParser:
    def __init__(self, table: Table, declared: Declared | None = None) -> None:
        self.table, self.options, self.declared = table, table.options, declared or Declared({})
        self.decimal = self.options.decimal or table.decimal
        self.marks = given_marks(table)
        marks = self.declared.mark_texts.union(self.marks.everywhere, *self.marks.by_field.values())
        # The unit or currency that a field's numbers may carry.
        self.units = table.units | dict(self.declared.units)
        self.conventions = Conventions(table, dict(self.declared.fields), marks)

    def _all_marks(self, field: Field, kind: Type, declared: Iterable[Value]) -> set[Value]:
        marks = {*declared, *self.marks_of(field, kind)}
        return marks | {*map(spell_bare, marks)}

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


def example(batch: Batch, field: Field, cell: Any) -> str:
    """Describe the first row that has this cell, for a message."""
    places, cells = distinct(batch.cells(field))
    alike = [
        n for n, typed in enumerate(cells) if typed is cell or cell_text(typed) == cell_text(cell)
    ]
    row = batch.index[int(np.isin(places % len(cells), alike).argmax())]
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

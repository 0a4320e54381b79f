"""Works out a column's type from its cells, for learning."""

import re
import shlex
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ruleforge.data.arrow_cells import distinct, texts_of
from ruleforge.data.cell_parsers import cell_text, has_short_year, number_readings
from ruleforge.data.cell_values import NO_READING, example, is_missing_cell
from ruleforge.data.cells import Reader, sample
from ruleforge.data.clocks import written_clock
from ruleforge.data.list_cells import as_list
from ruleforge.data.locale_inference import DATED
from ruleforge.data.tables import Batch, Field
from ruleforge.data.units import PERCENT, common_unit, split_unit, without_unit
from ruleforge.data.whole_columns import cast_timestamps, has_leading_zero
from ruleforge.engine.fields import Unreadable
from ruleforge.errors import DataError
from ruleforge.language.spelling import counted, shorten, spell_name
from ruleforge.language.types import Type

# Distinct cells, each with its number of rows.
Counts: TypeAlias = list[tuple[Any, int]]
_CODE = re.compile(r"0\d+", re.ASCII)
# With no more distinct numbers than this, a column may as well be one of categories.
_FEW_VALUES = 10
_MANY_VALUES = 50
_FIRST_CELLS = 8
# With fewer, what follows a number may be part of a name.
_FEWEST_WITH_UNIT = 3
# Each stray cell becomes a mark in the rules.
_MOST_STRAYS = 1000


@dataclass(frozen=True)
class Guess:
    # None if rules cannot read the column.
    type: Type | None
    warning: str = ""
    # The cells that are taken as missing, since they are not of the type.
    strays: tuple[str, ...] = ()
    # A cell such as 007, if that is why numbers are read as text.
    code: str = ""


def guess(reader: Reader, batch: Batch, field: Field, given: Type | None, exact: bool) -> Guess:
    """Infer a column's type. Unless it is `exact`, a few stray cells may be taken as missing.

    If its numbers have a unit, the reader is told of it.
    """
    column, marks = batch.cells(field), reader.marks.of(field)
    if field.percent and given in (None, Type.NUMBER) and not exact:
        reader.units[field] = PERCENT
    reader.settled.add(field)
    may_be_number = given is Type.NUMBER or not (given or reader.options.date_format)
    if may_be_number and _are_numbers(reader, field, column, bool(given)):
        return Guess(Type.NUMBER)
    cells = sample(column, marks)
    if any(isinstance(cell, list | dict | Unreadable) for cell in cells):
        return _lists(field)
    if cells and not (given or exact) and all(_is_list_text(cell) for cell in cells):
        return _lists(field)
    if given is Type.NUMBER or not (given or exact):
        unit, count = common_unit([cell_text(cell).strip() for cell in cells])
        if 2 * count > len(cells) and (given or count >= _FEWEST_WITH_UNIT):
            reader.units[field] = unit
            if _are_numbers(reader, field, column, True):
                return Guess(Type.NUMBER)
    kinds = [given] if given else _likely_types(reader, field, column, cells)
    is_text = kinds == [Type.TEXT] or not (kinds or all(map(_is_amount, cells)))
    if is_text and texts_of(column) is not None:
        found = Guess(Type.TEXT)
    elif kinds[:1] == [Type.TIMESTAMP] and _are_timestamps(reader, field, column):
        found = Guess(Type.TIMESTAMP)
    else:
        found = _by_cells(reader, batch, field, kinds, bool(given), exact)
    if found.type is not Type.NUMBER:
        reader.units.pop(field, None)
    return found


def holds_amounts(reader: Reader, batch: Batch, field: Field) -> bool:
    """Whether labels are numbers in one unit, and too many to be classes such as `36 months`."""
    column, marks = batch.cells(field), reader.marks.of(field)
    if column.dtype.kind in "iuf":
        return False
    unit, _ = common_unit([cell_text(cell).strip() for cell in sample(column, marks)])
    counts = _counts(column, marks) if unit else []
    if len(counts) <= min(max(sum(rows for _, rows in counts) / 5, _FEW_VALUES), _MANY_VALUES):
        return False
    numbers = (without_unit(cell_text(cell).strip(), unit) for cell, _ in counts)
    return all(number_readings(number) != NO_READING for number in numbers)


def shows_times(reader: Reader, field: Field, column: pd.Series) -> bool:
    """Whether a column of dates has more than one time of day, so that it holds instants."""
    marks, pattern = reader.marks.of(field), reader.options.date_format or field.date_format

    def vary(cells: Iterable[Any]) -> bool:
        return len({written_clock(cell, pattern) for cell in cells} - {None}) > 1

    return vary(sample(column, marks)) or vary(cell for cell, _ in _counts(column, marks))


def _lists(field: Field) -> Guess:
    return Guess(None, f"Did not use {spell_name(field.name)}: it holds lists or objects.")


def _is_list_text(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lstrip()[0] == "[" and isinstance(as_list(cell), list)


def _are_numbers(reader: Reader, field: Field, column: pd.Series, asked: bool) -> bool:
    """Whether the column as a whole shows it. If not, its cells may still do so."""
    if column.dtype.kind in "iuf":
        return asked or bool(column.notna().any())
    if (texts := texts_of(column)) is None or (field.quoted and not asked):
        return False
    marks = reader.marks.of(field)
    first = (cell for cell in texts[:_FIRST_CELLS].to_pylist() if not is_missing_cell(cell, marks))
    if not all(_fits(reader, field, cell, Type.NUMBER, asked) for cell in first):
        return False
    numbers = reader.cast(field, texts, marks)
    if np.isnan(numbers.values).all() or (not asked and has_leading_zero(texts)):
        return False
    left = _counts(column[numbers.left], marks) if numbers.left.any() else []
    return all(_fits(reader, field, cell, Type.NUMBER, asked) for cell, _ in left)


def _are_timestamps(reader: Reader, field: Field, column: pd.Series) -> bool:
    if (cells := reader.iso_cells(field, column, marks := reader.marks.of(field))) is None:
        return False
    left = _counts(column[cast_timestamps(cells)[1]], marks)
    return all(_fits(reader, field, cell, Type.TIMESTAMP, False) for cell, _ in left)


def _likely_types(reader: Reader, field: Field, column: pd.Series, cells: list[Any]) -> list[Type]:
    """Return the types that any of the sampled cells has, in the order in which to try them."""
    order = [Type.NUMBER, Type.BOOL, Type.DATE, Type.TIME]
    order.sort(key=lambda kind: not (kind is Type.DATE and reader.options.date_format))
    unique = {cell_text(cell): cell for cell in cells}.values()
    kinds = [k for k in order if any(_fits(reader, field, cell, k, False) for cell in unique)]
    if Type.DATE in kinds and shows_times(reader, field, column):
        # If a zone is named that cannot be told, the days can still be read.
        timed = (cell for cell in unique if _fits(reader, field, cell, Type.DATE, False))
        if all(_fits(reader, field, cell, Type.TIMESTAMP, False) for cell in timed):
            kinds[kinds.index(Type.DATE)] = Type.TIMESTAMP
    return kinds


def _by_cells(
    reader: Reader, batch: Batch, field: Field, kinds: list[Type], asked: bool, exact: bool
) -> Guess:
    """Try each of the types on each distinct cell."""
    counts, name = _counts(batch.cells(field), reader.marks.of(field)), spell_name(field.name)
    if any(isinstance(cell, list | dict | Unreadable) for cell, _ in counts):
        return _lists(field)

    def strays(kind: Type) -> Counts:
        return [(c, rows) for c, rows in counts if not _fits(reader, field, c, kind, asked)]

    if asked:
        (given,) = kinds
        odd = [] if given is Type.TEXT else strays(given)
        if odd and (exact or len(odd) == len(counts) or len(odd) > _MOST_STRAYS):
            raise DataError(f"{example(batch, field, odd[0][0])}, which is not {given.noun}")
        return _with_strays(reader, batch, field, given, odd)
    total, has_unit = sum(rows for _, rows in counts), field in reader.units
    doubt = code = ""
    for kind in kinds:
        odd = strays(kind)
        lost, varied = sum(rows for _, rows in odd), len(counts) - len(odd) > _FEW_VALUES
        is_few = lost * (5 if (varied or lost == 1) and not has_unit else 20) <= total
        flag = f"--type {argument(f'{field.name}={kind}')}"
        codes = (c.strip() for c, _ in counts if isinstance(c, str) and _CODE.fullmatch(c.strip()))
        if kind is Type.NUMBER and (first := next(codes, "")):
            code = first if is_few else ""
        elif field.quoted and kind in (Type.NUMBER, Type.BOOL) and not has_unit:
            if not odd and varied:
                doubt = f"{name} holds numbers stored as text, and is read as text. Or give {flag}."
        elif not odd:
            return Guess(kind)
        elif exact or kind is Type.BOOL or (kind is Type.TIME and _has_duration(odd)):
            continue
        elif is_few and len(odd) <= _MOST_STRAYS:
            return _with_strays(reader, batch, field, kind, odd)
        elif (varied or has_unit) and lost * 4 < total * 3:
            place = example(batch, field, odd[0][0])
            doubt = f"{place}, which is not {_noun(reader, field, kind)}, so the column is read as "
            doubt += f"text. With {flag}, its {counted(lost, 'such cell')} would be missing."
    amount = next((cell for cell, _ in counts if split_unit(cell_text(cell).strip())[1]), None)
    if amount and not (doubt or exact) and all(_is_amount(cell) for cell, _ in counts):
        doubt = (
            f"{example(batch, field, amount)}, which is not a plain number. Too few cells share "
        )
        doubt += "a unit, so the column is read as text."
    return Guess(Type.TEXT, doubt, code=code)


def _has_duration(counts: Counts) -> bool:
    """Whether a cell such as 41:07 shows that those like 12:30 are no times of day."""
    return any(re.fullmatch(r"\d+(:\d\d)+", cell_text(cell).strip()) for cell, _ in counts)


def _noun(reader: Reader, field: Field, kind: Type) -> str:
    unit = reader.units.get(field) if kind is Type.NUMBER else None
    return f"{kind.noun} in {unit}" if unit else kind.noun


def _is_amount(cell: Any) -> bool:
    return number_readings(split_unit(cell_text(cell).strip(), known=True)[0]) != NO_READING


def _counts(column: pd.Series, marks: Any) -> Counts:
    """Return the distinct cells that are not missing, each with its number of rows."""
    places, cells = distinct(column)
    rows = np.bincount(places % max(len(cells), 1), minlength=len(cells)).tolist()
    if len(cells) < len(places) or column.dtype != object:
        counts = list(zip(cells, rows, strict=True))
    else:  # Cells of mixed types come one for each row.
        keys = [(type(c), c if isinstance(c, Hashable) else id(c)) for c in cells]
        totals: Counter[Any] = Counter()
        for key, count in zip(keys, rows, strict=True):
            totals[key] += count
        counts = [(cell, totals[key]) for key, cell in dict(zip(keys, cells, strict=True)).items()]
    return [(cell, count) for cell, count in counts if count and not is_missing_cell(cell, marks)]


def _fits(reader: Reader, field: Field, cell: Any, kind: Type, asked: bool) -> bool:
    """Whether a cell has the type. Unless `asked`, `yes` is no bool and 20260131 is no date."""
    if kind is Type.BOOL and not asked:
        return cell_text(cell).strip().lower() in ("true", "false")
    if kind in DATED and not isinstance(cell, date) and not reader.options.date_format:
        if has_short_year(text := cell_text(cell).strip()):
            return True  # Reading it will ask for the format.
        if text.isdigit() and not asked:
            return False
    return reader.readings(cell, field, kind) != NO_READING


def _with_strays(reader: Reader, batch: Batch, field: Field, kind: Type, odd: Counts) -> Guess:
    if not odd:
        return Guess(kind)
    marks, rows = [cell_text(cell).strip() for cell, _ in odd], sum(rows for _, rows in odd)
    warning = (
        f"{example(batch, field, odd[0][0])}, which is not {_noun(reader, field, kind)}. Took "
        f"{counted(rows, 'such cell')} as missing, as --missing {argument(marks[0])} would. "
        f"To keep the column as text, give --type {argument(f'{field.name}=text')}."
    )
    return Guess(kind, warning, tuple(dict.fromkeys(marks)))


def argument(text: str) -> str:
    return shorten(shlex.quote(text))

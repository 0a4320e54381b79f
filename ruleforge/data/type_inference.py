"""Works out a column's type from its cells, for learning."""

import re
import shlex
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ruleforge.data.arrow_cells import distinct, texts_of
from ruleforge.data.cell_parsers import cell_text, has_short_year
from ruleforge.data.cells import NO_READING, Reader, example, is_missing_cell
from ruleforge.data.tables import Batch, Field
from ruleforge.data.units import common_unit, split_unit
from ruleforge.data.whole_columns import has_leading_zero
from ruleforge.engine.fields import Unreadable
from ruleforge.errors import DataError
from ruleforge.language.spelling import counted, shorten, spell_name
from ruleforge.language.types import Type

# Distinct cells, each with its number of rows.
Counts: TypeAlias = list[tuple[Any, int]]
_CODE = re.compile(r"0\d+", re.ASCII)
# With no more distinct numbers than this, a column may as well be one of categories.
_FEW_VALUES = 10
# The rows by which a long column's unit is judged, and any type that hardly a cell has.
_SAMPLE_ROWS = 500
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
    if given in (None, Type.NUMBER) and field not in reader.units and (given or not exact):
        if unit := unit_of(column, marks):
            reader.units[field] = unit
            if (found := _guess(reader, batch, field, given, exact)).type is not Type.NUMBER:
                del reader.units[field]
            return found
    return _guess(reader, batch, field, given, exact)


def unit_of(column: pd.Series, marks: Any) -> str | None:
    """Return the unit or currency that most of a column's cells have, if any."""
    if column.dtype.kind in "biufM":
        return None
    cells = (cell for cell in _sample(column).tolist() if not is_missing_cell(cell, marks))
    return common_unit([cell_text(cell).strip() for cell in cells])


def _sample(column: pd.Series) -> pd.Series:
    """Return cells from all parts of the column, but for those that are plainly missing."""
    part = column.iloc[:: max(len(column) // _SAMPLE_ROWS, 1)]
    if len(part) == len(column) or 2 * sum(not is_missing_cell(c, ()) for c in part) > len(part):
        return part
    filled = (
        column[(column.notna() & ~column.isin([""])).to_numpy(bool)] if _is_flat(column) else column
    )
    return filled.iloc[:: max(len(filled) // _SAMPLE_ROWS, 1)]


def _is_flat(column: pd.Series) -> bool:
    return column.dtype == object or texts_of(column) is not None


def _guess(reader: Reader, batch: Batch, field: Field, given: Type | None, exact: bool) -> Guess:
    column, name, marks = batch.cells(field), spell_name(field.name), reader.marks.of(field)
    has_unit, texts = field in reader.units, texts_of(column)
    if column.dtype.kind in "iuf" and given in (None, Type.NUMBER):
        if given or not (reader.options.date_format or column.isna().all()):
            return Guess(Type.NUMBER)
    sample = _counts(_sample(column), marks)
    dated = (Type.DATE,) if reader.options.date_format else ()
    kinds = [given] if given else [*dict.fromkeys((*dated, Type.NUMBER, Type.BOOL, Type.DATE))]

    def strays(counts: Counts, kind: Type) -> Counts:
        return [(c, rows) for c, rows in counts if not _fits(reader, field, c, kind, bool(given))]

    if texts is not None and len(column) > _SAMPLE_ROWS and not given:
        kinds = [
            kind for kind in kinds if any(_fits(reader, field, c, kind, False) for c, _ in sample)
        ]
    if texts is not None and kinds in ([], [Type.TEXT]):
        return Guess(Type.TEXT)
    if texts is not None and kinds[0] is Type.NUMBER and sample:
        is_sure = given or has_unit or not (field.quoted or has_leading_zero(texts))
        if is_sure and not strays(
            _counts(column[reader.cast(field, texts, marks).left], marks), Type.NUMBER
        ):
            return Guess(Type.NUMBER)
    counts = _counts(column, marks)
    if any(isinstance(cell, list | dict | Unreadable) for cell, _ in counts):
        return Guess(None, f"Did not use {name}: it holds lists or objects.")
    if given:
        odd = [] if given is Type.TEXT else strays(counts, given)
        if odd and (exact or len(odd) == len(counts) or len(odd) > _MOST_STRAYS):
            raise DataError(f"{example(batch, field, odd[0][0])}, which is not {given.noun}")
        return _with_strays(batch, field, given, odd)
    total, doubt, code = sum(rows for _, rows in counts), "", ""
    for kind in kinds if counts else ():
        odd = strays(counts, kind)
        lost, varied = sum(rows for _, rows in odd), len(counts) - len(odd) > _FEW_VALUES
        is_few = lost * (5 if (varied or lost == 1) and not has_unit else 20) <= total
        flag = f"--type {argument(f'{field.name}={kind}')}"
        codes = (c.strip() for c, _ in counts if isinstance(c, str) and _CODE.fullmatch(c.strip()))
        if kind is Type.NUMBER and (first := next(codes, "")):
            code = first if is_few else ""
        elif field.quoted and kind is not Type.DATE and not has_unit:
            if not odd and varied:
                doubt = f"{name} holds numbers stored as text, and is read as text. Or give {flag}."
        elif not odd:
            return Guess(kind)
        elif exact or kind is Type.BOOL:
            continue
        elif kind is Type.NUMBER and not is_few and (mixed := _with_unit(odd, has_unit)):
            place = example(batch, field, mixed)
            doubt = f"{place}, which is not a plain number, nor in one unit with the rest, "
            doubt += "so the column is read as text."
        elif is_few and len(odd) <= _MOST_STRAYS:
            return _with_strays(batch, field, kind, odd)
        elif (varied or has_unit) and lost * 4 < total * 3:
            place = example(batch, field, odd[0][0])
            doubt = f"{place}, which is not {kind.noun}, so the column is read as text. "
            doubt += f"With {flag}, its {counted(lost, 'such cell')} would be missing."
    return Guess(Type.TEXT, doubt, code=code)


def _with_unit(odd: Counts, has_unit: bool) -> Any:
    """Return the first stray cell, if all are numbers with some unit."""
    are_amounts = all(split_unit(cell_text(cell).strip(), not has_unit)[1] for cell, _ in odd)
    return odd[0][0] if are_amounts else None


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
    if kind is Type.DATE and not isinstance(cell, date) and not reader.options.date_format:
        if has_short_year(text := cell_text(cell).strip()):
            return True  # Reading it will ask for the format.
        if text.isdigit() and not asked:
            return False
    return reader.readings(cell, field, kind) != NO_READING


def _with_strays(batch: Batch, field: Field, kind: Type, odd: Counts) -> Guess:
    if not odd:
        return Guess(kind)
    marks, rows = [cell_text(cell).strip() for cell, _ in odd], sum(rows for _, rows in odd)
    warning = (
        f"{example(batch, field, odd[0][0])}, which is not {kind.noun}. Took "
        f"{counted(rows, 'such cell')} as missing, as --missing {argument(marks[0])} would. "
        f"To keep the column as text, give --type {argument(f'{field.name}=text')}."
    )
    return Guess(kind, warning, tuple(dict.fromkeys(marks)))


def argument(text: str) -> str:
    return shorten(shlex.quote(text))

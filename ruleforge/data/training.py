"""Reads a table to learn from, and says what is doubtful in it."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ruleforge.data.arrow_cells import distinct, texts_of
from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.cells import Reader
from ruleforge.data.column_matching import bind, fold, renamed
from ruleforge.data.reading_notes import code_notes, postcode_notes, unit_notes
from ruleforge.data.tables import Batch, Field, Table, is_blank
from ruleforge.data.totals import TOTAL
from ruleforge.data.type_inference import guess, shows_times
from ruleforge.errors import DataError, UsageError
from ruleforge.language.spelling import counted, listing, shorten, spell_name, spell_value
from ruleforge.language.types import Type

# A column with more distinct texts is no set of categories, and only these are compared.
_MOST_COMPARED = 20_000


@dataclass(frozen=True)
class TrainingData:
    rows: Batch
    frame: pd.DataFrame
    types: dict[str, Type]
    # As the file spells them.
    target: str
    weights: str | None
    warnings: list[str]
    reader: Reader
    # How columns were read where a person might read them otherwise.
    notes: list[str]
    # By column, the cells that were taken as missing since they are not of its type.
    strays: dict[str, tuple[str, ...]]


def read_training(
    table: Table, target: str | None, ignore: Collection[str] = (), weights: str | None = None
) -> TrainingData:
    """Read all rows, inferring each column's type. Without `weights`, the file's own are used."""

    def find(name: str) -> Field:
        return bind(table, [name])[name]

    named = {fold(name) for name in (target or "", *ignore)}
    own = table.weights if table.weights and fold(table.weights) not in named else None
    label, weight = (None if name is None else find(name) for name in (target, weights or own))
    ignored = {*map(find, ignore)}
    given = {find(name): kind for name, kind in table.options.types.items()}
    if label and label in ignored:
        raise UsageError(f"{spell_name(label.name)} is the target, so it cannot be ignored")
    batch, reader = table.whole(), Reader(table)
    if batch.index.empty:
        raise DataError(f"{table.name} has a header, but no rows to learn from")
    fields = [f for f in table.fields if f in (label, weight) or not (f.unused or f in ignored)]
    warnings = [*_unnamed_columns(table, batch), *renamed(table, fields), *_totals_warning(batch)]
    columns, types, strays, codes = {}, {}, {}, {}
    for field in fields:
        exact = field in (label, weight)
        header = table.headers[field.column].strip()
        if label and header == label.name and not (exact or field.path):
            warnings.append(f"Did not use {spell_name(field.name)}: it has the target's header.")
            continue
        kind = Type.NUMBER if field == weight else given.get(field, field.type)
        if (
            kind is Type.DATE
            and field not in given
            and shows_times(reader, field, batch.cells(field))
        ):
            kind = Type.TIMESTAMP
        found = guess(reader, batch, field, kind, exact)
        if found.type is None and exact:
            raise DataError(f"{table.name}: {spell_name(field.name)} holds lists or objects")
        warnings += filter(None, [found.warning])
        if found.type is not None:
            column = reader.read(batch, field, found.type, found.strays)
            batch.check()
            columns[field.name], types[field.name] = column, found.type
            strays |= {field.name: found.strays} if found.strays else {}
            codes |= {field.name: found.code} if found.code and not exact else {}
    is_guessed = label and given.get(label, label.type) is None
    if label and is_guessed and (alike := _respelled_fraction(batch, label, columns[label.name])):
        texts = reader.read(batch, label, Type.TEXT).where(columns[label.name].notna(), None)
        columns[label.name], types[label.name] = texts, Type.TEXT
        warnings.append(
            f"The labels {listing(alike, most=4)} spell one number, so all are read as text. "
            f"To make them one class, give --type {shlex.quote(f'{label.name}=number')}."
        )
    values = {n: distinct(columns[n])[1] for n, kind in types.items() if kind is Type.TEXT}
    for name, texts in values.items():
        warnings += _lookalikes(name, texts)
    warnings += _likely_marks(batch, fields, values, types)
    chosen = [
        f for f in fields if f not in (label, weight, *given) and types.get(f.name) is Type.NUMBER
    ]
    notes = [*unit_notes(reader.units), *code_notes(codes), *postcode_notes(chosen, columns)]
    table.units.update(reader.units)
    frame = pd.DataFrame(columns, index=batch.index, copy=False)
    weights = weight.name if weight else None
    if own and weights == own:
        frame[own] = table.as_weights(frame[own])
    target = label.name if label else ""
    return TrainingData(batch, frame, types, target, weights, warnings, reader, notes, strays)


def _unnamed_columns(table: Table, batch: Batch) -> Iterator[str]:
    for place, header in enumerate(table.headers):
        if not header.strip() and not all(map(is_blank, batch.columns[place])):
            yield f"Did not use column {place + 1}: it has no name."


def _totals_warning(batch: Batch) -> Iterator[str]:
    column = batch.columns[0]
    last = cell_text(column.iloc[-1]).strip()
    if TOTAL.fullmatch(last) and [cell_text(cell).strip() for cell in column].count(last) == 1:
        place = batch.place(batch.index[-1])
        yield f"{place} looks like a row of totals, but was read as data. If it is one, delete it."


def _respelled_fraction(batch: Batch, label: Field, values: pd.Series) -> list[str]:
    """Return labels that spell one fraction, such as 1.1 and 1.10, which may be two versions."""
    if values.dtype.kind != "f" or not (values % 1 > 0).any():
        return []
    typed = pd.Series([cell_text(cell).strip() for cell in batch.cells(label)], batch.index)
    spellings = typed.groupby(values.where(values % 1 > 0)).unique()
    return next(([*group] for group in spellings if len(group) > 1), [])


def _likely_marks(
    batch: Batch, fields: list[Field], values: dict[str, list[Any]], types: dict[str, Type]
) -> Iterator[str]:
    """Warn of a mark such as NA that is missing in other columns, but a value in text."""
    others = [field for field in fields if types.get(field.name, Type.TEXT) is not Type.TEXT]
    for mark in ("NA", "N/A", "NULL", "null", "NaN", "nan"):
        names = [spell_name(name) for name, texts in values.items() if mark in texts]
        if names and any(_has(batch.cells(field), mark) for field in others):
            yield (
                f"{mark} is missing in other columns, but was kept as a value in the text of "
                f"{listing(names, most=4)}. If it is missing there too, give --missing {mark}."
            )


def _has(column: pd.Series, text: str) -> bool:
    is_textual = column.dtype == object or texts_of(column) is not None
    return is_textual and bool(column.isin([text]).any())


def _lookalikes(name: str, texts: list[Any]) -> Iterator[str]:
    groups = defaultdict(list)
    for value in dict.fromkeys(filter(None, texts[:_MOST_COMPARED])):
        groups[fold(value).rstrip(".") or value].append(value)
    if alike := [group for group in groups.values() if len(group) > 1]:
        values = listing([shorten(spell_value(value), 40) for value in alike[0]], most=4)
        more = f", as do {counted(len(alike) - 1, 'more group')}" if alike[1:] else ""
        yield (
            f"In {spell_name(name)}, {values} differ only in case, spacing or punctuation{more}. "
            "They were kept apart, since rules compare text exactly."
        )

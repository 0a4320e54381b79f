"""Reads a table to learn from, and says what is doubtful in it."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from ruleforge.data.arrow_cells import texts_of
from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.cells import Reader, objects_at
from ruleforge.data.column_matching import bind, fold, renamed
from ruleforge.data.reading_notes import code_notes, postcode_notes, unit_notes
from ruleforge.data.tables import Batch, Field, Table, is_blank
from ruleforge.data.totals import TOTAL
from ruleforge.data.type_inference import Guess, guess, holds_amounts, shows_times
from ruleforge.engine import threads
from ruleforge.errors import DataError, UsageError
from ruleforge.language.spelling import counted, listing, shorten, spell_name, spell_value
from ruleforge.language.types import Type

# A column with more distinct texts is no set of categories, and only these are compared.
_MOST_COMPARED = 20_000
# More different fractions than this are a quantity, however they are spelt.
_MOST_VERSIONS = 20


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
    for copy in _copies(table, label, [f for f in fields if f not in (label, weight)]):
        warnings.append(f"Did not use {spell_name(copy.name)}: it has the target's header.")
        fields.remove(copy)

    def read(field: Field) -> _Column:
        kind = Type.NUMBER if field == weight else given.get(field)
        if field == label and not kind and holds_amounts(reader, batch, field):
            kind = Type.NUMBER
        return _read_column(reader, batch, field, kind, exact=field in (label, weight))

    found = dict(zip(fields, threads.spread(read, fields), strict=True))
    warnings += (warning for each in found.values() for warning in each.warnings)
    columns = {f.name: each.values for f, each in found.items() if each.guess.type}
    types = {f.name: each.guess.type for f, each in found.items() if each.guess.type}
    strays = {f.name: each.guess.strays for f, each in found.items() if each.guess.strays}
    is_guessed = label and given.get(label, label.type) is None
    if label and is_guessed and (alike := _respelled_fraction(batch, label, columns[label.name])):
        texts = reader.read(batch, label, Type.TEXT).where(columns[label.name].notna(), None)
        columns[label.name], types[label.name] = texts, Type.TEXT
        warnings.append(
            f"The labels {listing(alike, most=4)} spell one number, so all are read as text. "
            f"To make them one class, give --type {shlex.quote(f'{label.name}=number')}."
        )
    warnings += _likely_marks(batch, fields, {f.name: c.texts for f, c in found.items()}, types)
    table.units.update({field: reader.units[field] for field in fields if field in reader.units})
    guessed = [field for field in fields if field not in (label, weight, *given)]
    notes = [
        *unit_notes(table.units),
        *code_notes({f.name: found[f].guess.code for f in guessed if found[f].guess.code}),
        *postcode_notes([f for f in guessed if types.get(f.name) is Type.NUMBER], columns),
    ]
    frame = pd.DataFrame(columns, index=batch.index, copy=False)
    weights = weight.name if weight else None
    if own and weights == own:
        frame[own] = table.as_weights(frame[own])
    target = label.name if label else ""
    return TrainingData(batch, frame, types, target, weights, warnings, reader, notes, strays)


class _Column(NamedTuple):
    guess: Guess
    values: pd.Series
    # The distinct values of a text column.
    texts: list[Any]
    warnings: list[str]


def _read_column(
    reader: Reader, batch: Batch, field: Field, asked: Type | None, exact: bool
) -> _Column:
    batch, kind = replace(batch, faults={}), asked or field.type
    if kind is Type.DATE and not asked and shows_times(reader, field, batch.cells(field)):
        kind = Type.TIMESTAMP
    found = guess(reader, batch, field, kind, exact)
    if found.type is None:
        if exact:
            raise DataError(f"{reader.table.name}: {spell_name(field.name)} holds lists or objects")
        return _Column(found, pd.Series(), [], [found.warning])
    if found.type is Type.TEXT:
        places, texts = reader.texts(batch, field)
        values, distinct = objects_at(texts, places, batch.index), texts.tolist()
    else:
        values, distinct = reader.read(batch, field, found.type, found.strays), []
    batch.check()
    warnings = [*filter(None, [found.warning]), *_lookalikes(field.name, distinct)]
    return _Column(found, values, distinct, warnings)


def _copies(table: Table, label: Field | None, fields: list[Field]) -> list[Field]:
    """Return the fields that have the target's header."""
    header = label and label.name
    return [f for f in fields if not f.path and table.headers[f.column].strip() == header]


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
    if values.dtype.kind != "f" or not (values % 1 > 0).any() or values.nunique() > _MOST_VERSIONS:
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

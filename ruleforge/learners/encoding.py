"""Encodes a frame as a Dataset. The engine's reader reads the cells, so both see the same."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.tables import check_width, objects
from ruleforge.engine.fields import CONVERTERS, as_items, describe, is_missing
from ruleforge.engine.table.columns import absent_error, distinct_cells, read_column
from ruleforge.engine.table.encoding import Codebook, Floats, Mask
from ruleforge.engine.threads import spread
from ruleforge.errors import CellError, DataError, UsageError
from ruleforge.language.numbers import is_long
from ruleforge.language.spelling import UniqueNames, counted, spell_name
from ruleforge.language.types import Type
from ruleforge.learners.calendar_features import calendar_parts, zone_of
from ruleforge.learners.dataset import Codes, Dataset, Feature, Features, Target
from ruleforge.learners.identifiers import Identifier, identifier
from ruleforge.learners.options import CLASSIFICATION, REGRESSION
from ruleforge.learners.tasks import check_classes, check_quantity, quartiles

# Shorter columns are read mostly by Python, which threads only slow down.
_MANY_ROWS = 30_000
# Each column being read holds several copies of itself.
_COLUMNS_AT_ONCE = 4
# A time after a date, other than midnight.
_CLOCK = re.compile(r"[Tt ][0:.]*[1-9]")


@dataclass(frozen=True)
class Training:
    """A Dataset, and what the written file needs to know of where it came from."""

    data: Dataset
    target: str
    # The rows in use, with the target and every input.
    frame: pd.DataFrame
    # Every column to declare. `data` has only those that a rule may test.
    inputs: tuple[Feature, ...]
    # The inputs that were kept out of `data` as identifiers.
    identifiers: Mapping[str, Identifier]
    weighted: bool
    notes: tuple[str, ...]
    # Which rows of the whole table are those in use.
    kept: Mask


def encode(
    frame: pd.DataFrame,
    target: Hashable,
    weights: Any,
    ignore: Any,
    types: Mapping[str, Type] | None = None,
    use: Collection[str] = (),
    expansion: Floats | None = None,
    task: str | None = CLASSIFICATION,
    time_zone: str | None = None,
) -> Training:
    """Check the arguments, drop unlabelled rows, and encode the features and the target.

    Rules may test a column in `use` even if it looks like an identifier, or gives the weights.
    If the rows are a sample, `expansion` has the number of rows that each stands for.
    For regression, the target's `classes` are its distinct values.
    """
    types = types or {}
    check_width("the table", frame.shape[1])
    frame = frame.set_axis([str(label) for label in frame.columns], axis=1)
    name = str(target)
    unused = column_names(ignore)
    if name in unused:
        raise UsageError(f"{spell_name(name)} is the target, so it cannot be ignored")
    only_weighs = isinstance(weights, str) and weights not in (*use, *unused, name)
    if only_weighs:
        unused.append(weights)
    if clashes := [label for label in use if label in (name, *unused)]:
        raise UsageError(f"{spell_name(clashes[0])} is not an input, so it cannot be used")
    _check_columns(frame, [name, *unused, *use])
    nested = [n for n in frame.columns if n not in (name, *unused) and _holds_lists(frame[n])]
    unused += nested
    row_weights = _read_weights(frame, frame[weights] if isinstance(weights, str) else weights)
    notes = [f"Did not use {spell_name(label)}: it holds lists." for label in nested]
    labelled = frame[name].notna().to_numpy()
    for kept, reason in ((labelled, "without a label"), (row_weights > 0, "of weight zero")):
        if not kept.all():
            notes.append(f"Left out {counted(int((~kept).sum()), 'row')} {reason}.")
    kept = labelled & (row_weights > 0)
    if not kept.any():
        raise DataError(f"there are no rows to learn from. {' '.join(notes)}".strip(". "))
    if only_weighs:
        notes.append(
            f"Did not use {spell_name(weights)}: it gives the weights. To test it too, name it in "
            "--use or use=."
        )
    frame = frame.drop(columns=unused)
    frame, row_weights = (frame if kept.all() else frame[kept]), row_weights[kept]
    if expansion is not None:
        expansion = expansion[kept] / expansion[kept].mean()
        row_weights = row_weights / row_weights.max() * expansion
    # So that neither can the sum overflow, nor a weight vanish.
    row_weights = np.maximum(row_weights / row_weights.max(), 1e-100)

    labels, label_codes = encode_column(frame[name], name, types.get(name), dates_in_text=False)
    if task == REGRESSION:
        check_quantity(labels)
    else:
        check_classes(labels)
    groups = quartiles(label_codes) if task == REGRESSION else label_codes
    classes = labels.values
    if labels.type not in (Type.NUMBER, Type.TEXT):
        classes = Codebook().decode(classes, labels.type)

    inputs = encode_features(frame, [label for label in frame.columns if label != name], types)
    codes, usable, identifiers = inputs.codes, list[Feature](), {}
    for feature, column in zip(inputs, codes, strict=True):
        kind = identifier(feature, column, groups, alone=len(inputs) == 1)
        if kind and feature.name not in use:
            identifiers[feature.name] = kind
            notes.append(
                f"Did not use {spell_name(feature.name)}: it looks like an identifier, with "
                f"{feature.size:,} different values. To test it, name it in --use or use=."
            )
        elif column.min() < column.max():
            codes[len(usable)] = column  # In place, since a copy would double the memory.
            usable.append(feature)
    codes, names = codes[: len(usable)], UniqueNames(frame.columns)
    for instant in (feature.name for feature in inputs if feature.type is Type.TIMESTAMP):
        zone = time_zone or zone_of(frame[instant])
        for let, of, values in calendar_parts(frame[instant], instant, zone, names):
            part, column = encode_column(values, let.name, of)
            if part.size > 1:
                usable.append(replace(part, let=let))
                codes = np.vstack([codes, column])
        zone = zone or "UTC. For local time, give --time-zone or time_zone="
        notes.append(f"Took the hour, weekday and date of {spell_name(instant)} in {zone}.")
    row_weights /= row_weights.mean()
    labelling = Target(tuple(classes.tolist()), label_codes, row_weights, expansion=expansion)
    data = Dataset(Features(tuple(usable), codes), labelling)
    weighted = weights is not None
    return Training(data, name, frame, inputs.columns, identifiers, weighted, tuple(notes), kept)


def column_names(given: Any) -> list[str]:
    """The names in an argument that is one column's label, several, or None."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(label) for label in (given if several else [] if given is None else [given])]


def encode_features(frame: pd.DataFrame, names: list[str], types: Mapping[str, Type]) -> Features:
    """Encode the named columns. One without an entry in `types` has the type of its cells."""
    columns = [frame[name] for name in names]
    codes = np.empty((len(columns), len(frame)), np.int32)

    def fill(place: int) -> Feature:
        name = names[place]
        feature, codes[place] = encode_column(columns[place], name, types.get(name))
        return feature

    places, step = range(len(columns)), _COLUMNS_AT_ONCE if len(frame) > _MANY_ROWS else 1
    features = (f for start in places[::step] for f in spread(fill, places[start:][:step]))
    return Features(tuple(features), codes)


def _check_columns(frame: pd.DataFrame, wanted: list[str]) -> None:
    if absent := [name for name in wanted if name not in frame.columns]:
        raise absent_error(absent, list(frame.columns))
    for label, count in Counter(frame.columns).items():
        if count > 1:
            raise DataError(f"the table has {count} columns named {spell_name(label)}")


def _holds_lists(column: pd.Series) -> bool:
    known = column.dropna() if column.dtype.kind == "O" else ()
    return len(known) > 0 and as_items(next(iter(known))) is not None


def _read_weights(frame: pd.DataFrame, weights: Any) -> Floats:
    if weights is None:
        return np.ones(len(frame))
    if np.ndim(weights) != 1 or len(weights) != len(frame):
        rows = counted(len(frame), "row")
        raise UsageError(f"weights must be a column's name, or a number for each of the {rows}")
    column = pd.Series(weights)
    if isinstance(weights, pd.Series) and not column.index.equals(frame.index):
        if not column.index.is_unique or not frame.index.isin(column.index).all():
            raise UsageError("weights is a Series with another index than the table's")
        column = column.reindex(frame.index)
    values = read_column(column, Type.NUMBER, Codebook())[0].real
    bad = ~np.isfinite(values) | (values < 0)
    if bad.any():
        row = int(bad.argmax())
        found = "missing" if is_missing(column.iloc[row]) else describe(column.iloc[row])
        message = f"a weight must be a finite number of 0 or more, but is {found}"
        raise CellError(message, frame.index[row])
    return values


def encode_column(
    column: pd.Series, name: str, kind: Type | None, dates_in_text: bool = True
) -> tuple[Feature, Codes]:
    """Return the feature and each row's code. Without `kind`, the values decide, not the dtype."""
    cells, places, codebook = column, None, Codebook()
    if column.dtype.kind not in "iufM":  # Each distinct cell is read only once.
        places, distinct = distinct_cells(column)
        cells = objects(distinct, pd.RangeIndex(len(distinct)))
    kind = kind or _type_of(cells, dates_in_text)
    floats, wrong = read_column(cells, kind, codebook)
    if wrong.any():
        row = int((wrong if places is None else wrong[places]).argmax())
        held = "" if np.isnan(floats).all() else f"holds {kind.noun} in other rows, but here "
        raise CellError(
            f"{spell_name(name)} {held}is {describe(column.iloc[row])}; "
            "a column must hold only numbers, only text, only bools, only dates or only times",
            column.index[row],
        )
    if kind is Type.TIMESTAMP:  # Only whether it is missing can be tested. See `calendar_parts`.
        floats = np.where(np.isnan(floats), np.nan, 0.0)
    found, numbers = pd.factorize(floats + 0.0)  # Adding 0 turns -0.0 into 0.0.
    values = codebook.decode(numbers, kind) if kind is Type.TEXT else numbers
    if np.iscomplexobj(values):  # Long whole numbers, which only Python's ints keep apart.
        exact = codebook.decode(numbers, kind)
        values = np.array([n if is_long(n) else float(n) for n in exact], object)
    order, ranks = np.argsort(values), np.full(len(values) + 1, len(values), np.int32)
    ranks[order] = np.arange(len(values))
    codes = ranks.take(found)
    return Feature(name, kind, values[order]), codes if places is None else codes.take(places)


def _type_of(cells: pd.Series, dates_in_text: bool) -> Type:
    if cells.dtype.kind in "iufM":
        if pd.isna(cells.array).all():
            return Type.TEXT
        if cells.dtype.kind != "M":
            return Type.NUMBER
        instants = pd.DatetimeIndex(cells.dropna())
        return Type.TIMESTAMP if dates_in_text and not instants.is_normalized else Type.DATE
    known = [cell for cell in cells.tolist() if not is_missing(cell)]
    if not known:
        return Type.TEXT
    if dates_in_text and all(map(CONVERTERS[Type.DATE], known)):
        has_times = any(_CLOCK.search(str(cell)) for cell in known)
        is_instant = has_times and all(map(CONVERTERS[Type.TIMESTAMP], known))
        return Type.TIMESTAMP if is_instant else Type.DATE
    if dates_in_text and all(CONVERTERS[Type.TIME](cell) is not None for cell in known):
        return Type.TIME
    return next((kind for kind in Type if CONVERTERS[kind](known[0]) is not None), Type.TEXT)

"""Reads a frame's columns as floats, accepting just what a record would."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ruleforge.engine.errors import AbsentColumnError, DataError
from ruleforge.engine.records import CONVERTERS, descend, is_missing
from ruleforge.engine.table.codes import FIRST_DAY, LAST_DAY, Codebook, Floats, Indexes, Mask
from ruleforge.language.spelling import listing, nearest, shorten, spell_name
from ruleforge.language.vocabulary import Type

# Columns of Python objects in which equal cells are alike. Elsewhere they may not be:
# True equals 1, and one moment is two days in two time zones.
_UNIFORM = ("string", "boolean", "integer", "floating", "mixed-integer-float", "date", "empty")


def find_columns(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
    """The column of each name. Labels that are not text, such as 0, are found by their text."""
    places = defaultdict(list)
    for place, label in enumerate(frame.columns):
        places[str(label)].append(place)
    found = {}
    for name in names:
        head, dot, path = name.partition(".")
        label = name if name in places or not dot else head
        if len(places.get(label, ())) > 1:
            raise DataError(f"the table has {len(places[label])} columns named {spell_name(label)}")
        if label in places:
            column = frame.iloc[:, places[label][0]]
            if label == name:
                found[name] = column
            elif any(hasattr(cell, "keys") for cell in column) or column.isna().all():
                found[name] = pd.Series([descend(cell, path) for cell in column], dtype=object)
    if absent := [name for name in names if name not in found]:
        raise absent_error(absent, [label for label in places if label not in found])
    return found


def absent_error(
    absent: Sequence[str], others: Sequence[str], table: str = "the table"
) -> AbsentColumnError:
    def with_hint(name: str) -> str:
        near = nearest(name, others)
        return spell_name(name) + ("" if near is None else f" (did you mean {spell_name(near)}?)")

    names = listing([*map(with_hint, absent[:12]), *absent[12:]], "or")
    rest = listing([shorten(spell_name(label)) for label in others])
    return AbsentColumnError(f"{table} has no column {names}" + (rest and f"; it has {rest}"))


def distinct_cells(column: pd.Series) -> tuple[Indexes, list[Any]]:
    """A short list of cells, and where each row's cell is in it."""
    if column.dtype != object:
        try:
            places, cells = column.factorize()
            return places, [*cells, None]  # A missing cell has the place -1.
        except (TypeError, NotImplementedError):
            return np.arange(len(column)), column.tolist()  # Arrow's lists cannot be hashed.
    objects = column.to_numpy(dtype=object)
    if infer_dtype(objects, skipna=True) not in _UNIFORM:
        return np.arange(len(objects)), objects.tolist()
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(seen.__getitem__, objects), np.intp, len(objects)), list(seen)


def read_column(column: pd.Series, kind: Type, codebook: Codebook) -> tuple[Floats, Mask]:
    """The column as floats, and the rows whose cell is not of the type."""
    if kind is Type.NUMBER and column.dtype.kind in "iuf":
        return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
    if (
        kind is Type.DATE
        and column.dtype.kind == "M"
        and not isinstance(column.dtype, pd.ArrowDtype)
    ):
        days = column.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
        floats = np.where(np.isnat(days), np.nan, days.astype(np.int64))
        wrong = (floats < FIRST_DAY) | (floats > LAST_DAY)
        return np.where(wrong, np.nan, floats), wrong
    places, cells = distinct_cells(column)
    missing = np.array([is_missing(cell) for cell in cells], dtype=bool)
    convert = CONVERTERS[kind]
    floats = codebook.encode_all(
        None if gap else convert(cell) for cell, gap in zip(cells, missing, strict=True)
    )
    return floats[places], (np.isnan(floats) & ~missing)[places]

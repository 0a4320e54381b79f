"""Reads columns of dates, timestamps and times of day without making an object of each cell."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from ruleforge.engine.table.arrow import chunks_of, filled, gaps, is_text
from ruleforge.engine.table.encoding import DAY, FIRST_DAY, LAST_DAY, Floats, Mask, encode_instants
from ruleforge.language.types import Type

_TICKS_A_DAY = {"D": 1, "s": DAY // 10**6, "ms": DAY // 1000, "us": DAY, "ns": DAY * 1000}
_UTC = pa.timestamp("us", "UTC")
# The spellings that Arrow reads just as `parse_timestamp` does, without and with an offset.
_HOURS = r"(?:[01]\d|2[0-3])"
_LOCAL = rf"^[1-9]\d{{3}}-\d\d-\d\d[T ]{_HOURS}:[0-5]\d(?::[0-5]\d(?:\.\d{{1,6}})?)?"
_SPELLINGS = {rf"{_LOCAL}(?:Z|[+-]{_HOURS}:[0-5]\d)$": _UTC, rf"{_LOCAL}$": pa.timestamp("us")}


def ticks_of(column: pd.Series, kind: Type) -> tuple[Any, Mask, str] | None:
    """Return a column's counts, its gaps and the counts' unit, if its dtype suits the type."""
    if (array := chunks_of(column)) is not None:
        return _arrow_ticks(array, kind)
    if column.dtype.kind == "M" and kind in (Type.DATE, Type.TIMESTAMP):
        if isinstance(column.dtype, pd.DatetimeTZDtype):  # A date is that of its own zone.
            column = (
                column.dt.tz_localize(None) if kind is Type.DATE else column.dt.tz_convert(None)
            )
        moments = column.to_numpy()
        return moments.view(np.int64), np.isnat(moments), np.datetime_data(moments.dtype)[0]
    is_objects = kind is Type.TIMESTAMP and column.dtype == object
    if is_objects and {*map(type, cells := column.to_numpy())} <= {datetime, type(None)}:
        return _arrow_ticks(pa.array(cells, _UTC), kind)
    return None


def _arrow_ticks(array: Any, kind: Type) -> tuple[Any, Mask, str] | None:
    of = array.type
    if pa.types.is_timestamp(of):
        suits = kind is Type.TIMESTAMP or (kind is Type.DATE and of.tz in (None, "UTC"))
    elif pa.types.is_date(of):
        suits = kind in (Type.DATE, Type.TIMESTAMP)
    else:
        suits = pa.types.is_time(of) and kind is Type.TIME
    if not suits:
        return None
    counts = filled(array.cast(pa.int32() if of.bit_width == 32 else pa.int64()))
    unit = getattr(of, "unit", "D" if of == pa.date32() else "ms")
    return counts.astype(np.int64, copy=False), gaps(array), unit


def read_ticks(counts: Any, missing: Mask, unit: str, kind: Type) -> tuple[Floats, Mask]:
    """Return the values, and those that lie outside the years 1 to 9999."""
    ticks = _TICKS_A_DAY[unit]
    days = counts // ticks
    wrong = ((days < FIRST_DAY) | (days > LAST_DAY)) & ~missing
    if kind is Type.DATE:
        return np.where(missing | wrong, np.nan, days), wrong
    microseconds = counts // (ticks // DAY) if ticks > DAY else counts * (DAY // ticks)
    return encode_instants(microseconds, missing | wrong), wrong


def parse_instants(column: pd.Series) -> Floats:
    """Return the instants of a column's text in the usual ISO spellings, and NaN for the rest."""
    instants, texts = np.full(len(column), np.nan), chunks_of(column)
    try:
        if texts is None and infer_dtype(column, skipna=True) == "string":
            texts = pa.array(column, pa.large_string(), from_pandas=True)
        for pattern, target in _SPELLINGS.items() if texts and is_text(texts.type) else ():
            fits = pc.match_substring_regex(texts, pattern)
            ticks = _arrow_ticks(pc.if_else(fits, texts, None).cast(target), Type.TIMESTAMP)
            assert ticks is not None
            instants = np.where(ticks[1], instants, read_ticks(*ticks, Type.TIMESTAMP)[0])
            if not np.isnan(instants).any():
                break
    except (pa.ArrowInvalid, UnicodeError):
        pass  # One cell, such as a 30 February, fails the cast of all.
    return instants

"""Encodes the language's values as floats for arrays, and decodes them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import count, filterfalse
from threading import Lock
from typing import Any, TypeAlias, assert_never

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ruleforge.engine.outcome import plain
from ruleforge.language.numbers import EXACT_INTEGERS, is_long
from ruleforge.language.tree import Value
from ruleforge.language.types import Type

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Indexes: TypeAlias = NDArray[np.intp]
Objects: TypeAlias = NDArray[np.object_]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH = EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
DAY = timedelta(days=1) // _MICROSECOND
FIRST_DAY, LAST_DAY = date.min.toordinal() - _EPOCH, date.max.toordinal() - _EPOCH


class Codebook:
    """Gives equal texts equal codes, whichever column, literal or thread they come from."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._codes: dict[str, int] = {}
        self._adding = Lock()

    def encode(self, value: Value) -> Any:
        if value is None:
            return np.nan
        if isinstance(value, str):
            if value not in self._codes:
                with self._adding:
                    if value not in self._codes:
                        self.texts.append(value)
                        self._codes[value] = len(self.texts) - 1
            return float(self._codes[value])
        number = as_number(value)
        if type(number) is int and is_long(number):
            return complex(number, number - int(float(number)) or -0.0)
        return float(number)

    def encode_all(self, values: Iterable[Value]) -> Floats:
        return np.array([self.encode(value) for value in values])

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        """As `encode_all`, and several times as quick, where none is missing."""
        with self._adding:
            new, start = (
                dict.fromkeys(filterfalse(self._codes.__contains__, texts)),
                len(self.texts),
            )
            self.texts += new
            self._codes.update(zip(new, count(start)))
        return np.fromiter(map(self._codes.__getitem__, texts), np.float64, len(texts))

    def decode(self, floats: Floats, kind: Type) -> Objects:
        """The Python objects that the record path would give."""
        objects = np.full(len(floats), None, dtype=object)
        present = ~np.isnan(floats)
        known: NDArray[Any] = floats[present]
        match kind:
            case Type.NUMBER if np.iscomplexobj(known):
                numbers, where = np.unique(known, return_inverse=True)
                known = np.array([*map(_exact, numbers.tolist())], dtype=object)[where]
            case Type.NUMBER:
                whole = is_whole(known)
                integers = np.where(whole, known, 0).astype(np.int64)
                known = np.where(whole, integers.astype(object), known)
            case Type.TEXT:
                codes, where = np.unique(known.astype(np.intp), return_inverse=True)
                known = np.array([self.texts[code] for code in codes], dtype=object)[where]
            case Type.BOOL:
                known = known.astype(bool)
            case Type.DATE:
                known = known.astype(np.int64).astype("datetime64[D]")
            case Type.TIMESTAMP:
                known = to_instants(known).to_pydatetime()
            case Type.TIME:
                known = to_instants(known).time
            case _:
                assert_never(kind)
        objects[present] = known.astype(object)
        return objects


def as_number(value: float | date | time) -> float:
    """Return the number that stands for any value but text."""
    if isinstance(value, time):
        value = datetime.combine(EPOCH, value, UTC)
    if isinstance(value, datetime):
        return (value - EPOCH) // _MICROSECOND
    return value.toordinal() - _EPOCH if isinstance(value, date) else value


def _exact(number: complex) -> Any:
    whole = int(number.real) + int(number.imag) if number.imag or is_long(number.real) else None
    return plain(number.real) if whole is None else whole


def encode_integers(integers: NDArray[Any]) -> Floats:
    """Encode 64-bit integers as complex numbers: the nearest float, and its rounding error."""
    # Both parts fit a float, so the error of their sum is exact too (Dekker's fast two-sum).
    low = (integers & integers.dtype.type(0x7FF)).astype(np.float64)
    high = (integers >> integers.dtype.type(11)).astype(np.float64) * 0x800
    pairs: NDArray[Any] = (high + low).astype(np.complex128)
    pairs.imag = -(pairs.real - high - low)
    return pairs


def encode_instants(microseconds: Any, missing: Any) -> Floats:
    if ((np.abs(microseconds) >= EXACT_INTEGERS) & ~missing).any():
        microseconds = encode_integers(np.ravel(microseconds)).reshape(np.shape(microseconds))
    return np.where(missing, np.nan, microseconds)


def to_microseconds(floats: Any) -> Any:
    """Return whole numbers of up to 63 bits as integers, with 0 for a missing one."""
    known = np.where(np.isnan(floats), 0, floats)
    counts = known.real.astype(np.int64)
    return counts + known.imag.astype(np.int64) if np.iscomplexobj(known) else counts


def to_instants(floats: Floats) -> pd.DatetimeIndex:
    moments = to_microseconds(floats).view("M8[us]")
    moments[np.isnan(floats)] = np.datetime64("NaT", "us")
    return pd.DatetimeIndex(moments, tz=UTC)


def promoted(array: Floats, values: Any) -> Floats:
    """Return the array, promoted to complex if the values include long whole numbers."""
    return array.astype(np.result_type(array, values), copy=False)


def is_whole(numbers: Floats) -> Mask:
    whole: Mask = (numbers == np.floor(numbers)) & (np.abs(numbers) < EXACT_INTEGERS)
    return whole

"""Between the language's values and the floats that stand for them in arrays."""

from collections.abc import Iterable
from datetime import date
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ruleforge.language.spelling import EXACT_INTEGERS
from ruleforge.language.tree import Value
from ruleforge.language.vocabulary import Type

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Indexes: TypeAlias = NDArray[np.intp]
Objects: TypeAlias = NDArray[np.object_]

_EPOCH = date(1970, 1, 1).toordinal()
FIRST_DAY, LAST_DAY = date.min.toordinal() - _EPOCH, date.max.toordinal() - _EPOCH


class Codebook:
    """Gives equal texts equal codes, whichever column, literal or thread they come from."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._codes: dict[str, int] = {}
        self._adding = Lock()

    def encode(self, value: Value) -> float:
        if value is None:
            return np.nan
        if isinstance(value, str):
            if value not in self._codes:
                with self._adding:
                    if value not in self._codes:
                        self.texts.append(value)
                        self._codes[value] = len(self.texts) - 1
            return float(self._codes[value])
        return float(value.toordinal() - _EPOCH if isinstance(value, date) else value)

    def encode_all(self, values: Iterable[Value]) -> Floats:
        return np.array([self.encode(value) for value in values], dtype=np.float64)

    def decode(self, floats: Floats, kind: Type) -> Objects:
        """The Python objects that the record path would give."""
        objects = np.full(len(floats), None, dtype=object)
        present = ~np.isnan(floats)
        known: NDArray[Any] = floats[present]
        if kind is Type.NUMBER:
            whole = is_whole(known)
            known = np.where(
                whole, np.where(whole, known, 0).astype(np.int64).astype(object), known
            )
        elif kind is Type.TEXT:
            codes, where = np.unique(known.astype(np.intp), return_inverse=True)
            known = np.array([self.texts[code] for code in codes], dtype=object)[where]
        else:
            known = known.astype(bool) if kind is Type.BOOL else to_days(known)
        objects[present] = known.astype(object)
        return objects


def is_whole(numbers: Floats) -> Mask:
    whole: Mask = (numbers == np.floor(numbers)) & (np.abs(numbers) < EXACT_INTEGERS)
    return whole


def to_days(floats: Floats) -> NDArray[np.datetime64]:
    return np.nan_to_num(floats).astype(np.int64).astype("datetime64[D]")

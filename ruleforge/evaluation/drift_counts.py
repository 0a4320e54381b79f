"""What `drift` gathers from a batch of rows, in a form that merges."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ruleforge.engine.table.encoding import Floats
from ruleforge.errors import RecordError

_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE = 100_000, 2_000_000, 2000


def sample_size(width: int) -> int:
    return min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // width, _LEAST_SAMPLE))


class UniformSample:
    """The rows with the lowest random keys, which are the same however the rows are batched."""

    def __init__(self, columns: dict[str, NDArray[Any]], keys: Floats, size: int) -> None:
        self.size = size
        self.columns, self.keys = {name: values[:0] for name, values in columns.items()}, keys[:0]
        self._add(columns, keys)

    def merge(self, other: Self) -> None:
        self._add(other.columns, other.keys)

    def _add(self, columns: dict[str, NDArray[Any]], new_keys: Floats) -> None:
        keys = np.concatenate([self.keys, new_keys])
        kept = keys < (np.partition(keys, self.size)[self.size] if len(keys) > self.size else 2)
        own, added = kept[: len(self.keys)], kept[len(self.keys) :]
        for name, values in columns.items():
            self.columns[name] = np.concatenate([self.columns[name][own], values[added]])
        self.keys = keys[kept]

    def known(self) -> dict[str, NDArray[Any]]:
        return {name: values[pd.notna(values)] for name, values in self.columns.items()}


@dataclass
class Counts:
    rows: int
    refused: int
    # As in `Counted`.
    bins: dict[str, Floats]
    applied: Counter[tuple[str, str]]
    sample: UniformSample
    # That of the first refused row, and then that row's place and the message.
    error: RecordError | None
    refusal: str = ""

    def merge(self, other: Self) -> None:
        self.rows += other.rows
        self.refused += other.refused
        self.bins = {name: counts + other.bins[name] for name, counts in self.bins.items()}
        self.applied.update(other.applied)
        self.sample.merge(other.sample)
        self.error, self.refusal = self.error or other.error, self.refusal or other.refusal

    def name_refusal(self, place: Callable[[Any], str]) -> None:
        if self.error:
            self.refusal = f"{place(self.error.row)}: {self.error.message}"

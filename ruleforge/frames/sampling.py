"""Draws a seeded sample in two passes, stratified so that it has enough of each rare class.

A row's random key depends only on the seed and its position, and each stratum gives the rows with
the lowest keys. So the sample is the same whatever the engine, and however the table is cut.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.tables import objects
from ruleforge.engine.fields import is_missing
from ruleforge.engine.table.columns import distinct_cells
from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.errors import UsageError
from ruleforge.frames.partitioned import Partitioned
from ruleforge.language.spelling import listing, shorten, spell_value

# The most that a sample has by default.
_ROWS, _CELLS = 1_000_000, 50_000_000
_LEAST = 100
# With more different labels than this, they are no classes, and the sample is uniform.
_MOST_STRATA = 10_000
# A class is given this many rows if it has them, but at most a quarter of the sample.
_ENOUGH = 100_000
# The one stratum of a table without classes.
_ALL = ""


def check_size(size: Any) -> None:
    if size is not None and (
        isinstance(size, bool) or not isinstance(size, Integral) or size < _LEAST
    ):
        raise UsageError(f"sample is a number of rows from {_LEAST} up, not {shorten(repr(size))}")


def default_size(width: int) -> int:
    return min(_ROWS, _CELLS // max(width, 1))


def random_keys(seed: int, first: int, rows: int) -> Floats:
    """Return uniform numbers for the rows from position `first` on, by jumping ahead in PCG64."""
    bits = np.random.PCG64(seed)
    bits.advance(first)
    return bits.random_raw(rows) / 2.0**64


class Strata:
    """The rows of each label, by its text. Unless `by_class`, all labels make one stratum."""

    def __init__(self, labels: pd.Series) -> None:
        self.total, self.by_class = len(labels), True
        self.rows: Counter[str] = Counter()
        # A cell for each text, as far as the limit.
        self.cells: dict[str, Any] = {}
        places, cells = distinct_cells(labels)
        counts = np.bincount(places % max(len(cells), 1), minlength=len(cells)).tolist()
        for cell, count in zip(cells, counts, strict=True):
            if count and not is_missing(cell):
                self._add(cell_text(cell) if self.by_class else _ALL, cell, count)

    def merge(self, other: Self) -> None:
        self.total += other.total
        if not other.by_class:
            self._pool()
        for text, count in other.rows.items():
            self._add(text if self.by_class else _ALL, other.cells[text], count)

    def examples(self, name: str) -> pd.Series:
        """Return a column that has each label once."""
        return objects([*self.cells.values()], pd.RangeIndex(len(self.cells))).rename(name)

    def _add(self, text: str, cell: Any, count: int) -> None:
        self.rows[text] += count
        self.cells.setdefault(text, cell)
        if len(self.rows) > _MOST_STRATA:
            self._pool()

    def _pool(self) -> None:
        if self.by_class and self.rows:
            self.cells[_ALL] = next(iter(self.cells.values()))
            self.rows = Counter({_ALL: self.rows.total()})
        self.by_class = False


@dataclass
class Candidates:
    """Rows that may be in the sample, in the table's order, each with its stratum and key."""

    parts: list[tuple[pd.DataFrame, Indexes, Floats]]

    def merge(self, other: Self) -> None:
        self.parts += other.parts


class Sample(NamedTuple):
    frame: pd.DataFrame
    # The number of rows that each stands for, unless all stand for as many.
    expansion: Floats | None
    # What it is, as in "a sample of 10 of the table's 99 rows". Empty if it is the whole table.
    description: str


class Design:
    """How many rows each stratum gives: its share of `size`, or more if that is too few."""

    def __init__(self, strata: Strata, size: int, seed: int, by_class: bool) -> None:
        self.seed, self.total, self.is_whole = seed, strata.total, strata.total <= size
        # A sample with less than two rows for each class cannot promise any class its rows.
        self.by_class = by_class and strata.by_class and 2 * len(strata.rows) <= size
        rows = dict(sorted(strata.rows.items())) if self.by_class else {_ALL: strata.rows.total()}
        self.places = {text: place for place, text in enumerate(rows)}
        self.rows = np.array([*rows.values()], np.int64)
        self.quotas, is_rare = _allocate(self.rows, min(size, int(self.rows.sum())))
        self.rare = [strata.cells[text] for text, rare in zip(rows, is_rare, strict=True) if rare]

    def candidates(self, frame: pd.DataFrame, labels: pd.Series, first: int) -> Candidates:
        """Return the rows whose keys may be among their stratum's lowest."""
        if self.is_whole:
            return Candidates([(frame, np.empty(0, np.intp), np.empty(0))])
        strata = self._strata(labels)
        # By six standard deviations, more rows pass than are wanted. The last is for no label.
        limits = (self.quotas + 6 * np.sqrt(self.quotas) + 20) / np.maximum(self.rows, 1)
        keys = random_keys(self.seed, first, len(frame))
        kept = np.flatnonzero(keys < np.append(limits, 0)[strata])
        return Candidates([(frame.take(kept), strata[kept], keys[kept])])

    def _strata(self, labels: pd.Series) -> Indexes:
        """Return each row's stratum, or -1 if it has no label."""
        if not self.by_class:
            return np.where(labels.notna(), 0, -1)
        places, cells = distinct_cells(labels)
        found = [-1 if is_missing(cell) else self.places.get(cell_text(cell), -1) for cell in cells]
        return np.array(found, np.intp)[places]

    def sample(self, found: Candidates) -> Sample:
        """Return the sample, and empty `found`, so that the rows are not held twice."""
        if self.is_whole:
            return Sample(pd.concat(part[0] for part in found.parts), None, "")
        strata = np.concatenate([part[1] for part in found.parts])
        keys = np.concatenate([part[2] for part in found.parts])
        order = np.lexsort((keys, strata))
        ranks = np.empty(len(order), np.intp)
        ranks[order] = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
        kept, frames, start = ranks < self.quotas[strata], [], 0
        while found.parts:
            frame = found.parts.pop(0)[0]
            frames.append(frame[kept[start : (start := start + len(frame))]])
        drawn = np.bincount(strata[kept], minlength=len(self.rows))
        expansion = (self.rows / np.maximum(drawn, 1))[strata[kept]] if self.rare else None
        return Sample(pd.concat(frames), expansion, self._describe(int(drawn.sum())))

    def _describe(self, drawn: int) -> str:
        labelled = int(self.rows.sum())
        rows = f"{labelled:,} {'labelled ' * (labelled < self.total)}rows"
        text = f"a sample of {drawn:,} of the table's {rows}, drawn with seed {self.seed}"
        names = [shorten(spell_value(c) if isinstance(c, str) else cell_text(c)) for c in self.rare]
        more = f", which has more than its share of {listing(names, most=5)} and is weighted back"
        return text + more * bool(names)


def _allocate(rows: Indexes, size: int) -> tuple[Indexes, Mask]:
    """Return proportional quotas with a floor, and which strata the floor has raised."""
    floors = np.minimum(rows, min(size // max(4, 2 * len(rows)), _ENOUGH))
    rare = np.zeros(len(rows), bool)
    while True:
        rate = (size - floors[rare].sum()) / max(rows[~rare].sum(), 1)
        if not (raised := ~rare & (rate * rows < floors)).any():
            break
        rare |= raised
    # Rounding the running total makes the quotas add up.
    ends = np.round(np.where(rare, floors, rate * rows).cumsum() + 1e-6).astype(np.intp)
    return np.diff(ends, prepend=0), rare


def draw(
    table: Partitioned,
    names: Iterable[str],
    label: str,
    labels_of: Callable[[pd.DataFrame], pd.Series],
    size: int,
    seed: int,
    has_classes: Callable[[Strata], bool],
) -> Sample:
    """Return `size` labelled rows of the named columns, or the whole table if it has no more."""
    strata = table.fold([label], lambda rows: Strata(labels_of(rows)))
    design = Design(strata, size, seed, has_classes(strata))

    def candidates(rows: pd.DataFrame, first: int) -> Candidates:
        return design.candidates(rows, labels_of(rows), first)

    sample = design.sample(
        table.fold_numbered([*names, label], candidates, min(size, design.total))
    )
    if not table.indexed:
        sample.frame.index = pd.Index([*map(table.row, sample.frame.index.tolist())])
    return sample

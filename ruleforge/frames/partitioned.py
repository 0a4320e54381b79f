"""Map and reduce over a table's partitions, in the engine that holds them.

Each batch of rows becomes a summary where it lies, and summaries are merged in the rows' order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import accumulate
from typing import Any, Generic, Protocol, Self, TypeVar

import pandas as pd

from ruleforge.engine import threads
from ruleforge.errors import RecordError, UsageError
from ruleforge.frames.dispatch import frame_library
from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.language.program import Program

# So many partitions' summaries are merged in one task.
FAN_IN = 32
_BATCH_CELLS, _LEAST_ROWS, _MOST_ROWS = 2_000_000, 500, 200_000
# Until the partitions' sizes are known, a row's number is its partition's times this, plus its own.
_STRIDE = 1 << 40


class Summary(Protocol):
    def merge(self, other: Self) -> None: ...


S = TypeVar("S", bound=Summary)


@dataclass
class Partial(Generic[S]):
    """What a run of partitions gave: a summary, or the first error."""

    # The rows of each partition, by its number.
    sizes: dict[int, int] = field(default_factory=dict)
    summary: S | None = None
    # It travels as a value, since an engine would retry the task and then wrap it in its own.
    error: RuleforgeError | None = None

    def add(self, summarise: Callable[[], S | None]) -> None:
        try:
            if not self.error and (summary := summarise()) is not None:
                if self.summary is None:
                    self.summary = summary
                else:
                    self.summary.merge(summary)
        except RuleforgeError as error:
            self.summary, self.error = None, error

    def merge(self, other: Self) -> None:
        self.sizes |= other.sizes
        self.add(lambda: other.summary)
        self.error = self.error or other.error


# Summarises a partition, given its number and its batches.
Task = Callable[[int, Iterable[pd.DataFrame]], Partial[Any]]


def merged(parts: Iterable[Partial[S]]) -> Partial[S]:
    whole = Partial[S]()
    for part in parts:
        whole.merge(part)
    return whole


def batch_rows(width: int) -> int:
    return min(max(_BATCH_CELLS // max(width, 1), _LEAST_ROWS), _MOST_ROWS)


def slices(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    size = batch_rows(frame.shape[1])
    return (frame.iloc[start : start + size] for start in range(0, len(frame), size))


class Partitioned(ABC):
    """A table that is read in passes, and never held whole."""

    # Whether its rows have labels of their own. If not, they are numbered from 0.
    indexed = False
    # Whether other processes read it, from which rows would have to be sent.
    remote = False

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = list(columns)
        # By partition, the position of its first row in the last pass.
        self._starts: dict[int, int] | None = None

    @abstractmethod
    def _run(self, places: Sequence[int], task: Task, returned: int) -> Partial[Any]:
        """Run the task on the columns at these places of each partition, and merge the results."""

    @property
    def header(self) -> pd.DataFrame:
        """A frame with the columns and no rows, on which to check names before any job runs."""
        return pd.DataFrame(columns=self.columns, dtype=object)

    def fold(self, names: Iterable[str], summarise: Callable[[pd.DataFrame], S]) -> S:
        """Return the merged summaries of the named columns. A dotted name reads its head too."""
        return self._pass([*names], lambda rows, _: summarise(rows), 0)

    def fold_numbered(
        self,
        names: Iterable[str],
        summarise: Callable[[pd.DataFrame, int], S],
        returned: int = 0,
    ) -> S:
        """As `fold`, but `summarise` is also given the position in the table of its first row.

        `returned` is the number of rows that the summaries hold in all, if they hold rows. Merging
        makes those no smaller, so it is left to this process.
        """
        names = [*names]
        if self._starts is None and self.remote:
            self._pass(names, lambda *_: _Nothing(), 0)
        assumed, summary = self._starts, self._pass(names, summarise, returned)
        # An engine may cut the table anew when other columns are read.
        is_right = assumed == self._starts or not self.remote
        return summary if is_right else self._pass(names, summarise, returned)

    def row(self, label: Any) -> Any:
        """Return the user's name for the row that had this index in the last pass."""
        if self.indexed or not self._starts:
            return label
        return self._starts[label // _STRIDE] + label % _STRIDE

    def _pass(
        self, names: list[str], summarise: Callable[[pd.DataFrame, int], S], returned: int
    ) -> S:
        wanted = {*names, *(name.partition(".")[0] for name in names if name not in self.columns)}
        places = [place for place, name in enumerate(self.columns) if name in wanted]
        task = _task(summarise, self._starts or {}, self.indexed, self.remote)
        found: Partial[S] = self._run(places, task, returned)
        numbers = sorted(number for number, size in found.sizes.items() if size)
        starts = accumulate((found.sizes[number] for number in numbers), initial=0)
        self._starts = dict(zip(numbers, starts, strict=False))
        if isinstance(found.error, RecordError) and found.error.row is not None:
            found.error.row = self.row(found.error.row)
        if found.error:
            raise found.error
        return summarise(self.header.iloc[:, places], 0) if found.summary is None else found.summary


class _Nothing:
    def merge(self, other: Self) -> None:
        pass


def _task(
    summarise: Callable[[pd.DataFrame, int], S], starts: dict[int, int], indexed: bool, remote: bool
) -> Task:
    def task(number: int, batches: Iterable[pd.DataFrame]) -> Partial[S]:
        found, seen, base = Partial[S](), 0, number * _STRIDE
        for rows in filter(len, batches):
            if not indexed:
                rows = rows.set_axis(pd.RangeIndex(base + seen, base + seen + len(rows)))
            with threads.alone(remote):
                found.add(partial(summarise, rows, starts.get(number, base) + seen))
            seen += len(rows)
            if found.error:
                break
        found.sizes[number] = seen
        return found

    return task


class InMemory(Partitioned):
    indexed = True

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__([*map(str, frame.columns)])
        self.frame = frame

    def _run(self, places: Sequence[int], task: Task, returned: int) -> Partial[Any]:
        return task(0, slices(self.frame.set_axis(self.columns, axis=1).iloc[:, [*places]]))


def partitioned(
    table: Any, programs: Sequence[Program] = (), weights: Any = None
) -> Partitioned | None:
    """Return a Spark, Dask or lazy polars frame as `Partitioned`, and None for any other table.

    `programs` are the rulesets that will read it.
    """
    engine, is_name = frame_library(table), isinstance(weights, str | int | None)
    # Whoever holds a weight for each row of a polars frame can hold the rows.
    if engine is None or (engine == "polars" and not (hasattr(table, "collect") and is_name)):
        return None
    if not is_name:
        raise UsageError(f"with a {engine.title()} frame, weights must be the name of a column")
    found: Partitioned = import_module(f"ruleforge.frames.{engine}_partitions").Frame(
        table, programs
    )
    return found

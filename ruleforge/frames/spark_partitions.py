"""Summarises each partition of a Spark frame, and merges the results in a tree of shuffles."""

import pickle
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions

from ruleforge.frames import spark_backend as backend
from ruleforge.frames.partitioned import FAN_IN, Partial, Partitioned, Task, batch_rows, merged
from ruleforge.language.compared_texts import compared_texts
from ruleforge.language.program import Program

# A result is sent in pieces, since Spark's driver holds several copies of each cell on its way.
_RESULTS, _PIECE_BYTES = "number long, piece long, result binary", 1 << 20
# So many cells of a sample are fetched at once.
_FETCHED_CELLS = 2_000_000
_BATCH_BYTES = 1 << 26


class Frame(Partitioned):
    remote = True

    def __init__(self, frame: DataFrame, programs: Sequence[Program]) -> None:
        untyped = {name for program in programs for name in program.untyped}
        self.frame, self.leaves = backend.flattened(frame, untyped)
        self.programs = programs
        super().__init__([leaf.name for leaf in self.leaves])

    def _run(self, places: Sequence[int], task: Task, returned: int) -> Partial[Any]:
        names = [self.columns[place] for place in places]
        columns = [*map(self._column, places), functions.spark_partition_id()]
        read = self.frame.select(*(column.alias(f"c{n}") for n, column in enumerate(columns)))

        def summarise(batches: Iterable[Any]) -> Iterator[Any]:
            filled = (batch for batch in batches if batch.num_rows)
            for number, own in groupby(filled, lambda batch: batch.columns[-1][0].as_py()):
                yield from _packed(number, task(number, _frames(own, names))).to_batches(1)

        with warnings.catch_warnings():
            # Spark doubts its own conversions to newer pandas, and none of them is used.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            results = read.mapInArrow(summarise, _RESULTS)
            # Only a first pass has yet to count the partitions, and its summaries are small.
            span, partitions = FAN_IN, len(self._starts or ())
            while not returned and span < partitions:
                runs = results.groupBy(functions.floor(functions.col("number") / span))
                results, span = runs.applyInArrow(_merge, _RESULTS), span * FAN_IN
            if (fetches := returned * len(places) // _FETCHED_CELLS) > 1:
                # After a shuffle, the partitions have been read side by side, and not one by one.
                pieces = results.repartition(fetches, "number", "piece").toLocalIterator()
                return _unpacked(map(tuple, pieces))
            return _unpacked(_pieces(results.toArrow()))

    def _column(self, place: int) -> Column:
        leaf = self.leaves[place]
        column = backend.select(self.frame, leaf)
        if leaf.type.typeName() == "struct":  # It is read only to see whether it is missing.
            return functions.when(column.isNotNull(), True)
        if backend.is_padded(self.frame.schema, leaf):
            words = {word for each in self.programs for word in compared_texts(each)[leaf.name]}
            return backend.unpadded(column.cast("string"), words)
        return column


def _frames(batches: Iterable[Any], names: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Join Spark's batches, which are too small to be worth compiling rules for, and convert."""

    def convert(run: list[Any]) -> pd.DataFrame:
        table = pa.Table.from_batches(run)
        cells = (backend.to_cells(column.combine_chunks()) for column in table.columns[:-1])
        return pd.DataFrame(dict(enumerate(cells)), range(len(table))).set_axis([*names], axis=1)

    run, most = [], batch_rows(len(names))
    for batch in batches:
        run.append(batch)
        if sum(map(len, run)) >= most or sum(each.nbytes for each in run) >= _BATCH_BYTES:
            yield convert(run)
            run = []
    if run:
        yield convert(run)


def _merge(results: Any) -> Any:
    return _packed(min(results["number"].to_pylist()), _unpacked(_pieces(results)))


def _packed(number: int, result: Partial[Any]) -> Any:
    data = pickle.dumps(result)
    pieces = [data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES)]
    places = {"number": [number] * len(pieces), "piece": [*range(len(pieces))]}
    return pa.table(places | {"result": pieces})


def _pieces(results: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in results.columns), strict=True)


def _unpacked(pieces: Iterable[tuple[Any, ...]]) -> Partial[Any]:
    results = groupby(sorted(pieces), itemgetter(0))
    return merged(pickle.loads(b"".join(data for *_, data in own)) for _, own in results)

"""Streams a lazy polars frame as one partition."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import polars as pl

from ruleforge.engine.table.arrow import column_of
from ruleforge.frames.partitioned import Partial, Partitioned, Task, batch_rows
from ruleforge.frames.polars_backend import fields_of, to_cells
from ruleforge.language.program import Program


class Frame(Partitioned):
    def __init__(self, frame: pl.LazyFrame, programs: Sequence[Program]) -> None:
        fields = fields_of(frame, {name for program in programs for name in program.untyped})
        super().__init__([*fields])
        self.frame, self.selectors = frame, [selector for selector, _ in fields.values()]

    def _run(self, places: Sequence[int], task: Task, returned: int) -> Partial[Any]:
        names = [self.columns[place] for place in places]
        # With no column at all, the batches would have no rows.
        read = [self.selectors[place].alias(str(place)) for place in places or [0]]
        batches = self.frame.select(read).collect_batches(chunk_size=batch_rows(len(places)))

        def convert(batch: pl.DataFrame) -> pd.DataFrame:
            columns = dict(zip(names, map(_cells, batch), strict=False))
            return pd.DataFrame(columns, pd.RangeIndex(len(batch)), copy=False)

        return task(0, map(convert, batches))


def _cells(column: pl.Series) -> pd.Series:
    """Text stays in Arrow's buffers, where a sample of it takes a fraction of the memory."""
    return column_of(column.to_arrow()) if column.dtype == pl.String else to_cells(column)

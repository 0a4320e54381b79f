"""Passes over the row of totals that often ends a sheet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ruleforge.data.arrow_cells import distinct
from ruleforge.data.cell_parsers import cell_text, number_readings
from ruleforge.data.tables import Batch, Table

TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def without_totals(table: Table) -> Table:
    """Drop a last row of totals. Total may be a name, so it must also hold a column's sum."""

    def batches() -> Iterator[Batch]:
        held: Batch | None = None  # Until it is known whether another follows.
        for batch in table.batches():
            if held:
                yield held
            held = batch if TOTAL.fullmatch(next(filter(None, _last_row(batch)), "")) else None
            if not held:
                yield batch
        if held and ("totals" in table.passed_over or _adds_up(table, held)):
            place = held.place(held.index[-1])
            table.passed_over["totals"] = f"{place} holds the totals, and was passed over."
            held = _without_last(held)
        if held:
            yield held

    return replace(table, batches=batches)


def _last_row(batch: Batch) -> Iterator[str]:
    return (cell_text(column.iloc[-1]).strip() for column in batch.columns if len(column))


def _without_last(batch: Batch) -> Batch:
    index = pd.RangeIndex(batch.index.start, batch.index.stop - 1)
    columns = [column.iloc[:-1] for column in batch.columns]
    faults = {row: fault for row, fault in batch.faults.items() if row in index}
    return replace(batch, index=index, columns=columns, lines=batch.lines[:-1], faults=faults)


def _adds_up(table: Table, last: Batch) -> bool:
    """Whether a number in the last row is the sum of two or more above it."""
    totals = _numbers(_last_row(last))
    sums, terms = np.zeros_like(totals), np.zeros_like(totals)
    for batch in table.batches():
        above = _without_last(batch) if batch.index.stop == last.index.stop else batch
        for place in np.flatnonzero(totals.any(axis=1)).tolist():
            codes, cells = distinct(above.columns[place])
            numbers = _numbers(cells)[codes]
            sums[place] += numbers.sum(axis=0)
            terms[place] += np.count_nonzero(numbers, axis=0)
    # A sheet adds its cells before it rounds them for show.
    return bool((np.isclose(sums, totals, rtol=1e-4, atol=0) & (totals != 0) & (terms > 1)).any())


def _numbers(cells: Iterable[Any]) -> NDArray[np.float64]:
    """Each cell under a decimal point and under a decimal comma, with 0 for no number."""
    pairs = [number_readings(cell_text(cell).strip(" $€£¥%")) for cell in cells]
    numbers = np.array(pairs, np.float64).reshape(-1, 2)
    return np.where(np.isfinite(numbers), numbers, 0.0)

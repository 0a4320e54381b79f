"""Splits a score by a column, such as a month or a protected group."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.cells import read_alone
from ruleforge.engine.table.columns import distinct_cells
from ruleforge.engine.table.encoding import Indexes
from ruleforge.errors import DataError
from ruleforge.evaluation.outcomes import NO_VALUE
from ruleforge.evaluation.rule_stats import Accumulator, ScoredBatch
from ruleforge.evaluation.tally import MOST_SCORES
from ruleforge.evaluation.totals import Totals
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type

MOST_GROUPS = 200
MOST_GROUP_SCORES = MOST_SCORES // 10


def split(column: pd.Series, known: Iterable[str]) -> Iterator[tuple[str, Indexes]]:
    """Yield the name and the rows of each group. With those already `known`, there is a limit."""
    places, cells = distinct_cells(column)
    texts = [cell_text(cell).removesuffix(" 00:00:00") or NO_VALUE for cell in cells]
    codes, names = pd.factorize(np.array(texts, object)[places])
    check_count({*known, *names}, str(column.name))
    for code, name in enumerate(names):
        yield name, np.flatnonzero(codes == code)


def check_count(names: set[str], column: str) -> None:
    if len(names) > MOST_GROUPS:
        raise DataError(
            f"{spell_name(column)} has more than {MOST_GROUPS} values, too many to split by; "
            "use a coarser column, such as a month or a band"
        )


def in_order(names: Iterable[str]) -> list[str]:
    """Sort the groups: numbers by size, then texts, and last the missing."""

    def key(name: str) -> tuple[Any, ...]:
        number = read_alone(name, Type.NUMBER)
        return name == NO_VALUE, number is None, number or 0, name

    return sorted(names, key=key)


class Groups(Accumulator[ScoredBatch]):
    """The totals of each group of rows."""

    def __init__(self, positive: Any, numeric: bool, task: str | None = None) -> None:
        self.positive, self.numeric, self.column = positive, numeric, ""
        self.task, self.totals = task, dict[str, Totals]()

    def update(self, batch: ScoredBatch) -> None:
        if batch.groups is not None:
            self.column = str(batch.groups.name)
            for name, rows in split(batch.groups, self.totals):
                self._of(name).update(batch.outcomes.take(rows))

    def merge(self, other: Self) -> None:
        self.column = self.column or other.column
        check_count({*self.totals, *other.totals}, self.column)
        for name, totals in other.totals.items():
            self._of(name).merge(totals)

    def _of(self, name: str) -> Totals:
        if name not in self.totals:
            self.totals[name] = Totals(self.positive, self.numeric, MOST_GROUP_SCORES, self.task)
        return self.totals[name]

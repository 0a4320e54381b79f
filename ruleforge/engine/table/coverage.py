"""Counts the rows that each rule applies to, and those that it gets wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ruleforge.engine.table.codes import Floats, Indexes, Mask
from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.decisions import Decided, TableDecision
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.frames import Run
from ruleforge.language.program import Program


class Coverage(NamedTuple):
    covers: int
    errors: int


class Applied(NamedTuple):
    """Branches, each beside a row of a chunk that it applies to, and whether it is wrong there."""

    branches: Indexes
    rows: Indexes
    wrong: Mask

    @classmethod
    def of(
        cls, decision: TableDecision, chunk: Chunk, decided: Decided, truth: Floats
    ) -> "Applied":
        branches, rows, results = map(
            np.concatenate, zip(*decision.applied(chunk, decided), strict=True)
        )
        return cls(branches, rows, results != truth[rows])

    def where(self, kept: Mask) -> "Applied":
        return Applied(self.branches[kept], self.rows[kept], self.wrong[kept])

    def counts(self, size: int) -> Indexes:
        """A line of covers and a line of errors."""
        lines = (self.branches, self.branches[self.wrong])
        return np.array([np.bincount(line, minlength=size) for line in lines])


def measure(
    program: Program, frame: pd.DataFrame, target: str, labels: pd.Series
) -> dict[str, Coverage]:
    """By the full name of each rule and `otherwise`, in file order."""
    run = Run(program, frame, [target])
    decision = run.decisions[target]
    truth, _ = read_column(labels, program.types[target], run.codebook)
    counts, start = np.zeros((2, len(decision.names)), np.int64), 0
    with np.errstate(all="ignore"):
        for chunk, decided in run.chunks(stop_at_error=True):
            applied = Applied.of(decision, chunk, decided[target], truth[start:])
            counts += applied.counts(len(decision.names))
            start += chunk.size
    return dict(zip(decision.names, map(Coverage, *counts.tolist()), strict=True))

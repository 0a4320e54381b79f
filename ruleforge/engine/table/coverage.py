"""Counts the rows that each rule applies to, and those that it gets wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.frames import Run
from ruleforge.language.program import Program


class Coverage(NamedTuple):
    covers: int
    errors: int


def measure(
    program: Program, frame: pd.DataFrame, target: str, labels: pd.Series
) -> dict[str, Coverage]:
    """By the full name of each rule and `otherwise`, in file order."""
    run = Run(program, frame, [target])
    decision = run.decisions[target]
    truth, _ = read_column(labels, program.types[target], run.codebook)
    covers, errors = np.zeros((2, len(decision.names)), np.int64)
    start = 0
    with np.errstate(all="ignore"):
        for chunk, decided in run.chunks(stop_at_error=True):
            for branches, rows, results in decision.applied(chunk, decided[target]):
                covers += np.bincount(branches, minlength=len(covers))
                wrong = branches[results != truth[start + rows]]
                errors += np.bincount(wrong, minlength=len(errors))
            start += chunk.size
    return dict(zip(decision.names, map(Coverage, covers.tolist(), errors.tolist()), strict=True))

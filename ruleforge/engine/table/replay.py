"""Decides rows again as if other rules had fired, without evaluating the conditions again."""

from dataclasses import replace
from math import inf

import numpy as np

from ruleforge.engine.table.decisions import TableDecision
from ruleforge.engine.table.encoding import Floats, Indexes, Mask, promoted
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.frames import dense_rows
from ruleforge.engine.table.lists import Lists, Taken


def redecide(
    chunk: Chunk,
    decision: TableDecision,
    fired: Mask,
    rows: Indexes,
    silenced: Indexes | None = None,
) -> tuple[Floats, Indexes]:
    """Return the value and deciding branch of `rows`, which may repeat. A conflict has neither.

    `fired` has a column for each row of the chunk. `silenced` has a branch for each of `rows`.
    """
    values, branches = np.empty(len(rows)), np.empty(len(rows), np.intp)
    step = dense_rows(len(fired) + len(decision.declared) + 1)
    for part in (slice(start, start + step) for start in range(0, len(rows), step)):
        lines = fired.take(rows[part], axis=1)
        if silenced is not None:
            lines[silenced[part], np.arange(lines.shape[1])] = False
        taken = replace(
            chunk, size=lines.shape[1], values=Taken(chunk.values, rows[part].view), room=inf
        )
        with np.errstate(all="ignore"):
            decided = decision.decide_as_if(taken, lines)
        assert not isinstance(decided.value, Lists)
        values = promoted(values, decided.value)
        values[part] = np.where(decided.conflict, np.nan, decided.value)
        branches[part] = np.where(decided.conflict, -1, decided.branch)
    return values, branches

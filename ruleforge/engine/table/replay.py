"""Decides rows again as if other rules had fired, without evaluating the conditions again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes, Mask
from ruleforge.engine.table.decisions import TableDecision
from ruleforge.engine.table.expressions import Chunk, Lists
from ruleforge.engine.table.frames import chunk_rows
from ruleforge.language import tree


@dataclass(frozen=True)
class Replay(Chunk):
    """A chunk that remembers where each condition held, by the identity of its node."""

    held: dict[int, Mask] = field(default_factory=dict)

    def holds(self, condition: tree.Expr) -> Mask:
        if id(condition) not in self.held:
            self.held[id(condition)] = super().holds(condition)
        return self.held[id(condition)]

    def fired(self, decision: TableDecision) -> Mask:
        """A line for each branch. That of an `otherwise` is empty."""
        lines = np.zeros((len(decision.branches), self.size), bool)
        for line, branch in zip(lines, decision.branches, strict=True):
            if isinstance(branch, tree.Rule):
                line[:] = self.holds(branch.condition)
        return lines

    def redecide(
        self, decision: TableDecision, fired: Mask, rows: Indexes, silenced: Indexes | None = None
    ) -> tuple[Floats, Indexes]:
        """The value and the deciding branch of rows, which may repeat. A conflict has neither.

        `fired` has a column for each row of the chunk. `silenced` has a branch for each of `rows`.
        """
        values, branches = np.empty(len(rows)), np.empty(len(rows), np.intp)
        step = chunk_rows(len(fired) + len(decision.declared) + 1)
        for part in (slice(start, start + step) for start in range(0, len(rows), step)):
            lines = fired.take(rows[part], axis=1)
            if silenced is not None:
                lines[silenced[part], np.arange(lines.shape[1])] = False
            live = np.flatnonzero(lines.any(axis=1))
            rules = ((decision.branches[number], lines[number]) for number in live.tolist())
            held = {id(rule.condition): line for rule, line in rules if isinstance(rule, tree.Rule)}
            chunk = Replay(lines.shape[1], self.codebook, _Taken(self.values, rows[part]), held)
            decided = decision.among(live).decide(chunk)
            assert not isinstance(decided.value, Lists)
            values[part] = np.where(decided.conflict, np.nan, decided.value)
            branches[part] = np.where(decided.conflict, -1, decided.branch)
        return values, branches


class _Taken(dict[str, Any]):
    """Some rows of each value, taken only if a computed result asks for it."""

    def __init__(self, values: Mapping[str, Any], rows: Indexes) -> None:
        self.whole, self.rows = values, rows

    def __missing__(self, name: str) -> Any:
        value, rows = self.whole[name], self.rows
        if isinstance(value, Lists):
            return Lists(value.items[:, rows], value.present[:, rows], value.missing[rows])
        return value[rows] if isinstance(value, np.ndarray) and value.ndim else value

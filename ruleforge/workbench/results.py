"""Runs a decision on a part of the rows, and keeps its score and what it gave each row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.engine.table import lists
from ruleforge.engine.table.coverage import Applied
from ruleforge.engine.table.decisions import Decided
from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.frames import Run
from ruleforge.evaluation.metrics import Score, ScoreAccumulator
from ruleforge.evaluation.outcomes import hashable
from ruleforge.evaluation.rule_stats import ScoredBatch
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.types import Type, ValueType
from ruleforge.learners.options import REGRESSION
from ruleforge.ruleset import Ruleset
from ruleforge.workbench.rows import Part


@dataclass(frozen=True)
class Column:
    """A value for each row: numbers as they are, or else codes into `values`. NaN is missing."""

    floats: Floats
    values: list[Any] | None = None

    @classmethod
    def of(cls, cells: pd.Series) -> "Column":
        if cells.dtype.kind == "f":
            return cls(cells.to_numpy(float, na_value=np.nan))
        codes, values = pd.factorize(cells)
        return cls(np.where(codes < 0, np.nan, codes), values.tolist())

    def at(self, row: int) -> Any:
        if np.isnan(found := self.floats[row]):
            return None
        return float(found) if self.values is None else self.values[int(found)]

    def holds(self, value: Any) -> Mask:
        return self.same_as(Column(np.array([np.nan if value is None else 0]), [value]))

    def same_as(self, other: "Column") -> Mask:
        """Return where the two are equal, or both missing."""
        if self.values is not None and other.values is None:
            return other.same_as(self)
        theirs = other.floats
        if other.values is not None:
            if self.values is None:
                own = [v if isinstance(v, float | int) else np.nan for v in other.values]
            else:
                places = {value: place for place, value in enumerate(self.values)}
                own = [places.get(value, np.nan) for value in other.values]
            theirs = np.array([*own, np.nan], float)[np.nan_to_num(theirs, nan=-1).astype(np.intp)]
        same: Mask = (self.floats == theirs) | (np.isnan(self.floats) & np.isnan(other.floats))
        return same


class Result:
    def __init__(
        self, program: Program, decision: str, part: Part, positive: Any, task: str | None
    ) -> None:
        self.program, self.decision, self.part = program, decision, part
        self.score: Score | None = None
        kept = _Kept(program.types[decision])
        if part.labels is None:
            for run, _, _, decided in self._chunks(decision):
                kept.add(run, decided)
        else:

            def see(batch: ScoredBatch) -> None:
                kept.add(batch.run, batch.decided)

            scorer = ScoreAccumulator(
                Ruleset(program), decision, observers=[see], positive=positive, task=task
            )
            scorer.add(part.frame, part.labels, weights=part.weights)
            self.score = scorer.score(str(part.labels.name))
            self.score.check()
        self.values, self.branches = kept.column(), np.concatenate(kept.branches)
        self._coverage: dict[str, Floats] = {}

    def __len__(self) -> int:
        return len(self.part.frame)

    @property
    def kind(self) -> str:
        """The score's kind, or "" if there are no labels."""
        return self.score.kind if self.score else ""

    @property
    def positive(self) -> Any:
        return self.score.positive if self.score else None

    @cached_property
    def labels(self) -> Column | None:
        return None if self.part.labels is None else Column.of(self.part.labels)

    @cached_property
    def errors(self) -> Floats | None:
        """For each row, 1 if its class is wrong, or how far off its quantity is."""
        if self.labels is None or self.kind not in ("classes", REGRESSION):
            return None
        if self.kind == REGRESSION:
            return np.nan_to_num(abs(self.values.floats - self.labels.floats))
        return (~self.values.same_as(self.labels)).astype(float)

    def coverage(self, decision: str) -> Floats:
        """Return two lines: the rows that each branch covers, and what its bar shows of them.

        That is their errors for the scored decision, and else their positives, if there are any.
        """
        if decision in self._coverage:
            return self._coverage[decision]
        size = len([*self.program.decisions[decision].branches()])
        totals = np.zeros((2, size))
        if self.score and decision == self.decision and self.kind != REGRESSION:
            rates = self.score.rule_rates.values()
            shares = [rate.get("positive_rate") or 0 for rate in rates]
            if self.kind == "classes":
                shares = [wrong / (covers or 1) for covers, wrong in self.score.rules.values()]
            totals[0] = [rate["rows"] for rate in rates]
            totals[1] = totals[0] * shares
        else:
            amounts = self.errors if self.kind == REGRESSION else None
            if self.labels and self.positive is not None:
                amounts = self.labels.holds(self.positive).astype(float)
            for branches, rows in self._applied(decision):
                totals[0] += np.bincount(branches, None, size)
                totals[1] += 0 if amounts is None else np.bincount(branches, amounts[rows], size)
        self._coverage[decision] = totals
        return totals

    def covered(self, decision: str, rule: str) -> Mask:
        names = [tree.full_name(*pair) for pair in self.program.decisions[decision].branches()]
        mask, branch = np.zeros(len(self), bool), names.index(rule) if rule in names else -1
        for branches, rows in self._applied(decision):
            mask[rows[branches == branch]] = True
        return mask

    def evaluate(self, expr: tree.Expr) -> Floats:
        """Return an ordered expression of the decision's, as a number for each row."""
        with np.errstate(all="ignore"):
            chunks = (chunk for _, _, chunk, _ in self._chunks(self.decision))
            return np.hstack([np.broadcast_to(c.evaluate(expr), c.size) for c in chunks]).real

    def _applied(self, decision: str) -> Iterator[tuple[Indexes, Indexes]]:
        for run, start, chunk, decided in self._chunks(decision):
            with np.errstate(all="ignore"):
                found = Applied.of(run.decisions[decision], chunk, decided, np.zeros(chunk.size))
            yield found.branches, found.rows + start

    def _chunks(self, decision: str) -> Iterator[tuple[Run, int, Chunk, Decided]]:
        run, start = Run(self.program, self.part.frame, [decision]), 0
        for chunk, decided in run.chunks(stop_at_error=True):
            yield run, start, chunk, decided[decision]
            start += chunk.size


class _Kept:
    """Gathers the outcomes of chunks. Each run has its own codes, so these are decoded."""

    def __init__(self, kind: ValueType) -> None:
        self.kind, self.parts, self.branches = kind, list[Any](), list[Indexes]()

    def add(self, run: Run, decided: Decided) -> None:
        self.codebook = run.codebook
        self.parts.append(run.keep(decided.value, self.kind))
        self.branches.append(decided.branch)

    def column(self) -> Column:
        whole = np.concatenate(self.parts)
        if whole.dtype == object:
            return Column.of(pd.Series([*map(hashable, whole)], dtype=object))
        if self.kind is Type.NUMBER and not np.iscomplexobj(whole):
            return Column(whole)
        codes, distinct = pd.factorize(whole)
        values = lists.decode(distinct, self.kind, self.codebook).tolist()
        return Column(np.where(codes < 0, np.nan, codes), values)


def changes(old: Result, new: Result) -> dict[str, Mask]:
    """Return the rows whose value changed and, where a value can be wrong, for better or worse."""
    if not old.part.frame.index.equals(new.part.frame.index):
        return {}
    found = {"changed": ~new.values.same_as(old.values)}
    if old.errors is not None and new.errors is not None and old.kind == new.kind:
        found |= {"fixed": new.errors < old.errors, "broken": new.errors > old.errors}
    return found

"""Evaluates candidate edits incrementally on all the labelled rows, without touching the text."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.encoding import Floats, Indexes, Mask, promoted
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.frames import Decisions, Run
from ruleforge.engine.table.replay import redecide
from ruleforge.evaluation.rule_stats import Prices
from ruleforge.evaluation.splits import Split
from ruleforge.language import tree
from ruleforge.language.strategies import FIRST
from ruleforge.language.types import Type
from ruleforge.learners.options import Options
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.losses import Loss
from ruleforge.tuning.patches import is_locked
from ruleforge.tuning.recall import Rate, RecallGuard

# The values that replace nodes of the syntax tree, by the node's `id`.
Overrides = Mapping[int, Any]
# No gain elsewhere makes up for overruling a locked rule.
_OVERRULING = 1e9


@dataclass(frozen=True)
class Objective:
    """The rows to fit, and what a mistake costs in each."""

    name: str
    frame: pd.DataFrame
    labels: pd.Series
    # The rows that a locked rule decides. Their label is what it says.
    pinned: Mask
    # The rows that edits may learn from, and those that check them. A row may be in neither.
    fitting: Mask
    held_out: Mask
    # What each row counts for. In a sample of a larger table, it stands for several.
    weights: Floats
    prices: Prices = field(default_factory=dict)
    seed: int = Options.seed
    # None where costs were given, since they say what recall is worth.
    guard: RecallGuard | None = None
    # For a decision whose values are not compared with `labels`, which then count only if pinned.
    loss: Loss | None = None
    # With `loss`, what new rules may give.
    results: tuple[tree.Value, ...] = ()
    # Whether the thresholds on one subject are the ends of bands, and so keep their order.
    banded: bool = False
    # The rules that pruning leaves alone.
    kept: frozenset[str] = frozenset()
    # The folds that confirm a threshold, if they are not random, and each row's group.
    folds: Sequence[Split] = ()
    groups: Indexes | None = None

    @classmethod
    def unlabelled(cls, name: str, frame: pd.DataFrame) -> Self:
        """Return an objective that serves only to decide these rows."""
        none, labels = np.zeros(len(frame), bool), pd.Series(0.0, frame.index)
        return cls(name, frame, labels, none, none, none, np.ones(len(frame)))

    def share(self, marked: Mask, among: Mask) -> float:
        """Return the share of some rows that are marked, by weight, or 0 if there are none."""
        return float(self.weights[marked & among].sum() / (self.weights[among].sum() or 1))

    def pooled(self, gains: Floats, rows: Indexes | Mask) -> Floats:
        """Return the rows' gains summed by group, since a group's rows are not independent."""
        if self.groups is None:
            return gains
        return np.bincount(self.groups[rows], gains).astype(float)


@dataclass(frozen=True)
class _EditedChunk(Chunk):
    overrides: Overrides = field(default_factory=dict)

    def holds(self, condition: tree.Expr) -> Mask:
        overridden = id(condition) in self.overrides
        return self._all_hold(condition) if overridden else Chunk.holds(self, condition)

    def _all_hold(self, condition: tree.Expr) -> Mask:
        mask = np.full(self.size, bool(self.overrides.get(id(condition), True)))
        for test in () if id(condition) in self.overrides else tree.conjuncts(condition):
            if id(test) not in self.overrides:
                mask &= Chunk._all_hold(self, test)
        return mask

    def _visit(self, node: tree.Expr, operands: list[Any]) -> Any:
        if id(node) in self.overrides:
            return np.asarray(self.codebook.encode(self.overrides[id(node)]))[()]
        return super()._visit(node, operands)


@dataclass(frozen=True)
class CandidateEdit:
    chunk: _EditedChunk
    fired: dict[int, Mask]
    # The rows that may have changed, and what is decided there.
    rows: Indexes
    values: Floats
    branches: Indexes


class EditEvaluator:
    def __init__(self, rules: Ruleset, objective: Objective, more: Sequence[str] = ()) -> None:
        """`more` names inputs and lets to evaluate besides those that the decision reads."""
        self.rules, self.objective, self.program = rules, objective, rules._program
        name = objective.name
        run = Run(self.program, objective.frame, [name, *more])
        self.name, self.codebook, self.type = name, run.codebook, self.program.scalar_types[name]
        self.table, self.node = run.decisions[name], self.program.decisions[name]
        inputs, decided = run.read(slice(None)), Decisions()
        self.chunk = _EditedChunk(len(objective.frame), run.codebook, inputs, program=self.program)
        self.lets = [step for step in run.steps if isinstance(step, tree.Let)]
        for step in (step for step in run.steps if step is not self.node):
            run.advance(self.chunk, step, decided)
        self.truth, _ = read_column(objective.labels, self.type, run.codebook)
        self.fired, self.rows = self.table.fired(self.chunk), np.arange(len(self.truth))
        self.values, self.branches = redecide(self.chunk, self.table, self.fired, self.rows)

    def copy(self, objective: Objective) -> Self:
        """Return an evaluator of its own, for an objective with the same rows and labels."""
        other = copy(self)
        other.objective, other.fired = objective, self.fired.copy()
        other.values, other.branches = self.values.copy(), self.branches.copy()
        return other

    @cached_property
    def unlocked(self) -> dict[int, tree.Branch]:
        """The branches that may be edited, by number."""
        pairs = enumerate(self.node.branches())
        return {n: b for n, (g, b) in pairs if not is_locked(self.program, g, b)}

    @cached_property
    def tests(self) -> dict[int, tree.Expr]:
        """By branch, what holds its thresholds: a rule's condition, or the whole of a formula."""
        return {0: self.table.branches[0].result} if self.node.formula else self._conditions

    def column(self, name: str) -> pd.Series:
        """Return the values of an input or a let."""
        kind = self.program.scalar_types[name]
        floats = np.broadcast_to(self.chunk.values[name], self.chunk.size)
        if kind is Type.NUMBER and not np.iscomplexobj(floats):
            return pd.Series(floats)
        return pd.Series(self.codebook.decode(floats, kind), dtype=object)

    def losses(self, values: Floats | float, rows: Indexes) -> Floats:
        truth, encode = self.truth[rows], self.codebook.encode
        if self.objective.loss:
            losses = self.objective.loss.of(values, rows, self.codebook)
        else:
            losses = np.not_equal(values, truth).astype(float)
            for (label, value), price in self.objective.prices.items():
                given = np.isnan(values) if value is None else values == encode(value)
                losses[given & (truth == encode(label))] = price
        losses *= self.objective.weights[rows]
        return np.where(self.objective.pinned[rows], (values != truth) * _OVERRULING, losses)

    def gains(self, values: Floats | float, rows: Indexes, rate: Rate | None = None) -> Floats:
        """Return the loss that deciding `values` would save in each row, and 0 in held-out rows.

        With a `rate`, lost recall counts for more, unless costs were given.
        """
        heard = self.objective.fitting[rows] | self.objective.pinned[rows]
        saved = np.where(heard, self._saved(values, rows), 0.0)
        guard = self.objective.guard
        return guard.weighed(saved, rows, rate) if guard and rate else saved

    def edit_gains(self, attempt: CandidateEdit, rate: Rate | None = None) -> Floats:
        return self.gains(attempt.values, attempt.rows, rate)

    def keeps_recall(self, attempt: CandidateEdit) -> bool:
        """Whether the recall guard allows an edit. It guards the held-out rows too."""
        guard, rows = self.objective.guard, attempt.rows
        return not guard or guard.allows(self._saved(attempt.values, rows), rows)

    def _saved(self, values: Floats | float, rows: Indexes) -> Floats:
        return self.losses(self.values[rows], rows) - self.losses(values, rows)

    def edited_chunk(
        self, overrides: Overrides, owners: Sequence[int | str]
    ) -> tuple[_EditedChunk, set[str]]:
        """Return the rows under an edit, and the lets that had to be evaluated again."""
        old, overrides = self.chunk, {**self.chunk.overrides, **overrides}
        chunk = replace(old, values=old.values.copy(), overrides=overrides)
        stale = {owner for owner in owners if isinstance(owner, str)}
        for let in self.lets if stale else ():
            if let.name in stale or stale.intersection(self.program.reads[let.name]):
                stale.add(let.name)
                chunk.values[let.name] = chunk.evaluate(let.expr)
        return chunk, stale

    def attempt(self, overrides: Overrides, owners: Sequence[int | str]) -> CandidateEdit:
        """Evaluate an edit. `owners` are the rules' numbers and lets' names that hold its nodes."""
        chunk, stale = self.edited_chunk(overrides, owners)
        numbers = {n for n in owners if isinstance(n, int) and n in self._conditions}
        numbers = numbers.union(*(self._readers.get(name, ()) for name in stale))
        fired = {n: chunk.holds(self._conditions[n]) for n in numbers}
        moved = np.full(chunk.size, self.node.formula)
        for number, line in fired.items():
            moved |= line != self.fired[number]
        if self._in_file_order and numbers and not stale:
            moved &= (self.branches >= min(numbers)) | (self.branches < 0)
        rows, before = np.flatnonzero(moved), self._swap(fired)
        values, branches = redecide(chunk, self.table, self.fired, rows)
        self._swap(before)
        return CandidateEdit(chunk, fired, rows, values, branches)

    def accept(self, attempt: CandidateEdit) -> None:
        """Make the edit this evaluator's state. The text is not changed."""
        self.chunk = attempt.chunk
        self._swap(attempt.fired)
        self.values = promoted(self.values, attempt.values)
        self.values[attempt.rows], self.branches[attempt.rows] = attempt.values, attempt.branches

    def _swap(self, lines: Mapping[int, Mask]) -> dict[int, Mask]:
        before = {number: self.fired[number].copy() for number in lines}
        for number, line in lines.items():
            self.fired[number] = line
        return before

    @cached_property
    def _in_file_order(self) -> bool:
        """Whether the first match decides, so that no rule affects an earlier one's rows."""
        plain = all(isinstance(m, tree.Rule) and not m.priority for m in self.node.members)
        return plain and self.node.strategy is FIRST

    @cached_property
    def _conditions(self) -> dict[int, tree.Expr]:
        branches = enumerate(self.table.branches)
        return {number: rule.condition for number, rule in branches if isinstance(rule, tree.Rule)}

    @cached_property
    def _readers(self) -> dict[str, set[int]]:
        readers: dict[str, set[int]] = {}
        for number, condition in self._conditions.items():
            for use in tree.names_in(condition):
                readers.setdefault(use.name, set()).add(number)
        return readers


def z_score(gains: Floats) -> float:
    """Sign-flip z statistic of the per-row gains: sum(g) / sqrt(sum(g**2))."""
    return float(gains.sum() / np.sqrt(np.square(gains).sum())) if gains.any() else 0.0

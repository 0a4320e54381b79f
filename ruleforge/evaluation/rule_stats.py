"""The accumulator interface, and the accumulators of per-rule statistics."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from ruleforge.engine.table import arithmetic, lists
from ruleforge.engine.table.coverage import Applied
from ruleforge.engine.table.decisions import Decided
from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.frames import Run
from ruleforge.engine.table.replay import redecide
from ruleforge.engine.table.strategies import STRATEGIES
from ruleforge.errors import UsageError
from ruleforge.evaluation.outcomes import Coded, Outcomes, cells
from ruleforge.language import tree
from ruleforge.language.spelling import spell_name, suggest

# The cost of an error by label and value decided, where None is missing. Any other costs 1.
Prices = Mapping[tuple[Any, Any], float]
Batch = TypeVar("Batch")


class Accumulator(ABC, Generic[Batch]):
    """Statistics of some rows. Merging those of the parts of a table gives those of the whole."""

    @abstractmethod
    def update(self, batch: Batch) -> None:
        """Count in a batch of rows."""

    @abstractmethod
    def merge(self, other: Self) -> None:
        """Count in the rows of `other` as if they came next. `other` is left as it is."""


@dataclass(frozen=True)
class ScoredBatch:
    """A batch of labelled rows with their outcomes. It begins at `start` in the run's frame."""

    run: Run
    name: str
    start: int
    chunk: Chunk
    decided: Decided
    truth: Floats
    # The rows that were not refused.
    good: Mask
    applied: Applied
    outcomes: Outcomes
    # The column that the score is split by.
    groups: pd.Series | None
    # Whether the labels so far are too many to be classes.
    is_quantity: bool = False

    @cached_property
    def fired(self) -> Mask:
        return self.run.decisions[self.name].fired(self.chunk)

    @cached_property
    def without_each(self) -> tuple[Indexes, Indexes, Floats]:
        """Parallel arrays: a rule, a row that deleting it may change, and the value then."""
        decision, node = self.run.decisions[self.name], self.run.program.decisions[self.name]
        values = self.values
        is_total = np.isrealobj(values) and not np.isnan(values).any()
        if is_plain_sum(node) and is_total:
            own = self.decided.candidates
            totals = STRATEGIES["sum"](own).value if node.limits and len(own.rows) else values
            assert totals is not None
            without = arithmetic.add(totals[own.rows], -own.values)
            return own.branches, own.rows, without.clip(*node.limits) if node.limits else without
        is_rule = np.array([isinstance(branch, tree.Rule) for branch in decision.branches], bool)
        matters = is_rule[self.applied.branches] & ~_safe_votes(self)[self.applied.rows]
        branches, rows, _ = self.applied.where(matters)
        return branches, rows, redecide(self.chunk, decision, self.fired, rows, branches)[0]

    @property
    def weights(self) -> Floats:
        return np.ones(self.chunk.size) if self.outcomes.weights is None else self.outcomes.weights

    @property
    def values(self) -> Floats:
        """The value decided for each row, which is missing where the row was refused."""
        return np.where(self.good, np.asarray(self.decided.value), np.nan)

    def decode(self, values: Any, name: str | None = None) -> list[Any]:
        """Return encoded values of the decision, or of the input `name`, as Python objects."""
        return list(
            lists.decode(values, self.run.program.types[name or self.name], self.run.codebook)
        )

    def deciding_counts(self) -> Any:
        """Return the weight of the rows that each branch decides."""
        branch, size = self.decided.branch, len(self.run.decisions[self.name].names)
        rows = self.good & (branch >= 0)
        return np.bincount(branch[rows], self.weights[rows], size)


def is_plain_sum(decision: tree.Decision) -> bool:
    """Whether it is a sum in which no rule's firing silences another."""
    members = decision.members
    is_flat = all(isinstance(member, tree.Rule) for member in members) and not decision.otherwise
    return decision.strategy.adds and is_flat and len({m.priority for m in members}) == 1


class RuleStats(Accumulator[ScoredBatch]):
    """By branch: the rows that it fires on and decides, and the errors that deleting it adds."""

    def __init__(self, decision: tree.Decision, priced: bool = False) -> None:
        self.is_rule = np.array([isinstance(b, tree.Rule) for _, b in decision.branches()], bool)
        self.fired, self.decided, self.saved = np.zeros((3, len(self.is_rule)))
        # By branch, label and value: the rows that deleting the branch adds to that cell of the
        # confusion matrix. Prices come later, since costs are read against all the classes.
        self.shifts: Counter[tuple[int, Any, Any]] = Counter()
        self.priced = priced

    def update(self, batch: ScoredBatch) -> None:
        fired, weights, size = batch.fired, batch.weights, len(self.is_rule)
        defaults = np.bincount(batch.applied.branches, weights[batch.applied.rows], size)
        if batch.outcomes.weights is None and batch.good.all():
            firings = np.array([np.count_nonzero(line) for line in fired])
        else:
            firings = np.einsum("br,r", fired, weights * batch.good)
        self.fired += np.where(self.is_rule, firings, defaults)
        self.decided += batch.deciding_counts()
        if batch.is_quantity:
            return
        branches, rows, without = batch.without_each
        right = batch.truth == batch.decided.value
        lost = right[rows].astype(int) - (without == batch.truth[rows])
        self.saved += np.bincount(branches, lost * weights[rows], size)
        if not self.priced:  # Recall needs only the rows that turn right or wrong.
            branches, rows, without = (each[lost != 0] for each in (branches, rows, without))
        self.shifts.update(_cells(batch, branches, rows, without))
        self.shifts.subtract(_cells(batch, branches, rows, batch.values[rows]))

    def merge(self, other: Self) -> None:
        self.fired += other.fired
        self.decided += other.decided
        self.saved += other.saved
        self.shifts.update(other.shifts)

    def caught(self, label: Any) -> Floats:
        """Return the weight of the rows of this label that are right only with each branch."""
        return np.array([0.0 - self.shifts[n, label, label] for n in range(len(self.is_rule))])

    def cost_saved(self, prices: Prices) -> Floats:
        """Return how much deleting each branch raises the total cost. Needs `priced`."""
        saved = np.zeros(len(self.is_rule))
        for (branch, label, value), rows in self.shifts.items():
            saved[branch] += rows * prices.get((label, value), float(label != value))
        return saved


def _cells(batch: ScoredBatch, branches: Indexes, rows: Indexes, values: Floats) -> dict[Any, int]:
    """Weigh the rows by branch, label and value."""
    numbers = Coded(branches, np.arange(branches.max(initial=0) + 1).astype(object))
    decided = Coded.of(values, batch.run.program.scalar_types[batch.name], batch.run.codebook)
    found = cells([numbers, batch.outcomes.labels.take(rows), decided], batch.weights[rows])
    return {key: weight for key, _, weight, _ in found}


def _safe_votes(batch: ScoredBatch) -> Mask:
    """Mark the rows whose vote no single member could swing: most rows, in a boosted model."""
    decision = batch.run.program.decisions[batch.name]
    level = len({member.priority for member in decision.members}) == 1
    if not decision.strategy.votes or not level or len(decision.values) < 2:
        return np.zeros(batch.chunk.size, bool)
    second, first = np.sort(batch.decided.candidates.totals(), axis=0)[-2:]
    clear: Mask = first - second > 2 * max(member.weight for member in decision.members) + 1e-6
    return clear


class RowListing(Accumulator[ScoredBatch]):
    """The rows that a rule covers, or gets wrong. Without a rule, all that come out wrong."""

    def __init__(self, decision: tree.Decision, rule: str | None, wrong: bool) -> None:
        names = [tree.full_name(*pair) for pair in decision.branches()]
        if rule is not None and rule not in names:
            message = f"{spell_name(decision.name)} has no rule named {spell_name(rule)}"
            raise UsageError(f"{message}; {suggest(rule, names)}")
        self.rule, self.wrong = rule, wrong
        self.branch = None if rule is None else names.index(rule)
        self.rows: list[dict[str, Any]] = []
        # A limit, where the rows would have to be sent from a cluster.
        self.most: int | None = None

    def update(self, batch: ScoredBatch) -> None:
        run, applied, values = batch.run, batch.applied, batch.values
        rows = np.flatnonzero(batch.good & (values != batch.truth))
        if self.branch is not None:
            listed = (applied.branches == self.branch) & (applied.wrong | (not self.wrong))
            rows = applied.rows[listed]
        names = [*run.decisions[batch.name].names, None]
        inputs = {
            name: batch.decode(lists.take(batch.chunk.values[name], rows), name)
            for name in run.cells
        }
        columns = {
            "row": run.frame.index[batch.start + rows].tolist(),
            "label": batch.outcomes.labels.take(rows).objects().tolist(),
            "decided": batch.decode(values[rows]),
            "rule": [names[branch] for branch in batch.decided.branch[rows]],
            "record": [{n: cells[i] for n, cells in inputs.items()} for i in range(len(rows))],
        }
        lines = zip(*columns.values(), strict=True)
        self.rows += (dict(zip(columns, line, strict=True)) for line in lines)
        self._check_size()

    def merge(self, other: Self) -> None:
        self.rows += other.rows
        self._check_size()

    def _check_size(self) -> None:
        if self.most is not None and len(self.rows) > self.most:
            raise UsageError(
                f"{'wrong' if self.wrong else 'rule'} would bring more than {self.most:,} rows "
                "back from the cluster; score fewer rows, or filter the result of `apply` there"
            )

"""What each rule does to a predicted quantity, and to its error."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.evaluation.residuals import Moments, Residuals
from ruleforge.evaluation.rule_stats import Accumulator, ScoredBatch
from ruleforge.language import tree


class RuleEffects(Accumulator[ScoredBatch]):
    """By branch, over the rows that it covers and that have a prediction."""

    def __init__(self, decision: tree.Decision) -> None:
        self.is_rule = [isinstance(branch, tree.Rule) for _, branch in decision.branches()]
        self.size = len(self.is_rule)
        # Three lines: the weight of those rows, their errors and their squared errors.
        self.covered: Floats = np.zeros((3, self.size))
        # What the rule adds to the predictions, and what deleting it adds to the squared errors.
        self.changes: Floats = np.zeros((2, self.size))
        # The labels and the predictions of the rows that would have no prediction without it.
        self.stranded, self.given = Moments(self.size), Moments(self.size)

    def update(self, batch: ScoredBatch) -> None:
        values, truth = batch.values.real, batch.truth.real
        known = np.isfinite(values) & np.isfinite(truth)
        weights, errors = batch.weights * known, np.where(known, values - truth, 0.0)
        branches, rows, _ = batch.applied
        self.covered += [self._sums(branches, (weights * errors**n)[rows]) for n in range(3)]
        branches, rows, without = batch.without_each
        weights, errors, steps = weights[rows], errors[rows], values[rows] - without.real
        is_left = np.isfinite(steps)
        gained = np.where(is_left, steps * (steps - 2 * errors), -(errors**2))
        self.changes += [
            self._sums(branches, weights * each) for each in (np.where(is_left, steps, 0), gained)
        ]
        lost = ~is_left & known[rows]
        self.stranded.add(truth[rows[lost]], weights[lost], branches[lost])
        self.given.add(values[rows[lost]], weights[lost], branches[lost])

    def _sums(self, branches: Indexes, amounts: Floats) -> Floats:
        return np.bincount(branches, amounts, self.size).astype(float)

    def merge(self, other: Self) -> None:
        self.covered += other.covered
        self.changes += other.changes
        self.stranded.merge(other.stranded)
        self.given.merge(other.given)

    def figures(self, whole: Residuals) -> Iterator[dict[str, Any]]:
        """Yield each branch's figures. A row that loses its prediction is given the mean."""
        added = self.changes[1] + self.stranded.squares_about(whole.mean)
        effects = self.changes[0] + self.given.weight * (self.given.mean - whole.mean)
        for place, (weight, errors, squares) in enumerate(self.covered.T.tolist()):
            found = dict[str, Any].fromkeys(("effect", "rmse", "bias", "rmse_lost"))
            if weight:
                found |= {"rmse": math.sqrt(squares / weight), "bias": errors / weight}
            if self.is_rule[place] and whole.rmse is not None:
                without = math.sqrt(max(whole.sums[2] + added[place], 0) / whole.weight)
                found["rmse_lost"] = without - whole.rmse
            if self.is_rule[place] and weight:
                found["effect"] = float(effects[place] / weight)
            yield found

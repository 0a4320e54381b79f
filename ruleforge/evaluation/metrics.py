"""Runs a decision on labelled rows, and gathers its `Score`."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ruleforge.engine.fields import describe
from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.coverage import Applied, Coverage
from ruleforge.engine.table.encoding import Floats
from ruleforge.evaluation.confusion import ratio
from ruleforge.evaluation.labels import weights_of
from ruleforge.evaluation.outcomes import (
    Coded,
    Outcomes,
    Shape,
    check_scorable,
    class_name,
    label_title,
    label_type,
    raise_first,
    read_weights,
    scores_of,
)
from ruleforge.evaluation.rule_effects import RuleEffects
from ruleforge.evaluation.rule_stats import Accumulator, ScoredBatch
from ruleforge.evaluation.score import Score
from ruleforge.evaluation.totals import Kind, Totals, chosen_positive, kind_of
from ruleforge.frames.partitions import Job
from ruleforge.language import tree
from ruleforge.language.types import Type
from ruleforge.learners.options import REGRESSION
from ruleforge.ruleset import Ruleset

__all__ = ["Score", "ScoreAccumulator", "class_name", "pool", "score", "size"]


def size(rules: Ruleset) -> tuple[int, int]:
    """Return the number of rules, without `otherwise`, and of the tests in them."""
    tests = rules.to_frame()["tests"]
    return len(tests), int(tests.sum())


def score(
    rules: Ruleset,
    frame: pd.DataFrame,
    decision: str,
    labels: pd.Series,
    *,
    positive: Any = None,
    weights: Any = None,
    task: str | None = None,
) -> Score:
    """Score a whole table. Rows without a label are left out, and a missing outcome is wrong.

    `weights` is a column's name, or a number for each row. The rows may be a fold that lacks a
    class, so a figure that needs it is None; `Score.check` makes that an error.
    """
    accumulator = ScoreAccumulator(rules, decision, positive=positive, task=task)
    accumulator.add(frame, labels, weights=weights_of(frame, weights))
    return accumulator.score(str(labels.name))


def pool(scores: Sequence[Score]) -> Score:
    """Merge the scores of different rulesets, such as those of folds. Rule counts are dropped."""
    first = scores[0]
    totals = Totals(first.totals.positive, first.totals.numeric, task=first.totals.task)
    pairs, rows = Counter[tuple[Any, Any]](), Counter[tuple[Any, Any]]()
    for each in scores:
        totals.merge(each.totals)
        pairs.update(each.pairs)
        rows.update(each.counts or each.pairs)
    for source in [*totals.tallies]:
        if not all(source in each.totals.tallies for each in scores):
            del totals.tallies[source]  # It would rank only some of the rows.
    pooled = replace(
        first.with_totals(totals),
        classes=tuple(dict.fromkeys(value for each in scores for value in each.classes)),
        values=tuple(dict.fromkeys(value for each in scores for value in each.values)),
        pairs=pairs,
        counts=rows if any(each.weighted for each in scores) else None,
        unlabelled=sum(each.unlabelled for each in scores),
        shape=None,
    )
    positive = chosen_positive(totals.positive, pooled.label_rows, pooled.classes)
    return replace(pooled, positive=positive)


class ScoreAccumulator(Accumulator[ScoredBatch]):
    """The totals that metrics are read from, and each rule's coverage.

    The `extra` accumulators are updated and merged with it. `observers` only see each batch.
    """

    def __init__(
        self,
        rules: Ruleset,
        decision: str,
        keep_going: bool = False,
        extra: Sequence[Accumulator[ScoredBatch]] = (),
        observers: Sequence[Callable[[ScoredBatch], None]] = (),
        positive: Any = None,
        label_type: Type | None = None,
        task: str | None = None,
    ) -> None:
        self.rules, self.decision, self.keep_going = rules, decision, keep_going
        self.node, self.observers = rules._program.decisions[decision], observers
        check_scorable(rules._program, decision, task)
        self.names = [tree.full_name(*pair) for pair in self.node.branches()]
        self.shape, self.parts = Shape.of(rules._program, decision), [*extra]
        self.totals = Totals(positive, self.shape.type is Type.NUMBER, task=task)
        self.effects = RuleEffects(self.node)
        # Unless it is given, the first rows that have labels settle it.
        self.label_type = Type.NUMBER if task == REGRESSION else label_type
        # By branch: the rows that it covers, their weight, and that of its errors.
        self.counts: Floats = np.zeros((3, len(self.names)))
        # By label, the weight of it that each branch covers.
        self.covered: dict[Any, Floats] = {}
        self.unlabelled = 0
        self._job = Job(rules._program, (decision,))

    def add(
        self,
        frame: pd.DataFrame,
        labels: pd.Series,
        faulty: Collection[Any] = (),
        weights: pd.Series | None = None,
        groups: pd.Series | None = None,
    ) -> dict[Any, str]:
        """Run the rules on the rows and count them in. Return the refused rows' errors by index.

        Without `keep_going` the first is raised. A refused or `faulty` row counts as wrong.
        """
        compiled = self._job.compiled()
        codebook, name, shape = compiled.codebook, self.decision, self.shape
        kind = self.label_type or label_type(shape, labels, self.totals.positive)
        known, wrong = read_column(labels, kind, codebook)
        odd = labels[wrong].astype(object)
        label = label_title(labels)
        errors = odd.map(lambda v: f"{label} must be {kind.noun}, but is {describe(v)}")
        labelled, amounts = ~np.isnan(known), None
        self.unlabelled += int((~labelled).sum())
        if weights is not None:
            amounts, unweighed = read_weights(weights[labelled])
            errors = pd.concat([errors.astype(object), unweighed])
        if not self.keep_going:
            raise_first(errors)
        self.label_type = kind if labelled.any() else self.label_type
        run, start = compiled.on_partition(frame if labelled.all() else frame[labelled]), 0
        truths, faults = known[labelled], run.frame.index.isin(faulty)
        groups = None if groups is None else groups[labelled]
        with np.errstate(all="ignore"):
            for chunk, decided in run.chunks(not self.keep_going):
                rows = slice(start, start := start + chunk.size)
                good, outcome = ~(run.bad[rows] | faults[rows]), decided[name]
                # Labels of another type equal no value, whatever their codes.
                truth = truths[rows] if kind is shape.type else np.full(chunk.size, np.nan)
                applied = Applied.of(run.decisions[name], chunk, outcome, truth)
                scores = scores_of(shape, self.totals.positive, run, chunk, outcome)
                outcomes = Outcomes(
                    Coded.of(truths[rows], kind, codebook),
                    Coded.of(
                        np.where(good, np.asarray(outcome.value), np.nan), shape.type, codebook
                    ),
                    {source: np.where(good, line, np.nan) for source, line in scores.items()},
                    None if amounts is None else amounts[rows],
                )
                place = run, name, rows.start, chunk, outcome
                part = None if groups is None else groups.iloc[rows]
                applied = applied.where(good[applied.rows])
                many = self.totals.is_quantity
                self.update(ScoredBatch(*place, truth, good, applied, outcomes, part, many))
        bad = np.flatnonzero(run.bad).tolist()
        refused = zip(run.frame.index[run.bad], (run.error(r).message for r in bad), strict=True)
        return dict(errors.items()) | dict(refused)

    def update(self, batch: ScoredBatch) -> None:
        self.totals.update(batch.outcomes)
        if self.totals.may_regress:
            self.effects.update(batch)
        (branches, rows, wrong), size = batch.applied, len(self.names)
        weights = batch.weights[rows]
        self.counts += [np.bincount(branches, w, size) for w in (None, weights, weights * wrong)]
        for label, inside in self.totals.sides(batch.outcomes.labels):
            self._cover(label, np.bincount(branches, weights * inside[rows], size))
        for observe in (*(part.update for part in self.parts), *self.observers):
            observe(batch)

    def merge(self, other: Self) -> None:
        self.totals.merge(other.totals)
        self.effects.merge(other.effects)
        self.label_type = self.label_type or other.label_type
        self.counts += other.counts
        self.unlabelled += other.unlabelled
        for label, weights in other.covered.items():
            self._cover(label, weights)
        for part, others in zip(self.parts, other.parts, strict=True):
            part.merge(others)

    def _cover(self, label: Any, weights: Any) -> None:
        self.covered[label] = self.covered.get(label, 0.0) + weights

    def kind(self, label: str) -> Kind:
        return kind_of(self.shape, self.totals, label, self.label_type in (None, self.shape.type))

    def score(self, label: str) -> Score:
        found = Score.of(self.shape, self.totals, label, self.kind(label))
        rows, covers, errors = self.counts.astype(float if found.weighted else int).tolist()
        hits = self.covered.get(found.positive, np.zeros(len(rows))).tolist()
        rates = {
            name: {"rows": int(count), "positive_rate": ratio(hit, weight)}
            if found.positive is not None
            else {"rows": int(count)}
            for name, count, hit, weight in zip(self.names, rows, hits, covers, strict=True)
        }
        if found.residuals:
            effects = zip(rates.items(), covers, self.effects.figures(found.residuals), strict=True)
            rates = {name: own | {"covers": n} | more for (name, own), n, more in effects}
        coverage = dict(zip(self.names, map(Coverage, covers, errors), strict=True))
        return replace(found, rules=coverage, unlabelled=self.unlabelled, rule_rates=rates)

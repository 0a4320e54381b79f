"""Measures the rules before and after tuning, with paired intervals for the held-out rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ruleforge.engine.outcome import jsonable
from ruleforge.engine.table.encoding import Floats, Mask, Objects
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.frames import Decisions, Run
from ruleforge.evaluation.outcomes import Shape, class_name, scores_of
from ruleforge.evaluation.paired import half_width
from ruleforge.evaluation.ranking import Ranking
from ruleforge.evaluation.residuals import FIGURES
from ruleforge.evaluation.rule_stats import Prices
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.logistic import Scale, log_losses
from ruleforge.tuning.sample import Sample
from ruleforge.tuning.task import Task

# Fewer held-out groups than this say too little about the variance.
_LEAST_GROUPS = 10


class _Estimate(NamedTuple):
    value: float | None
    # How much each row sways the value. The squares add up to its variance (the delta method).
    influence: Floats


class _Decided(NamedTuple):
    values: Objects
    # What ranks the rows: a scorecard's points, or the probability of the positive class.
    ranks: Floats


@dataclass(frozen=True)
class Figures:
    task: Task
    sample: Sample
    prices: Prices | None
    # For a scorecard, 1 if high points mean risk, and the scale that its text states.
    direction: int
    scale: Scale | None

    def compare(self, before: Ruleset, after: Ruleset) -> dict[str, dict[str, Any]]:
        """Return the figures as JSON has them, by part of the rows."""
        train, test = self.sample.split.train, self.sample.split.test
        parts = {"fitted": train, "held_out": test} if test.any() else {"all": train}
        sides = self._decide(before), self._decide(after)
        return {part: self._part(sides, rows, part == "held_out") for part, rows in parts.items()}

    def flagged(self, rules: Ruleset) -> float:
        return float(
            np.average(self._flagged(self._decide(rules).values), weights=self.sample.weights)
        )

    def _part(self, sides: tuple[_Decided, _Decided], rows: Mask, held_out: bool) -> dict[str, Any]:
        task, sample = self.task, self.sample
        objective = sample.objective(task.name)
        are_few = sample.groups is not None and len(np.unique(sample.groups[rows])) < _LEAST_GROUPS
        has_interval = held_out and not are_few

        def change(old: _Estimate, new: _Estimate) -> dict[str, Any]:
            found: dict[str, Any] = {"old": old.value, "new": new.value}
            if has_interval and old.value is not None and new.value is not None:
                sway = objective.pooled(new.influence - old.influence, rows)
                reach = half_width(sway, ones := np.ones(len(sway)), ones)
                found["interval"] = [new.value - old.value + side * reach for side in (-1, 1)]
            return found

        found: dict[str, Any] = {"rows": int(rows.sum())}
        if task.positive is not None:
            found["positive"] = jsonable(task.positive)
        estimates = self._errors if task.is_quantity else self._estimates
        old, new = (dict(estimates(side, rows)) for side in sides)
        if task.is_quantity:
            found["baseline_rmse"] = _errors(*self._predicted(sides[1], rows))["spread"].value
        found |= {key: change(old[key], new[key]) for key in old}
        recalls = []
        for label in task.classes if task.gives_labels else [task.positive] * bool(task.flags):
            if (own := sample.having(label)[rows]).any():
                values = (side.values[rows] for side in sides)
                right = (v == label if task.gives_labels else self._flagged(v) for v in values)
                figures = change(*(_mean(each, own * sample.weights[rows]) for each in right))
                recalls.append({"value": jsonable(label), "rows": int(own.sum()), **figures})
        if task.gives_labels or task.flags:
            found["recall"] = recalls
        if task.flags and not task.gives_labels:
            found["outcomes"] = self._outcomes(sides, rows)
        return found

    def _predicted(self, side: _Decided, rows: Mask) -> tuple[Floats, Floats, Floats]:
        """Return the labels, the errors and the weights, which are 0 without a prediction."""
        labels, values = self.sample.numbers[rows], side.values[rows].astype(float)
        known = np.isfinite(values)
        return labels, np.where(known, values - labels, 0), self.sample.weights[rows] * known

    def _errors(self, side: _Decided, rows: Mask) -> Iterator[tuple[str, _Estimate]]:
        found = _errors(*self._predicted(side, rows))
        return ((key, found[key]) for key in FIGURES)

    def _estimates(self, side: _Decided, rows: Mask) -> Iterator[tuple[str, _Estimate]]:
        task, values, ranks = self.task, side.values[rows], side.ranks[rows]
        labels = np.array(self.sample.classes, object)[self.sample.codes[rows]]
        positive, weights = labels == task.positive, self.sample.weights[rows]
        if task.gives_labels:
            yield "accuracy", _mean(values == labels, weights)
        if task.flags:
            yield "flagged", _mean(flagged := self._flagged(values), weights)
            yield "precision", _mean(positive, flagged * weights)
        if task.card or (task.gives_labels and task.flags):
            yield "auc", _auc(positive, ranks * self.direction, weights)
        if self.scale:
            losses = log_losses(np.nan_to_num(self.scale.log_odds(ranks)), positive)
            yield "log_loss", _mean(losses, np.isfinite(ranks) * weights)
        if (prices := self.prices) is not None:
            pairs = zip(labels.tolist(), values.tolist(), strict=True)
            yield "cost", _mean(np.array([prices.get((a, b), a != b) for a, b in pairs]), weights)

    def _outcomes(self, sides: tuple[_Decided, _Decided], rows: Mask) -> dict[str, Any]:
        positive, weights = self.sample.having(self.task.positive)[rows], self.sample.weights[rows]

        def counts(given: Mask) -> dict[str, Any]:
            count = round(weights[given].sum() / weights.mean())
            return {"rows": count, "positive_rate": _mean(positive, given * weights).value}

        return {
            class_name(value): {
                when: counts(side.values[rows] == value)
                for when, side in zip(("old", "new"), sides, strict=True)
            }
            for value in (*self.task.flags, self.task.passes)
        }

    def _flagged(self, values: Objects) -> Mask:
        flagged = np.zeros(len(values), bool)
        for flag in self.task.flags:
            flagged |= values == flag
        return flagged

    def _decide(self, rules: Ruleset) -> _Decided:
        task, program = self.task, rules._program
        # Pruning may have dropped the last rule that reads the card.
        run = Run(program, self.sample.frame, [*{task.name, task.card or task.name}])
        shape = Shape.of(program, task.name)

        def read(_: slice, chunk: Chunk, decided: Decisions) -> tuple[Floats, Floats]:
            ranks = np.full(chunk.size, np.nan)
            if task.card:
                ranks = np.asarray(decided[task.card].value).real
            elif task.gives_labels and task.flags:
                scores = scores_of(shape, task.positive, run, chunk, decided[task.name])
                others = 1 - scores.get(("probability", task.passes), ranks)
                ranks = scores.get(("probability", task.positive), others)
            return np.asarray(decided[task.name].value), ranks

        values, ranks = map(np.concatenate, zip(*run.map(read), strict=True))
        return _Decided(run.codebook.decode(values, shape.type), ranks)


def _mean(amounts: Floats | Mask, weights: Floats) -> _Estimate:
    if not (among := weights > 0).any():
        return _Estimate(None, np.zeros(len(among)))
    mean = float(np.average(amounts[among], weights=weights[among]))
    return _Estimate(mean, np.where(among, amounts - mean, 0) * weights / weights.sum())


def _errors(labels: Floats, errors: Floats, weights: Floats) -> dict[str, _Estimate]:
    """Return the RMSE, MAE and R squared, and as `spread` the RMSE of the mean."""
    squared, nothing = _mean(errors**2, weights), _mean(errors, 0 * weights)
    variance = _mean((labels - (_mean(labels, weights).value or 0)) ** 2, weights)
    found = {"mae": _mean(np.abs(errors), weights), "r2": nothing}
    for key, (value, influence) in (("rmse", squared), ("spread", variance)):
        root = None if value is None else value**0.5
        found[key] = _Estimate(root, influence / (2 * (root or 1)))
    if squared.value is not None and variance.value:
        share = squared.value / variance.value
        sway = (share * variance.influence - squared.influence) / variance.value
        found["r2"] = _Estimate(1 - share, sway)
    return found


def _auc(positive: Mask, ranks: Floats, weights: Floats) -> _Estimate:
    """Return the AUC, with DeLong's placements as the rows' influence."""
    ranking, known = Ranking.of(positive, ranks, weights), np.isfinite(ranks)
    if ranking.auc is None:
        return _Estimate(None, np.zeros(len(ranks)))
    places = np.searchsorted(ranking.scores, np.where(known, ranks, ranking.scores[0]))
    sides = zip(ranking.placements, (positive & known, ~positive & known), strict=True)
    hits, misses = (_mean(placed[places], among * weights).influence for placed, among in sides)
    return _Estimate(ranking.auc, hits + misses)

"""Tunes the sum of a scorecard, by the log loss of its points."""

from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ruleforge.engine.table.encoding import Floats, Mask
from ruleforge.errors import UsageError
from ruleforge.evaluation.text_tables import percent
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.learners.scorecard.sampling import as_evidence, misses
from ruleforge.ruleset import Ruleset
from ruleforge.tuning import add_rules, points, pruning
from ruleforge.tuning.edit_evaluator import CandidateEdit, EditEvaluator, Objective, z_score
from ruleforge.tuning.guards import EditGuard
from ruleforge.tuning.logistic import (
    Constraints,
    Scale,
    log_losses,
    platt_scale,
    probabilities,
    recentring_gain,
)
from ruleforge.tuning.losses import LogLoss
from ruleforge.tuning.monotone import Column, Monotone
from ruleforge.tuning.objective import records_of_tests
from ruleforge.tuning.patches import Proposal
from ruleforge.tuning.plan import Plan
from ruleforge.tuning.scorecards import Probe, base_rules, counted_where
from ruleforge.tuning.stages import CUTS, Stages
from ruleforge.tuning.thresholds import move_thresholds

_POINTS = "new points"
# The effects, in log odds, that new rules are searched for.
_EFFECTS = (0.4, -0.4, 1.2, -1.2)
# How much of its change in points a test block's record keeps, each time that the test fails.
_LEEWAY = (0.75, 0.5, 0.25, 0.0, 0.0)
# The share of the log loss that new points must save, to be suggested.
_MUCH = 0.02
# The log loss that a threshold must save once the points are refitted.
_CLEAR = 4.0
# The log loss that a rule or a test must save to stay: that of an effect of two standard errors.
_SPARE = 2.0


class CardStages(Stages):
    """Thresholds and rules are judged on the scale that fits the points best, so that none is
    bent to make up for a wrong base. If the text states a scale, that must not suffer either."""

    def __init__(
        self,
        rules: Ruleset,
        objective: Objective,
        plan: Plan,
        positive: Mask,
        positive_class: Any,
        classes: Collection[Any],
        columns: Collection[Column],
    ) -> None:
        self.positive, self.positive_class = positive, positive_class
        name = objective.name
        kept = frozenset(base_rules(rules._program.decisions[name]))
        weights = objective.weights
        if np.ptp(weights) and np.ptp(positive * 1):  # Log losses are held against fixed prices.
            weights = as_evidence(positive, weights, misses(positive, weights)).weights
        objective = replace(objective, banded=True, kept=kept, weights=weights)
        evaluator, self.probe = EditEvaluator(rules, objective), Probe(rules._program, name)
        direction = self.probe.direction(positive_class, classes)
        direction = direction or points.direction_in(evaluator, positive)
        self.stated = self.probe.scale(direction)
        self.direction = direction or (-1 if self.stated and self.stated.slope < 0 else 1)
        monotone = Monotone(name, columns, self.direction) if columns else None
        super().__init__(rules, objective, plan, monotone)
        written = points.written_points(evaluator.node).tolist()
        self.written = dict(zip(evaluator.table.names, written, strict=True))
        self._rescale()

    def fit(self) -> None:
        if self.monotone:
            self.monotone.steps(self.rules._program)  # It refuses what cannot be told.
            if fault := self.monotone.fault(self.rules._program):
                self._make_monotone(fault)
        if self.plan.points and self.plan.thresholds:
            self._try_stage(_POINTS, self._move_both)
        super().fit()

    def _move_both(self) -> None:
        """Try the moves that the written points suggest, each followed by a refit.

        Refitting first would take the points from a rule with a bad threshold, and strand it.
        """

        def loss(rules: Ruleset) -> float:
            return float(self._losses(rules, self.stated)[self.objective.fitting].sum())

        start, kept = self.rules, list[Proposal]()
        moves, best = [*move_thresholds(self._evaluator(start))], self._refitted(start)
        for move in moves:
            tried = self._refitted(self.guard.apply(start, [*kept, move]))
            if loss(tried) < loss(best) - _CLEAR:
                kept, best = [*kept, move], tried
        self.rules = best

    def _refitted(self, rules: Ruleset) -> Ruleset:
        self.rules = rules
        self._move_points(None)
        return self.rules

    def _make_monotone(self, fault: str) -> None:
        if not self.plan.points:
            raise UsageError(f"{fault}; --points or points=True would refit it")
        if not ((refit := self._refit(None)) and self._apply([refit.proposal])):
            raise UsageError(f"{fault}, and locked points or a test block keep it so")

    def _round(self) -> None:
        if self.plan.points:
            start = self.rules
            self._try_stage(_POINTS, partial(self._move_points, None))
            if self.stated and self.rules is start:
                self._try_stage(_POINTS, partial(self._move_points, ()))
        super()._round()

    def _try_stage(self, title: str, edit: Callable[[], object]) -> None:
        # A rule that is dropped leaves its share of the total to the base, so that cut-offs hold.
        best = self._rescale()
        scale = self.stated or (best if title == CUTS and best.slope else None)

        def edit_and_recentre() -> None:
            start, before = self.rules, self._refit((), scale)
            edit()
            after = self._refit((), scale) if self.rules is not start else None
            if before and after and after.gain > before.gain + 1:
                self._apply([after.proposal])

        super()._try_stage(title, edit_and_recentre if scale and title != _POINTS else edit)

    def _fault(self, start: Ruleset, title: str) -> str:
        held_out = self.objective.held_out
        scales = [self.stated] if self.stated and title == _POINTS else {None, self.stated}
        for scale in scales:
            saved = (self._losses(start, scale) - self._losses(self.rules, scale))[held_out]
            # Any cut changes the log loss a little, and a shorter card is worth that.
            if saved.sum() < (-1 if title == CUTS else -1e-9):
                return "did worse on the held-out rows"
        return ""

    def _loses_at_most(self, errors: float) -> pruning.Criterion:
        """Return the likelihood-ratio test of a cut, with a base that makes up for it if it can."""

        def criterion(evaluator: EditEvaluator, attempt: CandidateEdit) -> bool:
            gain, loss = evaluator.edit_gains(attempt).sum(), evaluator.objective.loss
            if self._has_base and isinstance(loss, LogLoss):
                values, rows = evaluator.values.copy(), self.objective.fitting
                values[attempt.rows] = attempt.values
                old, new = (loss.scale.log_odds(v[rows]) for v in (evaluator.values, values))
                labels = self.positive[rows], self.objective.weights[rows]
                gain += recentring_gain(new, *labels) - recentring_gain(old, *labels)
            return bool(gain >= -_SPARE * errors)

        return criterion

    @cached_property
    def _has_base(self) -> bool:
        evaluator = self._evaluator(self.original)
        return any(evaluator.table.names[n] in self.objective.kept for n in evaluator.unlocked)

    def _repeat(self, propose: Callable[[EditEvaluator], Iterable[Proposal]]) -> None:
        def on_new_scale(_: EditEvaluator) -> Iterable[Proposal]:
            self._rescale()
            return propose(self._evaluator(self.rules))

        super()._repeat(on_new_scale)

    def _new_rules(self, evaluator: EditEvaluator, name: str) -> Iterator[Proposal]:
        slope, places = self._rescale().slope, points.written_places(evaluator)
        if slope * self.direction <= 0:
            return iter(())
        least = 10.0**-places
        amounts = (np.sign(e / slope) * max(round(abs(e / slope), places), least) for e in _EFFECTS)
        evaluator, distinct = self._evaluator(self.rules), dict.fromkeys(map(float, amounts))
        return add_rules.additions(evaluator, self._features, name, self.monotone, distinct)

    def _polish(self, names: Collection[str]) -> None:
        for polish in (super()._polish, None):
            if refit := self._refit(None if self.plan.points else names):
                self._apply([refit.proposal] if refit.proposal.patches else [])
            if polish:
                self._rescale()
                polish(names)

    def _move_points(self, only: Collection[str] | None) -> None:
        """Refit, if that gains more than chance would (Akaike's criterion)."""
        if (refit := self._refit(only)) and refit.proposal.patches and refit.gain > refit.chance:
            self._apply([refit.proposal])

    def _refit(
        self, only: Collection[str] | None, scale: Scale | None = None
    ) -> points.Refit | None:
        """Refit. The record of a test block that would fail is held nearer to its old total."""
        evaluator = self._evaluator(self.rules)
        scale = scale or self.stated or (self._implied if self.plan.points else self._rescale())
        old = points.written_points(evaluator.node)
        centres = dict.fromkeys(evaluator.table.names, 0.0) | self.written
        steps = self.monotone.steps(evaluator.program) if self.monotone else []
        limits = [(step.terms, 0.0) for step in steps]
        for leeway in (*_LEEWAY, 0.0):
            matrix = np.array([terms for terms, _ in limits]).reshape(len(limits), len(old))
            constraints = Constraints(matrix, np.array([least for _, least in limits]))
            refit = points.refit(
                evaluator, self.positive, scale, bool(self.stated), centres, constraints, only
            )
            broken = (
                refit
                and evaluator.program.tests
                and self.guard.broken_tests(self.rules, refit.proposal)
            )
            if not (refit and broken):
                break
            for terms in self._counted_in_tests(broken):
                change = float(terms @ (refit.points - old))
                limit = terms @ old + leeway * change
                sides = (1, -1) if not leeway else (-np.sign(change),)
                limits += [(side * terms, side * limit) for side in sides]
        return refit

    def _counted_in_tests(self, places: Iterable[int]) -> Floats:
        """Return, for each of these test blocks, 1 for the branches that count in its record."""
        objective = records_of_tests(self.rules._program, self.objective.name, places)
        return counted_where(EditEvaluator(self.rules, objective)).astype(float)

    @cached_property
    def _implied(self) -> Scale:
        return points.implied_scale(self._evaluator(self.original), self.positive, self.direction)

    def _best_scale(self, values: Floats) -> Scale:
        rows = self.objective.fitting
        return platt_scale(values[rows], self.positive[rows], self.objective.weights[rows])

    def _rescale(self) -> Scale:
        scale = self._best_scale(self._evaluator(self.rules).values)
        self.objective = replace(self.objective, loss=LogLoss(self.positive, scale))
        return scale

    def _losses(self, rules: Ruleset, scale: Scale | None) -> Floats:
        """Return each row's log loss on a scale or, without one, on the best for these points."""
        values = self._evaluator(rules).values
        log_odds = (scale or self._best_scale(values)).log_odds(values)
        return log_losses(np.nan_to_num(log_odds), self.positive) * self.objective.weights

    def notes(self, tuned: Collection[str] = ()) -> list[str]:
        self._rescale()
        notes = super().notes(tuned)
        return [*notes, *(self._on_scale() if self.plan.points else self._on_points())]

    def _why_none_gains(self) -> str:
        if self._rescale().slope * self.direction <= 0:
            return "its points do not rank these rows by risk, so there is no scale to add one on"
        return super()._why_none_gains()

    def _on_scale(self) -> Iterator[str]:
        name = spell_name(self.objective.name)
        if self.rules is self.original and not self.is_included:
            yield "Kept the points: no others fit better by more than chance."
        if not self.stated and self.probe.has_confidence():
            yield f"The confidence is no logistic function of {name}, so it was not calibrated."
        if not self.stated and self.rules is not self.original:
            doubling, more = (
                np.log(2) / abs(self._implied.slope),
                "more" if self.direction > 0 else "fewer",
            )
            yield (
                f"The file states no scale, so the spread of {name} was kept: about "
                f"{float(f'{doubling:.2g}'):g} points {more} double the odds of "
                f"{spell_value(self.positive_class)}."
            )
        evaluator, fitting = self._evaluator(self.rules), self.objective.fitting
        if self.stated and not self._has_base:
            chances = probabilities(self.stated.log_odds(evaluator.values[fitting]))
            weights = self.objective.weights[fitting]
            mean = float(np.nansum(chances * weights) / weights[~np.isnan(chances)].sum())
            rate = self.objective.share(self.positive, fitting)
            if abs(mean - rate) > 2 * np.sqrt(rate * (1 - rate) / weights.sum()):
                yield (
                    f"The probabilities average {percent(mean)} where the rate is {percent(rate)}. "
                    f"To calibrate them, {name} needs an unlocked base rule, `if true`."
                )

    def _on_points(self) -> Iterator[str]:
        """Suggest refitting the points, if the held-out rows show that it would gain much."""
        trial, objective = copy(self), self.objective
        trial.plan, trial.guard = (
            replace(self.plan, points=True),
            EditGuard(self.original, objective, self.monotone),
        )
        rows = objective.held_out if objective.held_out.any() else objective.fitting
        old = self._losses(self.rules, self.stated)[rows]
        # Thresholds may have been bent to make up for the points, so the first text is tried too.
        starts = [self.rules, self.original][: 1 + (self.rules is not self.original)]
        new = min((self._losses(trial._refitted(s), self.stated)[rows] for s in starts), key=np.sum)
        if new.sum() < (1 - _MUCH) * old.sum() and z_score(objective.pooled(old - new, rows)) > 2:
            size = objective.weights[rows].sum()
            yield (
                "Refitting the points, with --points, would lower the log loss from "
                f"{old.sum() / size:.3f} to {new.sum() / size:.3f}."
            )

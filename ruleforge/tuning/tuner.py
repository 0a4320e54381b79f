"""Runs `tune`: first the scorecard's sum, if there is one, and then the decision that was named."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ruleforge.analysis.structural_diff import edits
from ruleforge.engine.table.encoding import Floats
from ruleforge.errors import DataError, UsageError
from ruleforge.evaluation.metrics import Score
from ruleforge.evaluation.outcomes import Shape, label_type, raise_first, read_weights
from ruleforge.evaluation.population import Population
from ruleforge.evaluation.splits import Splitter
from ruleforge.evaluation.text_tables import percent, quoted
from ruleforge.language import tree
from ruleforge.language.includes import first_file
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from ruleforge.language.spelling import counted, listing
from ruleforge.ruleset import Ruleset
from ruleforge.tuning import objective as objectives
from ruleforge.tuning.alert_moves import Budget
from ruleforge.tuning.alert_stages import AlertStages
from ruleforge.tuning.card_stages import CardStages
from ruleforge.tuning.figures import Figures
from ruleforge.tuning.monotone import Column, Monotone, read_columns
from ruleforge.tuning.patches import with_text
from ruleforge.tuning.plan import Plan
from ruleforge.tuning.quantity.stages import QuantityStages
from ruleforge.tuning.result import Tuned
from ruleforge.tuning.sample import Sample
from ruleforge.tuning.scorecards import follows
from ruleforge.tuning.stages import Stages
from ruleforge.tuning.task import Task

# The factor by which new points may change the share flagged, before a note says so.
_NOTABLE = 1.5


def tune(
    rules: Ruleset,
    name: str,
    frame: pd.DataFrame,
    labels: pd.Series,
    plan: Plan,
    splitter: Splitter,
    whole: Population | None = None,
    weights: pd.Series | None = None,
) -> Tuned:
    """`whole` is the table that the rows are a sample of, if they are one."""
    program, whole = rules._program, whole or Population.of_frame(frame, labels)
    before = whole.score(rules, name, plan.positive, plan.task)  # It also refuses bad rows.
    task = Task.of(program, before, plan)
    prices = None if plan.costs is None else before.prices(plan.costs)
    kind = label_type(Shape.of(program, name), labels, plan.positive)
    _check_options(task, plan, weights)
    splitter, amounts = replace(splitter, by_quantity=task.is_quantity), whole.expansion
    if weights is not None:
        amounts = _weights(weights, labels) * (1 if amounts is None else amounts)
    sample = Sample.of(frame, labels, kind, plan, splitter, amounts)
    columns = read_columns(program, sample.frame, plan.monotone)
    barred = [*splitter.columns, *([] if weights is None else [str(weights.name)])]
    plan = replace(plan, ignore=(*plan.ignore, *(c for c in barred if c in sample.frame)))
    with np.errstate(all="ignore"):
        card = _card_stages(rules, task, sample, plan, columns)
        if card:
            card.fit()
            card.refresh_covers(whole, add=task.card == name)
        tuned, notes = (card.rules, card.notes()) if card else (rules, [])
        if task.card != name:
            stages = _decision_stages(tuned, task, before, sample, plan, columns)
            stages.fit()
            if task.gives_labels:
                stages.refresh(whole)
            else:
                stages.refresh_covers(whole, add=True)
            behind = program.steps(
                [task.card] if task.card and (task.gives_labels or plan.points) else []
            )
            tuned, notes = stages.rules, [*notes, *stages.notes([step.name for step in behind])]
        tuned = _laid_out_as(rules, tuned)
        leads = before.leads or bool(plan.alert_rate or task.card) or not task.gives_labels
        ranks = (card.direction, card.stated) if card else (1, None)
        figures = Figures(task, sample, prices, *ranks)
        scores = figures.compare(rules, tuned)
        refitted = plan.points and bool(card and not card.is_included)
        if task.is_quantity and (unpredicted := before.totals.residuals.unpredicted):
            notes.append(
                f"The figures leave out {counted(unpredicted, 'row')} without a prediction."
            )
        notes += _on_goals(
            task, replace(plan, points=refitted), figures.flagged(rules), figures.flagged(tuned)
        )
    goal = (
        "rmse"
        if task.is_quantity
        else "recall"
        if plan.alert_rate
        else "cost"
        if prices is not None
        else "log_loss"
        if task.card
        else "accuracy"
    )
    if whole.sampling:
        measured = "The counts and confidences are the whole table's, and the scores the sample's."
        notes.insert(0, f"Tuned on {whole.sampling}. {measured}")
    notes = [*dict.fromkeys([*notes, *sample.notes])]
    return Tuned(
        tuned, edits(program, tuned._program), scores, notes, leads, goal if plan.fits else None
    )


def _check_options(task: Task, plan: Plan, weights: pd.Series | None) -> None:
    given = {"weights": weights, "max_rules": plan.max_rules, "max_conditions": plan.max_conditions}
    if not task.is_quantity and (names := [name for name in given if given[name] is not None]):
        raise UsageError(
            f"tune takes {listing(names)} only for a quantity, and the labels are classes; if "
            'they are a quantity, give --task regression or task="regression"'
        )


def _weights(weights: pd.Series, labels: pd.Series) -> Floats:
    amounts, errors = read_weights(weights.where(labels.notna().to_numpy(), 0))
    raise_first(errors)
    if not amounts.any():
        raise DataError("every row has a weight of 0, so there is nothing to tune on")
    return amounts


def _card_stages(
    rules: Ruleset, task: Task, sample: Sample, plan: Plan, columns: list[Column]
) -> CardStages | None:
    if not task.card:
        return None
    if not (task.gives_labels or task.card == task.name or plan.points):
        # A policy is tuned for its costs, on the score as it stands.
        plan = replace(plan, thresholds=False, prune=False, extend=False)
    positive, objective = sample.having(task.positive), sample.objective(task.card)
    return CardStages(rules, objective, plan, positive, task.positive, sample.classes, columns)


def _decision_stages(
    rules: Ruleset, task: Task, before: Score, sample: Sample, plan: Plan, columns: list[Column]
) -> Stages:
    program, name, monotone = rules._program, task.name, None
    if task.is_quantity:
        return QuantityStages(rules, objectives.for_quantity(rules, name, sample), plan, columns)
    prices = None if plan.costs is None else before.prices(plan.costs)
    if plan.alert_rate:
        results = objectives.as_results(
            rules, name, [task.flags[-1], task.passes][: 1 + (task.passes is not None)]
        )
        objective = objectives.for_outcomes(rules, name, sample)
        objective = replace(objective, results=results, banded=not task.gives_labels)
    elif task.gives_labels:
        objective = objectives.for_labels(rules, name, sample, prices)
    elif prices is not None:
        objective = objectives.for_policy(rules, name, sample, prices)
    else:
        objective = objectives.for_outcomes(rules, name, sample)
    if task.card and (task.gives_labels or (plan.alert_rate and plan.points)):
        # New rules belong in the sum, where the probability counts them, and the cut-off stays.
        rules_of = program.decisions[name].branches()
        kept = frozenset(
            tree.full_name(group, rule)
            for group, rule in rules_of
            if isinstance(rule, tree.Rule) and follows(program, rule.condition, task.card)
        )
        plan, objective = replace(plan, extend=False), replace(objective, kept=kept)
    elif columns and task.gives_labels:
        (positive,) = objectives.as_results(rules, name, [task.positive])
        monotone = Monotone(name, columns, positive=positive)
        if fault := monotone.fault(program):
            raise UsageError(f"{fault}, and tune cannot make a list of rules monotone")
    if not plan.alert_rate:
        return Stages(rules, objective, plan, monotone)
    budget = Budget(plan.alert_rate, task.flags, sample.having(task.positive), sample.weights)
    return AlertStages(rules, objective, plan, monotone, budget, task.card)


def _on_goals(task: Task, plan: Plan, old: float, new: float) -> Iterator[str]:
    """`old` and `new` are the shares of rows that are flagged."""
    if task.flags and not task.gives_labels:
        yield f"A row counts as flagged if it gets {listing([*map(quoted, task.flags)], 'or')}."
    if plan.alert_rate and plan.costs is not None:
        yield "The alert rate was the goal, so the costs are only reported."
    has_goal = plan.alert_rate or (plan.costs is not None and plan.thresholds)
    if plan.points and task.flags and not has_goal and max(old, new) > _NOTABLE * min(old, new):
        yield (
            f"With the new points, {percent(new)} of the rows are flagged, where {percent(old)} "
            "were. To move the cut-off, give --alert-rate, or --thresholds with --costs."
        )


def _laid_out_as(original: Ruleset, tuned: Ruleset) -> Ruleset:
    """Return `tuned`, formatted if the original was in the standard layout."""
    old, new = (first_file(rules._program.source) for rules in (original, tuned))
    if tuned is original or print_file(parse(old)) != old.text:
        return tuned
    return with_text(tuned, print_file(parse(new)))

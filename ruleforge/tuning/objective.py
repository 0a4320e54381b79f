"""Builds the objective of tuning: the rows, the costs, and the columns that rules may test."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.engine.fields import CONVERTERS
from ruleforge.engine.table.columns import absent_error, find_columns
from ruleforge.errors import AbsentColumnError
from ruleforge.evaluation.labelled import check_types
from ruleforge.evaluation.rule_stats import Prices
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.types import Type
from ruleforge.learners.scorecard.sampling import capped
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.edit_evaluator import EditEvaluator, Objective
from ruleforge.tuning.losses import HuberLoss, OutcomeCosts
from ruleforge.tuning.recall import RecallGuard
from ruleforge.tuning.sample import Sample


def for_labels(rules: Ruleset, name: str, sample: Sample, prices: Prices | None) -> Objective:
    """Return the objective of a decision that gives the labels."""
    objective = replace(sample.objective(name), labels=sample.labels)
    evaluator = EditEvaluator(rules, objective)
    classes = pd.factorize(evaluator.truth, use_na_sentinel=False)[0]
    right = evaluator.values == evaluator.truth
    guard = RecallGuard(classes, np.bincount(classes, sample.weights).astype(float), right)
    return replace(_pinned(evaluator), prices=prices or {}, guard=guard if prices is None else None)


def for_outcomes(rules: Ruleset, name: str, sample: Sample) -> Objective:
    """Return the objective of a decision whose outcomes are still to be priced."""
    return _pinned(EditEvaluator(rules, sample.objective(name)))


def for_policy(rules: Ruleset, name: str, sample: Sample, prices: Prices) -> Objective:
    """Return the objective of a policy. `prices` has every label with every outcome, and None."""
    outcomes = dict.fromkeys(outcome for _, outcome in prices)
    costs = {o: np.array([prices[label, o] for label in sample.classes]) for o in outcomes}
    missing = costs.pop(None)
    loss, results = OutcomeCosts(sample.codes, costs, missing), as_results(rules, name, costs)
    objective = for_outcomes(rules, name, sample)
    return replace(objective, loss=loss, prices=prices, results=results, banded=True)


def for_quantity(rules: Ruleset, name: str, sample: Sample) -> Objective:
    """Return the objective of a predicted quantity. A locked rule of a sum pins no row."""
    weights = capped(sample.weights)
    # Scaled to Kish's effective sample size, so that a heavy row is not many rows.
    weights = weights * (weights.sum() / (weights**2).sum())
    evaluator = EditEvaluator(rules, replace(sample.objective(name), weights=weights))
    objective = evaluator.objective if evaluator.node.strategy.adds else _pinned(evaluator)
    return replace(objective, loss=HuberLoss(sample.numbers, np.isfinite(evaluator.values)))


def records_of_tests(program: Program, name: str, places: Iterable[int]) -> Objective:
    """Return an objective whose rows are the records of these test blocks."""
    given = [{g.name: tree.value_of(g.value) for g in program.tests[p].givens} for p in places]
    inputs = program.input_names([name])
    cells = [[record.get(each) for each in inputs] for record in given]
    return Objective.unlabelled(name, pd.DataFrame(cells, columns=inputs, dtype=object))


def as_results(rules: Ruleset, name: str, values: Iterable[Any]) -> tuple[tree.Value, ...]:
    """Return outcomes as the literals of a decision hold them."""
    return tuple(map(CONVERTERS[rules._program.scalar_types[name]], values))


def _pinned(evaluator: EditEvaluator) -> Objective:
    """Return the objective in which, where a locked rule decides, its value replaces the label."""
    branches, otherwise = enumerate(evaluator.table.branches), evaluator.node.otherwise
    locked = [n for n, b in branches if n not in evaluator.unlocked and b is not otherwise]
    pinned = np.isin(evaluator.branches, locked) & ~np.isnan(evaluator.values)
    aims = np.where(pinned, evaluator.values, evaluator.truth)
    objective, decoded = evaluator.objective, evaluator.codebook.decode(aims, evaluator.type)
    labels = pd.Series(decoded, dtype=object, name=objective.labels.name)
    return replace(objective, labels=labels, pinned=pinned)


def candidates(
    rules: Ruleset, objective: Objective, ignore: Collection[str]
) -> tuple[list[str], list[str]]:
    """What new rules may test: the ruleset's own lets and inputs, and then other columns.

    An `inputs` block says what a record holds, so a file that has one gets no others.
    """
    program, headers = rules._program, list(objective.frame.columns)
    if unknown := [name for name in ignore if name not in (*headers, *program.definitions)]:
        raise absent_error(unknown, headers)
    barred = {*ignore, str(objective.labels.name)}

    def usable(name: str) -> bool:
        inputs = program.input_names([name])
        behind = {*inputs, *(step.name for step in program.steps([name]))}
        with suppress(AbsentColumnError):
            find_columns(objective.frame, inputs)
            return behind.isdisjoint([objective.name, *barred])
        return False

    nodes = [d for d in program.definitions.values() if not isinstance(d, tree.Decision)]
    nodes.sort(key=lambda node: isinstance(node, tree.Input))  # Of equal tests, the first wins.
    names = [
        node.name
        for node in nodes
        if isinstance(rules._program.types[node.name], Type) and usable(node.name)
    ]
    check_types(program, objective.frame, program.input_names(names))
    others = [name for name in headers if name not in barred and name not in program.definitions]
    return names, [] if program.declares_inputs else others

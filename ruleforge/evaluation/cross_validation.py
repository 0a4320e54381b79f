"""Learns from a part of the rows, and scores on another."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.costs import among
from ruleforge.evaluation.confusion import RARE
from ruleforge.evaluation.metrics import Score, score, size
from ruleforge.evaluation.splits import Split
from ruleforge.evaluation.totals import refuse_for_quantity
from ruleforge.language import tree
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.learners.goals import positive_class
from ruleforge.learners.options import GOALS, METHOD, REGRESSION, Progress, checked
from ruleforge.learners.registry import METHODS, Learned, Plan, learn
from ruleforge.ruleset import Ruleset, loads


@dataclass(frozen=True)
class Fold:
    score: Score
    rules: int
    tests: int
    seconds: float


@dataclass(frozen=True)
class Focus:
    """The positive class, if any. All the rows settle it, since a part might suggest another."""

    positive: Any = None
    # Whether its recall and precision come before accuracy: it is rare, or was asked for.
    leads: bool = False
    # How the rows are scored, if that is settled.
    task: str | None = None

    @classmethod
    def of(
        cls, labels: pd.Series, given: Any, alert_rate: float | None = None, task: str | None = None
    ) -> "Focus":
        if task == REGRESSION:
            refuse_for_quantity(str(labels.name), positive=given)
            return cls(task=task)
        counts = labels.value_counts()
        rows = {label: n for label, n in zip(counts.index.tolist(), counts, strict=True) if n}
        if given is None and len(rows) != 2:
            return cls(task=task)
        positive = positive_class(given if given is None else checked("positive", given), rows)
        asked = given is not None or alert_rate is not None
        return cls(positive, asked or rows[positive] <= RARE * sum(rows.values()), task)

    def aim(self, plan: Plan) -> Plan:
        """Name the positive class in a plan whose goals depend on it."""
        if plan.options.alert_rate is None and not plan.options.monotone:
            return plan
        return replace(plan, options=replace(plan.options, positive=self.positive))

    def score(self, rules: Ruleset, rows: pd.DataFrame, target: str, weights: Any) -> Score:
        found = score(
            rules,
            rows,
            target,
            rows[target],
            positive=self.positive,
            weights=weights,
            task=self.task,
        )
        return replace(found, asked=self.leads)


def without_goals(
    method: str | None, options: Mapping[str, Any], goals: Iterable[str] = GOALS
) -> dict[str, Any]:
    """Return the options, less those of the `goals` that the method does not take."""
    known = METHODS.get(str(method or METHOD))
    idle = {*goals} - {*(known.options if known else ())}
    return {name: value for name, value in options.items() if name not in idle}


def learned_size(rules: Ruleset, method: str) -> tuple[int, int]:
    """Return the numbers of rules and tests. A scorecard's base rule and cut-off do not count."""
    if method != "scorecard":
        return size(rules)
    program = rules._program
    points = next(node for node in program.decisions.values() if node.strategy.adds)
    conditions = (rule.condition for _, rule in points.branches() if isinstance(rule, tree.Rule))
    tests = [program.count_tests(each) for each in conditions if not isinstance(each, tree.Literal)]
    return len(tests), sum(tests)


def learn_from_part(
    plan: Plan, part: pd.DataFrame, target: str, weights: Any, progress: Progress, ignore: Any = ()
) -> Learned:
    """Learn from a subset of the rows, dropping the costs of any class that it lacks."""
    costs = among(plan.costs, part[target].dropna().drop_duplicates().tolist())
    return learn(replace(plan, costs=costs), part, target, weights, ignore, progress)


def cross_validate(
    plan: Plan,
    frame: pd.DataFrame,
    target: str,
    splits: Sequence[Split],
    weights: str | None = None,
    progress: Progress = lambda _: None,
    focus: Focus | None = None,
) -> list[Fold]:
    """For each split, learn from one side and run the printed rules on the other."""
    folds: list[Fold] = []

    def step(share: float) -> None:
        progress((len(folds) + share) / len(splits))

    for split in splits:
        start = time.perf_counter()
        rules = learn_from_part(plan, frame[split.train], target, weights, step).rules
        seconds = time.perf_counter() - start
        scored = (focus or Focus()).score(rules, frame[split.test], target, weights)
        folds.append(Fold(scored, *learned_size(rules, plan.method), seconds))
    return folds


def means_alone(
    frame: pd.DataFrame, target: str, splits: Sequence[Split], weights: str | None, focus: Focus
) -> list[Fold]:
    """Return the folds of a regression's baseline, which gives the mean of the training rows."""
    folds = []
    for split in splits:
        part = frame[split.train]
        amounts = None if weights is None else part[weights].astype(float)
        mean = spell_value(float(np.average(part[target].astype(float), weights=amounts)))
        rules = loads(f"decide {spell_name(target)} by first {{ otherwise: {mean} }}")
        folds.append(Fold(focus.score(rules, frame[split.test], target, weights), 0, 0, 0.0))
    return folds


def majority(
    frame: pd.DataFrame, target: str, splits: Sequence[Split], weights: str | None, focus: Focus
) -> list[Fold]:
    """Return the folds of the baseline: the majority class, with its share as the confidence."""
    amounts = pd.Series(1.0, frame.index) if weights is None else frame[weights].astype(float)
    classes, folds = " | ".join(map(spell_value, frame[target].drop_duplicates().tolist())), []
    for split in splits:
        totals = amounts[split.train].groupby(frame[target][split.train].array, sort=False).sum()
        value, share = totals.index.tolist()[totals.argmax()], float(totals.max() / totals.sum())
        default = f"otherwise (confidence {spell_value(share)}): {spell_value(value)}"
        rules = loads(f"decide {spell_name(target)}: {classes} by first {{ {default} }}")
        folds.append(Fold(focus.score(rules, frame[split.test], target, weights), 0, 0, 0.0))
    return folds

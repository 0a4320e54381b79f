"""Cross-validates learners on the same folds, and weighs their figures against their size."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.costs import Costs, by_classes
from ruleforge.errors import DataError, UsageError
from ruleforge.evaluation import comparison
from ruleforge.evaluation.comparison import (
    BASELINES,
    MAJORITY,
    MEAN,
    Comparison,
    Measure,
    Result,
    title,
)
from ruleforge.evaluation.cross_validation import (
    Focus,
    Fold,
    cross_validate,
    learn_from_part,
    majority,
    means_alone,
    without_goals,
)
from ruleforge.evaluation.holdout import untested
from ruleforge.evaluation.splits import Split, Splitter
from ruleforge.evaluation.text_tables import quoted
from ruleforge.language.spelling import counted, listing
from ruleforge.language.types import Type
from ruleforge.learners import registry
from ruleforge.learners.encoding import column_names, encode
from ruleforge.learners.goals import check_monotone
from ruleforge.learners.options import CLASSIFICATION, METHOD, REGRESSION, Progress, checked
from ruleforge.learners.registry import METHODS, Plan

Working = Callable[[str], AbstractContextManager[Progress]]

_STEPS = (1, 2, 3, 5, 7)
_LOWER_PENALTIES = (0.7, 0.5)
# A first fit loads or compiles the kernels. On this many rows it takes little else.
_WARM_UP_ROWS = 300
_CONSTRAINTS = {"alert_rate": "an alert rate", "monotone": "monotone columns"}
_FRONTIER = "A * marks what beats everything smaller. To learn one, give learn its method and flag."


class Experiment:
    """The learners to compare. Their options are validated here, before any data is read."""

    def __init__(
        self, methods: Any, folds: int, frontier: bool, options: Result, costs: Costs | None
    ) -> None:
        self.folds, self.costs, self.frontier = checked("folds", folds), costs, frontier
        self.named, self.positive = column_names(methods), options.get("positive")
        self.alert_rate = options.get("alert_rate")
        asked = [name for name in _CONSTRAINTS if options.get(name) not in (None, {})]
        self.able = [name for name in METHODS if {*asked} <= {*METHODS[name].options}]
        self.constraints = listing([_CONSTRAINTS[name] for name in asked], "or") if asked else ""
        regressors = [name for name in self.able if METHODS[name].regresses]
        usual = regressors if options.get("task") == REGRESSION else self.able
        names = [*dict.fromkeys(self.named or usual)]
        # A vote of boosted rulesets would not keep to the constraints.
        is_boosted = options["trials"] is not None and checked("trials", options["trials"]) > 1
        self.unboosted = [name for name in names if asked and is_boosted and name in self.able]
        self.plans = [
            registry.plan(name, without_goals(name, options) | {"trials": trials}, costs or ())
            for trials in dict.fromkeys((1, options["trials"]))
            for name in names
            if trials == 1 or name not in self.unboosted
            if trials == 1 or name != "scorecard" or names == [name]
        ]
        if not {*names} & {*self.able}:
            able = listing(self.able)
            raise UsageError(f"only {able} take {self.constraints}, not {listing(names, 'or')}")

    def run(
        self,
        frame: pd.DataFrame,
        target: Hashable,
        weights: Any,
        ignore: Any,
        splitter: Splitter,
        types: Mapping[str, Type] | None = None,
        working: Working = lambda _: nullcontext(lambda _: None),
    ) -> Comparison:
        """Cross-validate each learner inside `working(title)`, which may show its progress."""
        first, frame = self.plans[0], frame.rename(columns=str)
        splitter.check_target(str(target))
        ignore = [*column_names(ignore), *untested(splitter, first, frame, weights)]
        settled = self._settled(frame, str(target), types)
        task = settled[0].task
        splitter = replace(splitter, by_quantity=task == REGRESSION)
        training = encode(frame, target, weights, ignore, types, first.use, task=task)
        data, target = training.data, training.target
        by_classes(self.costs or (), data.classes)  # Checked here, since a fold may lack a class.
        rows = counted(len(data), "row")
        if len(data) < self.folds and not splitter.time:
            raise DataError(f"the table has {rows} to learn from, too few for {self.folds} folds")
        # Every fold tests the columns that `learn` would, though its own rows might suggest others.
        tested = tuple(feature.name for feature in data.features)
        types = {feature.name: feature.type for feature in training.inputs} | dict(types or {})
        used = training.frame.drop(columns=list(training.identifiers))
        used[target] = np.array(data.classes, object)[data.target.labels]
        if isinstance(weights, str):
            used[weights] = frame[weights].to_numpy()[training.kept]
        elif weights is not None:  # As a column with a free name, they are split with the rows.
            used[weights := "_" * (1 + max(map(len, used.columns)))] = data.target.weights
        focus = Focus.of(used[target], self.positive, self.alert_rate, task)
        splitter = splitter.among(training.kept)
        splits, how = splitter.folds(used[target], self.folds, first.options.seed)
        plans = [replace(focus.aim(plan), types=types, use=tested) for plan in settled]
        plans = self._feasible(plans, used[target], splits, focus)
        # These also raise any refusal of a learner, before the long work begins.
        sample = (
            used[:: len(used) // _WARM_UP_ROWS or 1]
            if task == REGRESSION
            else _sample(used, target)
        )
        sample = used if sample[target].nunique() < 2 else sample
        for plan in (plan for plan in plans if plan.options.trials == 1):
            check_monotone(training.inputs, plan.options)
            with working(plan.method):
                learn_from_part(plan, sample, target, weights, lambda _: None)

        baseline, constant = (MEAN, means_alone) if task == REGRESSION else (MAJORITY, majority)
        folds = [constant(used, target, splits, weights, focus)]
        results: list[Result] = [
            {"method": baseline, "trials": 1} | comparison.means(folds[0], self.costs, focus)
        ]

        def validate(plan: Plan, size: Result) -> None:
            plan = replace(plan, options=replace(plan.options, **size))
            named = {"method": plan.method, "trials": plan.options.trials} | size
            with working(title(named)) as progress:
                folds.append(cross_validate(plan, used, target, splits, weights, progress, focus))
            results.append(named | comparison.means(folds[-1], self.costs, focus))

        resized = self.named or ([METHOD, "scorecard"] if focus.leads else [METHOD])
        for plan in plans:
            validate(plan, {})
            if self.frontier and plan.options.trials == 1 and plan.method in resized:
                for size in other_sizes(plan, results[-1]["rules"]):
                    validate(plan, size)
        measure = self._measure(folds, focus)
        self._add_differences(results, folds, splits, measure)
        if self.frontier:
            results.sort(key=lambda result: result["tests"])
            comparison.mark_pareto_front(results, measure)
        spread = "" if focus.leads else "; spread is the standard deviation"
        notes = [*settled[0].task_notes, *training.notes]
        notes += [f"Means of {len(splits)} folds of {rows}{spread}.", *how]
        notes += self._notes(results, folds[0], measure, focus)
        subject = f"{target}, over {len(splits)} folds"
        return Comparison(results, subject, measure, focus.leads, tuple(notes))

    def _settled(
        self, frame: pd.DataFrame, target: str, types: Mapping[str, Type] | None
    ) -> list[Plan]:
        """Return the plans with their task. For a quantity, only named or able methods are left."""
        if [*frame.columns].count(target) != 1:  # Encoding says what is wrong.
            return self.plans
        plans = [replace(plan, types=types) for plan in self.plans]
        if plans[0].task is None and (self.positive is not None or self.alert_rate is not None):
            return [replace(plan, task=CLASSIFICATION) for plan in plans]
        able = [plan for plan in plans if self.named or METHODS[plan.method].regresses]
        first, *_ = (registry.settled(plan, frame[target]) for plan in able)
        if first.task == REGRESSION:
            plans = able
        return [replace(plan, task=first.task, task_notes=first.task_notes) for plan in plans]

    def _feasible(
        self, plans: list[Plan], labels: pd.Series, splits: Sequence[Split], focus: Focus
    ) -> list[Plan]:
        """Drop a scorecard that was not asked for, unless every fold has two classes for it."""
        parts = [set(labels[split.train].unique()) for split in splits]
        lacking = focus.positive is not None and any(focus.positive not in each for each in parts)
        if lacking and (self.constraints or self.positive is not None or "scorecard" in self.named):
            raise DataError(
                f"too few rows have the positive class {quoted(focus.positive)}: "
                "one fold has none to learn from"
            )
        fits = labels.nunique() == 2 and not lacking
        return [plan for plan in plans if plan.method != "scorecard" or self.named or fits]

    def _measure(self, folds: Sequence[Sequence[Fold]], focus: Focus) -> Measure:
        if focus.task == REGRESSION:
            return comparison.RMSE
        if self.costs is not None:
            return comparison.COST
        wanted = comparison.AUC if self.alert_rate is None else comparison.RECALL
        usable = focus.leads and len(self._by_fold(folds, wanted)[0]) >= 2
        return wanted if usable else comparison.ACCURACY

    def _by_fold(self, folds: Sequence[Sequence[Fold]], measure: Measure) -> list[list[float]]:
        """Return each learner's figure in the folds where all of them have one."""
        found = [[measure.of(fold.score, self.costs) for fold in own] for own in folds]
        table = np.array(found, float)
        rows: list[list[float]] = table[:, ~np.isnan(table).any(axis=0)].tolist()
        return rows

    def _add_differences(
        self,
        results: Sequence[Result],
        folds: Sequence[Sequence[Fold]],
        splits: Sequence[Split],
        measure: Measure,
    ) -> None:
        """Give each result its difference from the best. Of equals, the smallest is the best."""
        rivals = [r for r in results if r["method"] in (*self.able, *BASELINES)]
        best = min(rivals, key=lambda result: (measure.loss(result), result["tests"]))
        figures = self._by_fold(folds, measure)
        top = next(own for own, result in zip(figures, results, strict=True) if result is best)
        overlap = sum(s.test.sum() for s in splits) / sum(s.train.sum() for s in splits)
        for result, own in zip(results, figures, strict=True):
            result |= {"measure": measure.key, "best": result is best}
            result |= comparison.difference(own, top, overlap)

    def _notes(
        self, results: Sequence[Result], folds: Sequence[Fold], measure: Measure, focus: Focus
    ) -> Iterator[str]:
        if focus.positive is not None:
            yield f"The positive class is {quoted(focus.positive)}."
            if lacking := sum(fold.score.auc is None for fold in folds):
                yield f"No AUC in {counted(lacking, 'fold')}, for lack of a class to score on."
        unable = [name for name in self.named or METHODS if name not in self.able]
        if unable and focus.task != REGRESSION:
            fate = "ran without, and cannot be the best" if self.named else "were left out"
            yield f"Methods that do not take {self.constraints} {fate}: {listing(unable)}."
        if self.unboosted:
            methods = listing(self.unboosted)
            yield f"Boosting does not keep to {self.constraints}, so it was left out for {methods}."
        name = measure.title if measure.title.isupper() else measure.title.lower()
        yield f"Against best is the difference in {name}, with its 95% interval."
        close = [
            title(result)
            for result in results
            if not result["best"] and np.prod(result["difference_interval"]) <= 0
        ]
        if baseline := next((name for name in BASELINES if name in close), None):
            scarce = "positives" if focus.leads else "rows"
            yield (
                f"Even the {baseline} baseline is within noise of the best: "
                f"there are too few folds or {scarce} to tell which is better."
            )
        elif close:
            yield f"Within noise of the best: {'; '.join(close)}."
        if self.frontier:
            yield _FRONTIER


def _sample(frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """Return a few hundred rows, with every class among them."""
    spaced = np.arange(len(frame)) % max(len(frame) // _WARM_UP_ROWS, 1) == 0
    earliest = frame.groupby(target, sort=False).cumcount() < 10
    return frame.iloc[np.flatnonzero(earliest | spaced)]


def other_sizes(plan: Plan, rules: float) -> Iterator[dict[str, float]]:
    """Yield options that give fewer rules than the method's usual number, and then more."""
    limits = (step * 10**power for power in count() for step in _STEPS)
    if plan.method == "scorecard" or plan.task == REGRESSION:
        # A sum has more rules than a list, and each size takes longer.
        limits = (2**power for power in count(1))
    yield from ({"max_rules": most} for most in takewhile(lambda most: most < rules, limits))
    if "penalty" in METHODS[plan.method].options:
        yield from ({"penalty": penalty} for penalty in _LOWER_PENALTIES)

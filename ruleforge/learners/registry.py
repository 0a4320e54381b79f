"""The table of learning methods, and the steps from a frame to a ruleset that all share."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.costs import Costs, by_classes
from ruleforge.engine.table.encoding import Floats
from ruleforge.errors import CostError, UsageError
from ruleforge.language.builtins import ZONE
from ruleforge.language.spelling import counted, listing, shorten, spell_name, spell_value, suggest
from ruleforge.language.types import Type
from ruleforge.learners import oner
from ruleforge.learners.advice import Advice, advise, advise_on_cut_off
from ruleforge.learners.boosting import Fit, boost
from ruleforge.learners.c50 import fitting as c50
from ruleforge.learners.dataset import Dataset
from ruleforge.learners.encoding import Training, column_names, encode
from ruleforge.learners.forge import fitting as forge
from ruleforge.learners.goals import check_monotone
from ruleforge.learners.leakage import leakage_notes
from ruleforge.learners.model import Ensemble
from ruleforge.learners.options import (
    BOOSTING,
    CLASSIFICATION,
    COMMON,
    GOALS,
    METHOD,
    REGRESSION,
    TASKS,
    Options,
    Progress,
    read_options,
)
from ruleforge.learners.regression import fitting as regression
from ruleforge.learners.regression.writing import write as write_regression
from ruleforge.learners.ripper import fitting as ripper
from ruleforge.learners.scorecard import fitting as scorecard
from ruleforge.learners.scorecard.writing import write as write_scorecard
from ruleforge.learners.tasks import check_slips, is_quantity, notes_on_classes, number_counts
from ruleforge.learners.to_ruleset import write
from ruleforge.learners.tree import fitting as tree
from ruleforge.learners.tree.winnowing import winnow
from ruleforge.ruleset import Ruleset


@dataclass(frozen=True)
class Method:
    # None for the scorecard, which is no list of rules: it has two classes, and is not boosted.
    fit: Fit | None
    options: tuple[str, ...]
    # Whether it predicts quantities too.
    regresses: bool = False


_TREE_OPTIONS = ("criterion", "min_cases", "max_depth", "confidence", "pruning", "winnow")
METHODS = {
    "oner": Method(oner.fit, ("min_bucket",)),
    "ripper": Method(ripper.fit, ("passes", "folds", "min_cases")),
    "tree": Method(tree.fit, _TREE_OPTIONS),
    "c50": Method(c50.fit, _TREE_OPTIONS),
    "forge": Method(forge.fit, ("penalty", *GOALS), regresses=True),
    "scorecard": Method(None, ("penalty", *GOALS)),
}


@dataclass(frozen=True)
class Plan:
    method: str
    options: Options
    costs: Costs = ()
    # The columns' types, where a file has settled them. A part of its rows might suggest others.
    types: Mapping[str, Type] | None = None
    # Columns that rules may test even if they look like identifiers.
    use: tuple[str, ...] = ()
    # Where the hour and weekday of timestamps are taken, if not in each column's own zone.
    time_zone: str | None = None
    # If the rows are a stratified sample, the number of rows that each stands for.
    expansion: Floats | None = None
    # CLASSIFICATION or REGRESSION. None leaves it to the target: see `settled`.
    task: str | None = None
    # What to tell the user of a task that the target settled.
    task_notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Learned:
    rules: Ruleset
    # What the header says besides the method, options, costs and size.
    notes: tuple[str, ...]
    # The encoded data and the fitted models behind `rules`. A sum of terms has no members.
    data: Dataset
    committee: Ensemble
    advice: Advice


def plan(method: str | None, options: Mapping[str, Any], costs: Costs = ()) -> Plan:
    """Validate a method and its options, before any data is read. None is the default method.

    Besides the method's own, the options may have `use`, `task` and `time_zone`.
    """
    if method is None:
        method = METHOD
        if given := [name for name in METHODS["ripper"].options if options.get(name) is not None]:
            advice = 'for RIPPER, give --method ripper, or method="ripper" in Python'
            raise UsageError(f"{method}, the default method, has no option {given[0]}; {advice}")
    if not isinstance(method, str) or method not in METHODS:
        name = shorten(str(method))
        raise UsageError(f"there is no method {spell_name(name)}; {suggest(name, list(METHODS))}")
    own = {
        name: value for name, value in options.items() if name not in ("use", "task", "time_zone")
    }
    if (zone := options.get("time_zone")) is not None and (fault := ZONE.complaint(zone)):
        raise UsageError(fault)
    use = tuple(column_names(options.get("use")))
    chosen = read_options(method, METHODS[method].options, own)
    if METHODS[method].fit is None and chosen.trials > 1:
        advice = "for more rules, lower the penalty"
        raise UsageError(f"{method} cannot be boosted, so trials must be 1; {advice}")
    if (task := options.get("task")) is not None and not (isinstance(task, str) and task in TASKS):
        raise UsageError(f"task must be {listing(TASKS, 'or')}, not {shorten(repr(task))}")
    made = Plan(method, chosen, costs, use=use, task=task, time_zone=zone)
    if task == REGRESSION and (obstacle := _obstacle(made)):
        raise UsageError(obstacle)
    return made


def settled(plan: Plan, labels: pd.Series) -> Plan:
    """Return the plan with a task. Call it on all the rows, since a part might suggest another.

    It is regression if the labels are plainly a quantity, and no option speaks of classes.
    """
    if plan.task is not None:
        return plan
    name = spell_name(str(labels.name))
    if _about_classes(plan):
        return replace(plan, task=CLASSIFICATION)
    check_slips(name, labels)
    counts = number_counts(labels, (plan.types or {}).get(str(labels.name)), plan.expansion)
    if not is_quantity(counts):
        return replace(plan, task=CLASSIFICATION, task_notes=notes_on_classes(name, counts))
    seen = f"{name} looks like a quantity, with {len(counts):,} different numbers"
    otherwise = 'To take each as a class, give --task classification or task="classification".'
    if obstacle := _obstacle(plan):
        raise UsageError(f"{seen}, and {obstacle}. {otherwise}")
    note = f"The target {seen}, so this is a regression. {otherwise}"
    return replace(plan, task=REGRESSION, task_notes=(note,))


def _about_classes(plan: Plan) -> list[str]:
    """Return the names of the options given that only classes can have."""
    given = {"costs": plan.costs or None, "alert_rate": plan.options.alert_rate}
    given["positive"] = plan.options.positive
    return [name for name, value in given.items() if value is not None]


def _obstacle(plan: Plan) -> str | None:
    """Return why the plan cannot do regression, if it cannot."""
    if not METHODS[plan.method].regresses:
        able = listing([name for name, method in METHODS.items() if method.regresses])
        return f"{plan.method} cannot do regression; {able}, the default method, can"
    if plan.options.trials > 1:
        return (
            "a regression cannot be boosted, so trials must be 1; for more rules, lower the penalty"
        )
    if given := _about_classes(plan):
        return f"a regression has no classes, so it takes no {listing(given, 'or')}"
    return None


def learn(
    plan: Plan,
    frame: pd.DataFrame,
    target: Hashable,
    weights: Any = None,
    ignore: Any = (),
    progress: Progress = lambda _: None,
) -> Learned:
    # Where there is no such column, or more than one, encoding says so.
    places = [place for place, label in enumerate(frame.columns) if str(label) == str(target)]
    plan = settled(plan, frame.iloc[:, places[0]]) if len(places) == 1 else plan
    training = encode(
        frame,
        target,
        weights,
        ignore,
        plan.types,
        plan.use,
        plan.expansion,
        plan.task,
        plan.time_zone,
    )
    training = replace(training, notes=(*plan.task_notes, *training.notes))
    options = plan.options
    check_monotone(training.inputs, options)
    if plan.task == REGRESSION:
        model = regression.fit(training.data, options, progress)
        said = (*training.notes, *model.notes)
        rules = write_regression(training, model, [*_header(training, plan, {}), *said])
        return Learned(rules, said, training.data, Ensemble(()), Advice())
    costs = by_classes(plan.costs, training.data.classes)
    data, notes = _with_costs(training.data, costs), list(training.notes)
    if options.winnow:
        data = winnow(data, options)
        kept = {feature.name for feature in data.features}
        if dropped := [spell_name(f.name) for f in training.data.features if f.name not in kept]:
            notes.append(f"Winnowing left out {listing(dropped, most=len(dropped))}.")
    if options.trials == 1 and options.boosting != Options.boosting:
        notes.append(f"Did not boost: {options.boosting} needs trials of 2 or more.")
    if (fit := METHODS[plan.method].fit) is None:
        card = scorecard.fit(training.data, data.target.costs, options, progress)
        tested = {card.features[place].name for place in card.tested}
        advice = advise_on_cut_off(card.recall, options, data)
        notes += [*card.notes, *leakage_notes(data, tested), *advice.notes]
        rules = write_scorecard(training, card, [*_header(training, plan, costs), *notes])
        return Learned(rules, tuple(notes), data, Ensemble(()), advice)
    committee = boost(fit, data, options, progress)
    first = committee.members[0].model
    tested = {data.features[test.feature].name for rule in first.rules for test in rule.tests}
    advice = advise(plan.method, options, costs, data, committee)
    notes += [*committee.notes, *leakage_notes(data, tested), *advice.notes]
    header = [*_header(training, plan, costs), *notes]
    rules = write(replace(training, data=data), committee, header)
    return Learned(rules, tuple(notes), data, committee, advice)


def _with_costs(data: Dataset, costs: Mapping[tuple[Any, Any], float]) -> Dataset:
    if not costs:
        return data
    matrix = data.loss.copy()
    for (truth, predicted), amount in costs.items():
        matrix[data.classes.index(truth), data.classes.index(predicted)] = amount
    if not matrix.any():
        raise CostError("every error costs 0, so there is nothing to learn")
    return data if np.array_equal(matrix / matrix.max(), data.loss) else data.with_costs(matrix)


def _header(
    training: Training, plan: Plan, costs: Mapping[tuple[Any, Any], float]
) -> Iterator[str]:
    rows = counted(len(training.data), "weighted row" if training.weighted else "row")
    yield f"Learned by {plan.method} from {rows} and {counted(len(training.inputs), 'input')}."
    names = (*COMMON, *(BOOSTING if plan.options.trials > 1 else ()), *METHODS[plan.method].options)
    values = {name: getattr(plan.options, name) for name in names}
    if plan.task == REGRESSION:
        values = {"task": REGRESSION, **values}
    if values.get("positive") is not None:
        values["positive"] = cell_text(values["positive"])
    if "monotone" in values:
        values["monotone"] = " ".join(map(":".join, plan.options.monotone)) or None
    yield f"Options: {', '.join(f'{n}={v}' for n, v in values.items() if v is not None)}."
    amounts = [
        f"saying {spell_value(predicted)} for {spell_value(truth)} costs {spell_value(amount)}"
        for (truth, predicted), amount in sorted(costs.items())
    ]
    if amounts:
        yield f"Costs: {'; '.join(amounts)}; any other error costs 1."

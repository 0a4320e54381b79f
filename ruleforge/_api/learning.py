"""Learning and comparing learners."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ruleforge._api.arguments import TARGET, Columns, Prices, as_costs
from ruleforge.dependencies import needs_dependencies
from ruleforge.learners.options import CV_FOLDS, Options
from ruleforge.ruleset import Ruleset, loads

if TYPE_CHECKING:
    from ruleforge.evaluation.comparison import Comparison
    from ruleforge.evaluation.feature_ranking import Ranking


@needs_dependencies("learn")
def learn(
    frame: Any,
    target: Hashable = TARGET,
    method: str | None = None,
    seed: int = Options.seed,
    *,
    task: str | None = None,
    weights: Any = None,
    costs: Prices | None = None,
    trials: int = Options.trials,
    ignore: Columns = (),
    use: Columns = (),
    missing: Any = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    holdout: float | None = None,
    group: Hashable = None,
    time: Hashable = None,
    sample: int | None = None,
    **options: Any,
) -> Ruleset:
    """Learn rules that predict the column `target` from the others.

    `frame` is a pandas, polars, Dask or Spark frame, or a list of records. If a lazy one has more
    than `sample` rows, by default a million, the rules are learned from a sample that has enough of
    each class, and their counts and confidences are then measured on all rows.

    `method` is "forge" (the default), "scorecard", "ripper", "c50", "tree" or "oner". `options`
    are its own. A scorecard adds up points, and ranks the rows of two classes by a probability.
    It and forge take `alert_rate`, the share of rows to flag; `positive`, the class to find, by
    default the rarer of two; and `monotone`, as in `{"debt": "up"}`.

    `task` is "classification" or "regression". Without it, a target that is plainly a quantity gets
    a regression: a base, and rules that each add an amount or a slope. Only forge can do that.

    `trials` above 1 boosts. `costs={"yes": {"no": 4}}` makes saying "no" for "yes" cost 4, where
    other errors cost 1. `weights` is a column's name or a number for each row, and `ignore` names
    columns to leave out. Identifiers, such as row and account numbers, are not tested unless `use`
    names them. `max_conditions` is per rule. The same data, options and seed give the same text.

    `missing` is a mark of no value such as -999, a list of marks, or either by column. The rules
    declare them.

    `holdout` is a share of the rows to keep out of learning. The rules' opening comments give
    their figures on those rows. The column `group` keeps each group on one side, and the column
    `time` holds out the latest rows. Either implies a holdout of 0.2, and is tested only if `use`
    names it.
    """
    from ruleforge.data.declarations import from_argument
    from ruleforge.evaluation.frame_samples import to_sample, training_sample
    from ruleforge.evaluation.holdout import Trial
    from ruleforge.evaluation.splits import Splitter
    from ruleforge.frames.dispatch import to_pandas
    from ruleforge.learners import registry

    options |= {"seed": seed, "trials": trials, "use": use, "task": task}
    options |= {"max_rules": max_rules, "max_conditions": max_conditions}
    splits = group is not None or time is not None
    trial = Trial(method, options, as_costs(costs) or (), holdout, splits)
    marks = None if missing is None else from_argument(missing)
    if large := to_sample(frame, sample, (), weights):
        needed = [target, weights, group, time, *trial.plan.use]
        table, ignore, whole = training_sample(
            large,
            str(target),
            weights,
            ignore,
            needed,
            marks,
            sample,
            trial.plan.options.seed,
            trial.plan.task,
        )
    else:
        table, whole = marks.masked(to_pandas(frame)) if marks else to_pandas(frame), None
    if trial.holdout is None and whole is None:
        rules = registry.learn(trial.plan, table, target, weights, ignore).rules
    else:
        splitter = Splitter.of_frame(table, group, time)
        result = trial.run(table, str(target), weights, splitter, ignore, whole=whole)
        rules = result.annotated(result.learned.rules)
    return loads(marks.written_into(rules._program), max_bytes=None) if marks else rules


@needs_dependencies("compare")
def compare(
    frame: Any,
    target: Hashable = TARGET,
    method: Iterable[str] | str | None = None,
    seed: int = Options.seed,
    *,
    task: str | None = None,
    folds: int = CV_FOLDS,
    frontier: bool = False,
    trials: int = Options.trials,
    boosting: str = Options.boosting,
    weights: Any = None,
    costs: Prices | None = None,
    ignore: Columns = (),
    use: Columns = (),
    missing: Any = None,
    group: Hashable = None,
    time: Hashable = None,
    positive: Any = None,
    alert_rate: float | None = None,
    monotone: Mapping[Any, str] | None = None,
) -> Comparison:
    """Cross-validate one method, several or all on the same folds, beside the majority class.

    For a quantity, the figures are RMSE, MAE and R squared, beside those of the mean.
    `frontier` also tries other sizes, and `trials` also tries boosting. With `group`, no group is
    on both sides of a fold. With `time`, each fold learns from the rows before its own. Each
    result has its difference from the best, with a 95% interval by the corrected resampled t.
    The rest is as in `learn`.
    """
    from ruleforge.evaluation.compare import Experiment
    from ruleforge.evaluation.splits import Splitter

    options = {"seed": seed, "trials": trials, "boosting": boosting, "use": use, "task": task}
    options |= {"positive": positive, "alert_rate": alert_rate, "monotone": monotone}
    experiment = Experiment(method, folds, frontier, options, as_costs(costs))
    table = _unmarked(frame, missing)
    return experiment.run(table, target, weights, ignore, Splitter.of_frame(table, group, time))


@needs_dependencies("rank")
def rank(
    frame: Any,
    target: Hashable = TARGET,
    *,
    weights: Any = None,
    ignore: Columns = (),
    use: Columns = (),
    missing: Any = None,
) -> Ranking:
    """Rank the columns by their information gain about `target`. Keywords are as in `learn`."""
    from ruleforge.evaluation import feature_ranking

    return feature_ranking.rank(_unmarked(frame, missing), target, weights, ignore, use)


def _unmarked(frame: Any, missing: Any) -> Any:
    """Return a pandas frame in which the cells that hold a mark are missing."""
    from ruleforge.data.declarations import from_argument
    from ruleforge.frames.dispatch import to_pandas

    return to_pandas(frame) if missing is None else from_argument(missing).masked(to_pandas(frame))

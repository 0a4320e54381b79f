"""Fitting written rules to rows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from ruleforge._api.arguments import Columns, Prices, as_costs, as_ruleset
from ruleforge.dependencies import needs_dependencies
from ruleforge.learners.options import HOLDOUT, Options
from ruleforge.ruleset import Ruleset

if TYPE_CHECKING:
    from ruleforge.tuning.result import Tuned


@needs_dependencies("tune")
def tune(
    rules: Ruleset,
    frame: Any,
    *,
    thresholds: bool = False,
    prune: bool = False,
    extend: bool = False,
    points: bool = False,
    alert_rate: float | None = None,
    positive: Any = None,
    monotone: Mapping[str, str] | None = None,
    target: Hashable = None,
    decision: str | None = None,
    costs: Prices | None = None,
    ignore: Columns = (),
    holdout: float = HOLDOUT,
    group: Hashable = None,
    time: Hashable = None,
    seed: int = Options.seed,
    sample: int | None = None,
    task: str | None = None,
    weights: Any = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
) -> Tuned:
    """Refresh `covers`, `errors` and `confidence`, after the edits that are asked for.

    `thresholds` moves cut points, `prune` drops what does not pay, and `extend` learns new rules
    from the columns but `ignore`. Without `costs`, a rare class's recall is not traded for
    accuracy. `points` refits a scorecard's points, and `alert_rate` is the share of rows to flag
    as `positive`. A policy, whose values are not the labels, needs `costs` or `alert_rate`.
    `group` and `time` name the columns to hold rows out by. The result's `rules` is the edited
    ruleset. A lazy frame with more than `sample` rows is sampled as `learn` does it.

    For a quantity, `points` refits the coefficients, and `weights`, `max_rules` and
    `max_conditions` apply as in `learn`. `task` says whether numbers are a quantity or classes.
    """
    from ruleforge.evaluation.frame_samples import to_sample, tuning_sample
    from ruleforge.evaluation.labelled import labelled
    from ruleforge.evaluation.labels import weights_of
    from ruleforge.evaluation.splits import Splitter
    from ruleforge.learners.encoding import column_names
    from ruleforge.tuning import tuner
    from ruleforge.tuning.plan import Plan

    plan = Plan.of(
        thresholds=thresholds,
        prune=prune,
        extend=extend,
        points=points,
        ignore=tuple(column_names(ignore)),
        holdout=holdout,
        seed=seed,
        costs=as_costs(costs),
        alert_rate=alert_rate,
        positive=positive,
        monotone=monotone,
        task=task,
        max_rules=max_rules,
        max_conditions=max_conditions,
    )
    whole = None
    if large := to_sample(frame, sample, [as_ruleset(rules)._program], weights):
        others = None if extend else [group, time, weights]
        frame, whole = tuning_sample(
            large, rules, target, decision, others, sample, plan.seed, plan.strata_task
        )
    name, table, labels = labelled(rules, frame, target, decision)
    splitter = Splitter.of_frame(table, group, time, rules._program.spellings.get("date_format"))
    return tuner.tune(rules, name, table, labels, plan, splitter, whole, weights_of(table, weights))

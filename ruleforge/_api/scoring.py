"""Rules against rows."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from ruleforge._api.arguments import Prices, as_costs, as_ruleset
from ruleforge.dependencies import needs_dependencies
from ruleforge.errors import UsageError
from ruleforge.ruleset import Ruleset

if TYPE_CHECKING:
    from ruleforge.analysis.diff_report import Difference
    from ruleforge.evaluation.score_report import ScoreReport
    from ruleforge.reports.page import Report


@needs_dependencies("score")
def score(
    rules: Ruleset,
    frame: Any,
    *,
    target: Hashable = None,
    decision: str | None = None,
    costs: Prices | None = None,
    positive: Any = None,
    weights: Any = None,
    by: Hashable = None,
    task: str | None = None,
    rule: str | None = None,
    wrong: bool = False,
) -> ScoreReport:
    """Score a decision against labels: as classes, a ranking, a policy's backtest or a regression.

    `task` is "regression" or "classification", for numbers that could be either.
    `positive` is by default the rarer of two classes. `weights` is a column's name or a number for
    each row, and `by` a column to split the score by. `rule` and `wrong` ask for a list of rows.
    A Spark, Dask or lazy polars frame is scored in its own engine.
    """
    from ruleforge.evaluation.data_diff import Asked
    from ruleforge.evaluation.score_frames import score_frame

    asked = Asked(target, as_costs(costs), positive, weights, by, task)
    return score_frame(as_ruleset(rules), frame, decision, asked, rule, wrong)


@needs_dependencies("report")
def report(
    rules: Ruleset,
    frame: Any,
    *,
    target: Hashable = None,
    decision: str | None = None,
    costs: Prices | None = None,
    positive: Any = None,
    weights: Any = None,
    by: Hashable = None,
    task: str | None = None,
) -> Report:
    """Return an HTML page on how a decision does on labelled rows. `save(path)` writes it."""
    from ruleforge.evaluation.labelled import labelled
    from ruleforge.evaluation.labels import beside
    from ruleforge.reports import page

    name, rows, labels = labelled(as_ruleset(rules), frame, target, decision)
    others = beside(rules._program, rows, weights, by)
    return page.report(rules, name, rows, labels, as_costs(costs), positive, others, task=task)


@needs_dependencies("diff")
def diff(
    old: Ruleset,
    new: Ruleset,
    frame: Any = None,
    *,
    target: Hashable = None,
    decision: str | None = None,
    costs: Prices | None = None,
    positive: Any = None,
    weights: Any = None,
    by: Hashable = None,
    task: str | None = None,
    budget: float | None = None,
) -> Difference:
    """Return the edits, an example of each kind of change, and the rows of a table that flip.

    A column with a decision's name holds its labels, unless `target` names another. A Spark, Dask
    or lazy polars frame is read in its own engine.
    """
    from ruleforge.analysis.diff_report import difference, shared_decisions

    names, data = shared_decisions(as_ruleset(old), as_ruleset(new), decision), {}
    if frame is not None:
        from ruleforge.evaluation.data_diff import Asked, flips_in

        data = flips_in(
            old, new, names, frame, Asked(target, as_costs(costs), positive, weights, by, task)
        )
    elif target is not None or costs is not None:
        raise UsageError("target and costs need a table")
    elif any(given is not None for given in (positive, weights, by)):
        raise UsageError("positive, weights and by need a table")
    elif task is not None:
        raise UsageError("task needs a table")
    return difference(old, new, decision, budget, data)

"""`METRICS` lists what a score reports. Each reads as JSON, as text and as tiles."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ruleforge.data.costs import Costs
from ruleforge.evaluation.outcomes import class_name
from ruleforge.evaluation.text_tables import amount, count, error_text, percent, quantity, quoted
from ruleforge.language.spelling import counted

if TYPE_CHECKING:
    from ruleforge.evaluation.metrics import Score


class Reading(NamedTuple):
    """A metric's result in each form of output."""

    # Its entries in `to_dict()` and JSON.
    data: dict[str, Any]
    # What follows its title in text.
    text: str
    # The figure and the caption of each of its tiles in the HTML report.
    tiles: list[tuple[str, str]]


class Metric(NamedTuple):
    title: str
    # Returns None where the metric does not apply.
    read: Callable[[Score, Costs | None], Reading | None]


def _recall(score: Score, _: Costs | None) -> Reading | None:
    if not score.leads:
        return None
    caught, name = score.pairs[score.positive, score.positive], class_name(score.positive)
    recall, precision, flagged = map(percent, (score.recall, score.precision, score.flagged))
    rest = f", at a precision of {precision}, flagging {flagged} of rows"
    return Reading(
        {"recall": score.recall, "precision": score.precision, "flagged": score.flagged},
        f"{recall} of {quoted(score.positive)} "
        f"({count(caught)} of {count(score.label_weights[score.positive])})"
        + (rest if score.flagged else ", since no row is flagged"),
        [
            (recall, f"recall of {name}"),
            (precision, f"precision; {percent(score.positive_rate)} by chance"),
            (flagged, "of rows flagged"),
        ],
    )


def _accuracy(score: Score, _: Costs | None) -> Reading | None:
    if score.kind != "classes":
        return None
    value = score.majority.value
    baseline = score.label_weights[value] / score.weight
    own, constant = percent(score.accuracy), percent(baseline)
    rows = counted(score.rows, "row")
    counts = f"{rows}, weighted" if score.weighted else f"{score.right:,} of {rows}"
    return Reading(
        {"accuracy": score.accuracy, "baseline": baseline},
        f"{own} ({counts}); always saying {quoted(value)} gets {constant}",
        [(own, "accuracy"), (constant, f"by always saying {class_name(value)}")],
    )


def _backtest(score: Score, _: Costs | None) -> Reading | None:
    if score.kind != "backtest" or score.positive is None:
        return None
    rate, name = percent(score.positive_rate), class_name(score.positive)
    tiles = [
        (percent(o["share"]), f"{value}, of which {percent(o['positive_rate'])} are {name}")
        for value, o in [*score.outcomes.items()][:6]
    ]
    return Reading(
        {"positive_rate": score.positive_rate},
        f"{rate} of {counted(score.rows, 'row')} are {quoted(score.positive)}",
        [*tiles, (rate, f"of all rows are {name}")],
    )


def _cost(score: Score, costs: Costs | None) -> Reading | None:
    if costs is None or score.residuals:
        return None
    cost, (value, baseline) = score.cost(costs), score.cheapest(costs)
    own, constant = amount(cost), amount(baseline)
    return Reading(
        {"cost": cost, "baseline_cost": baseline},
        f"{own} a record; always saying {quoted(value)} costs {constant}",
        [(own, f"cost a record, against {constant} without rules")],
    )


def _auc(score: Score, _: Costs | None) -> Reading | None:
    if score.auc is None:
        return None
    data = {key: getattr(score, key) for key in ("auc", "average_precision", "log_loss", "brier")}
    shown, name = score.best_first, class_name(score.positive)
    assert shown
    text = f"{shown.auc:.3f}"
    if interval := shown.auc_interval:
        text += f" (95% interval {interval[0]:.3f} to {interval[1]:.3f})"
    if score.kind == "ranking":
        end = "low" if score.low_first else "high"
        text += f", where {end} numbers mean {quoted(score.positive)}"
    others = [(shown.average_precision, "average precision")]
    if score.log_loss is not None and not score.low_first:
        others += [(score.log_loss, "log loss"), (score.brier, "Brier score")]
    tiles = [(f"{figure:.3f}", caption) for figure, caption in others]
    return Reading(
        data,
        f"{text}; {', '.join(f'{caption} {figure}' for figure, caption in tiles)}",
        [(f"{shown.auc:.3f}", f"AUC{f', low numbers meaning {name}' * score.low_first}"), *tiles],
    )


def _error(key: str, score: Score, _: Costs | None) -> Reading | None:
    if not score.residuals:
        return None
    found, name = score.residuals.figures(), key.upper()
    own, constant = quantity(found[key]), quantity(found[f"baseline_{key}"])
    if found[key] is None:
        return Reading({}, "none, since no row has a prediction", []) if key == "rmse" else None
    mean, rows = quantity(found["mean"], found["baseline_rmse"]), score.residuals.rows
    text = f"{own}; the mean gets {constant}"
    if key == "rmse":
        counts = counted(rows, "row") + ", weighted" * score.weighted
        text = f"{own} ({counts}); always giving the mean, {mean}, gets {constant}"
    return Reading({key: found[key]}, text, [(own, f"{name}, against {constant} for the mean")])


def _r2(score: Score, _: Costs | None) -> Reading | None:
    if score.r2 is None:
        return None
    own = error_text("r2", score.r2)
    tile = own, "R squared, against 0 for the mean"
    return Reading({"r2": score.r2}, f"{own}; the mean gets 0", [tile])


METRICS = (
    Metric("RMSE", partial(_error, "rmse")),
    Metric("MAE", partial(_error, "mae")),
    Metric("R squared", _r2),
    Metric("Recall", _recall),
    Metric("Accuracy", _accuracy),
    Metric("Backtest", _backtest),
    Metric("Cost", _cost),
    Metric("AUC", _auc),
)

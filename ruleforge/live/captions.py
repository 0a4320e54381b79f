"""The few words in which the editor shows a score."""

from collections.abc import Iterator, Mapping

from ruleforge.evaluation.paired import Change
from ruleforge.evaluation.score import Score
from ruleforge.evaluation.score_tables import decimals, effect_cells, short_name
from ruleforge.evaluation.text_tables import (
    ERROR_TITLES,
    count,
    error_text,
    percent,
    points,
    quantity,
)
from ruleforge.language.spelling import counted

_MOST_OUTCOMES = 5


def decision_caption(score: Score) -> str:
    if score.residuals:
        found = score.residuals.figures()
        rmse, mae = (
            f"{key.upper()} {quantity(found[key])} (mean's {quantity(found[f'baseline_{key}'])})"
            for key in ("rmse", "mae")
        )
        lacking = f", leaving out {counted(found['unpredicted'], 'row')} without a value"
        r2 = error_text("r2", score.r2)
        return f"{rmse}, {mae}, R squared {r2}" + lacking * bool(found["unpredicted"])
    name, auc = short_name(score.positive), f"AUC {_auc(score)}"
    if score.kind == "ranking":
        return f"{auc}, where {'low' if score.low_first else 'high'} numbers mean {name}"
    if score.kind == "backtest":
        return ", ".join(
            f"{short_name(value)} {percent(o['share'])} ({percent(o['positive_rate'])} {name})"
            for value, o in [*score.outcomes.items()][:_MOST_OUTCOMES]
        )
    if score.leads:
        caught = f"recall of {name} {percent(score.recall)}, precision {percent(score.precision)}"
        return f"{caught}, flags {percent(score.flagged)}" + f", {auc}" * (score.auc is not None)
    return f"{percent(score.accuracy)} right ({count(score.right)} of {count(score.weight)})"


def change_caption(old: Score, new: Score, changes: Mapping[str, Change]) -> str:
    """Return the change since the last save, or nothing if the scores cannot be compared."""
    if old.kind != new.kind:
        return ""
    if new.residuals:
        before, after, interval = changes.get("rmse", (None, None, None))
        if before is None or after is None or not interval or before == after:
            return ""
        scale, reach = max(before, after), (interval[1] - interval[0]) / 2
        return f"RMSE {quantity(after - before, scale, '+')} ± {quantity(reach, scale)}"
    if new.kind == "classes" and not new.leads:
        return points(old.accuracy, new.accuracy)
    if new.kind == "backtest":
        moves = (
            (short_name(value), old.value_weights[value] / old.weight, weight / new.weight)
            for value, weight in new.value_weights.items()
        )
        return ", ".join(
            [f"{value} {points(a, b)}" for value, a, b in moves if a != b][:_MOST_OUTCOMES]
        )
    parts = []
    for key in ("recall", "precision", "auc"):
        before, after, interval = changes.get(key, (None, None, None))
        if before is not None and after is not None and interval and before != after:
            step, reach = after - before, (interval[1] - interval[0]) / 2
            if key == "auc":
                parts.append(f"AUC {-step if new.low_first else step:+.3f} ± {reach:.3f}")
            else:
                parts.append(f"{key} {step * 100:+.1f} ± {reach * 100:.1f} points")
    return ", ".join(parts)


def rule_caption(score: Score, rule: str, decided: float) -> str:
    if score.residuals:
        found = score.rule_rates[rule]
        effect, rmse, _, lost = effect_cells(found, score.figures())
        parts = {"effect": f"effect {effect}", "rmse": f"RMSE there {rmse}"}
        parts["rmse_lost"] = f"RMSE {lost} without it"
        shown = (text for key, text in parts.items() if found["rows"] and found[key] is not None)
        return ", ".join([f"covers {counted(found['rows'], 'row')}", *shown])
    if score.kind != "classes":
        found = score.rule_rates[rule]
        rate = f"{percent(found['positive_rate'])} {short_name(score.positive)}"
        return f"covers {counted(found['rows'], 'row')}" + f", {rate}" * bool(found["rows"])
    covers, errors = score.rules[rule]
    # In a vote or a group, a rule has a say in rows that others decide.
    covered = "" if count(covers) == count(decided) else f"; covers {count(covers)}"
    rows = f"a weight of {count(decided)}" if score.weighted else counted(int(decided), "row")
    return f"decides {rows}{covered}, {count(errors)} wrongly"


def hover_columns(score: Score, now: Score) -> Iterator[tuple[str, str]]:
    """Yield the title and the cell of each figure of `score`, to set beside those of `now`."""
    if now.residuals:
        for key, title in ERROR_TITLES.items():
            yield title, error_text(key, getattr(score, key), getattr(now, key))
    elif now.kind == "ranking":
        yield "AUC", _auc(score)
    elif now.kind == "backtest":
        for value in [*now.outcomes][:_MOST_OUTCOMES]:
            found = score.outcomes.get(value, {"share": 0, "positive_rate": None})
            yield short_name(value), percent(found["share"])
            yield f"of them {short_name(now.positive)}", percent(found["positive_rate"])
    elif now.leads:
        yield "Flagged", percent(score.flagged)
        yield "Precision", percent(score.precision)
        yield "Recall", percent(score.recall)
    else:
        yield "Accuracy", percent(score.accuracy)
        yield "Rows right", "now" if score is now else f"{score.right - now.right:+,.0f}"


def _auc(score: Score) -> str:
    return decimals(score.best_first.auc if score.best_first else None)

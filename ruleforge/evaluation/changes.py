"""Words for how a score changed, and whether that could be noise."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ruleforge.evaluation.text_tables import (
    ERROR_TITLES,
    accuracy_change,
    cost_change,
    error_change,
    error_text,
    percent,
    quoted,
)

_TITLES = {"accuracy": "Accuracy", "cost": "Cost", "auc": "AUC", **ERROR_TITLES}


def change_lines(
    figures: Mapping[str, Sequence[Any]],
    intervals: Mapping[str, Sequence[float] | None],
    leading: Any = None,
    low_first: bool = False,
) -> Iterator[str]:
    """Yield a line for each main figure, given as old and new. Those of a `leading` class first."""
    titles = dict(_TITLES)
    if leading is not None:
        titles = {"recall": f"Recall of {quoted(leading)}", "precision": "Precision", **titles}
    for key in (key for key in titles if key in figures):
        (old, new), interval, title = figures[key], intervals.get(key), titles[key]
        if old is None or new is None:
            if key not in ("auc", *ERROR_TITLES):
                yield f"{title}: {percent(old)} -> {percent(new)}."
            continue
        if key == "auc" and low_first:
            old, new, title = 1 - old, 1 - new, "AUC, with low numbers first"
            interval = interval and (-interval[1], -interval[0])
        if key == "auc":
            text = f"{old:.3f} -> {new:.3f} ({new - old:+.3f})"
        elif key in ERROR_TITLES:
            text = error_change(key, old, new)
        else:
            text = cost_change(old, new) if key == "cost" else accuracy_change(old, new)
        yield f"{title}: {text}.{verdict(key, interval)}"


def verdict(key: str, interval: Sequence[float] | None) -> str:
    """Return a sentence, with a space before it, on a change's interval. Nothing without one."""
    if not interval or interval[0] == interval[1] == 0:
        return ""
    low, high = interval
    is_share = key in ("recall", "precision", "flagged", "accuracy")
    ends = " to ".join(f"{end * 100:+.2f}" if is_share else f"{end:+.3f}" for end in interval)
    if key in ERROR_TITLES:
        ends = " to ".join(error_text(key, end, max(-low, high) * 10, "+") for end in interval)
    if low <= 0 <= high:
        return f" That could be noise (95% interval {ends})."
    is_better = (low > 0) != (key in ("cost", "log_loss", "brier", "rmse", "mae"))
    return f" That is {'better' if is_better else 'worse'} (95% interval {ends})."

"""A result as the page shows it: the leading figures, the rules' bars and the confusion matrix."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ruleforge.evaluation.metrics import Score
from ruleforge.evaluation.outcomes import NO_VALUE, unhashed
from ruleforge.evaluation.text_tables import count, percent
from ruleforge.language.spelling import shorten, spell_bare, spell_data, visible
from ruleforge.learners.options import REGRESSION
from ruleforge.workbench.results import Result, changes
from ruleforge.workbench.version import Json

_MOST_OUTCOMES, _MOST_CLASSES, _MOST_DOTS = 4, 12, 600


class Figure(NamedTuple):
    title: str
    value: float | None
    # "share", "area" or "amount".
    unit: str
    # 1 if more is better, -1 if less is, and 0 if neither.
    sense: int = 1
    note: str = ""

    @property
    def text(self) -> str:
        if self.value is None or not np.isfinite(self.value):
            return "-"
        if self.unit == "amount":
            return quantity(self.value)
        return percent(self.value) if self.unit == "share" else f"{self.value:.3f}"

    def against(self, old: "Figure | None") -> Json:
        """Return the figure with its change, if it has changed."""
        shown = {"title": self.title, "text": self.text, "note": self.note, "step": "", "tone": ""}
        if old is None or old.value is None or self.value is None:
            return shown
        if not (step := self.value - old.value) or not np.isfinite(step):
            return shown
        size = {"share": f"{abs(step) * 100:.2f} pt", "area": f"{abs(step):.3f}"}
        if not (amount := size.get(self.unit) or quantity(abs(step))).strip("0. pt"):
            return shown
        shown["step"] = f"{'+' if step > 0 else '−'}{amount}"
        shown["tone"] = "" if not self.sense else "good" if step * self.sense > 0 else "bad"
        return shown | {"was": old.text}


def quantity(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def shown(value: Any) -> str:
    """Return a value as a cell holds it."""
    if value is None:
        return NO_VALUE
    is_nested = isinstance(value, tuple | list | dict)
    return shorten(visible(spell_data(unhashed(value)) if is_nested else spell_bare(value)), 200)


def of_score(score: Score) -> Iterator[Figure]:
    """Yield the figures of a score, the most telling first. A backtest has none of these."""
    found, name = score.figures(), shown(score.positive)
    if str(score.kind) == REGRESSION:
        yield Figure("RMSE", found["rmse"], "amount", -1, "root mean squared error")
        yield Figure("MAE", found["mae"], "amount", -1, "mean absolute error")
        yield Figure("R²", found["r2"], "area", 1, "variance explained")
    elif score.kind == "ranking" and (best := score.best_first):
        yield Figure(
            "AUC", best.auc, "area", 1, f"{'low' if score.low_first else 'high'} is {name}"
        )
        yield Figure("Average precision", best.average_precision, "area")
    elif score.kind == "classes":
        right = f"{count(score.right)} of {count(score.weight)} right"
        accuracy = [Figure("Accuracy", score.accuracy, "share", 1, right)]
        yield from () if score.leads else accuracy
        if score.flags:
            yield Figure("Recall", score.recall, "share", 1, f"of {name} are caught")
            yield Figure("Precision", score.precision, "share", 1, f"of flags are {name}")
        if score.leads:
            yield Figure("Flagged", score.flagged, "share", 0, "of the rows")
        if score.auc is not None:
            yield Figure("AUC", score.auc, "area", 1, "0.5 is chance")
        yield from accuracy if score.leads else ()
        if 2 < len(score.label_rows) <= _MOST_OUTCOMES and not score.flags:
            for label in filter(score.label_rows.__contains__, score.classes):
                weight = sum(n for (truth, _), n in score.pairs.items() if truth == label)
                recall = score.pairs[label, label] / weight if weight else None
                yield Figure(f"Recall of {shown(label)}", recall, "share")


def leading(result: Result) -> list[Figure]:
    if result.score and (found := [*of_score(result.score)]):
        return found
    values = result.values
    if values.values is None and len(np.unique(values.floats)) > _MOST_OUTCOMES:
        known = values.floats[np.isfinite(values.floats)]
        numbers = {"Mean": known.mean(), "Total": known.sum()} if len(known) else {}
        return [Figure(title, float(number), "amount", 0) for title, number in numbers.items()]
    positives = result.labels.holds(result.positive) if result.labels else None
    found = []
    for value in commonest(result, _MOST_OUTCOMES):
        rows = values.holds(value)
        share, note = float(rows.mean()), f"{rows.sum():,} rows"
        if positives is not None:
            weights = None if result.part.weights is None else result.part.weights.to_numpy()
            share = float(np.average(rows, weights=weights))
            if share:
                rate = np.average(rows & positives, weights=weights) / share
                note = f"{percent(rate)} are {shown(result.positive)}"
        found.append(Figure(shown(value), share, "share", 0, note))
    return found


def commonest(result: Result, most: int) -> list[Any]:
    """Return the values that are decided most often, in the order of their texts."""
    _, first, counts = np.unique(result.values.floats, return_index=True, return_counts=True)
    rows = first[np.argsort(-counts, kind="stable")[:most]]
    return sorted(map(result.values.at, rows), key=shown)


def summary(result: Result, before: Result | None) -> Json:
    """Return the figures of a part of the rows, each against that of the earlier rules."""
    old = {figure.title: figure for figure in leading(before)} if before else {}
    moved = changes(before, result) if before else {}
    return {
        "part": result.part.name,
        "rows": len(result),
        "figures": [figure.against(old.get(figure.title)) for figure in leading(result)],
        "changes": {name: int(rows.sum()) for name, rows in moved.items()},
    }


def bars(result: Result, decision: str) -> Iterator[Json]:
    """Yield, for each branch, its share of the rows and what it does on them."""
    counts_errors = result.kind == "classes" and decision == result.decision
    for rows, amount in result.coverage(decision).T.tolist():
        bar = {"rows": int(rows), "share": rows / len(result), "part": 0.0, "note": "", "tone": ""}
        if rows and counts_errors:
            bar |= {"part": amount / rows, "note": f"{amount:,.0f} wrong", "tone": "bad"}
        elif rows and result.kind == REGRESSION:
            bar["note"] = f"off by {quantity(amount / rows)}"
        elif rows and result.positive is not None:
            note = f"{percent(amount / rows)} {shorten(shown(result.positive), 16)}"
            bar |= {"part": amount / rows, "note": note, "tone": "positive"}
        yield bar


def axes(result: Result) -> tuple[list[Any], list[Any]]:
    """Return the labels and the values of the matrix. Without labels, it has a single line."""
    if (score := result.score) is None or result.kind == REGRESSION:
        is_few = result.values.values is not None or len(np.unique(result.values.floats)) <= 12
        return [], commonest(result, _MOST_CLASSES) if is_few else []
    largest = {value for value, _ in score.label_rows.most_common(_MOST_CLASSES)}
    labels = [value for value in score.classes if value in largest]
    if len(score.decided) > _MOST_CLASSES + 1:
        return labels, labels if result.kind == "classes" else commonest(result, _MOST_CLASSES)
    return labels, [*score.decided]


def overview(result: Result) -> Json:
    """Return the confusion matrix or, for a quantity, some rows as dots."""
    if result.kind == REGRESSION and result.labels:
        pairs = np.array([result.labels.floats, result.values.floats, result.part.frame.index])
        pairs = pairs[:, :: -(-len(result) // _MOST_DOTS)]
        pairs = pairs[:, np.isfinite(pairs).all(0)]
        ends = [pairs[:2].min(), pairs[:2].max()] if pairs.size else []
        return {"dots": pairs.T.tolist(), "ends": [*map(quantity, ends)]}
    (labels, values), score = axes(result), result.score
    if score:
        counts = score.counts or score.pairs
        cells = [[counts[label, value] for value in values] for label in labels]
    else:
        cells = [[int(result.values.holds(value).sum()) for value in values]]
    return {
        "labels": [*map(shown, labels)],
        "values": [*map(shown, values)],
        "cells": cells,
        "is_partial": sum(map(sum, cells)) < len(result),
    }

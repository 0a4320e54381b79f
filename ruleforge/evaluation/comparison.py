"""The result of `compare`: each learner's means over the folds, and how far it is from the best."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from math import pi, sqrt, tan
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ruleforge.data.costs import Costs
from ruleforge.engine.outcome import jsonable
from ruleforge.evaluation.cross_validation import Focus, Fold
from ruleforge.evaluation.metrics import Score, pool
from ruleforge.evaluation.plot import Point, plot
from ruleforge.evaluation.residuals import FIGURES
from ruleforge.evaluation.score_tables import decimals
from ruleforge.evaluation.text_tables import (
    ERROR_TITLES,
    amount,
    columns,
    error_text,
    percent,
    quantity,
)

Result = dict[str, Any]

_RANKING = ("auc", "average_precision", "log_loss", "brier")
_BAR_WIDTH = 16


class Measure(NamedTuple):
    """The figure by which results are put in order."""

    key: str
    title: str
    # Whether it is a share, which prints as a percentage.
    is_share: bool = False

    def of(self, score: Score, costs: Costs | None) -> float | None:
        found: float | None = score.cost(costs or ()) if self is COST else getattr(score, self.key)
        return found

    def loss(self, result: Result) -> float:
        return float(result[self.key] if self in (COST, RMSE) else -result[self.key])

    def spell(self, value: float) -> str:
        if self is RMSE:
            return quantity(value)
        return percent(value) if self.is_share else amount(value)


ACCURACY, RECALL = Measure("accuracy", "Accuracy", True), Measure("recall", "Recall", True)
AUC, COST = Measure("auc", "AUC"), Measure("cost", "Cost per record")
RMSE = Measure("rmse", "RMSE")
# What is compared with the learners: for classes, and for a quantity.
BASELINES = MAJORITY, MEAN = "majority", "mean"


def means(folds: Sequence[Fold], costs: Costs | None, focus: Focus) -> Result:
    """Return a learner's figures. Each is a mean over the folds in which it is defined."""
    scores = [fold.score for fold in folds]

    def mean(key: str) -> float | None:
        values = [value for score in scores if (value := getattr(score, key)) is not None]
        return fmean(values) if values else None

    keys = FIGURES if scores[0].residuals else ("accuracy",)
    found: Result = {key: mean(key) for key in keys}
    found["spread"] = stdev(getattr(score, keys[0]) for score in scores)
    found |= {key: fmean(getattr(f, key) for f in folds) for key in ("rules", "tests", "seconds")}
    if costs is not None:
        found["cost"] = pool(scores).cost(costs)
    if focus.positive is not None:
        # Pooled, since a fold in which nothing is flagged has no precision.
        precision = pool(scores).precision
        found |= {"positive": jsonable(focus.positive), "recall": mean("recall")}
        found |= {"precision": precision, "flagged": mean("flagged")}
        found |= {key: mean(key) for key in _RANKING}
    return found


def difference(own: Sequence[float], best: Sequence[float], overlap: float) -> Result:
    """Return the mean difference over the folds, and its 95% interval.

    That is Nadeau and Bengio's corrected resampled t. `overlap` is test rows per training row.
    """
    gaps = [a - b for a, b in zip(own, best, strict=True)]
    margin = _t_quantile(len(gaps) - 1) * stdev(gaps) * sqrt(1 / len(gaps) + overlap)
    middle = fmean(gaps)
    return {"difference": middle, "difference_interval": [middle - margin, middle + margin]}


def _t_quantile(freedom: int) -> float:
    """Return the 97.5% point of Student's t, by integrating over the angle arctan(t / √freedom)."""
    edges = np.linspace(0, pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return sqrt(freedom) * tan(np.interp(0.95 * mass[-1], mass, edges[1:]))


def mark_pareto_front(results: Sequence[Result], measure: Measure) -> None:
    """Mark the results that are Pareto-optimal in size and loss. Ties go to the first."""
    least = float("inf")
    for result in sorted(results, key=lambda result: (result["tests"], measure.loss(result))):
        loss = measure.loss(result)
        result["frontier"], least = loss < least, min(loss, least)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each method's means over the folds. Print it, or take `to_dict()` or `to_frame()`."""

    _results: list[Result]
    _subject: str
    _measure: Measure
    # Whether recall and precision come first.
    _leads: bool
    notes: tuple[str, ...]

    def to_dict(self) -> list[Result]:
        return deepcopy(self._results)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._results)

    def to_svg(self) -> str:
        """Plot the measure against size. The log scale has no place for the baseline."""
        measure, series = self._measure, dict[str, list[Point]]()
        for result in (result for result in self._results if result["method"] not in BASELINES):
            value = result[measure.key]
            note = f"{title(result)}: {measure.spell(value)}"
            point = Point(result["tests"], value * 100 if measure.is_share else value, note)
            series.setdefault(_learner(result), []).append(point)
        return plot(f"{measure.title} of {self._subject}", series, "%" * measure.is_share)

    def __repr__(self) -> str:
        results, loss, shown = self._results, self._measure.loss, [*self._columns()]
        rows = [
            [title(result), *(spell(result[key]) for _, key, spell in shown), self._gap(result)]
            for result in results
        ]
        headings = ["Method", *(heading for heading, _, _ in shown), "Against best"]
        lines = columns([headings, *rows]).split("\n")
        if "frontier" in results[0]:
            best, worst = min(map(loss, results)), max(map(loss, results))
            for place, result in enumerate(results, 1):
                share = (worst - loss(result)) / (worst - best or 1)
                lines[place] += f"  {' *'[result['frontier']]} {'█' * round(_BAR_WIDTH * share)}"
        return "\n".join(map(str.rstrip, lines))

    def _columns(self) -> Iterator[tuple[str, str, Callable[[Any], str]]]:
        """Yield the heading, the key and the format of each figure."""
        first = self._results[0]
        if self._measure is RMSE:
            scale = min(result["rmse"] for result in self._results)
            yield "RMSE", "rmse", partial(quantity, beside=scale)
            yield "Spread", "spread", lambda spread: f"± {quantity(spread, scale)}"
            yield from (
                (ERROR_TITLES[k], k, partial(error_text, k, beside=scale)) for k in ("mae", "r2")
            )
        elif self._leads:
            yield from ((key.title(), key, percent) for key in ("recall", "precision", "flagged"))
        else:
            yield "Accuracy", "accuracy", percent
            yield "Spread", "spread", lambda spread: f"± {spread * 100:.1f}"
        if "auc" in first:
            yield "AUC", "auc", decimals
            yield "Avg prec", "average_precision", decimals
        if self._leads:
            yield "Accuracy", "accuracy", percent
        yield from ((key.title(), key, "{:,.1f}".format) for key in ("rules", "tests"))
        yield "Seconds", "seconds", "{:,.2f}".format
        if "cost" in first:
            yield "Cost", "cost", amount

    def _gap(self, result: Result) -> str:
        if result["best"]:
            return "best"
        gap, margin = result["difference"], result["difference_interval"][1] - result["difference"]
        if self._measure.is_share:
            return f"{gap * 100:+z.1f} ± {margin * 100:.1f}"
        if self._measure is RMSE:
            scale = min(each["rmse"] for each in self._results)
            return f"{quantity(gap, scale, '+')} ± {quantity(margin, scale)}"
        spell = amount if self._measure is COST else decimals
        return f"{'+-'[gap < 0]}{spell(abs(gap))} ± {spell(margin)}"


def _learner(result: Result) -> str:
    method, trials = result["method"], result["trials"]
    return f"{method}, {trials} trials" if trials > 1 else str(method)


def title(result: Result) -> str:
    sizes = (name for name in ("max_rules", "penalty") if name in result)
    return _learner(result) + "".join(f" --{n.replace('_', '-')} {result[n]}" for n in sizes)

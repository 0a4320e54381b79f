"""How two rulesets' figures differ on the same rows, with 95% intervals.

Each figure is a smooth function of the rows' weights. Its variance is the sum of the squares of
each row's influence on it (the delta method; for AUC, DeLong's). A difference takes the difference
of the two influences row by row, so rows that both rulesets treat alike add little noise.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ruleforge.data.costs import Costs
from ruleforge.engine.table.encoding import Codebook, Floats
from ruleforge.evaluation.labels import read_strictly
from ruleforge.evaluation.outcomes import (
    CUT,
    VALUE,
    Coded,
    Outcomes,
    Shape,
    Source,
    cells,
    decide,
    label_title,
    label_type,
    raise_first,
    read_weights,
)
from ruleforge.evaluation.ranking import Ranking, Z, row_sums
from ruleforge.evaluation.residuals import FIGURES, PairedResiduals
from ruleforge.evaluation.rule_stats import Accumulator
from ruleforge.evaluation.score import Score
from ruleforge.evaluation.tally import MOST_SCORES, Tally
from ruleforge.evaluation.totals import Totals, kind_of
from ruleforge.language.types import Type
from ruleforge.learners.options import REGRESSION
from ruleforge.ruleset import Ruleset

RANKED = ("auc", "average_precision", "log_loss", "brier")


class Change(NamedTuple):
    old: float | None
    new: float | None
    # Of `new - old`. None if either is.
    interval: tuple[float, float] | None


class Paired(Accumulator[tuple[Outcomes, Outcomes]]):
    """The totals of two versions of a decision, and the rows by what both made of them.

    Those of different folds may be merged, though each fold has its own rulesets.
    """

    def __init__(
        self,
        old: Shape,
        new: Shape,
        positive: Any,
        most: int = MOST_SCORES,
        task: str | None = None,
    ) -> None:
        self.shapes, self.most = (old, new), most
        self.sides = [Totals(positive, s.type is Type.NUMBER, most, task) for s in self.shapes]
        self.residuals = PairedResiduals(most)
        self.label, self.label_type = new.name, new.type
        # The labels' type, where the whole table has settled it.
        self.known_type: Type | None = None
        # By label, old value and new value: the rows' weight, and its squares.
        self.weights, self.squares = Counter[tuple[Any, ...]](), Counter[tuple[Any, ...]]()
        self.tallies: dict[Source, Tally] = {}

    def read_labels(self, labels: pd.Series) -> Coded:
        if not self.sides[1].rows:
            self.label = self.label if labels.name is None else str(labels.name)
            positive = self.sides[1].positive
            if self.sides[1].task == REGRESSION:
                self.known_type = Type.NUMBER
            self.label_type = self.known_type or label_type(self.shapes[1], labels, positive)
        known = read_strictly(labels, self.label_type, codebook := Codebook(), label_title(labels))
        return Coded.of(known, self.label_type, codebook)

    def update(self, batch: tuple[Outcomes, Outcomes]) -> None:
        old, new = batch
        for totals, outcomes in zip(self.sides, batch, strict=True):
            totals.update(outcomes)
        if self._may_regress and (truth := new.labels.numbers()) is not None:
            self.residuals.add(truth, old.scores[VALUE], new.scores[VALUE], new.amounts)
        if not any(totals.continuous for totals in self.sides):
            for key, _, weight, square in cells([new.labels, old.values, new.values], new.weights):
                self.weights[key] += weight
                self.squares[key] += square
        sums = row_sums(new.amounts)
        for label, inside in self.sides[1].sides(new.labels):
            for source in (old.scores.keys() & new.scores.keys()) - {CUT}:
                scores = np.array([old.scores[source][inside], new.scores[source][inside]])
                self._tally(source).add(label, scores, sums[:, inside])

    @property
    def _may_regress(self) -> bool:
        return all(totals.may_regress for totals in self.sides)

    def merge(self, other: Self) -> None:
        self.residuals.merge(other.residuals)
        if not self.sides[1].rows:
            self.label, self.label_type = other.label, other.label_type
        for own, others in zip(self.sides, other.sides, strict=True):
            own.merge(others)
        self.weights.update(other.weights)
        self.squares.update(other.squares)
        for source, tally in other.tallies.items():
            self._tally(source).merge(tally)

    def _tally(self, source: Source) -> Tally:
        return self.tallies.setdefault(source, Tally(2, self.most))

    def scores(self) -> tuple[Score, Score]:
        """Return both scores, read in the same way and over the same classes and values."""
        sides = [*zip(self.shapes, self.sides, strict=True)]
        kinds = [kind_of(s, totals, self.label, s.type is self.label_type) for s, totals in sides]
        if "regression" in kinds and self._may_regress:
            kinds = ["regression", "regression"]
        elif "classes" in kinds and "ranking" not in kinds:
            kinds = ["classes", "classes"]
        elif kinds[0] != kinds[1] and all(shape.type is Type.NUMBER for shape in self.shapes):
            kinds = ["ranking", "ranking"]
        old, new = (
            Score.of(*side, self.label, kind) for side, kind in zip(sides, kinds, strict=True)
        )
        classes = tuple(dict.fromkeys([*new.classes, *old.classes]))
        values = tuple(dict.fromkeys([*new.values, *old.values] * bool(old.values and new.values)))
        return replace(old, classes=classes, values=values), replace(
            new, classes=classes, values=values
        )

    def changes(
        self, costs: Costs | None = None, scores: tuple[Score, Score] | None = None
    ) -> dict[str, Change]:
        """Return, by JSON key, each figure that applies. A group's `scores` follow the whole's."""
        old, new = scores or self.scores()
        if new.residuals:
            before, after = (side.figures() for side in self.residuals.sides)
            reaches = self.residuals.reaches()
        else:
            before, after = old.figures(costs), new.figures(costs)
            reaches = dict([*self._counted(new, costs), *self._ranked(new)])
        found = {}
        for key in ("recall", "precision", "flagged", "accuracy", "cost", *RANKED, *FIGURES):
            a, b, reach = before.get(key), after.get(key), reaches.get(key)
            if a is not None and b is not None and reach is not None:
                found[key] = Change(a, b, (b - a - reach, b - a + reach))
            elif (a, b) != (None, None):
                found[key] = Change(a, b, None)
        return found

    def _counted(self, score: Score, costs: Costs | None) -> Iterator[tuple[str, float]]:
        """Yield the half-width of the interval of each ratio of sums over the confusion matrix."""
        if any(totals.continuous for totals in self.sides) or not score.weight:
            return
        # Sorted, so that the order of the rows cannot change the last digit.
        keys, positive = sorted(+self.weights, key=repr), score.positive
        weights, squares = (
            np.array([c[key] for key in keys]) for c in (self.weights, self.squares)
        )
        # Each gives what a row with this label and value adds to the numerator and denominator.
        ratios: dict[str, Callable[[Any, Any], tuple[float, float]]] = {
            "recall": lambda label, value: (label == value == positive, label == positive),
            "precision": lambda label, value: (label == value == positive, value == positive),
            "flagged": lambda _, value: (value == positive, 1),
            "accuracy": lambda label, value: (label == value, 1),
        }
        if costs is not None:
            prices = score.prices(costs)
            ratios["cost"] = lambda label, value: (prices.get((label, value), label != value), 1)
        for name, terms in ratios.items():
            sides = [np.array([terms(key[0], key[n]) for key in keys], float).T for n in (1, 2)]
            if all(below @ weights for _, below in sides):
                old, new = (
                    (above - below * (above @ weights) / (below @ weights)) / (below @ weights)
                    for above, below in sides
                )
                yield name, half_width(new - old, weights, squares)

    def _ranked(self, score: Score) -> Iterator[tuple[str, float]]:
        sources = [VALUE] if score.kind == "ranking" else [("probability", score.positive)]
        sources += [("probability", value) for value in score.classes if len(score.classes) == 2]
        source = next((source for source in sources if source in self.tallies), None)
        if source is None or score.source is None:
            return
        truth, scores, sums = self.tallies[source].cells(score.positive)
        scores = scores if source == sources[0] else 1 - scores
        old, new = (Ranking.of_sums(truth, line, sums) for line in scores)
        if old.has_both and new.has_both:
            before, after = old.influences(truth, scores[0]), new.influences(truth, scores[1])
            for name in before.keys() & after.keys():
                yield name, half_width(after[name] - before[name], sums[1], sums[2])


def half_width(influences: Floats, weights: Floats, squares: Floats) -> float:
    """Return half the width of the interval, given the influence of a unit of weight in each cell.

    One typical row's influence is added, as a continuity correction, so that a handful of rows
    that all flip the same way does not pass for a gain.
    """
    terms = squares * influences**2
    if not terms.any():
        return 0.0
    rows = np.abs(influences) * squares / np.where(weights > 0, weights, 1)
    return float(Z * np.sqrt(terms.sum()) + np.average(rows, weights=terms))


def paired(
    old: Ruleset,
    new: Ruleset,
    frame: pd.DataFrame,
    decision: str,
    labels: pd.Series,
    *,
    positive: Any = None,
    weights: pd.Series | None = None,
    task: str | None = None,
) -> Paired:
    """Run both rulesets on the labelled rows. `changes()` of the result has the intervals."""
    shapes = [Shape.of(rules._program, decision) for rules in (old, new)]
    found = Paired(shapes[0], shapes[1], positive, task=task)
    coded = found.read_labels(labels)
    known, amounts = coded.present(), None
    if weights is not None:
        amounts, errors = read_weights(weights[known])
        raise_first(errors)
    before, after = (
        Outcomes(coded.take(known), *decide(rules, shape, frame[known], positive)[:2], amounts)
        for rules, shape in zip((old, new), shapes, strict=True)
    )
    found.update((before, after))
    return found

"""Learns a scorecard for two classes, and sets its cut-off."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.errors import UsageError
from ruleforge.language.spelling import listing, shorten, spell_value
from ruleforge.learners.dataset import ClassCosts, Dataset, Feature, Target, Tests
from ruleforge.learners.goals import positive_label
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.scorecard.bitsets import scores
from ruleforge.learners.scorecard.derived import Formula
from ruleforge.learners.scorecard.points import cut_off_for_costs, cut_off_for_rate
from ruleforge.learners.scorecard.training import Trainer

# The share of the alert rate that is near enough.
_NEAR = 0.85


@dataclass(frozen=True)
class Scorecard:
    # Columns of the data, and then those that `formulas` define, which have no name yet.
    features: tuple[Feature, ...]
    formulas: Mapping[int, Formula]
    # The points of each condition. The one without a test has the base points.
    points: Mapping[Tests, int]
    positive: int
    cut_off: int
    # The share of the positive training rows that reach it.
    recall: float
    notes: tuple[str, ...]

    @property
    def tested(self) -> set[int]:
        return {test.feature for term in self.points for test in term}


def fit(data: Dataset, costs: ClassCosts | None, options: Options, progress: Progress) -> Scorecard:
    """The costs must not be in the data's weights, since they are to move only the cut-off."""
    if len(data.classes) > 2:
        names = listing([shorten(spell_value(value)) for value in data.classes])
        raise UsageError(
            f"a scorecard needs two classes, but there are {len(data.classes):,}: {names}; "
            "group them into two, or use another method"
        )
    label, weights = positive_label(data, options), data.target.weights
    if len(data.classes) < 2:
        only = shorten(spell_value(data.classes[0]))
        raise UsageError(f"a scorecard needs two classes, but every row has the class {only}")
    trainer = Trainer(data.features, data.target.labels == label, weights, options)
    prices, rate = costs.scale if costs else np.ones(2), options.alert_rate
    cut_off = cut_off_for_costs(miss=prices[label], false_alarm=prices[1 - label])
    tried = []
    # Rows that share a score can keep a cut-off far from the alert rate. Finer scores part them.
    for points in trainer.scorecards(progress):
        totals = scores(
            trainer.table.covered(points), np.array([*points.values()], float), len(data)
        )
        cut_off = cut_off if rate is None else cut_off_for_rate(totals, rate, data.target.expansion)
        flagged = data.target.share(totals >= cut_off)
        tried.append((flagged, points, cut_off, totals))
        if rate is None or flagged >= _NEAR * rate:
            break
    (_, points, cut_off, totals), table = max(tried, key=itemgetter(0)), trainer.table
    notes = list(_notes(data.target, totals, cut_off, rate))
    recall = float(np.mean(totals[data.target.labels == label] >= cut_off))
    if costs and rate is not None:
        notes.append("The alert rate sets the cut-off, so the costs change nothing.")
    features = tuple(column.feature for column in table.columns)
    formulas = dict(enumerate(trainer.formulas, len(features) - len(trainer.formulas)))
    earned = {table.unbinned(term): amount for term, amount in points.items()}
    return Scorecard(features, formulas, earned, label, cut_off, recall, tuple(notes))


def _notes(target: Target, totals: Floats, cut_off: int, rate: float | None) -> Iterator[str]:
    """Yield what to do about a scorecard that ranks nothing, or flags too little or everything."""
    if totals.min() == totals.max():
        yield "No test was worth its price, so all rows score alike. A lower --penalty admits more."
    flagged = target.share(totals >= cut_off)
    said = f"The cut-off of {cut_off} points flags " + (
        f"only {100 * flagged:.2g}% of the training rows" if flagged else "no training row"
    )
    if totals.min() >= cut_off:
        yield f"The cut-off of {cut_off} points flags every training row. Try --alert-rate."
    elif rate is not None and flagged < _NEAR * rate:
        below = totals[totals < cut_off].max()
        more = target.share(totals >= below)
        yield (
            f"{said}, since many share a score: {below:.0f} would flag {100 * more:.3g}%. Lower "
            "--penalty for finer scores, raise --alert-rate, or give --costs in its place."
        )

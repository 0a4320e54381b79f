import pickle
from itertools import pairwise
from random import Random

import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn import metrics as sklearn

import ruleforge
from ruleforge.data.costs import from_mapping
from ruleforge.evaluation import metrics, totals
from ruleforge.evaluation.data_diff import Flips
from ruleforge.evaluation.metrics import pool, score
from ruleforge.evaluation.readings import METRICS
from ruleforge.evaluation.score_report import Scorer
from ruleforge.reports.page import ColumnUsage
from tests.analysis.small_worlds import RANKING, World
from tests.analysis.test_exactness import Truths
from tests.generate import seeds
from tests.support import noisy

COSTS = {1: {2: 7}, 3: {1: 0.5}}
# By metric, its entries in `to_dict()`, worked out from a table of labels and outcomes.
EXPECTED = {
    "Accuracy": lambda rows: {
        "accuracy": sklearn.accuracy_score(rows.label, rows.d),
        "baseline": rows.label.value_counts(normalize=True).max(),
    },
    "Cost": lambda rows: {
        "cost": mean_cost(rows.label, rows.d),
        "baseline_cost": min(mean_cost(rows.label, [v] * len(rows)) for v in (1, 2, 3)),
    },
}


def mean_cost(labels, values):
    pairs = zip(labels, values, strict=True)
    return sum(COSTS.get(a, {}).get(b, a != b) for a, b in pairs) / len(labels)


def case(seed):
    """Two versions of random rules, labelled rows (some refused), and a split of those rows."""
    random = Random(seed)
    truths = Truths(world := World(random, strategies=[*RANKING, "vote", "sum"], groups=0.3))
    other = ruleforge.loads(world.text(without=list(truths.conditions)[:1]))
    frame = pd.DataFrame([random.choice(truths.traces)[0] for _ in range(40)], dtype=object)
    frame["d"] = pd.Series([1, 2, 3, *random.choices([1, 2, 3, None], k=37)], dtype=object)
    cuts = sorted(random.choices(range(41), k=random.randint(1, 4)))
    return truths.rules, other, frame, [frame[a:b] for a, b in pairwise([0, *cuts, 40])]


def merged(accumulators):
    """Each is pickled first, as it would be on its way from another process."""
    first, *rest = (pickle.loads(pickle.dumps(accumulator)) for accumulator in accumulators)
    for accumulator in rest:
        first.merge(accumulator)
    return first


def flat(data, path=()):
    if not isinstance(data, dict | list):
        return {path: data}
    items = data.items() if isinstance(data, dict) else enumerate(data)
    return {k: v for key, item in items for k, v in flat(item, (*path, key)).items()}


@settings(max_examples=25)
@given(seeds, seeds)
def test_merging_the_scores_of_any_split_equals_scoring_the_whole(seed, shuffle):
    rules, _, frame, parts = case(seed)
    order = Random(shuffle).sample(range(len(frame)), len(frame))

    def gathered(rows):
        usage = ColumnUsage(rules._program, "d")
        scorer = Scorer(rules, "d", from_mapping(COSTS), True, wrong=True, extra=[usage])
        scorer.accumulator.add(rows, rows["d"])
        return scorer, usage

    def figures(scorer, usage):
        found = scorer.report("d").to_dict()
        found["listed"].sort(key=lambda row: row["row"])
        return flat([found, usage.rows])

    first, *rest = (gathered(frame.iloc[[order[row] for row in part.index]]) for part in parts)
    first[0].accumulator.merge(merged(scorer.accumulator for scorer, _ in rest))
    assert figures(*first) == pytest.approx(figures(*gathered(frame)))


@settings(max_examples=25)
@given(seeds)
def test_merging_the_flips_of_any_split_equals_comparing_the_whole(seed):
    old, new, frame, parts = case(seed)

    def gathered(rows):
        flips = Flips(old, new, "d")
        flips.add(rows, rows, rows["d"])
        return flips

    costs = from_mapping(COSTS)
    assert merged(map(gathered, parts)).to_dict(costs) == gathered(frame).to_dict(costs)


@pytest.fixture(scope="module")
def learned():
    frame = noisy().drop(columns="class").assign(d=noisy()["class"].factorize()[0] + 1)
    frame.loc[::7, "d"] = 3
    return ruleforge.learn(frame, "d", "oner"), frame


@pytest.mark.parametrize(
    "metric", [m for m in METRICS if m.title in EXPECTED], ids=lambda metric: metric.title
)
def test_each_metric_of_classes_is_right_and_reaches_every_output(metric, learned):
    rules, frame = learned
    expected = EXPECTED[metric.title](rules.apply(frame).assign(label=frame["d"]))
    reading = score(rules, frame, "d", frame["d"]).readings(from_mapping(COSTS))[metric.title]
    assert reading.data == pytest.approx(expected)
    scored, report = (f(rules, frame, costs=COSTS) for f in (ruleforge.score, ruleforge.report))
    assert reading.data.items() <= scored.to_dict().items()
    assert f": {reading.text}." in repr(scored)
    assert reading.tiles
    assert all(f"<b>{figure}</b>{caption}" in str(report) for figure, caption in reading.tiles)


def test_pooled_folds_have_the_metrics_of_all_their_rows(learned):
    rules, frame = learned
    costs, folds = from_mapping(COSTS), [frame[start::3] for start in range(3)]
    pooled = pool([score(rules, fold, "d", fold["d"]) for fold in folds]).readings(costs)
    assert pooled.keys() == EXPECTED.keys()
    for title, reading in score(rules, frame, "d", frame["d"]).readings(costs).items():
        assert pooled[title].data == pytest.approx(reading.data)


def test_merging_keeps_to_the_limit_on_classes(monkeypatch):
    monkeypatch.setattr(totals, "MOST_CLASSES", 3)
    rules = ruleforge.loads("decide d by first { otherwise: 0 }")
    first, second = (metrics.ScoreAccumulator(rules, "d", task="classification") for _ in range(2))
    for accumulator, labels in ((first, [1, 2]), (second, [3, 4])):
        accumulator.add(pd.DataFrame(index=range(2)), pd.Series(labels))
    with pytest.raises(ruleforge.DataError, match="limit of 3 classes"):
        first.merge(second)

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn import metrics as sklearn

import ruleforge
from ruleforge.evaluation.metrics import pool, score
from ruleforge.evaluation.ranking import Ranking, row_sums
from ruleforge.evaluation.tally import Tally
from tests.evaluation.loans import CARD, loans
from tests.generate import seeds

PEERS = {
    "auc": sklearn.roc_auc_score,
    "average_precision": sklearn.average_precision_score,
    "log_loss": sklearn.log_loss,
    "brier": sklearn.brier_score_loss,
}
GIVEN = ruleforge.loads("""let p = x  let q = 1 - x
decide y: "no" | "yes" by first {
  rule r (confidence p): if x > 0.5 then "yes"  otherwise (confidence q): "no" }""")


def sample(seed):
    """Labels, probabilities with few or many ties and with 0 and 1, and weights or None."""
    random = np.random.default_rng(seed)
    rows = random.integers(2, 120)
    scores = random.random(rows).round(random.choice([0, 1, 2, 9]))
    truth = np.append([True, False], random.random(rows - 2) < scores[2:] * random.random())
    weights = np.append([1, 2], random.exponential(size=rows - 2) * (random.random(rows - 2) > 0.2))
    return truth, scores, weights if random.random() < 0.6 else None


def expected(truth, scores, weights, keys=PEERS):
    return {key: PEERS[key](truth, scores, sample_weight=weights) for key in keys}


@settings(max_examples=30, derandomize=True)
@given(seeds)
def test_each_metric_equals_scikit_learns(seed):
    truth, scores, weights = sample(seed)
    frame = pd.DataFrame({"x": scores, "y": np.where(truth, "yes", "no")})
    found = ruleforge.score(GIVEN, frame, positive="yes", weights=weights)
    wanted = expected(truth, GIVEN.probabilities(frame)["yes"], weights)
    flags = truth, scores > 0.5
    wanted["accuracy"] = sklearn.accuracy_score(*flags, sample_weight=weights)
    wanted["recall"] = sklearn.recall_score(*flags, sample_weight=weights)
    assert {key: getattr(found, key) for key in wanted} == pytest.approx(wanted, abs=1e-12)


@settings(max_examples=25, derandomize=True)
@given(seeds)
def test_a_cutoff_flags_what_its_row_says(seed):
    truth, scores, weights = sample(seed)
    ranking = Ranking.of(truth, scores, weights)
    tests = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
    for operator, test in tests.items():
        cuts = ranking.cutoffs(operator, [0.5])
        assert cuts or len(ranking.scores) == 1
        for cut in cuts:
            flags = test(scores, cut["cutoff"])
            precision = np.average(truth, weights=flags * (1 if weights is None else weights))
            recall = np.average(flags, weights=truth * (1 if weights is None else weights))
            lift = precision / np.average(truth, weights=weights)
            found = [cut[key] for key in ("flagged", "precision", "recall", "lift")]
            wanted = [np.average(flags, weights=weights), precision, recall, lift]
            assert found == pytest.approx(wanted)


def test_calibration_has_the_rates_of_fifths():
    scores = np.arange(100) / 100
    bins = Ranking.of(np.arange(100) % 20 < np.arange(100) // 20, scores).calibration()
    assert [b["rows"] for b in bins] == [20] * 5
    assert [b["probability"] for b in bins] == pytest.approx(scores.reshape(5, 20).mean(axis=1))
    assert [b["positive_rate"] for b in bins] == pytest.approx([0, 0.05, 0.1, 0.15, 0.2])


def test_the_recall_of_a_share_splits_a_tie():
    assert Ranking.of([1, 1, 0, 0], [9, 5, 5, 1]).recall_at(0.5) == 0.75


def test_influences_are_derivatives_by_weight():
    truth, scores, _ = sample(3)
    found = Ranking.of(truth, scores).influences(truth, scores)
    for row in range(2):
        weights = 1 + 1e-6 * (np.arange(len(truth)) == row)
        before, after = (expected(truth, scores, w) for w in (None, weights))
        slopes = {key: (after[key] - before[key]) / 1e-6 for key in PEERS}
        assert {key: found[key][row] for key in PEERS} == pytest.approx(slopes, abs=1e-6)


def test_a_tally_past_its_limit_stays_small_close_and_free_of_order():
    random = np.random.default_rng(0)
    scores = random.random(20_000)
    truth, found = random.random(20_000) < scores, []
    for order in (np.arange(20_000), np.argsort(scores)):
        tally = Tally(most=2000)
        for rows in np.split(order, 10):
            for label in (False, True):
                own = rows[truth[rows] == label]
                tally.add(label, scores[own], row_sums(np.ones(len(own))))
        assert tally.is_rounded
        ranking = tally.ranking(True)
        assert len(ranking.scores) <= 2000
        found.append(ranking.auc)
    assert found[0] == found[1] == pytest.approx(sklearn.roc_auc_score(truth, scores), abs=1e-4)


def test_pooled_folds_rank_as_all_their_rows_though_one_lacks_a_class():
    rules, frame = ruleforge.loads(CARD), loans()
    first = (frame["class"] == "no") & (frame.index < 50)
    parts = [
        score(rules, f, "class", f["class"], weights="w") for f in (frame[first], frame[~first])
    ]
    assert parts[0].auc is None
    wanted = expected(frame.bad, rules.probabilities(frame, "class")["yes"], frame.w)
    assert {key: getattr(pool(parts), key) for key in PEERS} == pytest.approx(wanted)


def test_confidences_rank_where_no_values_are_listed():
    rules, frame = (
        ruleforge.loads("""decide class by first {
          rule a (confidence 0.6): if debt > 70 then "yes"
          rule b (confidence 0.7): if late > 1 then "no"  otherwise (confidence 0.95): "no" }"""),
        loans(),
    )
    scores = np.select([frame.debt > 70, frame.late > 1], [0.6, 0.3], 0.05)
    found = ruleforge.score(rules, frame).to_dict()
    assert {key: found[key] for key in PEERS} == pytest.approx(expected(frame.bad, scores, None))
    never = ruleforge.loads('decide class by first { otherwise (confidence 0.9): "no" }')
    brier = sklearn.brier_score_loss(frame.bad, np.full(len(frame), 0.1))
    assert ruleforge.score(never, frame).brier == pytest.approx(brier)


@pytest.mark.parametrize("target", ["class", "bad", "flag"])
def test_points_are_a_ranking_against_labels_of_any_type(target):
    rules, frame = ruleforge.loads(CARD), loans().eval("flag = bad * 1")
    found = ruleforge.score(rules, frame, decision="points", target=target)
    points = rules.apply(frame, "points")["points"]
    wanted = expected(frame.bad, points, None, ["auc", "average_precision"])
    assert {key: getattr(found, key) for key in wanted} == pytest.approx(wanted)
    assert (found.accuracy, found.log_loss, found.brier) == (None, None, None)
    assert repr(found).startswith("AUC of points: ")


def test_a_formula_with_more_values_than_classes_may_have_is_ranked():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"x": random.random(12_000)})
    frame["y"] = (random.random(12_000) < frame.x / 4) * 1
    rules = ruleforge.loads("inputs { x: number } decide risk by first { otherwise: x }")
    found = ruleforge.score(rules, frame, target="y").to_dict()
    assert {key: found[key] for key in PEERS} == pytest.approx(expected(frame.y, frame.x, None))


def test_low_numbers_that_mean_risk_are_said_to():
    rules = ruleforge.loads(
        "decide s by sum { rule a: if debt <= 70 then 5  rule b: if late < 2 then 4 }"
    )
    found = ruleforge.score(rules, loans(), target="class")
    assert found.auc < 0.3
    assert found.to_dict()["low_first"]["auc"] == pytest.approx(1 - found.auc)
    assert f"AUC of s: {1 - found.auc:.3f}" in repr(found)
    assert 'low numbers mean "yes"' in repr(found)
    assert [(c["operator"], c["cutoff"]) for c in found.cutoffs] == [("<=", n) for n in (0, 4, 5)]


def test_a_scorecards_cutoffs_can_be_typed_into_it():
    found = ruleforge.score(ruleforge.loads(CARD), frame := loans())
    assert [cut["cutoff"] for cut in found.cutoffs if cut["current"]] == [460]
    for cut in found.cutoffs:
        moved = ruleforge.loads(CARD.replace("points >= 460", f"{cut['name']} >= {cut['cutoff']}"))
        after = ruleforge.score(moved, frame)
        assert (after.recall, after.precision) == pytest.approx((cut["recall"], cut["precision"]))


def test_rows_without_a_value_are_left_out_of_the_ranking_with_a_note():
    rules = ruleforge.loads("decide s by first { rule r: if debt >= 50 then debt }")
    found, kept = ruleforge.score(rules, loans(), target="bad"), loans().query("debt >= 50")
    assert found.auc == pytest.approx(sklearn.roc_auc_score(kept.bad, kept.debt))
    assert "which the ranking leaves out" in repr(found)

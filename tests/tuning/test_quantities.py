"""Tuning a predicted quantity: coefficients, cuts and terms, of learned and written formulas."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

import ruleforge
from ruleforge.errors import UsageError
from tests.support import houses, predictions


def flats(rows=800, seed=0, noise=10):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"area": random.integers(20, 200, rows), "lift": random.random(rows) < 0.4}
    )
    frame = frame.assign(age=random.integers(0, 80, rows), luck=random.random(rows).round(2))
    rent = 300 + 8 * frame.area + 5 * np.maximum(frame.area - 120, 0) + 90 * frame.lift
    return frame.assign(rent=rent - 150 * (frame.age > 50) + random.normal(0, noise, rows).round(1))


FLATS, FRESH = flats(), flats(seed=1)
RIGHT = """\
# Rents, by hand.
decide rent by sum {
  rule base: if true then 300
  rule size: if true then 8 * area # By the square metre.
  rule large: if area > 120 then 5 * (area - 120)
  rule lifted: if lift then 90
  rule old: if age > 50 then -150
}
"""


def rules(*changes, text=RIGHT):
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return ruleforge.loads(text)


def plain(tuned):
    return re.sub(r" \(covers \d+\)", "", tuned.to_dict()["text"])


def rmse(ruleset, frame=FRESH, target="rent"):
    return root_mean_squared_error(frame[target], predictions(ruleset, frame))


def test_exact_data_gives_back_the_exact_coefficients():
    start = rules("300", "1000", "8 *", "3.3 *", "5 *", "0 *", "90", "-20")
    assert plain(ruleforge.tune(start, flats(noise=0), points=True)) == RIGHT


def test_only_the_wrong_coefficient_changes_and_it_stays_short():
    tuned = ruleforge.tune(rules("90", "200"), FLATS, points=True)
    changed = {*plain(tuned).split("\n")} - {*RIGHT.split("\n")}
    assert len(changed) <= 2
    assert re.search(r"if lift then (89|90|91)\n", plain(tuned))
    assert "lifted" in {edit["name"] for edit in tuned.to_dict()["edits"]}


def test_right_rules_stay_as_they_are():
    tuned = ruleforge.tune(rules(), FLATS, points=True, thresholds=True, prune=True, extend=True)
    assert plain(tuned) == RIGHT
    assert "Did not add a rule" in str(tuned)


def test_the_figures_are_those_of_scikit_learn():
    start, weights = rules("90", "200"), np.arange(len(FLATS)) % 3
    tuned = ruleforge.tune(start, FLATS, points=True, holdout=0, weights=weights)
    found = tuned.to_dict()["scores"]["all"]
    peers = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}
    for side, ruleset in (("old", start), ("new", tuned.rules)):
        for key, peer in peers.items():
            wanted = peer(FLATS.rent, predictions(ruleset, FLATS), sample_weight=weights)
            assert found[key][side] == pytest.approx(wanted)
    held_out = ruleforge.tune(start, FLATS, points=True).to_dict()["scores"]["held_out"]
    assert held_out["rmse"]["interval"][1] < 0 < held_out["r2"]["interval"][0]


def test_a_locked_rule_and_its_let_stay():
    locked = "rule lifted (locked): if lift then bonus"
    start = rules("rule lifted: if lift then 90", locked, "decide", "let bonus = 200\ndecide")
    tuned = ruleforge.tune(start, FLATS, points=True, prune=True, thresholds=True)
    assert locked in plain(tuned)
    assert "let bonus = 200" in plain(tuned)
    assert rmse(tuned.rules) < 0.9 * rmse(start)


@pytest.mark.parametrize("points", [False, True])
def test_a_step_and_a_hinge_move(points):
    tuned = ruleforge.tune(
        rules("120", "135", "50 then", "35 then"), FLATS, thresholds=True, points=points
    )
    assert "age > 50" in plain(tuned)
    assert re.search(r"area > (119|12[01]) then [\d.]+ \* \(area - \1\)", plain(tuned))
    assert rmse(tuned.rules) < 11


@pytest.mark.parametrize(
    "text",
    [
        "decide rent = 100 + 4 * area + 2 * max(area - 90, 0) + (if lift then 9 else 0)"
        " - (if age > 40 then 99 else 0)",
        "let rate = 4\nlet sized = rate * area + 2 * max(area - 90, 0)\n"
        "decide rent = max(round(100 + sized + (if lift then 9 else 0)"
        " - (if age > 40 then 99 else 0)), 50)",
        "decide rent by first {\n"
        "  rule old: if age > 40 then 90 + 7 * area + 4 * max(area - 110, 0)"
        " + (if lift then 9 else 0)\n"
        "  otherwise: 200 + 7 * area + 4 * max(area - 110, 0) + (if lift then 9 else 0)\n}",
    ],
)
def test_written_formulas(text):
    tuned = ruleforge.tune(ruleforge.loads(text), FLATS, points=True, thresholds=True)
    assert rmse(tuned.rules) < 11.5
    assert plain(tuned).count(", 50)") == text.count(", 50)")
    assert not re.search(r"\d\.?\d\.?\d\.?\d\.?\d", plain(tuned))


def test_the_limits_of_a_sum_widen_only_where_the_labels_go_beyond_them():
    start = rules("rent by", "rent (min 0, max 1500) by", "90", "200")
    tuned = ruleforge.tune(start, FLATS, points=True)
    assert re.search(r"rent \(min 0, max 2[34]\d\d", plain(tuned))
    assert rmse(tuned.rules) < 11
    capped = ruleforge.tune(
        start, flats(noise=0).assign(rent=lambda f: f.rent.clip(0, 1500)), points=True
    )
    assert plain(capped) == RIGHT.replace("rent by", "rent (min 0, max 1500) by")


def test_factors_that_multiply_each_other():
    frame = FLATS.assign(rent=(200 + 6 * FLATS.area) * np.where(FLATS.lift, 1.25, 1))
    start = ruleforge.loads("decide rent = (90 + 9 * area) * (if lift then 1.1 else 1)")
    assert "(200 + 6 * area) * (if lift then 1.25 else 1)" in plain(
        ruleforge.tune(start, frame, points=True)
    )


def test_a_coefficient_within_exp_and_a_change_of_sign():
    frame = FLATS.assign(rent=400 * np.exp(0.008 * FLATS.area) - 3 * FLATS.age)
    start = ruleforge.loads("decide rent = 700 * exp(0.004 * area) + 2 * age")
    tuned = ruleforge.tune(start, frame, points=True)
    assert plain(tuned).strip() == "decide rent = 400 * exp(0.008 * area) - 3 * age"


def test_slips_of_the_pen_do_not_bend_the_coefficients():
    frame = FLATS.assign(rent=FLATS.rent * np.where(FLATS.index % 200 == 7, 100, 1))
    assert rmse(ruleforge.tune(rules("90", "200"), frame, points=True).rules) < 12


def test_pruning_drops_idle_rules_tests_and_terms():
    idle = "  rule lucky: if luck > 0.5 then 6\n  rule lifted: if lift and luck < 2"
    start = rules("  rule lifted: if lift", idle, "8 * area", "8 * area + 0.1 * luck")
    assert plain(ruleforge.tune(start, FLATS, prune=True)) == RIGHT


def test_pruning_leaves_no_row_without_its_prediction():
    frame = FLATS.assign(age=FLATS.age.mask(FLATS.index % 9 == 0))
    start = rules("age > 50 then -150", "age is not missing then -2.5 * age")
    tuned = ruleforge.tune(start, frame, prune=True, points=True)
    assert np.isfinite(predictions(tuned.rules, frame)).all()


@pytest.mark.parametrize(
    "text",
    [
        "# Rents.\ndecide rent by sum {\n  rule size: if true then 9 * area\n}",
        "decide rent = 9 * area",
    ],
)
def test_new_terms_are_learned_and_are_safe_for_odd_records(text):
    tuned = ruleforge.tune(ruleforge.loads(text), FLATS, extend=True)
    assert rmse(tuned.rules) < 15
    assert "9 * area" in plain(tuned)
    assert "Did not add" not in str(tuned)
    assert 900 < tuned.rules.decide({"area": 100}).value < 1300


def test_the_limits_on_size():
    start = rules("if lift", "if lift and luck < 0.99 and age < 79")
    text = plain(
        ruleforge.tune(start, FLATS, prune=True, points=True, max_rules=3, max_conditions=1)
    )
    assert re.findall(r"rule (\w+)", text) == ["base", "size", "large", "old"]
    assert " and " not in text
    bare = ruleforge.loads("decide rent by sum { rule base: if true then 1 }")
    grown = ruleforge.tune(bare, FLATS, extend=True, max_rules=2, task="regression")
    assert plain(grown).count("rule ") == 3


def test_weights_say_which_rows_matter():
    frame = pd.concat(
        [FLATS.assign(w=1), FRESH.assign(rent=FRESH.rent + 400 * FRESH.lift, w=0.001)]
    )
    tuned = ruleforge.tune(rules("90", "200"), frame, points=True, extend=True, weights="w")
    assert rmse(tuned.rules) < 11
    assert not re.search(r"\bw(_used)?\b", plain(tuned))


def test_monotone_columns():
    with pytest.raises(UsageError, match="against the direction of age; --points"):
        ruleforge.tune(rules(), FLATS, prune=True, monotone={"age": "up"})
    ways = {"age": "up", "area": "up"}
    tuned = ruleforge.tune(rules(), FLATS, points=True, extend=True, monotone=ways)
    for column in ways:
        moved = FRESH.assign(**{column: FRESH[column] + 25})
        assert (predictions(tuned.rules, moved) >= predictions(tuned.rules, FRESH)).all()
    assert rmse(tuned.rules) < 80
    with pytest.raises(UsageError, match="no unlocked coefficients"):
        ruleforge.tune(rules("old:", "old (locked):"), FLATS, points=True, monotone=ways)


def test_a_test_block_keeps_the_coefficients_behind_it():
    test = 'test "small" { given area = 50, lift = false, age = 1 expect rent = 720 }'
    tuned = ruleforge.tune(rules("90", "200", "300", "320", text=RIGHT + test), FLATS, points=True)
    assert tuned.rules.decide({"area": 50, "lift": False, "age": 1}).value == 720
    assert "then 200" not in plain(tuned)
    assert 'the test "small" would fail' in str(tuned)


def test_a_learned_file_follows_a_change_in_the_market():
    def later(frame):
        return frame.assign(price=1.2 * frame.price + 30_000 * (frame.district == "old"))

    learned = ruleforge.learn(houses(), "price", max_rules=8, monotone={"area": "up"})
    flags = {"points": True, "prune": True, "extend": True}
    tuned = ruleforge.tune(learned, later(houses(seed=1)), **flags, monotone={"area": "up"})
    fresh = later(houses(seed=2))
    assert rmse(tuned.rules, fresh, "price") < 1.3 * rmse(learned, houses(seed=2), "price")
    lets = [line for line in str(learned).split("\n") if line.startswith(("let", "#"))]
    assert all(line in plain(tuned) for line in lets)


def test_options_for_the_other_task_are_refused():
    with pytest.raises(UsageError, match=r"rent is a quantity.*alert_rate"):
        ruleforge.tune(rules(), FLATS, alert_rate=0.1)
    classes = ruleforge.loads("decide lift by first { otherwise: true }")
    with pytest.raises(UsageError, match="max_rules only for a quantity"):
        ruleforge.tune(classes, FLATS, prune=True, max_rules=2)


def test_the_command(cli, tmp_path):
    (path := tmp_path / "rent.rules").write_text(RIGHT.replace("90", "200"), "utf-8")
    FLATS.assign(w=FLATS.index % 2 + 1).to_csv(tmp_path / "flats.csv", index=False)
    flags = "--points", "--extend", "--weights", "w", "--max-rules", "5", "--sample", "500"
    found = json.loads(cli("tune rent.rules flats.csv --json --write", *flags).out)
    assert found["scores"]["held_out"]["rmse"]["new"] < 12
    assert "more than its share" not in found["notes"][0]
    assert rmse(ruleforge.load(path)) < 11

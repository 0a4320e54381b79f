"""The figures of a predicted quantity, in every command that gives them."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

import ruleforge
from ruleforge.errors import DataError, InputError, UsageError
from ruleforge.evaluation.metrics import ScoreAccumulator
from ruleforge.evaluation.residuals import Deviations
from tests.support import predictions

PEERS = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}
TEXT = """\
decide rent by sum {
  rule base: if true then 300
  rule size: if true then 8 * area
  rule lifted: if lift then 60
}
"""
RULES, BETTER = ruleforge.loads(TEXT), ruleforge.loads(TEXT.replace("60", "90"))


def flats(rows=300, seed=0):
    random = np.random.default_rng(seed)
    area, lift = random.integers(20, 200, rows) * 1.0, random.random(rows) < 0.4
    rent = (300 + 8 * area + 90 * lift + random.normal(0, 20, rows)).round(1)
    return pd.DataFrame(
        {"area": area, "lift": lift, "w": random.integers(0, 4, rows), "rent": rent}
    )


FLATS = flats()


def peers(labels, values, weights=None):
    return {key: peer(labels, values, sample_weight=weights) for key, peer in PEERS.items()}


def own(figures, prefix=""):
    return pytest.approx({key: figures[prefix + key] for key in PEERS}, abs=1e-9)


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_figures_and_the_means_are_scikit_learns(weights):
    found, amounts = ruleforge.score(RULES, FLATS, weights=weights).to_dict(), FLATS.get(weights)
    assert found["kind"] == "regression"
    assert peers(FLATS.rent, predictions(RULES, FLATS), amounts) == own(found)
    mean = np.full(len(FLATS), np.average(FLATS.rent, weights=amounts))
    assert peers(FLATS.rent, mean, amounts) == own(found, "baseline_")


def test_a_rules_effect_is_what_deleting_it_does():
    found = ruleforge.score(RULES, FLATS).to_dict()
    for rule in found["rules"]:
        without = ruleforge.loads(re.sub(f"  rule {rule['name']}:.*\n", "", TEXT))
        steps = predictions(RULES, FLATS) - predictions(without, FLATS)
        assert rule["effect"] == pytest.approx(steps[steps != 0].mean())
        lost = root_mean_squared_error(FLATS.rent, predictions(without, FLATS)) - found["rmse"]
        assert rule["rmse_lost"] == pytest.approx(lost)


def test_rows_without_a_prediction_or_a_label_are_left_out_and_counted():
    frame = FLATS.assign(
        area=FLATS.area.mask(FLATS.index < 7), rent=FLATS.rent.mask(FLATS.index > 289)
    )
    rules = ruleforge.loads("decide rent = 330 + 8 * area")
    score, kept = ruleforge.score(rules, frame), frame.dropna()
    assert peers(kept.rent, predictions(rules, kept)) == own(score.to_dict())
    assert score.to_dict()["unpredicted"] == 7
    assert "no value in 7 of 290 rows" in str(score)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_parts_merge_to_the_figures_of_the_whole(offset):
    rules = ruleforge.loads(TEXT.replace("300", str(300 + offset)))
    frame, total = FLATS.assign(rent=FLATS.rent + offset), ScoreAccumulator(rules, "rent")
    for part in (frame[:1], frame[1:3], frame[3:200], frame[200:]):
        (each := ScoreAccumulator(rules, "rent")).add(part, part.rent, weights=part.w)
        total.merge(pickle.loads(pickle.dumps(each)))
    merged, whole = total.score("rent"), ruleforge.score(rules, frame, weights="w").to_dict()
    wanted = peers(frame.rent, predictions(rules, frame), frame.w)
    assert {key: getattr(merged, key) for key in PEERS} == pytest.approx(wanted)
    for rule in whole["rules"]:
        assert merged.rule_rates[rule["name"]]["rmse_lost"] == pytest.approx(rule["rmse_lost"])


def test_the_means_mae_is_close_in_bounded_memory():
    numbers, deviations = np.random.default_rng(0).lognormal(5, 1, 20_000), Deviations(500)
    for part in np.split(numbers, 10):
        deviations.add(part, np.ones(len(part)))
    exact = np.abs(numbers - numbers.mean()).sum()
    assert deviations.total_from(numbers.mean()) == pytest.approx(exact, rel=1e-3)


def test_groups():
    found = ruleforge.score(RULES, FLATS, by="w").to_dict()["by"]
    for name, part in FLATS.groupby("w"):
        assert peers(part.rent, predictions(RULES, part)) == own(found[str(name)])


def test_diff_gives_both_sides_and_tells_a_gain_from_noise():
    difference = ruleforge.diff(RULES, BETTER, FLATS)
    found = difference.to_dict()["data"]["rent"]
    for side, rules in (("old", RULES), ("new", BETTER)):
        assert peers(FLATS.rent, predictions(rules, FLATS)) == own(
            {k: found[k][side] for k in PEERS}
        )
    assert re.search(r"RMSE: .* That is better", str(difference))
    assert f"It rises in {FLATS.lift.sum()} rows, by 30." in str(difference)
    nearly = ruleforge.loads(TEXT.replace("60", "90.5"))
    assert re.search(r"RMSE: .* could be noise", str(ruleforge.diff(BETTER, nearly, FLATS)))


def test_the_report_plots_predicted_against_actual(tmp_path):
    frame = pd.DataFrame({"x": np.arange(0, 101, 5.0), "y": np.arange(0, 101, 5.0)})
    ruleforge.report(ruleforge.loads("decide y = x / 2"), frame).save(path := tmp_path / "r.html")
    page = path.read_text("utf-8")
    plot = page[page.index('id="predicted"') : page.index('id="errors"')]
    across, up = np.array(re.findall(r"M(\d+) (\d+)h0", plot), int).T
    assert len(across) == len(frame)
    assert (370 - up) == pytest.approx((across - 84) / 2, abs=5)
    assert "RMSE" in page
    assert "Confusion" not in page


def test_compare_sets_the_learner_beside_the_mean():
    comparison = ruleforge.compare(FLATS, "rent", folds=3, ignore="w")
    results = comparison.to_frame().set_index("method")
    assert [*results.index] == ["mean", "forge"]
    assert results.rmse["mean"] == pytest.approx(FLATS.rent.std(), rel=0.05)
    assert 17 < results.rmse["forge"] < 24
    assert results.best["forge"]
    assert "RMSE" in comparison.to_svg()
    with pytest.raises(UsageError, match="ripper cannot do regression; forge"):
        ruleforge.compare(FLATS, "rent", "ripper")


def test_learn_records_the_figures_of_the_latest_rows():
    rules = ruleforge.learn(FLATS.assign(day=FLATS.index), "rent", time="day", ignore="w")
    late = FLATS[240:]
    (said,) = re.findall(r"# RMSE on held-out rows: ([\d.]+) \(60 rows", str(rules))
    assert float(said) == pytest.approx(
        peers(late.rent, predictions(rules, late))["rmse"], abs=0.01
    )


def test_a_lazy_frame_is_scored_whole_and_sampled_uniformly():
    frame = flats(3000).assign(rent=lambda rows: rows.rent.round(-1))
    lazy = pl.from_pandas(frame).lazy()
    assert peers(frame.rent, predictions(RULES, frame)) == own(
        ruleforge.score(RULES, lazy).to_dict()
    )
    rules = ruleforge.learn(lazy, "rent", sample=500, ignore="w")
    assert "a sample of 500" in str(rules)
    assert "its share" not in str(rules)
    assert f"(covers {frame.lift.sum()}): if lift" in str(rules)
    assert ruleforge.score(rules, frame).rmse < 22
    assert ruleforge.tune(RULES, lazy, points=True, sample=500, weights="w").rules != RULES


def test_the_commands_give_the_figures_of_the_library(cli, tmp_path):
    FLATS.to_csv("flats.csv", index=False)
    RULES.save("rent.rules")
    wanted = peers(FLATS.rent, predictions(RULES, FLATS), FLATS.w)
    for command in ("score", "report"):
        assert wanted == own(
            json.loads(cli(f"{command} rent.rules flats.csv --weights w --json").out)
        )
    assert "always giving the mean" in cli("score rent.rules flats.csv").out


COMMANDS = [
    "learn bad.csv --target rent",
    "compare bad.csv --target rent",
    "score rent.rules bad.csv",
    "report rent.rules bad.csv -o out.html",
    "diff rent.rules better.rules bad.csv",
    "tune rent.rules bad.csv --points",
]
BAD = {
    "text": np.where(FLATS.lift, "dear", "cheap"),
    "infinite": FLATS.rent.mask(FLATS.index == 5, np.inf),
    "constant": 7.5,
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", BAD)
def test_a_bad_target_is_an_error_that_names_it(cli, command, kind):
    FLATS.assign(rent=BAD[kind]).to_csv("bad.csv", index=False)
    RULES.save("rent.rules")
    BETTER.save("better.rules")
    done = cli(f"{command} --task regression")
    if kind == "constant" and command.startswith(("score", "report", "diff")):
        # Errors can be measured against any labels, though nothing can be fitted to these.
        assert done.status == 0
        return
    assert done.status
    assert re.search(rf"error: .*\brent\b.*({kind[:6]}|number)", done.err)


@pytest.mark.parametrize("kind", ["text", "infinite"])
def test_a_bad_target_in_a_frame(kind):
    frame = FLATS.assign(rent=BAD[kind])
    for call in (ruleforge.score, ruleforge.report, ruleforge.tune):
        with pytest.raises((DataError, InputError), match="rent"):
            call(RULES, frame, task="regression")

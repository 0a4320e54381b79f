"""Rules that are learned or tuned on a sample have the whole table's counts and rates."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import ruleforge
from ruleforge.evaluation import file_samples
from ruleforge.frames.partitioned import InMemory
from ruleforge.frames.sampling import draw
from ruleforge.learners.model import laplace

ROWS, SIZE = 40_000, 3000
POLICY = ruleforge.loads("""decide class: "yes" | "no" by first {
  rule high: if x > 0.5 then "yes"
  otherwise: "no"
}""")
CARD = ruleforge.loads("""decide points by sum {
  rule base: if true then 480
  rule r1: if x > 0.9 then 10
  rule r2: if y > 0.95 then 10
}
let chance = 1 / (1 + exp((500 - points) / 20 * ln(2)))
let rest = 1 - chance
decide class: "yes" | "no" by first {
  rule flag (confidence chance): if points >= 500 then "yes"
  otherwise (confidence rest): "no"
}""")


def rare():
    """About 1.5% are "yes". That is the likelier class only where both x and y are high."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((ROWS, 3)).round(3), columns=[*"xyz"])
    odds = 0.002 * 30.0 ** (frame.x > 0.9) * 40.0 ** (frame.y > 0.95)
    frame["class"] = np.where(random.random(ROWS) < odds / (1 + odds), "yes", "no")
    return frame


def flagged(rules, frame):
    return (rules.apply(frame)["class"] == "yes").mean()


def header(rules):
    return " ".join(re.findall("^# (.*)", str(rules), re.M))


def hold_counts(rules, frame):
    """Return the measured rules, after checking the counts that the text has."""
    written = re.findall(r"covers (\d+), errors (\d+)", str(rules))
    measured = ruleforge.score(rules, frame, decision="class").to_dict()["rules"]
    assert [(int(a), int(b)) for a, b in written] == [(r["covers"], r["errors"]) for r in measured]
    return measured


@pytest.mark.parametrize("by_class", [True, False])
def test_a_sample_stands_for_the_table(by_class):
    counts = {"a": 30_000, "b": 9000, "c": 700, "d": 3, None: 500}
    frame = pd.DataFrame({"y": np.repeat([*counts], [*counts.values()])})
    sample = draw(InMemory(frame), ["y"], "y", lambda rows: rows.y, 1000, 0, lambda _: by_class)
    drawn = sample.frame.y.value_counts()
    assert (len(sample.frame), drawn.sum()) == (1000, 1000)
    assert sample.frame.index.is_monotonic_increasing
    assert "1,000 of the table's 39,703 labelled rows" in sample.description
    if by_class:
        assert (drawn["c"], drawn["d"]) == (125, 3)
        totals = pd.Series(sample.expansion).groupby(sample.frame.y.to_numpy()).sum()
        assert totals.tolist() == pytest.approx([30_000, 9000, 700, 3])
    else:
        assert sample.expansion is None
        assert drawn["a"] == pytest.approx(756, abs=50)


def test_every_source_gives_one_text_with_the_counts_of_the_whole(cli):
    frame = rare()
    rules = ruleforge.learn(frame, sample=SIZE)
    for table in (pl.from_pandas(frame).lazy(), dd.from_pandas(frame, npartitions=3)):
        assert ruleforge.learn(table, sample=SIZE) == rules
    frame.to_csv("rare.csv", index=False)
    result = cli(f"learn rare.csv --target class --sample {SIZE}")
    assert result.out == str(rules)
    assert "of 40,000 rows" in result.err
    assert "a sample of 3,000 of the table's 40,000 rows" in header(rules)
    rule, _ = hold_counts(rules, frame)
    assert rules.to_frame().confidence[0] == laplace(
        rule["covers"] - rule["errors"], rule["covers"]
    )
    # Unweighted, the sample would make every row with a high x or y look like a "yes".
    assert flagged(rules, frame) == pytest.approx(0.005, abs=0.002)
    assert ruleforge.learn(frame, sample=SIZE, seed=1) != rules


def test_a_small_lazy_frame_gives_what_pandas_gives():
    frame = rare()[:2000].assign(day=np.arange(2000), z=-1)
    learning = {"holdout": 0.3, "time": "day", "ignore": ["z", "day"], "missing": {"x": 0.5}}
    for table in (pl.from_pandas(frame).lazy(), dd.from_pandas(frame, npartitions=3)):
        assert ruleforge.learn(table, **learning) == ruleforge.learn(frame, **learning)
        found, expected = (ruleforge.tune(POLICY, t, thresholds=True) for t in (table, frame))
        assert found.to_dict() == expected.to_dict()


@pytest.mark.parametrize("method", ["forge", "scorecard"])
def test_an_alert_rate_and_probabilities_are_those_of_the_whole(method):
    frame = rare()
    rules = ruleforge.learn(frame, method=method, alert_rate=0.05, sample=8000, holdout=0.2)
    hold_counts(rules, frame)
    assert flagged(rules, frame) == pytest.approx(0.05, abs=0.012)
    assert f"The rules flag {100 * flagged(rules, frame):.3g}% of it." in header(rules)
    chances = rules.probabilities(frame, "class")["yes"]
    assert chances.mean() == pytest.approx((frame["class"] == "yes").mean(), rel=0.15)
    assert float(re.search(r"flagging ([\d.]+)%", header(rules))[1]) == pytest.approx(5, abs=2.5)


@pytest.mark.parametrize("asked", [{"method": "c50"}, {"method": "tree", "trials": 3}])
def test_votes_and_weights_keep_counts_of_rows(asked):
    frame = rare().assign(weight=2.5)
    hold_counts(ruleforge.learn(frame, sample=SIZE, weights="weight", **asked), frame)


def test_tune_fits_the_whole_table(cli):
    frame = rare()
    tuned = ruleforge.tune(POLICY, pl.from_pandas(frame).lazy(), alert_rate=0.05, sample=SIZE)
    hold_counts(tuned.rules, frame)
    assert flagged(tuned.rules, frame) == pytest.approx(0.05, abs=0.012)
    assert tuned.to_dict()["scores"]["fitted"]["flagged"]["new"] == pytest.approx(0.05, abs=0.01)
    assert "Tuned on a sample of 3,000 of the table's 40,000 rows" in str(tuned)
    frame.to_csv("rare.csv", index=False)
    POLICY.save("policy.rules")
    result = cli(f"tune policy.rules rare.csv --alert-rate 0.05 --sample {SIZE} -o -")
    assert result.out.strip() == str(tuned.rules)
    card = ruleforge.tune(CARD, frame, points=True, sample=SIZE).rules
    chances = card.probabilities(frame, "class")["yes"]
    assert chances.mean() == pytest.approx((frame["class"] == "yes").mean(), rel=0.15)


def test_a_large_file_is_sampled_by_default_and_its_rows_keep_their_numbers(cli, monkeypatch):
    monkeypatch.setattr(file_samples, "_CHARACTERS", 50_000)
    frame = rare().astype({"x": object})
    frame.loc[[20_000, 30_000], "x"] = "n.a."
    frame.to_csv("rare.csv", index=False)
    result = cli("learn rare.csv --target class")
    assert (result.status, result.err.count("Read a sample of")) == (0, 1)
    assert re.search(r"rare.csv: row 20001\b.*x is not a number", result.err)
    hold_counts(ruleforge.loads(result.out), frame.replace("n.a.", None))


def test_the_whole_file_is_read_with_the_units_that_the_sample_showed(cli):
    frame = rare()[:10_000]
    frame.assign(x=frame.x.map("${:.3f}".format)).to_csv("rare.csv", index=False)
    rules = ruleforge.loads(cli("learn rare.csv --target class --sample 2000").out)
    assert re.search(r"\bx >", str(rules))
    hold_counts(rules, frame)


def test_mistakes():
    frame = rare()[:500]
    for asked, message in [
        ({"sample": 0.1}, "sample is a number of rows from 100 up, not 0.1"),
        ({"sample": 100, "weights": np.ones(500)}, "weights must be the name of a column"),
        ({"sample": 100, "ignore": "zz"}, "no column zz"),
        ({"sample": 100, "ignore": "class"}, "is the target"),
    ]:
        with pytest.raises(ruleforge.RuleforgeError, match=message):
            ruleforge.learn(frame, **asked)

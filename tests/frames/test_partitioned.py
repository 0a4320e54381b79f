"""`score`, `diff` and `drift` give pandas' figures from a polars, Dask or Spark frame's engine."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import ruleforge
from ruleforge.evaluation import drift_counts, score_frames
from ruleforge.frames import partitioned

TEXT = """let risk = x * y
decide class: "yes" | "no" by first {
  rule high (confidence 0.8): if risk > 0.5 then "yes"
  rule odd (confidence 0.6): if kind = "c" and y > 0.7 then "yes"
  otherwise (confidence 0.9): "no"
}
decide points by first { otherwise: risk }"""
OLD, NEW = ruleforge.loads(TEXT), ruleforge.loads(TEXT.replace("0.5", "0.4"))
ASKED = {"decision": "class", "costs": {"yes": {"no": 4}}, "weights": "weight", "by": "month"}


def rows(count=900, seed=0):
    """Sorted by class, so that most partitions have only one."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((count, 3)) ** (1 + seed), columns=["x", "y", "weight"])
    frame["kind"], frame["month"] = random.choice([*"abc"], count), random.integers(1, 4, count)
    frame["bad"] = random.random(count) < frame.x * frame.y
    frame["class"] = pd.Series(np.where(frame.bad, "yes", "no")).mask(frame.index % 50 == 0)
    frame.loc[::17, "x"] = np.nan
    return frame.sort_values("bad", ignore_index=True)


def same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[key] for key in expected], [*expected.values()]
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            same(*pair)
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected)


@pytest.fixture(params=["polars", "dask"])
def lazy(request, monkeypatch):
    if request.param == "polars":
        monkeypatch.setattr(partitioned, "_MOST_ROWS", 250)
        return lambda frame: pl.from_pandas(frame).lazy()
    request.getfixturevalue("client")
    return lambda frame: dd.from_pandas(frame, npartitions=4)


@pytest.mark.parametrize(
    "asked",
    [
        ASKED,
        {"decision": "points", "target": "bad"},
        {"decision": "class", "target": "bad", "positive": True},
        {"rule": "odd", "wrong": True},
    ],
)
def test_score(lazy, asked):
    found, expected = (ruleforge.score(OLD, table, **asked) for table in (lazy(rows()), rows()))
    same(found.to_dict(), expected.to_dict())
    assert str(found) == str(expected)


@pytest.mark.parametrize("asked", [ASKED, {}])
def test_diff(lazy, asked):
    found, expected = (ruleforge.diff(OLD, NEW, table, **asked) for table in (lazy(rows()), rows()))
    same(found.to_dict(), expected.to_dict())


def test_drift_takes_its_bins_from_the_same_sample(lazy, monkeypatch):
    monkeypatch.setattr(drift_counts, "_SAMPLE_ROWS", 300)
    old, new = rows(), rows(seed=1)
    expected = ruleforge.drift(OLD, old, new)
    same(ruleforge.drift(OLD, lazy(old), lazy(new)).to_dict(), expected.to_dict())
    assert expected.drifted


def test_the_type_of_the_labels_is_settled_by_all_partitions(lazy):
    frame = rows().assign(**{"class": rows().bad * 1})
    same(ruleforge.score(OLD, lazy(frame)).to_dict(), ruleforge.score(OLD, frame).to_dict())


def test_errors_are_those_of_pandas(lazy):
    frame = rows()
    frame.loc[[700, 880], "weight"] = -1
    for table, asked in [
        (frame, ASKED),
        (frame, {"by": "y"}),
        (frame, {"by": "moth"}),
        (frame.drop(columns="y"), {}),
        (frame.iloc[:0], {}),
    ]:
        with pytest.raises(ruleforge.RuleforgeError) as expected:
            ruleforge.score(OLD, table, **asked)
        with pytest.raises(expected.type) as found:
            ruleforge.score(OLD, lazy(table), **asked)
        assert str(found.value) == str(expected.value)


def test_dask_merges_in_a_tree_and_refuses_what_would_move_rows(monkeypatch):
    monkeypatch.setattr("ruleforge.frames.dask_partitions.FAN_IN", 2)
    monkeypatch.setattr(score_frames, "MOST_LISTED", 100)
    table = dd.from_pandas(rows(), npartitions=5)
    same(ruleforge.score(OLD, table).to_dict(), ruleforge.score(OLD, rows()).to_dict())
    with pytest.raises(ruleforge.UsageError, match="wrong would bring more than 100 rows"):
        ruleforge.score(OLD, table, wrong=True)
    for weights in (table.weight, np.ones(900)):
        with pytest.raises(ruleforge.UsageError, match="weights must be the name of a column"):
            ruleforge.score(OLD, table, weights=weights)


def test_spark(spark, monkeypatch):
    frame = rows()
    table = spark.createDataFrame(pl.from_pandas(frame).rows(), [*frame]).cache()
    with monkeypatch.context() as patch:
        patch.setattr("ruleforge.frames.spark_partitions.FAN_IN", 2)
        found = ruleforge.score(OLD, table.union(table), **ASKED)
    same(found.to_dict(), ruleforge.score(OLD, pd.concat([frame] * 2), **ASKED).to_dict())
    for call in (
        lambda rows: ruleforge.diff(OLD, NEW, rows, decision="class"),
        lambda rows: ruleforge.drift(OLD, rows, frame[::2]),
    ):
        same(call(table).to_dict(), call(frame).to_dict())
    asked = {"method": "oner", "ignore": "bad", "sample": 300}
    assert ruleforge.learn(table, **asked) == ruleforge.learn(frame, **asked)
    bad = table.withColumn("weight", 0.5 - table.bad.cast("int"))
    first = (frame.bad & frame["class"].notna()).argmax()
    with pytest.raises(ruleforge.InputError, match=f"^row {first}: a weight must be"):
        ruleforge.score(OLD, bad, weights="weight")

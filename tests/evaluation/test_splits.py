"""Holdouts and folds by group and by time."""

import json
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ruleforge
from ruleforge.evaluation.instants import read_instants
from ruleforge.evaluation.splits import Splitter, hold_out, stratified_folds


def panel(rows=600, groups=60):
    """Customers seen over eight months. `x` tells a customer's class only by recognising them."""
    random = np.random.default_rng(0)
    who, months = random.integers(0, groups, rows), random.integers(1, 9, rows)
    frame = pd.DataFrame({"who": who, "month": [f"2026-{m:02}" for m in months]})
    frame["x"] = random.permutation(groups)[who]
    return frame.assign(y=np.where(who % 2, "yes", "no"))


@pytest.mark.parametrize(
    "cells",
    [
        ["9", "10", "1e3"],
        [-1.5, 2, 10],
        ["2025-12", "2026-3", "2026-10"],
        ["12/2025", "03/2026", "10/2026"],
        ["12.2025", "03.2026", "10.2026"],
        ["Dec 2025", "March 2026", "Apr-2026"],
        ["Q4 2025", "2026-Q1", "2026Q2"],
        ["2025-W52", "2026-W2", "2026-W10"],
        ["13/01/2026", "02/02/2026", "01/03/2026"],
        ["01/13/2026", "02/01/2026", "01/02/2027"],
        ["02.01.2026", "01.02.2026", "01.02.2026 08:00"],
        ["1/13/2026 12:05 AM", "1/13/2026 9:00 AM", "1/13/2026 1:00 PM"],
        ["2026-01-01T12:00:00+05:00", "2026-01-01 08:00:00Z", "2026-01-01T08:00:00.5"],
        ["20260101T090000", "20260101T100000", "20260102T010000"],
        ["Tue, 06 Jan 2026 12:00:00 +0500", "6 Jan 2026 08:00 GMT", "Wed Jan 7 01:00:00 UTC 2026"],
        [date(2026, 1, 1), datetime(2026, 1, 1, 9), pd.Timestamp("2026-01-02")],
        pd.period_range("2025-12", periods=3, freq="M"),
        pd.date_range("2026-01-01", periods=3, freq="s", tz="Asia/Tokyo"),
        pd.Categorical(["spring", "summer", "fall"], ["spring", "summer", "fall"], ordered=True),
    ],
)
def test_times_are_put_in_order(cells):
    column = pd.Series(cells).reindex([2, 0, 7, 1, 0])
    assert read_instants(column).ranks.tolist() == [2, 0, -1, 1, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2026-01", "2026-02", "soon"], 'row 2: t is "soon", which is no date'),
        (["1", "2", "soon"], 'row 2: t is "soon"'),
        (["01/02/2026", "02/01/2026"], "either way round"),
        (["13/01/2026", "01/13/2026"], "another order"),
        (["13/01/26"], "no century"),
    ],
)
def test_a_doubtful_time_is_refused(cells, message):
    with pytest.raises(ruleforge.DataError, match=message):
        read_instants(pd.Series(cells, name="t"))


def test_a_date_format_settles_the_order():
    cells = pd.Series(["01/02/26 10:00", "02/01/26", "01/02/26 09:00"])
    assert read_instants(cells, "%d/%m/%y").ranks.tolist() == [2, 0, 1]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.integers(8, 200))
def test_no_group_or_instant_is_on_both_sides(seed, grouped, timed, size):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"g": random.zipf(1.5, 300) % size, "t": random.integers(0, size, 300)})
    labels = pd.Series(random.choice(["a", "b", None], 300, p=[0.6, 0.35, 0.05]))
    splitter = Splitter.of_frame(frame, "g" if grouped else None, "t" if timed else None)
    folds = splitter.folds(labels, 3, seed)[0]
    assert sum(fold.test.astype(int) for fold in folds).max() == 1
    for split in (*folds, splitter.hold_out(labels, 0.3, seed)[0]):
        train, test = frame[split.train], frame[split.test]
        assert labels[split.test].notna().all()
        assert not (split.train & split.test).any()
        assert not grouped or {*train["g"]}.isdisjoint(test["g"])
        assert not timed or train["t"].max() < test["t"].min()


def test_without_a_group_or_a_time_the_splits_are_stratified():
    labels = panel()["y"]
    assert (Splitter().hold_out(labels, 0.2, 3)[0].test == hold_out(labels, 0.2, 3)).all()
    found = [split.test for split in Splitter().folds(labels, 4, 3)[0]]
    assert np.array_equal(found, stratified_folds(labels, 4, 3))


@pytest.mark.parametrize("groups", [100, 8000])
def test_groups_keep_a_rare_class_balanced(groups):
    who = np.random.default_rng(0).integers(0, groups, 20_000)
    labels, splitter = pd.Series(who % 10 == 0), Splitter(group="who", groups=who)
    for split in (*splitter.folds(labels, 5, 0)[0], splitter.hold_out(labels, 0.2, 0)[0]):
        assert split.test.mean() == pytest.approx(0.2, abs=0.015)
        assert labels[split.test].mean() == pytest.approx(labels.mean(), abs=0.015)
    assert (splitter.hold_out(labels, 0.2, 1)[0].test != split.test).any()


def test_a_class_in_two_groups_is_on_both_sides():
    who = np.arange(200) // 10
    split = Splitter(group="who", groups=who).hold_out(pd.Series(who < 2), 0.1, 0)[0]
    assert (who[split.test] < 2).sum() == 10


def test_a_group_exposes_rules_that_only_recognise_it():
    frame = panel().drop(columns="month")
    options = {"method": "tree", "folds": 3, "use": "x"}
    plain = ruleforge.compare(frame, "y", ignore="who", **options).to_dict()[1]
    honest = ruleforge.compare(frame, "y", group="who", **options).to_dict()[1]
    assert honest["accuracy"] < 0.7 < 0.9 < plain["accuracy"]


def test_learn_holds_out_the_latest_rows_and_says_which(cli):
    frame = panel()
    frame.to_csv("d.csv", index=False)
    result, late = (
        cli("learn d.csv --target y --method oner --time MONTH"),
        frame["month"] > "2026-06",
    )
    assert f"Held out the latest {late.sum()} rows: 2026-07 to 2026-08 in month." in result.err
    assert "AUC on held-out rows" in result.err
    assert result.out == str(ruleforge.learn(frame, "y", "oner", time="month"))
    early = ruleforge.learn(frame[~late], "y", "oner", ignore="month")
    assert result.out.partition("ruleforge 1")[2] == str(early).partition("ruleforge 1")[2]


def test_the_columns_are_tested_only_if_used(cli):
    panel().drop(columns="x").to_csv("d.csv", index=False)
    line = "learn d.csv --target y --method oner --group who --time month"
    assert "who:" not in cli(line).out.partition("ruleforge 1")[2]
    assert "if who" in cli(f"{line} --use who").out


def test_a_file_keeps_its_times_of_day(cli):
    rows = [f"13/01/2026 {hour}:00,{hour % 2},{'ab'[hour % 2]}" for hour in range(20)]
    Path("d.csv").write_text("\n".join(["at,x,y", *rows, ",1,b"]))
    said = cli("learn d.csv --target y --method oner --time at").err
    assert "latest 4 rows: 13/01/2026 16:00 to 13/01/2026 19:00 in at." in said
    assert "Left out 1 row with no at." in said


def test_weights_for_each_row_are_split_with_the_rows():
    frame = panel().assign(w=np.arange(600) % 3 + 1)
    named = ruleforge.learn(frame, "y", "oner", weights="w", group="who")
    listed = ruleforge.learn(frame, "y", "oner", weights=[*frame["w"]], group="who", ignore="w")
    figures = [[x for x in str(r).split("\n") if "held-out" in x] for r in (named, listed)]
    assert figures[0] == figures[1]
    assert "weighted" in figures[0][0]


def test_few_periods_give_fewer_folds(cli):
    frame = panel()
    frame.loc[frame["month"] == "2026-01", "y"] = "no"
    frame.loc[:2, "who"] = None
    frame.to_csv("d.csv", index=False)
    result = cli("compare d.csv --target y --method oner --time month --group who --json")
    assert len(json.loads(result.out)) == 2
    assert "Means of 6 folds" in result.err
    assert "month has 8 different values, which allow 7 folds" in result.err
    assert 'Skipped 1 fold where every row to learn from has the class "no"' in result.err
    assert "Took each of 3 rows with no who as a group of its own" in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn --group whom", "no column whom (did you mean who?)"),
        ("learn --group y", "y is the target"),
        ("compare --group y", "y is the target"),
        ("learn --group same", "same has 1 group, too few"),
        ("learn --time same", "same has 1 different time, too few"),
        ("learn --time none", "none has 0 different times"),
        ("compare --group month", "month has 8 groups, too few for 10 folds"),
        ("learn --time late", 'every row to learn from has the class "no"'),
        ("learn --time word", 'row 1 (line 2): word is "soon"'),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(cli, line, message):
    frame = panel().assign(same=1, none=None, word="soon", late=lambda f: (f["y"] == "yes") * 1)
    frame.to_csv("d.csv", index=False)
    result = cli(f"{line} d.csv --target y --method oner")
    assert result.status
    assert message in result.err


def test_a_class_that_is_not_held_out_is_named():
    frame = pd.DataFrame({"t": range(20), "x": [0, 1] * 10, "y": [*"ab" * 8, *"aaaa"]})
    assert 'No held-out row has the class "b".' in str(
        ruleforge.learn(frame, "y", "oner", time="t")
    )

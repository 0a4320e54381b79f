"""The drift of inputs, outcomes and rules between two tables."""

import json
from math import log
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ruleforge
from ruleforge.evaluation import drift_counts
from ruleforge.frames import partitioned

TEXT = """
inputs { id: number  debt (missing -1): number  fee: number  shop: text  applied: date  k: number
  region (closed): "north" | "south" | "isle" }
decide points by sum {
  rule base: if true then 410
  rule indebted: if debt > 43 then 95
  rule local: if region = "north" or shop = "s1" then 12
  rule odd: if fee > 5000 or k < 0 or applied >= date("2027-01-01") then 1
}
decide class: "no" | "yes" by first {
  rule flag: if points >= 500 then "yes"
  otherwise: "no"
}
"""
RULES = ruleforge.loads(TEXT)


def table(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + seed * rows,
            "debt": np.where(random.random(rows) < 0.02, np.nan, random.normal(40, 8, rows)),
            "fee": np.where(random.random(rows) < 0.9, 0, random.lognormal(3, 1, rows)),
            "shop": [f"s{n}" for n in random.zipf(1.2, rows)],
            "applied": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(rows) % 90, "D"),
            "k": 5,
            "region": random.choice(["north", "south", "isle"], rows, p=[0.6, 0.39, 0.01]),
        }
    )


OLD, NEW = table(), table(seed=1)


def test_the_index_is_the_usual_sum_over_deciles():
    rules = ruleforge.loads("decide y by first { rule r: if x * 2 > 0 then 1 }")
    old, new = np.arange(1000.0), np.random.default_rng(0).normal(600, 300, 500)
    counts = np.histogram(new, [-np.inf, *np.arange(99, 900, 100), np.inf])[0]
    found = ruleforge.drift(rules, pd.DataFrame({"x": old}), pd.DataFrame({"x": new}))
    assert found.inputs["x"]["psi"] == pytest.approx(
        sum((n / 500 - 0.1) * log(n / 50) for n in counts)
    )


def test_a_table_does_not_drift_from_itself():
    assert not ruleforge.drift(RULES, OLD, OLD, limit=0).to_frame()["psi"].any()


@pytest.mark.parametrize(
    ("name", "change", "moved"),
    [
        ("debt", lambda c: c + 15, "median 39.79 → 54.97"),
        ("debt", lambda c: c * 100, "(× 100)"),
        ("debt", lambda c: c.mask(c.index % 3 == 0, -1), "missing 3% → 35%"),
        ("debt", lambda c: None, "missing 3% → 100%"),
        ("debt", lambda c: c.astype(str) + "%", "unreadable 0% →"),
        ("debt", lambda c: c.mask(c.between(41, 43), 43.01), "> 43"),
        ("fee", lambda c: c * 100, "> "),
        ("k", lambda c: 4, "median 5 → 4"),
        ("k", lambda c: 6, "median 5 → 6"),
        ("region", lambda c: c.replace("south", "South"), 'unseen values 0% → 36% ("South")'),
        ("shop", lambda c: c.str.upper(), "unseen values"),
        ("applied", lambda c: c + pd.Timedelta(days=330), ">= 2027-01-01: 0% →"),
    ],
)
def test_what_moved_comes_first_and_is_said(name, change, moved):
    found = ruleforge.drift(RULES, OLD, NEW.assign(**{name: change(NEW[name])}, id=OLD["id"]))
    assert next(iter(found.inputs)) == name
    assert moved in found.inputs[name]["moved"]
    assert [key for key, entry in found.inputs.items() if entry["drifted"]] == [name]


def test_later_dates_new_names_and_unread_columns_are_no_drift():
    old = OLD.assign(shop=OLD["id"].astype(str))
    new = NEW.assign(shop=NEW["id"].astype(str), applied=NEW["applied"] + pd.Timedelta(days=90))
    found = ruleforge.drift(RULES, old, new)
    assert not found.drifted
    assert found.inputs["shop"]["psi"] == 0
    assert found.inputs["applied"]["moved"].endswith("(dates move on)")
    assert found.inputs["id"]["moved"].endswith("(no rule reads it)")
    assert "id" not in ruleforge.drift(RULES, old, new.drop(columns="id")).inputs


@pytest.mark.parametrize(("old", "new"), [(1, 1), (30, 30), (2000, 15), (15, 500)])
def test_sampling_alone_is_no_drift(old, new):
    for seed in range(8):
        found = ruleforge.drift(RULES, table(old, 2 * seed), table(new, 2 * seed + 1))
        assert (found.drifted, found.too_few_rows) == (False, True)
    assert "too few rows" in str(found)


def test_a_gross_change_shows_in_few_rows():
    assert ruleforge.drift(RULES, OLD[:40], NEW[:40].assign(debt=None)).inputs["debt"]["drifted"]


def test_outcomes_and_rules():
    new = NEW.assign(debt=NEW["debt"] + 10)
    found, shares = ruleforge.drift(RULES, OLD, new), [(t["debt"] > 43).mean() for t in (OLD, new)]
    assert [found.rules["indebted"][key] for key in ("old", "new")] == shares
    changes = [abs(entry["change"]) for entry in found.rules.values()]
    assert changes == pytest.approx(sorted(changes, reverse=True))
    assert found.outcomes["class"]["psi"] == pytest.approx(found.rules["flag"]["psi"])
    assert found.outcomes["points"]["drifted"]
    assert [*ruleforge.drift(RULES, OLD, new, decision="points").outcomes] == ["points"]


def test_refused_rows_are_an_outcome():
    found = ruleforge.drift(RULES, OLD, NEW.assign(region=["east", "north"] * 1000))
    assert found.refused == {"old": 0, "new": 1000}
    assert "refused 0% → 50%" in found.outcomes["class"]["moved"]
    assert "1,000 rows of the new table could not be decided" in found.warnings[0]


def test_lists_presence_and_rules_of_one_name():
    rules = ruleforge.loads(
        'decide why by collect { rule r: if a.b > 1 then "big"'
        '  rule s: if c is missing then "gap" }'
        "decide n by first { rule r: if length(why) > 1 then 1  otherwise: 0 }"
    )
    old, new = [{"a": {"b": 0}, "c": "x"}] * 50, [{"a": {"b": 2}, "c": None}] * 50
    found = ruleforge.drift(rules, old, new)
    assert {*found.rules} == {"why.r", "s", "n.r", "otherwise"}
    assert found.inputs["c"]["moved"] == "missing 0% → 100%"
    assert found.outcomes["why"]["drifted"]


def test_a_sample_of_a_long_table_gives_the_same_in_any_batches(monkeypatch):
    monkeypatch.setattr(drift_counts, "_SAMPLE_ROWS", 500)
    whole = ruleforge.drift(RULES, OLD, NEW)
    monkeypatch.setattr(partitioned, "_MOST_ROWS", 300)
    assert ruleforge.drift(RULES, OLD, NEW).to_dict() == whole.to_dict()
    assert not whole.drifted


def test_the_command_reads_files_and_is_strict_past_the_limit(cli):
    old, new = OLD.round({"debt": 2, "fee": 2}), NEW.assign(debt=NEW["debt"] + 6)
    new = new.round({"debt": 2, "fee": 2})
    Path("r.rules").write_text(TEXT)
    old.to_csv("old.csv", index=False)
    new.rename(columns=str.upper).to_csv("new.csv", index=False, sep=";", decimal=",")
    line = "drift r.rules old.csv new.csv"
    result = cli(f"{line} --json")
    assert (result.status, json.loads(result.out)) == (
        0,
        ruleforge.drift(RULES, old, new).to_dict(),
    )
    assert cli(f"{line} --strict").status == 1
    assert cli(f"{line} --strict --limit 2").status == 0
    assert cli(f"{line} --limit nan").status == 2


def test_a_table_that_cannot_be_compared_is_named():
    with pytest.raises(ruleforge.DataError, match="the new table has no column debt"):
        ruleforge.drift(RULES, OLD, NEW.drop(columns="debt"))
    with pytest.raises(ruleforge.DataError, match="the old table has no rows"):
        ruleforge.drift(RULES, OLD[:0], NEW)


@pytest.mark.parametrize("values", [": 0 | 1", ""])
@pytest.mark.parametrize(
    ("rows", "alerts", "factors"),
    [(5000, 200, [2]), (5000, 40, [0.4]), (5000, 130, []), (200, 8, [])],
)
def test_a_rare_outcome_that_changes_by_a_large_factor_is_named(values, rows, alerts, factors):
    rules = ruleforge.loads(f"decide y{values} by first {{ rule r: if x then 1 otherwise: 0 }}")
    old, new = (pd.DataFrame({"x": np.arange(rows) < n}) for n in (rows // 50, alerts))
    found = ruleforge.drift(rules, old, new)
    shifts = found.to_dict()["outcomes"]["y"]["shifts"]
    assert [each["factor"] for each in shifts] == pytest.approx(factors)
    assert str(found).split("\n")[-1].startswith("The share of y that is 1 ") == bool(factors)
    assert not found.drifted

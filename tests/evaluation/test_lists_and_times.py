"""`score`, `diff` and `drift` on rules with lists, times, formulas and `missing`."""

import json
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import ruleforge

TEXT = """inputs {
  items: [{ price: number  marks: [text] }]
  tags: [text]
  ordered: timestamp
  slot: time
  notes: [text]
}
decide total = sum(i.price for i in items)
decide offer: "big" | "late" by first {
  rule big: if total > 60 and "vip" in tags then "big" with off = 5
  rule late: if slot >= time("18:00") and ordered > timestamp("2026-01-03T00:00:00Z") then "late"
  otherwise: missing
}
decide size = if offer.off > 0 then "large" else if total > 30 then "medium" else missing
decide dear = [i for i in items if i.price > 30]
decide due = max(ordered, timestamp("2026-01-02T00:00:00Z"))
"""
OLD = ruleforge.loads(TEXT)
NEW = ruleforge.loads(TEXT.replace("> 30", "> 35").replace("01-02T", "01-04T"))


def orders(count=400, seed=0, scale=1, days=0):
    random, start = np.random.default_rng(seed), datetime(2026, 1, 1, tzinfo=UTC)
    return [
        {
            "items": [
                {"price": float(price * scale), "marks": ["new"] * (price % 2)}
                for price in random.integers(1, 50, number % 4).tolist()
            ],
            "tags": [None, [], ["vip"], ["vip", "staff"]][random.integers(4)],
            "ordered": start + timedelta(days + random.random() * 30),
            "slot": time(int(random.integers(24)), 30),
            "notes": ["gift"] * scale,
            "offer": ["big", "late"][number % 2],
            "returned": bool(number % 4 == 3),
        }
        for number in range(count)
    ]


def tables(records):
    with dask.config.set({"dataframe.convert-string": False}):
        split = dd.from_pandas(pd.DataFrame(records), npartitions=2)
    return pd.DataFrame(records), pl.LazyFrame(records), split


def save(name, records):
    Path(name).write_text("".join(json.dumps(each, default=str) + "\n" for each in records))


def test_score_agrees_with_each_record(cli):
    records = orders()
    right = [OLD.decide(each, "offer").value == each["offer"] for each in records]
    for table in (records, *tables(records)):
        assert ruleforge.score(OLD, table).accuracy == np.mean(right)
        listed = ruleforge.score(OLD, table, wrong=True).to_dict()["listed"]
        assert [row["record"]["items"] for row in listed] == [
            each["items"] for each, is_right in zip(records, right, strict=True) if not is_right
        ]
        assert ruleforge.score(OLD, table, decision="total", target="returned").auc > 0.7
        sizes = ruleforge.score(OLD, table, decision="size", target="returned").outcomes
        assert [*sizes] == ["large", "medium", "(missing)"]
    OLD.save("shop.rules")
    save("orders.jsonl", records)
    assert json.loads(cli("score shop.rules orders.jsonl --json").out)["accuracy"] == np.mean(right)
    assert '"price"' in cli("score shop.rules orders.jsonl --wrong").out
    assert "tags holds lists" in cli("score shop.rules orders.jsonl --by tags").err
    assert "(list)" in cli("score shop.rules orders.jsonl --target tags --decision offer").err
    assert "dear gives a list" in cli("score shop.rules orders.jsonl --decision dear").err


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"decision": "dear", "target": "offer"}, "dear gives a list, which no label"),
        ({"decision": "offer", "target": "tags"}, "tags holds lists, which cannot be labels"),
        ({"decision": "offer", "by": "items"}, "items holds lists, which cannot be groups"),
    ],
)
def test_a_list_is_no_label_or_group(asked, message):
    for table in tables(orders(20)):
        with pytest.raises(ruleforge.RuleforgeError, match=message):
            ruleforge.score(OLD, table, **asked)
        with pytest.raises(ruleforge.RuleforgeError, match=message):
            ruleforge.diff(OLD, NEW, table, **asked)


@pytest.mark.parametrize("name", ["size", "dear", "due"])
def test_diff_counts_the_records_that_change(name):
    records = orders(100)
    pairs = [[rules.decide(each, name).value for rules in (OLD, NEW)] for each in records]
    for table in tables(records):
        found = ruleforge.diff(OLD, NEW, table, decision=name, budget=0.05)
        assert f" in {sum(old != new for old, new in pairs)} of 100 rows" in str(found)
        json.dumps(found.to_dict())


def test_drift_sees_lengths_items_and_times(cli):
    old = orders()
    assert not ruleforge.drift(OLD, old, orders(seed=1)).drifted
    new = [each | {"slot": time(20)} for each in orders(seed=1, scale=10, days=0)]
    found = ruleforge.drift(OLD, old, new)
    assert {name for name, each in found.inputs.items() if each["drifted"]} == {
        "items[].price",
        "slot",
    }
    assert found.inputs["notes"]["moved"] == "median 1 item → 10 items (no rule reads it)"
    assert "20:00:00" in found.inputs["slot"]["moved"]
    assert {"items", "items[].marks", "items[].marks[]", "tags[]"} < found.inputs.keys()
    assert found.outcomes["total"]["drifted"]
    for pair in zip(tables(old), tables(new), strict=True):
        assert ruleforge.drift(OLD, *pair).to_dict() == found.to_dict()
    OLD.save("shop.rules")
    save("old.jsonl", old)
    save("new.jsonl", new)
    assert json.loads(cli("drift shop.rules old.jsonl new.jsonl --json").out) == found.to_dict()
    later = ruleforge.drift(OLD, orders(days=5), orders(seed=1, days=40)).inputs["ordered"]
    assert (later["drifted"], later["moved"].endswith("Z (dates move on)")) == (False, True)

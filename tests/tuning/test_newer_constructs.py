"""`tune` and `report` with lists, times, formulas, functions and included files."""

import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ruleforge

INPUTS = (
    "inputs { at: timestamp  opens: time  x: number  items: [{ price: number  qty: number }] }\n"
)
START = datetime(2026, 5, 1, tzinfo=UTC)


def orders(truth):
    random, rows = np.random.default_rng(0), []
    for _ in range(400):
        at = START + timedelta(minutes=int(random.integers(20 * 24 * 60)))
        prices = random.integers(1, 60, random.integers(0, 4)).tolist()
        items = [{"price": price, "qty": price % 2} for price in prices]
        row = {"at": at, "opens": at.time(), "x": int(random.integers(100)), "items": items}
        rows.append(row | {"d": "yes" if truth(row) else "no"})
    return pd.DataFrame(rows)


def prices(row):
    return [item["price"] for item in row["items"]]


def rule(condition, default='"no"'):
    return (
        f'decide d by first {{\n  rule r: if {condition} then "yes"\n  otherwise: {default}\n}}\n'
    )


CUTS = [
    ("hour(at) >= 12", "hour(at) >= 18", lambda r: r["at"].hour >= 18),
    ('opens >= time("12:00")', 'opens >= time("18:00")', lambda r: r["at"].hour >= 18),
    (
        'at < timestamp("2026-05-12T00:00:00+02:00")',
        'at < timestamp("2026-05-05T00:00:00+02:00")',
        lambda r: r["at"] < START + timedelta(days=4, hours=-2),
    ),
    ("sum(i.price for i in items) >= 50", ">= 80", lambda r: sum(prices(r)) >= 80),
    ("any(i.price > 20 for i in items)", "> 50", lambda r: any(p > 50 for p in prices(r))),
    (
        "any(i.qty > 0 and 30 > i.price for i in items)",
        "10 > i.price",
        lambda r: any(p < 10 and p % 2 for p in prices(r)),
    ),
    ("not all(i.price <= 20 for i in items)", "<= 50", lambda r: any(p > 50 for p in prices(r))),
    ("over(x, 40)", "over(x, 80)", lambda r: r["x"] > 80),
]


@pytest.mark.parametrize(("written", "moved", "truth"), CUTS, ids=[cut[0] for cut in CUTS])
@pytest.mark.parametrize("goal", ["accuracy", "rate", "formula"])
def test_a_threshold_moves_to_where_the_labels_change(written, moved, truth, goal):
    frame, text = orders(truth), rule(written)
    if goal == "formula":
        text = f'decide d = if {written} then "yes" else "no"\n'
    rules = ruleforge.loads(f"{INPUTS}function over(a, b) = a > b\n{text}")
    asked = {"alert_rate": (frame["d"] == "yes").mean()} if goal == "rate" else {"thresholds": True}
    tuned = ruleforge.tune(rules, frame, positive="yes", **asked).rules
    assert (tuned.apply(frame)["d"] == frame["d"]).mean() > 0.98
    assert goal == "rate" or moved in str(tuned)


@pytest.mark.parametrize(
    ("function", "call"),
    [
        ("function f(a) = a > 40 and a > 1", "f(x)"),
        ("function f(a, b) = a > b and a + 1 > b", "f(x, 40)"),
    ],
)
def test_nothing_that_a_function_shares_is_patched(function, call):
    rules = ruleforge.loads(f"{function}\n{rule(call)}")
    tuned = ruleforge.tune(rules, orders(lambda r: r["x"] > 80), thresholds=True, prune=True)
    assert function in str(tuned.rules)
    assert f"if {call} then" in str(tuned.rules) or "rule r" not in str(tuned.rules)


def test_a_useless_test_in_a_loop_is_dropped():
    frame = orders(lambda r: any(p > 50 for p in prices(r)))
    rules = ruleforge.loads(INPUTS + rule("any(i.price > 50 for i in items if i.qty = 1 or true)"))
    assert "i.qty" not in str(ruleforge.tune(rules, frame, prune=True).rules).split("decide")[1]


@pytest.mark.parametrize("inputs", [INPUTS, ""])
def test_rules_are_added_beside_missing_results_and_lists(inputs):
    frame = orders(lambda r: r["x"] > 80)
    text = inputs + rule("x > 80 and count(i.price > 0 for i in items) >= 0", "missing")
    tuned = ruleforge.tune(ruleforge.loads(text), frame, thresholds=True, extend=True).rules
    assert (tuned.apply(frame)["d"] == frame["d"]).mean() > 0.98


@pytest.mark.parametrize("milder", ["", 'else if x > 90 then "look"'])
def test_a_default_of_missing_passes_a_row(milder):
    rules = ruleforge.loads(f'decide d = if x > 95 then "stop" {milder} else missing')
    tuned = ruleforge.tune(rules, frame := orders(lambda r: r["x"] > 80), alert_rate=0.2)
    assert tuned.rules.apply(frame)["d"].notna().mean() == pytest.approx(0.2, abs=0.015)


def test_a_new_rule_may_test_a_let_over_a_list():
    frame = orders(lambda r: sum(prices(r)) >= 80)
    text = f"{INPUTS}let total = sum(i.price for i in items)\n{rule('x > 200')}"
    assert "learned1" in (
        tuned := str(ruleforge.tune(ruleforge.loads(text), frame, extend=True).rules)
    )
    assert re.search(r"if total >=? (79|80)", tuned)


def test_a_list_is_not_tuned():
    rules = ruleforge.loads(INPUTS + "decide d = [i.price for i in items]")
    with pytest.raises(ruleforge.UsageError, match="gives a list"):
        ruleforge.tune(rules, orders(lambda r: r["x"] > 80))


def test_a_formula_takes_no_new_rule():
    rules = ruleforge.loads('decide d = if x > 40 then "yes" else "no"')
    tuned = ruleforge.tune(rules, orders(lambda r: r["x"] > 80), extend=True, prune=True)
    assert tuned.rules == rules
    assert "it is a formula" in str(tuned)


SHARED = """\
# Shared.
let late = hour(at) >= 3
function half(n) = n / 2
decide base by first { rule b: if x > 5 then 1 with bonus = 0  rule c: if x > 9 then 2 }
"""
MAIN = f"""\
INCLUDE 'lib/shared.rules'  # Ours.

{rule("late and half(x) + coalesce(base.bonus, 0) > 10")}
include "lib/shared.rules"
""".replace("'", '"')


@pytest.fixture
def shop(cli):
    Path("lib").mkdir()
    Path("lib/shared.rules").write_text(SHARED)
    Path("main.rules").write_text(MAIN)
    frame = orders(lambda r: r["x"] > 60 and r["at"].hour >= 6)
    frame.drop(columns="items").to_csv("orders.csv", index=False)
    return frame


def test_tuning_in_place_keeps_the_includes(cli, shop):
    printed = json.loads(cli("tune main.rules orders.csv --thresholds --json").out)
    assert cli("tune main.rules orders.csv --thresholds --write").status == 0
    text = Path("main.rules").read_text()
    assert text == printed["text"]
    assert re.sub(r" \(conf.*?\)", "", text) == MAIN.replace("> 10", "> 30")
    assert Path("lib/shared.rules").read_text() == SHARED
    assert any(note.startswith("Did not tune late") for note in printed["notes"])
    assert cli("tune main.rules orders.csv -o lib/shared.rules --force").status == 2


def test_a_formatted_file_stays_so_when_python_saves_it(cli, shop):
    cli("fmt main.rules")
    ruleforge.tune(ruleforge.load("main.rules"), shop, thresholds=True).rules.save("main.rules")
    assert "Shared" not in Path("main.rules").read_text()
    assert "> 30" in Path("main.rules").read_text()
    assert cli("fmt --check main.rules").status == 0


def test_an_included_decision_counts_as_locked(cli, shop):
    Path("top.rules").write_text('include "main.rules"\n')
    result = cli("tune top.rules orders.csv --thresholds --prune --extend --write")
    assert "d is in the included file main.rules" in result.out
    assert Path("top.rules").read_text() == 'include "main.rules"\n'
    assert Path("main.rules").read_text() == MAIN


def shown(report):
    return unescape(re.sub("<[^>]*>", "", str(report)))


def test_a_report_shows_functions_and_names_the_file_of_a_finding(shop):
    page = shown(ruleforge.report(ruleforge.load("main.rules"), shop, decision="d"))
    assert page.count("function half(n) = n / 2") == 2
    assert "line 4 of shared.rules" in page


def test_a_report_on_a_formula_over_lists():
    text = 'decide d = if any(i.price > 50 for i in items) then "yes"'
    text += ' else if x > 9 then "no" else missing'
    frame = orders(lambda r: any(p > 50 for p in prices(r)))
    report = ruleforge.report(ruleforge.loads(INPUTS + text), frame)
    assert shown(report).count(text) == 2
    assert [column["name"] for column in report.to_dict()["columns"]] == ["x", "items"]

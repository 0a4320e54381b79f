"""What a scorecard needs of the engine: `exp`, a confidence that names a let, and reasons."""

import json
import math
from pathlib import Path
from random import Random

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import ruleforge
from ruleforge.language.printer import print_file
from tests.exporters.cases import expected
from tests.generate import Generator

CARD = """
decide points by sum {
  rule base: if true then 450
  rule r1: if late > 0 then 20
  rule r2: if debt > 40 then 45 with reason = "High debt"
  rule r3: if years >= 5 then -30
  rule r4: if debt is missing then 20
}
let risk = 1 / (1 + exp((500 - points) / 20 * ln(2)))
let safety = 1 - risk
decide bad: "no" | "yes" by first {
  rule flag (confidence risk): if points >= 470 then "yes"
  otherwise (confidence safety): "no"
}
"""
ROWS = pd.DataFrame(
    {"late": [2, 0, 1, 0], "debt": [50, 10, None, 10], "years": [9, 9, 1, 1]}, index=[7, 5, 3, 1]
)


def risks(*points):
    return pytest.approx([1 / (1 + 2 ** ((500 - each) / 20)) for each in points])


def test_probabilities_follow_the_points_and_not_the_cut_off():
    for text in (CARD, CARD.replace(">= 470", ">= 600"), CARD.replace(">= 470", ">= 0")):
        table = ruleforge.loads(text).probabilities(ROWS, "bad")
        assert table["yes"].tolist() == risks(485, 420, 490, 450)
        assert table.sum(axis=1).tolist() == pytest.approx([1] * 4)
    edited = ruleforge.loads(CARD.replace("then 45 ", "then 65 "))
    assert edited.probabilities(ROWS)["yes"].tolist() == risks(505, 420, 490, 450)


@pytest.mark.parametrize(("x", "confidence"), [(0.25, 0.25), (7, 1), (-1, 0), (None, None)])
def test_a_computed_confidence_is_clipped(x, confidence):
    rules = ruleforge.loads("let p = x * 1 decide d by first { otherwise (confidence p): 1 }")
    assert rules.decide({"x": x}).confidence == confidence


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("by vote { rule r (confidence p): if true then 1 }", "under `vote`"),
        ("by first { group g by first { otherwise (confidence p): 1 } }", "in a group"),
        ("by first { rule r (confidence t): if true then 1 }", "a confidence is a number"),
        ("by first { rule r (confidence q): if true then 1 }", "unknown name q"),
        ("by first { rule r (confidence d): if true then 1 }", "depends on itself"),
        ("by first { rule r (locked p): if true then 1 }", "separated by commas"),
        ("by first { rule r (weight p): if true then 1 }", "cannot be followed by a name"),
    ],
)
def test_a_let_stands_only_for_a_confidence_that_decides_nothing(body, message):
    with pytest.raises(ruleforge.RulesError, match=message):
        ruleforge.loads(f"inputs {{ p: number t: text }} decide d {body}")


@given(st.lists(st.floats() | st.floats(-760, 760), min_size=1))
def test_exp_and_ln_agree_to_the_last_bit_on_records_and_tables(numbers):
    rules = ruleforge.loads("decide d by first { otherwise: exp(x) with back = ln(x) }")
    table = rules.apply(pd.DataFrame({"x": numbers}))[["d", "d_back"]].astype(float)
    for x, power, logarithm in zip(numbers, table["d"], table["d_back"], strict=True):
        outcome = expected(rules, {"x": x}, "d")
        assert outcome.value == (None if math.isnan(power) else power)
        assert outcome.extras["back"] == (None if math.isnan(logarithm) else logarithm)
        assert outcome.extras["back"] == (math.log(x) if x > 0 else None)


def listed(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def test_reasons_are_ordered_by_points_and_count_a_missed_deduction():
    rules = ruleforge.loads(CARD)
    table = rules.reasons(ROWS, top=2)
    assert table.index.equals(ROWS.index)
    assert listed(table) == [
        ["High debt", 45, "late", 20],
        [None] * 4,
        ["years", 30, "late", 20],
        ["years", 30, None, None],
    ]
    assert listed(rules.reasons(ROWS, "bad", top=2, lowest=True))[1] == ["years", -30, "late", -20]
    told = str(rules.explain(ROWS.loc[7].to_dict()))
    assert "Reasons: High debt +45; late +20." in told
    assert told.index("r2: gives 45") < told.index("r1: gives 20") < told.index("r3: gives -30")


def test_steps_of_one_input_add_up_and_bands_do_not():
    rules = ruleforge.loads("""decide p by sum {
      rule a: if tenure <= 10 then 15   rule b: if tenure <= 26 then 23
      rule c: if plan = "monthly" then 24
      rule d: if 25 <= age < 40 then -5   rule e: if age >= 40 then -15 }""")
    rows = [{"tenure": 3, "plan": "monthly", "age": age} for age in (30, 50)]
    assert listed(rules.reasons(rows)) == [
        ["tenure", 38, "plan", 24, "age", 10],
        ["tenure", 38, "plan", 24, None, None],
    ]


class Sums(Generator):
    STRATEGIES = ("sum",)


@given(st.integers(0, 2**32))
def test_a_table_has_the_reasons_that_explain_gives(seed):
    made = Sums(Random(seed))
    rules, record = ruleforge.loads(print_file(made.file)), made.record()
    name = next(name for name, d in rules._program.decisions.items() if d.strategy.adds)
    assume(getattr(expected(rules, record, name), "value", None) is not None)
    told = rules.explain(record, name, counterfactual=False).to_dict()[name]["reasons"]
    wanted = [cell for each in told[:3] for cell in (each["reason"], float(each["points"]))]
    found = [cell for cell in listed(rules.reasons([record], name))[0] if cell is not None]
    assert found == pytest.approx(wanted)


def test_reasons_need_one_sum():
    with pytest.raises(ruleforge.UsageError, match="there is none"):
        ruleforge.loads("decide d by first { rule r: if late > 0 then 1 }").reasons(ROWS)
    with pytest.raises(ruleforge.UsageError, match="points or fee"):
        ruleforge.loads(CARD + "decide fee by sum { rule r: if true then 1 }").reasons(ROWS)
    with pytest.raises(ruleforge.UsageError, match="from 1 to 100, not 0"):
        ruleforge.loads(CARD).reasons(ROWS, top=0)
    assert ruleforge.loads(CARD).reasons(ROWS[:0]).shape == (0, 6)


def test_run_adds_reasons_but_none_to_a_refused_row(cli):
    Path("card.rules").write_text(CARD)
    Path("rows.csv").write_text("late,debt,years,reason_1\n2,50,9,mine\n2,much,9,\n")
    result = cli("run card.rules rows.csv --reasons 1 --keep-going --to jsonl")
    good, bad = map(json.loads, result.out.splitlines())
    assert (good["reason_1"], good["reason_1_2"], good["reason_1_points"]) == (
        "mine",
        "High debt",
        45,
    )
    assert (bad["reason_1_2"], bad["reason_1_points"]) == (None, None)
    assert "debt must be a number" in bad["error"]

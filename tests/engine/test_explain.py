import pytest

import ruleforge


def details(text, record):
    told = ruleforge.loads(text).explain(record).to_dict()["d"]
    return {rule["rule"]: rule for rule in told["details"]}


def test_failed_and_undecided_rules_show_the_test_at_fault():
    rules = ruleforge.loads("""decide d by first {
      rule rich: if income > 3000 and age >= 18 then "a"
      rule safe: if debt < 100 and age >= 18 then "b"
      rule adult: if age >= 18 then "c"
      rule anyone: if age > 0 then "d"
    }""")
    assert str(rules.explain({"income": 2950, "age": 30})).splitlines() == [
        'd = "c" (confidence 1)',
        "  Why: of the 2 that fired, adult comes first.",
        "  Decided by:",
        '    adult: gives "c"',
        "           age is 30, needs >= 18",
        "  Fired, but lost:",
        '    anyone: gives "d", but adult comes first',
        "            age is 30, needs > 0",
        "  Left undecided by a missing value:",
        "    safe: debt is missing, needs < 100",
        "  Did not fire:",
        "    rich: income is 2,950, needs > 3,000",
        "  Missing: debt",
        '  It would be "a" by rich if income were 3,001 (not 2,950).',
    ]


@pytest.mark.parametrize(
    ("strategy", "winner", "why_a_lost"),
    [
        ("first", "b (priority 1): if x > 0", "b has a higher priority"),
        ("specific", "b: if 0 < x < 9", "has 1 test to b's 2"),
        ("best", "b (weight 2): if x > 0", "scores 1 to b's 2"),
        ("vote", "b (weight 2): if x > 0", "2 has a higher total"),
        ("max", "b: if x > 0", "b gives 2"),
    ],
)
def test_why_the_winner_beat_another(strategy, winner, why_a_lost):
    text = f"decide d by {strategy} {{ rule a: if x > 0 then 1  rule {winner} then 2 }}"
    told = details(text, {"x": 1})
    assert (told["a"]["status"], told["b"]["status"]) == ("lost", "won")
    assert told["a"]["why"].endswith(f"but {why_a_lost}")


@pytest.mark.parametrize(
    ("test", "items", "says"),
    [
        ("any(i.n > 1 for i in items)", [1, 5, 7], "for items[1], i.n is 5, needs > 1"),
        ("all(i.n > 1 for i in items)", [5, 0], "for items[1], i.n is 0, needs > 1"),
        ("any(i.n > 1 for i in items)", [0, None], "for items[1], i.n is missing, needs > 1"),
        ("any(i.n > 1 for i in items)", [0, 1], "i.n > 1 holds for no item of items (2 items"),
        ("any(i.n > 1 for i in items)", [], "items is empty"),
        ("sum(i.n for i in items) > 1", [1, None], "is missing without items[1].n"),
        ("big(items)", [9], "for items[0], i.n is 9, needs > 8"),
    ],
)
def test_it_names_the_item_that_settled_a_test(test, items, says):
    rules = ruleforge.loads(
        "function big(list) = any(i.n > 8 for i in list)\n"
        f"decide d by first {{ rule r: if {test} then 1 }}"
    )
    record = {"items": [{"n": n} for n in items]}
    assert says in str(rules.explain(record, counterfactual=False))


def test_a_formula_shows_its_case_and_its_values():
    rules = ruleforge.loads("decide fee = if net >= 50 then 0 else base + net * 0.1")
    assert str(rules.explain({"net": 20, "base": 3}, counterfactual=False)).splitlines() == [
        "fee = 5",
        "  Why: it is if net >= 50 then 0 else base + net * 0.1.",
        "    net is 20, needs >= 50",
        "    base is 3",
        "    net is 20",
    ]


SLOPES = """decide d (min 0) by sum {
  rule base: if true then 5000
  rule age: if true then -300 * years
  rule old: if years > 10 then 100 * (years - 10)
  rule strong: if power > 100 then 2 * (power - 100) + doors
  rule dented: if dents > 0 then -400
}"""


def test_a_slope_shows_what_it_is_computed_from():
    told = details(SLOPES, {"years": 12, "power": 150, "doors": 4, "dents": 0})
    assert told["age"]["tests"] == ["years is 12"]
    assert told["old"]["tests"] == ["years is 12, needs > 10"]
    assert told["strong"]["tests"] == ["power is 150, needs > 100", "doors is 4"]


def test_a_slope_counts_towards_the_reason_of_its_input():
    rules, record = ruleforge.loads(SLOPES), {"years": 12, "power": 150, "doors": 4, "dents": 0}
    reasons = rules.explain(record).to_dict()["d"]["reasons"]
    assert reasons == [{"reason": "power and doors", "points": 104}]
    assert rules.reasons([record], top=1, lowest=True).iloc[0].tolist() == ["years", -3400]


def test_a_sum_on_a_slope_has_a_counterfactual_only_at_its_limit():
    rules, record = ruleforge.loads(SLOPES), {"power": 90, "doors": 4, "dents": 0}
    assert "It would be" not in str(rules.explain(record | {"years": 12}))
    assert "It would be 200 if years were 19 (not 30)." in str(
        rules.explain(record | {"years": 30})
    )

import pandas as pd
import pytest

import ruleforge

OFFERS = """
inputs { member: bool  coupon: number }

decide off (min 2, max 30) by sum {
  rule loyal: if member then 10
  rule voucher: if coupon is not missing or member then coupon
}
"""
ROWS = pd.DataFrame({"member": [True, True, False, False, True], "coupon": [5, 25, None, -4, None]})


def test_the_value_stays_within_the_limits_unless_it_is_missing():
    rules = ruleforge.loads(OFFERS)
    assert [rules.decide(row).value for row in ROWS.to_dict("records")] == [15, 30, 2, 2, None]
    assert rules.apply(ROWS)["off"].fillna(-1).tolist() == [15, 30, 2, 2, -1]


def test_the_default_is_limited_too():
    rules = ruleforge.loads("decide n (max 3) by sum { rule r: if x > 9 then 1  otherwise: x }")
    assert [rules.decide({"x": x}).value for x in (2, 5, 10)] == [2, 3, 1]


@pytest.mark.parametrize(
    ("coupon", "words"), [(25, "35 is lowered to the max"), (-9, "1 is raised to the min")]
)
def test_an_explanation_gives_the_total(coupon, words):
    rules = ruleforge.loads(OFFERS)
    assert words in str(rules.explain({"member": True, "coupon": coupon}))
    assert "total" not in str(rules.explain({"member": True, "coupon": 1}))


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("(max 3) by first", "only a `sum` has a max"),
        ("(min 4, max 3) by sum", "min is above max"),
        ("(max) by sum", "max must be a number"),
        ("(max x) by sum", "max cannot be followed by a name"),
        ("(locked) by sum", "a decision has no attribute locked"),
    ],
)
def test_bad_limits_are_refused(head, message):
    with pytest.raises(ruleforge.RulesError, match=message):
        ruleforge.loads(f"decide n {head} {{ rule r: if x > 9 then 1 }}")


def test_diff_sees_a_changed_limit():
    old, new = (ruleforge.loads(OFFERS.replace("30", most)) for most in ("30", "31"))
    assert ruleforge.diff(old, old).equivalent
    assert ruleforge.diff(old, new).equivalent is False


def test_a_rule_has_only_the_effect_that_the_limits_leave():
    rows = pd.DataFrame({"member": True, "coupon": [25.0, 40.0], "off": [29.5, 31.5]})
    found = ruleforge.score(ruleforge.loads(OFFERS), rows, task="regression").to_dict()
    assert [rule["effect"] for rule in found["rules"]] == [2.5, 20]

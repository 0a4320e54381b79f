"""`check`, `diff` and `test` on lists, times, formulas, functions and included files."""

import json
from pathlib import Path

import pytest

import ruleforge
from tests.analysis.small_worlds import outcome

INPUTS = """inputs {
  x: number  y: number  s: text  t: timestamp  at: time  tags: ["vip" | "new"]
  items: [{ price: number  qty: number  kind: "toy" | "book" }]
}"""
OFFER = """decide offer by first {
  rule a: if x > 1 then 1 with off = 5  rule b: if y > 1 then 2  otherwise: 0
}"""
TOY = 'any(i.kind = "toy" and i.price > 50 for i in items)'


def checked(head, *conditions, strategy="first"):
    body = " ".join(f"rule r{n}: if {test} then {n}" for n, test in enumerate(conditions))
    rules = ruleforge.loads(f"{INPUTS} {head} decide d by {strategy} {{ {body} otherwise: -1 }}")
    return rules, ruleforge.check(rules, budget=60)


def said(*arguments):
    return [fault.message for fault in checked(*arguments)[1]]


@pytest.mark.parametrize(
    ("head", "condition"),
    [
        ("", "(if x > 1 then 5 else missing) = 5 and x < 0"),
        ("", "x in [y, 3] and x != y and x != 3"),
        ("", "x in []"),
        ("", "x not in [1, missing]"),
        ("", "coalesce(x, 0) = 1 and x is missing"),
        ("function big(n) = n > 9", "big(x) and x < 5"),
        ("decide f = x > 5", "f and x < 5"),
        (OFFER, "offer.off = 5 and offer = 2"),
        (OFFER, "offer.off is missing and x > 2"),
        ("", 'time("09:00") < at < time("09:00:00.000001")'),
        ("", 't > timestamp("2026-05-04T12:00+02:00") and t < timestamp("2026-05-04T10:00Z")'),
        ("", 'hour(t, "Europe/Berlin") > 23'),
        ("", f"{TOY} and length(items) = 0"),
        ("", f"{TOY} and items is missing"),
        ("", "count(i.qty > 1 for i in items) < 0"),
    ],
)
def test_a_contradiction(head, condition):
    assert said(head, condition) == ["r0 can never be true"]


def test_equal_loops_are_one_unknown_whatever_their_names():
    same = "any(is_toy(item.kind) and item.price > 50 for item in items) and x > 1"
    assert said('function is_toy(k) = k = "toy"', TOY, same) == ["r1 can never decide"]
    assert said("", TOY, TOY.replace("50", "40")) == []


@pytest.mark.parametrize(
    "condition",
    [
        TOY,
        "sum(i.price * i.qty for i in items) = 250 and length(items) >= 3",
        'count(i.kind = "book" for i in items) >= 2 and "new" in tags and "vip" in tags',
        'hour(t, "Asia/Tokyo") = 3 and weekday(t, "Asia/Tokyo") = 2',
        r'matches(s, "^[A-Z]{2}-\\d+$")',
    ],
)
def test_a_conflict_has_a_real_example(condition):
    rules, (fault,) = checked("", condition, "x > 1", strategy="unique")
    assert outcome(rules, json.loads(json.dumps(fault.example))) is ruleforge.ConflictError


def test_lints():
    head = "function f(a) = g(a)  function g(a) = a  function h(a) = a  function k(a) = h(a)"
    assert said(head, 'f(x) > 1 or any(i.kind = "toys" for i in items) or "vp" in tags') == [
        "no decision uses h",
        "no decision uses k",
        '"toys" is not one of the values of items[].kind',
        '"vp" is not one of the values of tags',
    ]


def compared(text, was, now):
    old, new = (ruleforge.loads(each) for each in (text, text.replace(was, now)))
    found = ruleforge.diff(old, new, budget=60).to_dict()
    for change in found["changes"]:
        before, after = (outcome(r, change["example"], change["decision"]) for r in (old, new))
        assert before != after
    return found


@pytest.mark.parametrize(
    ("text", "was", "now", "edit"),
    [
        (f"decide d = {TOY}", "> 50", "> 60", ("decision", "d")),
        ("function f(n) = round(n * 0.19, 2) decide d = x + f(x)", "19", "2", ("function", "f")),
        (f"{OFFER} decide d = y - coalesce(offer.off, 0)", "= 5", "= 6", ("rule", "a")),
        (f"decide d = {TOY}", "qty:", "qty (required):", ("input", "items[].qty")),
        (f"decide d = {TOY}", "kind:", "kind (closed):", ("input", "items[].kind")),
        (f"decide d = {TOY}", "price:", "price (missing 99):", ("input", "items[].price")),
    ],
)
def test_an_edit_is_named_and_never_called_harmless(text, was, now, edit):
    found = compared(INPUTS + text, was, now)
    assert [(each["kind"], each["name"]) for each in found["edits"]] == [edit]
    assert found["equivalent"] is not True
    assert "missing" in now or "d" in {change["decision"] for change in found["changes"]}


def test_an_edit_is_followed_through_arithmetic_to_a_later_test():
    net = "sum(i.price for i in items) - coalesce(offer.off, 0)"
    found = compared(f"{INPUTS} {OFFER} decide free = {net} >= 50", "off = 5", "off = 6")
    (change,) = (change for change in found["changes"] if change["decision"] == "free")
    assert (change["old"]["value"], len(change["example"]["items"])) == (True, 1)


def test_a_formula_is_compared_result_by_result():
    formula = 'decide d = if x > 9 then "a" else if x > 5 then "b" else "c"'
    changes = compared(formula, "x > 9", "x > 3")["changes"]
    assert {(c["old"]["value"], c["new"]["value"]) for c in changes} == {("b", "a"), ("c", "a")}
    table = (
        'decide d by first { rule a: if x > 9 then "a" rule b: if x > 5 then "b" otherwise: "c" }'
    )
    assert compared(formula, formula, table)["equivalent"] is True
    renamed = TOY.replace("i.", "j.").replace("i in", "j in")
    assert compared(f"{INPUTS} decide d = {TOY}", TOY, renamed)["equivalent"] is True


def test_failed_tests_say_where_a_list_differs():
    text = f"""{INPUTS} {OFFER}
    let dear = [i for i in items if i.price > 9]
    decide prices = [i.price for i in dear]
    test "t" {{
      given x = 2, items = [{{ price = 10, qty = 1 }}, {{ price = 1 }}]
      expect offer.off = 5, dear = [{{ price = 10, qty = 1 }}], prices = [10]
    }}"""
    assert ruleforge.test(ruleforge.loads(text)).passed
    wrong = text.replace("5, dear = [{ price = 10, qty = 1", "6, dear = [{ price = 10, qty = 2")
    (case,) = ruleforge.test(ruleforge.loads(wrong.replace("[10]", "[]"))).to_dict()["tests"]
    extra, records, numbers = (failure["message"] for failure in case["failures"])
    assert extra == 'test "t": offer.off is 5, expected 6'
    assert records.endswith(": dear[0].qty is 1, not 2")
    assert numbers == 'test "t": prices is [10], expected []: prices has 1 item, not 0'


def test_a_shared_file_is_checked_alone_and_named_in_what_includes_it(cli):
    Path("shop").mkdir()
    Path("shop/common.rules").write_text(
        "function spare(a) = a\nlet adult = age >= 18 and age > 10\nlet idle = age > 3\n"
        'test "t" { given age = 5 expect adult = true }'
    )
    Path("shop/main.rules").write_text('include "common.rules"\ndecide d = adult')
    for name in ("shop/main.rules", "shop/common.rules", "shop"):
        (fault,) = json.loads(cli(f"check {name} --json").out)
        assert (fault["file"], fault["line"], fault["code"]) == (
            "shop/common.rules",
            2,
            "redundant",
        )
        (case,) = json.loads(cli(f"test {name} --json").out)[0]["tests"]
        assert {case["file"], case["failures"][0]["file"]} == {"shop/common.rules"}
    assert "no test exercises d\n" in cli("test shop/main.rules").out
    Path("empty.rules").write_text("# Nothing yet.")
    assert "no-decision" in cli("check empty.rules").out

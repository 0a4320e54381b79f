import pytest

import ruleforge
from ruleforge.analysis.compatibility import breaking_changes

TEXT = """
inputs {
  age (required): number
  id (required): text
  amount: number
  spare (missing -999): number
  note: text
  plan (closed): "a" | "b"
  land: "no" | "se"
}
let big = amount > 100
let either (required) = coalesce(spare, age)
decide risk by first {
  rule r: if big and age < 30 and plan = "a" and land = "no" then "high" with why = "young"
  otherwise: "low"
}
decide seen by first { rule s: if id = "x" and note is missing and either > 0 then 1 with n = 1 }
"""


def changes(old, new):
    assert old in TEXT
    before, after = (ruleforge.loads(text)._program for text in (TEXT, TEXT.replace(old, new)))
    return [fault.message for fault in breaking_changes(before, after)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("decide risk", "decide danger", "the decision risk is gone"),
        ("then 1", 'then "1"', "the decision seen was a number, and is text"),
        ("risk by first", "risk by collect", "the decision risk was text, and is a list of text"),
        (' with why = "young"', "", "the extra why of risk is gone"),
        ('why = "young"', "why = 30", "the extra why of risk was text, and is a number"),
        ("seen by first", "seen by sum", "the extra n of seen was a number, and is a list of"),
        ("amount:", "amount (required):", "the input amount is newly required"),
        ("if big", 'if id = "y" and big', "the input id is newly required"),
        ("\n}\nlet big", "k (required): bool } decide k2 by first { otherwise: k } let big", " k "),
        ("let big", "let big (required)", "the required let big newly needs amount"),
        ("coalesce(spare, age)", "amount", "the required let either newly needs amount"),
        ("note: text", "note: date", "the input note was text, and is a date"),
        (" (missing -999)", "", "the input spare has stopped reading"),
        ("land:", "land (closed):", "the input land is newly closed"),
        ('"a" | "b"', '"a" | "c"', 'the input plan is closed, and has lost "b"'),
        ("amount", "total", "the input amount is renamed total"),
        ("\n}\nlet big = amount > 100", " big: bool }", "big was computed, and is an input"),
    ],
)
def test_what_breaks_callers(old, new, message):
    assert message in changes(old, new)[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("100", "200"),
        ('"low"', '"medium"'),
        ("rule r:", "rule other:"),
        ("risk by first", "risk by unique"),
        ("big", "large"),
        ("either", "any_one"),
        ("n = 1", "n = 1, m = 2"),
        ("id (required)", "id"),
        ("plan (closed)", "plan"),
        ("missing -999", "missing -999, missing -1"),
        ('"a" | "b"', '"a" | "b" | "c"'),
        ('"no" | "se"', '"no" | "dk"'),
        (" and note is missing", ""),
        ("\n}\nlet big = amount > 100", " score: number } let big = score < 7"),
        ("let big", "let twice (required) = age * 2 let big"),
        ("let big", "decide more by first { otherwise: age } let big"),
    ],
)
def test_what_does_not(old, new):
    assert changes(old, new) == []


@pytest.mark.parametrize(("old", "new"), [("who", "Who"), ("who", "who.id"), ("who.id", "who")])
def test_an_input_that_moves_is_renamed_though_it_is_not_declared(old, new):
    before, after = (
        ruleforge.loads(f"decide d by first {{ rule r: if {name} > 1 then 1 }}")._program
        for name in (old, new)
    )
    (fault,) = breaking_changes(before, after)
    assert fault.message == f"the input {old} is renamed {new}"


def test_an_input_that_is_only_tested_for_being_missing_has_no_type_to_change():
    one, other = (
        ruleforge.loads(f"decide d by first {{ rule r: if x {test} then 1 }}")._program
        for test in ("> 1", "is missing")
    )
    assert breaking_changes(one, other) == breaking_changes(other, one) == []


CART = """
inputs { items: [{ price: number  size: "s" | "m"  parts: [{ code: text }] }]  tags: [text] }
decide dear = [i for i in items if i.price > 5 and tags is not missing]
decide tagged = tags
"""
PRICES = CART.replace("[i for", "[i.price for")


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (CART, "size:", "weight: number  size:", None),
        (PRICES, "size:", "shape:", None),
        (CART, "size:", "shape:", "the field size of the decision dear is gone"),
        (CART, "[text]", "[number]", "the input tags was a list of text, and is a list of number"),
        (CART, "[text]", "text", "the decision tagged was a list of text, and is text"),
        (PRICES, "code: text", "code: date", "items[].parts[].code was text, and is a date"),
        (PRICES, "price:", "price (required):", "the field items[].price is newly required"),
        (PRICES, "size:", "size (closed):", "the field items[].size is newly closed"),
        (PRICES, "price", "cost", "the field items[].price is renamed items[].cost"),
    ],
)
def test_lists_and_the_fields_of_their_items(text, old, new, message):
    before, after = (ruleforge.loads(each)._program for each in (text, text.replace(old, new)))
    found = [fault.message for fault in breaking_changes(before, after)]
    assert any(message in each for each in found) if message else found == []

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import ruleforge
from tests.language.test_diagnostics import faults

CART = "inputs { items: [{ price: number  tags: [text] }]  xs: [number]  n: number }\n"


def value(expression, head=CART, **record):
    return ruleforge.loads(f"{head}decide d = {expression}").decide(record, "d").value


@pytest.mark.parametrize(
    ("expression", "xs", "expected"),
    [
        ("sum(xs)", [0.1, 0.2], 0.3),
        ("sum(xs)", [], 0),
        ("sum(x for x in xs)", [1, None], None),
        ("sum(x for x in xs if x > 0)", [1, None], 1),
        ("min(xs)", [3, None], None),
        ("n in xs", [], False),
        ("n not in xs", [1], None),
        ("1 in xs", [2, None], None),
        ("1 in xs", [None, 1], True),
        ("xs is missing", [], False),
        ("length(coalesce(xs, []))", None, 0),
        ("[[x + y for y in xs] for x in xs]", [1, 2], [[2, 3], [3, 4]]),
        ("[sum(x for x in [x, 1]) for x in xs]", [5], [6]),
        ("[n, 1, missing]", None, [None, 1, None]),
        ("if n > 1 then 1 else if any(x > 1 for x in xs) then 2 else 3", [2], 2),
        ("max(xs)", [2**60 + 1, 2**60], 2**60 + 1),
    ],
)
def test_lists_and_missing_values(expression, xs, expected):
    assert value(expression, xs=xs) == expected


def test_items_come_in_any_usual_container():
    @dataclass
    class Item:
        price: float
        tags: frozenset

    items = (Item(2.5, frozenset("ba")), None, {"price": 1, "tags": np.array(["c"]), "other": 0})
    assert value("[i for i in items]", items=items) == [
        {"price": 2.5, "tags": ["a", "b"]},
        None,
        {"price": 1, "tags": ["c"]},
    ]


@pytest.mark.parametrize(
    ("items", "says"),
    [
        ("[]", 'items must be a list, but is the text "[]"'),
        ({"price": 1}, "items must be a list"),
        ([{"price": 1}, 5], "items[1] must be a record, but is the number 5"),
        ([{"tags": ["a", 1]}], "items[0].tags[1] must be text"),
        ([{"Price": 1}], "items[0].price is absent, but the record has Price"),
        ([{"price": 2**60 + 1}], "items[0].price is 1152921504606846977, which has too many"),
        ([{}] * 100_001, "items has more items than the limit of 100,000"),
        ([{"tags": ["a"] * 60_000}] * 2, "items[1].tags has more items than the limit"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(items, says):
    with pytest.raises(ruleforge.InputError) as caught:
        value("sum(i.price for i in items)", items=items)
    assert str(caught.value).startswith(says)


@pytest.mark.parametrize(
    ("expression", "limit"),
    [
        ('count(any(t = "a" for t in i.tags) for i in items) + length(xs)', 100_000),
        ("count(x in [1, 2] for x in xs)", 100_000),
        ("count(any(x = y for y in xs) for x in xs)", 1_000),
        ("count(x > sum(xs) for x in xs)", 1_000),
        ("count(any(x + y in xs for y in xs) for x in xs)", 100),
    ],
)
def test_loops_that_multiply_take_shorter_lists(expression, limit):
    with pytest.raises(ruleforge.InputError, match=f"limit of {limit:,}$"):
        value(expression, xs=[1] * (limit + 1))


def test_an_item_with_a_required_field_is_required():
    head = "inputs { items: [{ price (required): number }] }\n"
    with pytest.raises(ruleforge.InputError, match=r"items\[1\] is required, but is missing"):
        value("length(items)", head, items=[{"price": 1}, None])


def test_lists_are_inferred_without_an_inputs_block():
    expression = 'sum(i.price for i in items if "a" in i.tags) + length(xs) + max(xs)'
    assert value(expression, "", items=[{"price": 2, "tags": ["a"]}], xs=[5]) == 8


@pytest.mark.parametrize(
    ("functions", "call", "expected"),
    [
        ("function twice(a) = a + a", "Twice(twice(n))", 12),
        ("function f(n) = g() + n  function g() = n", "f(10)", 13),
        ("function scaled(a) = sum(x * a for x in xs)", "[scaled(x) for x in xs]", [3, 6]),
        ("function f(x) = sum(x for x in x)", "f(xs)", 3),
        ("function line(i) = i.price * 2", "sum(line(x) for x in items)", 10),
        ("function same(a) = a", 'concat(same("a"), text(same(1)))', "a1"),
        ("function round(a) = 7", "round(n)", 7),
    ],
)
def test_a_function_stands_for_its_body(functions, call, expected):
    assert value(call, f"{CART}{functions}\n", n=3, xs=[1, 2], items=[{"price": 5}]) == expected


def test_a_parameter_reads_the_fields_of_a_dotted_input():
    head = "inputs { buyer.age: number }  function adult(person) = person.age >= 18\n"
    assert value("adult(buyer)", head, buyer={"age": 30}) is True


def test_extras_are_read_by_name():
    rules = ruleforge.loads("""
        decide one by first { rule a: if n > 1 then 1 with off = 5  otherwise: 0 }
        decide many by sum { rule a: if n > 1 then 1 with why = "a"  rule b: if n > 0 then 1 }
        decide off = one.off
        decide whys = many.why""")
    outcomes = pickle.loads(pickle.dumps(rules)).decide_all({"n": 2})
    assert (outcomes["off"].value, outcomes["whys"].value) == (5, ["a", None])
    assert (rules.decide({"n": 0}, "off").value, rules.decide({"n": 0}, "off").missing) == (
        None,
        [],
    )


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("n > 1 ? 1 : 2", "`if CONDITION then A else B`"),
        ("n % 2", "mod(a, b)"),
        ("n ^ 2", "power(a, b)"),
        ("n ** 2", "power(a, b)"),
        ("n ?? 2", "coalesce(a, b)"),
        ('"a" + text(n)', "concat(a, b)"),
        ("sum(items.price)", "sum(i.price for i in items)"),
        ("items.length", "length(items)"),
        ("items[0]", "no index"),
        ("sum(i.prise for i in items)", "did you mean i.price?"),
        ("count(items)", "length() counts the items"),
        ("1 if n > 1 else 2", "the condition comes first"),
        ("if n > 1 then 1", "`else missing`"),
        ("1 + if n > 1 then 1 else 2", "parentheses"),
        ("now()", "pass the time as an input"),
        ("xs > 1", "go through it with `for`"),
    ],
)
def test_a_habit_from_another_language_gets_a_hint(expression, says):
    assert says in faults(f"{CART}decide d = {expression}")[0].hint


def doubling(step, first):
    return first + "".join(step.format(n + 1, n) for n in range(60))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("function f(a) = g(a)  function g(a) = f(a)  decide d = 1", "cycle"),
        ("function f() = d  decide d = f()", "cycle"),
        ("function f(a) = a  decide d = f(1, 2)", "bad-call"),
        ("function f(a, a) = a  decide d = 1", "duplicate"),
        ('function f(a) = a + "x"  decide d = 1', "type"),
        ("decide d = [x for x in xs] = [1]", "type"),
        ("let a = [b]  let b = coalesce(c, [c])  decide d = a", "type"),
        ('decide d = country = "NL" or country in [DE]', "unknown-name"),
        ("decide d by vote { rule r: if a then missing }", "bad-result"),
        (doubling("function f{0}(a) = f{1}(f{1}(a))\n", "function f0(a) = a + a\n"), "too-large"),
        (doubling("let a{0} = concat(a{1}, a{1})\n", 'decide a0 = "x"\n'), "too-large"),
        (doubling("let a{0} = [a{1}]\n", "decide a0 = 1\n"), "too-deep"),
        (
            f"let n = {[*range(200)]} decide d = [[[1 for a in n] for b in n] for c in n]",
            "too-large",
        ),
        ("decide d = " + "if a then " * 200 + "1" + " else 2" * 200, "too-deep"),
    ],
    ids=lambda text: text[:40],
)
def test_what_is_refused_on_loading(text, code):
    assert code in [found.code for found in faults(text)]


def test_a_long_chain_of_cases_is_one_level():
    cases = " else ".join(f"if n = {n} then {n * 2}" for n in range(1500))
    assert value(f"{cases} else missing", n=1499) == 2998

from random import Random

import pytest
from hypothesis import given, settings

import ruleforge
from ruleforge.engine import counterfactuals
from ruleforge.language.printer import print_file
from tests.analysis.small_worlds import World, outcome
from tests.generate import Generator, seeds


def other(body, record):
    rules = ruleforge.loads(f"decide d by first {{ {body} }}")
    return rules.explain(record).to_dict()["d"]["counterfactual"]


@pytest.mark.parametrize(
    ("condition", "record", "changes"),
    [
        ("x > 42.3", {"x": 40}, {"x": 42.4}),
        ("x >= 50 or y > 1010", {"x": 40, "y": 1000}, {"y": 1011}),
        ("x < 10 or x > 43", {"x": 40}, {"x": 44}),
        ('x > 41 and y > 1 or k = "a"', {"x": 40, "y": 1, "k": "b"}, {"k": "a"}),
        ("x > 41 and y > 1", {"x": 40}, {"x": 42, "y": 2}),
        ("debt / 4000 > 0.45", {"debt": 1000}, {"debt": 1801}),
        ('day < date("2024-03-01")', {"day": "2024-05-05"}, {"day": "2024-02-29"}),
        ('at >= time("17:30")', {"at": "09:10:11"}, {"at": "17:30:00"}),
        ('t > timestamp("2026-05-04T10:00Z")', {"t": "2026-05-01"}, {"t": "2026-05-04T10:01:00Z"}),
        ("(if x > 5 then y else missing) = 2", {"x": 1, "y": 2}, {"x": 6}),
        ('"vip" in tags', {"tags": ["new"]}, {"tags": ["vip"]}),
        ("any(i.n > 9 for i in items)", {"items": [{"n": 3}]}, {"items": [{"n": 10}]}),
        ('"vip" in tags or x > 5', {"tags": [], "x": 1}, {"x": 6}),
    ],
)
def test_the_fewest_inputs_change_by_the_least(condition, record, changes):
    found = other(f"rule a: if {condition} then 1  otherwise: 0", record)
    assert (found["changes"], found["value"], found["rule"]) == (changes, 1, "a")


def test_there_may_be_none_and_the_search_may_be_left_out():
    assert other("rule a: if x > 1 then 1  otherwise: 1", {"x": 2}) is None
    rules = ruleforge.loads("decide d by first { otherwise: x * 2 }")
    assert "It would be" in str(rules.explain({"x": 2}))
    assert "It would be" not in str(rules.explain({"x": 2}, counterfactual=False))


@settings(max_examples=40)
@given(seeds)
def test_no_record_with_fewer_changes_gives_another_value(seed):
    random = Random(seed)
    world = World(random)
    rules, records = ruleforge.loads(world.text()), world.records()
    home = random.choice(records)
    if not isinstance(start := outcome(rules, home), ruleforge.Outcome):
        return

    def natural(name, value):
        listed = [v.value for v in rules._program.definitions[name].values]
        return value == home[name] or (value in listed if listed else value is not None)

    counts = [
        sum(record[name] != home[name] for name in record)
        for record in records
        if all(map(natural, record, record.values()))
        and getattr(outcome(rules, record), "value", start.value) != start.value
    ]
    found = rules.explain(home, "d").to_dict()["d"]["counterfactual"]
    assert (found and len(found["changes"])) == min(counts, default=None)
    if found:
        assert rules.decide(home | found["changes"], "d").value == found["value"] != start.value


def test_a_ratio_is_not_escaped_by_dividing_by_nothing():
    found = other(
        "rule a: if debt / income > 0.45 then 1 otherwise: 0", {"debt": 2000, "income": 4000}
    )
    assert found["changes"] == {"debt": 1800}
    assert other("rule a: if weekday(t) > 5 then 1 otherwise: 0", {"t": "2026-03-02"})[
        "changes"
    ] == {"t": "2026-03-01"}


@settings(max_examples=15)
@given(seeds)
def test_a_change_holds_up_with_every_construct(seed):
    generator = Generator(Random(seed))
    rules, record = ruleforge.loads(print_file(generator.file)), generator.record()
    name = rules.decisions[0]
    if isinstance(start := outcome(rules, record, name), ruleforge.Outcome):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(counterfactuals, "_TOTAL_SECONDS", 0.05)
            found = rules.explain(record, name).to_dict()[name]["counterfactual"]
        if found and "Infinity" not in str(found["changes"]):
            assert rules.decide(record | found["changes"], name).value != start.value

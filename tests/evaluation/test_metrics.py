from collections import Counter
from random import Random

import pandas as pd
import pytest
from hypothesis import given

import ruleforge
from ruleforge.engine import reference
from ruleforge.engine.strategies import top_priority
from ruleforge.engine.table.coverage import measure
from ruleforge.evaluation.metrics import score
from ruleforge.evaluation.splits import hold_out
from ruleforge.language import tree
from ruleforge.language.printer import print_file
from tests.generate import Generator, seeds


def test_a_score_by_hand():
    rules = ruleforge.loads("""decide d: "a" | "b" by first {
      rule one: if x = 1 then "a"  rule two: if x <= 2 then "b"  rule never: if x < 0 then "b"
    }""")
    frame = pd.DataFrame({"x": [1, 1, 1, 2, 3, 1], "d": ["a", "a", "b", "b", "a", None]})
    found = score(rules, frame, "d", frame["d"]).to_dict()
    assert (found["rows"], found["unlabelled"]) == (5, 1)
    assert (found["accuracy"], found["baseline"]) == (0.6, 0.6)
    assert found["confusion"] == {
        "a": {"a": 2, "b": 0, "(missing)": 1},
        "b": {"a": 1, "b": 1, "(missing)": 0},
    }
    assert [(c["precision"], c["recall"]) for c in found["classes"]] == [(2 / 3, 2 / 3), (1, 0.5)]
    assert [tuple(r.values()) for r in found["rules"]] == [
        ("one", 3, 1),
        ("two", 1, 0),
        ("never", 0, 0),
    ]


def applied(block, resolution):
    """The names of a block's own branches that apply to a record, by the reference."""
    deciding = resolution.verdict.deciding
    names = [deciding.name] if deciding else []
    if block.by.text in ("vote", "collect", "sum") and resolution.fired:
        names = [candidate.name for candidate in top_priority(list(resolution.fired.values()))]
    return [name for name in names if "." not in name]


@given(seeds)
def test_coverage_is_what_the_reference_counts(seed):
    generator = Generator(Random(seed))
    rules = ruleforge.loads(print_file(generator.file))
    frame = pd.DataFrame([generator.record() for _ in range(20)], dtype=object)
    for name, decision in rules._program.decisions.items():
        good = frame[rules.apply(frame, name, errors="record")["error"].isna()]
        expected = Counter()
        for record in good.to_dict("records"):
            resolution = reference.run(rules._program, record, [name]).resolutions[name]
            expected.update(applied(decision, resolution))
            for group in (m for m in decision.members if isinstance(m, tree.Group)):
                inside = applied(group, resolution.groups[group.name])
                expected.update(f"{group.name}.{rule}" for rule in inside)
        found = measure(rules._program, good, name, pd.Series(None, good.index, object))
        assert +Counter({rule: counts.covers for rule, counts in found.items()}) == expected


def test_hold_out_keeps_the_classes_in_proportion():
    labels = pd.Series(["a"] * 80 + ["b"] * 20 + [None] * 5)
    assert labels[hold_out(labels, 0.25, 0)].value_counts(dropna=False).to_dict() == {
        "a": 20,
        "b": 5,
    }


def test_a_label_of_the_wrong_type_is_named():
    rules, frame = ruleforge.loads("decide d by first { otherwise: 1 }"), pd.DataFrame({"d": ["x"]})
    with pytest.raises(ruleforge.InputError, match="label in d must be a number"):
        score(rules, frame, "d", frame["d"])

"""What the shortcuts of the two fast paths must leave as it was."""

import dataclasses
import enum
import math
import os
import pickle
import subprocess
import sys
import tracemalloc
import weakref
from collections import defaultdict
from random import Random

import numpy as np
import pandas as pd
import pytest

import ruleforge
from ruleforge.engine import reference
from ruleforge.engine.record import index
from ruleforge.engine.table import frames
from ruleforge.engine.table.coverage import measure
from ruleforge.evaluation.metrics import score
from ruleforge.language.gc_pause import collector_paused

ONE = 'decide d by first { rule r: if x > 0 and a.b != "no" then x with why = "big" }'


def long_ruleset(strategy, count):
    random = Random(count)
    rules = (
        f"rule r{n}: if {(low := random.randrange(1000))} < x <= {low + 3} "
        f'and kind != "{random.choice("abc")}" then {n % 3}'
        for n in range(count)
    )
    return ruleforge.loads(f"decide d by {strategy} {{ {' '.join(rules)} otherwise: 0 }}")


def long_frame(rows):
    random = np.random.default_rng(0)
    kinds = random.choice(list("abc"), rows)
    return pd.DataFrame({"x": random.integers(2000, size=rows) / 2, "kind": kinds})


def test_an_outcome_is_a_frozen_dataclass_with_lists_of_its_own():
    rules, record = ruleforge.loads(ONE), {"x": 2.0, "a": {"b": "yes"}}
    outcome, built = rules.decide(record), ruleforge.Outcome(2, "r", ["r"], 1.0, {"why": "big"}, [])
    assert type(outcome) is ruleforge.Outcome
    assert outcome == built == pickle.loads(pickle.dumps(outcome))
    assert vars(outcome) == dataclasses.asdict(outcome) == vars(built)
    with pytest.raises(dataclasses.FrozenInstanceError):
        outcome.value = 3
    outcome.rules.clear()
    outcome.extras.clear()
    outcome.missing.append("x")
    assert rules.decide(record) == built


def test_absent_fields_are_missing_and_are_not_made_up():
    rules, record = ruleforge.loads(ONE), defaultdict(float)
    assert rules.decide({}).missing == rules.decide(record).missing == ["a.b", "x"]
    assert not record


@pytest.mark.parametrize("strategy", ["first", "vote"])
def test_an_index_of_several_pages(strategy):
    rules = long_ruleset(strategy, index.PAGE + 200)
    for record in [*long_frame(4).to_dict("records"), {"x": 10**30}]:
        assert rules.decide(record) == reference.run(rules._program, record, ["d"]).outcome("d")


@pytest.mark.parametrize("threads", ["1", "3"])
def test_the_first_bad_row_of_many_chunks_is_named(monkeypatch, threads):
    monkeypatch.setenv("RULEFORGE_THREADS", threads)
    frame = long_frame(150_000).astype({"kind": object})
    frame.loc[[70_000, 100_000, 149_000], "kind"] = 1
    with pytest.raises(ruleforge.InputError, match="row 70000: kind must be text"):
        long_ruleset("first", 5).apply(frame)


def test_shared_objects_that_are_equal_but_unlike_stay_apart():
    rules = ruleforge.loads("decide d by first { rule r: if x = 1 then 1 }")
    one = enum.IntEnum("Count", "ONE").ONE
    frame = pd.DataFrame({"x": pd.Series([1, True, 1.0, one, None] * 1000, dtype=object)})
    refused = rules.apply(frame, errors="record")["error"].notna()
    assert refused.tolist() == [False, True, False, False, False] * 1000


@pytest.mark.parametrize("strategy", ["first", "vote"])
def test_coverage_on_threads_is_that_of_a_score(monkeypatch, strategy):
    monkeypatch.setenv("RULEFORGE_THREADS", "3")
    monkeypatch.setattr(frames, "_CHUNK_ROWS", 5000)
    rules, frame = long_ruleset(strategy, 300), long_frame(20_000)
    labels = pd.Series(np.arange(len(frame)) % 3)
    assert measure(rules._program, frame, "d", labels) == score(rules, frame, "d", labels).rules


def test_rules_that_all_fire_take_bounded_memory(monkeypatch):
    monkeypatch.setenv("RULEFORGE_THREADS", "1")
    text = " ".join(f"rule r{n}: if x > -{n + 1} then 1" for n in range(400))
    rules, frame = ruleforge.loads(f"decide d by sum {{ {text} }}"), long_frame(30_000)
    tracemalloc.start()
    try:
        assert (rules.apply(frame)["d"] == 400).all()
        assert tracemalloc.get_traced_memory()[1] < 400 * len(frame) * 8
    finally:
        tracemalloc.stop()


def test_many_voting_groups_do_not_shred_the_table(monkeypatch):
    rules = "rule a: if x > 0 then 0  rule b: if x > 0.5 then 1"
    groups = " ".join(f"group g{number} by vote {{ {rules} }}" for number in range(50))
    attempts, decide = [], frames.Run._decide
    monkeypatch.setattr(frames, "_CHUNK_FIRINGS", 20_000)
    monkeypatch.setattr(frames.Run, "_decide", lambda *a: attempts.append(a) or decide(*a))
    table = ruleforge.loads(f"decide d by vote {{ {groups} }}").apply([{"x": 1}] * 1000)
    assert table["d_rule"].tolist() == ["g0.a"] * 1000
    assert len(attempts) == 3 + 8  # Halved three times, and then eight chunks of 125 rows.


def test_a_wide_answer_takes_more_columns_without_a_warning():
    text = " ".join(f"decide d{n} by first {{ rule r: if x > 0 then 0.5 }}" for n in range(60))
    table = ruleforge.loads(text).apply([{"x": 1}])
    table["more"] = 1
    assert table.shape == (1, 181)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_forked_during_a_load_still_collects_garbage():
    program = """if True:
        import gc, os
        from ruleforge.language.gc_pause import collector_paused
        with collector_paused():
            if not os.fork():
                os._exit(7 * gc.isenabled())
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "7\n"


def test_apply_lets_go_of_the_frame_without_a_collection():
    rules = ruleforge.loads("decide d by first { rule r: if x > 0 then 1 }")
    with collector_paused():
        frame = pd.DataFrame({"x": [1.0, -1.0]})
        alive = weakref.ref(frame)
        rules.apply(frame)
        del frame
        assert alive() is None


def test_sums_in_whole_units_are_those_of_the_reference():
    rules = ruleforge.loads("""
        inputs { items: [{ a: number  b: number }] }
        decide products = sum(i.a * i.b for i in items)
        decide shares = sum(i.a / 4 * i.b for i in items if i.b > 1)
        decide plain = sum(i.a for i in items)""")
    random = Random(0)

    def number():
        amount = round(random.random() * 10 ** random.randint(-2, 5), random.randint(0, 3))
        odd = [math.nextafter(amount, 0), amount * (1 + 9e-16), -amount, amount / 3, None, math.inf]
        return random.choice(odd) if random.random() < 0.08 else amount

    for _ in range(1500):
        record = {"items": [{"a": number(), "b": number()} for _ in range(random.randint(0, 5))]}
        trace = reference.run(rules._program, record, rules.decisions)
        assert rules.decide_all(record) == {name: trace.outcome(name) for name in rules.decisions}

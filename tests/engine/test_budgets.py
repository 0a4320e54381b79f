"""The searches keep their budgets where one evaluation is long. The clock here counts work."""

import time

import pytest

import ruleforge
from ruleforge.engine.solver import intervals

LETS = 1000
SECONDS_PER_LET = 1e-5


@pytest.fixture
def clock(monkeypatch):
    """Gives the seconds so far, which pass only as the solver does the arithmetic of lets."""
    evaluate, calls = intervals.calculate, []
    monkeypatch.setattr(intervals, "calculate", lambda *a: calls.append(1) or evaluate(*a))
    monkeypatch.setattr(time, "thread_time", lambda: len(calls) * SECONDS_PER_LET)
    return time.thread_time


def chain(limit=5000):
    lets = "".join(f"let v{n + 1} = v{n} + 1\n" for n in range(LETS))
    rules = (f"rule r{n}: if v{LETS - n} > {limit + n} then {n}" for n in range(20))
    return ruleforge.loads(f"{lets} decide d by first {{ {' '.join(rules)} otherwise: -1 }}")


def test_check(clock):
    notes = ruleforge.check(chain(), budget=0.1)
    assert 0.1 < clock() <= 0.1 + 2 * LETS * SECONDS_PER_LET
    assert "the time ran out" in notes[0].message


def test_diff(clock):
    assert not ruleforge.diff(chain(), chain(6000), budget=0.1).equivalent
    assert 0.1 < clock() <= 0.1 + 2 * LETS * SECONDS_PER_LET


def test_explain(clock):
    told = chain().explain({"v0": 3}).to_dict()["d"]
    assert told["counterfactual"]["changes"] == {"v0": 4001}
    assert clock() <= 0.5 + 3 * LETS * SECONDS_PER_LET

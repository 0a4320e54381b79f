import threading

import pytest

import ruleforge
from ruleforge.engine import threads


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("RULEFORGE_THREADS", "3")


def test_the_count_is_read_at_each_call(monkeypatch):
    assert threads.count() == 3
    monkeypatch.delenv("RULEFORGE_THREADS")
    assert threads.count() >= 1


@pytest.mark.parametrize("text", ["0", "-1", "1.5", "two", "²"])
def test_a_bad_count(monkeypatch, text):
    monkeypatch.setenv("RULEFORGE_THREADS", text)
    with pytest.raises(ruleforge.UsageError, match="RULEFORGE_THREADS must be a whole number"):
        threads.count()


def test_items_run_together_and_come_back_in_order():
    meeting, before = threading.Barrier(3, timeout=30), threading.active_count()

    def double(number):
        meeting.wait()
        return 2 * number

    assert threads.spread(double, range(9)) == list(range(0, 18, 2))
    assert threading.active_count() == before


def test_a_nested_call_stays_on_its_thread():
    def inner(_):
        return set(threads.spread(lambda _: threading.get_ident(), range(5)))

    assert [len(idents) for idents in threads.spread(inner, range(6))] == [1] * 6


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_the_earliest_failure_is_raised(kind):
    def fail(number):
        if number == 4:
            raise kind(number)
        if number > 4:
            raise LookupError(number)

    with pytest.raises(kind, match="4"):
        threads.spread(fail, range(50))

"""Spreads work over the cores. It pays for work that releases the GIL, as NumPy's loops do."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ruleforge.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")


class _State(threading.local):
    # Whether this thread is already one of several at work.
    sharing = False


_state = _State()


def count() -> int:
    """RULEFORGE_THREADS if it is set, and else the cores that this process may use."""
    text = os.environ.get("RULEFORGE_THREADS", "").strip()
    if not text:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) >= 1):
        raise UsageError(f"RULEFORGE_THREADS must be a whole number of 1 or more, not {text!r}")
    return int(text)


@contextmanager
def alone(wanted: bool = True) -> Iterator[None]:
    """Start no thread from this one, as on a cluster's worker, whose cores have other tasks."""
    before, _state.sharing = _state.sharing, wanted or _state.sharing
    try:
        yield
    finally:
        _state.sharing = before


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """A parallel, ordered `map`. It raises the exception that a plain loop would have raised.

    The caller works too, and no thread outlives the call, so a later fork is safe. A call from
    inside another is a plain loop, since the cores are taken.
    """
    todo = list(items)
    helpers = min(count(), len(todo)) - 1
    if helpers < 1 or _state.sharing:
        return [function(item) for item in todo]
    results: list[Any] = [None] * len(todo)
    failures: dict[int, BaseException] = {}
    places = iter(range(len(todo)))

    def work() -> None:
        _state.sharing = True
        try:
            while not failures and (place := next(places, None)) is not None:
                try:
                    results[place] = function(todo[place])
                except BaseException as error:
                    failures[place if isinstance(error, Exception) else -1] = error
        finally:
            _state.sharing = False

    started = []
    try:
        for _ in range(helpers):
            thread = threading.Thread(target=work, name="ruleforge")
            thread.start()
            started.append(thread)
        work()
    finally:
        places = iter(())  # After Ctrl-C, the others end with the items that they hold.
        for thread in started:
            thread.join()
    if failures:
        raise failures[min(failures)]
    return results

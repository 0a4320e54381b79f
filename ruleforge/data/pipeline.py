"""Lets threads parse and format batches while the caller decides another."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice, takewhile
from typing import TypeVar

from ruleforge.engine import threads

Item = TypeVar("Item")
Result = TypeVar("Result")
# Each thread holds a batch, and with more of them the caller's own work sets the pace.
_MOST_THREADS = 4


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], most: int = _MOST_THREADS
) -> Generator[Result, None, None]:
    """A lazy, ordered `map` on at most `most` threads. Errors come in a plain loop's order."""
    if (cores := threads.count()) == 1:
        yield from map(function, items)
        return
    workers, pending = min(most, cores), deque[Future[Result]]()
    with ThreadPoolExecutor(workers, "ruleforge") as pool:

        def submitted() -> Iterator[Future[Result]]:
            try:
                yield from (pool.submit(function, item) for item in items)
            except Exception as error:
                failed = Future[Result]()
                failed.set_exception(error)
                yield failed

        for future in submitted():
            pending.append(future)
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items, of which a thread makes the next while the caller has the last."""
    source = iter(items)
    with closing(map_ahead(lambda _: [*islice(source, 1)], count(), most=1)) as taken:
        yield from (item for (item,) in takewhile(bool, taken))

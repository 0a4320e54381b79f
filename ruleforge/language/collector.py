"""Keeps the garbage collector from searching a large tree again and again while it is built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and no cycles. Also a decorator."""
    if not gc.isenabled():
        yield  # Whoever paused it, on this thread or another, will resume it.
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()

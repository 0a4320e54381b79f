"""Long work on a thread of its own, which can be watched and cancelled."""

import logging
from collections.abc import Callable, Iterator
from threading import Thread
from typing import Generic, TypeVar

from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.learners.options import Progress

Item = TypeVar("Item")


def message_of(error: Exception) -> str:
    """Return what to tell the user. An error that is no mistake of theirs is also logged."""
    if isinstance(error, RuleforgeError | OSError):
        return str(error)
    logging.getLogger("ruleforge").error("The workbench met a bug", exc_info=error)
    return f"this is a bug in ruleforge: {error!r}"


class _CancelledError(Exception):
    pass


class Job(Generic[Item]):
    """Gathers what `work` yields. What it has yielded stays if it is cancelled or fails."""

    def __init__(self, work: Callable[[Progress], Iterator[Item]]) -> None:
        self.items: list[Item] = []
        self.progress, self.error, self.is_running, self.is_cancelled = 0.0, "", True, False
        self.thread = Thread(target=self._run, args=[work], daemon=True)
        self.thread.start()

    def cancel(self) -> None:
        """Take no more items. The thread ends when the work next reports its progress."""
        self.is_cancelled, self.is_running = self.is_cancelled or self.is_running, False

    def _report(self, share: float) -> None:
        if self.is_cancelled:
            raise _CancelledError
        self.progress = share

    def _run(self, work: Callable[[Progress], Iterator[Item]]) -> None:
        try:
            for item in work(self._report):
                self._report(self.progress)
                self.items.append(item)
        except _CancelledError:
            pass
        except Exception as error:  # The page must not wait for ever.
            self.error = message_of(error)
        finally:
            self.is_running = False

"""Follows a rule file and those that it includes, and keeps the last good ruleset."""

from __future__ import annotations

import os
import re
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ruleforge import serialization
from ruleforge.data.polling import Poller
from ruleforge.errors import RecordError, UsageError
from ruleforge.language import includes, source
from ruleforge.language.diagnostics import Diagnostic, RulesError, Source
from ruleforge.language.program import Program
from ruleforge.language.spelling import visible
from ruleforge.language.tree import Span
from ruleforge.ruleset import Ruleset

if TYPE_CHECKING:
    from logging import Logger

# Compares the version in use with a new one, and returns the breaking changes.
Comparison = Callable[[Program, Program], list[Diagnostic]]
Validator = Callable[[Ruleset], object]

_IF_MEANT = (
    "If callers are ready for this, restart. With allow_breaking=True, or --allow-breaking for "
    "serve, such changes are taken."
)

_COMMENTS = re.compile(rb"(?:\s|#.*)*+")
_IN_COMMENT = re.compile(rb'(?:[^"`#]|"(?:[^"\\]|\\.)*"|`[^`]*`)*+#.*')

_open: weakref.WeakSet[Follower] = weakref.WeakSet()
# Guards the counts of the logs and the shadows. It is held over a fork, so no child finds it taken.
COUNTING = threading.RLock()


@dataclass(frozen=True)
class Following:
    """How files are polled and loaded."""

    interval: float
    max_bytes: int | None
    # The folder that included files must be within, if not that of the first file.
    folder: Path | None = None

    def __post_init__(self) -> None:
        if not 0 < self.interval <= threading.TIMEOUT_MAX:
            raise UsageError(f"interval must be a number of seconds above 0, not {self.interval!r}")


class Follower:
    """Polls a file on a thread. `rules` is its last good ruleset, and `error` why it is stale.

    A bad file at the start raises, unless it is `optional`: then `rules` is None until it is good.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: Following,
        comparisons: Sequence[Comparison] = (),
        validators: Sequence[Validator] = (),
        optional: bool = False,
    ) -> None:
        # Links stay in the path, since a new version may come as a new link.
        self.path = str(Path(path).absolute())
        self.rules: Ruleset | None = None
        self.error: Exception | None = None
        self._options, self._comparisons, self._validators = options, comparisons, validators
        self._poller = Poller([Path(self.path)], options.max_bytes)
        # By file, the bytes of the version in use.
        self._taken: dict[Path, object] = {}
        found, files = read(path, options)
        if self._follows_anew(files):  # Again, since their state must be known from before.
            found, files = read(path, options)
        found = self._validated(found)
        if isinstance(found, Ruleset):
            self.rules, self._taken = found, self._contents()
        elif optional:
            self._swap_or_log(found)
        else:
            raise found
        self._poller.mark_handled()
        if self._follows_anew(files) or self._poller.look() != self._poller.seen:
            self._taken, self._poller.handled = {}, []  # A write overlapped, so load it again.
        self._start()
        _open.add(self)

    def close(self) -> None:
        """Stop following the file."""
        _open.discard(self)
        self._closed.set()
        if self._thread is not threading.current_thread():  # A log handler may call this.
            self._thread.join()

    def _start(self) -> None:
        self._closed = threading.Event()
        arguments = weakref.ref(self), self._closed, self._options.interval
        self._thread = threading.Thread(None, _follow, "ruleforge.watch", arguments, daemon=True)
        self._thread.start()

    def _poll(self) -> None:
        if not self._poller.poll():
            return
        found, files = read(self.path, self._options)
        if isinstance(found, Exception):  # It stopped early, and any of the others may mend it.
            files = list(dict.fromkeys([*self._poller.paths[1:], *files]))
        if self._follows_anew(files):
            return
        # Loading read the file again. What it got counts only if it is the version that was still.
        same = isinstance(found, Ruleset) and str(found).encode() == self._poller.seen[0].content
        if same or self._poller.look() == self._poller.seen:
            self._swap_or_log(self._validated(found))
            self._poller.mark_handled()

    def _follows_anew(self, included: list[Path]) -> bool:
        """Poll these files too, and no others. If that is a change, they must be seen still."""
        paths = [Path(self.path), *included]
        if paths == self._poller.paths:
            return False
        self._poller = Poller(paths, self._options.max_bytes)
        self._poller.handled = []
        return True

    def _contents(self) -> dict[Path, object]:
        states = zip(self._poller.paths, self._poller.seen, strict=True)
        return {path: state.content for path, state in states}

    def _validated(self, found: Ruleset | Exception) -> Ruleset | Exception:
        """Return the ruleset, or the error that keeps it from replacing the one in use."""
        if isinstance(found, Exception):
            return found
        try:
            _test_and_compile(found)
            if self.rules and self._comparisons:
                self._check_compatibility(self.rules._program, found._program)
            self._check_validity(found)
        except Exception as error:  # At the start it is raised, so it keeps its traceback.
            return error.with_traceback(None) if self.rules else error
        return found

    def _check_compatibility(self, old: Program, new: Program) -> None:
        faults = [fault for compare in self._comparisons for fault in compare(old, new)]
        message = "the file is only the start of the version in use, as if it were cut short"
        hint = "if that is meant, end it with a comment"
        for path, content in self._contents().items():
            if isinstance(content, bytes) and _is_cut(self._taken.get(path), content):
                place = Source(content.decode("utf-8-sig", "replace"), str(path))
                faults.append(place.diagnose(Span(0, 0), "breaking", message, hint))
        if faults:
            raise RulesError(faults)

    def _check_validity(self, rules: Ruleset) -> None:
        for validate in self._validators:
            if (verdict := validate(rules)) is not None and not verdict:
                raise UsageError(f"validate returned {verdict!r} for {visible(self.path)}")

    def _swap_or_log(self, found: Ruleset | Exception) -> None:
        name = visible(self.path)
        if isinstance(found, Ruleset):
            self.rules, self._taken, self.error = found, self._contents(), None
            logger().info("%s: now using %s", name, found.content_hash)
        else:
            self.error = found
            kept = f"still using {self.rules.content_hash}" if self.rules else "and not in use"
            logger().error("%s: refused, %s\n%s", name, kept, reason(found))


def logger() -> Logger:
    import logging  # It is slow to import, and only deciding has no use for it.

    return logging.getLogger("ruleforge")


def reason(error: Exception) -> str:
    """Return why a file was refused, cut to a length that suits a log."""
    if isinstance(error, RulesError):
        text = str(RulesError(error.diagnostics[:10]))
        breaks = any(fault.code == "breaking" for fault in error.diagnostics)
        return f"{text}\n\n{_IF_MEANT}" if breaks else text
    return visible(str(error) or repr(error))


def read(
    path: str | os.PathLike[str], options: Following
) -> tuple[Ruleset | Exception, list[Path]]:
    """Return a file's ruleset or its error, and the files that it was found to include."""
    includer = includes.beside(path, options.folder, options.max_bytes)
    found: Ruleset | Exception
    try:
        found = Ruleset(serialization.read(source.from_file(path, options.max_bytes), includer))
    except Exception as error:  # Whatever a file does to the loader, the next one gets a try.
        found = error.with_traceback(None)
    return found, [Path(included).absolute() for included in includer.paths]


def _is_cut(before: object, after: bytes) -> bool:
    """Whether a file has lost its end, and more than spaces and comments with it."""
    if not (isinstance(before, bytes) and before.startswith(after)):
        return False
    lost = before[len(after) :]
    if _IN_COMMENT.fullmatch(after.rpartition(b"\n")[2]):
        lost = lost.partition(b"\n")[2]
    return not _COMMENTS.fullmatch(lost)


def _test_and_compile(rules: Ruleset) -> None:
    """Run a ruleset's tests, and compile it now, so that no caller has to wait for that."""
    from ruleforge.analysis.test_runner import failures

    if failed := [found for test in rules._program.tests for found in failures(rules, test)]:
        raise RulesError(failed)
    for decision in (*rules.decisions, None) if rules._program.final_decision else rules.decisions:
        with suppress(RecordError):
            rules.decide({}, decision)
    with suppress(RecordError):
        rules.decide_all({})


def _follow(held: weakref.ref[Follower], closed: threading.Event, interval: float) -> None:
    """The polling loop. Its reference is weak, so that dropping the handle ends the thread."""
    while not closed.wait(interval) and (follower := held()):
        follower._poll()
        del follower


def _restart() -> None:
    COUNTING.release()
    for follower in list(_open):
        follower._start()


if hasattr(os, "register_at_fork"):  # A child has the handles, but not their threads.
    os.register_at_fork(
        before=COUNTING.acquire, after_in_parent=COUNTING.release, after_in_child=_restart
    )

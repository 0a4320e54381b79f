"""Follows one open file: checks and measures each version, and drops the work on older ones."""

from __future__ import annotations

import asyncio
import gc
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, TypeVar

from lsprotocol import types
from pygls.uris import to_fs_path

from ruleforge.data.polling import POLL_SECONDS, Poller
from ruleforge.language.diagnostics import Diagnostic, RulesError, Severity
from ruleforge.language.source import from_file
from ruleforge.lsp.buffers import Buffer
from ruleforge.lsp.diagnostics import by_file

if TYPE_CHECKING:
    from ruleforge.live.live_scores import Figures, LiveScorer
    from ruleforge.lsp.workspace import Server

T = TypeVar("T")

# A thread for each kind of work, so that neither a hard proof nor a large file holds up typing.
EDITING, REASONING, MEASURING = (ThreadPoolExecutor(1) for _ in range(3))
# Errors wait this long for the reasoning, so that its warnings do not blink, and figures twice it.
_PUBLISH_DELAY = 0.1


def run_on(
    thread: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any
) -> asyncio.Future[T]:
    """Run work on an executor. If it is cancelled while it waits, it never starts."""
    return asyncio.get_running_loop().run_in_executor(thread, work, *arguments)


class Document:
    _measuring: asyncio.Task[Figures | None]

    def __init__(self, server: Server, uri: str, buffer: Buffer) -> None:
        self.server, self.uri, self.path = server, uri, path_of(uri)
        self.saved, self._poller = buffer.source, Poller([self.path] if self.path else [])
        self._read_saved()
        self.real_path = os.path.realpath(self.path) if self.path else uri
        # What was last published for it and for the files that it includes, by their real paths.
        self.shown: dict[str, list[types.Diagnostic]] = {}
        self.scorer: LiveScorer | None = None
        # The last `# data:` comment that was measured, and what came of it.
        self._last: tuple[str, Figures | None] = "", None
        self._watching = asyncio.create_task(self._watch())
        self._start(buffer)

    def edit(self, buffer: Buffer) -> None:
        self._abandon()
        self._start(buffer)

    def refresh(self) -> None:
        """Check again without an edit, since a file that it includes has changed."""
        self.edit(self.server.buffer(self.uri))
        self._refresh_hints()

    def may_include(self, path: str) -> bool:
        if self.is_published:
            return path in self.buffer.files.asked
        return "include" in self.buffer.source.text.lower()

    def save(self) -> None:
        self.saved = self.buffer.source
        self.measure_again()

    def close(self) -> None:
        self._abandon()
        self._watching.cancel()

    def measure_again(self) -> None:
        """Score again without an edit, and tell the editor to refresh its inlay hints."""
        self._measuring.cancel()
        self._measuring = asyncio.create_task(self._measure(self.buffer, self._checked))
        self._refresh_hints()

    def _refresh_hints(self) -> None:
        workspace = self.server.client_capabilities.workspace
        if workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support:
            self.server.workspace_inlay_hint_refresh(None)

    async def figures(self) -> Figures | None:
        """Wait for the figures of the newest version, which is `buffer` when this returns."""
        while not self._measuring.done():
            await asyncio.wait([self._measuring])
        return self.figures_if_ready()

    def figures_if_ready(self) -> Figures | None:
        task = self._measuring
        return task.result() if task.done() and not task.cancelled() else None

    def _start(self, buffer: Buffer) -> None:
        self.buffer, self._stop, self._checked = buffer, Event(), asyncio.Event()
        self._faults: list[Diagnostic] = []
        self.is_published = False
        self._checking = asyncio.create_task(self._check(buffer, self._checked))
        self._measuring = asyncio.create_task(self._measure(buffer, self._checked))

    def _abandon(self) -> None:
        self._stop.set()
        self._checking.cancel()
        self._measuring.cancel()

    async def _check(self, buffer: Buffer, checked: asyncio.Event) -> None:
        with ExitStack() as at_end:
            at_end.callback(checked.set)
            snapshot = await run_on(EDITING, lambda: buffer.snapshot)
            self._faults = buffer.unreadable or snapshot.faults
            reasoning = run_on(REASONING, snapshot.reason, self._stop)
            at_end.callback(reasoning.cancel)
            await asyncio.wait([reasoning], timeout=_PUBLISH_DELAY)
            if not reasoning.done():
                self._publish()
                asyncio.get_running_loop().call_later(_PUBLISH_DELAY, checked.set)
            self._faults = self._faults + await reasoning
            self._publish()
        # Reasoning leaves cycles. Left to pile up, they would stall a later key press.
        REASONING.submit(gc.collect, 0)

    async def _measure(self, buffer: Buffer, checked: asyncio.Event) -> Figures | None:
        await checked.wait()
        if not (comment := buffer.snapshot.data_comment):
            self.scorer, self._last = None, ("", None)
            return None
        roots = self.server.roots()
        scorer = self.scorer = self.scorer or await run_on(MEASURING, self._new_scorer)
        figures = await run_on(
            MEASURING, scorer.figures, buffer.snapshot, comment.text, self.saved, roots
        )
        before, self._last = self._data_faults(), (comment.text, figures)
        if self._data_faults() != before:
            self._publish()
        return figures

    def _new_scorer(self) -> LiveScorer:
        # Only a file that names data needs pandas.
        from ruleforge.live.live_scores import LiveScorer

        return LiveScorer(self.path)

    def _data_faults(self) -> list[Diagnostic]:
        """Return the `# data:` diagnostic. The last stays until the next, to avoid flicker."""
        comment, (tried, figures) = self.buffer.snapshot.data_comment, self._last
        if not (comment and comment.text == tried and figures and figures.message):
            return []
        severity: Severity = "note" if figures.data else "warning"
        return [self.buffer.source.diagnose(comment.span, "data", figures.message, "", severity)]

    def _publish(self) -> None:
        faults = sorted(self._faults + self._data_faults(), key=lambda f: (f.line, f.column))
        before, (own, others) = self.shown, by_file(self.buffer, faults)
        self.shown, self.is_published = {**others, self.real_path: own}, True
        for path in before | self.shown:
            if path == self.real_path or before.get(path) != self.shown.get(path):
                self.server.publish(path)

    async def _watch(self) -> None:
        """Poll the files that it depends on, since not every editor can watch them for a server."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if any(poller.poll() for poller in [*self.buffer.files.asked.values()]):
                self.refresh()
            if not (self.scorer and self._measuring.done()):
                continue
            if (self._poller.poll() and self._read_saved()) or self.scorer.poller.poll():
                self.measure_again()

    def _read_saved(self) -> bool:
        """Whether the file on disk has a new text, such as one that `tune --write` gave it."""
        before = self.saved.text
        self._poller.mark_handled()
        with suppress(OSError, RulesError):
            self.saved = from_file(self.path) if self.path and self.path.is_file() else self.saved
        return self.saved.text != before


def path_of(uri: str) -> Path | None:
    """Return a URI's path, or None for a buffer that has never been saved."""
    path = to_fs_path(uri)
    return Path(path) if path else None

"""The text that is being edited: its history, its draft, and the file that it is saved to."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from ruleforge.data.files import encode_like, write_whole
from ruleforge.data.polling import Poller
from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.language.source import from_file, from_text
from ruleforge.workbench.folder import Folder, draft_of

_MOST_STEPS = 500
# Changes of one kind, such as typing, are one step to undo until they pause for this long.
_PAUSE_SECONDS = 1.0


class Document:
    def __init__(self, folder: Folder, path: Path) -> None:
        self.folder, self.path = folder, folder.rules_file(path)
        self.poller = Poller([self.path])
        # The text of the file that the edits started from, or None if there was no file.
        self.saved = self._on_disk()
        self.text = self.saved or ""
        self.past: list[str] = []
        self.future: list[str] = []
        # Why unsaved work would not outlive the process, if it would not.
        self.draft_problem = ""
        self._last = "", 0.0
        self.is_restored = self._restore()
        self.is_outdated = self._on_disk() != self.saved

    @property
    def is_dirty(self) -> bool:
        return self.text != (self.saved or "")

    def change(self, text: str, kind: str = "") -> None:
        """Take a new text, as a step of its own unless it continues one of the same `kind`."""
        if (text := from_text(text, self.path.name).text) == self.text:
            return
        (before, when), now = self._last, time.monotonic()
        if not (kind and kind == before and now - when < _PAUSE_SECONDS):
            self.past = [*self.past[1 - _MOST_STEPS :], self.text]
        self.future, self._last = [], (kind, now)
        self._take(text)

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def _step(self, source: list[str], other: list[str]) -> None:
        if source:
            other.append(self.text)
            self._last = "", 0.0
            self._take(source.pop())

    def follow_disk(self) -> bool:
        """Return whether the file changed. Its text is taken unless that would lose work."""
        if not self.poller.poll():
            return False
        self.poller.mark_handled()
        self.is_outdated = True
        with suppress(OSError, RuleforgeError):
            self.is_outdated = (found := self._on_disk()) != self.saved
            if self.is_outdated and found is not None and not self.is_dirty:
                self.reload()
        return True

    def reload(self) -> None:
        """Take the file as it now is. Undo brings back the text that it replaces."""
        self.saved, self.is_outdated = self._on_disk(), False
        self.change(self.text if self.saved is None else self.saved)
        self._keep_draft()

    def save(self, name: str | None = None) -> None:
        """Write the file, or a new one beside it. Raises UsageError rather than lose a text."""
        if name and Path(name).name != name:
            raise UsageError("give a name without a folder, since paths in the rules start there")
        path = self.folder.rules_file(self.path.with_name(name) if name else self.path)
        if path != self.path and os.path.lexists(path):
            raise UsageError(f"{path.name} exists already; choose another name")
        if path == self.path and self._on_disk() not in (self.saved, None):
            self.is_outdated = True
            raise UsageError(
                f"{path.name} has changed on disk, and was not overwritten; "
                "save under another name, or load the file"
            )
        write_whole(path, encode_like(path.read_bytes() if path.exists() else b"", self.text))
        self._draft.unlink(missing_ok=True)
        self.path, self.poller, self.saved = path, Poller([path]), self.text
        self.is_outdated = self.is_restored = False
        self._last = "", 0.0

    def _on_disk(self) -> str | None:
        path = self.folder.rules_file(self.path)  # It may have become a link.
        return from_file(path).text if path.exists() else None

    @property
    def _draft(self) -> Path:
        return draft_of(self.path)

    def _take(self, text: str) -> None:
        self.text, self.is_restored = text, False
        self._keep_draft()

    def _keep_draft(self) -> None:
        self.draft_problem = ""
        try:
            if self._draft.is_symlink() or not self.is_dirty:
                self._draft.unlink(missing_ok=True)
            if self.is_dirty:
                draft = json.dumps({"saved": self.saved, "text": self.text})
                write_whole(self.folder.inside(self._draft), draft.encode())
        except OSError as error:
            self.draft_problem = f"Could not keep a draft of unsaved work: {error.strerror}."

    def _restore(self) -> bool:
        """Take up the work that an earlier run left unsaved, if there is any."""
        if not self._draft.is_file():
            return False
        with suppress(OSError, ValueError, RuleforgeError):
            match json.loads(self.folder.inside(self._draft).read_bytes()):
                case {"saved": str() | None as saved, "text": str(text)} if text != self.text:
                    self.past, self.text, self.saved = [self.text], from_text(text).text, saved
                    return True
        return False

"""The decision log: a line of JSON for each record, which the commands read as a row of data.

The inputs are the line's own keys, and all else is under keys that start with `@`. So the inputs
need no special reader, and an outcome is never found under its decision's name, where labels are.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from ruleforge._watch.appending import Appender
from ruleforge._watch.follower import COUNTING, logger, reason
from ruleforge._watch.logged_inputs import Shape, merged, picked, shape_of
from ruleforge._watch.shadow import Trial
from ruleforge.data.read_options import SUFFIXES
from ruleforge.engine.fields import Record
from ruleforge.engine.outcome import Outcome
from ruleforge.errors import UsageError
from ruleforge.language.spelling import spell_name, visible
from ruleforge.ruleset import Ruleset

_KEYS = ("@time", "@hash", "@outcomes", "@shadow")
_START = b'{"@time":'
# It writes ASCII, so no text of a record can end a line or reach a terminal as a control.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_TEXT_OR_INFINITY = re.compile(r'("(?:[^"\\]|\\.)*+")|Infinity')


class DecisionLog:
    """The log of a `Watched`. `lost` counts the lines that this process could not write."""

    def __init__(self, path: str | os.PathLike[str], /) -> None:
        _check_file(Path(path))
        self._file = Appender(path)
        self.lost = 0
        # Why the last line was lost, or None if it was written.
        self.error: Exception | None = None
        self._inputs = WeakKeyDictionary[Ruleset, dict[tuple[str, ...], Shape]]()

    def to_dict(self) -> dict[str, Any]:
        """The count and the error, ready for `json.dumps`."""
        error = self.error
        return {"lost": self.lost, "error": error and reason(error)}

    def _write(
        self, rules: Ruleset, record: Record, outcomes: Mapping[str, Outcome], trial: Trial | None
    ) -> None:
        try:
            self._file.append(_as_bytes(self._line(rules, record, outcomes, trial)))
        except Exception as error:  # The record is decided, and its caller gets the answer.
            self._note(error.with_traceback(None))
        else:
            if self.error:
                self._note(None)

    def _line(
        self, rules: Ruleset, record: Record, outcomes: Mapping[str, Outcome], trial: Trial | None
    ) -> dict[str, Any]:
        now = datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
        line: dict[str, Any] = {"@time": now, "@hash": rules.content_hash}
        read = self._read_by(rules, outcomes)
        line |= picked(
            record, merged(read, self._read_by(trial.rules, outcomes)) if trial else read
        )
        line["@outcomes"] = {name: outcome.to_dict() for name, outcome in outcomes.items()}
        if trial:
            theirs = {
                name: {"error": each} if isinstance(each, str) else each.to_dict()
                for name, each in trial.outcomes.items()
            }
            stamp = trial.rules.content_hash
            line["@shadow"] = {"hash": stamp, "results": trial.results, "outcomes": theirs}
        return line

    def _read_by(self, rules: Ruleset, decisions: Collection[str]) -> Shape:
        known, key = self._inputs.setdefault(rules, {}), tuple(decisions)
        if key not in known:
            known[key] = shape_of(rules._program, decisions)
        return known[key]

    def _note(self, error: Exception | None) -> None:
        """Count a lost line, and tell the logger when losses start and when they end."""
        with COUNTING:
            before, self.error = self.error, error
            self.lost += error is not None
        path = visible(self._file.path)
        if error and not before:
            logger().error("%s: decisions are not being logged: %s", path, reason(error))
        elif before and not error:
            logger().warning("%s: logging again; lines lost so far: %d", path, self.lost)


def _as_bytes(line: dict[str, Any]) -> bytes:
    text = _encode(line)
    if "Infinity" in text:  # JSON lacks the word, but reads a number this large as the same.
        text = _TEXT_OR_INFINITY.sub(lambda found: found[1] or "1e999", text)
    return f"{text}\n".encode()


def check_names(rules: Ruleset) -> None:
    """Raise UsageError for an input that a line could not tell from one of its own keys."""
    for name in rules._program.input_names(rules.decisions):
        if name.partition(".")[0].strip() in _KEYS:
            raise UsageError(f"the decision log keeps the name {spell_name(name)} for itself")


def _check_file(path: Path) -> None:
    """Raise UsageError if lines would spoil the file, or its name would hide their format."""
    suffix = path.suffix.lower()
    if suffix in (".gz", ".rules") or SUFFIXES.get(suffix) not in (None, "json", "jsonl"):
        raise UsageError(f"{path} cannot be the log, which is JSON Lines; end its name in .jsonl")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1 << 16).lstrip()[: len(_START)]
        if not _START.startswith(start):
            raise UsageError(f"{path} holds something other than a decision log; name another file")

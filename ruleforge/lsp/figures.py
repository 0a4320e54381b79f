"""Scores a file's rules on the data that it names, just as `score` would."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ruleforge.data.binding import fold
from ruleforge.data.data_comment import FlagReader, read_data_comment
from ruleforge.data.files import stamps
from ruleforge.engine.errors import AbsentColumnError, DataError, RecordError
from ruleforge.language.diagnostics import RuleforgeError, Source
from ruleforge.language.program import Program
from ruleforge.language.spelling import counted, listing, spell_name, visible
from ruleforge.lsp import datasets
from ruleforge.lsp.draft import Draft
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.figures import percent
from ruleforge.tuning.labels import meant_decision
from ruleforge.tuning.scoring import Score, Tally
from ruleforge.tuning.usage import Scored


@dataclass(frozen=True)
class Labelled:
    """The data as one `# data:` comment means it."""

    dataset: datasets.Dataset
    target: str | None
    decision: str | None

    def decisions(self, program: Program) -> list[str]:
        """The one that the flags choose, or else all that have a column of labels."""
        columns = [field.name for field in self.dataset.table.fields]
        if self.target or self.decision:
            return [meant_decision(Ruleset(program), self.decision, self.target, columns)]
        headers = {*map(fold, columns)}
        if named := [name for name in program.decisions if fold(name) in headers]:
            return named
        names = listing([*map(spell_name, program.decisions)], "or")
        raise AbsentColumnError(
            f"{self.dataset.table.name} has no column {names}; "
            "name the column of labels by adding --target COLUMN here"
        )

    def score(
        self, program: Program, name: str, observe: Callable[[Scored], Any] = lambda _: None
    ) -> tuple[Score, list[Any]]:
        """Also gives what `observe` made of each chunk of rows."""
        seen: list[Any] = []
        tally = Tally(Ruleset(program), name, observers=[lambda part: seen.append(observe(part))])
        try:
            tally.add(*self.dataset.read(program, name, self.target or name))
        except RecordError as error:
            if error.row is None:
                raise
            raise DataError(f"{self.dataset.rows.place(error.row)}: {error.message}") from None
        return tally.score(self.target or name), seen


@dataclass(frozen=True)
class Figures:
    # By where the rule's or decision's name starts.
    captions: dict[int, str]
    data: Labelled | None = None
    problem: str = ""


class Meter:
    """Measures one file, again and again. Only one thread may use it."""

    def __init__(self, path: Path | None, read_flags: FlagReader) -> None:
        self.path, self.read_flags = path, read_flags
        # The files behind the last figures, with their stamps.
        self.watched: tuple[list[Path], object] = [], ()
        self.data: Labelled | None = None
        # The saved text and the data, and the accuracy of each decision with those.
        self._saved: tuple[object, dict[str, float]] = None, {}

    def measure(self, draft: Draft, comment: str, saved: Source, roots: list[Path]) -> Figures:
        if self.path is None:
            return Figures({}, problem="save this file first, since the path starts from it")
        folder = self.path.parent.resolve()
        # A file that was opened on its own has its folder for a workspace.
        inside = any(folder.is_relative_to(root.resolve()) for root in roots)
        try:
            data = self._open(draft, comment, folder, roots if inside else [folder])
            return Figures(dict(self._captions(draft, saved, data)), data)
        except RuleforgeError as error:
            return Figures({}, problem=visible(str(error).replace(f"{folder}{os.sep}", "")))

    def _open(self, draft: Draft, comment: str, folder: Path, roots: list[Path]) -> Labelled:
        self.watched = [], ()
        name, flags = read_data_comment(comment)
        if "\0" in name:
            raise DataError("no file has such a name")
        layout, target, decision = self.read_flags(flags)
        files = datasets.files_of(folder / name)
        self.watched = files, stamps(files)
        wanted = [*draft.definitions, *filter(None, [target])]
        self.data = Labelled(datasets.load(*self.watched, layout, wanted, roots), target, decision)
        if self.data.dataset.problem:
            raise DataError(self.data.dataset.problem)
        return self.data

    def _captions(self, draft: Draft, saved: Source, data: Labelled) -> Iterator[tuple[int, str]]:
        if not (program := draft.program):
            return
        for name in data.decisions(program):
            score, counts = data.score(program, name, Scored.deciding_counts)
            decision = program.decisions[name]
            rules = zip(decision.branches(), np.sum(counts, 0), score.rules.values(), strict=True)
            for (_, branch), decided, (covers, errors) in rules:
                # In a vote or a group, a rule has a say in rows that others decide.
                covered = "" if covers == decided else f"; covers {covers:,}"
                caption = f"decides {counted(decided, 'row')}{covered}, {errors:,} wrongly"
                yield branch.name_span.start, caption
            caption = f"{percent(score.accuracy)} right ({score.right:,} of {score.rows:,})"
            if saved.text != draft.source.text and name in (before := self._before(saved, data)):
                caption += f", {(score.accuracy - before[name]) * 100:+.2f} points since saved"
            if not draft.is_sound:
                caption += ", leaving out what has errors"
            yield decision.name_span.start, caption

    def _before(self, saved: Source, data: Labelled) -> dict[str, float]:
        if self._saved[0] != (saved.text, data):
            draft, found = Draft(saved), {}
            if draft.program and draft.is_sound:
                with suppress(RuleforgeError):
                    for name in data.decisions(draft.program):
                        found[name] = data.score(draft.program, name)[0].accuracy
            self._saved = (saved.text, data), found
        return self._saved[1]

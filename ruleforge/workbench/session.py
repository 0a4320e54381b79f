"""The state of one workbench, which all its tabs share, and what can be done to it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from ruleforge.data.data_comment import Scoring
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.language.program import Program
from ruleforge.language.types import Type
from ruleforge.learners.options import REGRESSION
from ruleforge.workbench import edits, learning, records, suggestions
from ruleforge.workbench.document import Document
from ruleforge.workbench.folder import Folder
from ruleforge.workbench.jobs import Job
from ruleforge.workbench.results import Result
from ruleforge.workbench.rows import TRAINING, Data
from ruleforge.workbench.scoring import Scorer
from ruleforge.workbench.thresholds import Threshold, thresholds
from ruleforge.workbench.version import Version

_MOST_VERSIONS = 4


class Session:
    """Its methods must be called one at a time."""

    def __init__(
        self,
        root: Path,
        rules: Path | None = None,
        data: Path | None = None,
        options: ReadOptions | None = None,
    ) -> None:
        self.folder = Folder(root)
        self.scorer = Scorer(self.folder)
        self._document: Document | None = None
        # Counts the changes to anything that the page shows, but for the progress of jobs.
        self.stamp = 0
        # Set when the text changes, which ends the solver's work on the text before.
        self.superseded = Event()
        self.learning: Job[learning.Candidate] | None = None
        # What was last asked of the learner, which a reloaded page asks again.
        self.request: learning.Request | None = None
        self.tuning: Job[suggestions.Suggestion | str] | None = None
        self.declined: set[int] = set()
        # The learned text that was last picked, which figures are set against until a save.
        self.learned: str | None = None
        self._versions: dict[tuple[str, Path], Version] = {}
        if rules:
            self.open_rules(rules)
        if data:
            self.open_data(data, options)

    @property
    def is_open(self) -> bool:
        return self._document is not None

    @property
    def document(self) -> Document:
        if self._document is None:
            raise UsageError("open a file first")
        return self._document

    @property
    def version(self) -> Version:
        return self.version_of(self.document.text)

    @property
    def flags(self) -> Scoring:
        with suppress(RuleforgeError):  # The figures report it.
            self.scorer.open_data(self.version)
        return self.scorer.flags(self.version)

    @property
    def decision(self) -> str:
        return self.flags.decision or ""

    @property
    def data(self) -> Data:
        if (data := self.scorer.open_data(self.version)) is None:
            raise UsageError("there is no data; choose a file")
        return data

    def version_of(self, text: str) -> Version:
        key = text, self.document.path
        found = self._versions.pop(key, None) or Version(*key, self.folder)
        self._versions = dict([*self._versions.items(), (key, found)][-_MOST_VERSIONS:])
        return found

    def result(self, part: str | None = None) -> Result:
        return self.scorer.result(self.version, self.flags, part)

    def baseline(self, part: str | None = None) -> Result | None:
        """Return the result of the saved text or, if there is none, of the learned one."""
        flags, text = self.flags, self.document.saved or self.learned
        with suppress(RuleforgeError):
            if text and flags.decision in (old := self.version_of(text)).program.decisions:
                return self.scorer.result(old, flags, part)
        return None

    def thresholds(self) -> list[Threshold]:
        return thresholds(self.version.program, self.decision)

    def threshold(self, number: int) -> Threshold:
        if not 0 <= number < len(found := self.thresholds()):
            raise UsageError("that threshold is gone")
        return found[number]

    def changed(self) -> None:
        self.stamp += 1
        self.superseded.set()
        self.superseded = Event()

    def follow_disk(self) -> None:
        """Take in any change to the rule file, the files that it includes, or the data."""
        if self._document is None:
            return
        if self.version.includes_changed():
            self._versions.clear()
            self.changed()
        if self.scorer.data and self.scorer.data.poller.poll():
            self.scorer.data = None
            self.changed()
        if self.document.follow_disk():
            self.changed()

    def open_rules(self, path: str | Path) -> None:
        self._document, self.scorer = Document(self.folder, Path(path)), Scorer(self.folder)
        self._forget_jobs()
        self.learned = None

    def open_data(self, path: str | Path, options: ReadOptions | None = None) -> None:
        file = self.folder.inside(path)
        if not file.is_file():
            raise UsageError(f"there is no file {self.folder.short(str(path))}")
        if self._document is None or not (
            self.document.text or self.document.saved is not None or self.scorer.given is None
        ):
            self.open_rules(self.folder.new_rules_file(file))
        self._forget_jobs()
        self.scorer.given, self.scorer.chosen = (file, options or ReadOptions()), {}

    def close(self) -> None:
        """Go back to the choice of a file. Unsaved work stays in its draft."""
        if self._document and self._document.draft_problem:
            raise UsageError("save first, since no draft of this work could be kept")
        self._document, self.scorer = None, Scorer(self.folder)
        self._forget_jobs()

    def _forget_jobs(self) -> None:
        self.cancel("learning")
        self.cancel("tuning")
        self.learning = self.tuning = None

    def choose(self, part: str | None = None, **chosen: str) -> None:
        """Choose the part of the rows, the `decision`, its `target` or the `positive` class."""
        self.scorer.part = part or self.scorer.part
        if chosen.keys() & {"decision", "target"}:
            self.scorer.chosen |= {"positive": "", "task": ""}
        if "decision" in chosen:  # It may have labels of its own.
            self.scorer.chosen.pop("target", None)
        self.scorer.chosen |= {k: chosen[k] for k in Scoring._fields if k in chosen}

    def type(self, text: str, alone: bool = False) -> None:
        """Take a typed text. If `alone`, it is a step to undo even right after other typing."""
        self.document.change(text, "" if alone else "typing")

    def undo(self) -> None:
        self.document.undo()

    def redo(self) -> None:
        self.document.redo()

    def reload(self) -> None:
        self.document.reload()

    def save(self, name: str | None = None) -> None:
        self.document.save(name)

    def _edit(self, decision: str, rule: str, edit: Callable[[edits.Place], str]) -> None:
        self.document.change(edit(edits.Place.of(self.version.program, decision, rule)))

    def lock(self, decision: str, rule: str) -> None:
        self._edit(decision, rule, edits.lock)

    def delete(self, decision: str, rule: str) -> None:
        self._edit(decision, rule, edits.delete)

    def move(self, decision: str, rule: str, step: int) -> None:
        self._edit(decision, rule, partial(edits.move, step=step))

    def set_points(self, decision: str, rule: str, points: str) -> None:
        value = records.parse_field("the points", points.strip() or "0", Type.NUMBER)
        self._edit(decision, rule, partial(edits.set_points, value=value))

    def move_threshold(self, number: int, to: str | float) -> None:
        self.document.change(self.threshold(number).moved(to), f"threshold {number}")

    def keep_test(self, texts: Mapping[str, str], title: str, expected: str) -> None:
        self.document.change(records.with_test(self.version, self.decision, texts, title, expected))

    def learn(self, **request: Any) -> None:
        self.cancel("learning")
        self.request = learning.Request(**request)
        asked = self.data, self.document.path, self.request
        self.learning = Job(partial(learning.candidates, *asked))

    def pick(self, number: int) -> None:
        """Take a learned ruleset as the text."""
        if not (self.learning and 0 <= number < len(self.learning.items)):
            raise UsageError("those rules are gone; learn again")
        self.learned, self.scorer.chosen = self.learning.items[number].text, {}
        self.document.change(self.learned)

    def cancel(self, job: str) -> None:
        if running := (self.learning if job == "learning" else self.tuning):
            running.cancel()

    def _tuner(self) -> Callable[..., tuple[str, list[str]]]:
        """Return `tune` for the text as it is now, which sees no held-out row."""
        version, flags = self.version, self.flags
        if flags.target is None:
            raise UsageError("tuning needs labels; choose their column")
        rows = self.scorer.reading(version, flags).part(TRAINING).frame.index
        if self.result().kind == REGRESSION:
            flags = flags._replace(task=REGRESSION)
        return partial(suggestions.tune, version, self.data, flags, rows)

    def suggest(self, miss_cost: float | None = None, **asked: Any) -> None:
        """`miss_cost` is that of missing a positive row, where any other mistake costs 1."""
        tune, old, path = self._tuner(), self.version.program, self.document.path
        if miss_cost is not None:
            asked["costs"] = suggestions.costs(self.result(), miss_cost)

        def work(_: object) -> Any:
            text, notes = tune(**asked)
            yield from [*notes, *suggestions.between(old, Version(text, path, self.folder).program)]

        self.cancel("tuning")
        self.tuning, self.declined = Job(work), set()

    def suggestions(self, program: Program | None = None) -> dict[int, suggestions.Suggestion]:
        """Return those that are still open, by number. Undoing an accepted one opens it again."""
        found = enumerate(self.tuning.items if self.tuning and self.version.is_sound else ())
        return {
            number: each
            for number, each in found
            if not isinstance(each, str)
            and number not in self.declined
            and each.is_open(program or self.version.program)
        }

    def with_suggestions(self, numbers: list[int]) -> str:
        text = self.document.text
        for number in numbers:
            program = Version(text, self.document.path, self.folder).program
            if (suggestion := self.suggestions(program).get(number)) is None:
                raise UsageError("that suggestion no longer applies")
            text = suggestion.accepted(program)
        return text

    def accept(self, numbers: list[int]) -> None:
        self.document.change(self.with_suggestions(numbers))

    def decline(self, number: int) -> None:
        self.declined.add(number)

    def recount(self) -> None:
        """Refresh `covers`, `errors` and `confidence` from the training rows."""
        self.document.change(self._tuner()()[0])

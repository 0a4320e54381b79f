"""Which data, decision, labels and rows the figures are on, and the results of recent texts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ruleforge.data.column_matching import fold
from ruleforge.data.data_comment import Scoring, read_data_comment
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.evaluation.labelled import labelled_decisions
from ruleforge.evaluation.outcomes import gives_list
from ruleforge.ruleset import Ruleset
from ruleforge.workbench.folder import Folder
from ruleforge.workbench.results import Result
from ruleforge.workbench.rows import TRAINING, Data, Reading
from ruleforge.workbench.version import Version

_MOST_RESULTS, _MOST_READINGS = 8, 2
_LEARNED = re.compile(r"^# Learned by \w+ from ([\d,]+) ", re.MULTILINE)


@dataclass
class Scorer:
    folder: Folder
    # The data that was asked for, which overrules the text's `# data:` comment.
    given: tuple[Path, ReadOptions] | None = None
    # The `decision`, `target` and `positive` that were chosen, which overrule it too.
    chosen: dict[str, str] = field(default_factory=dict)
    part: str = TRAINING
    data: Data | None = None
    _readings: dict[object, Reading] = field(default_factory=dict)
    _results: dict[object, Result] = field(default_factory=dict)

    def open_data(self, version: Version | None) -> Data | None:
        """Return the data that applies, which is read only if it is not the one in memory."""
        source = self.given
        if version and (comment := version.snapshot.data_comment):
            try:
                name, options, _ = read_data_comment(comment.text)
            except UsageError:
                if not source:
                    raise
            else:
                path = Path(version.snapshot.source.name).parent / name
                # The comment's flags for reading still hold if the same file is given without any.
                if not source or (source[0].resolve(), source[1]) == (
                    path.resolve(),
                    ReadOptions(),
                ):
                    source = self.folder.inside(path), options
        if source is None:
            self.data = None
        elif self.data is None or (self.data.path, self.data.options) != source:
            wanted = version.snapshot.definitions if version else ()
            self.data, self._results = Data(self.folder, *source, wanted), {}
        return self.data

    def flags(self, version: Version) -> Scoring:
        """Return the decision to show, and the column of its labels if it has one."""
        program, flags = version.program, Scoring()
        if comment := version.snapshot.data_comment:
            with suppress(UsageError):  # `open_data` reports it.
                flags = read_data_comment(comment.text)[2]
        flags = flags._replace(**self.chosen)
        fields = self.data.dataset.table.fields if self.data and not self.data.problem else ()
        columns = {fold(each.name): each.name for each in fields}
        named = labelled_decisions(Ruleset(program), columns.values(), None, None)
        decision = flags.decision
        if decision not in program.decisions:
            own = [name for name in named if fold(name) == fold(flags.target or name)]
            decision = next(iter(own), program.final_decision or [*program.decisions][-1])
        assert decision is not None
        target = flags.target
        if target is None:  # A scorecard's points rank the labels of the decision that cuts them.
            readers = (n for n in named if any(s.name == decision for s in program.steps([n])))
            is_sum = program.decisions[decision].strategy.adds
            source = decision if decision in named or not is_sum else next(readers, decision)
            target = columns.get(fold(source))
        target = None if gives_list(program, decision) else target or None
        return Scoring(target, decision, flags.positive or None, flags.weights, flags.task or None)

    def reading(self, version: Version, flags: Scoring) -> Reading:
        if self.data is None:
            raise UsageError("there is no data; choose a file")
        assert flags.decision is not None
        key = version, flags, self.data
        found = self._readings.pop(key, None) or self.data.read(
            version.program, flags.decision, flags
        )
        self._readings = dict([*self._readings.items(), (key, found)][-_MOST_READINGS:])
        return found

    def result(self, version: Version, flags: Scoring, part: str | None = None) -> Result:
        rows = self.reading(version, flags).part(part or self.part)
        found = self._results.pop(key := (version, flags, rows), None)
        if found is None:
            assert self.data is not None
            assert flags.decision is not None
            with self.data.dataset.rows.naming_rows():
                found = Result(version.program, flags.decision, rows, flags.positive, flags.task)
        self._results = dict([*self._results.items(), (key, found)][-_MOST_RESULTS:])
        return found

    def notes(self, version: Version, flags: Scoring) -> Iterator[str]:
        """Yield what a reader must know so as not to misread the figures."""
        reading, score = self.reading(version, flags), self.result(version, flags).score
        yield from reading.warnings
        yield from score.doubts() if score else ()
        learned = _LEARNED.search(version.text)
        training = reading.masks.get(TRAINING)
        if learned and training is not None and learned[1] != f"{training.sum():,}":
            yield (
                f"These rules were learned from {learned[1]} rows, and not from the training "
                "rows here, so they may have seen the held-out ones."
            )

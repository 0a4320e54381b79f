"""Binds labels to a decision, and reads them with its inputs from a frame or a data file."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from ruleforge.data.column_matching import bind, fold, optional_field
from ruleforge.data.inputs import KEEP_GOING_ADVICE, MISSING_ADVICE, Inputs
from ruleforge.data.pipeline import read_ahead
from ruleforge.data.tables import Batch, Table
from ruleforge.data.training import read_training
from ruleforge.engine.table.columns import find_columns
from ruleforge.engine.table.encoding import Codebook
from ruleforge.errors import AbsentColumnError, DataError, UsageError
from ruleforge.evaluation.file_samples import SampledTable, sampled
from ruleforge.evaluation.labels import (
    Beside,
    BesideReader,
    LabelReader,
    column_of,
    read_strictly,
    refuse_lists,
)
from ruleforge.evaluation.metrics import ScoreAccumulator
from ruleforge.evaluation.outcomes import Shape, check_scorable, label_type
from ruleforge.frames.dispatch import to_pandas
from ruleforge.frames.partitioned import Partitioned
from ruleforge.frames.sampling import Strata
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type
from ruleforge.ruleset import Ruleset


def labelled_decisions(
    rules: Ruleset, columns: Iterable[str], target: str | None, decision: str | None
) -> list[str]:
    """Return the one decision that `target` or `decision` means, or else all that name a column."""
    headers = {*map(fold, [target] if target else columns)}
    named = [name for name in rules.decisions if fold(name) in headers]
    if decision is None and (len(named) == 1 or not target):
        return named
    return [rules._one(decision)]


def _bind_labels(
    rules: Ruleset, columns: Iterable[str], target: str | None, decision: str | None
) -> tuple[str, str]:
    """Return the decision to score, and the name of its column of labels."""
    named = labelled_decisions(rules, columns, target, decision)
    name = named[0] if len(named) == 1 else rules._one(None)
    check_scorable(rules._program, name)
    return name, target or name


def labels_wanted(rules: Ruleset, names: Sequence[str], target: str | None) -> dict[str, str]:
    """Return, by decision, the name of the column that would hold its labels."""
    if target is None:
        return {name: name for name in names}
    meant = [name for name in names if len(names) == 1 or fold(name) == fold(target)]
    meant = meant or [name for name in names if name == rules._program.final_decision]
    if not meant:
        raise UsageError(f"name the decision that {spell_name(target)} holds the labels of")
    check_scorable(rules._program, meant[0])
    return {meant[0]: target}


def wanted_columns(rules: Ruleset, target: str | None) -> list[str]:
    """Return the names by which to find the header in a file of inputs and labels."""
    labels = [target] if target else rules.decisions
    return [*rules._program.input_names(rules.decisions), *labels]


class LabelledFile:
    """A data file, read as one decision's inputs and labels."""

    def __init__(
        self, table: Table, rules: Ruleset, target: str | None, decision: str | None
    ) -> None:
        self.table, self.rules = table, rules
        self.name, column = _bind_labels(rules, (f.name for f in table.fields), target, decision)
        self.inputs = Inputs(table, rules._program, [self.name])
        self.unlabelled, self.warnings = 0, list[str]()
        try:
            (self.label,) = bind(table, [column], self.inputs.fields).values()
        except DataError as error:
            raise DataError(f"{error}; name the column of labels with --target") from None

    def add_to(
        self, accumulator: ScoreAccumulator, weights: str | None = None, by: str | None = None
    ) -> None:
        """Score the rows, a batch at a time. `weights` and `by` name columns."""
        for batch, frame, labels, others in self._batches(
            self.table.batches(), accumulator, weights, by, coded=True
        ):
            with batch.naming_rows(KEEP_GOING_ADVICE):
                errors = accumulator.add(frame, labels, list(batch.faults), *others)
            self.inputs.count_refused(batch, errors | batch.faults)

    def sample(self, size: int | None, seed: int, task: str | None) -> SampledTable | None:
        """If the file is too large, make `whole_with` give a sample, and return that."""
        self.table = sampled(self.table, self.label.name, size, seed, task)
        return self.table if isinstance(self.table, SampledTable) else None

    def whole(self) -> tuple[pd.DataFrame, pd.Series]:
        """Return all inputs and labels."""
        return self.whole_with()[:2]

    def whole_with(
        self,
        positive: Any = None,
        weights: str | None = None,
        by: str | None = None,
        task: str | None = None,
    ) -> tuple[pd.DataFrame, pd.Series, Beside]:
        """Return all inputs, labels, weights and groups. Errors here can still name a line."""
        accumulator = ScoreAccumulator(self.rules, self.name, positive=positive, task=task)
        parts = []
        batches = (
            [self.table.rows] if isinstance(self.table, SampledTable) else self.table.batches()
        )
        for batch, frame, labels, others in self._batches(batches, accumulator, weights, by):
            with batch.naming_rows(MISSING_ADVICE, "; `check` finds such clashes"):
                accumulator.add(frame, labels, weights=others.weights)
                check_types(self.rules._program, frame[labels.notna()], [*frame.columns])
            parts.append((frame, labels, *others))
        frames, columns, *rest = zip(*parts, strict=True)
        others = Beside(*(None if each[0] is None else pd.concat(each) for each in rest))
        return pd.concat(frames), pd.concat(columns), others

    def with_other_columns(
        self, ignore: Sequence[str], weights: str | None = None, task: str | None = None
    ) -> tuple[pd.DataFrame, pd.Series, Beside, list[str]]:
        """As `whole_with`, plus the columns that new rules may test, and the ignored inputs.

        Those columns are the other declared inputs, or without an `inputs` block all the rest.
        """
        program, table = self.rules._program, self.table
        declared = [d.name for d in program.definitions.values() if isinstance(d, tree.Input)]
        ignored = {field for name in ignore for field in bind(table, [name]).values()}
        fields = {name: optional_field(table, name, declared) for name in declared}
        usable = [
            name for name, field in fields.items() if field not in (None, self.label, *ignored)
        ]
        self.inputs = Inputs(table, program, [self.name, *usable])
        frame, labels, beside = self.whole_with(weights=weights, task=task)
        if not program.declares_inputs:
            unused = (field for field in table.fields if field.unused)
            taken = {*self.inputs.fields.values(), *ignored, *unused} - {self.label}
            read = read_training(table, self.label.name, [f.name for f in taken])
            self.warnings += read.warnings
            others = [name for name in read.frame if name not in (read.target, *frame)]
            frame = frame.join(read.frame[others])
        return frame, labels, beside, [name for name, field in fields.items() if field in ignored]

    def _batches(
        self,
        batches: Iterable[Batch],
        accumulator: ScoreAccumulator,
        weights: str | None,
        by: str | None,
        coded: bool = False,
    ) -> Iterator[tuple[Batch, pd.DataFrame, pd.Series, Beside]]:
        labels = LabelReader(self.inputs, self.label, self.name, accumulator.totals.positive)
        others = BesideReader(self.inputs, weights, by)
        frames = ((batch, self.inputs.read(batch, coded and by is None)) for batch in batches)
        parts = ((b, frame, labels.read(b, coded), others.read(b, frame)) for b, frame in frames)
        for part in read_ahead(parts):
            if not accumulator.keep_going:
                part[0].check()
            yield part
        if (kind := accumulator.kind(self.label.name)) != "classes":
            labels.expect_other_values()
        self.unlabelled = accumulator.unlabelled
        read_by_rules = {*self.rules._program.input_names([self.name])}
        for name in self.inputs.fields.keys() - read_by_rules:  # No rule meets their new values.
            del self.inputs.unseen[self.inputs.fields[name]]
        fate = "the figures leave out" if kind == "regression" else "counts as wrong"
        self.warnings += self.inputs.warnings(f"which {fate} where there is a label")


def read_inputs(
    table: Table, rules: Ruleset, target: str | None, decision: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the inputs and any labels, under the names that the rules use, and the warnings."""
    inputs, batch = Inputs(table, rules._program, rules._targets(decision)), table.whole()
    frame = inputs.read(batch)
    for name in labelled_decisions(rules, (f.name for f in table.fields), target, decision):
        if field := optional_field(table, target or name, inputs.fields, required=bool(target)):
            frame[target or name] = inputs.column(batch, field, name)
    batch.check()
    return frame, [*inputs.warnings()]


def labelled(
    rules: Ruleset, table: Any, target: Hashable, decision: str | None
) -> tuple[str, pd.DataFrame, pd.Series]:
    """Return the decision to score, the table as a pandas frame, and its labels."""
    frame = to_pandas(table, inputs=rules._program.field_names)
    target = None if target is None else str(target)
    name, column = _bind_labels(rules, map(str, frame.columns), target, decision)
    try:
        (labels,) = find_columns(frame, [column]).values()
    except AbsentColumnError as error:
        raise AbsentColumnError(f"{error}; name the column of labels with `target`") from None
    labels = labels.set_axis(frame.index).rename(column)
    return name, frame, without_marks(rules._program, name, labels)


def without_marks(program: Program, decision: str, labels: pd.Series) -> pd.Series:
    """Return the labels, with None for each that the `inputs` block marks as missing."""
    refuse_lists(labels, "labels")
    if not (marks := program.label_marks(decision)):
        return labels
    cells = labels.astype(object)
    return cells.mask(cells.isin(marks), None)


def label_type_in(
    table: Partitioned, program: Program, decision: str, column: str, positive: Any
) -> Type:
    """Read the column of labels for its type, which a partition that lacks a class cannot tell."""

    def distinct(rows: pd.DataFrame) -> Strata:
        return Strata(without_marks(program, decision, column_of(rows, column)))

    examples = table.fold([column], distinct).examples(column)
    return label_type(Shape.of(program, decision), examples, positive)


def check_types(program: Program, frame: pd.DataFrame, names: Sequence[str]) -> None:
    """Raise InputError for a cell of the wrong type. Scoring checks only the inputs it reads."""
    for name, column in find_columns(frame, names).items():
        if isinstance(kind := program.types[name], Type):
            read_strictly(column.set_axis(frame.index), kind, Codebook(), spell_name(name))

"""The data as a decision reads it, split into training and held-out rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.column_matching import bind
from ruleforge.data.data_comment import Scoring
from ruleforge.data.inputs import Inputs
from ruleforge.data.polling import Poller
from ruleforge.data.read_options import ReadOptions
from ruleforge.engine.table.encoding import Mask
from ruleforge.errors import DataError
from ruleforge.evaluation.labels import BesideReader, LabelReader
from ruleforge.evaluation.outcomes import Shape
from ruleforge.evaluation.splits import Splitter
from ruleforge.language.program import Program
from ruleforge.language.types import Type
from ruleforge.learners.options import HOLDOUT, REGRESSION, Options
from ruleforge.learners.tasks import is_quantity, number_counts
from ruleforge.live import datasets
from ruleforge.workbench.folder import Folder

TRAINING, HELD_OUT, ALL = "training", "held-out", "all"
_MOST_CELLS = 50_000_000
_MOST_KEPT = 3


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the rows, under their numbers in the file."""

    name: str
    frame: pd.DataFrame
    labels: pd.Series | None = None
    weights: pd.Series | None = None


@dataclass(eq=False)
class Reading:
    """A decision's inputs and labels. Where there are labels, rows without one are in no part."""

    whole: Part
    masks: dict[str, Mask]
    # The names of the columns that were read.
    columns: set[str]
    warnings: list[str]
    _parts: dict[str, Part] = field(default_factory=dict)

    def part(self, name: str) -> Part:
        """Return the part of that name or, if there is none, all rows."""
        name, whole = name if name in self.masks else ALL, self.whole
        if name not in self._parts:
            rows: Any = slice(None) if self.masks[name].all() else self.masks[name]
            beside = (
                None if each is None else each[rows] for each in (whole.labels, whole.weights)
            )
            self._parts[name] = Part(name, whole.frame[rows], *beside)
        return self._parts[name]


class Data:
    """A data file in memory. It keeps its last readings, since most edits leave those alone."""

    def __init__(
        self, folder: Folder, path: Path, options: ReadOptions, wanted: Iterable[str]
    ) -> None:
        self.path, self.options, self.problem = path, options, ""
        self.poller = Poller(datasets.files_of(path))
        self._readings: list[tuple[object, Reading]] = []
        self._split: tuple[str | None, pd.Series, dict[str, Mask]] | None = None
        try:
            self._dataset = datasets.load(self.poller, options, wanted, [folder.root], _MOST_CELLS)
            self.problem = self._dataset.problem
        except DataError as error:
            self.problem = str(error)

    @property
    def dataset(self) -> datasets.Dataset:
        if self.problem:
            raise DataError(self.problem)
        return self._dataset

    def read(self, program: Program, decision: str, flags: Scoring) -> Reading:
        """`flags.target` is the column of labels, or None for no labels."""
        table, rows = self.dataset.table, self.dataset.rows
        inputs, shape = Inputs(table, program, [decision]), Shape.of(program, decision)
        declared = [(program.definitions[name], program.types[name]) for name in inputs.fields]
        labelled = shape.name, shape.type, {*shape.values}, shape.closed, flags
        key = declared, inputs.reader.declared, labelled, [*program.label_marks(decision)]
        if known := next((reading for other, reading in self._readings if other == key), None):
            return known
        if rows.index.empty:
            raise DataError(f"{table.name} has a header, but no rows")
        inputs.reader = datasets.CachingReader(self.dataset, inputs.reader.declared)
        columns = {name: inputs.column(rows, each, name) for name, each in inputs.fields.items()}
        for name in (name for name in columns if program.types[name] is Type.TEXT):
            columns[name] = columns[name].astype("category")  # Or each run would encode it anew.
        frame, used = pd.DataFrame(columns, rows.index, copy=False), [*inputs.fields.values()]
        whole, masks = Part(ALL, frame), {ALL: np.ones(len(frame), bool)}
        if flags.target is not None:
            (label,) = bind(table, [flags.target], inputs.fields).values()
            reader = LabelReader(inputs, label, decision, flags.positive)
            labels, used = reader.read(rows), [*used, label]
            reader.expect_other_values()
            weights = BesideReader(inputs, flags.weights, None).read(rows, frame).weights
            masks = self._masks(labels, reader.type, flags.task)
            coded = labels.astype("category") if reader.type is Type.TEXT else labels
            whole = Part(ALL, frame, coded, weights)
        warnings = [*table.notes, *inputs.warnings()]
        reading = Reading(whole, masks, {each.name for each in used}, warnings)
        self._readings = [(key, reading), *self._readings[: _MOST_KEPT - 1]]
        return reading

    def _masks(self, labels: pd.Series, kind: Type | None, task: str | None) -> dict[str, Mask]:
        """Hold out the rows that `learn --holdout 0.2` does, if that leaves some on each side."""
        if self._split is None or self._split[0] != task or not self._split[1].equals(labels):
            known = labels.notna().to_numpy()
            is_plain = task is None and is_quantity(number_counts(labels, kind, None))
            splitter = Splitter(by_quantity=is_plain or task == REGRESSION)
            held = splitter.hold_out(labels, HOLDOUT, Options.seed)[0].test
            sides = {TRAINING: known & ~held, HELD_OUT: held} if held.any() else {}
            self._split = task, labels, sides | {ALL: known}
        return self._split[2]

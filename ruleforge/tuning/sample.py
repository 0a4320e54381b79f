"""The labelled rows of a tuning run: their classes, the holdout, and the inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.encoding import Codebook, Floats, Indexes, Mask
from ruleforge.errors import DataError
from ruleforge.evaluation.outcomes import Coded
from ruleforge.evaluation.splits import Split, Splitter
from ruleforge.language.spelling import listing, spell_name
from ruleforge.language.types import Type
from ruleforge.tuning.edit_evaluator import Objective
from ruleforge.tuning.plan import Plan
from ruleforge.tuning.thresholds import FOLDS


@dataclass(frozen=True)
class Sample:
    frame: pd.DataFrame
    labels: pd.Series
    # The distinct labels, and each row's place among them.
    classes: Sequence[Any]
    codes: Indexes
    split: Split
    folds: Sequence[Split]
    groups: Indexes | None
    seed: int
    notes: Sequence[str]
    # Each row's weight times the rows of the whole table that it stands for, the least being 1.
    weights: Floats

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        labels: pd.Series,
        kind: Type,
        plan: Plan,
        splitter: Splitter,
        amounts: Floats | None,
    ) -> Self:
        """Take the rows that have a label, which is read as `kind`, and a weight in `amounts`."""
        values = read_column(labels, kind, codebook := Codebook())[0]
        known = ~np.isnan(values) & (True if amounts is None else amounts > 0)
        rows, labels = frame[known].set_axis([*map(str, frame.columns)], axis=1), labels[known]
        coded, splitter = Coded.of(values[known], kind, codebook), splitter.among(known)
        split, notes = splitter.hold_out(labels, plan.holdout * plan.fits, plan.seed)
        folds: list[Split] = []
        if splitter.columns and (plan.thresholds or plan.extend):
            folds = _inner_folds(splitter, labels.astype(object).where(split.train), plan.seed)
            if not folds:
                by = listing([*map(spell_name, splitter.columns)])
                notes.append(f"Thresholds were checked on random folds: {by} gives too few.")
        if plan.fits and not split.test.any():
            notes.append("No rows were held out, so the scores flatter the edits.")
        groups = splitter.groups
        if groups is not None:
            groups = np.where(groups < 0, groups.max() + 1 + np.arange(len(groups)), groups)
        classes = coded.values.tolist()
        weights = np.ones(len(rows)) if amounts is None else amounts[known]
        found = rows, labels, classes, coded.codes, split, folds, groups
        return cls(*found, plan.seed, notes, weights / weights.min())

    @property
    def numbers(self) -> Floats:
        """The labels of a quantity."""
        return np.array(self.classes, float)[self.codes]

    def having(self, label: Any) -> Mask:
        return np.array([value == label for value in self.classes])[self.codes]

    def objective(self, name: str) -> Objective:
        """Return an objective on these rows that as yet has no labels, and no pinned rows."""
        none = np.zeros(len(self.frame), bool)
        labels = pd.Series([None] * len(none), dtype=object, name=self.labels.name)
        sides = self.split.train, self.split.test
        return Objective(
            name,
            self.frame,
            labels,
            none,
            *sides,
            self.weights,
            seed=self.seed,
            folds=self.folds,
            groups=self.groups,
        )


def _inner_folds(splitter: Splitter, labels: pd.Series, seed: int) -> list[Split]:
    """Return as many folds as the groups allow. Failing folds in time, the groups alone will do."""
    by_group = [replace(splitter, time=None, instants=None)] * bool(
        splitter.group and splitter.time
    )
    for each in (splitter, *by_group):
        for count in range(FOLDS, 1, -1):
            try:
                return each.folds(labels, count, seed)[0]
            except DataError:
                continue
    return []

"""Reads the columns that a score needs besides inputs: labels, weights and groups."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ruleforge.data.column_matching import bind
from ruleforge.data.inputs import Inputs
from ruleforge.data.tables import Batch, Field
from ruleforge.data.type_inference import guess
from ruleforge.data.units import PERCENT
from ruleforge.engine.fields import as_items, describe
from ruleforge.engine.table.columns import find_columns, read_column
from ruleforge.engine.table.encoding import Codebook, Floats
from ruleforge.errors import DataError, InputError, UsageError
from ruleforge.evaluation.outcomes import Shape, label_type
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type


class Beside(NamedTuple):
    """The columns of weights and of groups, under the rows' index."""

    weights: pd.Series | None = None
    groups: pd.Series | None = None


def beside(program: Program, frame: pd.DataFrame, weights: Any, by: Hashable) -> Beside:
    """Find them in a frame. A mark that makes an input missing makes its group missing too."""
    groups = None if by is None else column_of(frame, by)
    refuse_lists(groups, "groups")
    if groups is not None and (marks := program.missing_marks.get(str(by))):
        groups = groups.astype(object).mask(groups.astype(object).isin(marks), None)
    return Beside(weights_of(frame, weights), groups)


def refuse_lists(column: pd.Series | None, role: str) -> None:
    """Raise DataError if the first cell that is not missing is a list."""
    if column is None or not (known := column.notna()).any():
        return
    if as_items(column.iloc[int(known.argmax())]) is not None:
        raise DataError(f"{spell_name(str(column.name))} holds lists, which cannot be {role}")


def columns_beside(weights: Hashable, by: Hashable) -> list[str]:
    return [str(name) for name in (weights, by) if name is not None]


def weights_of(frame: pd.DataFrame, weights: Any) -> pd.Series | None:
    """Return the column that `weights` names, or its numbers under the frame's index."""
    if weights is None:
        return None
    if np.ndim(weights) == 0:
        return column_of(frame, weights)
    if np.ndim(weights) != 1 or len(weights) != len(frame):
        raise UsageError("weights must be a column's name, or a number for each row")
    if isinstance(weights, pd.Series) and not weights.index.equals(frame.index):
        if not (
            frame.index.is_unique and weights.index.sort_values().equals(frame.index.sort_values())
        ):
            raise UsageError("weights is a Series with another index than the table's")
        return weights.reindex(frame.index)
    return pd.Series(weights).set_axis(frame.index)


def column_of(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    return find_columns(frame, [str(name)])[str(name)].set_axis(frame.index).rename(str(name))


class BesideReader:
    """Reads them from a data file."""

    def __init__(self, inputs: Inputs, weights: str | None, by: str | None) -> None:
        self.inputs = inputs
        self.weights, self.by = (
            None if name is None else bind(inputs.table, [name])[name] for name in (weights, by)
        )

    def read(self, batch: Batch, frame: pd.DataFrame) -> Beside:
        """`frame` has the batch's inputs, which are grouped as the rules read them."""
        reader, groups = self.inputs.reader, None
        if self.by:
            name = next((n for n, field in self.inputs.fields.items() if field == self.by), None)
            groups = reader.read(batch, self.by, Type.TEXT) if name is None else frame[name]
            refuse_lists(groups := groups.rename(self.by.name), "groups")
        weights = reader.read(batch, self.weights, Type.NUMBER) if self.weights else None
        return Beside(weights, groups)


class LabelReader:
    """Reads a file's labels as the decision's values or, if they are not, by their own type."""

    def __init__(self, inputs: Inputs, field: Field, decision: str, positive: Any) -> None:
        self.inputs, self.field, self.positive = inputs, field, positive
        self.shape = Shape.of(inputs.program, decision)
        # Settled by the first rows that have labels.
        self.type: Type | None = None

    def read(self, batch: Batch, coded: bool = False) -> pd.Series:
        inputs, field, name = self.inputs, self.field, self.shape.name
        self.type = self.type or self._settle(replace(batch, faults={}))
        if self.type in (None, self.shape.type):
            return inputs.column(batch, field, name, coded).rename(field.name)
        assert self.type
        marks = inputs.program.label_marks(name)
        return inputs.reader.read(batch, field, self.type, marks).rename(field.name)

    def _settle(self, batch: Batch) -> Type | None:
        shape, reader, field = self.shape, self.inputs.reader, self.field
        marks = self.inputs.program.label_marks(shape.name)
        labels = reader.read(batch, field, shape.type, marks).dropna().rename(field.name)
        if labels.empty:
            return None
        # Rules cannot name a label's unit. Only a percentage may be on another scale than theirs.
        if field in reader.adopted and reader.units[field] != PERCENT:
            reader.adopted.remove(field)
        if shape.type is Type.TEXT:  # Any cell reads as text, so look at what it says.
            are_values = shape.is_named(field.name) or not shape.closed
            are_values = are_values or bool(labels.isin(shape.values).any())
        else:
            are_values = label_type(shape, labels, self.positive) is shape.type
        if are_values:
            return shape.type
        return guess(reader, batch, field, None, exact=True).type or shape.type

    def expect_other_values(self) -> None:
        """Drop the warning that the labels are unknown to the rules, as a backtest's must be."""
        self.inputs.unseen.pop(self.field, None)


def read_strictly(column: pd.Series, kind: Type, codebook: Codebook, subject: str) -> Floats:
    values, wrong = read_column(column, kind, codebook)
    if wrong.any():
        row = int(wrong.argmax())
        message = f"{subject} must be {kind.noun}, but is {describe(column.iloc[row])}"
        raise InputError(message, column.index[row])
    return values

"""Draws the sample that `learn` or `tune` needs from a frame."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.declarations import Declarations
from ruleforge.engine.table.columns import find_columns
from ruleforge.errors import UsageError
from ruleforge.evaluation.labelled import labelled, without_marks
from ruleforge.evaluation.labels import column_of, refuse_lists, weights_of
from ruleforge.evaluation.population import Count, Counts, Population, has_classes
from ruleforge.frames.dispatch import to_pandas
from ruleforge.frames.partitioned import InMemory, Partitioned, partitioned
from ruleforge.frames.sampling import check_size, default_size, draw
from ruleforge.language.program import Program
from ruleforge.learners.encoding import column_names
from ruleforge.ruleset import Ruleset

# Returns a batch's columns, and its labels, with any marks of no value made missing.
Read = Callable[[pd.DataFrame], tuple[pd.DataFrame, pd.Series]]


def to_sample(
    frame: Any, size: int | None, programs: Sequence[Program], weights: Any
) -> Partitioned | None:
    """Return a table to draw a sample from: a lazy frame, or any table if a `size` is given."""
    check_size(size)
    if size is None:
        return partitioned(frame, programs, weights)
    if np.ndim(weights):
        raise UsageError("with sample, weights must be the name of a column")
    known = {name for program in programs for name in program.field_names}
    return partitioned(frame, programs, weights) or InMemory(to_pandas(frame, inputs=known))


def training_sample(
    table: Partitioned,
    target: str,
    weights: Any,
    ignore: Any,
    needed: Sequence[Hashable],
    marks: Declarations | None,
    size: int | None,
    seed: int,
    task: str | None,
) -> tuple[pd.DataFrame, list[str], Population | None]:
    """Return the rows to learn from, the columns of `ignore` that they have, and the population.

    An ignored column is read only if it is also `needed`.
    """
    kept, ignored = [str(name) for name in needed if name is not None], column_names(ignore)
    find_columns(table.header, [*kept, *ignored, *(marks.by_column if marks else ())])
    names = [name for name in table.columns if name in kept or name not in ignored]

    def read(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        if marks:
            own = {name: each for name, each in marks.by_column.items() if name in rows}
            rows = replace(marks, by_column=own).masked(rows)
        refuse_lists(labels := column_of(rows, target), "labels")
        return rows, labels

    frame, whole = _sample(table, names, target, weights, read, size, seed, task)
    return frame, [name for name in ignored if name in names], whole


def tuning_sample(
    table: Partitioned,
    rules: Ruleset,
    target: Hashable,
    decision: str | None,
    others: Sequence[Hashable] | None,
    size: int | None,
    seed: int,
    task: str | None,
) -> tuple[pd.DataFrame, Population | None]:
    """Return the rows to tune on, and the population.

    They have the inputs, the labels and `others`, or for None every column.
    """
    program, (name, header, labels) = (
        rules._program,
        labelled(rules, table.header, target, decision),
    )
    label, more = str(labels.name), [str(each) for each in others or () if each is not None]
    find_columns(header, [*program.input_names([name]), *more])
    # Which columns there are may have chosen the decision, so those named after any stay.
    names = table.columns if others is None else [*program.field_names, *more, *rules.decisions]

    def read(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        return rows, without_marks(rules._program, name, column_of(rows, label))

    return _sample(table, names, label, None, read, size, seed, task)


def _sample(
    table: Partitioned,
    names: Sequence[str],
    label: str,
    weights: Any,
    read: Read,
    size: int | None,
    seed: int,
    task: str | None,
) -> tuple[pd.DataFrame, Population | None]:
    """Return a sample of the named columns with its population, or else all rows and None."""

    def scan(program: Program, decisions: Sequence[str], count: Count) -> Counts:
        wanted = [*program.input_names(decisions), label, *column_names(weights)]
        return table.fold(wanted, lambda rows: count(*read(rows), weights_of(rows, weights)))

    size = int(size or default_size(len(names)))
    sample = draw(
        table, names, label, lambda rows: read(rows)[1], size, seed, partial(has_classes, task)
    )
    frame, labels = read(sample.frame)
    whole = Population(scan, labels, sample.expansion, sample.description)
    return frame, whole if sample.description else None

"""The rows behind a rule, a cell of the matrix or a change, a page at a time."""

from typing import Any

import numpy as np

from ruleforge.engine.table.encoding import Mask
from ruleforge.language import tree
from ruleforge.language.spelling import shorten, visible
from ruleforge.learners.options import REGRESSION
from ruleforge.workbench.figures import axes, quantity, shown
from ruleforge.workbench.records import field_text
from ruleforge.workbench.results import Result, changes
from ruleforge.workbench.rows import Data, Reading
from ruleforge.workbench.version import Json

PAGE, _MOST_COLUMNS = 50, 40


def chosen(result: Result, before: Result | None, query: Json) -> Mask:
    """Return the rows that meet all of the query.

    It may have `rule` as a decision and a name, `cell` as a label and a value by their texts,
    `change` as "changed", "fixed" or "broken", and `wrong`.
    """
    rows = np.ones(len(result), bool)
    if rule := query.get("rule"):
        is_read = any(step.name == rule[0] for step in result.program.steps([result.decision]))
        rows &= result.covered(*rule) if is_read and rule[0] in result.program.decisions else False
    if cell := query.get("cell"):
        columns = result.labels, result.values
        for text, column, values in zip(cell, columns, axes(result), strict=True):
            if column is not None:
                meant = [value for value in values if shown(value) == text]
                rows &= column.holds(meant[0]) if meant else False
    if change := query.get("change"):
        rows &= (changes(before, result) if before else {}).get(change, False)
    if query.get("wrong") and result.errors is not None:
        rows &= result.errors > 0
    return rows


def page(
    data: Data, reading: Reading, result: Result, before: Result | None, query: Json, start: int
) -> Json:
    """Return the rows from `start` on. The wrong ones of a quantity come worst first."""
    places = np.flatnonzero(chosen(result, before, query))
    if query.get("wrong") and result.kind == REGRESSION and result.errors is not None:
        places = places[np.argsort(-result.errors[places], kind="stable")]
    total, start = len(places), max(0, min(start, (len(places) - 1) // PAGE * PAGE))
    frame = result.part.frame.iloc[places := places[start : start + PAGE]]
    columns = {str(name): frame[name].tolist() for name in frame.columns[:_MOST_COLUMNS]}
    others = [field for field in data.dataset.table.fields if field.name not in reading.columns]
    for field in others[: _MOST_COLUMNS - len(columns)]:
        columns.setdefault(field.name, data.dataset.rows.cells(field).loc[frame.index].tolist())
    node = result.program.decisions[result.decision]
    names = [*(tree.full_name(*pair) for pair in node.branches()), ""]
    moved = (changes(before, result) if before else {}).get("changed")

    def spell(value: Any) -> str:
        return quantity(value) if result.kind == REGRESSION and value else shown(value)

    rows = [
        {
            "row": int(frame.index[n]),
            "label": result.labels and spell(result.labels.at(place)),
            "value": spell(result.values.at(place)),
            "was": spell(before.values.at(place))
            if before and moved is not None and moved[place]
            else None,
            "is_wrong": result.kind == "classes"
            and result.errors is not None
            and bool(result.errors[place]),
            "rule": names[result.branches[place]],
            "cells": [shorten(visible(field_text(cells[n])), 80) for cells in columns.values()],
        }
        for n, place in enumerate(places.tolist())
    ]
    return {
        "total": total,
        "start": start,
        "size": PAGE,
        "columns": [*columns],
        "rows": rows,
        "has_rule": not (node.formula or node.strategy.adds),
    }

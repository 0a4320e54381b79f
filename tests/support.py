"""Helpers that several test modules share."""

from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs the conformance cases and data in ../shared"
)


def cell(value):
    """A cell of a frame as the record path would give it."""
    if isinstance(value, list):
        return value
    if pd.isna(value):
        return None
    return value.item() if hasattr(value, "item") else value


def table_row(rules, record, decision):
    """What the table path gives for one record, by column suffix."""
    names = [field.name for field in rules._program.inputs([decision])]
    heads = {name.partition(".")[0] for name in names if name not in record} & record.keys()
    absent = {name: None for name in names if name.partition(".")[0] not in heads}
    frame = pd.DataFrame([absent | record], index=[0])
    row = rules.apply(frame, decision)
    return {name.removeprefix(decision): cell(row[name].iloc[0]) for name in row}

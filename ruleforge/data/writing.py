"""Writes a text table with its outcomes beside it, as CSV."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ruleforge.data.reading import TextTable
from ruleforge.engine.outcome import jsonable
from ruleforge.engine.records import is_missing
from ruleforge.engine.table.columns import distinct_cells
from ruleforge.language.spelling import spell_value


def with_outcomes(
    table: TextTable, outcomes: pd.DataFrame, decisions: Sequence[str], separator: str
) -> str:
    headers = list(table.cells.columns)
    taken = {header.strip() for header in headers}
    for name in outcomes:
        own = f"{name}_predicted" if name in taken and name in decisions else str(name)
        first, number = own, 1
        while own in taken or (own != name and own in outcomes):
            number += 1
            own = f"{first}_{number}"
        headers.append(own)
        taken.add(own)
    columns = [column.tolist() for _, column in table.cells.items()]
    columns += [_texts(column) for _, column in outcomes.items()]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [headers, *zip(*columns, strict=True)]
    )
    return text.getvalue()


def cell_text(value: Any) -> str:
    """A value as `cells.py` reads it back. A list is JSON."""
    if isinstance(value, list):
        return json.dumps(jsonable(value), ensure_ascii=False)
    if is_missing(value):
        return ""
    value = value.item() if hasattr(value, "item") else value
    return spell_value(value) if isinstance(value, int | float) else str(value)


def _texts(column: pd.Series) -> list[str]:
    places, cells = distinct_cells(column)
    texts = [cell_text(cell) for cell in cells]
    return [texts[place] for place in places.tolist()]

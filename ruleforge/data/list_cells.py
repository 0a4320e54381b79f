"""Reads a column of lists. In a format that has only text, a cell holds a JSON array."""

import json
from collections.abc import Collection
from typing import Any

import pandas as pd
import pyarrow as pa

from ruleforge.data.arrow_cells import arrow_of, distinct
from ruleforge.data.cell_values import is_missing_cell
from ruleforge.data.cells import objects_at
from ruleforge.data.tables import LONGEST_CELL, objects
from ruleforge.engine.fields import Unreadable, describe
from ruleforge.language.tree import Value


def read_lists(column: pd.Series, marks: Collection[Value]) -> pd.Series:
    """Return the cells as lists. The engine checks the items, and names one that is wrong."""
    if (cells := arrow_of(column)) is not None and pa.types.is_nested(cells.type):
        return column
    places, found = distinct(column)
    values = [None if is_missing_cell(cell, marks) else as_list(cell) for cell in found]
    return objects_at(objects(values).to_numpy(), places, column.index)


def as_list(cell: Any) -> Any:
    """Parse a text as a JSON array, or else return why it is none. Other cells stay as they are."""
    if not isinstance(cell, str):
        return cell
    if len(cell) > LONGEST_CELL:
        return Unreadable(f"is longer than the limit of {LONGEST_CELL:,} characters")
    try:
        if isinstance(items := json.loads(cell), list):
            return items
        cause = ""
    except ValueError as error:
        cause = f" ({error})" if cell.lstrip().startswith("[") else ""
    except RecursionError:
        cause = " (it nests too deep)"
    return Unreadable(f'must be a JSON array such as ["a", "b"], but is {describe(cell)}{cause}')

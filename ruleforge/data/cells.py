"""Gives a text table's cells their types: by a ruleset's inputs, or for learning by their looks.

Both go through one reader for each type, so `learn` and `run` read a file in the same way.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.reading import TextTable
from ruleforge.engine.errors import DataError
from ruleforge.engine.records import CONVERTERS
from ruleforge.engine.table.columns import absent_error, distinct_cells
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.language.vocabulary import Type

# In a text column only the first two are missing: NA may be Namibia.
_MISSING_TEXT = ("", "?")
_MISSING = (*_MISSING_TEXT, "na", "n/a", "nan", "null", "#n/a")

_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII | re.I)
_CODE = re.compile(r"0\d+", re.ASCII)
_SEPARATED = re.compile(r"[+-]?(\d{1,3}([,.'’ \xa0\u202f]\d{3})+|\d+)([.,]\d+)?(e[+-]?\d+)?", re.I)
_DECORATED = re.compile(r"[(+−-]?[$€£¥]? ?[+-]?\d[\d,. ]*[$€£¥%]?[)-]?")
_OTHER_DATE = re.compile(r"\d{1,4}[/. -](\d\d?|[a-z]{3,9})[/. -]\d{1,4}\b.*", re.I)

# Each gives None for a cell that is not of its type.
READERS: dict[Type, Callable[[str], Any]] = {
    Type.NUMBER: lambda cell: float(cell) if _NUMBER.fullmatch(cell) else None,
    Type.BOOL: lambda cell: {"true": True, "false": False}.get(cell.lower()),
    Type.DATE: CONVERTERS[Type.DATE],
    Type.TEXT: lambda cell: cell,
}


def read_inputs(table: TextTable, program: Program, targets: Iterable[str]) -> pd.DataFrame:
    """The columns that the target decisions read."""
    types = {field.name: program.types[field.name] for field in program.inputs(targets)}
    return read_declared(table, program, types)


def read_declared(table: TextTable, program: Program, types: Mapping[str, Type]) -> pd.DataFrame:
    """A cell that is not of its column's type stays text, which the engine then refuses."""
    written = _written_texts(program)
    columns = {
        name: _read(column, types[name], written) for name, column in find(table, types).items()
    }
    return pd.DataFrame(columns, index=table.cells.index)


def read_for_learning(table: TextTable, ignore: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    """Every named column but those to ignore, and warnings about them."""
    find(table, ignore)
    names = [header.strip() for header in table.cells.columns]
    warnings = [
        f"Did not use column {place + 1}: it has no name."
        for place, name in enumerate(names)
        if not name and any(map(str.strip, table.cells.iloc[:, place]))
    ]
    kept = [name for name in names if name and name not in ignore]
    _check_unique(table, kept, names)
    columns = {}
    for name in kept:
        column = table.cells.iloc[:, names.index(name)]
        cells = [cell.strip() for cell in dict.fromkeys(column.tolist())]
        cells = [cell for cell in cells if cell.lower() not in _MISSING]
        kind = _looks_like(cells)
        if kind is Type.TEXT:
            warnings += _doubts(table, name, column, cells)
        columns[name] = _read(column, kind)
    return pd.DataFrame(columns, index=table.cells.index), warnings


def find(table: TextTable, names: Collection[str]) -> dict[str, pd.Series]:
    """The column of each name. Spaces around a header do not count."""
    headers = [header.strip() for header in table.cells.columns]
    if absent := [name for name in names if name.strip() not in headers]:
        others = [header for header in headers if header not in names]
        raise absent_error(absent, others, table.name)
    _check_unique(table, [name.strip() for name in names], headers)
    return {name: table.cells.iloc[:, headers.index(name.strip())] for name in names}


def _check_unique(table: TextTable, names: Iterable[str], headers: list[str]) -> None:
    for name in names:
        if (count := headers.count(name)) > 1:
            raise DataError(f"{table.name} has {count} columns named {spell_name(name)}")


def _read(column: pd.Series, kind: Type, written: Mapping[str, str] | None = None) -> pd.Series:
    missing, reader = _MISSING_TEXT if kind is Type.TEXT else _MISSING, READERS[kind]

    def read(typed: str) -> Any:
        cell = typed.strip()
        if kind is Type.TEXT and written and cell in written:
            return written.get(typed, written[cell])
        if cell.lower() in missing:
            return None
        value = reader(cell)
        return cell if value is None else value

    places, cells = distinct_cells(column)
    values = [read(cell) for cell in cells]
    numbers = kind is Type.NUMBER and not any(isinstance(value, str) for value in values)
    dtype = float if numbers else object
    return pd.Series(np.array(values, dtype)[places], column.index, dtype)


def _written_texts(program: Program) -> dict[str, str]:
    """The texts in a ruleset, also by their trimmed form.

    Rules learned from a frame may test for `?`, or for a text with spaces around it. A cell
    that spells such a text is read as it.
    """
    exprs: list[tree.Expr] = []
    for node in program.definitions.values():
        exprs += [node.expr] if isinstance(node, tree.Let) else node.values
        exprs += node.expressions() if isinstance(node, tree.Decision) else ()
    leaves = [leaf for expr in exprs for leaf in tree.walk(expr)]
    values = [leaf.value for leaf in leaves if isinstance(leaf, tree.Literal)]
    values += [value for leaf in leaves if isinstance(leaf, tree.ListOf) for value in leaf.values]
    texts = [value for value in values if isinstance(value, str) and value.strip()]
    return {text.strip(): text for text in texts} | {text: text for text in texts}


def _looks_like(cells: list[str]) -> Type:
    if not cells or any(map(_CODE.fullmatch, cells)):
        return Type.TEXT
    readers = READERS.items()
    return next(kind for kind, read in readers if all(read(cell) is not None for cell in cells))


def _doubts(table: TextTable, name: str, column: pd.Series, cells: list[str]) -> list[str]:
    """Say so if a column that is read as text was most likely meant as numbers or dates."""

    def example(cell: str) -> str:
        row = next(row for row, typed in column.items() if typed.strip() == cell)
        return f"{table.place(row)}: {spell_name(name)} is {shorten(spell_value(cell))}"

    odd = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
    if not odd:
        return []
    if all(map(_SEPARATED.fullmatch, odd)):
        raise DataError(
            f"{example(odd[0])}; write numbers with a decimal point and no separators, as in "
            "1234.5, or leave the column out with --ignore"
        )
    undated = [cell for cell in cells if READERS[Type.DATE](cell) is None]
    if all(map(_OTHER_DATE.fullmatch, undated)) or len(undated) * 5 <= len(cells):
        return [f"{example(undated[0])}, not a date as YYYY-MM-DD, so the column is read as text."]
    if all(map(_DECORATED.fullmatch, odd)) or len(odd) * 5 < len(cells):
        return [f"{example(odd[0])}, not a plain number, so the column is read as text."]
    return []

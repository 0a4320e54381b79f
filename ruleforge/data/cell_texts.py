"""Spells a column's cells for a text file: whole where Arrow can, and else each distinct cell."""

import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ruleforge.data.arrow_cells import arrow_of, bytes_of, distinct, matching, python_cells
from ruleforge.data.cell_parsers import cell_text, json_value
from ruleforge.engine.outcome import plain
from ruleforge.engine.table.arrow import is_text

_encode = json.JSONEncoder(ensure_ascii=False).encode


def written_text(cell: Any) -> str:
    return _json(cell) if isinstance(cell, Decimal | list | tuple | dict) else cell_text(cell)


def as_texts(column: pd.Series) -> pa.Array:
    """Return each cell as `written_text` spells it."""
    cells = _typed(column)
    texts = None if cells is None else _spelled(cells, written_text)
    texts = _one_by_one(column, written_text) if texts is None else texts
    return texts.fill_null("") if texts.null_count else texts


def as_json(column: pd.Series, is_outcome: bool) -> pa.Array:
    """Return each cell as JSON. An outcome's whole number has no point, as in a record's."""

    def spell(cell: Any) -> str:
        return _json(plain(cell) if is_outcome else cell)

    cells = _typed(column)
    if cells is None or (texts := _spelled(cells, spell)) is None:
        return _one_by_one(column, spell)
    if pa.types.is_timestamp(cells.type):
        texts = pc.replace_substring(texts, " ", "T")
    if is_text(cells.type) or pa.types.is_temporal(cells.type):
        data, quoted = bytes_of(texts)[0], joined('"', texts, '"')
        if ((data < 0x20) | (data == ord('"')) | (data == ord("\\"))).any():
            quoted = _respelled(quoted, cells, matching(texts, r'["\\\x00-\x1f]'), spell)
        texts = quoted
    elif pa.types.is_floating(cells.type) and not is_outcome:
        texts = pc.if_else(
            pc.match_substring_regex(texts, r"\A-?\d+\z"), joined(texts, ".0"), texts
        )
    return texts.fill_null("null")


def joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*parts, between)


def _typed(column: pd.Series) -> pa.Array | None:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pa.array(column.to_numpy(), from_pandas=True)
    return pa.array(column) if isinstance(column.dtype, pd.DatetimeTZDtype) else arrow_of(column)


def _spelled(cells: pa.Array, spell: Callable[[Any], str]) -> pa.Array | None:
    """Cast a column to text if Arrow spells its type as we do, or else return None."""
    kind = cells.type
    if is_text(kind) or pa.types.is_integer(kind) or kind in (pa.bool_(), pa.date32(), pa.null()):
        return cells.cast(pa.string())
    if kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        texts = pc.replace_substring(cells.cast(pa.string()), ".000000", "")
        return pc.replace_substring(texts, " ", "T") if kind.tz else texts
    if kind not in (pa.float32(), pa.float64()):
        return None
    # Outside this range, one of the two would use an exponent.
    sizes = np.abs(numbers := cells.to_numpy(zero_copy_only=False))
    usual = ((sizes >= 1e-4) & (sizes < 1e10)) | ((sizes == 0) & ~np.signbit(numbers))
    odd = ~usual & cells.is_valid().to_numpy(zero_copy_only=False)
    return _respelled(cells.cast(pa.string()), cells, odd, spell)


def _respelled(
    texts: pa.Array, cells: pa.Array, rows: Any, spell: Callable[[Any], str]
) -> pa.Array:
    if not rows.any():
        return texts
    column = pd.Series(pd.arrays.ArrowExtensionArray(cells.filter(rows)))
    return pc.replace_with_mask(texts, pa.array(rows), _array([*map(spell, python_cells(column))]))


def _one_by_one(column: pd.Series, spell: Callable[[Any], str]) -> pa.Array:
    if isinstance(column.dtype, pd.ArrowDtype):
        return _array([*map(spell, python_cells(column))])
    places, cells = distinct(column)
    return _array([*map(spell, cells)]).take(places % max(len(cells), 1))


def _array(texts: list[str]) -> pa.Array:
    return pa.array([text.encode(errors="backslashreplace") for text in texts], pa.string())


def _json(value: Any) -> str:
    """JSON in which a decimal is a number with all its digits, which `json` cannot write."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_encode(k)}: {_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    return _encode(json_value(value))

"""Takes the tables that a program may pass, and gives answers back in kind."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from ruleforge.data.spellings import cell_text
from ruleforge.data.tables import objects
from ruleforge.engine.errors import DataError
from ruleforge.engine.records import describe, fetch, is_missing


def is_polars(table: object) -> bool:
    polars = sys.modules.get("polars")  # Whoever has such a frame has imported it.
    return polars is not None and isinstance(table, polars.DataFrame | polars.LazyFrame)


def to_pandas(table: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Nested values become columns with dotted names. Only `names` are needed, if given."""
    if isinstance(table, pd.DataFrame):
        return table
    if is_polars(table):
        table = table.lazy().collect()
        heads = {head for name in names or () for head in (name, name.partition(".")[0])}
        # With one absent, the others are kept for the error to list.
        whole = names is None or not all({n, n.partition(".")[0]} & {*table.columns} for n in names)
        kept = (column for column in table if whole or column.name in heads)
        columns = dict(found for column in kept for found in _from_polars(column, column.name))
        return pd.DataFrame(columns, index=pd.RangeIndex(table.height))
    if isinstance(table, list | tuple):
        return _from_records(table, names)
    raise DataError(
        "a table must be a pandas or polars DataFrame, or a list of dicts, "
        f"not {type(table).__name__}"
    )


def like(table: object, answers: pd.DataFrame) -> Any:
    if not is_polars(table):
        return answers
    polars = sys.modules["polars"]

    def series(name: Any, column: pd.Series) -> Any:
        if column.dtype.kind in "ifb":
            return polars.Series(cell_text(name), column.to_numpy(), nan_to_null=True)
        cells = column.astype(object).where(column.notna(), None).tolist()
        return polars.Series(cell_text(name), cells, strict=False)

    return polars.DataFrame([series(name, column) for name, column in answers.items()])


def _from_polars(column: Any, name: str) -> Iterator[tuple[str, pd.Series]]:
    """Polars' own conversion would need pyarrow."""
    if column.dtype == sys.modules["polars"].Struct:
        for inner in column.struct.unnest():
            yield from _from_polars(inner, f"{name}.{inner.name}")
    elif column.dtype.is_float() or (column.dtype.is_integer() and not column.has_nulls()):
        yield name, pd.Series(column.to_numpy())
    else:
        yield name, objects(column.to_list(), pd.RangeIndex(len(column)))


def _from_records(records: Sequence[Any], names: Sequence[str] | None) -> pd.DataFrame:
    found: dict[str, None] = {}
    for place, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise DataError(f"item {place} of a table must be a dict, but is {describe(record)}")
        found |= dict.fromkeys(_names(record))
    # A record may have None where the others have a mapping.
    parents = {name[:end] for name in found for end, char in enumerate(name) if char == "."}
    for name in parents & found.keys():
        if all(is_missing(v := fetch(r, name)) or isinstance(v, Mapping) for r in records):
            del found[name]
    if names is not None and (not records or found.keys() >= {*names}):
        found = dict.fromkeys(names)
    index = pd.RangeIndex(len(records))
    return pd.DataFrame({n: objects([fetch(r, n) for r in records], index) for n in found}, index)


def _names(record: Mapping[Any, Any]) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from (f"{key}.{name}" for name in _names(value))
        else:
            yield str(key)

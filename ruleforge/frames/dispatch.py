"""Dispatches on the kind of table: pandas, polars, Dask, Spark or a list of records."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

import pandas as pd

from ruleforge.data.tables import objects
from ruleforge.engine.fields import as_mapping, describe, fetch, is_missing
from ruleforge.errors import DataError
from ruleforge.frames.partitions import Job

# For each engine, the module and the classes of its frames.
_FRAMES = {
    "polars": ("polars", "DataFrame", "LazyFrame"),
    "dask": ("dask.dataframe", "DataFrame"),
    "spark": ("pyspark.sql", "DataFrame"),
}
_SAMPLING = {
    "dask": "frame.sample(frac=0.01, random_state=0).compute()",
    "spark": "frame.sample(fraction=0.01, seed=0).toPandas()",
}


def frame_library(table: object) -> str | None:
    """Return "polars", "dask" or "spark" for a frame of theirs, or else None."""
    for engine, (module, *classes) in _FRAMES.items():
        library = sys.modules.get(module)  # Whoever has such a frame has imported it.
        if library and any(isinstance(table, getattr(library, name)) for name in classes):
            return engine
    return None


def decide(job: Job, table: Any) -> Any:
    if engine := frame_library(table):
        return import_module(f"ruleforge.frames.{engine}_backend").decide(job, table)
    return job.run(to_pandas(table, job.inputs, job.program.field_names))


def to_pandas(
    table: Any, names: Sequence[str] | None = None, inputs: Collection[str] = ()
) -> pd.DataFrame:
    """Convert a table to a pandas frame. Nested values become columns with dotted names.

    Only `names` are needed, if given. A ruleset's `inputs` are read as `decide` reads them.
    """
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, list | tuple):
        return _from_records(table, names, inputs)
    if (engine := frame_library(table)) == "polars":
        from ruleforge.frames import polars_backend

        return polars_backend.to_pandas(table)
    if engine:
        raise DataError(
            f"this takes no {engine.title()} frame, as it needs its rows in memory; "
            f"pass a sample, such as {_SAMPLING[engine]}"
        )
    # Many libraries call theirs DataFrame, so the class's own name may tell nothing.
    kind = f"{type(table).__module__}.{type(table).__name__}".removeprefix("builtins.")
    raise DataError(f"a table must be a pandas or polars DataFrame, or a list of dicts, not {kind}")


def _from_records(
    items: Sequence[Any], names: Sequence[str] | None, inputs: Collection[str]
) -> pd.DataFrame:
    records, found = [], dict[str, None]()
    for place, item in enumerate(items):
        if (record := as_mapping(item)) is None:
            raise DataError(f"item {place} of a table must be a dict, but is {describe(item)}")
        records.append(record)
        found |= dict.fromkeys(_names(record))
    # A record may have None where the others have a mapping.
    parents = {name[:end] for name in found for end, char in enumerate(name) if char == "."}
    for name in parents & found.keys():
        if all(is_missing(v := fetch(r, name)) or as_mapping(v) is not None for r in records):
            del found[name]
    if names is not None and (not records or found.keys() >= {*names}):
        found = dict.fromkeys(names)
    index = pd.RangeIndex(len(records))

    def column(name: str) -> pd.Series:
        known = inputs if name in inputs else found
        return objects([fetch(record, name, known) for record in records], index)

    return pd.DataFrame({name: column(name) for name in found}, index)


def _names(record: Mapping[Any, Any]) -> Iterator[str]:
    for key, value in record.items():
        if (nested := as_mapping(value)) is None:
            yield str(key)
        else:
            yield from (f"{key}.{name}" for name in _names(nested))

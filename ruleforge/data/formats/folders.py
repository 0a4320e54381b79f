"""A folder whose files are the parts of one table, as Spark, Hive and Dask write them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from ruleforge.data.formats.source import Block, Source
from ruleforge.errors import DataError

_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


def parts_of(source: Source) -> list[Source]:
    """Return a file itself, or those in a folder, apart from the marks that Spark leaves."""
    if not source.path.is_dir():
        return [source]
    if (source.path / "_delta_log").is_dir():
        raise DataError(
            f"{source.name} is a Delta table, whose files hold deleted rows too; "
            "save it as plain Parquet"
        )
    files = (path for path in source.path.rglob("*") if path.is_file() and path.stat().st_size)
    paths = sorted(path.relative_to(source.path) for path in files)
    paths = [p for p in paths if not any(n[0] in "._" and "=" not in n for n in p.parts)]
    if not paths:
        raise DataError(f"{source.name} is a folder, and has no files of data")
    return [replace(source, name=str(source.path / p), path=source.path / p) for p in paths]


def partition_keys(
    source: Source, parts: Sequence[Source], taken: Collection[str] = ()
) -> dict[str, pa.Array]:
    """Return, for each key in subfolders named key=value, its value for each part."""
    paths = (part.path.relative_to(source.path) for part in parts)
    names = ([name.partition("=") for name in path.parts[:-1]] for path in paths)
    pairs = [{unquote(k): unquote(v) for k, is_pair, v in each if is_pair} for each in names]
    keys = {}
    for key in dict.fromkeys(key for each in pairs for key in each if key not in taken):
        texts = [None if each.get(key) == _NULL_FOLDER else each.get(key) for each in pairs]
        are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", t) for t in texts if t is not None)
        keys[key] = pa.array(texts, pa.string()).cast(pa.int64() if are_whole else pa.string())
    return keys


def blocks_of(parts: Sequence[Source], after: int = 0) -> Iterator[Block]:
    """Yield the lines of each part in turn, from below its line `after`."""
    for place, part in enumerate(parts):
        for block in part.blocks(after):
            yield block._replace(part=place, progress=(place + block.progress) / len(parts))

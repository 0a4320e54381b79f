"""Chooses how `run` writes its table."""

from __future__ import annotations

import gzip
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from ruleforge.cli import files
from ruleforge.engine.errors import UsageError
from ruleforge.language.spelling import listing

if TYPE_CHECKING:
    from ruleforge.data.writing import Batches, Column

WRITTEN = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx")


def table_writer(
    output: Path | None, to: str | None, for_excel: bool
) -> Callable[[BinaryIO, list[Column], Batches], None]:
    from ruleforge.data import writing
    from ruleforge.data.formats import excel, parquet
    from ruleforge.data.opening import format_of

    kind = to or (format_of(output) if output else None) or "csv"
    if kind not in WRITTEN:
        raise UsageError(f"run writes {listing(WRITTEN, 'or')}, not {kind}")
    if for_excel and kind not in ("csv", "tsv", "xlsx"):
        raise UsageError(f"--excel is for CSV and TSV, and the output is {kind}")
    if kind in ("parquet", "xlsx") and files.is_standard(output) and sys.stdout.isatty():
        raise UsageError(f"{kind} is not text; name a file with -o")
    delimited = partial(writing.write_delimited, for_excel=for_excel)
    writers: dict[str, Callable[[BinaryIO, list[Column], Batches], None]] = {
        "csv": partial(delimited, separator=","),
        "tsv": partial(delimited, separator="\t"),
        "json": writing.write_json,
        "jsonl": writing.write_json_lines,
        "parquet": parquet.write,
        "xlsx": excel.write,
    }
    return writers[kind]


@contextmanager
def table_file(output: Path | None) -> Iterator[Any]:
    with ExitStack() as stack:
        file: Any = stack.enter_context(files.delivering(output))
        if output and output.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        yield file

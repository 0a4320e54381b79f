"""Reads and writes data files, by dispatching on their format."""

import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ruleforge.data import writers
from ruleforge.data.formats import (
    arff,
    c50,
    delimited,
    excel,
    json_records,
    other_sheets,
    parquet,
    parquet_writer,
)
from ruleforge.data.formats.folders import parts_of
from ruleforge.data.formats.source import Source
from ruleforge.data.guards import FormulaGuard, TerminalGuard
from ruleforge.data.read_options import OUTPUT_FORMATS, SUFFIXES, ReadOptions
from ruleforge.data.tables import Table, check_width
from ruleforge.data.totals import without_totals
from ruleforge.data.writers import Batches, Column
from ruleforge.errors import DataError, UsageError
from ruleforge.language.spelling import listing

_READERS: dict[str, Callable[[Source], Table]] = {
    "csv": delimited.read,
    "tsv": delimited.read,
    "json": json_records.read,
    "jsonl": partial(json_records.read, named_lines=True),
    "parquet": parquet.read,
    "xlsx": excel.read,
    "xls": other_sheets.read,
    "ods": other_sheets.read,
    "arff": arff.read,
    "c50": c50.read,
}
_SHEETS = ("xlsx", "xls", "ods")
_IN_PARTS = ("csv", "tsv", "json", "jsonl", "parquet")
_NO_FORMATS = (".numbers", ".zip", ".bz2", ".xz", ".zst", ".rules")


def format_of(path: Path) -> str | None:
    """Return the format that the suffix names, ignoring any `.gz`."""
    return _format_named(str(path), Path(path.name.lower().removesuffix(".gz")).suffix)


def _format_named(name: str, suffix: str) -> str | None:
    if suffix in _NO_FORMATS:
        raise DataError(f"{name}: {suffix} is not a format for data here; use .csv or .xlsx")
    return SUFFIXES.get(suffix)


def _input_format(source: Source) -> str:
    """Return the format that the flag or the suffix names, or else that the content shows."""
    first, *others = parts = parts_of(source)
    kind = source.options.format
    unlike = (part for part in others if SUFFIXES.get(part.suffix) != SUFFIXES.get(first.suffix))
    if not kind and (odd := next(unlike, None)):
        raise DataError(f"{first.name} and {odd.name} are not parts of one table; name one file")
    kind = kind or _format_named(first.name, first.suffix)
    if not kind and parts == [source] and c50.has_names(source):
        return "c50"
    if not kind:
        with first.open() as file:
            kind = "parquet" if file.read(5) == b"PAR1\x15" else None
    kind = kind or ("json" if json_records.starts_as_json(first) else "csv")
    if parts != [source] and kind not in _IN_PARTS:
        raise DataError(f"{source.name} is a folder of {kind} files; name one of them")
    return kind


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions,
    wanted: Iterable[str] = (),
    say: Callable[[str], object] = lambda _: None,
) -> Iterator[Table]:
    """Open a data file, a folder of its parts, or standard input for `-`.

    `wanted` columns help to find the header. `say` is told what had to be assumed, and at the end
    which rows were passed over.
    """
    path = Path(path)
    with ExitStack() as stack:
        name = "standard input" if str(path) == "-" else str(path)
        # A pipe can be read only once.
        if str(path) == "-" or not (path.is_file() or path.is_dir()):
            stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "data")
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        source = Source(name, path, options, tuple(wanted))
        kind = _input_format(source)
        if options.sheet is not None and kind not in _SHEETS:
            raise UsageError(f"--sheet is for Excel files, and {name} is read as {kind}")
        table = replace(_READERS[kind](source), options=options)
        check_width(name, len(table.fields))
        for note in table.notes:
            say(note)
        yield without_totals(table) if kind in ("csv", "tsv", *_SHEETS) else table
        for note in table.passed_over.values():
            say(note)


def output_format(path: Path | None, asked: str | None, for_excel: bool) -> str:
    kind = asked or (format_of(path) if path else None) or "csv"
    if kind not in OUTPUT_FORMATS:
        raise UsageError(f"run writes {listing(OUTPUT_FORMATS, 'or')}, not {kind}")
    if for_excel and kind not in ("csv", "tsv", "xlsx"):
        raise UsageError(f"--excel is for CSV and TSV, and the output is {kind}")
    return kind


def write_table(
    file: BinaryIO,
    path: Path | None,
    kind: str,
    columns: list[Column],
    batches: Batches,
    for_excel: bool,
    verbatim: bool,
) -> list[str]:
    """Write the rows to the file that is open for `path`. Returns notes on escaped cells."""
    formulas, terminal = FormulaGuard(for_excel), TerminalGuard(file)
    guard = None if verbatim else formulas
    delimited = partial(writers.write_delimited, for_excel=for_excel, guard=guard)
    by_kind: dict[str, Callable[[Any, list[Column], Batches], None]] = {
        "csv": partial(delimited, separator=","),
        "tsv": partial(delimited, separator="\t"),
        "json": writers.write_json,
        "jsonl": writers.write_json_lines,
        "parquet": parquet_writer.write,
        "xlsx": excel.write,
    }
    if path and path.suffix.lower() == ".gz":
        with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
            by_kind[kind](zipped, columns, batches)
    elif file.isatty() and kind in ("parquet", "xlsx"):
        raise UsageError(f"{kind} is not text; name a file with -o")
    else:
        by_kind[kind](terminal if file.isatty() else file, columns, batches)
    return [*formulas.notes(), *terminal.notes()]

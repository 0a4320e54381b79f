"""Reads a CSV or TSV file as text, cell for cell. `cells.py` gives the cells their types."""

import csv
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ruleforge.engine.errors import DataError
from ruleforge.language.spelling import counted

_SEPARATORS = ",;\t|"
_OTHER_FORMATS = (".arff", ".json", ".jsonl", ".ods", ".parquet", ".xls", ".xlsx", ".zip")


@dataclass(frozen=True)
class TextTable:
    name: str
    # Headers and cells as they were typed. Rows are numbered from 1.
    cells: pd.DataFrame
    # The line on which each row starts.
    lines: list[int]

    def place(self, row: Any) -> str:
        return f"{self.name}: row {row} (line {self.lines[row - 1]})"


def check_format(path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise DataError(f"{path}: {suffix} files are not supported; use CSV or TSV")


def read_table(path: str | os.PathLike[str]) -> TextTable:
    """Read a UTF-8 file, which may be gzipped. The path `-` is standard input."""
    check_format(path)
    name = "standard input" if os.fspath(path) == "-" else os.fspath(path)
    rows = _rows(name, _text(path, name))
    _, header = next(rows, (0, []))
    if not header:
        raise DataError(f"{name} is empty; it needs a header row and rows of data")
    lines, body = [], []
    for line, row in rows:
        if len(row) != len(header):
            raise DataError(
                f"{name}: line {line} has {counted(len(row), 'cell')}, but the header has "
                f"{len(header)}; the first line must name the columns, and a cell that holds "
                "the separator needs double quotes"
            )
        lines.append(line)
        body.append(row)
    index = pd.RangeIndex(1, len(body) + 1)
    return TextTable(name, pd.DataFrame(body, index, header, dtype=object), lines)


def _text(path: str | os.PathLike[str], name: str) -> str:
    data = sys.stdin.buffer.read() if os.fspath(path) == "-" else Path(path).read_bytes()
    try:
        return (gzip.decompress(data) if name.lower().endswith(".gz") else data).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{name}: line {line} is not UTF-8 text; save it as CSV UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{name} cannot be unzipped: {error}") from None


def _rows(name: str, text: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its line."""
    if "\0" in text[:1000]:
        raise DataError(f"{name} is not UTF-8 text; save it as CSV UTF-8")
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=_separator(text),
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for row in reader:
            # In a table of one column, a quoted empty cell is a row.
            if any(map(str.strip, row)) or row == [""]:
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{name}: line {line} has a misplaced double quote ({error})") from None


def _separator(text: str) -> str:
    """The one that splits the header into the most names."""
    header = text[:100_000].lstrip("\r\n")

    def names(separator: str) -> int:
        return len(next(csv.reader(io.StringIO(header, newline=""), delimiter=separator), []))

    return max(_SEPARATORS, key=names)

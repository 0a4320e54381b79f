"""Excel workbooks. A sheet has at most a million rows, so it is read whole."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, datetime, time
from math import isfinite
from typing import Any, BinaryIO

from ruleforge.data.extras import need
from ruleforge.data.formats.header import find_header
from ruleforge.data.formats.source import Source
from ruleforge.data.spellings import cell_text
from ruleforge.data.tables import Row, Table, in_batches, is_blank, named_fields
from ruleforge.data.writing import Batches, Column
from ruleforge.engine.errors import DataError
from ruleforge.language.spelling import listing, spell_value, suggest

_DAMAGED = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, SyntaxError, OSError)
_MERGE = re.compile(rb"mergeCell ref=.([A-Z]+\d+:[A-Z]+\d+)")
_PADDED = re.compile(r"00+")
# How the format spells a character that XML cannot hold.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|FFF[EF])_")
_UNFIT = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767


def read(source: Source) -> Table:
    with _workbook(source, data_only=True) as book:
        sheet, notes = _sheet(source, book)
        name = f"{source.name}, sheet {spell_value(sheet.title)}" if notes else source.name
        rows, unfilled = _rows(sheet)
        _fill_merged(sheet, dict(rows))
    if unfilled:
        _check_formulas(source, sheet.title, unfilled)
    line, headers, skipped = find_header(replace(source, name=name), rows)
    body = [(number, row) for number, row in rows if number > line]
    width = max(len(row) for number, row in rows if number >= line)
    headers += [""] * (width - len(headers))
    holds: list[set[type]] = [set() for _ in headers]
    for _, row in body:
        row += [None] * (width - len(row))
        for held, cell in zip(holds, row, strict=True):
            held |= set() if cell is None else {type(cell)}
    fields = named_fields(headers)
    return Table(
        name, headers, fields, lambda: in_batches(name, headers, body), notes + skipped, holds
    )


@contextmanager
def _workbook(source: Source, data_only: bool) -> Iterator[Any]:
    openpyxl = need("openpyxl", "Excel files")
    try:
        # Its warnings are about styles and extensions, which hold no data.
        with source.open() as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=data_only)
            with closing(book):
                yield book
    except _DAMAGED as error:
        raise DataError(f"{source.name} cannot be read as an Excel workbook: {error}") from None


def _sheet(source: Source, book: Any) -> tuple[Any, list[str]]:
    sheets, asked = {sheet.title: sheet for sheet in book.worksheets}, source.layout.sheet
    for sheet in sheets.values():
        sheet.reset_dimensions()  # Some programs record too few rows.
    if asked is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(sheets.values(), 1)}
        if asked not in numbered | sheets:
            hint = suggest(asked, list(sheets))
            raise DataError(f"{source.name} has no sheet {spell_value(asked)}; {hint}")
        return (numbered | sheets)[asked], []
    shown = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
    filled = [sheet for sheet in shown if any(any(row) for row in sheet.values)]
    if not filled:
        raise source.empty()
    first, *others = (spell_value(sheet.title) for sheet in filled)
    note = f"Read the sheet {first}. For {listing(others, 'or')}, give --sheet."
    return filled[0], [note] if others else []


def _rows(sheet: Any) -> tuple[list[Row], set[str]]:
    """The rows that are not blank, and the cells that are stored but have no value."""
    rows, unfilled = [], set()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [_value(cell) for cell in cells]
        empty = (cell for cell in cells if cell.value is None and cell.data_type == "n")
        unfilled |= {cell.coordinate for cell in empty if hasattr(cell, "coordinate")}
        while row and is_blank(row[-1]):
            row.pop()
        if row:
            rows.append((number, row))
    return rows, unfilled


def _fill_merged(sheet: Any, rows: dict[int, list[Any]]) -> None:
    """A cell that is merged down several rows is stored in the first, but holds for all."""
    with sheet._get_source() as file:  # Reading row by row, openpyxl does not give the merges.
        ranges = _MERGE.findall(file.read())
    for cells in ranges:
        column, top, _, bottom = need("openpyxl", "Excel files").utils.range_boundaries(
            cells.decode()
        )
        for value in rows.get(top, [])[column - 1 : column]:
            for row in filter(None, map(rows.get, range(top + 1, bottom + 1))):
                row += [None] * (column - len(row))
                row[column - 1] = value


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if type(value) is int and value >= 0 and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))  # A code, as the sheet shows it.
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _check_formulas(source: Source, title: str, unfilled: set[str]) -> None:
    """A formula that was never worked out would pass for a missing value."""
    with _workbook(source, data_only=False) as book:
        book[title].reset_dimensions()
        for cell in (cell for row in book[title].iter_rows() for cell in row):
            if cell.data_type == "f" and cell.coordinate in unfilled:
                raise DataError(
                    f"{source.name}: cell {cell.coordinate} has a formula but no result; "
                    "open the workbook in a spreadsheet and save it"
                )


def write(file: BinaryIO, columns: list[Column], batches: Batches) -> None:
    openpyxl = need("openpyxl", "Excel files")
    if len(columns) > _MOST_COLUMNS:
        raise _too_large(f"{_MOST_COLUMNS:,} columns")
    book = openpyxl.Workbook(write_only=True)
    sheet, rows = book.create_sheet("Decisions"), 1

    def cell(value: Any) -> Any:
        if _fits_a_sheet(value):
            return value
        text = _UNFIT.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
        if len(text) > _LONGEST_TEXT:
            raise _too_large(f"{_LONGEST_TEXT:,} characters in a cell")
        made = openpyxl.cell.WriteOnlyCell(sheet, text)
        made.data_type = "s"  # Text that starts with = would be stored as a formula.
        return made if text else None

    with closing(sheet):
        sheet.append([cell(column.header) for column in columns])
        for batch in batches:
            if (rows := rows + len(batch[0])) > _MOST_ROWS:
                raise _too_large(f"{_MOST_ROWS:,} rows")
            for row in zip(*(column.tolist() for column in batch), strict=True):
                sheet.append([*map(cell, row)])
    book.save(file)


def _fits_a_sheet(value: Any) -> bool:
    """A sheet has 15 digits, no time zones, and no days before 1900."""
    if isinstance(value, date):
        return value.year >= 1900 and getattr(value, "tzinfo", None) is None
    if isinstance(value, float):
        return isfinite(value)
    return isinstance(value, time) or (isinstance(value, int) and abs(value) < 10**15)


def _too_large(limit: str) -> DataError:
    return DataError(f"an Excel sheet holds at most {limit}; write CSV or Parquet instead")

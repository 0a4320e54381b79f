"""Excel workbooks. A sheet has at most a million rows, so it is read whole."""

import re
import warnings
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from math import isfinite
from typing import Any, BinaryIO

from ruleforge.data.arrow_cells import python_cells
from ruleforge.data.cell_texts import written_text
from ruleforge.data.formats.sheets import choose_sheet, fill_down, plain_cell, sheet_table
from ruleforge.data.formats.source import Source
from ruleforge.data.optional_imports import need
from ruleforge.data.tables import Row, Table, is_blank
from ruleforge.data.writers import Batches, Column
from ruleforge.engine.fields import is_missing
from ruleforge.errors import DataError
from ruleforge.language.spelling import counted, spell_value

_DAMAGED = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, SyntaxError, OSError)
_MERGE = re.compile(rb"mergeCell ref=.([A-Z]+\d+:[A-Z]+\d+)")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_UNCALCULATED = re.compile(rb"fullCalcOnLoad=.(?:1|true)")
# What 0 becomes under each kind of number format.
_ZEROS = (0, time(), timedelta())
# A percent sign that is quoted or escaped does not scale the number.
_PERCENT = re.compile(r"[0#] ?%")
_PADDED = re.compile(r"00+")
# How the format spells a character that XML cannot hold.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|FFF[EF])_")
_UNFIT = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767


def read(source: Source) -> Table:
    with open_workbook(source, data_only=True) as book:
        sheet, notes = _sheet(source, book)
        name = f"{source.name}, sheet {spell_value(sheet.title)}" if notes else source.name
        rows, unfilled, zeros, errors, percents = _rows(sheet)
        markup, uncalculated = markup_of(sheet), is_uncalculated(book)
    check_formulas(source, sheet.title, markup, unfilled, zeros, uncalculated)
    by_number = {number: row for number, row, _ in rows}
    for column, top, _, bottom in merged_ranges(markup):
        fill_down(by_number, column - 1, top, bottom)
    if errors:
        count = counted(len(errors), "cell")
        notes.append(f"Took {count} of {name} with an error as missing, such as {errors[0]}.")
    table = sheet_table(replace(source, name=name), rows, notes)
    return replace(table, fields=[replace(f, percent=f.column in percents) for f in table.fields])


@contextmanager
def open_workbook(source: Source, data_only: bool) -> Iterator[Any]:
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
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # Some programs record too few rows.

    def has_data(title: str) -> bool:
        return sheets[title].sheet_state == "visible" and any(map(any, sheets[title].values))

    title, notes = choose_sheet(source, [*sheets], has_data)
    return sheets[title], notes


def _rows(sheet: Any) -> tuple[list[Row], set[str], set[str], list[str], set[int]]:
    """The rows that are not blank, the stored cells with no value, with 0 and with an error, and
    the columns in which most numbers are shown as percentages.
    """
    rows, unfilled, zeros, errors, percents = [], set(), set(), [], Counter[int]()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [value_of(cell) for cell in cells]
        empty = (cell for cell in cells if cell.value is None and cell.data_type == "n")
        unfilled |= {cell.coordinate for cell in empty if hasattr(cell, "coordinate")}
        zeros |= {cell.coordinate for cell in cells if cell.value in _ZEROS}
        while row and is_blank(row[-1]):
            row.pop()
        for place, cell in enumerate(cells[: len(row)]):
            if cell.data_type == "e":
                errors.append(f"{cell.value} in {cell.coordinate}")
                row[place] = None
            elif type(cell.value) in (int, float):
                percents[place] += 1 if _PERCENT.search(cell.number_format) else -1
        if row:
            rows.append((number, row, sum(len(cell) for cell in row if isinstance(cell, str))))
    return rows, unfilled, zeros, errors, {*+percents}


def markup_of(sheet: Any) -> bytes:
    with sheet._get_source() as file:
        return bytes(file.read())


def has_formulas(markup: bytes) -> bool:
    return bool(_FORMULA.search(markup))


def is_uncalculated(book: Any) -> bool:
    """Whether it asks to be calculated on opening. openpyxl makes up a missing fullCalcOnLoad."""
    parts = (part for part in book._archive.namelist() if part.endswith("workbook.xml"))
    return any(_UNCALCULATED.search(book._archive.read(part)) for part in parts)


def merged_ranges(markup: bytes) -> list[tuple[int, int, int, int]]:
    """Return each merge's left, top, right and bottom. Reading row by row, openpyxl gives none."""
    bounds = need("openpyxl", "Excel files").utils.range_boundaries
    return [bounds(cells.decode()) for cells in _MERGE.findall(markup)]


def value_of(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if type(value) is int and value >= 0 and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))  # A code, as the sheet shows it.
    return plain_cell(value)


def check_formulas(
    source: Source,
    title: str,
    markup: bytes,
    unfilled: set[str],
    zeros: set[str],
    uncalculated: bool,
) -> None:
    """Refuse a formula that was never calculated, which would pass for missing or for 0.

    A program that cannot calculate stores 0 where it was given no result, and asks for the
    workbook to be calculated when opened. `zeros` are the cells that hold 0.
    """
    if not ((unfilled or uncalculated) and has_formulas(markup)):
        return
    columns, zeros = defaultdict(list), zeros if uncalculated else set()
    with open_workbook(source, data_only=False) as book:
        book[title].reset_dimensions()
        for cell in (c for row in book[title].iter_rows() for c in row if c.data_type == "f"):
            columns[cell.column].append(cell.coordinate)
    for formulas in columns.values():
        bad = formulas if zeros.issuperset(formulas) else [f for f in formulas if f in unfilled]
        if bad:
            raise DataError(
                f"{source.name}: cell {bad[0]} has a formula but no result, since it was never "
                "calculated; recalculate the workbook in a spreadsheet and save it"
            )


def write(file: BinaryIO, columns: list[Column], batches: Batches) -> None:
    openpyxl = need("openpyxl", "Excel files")
    if len(columns) > _MOST_COLUMNS:
        raise _too_large(f"{_MOST_COLUMNS:,} columns")
    book = openpyxl.Workbook(write_only=True)
    sheet, rows = book.create_sheet("Decisions"), 1

    def cell(value: Any) -> Any:
        if (
            isinstance(value, datetime)
            and not is_missing(value)
            and value.utcoffset() == timedelta()
        ):
            # A sheet has no zones, and a moment without one is read as UTC.
            naive = value.replace(tzinfo=None)
            value = naive if _fits_a_sheet(naive) else value
        if _fits_a_sheet(value):
            return value
        text = _UNFIT.sub(lambda match: f"_x{ord(match[0]):04X}_", written_text(value))
        if len(text) > _LONGEST_TEXT:
            raise _too_large(f"{_LONGEST_TEXT:,} characters in a cell")
        made = openpyxl.cell.WriteOnlyCell(sheet, text)
        made.data_type = "s"  # Text that starts with = would be stored as a formula.
        return made if text else None

    with closing(sheet):
        sheet.append([cell(column.header) for column in columns])
        for batch in batches:
            if (rows := rows + len(batch.columns[0])) > _MOST_ROWS:
                raise _too_large(f"{_MOST_ROWS:,} rows")
            for row in zip(*map(python_cells, batch.as_typed(columns)), strict=True):
                sheet.append([*map(cell, row)])
    book.save(file)


def _fits_a_sheet(value: Any) -> bool:
    """Whether Excel holds the value: it has 15 digits, no time zones, and no days before 1900."""
    if getattr(value, "microsecond", 0) % 1000:  # It counts milliseconds.
        return False
    if isinstance(value, date):
        return value.year >= 1900 and getattr(value, "tzinfo", None) is None
    if isinstance(value, Decimal):
        return abs(value) < 10**15 and Context(prec=15).plus(value) == value
    if isinstance(value, float):
        return isfinite(value)
    return isinstance(value, time) or (isinstance(value, int) and abs(value) < 10**15)


def _too_large(limit: str) -> DataError:
    return DataError(f"an Excel sheet holds at most {limit}; write CSV or Parquet instead")

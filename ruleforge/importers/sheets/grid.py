"""Reads a CSV file or a workbook as sheets of cells, each of which knows its address."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

from ruleforge.data.decision_sheets import FORMULA, LONGEST_TEXT, MOST_CELLS
from ruleforge.data.formats import excel
from ruleforge.data.formats.dialects import SPACE, Dialect, find_separator
from ruleforge.data.formats.source import Source
from ruleforge.data.read_options import ReadOptions
from ruleforge.data.tables import Broken, take
from ruleforge.errors import DataError, UsageError
from ruleforge.language.spelling import shorten, spell_value, visible

_MOST_BYTES = 100 * 1024 * 1024
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)
# A piece of a number format: four ways to show text, a digit, and what shows nothing of its own.
_FORMAT = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([ $€£¥<>=≤≥+-])'
    r"|(?P<digit>[0#]|General)|\[.*?\]|[_*]?."
)


@dataclass(frozen=True)
class Cell:
    # Such as `rates.xlsx: sheet "Rates", `.
    sheet: str
    row: int
    column: int
    # None if it is blank. Text has no space at its ends.
    value: Any = None
    # How Excel shows it.
    format: str = ""
    struck: bool = False
    bold: bool = False
    # Whether a merge fills it from a cell to its left.
    spanned: bool = False

    @property
    def text(self) -> str:
        return "" if self.value is None else str(self.value)

    @property
    def address(self) -> str:
        letters, number = "", self.column
        while number:
            number, last = divmod(number - 1, 26)
            letters = chr(ord("A") + last) + letters
        return f"{letters}{self.row}"

    @property
    def shown(self) -> str:
        return shorten(spell_value(self.text))

    @property
    def is_partial_date(self) -> bool:
        """Whether it shows no year or no day, as a date does that Excel made of 5-10."""
        parts = re.sub(r'\[.*?\]|".*?"', "", self.format.lower())
        return type(self.value) is date and not ("y" in parts and "d" in parts)

    @property
    def affixes(self) -> tuple[str, str]:
        """The words that the format shows before and after a number, as in `"up to "0" kg"`."""
        if type(self.value) not in (int, float) or self.format in ("", "General"):
            return "", ""
        sections = [["", ""]]
        side = 0
        for found in _FORMAT.finditer(self.format):
            if found[0] == ";":
                sections.append(["", ""])
            side = 0 if found[0] == ";" else 1 if found["digit"] else side
            sections[-1][side] += "".join(filter(None, found.groups()[:4]))
        before, after = sections[2 if self.value == 0 and sections[2:] else 0]
        return before.strip(), after.strip()

    def error(self, message: str) -> DataError:
        return DataError(visible(f"{self.sheet}cell {self.address}: {message}"))


@dataclass
class Sheet:
    title: str
    # What comes before an address in a message.
    prefix: str
    # The cells that are not blank, by row and column, from 1 and in order.
    rows: dict[int, dict[int, Cell]] = field(default_factory=dict)
    hidden: bool = False
    has_formulas: bool = False
    # For a CSV file: what parts its cells, and how many each row has.
    separator: str = ""
    widths: dict[int, int] = field(default_factory=dict)

    def cell(self, row: int, column: int) -> Cell:
        return self.rows.get(row, {}).get(column) or Cell(self.prefix, row, column)

    def first(self, row: int) -> Cell:
        return next(iter(self.rows[row].values()))

    def own(self, row: int) -> list[Cell]:
        """The row's cells, with each merged one only once."""
        return [cell for cell in self.rows[row].values() if not cell.spanned]

    def put(self, row: int, column: int, value: Any, **shown: Any) -> None:
        if isinstance(value, str):
            value = value.strip().strip("\u200b\ufeff").strip()
            if len(value) > LONGEST_TEXT:
                raise self.cell(row, column).error(f"this is over {LONGEST_TEXT:,} characters long")
        if value is not None and value != "":
            self.rows.setdefault(row, {})[column] = Cell(self.prefix, row, column, value, **shown)


def read(name: str, data: bytes, kind: str, options: ReadOptions) -> tuple[list[Sheet], list[str]]:
    """Return the sheets, and notes on what was assumed."""
    if len(data) > _MOST_BYTES:
        raise _too_large(name)
    with tempfile.TemporaryDirectory() as folder:
        source = Source(name, Path(folder, "table"), options)
        source.path.write_bytes(data)
        if kind == "xlsx":
            return _workbook(source), []
        if options.sheet is not None:
            raise UsageError(f"--sheet is for Excel files, and {name} is read as CSV")
        return [_delimited(source)], source.notes


def _too_large(name: str) -> DataError:
    limit = f"{MOST_CELLS:,} cells and {_MOST_BYTES >> 20} MB unzipped"
    return DataError(f"{name} is too large for a decision table; the limits are {limit}")


def _delimited(source: Source) -> Sheet:
    head = take(source.lines(), 50, len)
    stated = _SEP_LINE.fullmatch(head[0]) if head else None
    separator = source.options.sep or (stated[1] if stated else _separator(source, head))
    dialect = Dialect(source.name, separator, None)
    sheet = Sheet("", f"{source.name}: ", separator=separator)
    lines, line, count = source.lines(), 1, 0
    if stated:
        line += bool(next(lines))
    # Rows are numbered as a spreadsheet would show them.
    for number, text in enumerate(lines, 1):
        row, taken = dialect.row(chain([text], lines), line)
        if isinstance(row, Broken):
            raise DataError(f"{source.name}: line {line}: {row.fault}")
        line, sheet.widths[number] = line + taken, len(row)
        if (count := count + sum(map(bool, row))) > MOST_CELLS:
            raise _too_large(source.name)
        for column, cell in enumerate(row, 1):
            is_guarded = cell.startswith("'") and FORMULA.match(cell)
            sheet.put(number, column, cell[1:] if is_guarded else cell)
    return sheet


def _separator(source: Source, head: list[str]) -> str:
    """Cells hold commas, so a tab or semicolon in nearly all lines goes before the sniffer."""
    bare = re.sub(r'"[^"]*"', "", "".join(head)).splitlines()
    lines = [line for line in bare if line.strip()]
    for mark in "\t;":
        if 3 * sum(mark in line for line in lines) > 2 * len(lines):
            return mark
    found = find_separator(replace(source, options=ReadOptions()), head)
    return "," if found == SPACE else found


def _workbook(source: Source) -> list[Sheet]:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(source.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MOST_BYTES:
            raise _too_large(source.name)
    sheets, unsure, count = [], [], 0
    with excel.open_workbook(source, data_only=True) as book:
        for page in book.worksheets:
            page.reset_dimensions()
            prefix = f"{source.name}: sheet {spell_value(page.title)}, "
            sheet = Sheet(page.title, prefix, hidden=page.sheet_state != "visible")
            unfilled, zeros = set(), set()
            for cell in _stored(source, page):
                if cell.value is None:
                    unfilled |= {cell.coordinate} if cell.data_type == "n" else set()
                    continue
                zeros |= {cell.coordinate} if cell.value == 0 else set()
                shown = "error" if cell.data_type == "e" else cell.number_format
                font = cell.font
                looks = {"struck": bool(font.strike), "bold": bool(font.bold)} if font else {}
                sheet.put(cell.row, cell.column, excel.value_of(cell), format=shown, **looks)
                if (count := count + 1) > MOST_CELLS:
                    raise _too_large(source.name)
            markup = excel.markup_of(page)
            sheet.has_formulas = excel.has_formulas(markup)
            for copy in _merged(sheet, markup):
                sheet.rows[copy.row][copy.column] = copy
                if (count := count + 1) > MOST_CELLS:
                    raise _too_large(source.name)
            sheet.rows = {number: dict(sorted(row.items())) for number, row in sheet.rows.items()}
            sheets.append(sheet)
            unsure.append((page.title, markup, unfilled, zeros, excel.is_uncalculated(book)))
    for title, markup, unfilled, zeros, uncalculated in unsure:
        named = replace(source, name=f"{source.name}, sheet {spell_value(title)}")
        excel.check_formulas(named, title, markup, unfilled, zeros, uncalculated)
    return sheets


def _stored(source: Source, page: Any) -> Iterator[Any]:
    """Yield the cells that the sheet stores. openpyxl fills each row up to its last one."""
    count = 0
    for row in page.iter_rows():
        if (count := count + len(row)) > 20 * MOST_CELLS:
            raise _too_large(source.name)
        yield from (cell for cell in row if hasattr(cell, "coordinate"))


def _merged(sheet: Sheet, markup: bytes) -> Iterator[Cell]:
    """Yield the cells that merges cover, in the rows that hold anything else."""
    last = max(sheet.rows, default=0)
    for left, top, right, bottom in excel.merged_ranges(markup):
        first = sheet.cell(top, left)
        for row in range(top, min(bottom, last) + 1) if first.value is not None else ():
            for column in range(left, right + 1) if row in sheet.rows else ():
                yield replace(first, row=row, column=column, spanned=column > left)

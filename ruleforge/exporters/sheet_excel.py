"""Writes decision tables as a workbook: a sheet for each, one on editing, and the other rules."""

import io
import re
from collections.abc import Iterable
from typing import Any

from ruleforge.data.decision_sheets import AROUND_SHEET, GUIDE_SHEET
from ruleforge.data.optional_imports import need
from ruleforge.exporters.registry import Request
from ruleforge.exporters.sheet_cells import Cell
from ruleforge.exporters.sheets import GUIDE, Table, tables_of
from ruleforge.language.spelling import UniqueNames

openpyxl = need("openpyxl", "Excel files")

# In a cell formatted as text, Excel makes neither a date of 5-10 nor a formula of = 5.
_TEXT = "@"
_COLOURS = {"if": "DDEBF7", "and": "DDEBF7", "then": "E2EFDA", "with": "E2EFDA"}


def write(request: Request) -> bytes:
    tables, around = tables_of(request, in_csv=False)
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    book.properties.creator = "ruleforge"
    titles = UniqueNames(["history"])  # Excel reserves that one, and ignores case.
    for table in tables:
        title = re.sub(r"\W+", "_", table.name).lower()[:26].strip("_") or "decision"
        _add_table(book.create_sheet(titles.fresh(title)), table)
    _add_lines(book.create_sheet(GUIDE_SHEET), GUIDE)
    _add_lines(book.create_sheet(AROUND_SHEET), around)
    book.save(file)
    return file.getvalue()


def _add_lines(sheet: Any, lines: Iterable[str]) -> None:
    for number, line in enumerate(lines, 1):
        _put(sheet, number, 1, line)
    sheet["A1"].font = openpyxl.styles.Font(bold=True)


def _add_table(sheet: Any, table: Table) -> None:
    _add_lines(sheet, table.title)
    top = len(table.title) + 1
    sheet.freeze_panes = f"A{top + 1}"
    for column, heading in enumerate(table.header, 1):
        word, cells = heading.split()[0], [row[column - 1] for row in table.rows]
        cell = _put(sheet, top, column, heading)
        cell.font = openpyxl.styles.Font(bold=True)
        cell.fill = openpyxl.styles.PatternFill("solid", start_color=_COLOURS.get(word, "EDEDED"))
        is_number = word[0] == "(" or (word in ("then", "with") and heading.endswith(": number"))
        shape = sheet.column_dimensions[cell.column_letter]
        shape.width = min(max(len(str(each)) for each in (heading, *cells, " " * 10)) + 2, 60)
        shape.number_format = "General" if is_number else _TEXT
        for number, value in enumerate(cells, top + 1):
            if value != "":
                _put(sheet, number, column, value).number_format = shape.number_format


def _put(sheet: Any, row: int, column: int, value: Cell) -> Any:
    cell = sheet.cell(row, column, value)
    if isinstance(value, str):
        cell.data_type = "s"  # Text that starts with = would be stored as a formula.
        if "\n" in value:
            cell.alignment = openpyxl.styles.Alignment(wrap_text=True)
    return cell

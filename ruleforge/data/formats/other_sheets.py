"""Excel's binary workbooks and OpenDocument spreadsheets, which calamine reads."""

from typing import Any

from ruleforge.data.formats.sheets import choose_sheet, fill_down, plain_cell, sheet_table
from ruleforge.data.formats.source import Source
from ruleforge.data.optional_imports import need
from ruleforge.data.tables import Table, is_blank
from ruleforge.engine.outcome import plain
from ruleforge.errors import DataError


def read(source: Source) -> Table:
    calamine = need("python_calamine", ".xls and .ods files")
    try:
        with source.open() as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        shown = {
            s.name: s.visible == calamine.SheetVisibleEnum.Visible for s in book.sheets_metadata
        }
        title, notes = choose_sheet(
            source, [*shown], lambda name: shown[name] and book.get_sheet_by_name(name).height > 0
        )
        sheet = book.get_sheet_by_name(title)
        cells = sheet.to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise DataError(
            f"{source.name} cannot be read as a workbook: {error}. If it is text under that name, "
            "give --format csv, or else use .csv or .xlsx"
        ) from None
    rows = {number: row for number, each in enumerate(cells, 1) if (row := _trimmed(each))}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        fill_down(rows, column, top + 1, bottom + 1)
    sized = [(n, row, sum(len(c) for c in row if type(c) is str)) for n, row in rows.items()]
    return sheet_table(source, sized, notes)


def _trimmed(cells: list[Any]) -> list[Any]:
    row = [None if cell == "" else plain(plain_cell(cell)) for cell in cells]
    while row and is_blank(row[-1]):
        row.pop()
    return row

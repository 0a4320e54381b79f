"""What all kinds of workbook share: choosing a sheet, and making a table of its rows."""

from collections.abc import Callable
from datetime import datetime, time
from typing import Any

from ruleforge.data.formats.headers import find_header
from ruleforge.data.formats.remarks import Remarks
from ruleforge.data.formats.source import Source
from ruleforge.data.tables import Row, Table, in_batches, named_fields
from ruleforge.errors import DataError
from ruleforge.language.spelling import listing, spell_value, suggest


def choose_sheet(
    source: Source, titles: list[str], has_data: Callable[[str], bool]
) -> tuple[str, list[str]]:
    """Return the sheet that was asked for or else the first with data, and a note of any others."""
    if (asked := source.options.sheet) is not None:
        known = {str(n): title for n, title in enumerate(titles, 1)} | {t: t for t in titles}
        if asked not in known:
            hint = suggest(asked, titles)
            raise DataError(f"{source.name} has no sheet {spell_value(asked)}; {hint}")
        return known[asked], []
    if not (filled := [*filter(has_data, titles)]):
        raise source.empty()
    first, *others = map(spell_value, filled)
    note = f"Read the sheet {first}. For {listing(others, 'or')}, give --sheet."
    return filled[0], [note] if others else []


def sheet_table(source: Source, rows: list[Row], notes: list[str]) -> Table:
    """Return the table in a sheet's rows, of which none is blank or ends with a blank cell."""
    header = find_header(source, rows)
    remarks, body, last = Remarks(source.name, len(header.names)), list[Row](), header.body
    for line, row, size in rows:
        if line >= header.body and not (line > last + 1 and remarks.take(line, row)):
            body.append((line, row, size))
            last = line
    width = max([len(header.names), *(len(row) for _, row, _ in body)])
    headers = header.names + [""] * (width - len(header.names))
    holds: list[set[type]] = [set() for _ in headers]
    for _, row, _ in body:
        row += [None] * (width - len(row))
        for held, cell in zip(holds, row, strict=True):
            held |= set() if cell is None else {type(cell)}
    name, fields = source.name, named_fields(headers)
    notes = [*notes, *header.notes, *remarks.notes()]
    return Table(name, headers, fields, lambda: in_batches(name, headers, body), notes, holds)


def fill_down(rows: dict[int, list[Any]], column: int, top: int, bottom: int) -> None:
    """Copy a vertically merged cell, which is stored in its first row, into the others."""
    for value in rows.get(top, [])[column : column + 1]:
        for row in filter(None, map(rows.get, range(top + 1, bottom + 1))):
            row += [None] * (column + 1 - len(row))
            row[column] = value


def plain_cell(value: Any) -> Any:
    """A sheet stores a date as a moment at midnight."""
    return value.date() if isinstance(value, datetime) and value.time() == time() else value

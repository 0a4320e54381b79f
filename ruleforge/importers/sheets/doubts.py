"""Catches what a table may mean otherwise than it is read."""

import re
from collections.abc import Iterator

from ruleforge.data.units import PERCENT
from ruleforge.importers.sheets.cells import is_any
from ruleforge.importers.sheets.columns import INPUT, Column, end_of
from ruleforge.importers.sheets.layout import Found
from ruleforge.importers.sheets.values import Reader
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.language.types import Type

_REST = re.compile(r"(?:all|any)?(?: ?others?\b.*)?|rest(?: of .*)?|default|anything", re.I)


def refuse_ambiguous(found: Found, columns: list[Column], readers: list[Reader]) -> None:
    """Raise for a row that has slipped, and for a cell that has two meanings."""
    sheet = found.sheet
    width = sheet.widths.get(found.header, 0)
    long = [row for row in found.rows if sheet.widths.get(row, 0) > width]
    if long and len(long) < len(found.rows):
        raise sheet.first(long[0]).error(
            "this row has more cells than the header; "
            f"put a cell with {spell_value(sheet.separator)} in double quotes"
        )
    for column, reader in zip(columns, readers, strict=True):
        if column.role == INPUT and reader.kind is Type.TEXT:
            for cell in column.cells:
                if re.match(r"Not [^\W\d]", cell.text) and not cell.text[4:6].isupper():
                    raise cell.error(
                        f"{cell.shown} may be a value or exclude one; keep the double quotes for "
                        'a value, or write "not" in small letters'
                    )


def warnings_of(
    found: Found, columns: list[Column], readers: list[Reader], by: str
) -> Iterator[str]:
    inputs = [(c, r) for c, r in zip(columns, readers, strict=True) if c.role == INPUT]
    struck = [cell for column in columns for cell in column.cells if cell.struck]
    if struck:
        yield f"{struck[0].address} is struck through, but counts. Delete what no longer holds."
    if found.title:
        return
    for column, reader in (pair for pair in inputs if not all(map(is_any, pair[0].cells))):
        name, operator = spell_name(column.name), end_of(column.name)[0]
        if operator and not column.operator and reader.kind.ordered and not column.has_tests:
            cell = next(cell for cell in column.cells if not is_any(cell))
            yield (
                f"{name} must equal its cells. If they are limits, write {operator} {cell.text} "
                f"in {cell.address}, and so on."
            )
        spellings: dict[str, str] = {}
        for cell in column.cells if reader.kind is Type.TEXT else ():
            if cell.text.lower() not in ("", "any") and _REST.fullmatch(cell.text):
                yield f"{cell.address} fits only the text {cell.shown}. For any value, write -."
                break
            if (other := spellings.setdefault(cell.text.casefold(), cell.text)) != cell.text:
                yield f"{cell.shown} in {cell.address} differs from {spell_value(other)} by case."
                break
    seen: dict[tuple[str, ...], int] = {}
    is_whole = by == "first" and not any(c.role in ("also", "priority") for c in columns)
    for at, row in enumerate(found.rows if is_whole else ()):
        key = tuple(column.cells[at].text for column, _ in inputs)
        if seen.setdefault(key, row) != row:
            ditto = " An empty cell fits any value, and does not repeat the one above."
            yield f"Row {row} never decides, as row {seen[key]} has the same tests." + ditto * (
                "" in key
            )
            break


def remarks_of(columns: list[Column], readers: list[Reader]) -> Iterator[str]:
    """Say how what could have been read in another way was read."""
    for at, (column, reader) in enumerate(zip(columns, readers, strict=True)):
        name = spell_name(column.name)
        if column.operator == ">=":
            high = next(other for other in columns[at:] if other.operator == "<=")
            pair = f"{column.header.shown} and {high.header.shown}"
            yield f"{pair} are a range of {name}, with both ends."
        if PERCENT in reader.units and not reader.declared_unit and column.operator != "<=":
            yield f"The percentages of {name} are fractions: 5% is 0.05."

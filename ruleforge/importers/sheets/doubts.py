"""Catches what a table may mean otherwise than it is read."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

from ruleforge.data.units import PERCENT
from ruleforge.importers.sheets.cells import is_any
from ruleforge.importers.sheets.columns import INPUT, OUTPUT, Column, end_of
from ruleforge.importers.sheets.grid import Cell
from ruleforge.importers.sheets.layout import Found
from ruleforge.importers.sheets.rows import Read
from ruleforge.importers.sheets.values import Reader
from ruleforge.language import tree
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.language.types import Type

_REST = re.compile(
    r"(?:all|any) others?\b.*|rest of .*|(?:any|every)(?:thing|where|one) else", re.I
)
# These are also common as the name of a category.
_MAYBE_REST = re.compile(r"others?\b.*|rest|default|(?:all|any) .*|ALL|alle|both|either|n/a", re.I)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
# Text that may be meant as several values, such as "IT / Sales", "Mon-Fri", "A-C" or "E1-E9".
_SEVERAL = re.compile(
    rf'[^"{{]*\w / \w.*|(?i:{_WEEKDAY} ?(?:[-–/]|to) ?{_WEEKDAY})|[A-Z] ?[-–] ?[A-Z]'
    r"|([A-Z]+)\d+ ?[-–] ?\1\d+"
)
_ROUND = re.compile(r"\D{0,2}(?:0|\d[\d,. ]*00)\D{0,2}")
_DITTO = re.compile(r'["“”〃]|\'\'|ditto|(?:same )?as above', re.I)
# The numbers by which a spreadsheet counts the days from 2000 to 2049.
_DAYS = range(36_526, 54_789)


def refuse_two_tables(columns: list[Column]) -> None:
    """Raise if an empty column parts what may be two tables."""
    data = [column for column in columns if column.role in (INPUT, OUTPUT)]
    for left, right in pairwise(data[1:-1]):
        between = range(left.header.column + 1, right.header.column)
        row = {c.header.column for c in columns}
        if left.role == right.role and any(number not in row for number in between):
            raise right.header.error(
                "this may start another table; give each a sheet of its own, or if all is one "
                "table, name its --outputs"
            )


def _limits(read: Read) -> dict[Cell, Any]:
    """Return the value of each cell that is one comparison with a constant."""
    return {
        cell: test.operands[1].value
        for entry in read.entries.values()
        for test, cell in entry.places.items()
        if isinstance(test, tree.Compare) and isinstance(test.operands[1], tree.Literal)
    }


def refuse_empty_ranges(columns: list[Column], read: Read) -> None:
    """Raise for a range that runs backwards, as do "From zone" and "To zone", which are none."""
    for low in (column for column in columns if column.operator.startswith(">")):
        high, limits = _other_end(low, columns), _limits(read)
        for start, end in zip(low.cells, high.cells if high else (), strict=False):
            a, b = limits.get(start), limits.get(end)
            if a is not None and b is not None and type(a) is type(b) and a > b:
                raise start.error(
                    f"this is above {end.address}, so nothing is within the range; if the columns "
                    "are two inputs, name them otherwise, such as Origin and Destination"
                )


def refuse_hidden_limits(columns: list[Column], read: Read) -> None:
    """Raise if a row is hidden by an earlier limit, as in tiers that a lookup reads upwards."""
    inputs = [column for column in columns if column.role == INPUT]
    for column in (c for c in inputs if c.operator and not _other_end(c, inputs)):
        widest: dict[tuple[str, ...], tuple[Any, Cell]] = {}
        limits = _limits(read)
        for at, cell in enumerate(column.cells):
            if cell not in limits:
                continue
            key = tuple(other.cells[at].text for other in inputs if other is not column)
            limit, there = widest.get(key, (limits[cell], cell))
            if limit != limits[cell] and (limit < limits[cell]) == (column.operator == ">="):
                order = "largest" if column.operator == ">=" else "smallest"
                raise cell.error(
                    f"this row never decides, as the limit in {there.address} comes first; sort "
                    f"the rows with the {order} limit first"
                )
            widest[key] = limits[cell], cell


def _left_out(found: Found, columns: list[Column]) -> Iterator[tuple[Cell, bool]]:
    """Yield an empty test that may stand for the one above, and whether its row never decides."""
    inputs = [column for column in columns if column.role == INPUT]
    if found.title or not inputs or any(c.role in ("also", "priority") for c in columns):
        return
    keys = [*zip(*([cell.text for cell in column.cells] for column in inputs), strict=True)]
    firsts = {key: at for at, key in reversed([*enumerate(keys)])}
    cells = inputs[0].cells
    filled = [at for at, cell in enumerate(cells) if cell.text]
    if filled[:1] == [0] and len({cells[at].text for at in filled}) == len(filled):
        for at, cell in enumerate(cells):
            # Rows that fit any value belong last, so only those before another value are odd.
            is_repeat = firsts[keys[at]] < min(at, filled[-1])
            if not cell.text and any(keys[at]) and (is_repeat or at < filled[-1]):
                yield cell, is_repeat


def refuse_left_out(found: Found, columns: list[Column]) -> None:
    """Raise where a group's name stands only in its first row, and so its rows never decide."""
    for cell, is_repeat in _left_out(found, columns):
        if is_repeat:
            raise cell.error(
                "an empty cell fits any value, so this row never decides; if it stands for the "
                "cell above, fill the column down, or merge the cells"
            )


def _other_end(column: Column, columns: list[Column]) -> Column | None:
    ends = (c for c in columns if c.name == column.name and c.operator not in ("", column.operator))
    return next(ends, None)


def _refuse_day_number(column: Column) -> None:
    """Raise for 46152 among small ranges: a date made of 5-10, and then formatted as text."""
    days = [c for c in column.cells if re.fullmatch(r"\d{5}", c.text) and int(c.text) in _DAYS]
    others = [cell.text for cell in column.cells if cell not in days] if days else []
    has_ranges = any(re.search(r"\d ?(?:[-–]|\.\.) ?\d", text) for text in others)
    if has_ranges and not any(re.search(r"\d[\d,' ]{4}", text.replace(" ", "")) for text in others):
        raise days[0].error(
            f"{days[0].text} looks like the number of a date that Excel made of a range; type it "
            f"again as 5..10, or for just this number write: one of {days[0].text}"
        )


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
        for cell in column.cells[1:] if column.role in (INPUT, OUTPUT) and not found.title else ():
            if _DITTO.fullmatch(cell.text):
                raise cell.error("this seems to stand for the cell above; write that value here")
        if column.role == INPUT and reader.kind is Type.NUMBER and not found.title:
            _refuse_day_number(column)
        if column.role == INPUT and reader.kind is Type.TEXT:
            for cell in column.cells:
                if _REST.fullmatch(cell.text) and not found.title:
                    raise cell.error(
                        f"{cell.shown} may be a value or stand for any other; keep the double "
                        "quotes for a value, or write - and put the row below the others"
                    )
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
        cells = [cell for cell in column.cells if not is_any(cell)]
        # Round amounts are likely to be the tiers of a lookup.
        if len({c.text for c in cells}) > 1 and all(_ROUND.fullmatch(c.text) for c in cells):
            operator = operator or (">=" if not re.search("[1-9]", cells[0].text) else "<=")
        if operator and not column.operator and reader.kind.ordered and not column.has_tests:
            cell = cells[0]
            yield (
                f"{name} must equal its cells. If they are limits, write {operator} {cell.text} "
                f"in {cell.address}, and so on."
            )
        spellings: dict[str, str] = {}
        for cell in column.cells if reader.kind is Type.TEXT else ():
            if not is_any(cell) and _MAYBE_REST.fullmatch(cell.text):
                yield f"{cell.address} fits only the text {cell.shown}. For any value, write -."
                break
            if (other := spellings.setdefault(cell.text.casefold(), cell.text)) != cell.text:
                yield f"{cell.shown} in {cell.address} differs from {spell_value(other)} by case."
                break
            if _SEVERAL.fullmatch(cell.text):
                yield f"{cell.address} fits only the text {cell.shown}. For several, list each."
                break
    for cell, _ in islice(_left_out(found, columns) if by == "first" else (), 1):
        yield f"{cell.address} is empty, so it fits any value, and does not repeat the one above."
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
    for column, reader in zip(columns, readers, strict=True):
        name, high = spell_name(column.name), _other_end(column, columns)
        if column.operator and not high:
            yield f"{column.header.shown} holds limits: {name} {column.operator} the cell."
        elif column.operator.startswith(">") and high:
            ends = {">=<=": "with both ends", "><": "without its ends"}.get(
                column.operator + high.operator,
                f"without its {'lower' if column.operator == '>' else 'upper'} end",
            )
            pair = f"{column.header.shown} and {high.header.shown}"
            yield f"{pair} are a range of {name}, {ends}."
        if (
            PERCENT in reader.units
            and not reader.declared_unit
            and not (high and column.operator.startswith("<"))
        ):
            yield f"The percentages of {name} are fractions: 5% is 0.05."

"""Finds the tables of a sheet: their titles, headers and rows, and what stands around them."""

import re
from dataclasses import dataclass, field

from ruleforge.data.decision_sheets import CHECKSUM, MARGIN
from ruleforge.data.units import is_known_unit
from ruleforge.errors import DataError
from ruleforge.importers.sheets.cells import looks_like_test
from ruleforge.importers.sheets.grid import Cell, Sheet
from ruleforge.language import tree
from ruleforge.language.diagnostics import RulesError, Source
from ruleforge.language.parser import parse

_TITLE = re.compile(r"decide \S.* by \w+", re.S)
_BANDS = {
    "input": re.compile(r"if|when|inputs?|conditions?|criteria", re.I),
    "output": re.compile(r"then|outputs?|results?|actions?|outcomes?", re.I),
}
# The corner of a cross table names both of its axes, as in "Age \\ Zone".
_CORNER = re.compile(r"\w ?\\ ?\w|↓.*→|→.*↓", re.S)
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt):?", re.I)


@dataclass
class Found:
    """Where a table stands."""

    sheet: Sheet
    header: int
    rows: list[int]
    # The line `decide NAME by STRATEGY` that `export` puts above a table, as a decision.
    title: tuple[Cell, tree.Decision] | None = None
    checksum: str = ""
    # The text above the header.
    captions: list[str] = field(default_factory=list)
    # By row, the heading of the section that it opens.
    sections: dict[int, str] = field(default_factory=dict)
    # By column, the cell above the header that groups it with others.
    above: dict[int, Cell] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def band(self, column: int) -> str:
        """Return "input" or "output" if the row above the header says so."""
        text = self.above[column].text if column in self.above else ""
        return next((role for role, words in _BANDS.items() if words.fullmatch(text)), "")


def _lone(sheet: Sheet, row: int) -> str:
    """The text of a row that has just one cell."""
    first, *others = sheet.own(row)
    return "" if others else first.text


def exported_tables(sheet: Sheet) -> list[Found]:
    """Return the tables that have a `decide` line above them."""
    tables: list[Found] = []
    for row in sheet.rows:
        cell, text = sheet.first(row), _lone(sheet, row)
        if tables and not tables[-1].header and cell.text.startswith("# "):
            text = cell.text
        if _TITLE.fullmatch(text) or (_TITLE.fullmatch(cell.text) and _is_noted(sheet, row + 1)):
            tables.append(Found(sheet, 0, [], (cell, _title(cell))))
        elif text.startswith(CHECKSUM):
            if not tables or tables[-1].header:
                raise cell.error(
                    "the table below lacks its first line, such as: decide NAME by first"
                )
            tables[-1].checksum = text.removeprefix(CHECKSUM)
        elif tables and not text.startswith(("#", MARGIN)):
            if tables[-1].header:
                tables[-1].rows.append(row)
            elif not text:
                tables[-1].header = row
    for table in tables:
        if table.title and not table.header:
            raise table.title[0].error("there is no header below this")
    return tables


def _is_noted(sheet: Sheet, row: int) -> bool:
    return row in sheet.rows and sheet.first(row).text.startswith("# ")


def _title(cell: Cell) -> tree.Decision:
    try:
        decision, *others = parse(Source(f"{cell.text} {{}}")).declarations
    except RulesError as error:
        raise cell.error(f"{cell.shown} cannot be read: {error.diagnostics[0].message}") from None
    if others or not isinstance(decision, tree.Decision):
        raise cell.error(f"{cell.shown} is not of the form: decide NAME by first")
    return decision


def margin_lines(sheets: list[Sheet]) -> list[Cell]:
    """Return the cells that hold the lines of the rules around exported tables."""
    return [s.first(row) for s in sheets for row in s.rows if _lone(s, row).startswith(MARGIN)]


def ordinary_table(sheet: Sheet, skip: int | None) -> Found:
    rows = [row for row in sheet.rows if row > (skip or 0)]
    header = rows[0] if rows and skip is not None else _header(sheet, rows)
    if header is None or header == rows[-1]:
        place = sheet.prefix.rstrip(":, ")
        raise DataError(
            f"{place} holds no decision table, which needs a header, rows below it, and two "
            "columns or more" + "; --sep says what parts the cells" * bool(sheet.separator)
        )
    if skip is None:
        _refuse_cross_table(sheet, header)
    for cell in sheet.own(header) if skip is None else ():
        if looks_like_test(cell) or re.fullmatch(r"-?\d+[.,]\d+|-", cell.text):
            raise cell.error(
                f"{cell.shown} is no column's name; the table needs a header, and --skip says "
                "how many rows stand above it"
            )
    found = Found(sheet, header, [])
    before = [row for row in sheet.rows if row < header]
    if before and before[-1] == header - 1 and _is_band(sheet, before[-1]):
        found.above = _spread(sheet, before.pop(), header)
    found.captions = [" ".join(cell.text for cell in sheet.own(row)) for row in before]
    _take_rows(found, [row for row in rows if row > header])
    return found


def _refuse_cross_table(sheet: Sheet, header: int) -> None:
    """Raise if values stand along the top as well as down the side, as in a price matrix."""
    corner, *others = sheet.own(header)
    values = [c for c in others if looks_like_test(c) or re.fullmatch(r"[\d.,]+", c.text)]
    has_corner = len(values) > 1 and len(values) + 1 >= len(others) and not looks_like_test(corner)
    if others[1:] and _CORNER.search(corner.text):
        values, has_corner = [corner], True
    above = sheet.rows.get(header - 1, {})
    if has_corner or (others[1:] and [*above] == [cell.column for cell in others]):
        raise (values[0] if has_corner else sheet.first(header - 1)).error(
            "this is no row of headings, or it is that of a cross table; give each input a "
            "column with a name, and each result a row of its own"
        )


def _header(sheet: Sheet, rows: list[int]) -> int | None:
    """The first row that is about as full as any, and is neither a band nor `Valid from: ...`."""
    counts = {row: len(sheet.own(row)) for row in rows[:100]}
    most = max(counts.values(), default=0)
    wide = [row for row, count in counts.items() if count > 1 and not _is_band(sheet, row)]
    wide = [row for row in wide if not _is_caption(sheet, row)]
    named = (row for row in wide if _is_names(sheet, row) and counts[row] + 1 >= most)
    full = next((row for row in wide if 3 * counts[row] > 2 * most), None)
    first = next(named, None)
    if full is None or first is None or first >= full:
        return full
    if first + 1 == full and [*sheet.rows[first]] == [*sheet.rows[full]][1:]:
        return first  # The first column has no heading, as the index of a frame has none.
    # A remark beside the table makes a row one wider than the header. A title is narrower than all.
    is_remark = 2 * sum(count == most for count in counts.values()) < len(wide) - 1
    return first if is_remark and not _is_names(sheet, full) else full


def _is_names(sheet: Sheet, row: int) -> bool:
    return all(re.match(r"[^\W\d]|#", c.text) and not looks_like_test(c) for c in sheet.own(row))


def _is_caption(sheet: Sheet, row: int) -> bool:
    first, *_, last = sheet.own(row)
    return first.text.startswith("# ") or (first.text.endswith(":") and last.text[-1] != ":")


def _is_band(sheet: Sheet, row: int) -> bool:
    """Whether it groups the columns of the next row, by merged cells or by words like Outputs."""
    cells, below = sheet.own(row), sheet.rows.get(row + 1)
    if len(cells) < 2 or not below or not _is_names(sheet, row + 1):
        return False
    is_merged = len(cells) < len(sheet.rows[row]) and len(sheet.own(row + 1)) > len(cells)
    is_worded = all(any(w.fullmatch(cell.text) for w in _BANDS.values()) for cell in cells)
    is_header = len(below) == len(cells) == 2  # Its columns are called Input and Output.
    return is_merged or (is_worded and not is_header)


def _spread(sheet: Sheet, row: int, header: int) -> dict[int, Cell]:
    """A word of a band holds up to the next one. Any other cell holds as far as it is merged."""
    above: dict[int, Cell] = {}
    last: Cell | None = None
    for column in sorted({*sheet.rows[row], *sheet.rows[header]}):
        is_word = last and any(words.fullmatch(last.text) for words in _BANDS.values())
        if last := sheet.rows[row].get(column, last if is_word else None):
            above[column] = last
    return above


def _take_rows(found: Found, rows: list[int]) -> None:
    """Keep the rules, and pass over headings of sections, repeated headers and footnotes."""
    sheet, heading, left = found.sheet, "", found.sheet.first(found.header).column
    names = [cell.text for cell in sheet.own(found.header)]
    while rows[1:] and _is_footer(sheet, rows[-1], rows):
        cell = sheet.first(rows.pop())
        found.notes.insert(0, f"Passed over row {cell.row}, from {cell.shown} on.")
    if rows[1:] and all(_is_unit(cell.text) for cell in sheet.own(rows[0])):
        found.notes.insert(0, f"Passed over row {rows.pop(0)}, which holds units.")
    for row in rows:
        cells = sheet.own(row)
        is_set_off = len(sheet.rows[row]) > 1 or cells[0].text.startswith("# ")
        is_bold = all(cell.bold for cell in cells) and not _is_bold(sheet, row + 1)
        if len(cells) == 1 and (is_set_off or (is_bold and cells[0].column == left)):
            heading = cells[0].text.removeprefix("# ")
        elif [cell.text for cell in cells] != names:
            is_apart = found.rows and found.rows[-1] < row - 1 and row + 1 in sheet.rows
            if is_apart and is_bold and _is_names(sheet, row):
                raise cells[0].error(
                    "this looks like the header of another table; give each a sheet of its own"
                )
            found.rows.append(row)
            found.sections[row], heading = heading, ""


def _is_bold(sheet: Sheet, row: int) -> bool:
    return row in sheet.rows and sheet.first(row).bold


def _is_unit(text: str) -> bool:
    return is_known_unit(text.removeprefix("in ")) or bool(re.fullmatch(r"[\[(]\D+[\])]", text))


def _is_footer(sheet: Sheet, row: int, rows: list[int]) -> bool:
    first, *others = sheet.own(row)
    if others:
        return bool(_TOTAL.fullmatch(first.text))
    start = row
    while start - 1 in sheet.rows and len(sheet.own(start - 1)) == 1 and row - start < 100:
        start -= 1
    is_apart = start - 1 not in sheet.rows or len(re.findall(r"[^\W\d]{2,}:? ", first.text)) > 1
    return is_apart and first.column <= min(sheet.first(other).column for other in rows[:100])

"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ruleforge.data.binding import fold
from ruleforge.data.formats.header import find_header
from ruleforge.data.formats.source import Source
from ruleforge.data.tables import (
    LONGEST_CELL,
    Batch,
    Broken,
    Row,
    Table,
    in_batches,
    named_fields,
    too_long,
)
from ruleforge.engine.errors import DataError
from ruleforge.language.spelling import spell_value

_SEPARATORS = (",", ";", "\t", "|")
# Excel's way to name the separator in the file.
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)
_QUOTING: dict[str, dict[str, Any]] = {
    "double": {},
    "backslash": {"escapechar": "\\"},
    "none": {"quoting": csv.QUOTE_NONE},
}
_SAMPLE_LINES, _SAMPLE_SIZE = 50, 20_000


def read(source: Source) -> Table:
    head = list(islice(source.lines(), _SAMPLE_LINES))
    stated = _SEP_LINE.fullmatch(head[0]) if head else None
    separator = source.layout.separator or (stated[1] if stated else _separator(source, head))

    def rows(after: int) -> Iterator[Row]:
        return _rows(source, separator, after)

    line, headers, notes = find_header(source, rows(source.layout.skip or bool(stated)))
    advice = f"; a cell that holds {spell_value(separator)} needs double quotes, "
    advice += "and --sep gives another separator"

    def batches() -> Iterator[Batch]:
        return in_batches(source.name, headers, islice(rows(line - 1), 1, None), advice)

    fields, notes = named_fields(headers), [*source.notes, *notes]
    return Table(source.name, headers, fields, batches, notes, commas_likely=separator == ";")


def _separator(source: Source, head: list[str]) -> str:
    """Cells such as a|b|c can outvote the real one, so it must set a wanted name apart."""
    lines, wanted = head[source.layout.skip :], {*map(fold, source.wanted)}
    sample = "".join(lines)[:_SAMPLE_SIZE].replace("\0", "")  # The sniffer refuses NUL.

    def names(cells: list[str]) -> bool:
        return any(fold(cell).strip('"') in wanted for cell in cells)

    marks = [s for s in _SEPARATORS if any(s in line and names(line.split(s)) for line in lines)]
    if not marks and names(lines[:1]):  # A table of one column.
        return next((mark for mark in _SEPARATORS if mark not in sample), ",")
    if len(marks) == 1:
        return marks[0]
    import clevercsv  # It takes long to import, and most files are plain enough without it.

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=marks or list(_SEPARATORS))
    return str((dialect and dialect.delimiter) or (*marks, ",")[0])


def _rows(source: Source, separator: str, after: int) -> Iterator[Row]:
    """The rows that are not blank, from the line below `after`."""
    csv.field_size_limit(LONGEST_CELL)
    mark, quotes = re.escape(separator), source.layout.quotes
    # Spaces outside a quoted cell would make its quotes count as text.
    padded = re.compile(rf'(?:^|(?<={mark})) *("(?:[^"]|"")*+") *(?={mark}|[\r\n]*$)')
    # The line on which the row starts, and the last one that was read.
    line, number, text = after + 1, after, ""

    def lines() -> Iterator[str]:
        nonlocal number, text
        for text in islice(source.lines(), after, None):
            number += 1
            loose = '"' in text and number == line and (' "' in text or '" ' in text)
            yield padded.sub(r"\1", text) if loose and quotes in (None, "double") else text

    reader = csv.reader(lines(), delimiter=separator, strict=True, **_QUOTING[quotes or "double"])
    while True:
        try:
            for row in reader:
                # Many tab-separated files use no quoting, and two stray quotes would join rows.
                if number > line and separator == "\t" and not quotes and "\t" in "".join(row):
                    raise csv.Error
                # In a table of one column, a quoted empty cell is a row.
                if any(map(str.strip, row)) or row == [""]:
                    yield line, row
                line = number + 1
            return
        except csv.Error as error:
            place = f"{source.name}: line {line}"
            if "field limit" in str(error):
                raise too_long(f"{place} has an unclosed double quote, or") from None
            fault = "has a misplaced double quote; see --quotes and --sep"
            if number > line:  # There is no telling where the next row starts.
                raise DataError(f"{place} {fault}") from None
            yield line, Broken(f"it {fault}", text)
            line += 1

"""How a delimited file parts and quotes its cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from ruleforge.data.cell_parsers import number_readings
from ruleforge.data.column_matching import fold
from ruleforge.data.formats.source import Source
from ruleforge.data.tables import LONGEST_CELL, LONGEST_ROW, Broken, row_too_long, too_long
from ruleforge.errors import DataError

# As a separator, it stands for any run of spaces and tabs.
SPACE = " "
_SEPARATORS = (",", ";", "\t", "|")
_QUOTING: dict[str, dict[str, Any]] = {
    "double": {},
    "backslash": {"escapechar": "\\"},
    "none": {"quoting": csv.QUOTE_NONE},
}
_SAMPLE_SIZE = 20_000
# A quoted cell, up to its closing quote or the end of the line.
_OPENED = '"(?:[^"]|"")*+'
_WORD = re.compile(r'(?:"[^"]*+"?|[^ \t\r\n"])++')
_MISPLACED = "has a misplaced double quote; see --quotes and --sep"
_ESCAPED = 'has a misplaced double quote; if \\" is a quote, as in Spark, give --quotes backslash'


class UnclosedQuote(DataError):
    """The lines ended within a quoted cell."""


@dataclass(frozen=True)
class Dialect:
    name: str
    separator: str
    quotes: str | None

    @cached_property
    def plain_line(self) -> str:
        """A pattern for RE2, of a line that is one whole row with no stray quote or space."""
        mark = "".join(f"\\x{byte:02x}" for byte in self.separator.encode())
        escape = r"\\" if self.quotes == "backslash" else ""
        bare = rf'[^"{mark}{escape}\t\r\n]+' if self.separator == SPACE else rf'[^"{mark}{escape}]*'
        cell = rf'(?:"(?:[^"{escape}]|"")*"|{bare})'
        return rf"\A{cell}(?:{mark}{cell})*[\r\n]*\z"

    def row(self, lines: Iterator[str], line: int) -> tuple[list[str], int]:
        """Parse the row that starts at this line. Returns its cells and its number of lines."""
        csv.field_size_limit(LONGEST_CELL)
        first, count, has_ended = next(lines), 0, False

        def counted() -> Iterator[str]:
            nonlocal count, has_ended
            size = 0
            for count, text in enumerate(chain([self._tidy(first)], lines), 1):  # noqa: B007
                if (size := size + len(text)) > LONGEST_ROW:
                    raise row_too_long(self.name, line)
                yield text
            has_ended = True

        quoting = _QUOTING[self.quotes or "double"]
        try:
            cells = next(csv.reader(counted(), delimiter=self.separator, strict=True, **quoting))
            # Many tab-separated files use no quoting, and two stray quotes would join rows.
            if count > 1 and self.separator == "\t" and not self.quotes and "\t" in "".join(cells):
                raise csv.Error
        except csv.Error as error:
            place = f"{self.name}: line {line}"
            fault = _ESCAPED if '\\"' in first and not self.quotes else _MISPLACED
            if "field limit" in str(error):
                raise too_long(f"{place} has an unclosed double quote, or") from None
            if has_ended:
                raise UnclosedQuote(f"{place} {fault}") from None
            if count > 1:  # There is no telling where the next row starts.
                raise DataError(f"{place} {fault}") from None
            return Broken(f"it {fault}", first), 1
        return cells, count

    def _tidy(self, text: str) -> str:
        """Drop the spaces outside a quoted cell, which would make its quotes count as text."""
        if self.separator == SPACE:
            if self.quotes == "none":
                return SPACE.join(text.split())
            # R's write.table puts a backslash before a quote within a cell.
            return SPACE.join(_WORD.findall(text if self.quotes else text.replace('\\"', '""')))
        if self.quotes not in (None, "double") or not (' "' in text or '" ' in text):
            return text
        # The second branch takes a cell that goes on in the next line, so that nothing inside it
        # passes for a padded cell.
        mark = re.escape(self.separator)
        padded = rf'(?:^|(?<={mark}))(?: *({_OPENED}") *(?={mark}|[\r\n]*$)|({_OPENED}))'
        return re.sub(padded, r"\1\2", text)


def find_separator(source: Source, head: list[str]) -> str:
    """Detect the separator. Cells like a|b|c mislead a sniffer, so wanted names go first."""
    lines, wanted = head[source.options.skip :], {*map(fold, source.wanted)}
    sample = "".join(lines)[:_SAMPLE_SIZE].replace("\0", "")  # The sniffer refuses NUL.

    def names(cells: list[str]) -> int:
        return sum(fold(cell).strip('"') in wanted for cell in cells)

    marks = [s for s in _SEPARATORS if any(s in line and names(line.split(s)) for line in lines)]
    if not marks and names(lines[:1]):  # A table of one column.
        return next((mark for mark in _SEPARATORS if mark not in sample), ",")
    if len(marks) == 1:
        return marks[0]
    rows = [words for line in lines if (words := _WORD.findall(line.replace('\\"', "")))]
    if not marks and rows and _is_spaced(rows, max(map(names, rows)), lines):
        return SPACE
    import clevercsv  # It takes long to import, and most files are plain enough without it.

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=marks or list(_SEPARATORS))
    return str((dialect and dialect.delimiter) or (*marks, ",")[0])


def _is_spaced(rows: list[list[str]], named: int, lines: list[str]) -> bool:
    """Whether spaces part the cells, given each line's words and the wanted names in one line."""
    late = rows[len(rows) // 2 :]
    widths = [*map(len, late)]
    width = max(widths, key=widths.count)
    # Any two lines may have as many words by chance.
    if width < 2 or 10 * widths.count(width) < 9 * len(late) or (len(rows) < 3 and named < 2):
        return False
    bare = [[word for word in row if not word.startswith('"')] for row in rows]
    if any(all(mark in "".join(row) for row in bare) for mark in ",;|"):
        return False
    if named or all(len(words) < len(row) for words, row in zip(bare, rows, strict=True)):
        return bool(named) or "\t" not in lines[-1] or _has_run(lines[-1])
    tabs = {line.count("\t") for line in lines if line.strip()}
    if len(tabs) == 1 and tabs != {0}:
        return _has_run(lines[-1])
    return all(any(map(_is_number, row)) for row in late) or width > 2


def _has_run(line: str) -> bool:
    """Whether a cell between tabs holds several numbers, and is no one number such as 1 234."""
    cells = (cell.strip() for cell in line.split("\t"))
    return any(
        not _is_number(c) and len(c.split()) > 1 and all(map(_is_number, c.split())) for c in cells
    )


def _is_number(word: str) -> bool:
    return number_readings(word) != (None, None)

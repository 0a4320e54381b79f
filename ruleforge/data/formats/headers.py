"""Finds the header among the first rows of a delimited file or a sheet, if it has one."""

import re
from collections.abc import Iterable, Sequence
from operator import itemgetter
from statistics import median_high
from typing import NamedTuple

from ruleforge.data.cell_parsers import MISSING, cell_text, date_readings, number_readings
from ruleforge.data.column_matching import fold
from ruleforge.data.formats.source import Source
from ruleforge.data.tables import Broken, Row, check_width, is_blank, take
from ruleforge.data.units import is_known_unit, split_unit
from ruleforge.errors import DataError
from ruleforge.language.spelling import counted, shorten, spell_value

_SAMPLE_ROWS = 100
# A wider table shows its shape in these columns.
_SAMPLE_COLUMNS = 200
_NUMBERED = re.compile(r"column\d+")
# Qualtrics, for one, writes two rows below the names.
_MOST_SUBHEADERS = 2


class Header(NamedTuple):
    names: list[str]
    # The line on which the first row of data starts, or any later one if there is none.
    body: int
    notes: list[str]
    # The rows of data among those that were looked at.
    sample: list[list[str]]


class _Column(NamedTuple):
    """What the rows below a doubtful one hold in a column."""

    cells: list[str]
    # They are numbers or dates.
    is_typed: bool

    @property
    def is_categorical(self) -> bool:
        return not self.is_typed and 0 < 5 * len({*self.cells}) <= len(self.cells)

    def fits(self, cell: str) -> bool:
        return _is_value(cell) if self.is_typed else cell in self.cells


def find_header(source: Source, rows: Iterable[Row]) -> Header:
    """Return the columns' names, and where the data starts. No row may be blank."""
    skip, stated = source.options.skip, source.options.header
    lines, sample, wanted = [], list[list[str]](), {*map(fold, source.wanted)}
    for line, row, _ in take((r for r in rows if r[0] > (skip or 0)), _SAMPLE_ROWS, itemgetter(2)):
        check_width(source.name, len(row))
        lines.append(line)
        sample.append(row if isinstance(row, Broken) else [*map(cell_text, row)])
    if not sample:
        raise source.empty()
    place = _header_index(sample, wanted) if skip is None and stated is not False else 0
    names, notes = sample[place], []
    # An unreadable line above the header is a title only if the header is known by its names.
    for line, row in zip(lines, sample[: place + 1], strict=False):
        if isinstance(row, Broken) and wanted.isdisjoint(map(fold, names)):
            raise DataError(f"{source.name}: line {line} may be the header, but {row.fault}")
    is_data = stated is False or (stated is None and _is_data(names, sample[place + 1 :], wanted))
    if place:
        title = shorten(spell_value(next((cell for cell in sample[0] if cell.strip()), "")), 40)
        notes.append(
            f"Took line {lines[place]} of {source.name} as the "
            f"{'first row' if is_data else 'header'}, and passed over "
            f"{counted(place, 'line')} from {title} on. For another, give --skip."
        )
    if is_data:
        width = max(len(names), median_high(map(len, sample[place:])))
        names = [f"column{number}" for number in range(1, width + 1)]
        if stated is None:
            notes.append(
                f"{source.name} starts with a row like the rest, so its columns are named "
                f"column1 to {names[-1]}. If that row is the header, give --header."
            )
        return Header(names, lines[place], notes, sample[place:])
    extra = 0 if stated else _subheaders(sample[place + 1 :], source.options.missing)
    for below in range(place + 1, place + 1 + extra):
        shown = shorten(spell_value(next(filter(str.strip, sample[below]))), 40)
        notes.append(
            f"Passed over line {lines[below]} of {source.name}, from {shown} on, as a second "
            "header. If it is data, give --header."
        )
    first = place + 1 + extra
    return Header(names, lines[first] if lines[first:] else 2**62, notes, sample[first:])


def _header_index(rows: list[list[str]], names: set[str]) -> int:
    """Return the header's index. A title above it fills fewer cells, and has no wanted name."""
    filled = [sum(not is_blank(cell) for cell in row) for row in rows]
    usual = median_high(filled[len(filled) // 2 :])
    for place, row in enumerate(rows):
        if (named := names.intersection(map(fold, row))) and filled[place] * 2 >= usual:
            if max(filled[:place], default=0) < usual:
                return place
            # A row of data may hold a wanted name too, but then others hold it, or it has numbers.
            holders = sum(named == names.intersection(map(fold, other)) for other in rows)
            if holders == 1 and all(number_readings(c.strip()) == (None, None) for c in row):
                return place
    return next((place for place, count in enumerate(filled) if count * 2 > usual), 0)


def _is_value(cell: str) -> bool:
    """Whether it is a number or a date."""
    if number_readings(split_unit(cell, known=True)[0]) != (None, None):
        return True
    return date_readings(cell) != (None, None)


def _columns(row: list[str], below: list[list[str]]) -> list[tuple[str, _Column]]:
    """Pair each cell of the row that is not missing with the column below it."""
    pairs, others = [], [other for other in below if other != row or len(below) == 1]
    for place, cell in enumerate(row[:_SAMPLE_COLUMNS]):
        if cell.strip().lower() not in MISSING:
            texts = (other[place].strip() for other in others if place < len(other))
            cells = [text for text in texts if text.lower() not in MISSING]
            is_typed = 4 * sum(map(_is_value, cells[:20])) > 3 * len(cells[:20])
            pairs.append((cell.strip(), _Column(cells, is_typed)))
    return pairs


def _is_data(row: list[str], below: list[list[str]], wanted: set[str]) -> bool:
    """Whether the row that would be the header is like those below it."""
    pairs = _columns(row, below)
    typed = [(cell, column) for cell, column in pairs if column.is_typed]
    if not all(column.fits(cell) for cell, column in typed):
        return False
    if any(fold(cell) in wanted and cell not in column.cells for cell, column in pairs):
        return False
    if any(map(_NUMBERED.fullmatch, wanted)):
        return not any(_NUMBERED.fullmatch(fold(cell)) for cell in row)
    if typed:
        return not _counts_columns(typed)
    recurring = sum(column.fits(cell) for cell, column in pairs)
    is_like = recurring == len(pairs) > 1 or recurring >= max(3, len(pairs) / 2)
    return is_like and wanted.isdisjoint(map(fold, row))


def _counts_columns(typed: list[tuple[str, _Column]]) -> bool:
    """Whether the cells are a run such as 0, 1, 2 or 2025, 2026, which names the columns."""
    if len(typed) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell, _ in typed):
        return False
    numbers = [int(cell) for cell, _ in typed]
    is_run = numbers == [*range(numbers[0], numbers[0] + len(numbers))]
    return is_run and not all(cell in column.cells for cell, column in typed)


def _subheaders(rows: list[list[str]], marks: Sequence[str]) -> int:
    """Return how many of the rows below the header hold long names or units."""
    for count in range(_MOST_SUBHEADERS, 0, -1):
        if rows[count:] and all(_is_subheader(row, rows[count:], marks) for row in rows[:count]):
            return count
    return 0


def _is_subheader(row: list[str], below: list[list[str]], marks: Sequence[str]) -> bool:
    """Whether no cell fits its column, and enough are unlike it that it is no row with a slip."""
    given = {*marks, *(mark.rpartition("=")[2] for mark in marks)}
    pairs = [pair for pair in _columns(row, below) if pair[0] not in given]
    if any(column.fits(cell) for cell, column in pairs):
        return False
    words = {cell for cell, column in pairs if column.is_typed and re.search(r"[^\d\s.,+-]", cell)}
    if any(is_known_unit(word) or re.fullmatch(r"[\[(]\D.*[\])]", word) for word in words):
        return True
    categories = {cell for cell, column in pairs if column.is_categorical}
    # One word in several columns is a mark of no value, such as "unknown".
    return len(words) > 1 or len(categories - words) > (0 if words else 2)

"""Settles how to read a cell that has two readings, such as 1,234 or 03/04/2026.

Its column decides if any cell there has only one reading. Failing that, the other columns do.
A ruleset may declare a reading too, which only the columns of its own inputs can overrule.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ruleforge.data.arrow_cells import distinct
from ruleforge.data.cell_parsers import Readings, date_readings, number_readings, plain_numbers
from ruleforge.data.clocks import time_readings, timestamp_readings
from ruleforge.data.tables import Field, Table
from ruleforge.data.units import split_unit
from ruleforge.language.types import Type

READINGS: dict[Type, Callable[[str], Readings]] = {
    Type.NUMBER: number_readings,
    Type.DATE: date_readings,
    Type.TIMESTAMP: timestamp_readings,
    Type.TIME: time_readings,
}
# The types that are written with a day and a month, in one order or the other.
DATED = (Type.DATE, Type.TIMESTAMP)
# The places in a pair of readings.
POINT, COMMA = 0, 1
DAY_FIRST, MONTH_FIRST = 0, 1
# What stands between thousands, under each decimal mark.
_GROUP_MARKS = ",."
# If none of this many cells has a reading, the rest of their column is not looked at.
_SAMPLE = 100


class Evidence(NamedTuple):
    """Evidence for a convention, from a cell that has only one reading."""

    side: int
    # It has marks between thousands too, so it is no slip of the hand and no list such as 1,2.
    grouped: bool = False


class Conventions:
    def __init__(self, table: Table, types: Mapping[Field, Type], marks: Collection[str]) -> None:
        """`types` are those of a ruleset's inputs. A missing mark is no evidence."""
        self.table, self.marks = table, marks
        self.types = {field: Type.DATE if kind in DATED else kind for field, kind in types.items()}
        self.signs: defaultdict[Field, set[Evidence]] = defaultdict(set)
        self.applied: dict[Field, int] = {}
        self._in_file: dict[Type, dict[Field, set[Evidence]]] = {}

    def observe(self, field: Field, signs: set[Evidence]) -> bool:
        """Record more evidence. Returns False if it contradicts how earlier cells were read."""
        self.signs[field] |= signs
        return all(self.applied.get(field, side) == side for side, _ in self.signs[field])

    def choose(self, field: Field, kind: Type, cell: str, declared: int | None) -> int | None:
        """Which reading of the cell is meant, if the file shows it or one is `declared`."""
        kind = Type.DATE if kind in DATED else kind
        if field not in self.applied:
            side = self._settle(self.signs[field], kind, cell)
            if side is None:
                side = self._by_file(field, kind, cell, declared)
            if side is None:
                return None
            self.applied[field] = side
        return self.applied[field]

    def _by_file(self, field: Field, kind: Type, cell: str, declared: int | None) -> int | None:
        in_file = self._read_ahead(kind)

        def signs_where(wanted: Type | None) -> set[Evidence]:
            return set().union(*(s for f, s in in_file.items() if self.types.get(f) is wanted))

        own = self.signs[field] | in_file[field]
        if declared is None:
            signs = own or set().union(*in_file.values())
            return self._settle(signs, kind, cell) if signs else self._usual(kind, cell)
        if signs := own or signs_where(kind):
            agree = all(sign.side == declared for sign in signs)
            return declared if agree else self._settle(signs, kind, cell)
        # Another column may hold numbers, or versions such as 2.1. So it can only raise a doubt.
        sides = {sign.side for sign in signs_where(None)}
        return declared if declared in sides or not sides else None

    def _settle(self, signs: set[Evidence], kind: Type, cell: str) -> int | None:
        if len({sign.side for sign in signs}) != 1:
            return None
        side, grouped = max(signs)
        # To be wrong here is to be out a thousandfold, so the separator must agree as well.
        thousands = kind is Type.NUMBER and _GROUP_MARKS[side] in cell
        likely = COMMA if self.table.commas_likely else POINT
        return None if thousands and side != likely and not grouped else side

    def _usual(self, kind: Type, cell: str) -> int | None:
        if kind is Type.DATE:
            return DAY_FIRST if re.match(r"\d+\.", cell) else None
        return None if "," in cell or self.table.commas_likely else POINT

    def _read_ahead(self, kind: Type) -> dict[Field, set[Evidence]]:
        """Scan the whole file for evidence, so that a stream is read as a whole table would be."""
        if kind not in self._in_file:
            found: dict[Field, set[Evidence]] = defaultdict(set)
            for batch in self.table.batches():
                for field in self.table.fields:
                    if batch.columns[field.column].dtype.kind in "biufM":
                        continue
                    cells = [cell for cell in distinct(batch.cells(field))[1] if type(cell) is str]
                    if self.marks:
                        cells = [c for c in cells if c.strip() not in self.marks]
                    found[field] |= _column_signs(cells, kind)
            self._in_file[kind] = found
        return self._in_file[kind]


def signs_of(cells: Iterable[Any], pairs: Iterable[Readings]) -> set[Evidence]:
    return {
        Evidence(side := int(first is None), _GROUP_MARKS[side] in cell)
        for cell, (first, second) in zip(cells, pairs, strict=True)
        if (first is None) != (second is None)
    }


def _column_signs(cells: list[Any], kind: Type) -> set[Evidence]:
    if plain := plain_numbers(cells):
        return {Evidence(POINT)} if plain[1] and kind is Type.NUMBER else set()
    texts = [split_unit(cell.strip(), known=True)[0] for cell in cells if re.search(r"\d", cell)]
    if len(texts) > _SAMPLE and {*map(READINGS[kind], texts[:: len(texts) // _SAMPLE])} == {
        (None, None)
    }:
        return set()
    pairs = [*map(READINGS[kind], texts)]
    # In a column of codes or addresses, a few may look like numbers by chance.
    return signs_of(texts, pairs) if pairs.count((None, None)) * 10 <= len(pairs) else set()

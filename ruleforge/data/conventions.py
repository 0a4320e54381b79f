"""Settles how to read a cell that has two readings, such as 1,234 or 03/04/2026.

Its column decides if any cell there has only one reading. Failing that, the other columns do.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from ruleforge.data.spellings import Readings, date_readings, number_readings
from ruleforge.data.tables import Field, Table
from ruleforge.engine.table.columns import distinct_cells
from ruleforge.language.vocabulary import Type

READINGS: dict[Type, Callable[[str], Readings]] = {
    Type.NUMBER: number_readings,
    Type.DATE: date_readings,
}
# The places in a pair of readings.
POINT, COMMA = 0, 1
DAY_FIRST = 0


class Conventions:
    def __init__(self, table: Table) -> None:
        self.table = table
        # The conventions that each field's cells have shown, and the one that was applied to it.
        self.shown: defaultdict[Field, set[int]] = defaultdict(set)
        self.applied: dict[Field, int] = {}
        self._in_file: dict[Type, dict[Field, set[int]]] = {}

    def observe(self, field: Field, pairs: Iterable[Readings]) -> bool:
        """Take in more cells. False if they go against how earlier ones were read."""
        self.shown[field] |= _shown(pairs)
        return field not in self.applied or self.shown[field] <= {self.applied[field]}

    def choose(self, field: Field, kind: Type, cell: str) -> int | None:
        """Which reading of the cell is meant, if the file shows it."""
        shown = self.shown[field]
        if not shown:
            by_field = self._first_signs(kind)
            shown = by_field.get(field) or set().union(*by_field.values())
        shown = shown or self._usual(kind, cell)
        return self.applied.setdefault(field, *shown) if len(shown) == 1 else None

    def _usual(self, kind: Type, cell: str) -> set[int]:
        if kind is Type.DATE:
            return {DAY_FIRST} if re.match(r"\d+\.", cell) else set()
        return set() if "," in cell or self.table.commas_likely else {POINT}

    def _first_signs(self, kind: Type) -> dict[Field, set[int]]:
        """Read ahead to the first batch in which any column shows a convention."""
        if kind not in self._in_file:
            signs: dict[Field, set[int]] = {}
            for batch in self.table.batches():
                for field in self.table.fields:
                    cells = distinct_cells(batch.cells(field))[1]
                    texts = [c.strip() for c in cells if isinstance(c, str) and re.search(r"\d", c)]
                    pairs = [*map(READINGS[kind], texts)]
                    # In a column of codes or addresses, a few may look like numbers by chance.
                    if pairs.count((None, None)) * 10 <= len(pairs):
                        signs[field] = _shown(pairs)
                if any(signs.values()):
                    break
            self._in_file[kind] = signs
        return self._in_file[kind]


def _shown(pairs: Iterable[Readings]) -> set[int]:
    return {int(first is None) for first, second in pairs if (first is None) != (second is None)}

"""Footnotes and headings of sections, which stand among a table's rows below a blank line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ruleforge.data.tables import is_blank
from ruleforge.language.spelling import counted, shorten, spell_value

# In a narrower table, a row of data may well fill only its first cell.
FEWEST_COLUMNS = 3
_PROSE = re.compile(r"[^\W\d_][:.]?\s+\S|[^\W\d_]:\Z")


@dataclass
class Remarks:
    """Counts the remarks in a table of this width."""

    name: str
    width: int
    count: int = 0
    first: str = ""

    def take(self, line: int, row: Sequence[Any]) -> bool:
        """Whether a row below a blank line or a remark has only words, in its first cell."""
        text = row[0].strip() if row and isinstance(row[0], str) else ""
        if self.width < FEWEST_COLUMNS or not _PROSE.search(text):
            return False
        if not all(map(is_blank, row[1:])):
            return False
        self.count += 1
        self.first = self.first or f"line {line}, {shorten(spell_value(text), 60)}"
        return True

    def notes(self) -> Iterator[str]:
        if self.count:
            remarks = counted(self.count, "remark")
            yield f"Passed over {remarks} below a blank line in {self.name}, from {self.first}."

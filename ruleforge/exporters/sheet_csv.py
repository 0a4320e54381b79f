"""Writes decision tables as CSV: each table, then the note on editing, then the other rules."""

import csv
import io
import re
from collections.abc import Sequence

from ruleforge.data.decision_sheets import FORMULA
from ruleforge.exporters.registry import Request
from ruleforge.exporters.sheet_cells import Cell
from ruleforge.exporters.sheets import GUIDE, tables_of
from ruleforge.language.spelling import spell_bare

_NEGATIVE = re.compile(r"-[\d.]+(?:e-?\d+)?")


def write(request: Request) -> str:
    tables, around = tables_of(request, in_csv=True)
    rows: list[Sequence[Cell]] = []
    for table in tables:
        rows += [*([line] for line in table.title), table.header, *table.rows, []]
    rows += [*([f"# {line}"] for line in GUIDE), [], *([line] for line in around)]
    width, file = max(map(len, rows)), io.StringIO()
    plain = csv.writer(file, lineterminator="\n")
    quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        texts = [*map(_guarded, row), *[""] * (width - len(row))]
        # A spreadsheet may split at semicolons too, and what follows one could be a formula.
        (quoted if any(";" in text for text in texts) else plain).writerow(texts)
    text = file.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # Excel needs the mark to read UTF-8.


def _guarded(cell: Cell) -> str:
    text = spell_bare(cell)
    return f"'{text}" if FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text

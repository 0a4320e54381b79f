"""A data file of any format: its columns, and its rows in batches, with the cells as typed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ruleforge.data.arrow_cells import (
    arrow_of,
    as_series,
    holds_bytes,
    needs_converting,
    python_cells,
    texts_of,
)
from ruleforge.data.read_options import ReadOptions
from ruleforge.engine import threads
from ruleforge.engine.fields import descend, wrong_case
from ruleforge.errors import ConflictError, DataError, RecordError
from ruleforge.language.spelling import counted, shorten, spell_name, spell_value
from ruleforge.language.types import Type

MOST_COLUMNS = 20_000
LONGEST_CELL = 1_000_000
LONGEST_ROW = 10_000_000
# Enough to make the work per batch negligible, and few enough to keep memory flat.
_BATCH_CELLS, BATCH_BYTES = 700_000, 4_000_000
# Stands for a key that a record lacks. It is missing, as null is, but is not written out again.
ABSENT = float("nan")

# The line on which a row starts, or 0 in a format without lines, its cells, and their length.
Row: TypeAlias = tuple[int, list[Any], int]
T = TypeVar("T")


class Broken(list[Any]):
    """An empty row that stands for a line that could not be parsed, and holds the reason."""

    def __init__(self, fault: str, line: str) -> None:
        self.fault = f"{fault} (the line is {shorten(line.strip(), 200)})"


@dataclass(frozen=True)
class Field:
    """What rules can read by one name: a column, or a value nested in it."""

    name: str
    column: int
    path: str = ""
    # What the file itself says of it.
    type: Type | None = None
    date_format: str | None = None
    # Its cells are marked as text, in a format that has numbers but may lack dates.
    quoted: bool = False
    # The file says not to learn from it.
    unused: bool = False
    # A spreadsheet shows its numbers as percentages.
    percent: bool = False
    # It is an optional key that no record has, and so has no column.
    absent: bool = False


@dataclass(frozen=True)
class Batch:
    source: str
    # Rows are numbered from 1 through the whole file.
    index: pd.RangeIndex
    columns: Sequence[pd.Series]
    lines: Sequence[int] | NDArray[Any] = ()
    # What is wrong with each row that cannot be read.
    faults: dict[int, str] = field(default_factory=dict)
    # The share of the file that has been read with it, or 0 if that is not known.
    progress: float = 0.0
    # Each row as the text of a JSON object, in a file of those.
    records: pa.Array | None = None

    def cells(self, field: Field) -> pd.Series:
        if field.absent:
            return as_series(pa.nulls(len(self.index), pa.string()), self.index)
        column = self.columns[field.column]
        if field.path and (structs := arrow_of(column)) is not None:
            for key in field.path.split("."):
                is_inner = (
                    pa.types.is_struct(structs.type) and structs.type.get_field_index(key) >= 0
                )
                structs = pc.struct_field(structs, [key]) if is_inner else pa.nulls(len(structs))
            column = as_series(structs, self.index)
        elif field.path:
            parent = field.name.removesuffix(f".{field.path}")
            cells = [descend(cell, field.path, parent=parent) for cell in column.tolist()]
            return objects(cells, self.index)
        if holds_bytes(column) or (field.path and needs_converting(column)):
            return objects(python_cells(column), self.index)
        return column

    def place(self, row: Any) -> str:
        line = self.lines[row - self.index.start] if len(self.lines) else 0
        return f"{self.source}: row {row}" + (f" (line {line})" if line else "")

    def refuse_other_case(self, name: str, own: pd.Series, other: str, its: pd.Series) -> None:
        """As in a record, a key such as `Amount` does not stand in for an absent `amount`."""
        for row, cell, twin in zip(self.index, own, its, strict=True):
            if cell is ABSENT and twin is not ABSENT:
                self.faults.setdefault(row, f"{spell_name(name)} {wrong_case(other).reason}")

    def check(self) -> None:
        if self.faults:
            row = min(self.faults)
            raise DataError(f"{self.place(row)}: {self.faults[row]}")

    @contextmanager
    def naming_rows(self, advice: str = "", on_conflict: str = "") -> Iterator[None]:
        """Turn an error about a row into a DataError that names its file and line."""
        try:
            yield
        except RecordError as error:
            if error.row is None:
                raise
            advice = (on_conflict or advice) if isinstance(error, ConflictError) else advice
            raise DataError(f"{self.place(error.row)}: {error.message}{advice}") from None


@dataclass(frozen=True)
class Table:
    name: str
    headers: Sequence[str]
    fields: Sequence[Field]
    # Reads the file from its start, and gives at least one batch.
    batches: Callable[[], Iterator[Batch]]
    # What had to be assumed.
    notes: Sequence[str] = ()
    # The classes of each column's cells, where they may be other than text.
    holds: Sequence[set[type]] = ()
    # The decimal mark, if the format fixes it, and whether a comma is as likely as a point.
    decimal: str | None = None
    commas_likely: bool = False
    # Whether texts are just as a program sent them, so that none is trimmed or taken for missing.
    exact_texts: bool = False
    # The column to predict, in a format that names one.
    target: str | None = None
    # The column of the rows' weights, and what the format makes of the numbers in it.
    weights: str | None = None
    as_weights: Callable[[pd.Series], pd.Series] = pd.Series.copy
    # A note for each kind of row that was passed over. It is filled as the batches are read.
    passed_over: dict[str, str] = field(default_factory=dict)
    options: ReadOptions = field(default_factory=ReadOptions)
    # In a format whose records may leave a key out: the dotted names of all keys, at any depth.
    keys: Sequence[str] | None = None
    # The units that were found in reading it for learning, which hold for later readings.
    units: dict[Field, str] = field(default_factory=dict)

    def whole(self, most_cells: int | None = None) -> Batch:
        batches = []
        for batch in self.batches():
            batch.check()
            if most_cells and (batch.index.stop - 1) * len(batch.columns) > most_cells:
                raise DataError(f"{self.name} has over {most_cells:,} cells; name a sample of it")
            batches.append(batch)
        index = pd.RangeIndex(1, batches[-1].index.stop)
        parts = zip(*(batch.columns for batch in batches), strict=True)
        columns = threads.spread(lambda p: _joined(p, index) if p[1:] else p[0], [*parts])
        return Batch(self.name, index, columns, np.concatenate([b.lines for b in batches]))


def _joined(parts: Sequence[pd.Series], index: pd.Index) -> pd.Series:
    column = pd.concat(parts, ignore_index=True)
    return (
        column.set_axis(index) if (cells := texts_of(column)) is None else as_series(cells, index)
    )


def objects(cells: Sequence[Any], index: pd.Index | None = None) -> pd.Series:
    return pd.Series(np.fromiter(cells, object, len(cells)), index, object, copy=False)


def batch_rows(width: int) -> int:
    return max(min(_BATCH_CELLS // max(width, 1), 65_536), 500)


def take(items: Iterator[T], most: int, size: Callable[[T], int]) -> list[T]:
    """Return the next items, until there are `most` or their sizes reach BATCH_BYTES."""
    taken, room = [], BATCH_BYTES
    for item in items:
        taken.append(item)
        if (room := room - size(item)) <= 0 or len(taken) == most:
            break
    return taken


def check_width(name: str, width: int) -> None:
    if width > MOST_COLUMNS:
        raise DataError(f"{name} has {width:,} columns; the limit is {MOST_COLUMNS:,}")


def too_long(place: str) -> DataError:
    return DataError(f"{place} has a cell longer than the limit of {LONGEST_CELL:,} characters")


def row_too_long(name: str, line: int) -> DataError:
    return DataError(
        f"{name}: line {line} starts a row longer than the limit of {LONGEST_ROW:,} characters"
    )


def unique_names(headers: Sequence[str]) -> list[str]:
    """Return the headers, with repeats numbered as in `age_2`. A blank one stays blank."""
    names = [header.strip() for header in headers]
    taken, last = set(names), dict[str, int]()
    for place, name in enumerate(names):
        if name and name in last:
            while names[place] in taken:
                last[name] += 1
                names[place] = f"{name}_{last[name]}"
            taken.add(names[place])
        else:
            last[name] = 1
    return names


def named_fields(headers: Sequence[str]) -> list[Field]:
    return [Field(name, place) for place, name in enumerate(unique_names(headers)) if name]


def declared_fields(declared: Sequence[Field]) -> list[Field]:
    """Fields that a file declares, one for each column, named as headers would be."""
    named = named_fields([field.name for field in declared])
    return [replace(declared[field.column], name=field.name) for field in named]


def is_blank(cell: Any) -> bool:
    return cell is None or cell is pd.NA or (isinstance(cell, str) and not cell.strip())


def in_batches(
    name: str, headers: Sequence[str], rows: Iterable[Row], advice: str = ""
) -> Iterator[Batch]:
    """Gather rows of Python's values into batches."""
    rows, width, start = iter(rows), len(headers), 1
    while (part := take(rows, batch_rows(width), itemgetter(2))) or start == 1:
        found = fit_rows([row for _, row, _ in part], headers, advice)
        faults = {start + place: fault for place, fault in found.items()}
        index = pd.RangeIndex(start, start + len(part))
        cells = np.fromiter(chain.from_iterable(row[1] for row in part), object, len(part) * width)
        columns = [
            pd.Series(cells[place::width], index, object, copy=False) for place in range(width)
        ]
        yield Batch(name, index, columns, [row[0] for row in part], faults)
        start += len(part) or 1


def fit_rows(rows: Iterable[list[Any]], headers: Sequence[str], advice: str) -> dict[int, str]:
    """Pad or cut each row to the headers' width. Returns the rows' faults, by their place."""
    width, faults = len(headers), {}
    named = max((place for place, header in enumerate(headers, 1) if header.strip()), default=0)
    for place, row in enumerate(rows):
        if len(row) == width:
            continue
        # A separator more or less at the end of a row moves no cell.
        if isinstance(row, Broken):
            faults[place] = row.fault
        elif len(row) < named or not all(map(is_blank, row[width:])):
            faults[place] = _width_fault(row, width) + advice
        row[:] = [*row, *[None] * (width - len(row))][:width]
    return faults


def _width_fault(row: list[Any], width: int) -> str:
    extra = ", ".join(spell_value(str(cell)) for cell in row[width:])
    fault = f"it has {counted(len(row), 'cell')}, but the table has {counted(width, 'column')}"
    if len(row) == 1:
        return f"{fault} (the cell is {shorten(spell_value(str(row[0])))})"
    return fault + (extra and f" (left over: {shorten(extra, 200)})")

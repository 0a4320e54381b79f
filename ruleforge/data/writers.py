"""Writes a table's rows with their outcomes beside them, a batch at a time."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ruleforge.data.arrow_cells import bytes_of, holds_any
from ruleforge.data.cell_texts import as_json, as_texts, joined
from ruleforge.data.column_matching import fold
from ruleforge.data.pipeline import map_ahead
from ruleforge.data.tables import Table, objects, unique_names
from ruleforge.language.program import Program
from ruleforge.language.types import ListType, Type, ValueType, innermost


class Decided(NamedTuple):
    """A batch's columns, and then those of its outcomes."""

    columns: Sequence[pd.Series]
    # As in the batch.
    records: pa.Array | None = None

    def as_typed(self, columns: "list[Column]") -> Sequence[pd.Series]:
        """Return the columns, with JSON's objects as they were: Arrow gives each one all keys."""
        nested = [n for n, cells in enumerate(self.columns) if "struct<" in str(cells.dtype)]
        nested = [place for place in nested if not columns[place].is_outcome]
        if self.records is None or not nested:
            return self.columns
        records, typed = [*map(json.loads, self.records.to_pylist())], [*self.columns]
        for place in nested:
            cells = [record.get(columns[place].header) for record in records]
            typed[place] = objects(cells, typed[place].index)
        return typed


Batches: TypeAlias = Iterable[Decided]


@dataclass(frozen=True)
class Column:
    header: str
    # For formats whose columns need names that differ.
    key: str
    # The classes of its cells, or of their innermost items. Records have none.
    holds: frozenset[type]
    # An outcome's type. A column of the table has none.
    kind: ValueType | None = None

    @property
    def is_outcome(self) -> bool:
        return self.kind is not None

    @property
    def lists(self) -> bool:
        return isinstance(self.kind, ListType)


def output_columns(
    table: Table,
    program: Program,
    decisions: Sequence[str],
    errors: bool,
    reasons: Sequence[str] = (),
) -> list[Column]:
    """Return the table's columns, then those of `Ruleset.apply`, renamed where names clash."""
    added: list[tuple[str, ValueType]] = []
    for name in decisions:
        decision = program.decisions[name]
        added += [(name, program.types[name]), (f"{name}_rule", Type.TEXT)]
        added += [(f"{name}_confidence", Type.NUMBER)]
        for extra in decision.extra_names:
            kind = program.extra_types[name, extra]
            added += [(f"{name}_{extra}", ListType(kind) if decision.strategy.aggregates else kind)]
    added += [(name, Type.NUMBER if name.endswith("_points") else Type.TEXT) for name in reasons]
    added += [("error", Type.TEXT)] * errors
    fractions = {f"{name}_confidence" for name in decisions}
    keys = unique_names([h.strip() or f"column_{n}" for n, h in enumerate(table.headers, 1)])
    holds = table.holds or [{str}] * len(keys)
    columns = [*map(Column, table.headers, keys, map(frozenset, holds))]
    theirs = {fold(name) for name in (*keys, *(field.name for field in table.fields))}
    ours = Counter(name for name, _ in added)
    for name, kind in added:
        own = first = f"{name}_predicted" if fold(name) in theirs and name in decisions else name
        number = 1
        while fold(own) in theirs or (own != name and own in ours):
            own = f"{first}_{(number := number + 1)}"
        ours[own] += 1
        classes = (float,) if name in fractions else getattr(innermost(kind), "classes", ())
        columns.append(Column(own, own, frozenset(classes), kind))
    return columns


def write_delimited(
    file: BinaryIO,
    columns: list[Column],
    batches: Batches,
    separator: str,
    for_excel: bool,
    guard: Callable[[pa.Array], pa.Array] | None,
) -> None:
    def written(column: pd.Series) -> pa.Array:
        texts = guard(as_texts(column)) if guard else as_texts(column)
        # Quotes keep a cell whole for a spreadsheet that splits at semicolons.
        if not for_excel and not holds_any(texts, special := f'{separator}"\r\n'):
            return texts
        quoted = joined('"', pc.replace_substring(texts, '"', '""'), '"')
        if for_excel:
            return quoted
        return pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), quoted, texts)

    def lines(cells: Sequence[pd.Series]) -> memoryview:
        *others, last = map(written, cells)
        return bytes_of(joined(*others, joined(last, "\n"), between=separator))[0].data

    # Without the mark, Excel reads the file in the system's old encoding.
    head = "\ufeff".encode() * for_excel + lines(
        [pd.Series([c.header], dtype=object) for c in columns]
    )
    for data in map_ahead(lambda batch: lines(batch.as_typed(columns)), batches):
        if head:  # Only now, so that an error in the first rows leaves nothing written.
            file.write(head)
        file.write(data)
        head = b""


def write_json_lines(file: BinaryIO, columns: list[Column], batches: Batches) -> None:
    for data in _records(columns, batches, "", "\n"):
        file.write(data)


def write_json(file: BinaryIO, columns: list[Column], batches: Batches) -> None:
    is_empty = True
    for data in filter(None, _records(columns, batches, ",\n", "")):
        file.write(b"[" + data[1:] if is_empty else data)
        is_empty = False
    file.write(b"[]\n" if is_empty else b"\n]\n")


def _records(
    columns: list[Column], batches: Batches, before: str, after: str
) -> Iterator[memoryview]:
    """Yield each batch's rows as JSON objects. One that was read as such keeps its own text."""
    spell = partial(json.dumps, ensure_ascii=False)
    keys = [spell(column.key).encode(errors="backslashreplace").decode() for column in columns]

    def text(batch: Decided) -> memoryview:
        parts, comma = [before + "{"], ""
        if batch.records is not None:
            opened = pc.ascii_trim_whitespace(batch.records).view(pa.binary())
            opened = pc.ascii_rtrim_whitespace(pc.binary_slice(opened, 0, -1).view(pa.string()))
            parts = [before, _without_nan(opened), pc.if_else(pc.equal(opened, "{"), "", ", ")]
        for column, key, cells in zip(columns, keys, batch.columns, strict=True):
            if column.is_outcome or batch.records is None:
                parts += [f"{comma}{key}: ", as_json(cells, column.is_outcome)]
                comma = ", "
        return bytes_of(joined(*parts, "}" + after))[0].data

    return map_ahead(text, batches)


def _without_nan(records: pa.Array) -> pa.Array:
    """Rewrite the unclosed objects that hold NaN or Infinity, which JSON itself lacks."""
    if not holds_any(records, "NI"):
        return records
    found = pc.match_substring_regex(records, r"[:,\[]\s*(?:NaN|-?Infinity)")
    values = [json.loads(f"{text}}}") for text in records.filter(found).to_pylist()]
    texts = as_json(objects(values, pd.RangeIndex(len(values))), False)
    return pc.replace_with_mask(records, found, pc.utf8_slice_codeunits(texts, 0, -1))

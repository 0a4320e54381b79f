"""Draws the sample that `learn` or `tune` needs from a data file, a batch at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any

import pandas as pd

from ruleforge.data.cells import Reader
from ruleforge.data.column_matching import bind
from ruleforge.data.declarations import Declarations
from ruleforge.data.inputs import MISSING_ADVICE, Inputs
from ruleforge.data.tables import Batch, Table
from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.encoding import Codebook, Floats
from ruleforge.evaluation.labels import LabelReader
from ruleforge.evaluation.population import Count, Counts, Population, has_classes
from ruleforge.frames.sampling import Candidates, Design, Strata, default_size
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type
from ruleforge.ruleset import from_printed

# The most text that a sample has by default, and the rows of a batch that its length is judged by.
_CHARACTERS, _PROBES = 400_000_000, 16


@dataclass(frozen=True, kw_only=True)
class _SampledBatch(Batch):
    # Each row's number in the file.
    numbers: pd.Index

    def place(self, row: Any) -> str:
        return f"{self.source}: row {self.numbers[row - 1]}"


@dataclass(frozen=True, kw_only=True)
class SampledTable(Table):
    """A file of which `whole` gives only a sample. `batches` still reads all of it."""

    rows: Batch
    expansion: Floats | None
    description: str
    # By input, a warning of cells that were taken as missing. Filled as the file is measured.
    strays: dict[str, str] = field(default_factory=dict)

    def whole(self, most_cells: int | None = None) -> Batch:
        return self.rows

    def population(
        self,
        decision: str,
        labels: pd.Series,
        positive: Any = None,
        weights: str | None = None,
        strict: Collection[str] = (),
        declared: Declarations | None = None,
    ) -> Population:
        """Return the whole file, given the sample's labels under the name of their column.

        As in learning, a cell of the wrong type is missing, except in the `strict` inputs.
        `declared` is what learned rules have yet to say of how the file is read.
        """
        label, weight = (n and bind(self, [n])[n] for n in (str(labels.name), weights))

        def scan(program: Program, decisions: Sequence[str], count: Count) -> Counts:
            assert label
            if declared and not declared.is_empty:
                program = from_printed(declared.written_into(program))._program
            inputs, total = Inputs(self, program, decisions), None
            reader = LabelReader(inputs, label, decision, positive)
            reader.read(self.rows)  # The sample has every class, so it settles their type.
            for batch in self.batches():
                frame, truth, amounts = inputs.read(batch, coded=True), reader.read(batch), None
                if weight:
                    amounts = inputs.reader.read(batch, weight, Type.NUMBER)
                    amounts = self.as_weights(amounts) if weights == self.weights else amounts
                batch.check()
                for name in (name for name in inputs.fields if name not in strict):
                    kind = program.scalar_types[name]
                    frame[name] = self._without_strays(batch, frame[name], kind)
                with batch.naming_rows(MISSING_ADVICE):
                    counts = count(frame, truth, amounts)
                if total:
                    total.merge(counts)
                total = total or counts
            assert total
            return total

        return Population(scan, labels, self.expansion, self.description)

    def _without_strays(self, batch: Batch, column: pd.Series, kind: Type) -> pd.Series:
        if kind is Type.TEXT or not (wrong := read_column(column, kind, Codebook())[1]).any():
            return column
        place, name = batch.place(column.index[wrong][0]), spell_name(str(column.name))
        warning = f"{place}: {name} is not {kind.noun}. The counts take such cells as missing."
        self.strays.setdefault(name, warning)
        return column.mask(wrong)


def sampled(table: Table, label: str, size: int | None, seed: int, task: str | None) -> Table:
    """Return a `SampledTable`, or one that is read already if the file has at most `size` rows.

    By default that is as many rows as fit the limits on rows, cells and text.
    """
    column, reader = bind(table, [label])[label], Reader(table)
    rows, characters = 0, 0.0

    def labels(batch: Batch) -> pd.Series:
        return reader.read(batch, column, Type.TEXT)

    def limit() -> int:
        fitting = int(_CHARACTERS * rows / characters) if characters else rows
        return size or min(default_size(len(table.headers)), fitting)

    def measured() -> Iterator[Batch]:
        nonlocal rows, characters
        for batch in table.batches():
            batch.check()
            rows, characters = rows + len(batch.index), characters + _length(batch)
            yield batch

    held, batches = list[Batch](), measured()
    for batch in batches:
        held.append(batch)
        if rows > limit():
            break
    else:
        return replace(table, batches=held.__iter__)
    strata = Strata(labels(held.pop(0)))
    for batch in chain((held.pop(0) for _ in range(len(held))), batches):
        strata.merge(Strata(labels(batch)))
    design = Design(strata, min(limit(), rows - 1), seed, has_classes(task, strata))
    found, first = Candidates([]), 0
    for batch in table.batches():
        cells = pd.DataFrame(dict(enumerate(batch.columns)), batch.index, copy=False)
        found.merge(design.candidates(cells, labels(batch), first))
        first += len(cells)
    frame, expansion, description = design.sample(found)
    index = pd.RangeIndex(1, len(frame) + 1)
    columns = [cells.set_axis(index) for _, cells in frame.items()]
    return SampledTable(
        **{each.name: getattr(table, each.name) for each in fields(Table)},
        rows=_SampledBatch(table.name, index, columns, numbers=frame.index),
        expansion=expansion,
        description=description,
    )


def _length(batch: Batch) -> float:
    """Estimate the characters in a batch from a few of its rows."""
    step = max(len(batch.index) // _PROBES, 1)
    return step * sum(len(str(cell)) for cells in batch.columns for cell in cells.array[::step])

"""Measures how a ruleset's inputs, outcomes and rules differ between two tables, without labels.

The old table is read twice, to choose bins from a sample and to count, so memory stays bounded.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ruleforge.data.column_matching import optional_field
from ruleforge.data.inputs import Inputs
from ruleforge.data.tables import Table
from ruleforge.engine.predicates import predicates_of
from ruleforge.engine.table.columns import find_columns
from ruleforge.engine.table.encoding import Codebook
from ruleforge.engine.table.frames import Run
from ruleforge.errors import AbsentColumnError, DataError, UsageError
from ruleforge.evaluation.drift_columns import input_columns, is_ranged, outcome_columns, parts_of
from ruleforge.evaluation.drift_counts import Counts, UniformSample, sample_size
from ruleforge.evaluation.drift_report import Counted, Drift, report
from ruleforge.evaluation.stability import Bins, Categories, Cut, Ranges
from ruleforge.frames.dispatch import to_pandas
from ruleforge.frames.partitioned import InMemory, partitioned
from ruleforge.frames.sampling import random_keys
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import counted, shorten
from ruleforge.language.types import ValueType
from ruleforge.ruleset import Ruleset

# The cuts that a test makes, by its operator. Any other is a test of equality.
_CUTS = {">": (">",), "<=": (">",), ">=": (">=",), "<": (">=",)}


# Counts a batch, given the position of its first row in the table.
Summarise = Callable[[pd.DataFrame, int], Counts]


class Source(NamedTuple):
    name: str
    # The declared inputs that it has, though no rule reads them.
    spare: list[str]
    # Reads its rows from the start, with these spare inputs, and merges the batches' counts.
    fold: Callable[[Sequence[str], Summarise], Counts]
    # Filled as it is read.
    warnings: list[str]


class Monitor:
    """The decisions to watch, and the limit. Both are validated before any data is read."""

    def __init__(self, rules: Ruleset, decision: str | None, limit: float) -> None:
        if isinstance(limit, bool) or not isinstance(limit, int | float) or not 0 <= limit < inf:
            raise UsageError(f"limit must be a PSI of 0 or more, not {shorten(repr(limit))}")
        self.rules, self.limit = rules, float(limit)
        self.targets = rules._targets(decision)
        self.used = self.program.input_names(self.targets)
        declared = (d.name for d in self.program.definitions.values() if isinstance(d, tree.Input))
        self.spare = [name for name in declared if name not in self.used and decision is None]

    @property
    def program(self) -> Program:
        return self.rules._program  # The ruleset travels to workers, as its text.

    def of_frame(self, frame: Any, name: str) -> Source:
        program = self.program
        table = partitioned(frame, [program]) or InMemory(
            to_pandas(frame, inputs=program.field_names)
        )
        try:
            find_columns(table.header, self.used, program.field_names)
        except AbsentColumnError as error:
            raise AbsentColumnError(str(error).replace("the table", name, 1)) from None

        def fold(spare: Sequence[str], summarise: Summarise) -> Counts:
            counts = table.fold_numbered([*self.used, *spare], summarise)
            counts.name_refusal(lambda row: f"row {table.row(row)}")
            return counts

        return Source(name, [n for n in self.spare if n in table.columns], fold, [])

    def of_file(self, table: Table) -> Source:
        program, warnings = self.program, list[str]()
        Inputs(table, program, self.targets)  # An absent column is reported before any long read.
        found = {name: optional_field(table, name, program.field_names) for name in self.spare}
        fields = {name: field for name, field in found.items() if field}

        def fold(spare: Sequence[str], summarise: Summarise) -> Counts:
            inputs, others, whole = Inputs(table, program, self.targets), {}, None
            for batch in table.batches():
                frame = inputs.read(batch)
                batch.check()
                for name in spare:  # No command stops at a doubtful cell that no rule reads.
                    apart = replace(batch, faults={})
                    cells = inputs.column(apart, fields[name], name)
                    doubtful = cells.index.isin(apart.faults)
                    others[name] = (
                        cells.astype(object).mask(doubtful, "?") if apart.faults else cells
                    )
                own = {name: frame[name] for name in inputs.fields}
                counts = summarise(
                    pd.DataFrame(own | others, frame.index), inputs.rows - len(frame)
                )
                counts.name_refusal(batch.place)
                if whole:
                    whole.merge(counts)
                whole = whole or counts
            for name in spare:  # The table shows their new values, and no rule meets them.
                del inputs.unseen[fields[name]]
            warnings[:] = [f"{table.name}: {warning}" for warning in inputs.warnings()]
            assert whole
            return whole

        return Source(table.name, [*fields], fold, warnings)

    def compare(self, old: Source, new: Source) -> Drift:
        """Return the drift from the old table to the new."""
        spare = [name for name in old.spare if name in new.spare]
        tested, types = _tested(self.program, self.targets), self.program.types
        kinds = {name: types[name] for name in self.targets} | self._parts([*self.used, *spare])
        bins = {
            name: self._bins(name, kinds[name], sample, tested[name])
            for name, sample in self._count(old, spare, {}).samples.items()
        }
        counts = self._count(old, spare, bins), self._count(new, spare, bins)
        return report(self.targets, self._parts(spare), bins, *counts, self.limit)

    def _parts(self, inputs: Iterable[str]) -> dict[str, ValueType]:
        return dict(part for name in inputs for part in parts_of(name, self.program.types[name]))

    def _bins(
        self, name: str, kind: ValueType, sample: NDArray[Any], tests: list[tuple[str, Any]]
    ) -> Bins:
        if not is_ranged(self.program, name, kind):
            return Categories(sample, [value for _, value in tests])
        cuts = [
            Cut(each, float(np.real(Codebook().encode(value))))
            for operator, value in tests
            for each in _CUTS.get(operator, (">=", ">"))
        ]
        return Ranges(sample, cuts, kind)

    def _count(self, source: Source, spare: Sequence[str], bins: Mapping[str, Bins]) -> Counted:
        """Read a table once: count its rows by bin and by rule, and keep a sample of them."""
        size = sample_size(len(self._parts([*self.used, *spare])) + 1)
        found = source.fold(spare, partial(self._summarise, spare, bins, size))
        if not found.rows:
            raise DataError(f"{source.name} has no rows")
        warnings = list(source.warnings)
        if found.refused:
            count = f"{counted(found.refused, 'row')} of {source.name}"
            warnings.append(f"{count} could not be decided. The first is {found.refusal}")
        counts = found.rows, found.refused, found.bins, found.applied
        return Counted(source.name, *counts, found.sample.known(), warnings)

    def _summarise(
        self,
        spare: Sequence[str],
        bins: Mapping[str, Bins],
        size: int,
        frame: pd.DataFrame,
        first: int,
    ) -> Counts:
        run, counts = Run(self.program, frame, self.targets), {}
        (columns, applied), picks = outcome_columns(run), random_keys(1, first, len(frame))
        for name, cells in (run.cells | find_columns(frame, spare)).items():
            columns |= input_columns(self.program, name, cells, run.codebook, picks)
        for name, each in bins.items():
            values, unusable = columns[name]
            known, lost = values[pd.notna(values)], unusable.sum()
            binned = np.bincount(each.places(known), minlength=len(each.labels))
            counts[name] = np.r_[binned, len(values) - len(known) - lost, lost].astype(float)
        kept = {name: column.values for name, column in columns.items()}
        sample = UniformSample(kept, random_keys(0, first, len(frame)), size)
        error = run.error(int(run.bad.argmax())) if run.bad.any() else None
        return Counts(len(frame), int(run.bad.sum()), counts, applied, sample, error)


def _tested(program: Program, targets: Iterable[str]) -> defaultdict[str, list[tuple[str, Any]]]:
    """Return, by name, the operator and the literal of each test that the rules make of it."""
    found = defaultdict[str, list[tuple[str, Any]]](list)
    parts = (part for step in program.steps(targets) for part in tree.nodes_in(step))
    for part in parts:
        tests = predicates_of(part) if isinstance(part, tree.Compare | tree.In) else None
        for name, operator, operand in tests or ():
            values = operand if isinstance(operand, frozenset) else [operand]
            found[name] += ((operator, v) for v in sorted(values, key=repr) if v is not None)
    return found

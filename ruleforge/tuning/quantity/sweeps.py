"""Checks that a prediction is monotone, by sweeping a column through many records."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from ruleforge.engine.table.columns import find_columns, read_column
from ruleforge.engine.table.encoding import Codebook, Floats
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.program import Program, dependency_order
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type, type_of
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.edit_evaluator import EditEvaluator, Objective
from ruleforge.tuning.logistic import Constraints
from ruleforge.tuning.monotone import Column
from ruleforge.tuning.quantity.surface import Surface

# The rows of the data that are swept, and as many again with their inputs mixed at random.
_RECORDS = 200
_QUANTILES = 9
# A fall counts if it exceeds this share of the prediction, which is more than rounding explains.
_TOLERANCE = 1e-11


class Sweeps:
    def __init__(self, program: Program, objective: Objective, columns: Collection[Column]) -> None:
        self.name, self.columns, frame = objective.name, columns, objective.frame
        for column in columns:
            if not isinstance(program.definitions.get(column.name), tree.Input | None):
                raise UsageError(f"{spell_name(column.name)} cannot be monotone: it is no input")
        random = np.random.RandomState(np.random.MT19937(objective.seed))

        def mixed(cells: pd.Series) -> pd.Series:
            rows = random.randint(len(cells), size=_RECORDS)
            if cells.dtype.kind != "O" or not cells.map(np.ndim).any():
                # Each distinct value is as likely as any other, so that rare ones meet.
                rows = random.choice(np.flatnonzero(~cells.duplicated()), _RECORDS)
            return cells.iloc[rows].reset_index(drop=True)

        made = pd.concat([mixed(cells) for _, cells in frame.items()], axis=1)
        real = frame.iloc[random.permutation(len(frame))[:_RECORDS]]
        self.frame, self.records = frame, pd.concat([real, made], ignore_index=True)

    def fault(self, program: Program) -> str:
        """Return which column's direction the prediction goes against, or nothing."""
        for column, evaluator, places in self._swept(Ruleset(program)):
            values = evaluator.values.real.reshape(-1, places)
            if (np.diff(values) * column.sign < -_TOLERANCE * np.abs(values[:, 1:])).any():
                name = spell_name(self.name)
                return f"{name} goes against the direction of {spell_name(column.name)}"
        return ""

    def limits(self, rules: Ruleset, places: Sequence[int]) -> Constraints:
        """Return what the changes to these coefficients must satisfy."""
        lines = [np.empty((0, len(places) + 1))]
        for column, evaluator, size in self._swept(rules):
            surface = Surface(evaluator)
            both = np.vstack([surface.derivatives(places), -surface.totals])
            steps = (
                np.diff(both.reshape(len(both), -1, size)).reshape(len(both), -1).T * column.sign
            )
            steps[np.abs(steps) < _TOLERANCE * 100 * np.nanmax(np.abs(both), axis=1)] = 0
            steps = steps[np.isfinite(steps).all(axis=1) & steps[:, :-1].any(axis=1)]
            # A term that is monotone by itself stays so, and then is for any record.
            signs = np.sign(steps.max(axis=0, initial=0)) + np.sign(steps.min(axis=0, initial=0))
            signs = signs[:-1]
            margins = signs * surface.written[places]
            lines += [steps, np.column_stack([np.diag(signs), -margins])[margins > 0]]
        found = np.vstack(lines)
        return Constraints(found[:, :-1], found[:, -1])

    def _swept(self, rules: Ruleset) -> Iterator[tuple[Column, EditEvaluator, int]]:
        """Yield each column that is read, the records at each of its places, and their number."""
        program = rules._program
        inputs = program.input_names([self.name])
        records = pd.DataFrame(find_columns(self.records, inputs))
        for column in (column for column in self.columns if column.name in inputs):
            kind, codebook = program.scalar_types[column.name], Codebook()
            places = codebook.decode(self._places(program, column, kind), kind)
            rows = records.iloc[np.arange(len(records)).repeat(len(places))].reset_index(drop=True)
            rows[column.name] = np.tile(
                places.astype(float) if kind is Type.NUMBER else places, len(records)
            )
            yield column, EditEvaluator(rules, Objective.unlabelled(self.name, rows)), len(places)

    def _places(self, program: Program, column: Column, kind: Type) -> Floats:
        """Return quantiles, and both sides of each constant that the column is compared with."""
        if kind is Type.BOOL:
            return np.array([0.0, 1.0])
        codebook, cells = Codebook(), find_columns(self.frame, [column.name])[column.name]
        values = read_column(cells, kind, codebook)[0].real
        values = values[np.isfinite(values)]
        known = np.quantile(values, np.linspace(0, 1, _QUANTILES)) if len(values) else np.zeros(1)

        def reads(node: tree.Expr) -> bool:
            names = [use.name for use in tree.names_in(node)]
            return column.name in dependency_order(program.reads, names)

        exprs = (expr for step in program.steps([self.name]) for expr in tree.expressions_of(step))
        nodes = (node for expr in exprs for node in tree.walk(expr))
        tests = (n for n in nodes if isinstance(n, tree.Compare | tree.In | tree.Call) and reads(n))
        parts = (program.resolve(part) for test in tests for part in tree.walk(test))
        literals = (k for p in parts for k in (p.items if isinstance(p, tree.ListOf) else [p]))
        own = [
            k.value for k in literals if isinstance(k, tree.Literal) and type_of(k.value) is kind
        ]
        marks, span = codebook.encode_all(own).real, np.ptp(known) or 1
        is_whole = column.whole or kind is not Type.NUMBER
        near = 1 if is_whole else span * 1e-6
        beyond = [known[0] - span, known[-1] + span] if kind is Type.NUMBER else []
        places = np.concatenate([known, marks - near, marks, marks + near, beyond])
        return np.unique(np.round(places) if is_whole else places)

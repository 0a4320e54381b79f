"""Runs decisions over a whole frame, a chunk at a time, and builds the frame of answers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.engine import reference
from ruleforge.engine.errors import RecordError, UsageError
from ruleforge.engine.outcome import plain
from ruleforge.engine.table.codes import Codebook, Floats, Indexes, Objects, is_whole
from ruleforge.engine.table.columns import find_columns, read_column
from ruleforge.engine.table.decisions import Decided, TableDecision
from ruleforge.engine.table.expressions import Chunk, Lists
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name
from ruleforge.language.vocabulary import Type

# A chunk's columns stay in the processor's cache, and its matrices within a fixed size.
_CHUNK_ROWS = 1 << 15
_CHUNK_CELLS = 1 << 23


def apply(
    program: Program, frame: pd.DataFrame, targets: Sequence[str], record_errors: bool
) -> pd.DataFrame:
    _check_output_names(program, targets, record_errors)
    run = Run(program, frame, targets)
    parts: dict[tuple[str, str], list[Any]] = defaultdict(list)
    with np.errstate(all="ignore"):
        for chunk, decided in run.chunks(stop_at_error=not record_errors):
            for name in targets:
                outputs = {"": decided[name].value, "_rule": decided[name].branch}
                outputs["_confidence"] = decided[name].confidence
                for suffix, output in outputs.items():
                    parts[name, suffix].append(run.keep(output, program.types[name]))
                for extra in program.decisions[name].extra_names:
                    output = run.decisions[name].extra(chunk, decided[name], extra)
                    parts[name, f"_{extra}"].append(
                        run.keep(output, program.extra_types[name, extra])
                    )
    columns = {name + suffix: run.column(name, suffix, p) for (name, suffix), p in parts.items()}
    if record_errors:
        messages = np.full(len(frame), None, dtype=object)
        for row in np.flatnonzero(run.bad).tolist():
            messages[row] = run.error(row).message
        columns["error"] = pd.Series(messages, dtype=object)
    return pd.DataFrame(columns).set_axis(frame.index)


def probabilities(program: Program, frame: pd.DataFrame, target: str) -> pd.DataFrame:
    decision = program.decisions[target]
    if not decision.values or decision.strategy.text == "collect":
        raise UsageError(
            f"{spell_name(target)} has no probabilities: they need a decision that gives one "
            'of its declared values, as in `decide d: "yes" | "no" by first`'
        )
    run = Run(program, frame, [target])
    with np.errstate(all="ignore"):
        parts = [run.decisions[target].probabilities(d[target]) for _, d in run.chunks(True)]
    labels = [plain(literal.value) for literal in decision.values]
    return pd.DataFrame(np.hstack(parts).T, index=frame.index, columns=labels)


def chunk_rows(height: int) -> int:
    return min(_CHUNK_ROWS, max(256, _CHUNK_CELLS // height))


def output_suffixes(decision: tree.Decision) -> list[str]:
    """What follows the decision's name in each of its columns."""
    return ["", "_rule", "_confidence", *(f"_{extra}" for extra in decision.extra_names)]


def _check_output_names(program: Program, targets: Sequence[str], record_errors: bool) -> None:
    names = Counter(n + suffix for n in targets for suffix in output_suffixes(program.decisions[n]))
    names["error"] += record_errors
    for name, count in names.items():
        if count > 1:
            hint = "rename a decision, or ask for one decision at a time"
            raise UsageError(f"two columns of the result would be named {spell_name(name)}; {hint}")


class Run:
    def __init__(
        self,
        program: Program,
        frame: pd.DataFrame,
        targets: Sequence[str],
        codebook: Codebook | None = None,
    ) -> None:
        self.program, self.frame, self.targets = program, frame, targets
        self.codebook = codebook or Codebook()
        self.steps = program.steps(targets)
        self.decisions = {
            step.name: TableDecision(program, step, self.codebook)
            for step in self.steps
            if isinstance(step, tree.Decision)
        }
        # The rows that the record path would refuse, as far as they are known.
        self.bad = np.zeros(len(frame), bool)
        fields = program.inputs(targets)
        self.cells = find_columns(frame, [field.name for field in fields])
        self.inputs = {field.name: self._read(field) for field in fields}

    def _read(self, field: tree.Input) -> Floats:
        kind = self.program.types[field.name]
        values, wrong = read_column(self.cells[field.name], kind, self.codebook)
        self.bad |= wrong
        if field.has("required"):
            self.bad |= np.isnan(values)
        if field.has("closed"):
            listed = self.codebook.encode_all(literal.value for literal in field.values)
            self.bad |= ~np.isnan(values) & ~np.isin(values, listed)
        return values

    def chunks(
        self, stop_at_error: bool, kind: type[Chunk] = Chunk
    ) -> Iterator[tuple[Chunk, dict[str, Decided]]]:
        height = len(self.steps) + sum(
            len(d.names) + len(d.declared) for d in self.decisions.values()
        )
        size = chunk_rows(height)
        # A frame without rows still gets its columns from one empty chunk.
        for start in range(0, len(self.frame) or 1, size):
            bad = self.bad[start : start + size]
            values = {name: column[start : start + size] for name, column in self.inputs.items()}
            chunk, decided = kind(len(bad), self.codebook, values), {}
            for step in self.steps:
                if isinstance(step, tree.Decision):
                    decided[step.name] = self.decisions[step.name].decide(chunk)
                    chunk.values[step.name] = decided[step.name].value
                    bad |= decided[step.name].conflict
                else:
                    chunk.values[step.name] = chunk.evaluate(step.expr)
                    if step.has("required") and not isinstance(step.expr, tree.ListOf):
                        bad |= np.isnan(chunk.values[step.name])
            if stop_at_error and bad.any():
                raise self.error(start + int(bad.argmax()))
            yield chunk, decided

    def error(self, row: int) -> RecordError:
        """What the reference interpreter says of a bad row."""
        record = {name: column.iloc[row] for name, column in self.cells.items()}
        try:
            reference.run(self.program, record, self.targets)
        except RecordError as error:
            return type(error)(error.message, self.frame.index[row])
        raise AssertionError(f"the table path refused a good record: {record}")

    def keep(self, output: Any, kind: Type) -> Any:
        """What to hold of a chunk's output. Its matrices are too large, so lists are built now."""
        if not isinstance(output, Lists):
            return output
        items = self.codebook.decode(output.items.T[output.present.T], kind).tolist()
        ends = np.cumsum(output.present.sum(axis=0)).tolist()
        slices = map(slice, [0, *ends], ends)
        lists: Objects = np.fromiter(map(items.__getitem__, slices), object, len(ends))
        lists[output.missing] = None
        return lists

    def column(self, name: str, suffix: str, parts: list[Any]) -> pd.Series:
        values = np.concatenate(parts)
        if suffix == "_rule":
            return _texts(self.decisions[name].names, np.where(self.bad, -1, values))
        if values.dtype == object:
            values[self.bad] = None
            return pd.Series(values, dtype=object)
        values[self.bad] = np.nan
        if suffix == "_confidence":
            return pd.Series(values)
        kind = self.program.extra_types[name, suffix[1:]] if suffix else self.program.types[name]
        if kind is Type.TEXT:
            return _texts(self.codebook.texts, np.nan_to_num(values, nan=-1).astype(np.intp))
        if kind is Type.NUMBER:
            return pd.Series(values.astype(np.int64) if is_whole(values).all() else values)
        if kind is Type.BOOL and not np.isnan(values).any():
            return pd.Series(values == 1)
        return pd.Series(self.codebook.decode(values, kind), dtype=object)


def _texts(texts: list[str], codes: Indexes) -> pd.Series:
    """A column in pandas' own type for text. The code -1 is missing."""
    return pd.Series(pd.Series([*texts, "", None]).array.take(codes))

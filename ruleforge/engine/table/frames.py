"""Runs decisions over a whole frame, a chunk at a time, and builds the frame of answers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from math import inf
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ruleforge.engine import reference, threads
from ruleforge.engine.inputs import InputReader
from ruleforge.engine.outcome import plain
from ruleforge.engine.table import arrow, lists
from ruleforge.engine.table.bitsets import TooManyMatches
from ruleforge.engine.table.columns import find_columns
from ruleforge.engine.table.decisions import Decided, TableDecision
from ruleforge.engine.table.encoding import Codebook, Indexes, Objects, is_whole, to_instants
from ruleforge.engine.table.expressions import Chunk, Values
from ruleforge.engine.table.inputs import input_column
from ruleforge.engine.table.lists import Lists, TooManyItems
from ruleforge.errors import RecordError, UsageError
from ruleforge.language import tree
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program, Step
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type, ValueType, is_number

# A chunk's columns stay in the processor's cache, and its matrices within a fixed size.
_CHUNK_ROWS = 1 << 16
_CHUNK_BYTES = 1 << 25
_CHUNK_CELLS = 1 << 23
# The most times that members may fire in one chunk's unranked blocks, before it is halved.
_CHUNK_FIRINGS = 1 << 20
# With fewer rows, starting threads takes longer than they save.
_THREADED_ROWS = 1 << 14
_LOOSE_COLUMNS = 16

Result = TypeVar("Result")
Decisions = dict[str, Decided]


def apply(run: "Run", record_errors: bool) -> pd.DataFrame:
    program, frame, targets = run.program, run.frame, run.targets

    def outputs(_: slice, chunk: Chunk, decisions: Decisions) -> list[Any]:
        kept = []
        for name in targets:
            decided = decisions[name]
            kept += [run.keep(decided.value, program.types[name])]
            kept += [decided.branch, decided.confidence]
            for extra in program.decisions[name].extra_names:
                output = run.decisions[name].extra(chunk, decided, extra)
                kept.append(run.keep(output, program.extra_types[name, extra]))
        return kept

    parts = zip(*run.map(outputs, stop_at_error=not record_errors), strict=True)
    keys = [(n, suffix) for n in targets for suffix in output_suffixes(program.decisions[n])]
    jobs = ((*key, part) for key, part in zip(keys, parts, strict=True))
    made = run.spread(lambda job: run.column(*job), jobs)
    columns = dict(zip(map("".join, keys), made, strict=True))
    if record_errors:
        messages = np.full(len(frame), None, dtype=object)
        for row in np.flatnonzero(run.bad).tolist():
            messages[row] = run.error(row).message
        columns["error"] = pd.Series(messages, dtype=object)
    # Copying joins the columns into blocks, and pandas warns of a frame with too many of those.
    answers = pd.DataFrame(columns, copy=len(columns) > _LOOSE_COLUMNS)
    answers.index = frame.index
    return answers


def probabilities(run: "Run") -> pd.DataFrame:
    [target] = run.targets
    labels = probability_labels(run.program.decisions[target])
    parts = run.map(lambda _, __, decided: run.decisions[target].probabilities(decided[target]))
    # Beside a fraction, pandas would round a long whole number.
    are_long = any(is_number(label) and is_long(label) for label in labels)
    columns = pd.Index(labels, dtype=object) if are_long else labels
    return pd.DataFrame(np.hstack(parts).T, index=run.frame.index, columns=columns)


def probability_labels(decision: tree.Decision) -> list[Any]:
    if not decision.values or decision.strategy.collects:
        raise UsageError(
            f"{spell_name(decision.name)} has no probabilities: they need a decision that gives "
            'one of its declared values, as in `decide d: "yes" | "no" by first`'
        )
    return [plain(literal.value) for literal in decision.values]


def dense_rows(height: int) -> int:
    """Return the chunk size that keeps a matrix of `height` lines within the memory limit."""
    return min(_CHUNK_ROWS, max(256, _CHUNK_CELLS // height))


def output_suffixes(decision: tree.Decision) -> list[str]:
    """What follows the decision's name in each of its columns."""
    return ["", "_rule", "_confidence", *(f"_{extra}" for extra in decision.extra_names)]


def check_output_names(program: Program, targets: Sequence[str], record_errors: bool) -> None:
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
        self.program, self.targets = program, targets
        self.codebook = codebook or Codebook()
        self.steps = program.steps(targets)
        self.decisions = {
            step.name: TableDecision(program, step, self.codebook)
            for step in self.steps
            if isinstance(step, tree.Decision)
        }
        self._fields, self._inputs = program.inputs(targets), InputReader(program, targets)
        self._take(frame, threaded=len(frame) >= _THREADED_ROWS)

    def on_partition(self, frame: pd.DataFrame) -> "Run":
        """The same compiled decisions on other rows, and on one thread."""
        run = copy(self)
        run._take(frame, threaded=False)
        return run

    def _take(self, frame: pd.DataFrame, threaded: bool) -> None:
        program, fields = self.program, self._fields
        self.frame, self._threaded = frame, threaded
        # The rows that the record path would refuse, as far as they are known.
        self.bad = np.zeros(len(frame), bool)
        self.cells = find_columns(frame, [field.name for field in fields], program.field_names)

        def column(field: tree.Input) -> Any:
            return input_column(field, self.cells[field.name], self._inputs, self.codebook)

        self._columns = self.spread(column, fields)

    def spread(self, function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        if not self._threaded:
            return [function(item) for item in items]
        return threads.spread(function, items)

    def read(self, rows: slice, room: float = inf) -> dict[str, Any]:
        """Return the inputs for a slice of rows, and mark the rows that are invalid."""
        inputs, bad = Values(), self.bad[rows]
        for field, read in zip(self._fields, self._columns, strict=True):
            value = read(rows, bad, room)
            is_narrow = isinstance(value, np.ndarray) and value.itemsize < 8
            (inputs.narrow if is_narrow else inputs)[field.name] = value
        return inputs

    def map(
        self, function: Callable[[slice, Chunk, Decisions], Result], stop_at_error: bool = True
    ) -> list[Result]:
        """Decide the frame in chunks, on threads, and return `function` of each chunk in order."""
        floats = len(self._fields) + len(self.steps)
        row_bytes = 8 * floats + sum(decision.row_bytes for decision in self.decisions.values())
        size = min(_CHUNK_ROWS, max(256, _CHUNK_BYTES // row_bytes))
        if self._threaded:  # Every thread gets a share that is worth its while.
            size = min(size, max(_THREADED_ROWS // 2, -(-len(self.frame) // threads.count()), 1))

        def work(whole: slice) -> list[Result]:
            # A closure that called itself would keep the frame alive until the next collection.
            nonlocal size
            results, pending = [], [whole]
            while pending:
                rows = pending.pop()
                middle = (rows.start + rows.stop) // 2
                if rows.stop - rows.start <= size:
                    room = _CHUNK_FIRINGS if middle > rows.start else inf
                    with suppress(TooManyMatches, TooManyItems), np.errstate(all="ignore"):
                        results.append(function(rows, *self._decide(rows, stop_at_error, room)))
                        continue
                    size = rows.stop - middle  # The other chunks are likely to be as crowded.
                pending += [slice(middle, rows.stop), slice(rows.start, middle)]
            return results

        return [result for part in self.spread(work, self._slices(size)) for result in part]

    def chunks(self, stop_at_error: bool) -> Iterator[tuple[Chunk, Decisions]]:
        """Yield decided chunks, small enough to hold a matrix with a line for every branch."""
        height = sum(len(d.names) + len(d.declared) for d in self.decisions.values())
        pending = self._slices(dense_rows(len(self.steps) + height))[::-1]
        while pending:
            rows = pending.pop()
            try:
                with np.errstate(all="ignore"):
                    chunk, decided = self._decide(rows, stop_at_error, inf)
            except TooManyItems:
                middle = (rows.start + rows.stop) // 2
                pending += [slice(middle, rows.stop), slice(rows.start, middle)]
            else:
                yield replace(chunk, room=inf), decided

    def _slices(self, most: int) -> list[slice]:
        """Split the rows evenly. An empty frame gets one empty chunk, which gives its columns."""
        total = len(self.frame)
        count = -(-total // most) or 1
        return [slice(total * n // count, total * (n + 1) // count) for n in range(count)]

    def _decide(self, rows: slice, stop_at_error: bool, room: float) -> tuple[Chunk, Decisions]:
        bad = self.bad[rows]
        values, decided = self.read(rows, lists.ITEM_ROOM), Decisions()
        chunk = Chunk(len(bad), self.codebook, values, program=self.program, room=lists.ITEM_ROOM)
        for step in self.steps:
            self.advance(chunk, step, decided, room)
            if isinstance(step, tree.Decision):
                bad |= decided[step.name].conflict
            elif step.has("required"):
                bad |= lists.is_missing(values[step.name])
        if stop_at_error and bad.any():
            raise self.error(rows.start + int(bad.argmax()))
        return chunk, decided

    def advance(self, chunk: Chunk, step: Step, decided: Decisions, room: float = inf) -> None:
        """Add a step's value to the chunk, and a decision to those that are `decided`."""
        if isinstance(step, tree.Decision):
            decided[step.name] = self.decisions[step.name].decide(chunk, room)
            chunk.values[step.name] = decided[step.name].value
        elif isinstance(step, tree.Projection):
            decision = self.decisions[step.decision]
            chunk.values[step.name] = decision.extra(chunk, decided[step.decision], step.extra)
        else:
            chunk.values[step.name] = chunk.evaluate(step.expr)

    def error(self, row: int) -> RecordError:
        """Return the error that the reference interpreter raises for a bad row."""
        record = {name: _cell(column, row) for name, column in self.cells.items()}
        try:
            reference.run(self.program, record, self.targets)
        except RecordError as error:
            return type(error)(error.message, self.frame.index[row], error.field)
        raise AssertionError(f"the table path refused a good record: {record}")

    def keep(self, output: Any, kind: ValueType) -> Any:
        """Return a chunk's output in a form to store, in which lists are those of Python."""
        return lists.decode(output, kind, self.codebook) if isinstance(output, Lists) else output

    def column(self, name: str, suffix: str, parts: Sequence[Any]) -> pd.Series:
        values = np.concatenate(parts)
        if suffix == "_rule":
            values[self.bad] = -1
            return _texts(self.decisions[name].names, values)
        if values.dtype == object:
            values[self.bad] = None
            return pd.Series(values, dtype=object)
        values[self.bad] = np.nan
        if suffix == "_confidence":
            return pd.Series(values, copy=False)
        program = self.program
        kind = program.extra_types[name, suffix[1:]] if suffix else program.scalar_types[name]
        assert isinstance(kind, Type)
        if kind is Type.TIMESTAMP:
            return pd.Series(to_instants(values))
        if kind is Type.TEXT:
            return _texts(self.codebook.texts, np.fmax(values, -1, out=values).astype(np.intp))
        if kind is Type.NUMBER and np.iscomplexobj(values):
            return _long_numbers(self.codebook.decode(values, kind))
        if kind is Type.NUMBER:
            return pd.Series(values.astype(np.int64) if is_whole(values).all() else values)
        if kind is Type.BOOL and not np.isnan(values).any():
            return pd.Series(values == 1)
        return pd.Series(self.codebook.decode(values, kind), dtype=object)


def _cell(column: pd.Series, row: int) -> Any:
    array = arrow.chunks_of(column)
    return column.iloc[row] if array is None else arrow.cells_of(array.slice(row, 1))[0]


def _long_numbers(numbers: Objects) -> pd.Series:
    """Return an int64 column if all fit, or else Python objects, so that none is rounded."""
    column = pd.Series(numbers, dtype=object)
    return column.infer_objects() if {*map(type, numbers)} == {int} else column


def _texts(texts: list[str], codes: Indexes) -> pd.Series:
    """A column in pandas' own type for text. The code -1 is missing."""
    return pd.Series(pd.Series([*texts, "", None]).array.take(codes), copy=False)

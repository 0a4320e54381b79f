"""Decides a partition of a polars, Dask or Spark frame, in types that round no whole number."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ruleforge.data.tables import Table, objects
from ruleforge.data.writers import Column, output_columns
from ruleforge.engine.fields import is_missing
from ruleforge.engine.table import frames
from ruleforge.engine.table.arrow import arrow_type
from ruleforge.engine.table.columns import absent_error, has_long_integers
from ruleforge.errors import DataError, InputError
from ruleforge.frames.output_types import TOO_LONG, integer_type, number_type
from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import Source
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import ListType, RecordType, Type, ValueType, innermost

# A compiled ruleset keeps every text that it has met, so it is compiled afresh beyond this many.
_MOST_TEXTS = 1 << 16
# Any other column holds objects.
_DTYPES: dict[object, Any] = {float: float, int: "Int64", Type.TEXT: pd.Series([""]).dtype}
_DTYPES |= {Type.BOOL: "boolean", Type.TIMESTAMP: pd.DatetimeTZDtype("us", "UTC")}
_ARROW_NUMBERS = {int: pa.int64(), Decimal: pa.decimal128(38, 0)}


@dataclass(frozen=True)
class Output:
    """A column of answers. Its type follows from the ruleset, so all partitions agree on it."""

    label: Any
    kind: ValueType = Type.NUMBER
    # What holds its numbers: float, int or Decimal (whole). Those in records are always floats.
    number: type = float

    @property
    def dtype(self) -> Any:
        return _DTYPES.get(self.number if self.kind is Type.NUMBER else self.kind, object)

    @property
    def arrow_type(self) -> Any:
        return arrow_type(self.kind, _ARROW_NUMBERS.get(self.number))


def widened(output: Output, column: pd.Series) -> Output:
    """The output with a type for whole numbers, if floats would round one and all are whole."""
    if innermost(output.kind) is not Type.NUMBER or not any(_rounded(output, column)):
        return output
    return replace(output, number=integer_type([*_numbers(column.tolist(), output.kind)]) or float)


def fitted(answers: pd.DataFrame, outputs: Sequence[Output], record_errors: bool) -> pd.DataFrame:
    """Cast whole numbers to ints. A row with a number that floats would round is an error."""
    messages: dict[int, str] = {}
    for output in outputs:
        for row, number in _rounded(output, answers[output.label]):
            messages.setdefault(row, f"{spell_name(output.label)} {TOO_LONG}: {number}")
    if messages and not record_errors:
        raise InputError(messages[min(messages)], answers.index[min(messages)])
    if messages:
        answers = answers.astype(object)
        answers.iloc[list(messages)] = None
        answers.iloc[list(messages), -1] = list(messages.values())
    for output in outputs:
        column = answers[output.label]
        if output.number is Decimal or (output.number is int and column.dtype == object):
            answers[output.label] = objects([*map(_whole, column.tolist())], column.index)
    return answers


def _rounded(output: Output, column: pd.Series) -> Iterator[tuple[int, int]]:
    """Yield the row and value of each number that a column of floats would round."""
    if output.number is float and (column.dtype == object or has_long_integers(column)):
        cells, kind = column.tolist(), output.kind
        if max(map(abs, _numbers(cells, kind)), default=0) > EXACT_INTEGERS:
            for row, cell in enumerate(cells):
                yield from ((row, n) for n in _numbers([cell], kind) if float(n) != n)


def _numbers(cells: Iterable[Any], kind: ValueType) -> Iterable[Any]:
    """Return the numbers other than 0 in the cells, at any depth."""
    present = filter(None, cells)
    if isinstance(kind, ListType):
        return _numbers(chain.from_iterable(present), kind.item)
    if isinstance(kind, RecordType):
        records = [*present]
        return chain(*(_numbers(map(itemgetter(name), records), of) for name, of in kind.fields))
    return present if kind is Type.NUMBER else ()


def _whole(cell: Any) -> Any:
    if isinstance(cell, list):
        return [*map(_whole, cell)]
    return None if is_missing(cell) else int(cell)


@dataclass(frozen=True)
class Job:
    """A call of `apply` or `probabilities`. It pickles as rules text, loaded once per worker."""

    program: Program
    targets: tuple[str, ...]
    record_errors: bool = False
    probabilities: bool = False

    def __post_init__(self) -> None:
        """Whatever is wrong with the request is raised before any row is read."""
        if self.probabilities:
            frames.probability_labels(self.program.decisions[self.targets[0]])
        else:
            frames.check_output_names(self.program, self.targets, self.record_errors)

    @cached_property
    def inputs(self) -> list[str]:
        return self.program.input_names(self.targets)

    def run(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Decide a whole table on every core, with column types that suit its values."""
        return self._answers(frames.Run(self.program, frame, self.targets))

    def _answers(self, run: frames.Run) -> pd.DataFrame:
        if self.probabilities:
            return frames.probabilities(run)
        return frames.apply(run, self.record_errors)

    @cached_property
    def outputs(self) -> list[Output]:
        if self.probabilities:
            decision = self.program.decisions[self.targets[0]]
            return [Output(label) for label in frames.probability_labels(decision)]
        numbers = {}
        for name in self.targets:
            decision = self.program.decisions[name]
            numbers[name] = number_type(self.program, decision)
            for extra in decision.extra_names:
                numbers[f"{name}_{extra}"] = number_type(self.program, decision, extra)
        kinds = {column.key: column.kind for column in self.columns_after([]) if column.kind}
        return [
            Output(key, kind, numbers.get(key, float) if innermost(kind) is Type.NUMBER else float)
            for key, kind in kinds.items()
        ]

    def columns_after(self, headers: Sequence[str]) -> list[Column]:
        """The columns of `apply`, named as `ruleforge run` names them beside a table's own."""
        table = Table("", headers, [], lambda: iter(()))
        return output_columns(table, self.program, self.targets, self.record_errors)[len(headers) :]

    def columns_read(self, names: Sequence[str], opaque: Collection[str]) -> list[int]:
        """The places of the columns to read. An `opaque` one may hold mappings with any keys."""
        heads = {name: name.partition(".")[0] for name in self.inputs if name not in names}
        if absent := [name for name, head in heads.items() if head not in opaque]:
            raise absent_error(absent, [name for name in names if name not in self.inputs])
        wanted = {*self.inputs, *heads.values()}
        for name, count in Counter(names).items():
            if count > 1 and name in wanted:
                raise DataError(f"the table has {count} columns named {spell_name(name)}")
        return [place for place, name in enumerate(names) if name in wanted]

    def run_batch(self, frame: pd.DataFrame) -> pd.DataFrame:
        """As `run`, but on one thread, with the rules compiled once for all batches."""
        return self._answers(self.compiled().on_partition(frame))

    def compiled(self) -> frames.Run:
        """Return the rules on no rows. They are compiled anew once many texts have been met."""
        if len(self._compiled.codebook.texts) > self._most_texts:
            vars(self).pop("_compiled", None)
        return self._compiled

    def __call__(self, partition: pd.DataFrame) -> pd.DataFrame:
        """Decide one partition on one thread, with the column types of `outputs`."""
        answers = self.run_batch(partition)
        if self.probabilities:
            return answers
        answers = fitted(answers, self.outputs, self.record_errors)
        return answers.astype({output.label: output.dtype for output in self.outputs})

    @cached_property
    def _compiled(self) -> frames.Run:
        no_rows = pd.DataFrame(np.empty((0, len(self.inputs))), columns=self.inputs)
        return frames.Run(self.program, no_rows, self.targets)

    @cached_property
    def _most_texts(self) -> int:
        return len(self._compiled.codebook.texts) + _MOST_TEXTS

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, self.__dask_tokenize__()

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        return self.program.source.text, self.targets, self.record_errors, self.probabilities


@lru_cache(8)
def _load(text: str, *request: Any) -> Job:
    return Job(load_program(Source(text)), *request)

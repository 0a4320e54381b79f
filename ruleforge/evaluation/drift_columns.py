"""Turns a batch's inputs and outcomes into the columns that `drift` counts in bins."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ruleforge.engine.inputs import InputReader
from ruleforge.engine.table import lists
from ruleforge.engine.table.columns import presence_reader, reader
from ruleforge.engine.table.encoding import Codebook, Floats, Mask
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.float32 import widen
from ruleforge.engine.table.frames import Decisions, Run
from ruleforge.engine.table.inputs import input_column
from ruleforge.evaluation.outcomes import hashable
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.types import ListType, RecordType, Type, ValueType, type_of


class Column(NamedTuple):
    # Floats if they are binned by range, or else objects. Missing wherever a row is `unusable`.
    values: NDArray[Any]
    unusable: Mask


def parts_of(name: str, kind: ValueType) -> Iterator[tuple[str, ValueType]]:
    """Yield an input, and for a list its items or their fields, as in `items[].price`."""
    if isinstance(kind, RecordType):
        for field, inner in kind.fields:
            yield from parts_of(f"{name}.{field}", inner)
        return
    yield name, kind
    if isinstance(kind, ListType):
        yield from parts_of(f"{name}[]", kind.item)


def is_ranged(program: Program, name: str, kind: ValueType) -> bool:
    """Whether a column is binned by range. A list that is an input is, by its length."""
    if decision := program.decisions.get(name):
        return not decision.values and isinstance(kind, Type) and kind.ordered
    return name in program.untyped or not isinstance(kind, Type) or kind.ordered


def outcome_columns(run: Run) -> tuple[dict[str, Column], Counter[tuple[str, str]]]:
    """Return each decision's values, and the number of rows that each of its rules applies to."""
    program, applied = run.program, Counter[tuple[str, str]]()

    def observe(rows: slice, chunk: Chunk, decisions: Decisions) -> list[tuple[Any, Any]]:
        found, good = [], ~run.bad[rows]
        for name in run.targets:
            decision, decided = run.decisions[name], decisions[name]
            branches = [each[good[at]] for each, at, _ in decision.applied(chunk, decided)]
            counts = np.bincount(np.concatenate(branches), minlength=len(decision.names))
            found.append((run.keep(decided.value, program.types[name]), counts))
        return found

    columns, parts = {}, zip(*run.map(observe, stop_at_error=False), strict=True)
    for name, chunks in zip(run.targets, parts, strict=True):
        values, kind = np.concatenate([values for values, _ in chunks]), program.types[name]
        totals = np.sum([counts for _, counts in chunks], axis=0).tolist()
        for rule, total in zip(run.decisions[name].names, totals, strict=True):
            applied[name, rule] += total
        if isinstance(kind, Type):
            ranged = is_ranged(program, name, kind)
            columns[name] = _column(values, run.bad, None if ranged else kind, run.codebook)
        else:
            values[run.bad] = None
            columns[name] = Column(np.fromiter(map(hashable, values), object, len(values)), run.bad)
    return columns, applied


def input_columns(
    program: Program, name: str, cells: pd.Series, codebook: Codebook, keys: Floats
) -> dict[str, Column]:
    """Return the columns of `parts_of`. By its random key, each row gives one item of its list.

    Items of one list are not independent, so counting all would make noise look like drift.
    """
    kind, unusable = program.types[name], np.zeros(len(cells), bool)
    marks, field = program.missing_marks.get(name, ()), program.definitions[name]
    assert isinstance(field, tree.Input)
    if isinstance(kind, Type):
        is_untyped = name in program.untyped
        read = (
            presence_reader(cells, codebook) if is_untyped else reader(cells, kind, codebook, marks)
        )
        values, wrong = read(slice(0, len(cells)))
        values = widen(values) if values.itemsize < 8 else values
        marked = np.isin(values, codebook.encode_all(m for m in marks if type_of(m) is kind))
        value, unusable = np.where(marked, np.nan, values), unusable if wrong is None else wrong
    else:
        column = input_column(field, cells, InputReader(program, [name]), codebook)
        value = column(slice(0, len(cells)), unusable, np.inf)
    parts = zip(parts_of(name, kind), _values_of(value, kind, keys), strict=True)
    return {
        part: _column(values, unusable, None if is_ranged(program, part, own) else own, codebook)
        for (part, own), values in parts
    }


def _values_of(value: Any, kind: ValueType, keys: Floats) -> Iterator[Floats]:
    if isinstance(kind, RecordType):
        for field, inner in kind.fields:
            yield from _values_of(lists.member(value, field), inner, keys)
    elif isinstance(kind, ListType):
        each = lists.as_lists(value, len(keys))
        yield lists.unless(each.missing, each.lengths)
        places, rest = np.divmod(keys * each.lengths, 1)
        rows = np.flatnonzero(~each.missing & (places < each.lengths))
        picked = lists.take(each.items, (each.firsts + places.astype(np.intp))[rows])
        yield from _values_of(lists.scatter([(rows, picked)], len(keys)), kind.item, rest)
    else:
        yield value


def _column(values: Floats, unusable: Mask, decoded: Any, codebook: Codebook) -> Column:
    """`decoded` is the type of the values, if they are to be counted as categories."""
    values = np.where(unusable, np.nan, values)
    return Column(codebook.decode(values, decoded) if decoded else values.real, unusable)

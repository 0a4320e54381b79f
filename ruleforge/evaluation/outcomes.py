"""What a decision can give, and what it gave on some rows, in the form that metrics take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.column_matching import fold
from ruleforge.data.costs import find_class
from ruleforge.engine.fields import describe, is_missing
from ruleforge.engine.outcome import plain
from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.decisions import Decided
from ruleforge.engine.table.encoding import Codebook, Floats, Indexes, Mask, Objects
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.frames import Run
from ruleforge.errors import InputError, UsageError
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, shorten, spell_name
from ruleforge.language.types import ListType, Type
from ruleforge.learners.options import REGRESSION, TASKS
from ruleforge.ruleset import Ruleset

NO_VALUE = "(missing)"
# Stands in the place of a rule's name for a row that a ruleset refuses.
REFUSED = "(refused)"
# Keys of `Outcomes.scores`. The others are ("probability", class).
VALUE, CUT = ("value", None), ("cut", None)
Source = tuple[str, Any]
# Two labels may be met by a third value, such as "review".
_MOST_CANDIDATES = 3
# Its square must fit a float.
_HEAVIEST = 1e100


def class_name(value: Any) -> str:
    return NO_VALUE if value is None else cell_text(value)


class _Record(dict[str, Any]):
    """An item of a list that a decision gives. It is never changed."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((*self.items(),))


def hashable(value: Any) -> Any:
    """Return a decision's value with tuples for lists, so that it can be counted."""
    if isinstance(value, dict):
        return _Record((name, hashable(field)) for name, field in value.items())
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def unhashed(value: Any) -> Any:
    """Return such a value as `decide` gives it."""
    if isinstance(value, dict):
        return {name: unhashed(field) for name, field in value.items()}
    return [*map(unhashed, value)] if isinstance(value, tuple) else plain(value)


def gives_list(program: Program, decision: str) -> bool:
    return isinstance(program.types[decision], ListType)


def check_scorable(program: Program, decision: str, task: Any = None) -> None:
    if task is not None and not (isinstance(task, str) and task in TASKS):
        raise UsageError(f"task must be {listing(TASKS, 'or')}, not {shorten(repr(task))}")
    if gives_list(program, decision):
        raise UsageError(f"{spell_name(decision)} gives a list, which no label can be compared to")
    if task == REGRESSION and (kind := program.scalar_types[decision]) is not Type.NUMBER:
        name = spell_name(decision)
        raise UsageError(f"{name} gives {kind.noun}, but a regression needs numbers")


class Cut(NamedTuple):
    """The one number that a decision's rules test, such as a scorecard's points."""

    name: str
    thresholds: tuple[float, ...]
    # Whether a threshold itself is on the low side, as with `<=` and `>`.
    low_side: bool


@dataclass(frozen=True)
class Shape:
    """What a decision's text says of its values."""

    name: str
    type: Type
    # Those that it declares, or else the results that are written out.
    values: tuple[Any, ...]
    declares: bool
    # Whether it can give no others.
    closed: bool
    cut: Cut | None

    @classmethod
    def of(cls, program: Program, name: str) -> Self:
        node = program.decisions[name]
        results = [*_alternatives(program, [branch.result for _, branch in node.branches()])]
        literals = [r for r in results if isinstance(r, tree.Literal) and not node.strategy.adds]
        values = dict.fromkeys(plain(literal.value) for literal in node.values or literals)
        closed = bool(node.values) or len(literals) == len(results)
        kind = program.scalar_types.get(name, Type.TEXT)  # A list has no use for one.
        if kind is Type.BOOL and not node.values:
            values, closed = {False: None, True: None}, True
        listed = tuple(value for value in values if value is not None)
        return cls(name, kind, listed, bool(node.values), closed, _cut(program, node))

    def is_named(self, label: object) -> bool:
        """Whether a column of labels has the decision's own name, or none."""
        return label is None or fold(str(label)) == fold(self.name)

    def candidates(self, positive: Any) -> Sequence[Any]:
        """Return the values whose probabilities may be needed, before the labels are known."""
        if positive is not None and (found := find_class(positive, self.values)) is not None:
            return [found]
        return self.values if len(self.values) <= _MOST_CANDIDATES else ()


def _alternatives(program: Program, results: list[tree.Expr]) -> Iterator[tree.Expr]:
    """Yield what the results may come to, through lets and each arm of an `if`, but `missing`."""
    pending, seen = results[::-1], set[int]()
    while pending:
        if id(expr := program.resolve(pending.pop())) in seen:
            continue
        seen.add(id(expr))
        if isinstance(expr, tree.Conditional):
            pending += [expr.operands[-1], *expr.operands[-2::-2]]
        elif isinstance(expr, tree.Expansion):
            pending += expr.operands
        elif not isinstance(expr, tree.Missing):
            yield expr


def _cut(program: Program, node: tree.Decision) -> Cut | None:
    found: list[Cut | None] = []
    for _, branch in node.branches():
        for test in tree.conjuncts(branch.condition) if isinstance(branch, tree.Rule) else ():
            found += _bounds(program, test) if isinstance(test, tree.Compare) else [None]
    cuts = [cut for cut in found if cut]
    if node.strategy.adds or len(cuts) < len(found) or len({cut.name for cut in cuts}) != 1:
        return None
    thresholds = tuple(sorted({cut.thresholds[0] for cut in cuts}))
    # Bands of an input, as OneR learns them, need not be in order of risk.
    if len(thresholds) > 1 and isinstance(program.definitions[cuts[0].name], tree.Input):
        return None
    return cuts[0]._replace(thresholds=thresholds)


def _bounds(program: Program, test: tree.Compare) -> Iterator[Cut | None]:
    for left, operator, right in zip(
        test.operands, test.operators, test.operands[1:], strict=False
    ):
        is_turned = isinstance(program.resolve(left), tree.Literal)
        name, bound = (
            (right, program.resolve(left)) if is_turned else (left, program.resolve(right))
        )
        value = bound.value if isinstance(bound, tree.Literal) else None
        if isinstance(name, tree.Name) and isinstance(value, float) and operator[0] in "<>":
            yield Cut(name.name, (value,), (operator in ("<=", ">")) != is_turned)
        else:
            yield None


class Coded(NamedTuple):
    """A column as its distinct values, and each row's place among them. None is missing."""

    codes: Indexes
    values: Objects

    @classmethod
    def of(cls, floats: Floats, kind: Type, codebook: Codebook) -> Self:
        distinct = np.unique(floats)  # With few values, a search beats sorting the rows' places.
        codes = np.minimum(np.searchsorted(distinct, floats), len(distinct) - 1)
        return cls(codes, codebook.decode(distinct, kind))

    @classmethod
    def missing(cls, rows: int) -> Self:
        return cls(np.zeros(rows, np.intp), np.array([None]))

    def present(self) -> Mask:
        return np.array([value is not None for value in self.values], bool)[self.codes]

    def take(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def objects(self) -> Objects:
        return self.values[self.codes]

    def numbers(self) -> Floats | None:
        """Return each row's value as a float, or None if the values are not numbers."""
        first = next((value for value in self.values if value is not None), None)
        return self.objects().astype(float) if type(first) in (int, float) else None

    def parts(self) -> Iterator[tuple[Any, Mask]]:
        """Yield each value that some row has, with those rows."""
        for code in np.flatnonzero(np.bincount(self.codes)):
            yield self.values[code], self.codes == code


def cells(columns: Sequence[Coded], weights: Floats | None) -> Iterator[tuple[Any, int, Any, Any]]:
    """Yield each distinct tuple of values, with its rows, their weight and its squares."""
    shape = [max(len(column.values), 1) for column in columns]
    keys = np.ravel_multi_index([column.codes for column in columns], shape)
    distinct, places, rows = np.unique(keys, return_inverse=True, return_counts=True)
    codes = zip(columns, np.unravel_index(distinct, shape), strict=True)
    tuples = zip(*(column.values[each].tolist() for column, each in codes), strict=True)
    sums = [rows, rows] if weights is None else [np.bincount(places, weights**n) for n in (1, 2)]
    return zip(tuples, rows.tolist(), sums[0].tolist(), sums[1].tolist(), strict=True)


@dataclass(frozen=True)
class Outcomes:
    """Labelled rows, each with the value decided and the numbers that could rank it."""

    labels: Coded
    values: Coded
    scores: dict[Source, Floats]
    weights: Floats | None

    @property
    def amounts(self) -> Floats:
        """The weights, which are 1 if none were given."""
        return np.ones(len(self.labels.codes)) if self.weights is None else self.weights

    def take(self, rows: Any) -> "Outcomes":
        scores = {source: line[rows] for source, line in self.scores.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Outcomes(self.labels.take(rows), self.values.take(rows), scores, weights)


def scores_of(
    shape: Shape, positive: Any, run: Run, chunk: Chunk, decided: Decided
) -> dict[Source, Floats]:
    """Return the numbers that could rank a chunk's rows."""
    values, found = np.asarray(decided.value), dict[Source, Any]()
    candidates = shape.candidates(positive)
    if candidates and shape.declares:
        lines = run.decisions[shape.name].probabilities(decided)
        found = {("probability", value): lines[shape.values.index(value)] for value in candidates}
    elif candidates:
        sure = np.where(np.isnan(values), np.nan, decided.confidence)
        rest = (1 - sure) / max(len(shape.values) - 1, 1)
        for value in candidates:
            found["probability", value] = np.where(values == run.codebook.encode(value), sure, rest)
    if shape.type is Type.NUMBER:
        found[VALUE] = values.real
    if shape.cut:
        line = np.asarray(chunk.evaluate(tree.Name(shape.cut.name))).real
        found[CUT] = np.broadcast_to(line, chunk.size)
    return found


class Decisions(NamedTuple):
    """What a decision gave on each row of a frame, whether or not it has a label."""

    values: Coded
    scores: dict[Source, Floats]
    # The name of the deciding rule.
    rules: Objects

    def take(self, rows: Any) -> "Decisions":
        scores = {source: line[rows] for source, line in self.scores.items()}
        return Decisions(self.values.take(rows), scores, self.rules[rows])


def decide(rules: Ruleset, shape: Shape, frame: pd.DataFrame, positive: Any) -> Decisions:
    """Run a decision on a frame. A refused row has no value, and a list becomes a tuple."""
    run, name = Run(rules._program, frame, [shape.name]), shape.name
    collects = gives_list(rules._program, name)

    def keep(_: slice, chunk: Chunk, all_decided: dict[str, Decided]) -> tuple[Any, Any, Any]:
        decided = all_decided[name]
        scores = {} if collects else scores_of(shape, positive, run, chunk, decided)
        return run.keep(decided.value, run.program.types[name]), decided.branch, scores

    kept, branches, parts = zip(*run.map(keep, stop_at_error=False), strict=True)
    values, bad = np.concatenate(kept), run.bad
    names = np.array([*run.decisions[name].names, None], object)[np.concatenate(branches)]
    names[bad], values[bad] = REFUSED, None if collects else np.nan
    if collects:
        lists = np.fromiter(map(hashable, values), object, len(values))
        return Decisions(Coded(np.arange(len(lists)), lists), {}, names)
    scores = {key: np.where(bad, np.nan, np.hstack([p[key] for p in parts])) for key in parts[0]}
    return Decisions(Coded.of(values, shape.type, run.codebook), scores, names)


def label_type(shape: Shape, labels: pd.Series, positive: Any) -> Type:
    """Return the decision's type, unless the labels are plainly of another: no label has it.

    A column with the decision's name must also have two classes, or it is just wrong.
    """
    cells = labels.dropna()
    if cells.empty or not read_column(cells, shape.type, Codebook())[1].all():
        return shape.type
    if shape.is_named(labels.name) and positive is None and cells.map(str).nunique() != 2:
        return shape.type
    kinds = (Type.TEXT, Type.NUMBER, Type.BOOL)
    return min((shape.type, *kinds), key=lambda k: read_column(cells, k, Codebook())[1].sum())


def label_title(labels: pd.Series) -> str:
    """Return what an error calls one of the labels."""
    return "the label" if labels.name is None else f"the label in {spell_name(str(labels.name))}"


def read_weights(weights: pd.Series) -> tuple[Floats, pd.Series]:
    """Return the weights, with 0 for a bad one, and the error of each bad one."""
    floats = read_column(weights, Type.NUMBER, Codebook())[0].real
    bad = ~((floats >= 0) & (floats < _HEAVIEST))
    message = "a weight must be a finite number of 0 or more, but is {}"
    cells = weights[bad].astype(object)
    errors = cells.map(lambda v: message.format("missing" if is_missing(v) else describe(v)))
    return np.where(bad, 0.0, floats), errors


def raise_first(errors: pd.Series) -> None:
    if len(errors):
        raise InputError(errors.iloc[0], errors.index[0])

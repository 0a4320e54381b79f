"""Reads from the text whether risk can only rise, or only fall, with a column."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ruleforge.engine.table.columns import find_columns, read_column
from ruleforge.engine.table.encoding import Codebook, Floats, is_whole
from ruleforge.engine.table.expressions import Chunk
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.program import Program, dependency_order
from ruleforge.language.spelling import spell_name, suggest
from ruleforge.language.strategies import FIRST
from ruleforge.language.types import ListType, Type
from ruleforge.learners.dataset import Features, Tests
from ruleforge.learners.options import Directions
from ruleforge.tuning.scorecards import literal_points


class Column(NamedTuple):
    name: str
    # 1 if risk must not fall as it rises, and -1 if risk must not rise.
    sign: int
    # Whether it holds only whole numbers, so that `<= 39` and `>= 40` leave no gap.
    whole: bool


class Step(NamedTuple):
    """Across one threshold of a column, risk changes by `terms @ results`, which must be >= 0."""

    column: str
    terms: Floats


class Unprovable(UsageError):
    """A rule reads a monotone column in a way whose direction cannot be told."""

    def __init__(self, column: str, rule: str, cause: str) -> None:
        super().__init__(f"{spell_name(column)} cannot be kept monotone: {rule} {cause}")


def read_columns(program: Program, frame: pd.DataFrame, given: Directions) -> list[Column]:
    """Return the monotone columns, or raise UsageError for one that is absent or text."""
    headers = [] if program.declares_inputs else [*map(str, frame.columns)]
    known, columns = [*program.definitions, *headers], []
    for name, way in given:
        if name not in known:
            hint = suggest(name, known)
            raise UsageError(f"monotone names {spell_name(name)}, which is no input; {hint}")
        if isinstance(program.types.get(name), ListType):
            raise UsageError(f"{spell_name(name)} cannot be monotone: it is a list, with no order")
        kind, whole = program.scalar_types.get(name), False
        if name in map(str, frame.columns):
            cells = find_columns(frame, [name])[name]
            fitting = (t for t in Type if not read_column(cells, t, Codebook())[1].any())
            kind = kind or next((t for t in fitting if t is not Type.TEXT), Type.TEXT)
            values = read_column(cells, kind, Codebook())[0].real
            whole = bool(is_whole(values[~np.isnan(values)]).all())
        if kind is Type.TEXT:
            raise UsageError(f"{spell_name(name)} cannot be monotone: it is text, with no order")
        columns.append(Column(name, 1 if way == "up" else -1, whole))
    return columns


@dataclass(frozen=True)
class Monotone:
    """The monotone columns of one decision."""

    name: str
    columns: Collection[Column]
    # For a scorecard, 1 if high points mean risk and -1 if low ones do.
    direction: int = 1
    # For a rule list, the result that means risk.
    positive: tree.Value = None

    def steps(self, program: Program) -> list[Step]:
        """Return what the results must satisfy. In a sum, rules that differ only in the column
        count together, so bands need only be in order."""
        decision = program.decisions[self.name]
        found = []
        for column in self.columns:
            for terms in _changes(program, decision, column):
                found.append(Step(column.name, terms * column.sign * self.direction))
        return found

    def fault(self, program: Program) -> str:
        """Return which rule goes against a column's direction, or nothing."""
        decision = program.decisions[self.name]
        pairs = list(decision.branches())
        if decision.strategy.adds:
            points = literal_points(decision)
            results = [points.get(number, 0.0) for number in range(len(pairs))]
        else:
            results = [1 if b.result == tree.Literal(self.positive) else -1 for _, b in pairs]
        try:
            steps = self.steps(program)
        except Unprovable as error:
            return str(error)
        for column, terms in steps:
            if terms @ results < -1e-9:
                rule = tree.full_name(*pairs[int((terms * results).argmin())])
                return f"{rule} goes against the direction of {spell_name(column)}"
        return ""

    def oriented(self, features: Features, tests: Tests, result: tree.Value) -> Tests:
        """Return a new rule's tests without the bounds that go against a column's direction."""
        if self.positive is None:
            rises = isinstance(result, float) and result * self.direction > 0
        else:
            rises = result == self.positive
        signs = {column.name: column.sign if rises else -column.sign for column in self.columns}
        kept = []
        for test in tests:
            sign, size = signs.get(features[test.feature].name), features[test.feature].size
            if sign and isinstance(test.codes, range):
                codes = range(test.codes.start, size) if sign > 0 else range(test.codes.stop)
                kept += [test._replace(codes=codes)] if len(codes) < size else []
            else:
                kept.append(test)
        return tuple(kept)


def _changes(program: Program, decision: tree.Decision, column: Column) -> Iterator[Floats]:
    """Yield, for each threshold, 1 for each branch that starts to count, and -1 if it stops."""
    pairs, reader = list(decision.branches()), _Reader(program, column)
    own: dict[int, list[tree.Expr]] = {}
    sets: dict[object, list[int]] = defaultdict(list)
    for number, (group, branch) in enumerate(pairs):
        name = tree.full_name(group, branch)
        if reader.reads(branch.result):
            raise Unprovable(column.name, name, "computes its result from it")
        tests = reader.conjuncts(branch.condition) if isinstance(branch, tree.Rule) else []
        own[number] = [test for test in tests if reader.reads(test)]
        if not all(map(reader.is_plain, own[number])):
            raise Unprovable(column.name, name, "does not just compare it with constants")
        rest = frozenset(test for test in tests if not reader.reads(test))
        if group and any(reader.reads(rule.condition) for rule in _rules(group)):
            if rest or not (decision.strategy.adds and group.strategy is FIRST):
                raise Unprovable(column.name, name, "is in a group that is not just bands of it")
            sets[frozenset()].append(number)
        elif own[number]:
            sets[rest if decision.strategy.adds else number].append(number)
    if not sets:
        return
    chunk = reader.probe([test for tests in own.values() for test in tests])
    counts = np.zeros((len(pairs), chunk.size))
    for number in (number for numbers in sets.values() for number in numbers):
        counts[number] = np.all([np.ones(chunk.size), *map(chunk.holds, own[number])], axis=0)
    _keep_first(pairs, counts)
    if decision.strategy.adds:
        _check_sum(decision, column, counts, sets)
    for numbers in sets.values():
        changes = np.diff(counts * np.isin(range(len(pairs)), numbers)[:, None], axis=1).T
        yield from np.unique(changes[changes.any(axis=1)], axis=0)


def _rules(group: tree.Group) -> list[tree.Rule]:
    return [branch for _, branch in group.branches() if isinstance(branch, tree.Rule)]


def _keep_first(pairs: list[tuple[tree.Group | None, tree.Branch]], counts: Floats) -> None:
    """Within each group, leave only the first branch that fires."""
    taken: dict[int, Floats] = defaultdict(lambda: np.zeros(counts.shape[1]))
    ranks = [(isinstance(b, tree.Rule), b.priority) for _, b in pairs]
    for number in sorted(range(len(pairs)), key=ranks.__getitem__, reverse=True):
        if group := pairs[number][0]:
            counts[number] *= 1 - taken[id(group)]
            taken[id(group)] += counts[number]


def _check_sum(
    decision: tree.Decision, column: Column, counts: Floats, sets: Mapping[object, list[int]]
) -> None:
    """Refuse a sum in which one rule's firing silences another."""
    if len({member.priority for member in decision.members}) > 1:
        raise Unprovable(column.name, spell_name(decision.name), "has rules of several priorities")
    always = bool(counts[sets.get(frozenset(), [])].any(axis=0).all())
    rules = (m for m in decision.members if isinstance(m, tree.Rule))
    always = always or any(rule.condition == tree.Literal(True) for rule in rules)
    if decision.otherwise and decision.otherwise.result != tree.Literal(0.0) and not always:
        raise Unprovable(column.name, "otherwise", "gives points only until a rule fires")


class _Reader:
    """Takes conditions apart, through lets, with respect to one column."""

    def __init__(self, program: Program, column: Column) -> None:
        self.program, self.column = program, column

    def reads(self, expr: tree.Expr) -> bool:
        names = [use.name for use in tree.names_in(expr)]
        return self.column.name in dependency_order(self.program.reads, names)

    def conjuncts(self, condition: tree.Expr) -> list[tree.Expr]:
        found, pending = list[tree.Expr](), [self._inlined(condition)]
        while pending:
            if isinstance(test := pending.pop(), tree.And):
                pending += test.operands
            elif test != tree.Literal(True):
                found.append(test)
        return found

    def is_plain(self, test: tree.Expr) -> bool:
        plain = tree.Condition | tree.Literal | tree.ListOf
        nodes = tree.walk(test)
        return all(isinstance(n, plain) or n == tree.Name(self.column.name) for n in nodes)

    def probe(self, tests: list[tree.Expr]) -> Chunk:
        """Return a row for each constant in the tests, and for each stretch between them."""
        codebook, values = Codebook(), list[tree.Value]()
        for node in (node for test in tests for node in tree.walk(test)):
            if isinstance(node, tree.Literal | tree.ListOf):
                values += node.values if isinstance(node, tree.ListOf) else [node.value]
        marks = np.unique(codebook.encode_all(values).real)
        if self.program.scalar_types[self.column.name] is Type.BOOL:
            line = np.array([0.0, 1.0])
        elif self.column.whole or not len(marks):
            line = np.unique([0, *np.floor(marks), *np.ceil(marks - 1), *np.floor(marks + 1)])
        else:
            line = np.unique([marks[0] - 1, *marks, *(marks[1:] + marks[:-1]) / 2, marks[-1] + 1])
        return Chunk(
            len(line), codebook, {self.column.name: line.astype(float)}, program=self.program
        )

    def _inlined(self, expr: tree.Expr) -> tree.Expr:
        def visit(node: tree.Expr, operands: list[tree.Expr]) -> tree.Expr:
            if isinstance(node, tree.Expansion):
                return operands[0]
            if isinstance(node, tree.Name) and node.name != self.column.name:
                let = self.program.definitions[node.name]
                if isinstance(let, tree.Let) and (
                    self.reads(node) or not self.program.inputs([let.name])
                ):
                    return self._inlined(let.expr)
            return (
                replace(node, operands=tuple(operands))
                if isinstance(node, tree.Operation)
                else node
            )

        return tree.fold(expr, visit)

"""Evaluates expressions on a chunk of rows. A literal stays a scalar, which NumPy broadcasts."""

from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from math import inf
from typing import Any, NamedTuple, assert_never

import numpy as np

from ruleforge.engine.table import aggregates, arithmetic, functions, lists
from ruleforge.engine.table.encoding import Codebook, Floats, Indexes, Mask
from ruleforge.engine.table.float32 import widen
from ruleforge.engine.table.lists import Lists, Taken, TooManyItems, as_lists, is_missing, unless
from ruleforge.language import builtins, tree
from ruleforge.language.builtins import COMPARISONS
from ruleforge.language.program import Program

# The items that a loop's body takes at once, so that its arrays stay in the processor's cache.
_LOOP_ITEMS = 1 << 16


class Values(dict[str, Any]):
    """Widens an input of 32-bit floats on first use, which tests against literals do not need."""

    def __init__(self) -> None:
        self.narrow: dict[str, Any] = {}

    def __missing__(self, name: str) -> Floats:
        wide = self[name] = widen(self.narrow[name])
        return wide

    def copy(self) -> "Values":
        other = Values()
        other.update(self)
        other.narrow = self.narrow
        return other


class _Member(NamedTuple):
    """A field of a loop's items, which is not fetched until its use is known."""

    records: Any
    name: str


def _of_field(test: tree.Compare) -> bool:
    """Whether it tests a field of a loop's items for equality with a literal."""
    match test:
        case tree.Compare(
            operands=(tree.Variable() as item, tree.Literal()), operators=("=" | "!=",)
        ):
            return bool(item.member)
    return False


def _fetched(value: Any) -> Any:
    return lists.member(*value) if isinstance(value, _Member) else value


@dataclass(frozen=True)
class Chunk:
    size: int
    codebook: Codebook
    # The inputs, and the steps that have been evaluated. Within a loop the rows are its items,
    # and each variable is under its 1-tuple.
    values: dict[Any, Any]
    program: Program = field(kw_only=True)
    # Beyond this many items, `TooManyItems` is raised unless there is just one row.
    room: float = field(default=inf, kw_only=True)

    def evaluate(self, expr: tree.Expr) -> Any:
        return _fetched(tree.fold(expr, self._visit))

    def holds(self, condition: tree.Expr) -> Mask:
        """Where the condition is true. Plain comparisons skip telling false from missing."""
        options = condition.operands if isinstance(condition, tree.Or) else [condition]
        return reduce(np.logical_or, map(self._all_hold, options))

    def _all_hold(self, condition: tree.Expr) -> Mask:
        mask = np.ones(self.size, bool)
        for test in tree.conjuncts(condition):
            if (
                isinstance(test, tree.Compare)
                and "!=" not in test.operators
                and not _of_field(test)
            ):
                operands = [self.evaluate(operand) for operand in test.operands]
                for operator, a, b in zip(test.operators, operands, operands[1:], strict=False):
                    mask &= COMPARISONS[operator](a, b)
            else:
                mask &= self.evaluate(test) == 1
        return mask

    def _visit(self, node: tree.Expr, operands: list[Any]) -> Any:
        if isinstance(node, tree.Compare) and _of_field(node):
            equal = lists.member(operands[0].records, (operands[0].name, operands[1]))
            return equal if node.operators[0] == "=" else 1 - equal
        operands = [*map(_fetched, operands)]
        match node:
            case tree.Literal():
                return np.asarray(self.codebook.encode(node.value))[()]
            case tree.Name():
                return self.values[node.name]
            case tree.ListOf():
                return Lists.of_literals(self.codebook.encode_all(node.values), self.size)
            case tree.And():
                return reduce(_both, operands)
            case tree.Or():
                return 1 - reduce(_both, (1 - operand for operand in operands))
            case tree.Not():
                return 1 - operands[0]
            case tree.IsMissing():
                return (is_missing(operands[0]) != node.negated).astype(np.float64)
            case tree.Compare():
                pairs = zip(node.operators, operands, operands[1:], strict=False)
                return reduce(_both, (lists.compare(COMPARISONS[o], a, b) for o, a, b in pairs))
            case tree.In():
                inside = self._is_among(operands[0], as_lists(operands[1], self.size))
                return 1 - inside if node.negated else inside
            case tree.Negate():
                return -operands[0].real
            case tree.Arithmetic():
                result = operands[0].real
                for operator, operand in zip(node.operators, operands[1:], strict=True):
                    result = arithmetic.OPERATORS[operator](result, operand.real)
                return result
            case tree.Call():
                return self._call(node, operands)
            case tree.Missing():
                return np.float64(np.nan)
            case tree.Variable():
                item = self.values[node.name,]
                return _Member(item, node.member) if node.member else item
            case tree.ListExpr():
                return self._list(operands)
            case tree.Conditional():
                conditions = [truth == 1 for truth in operands[:-1:2]]
                return lists.choose(conditions, [*operands[1::2], operands[-1]], self.size)
            case tree.Comprehension():
                return self._loop(node, self._packed(as_lists(operands[0], self.size)))
            case tree.Expansion():
                return operands[0]
            case _:
                assert_never(node)

    def _reserve(self, items: int) -> None:
        if items > self.room and self.size > 1:
            raise TooManyItems

    def _packed(self, listed: Lists) -> Lists:
        if listed.starts is not None:
            self._reserve(listed.total)
        return listed.packed()

    def _is_among(self, value: Any, among: Lists) -> Any:
        if among.constant:
            return unless(np.isnan(value), np.isin(value, among.items))
        return unless(among.missing, aggregates.is_among(value, self._packed(among)))

    def _call(self, node: tree.Call, operands: list[Any]) -> Any:
        name, first = node.function, operands[0]
        if name == "coalesce":
            return lists.choose([~is_missing(each) for each in operands[:-1]], operands, self.size)
        if len(operands) == 1 and builtins.FUNCTIONS[name].on_lists:
            if isinstance(first, Lists):
                listed = first if name == "length" else self._packed(first)
                return unless(first.missing, aggregates.LIST_FUNCTIONS[name](listed))
            if name != "length":
                return first  # The list is missing on every row.
        kind = partial(self.program.type_of, node.operands[0])
        return functions.call(name, operands, kind, self.codebook, self.size)

    def _list(self, operands: list[Any]) -> Lists:
        size, length = self.size, len(operands)
        self._reserve(size * length)
        items = lists.join([np.empty(0), *(lists.full(operand, size) for operand in operands)])
        by_row = np.arange(size * length).reshape(length, size).T.ravel()
        return Lists(np.full(size, length), np.zeros(size, bool), lists.take(items, by_row))

    def _loop(self, node: tree.Comprehension, source: Lists) -> Lists:
        """Evaluate the body on slices of the items, which shrink until its own lists fit."""
        results, kept, start, step, held = [], [], 0, _LOOP_ITEMS, 0
        while start < source.total:
            part = slice(start, min(start + step, source.total))
            try:
                result, places = self._body(node, source, part)
            except TooManyItems:
                step = (part.stop - start) // 2
                continue
            results.append(result)
            kept.append(places)
            if isinstance(result, Lists):
                self._reserve(held := held + lists.footprint(result))
            start = part.stop
        items = lists.join(results or [np.empty(0)])
        if node.condition is None or not kept:
            return source.holding(items)
        lengths = np.bincount(source.owners[np.concatenate(kept)], minlength=self.size)
        return Lists(lengths, source.missing, items)

    def _body(self, node: tree.Comprehension, source: Lists, part: slice) -> tuple[Any, Any]:
        """Return the results for a slice of the items, and the places of those that are kept."""

        def scope(places: Indexes | slice, size: int) -> Chunk:
            values = Taken(self.values, cache(lambda: source.owners[places]))
            values[node.variable,] = lists.take(source.items, places)
            return replace(self, size=size, values=values, room=lists.ITEM_ROOM)

        places: Any = part
        inner = scope(part, part.stop - part.start)
        if node.condition is not None:
            places = np.flatnonzero(inner.holds(node.condition)) + part.start
            inner = scope(places, len(places))
        return lists.full(inner.evaluate(node.result), inner.size), places


def _both(a: Any, b: Any) -> Any:
    return np.where((a == 0) | (b == 0), 0.0, a * b)

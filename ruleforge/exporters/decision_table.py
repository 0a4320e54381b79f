"""A decision as a table, with a column for each thing that its rules test."""

from collections.abc import Callable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.normal_form import MIRRORED
from ruleforge.language.tree import Expr


class Test(NamedTuple):
    """A test of a column against literals.

    The operator is `=`, `!=`, `<`, `<=`, `>` or `>=` with one value, `in` or `not in` with one or
    more, `is missing` or `is not missing` with none, or the brackets of a range with two: `[]`,
    `[)`, `(]` or `()`.
    """

    operator: str
    values: tuple[tree.Literal, ...] = ()


@dataclass(frozen=True)
class Row:
    group: tree.Group | None
    # A Rule, or an `otherwise`.
    branch: tree.Branch
    # By column. Each is true if one of its tests is.
    cells: dict[Expr, tuple[Test, ...]]
    # The parts of the condition that fit no column. These and the cells must all be true.
    rest: tuple[Expr, ...]
    # By column, the parts of the condition that its cell stands for.
    parts: dict[Expr, list[Expr]]


@dataclass(frozen=True)
class DecisionTable:
    # Names or other expressions.
    columns: tuple[Expr, ...]
    rows: tuple[Row, ...]


def to_table(
    decision: tree.Decision, fits: Callable[[Expr, tuple[Test, ...]], bool] = lambda *_: True
) -> DecisionTable:
    """Return a row for each rule and `otherwise`. `fits` says whether a cell can be written."""
    rows = []
    for group, branch in decision.branches():
        cells: dict[Expr, tuple[Test, ...]] = {}
        rest, parts = [], dict[Expr, list[Expr]]()
        for part in tree.conjuncts(branch.condition) if isinstance(branch, tree.Rule) else ():
            found = _cell(part)
            if found and found[0] in cells:
                both = _range(cells[found[0]], found[1])
                found = (found[0], both) if both else None
            if found and fits(*found):
                cells[found[0]] = found[1]
                parts.setdefault(found[0], []).append(part)
            elif part != tree.Literal(True):
                rest.append(part)
        rows.append(Row(group, branch, cells, tuple(rest), parts))
    return DecisionTable(_columns(rows), tuple(rows))


def _columns(rows: list[Row]) -> tuple[Expr, ...]:
    """Return them in an order that all rules keep, if there is one, and else by first use."""
    found = [*dict.fromkeys(column for row in rows for column in row.cells)]
    numbers = {column: number for number, column in enumerate(found)}
    sorter = TopologicalSorter[int](dict.fromkeys(range(len(found)), ()))
    for before, after in (pair for row in rows for pair in pairwise(row.cells)):
        sorter.add(numbers[after], numbers[before])
    try:
        return tuple(found[number] for number in sorter.static_order())
    except CycleError:
        return tuple(found)


def _cell(condition: Expr) -> tuple[Expr, tuple[Test, ...]] | None:
    options = condition.operands if isinstance(condition, tree.Or) else (condition,)
    found = [pair for pair in map(_test, options) if pair]
    if len(found) < len(options) or len({column for column, _ in found}) > 1:
        return None
    column = found[0][0]
    return (column, tuple(test for _, test in found)) if tree.names_in(column) else None


def _test(condition: Expr) -> tuple[Expr, Test] | None:
    match condition:
        case tree.Compare((column, tree.Literal() as value), (operator,)):
            return column, Test(operator, (value,))
        case tree.Compare((tree.Literal() as value, column), (operator,)):
            return column, Test(MIRRORED[operator], (value,))
        case tree.Compare((tree.Literal() as a, column, tree.Literal() as b), (left, right)):
            both = _range((Test(MIRRORED[left], (a,)),), (Test(right, (b,)),))
            return (column, both[0]) if both else None
        case tree.In((column, tree.ListOf(items)), negated):
            return column, Test("not in" if negated else "in", items)
        case tree.IsMissing((column,), negated):
            return column, Test("is not missing" if negated else "is missing")
        case tree.Name():
            return condition, Test("=", (tree.Literal(True),))
        case tree.Not((tree.Name() as column,)):
            return column, Test("=", (tree.Literal(False),))
    return None


def _range(one: tuple[Test, ...], other: tuple[Test, ...]) -> tuple[Test, ...]:
    """Return a lower and an upper bound as one test, and nothing for any other two cells."""
    for low, high in ((one, other), (other, one)):
        match low, high:
            case [Test(">" | ">=" as above, a)], [Test("<" | "<=" as below, b)]:
                return (Test("(["[above == ">="] + ")]"[below == "<="], a + b),)
    return ()

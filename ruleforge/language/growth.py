"""Bounds the work and the size of values, as a polynomial in the length of a record's lists.

No expression can fail while it runs. So what is too costly whatever the record is refused on
loading, and a record whose lists would make it so is refused when it is read.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings
from ruleforge.language.program import Program
from ruleforge.language.types import ListType
from ruleforge.language.vocabulary import MAX_LEVELS

# By the polynomial's degree, the most items that one list input may hold.
ITEM_LIMITS = (100_000, 100_000, 1_000, 100)
MAX_STEPS = 1_000_000


class Bound(NamedTuple):
    """At most `factor` times n to the power of `degree`, where no list has over n items."""

    factor: int = 1
    degree: int = 0

    def times(self, other: Bound) -> Bound:
        return Bound(self.factor * other.factor, self.degree + other.degree)


def _total(bounds: Iterable[Bound]) -> Bound:
    factors, degrees = zip(Bound(0), *bounds, strict=True)
    return Bound(sum(factors), max(degrees))


def _largest(bounds: Iterable[Bound]) -> Bound:
    return Bound(*map(max, zip(Bound(), *bounds, strict=True)))


class _Cost(NamedTuple):
    # The scalars, or the pieces of text, that the value holds.
    size: Bound = Bound()
    work: Bound = Bound(0)


def item_limit(program: Program, findings: Findings) -> int:
    """Return the most items that a list input may hold, and report what no limit makes cheap."""
    lists = (name for name in program.field_names if isinstance(program.types[name], ListType))
    sizes, degree = dict.fromkeys(lists, Bound(1, 1)), 0
    for step in program.steps(program.definitions):
        if isinstance(step, tree.Projection):
            sizes[step.name] = sizes[step.decision]
            continue
        costs = [(expr, _cost(expr, sizes, ())) for expr in tree.expressions_of(step)]
        for expr, cost in costs:
            bound = _largest(cost)
            if bound.factor > MAX_STEPS or bound.degree >= len(ITEM_LIMITS):
                message = "this is too costly: its loops or values multiply past the limit"
                hint = (
                    f"loops may nest {MAX_LEVELS} deep, {len(ITEM_LIMITS) - 1} of them over a "
                    f"record's separate lists, with {MAX_STEPS:,} steps besides"
                )
                findings.add(expr.span, "too-large", message, hint)
                return 0
            degree = max(degree, bound.degree)
        collects = isinstance(step, tree.Decision) and step.strategy.aggregates
        sizes[step.name] = (_total if collects else _largest)(cost.size for _, cost in costs)
    return ITEM_LIMITS[degree]


def _cost(expr: tree.Expr, sizes: dict[str, Bound], loops: tuple[tuple[str, Bound], ...]) -> _Cost:
    """`loops` has the variable of each loop around the expression, and the size of its list."""

    def visit(node: tree.Expr, parts: list[_Cost]) -> _Cost:
        work, held = _total([Bound(), *(p.work for p in parts)]), [part.size for part in parts]
        match node:
            case tree.Name():
                return _Cost(sizes.get(node.name, Bound()))
            case tree.ListOf():
                return _Cost(Bound(len(node.items)))
            case tree.Variable() if isinstance(node.type, ListType) and node.name != loops[-1][0]:
                # The innermost loop's items add up to its list, which the loop has counted.
                return _Cost(dict(loops)[node.name])
            case tree.Comprehension():
                if len(loops) == MAX_LEVELS:
                    return _Cost(Bound(MAX_STEPS + 1))
                inner = (*loops, (node.variable, held[0]))
                body = [_cost(part, sizes, inner) for part in node.body]
                each = _total([Bound(), *(part.work for part in body)])
                return _Cost(held[0].times(body[0].size), _total([work, held[0].times(each)]))
            case tree.ListExpr() | tree.Call(function="concat"):
                return _Cost(_largest([_total(held)]), work)
            case tree.Call(function="split"):
                return _Cost(held[0].times(Bound(1, 1)), work)
            case tree.Conditional() | tree.Expansion():
                return _Cost(_largest(held), work)
            case tree.Call(function="coalesce" | "lower" | "upper" | "trim" | "text"):
                return _Cost(_largest(held), work)
            case tree.IsMissing() | tree.Call(function="length"):
                return _Cost(work=work)
            case tree.In() if held[1].degree == 0:
                return _Cost(work=work)
        return _Cost(work=_total([work, *held]))

    return tree.fold(expr, visit)

"""Constructors for condition expressions, which simplify as they build."""

from collections.abc import Iterable
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.tree import Expr, Literal, Value


class Bound(NamedTuple):
    value: Value
    # Whether the value itself is within the range.
    closed: bool


def compare(subject: Expr, operator: str, value: Value) -> Expr:
    return tree.Compare((subject, Literal(value)), (operator,))


def between(subject: Expr, low: Bound | None, high: Bound | None) -> Expr:
    """Return a range test. With no bounds it is true for any value, and missing if that is."""
    above = "<=" if low and low.closed else "<"
    below = "<=" if high and high.closed else "<"
    if low and high:
        return tree.Compare((Literal(low.value), subject, Literal(high.value)), (above, below))
    if low:
        return compare(subject, above.replace("<", ">"), low.value)
    if high:
        return compare(subject, below, high.value)
    return among(subject, (), negated=True)


def among(subject: Expr, values: Iterable[Value], negated: bool = False) -> Expr:
    items = tuple(map(Literal, dict.fromkeys(values)))
    if not items:  # Unlike `in []`, this is missing if the subject is.
        return tree.Compare((subject, subject), ("=" if negated else "!=",))
    if len(items) == 1:
        return compare(subject, "!=" if negated else "=", items[0].value)
    return tree.In((subject, tree.ListOf(items)), negated)


def negate(condition: Expr) -> Expr:
    match condition:
        case tree.Not():
            return condition.operands[0]
        case tree.In() | tree.IsMissing():
            return type(condition)(condition.operands, not condition.negated)
        case tree.Compare(operators=("=",)):
            return tree.Compare(condition.operands, ("!=",))
    return tree.Not((condition,))


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _join(tree.And, conditions, True)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _join(tree.Or, conditions, False)


def _join(kind: type[tree.And | tree.Or], conditions: Iterable[Expr], neutral: bool) -> Expr:
    parts: list[Expr] = []
    for condition in conditions:
        if isinstance(condition, kind):
            parts += condition.operands
        elif not (isinstance(condition, Literal) and condition.value is neutral):
            parts.append(condition)
    if len(parts) > 1:
        return kind(tuple(parts))
    return parts[0] if parts else Literal(neutral)

"""Lists, for which PMML has no type. One that the rules spell out is read item by item."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ruleforge.exporters.pmml import functions
from ruleforge.exporters.pmml.arithmetic import calculate
from ruleforge.exporters.pmml.builder import (
    FALSE,
    TRUE,
    Constant,
    Fields,
    Term,
    all_of,
    any_of,
    compare,
    constant,
    negation,
    number,
    when,
)
from ruleforge.language.types import Type


@dataclass(frozen=True)
class Collected:
    """A list, which is missing unless `known`."""

    known: Term
    # Each possible item, after the condition that it is in the list. It is a Term or a Collected.
    items: tuple[tuple[Term, Any], ...]


def choice(fields: Fields, options: Sequence[tuple[Term, Collected]]) -> Collected:
    """Return the list of the first condition that is true."""
    items: list[tuple[Term, Any]] = []
    known: list[Term] = []
    left: Term = TRUE
    for truth, option in options:
        picked = fields.share(all_of([left, truth]))
        left = fields.share(all_of([left, negation(truth)]))
        known.append(all_of([picked, option.known]))
        items += ((fields.share(all_of([picked, listed])), item) for listed, item in option.items)
    return Collected(fields.share(any_of(known)), tuple(items))


def _number_of(truths: Sequence[Term]) -> Term:
    if all(isinstance(truth, Constant) for truth in truths):
        return constant(truths.count(TRUE))
    return number("sum", 0, *(when(truth, constant(1)) for truth in truths))


def _length(_: Fields, among: Collected, __: Type) -> Term:
    return _number_of([listed for listed, _ in among.items])


def _count(_: Fields, among: Collected, __: Type) -> Term:
    return _number_of([all_of([listed, compare(item, "=", TRUE)]) for listed, item in among.items])


def _decided_by(decisive: Constant, idle: Constant) -> Callable[[Fields, Collected, Type], Term]:
    def joined(_: Fields, among: Collected, __: Type) -> Term:
        pairs = among.items
        found = any_of(all_of([listed, compare(item, "=", decisive)]) for listed, item in pairs)
        none = all_of(
            any_of([negation(listed), compare(item, "=", idle)]) for listed, item in pairs
        )
        return when(found, decisive, when(none, idle))

    return joined


def _sum(fields: Fields, among: Collected, _: Type) -> Term:
    total: Term = constant(0)
    for listed, item in among.items:
        total = fields.share(when(listed, calculate(total, "+", item), total), "total")
    return total


def _extreme(name: str) -> Callable[[Fields, Collected, Type], Term]:
    def extreme(fields: Fields, among: Collected, kind: Type) -> Term:
        first: Term = Constant(None, kind)  # It stands in for the items that are not listed.
        for listed, item in reversed(among.items):
            first = fields.shallow(when(listed, item, first))
        first = fields.share(first, "first")
        values = [fields.share(when(listed, item, first)) for listed, item in among.items]
        return functions.call(fields, name, values) if values else first

    return extreme


# Each takes the type of the result too, and leaves it to the caller that the list is known.
FUNCTIONS: dict[str, Callable[[Fields, Collected, Type], Term]] = {
    "length": _length,
    "count": _count,
    "any": _decided_by(TRUE, FALSE),
    "all": _decided_by(FALSE, TRUE),
    "sum": _sum,
    "min": _extreme("min"),
    "max": _extreme("max"),
}

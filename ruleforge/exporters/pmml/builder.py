"""PMML's expressions, and the derived fields that name them.

Consumers disagree on what most functions make of a missing argument, so none is left to meet one.
The exceptions are arithmetic, which gives missing, and `min`, `max` and `sum`, which pass it over.
A condition is a term that is true or false, and never missing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TypeAlias

from ruleforge.language import builtins
from ruleforge.language.spelling import UniqueNames
from ruleforge.language.tree import Value
from ruleforge.language.types import Type, type_of

# Java's XML parser stops at 100 levels from version 24 on.
_MOST_DEPTH = 24


@dataclass(frozen=True)
class Constant:
    value: Value
    type: Type


@dataclass(frozen=True)
class Field:
    name: str
    type: Type


@dataclass(frozen=True)
class Apply:
    function: str
    arguments: tuple[Term, ...]
    type: Type

    @cached_property
    def depth(self) -> int:
        return 1 + max((a.depth for a in self.arguments if isinstance(a, Apply)), default=0)


Term: TypeAlias = Constant | Field | Apply

TRUE, FALSE = Constant(True, Type.BOOL), Constant(False, Type.BOOL)
COMPARISONS = {
    "=": "equal",
    "!=": "notEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
}
# These are written so that a missing argument makes them false.
TESTS = frozenset({*COMPARISONS.values(), "isIn", "isNotIn", "matches"})


def constant(value: Value) -> Constant:
    return Constant(value, type_of(value))


def number(function: str, *arguments: Term | float) -> Term:
    terms = (constant(a) if isinstance(a, int | float) else a for a in arguments)
    return Apply(function, tuple(terms), Type.NUMBER)


def negative(x: Term) -> Term:
    return number("*", x, -1)


def replaced(text: Term, pattern: str, replacement: str) -> Term:
    return Apply("replace", (text, constant(pattern), constant(replacement)), text.type)


def condition(function: str, *arguments: Term) -> Term:
    return Apply(function, arguments, Type.BOOL)


def compare(left: Term, operator: str, right: Term) -> Term:
    if any(isinstance(side, Constant) and side.value is None for side in (left, right)):
        return FALSE
    if isinstance(left, Constant) and isinstance(right, Constant):
        return constant(builtins.COMPARISONS[operator](left.value, right.value))
    return condition(COMPARISONS[operator], left, right)


def present(term: Term) -> Term:
    if isinstance(term, Constant):
        return constant(term.value is not None)
    return condition("isNotMissing", term)


def absent(term: Term) -> Term:
    if isinstance(term, Constant):
        return constant(term.value is None)
    return condition("isMissing", term)


def negation(truth: Term) -> Term:
    return constant(not truth.value) if isinstance(truth, Constant) else condition("not", truth)


def all_of(truths: Iterable[Term]) -> Term:
    return _joined("and", truths, TRUE, FALSE)


def any_of(truths: Iterable[Term]) -> Term:
    return _joined("or", truths, FALSE, TRUE)


def _joined(function: str, truths: Iterable[Term], idle: Term, decisive: Term) -> Term:
    parts: list[Term] = []
    for truth in truths:
        if truth == decisive:
            return decisive
        if isinstance(truth, Apply) and truth.function == function:
            parts += truth.arguments
        elif truth != idle:
            parts.append(truth)
    return condition(function, *parts) if len(parts) > 1 else parts[0] if parts else idle


def when(truth: Term, then: Term, otherwise: Term | None = None) -> Term:
    """Without `otherwise`, it is missing where the condition is false."""
    if truth == TRUE:
        return then
    if truth == FALSE:
        return otherwise or Constant(None, then.type)
    return Apply("if", (truth, then, otherwise) if otherwise else (truth, then), then.type)


def choose(key: Term, options: Iterable[tuple[float, Term]]) -> Term:
    """Return a binary search for the last of the sorted options whose key is at most `key`.

    It gives the last option if `key` is missing.
    """

    def search(runs: Sequence[tuple[float, Term]]) -> Term:
        if not (half := len(runs) // 2):
            return runs[0][1]
        below = compare(key, "<", constant(runs[half][0]))
        return when(below, search(runs[:half]), search(runs[half:]))

    return search([next(run) for _, run in groupby(options, key=lambda option: option[1])])


class Fields:
    """All fields of a document share one namespace."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.names = UniqueNames(taken)
        # Each comes after all that it reads.
        self._derived: dict[tuple[Term, Type], Field] = {}

    def derive(self, term: Term, name: str, kind: Type) -> Field:
        """Return a derived field that holds the term, converted to `kind`."""
        if (term, kind) not in self._derived:
            self._derived[term, kind] = Field(self.names.fresh(name), kind)
        return self._derived[term, kind]

    def share(self, term: Term, name: str = "step") -> Term:
        """Return the term as a derived field, unless it is already cheap to repeat."""
        return self.derive(term, name, term.type) if isinstance(term, Apply) else term

    def shallow(self, term: Term) -> Term:
        return self.share(term) if isinstance(term, Apply) and term.depth > _MOST_DEPTH else term

    def needed_by(self, terms: Iterable[Term]) -> list[tuple[Field, Term]]:
        """The derived fields that the terms need, each after all that it reads."""
        definitions = {field: term for (term, _), field in self._derived.items()}
        needed, stack = set(), list(terms)
        while stack:
            term = stack.pop()
            if isinstance(term, Apply):
                stack += term.arguments
            elif isinstance(term, Field) and term in definitions and term not in needed:
                needed.add(term)
                stack.append(definitions[term])
        return [(field, term) for field, term in definitions.items() if field in needed]


def floor(fields: Fields, x: Term) -> Term:
    # JPMML's own `floor` fails beyond 32-bit integers.
    x = fields.share(x)
    nearest = fields.share(when(present(x), number("rint", x)))
    return when(compare(nearest, ">", x), number("-", nearest, 1), nearest)

"""The typed syntax tree. Nodes are immutable, and their equality ignores where they stood."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias, TypeVar

T = TypeVar("T")

# None is the missing value.
Value: TypeAlias = float | str | bool | date | None


class Span(NamedTuple):
    """Offsets into the source text; `end` is exclusive."""

    start: int
    end: int


NOWHERE = Span(0, 0)


@dataclass(frozen=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, eq=False)
class Expr(Node):
    # Parentheses that the author wrote, which the printer keeps.
    parenthesized: bool = field(default=False, compare=False, repr=False, kw_only=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and _flatten(self) == _flatten(other)

    def __hash__(self) -> int:
        return hash(_flatten(self))


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    value: Value


@dataclass(frozen=True, eq=False)
class Name(Expr):
    name: str


@dataclass(frozen=True, eq=False)
class ListOf(Expr):
    """A leaf, since the checks allow only literals as items."""

    items: tuple[Expr, ...]

    @cached_property
    def values(self) -> tuple[Value, ...]:
        return tuple(item.value for item in self.items if isinstance(item, Literal))


@dataclass(frozen=True, eq=False)
class Operation(Expr):
    operands: tuple[Expr, ...]


class And(Operation):
    """Two or more conditions."""


class Or(Operation):
    """Two or more conditions."""


class Not(Operation):
    """One condition."""


class Negate(Operation):
    """Unary minus. A negative number is a Literal instead."""


@dataclass(frozen=True, eq=False)
class Arithmetic(Operation):
    """A flat run of + and -, or of * and /, worked from left to right."""

    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Compare(Operation):
    """One comparison, or with two operators a range."""

    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Member(Operation):
    """`value in list`."""

    negated: bool = False


@dataclass(frozen=True, eq=False)
class IsMissing(Operation):
    negated: bool = False


@dataclass(frozen=True, eq=False)
class Call(Operation):
    function: str


def walk(expr: Expr) -> list[Expr]:
    """Every node, operands before their operation, from left to right.

    One level of parentheses can hold several levels of tree, so a legal expression can be
    deeper than Python's recursion limit allows. Every pass goes through here instead.
    """
    nodes, stack = [], [expr]
    while stack:
        node = stack.pop()
        nodes.append(node)
        if isinstance(node, Operation):
            stack.extend(node.operands)
    return nodes[::-1]


def fold(expr: Expr, visit: Callable[[Expr, list[T]], T]) -> T:
    """Call `visit` on each node with what it returned for the node's operands."""
    results: list[T] = []
    for node in walk(expr):
        first = len(results) - (len(node.operands) if isinstance(node, Operation) else 0)
        results[first:] = [visit(node, results[first:])]
    return results[0]


def names_in(expr: Expr) -> list[Name]:
    return [node for node in walk(expr) if isinstance(node, Name)]


def _flatten(expr: Expr) -> tuple[object, ...]:
    parts: list[object] = []
    for node in walk(expr):
        parts.append(type(node))
        for part in fields(node):
            if part.compare:
                value = getattr(node, part.name)
                # The type keeps `true` apart from `1`.
                parts.append(len(value) if part.name == "operands" else (type(value), value))
    return tuple(parts)


@dataclass(frozen=True)
class Word(Node):
    """The name of a strategy or a type, in lower case."""

    text: str


@dataclass(frozen=True)
class Attribute(Node):
    name: str
    value: float | None = None


@dataclass(frozen=True)
class Named(Node):
    name: str
    attributes: tuple[Attribute, ...] = field(default=(), kw_only=True)
    name_span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)

    def has(self, attribute: str) -> bool:
        return any(written.name == attribute for written in self.attributes)

    def number(self, attribute: str, default: float) -> float:
        for written in self.attributes:
            if written.name == attribute and written.value is not None:
                return written.value
        return default

    @property
    def priority(self) -> float:
        return self.number("priority", 0.0)

    @property
    def weight(self) -> float:
        return self.number("weight", 1.0)

    @property
    def confidence(self) -> float:
        return self.number("confidence", 1.0)


@dataclass(frozen=True)
class Input(Named):
    """Has either a `type` or `values`."""

    type: Word | None
    values: tuple[Literal, ...] = ()


@dataclass(frozen=True)
class Inputs(Node):
    inputs: tuple[Input, ...]


@dataclass(frozen=True)
class Let(Named):
    expr: Expr


@dataclass(frozen=True)
class Extra(Named):
    expr: Expr


@dataclass(frozen=True)
class Branch(Named):
    """Whatever gives a result. A plain Branch is an `otherwise`, and is named so."""

    result: Expr
    extras: tuple[Extra, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Rule(Branch):
    condition: Expr = field(kw_only=True)


@dataclass(frozen=True)
class Block(Named):
    strategy: Word
    members: tuple[Rule | Group, ...]
    otherwise: Branch | None = None

    def branches(self) -> Iterator[tuple[Group | None, Branch]]:
        """Every rule and `otherwise` in file order, each with the group that holds it."""
        for member in self.members:
            if isinstance(member, Group):
                yield from ((member, branch) for _, branch in member.branches())
            else:
                yield None, member
        if self.otherwise:
            yield None, self.otherwise

    def without(self, rules: Iterable[Branch | None]) -> Self:
        """Those very nodes go, and not others that are equal to them."""
        gone = {id(rule): rule for rule in rules}
        kept = (member for member in self.members if id(member) not in gone)
        members = (m.without(gone.values()) if isinstance(m, Group) else m for m in kept)
        return replace(self, members=tuple(members))


@dataclass(frozen=True)
class Group(Block):
    pass


@dataclass(frozen=True)
class Decision(Block):
    values: tuple[Literal, ...] = ()

    @cached_property
    def extra_names(self) -> tuple[str, ...]:
        names = (extra.name for _, branch in self.branches() for extra in branch.extras)
        return tuple(dict.fromkeys(names))

    def expressions(self) -> Iterator[Expr]:
        for _, branch in self.branches():
            if isinstance(branch, Rule):
                yield branch.condition
            yield branch.result
            yield from (extra.expr for extra in branch.extras)


def full_name(group: Group | None, branch: Branch) -> str:
    """A rule's name as outcomes give it."""
    return f"{group.name}.{branch.name}" if group else branch.name


def is_locked(group: Group | None, branch: Branch) -> bool:
    return branch.has("locked") or (group is not None and group.has("locked"))


@dataclass(frozen=True)
class Given(Named):
    value: Literal


@dataclass(frozen=True)
class Expectation(Named):
    value: Literal | ListOf
    rule: Name | None = None


@dataclass(frozen=True)
class Test(Node):
    title: str
    givens: tuple[Given, ...]
    expectations: tuple[Expectation, ...]


@dataclass(frozen=True)
class Version(Node):
    number: int


@dataclass(frozen=True)
class Comment(Node):
    """`text` includes the `#`. The printer places a comment by its span."""

    text: str
    trailing: bool = field(default=False, compare=False)
    blank_after: bool = field(default=False, compare=False)


Declaration: TypeAlias = Version | Inputs | Let | Decision | Test


@dataclass(frozen=True)
class File:
    declarations: tuple[Declaration, ...]
    comments: tuple[Comment, ...] = ()

    def definitions(self) -> Iterator[Input | Let | Decision]:
        """All that shares the one namespace, in file order."""
        for node in self.declarations:
            if isinstance(node, Inputs):
                yield from node.inputs
            elif isinstance(node, Let | Decision):
                yield node

"""The typed syntax tree. Nodes are never changed, and their equality ignores where they stood."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime, time
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar, dataclass_transform

from ruleforge.language.strategies import STRATEGIES, Strategy
from ruleforge.language.types import ValueType

T = TypeVar("T")

# None is the missing value. A number is an int only if it is long: see numbers.py.
Value: TypeAlias = float | str | bool | date | datetime | time | None


class Span(NamedTuple):
    """Offsets into the source text; `end` is exclusive."""

    start: int
    end: int


NOWHERE = Span(0, 0)


# Nodes are frozen for the type checker only. At run time that would triple the cost of each.
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _node(cls: type[T]) -> type[T]:
    return dataclass(unsafe_hash=True)(cls)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def _expression(cls: type[T]) -> type[T]:
    return dataclass(eq=False)(cls)


@_node
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@_expression
class _Expression(Node):
    # Parentheses that the author wrote, which the printer keeps.
    parenthesized: bool = field(default=False, compare=False, repr=False, kw_only=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Expression) and _flatten(self) == _flatten(other)

    def __hash__(self) -> int:
        return hash(_flatten(self))


@_expression
class Literal(_Expression):
    value: Value
    # As they were written, if they say more than the value: a number's digits that its float does
    # not keep, or a timestamp's with its offset.
    digits: str = field(default="", compare=False, repr=False, kw_only=True)


@_expression
class Name(_Expression):
    name: str


@_expression
class ListOf(_Expression):
    """One or more literals, none of them missing. It is a leaf. Any other list is a ListExpr."""

    items: tuple[Literal, ...]

    @cached_property
    def values(self) -> tuple[Value, ...]:
        return tuple(item.value for item in self.items)


@_expression
class Operation(_Expression):
    operands: tuple[Expr, ...]


class And(Operation):
    """Two or more conditions."""


class Or(Operation):
    """Two or more conditions."""


class Not(Operation):
    """One condition."""


class Negate(Operation):
    """Unary minus. A negative number is a Literal instead."""


@_expression
class Arithmetic(Operation):
    """A flat run of + and -, or of * and /, worked from left to right."""

    operators: tuple[str, ...]


@_expression
class Compare(Operation):
    """One comparison, or with two operators a range."""

    operators: tuple[str, ...]


@_expression
class In(Operation):
    """`value in list`."""

    negated: bool = False


@_expression
class IsMissing(Operation):
    negated: bool = False


@_expression
class Call(Operation):
    function: str


@_expression
class Inferred(_Expression):
    """A node whose type can depend on its context, so the type checker writes it here."""

    type: ValueType | None = field(default=None, compare=False, repr=False, kw_only=True)


class Missing(Inferred):
    """The word `missing` as a value."""


@_expression
class Variable(Inferred):
    """The item of the nearest loop with this name, or else a `member` field of that item."""

    name: str
    member: str = ""
    # From the type checker: the list that the item is from, and the member's `field_path`.
    source: Expr | None = field(default=None, compare=False, repr=False, kw_only=True)
    path: str = field(default="", compare=False, repr=False, kw_only=True)

    @property
    def text(self) -> str:
        return f"{self.name}.{self.member}" if self.member else self.name


@_expression
class ListExpr(Operation, Inferred):
    """A list that is empty, or whose items are not all literals."""


@_expression
class Conditional(Operation, Inferred):
    """A flat chain of `if C then A else ...`: each condition and its result, then the default."""

    # How many levels of `if` stand directly in one another here.
    levels: int = field(default=1, compare=False, repr=False, kw_only=True)


@_expression
class Comprehension(Operation, Inferred):
    """`[result for variable in list if condition]`. The one operand is the list.

    `any(x > 1 for x in xs)` is a Call with this as its argument.
    """

    variable: str
    # The result, and the condition if there is one. `fold` does not enter them.
    body: tuple[Expr, ...]
    variable_span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)

    @property
    def result(self) -> Expr:
        return self.body[0]

    @property
    def condition(self) -> Expr | None:
        return self.body[1] if len(self.body) > 1 else None


@_expression
class Expansion(Operation):
    """A call of the file's own function. The one operand is its body, with the arguments put in.

    The parser gives a Call, and the checker this. It prints as it was written.
    """

    written: Call


# A `match` over these ends in `assert_never`, so mypy names each one that lacks a new kind.
Condition: TypeAlias = And | Or | Not | Compare | In | IsMissing
Leaf: TypeAlias = Literal | Name | ListOf | Missing | Variable
Calculation: TypeAlias = Negate | Arithmetic | Call
Expr: TypeAlias = (
    Leaf | Condition | Calculation | ListExpr | Conditional | Comprehension | Expansion
)


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    """Return the parts that must all be true."""
    return condition.operands if isinstance(condition, And) else (condition,)


def children(node: Expr) -> tuple[Expr, ...]:
    """Return the operands, and then a loop's body."""
    if isinstance(node, Comprehension):
        return node.operands + node.body
    return node.operands if isinstance(node, Operation) else ()


def walk(expr: Expr, bodies: bool = True) -> list[Expr]:
    """Return every node in post-order, without recursion. `bodies` are those of loops.

    One level of parentheses can hold several levels of tree, so a legal expression can be
    deeper than Python's recursion limit allows. Every pass goes through here instead.
    """
    nodes, stack = [], [expr]
    while stack:
        node = stack.pop()
        nodes.append(node)
        if isinstance(node, Operation):
            stack += children(node) if bodies else node.operands
    return nodes[::-1]


def fold(expr: Expr, visit: Callable[[Expr, list[T]], T]) -> T:
    """Call `visit` on each node with what it returned for the node's operands.

    The body of a loop is left to `visit`, which alone can give its variable a meaning.
    """
    if not isinstance(expr, Operation):
        return visit(expr, [])
    results: list[T] = []
    for node in walk(expr, bodies=False):
        first = len(results) - (len(node.operands) if isinstance(node, Operation) else 0)
        results[first:] = [visit(node, results[first:])]
    return results[0]


def rewrite(expr: Expr, change: Callable[[Any], Expr]) -> Expr:
    """Return the tree with each node passed through `change`, children first, in loops too."""
    results: list[Expr] = []
    for node in walk(expr):
        old = children(node)
        first = len(results) - len(old)
        new = tuple(results[first:])
        if any(a is not b for a, b in zip(old, new, strict=True)):
            if isinstance(node, Comprehension):
                node = replace(node, operands=new[:1], body=new[1:])
            elif isinstance(node, Operation):
                node = replace(node, operands=new)
        results[first:] = [change(node)]
    return results[0]


def bind(expr: Expr, names: Mapping[str, str]) -> Expr:
    """Return the tree with these names, and their dotted fields, as Variables of the new names."""

    def change(node: Expr) -> Expr:
        head, _, member = node.name.partition(".") if isinstance(node, Name) else ("", "", "")
        if head and head in names:
            return Variable(names[head], member, span=node.span, parenthesized=node.parenthesized)
        return node

    return rewrite(expr, change)


def list_of(items: tuple[Expr, ...], span: Span = NOWHERE) -> ListOf | ListExpr:
    literals = tuple(item for item in items if isinstance(item, Literal))
    is_plain = literals and len(literals) == len(items)
    return ListOf(literals, span=span) if is_plain else ListExpr(items, span=span)


def names_in(expr: Expr) -> list[Name]:
    names, stack = [], [expr]
    while stack:
        node = stack.pop()
        if isinstance(node, Operation):
            stack += children(node)
        elif isinstance(node, Name):
            names.append(node)
    return names[::-1]


def details(node: Expr) -> tuple[object, ...]:
    """Return a node's class and compared fields, with its operands reduced to their count."""
    parts: list[object] = [type(node)]
    for part in fields(node):
        if part.compare:
            value = getattr(node, part.name)
            is_bool = type(value) is bool  # This keeps `true` apart from `1`.
            parts.append(len(value) if part.name in ("operands", "body") else (is_bool, value))
    return tuple(parts)


def _flatten(expr: Any) -> tuple[object, ...]:
    return tuple(map(details, walk(expr)))


@_node
class Word(Node):
    """The name of a strategy or a type, in lower case."""

    text: str


@_node
class Attribute(Node):
    """Its value is None if it is a flag."""

    name: str
    value: Value | Name = None


@_node
class Named(Node):
    name: str
    attributes: tuple[Attribute, ...] = field(default=(), kw_only=True)
    name_span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)

    def has(self, attribute: str) -> bool:
        return any(written.name == attribute for written in self.attributes)

    def number(self, attribute: str, default: float) -> float:
        for written in self.attributes:
            if written.name == attribute and isinstance(written.value, float | int):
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


@_node
class Input(Named):
    """Has one of `type`, `values` and `fields`, which for a list describe its innermost items."""

    type: Word | None
    values: tuple[Literal, ...] = ()
    fields: tuple[Input, ...] = ()
    # How many `[ ]` stand around that.
    depth: int = 0

    @property
    def requires_records(self) -> bool:
        """Whether an item must not be missing, since a required field would then be too."""
        return any(field.has("required") for field in self.fields)


@_node
class Inputs(Node):
    inputs: tuple[Input, ...]
    # Those that hold for every input of the block.
    attributes: tuple[Attribute, ...] = ()


@_node
class Let(Named):
    expr: Expr


@_node
class Function(Named):
    """In `expr` the parameters are plain names."""

    parameters: tuple[Name, ...]
    expr: Expr


@_node
class Include(Node):
    path: str


@_node
class Projection(Named):
    """Defines the name `decision.extra`. The checker adds one for each such name in use."""

    decision: str
    extra: str


@_node
class Extra(Named):
    expr: Expr


@_node
class Branch(Named):
    """Whatever gives a result. A plain Branch is an `otherwise`, and is named so."""

    result: Expr
    extras: tuple[Extra, ...] = field(default=(), kw_only=True)

    @property
    def confidence_name(self) -> Name | None:
        """The let that computes its confidence, if it has one in place of a number."""
        for written in self.attributes:
            if isinstance(written.value, Name):
                return written.value
        return None

    @cached_property
    def computed_confidence(self) -> Expr | None:
        """That let, clipped to the range from 0 to 1."""
        name = self.confidence_name
        return name and Call((Call((name, Literal(0.0)), "max"), Literal(1.0)), "min")


@_node
class Rule(Branch):
    condition: Expr = field(kw_only=True)


@_node
class Block(Named):
    by: Word
    members: tuple[Rule | Group, ...]
    otherwise: Branch | None = None

    @property
    def strategy(self) -> Strategy:
        """Until the checks have refused it, an unknown word is a strategy without traits."""
        return STRATEGIES.get(self.by.text) or Strategy(self.by.text)

    def parts(self) -> list[Branch | Group]:
        """The members, and then the `otherwise` if there is one."""
        return [*self.members, *filter(None, [self.otherwise])]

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
        """Return a copy without these rules, which are matched by identity."""
        gone = {id(rule): rule for rule in rules}
        kept = (member for member in self.members if id(member) not in gone)
        members = (m.without(gone.values()) if isinstance(m, Group) else m for m in kept)
        return replace(self, members=tuple(members))


@_node
class Group(Block):
    pass


@_node
class Decision(Block):
    values: tuple[Literal, ...] = ()
    # Written `decide name = E`, which means `by first { otherwise: E }`.
    formula: bool = False

    @cached_property
    def limits(self) -> tuple[float, float] | None:
        """The least and the greatest value of a sum that states either. The other is infinite."""
        return (self.number("min", -inf), self.number("max", inf)) if self.attributes else None

    def limit_calls(self) -> list[tuple[str, float]]:
        """The functions that keep a total within its limits, each with its other argument."""
        ends = zip(("max", "min"), self.limits or (inf, inf), strict=True)
        return [(function, end) for function, end in ends if abs(end) != inf]

    @cached_property
    def extra_names(self) -> tuple[str, ...]:
        names = (extra.name for _, branch in self.branches() for extra in branch.extras)
        return tuple(dict.fromkeys(names))

    def expressions(self) -> Iterator[Expr]:
        for _, branch in self.branches():
            if isinstance(branch, Rule):
                yield branch.condition
            yield branch.result
            if name := branch.confidence_name:
                yield name
            yield from (extra.expr for extra in branch.extras)


def formula(name: str, expr: Expr, **places: Any) -> Decision:
    default = Branch("otherwise", expr, span=expr.span, name_span=places.get("name_span", NOWHERE))
    return Decision(name, Word("first"), (), default, formula=True, **places)


def map_expressions(node: Any, change: Callable[[Expr], Expr]) -> Any:
    """Return a declaration, or a part of one, with each whole expression changed."""
    changes: dict[str, object] = {}
    for name in ("condition", "result", "expr"):
        if hasattr(node, name):
            changes[name] = change(getattr(node, name))
    for name in ("members", "extras"):
        if hasattr(node, name):
            changes[name] = tuple(map_expressions(part, change) for part in getattr(node, name))
    if otherwise := getattr(node, "otherwise", None):
        changes["otherwise"] = map_expressions(otherwise, change)
    return replace(node, **changes) if changes else node


def expressions_of(node: Named) -> Iterable[Expr]:
    if isinstance(node, Decision):
        return node.expressions()
    return [node.expr] if isinstance(node, Let | Function) else []


def nodes_in(node: Named) -> Iterator[Expr]:
    """Yield every node of every expression of a definition."""
    return (part for expr in expressions_of(node) for part in walk(expr))


def full_name(group: Group | None, branch: Branch) -> str:
    """A rule's name as outcomes give it."""
    return f"{group.name}.{branch.name}" if group else branch.name


def weighs(decision: Decision, group: Group | None, branch: Branch) -> bool:
    """Whether a branch's confidence can affect the decision's value."""
    within = isinstance(branch, Rule) and (group or decision).strategy.weighted
    passed_on = group is not None and not group.has("confidence")
    return within or (passed_on and decision.strategy.weighted)


def is_locked(group: Group | None, branch: Branch) -> bool:
    return branch.has("locked") or (group is not None and group.has("locked"))


@_node
class ListExample(Node):
    items: tuple[Example, ...]


@_node
class RecordExample(Node):
    fields: tuple[Given, ...]


# A value in a `test` block. Only there does a Literal hold the missing value.
Example: TypeAlias = Literal | ListExample | RecordExample


def value_of(example: Example) -> Any:
    """Return it as a record would hold it: a scalar, a list or a dict."""
    if isinstance(example, ListExample):
        return [value_of(item) for item in example.items]
    if isinstance(example, RecordExample):
        return {given.name: value_of(given.value) for given in example.fields}
    return example.value


@_node
class Given(Named):
    value: Example


@_node
class Expectation(Named):
    value: Example
    rule: Name | None = None


@_node
class Test(Node):
    title: str
    givens: tuple[Given, ...]
    expectations: tuple[Expectation, ...]


@_node
class Version(Node):
    number: int


@_node
class Comment(Node):
    """`text` includes the `#`. The printer places a comment by its span."""

    text: str
    trailing: bool = field(default=False, compare=False)
    blank_after: bool = field(default=False, compare=False)


Declaration: TypeAlias = Version | Include | Inputs | Function | Let | Decision | Test


@_node
class File:
    declarations: tuple[Declaration, ...]
    comments: tuple[Comment, ...] = ()

    def definitions(self) -> Iterator[Input | Let | Decision]:
        """Yield the inputs, lets and decisions, which share one namespace, in file order."""
        for node in self.declarations:
            if isinstance(node, Inputs):
                yield from node.inputs
            elif isinstance(node, Let | Decision):
                yield node

    def functions(self) -> list[Function]:
        return [node for node in self.declarations if isinstance(node, Function)]

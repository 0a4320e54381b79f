"""What a FEEL expression is translated to: an expression of ours, or several, with its type."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeAlias

from ruleforge.importers.conditions import negate
from ruleforge.importers.decision_table import name_of
from ruleforge.importers.dmn.syntax import Refusal, unsupported
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames, short_name, spell_name
from ruleforge.language.tree import Expr
from ruleforge.language.types import Type, type_of


@dataclass(eq=False)
class Shape:
    """A type. Camunda's models declare few, so one may be open until a use settles it."""

    # A scalar type, the shape of a list's items, or a record's fields.
    _kind: Type | Shape | dict[str, Shape] | None = None
    _same: Shape | None = None
    # Reading a field that the record lacks adds it.
    grows: bool = False
    # The rest describes an input. `usual` is its type if no use tells.
    usual: Type = Type.TEXT
    values: tuple[tree.Value, ...] = ()
    flags: tuple[str, ...] = ()
    marks: tuple[tree.Value, ...] = ()
    comment: str = ""
    # Its name in rules, if that differs from the one in FEEL.
    name: str = ""
    # What keeps it from being imported, which matters only if it is read.
    fault: str = ""

    @property
    def root(self) -> Shape:
        shape = self
        while shape._same:
            shape = shape._same
        return shape

    @property
    def kind(self) -> Type | Shape | dict[str, Shape] | None:
        return self.root._kind

    @property
    def noun(self) -> str:
        kind = self.kind
        return kind.noun if isinstance(kind, Type) else "a list" if self.is_list else "a context"

    @property
    def is_list(self) -> bool:
        return isinstance(self.kind, Shape)

    def unify(self, other: Shape) -> Shape:
        """Make the two one type, and return it."""
        a, b = self.root, other.root
        if a is b:
            return a
        if a._kind is None or b._kind is None:
            unknown, known = (b, a) if b._kind is None else (a, b)
            if known.holds(unknown):
                raise unsupported("a value that holds itself")
            unknown._same = known
            return known
        if isinstance(a._kind, Shape) and isinstance(b._kind, Shape):
            a._kind.unify(b._kind)
        elif a._kind is not b._kind:
            raise unsupported(f"{b.noun} in place of {a.noun}")
        return a

    def holds(self, other: Shape) -> bool:
        kind = self.kind
        inner = kind.values() if isinstance(kind, dict) else [kind] * isinstance(kind, Shape)
        return self.root is other or any(isinstance(s, Shape) and s.holds(other) for s in inner)

    def usable(self) -> Shape:
        if self.fault:
            raise Refusal(self.fault)
        return self

    def item(self) -> Shape:
        kind = self.kind if self.is_list else Shape(Shape()).unify(self).kind
        assert isinstance(kind, Shape)
        return kind.usable()

    def member(self, name: str) -> Shape:
        root = self.root
        if root._kind is None:
            root._kind, root.grows = {}, True
        if not isinstance(root._kind, dict) or not (root.grows or name in root._kind):
            raise Refusal(f"{self.noun} has no entry {short_name(name)}")
        return root._kind.setdefault(name, Shape())


@dataclass(frozen=True)
class Term:
    expr: Expr
    shape: Shape
    nullable: bool = True
    # FEEL's `=` is never null, which takes more words here. Where it only matters whether a
    # condition is true, or whether it is false, these say so in fewer.
    if_true: Expr | None = None
    if_false: Expr | None = None
    # The exact negation, if it has a better form than `not`.
    opposite: Expr | None = None
    # Of a date and time, the time zone in which FEEL holds it, if that is known.
    zone: str = ""

    @property
    def holds(self) -> Expr:
        return self.if_true or self.expr

    @property
    def fails(self) -> Expr:
        return self.if_false or self.opposite or negate(self.expr)


@dataclass(frozen=True)
class Context:
    """A computed context, or a list of them as a list for each entry."""

    entries: Mapping[str, Value]
    is_list: bool = False
    # Whether it is null, if that can be told.
    is_null: Expr | None = None


@dataclass(frozen=True)
class Duration:
    amount: Expr
    # "days", "seconds" or "months". In "years", the amount is a call of `years_between`.
    unit: str


@dataclass(frozen=True)
class Affix:
    """The start or the end of a text, which rules can test but not compute."""

    text: Term
    # "starts_with" or "ends_with".
    test: str
    size: float


@dataclass(frozen=True)
class Function:
    parameters: Sequence[str]
    apply: Callable[[Sequence[Value]], Value]


Value: TypeAlias = Term | Context | Duration | Affix | Function


@dataclass(frozen=True)
class Scope:
    names: Mapping[str, Value] = field(default_factory=dict)
    # Gives the value of any other name, if there may be others.
    outer: Callable[[str], Value | None] = lambda _: None
    # What an enclosing condition has shown not to be null.
    present: tuple[Expr, ...] = ()

    def plus(self, names: Mapping[str, Value]) -> Scope:
        return replace(self, names={**self.names, **names})


def literal(value: tree.Value) -> Term:
    if value is None:
        return Term(tree.Missing(), Shape())
    return Term(tree.Literal(value), Shape(type_of(value)), False)


def is_null(value: Value) -> bool:
    return isinstance(value, Term) and isinstance(value.expr, tree.Missing)


def constant(value: Value) -> tree.Value:
    """Return the value of a literal, and None for anything else."""
    expr = value.expr if isinstance(value, Term) else None
    return expr.value if isinstance(expr, tree.Literal) else None


def term(value: Value, kind: Type | None = None) -> Term:
    """Return the value as one expression, of the type if one is given."""
    if isinstance(value, Affix):
        raise unsupported("a substring, unless it is compared with literal text of its length,")
    if not isinstance(value, Term):
        raise unsupported(f"this use of a {type(value).__name__.lower()}")
    if kind:
        Shape(kind).unify(value.shape)
    return value


def single(value: Value) -> Term:
    """As `term`, for anything but a record."""
    if isinstance((found := term(value)).shape.kind, dict):
        raise unsupported("this use of a context")
    return found


def call(function: str, gives: Type | Shape, *arguments: Term, total: bool = False) -> Term:
    """A `total` function is missing only if an argument is."""
    expr = tree.Call(tuple(argument.expr for argument in arguments), function)
    nullable = not total or any(argument.nullable for argument in arguments)
    return Term(expr, Shape(gives) if isinstance(gives, Type) else gives, nullable)


def identifier(name: str, default: str) -> str:
    """Return a name that needs no backticks, for what the model's users do not refer to."""
    return name if "." not in name and spell_name(name) == name else name_of(name) or default


def entries_of(value: Value) -> Context | None:
    """Return a context, a record or a list of either by entry, and None for other values."""
    if not isinstance(value, Term):
        return value if isinstance(value, Context) else None
    kind = value.shape.kind
    fields = kind.kind if isinstance(kind, Shape) else kind
    if not isinstance(fields, dict):
        return None
    return Context({name: member(value, name) for name in fields}, value.shape.is_list)


def reading(name: tree.Name, shape: Shape) -> Term:
    """Return the term for an input."""
    return Term(name, shape.usable(), "required" not in shape.flags)


def member(value: Term, name: str) -> Term:
    """Return a field of a record, or the list of that field for a list of records."""
    if value.shape.is_list:
        loop = Loop(value)
        return term(loop.collect(member(loop.item, name)))
    shape = value.shape.member(name)
    name = shape.name or name
    match value.expr:
        case tree.Name(holder):
            return reading(tree.Name(f"{holder}.{name}"), shape)
        case tree.Variable(variable, path):
            return Term(tree.Variable(variable, f"{path}.{name}" if path else name), shape.usable())
        case tree.Missing():
            return literal(None)
    raise unsupported(f"the entry {short_name(name)} of a computed value")


def leaves(value: Value) -> dict[tuple[str, ...], Term]:
    """Return the values within contexts by their paths. Any other value has the empty path."""
    if (context := entries_of(value)) is None:
        return {(): term(value)}
    inner = ((key, leaves(entry)) for key, entry in context.entries.items())
    return {(key, *path): leaf for key, found in inner for path, leaf in found.items()}


def assembled(found: Mapping[tuple[str, ...], Term], is_list: bool = False) -> Value:
    """Undo `leaves`."""
    if () in found:
        return found[()]
    groups: dict[str, dict[tuple[str, ...], Term]] = {}
    for (key, *rest), leaf in found.items():
        groups.setdefault(key, {})[tuple(rest)] = leaf
    return Context({key: assembled(group, is_list) for key, group in groups.items()}, is_list)


def combined(values: Sequence[Value], join: Callable[[list[Term]], Term], listed: bool) -> Value:
    """Return `join` of the values, entry by entry if they are contexts. It may give a list."""
    contexts = [entries_of(value) for value in values if not is_null(value)]
    is_plain = all(isinstance(v, Term) and not isinstance(v.shape.kind, dict) for v in values)
    if is_plain or not all(contexts):
        return join([single(value) for value in values])
    if len({context.is_list for context in contexts if context}) > 1:
        raise unsupported("a list in place of a context")
    tables = [context.entries if (context := entries_of(v)) else {} for v in values]
    entries = {
        key: combined([table.get(key) or literal(None) for table in tables], join, listed)
        for key in dict.fromkeys(key for table in tables for key in table)
    }
    return Context(entries, listed or any(context and context.is_list for context in contexts))


def common_shape(terms: Iterable[Term]) -> Shape:
    shape = Shape()
    for each in terms:
        shape = shape.unify(each.shape)
    return shape


def list_of(items: Sequence[Value]) -> Value:
    def join(terms: list[Term]) -> Term:
        return Term(tree.list_of(tuple(t.expr for t in terms)), Shape(common_shape(terms)), False)

    return combined(items, join, True)


class Loop:
    """Builds comprehensions over one list. The variable is named last, so that it hides nothing."""

    _numbers = count()

    def __init__(self, source: Value, name: str = "item") -> None:
        if isinstance(source, Context):
            raise unsupported("going through contexts that the model computes")
        self._source, self._name = term(source), identifier(name, "item")
        self._variable = f"\0{next(self._numbers)}"
        self.item = Term(tree.Variable(self._variable), self._source.shape.item())

    def collect(self, result: Value, condition: Expr | None = None) -> Value:
        def join(results: list[Term]) -> Term:
            expr = self.comprehension(results[0].expr, condition)
            return Term(expr, Shape(results[0].shape), self._source.nullable)

        return join([self.item]) if result is self.item else combined([result], join, True)

    def comprehension(self, result: Expr, condition: Expr | None = None) -> Expr:
        source = self._source.expr
        match source:
            case tree.Comprehension((whole,), name, (tree.Variable(same, ""), kept)):
                if name == same and not condition:  # A filter joins the loop that reads it.
                    source, condition = whole, _renamed(kept, name, self._variable)
        body = (result, condition) if condition else (result,)
        nodes = [node for part in body for node in tree.walk(part)]
        taken = [n.name.split(".")[0] for n in nodes if isinstance(n, tree.Name | tree.Variable)]
        taken += [node.variable for node in nodes if isinstance(node, tree.Comprehension)]
        name = UniqueNames(taken).fresh(self._name)
        return tree.Comprehension(
            (source,), name, tuple(_renamed(part, self._variable, name) for part in body)
        )


def _renamed(expr: Expr, old: str, new: str) -> Expr:
    def change(node: Expr) -> Expr:
        if isinstance(node, tree.Variable) and node.name == old:
            return replace(node, name=new)
        return node

    return tree.rewrite(expr, change)

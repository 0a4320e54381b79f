"""ZEN's values in terms of the inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import TypeAlias

from ruleforge.importers.zen import logic
from ruleforge.importers.zen.logic import FALSE, TRUE, both, either, is_true
from ruleforge.importers.zen.refusal import Failure, Refusal, inexpressible
from ruleforge.importers.zen.shapes import BOOL, LIST, OBJECT, PLAIN, Path, Shape
from ruleforge.language import tree
from ruleforge.language.tree import Expr
from ruleforge.language.types import type_of

# In a path, this stands for the items of a list of objects.
ITEMS = "[]"
# Stands for an input that has just been found, until the graph is run again with it.
_UNKNOWN = logic.call("coalesce", tree.Missing())


# For a loop's variable, a result and a test: the list of results, or with the flag its first item.
Across: TypeAlias = Callable[[str, Expr, Expr, bool], Expr]


class Digits(IntEnum):
    """How ZEN prints a number. Its decimals keep trailing zeros, so 1.5 * 2 is "3.0"."""

    UNKNOWN, SHORTEST, WHOLE = range(3)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Value:
    # True where ZEN computes it without an error. All else need only be right there.
    ok: Expr = TRUE
    # True where its key is in the object that holds it. None means wherever it is not null.
    keyed: Expr | None = None


@dataclass(frozen=True, eq=False)
class Term(_Value):
    """A value that is one expression, which is missing where ZEN has null."""

    expr: Expr
    shape: Shape
    nullable: bool = False
    # For a bool: plainer conditions that are true just where it is true, and where it is false.
    truth: tuple[Expr, Expr] | None = None
    # Of a number, or of the numbers in a list.
    digits: Digits = Digits.UNKNOWN
    # The path of the input that it merely repeats.
    echo: Path = ()
    zone: str = ""
    # A node may have set it to null, and whether that null is kept depends on the record.
    is_cleared: bool = False
    # It is a list whose order in ZEN is not known.
    is_unordered: bool = False
    # The loop that made this list.
    items: Items | None = None

    @property
    def present(self) -> Expr:
        return logic.given(self.expr) if self.nullable else TRUE

    @property
    def yes(self) -> Expr:
        return FALSE if is_null(self) else self.truth[0] if self.truth else self.expr

    @property
    def no(self) -> Expr:
        return FALSE if is_null(self) else self.truth[1] if self.truth else logic.negate(self.expr)

    @property
    def sure_kind(self) -> str:
        """Its kind if that is a plain one, and not just inferred from the use of an input."""
        is_sure = self.shape.kind in PLAIN and (self.shape.is_shown or not self.echo)
        return self.shape.kind if is_sure else ""

    @property
    def constant(self) -> tree.Value:
        return self.expr.value if isinstance(self.expr, tree.Literal) else None


@dataclass(frozen=True, eq=False)
class Object(_Value):
    """Its fields are all null where it is."""

    fields: dict[str, Value] = field(default_factory=dict)
    present: Expr = TRUE
    # The input objects that it passes on, whose other fields it has too.
    origins: tuple[Shape, ...] = ()
    # Its keys in ZEN's order, if that is known.
    order: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.size > logic.LARGEST:
            raise Refusal(f"an object has more than {logic.LARGEST:,} fields")

    @cached_property
    def size(self) -> int:
        inner = (v.item if isinstance(v, Items) else v for v in self.fields.values())
        return sum(value.size + 1 if isinstance(value, Object) else 1 for value in inner)


@dataclass(frozen=True, eq=False)
class Columns:
    """A list of objects as a list for each field. A loop's variable has the keys as members."""

    lists: dict[str, Term]
    across: Across | None = None
    # Each object that may be in the list, with its condition, if they are written out.
    rows: Sequence[tuple[Expr, dict[Path, Term]]] = ()


@dataclass(frozen=True, eq=False)
class Items(_Value):
    """The list `[item for variable in source if keep]`."""

    source: Expr | Columns
    variable: str
    item: Value
    keep: Expr = TRUE
    present: Expr = TRUE

    def listed(self, result: Expr) -> Expr:
        """Return the list of this for each item."""
        body: tuple[Expr, ...] = (result,) if is_true(self.keep) else (result, self.keep)
        source, whole = self.source, tree.Variable(self.variable)
        if isinstance(source, Columns):
            own = [n for e in body for n in tree.walk(e) if isinstance(n, tree.Variable)]
            own = [node for node in own if node.name == self.variable]
            keys = {node.member for node in own}
            if len(keys) > 1 or not source.lists:
                if not source.across:
                    raise inexpressible("reading several fields of each of these objects at once")
                return source.across(self.variable, result, self.keep, False)
            body = tuple(tree.rewrite(e, lambda n: whole if n in own else n) for e in body)
            source = source.lists[keys.pop() if keys else next(iter(source.lists))].expr
        return source if body == (whole,) else tree.Comprehension((source,), self.variable, body)


Value: TypeAlias = Term | Object | Items


def null() -> Term:
    return Term(tree.Missing(), Shape(), nullable=True)


def is_null(value: Value) -> bool:
    return isinstance(value, Term) and isinstance(value.expr, tree.Missing)


def literal(value: tree.Value) -> Term:
    return Term(tree.Literal(value), Shape(type_of(value).value))


def keyed(value: Value) -> Expr:
    return value.keyed or value.present


def sound(*values: Value) -> Expr:
    """Return the condition that each is computed, and is not null."""
    return both(*(part for value in values for part in (value.ok, value.present)))


def term(value: Value, kind: str = "") -> Term:
    if not isinstance(value, Term):
        raise inexpressible(f"this use of {'an object' if isinstance(value, Object) else 'a list'}")
    if value.sure_kind not in ("", kind) and kind in PLAIN:
        raise Failure(f"ZEN fails here, since {value.shape.noun} is used as {Shape(kind).noun}")
    if kind:
        value.shape.require(kind)
    return value


def condition(yes: Expr, no: Expr, ok: Expr, is_total: bool) -> Term:
    """Return a bool that is never null. `is_total` says that `yes` is false where `no` is true."""
    return Term(yes if is_total else logic.or_false(yes), Shape(BOOL), truth=(yes, no), ok=ok)


def read(shape: Shape, path: Path, variable: str = "", is_sure: bool = True) -> Value:
    """Return an input, or with `variable` a part of that loop's item."""
    name = ".".join(path)
    expr = tree.Variable(variable, name) if variable else tree.Name(name)
    is_sure = is_sure and shape.required
    if shape.kind == OBJECT:
        # A record among the items is not missing, though its fields may be.
        inner = is_sure or not path
        fields = {n: read(s, (*path, n), variable, inner) for n, s in shape.fields.items()}
        return Object(fields, TRUE if inner else logic.given(expr), (shape,))
    digits = Digits.WHOLE if shape.whole else Digits.SHORTEST
    return Term(expr, shape, not is_sure, digits=digits, echo=() if variable else path)


def member(value: Value, name: str) -> Value:
    found: Value = null()
    if isinstance(value, Object) and name in value.fields:
        found = value.fields[name]
    elif isinstance(value, Object):
        for origin in value.origins:
            found = Term(_UNKNOWN, origin.member(name), nullable=True)
    elif isinstance(value, Term) and not is_null(value) and value.shape.kind in ("", OBJECT):
        found = Term(_UNKNOWN, value.shape.member(name), nullable=True)
    return found if is_true(value.ok) else replace(found, ok=both(value.ok, found.ok))


def find(value: Value, path: Path) -> Value:
    """Return what is known to be at a path, without asking for a new input."""
    for name in path:
        value = value.fields.get(name, null()) if isinstance(value, Object) else null()
    return value


def assign(target: Object, path: Path, value: Value, where: Expr = TRUE) -> Object:
    name, rest = path[0], path[1:]
    if name in ("", ITEMS):
        raise Refusal("a part of this name is empty")
    if rest:
        inner = target.fields.get(name, Object())
        if not isinstance(inner, Object):
            return target  # ZEN leaves a value that is in the way.
        value = assign(inner, rest, value, where)
    fields = target.fields | {name: replace(value, keyed=where, ok=TRUE)}
    known = target.order if target.fields else ()
    order = None if known is None else tuple(dict.fromkeys((*known, name)))
    return replace(target, fields=fields, present=TRUE, order=order)


def leaves(value: Value, path: Path = ()) -> dict[Path, Term]:
    """Return the terms by path. A list of objects gives a list for each field."""
    is_new = (
        isinstance(value, Term) and value.shape.kind == LIST and not (path and value.echo == path)
    )
    if is_new and isinstance(value, Term) and value.shape.item.kind == OBJECT:
        value = Items(value.expr, "item", read(value.shape.item, (), "item"), present=value.present)
    if isinstance(value, Term):
        return {path: value}
    if isinstance(value, Object):
        parts = (leaves(part, (*path, name)) for name, part in value.fields.items())
        return {key: leaf for part in parts for key, leaf in part.items()}
    found, nullable = {}, not is_true(value.present)
    for key, leaf in leaves(value.item, (*path, ITEMS)).items():
        found[key] = Term(
            value.listed(leaf.expr), Shape(LIST, leaf.shape), nullable, digits=leaf.digits
        )
    return found


def from_leaves(terms: dict[Path, Term]) -> Value:
    """Undo `leaves`."""
    groups: dict[str, dict[Path, Term]] = {}
    for path, leaf in terms.items():
        if path:
            groups.setdefault(path[0], {})[path[1:]] = leaf
    if () in terms and not groups:
        return terms[()]
    if (() in terms and not is_null(terms[()])) or (ITEMS in groups and len(groups) > 1):
        raise Refusal("an object is mixed with another value, and rules have one type for each")
    if ITEMS in groups:
        return from_columns(groups[ITEMS])
    fields = {name: from_leaves(group) for name, group in groups.items()}
    return Object(fields, either(*map(keyed, fields.values())))


def present_where(value: Value, present: Expr = TRUE) -> Value:
    return replace(value, present=present) if isinstance(value, Object) else value


def from_columns(
    lists: dict[Path, Term],
    across: Across | None = None,
    rows: Sequence[tuple[Expr, dict[Path, Term]]] = (),
) -> Items:
    cells = {
        path: Term(
            tree.Variable("each", ".".join(path)), column.shape.item, True, digits=column.digits
        )
        for path, column in lists.items()
    }
    source = Columns({".".join(path): column for path, column in lists.items()}, across, rows)
    item = present_where(from_leaves(cells))
    return Items(source, "each", item, present=next((c.present for c in lists.values()), TRUE))


def column(table: dict[Path, Term], path: Path) -> Term:
    """Return one of the `leaves` of a value. For a field that a list lacks, it is all null."""
    if path in table or ITEMS not in path:
        return table.get(path) or null()
    start = path[: path.index(ITEMS)]
    other = next((leaf for key, leaf in table.items() if key[: len(start)] == start), null())
    if is_null(other) or other.expr == tree.ListExpr(()):
        return replace(other, shape=Shape("" if is_null(other) else LIST), digits=Digits.WHOLE)
    other.shape.require(LIST)
    expr = tree.Comprehension((other.expr,), "each", (tree.Missing(),))
    return Term(expr, Shape(LIST), other.nullable)


def for_row(expr: Expr, variable: str, cells: dict[Path, Term]) -> Expr:
    """Return the expression with the fields of a loop's variable taken from one row."""
    known = {".".join(path): cell.expr for path, cell in cells.items()}

    def change(node: Expr) -> Expr:
        if isinstance(node, tree.Variable) and node.name == variable:
            return known.get(node.member, tree.Missing())
        return node

    return tree.rewrite(expr, change)


def over_rows(rows: Sequence[tuple[Expr, dict[Path, Term]]]) -> Across:
    """Return the way to go through rows that are written out, each with its condition."""

    def across(variable: str, result: Expr, keep: Expr, only_first: bool) -> Expr:
        if len(rows) * logic.size(result, keep) > logic.LARGEST:
            raise Refusal("written out for each row, this grows too large")
        tests = [both(test, for_row(keep, variable, cells)) for test, cells in rows]
        results = [for_row(result, variable, cells) for _, cells in rows]
        if only_first:
            return logic.cases(list(zip(tests, results, strict=True)), tree.Missing())
        if all(map(is_true, tests)):
            return tree.list_of(tuple(results))
        numbers = tuple(tree.Literal(float(number + 1)) for number in range(len(rows)))
        places = [tree.Compare((tree.Variable(variable), n), ("=",)) for n in numbers[:-1]]
        body = (list(zip(places, parts, strict=False)) for parts in (results, tests))
        chains = (
            logic.cases(b, last) if b else last
            for b, last in zip(body, (results[-1], tests[-1]), strict=True)
        )
        return tree.Comprehension((tree.ListOf(numbers),), variable, tuple(chains))

    return across

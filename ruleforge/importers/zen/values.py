"""ZEN's values in terms of the inputs, and how they are chosen among and merged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TypeAlias

from ruleforge.importers.zen import logic
from ruleforge.importers.zen.logic import FALSE, TRUE, both, either, is_false, is_true
from ruleforge.importers.zen.refusal import Refusal, TypeFailure, inexpressible
from ruleforge.importers.zen.shapes import BOOL, LIST, OBJECT, PLAIN, Path, Shape
from ruleforge.language import tree
from ruleforge.language.tree import Expr
from ruleforge.language.types import type_of

# In a path, this stands for the items of a list of objects.
ITEMS = "[]"
# Stands for an input that has just been found, until the graph is run again with it.
_UNKNOWN = logic.call("coalesce", tree.Missing())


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


@dataclass(frozen=True, eq=False)
class Columns:
    """A list of objects as a list for each field. A loop's variable has the keys as members."""

    lists: dict[str, Term]
    # Returns the list of a result for the items that pass a test, where those read several keys.
    across: Callable[[str, Expr, Expr], Expr] | None = None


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
        body = (result,) if is_true(self.keep) else (result, self.keep)
        source, whole = self.source, tree.Variable(self.variable)
        if isinstance(source, Columns):
            own = [n for e in body for n in tree.walk(e) if isinstance(n, tree.Variable)]
            own = [node for node in own if node.name == self.variable]
            keys = {node.member for node in own}
            if len(keys) > 1 or not source.lists:
                if not source.across:
                    raise inexpressible("reading several fields of each of these objects at once")
                return source.across(self.variable, result, self.keep)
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
        raise TypeFailure(f"ZEN fails here, since {value.shape.noun} is used as {Shape(kind).noun}")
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


def assign(target: Object, path: Path, value: Value) -> Object:
    name, rest = path[0], path[1:]
    if rest:
        inner = target.fields.get(name, Object())
        if not isinstance(inner, Object):
            return target  # ZEN leaves a value that is in the way.
        value = assign(inner, rest, value)
    fields = target.fields | {name: replace(value, keyed=TRUE, ok=TRUE)}
    return replace(target, fields=fields, present=TRUE)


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


def from_columns(
    lists: dict[Path, Term], across: Callable[[str, Expr, Expr], Expr] | None = None
) -> Items:
    cells = {
        path: Term(
            tree.Variable("each", ".".join(path)), column.shape.item, True, digits=column.digits
        )
        for path, column in lists.items()
    }
    source = Columns({".".join(path): column for path, column in lists.items()}, across)
    item = replace(item, present=TRUE) if isinstance(item := from_leaves(cells), Object) else item
    return Items(source, "each", item, present=next((c.present for c in lists.values()), TRUE))


def select(branches: Sequence[tuple[Expr, Value]], default: Value, apart: bool = False) -> Value:
    """Return the value of the first true condition. `apart` says that just one case holds.

    With `apart` the default is a last branch, which the caller lists too, or else null.
    """
    live = []
    for test, value in branches:
        if is_true(test):
            default = value
            break
        live += [] if is_false(test) else [(test, value)]
    values = [value for _, value in live] + [default]
    if all(value is default for value in values):
        return default
    tests = [test for test, _ in live]
    key = None
    if any(value.keyed for value in values):
        key = _pick(tests, [keyed(value) for value in values])
    if any(isinstance(value, Items) for value in values):
        return replace(_select_items(tests, values, apart), keyed=key)
    if any(isinstance(value, Object) for value in values):
        return replace(_select_objects(tests, values, apart), keyed=key)
    return replace(_select_terms(tests, [term(value) for value in values], apart), keyed=key)


def _pick(tests: list[Expr], results: list[Expr]) -> Expr:
    if all(logic.same(result, results[-1]) for result in results):
        return results[-1]
    if is_false(results[-1]) and all(map(is_true, results[:-1])):
        return either(*tests)
    return logic.cases(list(zip(tests, results, strict=False)), results[-1])


def _select_terms(tests: list[Expr], terms: list[Term], apart: bool) -> Term:
    given = [leaf for leaf in terms if not is_null(leaf)]
    if not given:
        return null()
    for leaf in given[1:]:
        given[0].shape.unify(leaf.shape)
        if leaf.zone != given[0].zone:
            raise inexpressible("a choice among time zones")
    pairs, last = list(zip(tests, (leaf.expr for leaf in terms), strict=False)), terms[-1].expr
    if apart and len(given) < len(terms):
        pairs, last = [p for p in pairs if not isinstance(p[1], tree.Missing)], tree.Missing()
    while pairs and logic.same(pairs[-1][1], last):
        pairs.pop()
    return Term(
        logic.cases(pairs, last) if pairs else last,
        given[0].shape,
        any(leaf.nullable for leaf in terms),
        digits=min(leaf.digits for leaf in given),
        echo=given[0].echo if len({leaf.echo for leaf in given}) == 1 else (),
        zone=given[0].zone,
    )


def _select_objects(tests: list[Expr], values: list[Value], apart: bool) -> Object:
    for value in values:
        if isinstance(value, Term) and not is_null(value):
            value.shape.require(OBJECT)
    objects = [value for value in values if isinstance(value, Object)]
    fields = {}
    for name in dict.fromkeys(name for value in objects for name in value.fields):
        parts = [find(value, (name,)) for value in values]
        fields[name] = select(list(zip(tests, parts, strict=False)), parts[-1], apart)
    origins = tuple(dict.fromkeys(origin for value in objects for origin in value.origins))
    return Object(fields, _pick(tests, [value.present for value in values]), origins)


def _select_items(tests: list[Expr], values: list[Value], apart: bool) -> Value:
    tables = [leaves(replace(v, echo=()) if isinstance(v, Term) else v) for v in values]
    columns = {}
    for path in dict.fromkeys(path for table in tables for path in table if path):
        parts = [column(table, path) for table in tables]
        columns[path] = _select_terms(tests, parts, apart)
    return from_leaves(columns)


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


def coalesce(first: Value, second: Value) -> Value:
    if is_true(first.present) or is_null(second):
        return first
    if is_null(first):
        return second
    if isinstance(first, Object) and isinstance(second, Object) and not second.fields:
        return replace(first, present=second.present)
    if not (isinstance(first, Term) and isinstance(second, Term)):
        return select([(first.present, first)], second)
    chosen = _select_terms([TRUE], [first, second], False)
    expr = logic.flat_call("coalesce", first.expr, second.expr)
    return replace(chosen, expr=expr, nullable=second.nullable)


def merge(old: Value, new: Value) -> Value:
    """Return ZEN's deep merge, in which a null deletes the old value and an absent key keeps it."""
    if old is new:
        return new
    if isinstance(old, Object) and isinstance(new, Object):
        fields = dict(old.fields)
        for name, value in new.fields.items():
            fields[name] = merge(fields.get(name, null()), value)
        origins = tuple(dict.fromkeys(old.origins + new.origins))
        merged = Object(fields, either(old.present, new.present), origins)
        if not new.keyed or is_true(new.present):
            return merged
        result = select([(new.present, merged), (new.keyed, null())], old)
    elif is_null(old) or is_true(keyed(new)):
        result = new
    else:
        result = select([(new.keyed, new)], old) if new.keyed else coalesce(new, old)
    key = None
    if old.keyed and not is_true(keyed(new)) and not is_true(old.present):  # An old null stays.
        key = _pick([keyed(new)], [result.present, old.keyed])
    return result if result.keyed is key else replace(result, keyed=key)

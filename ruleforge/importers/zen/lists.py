"""ZEN's functions that go through a list with a closure."""

from collections.abc import Callable
from dataclasses import replace

from ruleforge.importers.zen.logic import TRUE, both, call, either, given, is_true
from ruleforge.importers.zen.refusal import Failure, inexpressible
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.shapes import BOOL, LIST, NUMBER, Path, Shape, is_plural
from ruleforge.importers.zen.values import (
    Columns,
    Digits,
    Items,
    Term,
    Value,
    column,
    condition,
    for_row,
    from_columns,
    from_leaves,
    is_null,
    leaves,
    null,
    over_rows,
    present_where,
    read,
    sound,
    term,
)
from ruleforge.language import tree
from ruleforge.language.tree import Expr

FUNCTIONS = ("map", "filter", "count", "some", "all", "none", "one")


def enter(scope: Scope, value: Value, alias: str = "") -> tuple[Items, Scope]:
    """Return a list as a loop, and the scope within that."""
    if isinstance(value, Items):
        if value.variable in scope.loops or value.variable in scope.run.words:
            raise inexpressible("this loop within another over computed objects")
        return value, replace(scope, loops={**scope.loops, value.variable: None})
    if is_null(value):
        raise Failure("ZEN fails here, since the list is always null")
    value = term(value, LIST)
    name = value.echo[-1] if value.echo else ""
    is_regular = is_plural(name) and not name.endswith(("ies", "ses"))
    variable = scope.variable(alias or (name[:-1] if is_regular else "item"))
    item = null() if value.expr == tree.ListExpr(()) else read(value.shape.item, (), variable)
    if isinstance(item, Term):
        is_literal = isinstance(value.expr, tree.ListOf)
        digits = item.digits if value.echo else value.digits
        item = replace(item, nullable=item.nullable and not is_literal, digits=digits)
    items = Items(value.expr, variable, item, present=value.present, ok=value.ok)
    return items, replace(scope, loops={**scope.loops, variable: value.shape.item})


def mapped(items: Items, result: Value) -> Value:
    """Return the list of a result for each item."""
    ok = both(sound(items), _for_all(items, result.ok))
    if isinstance(result, Term):
        expr, loop = items.listed(result.expr), replace(items, item=result, present=TRUE)
        return Term(expr, Shape(LIST, result.shape), digits=result.digits, items=loop, ok=ok)
    return replace(items, item=replace(result, ok=TRUE), present=TRUE, ok=ok, keyed=None)


def first(items: Items) -> Value | None:
    """Return the first of the rows that a table collects, or of a list that is written out."""
    if not (isinstance(items.source, Columns) and (across := items.source.across)):
        return None
    if not is_true(items.present):
        return None

    def pick(expr: Expr) -> Expr:
        return across(items.variable, expr, items.keep, True)

    parts = leaves(items.item).items()
    found = {
        p: replace(t, expr=pick(t.expr), nullable=True, truth=None, keyed=None, items=None)
        for p, t in parts
    }
    return replace(present_where(from_leaves(found), given(pick(TRUE))), ok=items.ok)


def joined(scope: Scope, parts: list[Value]) -> Value | None:
    """Return lists joined into one, if a table collects some and the others are written out."""
    found = [_rows(part) for part in parts]
    rows = [row for part in found for row in part or ()]
    if None in found or all(is_true(test) for test, _ in rows):
        return None
    paths = dict.fromkeys(path for _, cells in rows for path in cells)
    if () in paths and len(paths) > 1:
        raise inexpressible("a list of both objects and other values")
    across, variable, lists = over_rows(rows), scope.variable("row"), {}
    for path in paths:
        cells, shape = [column(cells, path) for _, cells in rows], Shape(LIST)
        for cell in cells:
            shape.item.unify(cell.shape)
        expr = across(variable, tree.Variable(variable, ".".join(path)), TRUE, False)
        lists[path] = Term(expr, shape, digits=min(cell.digits for cell in cells))
    whole = lists[()] if () in paths else from_columns(lists, across, rows)
    return replace(whole, ok=both(*(part.ok for part in parts)))


def _rows(value: Value) -> list[tuple[Expr, dict[Path, Term]]] | None:
    """Return each item that may be in a list, with its condition, or None if they are unknown."""
    if isinstance(value, Term) and isinstance(value.expr, tree.ListOf):
        shape, digits = value.shape.item, value.digits
        return [(TRUE, {(): Term(item, shape, digits=digits)}) for item in value.expr.items]
    items = value.items if isinstance(value, Term) else value
    if not (isinstance(items, Items) and isinstance(items.source, Columns) and items.source.rows):
        return None
    name, parts = items.variable, leaves(items.item).items()
    return [
        (
            both(test, for_row(items.keep, name, cells)),
            {path: replace(leaf, expr=for_row(leaf.expr, name, cells)) for path, leaf in parts},
        )
        for test, cells in items.source.rows
    ]


def _for_all(items: Items, test: Expr) -> Expr:
    return test if is_true(test) else call("all", items.listed(test))


def apply(
    scope: Scope, name: str, value: Value, alias: str, closure: Callable[[Scope], Value]
) -> Value:
    items, inner = enter(scope, value, alias)
    result = closure(replace(inner, names={**scope.names, alias or "#": items.item}))
    if not scope.forgives:
        result = replace(result, ok=TRUE)
    is_unordered = isinstance(value, Term) and value.is_unordered
    if name == "map":
        found = mapped(items, result)
        return replace(term(found), is_unordered=True) if is_unordered else found
    test = term(result, BOOL)
    safe = sound(test) if scope.forgives else TRUE
    ok = both(sound(items), _for_all(items, safe))
    if name == "filter":
        kept = replace(items, keep=both(items.keep, test.yes), present=TRUE, ok=ok, keyed=None)
        if isinstance(value, Term):
            expr = kept.listed(tree.Variable(items.variable))
            return Term(expr, value.shape, digits=value.digits, is_unordered=is_unordered, ok=ok)
        return kept
    if name in ("count", "one"):
        count = call("count", items.listed(test.yes))
        if name == "one":
            return Term(tree.Compare((count, tree.Literal(1.0)), ("=",)), Shape(BOOL), ok=ok)
        return Term(count, Shape(NUMBER), digits=Digits.WHOLE, ok=ok)
    # These stop at the first item that settles them, so an error in a later one does not count.
    stop, go_on = (test.no, test.yes) if name == "all" else (test.yes, test.no)
    stops, ends = call("any", items.listed(stop)), call("all", items.listed(go_on))
    if not is_true(safe):
        _require(inner, safe)
        ok = both(sound(items), either(stops, _for_all(items, safe)))
    if name != "all" and test.expr is not test.yes:  # Unlike `any`, this ignores a missing item.
        count = call("count", items.listed(stop))
        stops, ends = (tree.Compare((count, tree.Literal(0.0)), (sign,)) for sign in ">=")
    yes, no = (stops, ends) if name == "some" else (ends, stops)
    return condition(yes, no, ok, name != "all" or test.expr is test.yes)


def _require(scope: Scope, safe: Expr) -> None:
    """Make the fields required that the condition asks for, since the order of items is unknown."""
    for part in tree.conjuncts(safe):
        match part:
            case tree.IsMissing((tree.Variable(name, member),), True) if member:
                if (shape := scope.loops.get(name)) and member.partition(".")[0] in shape.fields:
                    for key in member.split("."):
                        shape = shape.member(key)
                        shape.required = True
                    continue
        scope.run.warn("ZEN fails at a null item of a list, where the rules look further")

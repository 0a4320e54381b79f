"""Chooses among values by conditions, and merges them as ZEN does."""

from collections.abc import Sequence
from dataclasses import replace

from ruleforge.importers.zen import logic
from ruleforge.importers.zen.logic import TRUE, either, is_false, is_true
from ruleforge.importers.zen.refusal import inexpressible
from ruleforge.importers.zen.shapes import OBJECT, TIMESTAMP
from ruleforge.importers.zen.values import (
    Items,
    Object,
    Term,
    Value,
    column,
    find,
    from_leaves,
    is_null,
    keyed,
    leaves,
    literal,
    null,
    term,
)
from ruleforge.language import tree
from ruleforge.language.times import parse_timestamp
from ruleforge.language.tree import Expr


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


def _dated(terms: list[Term]) -> list[Term]:
    """Return the terms with a date's text as an instant, if another of them is read as one."""
    if all(leaf.shape.kind != TIMESTAMP for leaf in terms):
        return terms
    instants = (isinstance(t.constant, str) and parse_timestamp(t.constant) for t in terms)
    return [literal(at) if at else leaf for leaf, at in zip(terms, instants, strict=True)]


def _select_terms(tests: list[Expr], terms: list[Term], apart: bool) -> Term:
    terms = _dated(terms)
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
        is_unordered=any(leaf.is_unordered for leaf in terms),
        is_cleared=any(leaf.is_cleared for leaf in terms),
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


def coalesce(first: Value, second: Value) -> Value:
    if is_true(first.present) or is_null(second):
        return first
    if is_null(first):
        return second
    if isinstance(first, Object) and isinstance(second, Object) and not second.fields:
        return replace(first, present=second.present)
    if not (isinstance(first, Term) and isinstance(second, Term)):
        return select([(first.present, first)], second)
    first, second = _dated([first, second])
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
    if isinstance(result, Term) and new.keyed and not is_true(new.present):
        result = replace(result, is_cleared=True)
    key = None
    if old.keyed and not is_true(keyed(new)) and not is_true(old.present):  # An old null stays.
        key = _pick([keyed(new)], [result.present, old.keyed])
    return result if result.keyed is key else replace(result, keyed=key)

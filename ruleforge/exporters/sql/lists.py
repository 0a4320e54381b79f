"""The language's lists in SQL.

A list whose items the rules themselves spell out also has `Items`, which every dialect can read
one by one. Any other list needs the database's arrays.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ruleforge.errors import ExportError
from ruleforge.exporters.sql import arithmetic, arrays, loops
from ruleforge.exporters.sql.builder import NULL, Items, Term
from ruleforge.language import tree
from ruleforge.language.types import ListType, ValueType

if TYPE_CHECKING:
    from ruleforge.exporters.sql.expressions import Translator

Entries = Sequence[tuple[Term, Term]]

# How often the bodies of loops may be written out, in a dialect without arrays.
_MOST_UNROLLED = 1000


def item_type(translator: Translator, node: tree.Expr) -> ValueType:
    kind = translator.program.type_of(node)
    assert isinstance(kind, ListType)
    return kind.item


def of(
    translator: Translator, entries: Entries, kind: ValueType, known: Term, node: tree.Node
) -> Term:
    """Return the list of the values whose tests are true. It is NULL unless `known`."""
    sql = translator.sql
    held = [(there, translator.as_item(value, node)) for there, value in entries]
    array = sql.only_if(known, arrays.joined(sql, held, kind))
    return replace(array, items=Items(entries, known))


def choice(translator: Translator, branches: Entries, default: Term) -> Term:
    """Return the list of the first test that is true."""
    sql, options = translator.sql, [*(option for _, option in branches), default]
    chosen, spelt = sql.case(branches, default), [o.items for o in options if o.items]
    if sql.dialect.has_arrays or len(spelt) < len(options) or not branches:
        return chosen
    places = [Term(str(place)) for place in range(len(options))]
    tests = (test for test, _ in branches)
    place = sql.column(sql.case(zip(tests, places, strict=False), places[-1]), "choice")
    picks = [(sql.compare(place, "=", n), items) for n, items in zip(places, spelt, strict=True)]
    entries = [(sql.all(pick, there), v) for pick, items in picks for there, v in items.entries]
    known = sql.shared(sql.any(*(sql.all(pick, items.known) for pick, items in picks)), "known")
    return replace(chosen, items=Items(entries, known))


def comprehension(translator: Translator, node: tree.Comprehension, source: Term) -> Term:
    sql, gives = translator.sql, item_type(translator, node)
    if sql.dialect.has_arrays:
        takes = item_type(translator, node.operands[0])

        def body(item: Term) -> tuple[Term, Term | None]:
            result, test = translator.body(node, arrays.fetched(sql, item, takes))
            return arrays.stored(sql, translator.as_item(result, node), gives), test

        return loops.each(sql, source, node.variable, body)
    if not source.items:
        raise _needs_arrays(translator, node, "a loop over")
    entries = []
    for there, item in source.items.entries:
        translator.unrolled += 1
        if translator.unrolled > _MOST_UNROLLED:
            raise translator.refuse(node, f"loops over more than {_MOST_UNROLLED:,} items in all")
        result, test = translator.body(node, item)
        entries.append((sql.shared(sql.all(there, test or sql.true)), sql.shared(result)))
    return of(translator, entries, gives, source.items.known, node)


def _needs_arrays(translator: Translator, node: tree.Node, use: str) -> ExportError:
    return translator.refuse(node, f"{use} a list that a rule gives", "it has no arrays")


def member(translator: Translator, node: tree.In, value: Term, listed: Term) -> Term:
    sql = translator.sql
    if isinstance(translator.program.resolve(node.operands[1]), tree.ListOf) and listed.items:
        return translator.among(value, [item for _, item in listed.items.entries])
    if listed.items:
        value = sql.shared(value)
        hits = [(there, sql.compare(value, "=", item)) for there, item in listed.items.entries]
        return sql.only_if(listed.items.known, _any(translator, hits))
    if not sql.dialect.has_arrays:
        raise _needs_arrays(translator, node, "`in`")
    if value.exact:  # An array holds only doubles, so none of its items is a rounded number.
        value = sql.shared(value)
        value = sql.case([(sql.is_rounded(value), sql.fill("NaN"))], replace(value, exact=None))
    return sql.fill("in list", value, listed)


def call(translator: Translator, node: tree.Call, listed: Term) -> Term:
    sql = translator.sql
    if listed.items:
        entries, known = listed.items.entries, listed.items.known
        if entries or node.function not in ("min", "max"):
            return sql.only_if(known, FUNCTIONS[node.function](translator, entries))
        return arrays.null(sql, translator.program.type_of(node))
    if not sql.dialect.has_arrays:
        raise _needs_arrays(translator, node, f"`{node.function}` of")
    if node.function == "sum":
        return arithmetic.total_of_array(sql, translator.number(0.0), listed)
    return sql.fill(f"{node.function} of list", sql.shared(listed, f"{node.function} items"))


def _any(translator: Translator, entries: Entries) -> Term:
    sql = translator.sql
    return sql.any(*(sql.only_if(there, truth, sql.false) for there, truth in entries))


def _all(translator: Translator, entries: Entries) -> Term:
    sql = translator.sql
    return sql.all(*(sql.only_if(there, truth, sql.true) for there, truth in entries))


def _length(translator: Translator, entries: Entries) -> Term:
    sql, number = translator.sql, translator.number
    tests = [there for there, _ in entries if there != sql.true]
    sure = [number(float(len(entries) - len(tests)))] * (len(entries) > len(tests) or not tests)
    return sql.add([*sure, *(sql.case([(test, number(1.0))], number(0.0)) for test in tests)])


def _count(translator: Translator, entries: Entries) -> Term:
    return _length(translator, [(translator.sql.all(*entry), NULL) for entry in entries])


def _sum(translator: Translator, entries: Entries) -> Term:
    zero = translator.number(0.0)
    return arithmetic.total(translator.sql, zero, entries) if entries else zero


def _extreme(function: str) -> Callable[[Translator, Entries], Term]:
    def extreme(translator: Translator, entries: Entries) -> Term:
        sql = translator.sql
        first = sql.column(sql.case(entries), "first")  # It stands in for those that are absent.
        return translator.extreme(function, [sql.only_if(*entry, first) for entry in entries])

    return extreme


# Of a list that has `Items`. An array has a template for each but `sum`.
FUNCTIONS: dict[str, Callable[[Translator, Entries], Term]] = {
    "any": _any,
    "all": _all,
    "count": _count,
    "length": _length,
    "sum": _sum,
    "min": _extreme("min"),
    "max": _extreme("max"),
}

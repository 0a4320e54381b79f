"""Loops over arrays: a lambda in DuckDB and Spark, and a subquery in PostgreSQL."""

from collections.abc import Callable
from dataclasses import replace

from ruleforge.exporters.sql.builder import BREAK, Builder, Loop, Term, indent, over

# Takes the item. Gives the result, and the test for keeping it or None.
Body = Callable[[Term], tuple[Term, Term | None]]


def each(sql: Builder, source: Term, label: str, body: Body, json: bool = False) -> Term:
    """Return the array of the results, which is NULL where the source is.

    With `json`, the source is a JSON array of PostgreSQL's.
    """
    source = sql.operand(source if sql.dialect.has_lambdas else sql.shared(source, "list"))
    with sql.loop(label) as loop:
        result, test = body(Term(loop.variable, reads=frozenset({loop.variable})))
    if not sql.dialect.has_lambdas:
        return _subquery(loop, source, result, test, json)
    for function, term in (("FILTER", test), ("TRANSFORM", result)):
        if term and (function, term.text) != ("TRANSFORM", loop.variable):
            source = _applied(sql, function, source, loop.variable, _with_locals(sql, loop, term))
    return replace(source, reads=source.reads - loop.names, items=None)


def _applied(sql: Builder, function: str, array: Term, name: str, term: Term) -> Term:
    head = f"{name} ->"
    if sql.dialect.name == "duckdb":
        function, head = f"LIST_{function}", f"LAMBDA {name}:"
    space = BREAK if BREAK in term.text or len(array.text + term.text) > 60 else " "
    return over([array, term], f"{function}({array.text}, {head}{indent(space + term.text)})")


def _with_locals(sql: Builder, loop: Loop, term: Term) -> Term:
    """Bind each local that the term needs, as the one item of an array."""
    is_duckdb = sql.dialect.name == "duckdb"
    for name, value in reversed(loop.needed([term]).items()):
        array = over([value], f"[{value.text}]" if is_duckdb else f"ARRAY({value.text})")
        term = _applied(sql, "TRANSFORM", array, name, term)
        term = replace(term, text=f"{term.text}[{int(is_duckdb)}]")
    return term


def _subquery(loop: Loop, source: Term, result: Term, test: Term | None, json: bool) -> Term:
    name, terms = loop.variable, [result, *filter(None, [test])]
    needed, unpack = loop.needed(terms), "JSONB_ARRAY_ELEMENTS" if json else "UNNEST"
    lines = [
        f"CASE WHEN {source.text} IS NOT NULL THEN ARRAY(",
        f"SELECT {result.text}",
        f"FROM {unpack}({source.text}) WITH ORDINALITY AS {name}_row({name}, place)",
        *(
            f"CROSS JOIN LATERAL (SELECT {value.text} AS {local} OFFSET 0) AS {local}_row"
            for local, value in needed.items()
        ),
        *([f"WHERE {test.text}"] if test else []),
        f"ORDER BY {name}_row.place) END",
    ]
    whole = over([source, *terms, *needed.values()], indent(BREAK.join(lines)))
    return replace(whole, reads=whole.reads - loop.names)

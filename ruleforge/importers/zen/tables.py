"""Evaluates a decision table. A row in which any cell fails is skipped."""

from dataclasses import dataclass, replace
from typing import Any

from ruleforge.importers.decision_table import DecisionTable, Row, name_of
from ruleforge.importers.zen import logic, values
from ruleforge.importers.zen.choices import select
from ruleforge.importers.zen.expressions import compute
from ruleforge.importers.zen.functions import array
from ruleforge.importers.zen.graph import get, objects
from ruleforge.importers.zen.logic import TRUE, both, is_true
from ruleforge.importers.zen.refusal import Refusal, at, inexpressible, quoted
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.shapes import BOOL, LIST, Path, Shape
from ruleforge.importers.zen.syntax import parse_test
from ruleforge.importers.zen.values import ITEMS, Object, Term, Value, for_row, is_null, null, term
from ruleforge.language import tree
from ruleforge.language.tree import Expr

_MATCHED = ("", "matched")


@dataclass(frozen=True)
class _Row:
    test: Expr
    result: Object
    cells: dict[Path, Term]
    label: str = ""
    comment: str = ""


def dotted(path: Path) -> str:
    return ".".join(part for part in path if part != ITEMS)


def hit_policy(content: dict[str, Any]) -> str:
    policy = get(content, "hitPolicy", str) or "first"
    if policy not in ("first", "collect"):
        raise Refusal(f"the hit policy {quoted(policy)} is unknown")
    return policy


def run(content: dict[str, Any], scope: Scope, path: Path, old: Value) -> Value:
    """Return what the table gives. That will be put at `path`, and merged into `old`."""
    policy, names = hit_policy(content), [get(c, "field", str) for c in objects(content, "outputs")]
    listed = [_path(name) for name in names if name.endswith(ITEMS) and policy == "first"]
    rows = _rows(content, replace(scope, forgives=True), bool(listed))
    if policy == "collect":
        return _collect_in_loop(rows, scope) if scope.loops else _collect(rows, scope, path)
    if listed:
        return _first_with_lists(rows, scope, path, listed)
    if not scope.loops:
        return _first(rows, scope, path, old)
    return select([(row.test, row.result) for row in rows], null())


def _path(field: str) -> Path:
    return tuple(field.removesuffix(ITEMS).split("."))


def _first_with_lists(rows: list[_Row], scope: Scope, path: Path, listed: list[Path]) -> Value:
    """Return the first match, but with the cells of all matches in each column named `x[]`."""
    if scope.loops:
        raise inexpressible("a [] column in a loop")
    if any(c[: len(p)] == p and c != p for row in rows for c in row.cells for p in listed):
        raise inexpressible("a [] column of objects")
    firsts = [replace(r, cells={c: v for c, v in r.cells.items() if c not in listed}) for r in rows]
    matched = logic.either(*(row.test for row in rows))
    result = _first(firsts, scope, path, null()) if any(row.cells for row in firsts) else null()
    found = result if isinstance(result, Object) else Object()
    for column in listed:
        own = [replace(r, cells={column: r.cells[column]}) for r in rows if column in r.cells]
        items = values.leaves(_collect(own, scope, path))[ITEMS, *column] if own else array([])
        found = values.assign(found, column, select([(matched, items)], null()), matched)
    return replace(found, present=matched, order=None)


def _rows(content: dict[str, Any], scope: Scope, collects: bool) -> list[_Row]:
    inputs = [(get(c, "id", str), _subject(c, scope)) for c in objects(content, "inputs")]
    outputs = [(get(c, "id", str), get(c, "field", str)) for c in objects(content, "outputs")]
    rows = []
    for number, rule in enumerate(objects(content, "rules"), 1):
        scope.run.spend(len(inputs) + len(outputs))
        tests, notes, result = [], list[str](), Object()
        with at(f"row {number}"):
            for key, subject in inputs:
                if text := get(rule, key, str).strip():
                    tests.append(_test(text, subject, scope))
                    notes += [f"Never true in ZEN: {text}"] * logic.is_false(tests[-1])
            for key, name in outputs:
                if name and (text := get(rule, key, str).strip()):
                    value = compute(text, scope)
                    if collects and not logic.follows(both(*tests), value.ok):
                        raise inexpressible(f"{quoted(text)}, which can fail beside a [] column,")
                    tests.append(value.ok)
                    notes += [f"Always fails in ZEN: {text}"] * logic.is_false(value.ok)
                    result = values.assign(result, _path(name), value)
            label = get(rule, "_description", str)
            rows.append(_Row(both(*tests), result, values.leaves(result), label, "\n".join(notes)))
    return rows


def _subject(column: dict[str, Any], scope: Scope) -> Value | None:
    """Return what a column tests, as a let if it is long."""
    if not (text := get(column, "field", str).strip()):
        return None
    with at("a column"):
        value = compute(text, replace(scope, names={"$": null()}))
    if not isinstance(value, Term) or scope.loops or logic.size(value.expr) < 3:
        return value
    name = scope.run.definitions.let(name_of(get(column, "name", str)) or "value", value.expr, True)
    is_strict = not value.nullable and logic.follows(logic.given(value.expr), value.ok)
    ok = logic.given(name) if is_strict and not is_true(value.ok) else value.ok
    return replace(value, expr=name, truth=None, ok=ok)


def _test(text: str, subject: Value | None, scope: Scope) -> Expr:
    if subject is None:
        return holds(compute(text, scope))
    return both(subject.ok, holds(compute(text, replace(scope, names={"$": subject}), parse_test)))


def holds(value: Value) -> Expr:
    """Return the condition that a value is computed, and is true."""
    if not isinstance(value, Term) or value.sure_kind not in ("", BOOL):
        return logic.FALSE
    return both(value.ok, term(value, BOOL).yes)


def _columns(rows: list[_Row], scope: Scope) -> dict[Path, list[Term]]:
    paths = dict.fromkeys(path for row in rows for path in row.cells)
    scope.run.spend(len(paths) * len(rows))
    # A null or an empty list in place of objects has no column of its own.
    inner = {path[:length] for path in paths for length in range(len(path))}
    for row in rows:
        for path in inner & row.cells.keys():
            if not is_null(cell := row.cells[path]) and cell.expr != tree.ListExpr(()):
                raise inexpressible(f"{dotted(path)}, an object in only some rows,")
    return {p: [values.column(r.cells, p) for r in rows] for p in paths if p not in inner}


def _joined(path: Path, cells: list[Term]) -> Term:
    """Return a term with the type and digits of all the cells."""
    with at(f"output {quoted(dotted(path))}"):
        marker = tree.Name("")
        return term(select([(marker, cell) for cell in cells], null()))


def _define(
    scope: Scope, path: Path, rows: list[_Row], columns: dict[Path, list[Term]], strategy: str
) -> dict[Path, Expr]:
    """Add the decision, and return the name of each column. Those that start with "" are spare."""
    definitions = scope.run.definitions
    keys = {column: definitions.placeholder() for column in columns}
    lines = []
    # An extra exists only if some rule names it.
    blank = {keys[column] for column, terms in columns.items() if all(map(is_null, terms))}
    for index, row in enumerate(rows):
        cells = {keys[c]: terms[index].expr for c, terms in columns.items()}
        results = {k: e for k, e in cells.items() if k in blank or not isinstance(e, tree.Missing)}
        lines.append(Row([row.test], results, row.label, row.comment))
    wanted = {key: dotted((*path, *c) if c[0] else c[1:]) for c, key in keys.items()}
    spare = [key for column, key in keys.items() if not column[0]]
    definitions.add(wanted, DecisionTable("", [], lines, strategy), spare)
    return {column: tree.Name(key) for column, key in keys.items()}


def _first(rows: list[_Row], scope: Scope, path: Path, old: Value) -> Value:
    is_total = any(is_true(row.test) for row in rows)
    columns = _columns(rows, scope)
    clears = any(is_null(c) and p not in columns for row in rows for p, c in row.cells.items())
    if clears and any(not is_null(values.find(old, column[:1])) for column in columns):
        raise inexpressible("a null in place of an object that is passed through")
    # An empty cell keeps the value that is passed through, and so does a lack of any match.
    olds = {c: v for c in columns if isinstance(v := values.find(old, c), Term)}
    kept = {c: v for c, v in olds.items() if not (is_null(v) or (v.nullable and v.keyed))}
    matches = [values.literal(True)] * len(rows)
    if kept and not is_total and not path:
        rows, matches = [*rows, _Row(TRUE, Object(), {})], [*matches, null()]
        columns = {column: [*cells, null()] for column, cells in columns.items()}
    always = any(is_true(row.test) for row in rows)
    filled, spare = {}, dict[Path, list[Term]]({_MATCHED: matches})
    for column, cells in columns.items():
        gives = [column in row.cells or column in kept for row in rows]
        if column in kept:
            cells[:] = [row.cells.get(column, kept[column]) for row in rows]
        filled[column] = all(gives)
        if any(cell.nullable and given for cell, given in zip(cells, gives, strict=True)):
            flags = [values.literal(True) if given else null() for given in gives]
            spare["", f"gives_{column[-1]}", *column[:-1]] = flags
    names = _define(scope, path, rows, columns | spare, "first")
    found, matched = {}, logic.given(names[_MATCHED])
    for column, cells in columns.items():
        is_sure = not any(cell.nullable for cell in cells)
        flag = names.get(("", f"gives_{column[-1]}", *column[:-1]))
        keyed = TRUE if always and filled[column] else flag and logic.given(flag)
        joined, nullable = _joined(column, cells), not (always and is_sure)
        found[column] = replace(joined, expr=names[column], nullable=nullable, keyed=keyed, echo=())
        matched = logic.given(names[column]) if is_sure and not kept else matched
    result = values.from_leaves(found)
    return values.present_where(result, TRUE if is_total else matched) if found else null()


def _collect(rows: list[_Row], scope: Scope, path: Path) -> Value:
    columns = _columns(rows, scope)
    if not columns:
        raise inexpressible("a table that collects no values")
    joined = {column: _joined(column, cells) for column, cells in columns.items()}
    # A missing result would make the whole list missing, so the value is a column that has none.
    sure = [c for c, cells in columns.items() if not any(cell.nullable for cell in cells)]
    numbers = [values.literal(float(number)) for number in range(1, len(rows) + 1)]
    first = {sure[0]: columns[sure[0]]} if sure else {("matched_rows",): numbers}
    names = _define(scope, path, rows, first | columns, "collect")

    def across(variable: str, result: Expr, keep: Expr, only_first: bool) -> Expr:
        """Return a list from a copy of the table, in which each row computes its own item."""
        scope.run.spend(len(rows) * logic.size(result, keep))
        nodes = [*tree.walk(result), *tree.walk(keep)]
        bound = {variable, *(n.variable for n in nodes if isinstance(n, tree.Comprehension))}
        if any(isinstance(n, tree.Variable) and n.name not in bound for n in nodes):
            return _written_out(rows)(variable, result, keep, only_first)
        copies = [replace(r, test=both(r.test, for_row(keep, variable, r.cells))) for r in rows]
        items = [Term(for_row(result, variable, row.cells), Shape()) for row in rows]
        if only_first:
            key = ("", f"first_{result.member if isinstance(result, tree.Variable) else 'item'}")
            return _define(scope, (), copies, {key: items}, "first")[key]
        key = ("", "items")
        return _define(scope, (), copies, {("rows",): numbers, key: items}, "collect")[key]

    lists = {c: Term(names[c], Shape(LIST, j.shape), digits=j.digits) for c, j in joined.items()}
    items = values.from_columns(lists, across, [(row.test, row.cells) for row in rows])
    cells = {
        column: replace(
            cell,
            expr=tree.Variable(items.variable, ".".join(column)),
            nullable=column not in sure,
            echo=(),
        )
        for column, cell in joined.items()
    }
    return replace(items, item=values.present_where(values.from_leaves(cells)))


def _written_out(rows: list[_Row]) -> values.Across:
    return values.over_rows([(row.test, row.cells) for row in rows])


def _collect_in_loop(rows: list[_Row], scope: Scope) -> Value:
    across, lists = _written_out(rows), {}
    variable = scope.variable("row")
    for column, cells in _columns(rows, scope).items():
        joined, cell = _joined(column, cells), tree.Variable(variable, ".".join(column))
        expr = across(variable, cell, TRUE, False)
        lists[column] = Term(expr, Shape(LIST, joined.shape), digits=joined.digits)
    return values.from_columns(lists, across)

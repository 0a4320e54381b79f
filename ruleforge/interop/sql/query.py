"""Reads the table's columns, works through the lets and decisions, and names the outcome's."""

import csv
from collections.abc import Iterable

from ruleforge.data.spellings import BOOLS
from ruleforge.engine.errors import UsageError
from ruleforge.interop.exporting import Request
from ruleforge.interop.sql import layout
from ruleforge.interop.sql.dialects import DIALECTS, Dialect
from ruleforge.interop.sql.expressions import Translator
from ruleforge.interop.sql.outcomes import decide
from ruleforge.interop.sql.terms import NULL, Term
from ruleforge.language import tree
from ruleforge.language.program import dependency_order
from ruleforge.language.spelling import listing, shorten, spell_name, spell_value
from ruleforge.language.vocabulary import Type


def write(request: Request) -> str:
    program, dialect = request.rules._program, _dialect(request.dialect or "duckdb")
    table, translator = _table(request.table, dialect), Translator(program, dialect)
    sql, inputs = translator.sql, program.inputs(request.targets)
    _check_names(translator, ((field.name, field) for field in inputs))
    # By name, the test for a row that the engine would refuse there.
    faults = {field.name: _read(translator, field) for field in inputs}
    outcomes = {}
    for step in program.steps(request.targets):
        if isinstance(step, tree.Decision):
            outcomes[step.name] = decide(translator, step)
            faults[step.name] = outcomes[step.name].conflict
        elif not isinstance(step.expr, tree.ListOf):
            value = sql.shared(translator.expression(step.expr), step.name)
            translator.values[step.name] = value
            faults[step.name] = sql.is_null(value) if step.has("required") else sql.false
    outputs = []
    for name in request.targets:
        behind = (faults.get(step, sql.false) for step in dependency_order(program.reads, [name]))
        refused = sql.shared(sql.any(*behind), f"{name} refused")
        for suffix, term in outcomes[name].columns.items():
            title = name + (suffix or "_predicted" * request.predicted)
            shown = term if refused == sql.false else sql.case([(refused, NULL)], term)
            outputs.append((title, shown, program.decisions[name]))
    _check_names(translator, ((title, decision) for title, _, decision in outputs))
    columns = {title: term for title, term, _ in outputs}
    return layout.query(translator, table, columns, request)


def _dialect(name: str) -> Dialect:
    if name not in DIALECTS:
        raise UsageError(f"the dialect is {listing(list(DIALECTS), 'or')}, not {name}")
    return DIALECTS[name]


def _table(name: str | None, dialect: Dialect) -> str:
    """Dots part a schema from a table, unless they are within double quotes."""
    if name is None:
        raise UsageError("an export to sql needs the name of a table; give it with --table")
    try:
        [parts] = csv.reader([name], delimiter=".", strict=True)
    except csv.Error:
        parts = []
    if not parts or any(_fault(part, dialect) for part in parts):
        raise UsageError(f"{spell_name(name)} is no name of a table; write TABLE or SCHEMA.TABLE")
    return ".".join(map(dialect.identifier, parts))


def _fault(name: str, dialect: Dialect) -> str:
    """What keeps a name from being an identifier, if anything does."""
    if not name:
        return "is empty"
    if "\0" in name:
        return "has the character U+0000"
    if dialect.name == "spark" and "${" in name:
        return "has ${, which starts a variable"
    if len(name.encode()) > dialect.longest_name:
        return f"is longer than {dialect.longest_name} bytes"
    return ""


def _check_names(translator: Translator, columns: Iterable[tuple[str, tree.Node]]) -> None:
    dialect, seen = translator.dialect, dict[str, str]()
    for name, node in columns:
        shown, key = shorten(spell_name(name)), name.lower() if dialect.ignores_case else name
        if fault := _fault(name, dialect):
            raise translator.refuse(node, f"the column {shown}, whose name {fault}", "rename it")
        if key in seen:
            both = f"two columns named {shown}"
            both = both if seen[key] == shown else f"both {seen[key]} and {shown} as columns"
            raise translator.refuse(node, both, "rename one")
        seen[key] = shown


def _read(translator: Translator, field: tree.Input) -> Term:
    """Gives the test for a cell that the engine would refuse."""
    sql, kind = translator.sql, translator.program.types[field.name]
    cell = Term(f"{layout.ROW}.{translator.dialect.identifier(field.name)}")
    value, faults = sql.form(f"read {kind}", cell), []
    if kind is Type.TEXT and translator.dialect.name != "sqlite":
        value, unclear = _respelt(translator, field, cell, value)
        faults.append(unclear)
    value = translator.values[field.name] = sql.column(value, field.name)
    if field.has("required"):
        faults.append(sql.is_null(value))
    if field.has("closed"):
        faults.append(sql.negation(translator.among(value, field.values)))
    if translator.dialect.name == "sqlite" and kind is not Type.TEXT and not field.has("required"):
        # The others raise an error for a cell that is not of the type.
        faults.append(sql.all(sql.is_null(value), sql.compare(cell, "<>", Term("''"))))
    return sql.any(*faults)


def _respelt(
    translator: Translator, field: tree.Input, cell: Term, text: Term
) -> tuple[Term, Term]:
    """Readers of CSV turn a column of yes and no into bools. Gives it back the rules' words.

    Also gives the test for a cell that several of those words might have stood for.
    """
    sql, words = translator.sql, translator.words[field.name]
    branches, unclear = [], []
    for truth in (True, False):
        plain = spell_value(truth)
        spellings = [word for word in words if word.isalpha() and BOOLS.get(word.lower()) is truth]
        if spellings in ([], [plain]):
            continue
        is_plain = sql.compare(text, "=", translator.text(plain, field))
        found = sql.all(sql.form("is bool", cell), is_plain)
        if len(spellings) == 1:
            branches.append((found, translator.text(spellings[0], field)))
        else:
            unclear.append(found)
    return sql.case(branches, text), sql.column(
        sql.any(*unclear), "unclear"
    ) if unclear else sql.false

"""Works through the inputs, lets and decisions, and names the outcome's columns."""

import csv
from collections.abc import Iterable

from ruleforge.errors import ExportError, UsageError
from ruleforge.exporters.registry import Request
from ruleforge.exporters.sql import inputs, layout, list_inputs
from ruleforge.exporters.sql.builder import NULL
from ruleforge.exporters.sql.dialects import DIALECTS, Dialect
from ruleforge.exporters.sql.expressions import Translator
from ruleforge.exporters.sql.outcomes import decide
from ruleforge.language import tree
from ruleforge.language.number_flow import calculated_inputs, number_inputs
from ruleforge.language.program import dependency_order, fields_within
from ruleforge.language.spelling import listing, short_name, spell_name


def write(request: Request) -> str:
    program, dialect = request.rules._program, _dialect(request.dialect or "duckdb")
    table = _table(request.table, dialect)
    try:
        return _query(Translator(program, dialect, compact=False), table, request)
    except ExportError:  # Perhaps of too many steps or columns. Any other refusal comes again.
        return _query(Translator(program, dialect, compact=True), table, request)


def _query(translator: Translator, table: str, request: Request) -> str:
    program, sql = translator.program, translator.sql
    fields = program.inputs(request.targets)
    _check_names(translator, ((field.name, field) for field in fields))
    needs = {name: dependency_order(program.reads, [name]) for name in request.targets}
    calculated = {name: calculated_inputs(program, [name]) for name in request.targets}
    # Where a decision needs the digits of an input, as it does no arithmetic that would refuse it.
    exact = {step for name in needs for step in needs[name] if step not in calculated[name]}
    # By name, the test for a row that the engine would refuse there, or in arithmetic on it.
    faults, too_long = {}, {}
    # `text` spells the digits of a whole number, even of one that a double holds.
    nodes = (node for step in program.steps(request.targets) for node in tree.nodes_in(step))
    spelt = (
        node.operands[0]
        for node in nodes
        if isinstance(node, tree.Call) and node.function == "text"
    )
    exact |= number_inputs(program, spelt)
    for field in fields:
        if field.depth:
            translator.values[field.name] = list_inputs.value(translator, field)
            for owner in (field, *fields_within(field)):
                _check_names(translator, ((inner.name, inner) for inner in owner.fields))
            continue
        value, faults[field.name] = inputs.read(translator, field, inputs.column(translator, field))
        if any(field.name in names for names in calculated.values()):
            too_long[field.name] = sql.column(sql.is_rounded(value), f"{field.name} too long")
        translator.values[field.name] = value if field.name in exact else value.double
    outcomes = {}
    for step in program.steps(request.targets):
        if isinstance(step, tree.Decision):
            outcomes[step.name], faults[step.name] = decide(translator, step)
        elif isinstance(step, tree.Let) and not isinstance(program.resolve(step.expr), tree.ListOf):
            value = sql.shared(translator.expression(step.expr), step.name)
            translator.values[step.name] = value
            faults[step.name] = sql.is_null(value) if step.has("required") else sql.false
    outputs = []
    for name in request.targets:
        behind = [faults.get(step, sql.false) for step in needs[name]]
        behind += (too_long[n] for n in needs[name] if n in calculated[name] and n in too_long)
        behind += list_inputs.faults(translator, name)
        refused = sql.shared(sql.any(*behind), f"{name} refused")
        for suffix, column in outcomes[name].items():
            title = name + (suffix or "_predicted" * request.predicted)
            guards = [] if refused == sql.false else [(refused, NULL)]
            shown = sql.case([*guards, *column.failures], column.value)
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
        shown, key = short_name(name), name.lower() if dialect.ignores_case else name
        if fault := _fault(name, dialect):
            raise translator.refuse(node, f"the column {shown}, whose name {fault}", "rename it")
        if key in seen:
            both = f"two columns named {shown}"
            both = both if seen[key] == shown else f"both {seen[key]} and {shown} as columns"
            raise translator.refuse(node, both, "rename one")
        seen[key] = shown

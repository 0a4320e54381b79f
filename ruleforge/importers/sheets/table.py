"""Reads one table: settles its decision and its columns, and then reads its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ruleforge.data import decision_sheets as shared
from ruleforge.data.column_matching import fold
from ruleforge.errors import UsageError
from ruleforge.importers import to_ruleset
from ruleforge.importers.sheets import columns as cols
from ruleforge.importers.sheets import doubts, grid
from ruleforge.importers.sheets.cells import is_any
from ruleforge.importers.sheets.columns import INPUT, OUTPUT, Column
from ruleforge.importers.sheets.layout import Found
from ruleforge.importers.sheets.rows import Read, read_decision
from ruleforge.importers.sheets.values import Conventions, Reader
from ruleforge.importers.to_ruleset import Request
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, spell_name, spell_value, suggest
from ruleforge.language.strategies import STRATEGIES
from ruleforge.language.types import Type


@dataclass
class Table:
    found: Found
    columns: list[Column]
    read: Read
    # The inputs that its columns test.
    inputs: dict[str, tree.Input]
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def cell(self) -> grid.Cell:
        """The cell that stands for the whole table in a message."""
        found = self.found
        return found.title[0] if found.title else found.sheet.first(found.header)


def read_table(request: Request, found: Found, program: Program | None) -> Table:
    options, columns = request.table, cols.columns_of(found)
    known = {fold(name): INPUT for name in (program.types if program else ())}
    for decision in program.decisions.values() if program else ():
        wanted = request.target in (None, decision.name)
        known |= {fold(n): OUTPUT for n in (decision.name, *decision.extra_names) if wanted}
    last = max((at for at, c in enumerate(columns) if known.get(fold(c.name)) == OUTPUT), default=0)
    for column in columns[:last]:  # Another decision may be what this one tests.
        if program and any(fold(column.name) == fold(name) for name in program.decisions):
            owner = next(d for d in program.decisions.values() if fold(d.name) == fold(column.name))
            if fold(columns[last].name) not in map(fold, owner.extra_names):
                known[fold(column.name)] = INPUT
    by_default = cols.settle_roles(found, columns, options.outputs, known)
    if by_default:
        doubts.refuse_two_tables(columns)
    head = _head(request, found, columns, program)
    for name, kind in options.reading.types.items():
        for column in cols.find(name, columns, "--type"):
            column.kind = kind
    if program:
        _bind(columns, program, head.name)
    conventions = Conventions(options.reading, found.sheet.separator, bool(found.title))
    readers = []
    for column in columns:
        kind = (
            cols.settle_type(column, conventions) if column.role in (INPUT, OUTPUT) else Type.NUMBER
        )
        unit = program.units.get(column.name, "") if program and column.role == INPUT else ""
        readers.append(Reader(kind, conventions, declared_unit=unit))
    doubts.refuse_ambiguous(found, columns, readers)
    table = Table(found, columns, read_decision(found, columns, readers, head), {})
    doubts.refuse_empty_ranges(columns, table.read)
    if head.by.text == "first" and not any(c.role in ("also", "priority") for c in columns):
        doubts.refuse_hidden_limits(columns, table.read)
        doubts.refuse_left_out(found, columns)
    for column, reader in zip(columns, readers, strict=True):
        if column.role == INPUT and not column.expr and not all(map(is_any, column.cells)):
            declared = to_ruleset.declare(column.name, reader.kind)
            units = [tree.Attribute("unit", u) for u in reader.units if u not in ("", "%")]
            table.inputs.setdefault(column.name, replace(declared, attributes=(*units[:1],)))
    table.remarks += [*_roles(found, columns, by_default, head, options.by), *found.notes]
    table.remarks += doubts.remarks_of(columns, readers)
    table.warnings += doubts.warnings_of(found, columns, readers, head.by.text)
    return table


def _head(
    request: Request, found: Found, columns: list[Column], program: Program | None
) -> tree.Decision:
    """Return the decision's name, values and strategy, and mark all outputs but one as extras."""
    outputs = [column for column in columns if column.role == OUTPUT]
    named = [cols.find(name, outputs, "--outputs")[-1] for name in request.table.outputs]
    decisions = {fold(name): name for name in (program.decisions if program else ())}
    own = [column for column in outputs if not column.is_extra]
    name = found.title[1].name if found.title else None
    called = [c for c in own if c.name == name or (not name and fold(c.name) in decisions)]
    value = (*named, *called, *own, *outputs)[0]
    for at, column in enumerate(outputs):
        column.is_extra = column is not value
        if column.is_extra and any(
            o.name == column.name and (o.is_extra or not name) for o in outputs[:at]
        ):
            raise column.header.error(f"another column is called {spell_name(column.name)} too")
        if column.is_extra and column.name == "rule":
            raise column.header.error("an extra cannot be named rule")
    if request.target is not None:
        name = to_ruleset.check_target(request.target, ())
    name = decisions.get(fold(value.name), value.name) if name is None else name
    if program and name not in program.decisions:
        hint = suggest(name, [*program.decisions]).rstrip("?")
        raise UsageError(
            f"{program.source.name} has no decision {spell_name(name)}; name the one to replace "
            f"with --target ({hint})"
        )
    if any(c.role == INPUT and not c.expr and c.name == name for c in columns):
        raise value.header.error(f"an input is called {spell_name(name)} too; give --target")
    head = found.title[1] if found.title else program.decisions[name] if program else None
    by = request.table.by or (head.by.text if head else "first")
    if request.table.by not in (None, *STRATEGIES):
        raise UsageError(f"--by takes {listing([*STRATEGIES], 'or')}, not {by}")
    if head:
        return tree.Decision(
            name, tree.Word(by), (), values=head.values, attributes=head.attributes
        )
    return tree.Decision(name, tree.Word(by), ())


def _bind(columns: list[Column], program: Program, decision: str) -> None:
    """Give the columns the names and types that the existing rules have for them."""
    kinds = shared.output_types(program, decision)
    for column in columns:
        is_input = column.role == INPUT and not column.expr
        if not is_input and column.role != OUTPUT:
            continue
        names = program.types if is_input else program.decisions[decision].extra_names
        if column.name not in names:
            by_fold = {fold(name): name for name in names}
            spellings = (
                column.name,
                re.sub(r"[()\[\]-]", "", column.name),
                re.sub(r" ?[(\[].*", "", column.name),
            )
            column.name = next(filter(None, (by_fold.get(fold(s)) for s in spellings)), column.name)
        kind = (
            program.types.get(column.name)
            if is_input
            else kinds.get(column.name if column.is_extra else None)
        )
        if isinstance(kind, Type) and not (is_input and column.name in program.untyped):
            column.kind = column.kind or kind


def _roles(
    found: Found, columns: list[Column], by_default: bool, head: tree.Decision, by: str | None
) -> Iterator[str]:
    def called(role: str) -> str:
        names = [*dict.fromkeys(spell_name(c.name) for c in columns if c.role == role)]
        return f"{role}{'s' * (len(names) != 1)} {listing(names) or 'none'}"

    if not found.title:
        sheet = f" of the sheet {spell_value(found.sheet.title)}" if found.sheet.title else ""
        advice = " For other outputs, give --outputs." * by_default
        roles = f"the {called(INPUT)}, and the {called(OUTPUT)}"
        yield f"Row {found.header}{sheet} names {roles}.{advice}"
        if head.by.text == "first" and not by:
            yield "The first row that fits decides. For another strategy, give --by."
    for column in columns if found.title else ():
        if column.role in (INPUT, OUTPUT) and not re.match(
            r"(?i)(if|when|then|with) ", column.header.text
        ):
            yield f"Took the column {column.header.shown} as an {column.role}."

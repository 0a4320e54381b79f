"""Makes a ruleset of the tables in a file: a new one, or an existing one with them in place."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ruleforge.data import decision_sheets as shared
from ruleforge.data.checksum import has_checksum, is_edited, with_checksum
from ruleforge.data.formats.sheets import choose_sheet
from ruleforge.data.formats.source import Source as DataSource
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.importers import to_ruleset
from ruleforge.importers.sheets import grid, layout
from ruleforge.importers.sheets.faults import at_cell
from ruleforge.importers.sheets.splicing import splice
from ruleforge.importers.sheets.table import Table, read_table
from ruleforge.importers.to_ruleset import Imported, ImportedModel, Request, TableOptions
from ruleforge.language import includes, tree
from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import RuleforgeError, RulesError, Source
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name
from ruleforge.ruleset import Ruleset


def is_spare(path: Path, rules: Ruleset) -> bool:
    """Whether the file is an export that nobody has edited, or whose edits the rules have."""
    data = path.read_bytes()
    kind = "xlsx" if data.startswith(b"PK") else "csv"
    with suppress(RuleforgeError):
        sheets, _ = grid.read(str(path), data, kind, ReadOptions())
        exported: dict[str, str] = {}
        for sheet in sheets:
            tables = layout.exported_tables(sheet)
            is_known = tables or sheet.title in (shared.GUIDE_SHEET, shared.AROUND_SHEET)
            if sheet.has_formulas or not is_known:  # Someone's own work, which no rules hold.
                return False
            exported |= {found.title[1].name: found.checksum for found in tables if found.title}
        request = Request(str(path), data, None, {}, False)
        with suppress(RuleforgeError):
            held = read(request, kind).rules._program
            if all(shared.checksum(held, name) == digest for name, digest in exported.items()):
                return True
        return read(replace(request, table=TableOptions(into=rules)), kind).rules == rules
    return False


def read(request: Request, kind: str) -> Imported:
    options, into = request.table.reading, request.table.into
    sheets, notes = grid.read(request.name, request.data, kind, options)
    founds = [found for sheet in sheets for found in layout.exported_tables(sheet)]
    if not founds or options.sheet is not None:
        by_title = {sheet.title: sheet for sheet in sheets}
        source = DataSource(request.name, Path(), options)
        title, others = choose_sheet(source, [*by_title], lambda t: _has_table(by_title[t]))
        chosen, notes = [f for f in founds if f.sheet.title == title], notes + others
        if chosen and chosen != founds and not into:
            raise UsageError("--sheet takes one table out of an export, and so needs --into")
        founds = chosen or [layout.ordinary_table(by_title[title], options.skip)]
    if founds[1:] and (request.target or request.table.outputs or request.table.by):
        raise UsageError(
            f"{request.name} has several tables, so --target, --outputs and --by need --sheet"
        )
    tables = [read_table(request, found, into._program if into else None) for found in founds]
    for at, table in enumerate(tables):
        if any(other.read.decision.name == table.read.decision.name for other in tables[:at]):
            raise table.cell.error("another table has this name too; delete the copy")
    origin = {"csv": "CSV", "xlsx": "Excel"}[kind]
    remarks = [*notes, *(remark for table in tables for remark in table.remarks)]
    warnings = [warning for table in tables for warning in table.warnings]
    size = sum(
        len(table.found.rows) - sum(bool(e.by) for e in table.read.entries.values())
        for table in tables
    )
    lines = layout.margin_lines(sheets) if founds[0].title else []
    if into:
        rules = _replaced(into._program, tables, request.table.force)
    else:
        draft = ImportedModel(origin, size, (), (), warnings, remarks)
        rules = _with_margin(lines, tables, remarks) if lines else _alone(draft, tables)
    return Imported(rules, origin, size, warnings, remarks, not (into or lines))


def _has_table(sheet: grid.Sheet) -> bool:
    """A cover or a page of notes has one column. A CSV file has no other sheet."""
    is_wide = sum(len(sheet.own(row)) > 1 for row in sheet.rows) > 1
    return bool(sheet.separator) or (is_wide and not sheet.hidden)


def _alone(draft: ImportedModel, tables: list[Table]) -> Ruleset:
    names = [table.read.decision.name for table in tables]
    inputs = {n: i for table in tables for n, i in table.inputs.items() if n not in names}
    stubs = [replace(t.read.decision, members=(), otherwise=None) for t in tables]
    comments: to_ruleset.Comments = {(names[0],): "\n".join(tables[0].found.captions)}
    draft = replace(draft, inputs=[*inputs.values()], definitions=stubs, comments=comments)
    text = splice(to_ruleset.text_of(draft), [table.read for table in tables])
    return _loaded(Source(with_checksum(text)), tables)


def _with_margin(lines: list[grid.Cell], tables: list[Table], remarks: list[str]) -> Ruleset:
    """Put the tables back into the rules that were exported around them."""
    text = "".join(cell.text.removeprefix(shared.MARGIN).removeprefix(" ") + "\n" for cell in lines)
    try:
        file = parse(Source(text))
    except RulesError as error:
        fault = error.diagnostics[0]
        raise lines[min(fault.line, len(lines)) - 1].error(fault.message) from None
    names = {table.read.decision.name for table in tables}
    for node in file.declarations:
        is_stub = isinstance(node, tree.Decision) and not node.parts()
        if isinstance(node, tree.Decision) and is_stub and node.name not in names:
            cell = lines[Source(text).position(node.span.start)[0] - 1]
            raise cell.error(f"the table of {spell_name(node.name)} is gone, or has a new name")
    added: list[tree.Declaration] = [
        replace(table.read.decision, members=(), otherwise=None)
        for table in tables
        if not shared.written(file, table.read.decision.name)
    ]
    defined = {node.name for node in file.definitions()} | names
    owners = tuple(f"{name}." for name in defined)  # A column may test another decision's extra.
    new = {n: i for t in tables for n, i in t.inputs.items() if not f"{n}.".startswith(owners)}
    if new and any(isinstance(node, tree.Inputs) for node in file.declarations):
        added.append(tree.Inputs((*new.values(),)))
        remarks += (f"Added the input {spell_name(name)}." for name in new)
    text = print_file(parse(Source(text + print_file(tree.File((*added,))))))
    rules = _loaded(Source(splice(text, [table.read for table in tables])), tables)
    # Learned rules keep their own checksum, which tells whether the tables were edited.
    return (
        rules
        if has_checksum(rules._program)
        else Ruleset(load_program(Source(with_checksum(str(rules)))))
    )


def _replaced(program: Program, tables: list[Table], force: bool) -> Ruleset:
    source = program.source
    for table in tables:
        start = program.decisions[name := table.read.decision.name].span.start
        if includes.include_at(source, start):
            raise UsageError(
                f"{spell_name(name)} stands in {source.locate(start)[0].name}, which "
                f"{source.name} includes; give that file to --into"
            )
    text = splice(includes.first_file(source).text, [table.read for table in tables])
    rules = _loaded(includes.with_first_file(source, text), tables)
    for table in () if force else tables:
        name, exported = table.read.decision.name, table.found.checksum
        before = shared.checksum(program, name)
        if before in (exported, shared.checksum(rules._program, name)):
            continue
        if exported or is_edited(program) is not False:
            why = (
                "has changed since the table was exported"
                if exported
                else "may have been written by hand"
            )
            raise UsageError(
                f"{spell_name(name)} in {source.name} {why}; write to another file with -o and "
                "compare them, or give --force to replace it"
            )
    return rules


def _loaded(source: Source, tables: list[Table]) -> Ruleset:
    try:
        return Ruleset(load_program(source))
    except RulesError as error:
        places = {t.read.decision.name: (t.read, t.columns, t.cell) for t in tables}
        raise at_cell(error, source, places) from None

"""Traces a fault in rules that were made of a table back to its cell."""

from collections.abc import Iterator, Mapping

from ruleforge.errors import DataError
from ruleforge.importers.sheets.columns import Column
from ruleforge.importers.sheets.grid import Cell
from ruleforge.importers.sheets.rows import Read
from ruleforge.language import tree
from ruleforge.language.diagnostics import RulesError, Source
from ruleforge.language.parser import parse
from ruleforge.language.spelling import spell_name


def at_cell(
    error: RulesError, source: Source, tables: Mapping[str, tuple[Read, list[Column], Cell]]
) -> DataError:
    """`tables` has, by decision, its rules, its columns and the cell that stands for all of it."""
    try:
        declarations = parse(source).declarations
    except RulesError:  # As when a cell is nested too deep.
        declarations = ()
    for fault in error.diagnostics:
        message = fault.message + (fault.hint and f"; {fault.hint}")
        for node in declarations:
            if not isinstance(node, tree.Decision) or node.name not in tables:
                continue
            read, columns, title = tables[node.name]
            for span, cell in (*_cells(node, read), (node.span, title)):
                is_here = source.locate(span.start)[0].name == fault.file
                start, end = source.position(span.start), source.position(span.end)
                if is_here and start <= (fault.line, fault.column) < end:
                    unknown = (
                        c for c in columns if fault.message == f"unknown name {spell_name(c.name)}"
                    )
                    return next((c.header for c in unknown), cell).error(message)
    fault, title = error.diagnostics[0], next(iter(tables.values()))[2]
    place = "" if fault.file == Source("").name else f" at {fault.file}:{fault.line}"
    return title.error(f"with this table, the other rules have a fault{place}: {fault.message}")


def _cells(decision: tree.Decision, read: Read) -> Iterator[tuple[tree.Span, Cell]]:
    """Yield the span of each part of each rule and then of the rule, with its cell."""
    groups = [(part.name, part) for part in decision.members if isinstance(part, tree.Group)]
    for key, node in (*((tree.full_name(g, b), b) for g, b in decision.branches()), *groups):
        if key not in read.entries:
            continue
        yield from ((a.span, read.cell_of(key, f"({a.name})")) for a in node.attributes)
        if isinstance(node, tree.Rule):
            yield from ((t.span, read.cell_of(key, t)) for t in tree.conjuncts(node.condition))
        if isinstance(node, tree.Branch):
            yield node.result.span, read.cell_of(key, None)
            yield from ((extra.span, read.cell_of(key, extra.name)) for extra in node.extras)
        yield node.span, read.entries[key].first

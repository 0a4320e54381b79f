"""Lays decisions out as tables that a person can edit and `import` can read back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ruleforge.data import decision_sheets as shared
from ruleforge.exporters import sheet_cells as cells
from ruleforge.exporters.decision_table import Row, Test, to_table
from ruleforge.exporters.registry import Request, refusal
from ruleforge.exporters.sheet_cells import Cell
from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_attributes, print_file
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name, visible
from ruleforge.language.types import Type
from ruleforge.language.validation import ATTRIBUTES

_MOST_COLUMNS = 16_384
_POLICIES = {
    "first": "The first row that fits decides",
    "specific": "Of the rows that fit, the one with most tests decides",
    "best": "Of the rows that fit, the one with the top weight times confidence decides",
    "vote": "The rows that fit vote, each with its weight times its confidence",
    "unique": "Only one row may fit",
    "any": "The rows that fit must agree",
    "collect": "The results of all rows that fit are listed",
    "sum": "The results of all rows that fit are added up",
    "min": "Of the rows that fit, the least result counts",
    "max": "Of the rows that fit, the greatest result counts",
}
GUIDE = (
    "How to edit this file, which was written by `ruleforge export`",
    'A row is a rule. It fits if all of its "if" cells do. Add, delete or move rows as you like.',
    'The row called "otherwise" counts if no other fits. A new row needs no name.',
    'An "if" cell holds a value (DE), several (DE, FR), or all but those (not DE, FR).',
    "It may hold a limit (< 5, >= 10) or a range: 5..10 has both ends, and [5..10) lacks the 10.",
    'An empty cell or - fits anything, and "missing" fits where there is no value.',
    "Write decimals with a point (1.5), and dates with the year first (2026-05-04).",
    'Put text in double quotes if it has a comma or could be taken for a test: "Korea, South".',
    'A "then" or "with" cell holds a value, or a formula in braces: { 4.9 + weight * 0.5 }.',
    'An "and also" cell holds a further condition, in the language of the rules.',
    'To test something else, add a column and call it "if NAME". Leave the other headings alone.',
    "To bring the changes back: ruleforge import THIS_FILE --into THE_RULES",
)
AROUND = "# The rules around the tables. They are read only by an import without --into."


@dataclass(frozen=True)
class Table:
    name: str
    # The rows above the header, of one cell each.
    title: list[str]
    header: list[str]
    rows: list[list[Cell]]


def tables_of(request: Request, in_csv: bool) -> tuple[list[Table], list[str]]:
    """Return a table for each decision that has rules, and the lines of the text around them."""
    program = request.rules._program
    names = [n for n in request.targets if not program.decisions[n].formula] or [*request.targets]
    tables = [_table(program, program.decisions[name], in_csv) for name in names]
    lines = [f"{shared.MARGIN} {visible(line)}".rstrip() for line in _around(request, names)]
    _check_size(program, program.decisions[names[0]], lines, len(lines))
    return tables, [AROUND, *lines]


def _table(program: Program, decision: tree.Decision, in_csv: bool) -> Table:
    def fits(column: tree.Expr, tests: tuple[Test, ...]) -> bool:
        return cells.fits(tests) and isinstance(program.type_of(column), Type)

    table = to_table(decision, fits)
    kinds = shared.output_types(program, decision.name)
    inputs = {c: f"if {_bare(c)}: {program.type_of(c)}" for c in table.columns}
    outputs: dict[str | None, str] = {None: f"then {spell_name(decision.name)}"}
    outputs |= {name: f"with {spell_name(name)}" for name in decision.extra_names}
    outputs |= {key: f"{outputs[key]}: {kind}" for key, kind in kinds.items()}
    comments = shared.comments_of(program.source.text, program.file, decision)
    of_branch = {id(row.branch): row for row in table.rows}
    rows = []
    for group, node in _in_order(decision):
        key = f"{group.name}.{node.name}" if group else node.name
        row: dict[str, Cell] = {"comment": cells.comment_cell(comments.get(key, ""), in_csv)}
        row |= {f"({a.name})": _attribute(a, in_csv) for a in node.attributes}
        if isinstance(node, tree.Group):
            row |= {"(group)": spell_name(node.name), "(by)": node.by.text}
        else:
            row |= {"rule": spell_name(node.name)} | _tests(of_branch[id(node)], inputs, in_csv)
            row |= {"(group)": spell_name(group.name)} if group else {}
            row[outputs[None]] = cells.result_cell(node.result, in_csv)
            row |= {outputs[e.name]: cells.result_cell(e.expr, in_csv) for e in node.extras}
        _check_size(program, node, [*row, *row.values()], 0)
        rows.append(row)
    used = {heading for row in rows for heading in row}
    header = ["(group)", "(by)", "rule", *inputs.values(), "and also", *outputs.values()]
    header += [*(f"({name})" for name in ATTRIBUTES[tree.Rule][1]), "comment"]
    header = [h for h in header if h in used or h in ("rule", outputs[None], "comment")]
    values = f": {' | '.join(map(_bare, decision.values))}" if decision.values else ""
    limits = print_attributes(decision.attributes)
    ranked = "Only the rows with the top priority count. " * ("(priority)" in used)
    title = [
        f"decide {spell_name(decision.name)}{limits}{values} by {decision.strategy}",
        f"# A row is a rule. {ranked}{_POLICIES[decision.by.text]}. An empty test fits anything.",
        shared.CHECKSUM + shared.checksum(program, decision.name),
    ]
    _check_size(program, decision, title, len(rows) * len(header))
    if len(header) > _MOST_COLUMNS:
        raise refusal(program, decision, "a sheet", f"more than {_MOST_COLUMNS:,} columns")
    return Table(decision.name, title, header, [[r.get(h, "") for h in header] for r in rows])


def _in_order(
    decision: tree.Decision,
) -> Iterator[tuple[tree.Group | None, tree.Branch | tree.Group]]:
    for part in decision.parts():
        yield None, part
        if isinstance(part, tree.Group):
            yield from ((part, branch) for _, branch in part.branches())


def _bare(expr: tree.Expr) -> str:
    text = print_expression(expr)
    return text[1:-1] if expr.parenthesized else text


def _tests(row: Row, headings: dict[tree.Expr, str], in_csv: bool) -> dict[str, Cell]:
    found = {
        headings[column]: cells.condition_cell(tests, row.parts[column], in_csv)
        for column, tests in row.cells.items()
    }
    if row.rest:
        found["and also"] = print_expression(tree.And(row.rest) if row.rest[1:] else row.rest[0])
    return found


def _attribute(attribute: tree.Attribute, in_csv: bool) -> Cell:
    if isinstance(attribute.value, tree.Name):
        return f"{{ {spell_name(attribute.value.name)} }}"
    value = attribute.value
    return "yes" if value is None else cells.result_cell(tree.Literal(value), in_csv)


def _check_size(program: Program, node: tree.Named, texts: Iterable[Cell], count: int) -> None:
    name = spell_name(node.name)
    # Excel counts in UTF-16.
    if any(len(str(text).encode("utf-16-le")) > 2 * shared.LONGEST_TEXT for text in texts):
        construct = f"{name}, which needs a cell of more than {shared.LONGEST_TEXT:,} characters"
        raise refusal(program, node, "a sheet", construct, "name a part of it with `let`")
    if count > shared.MOST_CELLS:
        construct = f"{name}, which needs more than {shared.MOST_CELLS:,} cells"
        raise refusal(program, node, "a sheet", construct)


def _around(request: Request, names: list[str]) -> list[str]:
    """Return the file without the tables' rules, and with only what the targets need."""
    program = request.rules._program
    text, kept = program.source.text, _needed(program, request.targets)
    pieces, done = [], 0
    for node in program.file.declarations:
        start, done = done, shared.line_end(text, node.span.end)
        if isinstance(node, tree.Decision) and node.name in names and not node.formula:
            cuts = shared.layout(text, node)
            pieces += [text[start : cuts.head.end], "\n", text[cuts.tail.start : done].lstrip()]
        elif isinstance(node, tree.Decision) and node.name in names:
            pieces += [text[start : node.span.start], f"decide {spell_name(node.name)} = missing"]
        elif kept is None or id(node) in kept or isinstance(node, tree.Version | tree.Inputs):
            pieces.append(text[start:done])
    whole = "".join(pieces) + (text[done:] if kept is None else "")
    return print_file(parse(Source(whole))).rstrip("\n").split("\n")


def _needed(program: Program, targets: tuple[str, ...]) -> set[int] | None:
    """Return the ids of the declarations that the targets use, or None if all are targets."""
    if len(targets) == len(program.decisions):
        return None
    nodes = {node.name: node for node in program.file.definitions()}
    functions = {node.name.lower(): node for node in program.file.functions()}
    found: set[int] = set()
    waiting: list[tree.Named | None] = [nodes[name] for name in targets]
    while waiting:
        if (node := waiting.pop()) and id(node) not in found:
            found.add(id(node))
            for part in tree.nodes_in(node):
                if isinstance(part, tree.Call):
                    waiting.append(functions.get(part.function.lower()))
                elif isinstance(part, tree.Name):
                    step = program.definitions.get(part.name)
                    name = step.decision if isinstance(step, tree.Projection) else part.name
                    waiting += [nodes.get(name), nodes.get(part.name.partition(".")[0])]
    return found

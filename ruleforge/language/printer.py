"""From the syntax tree to text, in the one standard layout, with every comment kept."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.expression_printer import (
    Piece,
    cases_of,
    clauses_of,
    pieces_of,
    with_commas,
    wrap,
)
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.lines import WIDTH, Lines
from ruleforge.language.parser import parse
from ruleforge.language.spelling import spell_name, spell_value

# A condition with more tests or characters than these takes a line per test.
_SHORT_TESTS = 3
_SHORT_WIDTH = 72


@collector_paused()
def print_file(file: tree.File) -> str:
    printer = _Printer(file.comments)
    before: tree.Declaration | None = None
    for node in file.declarations:
        # Lets and the like stay together, unless a comment introduces one.
        alike = type(before) is type(node) and _is_one_liner(before) and _is_one_liner(node)
        printer.gap = not (alike and not printer.introduced(node))
        printer.declaration(node)
        before = node
    return printer.render()


def _is_one_liner(node: tree.Declaration | None) -> bool:
    is_formula = isinstance(node, tree.Decision) and node.formula
    return is_formula or isinstance(node, tree.Let | tree.Function | tree.Include)


def format_source(source: Source, file: tree.File) -> str:
    """Print a parsed file, and prove that its rules and comments are unchanged."""
    text = print_file(file)
    if text != source.text and parse(Source(text, source.name)) != file:
        raise AssertionError(f"formatting would change {source.name}; this is a bug in ruleforge")
    return text


class _Printer(Lines):
    def __init__(self, comments: tuple[tree.Comment, ...]) -> None:
        super().__init__(comments)
        self.known: dict[tuple[int, int, str], list[Piece]] = {}

    def close(self, depth: int, node: tree.Node) -> None:
        self.gap = False
        self.line(depth, "}", node.span.end - 1)

    def declaration(self, node: tree.Declaration) -> None:
        start = node.span.start
        match node:
            case tree.Version():
                self.line(0, f"ruleforge {node.number}", start)
            case tree.Inputs():
                self.line(0, f"inputs{print_attributes(node.attributes)} {{", start)
                for field in node.inputs:
                    self.input(1, field)
                self.close(0, node)
            case tree.Let():
                self.formula(f"let {_title(node)} =", start, node.expr)
            case tree.Include():
                self.line(0, f"include {spell_value(node.path)}", start)
            case tree.Function():
                parameters = ", ".join(spell_name(name.name) for name in node.parameters)
                self.formula(f"function {node.name}({parameters}) =", start, node.expr)
            case tree.Decision(formula=True, otherwise=tree.Branch(result=expr)):
                self.formula(f"decide {_title(node)} =", start, expr)
            case tree.Decision():
                head = f"decide {_title(node)}{': ' if node.values else ''}"
                values = _choices(node.values) or [Piece("", start)]
                self.flow(0, head, start, wrap("", values, f" by {node.strategy} {{"))
                self.body(0, node)
            case tree.Test():
                self.test(node)
            case _:
                assert_never(node)

    def input(self, depth: int, field: tree.Input) -> None:
        head, start, pieces = f"{_title(field)}: ", field.span.start, _type(field)
        fits = 2 * depth + len(head + " ".join(piece.text for piece in pieces)) <= WIDTH
        if not field.fields or (fits and not self.comments_in(*field.span)):
            self.flow(depth, head, start, pieces)
            return
        self.line(depth, head + "[" * field.depth + "{", start)
        for inner in field.fields:
            self.input(depth + 1, inner)
        self.line(depth, "}" + "]" * field.depth, field.span.end - 1)

    def formula(self, head: str, start: int, expr: tree.Expr) -> None:
        """A long chain of `if`s takes a line for each case."""
        pieces = pieces_of(expr)
        fits = len(head) + sum(len(piece.text) + 1 for piece in pieces) <= WIDTH
        is_short = fits and not self.comments_in(start, pieces[-1].start)
        if is_short or expr.parenthesized or not isinstance(expr, tree.Conditional):
            self.flow(0, f"{head} ", start, pieces)
            return
        self.line(0, head, start)
        for case in cases_of(expr):
            self.flow(1, "", case[0].start, case)

    def body(self, depth: int, block: tree.Block) -> None:
        before: tree.Node | None = None
        was_long = False
        for node in block.parts():
            short = self.one_line(depth + 1, node) if isinstance(node, tree.Branch) else None
            long = short is None
            self.gap = before is not None and (long or was_long or self.introduced(node))
            if short is not None:
                self.line(depth + 1, short, node.span.start)
            elif isinstance(node, tree.Branch):
                self.branch(depth + 1, node)
            else:
                head = f"group {_title(node)} by {node.strategy} {{"
                self.line(depth + 1, head, node.span.start)
                self.body(depth + 1, node)
            before, was_long = node, long
        self.close(depth, block)

    def one_line(self, depth: int, branch: tree.Branch) -> str | None:
        """The branch as one line, if it is plain and short."""
        # With only a count of its rows, a rule of a scorecard still reads as a line of a table.
        if isinstance(branch, tree.Rule) and any(a.name != "covers" for a in branch.attributes):
            return None
        pieces = pieces_of(branch.result) + _extras(branch)
        # A comment before the result of an `otherwise` does not break its line.
        head, start = f"{_title(branch)}: ", pieces[0].start
        if isinstance(branch, tree.Rule):
            clauses = self.clauses(branch)
            if len(clauses) > 1:
                return None
            pieces = wrap("if ", clauses[0]) + wrap("then ", pieces)
            head, start = f"rule {head}", branch.span.start
        text = head + " ".join(piece.text for piece in pieces)
        fits = 2 * depth + len(text) <= WIDTH
        return text if fits and not self.comments_in(start, pieces[-1].start) else None

    def clauses(self, rule: tree.Rule) -> list[list[Piece]]:
        """The lines of a condition."""
        clauses = clauses_of(rule.condition, self.known)
        if len(clauses) > _SHORT_TESTS:
            return clauses
        whole = [piece for clause in clauses for piece in clause]
        long = sum(len(piece.text) + 1 for piece in whole) > _SHORT_WIDTH
        return clauses if long or self.comments_in(whole[0].start, whole[-1].start) else [whole]

    def branch(self, depth: int, branch: tree.Branch) -> None:
        result, extras = pieces_of(branch.result), _extras(branch)
        if extras:  # The extras stay together, on the result's line or after it.
            together = [Piece(" ".join(piece.text for piece in extras), extras[0].start)]
            fits = 2 * (depth + 2) + len(together[0].text) <= WIDTH
            if fits and not self.comments_in(extras[0].start, extras[-1].start):
                extras = together
        if not isinstance(branch, tree.Rule):
            self.flow(depth, f"{_title(branch)}: ", branch.span.start, result + extras)
            return
        self.line(depth, f"rule {_title(branch)}:", branch.span.start)
        first, *rest = self.clauses(branch)
        self.flow(depth + 1, "if ", first[0].start, first)
        for clause in rest:
            self.flow(depth + 2, "", clause[0].start, clause)
        self.flow(depth + 1, "then ", result[0].start, result + extras)

    def test(self, test: tree.Test) -> None:
        self.line(0, f"test {spell_value(test.title)} {{", test.span.start)
        self.assignments("given", test.givens)
        self.assignments("expect", test.expectations)
        self.close(0, test)

    def assignments(self, keyword: str, nodes: Sequence[tree.Given | tree.Expectation]) -> None:
        """If one holds a long list of records, each takes its own lines."""
        if not nodes:
            return
        start = nodes[0].span.start
        ends = [
            f" by {spell_name(node.rule.name)}"
            if isinstance(node, tree.Expectation) and node.rule
            else ""
            for node in nodes
        ]
        heads = [f"{spell_name(node.name)} = " for node in nodes]
        rows = [*zip(nodes, heads, ends, strict=True)]
        if not any(self.is_spread(2, f"{head}{end},", node.value) for node, head, end in rows):
            parts = [wrap("", _assignment(n, _example(n.value)), end) for n, _, end in rows]
            self.flow(1, f"{keyword} ", start, with_commas(parts))
            return
        self.line(1, keyword, start)
        for node, head, end in rows:
            end += "," * (node is not nodes[-1])
            self.example(2, head, node.span.start, node.value, end)

    def is_spread(self, depth: int, around: str, value: tree.Example) -> bool:
        """Whether it takes a line for each item or field."""
        if not _has_records(value):
            return False
        width = 2 * depth + len(around + _example(value)[0].text)
        return width > WIDTH or bool(self.comments_in(*value.span))

    def example(self, depth: int, head: str, start: int, value: tree.Example, end: str) -> None:
        if isinstance(value, tree.Literal) or not self.is_spread(depth, head + end, value):
            first, *rest = wrap("", _example(value), end)
            self.flow(depth, head, start, [first._replace(start=start), *rest])
            return
        brackets = "[]" if isinstance(value, tree.ListExample) else "{}"
        self.line(depth, head + brackets[0], start)
        for part in value.items if isinstance(value, tree.ListExample) else value.fields:
            if isinstance(part, tree.Given):
                self.example(
                    depth + 1, f"{spell_name(part.name)} = ", part.span.start, part.value, ","
                )
            else:
                self.example(depth + 1, "", part.span.start, part, ",")
        self.line(depth, brackets[1] + end, value.span.end - 1)


def _title(node: tree.Named) -> str:
    """A name with its attributes."""
    return spell_name(node.name) + print_attributes(node.attributes)


def print_attributes(attributes: Iterable[tree.Attribute]) -> str:
    """In parentheses, after a space. Empty if there are none."""
    words = [*map(_attribute, attributes)]
    return f" ({', '.join(words)})" if words else ""


def _attribute(attribute: tree.Attribute) -> str:
    name, value = attribute.name, attribute.value
    if isinstance(value, tree.Name):
        return f"{name} {spell_name(value.name)}"
    return name if value is None else f"{name} {spell_value(value)}"


def _choices(values: tuple[tree.Literal, ...]) -> list[Piece]:
    return [wrap("| " if i else "", pieces_of(value))[0] for i, value in enumerate(values)]


def _type(field: tree.Input) -> list[Piece]:
    if field.fields:
        fields = (f"{_title(f)}: {' '.join(p.text for p in _type(f))}" for f in field.fields)
        inner = [Piece(f"{{ {'  '.join(fields)} }}", field.span.start)]
    else:
        inner = [Piece(field.type.text, 0)] if field.type else _choices(field.values)
    return wrap("[" * field.depth, inner, "]" * field.depth)


def _example(value: tree.Example) -> list[Piece]:
    if isinstance(value, tree.Literal):
        return pieces_of(value)
    if isinstance(value, tree.ListExample):
        parts, start, end = [_example(item) for item in value.items], "[", "]"
    else:
        parts, start, end = [_assignment(f, _example(f.value)) for f in value.fields], "{ ", " }"
    if not parts:
        return [Piece(start[0] + end[-1], value.span.start)]
    pieces = wrap(start, with_commas(parts), end)
    if _has_records(value):  # Those are spread over lines, and never word-wrapped.
        return [Piece(" ".join(piece.text for piece in pieces), value.span.start)]
    return pieces


def _has_records(value: tree.Example) -> bool:
    if isinstance(value, tree.ListExample):
        return any(map(_has_records, value.items))
    return isinstance(value, tree.RecordExample)


def _assignment(node: tree.Named, value: list[Piece]) -> list[Piece]:
    first, *rest = value
    return [
        first._replace(text=f"{spell_name(node.name)} = {first.text}", start=node.span.start),
        *rest,
    ]


def _extras(branch: tree.Branch) -> list[Piece]:
    extras = [_assignment(extra, pieces_of(extra.expr)) for extra in branch.extras]
    return wrap("with ", with_commas(extras)) if extras else []

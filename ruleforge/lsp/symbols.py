"""Where each name is declared and used."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ruleforge.language import tree
from ruleforge.language.tokenizer import bare
from ruleforge.language.tree import Span
from ruleforge.language.types import field_path
from ruleforge.live.snapshot import Snapshot, parts_of

Scope = tuple[str, ...]
FUNCTIONS: Scope = ("functions",)


@dataclass(frozen=True)
class Mention:
    name: str
    # In the snapshot's whole text.
    span: Span
    # Where the name must be unique. It is empty for inputs, lets and decisions.
    scope: Scope = ()
    # What is declared here, if anything is. For a parameter or a variable, its function or loop.
    node: tree.Named | tree.Comprehension | None = None
    # What else the span holds, where the name is a part of one with dots.
    before: str = ""
    after: str = ""

    @property
    def symbol(self) -> tuple[Scope, str]:
        return self.scope, self.name.lower() if self.scope == FUNCTIONS else self.name


def mentions(snapshot: Snapshot) -> Iterator[Mention]:
    """Yield those of included files too."""
    finder = _Finder(snapshot)
    for declaration in snapshot.whole_file.declarations:
        if isinstance(declaration, tree.Test):
            yield from finder.in_test(declaration)
    for function in snapshot.whole_file.functions():
        scope = ("parameters", function.name)
        yield Mention(function.name, function.name_span, FUNCTIONS, function)
        yield from (Mention(p.name, p.span, scope, function) for p in function.parameters)
        yield from finder.in_expression(function.expr, {p.name: scope for p in function.parameters})
    for node in snapshot.whole_file.definitions():
        yield Mention(node.name, node.name_span, node=node)
        if isinstance(node, tree.Decision):
            yield from _in_block(node, node.name, ("rules", node.name))
        elif isinstance(node, tree.Input):
            yield from _in_fields(node, node.name)
        for expr in tree.expressions_of(node):
            yield from finder.in_expression(expr, {})


class _Finder:
    def __init__(self, snapshot: Snapshot) -> None:
        self.text, self.definitions = snapshot.whole.text, snapshot.definitions
        # The list whose items hold each field that is read, by where it is read.
        self.lists: dict[Span, str] = {}
        program = snapshot.program
        for step in program.definitions.values() if program and program.fields else ():
            for node in tree.nodes_in(step):
                if isinstance(node, tree.Variable) and node.path.endswith(f"[].{node.member}"):
                    self.lists[node.span] = node.path.removesuffix(f"[].{node.member}")

    def in_expression(self, expr: tree.Expr, parameters: Mapping[str, Scope]) -> Iterator[Mention]:
        stack = [(expr, parameters)]
        while stack:
            node, bound = stack.pop()
            if isinstance(node, tree.Operation):
                stack += ((operand, bound) for operand in node.operands)
            if isinstance(node, tree.Comprehension):
                scope = ("loop", str(node.variable_span.start))
                yield Mention(node.variable, node.variable_span, scope, node)
                stack += ((part, {**bound, node.variable: scope}) for part in node.body)
            elif isinstance(node, tree.Call):
                yield Mention(node.function, bare(self.text, node.span), FUNCTIONS)
            elif isinstance(node, tree.Name | tree.Variable):
                yield from self._in_use(node, bound)

    def _in_use(
        self, node: tree.Name | tree.Variable, bound: Mapping[str, Scope]
    ) -> Iterator[Mention]:
        span = bare(self.text, node.span) if node.parenthesized else node.span
        name = node.text if isinstance(node, tree.Variable) else node.name
        head, dot, member = name.partition(".")
        if head not in bound:
            yield from self._in_name(name, span)
            return
        yield Mention(head, span, bound[head], after=dot + member)
        if member and node.span in self.lists:
            yield Mention(member, span, ("fields", self.lists[node.span]), before=head + dot)

    def _in_name(self, name: str, span: Span) -> Iterator[Mention]:
        if isinstance(node := self.definitions.get(name), tree.Projection):
            yield Mention(node.decision, span, after=f".{node.extra}")
            yield Mention(node.extra, span, ("extras", node.decision), before=f"{node.decision}.")
        else:
            yield Mention(name, span)

    def in_test(self, test: tree.Test) -> Iterator[Mention]:
        uses: list[tree.Given | tree.Expectation] = [*test.givens, *test.expectations]
        for use in uses:
            yield from self._in_name(use.name, use.name_span)
            yield from _in_example(use.value, use.name)
        for expected in test.expectations:
            if expected.rule:
                scope, span = ("rules", expected.name), expected.rule.span
                group, dot, rule = expected.rule.name.rpartition(".")
                if dot:
                    yield Mention(group, span, scope, after=dot + rule)
                yield Mention(rule, span, (*scope, group) if dot else scope, before=group + dot)


def _in_fields(node: tree.Input, path: str) -> Iterator[Mention]:
    for field in node.fields:
        yield Mention(field.name, field.name_span, ("fields", path), field)
        yield from _in_fields(field, field_path(path, field.name))


def _in_example(value: tree.Example, path: str) -> Iterator[Mention]:
    if isinstance(value, tree.ListExample):
        for item in value.items:
            yield from _in_example(item, path)
    elif isinstance(value, tree.RecordExample):
        for given in value.fields:
            yield Mention(given.name, given.name_span, ("fields", path))
            yield from _in_example(given.value, field_path(path, given.name))


def _in_block(block: tree.Block, decision: str, scope: tuple[str, ...]) -> Iterator[Mention]:
    for part in parts_of(block):
        yield Mention(part.name, part.name_span, scope, part)
        if isinstance(part, tree.Group):
            yield from _in_block(part, decision, (*scope, part.name))
        elif isinstance(part, tree.Branch):
            yield from (Mention(e.name, e.name_span, ("extras", decision), e) for e in part.extras)


def mention_at(snapshot: Snapshot, offset: int) -> Mention | None:
    """Of the parts of a name with dots, return the one that the offset is in."""
    for mention in mentions(snapshot):
        (start, end), after = mention.span, mention.after
        if start <= offset <= end - len(after):
            return mention
    return None


def included_at(snapshot: Snapshot, offset: int) -> str | None:
    """Return the path of the file that an `include` at the offset names, if it may be read."""
    for node in snapshot.file.declarations:
        if isinstance(node, tree.Include) and node.span.start <= offset <= node.span.end:
            path = os.path.join(os.path.dirname(snapshot.source.name), node.path)
            if "\0" not in path and os.path.realpath(path) in snapshot.files.asked:
                return os.path.normpath(path)
    return None


def references(snapshot: Snapshot, offset: int) -> list[Mention]:
    """Every mention of what is named at the offset, in file order."""
    if not (chosen := mention_at(snapshot, offset)):
        return []
    same = (m for m in mentions(snapshot) if m.symbol == chosen.symbol)
    return sorted(same, key=lambda mention: mention.span)


def declaration_at(snapshot: Snapshot, offset: int) -> Mention | None:
    """Return the declaration of the name at the offset, or an undeclared input's first use."""
    found = references(snapshot, offset)
    if declared := next((mention for mention in found if mention.node), None):
        return declared
    node: tree.Named | None = None
    match found[:1]:
        case [Mention(scope=(), name=name)]:
            node = snapshot.definitions.get(name)
        case [Mention(scope=("fields", path), name=name)] if snapshot.program:
            node = snapshot.program.fields.get(field_path(path, name))
    return replace(found[0], node=node) if node else None

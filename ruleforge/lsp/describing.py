"""Describes a file to an editor: its outline, its colours, and what a name stands for."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Mapping

from lsprotocol import types
from lsprotocol.types import SymbolKind

from ruleforge.language import tree
from ruleforge.language.builtins import DECIMALS, FUNCTIONS, PATTERN, ZONE, Constant, Generic, Items
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.highlighting import Highlighter
from ruleforge.language.spelling import listing, shorten, spell_name, spell_value
from ruleforge.language.types import ListType, Type, ValueType
from ruleforge.live.snapshot import Snapshot, parts_of
from ruleforge.lsp import symbols
from ruleforge.lsp.buffers import Buffer

# By the highlighter's kind.
TOKEN_TYPES = {
    "comment": "comment",
    "keyword": "keyword",
    "title": "function",
    "name": "variable",
    "text": "string",
    "number": "number",
}
SYMBOL_KINDS: dict[type, SymbolKind] = {
    tree.Inputs: SymbolKind.Struct,
    tree.Input: SymbolKind.Field,
    tree.Include: SymbolKind.File,
    tree.Function: SymbolKind.Function,
    tree.Let: SymbolKind.Variable,
    tree.Decision: SymbolKind.Class,
    tree.Group: SymbolKind.Namespace,
    tree.Rule: SymbolKind.Method,
    tree.Branch: SymbolKind.Method,
    tree.Test: SymbolKind.Event,
}
# An editor that lists no kinds knows only those of the protocol's first version.
BASIC_SYMBOL_KINDS = SYMBOL_KINDS | {
    tree.Inputs: SymbolKind.Interface,
    tree.Test: SymbolKind.Function,
}


def outline(
    buffer: Buffer, nodes: Iterable[tree.Node], kinds: Mapping[type, SymbolKind]
) -> list[types.DocumentSymbol]:
    def symbol(node: tree.Node) -> types.DocumentSymbol:
        name, chosen = "inputs", tree.Span(node.span.start, node.span.start)
        if isinstance(node, tree.Named):
            name, chosen = spell_name(node.name), node.name_span
        elif isinstance(node, tree.Test):
            name = f"test {spell_value(node.title)}"
        elif isinstance(node, tree.Include):
            name = f"include {spell_value(node.path)}"
        parts = node.fields if isinstance(node, tree.Input) else parts_of(node)
        return types.DocumentSymbol(
            name,
            kinds[type(node)],
            buffer.range(node.span),
            buffer.range(chosen),
            detail=_detail(node),
            children=outline(buffer, parts, kinds),
        )

    return [symbol(node) for node in nodes if type(node) in kinds]


def _detail(node: tree.Node) -> str | None:
    if isinstance(node, tree.Function):
        return f"({', '.join(spell_name(name.name) for name in node.parameters)})"
    is_formula = isinstance(node, tree.Decision) and node.formula
    return f"by {node.strategy}" if isinstance(node, tree.Block) and not is_formula else None


def flattened(
    nested: Iterable[types.DocumentSymbol], uri: str, container: str | None = None
) -> Iterator[types.SymbolInformation]:
    """An outline as one list, in which each symbol names its container."""
    for symbol in nested:
        place = types.Location(uri, symbol.range)
        yield types.SymbolInformation(place, symbol.name, symbol.kind, container_name=container)
        yield from flattened(symbol.children or (), uri, symbol.name)


def semantic_tokens(buffer: Buffer) -> types.SemanticTokens:
    """Encode the tokens as LSP does: five numbers each, placed relative to the one before."""
    numbers, kinds, last_line, last_start = [], [*TOKEN_TYPES], 0, 0
    for span, kind in Highlighter(buffer.source.text, buffer.snapshot.file).marks:
        (line, start), (_, end) = map(buffer.place, span)
        step = start - last_start * (line == last_line)
        numbers += [line - last_line, step, end - start, kinds.index(kind), 0]
        last_line, last_start = line, start
    return types.SemanticTokens(numbers)


def definition_text(snapshot: Snapshot, found: symbols.Mention) -> str:
    """Return a definition's source with its comments, and its type if that is inferred."""
    node, name = found.node, spell_name(found.name)
    assert node
    if isinstance(node, tree.Comprehension):
        source, kind = shorten(print_expression(node.operands[0])), _item_type(snapshot, node)
        return f"{name}{f': {kind}' if kind else ''}  # each item of {source}"
    kind = snapshot.program.types.get(node.name) if snapshot.program else None
    if isinstance(node, tree.Input) and _is_inferred(snapshot, node):
        return f"{name}: {kind}  # {'a field' if found.scope else 'an input'}, by its use"
    is_formula = isinstance(node, tree.Decision) and node.formula
    end = node.by.span.end if isinstance(node, tree.Block) and not is_formula else node.span.end
    file, start = snapshot.whole.locate(node.span.start)
    first, last = (file.position(at)[0] for at in (start, start + end - node.span.start))
    while first > 1 and file.text[file.offset(first - 1, 1) : start].lstrip(" \t").startswith("#"):
        first -= 1
    written = file.text[file.offset(first, 1) : file.offset(last + 1, 1)]
    lines = [shorten(textwrap.dedent(written).rstrip(), 2000)]
    if kind and isinstance(node, tree.Let | tree.Decision):
        lines.append(
            f"# {name} is {f'a list, {kind}' if isinstance(kind, ListType) else kind.noun}"
        )
    if file.name != snapshot.source.name:
        lines.append(f"# In {os.path.relpath(file.name, os.path.dirname(snapshot.source.name))}")
    return "\n".join(lines)


def _is_inferred(snapshot: Snapshot, node: tree.Input) -> bool:
    blocks = (each for each in snapshot.whole_file.declarations if isinstance(each, tree.Inputs))
    return not any(block.span.start <= node.span.start < block.span.end for block in blocks)


def _item_type(snapshot: Snapshot, loop: tree.Comprehension) -> ValueType | None:
    """Return the type of a loop's variable. In a function, it is that of the first call."""
    if program := snapshot.program:
        for node in (n for step in program.definitions.values() for n in tree.nodes_in(step)):
            if isinstance(node, tree.Comprehension) and node.variable_span == loop.variable_span:
                kind = program.type_of(node.operands[0])
                return kind.item if isinstance(kind, ListType) else None
    return None


def builtin_text(snapshot: Snapshot, offset: int) -> str | None:
    """Return the signatures of the built-in function at the offset, if there is one."""
    found = symbols.mention_at(snapshot, offset)
    if not (found and found.scope == symbols.FUNCTIONS and found.name in FUNCTIONS):
        return None
    lines = []
    for signature in FUNCTIONS[found.name].signatures:
        takes = [*map(_spell_parameter, signature.takes), *["..."] * signature.variadic]
        among = f"  # T is {listing(signature.among, 'or')}" * bool(signature.among)
        lines.append(
            f"{found.name}({', '.join(takes)}): {_spell_parameter(signature.gives)}{among}"
        )
    return "\n".join(lines)


def _spell_parameter(kind: Type | ListType | Generic | Items | Constant) -> str:
    if isinstance(kind, Items):
        return f"[{_spell_parameter(kind.of)}]"
    if isinstance(kind, Constant):
        return {ZONE: "ZONE", PATTERN: "PATTERN", DECIMALS: "DECIMALS"}[kind]
    return "T" if isinstance(kind, Generic) else str(kind)

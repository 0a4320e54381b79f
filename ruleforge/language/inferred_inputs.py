"""The inputs of a file without an `inputs` block, whose types come from their uses."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings
from ruleforge.language.spelling import short_name
from ruleforge.language.type_hints import quotes_hint
from ruleforge.language.types import Type, field_path
from ruleforge.language.unification import TypeVariable


def untyped_inputs(
    inferred: Sequence[tree.Input],
    definitions: Mapping[str, tree.Named],
    variables: Mapping[str, TypeVariable],
    findings: Findings,
    has_lists: bool,
) -> frozenset[str]:
    """Return those that need no type, as they are only tested for being missing. Report others."""
    unknown = [node for node in inferred if variables[node.name].is_free]
    texts = {node.name for node in inferred if variables[node.name].type is Type.TEXT}
    words = texts | {node.name for node in unknown}
    steps = definitions.values() if unknown or (texts and has_lists) else ()
    parts = [part for step in steps for part in tree.nodes_in(step)]
    unquoted = [item for part in parts for item in _listed_names(part) if item.name in words]
    for item in unquoted:
        hint = quotes_hint(item.name, "declare it in an `inputs` block, or ")
        findings.add(item.span, "unknown-name", f"unknown name {short_name(item.name)}", hint)
    uses: Counter[str] = Counter()
    for part in parts if unknown and not unquoted else ():
        match part:
            case tree.Name(name=name):
                uses[name] += 1
            case tree.IsMissing(operands=(tree.Name(name=name),)):
                uses[name] -= 1
    for node in unknown:
        if uses[node.name]:
            message = f"nothing tells the type of {short_name(node.name)}"
            hint = quotes_hint(node.name, "declare it in an `inputs` block, or ")
            findings.add(node.span, "unknown-type", message, hint)
    return frozenset(node.name for node in unknown)


def _listed_names(node: tree.Expr) -> Iterator[tree.Name]:
    """Yield the words of `country in [DE, FR]`, which would pass for inputs."""
    if isinstance(node, tree.In) and isinstance(among := node.operands[1], tree.ListExpr):
        names = (item for item in among.operands if isinstance(item, tree.Name))
        yield from () if isinstance(node.operands[0], tree.Literal) else names


def declaration(
    node: tree.Input, variables: dict[str, TypeVariable], findings: Findings
) -> tree.Input:
    """Return a list input with its depth and fields. Their types are added to `variables`."""
    variable, depth = variables[node.name].root(), 0
    while variable.item:
        variable, depth = variable.item.root(), depth + 1
    # A record that has a path already is the item of another list too.
    if variable.is_free or variable.path is not None or (variable.is_record and not depth):
        message = f"nothing tells the type of {short_name(node.name)}"
        hint = "declare it in an `inputs` block, as in items: [{ price: number }] or tags: [text]"
        findings.add(node.span, "unknown-type", message, hint)
        return node
    fields = []
    if variable.fields is not None:
        variable.path = node.name
        for name, kind in variable.fields.items():
            path = field_path(node.name, name)
            variables[path] = kind
            fields.append(
                replace(declaration(replace(node, name=path), variables, findings), name=name)
            )
    return replace(node, depth=depth, fields=tuple(fields))

"""Gives a list that no `inputs` block declares the declaration that its uses imply."""

from dataclasses import replace

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings
from ruleforge.language.spelling import short_name
from ruleforge.language.types import field_path
from ruleforge.language.unification import TypeVariable


def declaration(
    node: tree.Input, variables: dict[str, TypeVariable], findings: Findings
) -> tree.Input:
    """Return the input with its depth and fields. Their types are added to `variables`."""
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

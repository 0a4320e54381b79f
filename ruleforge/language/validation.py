"""Checks that need no types: attributes, strategies, and names that must be unique."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings, Hint, suggestion
from ruleforge.language.spelling import is_date_format, listing, spell_name, spell_value
from ruleforge.language.strategies import GROUP_STRATEGIES, STRATEGIES
from ruleforge.language.type_hints import word_hint
from ruleforge.language.types import Type, is_number, type_of

# For each kind of node, what messages call it and the attributes that it takes.
ATTRIBUTES: dict[type[tree.Node], tuple[str, tuple[str, ...]]] = {
    tree.Inputs: ("`inputs`", ("missing", "decimal", "date_format")),
    tree.Input: ("an input", ("required", "closed", "missing", "unit")),
    tree.Let: ("a let", ("required",)),
    tree.Decision: ("a decision", ("min", "max")),
    tree.Rule: ("a rule", ("priority", "weight", "confidence", "covers", "errors", "locked")),
    tree.Group: ("a group", ("priority", "weight", "confidence", "locked")),
    tree.Branch: ("`otherwise`", ("confidence", "covers", "errors", "locked")),
}
# For each attribute with a value, what that must be, and the test of it.
_NUMBERS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "priority": ("a whole number", lambda number: number == int(number)),
    "weight": ("a number above 0", lambda number: number > 0),
    "confidence": ("a number from 0 to 1", lambda number: 0 <= number <= 1),
    "covers": ("a number, 0 or more", lambda number: number >= 0),
    "errors": ("a number, 0 or more", lambda number: number >= 0),
    "min": ("a number of at most 15 digits", lambda number: type(number) is float),
    "max": ("a number of at most 15 digits", lambda number: type(number) is float),
}
_TEXTS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "decimal": ('"." or ","', lambda text: text in (".", ",")),
    "date_format": ('a format with a year and a month, such as "%d/%m/%Y"', is_date_format),
    "unit": ('a sign or a word, such as "%", "€" or "kg"', lambda text: text.split() == [text]),
}
_RESERVED_EXTRAS = ("rule", "confidence", "predicted")


def check_structure(file: tree.File, findings: Findings, needs_decision: bool) -> None:
    blocks = [node for node in file.declarations if isinstance(node, tree.Inputs)]
    for block in blocks:
        _check_attributes(block, findings)
    spellings: dict[str, object] = {}
    for given in (a for block in blocks for a in block.attributes if a.name in _TEXTS):
        if spellings.setdefault(given.name, given.value) != given.value:
            message = f"another `inputs` block has a different {given.name}"
            findings.add(given.span, "bad-attribute", message)
    check_unique([replace(f, name=f.name.lower()) for f in file.functions()], findings)
    for function in file.functions():
        names = (tree.Named(p.name, span=p.span, name_span=p.span) for p in function.parameters)
        check_unique(names, findings)
    if needs_decision and not any(isinstance(node, tree.Decision) for node in file.declarations):
        message = "the file has no decision" if file.declarations else "the file holds no rules"
        hint = 'start with: decide NAME by first { rule r: if x > 1 then "yes"  otherwise: "no" }'
        findings.add(tree.NOWHERE, "no-decision", message, hint)
    check_unique(file.definitions(), findings)
    for node in file.definitions():
        _check_attributes(node, findings)
        if isinstance(node, tree.Input):
            _check_input(node, findings)
        elif isinstance(node, tree.Decision):
            _check_decision(node, findings)


def check_unique(nodes: Iterable[tree.Named], findings: Findings) -> None:
    first: dict[str, tree.Named] = {}
    for node in nodes:
        if first.setdefault(node.name, node) is not node:
            source, offset = findings.source.locate(first[node.name].span.start)
            place = f"line {source.position(offset)[0]}"
            if source is not findings.source.locate(node.span.start)[0]:
                place += f" of {source.name}"
            message = f"the name {spell_name(node.name)} is used twice"
            findings.add(node.name_span, "duplicate", message, f"the other is on {place}")


def _check_word(word: tree.Word, what: str, options: Sequence[str], findings: Findings) -> None:
    if word.text not in options:
        message = f"unknown {what} {word.text}"
        findings.add(word.span, f"unknown-{what}", message, word_hint(word.text, options))


def _check_attributes(node: tree.Named | tree.Inputs, findings: Findings) -> None:
    seen = set()
    for attribute in node.attributes:
        noun, allowed = ATTRIBUTES[type(node)]
        name, value = attribute.name, attribute.value
        message = ""
        hint: Hint | str = ""
        if name not in allowed:
            message, hint = f"{noun} has no attribute {name}", suggestion(name, allowed)
        elif name == "missing":
            continue  # It takes any literal, and may be repeated.
        elif name in seen:
            message = f"{name} is given twice"
        elif isinstance(value, tree.Name):
            if name != "confidence" or not isinstance(node, tree.Branch):
                message = f"{name} cannot be followed by a name"
                hint = "attributes are separated by commas, and only a rule's confidence is a let"
        elif wanted := _NUMBERS.get(name) or _TEXTS.get(name):
            is_kind = is_number(value) if name in _NUMBERS else isinstance(value, str)
            message = "" if is_kind and wanted[1](value) else f"{name} must be {wanted[0]}"
            if name == "confidence" and is_number(value) and 1 < value <= 100:
                hint = f"for {value:g}%, write {value / 100:g}"
        elif value is not None:
            message = f"{name} takes no {'text' if isinstance(value, str) else 'number'}"
        if message:
            findings.add(attribute.span, "bad-attribute", message, hint)
        seen.add(name)


def _check_input(node: tree.Input, findings: Findings) -> None:
    _check_values(node.values, findings)
    check_unique(node.fields, findings)
    for field in node.fields:
        _check_attributes(field, findings)
        _check_input(field, findings)
    if node.type:
        _check_word(node.type, "type", list(Type), findings)
    is_number_input = (
        node.type.text == "number" if node.type else all(is_number(v.value) for v in node.values)
    )
    if node.has("unit") and (node.depth or node.fields or not is_number_input):
        findings.add(node.name_span, "bad-attribute", "only an input that is a number has a unit")
    if node.has("closed") and not node.values:
        hint = 'list them in place of the type, as in "car" | "home"'
        findings.add((node.type or node).span, "bad-attribute", "a closed input needs values", hint)


def _check_values(values: Iterable[tree.Literal], findings: Findings) -> None:
    seen = set()
    for literal in values:
        key = (type_of(literal.value), literal.value)
        if key in seen:
            findings.add(literal.span, "duplicate", f"{spell_value(literal.value)} is listed twice")
        seen.add(key)


def _check_decision(decision: tree.Decision, findings: Findings) -> None:
    _check_word(decision.by, "strategy", list(STRATEGIES), findings)
    _check_values(decision.values, findings)
    if decision.values and decision.strategy.adds:
        message = f"a decision by `{decision.strategy}` takes no list of values"
        findings.add(decision.values[0].span, "bad-result", message)
    _check_limits(decision, findings)
    _check_members(decision, findings)
    for group, branch in decision.branches():
        _check_attributes(branch, findings)
        if (let := branch.confidence_name) and (group or decision.strategy.weighted):
            where = "in a group" if group else f"under `{decision.strategy}`"
            findings.add(let.span, "bad-attribute", f"{where}, confidence must be a number")
        check_unique(branch.extras, findings)
        for extra in branch.extras:
            if extra.name in _RESERVED_EXTRAS:
                hint = f"tables already have a column {decision.name}_{extra.name}"
                message = f"an extra cannot be named {extra.name}"
                findings.add(extra.name_span, "bad-name", message, hint)


def _check_limits(decision: tree.Decision, findings: Findings) -> None:
    limit = next((a for a in decision.attributes if a.name in ("min", "max")), None)
    if limit and decision.limits and decision.by.text in STRATEGIES:
        if not decision.strategy.adds:
            hint = "use the functions min and max in the results"
            findings.add(limit.span, "bad-attribute", f"only a `sum` has a {limit.name}", hint)
        elif decision.limits[0] > decision.limits[1]:
            findings.add(limit.span, "bad-attribute", "min is above max")


def _check_members(block: tree.Block, findings: Findings) -> None:
    check_unique(block.members, findings)
    for member in block.members:
        if "." in member.name or member.name == "otherwise":
            message = f"a rule or group cannot be named {spell_name(member.name)}"
            hint = "outcomes use `otherwise` for the default and a dot for a rule in a group"
            findings.add(member.name_span, "bad-name", message, hint)
        if isinstance(member, tree.Group):
            _check_attributes(member, findings)
            _check_members(member, findings)
            if not member.strategy.in_groups:
                message = f"a group cannot decide by {member.strategy}"
                near = findings.near_name(member.by.text, GROUP_STRATEGIES)
                use = "use " + listing(GROUP_STRATEGIES, "or")
                findings.add(member.by.span, "unknown-strategy", message, near or use)

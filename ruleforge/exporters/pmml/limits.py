"""What PMML cannot hold."""

import re
from collections.abc import Iterator, Sequence

from ruleforge.exporters import regexes
from ruleforge.exporters.pmml import functions, lists
from ruleforge.exporters.registry import refusal
from ruleforge.language import tree
from ruleforge.language.arithmetic import WHOLE_FLOATS
from ruleforge.language.builtins import FUNCTIONS, ZONE
from ruleforge.language.missing_marks import marks_for, written_marks
from ruleforge.language.program import Definition, Program
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.language.types import ListType, Type, ValueType

# XML 1.0 has no way to write these, escaped or not.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def check(program: Program, targets: Sequence[str]) -> None:
    for node, construct, hint in _inexpressible(program, targets):
        raise refusal(program, node, "PMML", construct, hint)
    for node in _written(program, targets):
        if isinstance(node, Definition) and not node.name:
            raise refusal(program, node, "PMML", "a field whose name is empty")
        if isinstance(node, tree.Literal) and type(node.value) is int:
            construct = f"the whole number {node.value}, which has too many digits for a double"
            hint = "make an identifier text, and write an amount with an exponent, as in 1e18"
            raise refusal(program, node, "PMML", construct, hint)
        text = node.name if isinstance(node, tree.Named) else node.value
        if isinstance(text, str) and (found := _FORBIDDEN.search(text)):
            spelled = spell_name(text) if isinstance(node, tree.Named) else spell_value(text)
            construct = f"the character U+{ord(found[0]):04X} in {shorten(spelled)}"
            raise refusal(program, node, "PMML", construct, "XML does not allow it")


Refusal = tuple[tree.Node, str, str]


def _inexpressible(program: Program, targets: Sequence[str]) -> Iterator[Refusal]:
    """Yield each construct that PMML lacks, with its node and a hint."""
    for field in program.inputs(targets):
        if field.depth:
            yield field, f"the list input {spell_name(field.name)}", ""
    for step in program.steps(targets):
        if isinstance(step, tree.Decision):
            yield from _results(program, step, targets)
        for node in tree.nodes_in(step):
            if isinstance(node, tree.Call):
                yield from _call(program, node)


def _results(
    program: Program, decision: tree.Decision, targets: Sequence[str]
) -> Iterator[Refusal]:
    name, kind, strategy = (
        spell_name(decision.name),
        program.types[decision.name],
        decision.strategy,
    )
    hint = "choose another decision with --decision" if len(targets) > 1 else ""
    if strategy.collects and decision.name in targets:
        yield decision.by, f"the list that {name} gives by `{strategy}`", hint
    elif isinstance(_result_type(kind, strategy.collects), ListType):
        yield decision, f"the list that {name} gives", hint
    for extra in (extra for _, branch in decision.branches() for extra in branch.extras):
        is_read = f"{decision.name}.{extra.name}" in program.reads
        is_given = decision.name in targets and not strategy.aggregates
        is_list = isinstance(program.extra_types[decision.name, extra.name], ListType)
        if is_list and (is_read or is_given):
            yield extra, f"the list that the extra {spell_name(extra.name)} gives", hint


def _result_type(kind: ValueType, collects: bool) -> ValueType:
    return kind.item if collects and isinstance(kind, ListType) else kind


def _call(program: Program, node: tree.Call) -> Iterator[Refusal]:
    last = program.resolve(node.operands[-1])
    value = last.value if isinstance(last, tree.Literal) else None
    takes_zone = any(ZONE in s.takes for s in FUNCTIONS[node.function].signatures)
    if node.function not in functions.FUNCTIONS and node.function not in lists.FUNCTIONS:
        yield node, f"the function `{node.function}`", ""
    elif takes_zone and len(node.operands) > 1 and value != "UTC":
        yield last, f"the time zone {spell_value(value)}", "it knows only UTC"
    elif node.function == "text" and program.type_of(last) is Type.NUMBER:
        yield node, "`text` of a number", ""
    elif node.function == "mod":
        if not (isinstance(value, float) and value.is_integer() and 0 < abs(value) < WHOLE_FLOATS):
            yield node, "`mod` by anything but a whole literal", ""
    elif node.function == "matches" and not regexes.is_linear(regexes.simplified(str(value))):
        hint = "a consumer's search backtracks, and could take very long or run out of stack"
        yield last, f"the pattern {shorten(spell_value(value))}", hint


def _written(program: Program, targets: Sequence[str]) -> Iterator[tree.Named | tree.Literal]:
    """Each name and literal that may reach the document."""
    for field in program.inputs(targets):
        yield field
        yield from field.values if field.has("closed") else ()
        for attribute in (*program.input_attributes, *field.attributes):
            marks = marks_for(written_marks([attribute]), program.scalar_types[field.name])
            yield from (tree.Literal(mark, span=attribute.span) for mark in marks)
    for step in program.steps(targets):
        yield step
        if isinstance(step, tree.Decision):
            yield from step.values
            for group, branch in step.branches():
                yield from filter(None, (group, branch, *branch.extras))
        for expr in tree.expressions_of(step):
            yield from _literals(expr)


def _literals(expr: tree.Expr) -> Iterator[tree.Literal]:
    """All but patterns, and numbers that are calculated with, whose nearest double is right."""
    nodes = tree.walk(expr)
    operands = {id(o) for node in nodes if isinstance(node, tree.Arithmetic) for o in node.operands}
    calls = (node for node in nodes if isinstance(node, tree.Call))
    operands |= {id(call.operands[1]) for call in calls if call.function == "matches"}
    for node in nodes:
        items = node.items if isinstance(node, tree.ListOf) else [node]
        yield from (i for i in items if isinstance(i, tree.Literal) and id(i) not in operands)

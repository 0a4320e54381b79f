"""Checks the names and types in `test` blocks. A test never settles a type."""

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings
from ruleforge.language.program import Program
from ruleforge.language.spelling import short_name, shorten
from ruleforge.language.type_hints import mismatch_hint
from ruleforge.language.types import ListType, RecordType, ValueType, type_of
from ruleforge.language.unification import TypeVariable
from ruleforge.language.validation import check_unique


def check_test(test: tree.Test, program: Program, findings: Findings) -> None:
    inputs = program.field_names
    others = [name for name in program.definitions if name not in inputs]
    check_unique(test.givens, findings)
    uses: list[tree.Given | tree.Expectation] = [*test.givens, *test.expectations]
    for use in uses:
        noun, names = ("input", inputs) if isinstance(use, tree.Given) else ("decision", others)
        if use.name not in names:
            message = f"there is no {noun} named {short_name(use.name)}"
            findings.add(
                use.name_span, "unknown-name", message, findings.near_name(use.name, names)
            )
        elif use.name not in program.untyped:
            _check_value(use.value, program.types[use.name], short_name(use.name), findings)
    for expected in test.expectations:
        if expected.rule and expected.name in others:
            decision = program.decisions.get(expected.name)
            rules = [tree.full_name(*pair) for pair in decision.branches()] if decision else []
            if (rule := expected.rule).name not in rules:
                message = f"{short_name(expected.name)} has no rule named {short_name(rule.name)}"
                hint = findings.near_name(rule.name, rules)
                findings.add(rule.span, "unknown-name", message, hint)


def _check_value(value: tree.Example, kind: ValueType, what: str, findings: Findings) -> None:
    match value, kind:
        case tree.Literal(value=None), _:
            pass
        case tree.ListExample(), ListType():
            for item in value.items:
                _check_value(item, kind.item, f"each item of {what}", findings)
        case tree.RecordExample(), RecordType():
            fields = dict(kind.fields)
            check_unique(value.fields, findings)
            for given in value.fields:
                if given.name in fields:
                    _check_value(given.value, fields[given.name], short_name(given.name), findings)
                else:
                    message = f"these items have no field {short_name(given.name)}"
                    hint = findings.near_name(given.name, fields)
                    findings.add(given.name_span, "unknown-name", message, hint)
        case _, ListType():
            findings.add(value.span, "type", f"{what} is a list, written in [ ]")
        case _, RecordType():
            findings.add(value.span, "type", f"{what} is a record, written {{ name = value }}")
        case tree.Literal(), _:
            if (found := type_of(value.value)) is not kind:
                text = shorten(findings.source.text[slice(*value.span)])
                advice = mismatch_hint(value, TypeVariable(found), TypeVariable.of(kind), "")
                message = f"{what} is {kind.noun}, but {text} is {found.noun}"
                findings.add(value.span, "type", message, advice)
        case _:
            findings.add(value.span, "type", f"{what} is one value")

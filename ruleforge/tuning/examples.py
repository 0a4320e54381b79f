"""Runs the `test` blocks of a ruleset."""

from collections.abc import Iterator

from ruleforge.engine.errors import RecordError
from ruleforge.engine.reasons import show
from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.ruleset import Ruleset


def run_examples(rules: Ruleset) -> list[list[Diagnostic]]:
    """For each test, the expectations that it fails."""
    return [list(_failures(rules, test)) for test in rules._program.tests]


def _failures(rules: Ruleset, test: tree.Test) -> Iterator[Diagnostic]:
    record = {given.name: given.value.value for given in test.givens}
    for expected in test.expectations:
        if fault := _fault(rules, record, expected):
            message = f"test {shorten(spell_value(test.title))}: {fault}"
            yield rules._program.source.diagnose(expected.span, "test-failed", message)


def _fault(rules: Ruleset, record: dict[str, tree.Value], expected: tree.Expectation) -> str:
    try:
        outcome = rules.decide(record, expected.name)
    except RecordError as error:
        return str(error)
    literal = expected.value
    value = list(literal.values) if isinstance(literal, tree.ListOf) else literal.value
    rule = expected.rule.name if expected.rule else outcome.rule
    if (outcome.value, outcome.rule) == (value, rule):
        return ""
    found = show(outcome.value) + (f" by {spell_name(outcome.rule)}" if outcome.rule else "")
    wanted = show(value) + (f" by {spell_name(expected.rule.name)}" if expected.rule else "")
    return f"{spell_name(expected.name)} is {found}, expected {wanted}"

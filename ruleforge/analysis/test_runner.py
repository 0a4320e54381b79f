"""Runs the `test` blocks of a ruleset, and finds the rules that none of them exercises."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import starmap
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ruleforge.engine import reference
from ruleforge.engine.outcome import plain
from ruleforge.engine.reasons import show
from ruleforge.errors import RecordError
from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic
from ruleforge.language.spelling import (
    counted,
    listing,
    shorten,
    spell_data,
    spell_name,
    spell_value,
    visible,
)
from ruleforge.ruleset import Ruleset

_WIDEST = 200


@dataclass(frozen=True)
class Case:
    title: str
    # Where it is written, which may be an included file.
    file: str
    line: int
    failures: list[Diagnostic]


@dataclass(frozen=True, repr=False)
class TestResults:
    """How a ruleset's tests went. Print it, or take `to_dict()` or `to_junit()`."""

    _file: str
    _cases: list[Case]
    # By decision, the rules that are behind no outcome in any test.
    _unexercised: dict[str, list[str]]
    # Why the file did not load.
    _error: str = ""
    # The decisions that are formulas, whose one rule is not in the file.
    _formulas: frozenset[str] = frozenset()

    @property
    def passed(self) -> bool:
        return not (self._error or self._failures)

    @property
    def _failures(self) -> list[Diagnostic]:
        return [failure for case in self._cases for failure in case.failures]

    def to_dict(self) -> dict[str, Any]:
        failed = sum(bool(case.failures) for case in self._cases)
        return {
            "file": self._file,
            "passed": len(self._cases) - failed,
            "failed": failed,
            "tests": [
                vars(c) | {"failures": [f.to_dict() for f in c.failures]} for c in self._cases
            ],
            "unexercised": [
                {"decision": decision, "rule": rule}
                for decision, rules in self._unexercised.items()
                for rule in rules
            ],
            "error": self._error or None,
        }

    def to_junit(self) -> str:
        return junit([self])

    def __repr__(self) -> str:
        return "\n\n".join([*map(str, self._failures), self._summary()])

    def _summary(self) -> str:
        found = self.to_dict()
        if not self._cases:
            return visible(f"{self._file}: no tests")
        lines = [f"{self._file}: {found['passed']} passed, {found['failed']} failed"]
        lines += (f"  {line}" for line in self._gaps())
        return "\n".join(map(visible, lines))

    def _gaps(self) -> Iterator[str]:
        for decision, rules in self._unexercised.items():
            within = "" if decision in self._formulas else f"{listing(rules, 'or', 40)} in "
            yield f"no test exercises {within}{spell_name(decision)}"


def run_tests(rules: Ruleset) -> TestResults:
    program = rules._program
    cases, exercised = [], set[tuple[str, str]]()
    for test in program.tests:
        source, offset = program.source.locate(test.span.start)
        line = source.position(offset)[0]
        cases.append(Case(test.title, source.name, line, list(failures(rules, test))))
        exercised.update(_behind(rules, test))
    unexercised: dict[str, list[str]] = {}
    for name, decision in program.decisions.items():
        for rule in starmap(tree.full_name, decision.branches()):
            if (name, rule) not in exercised:
                unexercised.setdefault(name, []).append(rule)
    formulas = frozenset(name for name, d in program.decisions.items() if d.formula)
    return TestResults(program.source.name, cases, unexercised, "", formulas)


def failures(rules: Ruleset, test: tree.Test) -> Iterator[Diagnostic]:
    for expected in test.expectations:
        if fault := _fault(rules, _record(test), expected):
            message = f"test {shorten(spell_value(test.title))}: {fault}"
            yield rules._program.source.diagnose(expected.span, "test-failed", message)


def _record(test: tree.Test) -> dict[str, Any]:
    return {given.name: tree.value_of(given.value) for given in test.givens}


def _fault(rules: Ruleset, record: dict[str, Any], expected: tree.Expectation) -> str:
    name, program, rule = expected.name, rules._program, None
    try:
        if name in program.decisions:
            outcome = rules.decide(record, name)
            value, rule = outcome.value, outcome.rule
        else:
            value = plain(reference.run(program, record, [name]).values[name])
    except RecordError as error:
        return str(error)
    wanted = tree.value_of(expected.value)
    wanted_rule = expected.rule.name if expected.rule else rule
    inner = next(_mismatches(spell_name(name), value, wanted), None)
    if inner is None and rule == wanted_rule:
        return ""
    found = _shown(value)
    if rule and not program.decisions[name].formula:
        found += f" by {spell_name(rule)}"
    by = f" by {spell_name(expected.rule.name)}" if expected.rule else ""
    detail = f": {inner}" if inner else ""
    return f"{spell_name(name)} is {found}, expected {_shown(wanted)}{by}{detail}"


def _mismatches(place: str, value: Any, wanted: Any, is_part: bool = False) -> Iterator[str]:
    """Yield where two values differ, in words, or "" if that is plain from the values."""
    if isinstance(value, list) and isinstance(wanted, list):
        if len(value) != len(wanted):
            yield f"{place} has {counted(len(value), 'item')}, not {len(wanted):,}"
        for number, (own, other) in enumerate(zip(value, wanted, strict=False)):
            yield from _mismatches(f"{place}[{number}]", own, other, True)
    elif isinstance(value, dict) and isinstance(wanted, dict):
        for field, own in value.items():  # A field that the test leaves out is missing.
            yield from _mismatches(f"{place}.{spell_name(field)}", own, wanted.get(field), True)
    elif value != wanted:
        yield f"{place} is {_shown(value)}, not {_shown(wanted)}" if is_part else ""


def _shown(value: Any) -> str:
    return shorten(spell_data(value), _WIDEST) if isinstance(value, list | dict) else show(value)


def _behind(rules: Ruleset, test: tree.Test) -> Iterator[tuple[str, str]]:
    """The rules behind the value of each decision that the test expects, or that feeds one."""
    for expected in test.expectations:
        with suppress(RecordError):
            trace = reference.run(rules._program, _record(test), [expected.name])
            for name, resolution in trace.resolutions.items():
                for candidate in resolution.verdict.behind:
                    group, dot, _ = candidate.name.partition(".")
                    inner = resolution.groups[group].verdict.behind if dot else ()
                    yield name, candidate.name
                    yield from ((name, f"{group}.{voter.name}") for voter in inner)


def junit(runs: Sequence[TestResults]) -> str:
    """Return JUnit XML with a suite for each file. `visible` escapes what XML cannot hold."""
    root = Element("testsuites", name="ruleforge")
    for run in runs:
        file, failed = visible(run._file), sum(bool(case.failures) for case in run._cases)
        broken = int(bool(run._error))
        counts = {"tests": len(run._cases) + broken, "failures": failed, "errors": broken}
        suite = SubElement(root, "testsuite", {k: str(n) for k, n in counts.items()}, name=file)
        for key, count in counts.items():
            root.set(key, str(int(root.get(key, 0)) + count))
        for case in run._cases:
            place = {"classname": file, "file": visible(case.file), "line": str(case.line)}
            node = SubElement(suite, "testcase", place, name=visible(case.title))
            if case.failures:
                failure = SubElement(node, "failure", message=visible(case.failures[0].message))
                failure.text = _lines("\n\n".join(map(str, case.failures)))
        if run._error:
            node = SubElement(suite, "testcase", classname=file, file=file, name="load")
            SubElement(node, "error", message="the file does not load").text = _lines(run._error)
        if run._unexercised:
            SubElement(suite, "system-out").text = _lines("\n".join(run._gaps()))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _lines(text: str) -> str:
    return "\n".join(map(visible, text.split("\n")))

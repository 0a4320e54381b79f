"""Gathers diagnostics, so that a check goes on after a fault."""

from collections.abc import Iterable

from ruleforge.language.diagnostics import Diagnostic, Severity, Source
from ruleforge.language.spelling import nearest, shorten, spell_name, spell_value
from ruleforge.language.tree import Span, Value

# Each search for a near spelling reads every option, so a file of nothing but faults gets
# suggestions for its first ones only.
_MOST_SUGGESTIONS = 100


class Findings:
    def __init__(self, source: Source, severity: Severity = "error") -> None:
        self.source, self.severity = source, severity
        self.found: list[Diagnostic] = []

    def add(self, span: Span, code: str, message: str, hint: str = "") -> None:
        self.found.append(self.source.diagnose(span, code, message, hint, self.severity))

    def near_name(self, word: str, names: Iterable[str]) -> str:
        """`did you mean ...?`, or nothing."""
        match = nearest(word, names) if len(self.found) < _MOST_SUGGESTIONS else None
        return "" if match is None else f"did you mean {shorten(spell_name(match))}?"

    def near_value(self, value: Value, values: Iterable[Value]) -> str:
        if not isinstance(value, str) or len(self.found) >= _MOST_SUGGESTIONS:
            return ""
        match = nearest(value, (option for option in values if isinstance(option, str)))
        return "" if match is None else f"did you mean {shorten(spell_value(match))}?"

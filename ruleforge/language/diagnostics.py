"""Faults in a ruleset as data, their collector, and the error that carries them."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ruleforge.language.spelling import nearest, shorten, spell_name, spell_value, suggest, visible
from ruleforge.language.tree import Span, Value

Severity = Literal["error", "warning", "note"]

# How much of a long line to show on each side of the fault's start.
_CONTEXT = 100


class Hint(NamedTuple):
    """Advice for a diagnostic, and optionally the text of a quick fix for its span."""

    text: str
    replacement: str | None = None
    # False if the replacement is only a guess at what the author meant.
    likely: bool = True


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One fault. Lines and columns count from 1, and the end is exclusive."""

    code: str
    message: str
    line: int
    column: int
    end_line: int
    end_column: int
    hint: str = ""
    severity: Severity = "error"
    file: str = ""
    # A record that shows the fault, with its dates as text.
    example: dict[str, object] | None = field(default=None, hash=False)
    # The text that the hint proposes in the fault's place.
    replacement: str | None = None
    _likely: bool = field(default=True, repr=False, compare=False)
    _excerpt: str = field(default="", repr=False, compare=False)

    def to_dict(self) -> dict[str, object]:
        fields = asdict(self).items()
        return {key: value for key, value in fields if key[0] != "_" and value is not None}

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        lines = [f"{place}: {self.severity}: {self.message} [{self.code}]", self._excerpt]
        return "\n".join([*filter(None, lines), *(f"  {line}" for line in self._details())])

    def _details(self) -> Iterator[str]:
        if self.example is not None:
            empty = "" if self.example else " (every input is missing)"
            yield f"example: {json.dumps(self.example, ensure_ascii=False)}{empty}"
        if self.hint:
            yield f"hint: {self.hint}"


class RuleforgeError(Exception):
    """The base of every error that ruleforge raises on purpose."""


class RulesError(RuleforgeError):
    """A ruleset does not load. `diagnostics` holds every fault found, in file order."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(diagnostics, key=lambda d: (d.file, d.line, d.column))
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


@dataclass(frozen=True)
class Source:
    """A ruleset's text, with `\\n` line ends, and the name to show for it."""

    text: str
    name: str = "<rules>"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text)), len(self.text) + 1]

    def locate(self, offset: int) -> "tuple[Source, int]":
        """Return the file that a place in the text came from, and the place in that."""
        return self, offset

    def position(self, offset: int) -> tuple[int, int]:
        """Return the line and column, in the file that the place came from."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset(self, line: int, column: int) -> int:
        """Return the offset of a position, clamped to the end of its line and of the text."""
        if line >= len(self._line_starts):
            return len(self.text)
        return min(self._line_starts[line - 1] + column, self._line_starts[line]) - 1

    def line_around(self, offset: int) -> Span:
        line = bisect_right(self._line_starts, offset)
        return Span(self._line_starts[line - 1], self._line_starts[line] - 1)

    def span(self, fault: Diagnostic) -> Span:
        start = self.offset(fault.line, fault.column)
        return Span(start, self.offset(fault.end_line, fault.end_column))

    def diagnose(
        self,
        span: Span,
        code: str,
        message: str,
        hint: Hint | str = "",
        severity: Severity = "error",
    ) -> Diagnostic:
        hint = hint if isinstance(hint, Hint) else Hint(hint)
        line, column = self.position(span.start)
        end_line, end_column = self.position(span.end)
        return Diagnostic(
            code=code,
            message=message,
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
            hint=hint.text,
            replacement=hint.replacement,
            _likely=hint.likely,
            severity=severity,
            file=self.name,
            _excerpt=self._underline(span, line),
        )

    def error(self, span: Span, code: str, message: str, hint: Hint | str = "") -> RulesError:
        return RulesError([self.diagnose(span, code, message, hint)])

    def _underline(self, span: Span, line: int) -> str:
        start = max(self._line_starts[line - 1], span.start - _CONTEXT)
        end = min(self._line_starts[line] - 1, span.start + _CONTEXT)
        if start == end:
            return ""
        cuts = [(start, span.start), (span.start, min(span.end, end)), (span.end, end)]
        before, fault, after = (visible(self.text[a:b].replace("\t", "  ")) for a, b in cuts)
        gutter = f"  {line} "
        marks = " " * width(before) + "^" * max(1, width(fault))
        return f"{gutter}| {before}{fault}{after}\n{' ' * len(gutter)}| {marks}"


def width(text: str) -> int:
    """Return the display width of the text, in terminal cells."""
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


# Each search for a near spelling reads every option, so a file of nothing but faults gets
# suggestions for its first ones only.
_MOST_SUGGESTIONS = 100


class Findings:
    def __init__(self, source: Source, severity: Severity = "error") -> None:
        self.source, self.severity = source, severity
        self.found: list[Diagnostic] = []

    def add(self, span: Span, code: str, message: str, hint: Hint | str = "") -> None:
        self.found.append(self.source.diagnose(span, code, message, hint, self.severity))

    def near_name(self, word: str, names: Iterable[str]) -> Hint | str:
        """Return a `did you mean ...?` hint, or "" if no name is close."""
        match = nearest(word, names) if len(self.found) < _MOST_SUGGESTIONS else None
        return "" if match is None else _did_you_mean(spell_name(match))

    def near_value(self, value: Value, values: Iterable[Value]) -> Hint | str:
        if not isinstance(value, str) or len(self.found) >= _MOST_SUGGESTIONS:
            return ""
        match = nearest(value, (option for option in values if isinstance(option, str)))
        return "" if match is None else _did_you_mean(spell_value(match))


def _did_you_mean(replacement: str) -> Hint:
    return Hint(f"did you mean {shorten(replacement)}?", replacement)


def suggestion(word: str, options: Sequence[str]) -> Hint:
    """Return the nearest of the language's own words or, if none is near, all of them."""
    return Hint(suggest(word, options), nearest(word, options))

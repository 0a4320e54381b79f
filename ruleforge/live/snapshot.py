"""One version of a file that is being edited: its faults, and the rules that work despite them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from typing import Any

from ruleforge.analysis.check import reason_within
from ruleforge.analysis.lint import lint
from ruleforge.analysis.scheduler import budget_for
from ruleforge.data.data_comment import is_data_comment
from ruleforge.engine.solver.search import Budget
from ruleforge.language import tree
from ruleforge.language.checker import check_file
from ruleforge.language.diagnostics import Diagnostic, RulesError, Source
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.includes import include_at
from ruleforge.language.program import Definition, Program, dependency_order
from ruleforge.language.recovery import Recovery
from ruleforge.language.spelling import unquote
from ruleforge.language.tokenizer import Token, tokenize
from ruleforge.live.included import Files, join, offset_in
from ruleforge.ruleset import Ruleset

# Dropping a faulty definition breaks those that read it, which go in the next round.
_MOST_ROUNDS = 8
# The faults that the declarations of another file may mend.
UNSETTLED = ("unknown-name", "unknown-function", "unknown-type")


class Snapshot:
    @collector_paused()
    def __init__(self, source: Source, files: Files | None = None) -> None:
        self.source, self.recovery, self.files = source, Recovery(source), files or Files()
        self.file = self.recovery.file
        self._joined = join(source, self.file, self.files)
        # With the included files, whose offsets follow those of `source`.
        self.whole, self.whole_file = self._joined.source, tree.File(self._joined.declarations)
        # The parts of the text that `program` lacks.
        self._holes = [piece.span for piece in self.recovery.left_out]
        self.program, errors = self._load()
        failures = [fault for _, fault in self._joined.failures]
        self.is_sound = not (errors or failures or self.recovery.errors)
        warnings = lint(self.program) if self.program else []
        self.faults = self.recovery.errors + failures + self._drop_cascades([*errors, *warnings])

    def with_text(self, text: str) -> "Snapshot":
        return Snapshot(Source(text, self.source.name), self.files)

    def is_own(self, offset: int) -> bool:
        """Whether an offset is in this file, and not in one that it includes."""
        return offset <= len(self.source.text)

    def include_behind(self, fault: Diagnostic) -> tree.Span | None:
        """Return the `include` that leads to the file of a fault, or None if that is this one."""
        if fault.file == self.source.name:
            return None
        failed = (line for line, failure in self._joined.failures if failure is fault)
        return next(failed, None) or include_at(self.whole, offset_in(self.whole, fault))

    @collector_paused()
    def reason(self, stop: Event) -> list[Diagnostic]:
        """Return the findings of `check` that need the solver. It gives up once `stop` is set."""
        if not (self.program and self.program.decisions):
            return []
        budget = _Stoppable(deadline=budget_for([self.program], None).deadline, stop=stop)
        return self._drop_cascades(reason_within(Ruleset(self.program), budget))

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """Every definition by name, including those with errors."""
        inferred = self.program.definitions if self.program else {}
        return {**inferred, **{node.name: node for node in self.whole_file.definitions()}}

    @cached_property
    def unfinished(self) -> dict[str, str]:
        """The names that the pieces with syntax errors declare, each with its piece's kind."""
        pieces = self.recovery.left_out
        named = ((p, p.words[p.kind not in ("input", "otherwise") :]) for p in pieces if p.kind)
        return {name_of(words[0]): p.kind for p, words in named if words and words[0].is_name}

    @cached_property
    def data_comment(self) -> Token | None:
        text = self.source.text
        lines = (self.source.line_around(match.start()) for match in re.finditer("data:", text))
        words = (word for line in lines for word in tokenize(text, *line))
        return next((word for word in words if is_data_comment(word.text)), None)

    def _load(self) -> tuple[Program | None, list[Diagnostic]]:
        """Return a program of the parts that pass the checks, and the errors of the whole tree."""
        declarations, errors = self._joined.declarations, list[Diagnostic]()
        for _ in range(_MOST_ROUNDS):
            try:
                file = tree.File(declarations, self.file.comments)
                return check_file(self.whole, file, needs_decision=False), errors
            except RulesError as error:
                errors = errors or error.diagnostics
                places = sorted(offset_in(self.whole, fault) for fault in error.diagnostics)
                declarations = self._without(declarations, places)
        return None, errors

    def _without(self, nodes: Sequence[Any], places: list[int]) -> tuple[Any, ...]:
        """Drops the smallest declaration, input or rule around each place."""
        kept = []
        for node in nodes:
            inside = _within(node.span, places)
            parts = parts_of(node)
            if not inside:
                kept.append(node)
            elif sum(len(_within(part.span, inside)) for part in parts) < len(inside):
                self._holes.append(node.span)
            elif isinstance(node, tree.Inputs):
                kept.append(replace(node, inputs=self._without(parts, inside)))
            else:
                rest = self._without(parts, inside)
                members = tuple(part for part in rest if part is not node.otherwise)
                otherwise = node.otherwise if len(members) < len(rest) else None
                kept.append(replace(node, members=members, otherwise=otherwise))
        return tuple(kept)

    def _drop_cascades(self, faults: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Drop the diagnostics that may only follow from what was left out or is elsewhere."""
        is_shared = not any(isinstance(n, tree.Decision) for n in self._joined.declarations)
        left_out = self.recovery.left_out
        if self._joined.failures or any(piece.kind == "include" for piece in left_out):
            faults = (f for f in faults if f.code not in (*UNSETTLED, "unused"))
        # Some other file may use a shared let, or tell the type of an input.
        spared = ("unused", "unknown-type") if is_shared else ()
        faults = [
            fault
            for fault in faults
            if fault.code not in (spared if fault.file == self.source.name else ("unused",))
        ]
        if not self._holes:
            return faults
        starts = sorted(hole.start for hole in self._holes)
        needed = self._needed_by(self._holes)
        # The errors were found with only these left out.
        may_be_typed = self._needed_by(piece.span for piece in left_out)

        def is_due(fault: Diagnostic) -> bool:
            start = offset_in(self.whole, fault)
            words = tokenize(self.whole.text, start)
            name = next((name_of(word) for word in words if word.is_name), "")
            head, dot, last = name.rpartition(".")
            match fault.code:
                case "unknown-name":
                    is_extra = dot and last in may_be_typed
                    return bool(is_extra or self.unfinished.keys() & {name, head, last})
                case "unknown-function":
                    return name.lower() in map(str.lower, self.unfinished)
                case "unknown-type":
                    return name in may_be_typed
                case "unused":
                    return name in needed
                case "gap":
                    return bool(_within(self.definitions[name].span, starts))
            return False

        return [fault for fault in faults if not is_due(fault)]

    def _needed_by(self, spans: Iterable[tree.Span]) -> set[str]:
        def names(span: tree.Span) -> tuple[str, ...]:
            return tuple(name_of(w) for w in tokenize(self.whole.text, *span) if w.is_name)

        reads = dict(self.program.reads if self.program else {})
        formulas = (n for n in self._joined.declarations if isinstance(n, tree.Let | tree.Function))
        reads |= {node.name: names(node.expr.span) for node in formulas}  # Functions too.
        return set(dependency_order(reads, (name for span in spans for name in names(span))))


def name_of(word: Token) -> str:
    with suppress(ValueError):
        return unquote(word.text) if word.kind == "quoted" else word.text
    return word.text


def parts_of(node: tree.Node) -> Sequence[tree.Named]:
    if isinstance(node, tree.Block):
        return () if isinstance(node, tree.Decision) and node.formula else node.parts()
    return node.inputs if isinstance(node, tree.Inputs) else ()


def _within(span: tree.Span, places: list[int]) -> list[int]:
    """Return the offsets inside the span. `places` must be sorted."""
    return places[bisect_left(places, span.start) : bisect_left(places, span.end)]


@dataclass
class _Stoppable(Budget):
    stop: Event = field(kw_only=True)

    @property
    def expired(self) -> bool:
        return self.stop.is_set() or super().expired

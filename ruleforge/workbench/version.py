"""One text of the rules, with what can be read from it without data."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any

from ruleforge.analysis.test_runner import failures
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import Diagnostic, Source
from ruleforge.language.highlighting import Highlighter
from ruleforge.language.program import Program
from ruleforge.language.tokenizer import bare
from ruleforge.live.included import Files
from ruleforge.live.snapshot import Snapshot
from ruleforge.ruleset import Ruleset
from ruleforge.workbench.folder import Folder

Json = dict[str, Any]


class Version:
    def __init__(self, text: str, path: Path, folder: Folder) -> None:
        self.text, self.folder = text, folder
        self.snapshot = Snapshot(Source(text, str(path)), Files([folder.root]))

    @property
    def is_sound(self) -> bool:
        """Whether it has a decision and no error."""
        program = self.snapshot.program
        return bool(self.snapshot.is_sound and program and program.decisions)

    @property
    def program(self) -> Program:
        """Its offsets are those of the text, since included files come after that."""
        if not (self.is_sound and self.snapshot.program):
            raise UsageError("the rules have errors, or no decision; mend the text first")
        return self.snapshot.program

    @cached_property
    def rules(self) -> Ruleset:
        """The rules as `load` would give them."""
        _ = self.program  # It raises if the text has errors.
        source = Source(self.text, self.snapshot.source.name)
        return Ruleset(load_program(source, self.snapshot.files.includer(source)))

    def includes_changed(self) -> bool:
        return any(poller.poll() for poller in [*self.snapshot.files.asked.values()])

    def marks(self) -> list[tuple[int, int, str]]:
        """Return the start, end and kind of each run to colour."""
        marks = Highlighter(self.text, self.snapshot.file).marks
        return [(*span, kind) for span, kind in marks if kind != "name"]

    def faults(self) -> list[Json]:
        return self._shown(self.snapshot.faults)

    def findings(self, stop: Event) -> Json:
        """Return what takes longer to find: the solver's findings, and the tests that fail."""
        found, tests = self.snapshot.reason(stop), []
        if self.is_sound:
            nodes = self.rules._program.file.declarations
            tests = [[*failures(self.rules, n)] for n in nodes if isinstance(n, tree.Test)]
        faults = self._shown([*found, *(fault for each in tests for fault in each)])
        return {"faults": faults, "tests": len(tests), "failed": sum(map(bool, tests))}

    def _shown(self, faults: Iterable[Diagnostic]) -> list[Json]:
        snapshot, shown = self.snapshot, []
        for fault in faults:
            message, fix = "\n".join([fault.message, *fault._details()]), None
            if fault.file == snapshot.source.name:
                span = snapshot.source.span(fault)
                fix = fault.replacement and [*bare(self.text, span), fault.replacement]
            else:
                span = snapshot.include_behind(fault) or tree.NOWHERE
                message = f"{fault.file}:{fault.line}: {message}"
            place = {"span": span, "line": snapshot.source.position(span.start)[0], "fix": fix}
            shown.append(place | {"severity": fault.severity, "text": self.folder.short(message)})
        return shown

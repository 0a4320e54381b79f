"""Refuses edits that break a test block, refuse a row, or add a gap or a conflict."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from ruleforge.analysis.check import reason_within
from ruleforge.analysis.scheduler import budget_for
from ruleforge.analysis.test_runner import failures
from ruleforge.engine.table.frames import Run
from ruleforge.errors import RecordError
from ruleforge.language.diagnostics import RulesError
from ruleforge.language.program import Program
from ruleforge.language.spelling import shorten, spell_value
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.edit_evaluator import Objective
from ruleforge.tuning.patches import Proposal, edited


class Directed(Protocol):
    def fault(self, program: Program) -> str:
        """Return what goes against a monotone column's direction, or nothing."""


class EditGuard:
    def __init__(self, original: Ruleset, objective: Objective, monotone: Directed | None) -> None:
        self.monotone = monotone
        self.objective, self.comments = objective, original._program.file.comments
        self.failing, self.faults = self._failing(original), self._faults(original)
        # By proposal's action, why it was turned down.
        self.refused: dict[str, str] = {}

    def apply(self, rules: Ruleset, proposals: Sequence[Proposal]) -> Ruleset:
        """Return the rules with the harmless proposals applied. Bisection finds the others."""
        kept, result, pending = list[Proposal](), rules, [list(proposals)]
        while pending:
            if not (batch := pending.pop()):
                continue
            reviewed, harm = self._review(rules, kept + batch)
            if reviewed:
                kept, result = kept + batch, reviewed
            elif len(batch) == 1:
                self.refused[batch[0].action] = harm
            else:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        return result

    def harm(self, rules: Ruleset, proposal: Proposal) -> str:
        """Return why a proposal would be turned down, or nothing."""
        return self._review(rules, [proposal])[1]

    def broken_tests(self, rules: Ruleset, proposal: Proposal) -> list[int]:
        """Return the places of the test blocks that a proposal would make fail."""
        return sorted(self._failing(edited(rules, [proposal])) - self.failing)

    def _review(self, start: Ruleset, proposals: Sequence[Proposal]) -> tuple[Ruleset | None, str]:
        try:
            rules = edited(start, proposals)
            Run(rules._program, self.objective.frame, [self.objective.name]).map(lambda *_: None)
        except RulesError as error:
            return None, f"the file would not load: {error.diagnostics[0].message}"
        except RecordError as error:
            return None, f"a row would be refused: {error.message}"
        if rules._program.file.comments != self.comments:
            raise AssertionError("tuning would change a comment; this is a bug in ruleforge")
        for place in sorted(self._failing(rules) - self.failing):
            title = shorten(spell_value(rules._program.tests[place].title))
            return None, f"the test {title} would fail"
        if self.monotone and (fault := self.monotone.fault(rules._program)):
            return None, fault
        for code in self._faults(rules) - self.faults:
            return None, f"that would leave a {code}"
        return rules, ""

    def _failing(self, rules: Ruleset) -> set[int]:
        tests = enumerate(rules._program.tests)
        return {place for place, test in tests if any(failures(rules, test))}

    def _faults(self, rules: Ruleset) -> Counter[str]:
        decisions = rules._program.decisions.values()
        if all((d.otherwise or d.strategy.adds) and not d.strategy.exclusive for d in decisions):
            return Counter()
        found = reason_within(rules, budget_for([rules._program]), codes=("gap", "conflict"))
        return Counter(fault.code for fault in found if fault.severity == "warning")

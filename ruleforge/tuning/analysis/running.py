"""Runs the examples that a search has found."""

from ruleforge.engine import reference
from ruleforge.engine.outcome import Outcome
from ruleforge.engine.records import Record
from ruleforge.ruleset import Ruleset

# Compiling a decision takes about as long as interpreting this many records.
_MOST_INTERPRETED = 12


class Runner:
    def __init__(self, rules: Ruleset, name: str) -> None:
        self.rules, self.name, self.runs = rules, name, 0

    def __call__(self, record: Record) -> Outcome:
        self.runs += 1
        if self.runs > _MOST_INTERPRETED:
            return self.rules.decide(record, self.name)
        return reference.run(self.rules._program, record, [self.name]).outcome(self.name)

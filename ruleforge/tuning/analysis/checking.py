"""All that `check` says of a ruleset that loads."""

from collections.abc import Collection

from ruleforge.engine.logic.search import Undecided
from ruleforge.engine.logic.space import Space
from ruleforge.engine.logic.translation import Translation
from ruleforge.language.diagnostics import Diagnostic
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.analysis.agenda import budget_for, cannot_start, excuses, work_through
from ruleforge.tuning.analysis.faults import Faults
from ruleforge.tuning.analysis.lint import lint


def check(rules: Ruleset, seconds: float | None = None) -> list[Diagnostic]:
    found = lint(rules._program) + reason(rules, seconds)
    return sorted(found, key=lambda fault: (fault.line, fault.column))


def reason(
    rules: Ruleset, seconds: float | None = None, codes: Collection[str] | None = None
) -> list[Diagnostic]:
    program = rules._program

    def note(decision: str, message: str) -> Diagnostic:
        span = program.decisions[decision].name_span
        return program.source.diagnose(span, "undecided", message, severity="note")

    budget = budget_for([program], seconds)
    try:
        translation = Translation(Space(), program, rules.decisions)
        each = [Faults(rules, translation, name) for name in rules.decisions]
    except (Undecided, RecursionError) as error:
        return [note(rules.decisions[0], cannot_start(error))]
    questions = (q for faults in each for q in faults.questions())
    left = work_through((q for q in questions if codes is None or q.topic in codes), budget)
    found = [fault for faults in each for fault in faults.found.values()]
    return found + [note(*excuse) for excuse in excuses(left)]

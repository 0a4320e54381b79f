"""Writes what was measured into the attributes of the rules that are not locked."""

from collections.abc import Iterator, Mapping

from ruleforge.engine.table.coverage import Coverage
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.tree import weighs
from ruleforge.learners.model import laplace
from ruleforge.tuning.patches import Proposal, is_locked, set_attributes
from ruleforge.tuning.scorecards import base_rules


def weighed_confidences(
    program: Program, name: str, counts: Mapping[str, Coverage]
) -> Iterator[Proposal]:
    """Refresh the confidences that affect the value. They may change the counts, so come first."""
    for rule, branch, weighed in _unlocked(program, name):
        covers, errors = counts[rule]
        if weighed and covers:
            yield from _set(program, rule, branch, {"confidence": laplace(covers - errors, covers)})


def measurements(program: Program, name: str, counts: Mapping[str, Coverage]) -> Iterator[Proposal]:
    """Refresh the counts and the other confidences. A rule that covers no row keeps its own."""
    for rule, branch, weighed in _unlocked(program, name):
        covers, errors = counts[rule]
        is_measured = covers and not (weighed or branch.confidence_name)
        rate = {"confidence": laplace(covers - errors, covers)} if is_measured else {}
        yield from _set(program, rule, branch, rate | {"covers": covers, "errors": errors})


def covers(program: Program, name: str, rows: Mapping[str, int], add: bool) -> Iterator[Proposal]:
    """Refresh `covers` alone. Without `add`, only in a decision that already records some."""
    unlocked = [*_unlocked(program, name)]
    recorded = any(branch.has("covers") for _, branch, _ in unlocked)
    base = base_rules(program.decisions[name]) if program.decisions[name].strategy.adds else ()
    for rule, branch, _ in unlocked:
        if branch.has("covers") or ((add or recorded) and rule not in base):
            yield from _set(program, rule, branch, {"covers": rows[rule]})


def _unlocked(program: Program, name: str) -> Iterator[tuple[str, tree.Branch, bool]]:
    decision = program.decisions[name]
    # A formula has no place for attributes.
    for group, branch in () if decision.formula else decision.branches():
        if not is_locked(program, group, branch):
            yield tree.full_name(group, branch), branch, weighs(decision, group, branch)


def _set(
    program: Program, rule: str, branch: tree.Branch, numbers: Mapping[str, float]
) -> Iterator[Proposal]:
    if patches := set_attributes(branch, numbers, program.source.text):
        yield Proposal(f"refresh the confidence of {rule}", patches)

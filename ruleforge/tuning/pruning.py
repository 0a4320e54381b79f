"""Drops the rules and tests whose removal loses nothing, or no more than chance."""

import math
from collections.abc import Callable, Collection, Iterator

import numpy as np

from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.spelling import shorten
from ruleforge.tuning.edit_evaluator import CandidateEdit, EditEvaluator, Overrides, z_score
from ruleforge.tuning.patches import Proposal, drop_operand, drop_rule, patchable
from ruleforge.tuning.recall import balanced

# Whether to accept an edit that drops a rule or a test.
Criterion = Callable[[EditEvaluator, CandidateEdit], bool]


def changes_no_row(evaluator: EditEvaluator, attempt: CandidateEdit) -> bool:
    return np.array_equal(attempt.values, evaluator.values[attempt.rows], equal_nan=True)


def loses_at_most(errors: float) -> Criterion:
    """Return the criterion that an edit loses at most that many standard errors."""

    def criterion(evaluator: EditEvaluator, attempt: CandidateEdit) -> bool:
        gains = evaluator.edit_gains(attempt, balanced)
        if gains[evaluator.objective.pinned[attempt.rows]].any():
            return False
        gains = evaluator.objective.pooled(gains, attempt.rows)
        return z_score(gains) >= -errors - 1e-9 and evaluator.keeps_recall(attempt)

    return criterion


def prune(
    evaluator: EditEvaluator, criterion: Criterion, only: Collection[str] | None
) -> Iterator[Proposal]:
    """From the last rule up, drop each whole, or else its least useful test."""
    for number, name, rule in reversed(droppable(evaluator)):
        if only is not None and name not in only:
            continue
        whole = evaluator.attempt({id(rule.condition): False}, [number])
        own = parts(evaluator, rule)
        tried = ((evaluator.attempt(change, [number]), node, at) for change, node, at in own)
        attempts = [found for found in tried if criterion(evaluator, found[0])]

        def gain(attempt: CandidateEdit) -> float:
            return float(evaluator.edit_gains(attempt).sum())

        best = max(attempts, key=lambda found: gain(found[0]), default=None)
        if criterion(evaluator, whole) and not (best and gain(best[0]) > max(gain(whole), 0)):
            evaluator.accept(whole)
            yield Proposal(f"drop {name}", [drop_rule(evaluator.program, rule)])
        elif best:
            attempt, operation, place = best
            evaluator.accept(attempt)
            yield without_test(evaluator, name, operation, place)


def drops(evaluator: EditEvaluator) -> Iterator[tuple[Proposal, CandidateEdit]]:
    """Yield every edit that drops one rule or one test."""
    for number, name, rule in droppable(evaluator):
        whole = Proposal(f"drop {name}", [drop_rule(evaluator.program, rule)])
        yield whole, evaluator.attempt({id(rule.condition): False}, [number])
        for change, node, place in parts(evaluator, rule):
            yield without_test(evaluator, name, node, place), evaluator.attempt(change, [number])


def without_test(evaluator: EditEvaluator, name: str, node: tree.Operation, place: int) -> Proposal:
    action = f"drop `{shorten(print_expression(node.operands[place]))}` from {name}"
    return Proposal(action, [drop_operand(evaluator.program, node, place)], name)


def droppable(evaluator: EditEvaluator) -> list[tuple[int, str, tree.Rule]]:
    names, kept = evaluator.table.names, evaluator.objective.kept
    return [
        (number, names[number], rule)
        for number, rule in evaluator.unlocked.items()
        if isinstance(rule, tree.Rule) and names[number] not in kept
    ]


def harmful_rules(evaluator: EditEvaluator) -> Iterator[tuple[str, CandidateEdit]]:
    """The edits that drop a rule which loses more than it saves."""
    for number, name, rule in droppable(evaluator):
        attempt = evaluator.attempt({id(rule.condition): False}, [number])
        if evaluator.edit_gains(attempt).sum() > 0:
            yield f"drop {name}", attempt


def parts(
    evaluator: EditEvaluator, rule: tree.Rule
) -> Iterator[tuple[Overrides, tree.Operation, int]]:
    """Yield each operand that can be dropped, with the override that neutralises it."""
    # Without a test, a rule might overlap another, or rank differently.
    if evaluator.node.strategy.exclusive or evaluator.node.strategy.by_specificity:
        return
    for node in patchable(evaluator.program, rule.condition):
        if isinstance(node, tree.And | tree.Or):
            for place, operand in enumerate(node.operands):
                yield {id(operand): isinstance(node, tree.And)}, node, place
        elif isinstance(node, tree.Compare) and len(node.operators) == 2:
            lowest = -math.inf if node.operators[0][0] == "<" else math.inf
            yield {id(node.operands[0]): lowest}, node, 0
            yield {id(node.operands[2]): -lowest}, node, 2

"""Notes on what tuning did not do, and on what it leaves for the author."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ruleforge.language import tree
from ruleforge.language.includes import include_at
from ruleforge.language.spelling import counted, listing, spell_name
from ruleforge.tuning.cuts import held_thresholds, shared_thresholds
from ruleforge.tuning.edit_evaluator import EditEvaluator
from ruleforge.tuning.pruning import harmful_rules
from ruleforge.tuning.thresholds import doubtful_moves, sure_moves


def on_doubtful_moves(evaluator: EditEvaluator) -> Iterator[str]:
    for action in doubtful_moves(evaluator)[:3]:
        yield f"Did not {action}: it would fit better, but that may be chance."


def on_shared_thresholds(evaluator: EditEvaluator, tuned: Collection[str]) -> Iterator[str]:
    if shared := [spell_name(name) for name in shared_thresholds(evaluator) if name not in tuned]:
        cause = "it is another decision, or a locked rule, a result or another decision reads it"
        yield f"Did not tune {listing(shared, 'or')}: {cause}."
    if held := [*map(spell_name, held_thresholds(evaluator))]:
        yield f"Did not tune {listing(held, 'or')}: functions and included files stay as they are."


def on_recall(evaluator: EditEvaluator, thresholds: bool, prune: bool) -> Iterator[str]:
    """Yield a note on the edits that accuracy alone would make, but that lower a recall."""
    if not (evaluator.objective.guard and (thresholds or prune)):
        return
    plain = EditEvaluator(evaluator.rules, replace(evaluator.objective, guard=None))
    edits = [*(harmful_rules(plain) if prune else ()), *(sure_moves(plain) if thresholds else ())]
    if barred := [action for action, attempt in edits if not evaluator.keeps_recall(attempt)]:
        yield (
            f"Did not {listing(barred, 'or', 4)}: that would trade a class's recall for "
            "accuracy. To allow a trade, give costs."
        )


def on_rules(before: EditEvaluator, after: EditEvaluator) -> Iterator[str]:
    old, new = before.table.names, after.table.names
    shared = {*old} & {*new}
    gone = [number for number, name in enumerate(old) if name not in shared]
    if untried := [old[number] for number in gone if not before.fired[number].any()]:
        advice = "If a rule guards against cases that the data lacks, mark it `locked`"
        yield f"{listing(untried)} fired on no row. {advice}."
    if commented := [old[n] for n in gone if _has_comment(before, before.table.branches[n])]:
        yield f"The comments of {listing(commented)} are still in the file, set apart."
    added = [name for name in new if name not in shared]
    if added and (extras := after.node.extra_names):
        names = listing([spell_name(extra) for extra in extras])
        yield f"Give {listing(added)} the extras that other rules have: {names}."


def on_confidences(before: EditEvaluator, after: EditEvaluator) -> Iterator[str]:
    old, new = (side.codebook.decode(side.values, before.type) for side in (before, after))
    if flipped := int((old != new).sum()):
        yield f"Confidences count here, and the new ones flip {counted(flipped, 'row')}."


def _has_comment(evaluator: EditEvaluator, branch: tree.Branch) -> bool:
    """Whether a comment is on one of the branch's lines, or on the one above."""
    source = evaluator.program.source
    first, last = (source.position(offset)[0] for offset in branch.span)
    return any(
        first - (not comment.trailing) <= source.position(comment.span.start)[0] <= last
        for comment in evaluator.program.file.comments
        if not include_at(source, comment.span.start)
    )

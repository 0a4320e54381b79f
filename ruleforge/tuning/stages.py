"""Runs each kind of edit as a stage, which is kept only if the held-out rows get no worse."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.evaluation.population import Population
from ruleforge.language.includes import include_at
from ruleforge.language.spelling import counted, spell_name
from ruleforge.learners.dataset import Features
from ruleforge.ruleset import Ruleset
from ruleforge.tuning import add_rules, advice, pruning, refresh_counts
from ruleforge.tuning.edit_evaluator import EditEvaluator, Objective
from ruleforge.tuning.guards import EditGuard
from ruleforge.tuning.monotone import Monotone
from ruleforge.tuning.objective import candidates
from ruleforge.tuning.patches import Proposal
from ruleforge.tuning.plan import Plan
from ruleforge.tuning.thresholds import move_thresholds

_MOST_ROUNDS = 4
_MOST_PASSES = 8
_MOST_NEW_RULES = 200
_MOST_NOTES = 10
CUTS = "cuts"
_LOWERED_RECALL = "traded a class's recall for accuracy"


class Stages:
    """Tunes one decision. `rules` is the text so far."""

    def __init__(
        self, rules: Ruleset, objective: Objective, plan: Plan, monotone: Monotone | None = None
    ) -> None:
        self.original = self.fitted = self.rules = rules
        self.objective, self.plan, self.monotone = objective, plan, monotone
        self.guard = EditGuard(rules, objective, monotone)
        self.undone: dict[str, None] = {}
        source, node = rules._program.source, rules._program.decisions[objective.name]
        self.is_included = bool(include_at(source, node.span.start))
        self.extends = plan.extend and not (node.formula or self.is_included)
        if self.is_included:
            file = os.path.basename(source.locate(node.span.start)[0].name)
            note = (
                f"{spell_name(node.name)} is in the included file {file}, so it counts as locked."
            )
            self.undone[note] = None
        self.new_names: list[str] = []

    def fit(self) -> None:
        """Repeat the stages until nothing changes, since each kind of edit can enable another."""
        for _ in range(_MOST_ROUNDS):
            start = self.rules
            self._round()
            if self.rules is start:
                break
        self.fitted = self.rules

    def _round(self) -> None:
        if self.plan.thresholds:
            self._try_stage("moves of thresholds", partial(self._repeat, move_thresholds))
        if self.extends:
            self._try_stage("new rules", self._extend)
        if self.plan.prune:
            # From the safest up, so that a bold cut that is undone takes no safe one with it.
            for criterion in (pruning.changes_no_row, *map(self._loses_at_most, (0, 1))):
                self._try_stage(CUTS, partial(self._prune, criterion, None))

    def _loses_at_most(self, errors: float) -> pruning.Criterion:
        return pruning.loses_at_most(errors)

    def _evaluator(self, rules: Ruleset, more: Sequence[str] = ()) -> EditEvaluator:
        return EditEvaluator(rules, self.objective, more)

    def _try_stage(self, title: str, edit: Callable[[], object]) -> None:
        start = self.rules
        edit()
        if self.rules is not start and (fault := self._fault(start, title)):
            self._undo(start, title, fault)

    def _fault(self, start: Ruleset, title: str) -> str:
        """Return why the edits since `start` must be undone, or nothing."""
        saved, objective = self._saved_since(start), self.objective
        if saved[objective.held_out if self.plan.fits else objective.fitting].sum() < -1e-9:
            worse = f"did worse on the {'held-out ' * self.plan.fits}rows"
            return worse + " or overruled a locked rule" * bool(objective.pinned.any())
        return "" if self._keeps_recall(saved) else _LOWERED_RECALL

    def _undo(self, start: Ruleset, title: str, fault: str) -> None:
        self.rules = start
        self.undone[f"Left out some {title}, which {fault}."] = None

    def _saved_since(self, start: Ruleset) -> Floats:
        """Return the loss saved in each row since `start`, the held-out rows included."""
        old, new = self._evaluator(start), self._evaluator(self.rules)
        return old.losses(old.values, old.rows) - new.losses(new.values, new.rows)

    def _keeps_recall(self, saved: Floats) -> bool:
        return not self.objective.guard or self.objective.guard.allows(saved, np.arange(len(saved)))

    def _repeat(self, propose: Callable[[EditEvaluator], Iterable[Proposal]]) -> None:
        for _ in range(_MOST_PASSES):
            if not self._apply(propose(self._evaluator(self.rules))):
                return

    def _prune(self, criterion: pruning.Criterion, names: Collection[str] | None) -> None:
        """A pass takes one test from a rule, so those that lost one are tried again."""
        while proposals := [*pruning.prune(self._evaluator(self.rules), criterion, names)]:
            names = {proposal.rule for proposal in proposals}
            if not self._apply(proposals):
                return

    def _apply(self, proposals: Iterable[Proposal]) -> bool:
        start = self.rules
        self.rules = self.guard.apply(start, list(proposals))
        return self.rules is not start

    @cached_property
    def _features(self) -> Features:
        names, others = candidates(self.original, self.objective, self.plan.ignore)
        return add_rules.usable_features(self._evaluator(self.rules, more=names), names, others)

    def _extend(self) -> None:
        while len(self.new_names) < _MOST_NEW_RULES:
            evaluator = self._evaluator(self.rules)
            name = add_rules.free_name(evaluator, self.new_names)
            proposals = islice(self._new_rules(evaluator, name), _MOST_PASSES)
            if not any(self._add(proposal, name) for proposal in proposals):
                return
            self.new_names.append(name)
            members = self.rules._program.decisions[self.objective.name].members
            if all(member.name != name for member in members):
                self.rules = evaluator.rules
                return

    def _new_rules(self, evaluator: EditEvaluator, name: str) -> Iterator[Proposal]:
        return add_rules.extensions(evaluator, self._features, name, self.monotone)

    def _add(self, proposal: Proposal, name: str) -> bool:
        start = self.rules
        if self._apply([proposal]):
            self._polish([name])
            if not self._keeps_recall(self._saved_since(start)):
                self._undo(start, "new rules", _LOWERED_RECALL)
        return self.rules is not start

    def _polish(self, names: Collection[str]) -> None:
        """Retune and prune new rules, since greedy growth leaves rough cuts and redundant tests."""
        self._repeat(partial(move_thresholds, new=names))
        self._prune(pruning.loses_at_most(1.5), names)
        self._repeat(partial(move_thresholds, new=names))

    def refresh(self, rows: Population) -> None:
        """Refresh the counts and confidences of a decision that gives the labels."""

        def write(propose: Callable[..., Iterable[Proposal]]) -> None:
            counts = rows.coverage(self.rules, self.objective.name)
            self._apply(propose(self.rules._program, self.objective.name, counts))

        self._try_stage("new confidences", partial(write, refresh_counts.weighed_confidences))
        write(refresh_counts.measurements)

    def refresh_covers(self, rows: Population, add: bool) -> None:
        """Refresh the `covers` of a decision that has no right answer to count errors by."""
        program, name = self.rules._program, self.objective.name
        counts = {rule: each.covers for rule, each in rows.coverage(self.rules, name).items()}
        self._apply(refresh_counts.covers(program, name, counts, add))

    def notes(self, tuned: Collection[str] = ()) -> list[str]:
        """`tuned` names the lets and decisions behind this one that were tuned on their own."""
        notes = [*self.undone]
        refused = [f"Did not {action}: {why}." for action, why in self.guard.refused.items()]
        if more := len(refused[_MOST_NOTES:]):
            refused[_MOST_NOTES:] = [f"Turned down {counted(more, 'more edit')} for such reasons."]
        first, fitted, last = map(self._evaluator, (self.original, self.fitted, self.rules))
        notes += [*refused, *advice.on_rules(first, last), *advice.on_confidences(fitted, last)]
        notes += self._on_thresholds(last, tuned) if self.plan.thresholds else ()
        if self.plan.extend and not self.is_included and not self._has_grown(last):
            notes.append(
                f"Did not add a rule to {spell_name(self.objective.name)}: {self._why_no_rule()}."
            )
        notes += advice.on_recall(last, self.plan.thresholds, self.plan.prune)
        return notes

    def _has_grown(self, last: EditEvaluator) -> bool:
        return not {*self.new_names}.isdisjoint(last.table.names)

    def _why_no_rule(self) -> str:
        if not self.extends:
            return "it is a formula"
        if not self._features:
            return "there is no column that one could test"
        return self._why_turned_down() or self._why_none_gains()

    def _why_turned_down(self) -> str:
        undone = any(note.startswith("Left out some new rules") for note in self.undone)
        if undone or any(action.startswith("add") for action in self.guard.refused):
            return "those that fitted better were turned down, as noted above"
        return ""

    def _why_none_gains(self) -> str:
        rows = counted(int(self.objective.fitting.sum()), "row")
        return f"none was found that fits the {rows} better by more than chance"

    def _on_thresholds(self, last: EditEvaluator, tuned: Collection[str]) -> list[str]:
        return [*advice.on_doubtful_moves(last), *advice.on_shared_thresholds(last, tuned)]

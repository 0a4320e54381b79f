"""Tunes a decision to flag a given share of the rows, and to catch most positives with them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from ruleforge.engine.table.encoding import Floats, Mask
from ruleforge.evaluation.text_tables import percent
from ruleforge.language import tree
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.ruleset import Ruleset
from ruleforge.tuning import add_rules, advice, pruning
from ruleforge.tuning.alert_moves import (
    Budget,
    Moves,
    best_step,
    drop_moves,
    first_halves,
    threshold_moves,
)
from ruleforge.tuning.cuts import bounds, movable
from ruleforge.tuning.edit_evaluator import CandidateEdit, EditEvaluator, Objective, z_score
from ruleforge.tuning.losses import OutcomeCosts
from ruleforge.tuning.monotone import Monotone
from ruleforge.tuning.patches import Patch, Proposal, patchable
from ruleforge.tuning.plan import Plan
from ruleforge.tuning.scorecards import follows
from ruleforge.tuning.stages import CUTS, Stages

_MOST_STEPS = 40
_MOST_TRIES = 3
# In standard errors, the positives that a swap of flagged rows must gain.
_SURE = 1.64


class AlertStages(Stages):
    """First reaches the rate, greedily. Then swaps flagged rows for others with more positives.

    The rate counts every row, since that takes no label. Positives count only in fitted rows.
    """

    def __init__(
        self,
        rules: Ruleset,
        objective: Objective,
        plan: Plan,
        monotone: Monotone | None,
        budget: Budget,
        card: str | None,
    ) -> None:
        """With a `card`, and unless the plan has thresholds, only the cut-offs on it move."""
        super().__init__(rules, objective, plan, monotone)
        self.budget, self.card = budget, card
        self.base_rate = objective.share(budget.positive, objective.fitting)
        self.objective = self._priced(self.base_rate)
        # By the key of some moves, the places that the guard turned down, and the last reason.
        self.refused: dict[object, list[float]] = defaultdict(list)
        self.obstacle = ""

    def fit(self) -> None:
        self._make_room()
        self._reach(self.budget)
        if self.card and not self.budget.is_met(self._count(self.rules)):
            self._unshare_cut_offs(self.card)
        if self.extends:
            self._extend()
        super().fit()

    def _round(self) -> None:
        self._try_stage("moves of thresholds", self._swap)
        if self.plan.prune:
            for criterion in (pruning.changes_no_row, self._is_spare):
                self._try_stage(CUTS, partial(self._prune, criterion, None))

    def _flagged(self, rules: Ruleset) -> Mask:
        return self.budget.flagged(self._evaluator(rules))

    def _count(self, rules: Ruleset) -> float:
        return self.budget.count(self._flagged(rules))

    def _moves(self, budget: Budget) -> tuple[list[Moves], float]:
        """Return the edits that are allowed, and the number of rows flagged now."""
        evaluator = self._evaluator(self.rules)
        cuts = movable(evaluator)
        if self.card and not self.plan.thresholds:
            cuts = [cut for cut in cuts if follows(evaluator.program, cut.subject, self.card)]
        found = [*filter(None, (threshold_moves(evaluator, budget, c, self.refused) for c in cuts))]
        drops = drop_moves(evaluator, budget) if self.plan.prune else ()
        found += (moves for moves in drops if moves.key not in self.refused)
        return found, budget.count(budget.flagged(evaluator))

    def _make_room(self) -> None:
        """Narrow a policy's severest outcomes in proportion, where they alone fill the budget."""
        total, flags = self._count(self.rules), self.budget.flags
        for count in range(1, len(flags)):
            inner = replace(self.budget, flags=flags[:count])
            if (
                rows := inner.count(inner.flagged(self._evaluator(self.rules)))
            ) >= self.budget.rows:
                self._reach(replace(inner, rate=inner.rate * min(rows / total, count / len(flags))))

    def _reach(self, budget: Budget) -> None:
        """Step toward the rate, by adding the purest rows or shedding the least pure."""
        for _ in range(_MOST_STEPS):
            found, flagged = self._moves(budget)
            ranked = [
                (*best_step(budget, moves, flagged, self.base_rate), moves) for moves in found
            ]
            if budget.is_met(flagged) or not (ranked := [step for step in ranked if step[0][0]]):
                return
            _, move, moves = max(ranked, key=lambda step: step[0])
            self._take(moves, move)

    def _take(self, moves: Moves, move: int) -> bool:
        """Make a move or, if the guard refuses it, find by bisection how far that holds."""
        if self._apply([proposal := moves.proposal(move)]):
            return True
        self.obstacle, refused = self.guard.refused[proposal.action], self.refused[moves.key]
        if moves.places is not None:
            good = int(np.abs(moves.places - moves.now).argmin())
            while abs(move - good) > 1:
                middle = (move + good) // 2
                harmful = self.guard.harm(self.rules, moves.proposal(middle))
                good, move = (good, middle) if harmful else (middle, move)
            refused.append(float(moves.places[move]))
        return False

    def _unshare_cut_offs(self, card: str) -> None:
        """Write out a cut-off that is a let with other uses, so that it can move alone."""
        evaluator, start = self._evaluator(self.rules), self.rules
        program, free = evaluator.program, {cut.owners[0] for cut in movable(evaluator)}
        shared = {
            bound.span: (bound.name, literal.value)
            for number, test in evaluator.tests.items()
            if number in evaluator.unlocked
            for subject, _, bound in bounds(program, test)
            if isinstance(bound, tree.Name)
            and any(bound is node for node in patchable(program, test))
            and bound.name not in free
            and follows(program, subject, card)
            if isinstance(literal := program.resolve(bound), tree.Literal)
        }
        patches = [Patch(span, spell_value(value)) for span, (_, value) in shared.items()]
        if patches and self._apply([Proposal("write out the cut-off", patches)]):
            written = self.rules
            self._reach(self.budget)
            if self.rules is written:
                self.rules = start
                return
            for name, _ in shared.values():
                self.undone[
                    f"{spell_name(name)} has other uses, so the cut-off no longer reads it."
                ] = None

    def _swap(self) -> None:
        """Make pairs of moves, of which one frees some of the budget and the other spends it."""
        for _ in range(_MOST_STEPS):
            start, (found, flagged) = self.rules, self._moves(self.budget)
            limit = max(self.budget.rows, flagged)
            for moves, move in islice(
                first_halves(found, limit - flagged, self.budget.rows), _MOST_TRIES
            ):
                if self._take(moves, move):
                    self._spend(limit)
                    if self._improves(start, 0 if moves.places is None else _SURE):
                        break
                self.rules = start
            else:
                return

    def _spend(self, limit: float) -> None:
        found, flagged = self._moves(self.budget)
        options = []
        for moves in found:
            fits = (flagged + moves.flagged <= limit) & (moves.flagged > 0)
            # Of the moves that fit, one that fills the budget is preferred.
            fills = self.budget.is_met(flagged + moves.flagged)
            move = int(np.lexsort((moves.flagged, moves.caught, fills, fits))[-1])
            options += [((fills[move], moves.caught[move]), moves, move)] * bool(fits[move])
        if options:
            self._take(*max(options, key=lambda option: option[0])[1:])

    def _gains(self, start: Ruleset) -> Floats:
        """Return each row's gain since `start`. A flag costs what those given up were worth."""
        change = self._flagged(self.rules) * 1.0 - self._flagged(start)
        given_up = (change < 0) & self.objective.fitting
        price = max(self.objective.share(self.budget.positive, given_up), self.base_rate)
        gains: Floats = change * (self.budget.positive - price) * self.budget.weights
        return gains

    def _improves(self, start: Ruleset, errors: float) -> bool:
        """Whether the rate holds as well as at `start`, with more positives by so many errors."""
        old, new = self._flagged(start), self._flagged(self.rules)
        budget, fitting = self.budget, self.objective.fitting
        before, after = budget.count(old), budget.count(new)
        if not (budget.is_met(after) or budget.distance(after) <= budget.distance(before)):
            return False
        caught = ((new * 1.0 - old) * budget.positive * budget.weights)[fitting]
        return bool(caught.sum() > 0 and z_score(self.objective.pooled(caught, fitting)) >= errors)

    def _fault(self, start: Ruleset, title: str) -> str:
        held_out = self.objective.held_out
        gains = self.objective.pooled(self._gains(start)[held_out], held_out)
        worse = z_score(gains) < (-1 if title == CUTS else -1e-9)
        return "did worse on the held-out rows" if worse else ""

    def _is_spare(self, evaluator: EditEvaluator, attempt: CandidateEdit) -> bool:
        """Whether the rate is met without something, and at most a positive or so is lost."""
        budget, rows = self.budget, attempt.rows
        change = budget.flagged(evaluator, attempt.values) * 1.0 - budget.flagged(evaluator)[rows]
        change *= budget.weights[rows]
        caught = change * budget.positive[rows] * self.objective.fitting[rows]
        return bool(
            budget.is_met(budget.count(budget.flagged(evaluator)) + change.sum())
            and z_score(caught) >= -1
            and not budget.regrades(evaluator, attempt)
            and not (self.objective.pinned[rows] & (attempt.values != evaluator.values[rows])).any()
        )

    def _priced(self, price: float) -> Objective:
        """Return the objective in which a flag costs `price`, and a positive caught gains 1."""
        costs = dict.fromkeys(self.budget.flags, np.array([price, price - 1]))
        loss = OutcomeCosts(self.budget.positive.astype(np.intp), costs, np.zeros(2))
        return replace(self.objective, loss=loss)

    def _extend(self) -> None:
        """Add rules while they catch more within the budget, or bring the rate nearer."""
        # While there is room, new rules go into the text as it was before thresholds filled it.
        base = self.original
        for _ in range(_MOST_STEPS):
            start = self.rules
            base = base if self._count(base) <= self.budget.rows else start
            name = add_rules.free_name(self._evaluator(base), self.new_names)
            for added in self._with_new_rule(base, name):
                self._reach(self.budget)
                if self._is_better(start):
                    base = added
                    self.new_names.append(name)
                    break
            else:
                self.rules = start
                return

    def _with_new_rule(self, base: Ruleset, name: str) -> Iterator[Ruleset]:
        """Add to `base` one rule after another, learned at several prices of a flag."""
        budget, flagged = self.budget, self._flagged(self.rules) & self.objective.fitting
        precision = (budget.count(flagged & budget.positive) + 1) / (budget.count(flagged) + 2)
        middle = (precision + self.base_rate) / 2
        for price in (middle, precision, (1 + precision) / 2, self.base_rate):
            self.objective = self._priced(price)
            for proposal in islice(self._new_rules(self._evaluator(base), name), 2):
                self.rules = base
                if self._apply([proposal]):
                    self._polish([name])
                    if name in self._evaluator(self.rules).table.names:
                        yield self.rules

    def _is_better(self, start: Ruleset) -> bool:
        old, new = self._count(start), self._count(self.rules)
        nearer = not self.budget.is_met(old) and self.budget.distance(new) < self.budget.distance(
            old
        )
        if nearer and new < old:
            return True
        if not (nearer or self._improves(start, _SURE)):
            return False
        if fault := self._fault(start, "new rules"):
            self._undo(start, "new rules", fault)
        return not fault

    def notes(self, tuned: Collection[str] = ()) -> list[str]:
        return [*self._on_rate(), *super().notes(tuned)]

    def _on_thresholds(self, last: EditEvaluator, tuned: Collection[str]) -> list[str]:
        return [*advice.on_shared_thresholds(last, tuned)]

    def _why_none_gains(self) -> str:
        return "none was found that catches more within the alert rate, by more than chance"

    def _on_rate(self) -> Iterator[str]:
        """Say how near the rate came and why, if it was not reached."""
        budget, rows = self.budget, self.budget.total
        found, flagged = self._moves(budget)
        if budget.is_met(flagged):
            return
        gap = budget.rows - flagged
        past = [abs(n) for moves in found for n in moves.flagged[moves.flagged / gap > 1].tolist()]
        locked = budget.count(self._flagged(self.rules) & self.objective.pinned)
        evaluator = self._evaluator(self.rules)
        if locked > budget.rows:
            cause = f"locked rules alone flag {percent(locked / rows)}"
        elif past:
            share = percent((flagged + np.sign(gap) * min(past)) / rows)
            cause = f"many rows are tied, so the next step would flag {share}"
        elif not evaluator.node.formula and any(
            True for b in evaluator.table.branches for _ in bounds(evaluator.program, b.result)
        ):
            cause = "a threshold in a result does not move, so write it as a rule's condition"
        elif self.obstacle:
            cause = f"beyond that, {self.obstacle}"
        else:
            unlocked = "unlocked " * (len(evaluator.unlocked) < len(evaluator.table.names))
            cause = f"no {unlocked}threshold can flag {'more' if gap > 0 else 'fewer'}"
        flag, given = ("extend", self.plan.extend) if gap > 0 else ("prune", self.plan.prune)
        given = given or evaluator.node.formula or self.is_included
        hint = "" if given or self.card or locked > budget.rows else f" --{flag} may come nearer."
        share, wanted = percent(flagged / rows), percent(budget.rate)
        yield f"The rules flag {share} of the rows, not {wanted}: {cause}.{hint}"

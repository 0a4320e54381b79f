"""Tunes a predicted quantity: its coefficients, cuts and terms, by the squared error."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.spelling import counted, listing, shorten, spell_name, spell_value
from ruleforge.learners.regression.variables import outer_range
from ruleforge.ruleset import Ruleset
from ruleforge.tuning import advice
from ruleforge.tuning.clock import decoded
from ruleforge.tuning.edit_evaluator import EditEvaluator, Objective, z_score
from ruleforge.tuning.guards import EditGuard
from ruleforge.tuning.logistic import Constraints
from ruleforge.tuning.losses import HuberLoss
from ruleforge.tuning.monotone import Column
from ruleforge.tuning.objective import candidates, records_of_tests
from ruleforge.tuning.patches import Patch, Proposal, edited, set_amount, set_literal
from ruleforge.tuning.plan import Plan
from ruleforge.tuning.quantity import growth
from ruleforge.tuning.quantity.coefficients import Hinge, hinges
from ruleforge.tuning.quantity.shrinking import Drop, drops
from ruleforge.tuning.quantity.surface import Problem, Surface
from ruleforge.tuning.quantity.sweeps import Sweeps
from ruleforge.tuning.stages import CUTS, Stages
from ruleforge.tuning.thresholds import move_thresholds

_COEFFICIENTS, _MOVES = "new coefficients", "moves of thresholds"
# In nats, what a move must save, and what a rule, test or term must save to stay.
_CLEAR, _SPARE = 4.0, 2.0
# The places that a knot is tried at, and how often the search closes in on the best.
_PLACES, _ZOOMS = 9, 3
_MOST_STEPS = 12
# How many texts keep their evaluation.
_REMEMBERED = 4
# The share of the error that new coefficients must save, to be suggested.
_MUCH = 0.02


class QuantityStages(Stages):
    """Edits are judged after a refit: of every coefficient with `points`, and else of the base."""

    def __init__(
        self, rules: Ruleset, objective: Objective, plan: Plan, columns: Collection[Column]
    ) -> None:
        node = rules._program.decisions[objective.name]
        super().__init__(rules, replace(objective, banded=True, kept=_bases(node)), plan)
        self.sweeps = Sweeps(rules._program, objective, columns) if columns else None
        self.guard = EditGuard(rules, objective, self.sweeps)
        self.extends = plan.extend and not self.is_included and growth.can_grow(node)
        self.recent: deque[EditEvaluator] = deque(maxlen=_REMEMBERED)

    def fit(self) -> None:
        if self.sweeps and (fault := self.sweeps.fault(self.rules._program)):
            if not self.plan.points:
                raise UsageError(f"{fault}; --points or points=True would refit it")
            if not self._apply(self._refit(self.rules, self._all)):
                raise UsageError(f"{fault}, and no unlocked coefficients can mend that")
        if self.plan.points and not self.is_included:
            self._widen()
        if self.plan.points and self.plan.thresholds:
            self._try_stage(_MOVES, self._move_first)
        if self.plan.prune:
            self._keep_limits()
        super().fit()

    def _round(self) -> None:
        if self.plan.points:
            self._try_stage(_COEFFICIENTS, self._settle)
        if self.plan.thresholds:
            self._try_stage(_MOVES, self._move)
        if self.extends:
            self._try_stage("new rules", self._extend)
        if self.plan.prune:
            # From the safest up, so that a bold cut that is undone takes no safe one with it.
            for spare in (1e-6, _SPARE):
                self._try_stage(CUTS, partial(self._shrink, spare))

    def _try_stage(self, title: str, edit: Callable[[], object]) -> None:
        self._rescale(self.rules)
        super()._try_stage(title, edit)

    def _fault(self, start: Ruleset, title: str) -> str:
        objective, saved = self.objective, self._saved_since(start)
        if (saved[objective.pinned] < 0).any():
            return "overruled a locked rule"
        saved = saved[objective.held_out]
        # Any cut changes the error a little, and a shorter text is worth that.
        is_slight = title == CUTS and z_score(objective.pooled(saved, objective.held_out)) > -1
        return "" if saved.sum() > -1e-9 or is_slight else "did worse on the held-out rows"

    def _evaluator(self, rules: Ruleset, more: Sequence[str] = ()) -> EditEvaluator:
        if more:
            return super()._evaluator(rules, more)
        if not (known := next((each for each in self.recent if each.rules is rules), None)):
            self.recent.append(known := super()._evaluator(rules))
        return known.copy(self.objective)

    def _rescale(self, rules: Ruleset) -> EditEvaluator:
        """Measure losses against the noise that these rules leave. Return their evaluator."""
        evaluator, objective = self._evaluator(rules), self.objective
        assert isinstance(objective.loss, HuberLoss)
        weights = objective.weights * objective.fitting
        loss = objective.loss.scaled_to(evaluator.values.real, weights)
        evaluator.objective = self.objective = replace(objective, loss=loss)
        return evaluator

    def _gain(self, old: Ruleset, new: Ruleset) -> float:
        before, after = self._evaluator(old), self._evaluator(new)
        return float(before.gains(after.values, before.rows).sum())

    # Coefficients.

    def _all(self, surface: Surface) -> Sequence[int]:
        return range(len(surface.coefficients))

    def _free(self, surface: Surface) -> Sequence[int]:
        """Return the places of the coefficients that may change."""
        if self.plan.points:
            return self._all(surface)
        names, own = surface.evaluator.table.names, enumerate(surface.coefficients)
        new = [n for n, each in own if names[each.branches[0]] in self.new_names]
        return new if surface.base is None else [surface.base, *new]

    def _widen(self) -> None:
        """Move a sum's `min` and `max` out to the labels, if they stand in the way of a refit."""
        program, start, loss = self.rules._program, self.rules, self.objective.loss
        assert isinstance(loss, HuberLoss)
        node = program.decisions[self.objective.name]
        if not (node.limits and (ends := outer_range(loss.labels[self.objective.fitting]))):
            return
        wider = {"min": min(ends[0], node.limits[0]), "max": max(ends[1], node.limits[1])}
        moved = (each for each in node.attributes if each.value != wider[each.name])
        patches = [
            Patch(each.span, f"{each.name} {spell_value(wider[each.name])}") for each in moved
        ]
        if patches and self._apply([Proposal("widen the limits", patches)]):
            old, new = (edited(r, self._refit(r, self._all)) for r in (start, self.rules))
            self._rescale(new)
            if self._gain(old, new) <= _CLEAR:
                self.rules = start

    def _settle(self) -> None:
        """Refit, if that gains more than chance would (Akaike's criterion)."""
        for proposal in self._refit(self.rules, self._free):
            new = edited(self.rules, [proposal])
            self._rescale(new)
            if self._gain(self.rules, new) > len(proposal.patches):
                self._apply([proposal])

    def _refit(self, rules: Ruleset, free: Callable[[Surface], Sequence[int]]) -> list[Proposal]:
        """Return new coefficients, if any. Those behind a test block that would fail stay."""
        surface, objective = Surface(self._evaluator(rules)), self.objective
        places = list(free(surface))
        while proposals := self._fitted(surface, places):
            tests = rules._program.tests and self.guard.broken_tests(rules, proposals[0])
            if not tests:
                break
            self.guard.refused[proposals[0].action] = self.guard.harm(rules, proposals[0])
            records = records_of_tests(rules._program, objective.name, tests)
            lines = Surface(EditEvaluator(rules, records)).derivatives(places)
            if not lines.any():
                break
            places = [place for place, line in zip(places, lines, strict=True) if not line.any()]
        self.objective = objective
        return proposals

    def _fitted(self, start: Surface, places: Sequence[int]) -> list[Proposal]:
        """Take Gauss-Newton steps until the fit settles, and then round."""
        rules, program = start.evaluator.rules, start.evaluator.program

        def proposal(values: Floats, write: Callable[..., Patch] = set_literal) -> Proposal:
            pairs = zip(start.coefficients, values.tolist(), strict=True)
            patches = [write(program, c.literal, v) for c, v in pairs if v != c.value]
            return Proposal("refit every coefficient", patches)

        def placed(values: Floats) -> Floats:
            whole = now.copy()
            whole[problem.places] = [float(f"{value:.12g}") for value in values]
            return whole

        now, text = start.written, rules
        for step in range(_MOST_STEPS):
            problem = Problem(Surface(self._rescale(text)), places)
            if not problem.places:
                return []
            none = Constraints(np.empty((0, len(problem.places))), np.empty(0))
            limits = self.sweeps.limits(text, problem.places) if self.sweeps else none
            change = problem.best(limits)[0] - problem.start
            if change @ problem.gram @ change < 0.1 or step == _MOST_STEPS - 1:
                break
            # A step toward the limits may lose. Any other is halved until it gains.
            for share in (1, 1 / 2, 1 / 8, 1 / 32):
                values = placed(problem.start + share * change)
                tried = edited(rules, [proposal(values)])
                if (not step and (limits.least > 0).any()) or self._gain(text, tried) > 0:
                    now, text = values, tried
                    break
            else:
                break
        for care in (1, 10, 1e3, 1e9):
            values = placed(problem.rounded(limits, start.written[problem.places], care))
            found = proposal(values, set_amount)
            if not (self.sweeps and self.sweeps.fault(edited(rules, [found])._program)):
                break
        return [found] if found.patches else []

    def _try(self, proposal: Proposal, least: float) -> bool:
        """Make an edit and refit, if together they gain more than `least`."""
        start = self.rules
        if self._apply([proposal]):
            self._apply(self._refit(self.rules, self._free))
            if not self._gain(start, self.rules) > least:
                self.rules = start
        return self.rules is not start

    # Thresholds.

    def _move_first(self) -> None:
        """Try moving the thresholds before the first refit, which could strand a rule at 0."""
        start = self.rules
        self._settle()
        refitted, self.rules = self.rules, start
        self._apply(self._refit(start, lambda s: [] if s.base is None else [s.base]))
        self._rescale(self.rules)
        self._move()
        self._settle()
        if self._gain(refitted, self.rules) <= _CLEAR:
            self.rules = start

    def _move(self) -> None:
        def steps(evaluator: EditEvaluator) -> Iterator[Proposal]:
            tied = {id(literal) for hinge in hinges(evaluator) for literal, _ in hinge.literals}
            return move_thresholds(evaluator, held=tied, least=_CLEAR)

        self._repeat(steps)
        problem = self._problem()
        for place in range(len(hinges(problem.surface.evaluator))):
            for hinge in hinges(problem.surface.evaluator)[place : place + 1]:
                if (move := _best_knot(problem, hinge)) and self._try(move, _CLEAR):
                    problem = self._problem()

    def _problem(self) -> Problem:
        surface = Surface(self._rescale(self.rules))
        return Problem(surface, self._free(surface))

    # Terms.

    def _extend(self) -> None:
        most = self.plan.max_rules
        room = None if most is None else most - len(self._rules())
        if room is not None and room < 1:
            return
        names, others = candidates(self.rules, self.objective, self.plan.ignore)
        evaluator = self._evaluator(self.rules, names)
        has_base = Surface(evaluator).base is not None
        found = growth.new_terms(
            evaluator, names, others, self.plan, room, self.new_names, has_base
        )
        if found:
            self.new_names += found[1]
            if self._try(found[0], _CLEAR):
                node = self.rules._program.decisions[self.objective.name]
                self.objective = replace(self.objective, kept=_bases(node))

    def _shrink(self, spare: float) -> None:
        """Drop what saves less than `spare`, the least useful first."""
        for _ in range(_MOST_STEPS):
            start = self.rules
            for gain, drop in self._ranked(lambda _: True):
                again = (d for d in drops(self._evaluator(self.rules)) if d.key == drop.key)
                if gain > -spare and (found := next(again, None)):
                    self._try(found.proposal, -spare)
            if self.rules is start:
                return

    def _ranked(self, wanted: Callable[[Drop], bool]) -> list[tuple[float, Drop]]:
        problem = self._problem()
        own = filter(wanted, drops(problem.surface.evaluator))
        gains = ((problem.gain_of(drop.overrides, [drop.number]), drop) for drop in own)
        # Of equal edits, the one that drops most comes first.
        return sorted(gains, key=lambda pair: -pair[0] - 1e-6 * (pair[1].kind == "rule"))

    def _rules(self) -> dict[str, tree.Rule]:
        """Return the rules besides the base."""
        node = self.rules._program.decisions[self.objective.name]
        named = ((tree.full_name(*pair), pair[1]) for pair in node.branches())
        return {n: b for n, b in named if isinstance(b, tree.Rule) and n not in self.objective.kept}

    def _too_long(self) -> list[str]:
        most, tests_in = self.plan.max_conditions or math.inf, self.rules._program.count_tests
        return [name for name, rule in self._rules().items() if tests_in(rule.condition) > most]

    def _too_many(self) -> bool:
        return len(self._rules()) > (self.plan.max_rules or math.inf)

    def _keep_limits(self) -> None:
        """Drop what loses least until the limits on size are met, even if that fits worse."""

        def helps(drop: Drop) -> bool:
            return drop.kind == "rule" if is_many else drop.kind != "term" and drop.key[0] in long

        for is_many in (False, True):
            while self._too_many() if is_many else (long := self._too_long()):
                ranked = (drop for gain, drop in self._ranked(helps) if gain > -math.inf)
                if not any(self._try(drop.proposal, -math.inf) for drop in ranked):
                    break

    # Notes.

    def notes(self, tuned: Collection[str] = ()) -> list[str]:
        self._rescale(self.rules)
        return [*super().notes(tuned), *self._on_size(), *self._on_coefficients()]

    def _why_no_rule(self) -> str:
        if not self.extends:
            return "amounts can be added only to a `sum`, or to a formula that is arithmetic"
        if len(self._rules()) >= (self.plan.max_rules or math.inf):
            return f"it has {counted(len(self._rules()), 'rule')} already"
        return self._why_turned_down() or self._why_none_gains()

    def _on_thresholds(self, last: EditEvaluator, tuned: Collection[str]) -> list[str]:
        own = [each.owner for each in Surface(last).coefficients if isinstance(each.owner, str)]
        return [*advice.on_shared_thresholds(last, [*tuned, *own])]

    def _has_grown(self, last: EditEvaluator) -> bool:
        old, new = (r._program.decisions[last.name].otherwise for r in (self.original, self.rules))
        if last.node.formula and old and new:
            return not {*tree.names_in(new.result)} <= {*tree.names_in(old.result)}
        return super()._has_grown(last)

    def _on_size(self) -> Iterator[str]:
        cause = "they are locked, or a test needs them" if self.plan.prune else "that needs --prune"
        if self._too_many():
            yield f"Did not cut the rules down to {self.plan.max_rules}: {cause}."
        if long := self._too_long():
            yield f"Did not shorten {listing(long, 'or', 5)}: {cause}."

    def _on_coefficients(self) -> Iterator[str]:
        surface, name = Surface(self._evaluator(self.rules)), spell_name(self.objective.name)
        if self.is_included or not self.plan.fits:
            return
        if self.plan.points:
            if not surface.coefficients:
                steps = surface.evaluator.program.steps([self.objective.name])[:-1]
                behind = [spell_name(s.name) for s in steps if isinstance(s, tree.Decision)]
                hint = f"; try --decision {listing(behind, 'or')}" if behind else ""
                yield f"{name} has no unlocked coefficient to refit{hint}."
            elif self.rules is self.original and not (self.undone or self.guard.refused):
                yield "Kept the coefficients: no others fit better by more than chance."
            return
        problem = Problem(surface, self._all(surface))
        loss = float(problem.weights @ problem.residuals**2) / 2
        if problem.gain > max(2 * len(problem.places), 2 * _MUCH * loss) and not self.sweeps:
            share = 1 - math.sqrt(max(1 - problem.gain / loss, 0))
            yield f"Refitting with --points would lower the RMSE by about {share:.0%}."


def _bases(node: tree.Decision) -> frozenset[str]:
    """Return the name of the first rule of a sum that gives every record the same amount."""
    rules = (m for m in node.members if isinstance(m, tree.Rule) and node.strategy.adds)
    fixed = (r for r in rules if r.condition == tree.Literal(True) and not tree.names_in(r.result))
    return frozenset([rule.name for rule in fixed][:1])


def _best_knot(problem: Problem, hinge: Hinge) -> Proposal | None:
    """Return a move to the roundest knot near the best one, by a grid search that closes in."""
    evaluator, (first, sign) = problem.surface.evaluator, hinge.literals[0]
    subject = np.broadcast_to(evaluator.chunk.evaluate(hinge.subject).real, len(evaluator.rows))
    seen = np.sort(subject[np.isfinite(subject) & evaluator.objective.fitting])
    if not (len(seen) and type(first.value) in (float, date)):
        return None

    def value(place: float) -> tree.Value:
        return decoded(first, round(place)) if type(first.value) is date else float(place)

    def gain(place: float) -> float:
        if place not in gains:
            gains[place] = problem.gain_of(hinge.overrides(value(place)), hinge.owners)
        return gains[place]

    old = sign * evaluator.codebook.encode(first.value).real
    gains, reach, last = {old: 0.0}, len(seen) / 2, len(seen) - 1
    near = seen.searchsorted(old) + np.array([-0.03, 0.03]) * len(seen)
    ranks, best = np.append(near, np.linspace(0, last, _PLACES + 2)[1:-1]), old
    for _ in range(_ZOOMS):
        best = max(best, *seen[ranks.clip(0, last).astype(int)].tolist(), key=gain)
        if gain(best) < _CLEAR / 4:
            return None
        reach /= _PLACES // 2
        ranks = seen.searchsorted(best) + np.linspace(-reach, reach, _PLACES)
    if gain(best) < _CLEAR:
        return None
    tries = (float(f"{best:.{digits}g}") for digits in range(1, 18))
    knot = value(next(place for place in tries if gain(place) >= gain(best) - 0.5))
    patches = [set_literal(evaluator.program, *pair) for pair in hinge.placed(knot)]
    return Proposal(f"move the knot of {shorten(print_expression(hinge.subject))}", patches)

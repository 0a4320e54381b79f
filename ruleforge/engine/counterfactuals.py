"""The smallest change to a record that gives another value: fewest inputs, then least distance."""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

from ruleforge.engine.fields import Record
from ruleforge.engine.outcome import Outcome, jsonable, plain
from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.formulas import AtLeast, Formula, InCells, all_of
from ruleforge.engine.solver.guesses import Hints, others
from ruleforge.engine.solver.lists import MOST_ITEMS
from ruleforge.engine.solver.search import Budget, Undecided
from ruleforge.engine.solver.space import Space, Witness
from ruleforge.engine.solver.terms import Values, named
from ruleforge.engine.solver.variables import DAY, MINUTE, SECOND, Variable, to_number
from ruleforge.errors import RecordError
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import decimal_places
from ruleforge.language.types import Type, ValueType

Decide = Callable[[Record, str], Outcome]

# The search for each decision gets between the first two, and all searches the third.
_LEAST_SECONDS, _MOST_SECONDS, _TOTAL_SECONDS = 0.1, 0.5, 1.0
_MOST_CANDIDATES = 40
_MOST_GUESSES = 300
# A change of this size counts as half of the largest.
_USUAL_STEPS: dict[ValueType, int] = {Type.DATE: 365, Type.TIMESTAMP: 7 * DAY, Type.TIME: DAY // 4}


@dataclass(frozen=True)
class Counterfactual:
    # By input: its value in the record, and the new one.
    changes: dict[str, tuple[Any, Any]]
    outcome: Outcome

    def to_dict(self) -> dict[str, Any]:
        changes = {name: jsonable(new) for name, (_, new) in self.changes.items()}
        return {"changes": changes, **self.outcome.to_dict()}


def counterfactuals(
    program: Program, names: Sequence[str], values: Mapping[str, Any], decide: Decide
) -> dict[str, Counterfactual]:
    """Return those found in time, by decision. The last, which was asked for, is searched first.

    `values` are the record's inputs as the engine read them. No input is made missing.
    """
    found, deadline = {}, time.thread_time() + _TOTAL_SECONDS
    for place, name in reversed(list(enumerate(names, 1))):
        if (left := deadline - time.thread_time()) <= 0:
            break
        share = min(max(left / place, _LEAST_SECONDS), _MOST_SECONDS, left)
        with suppress(Undecided, RecursionError):
            encoder = Encoder(Space(Budget.of(share)), program, [name])
            if change := _Finder(encoder, name, values, decide).best():
                found[name] = change
    return found


class _Finder:
    def __init__(
        self, encoder: Encoder, name: str, values: Mapping[str, Any], decide: Decide
    ) -> None:
        self.encoder, self.name, self.decide = encoder, name, decide
        self.space, self.encoding = encoder.space, encoder.blocks[name]
        self.origin: Values = {variable: values[variable.name] for variable in self.space.inputs}
        self.start = self.space.start_at(self.origin)
        self.value = decide(named(self.origin), name).value
        self.budget = self.space.budget
        self.found: list[Values] = []
        steps = encoder.program.steps([name])[::-1]
        self.hints = Hints(encoder.program, [e for s in steps for e in tree.expressions_of(s)])

    def best(self) -> Counterfactual | None:
        for variable in self.space.inputs if self.space.terms or not self.encoding.literal else ():
            if not self.budget.expired:
                self._vary_input(variable)
        with suppress(Undecided):
            self._search()
        if not self.found:
            return None
        values = min(self.found, key=self._size)
        changes = {v.name: (plain(self.origin[v]), plain(values[v])) for v in self._moved(values)}
        return Counterfactual(changes, self.decide(named(values), self.name))

    def _vary_input(self, variable: Variable) -> None:
        """Try other values of one input, nearest first. Cells say little of computed values."""
        old = self.origin[variable]
        if variable.is_list and len(old or ()) > MOST_ITEMS:
            return
        nearby = islice(others(variable, old, self.hints.literals, self.hints), _MOST_GUESSES)
        options = [value for value in nearby if value not in (None, old) and not _lacks(value, old)]
        options.sort(key=lambda new: _distance(variable, old, new))
        listed = self.encoder.natural(variable).bounding_box[variable.index]
        tries = (self.origin | {variable: v} for v in options if listed >> variable.cell_of(v) & 1)
        for values in islice(filter(self._differs, takewhile(self._in_time, tries)), 3):
            self._consider(values)

    def _in_time(self, _: object) -> bool:
        return not self.budget.expired

    def _search(self) -> None:
        inputs, encoding = self.space.inputs, self.encoding
        kept = {v: self._cells(v, 1 << self.start.point[v.index]) for v in inputs}
        goals = [self.encoder.accepted(self.name), ~encoding.conflict, ~self._same_path(None)]
        goals += [kept[v] | self.encoder.natural(v) for v in inputs]
        goals += [self.space.present(v) for v in self.space.terms if self.start.point[v.index]]
        # Any change will do, until there is time to find a smaller one.
        with suppress(Undecided):
            anyhow = self.space.find(goals, Budget(200, self.budget.deadline), self.origin)
            if anyhow is None:
                return
            self._consider(anyhow.values)
        for most in range(1, len(inputs) + 1):
            few = AtLeast([(same, 1.0) for same in kept.values()], len(inputs) - most)
            for _ in range(_MOST_CANDIDATES):
                witness = self.space.find([*goals, few], self.budget, self.origin)
                if witness is None:
                    break
                is_real = self._consider(witness.values)
                goals.append(~self._beyond(witness) if is_real else ~self._same_path(witness))
            if any(self._size(values)[0] <= most for values in self.found):
                return

    def _same_path(self, witness: Witness | None) -> Formula:
        """Return a formula for the records that are decided like the witness, or the original."""
        encoding, state = self.encoding, witness.state if witness else self.start
        if encoding.has_winner:
            return encoding.gives([encoding.deciding(state).result])
        return encoding.fires_only([e for e in encoding.entries if state.holds(e.fires)])

    def _beyond(self, witness: Witness) -> Formula:
        """Return a formula for changes to the same inputs, in the same direction, no smaller."""
        parts = []
        for v in self._moved(witness.values):
            origin, cell = self.start.point[v.index], witness.state.point[v.index]
            beyond = -1 << cell if cell > origin else (2 << cell) - 1
            cells = beyond if v.ordered and origin else ~(1 << origin)
            parts += [self._cells(v, cells)] if cell != origin else []
        return all_of(parts)

    def _cells(self, variable: Variable, cells: int) -> Formula:
        return InCells(variable, lambda: cells & variable.domain)

    def _moved(self, values: Values) -> list[Variable]:
        return [variable for variable, value in values.items() if value != self.origin[variable]]

    def _differs(self, values: Values) -> bool:
        try:
            return bool(self.decide(named(values), self.name).value != self.value)
        except RecordError:
            return False

    def _consider(self, values: Values) -> bool:
        """Minimize and keep a change if the engine confirms it. Return whether it does."""
        if any(_lacks(values[v], self.origin[v]) for v in values) or not self._differs(values):
            return False
        for variable in takewhile(self._in_time, self._moved(values)):
            if self._differs(undone := values | {variable: self.origin[variable]}):
                values = undone
        for variable in self._moved(values):
            if variable.ordered and self.origin[variable] is not None:
                values = self._bisect(variable, values)
        self.found.append(values)
        return True

    def _bisect(self, variable: Variable, values: Values) -> Values:
        """Bisect towards the original value, with as many decimals as the record or rules use."""
        near, far = to_number(self.origin[variable]), to_number(values[variable])
        cell = variable.cell_of(values[variable])
        around = [near, *variable.bounds[max(cell // 2 - 1, 0) : cell // 2 + 1]]
        digits = min(max(decimal_places(to_number(number)) for number in around), 6)
        ticks = [to_number(bound) for bound in around[1:]]
        unit = next((u for u in (MINUTE, SECOND) if not any(n % u for n in ticks)), 1)

        def halfway(near: float, far: float) -> float:
            if variable.type in (Type.TIMESTAMP, Type.TIME):
                return (near + far + unit) // (2 * unit) * unit
            return round(near / 2 + far / 2, digits)

        while min(near, far) < (middle := halfway(near, far)) < max(near, far):
            if self.budget.expired:
                break
            moved = values | {variable: variable.from_number(middle)}
            near, far, values = (
                (near, middle, moved) if self._differs(moved) else (middle, far, values)
            )
        return values

    def _size(self, values: Values) -> tuple[int, float]:
        moved = self._moved(values)
        # An income of 0 or less flips many a ratio, but is no advice. So that counts twice more.
        odd = sum(_loses_sign(v, self.origin[v], values[v]) for v in moved)
        # Another list is harder to read than another value.
        odd += sum(v.is_list for v in moved)
        return len(moved) + 2 * odd, sum(_distance(v, self.origin[v], values[v]) for v in moved)


def _lacks(new: Any, old: Any) -> bool:
    """Whether a changed list has more missing values in it than before."""
    return new is not old and isinstance(new, tuple) and _gaps(new) > _gaps(old or ())


def _gaps(value: Any) -> int:
    if isinstance(value, tuple | dict):
        return sum(map(_gaps, value.values() if isinstance(value, dict) else value))
    return value is None


def _loses_sign(variable: Variable, old: Any, new: Any) -> bool:
    """Whether a positive number becomes 0 or less, though no rule tests it against 1 or less."""
    if variable.type is not Type.NUMBER or old is None:
        return False
    return bool(new <= 0 < old) and not any(bound <= 1 for bound in variable.bounds)


def _distance(variable: Variable, old: Any, new: Any) -> float:
    """Return a distance from 0 to 1. A changed category or a filled-in missing value is 1."""
    if variable.is_list:
        before, after = (Counter(map(repr, items or ())) for items in (old, new))
        edits = max((before - after).total(), (after - before).total())
        size = edits + abs(before.total() - after.total())
        return size / (size + 1)
    comparable = variable.ordered and old is not None
    if not comparable or math.isinf(step := abs(to_number(new) - to_number(old))):
        return 1.0
    return step / (step + (_USUAL_STEPS.get(variable.type) or abs(old) or 1))

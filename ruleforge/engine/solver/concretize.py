"""Local search for input values that put computed values in the cells that a goal needs."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise, product
from typing import Any

from ruleforge.engine.solver.guesses import guesses, in_turns
from ruleforge.engine.solver.lists import Layout, Path, put
from ruleforge.engine.solver.search import Budget
from ruleforge.engine.solver.terms import Point, Values, behind, frozen
from ruleforge.engine.solver.variables import (
    HOUR,
    MISSING,
    Aim,
    Variable,
    bits,
    nearest_cell,
    roundest,
    to_number,
)
from ruleforge.language.types import Type, ValueType

_HALVINGS = 30
_MOST_CELLS = 20
_MOST_RECORDS, _LEAST_RECORDS = 400, 16
_MOST_KEPT = 3
# Moves that satisfy no more terms, but may open the way.
_MOST_DETOURS = 12
# After such a move, so many more records are tried for a better one.
_PATIENCE = 20
_SECANTS = 7
# A smaller gain than this is likely to come from rounding.
_PROGRESS = 0.98

_PROBES: dict[ValueType, int] = {Type.DATE: 400, Type.TIMESTAMP: 5 * HOUR, Type.TIME: HOUR}


class _Stuck(Exception):
    pass


@dataclass(frozen=True)
class _Slot:
    """A scalar that can be changed: an input, or a place within a list."""

    scalar: Variable
    value: Any
    allows: Callable[[Any], bool]
    # Returns the record with another value here.
    set: Callable[[Any], Values]


class Concretizer:
    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        # The latest records that met an aim, which are the first to try when it comes again.
        self.solved: dict[Aim, list[Values]] = {}
        self._hopeless: set[tuple[object, ...]] = set()
        # How often a climb has ended on some aims. Each time, those are worth less effort.
        self._failures = Counter[frozenset[Aim]]()
        self.blame = Counter[Aim]()
        # The operands of terms. Any other input has the same effect throughout a cell.
        self.operands = behind(o for v in variables if v.term for o in v.term.operands)

    def solve(self, box: list[int], values: Values, budget: Budget) -> Values | None:
        """Return values near the given ones that put every term in the box. None if stuck."""
        bound = [v for v in self.variables if v.term and box[v.index] != v.domain]
        read = dict.fromkeys(each for v in bound if v.term for each in v.term.inputs)
        problem = (
            *((v, box[v.index]) for v in (*bound, *read)),
            *(frozen(values[v]) for v in read),
        )
        if problem in self._hopeless:
            return None
        aims = {(v, box[v.index]) for v in bound}
        failures = sum(count for tried, count in self._failures.items() if tried <= aims)
        halvings = failures // 2 + min(self._failures.total() // 6, 2)
        most = max(_MOST_RECORDS >> halvings, _LEAST_RECORDS)
        climb = _Climb(self, bound, box, budget, most)
        try:
            return climb.run(values)
        except _Stuck:
            self._hopeless.add(problem)
            self._failures[frozenset(climb.aims[-2:])] += 1
            self.blame.update({*climb.aims[-2:]})
            return None


class _Climb:
    """Hill climbing, an input at a time, on the number of terms that are outside the box."""

    def __init__(
        self, owner: Concretizer, bound: list[Variable], box: list[int], budget: Budget, most: int
    ) -> None:
        self.variables, self.operands, self.solved = owner.variables, owner.operands, owner.solved
        self.bound, self.box, self.budget, self.records_left = bound, box, budget, most
        # Each term that it has worked on, with the cells wanted for it.
        self.aims: list[Aim] = []

    def run(self, values: Values) -> Values:
        self.point, detours = Point(self.variables, values, self.budget), 0
        seen = [values]
        while wrong := self._wrong(self.point):
            # An inner term comes first, since those around it follow from it.
            target, best = wrong[0], None
            self.aims.append((target, self.box[target.index]))
            distance, least = self._distance(target, self.point), (math.inf, math.inf)
            enough = 0
            for move in self._moves(target, dict(self.point.given)):
                left = self._distance(target, move)
                if left < distance * _PROGRESS and move.given not in seen:
                    if (rank := (len(self._wrong(move)) + (not left), left)) < least:
                        best, least = move, rank
                        if rank[0] <= len(wrong):
                            enough = max(enough, self.records_left - _PATIENCE)
                    if not left and rank[0] <= len(wrong):
                        best, detours = move, detours - 1
                        break
                if best is not None and self.records_left <= enough:
                    break
            if best is None or (detours := detours + 1) > _MOST_DETOURS:
                raise _Stuck
            self.point = best
            seen.append(dict(best.given))
        for aim in dict.fromkeys(self.aims):
            self.solved[aim] = [seen[-1], *self.solved.get(aim, [])[:_MOST_KEPT]]
        return seen[-1]

    def _wrong(self, point: Point) -> list[Variable]:
        return [v for v in self.bound if not self.box[v.index] >> point[v.index] & 1]

    def _distance(self, term: Variable, point: Point) -> float:
        """Return how far a term's value is from the cells that it should be in."""
        cell, wanted = point[term.index], self.box[term.index]
        if wanted >> cell & 1:
            return 0.0
        if cell == MISSING:
            return math.inf
        if not term.ordered or wanted == 1:
            return 1e300
        near = nearest_cell(wanted & ~1, cell)
        edge = term.ends(near)[near < cell] if near % 2 else to_number(term.value_in(near))
        return min(abs(to_number(point.value(term)) - edge), 1e300) or 1e-300

    def _at(self, values: Values) -> Point:
        self.budget.spend()
        self.records_left -= 1
        if self.records_left < 0:
            raise _Stuck
        return Point(self.variables, values, self.budget, self.point)

    def _allows(self, variable: Variable, value: Any) -> bool:
        return bool(self.box[variable.index] >> variable.cell_of(value) & 1)

    def _moves(self, variable: Variable, values: Values) -> Iterator[Point]:
        assert variable.term
        term, box = variable.term, self.box
        filled = dict(values)
        for gap in (v for v in term.inputs if values[v] is None and box[v.index] > 1):
            cells = box[gap.index] & ~1
            filled[gap] = gap.value_in(nearest_cell(cells & gap.wide_cells or cells, MISSING))
        if filled != values:
            yield self._at(filled)
        for earlier in self.solved.get((variable, box[variable.index]), ()):
            kept = {v: earlier[v] for v in term.inputs if self._allows(v, earlier[v])}
            yield self._at(filled | kept)
        # The inputs take turns, since any of them may be the one that matters.
        yield from in_turns(self._first_tries(variable, v, filled) for v in term.inputs)
        # A ratio of 1 to 1 leaves no round number on either side, so larger ones are tried too.
        numbers = (v for v in term.inputs if v.type is Type.NUMBER and values[v] in (None, 1))
        large: Values = {v: 1000.0 for v in numbers if self._allows(v, 1000.0)}
        # The terms around this one may tell what it should become.
        terms = [term, *(v.term for v in self.bound if v.term)]
        literals = dict.fromkeys(value for each in terms for value in each.hints.literals[:8])
        starts = [filled, filled | large] if large else [filled]
        # An input that only picks a rule seldom helps by more than its cell.
        for is_direct, start in product((True, False), starts):
            known = [*(start[v] for v in term.inputs), *variable.bounds[:20], *term.hints.literals]
            known += [*literals, *(n for v in self.bound[:8] for n in v.bounds[:4])]
            inputs = (v for v in term.inputs if (v in term.direct) == is_direct)
            yield from in_turns(
                line for v in inputs for line in self._lines(variable, v, start, known)
            )

    def _lines(
        self, term: Variable, changed: Variable, start: Values, known: list[Any]
    ) -> Iterator[Iterator[Point]]:
        """Yield runs of records that differ from `start` in one input, or in one place of it."""
        cells, old = self.box[changed.index], start[changed]
        if cells.bit_count() == 1 and not cells & changed.wide_cells:
            return
        if changed.layout:
            for place in changed.layout.places(old):
                yield self._within(term, changed, start, known, *place)
        elif changed in self.operands:
            yield self._line(term, self._slot(changed, start), known)

    def _slot(self, changed: Variable, start: Values) -> _Slot:
        allows = partial(self._allows, changed)
        return _Slot(changed, start[changed], allows, lambda new: start | {changed: new})

    def _first_tries(self, term: Variable, changed: Variable, start: Values) -> Iterator[Point]:
        """Yield the few records that are likeliest to help: secants, and an input's other cells."""
        if term.term and changed in term.term.direct:
            yield from self._secants(term, self._slot(changed, start))
        others = self.box[changed.index] & ~1 & ~(1 << changed.cell_of(start[changed]))
        for cell in islice(bits(others), _MOST_CELLS):
            yield self._at(start | {changed: changed.value_in(cell)})

    def _within(
        self,
        term: Variable,
        changed: Variable,
        start: Values,
        known: list[Any],
        path: Path,
        layout: Layout,
        old: Any,
    ) -> Iterator[Point]:
        assert term.term
        fields = term.term.hints.by_field

        def edited(new: Any) -> Values:
            return start | {changed: put(start[changed], path, new)}

        if layout.depth or layout.fields:
            options = layout.resized(old, known, fields) if layout.depth else ()
            for values in map(edited, chain(options, [] if layout.required else [None])):
                if self._allows(changed, values[changed]):
                    yield self._at(values)
        elif isinstance(path[-1], int) or layout.name in fields or not fields:
            slot = _Slot(layout.scalar, old, layout.allows, edited)
            yield from chain(self._secants(term, slot), self._line(term, slot, known))

    def _line(self, term: Variable, slot: _Slot, known: list[Any]) -> Iterator[Point]:
        """Yield records with guesses in the slot, and with bisections between those."""
        tried: dict[float, int] = {}
        for option in filter(slot.allows, guesses(slot.scalar, [slot.value, *known])):
            yield (move := self._at(slot.set(option)))
            is_ordered = slot.scalar.ordered and (term.ordered or term.type is Type.BOOL)
            if is_ordered and option is not None and (cell := move[term.index]):
                tried[number := to_number(option)] = cell
                for ends in pairwise(sorted(tried)):
                    if number in ends and tried[ends[0]] != tried[ends[1]]:
                        yield from self._bisect(term, slot, ends, tried)

    def _secants(self, term: Variable, slot: _Slot) -> Iterator[Point]:
        """Yield the steps of the secant method towards the box. Most terms are nearly linear."""
        wanted, scalar = self.box[term.index] & ~1, slot.scalar
        if not (wanted and scalar.ordered and term.type is Type.NUMBER) or slot.value is None:
            return
        x, y = to_number(slot.value), self.point.value(term)
        if y is None:
            return
        goal = term.value_in(cell := nearest_cell(wanted, term.cell_of(y)))
        step = _PROBES.get(scalar.type) or abs(x) or 1.0
        options = [x + step, x - step / 2, x + step / 100]
        for _ in range(_SECANTS):
            values = (scalar.from_number(number) for number in options if math.isfinite(number))
            value = next((v for v in values if slot.allows(v) and to_number(v) != x), None)
            if value is None:
                return
            yield (move := self._at(slot.set(value)))
            new_x, new_y = to_number(value), move.value(term)
            if new_y is None or (new_y == y and abs(new_x - x) > step * 1e4):
                return
            if new_y == y:  # A `max` or a rounding may hide a small step.
                options = [x + (new_x - x) * 300]
                continue
            change = (goal - new_y) * (new_x - x) / (new_y - y)
            x, y = new_x, new_y
            # A round number a little further on reads better, and most cells are wide.
            if not math.isfinite(change * 2):
                return
            options = [
                roundest(*sorted((x + change, x + change * 1.2)))
                if cell % 2
                else float(f"{x + change:.12g}"),
                x + change / 2,
            ]

    def _bisect(
        self, term: Variable, slot: _Slot, ends: tuple[float, float], tried: dict[float, int]
    ) -> Iterator[Point]:
        """Bisect between two values of a slot, if the term enters or crosses the box there."""
        low, high = ends
        first, last = sorted((tried[low], tried[high]))
        between = (2 << last) - (1 << first) & term.domain
        wanted = self.box[term.index] & between
        if not wanted or wanted == between:
            return
        lowest, highest = next(bits(wanted)), wanted.bit_length() - 1

        def side(cell: int) -> int:
            return (cell > highest) - (cell < lowest)

        for _ in range(_HALVINGS):
            value = slot.scalar.between(low, high)
            if not (low < (middle := to_number(value)) < high and slot.allows(value)):
                return
            yield (move := self._at(slot.set(value)))
            tried[middle] = move[term.index]
            low, high = (middle, high) if side(tried[middle]) == side(tried[low]) else (low, middle)

"""Local search for input values that put computed values in the cells that a goal needs."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from ruleforge.engine.solver.guesses import guesses
from ruleforge.engine.solver.search import Budget
from ruleforge.engine.solver.symbols import Cases, Symbol
from ruleforge.engine.solver.terms import Point, Values
from ruleforge.engine.solver.variables import (
    MISSING,
    Variable,
    bits,
    nearest_cell,
    roundest,
    to_number,
)
from ruleforge.language.tree import Value
from ruleforge.language.types import Type

_HALVINGS = 30
_MOST_CELLS = 20
_MOST_RECORDS = 400
# Moves that satisfy no more terms, but may open the way.
_MOST_DETOURS = 8
_STEPS_FOR_A_RECORD = 0.25


class _Stuck(Exception):
    pass


class Concretizer:
    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self._hopeless: set[tuple[object, ...]] = set()
        # The operands of terms. Any other input has the same effect throughout a cell.
        self.operands = set[Symbol]()
        pending: list[Symbol] = []
        for term in filter(None, (variable.term for variable in variables)):
            pending += [s for _, operands in term.stages for s in operands] or term.inputs
        while pending:
            if (symbol := pending.pop()) not in self.operands:
                self.operands.add(symbol)
                pending += symbol.results if isinstance(symbol, Cases) else ()

    def solve(self, box: list[int], values: Values, budget: Budget) -> Values | None:
        """Return values near the given ones that put every term in the box. None if stuck."""
        bound = [v for v in self.variables if v.term and box[v.index] != v.domain]
        read = dict.fromkeys(each for v in bound if v.term for each in v.term.inputs)
        problem = (*((v, box[v.index]) for v in (*bound, *read)), *(values[v] for v in read))
        if problem not in self._hopeless:
            try:
                return _Climb(self, bound, box, budget).run(values)
            except _Stuck:
                self._hopeless.add(problem)
        return None


class _Climb:
    """Hill climbing, an input at a time, on the number of terms that are outside the box."""

    def __init__(
        self, owner: Concretizer, bound: list[Variable], box: list[int], budget: Budget
    ) -> None:
        self.variables, self.operands = owner.variables, owner.operands
        self.bound, self.box, self.budget = bound, box, budget
        self.records = 0

    def run(self, values: Values) -> Values:
        point, detours = Point(self.variables, values), 0
        seen = [values]
        while wrong := self._wrong(point):
            # An inner term comes first, since those around it follow from it.
            target, best = wrong[0], None
            distance, least = self._distance(target, point), (math.inf, math.inf)
            for move in self._moves(target, dict(point.given)):
                if (left := self._distance(target, move)) < distance and move.given not in seen:
                    if (rank := (len(self._wrong(move)) + (not left), left)) < least:
                        best, least = move, rank
                    if not left and rank[0] <= len(wrong):
                        best, detours = move, detours - 1
                        break
            if best is None or (detours := detours + 1) > _MOST_DETOURS:
                raise _Stuck
            seen.append(dict((point := best).given))
        return dict(point.given)

    def _wrong(self, point: Point) -> list[Variable]:
        return [v for v in self.bound if not self.box[v.index] >> point[v.index] & 1]

    def _distance(self, term: Variable, point: Point) -> float:
        """Return how far a term's value is from the cells that it should be in."""
        cell, wanted = point[term.index], self.box[term.index]
        if wanted >> cell & 1:
            return 0.0
        if cell == MISSING:
            return math.inf
        if not term.type.ordered or wanted == 1:
            return 1e300
        near = nearest_cell(wanted & ~1, cell)
        edge = term.ends(near)[near < cell] if near % 2 else to_number(term.value_in(near))
        return min(abs(to_number(point.computed[term]) - edge), 1e300) or 1e-300

    def _at(self, values: Values) -> Point:
        self.budget.spend(_STEPS_FOR_A_RECORD)
        self.records += 1
        if self.records > _MOST_RECORDS:
            raise _Stuck
        return Point(self.variables, values)

    def _allows(self, variable: Variable, value: Value) -> bool:
        return bool(self.box[variable.index] >> variable.cell_of(value) & 1)

    def _moves(self, variable: Variable, values: Values) -> Iterator[Point]:
        assert variable.term
        term, box = variable.term, self.box
        filled = dict(values)
        for gap in (v for v in term.inputs if values[v] is None and box[v.index] > 1):
            filled[gap] = gap.value_in(nearest_cell(box[gap.index] & ~1, MISSING))
        yield self._at(filled)
        # A ratio of 1 to 1 leaves no round number on either side, so larger ones are tried too.
        numbers = (v for v in term.inputs if v.type is Type.NUMBER and values[v] in (None, 1))
        large: Values = {v: 1000.0 for v in numbers if self._allows(v, 1000.0)}
        for start in [filled, filled | large] if large else [filled]:
            known = [*(start[v] for v in term.inputs), *variable.bounds[:20], *term.literals]
            lines = [self._line(variable, changed, start, known) for changed in term.inputs]
            # The inputs take turns, since any of them may be the one that matters.
            while lines:
                for line in lines[:]:
                    if (move := next(line, None)) is None:
                        lines.remove(line)
                    else:
                        yield move

    def _line(
        self, term: Variable, changed: Variable, start: Values, known: list[Value]
    ) -> Iterator[Point]:
        """Yield records that differ in one input: guesses, and bisections between them."""
        tried: dict[float, int] = {}
        is_ordered = changed.type.ordered and term.type.ordered
        cells = self.box[changed.index]
        if cells.bit_count() == 1 and not cells & changed.wide_cells:
            return
        if changed not in self.operands:
            options = map(changed.value_in, islice(bits(cells & ~1), _MOST_CELLS))
            yield from (self._at(start | {changed: option}) for option in options)
            return
        for option in guesses(changed, known):
            if not self._allows(changed, option):
                continue
            yield (move := self._at(start | {changed: option}))
            if is_ordered and option is not None and (cell := move[term.index]):
                tried[number := to_number(option)] = cell
                for ends in pairwise(sorted(tried)):
                    if number in ends and tried[ends[0]] != tried[ends[1]]:
                        yield from self._bisect(term, changed, start, ends, tried)

    def _bisect(
        self,
        term: Variable,
        changed: Variable,
        start: Values,
        ends: tuple[float, float],
        tried: dict[float, int],
    ) -> Iterator[Point]:
        """Bisect between two values of an input, if the term enters or crosses the box there."""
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
            value = changed.from_number(roundest(low, high))
            if not (low < (middle := to_number(value)) < high and self._allows(changed, value)):
                return
            yield (move := self._at(start | {changed: value}))
            tried[middle] = move[term.index]
            low, high = (middle, high) if side(tried[middle]) == side(tried[low]) else (low, middle)

"""Bitset index over an ordered list of conditions, for first-match queries."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import xor

from ruleforge.engine.solver.formulas import FALSE, TRUE, AnyOf, Formula, State
from ruleforge.engine.solver.variables import Variable, bits


class RuleIndex:
    """Sets of rules are bit masks. A final always-true rule stands for the default."""

    def __init__(self, variables: Sequence[Variable], conditions: Sequence[Formula]) -> None:
        self.variables, self.conditions = variables, [*conditions, TRUE]
        self.default = 1 << len(conditions)
        self.all = 2 * self.default - 1

    def first_match_in(self, wanted: int, among: int = -1) -> Formula:
        """Return a formula for: the first match in `among`, or the default, is in `wanted`."""
        among = among & self.all | self.default
        if not among & ~wanted:
            return TRUE
        return FirstMatch(self, wanted & among, among) if wanted & among else FALSE

    def none_of(self, among: int) -> Formula:
        return self.first_match_in(self.default, among)

    def first_match(self, state: State, among: int = -1) -> int:
        """Return the position of the first rule of `among` that holds at the point."""
        places = bits(self.candidates(state) & among)
        return next(place for place in places if state.holds(self.conditions[place]))

    def candidates(self, state: State) -> int:
        """Return the rules whose bounding box contains the point."""
        found: int | None = state.memo.get(self)
        if found is None:
            found, point = self.all, state.point
            for index, table in self._tables:
                found &= table[point[index]]
            state.memo[self] = found
        return found

    def hardest_to_falsify(self, state: State, among: int) -> int:
        """Return the rules of `among` that the fewest variables can falsify within the box."""
        once = twice = thrice = 0
        for index, table in self._tables:
            cells = state.box[index]
            # Judged by the ends of the range alone, which is quick and mostly right.
            escapes = ~(table[(cells & -cells).bit_length() - 1] & table[cells.bit_length() - 1])
            thrice, twice, once = thrice | twice & escapes, twice | once & escapes, once | escapes
        return among & ~once or among & ~twice or among & ~thrice or among

    def least_covered_cells(self) -> Iterator[tuple[int, int]]:
        """Yield each variable's index, with its non-missing cell that the fewest rules allow."""
        for index, table in self._tables:
            cells = bits(self.variables[index].domain & ~1)
            yield index, min(cells, key=lambda cell: table[cell].bit_count())

    @property
    def width(self) -> int:
        """The number of variables that the rules' bounding boxes limit."""
        return len(self._tables)

    @cached_property
    def boxes(self) -> int:
        """The rules that equal their bounding box."""
        return sum(1 << place for place, c in enumerate(self.conditions) if not c.residual)

    @cached_property
    def _tables(self) -> list[tuple[int, list[int]]]:
        """By variable and cell, the rules that allow it, as a prefix XOR of the runs' ends."""
        flips: dict[int, list[int]] = {}
        for place, condition in enumerate(self.conditions):
            for index, cells in condition.bounding_box.items():
                if index not in flips:
                    flips[index] = [self.all] + [0] * self.variables[index].domain.bit_length()
                for cell in bits(cells ^ (cells << 1) ^ 1):
                    flips[index][cell] ^= 1 << place
        return [(index, list(accumulate(line, xor))) for index, line in flips.items()]


class FirstMatch(Formula):
    def __init__(self, index: RuleIndex, wanted: int, among: int) -> None:
        self.index, self.wanted, self.among = index, wanted, among

    def evaluate(self, state: State) -> bool:
        return bool(self.wanted >> self.index.first_match(state, self.among) & 1)

    def repairs(self, state: State) -> Iterator[Formula]:
        index = self.index
        culprit = index.first_match(state, self.among)
        # Every rule before the first wanted one must fail, so start with the hardest of them.
        above = index.candidates(state) & index.boxes & self.among
        above &= (self.wanted & -self.wanted) - 1
        if above & above - 1:
            culprit = next(bits(index.hardest_to_falsify(state, above)))
        escape = ~index.conditions[culprit]
        yield from filter(state.allows, escape.parts if isinstance(escape, AnyOf) else [escape])
        higher = bits(self.wanted & (1 << culprit) - 1)
        yield from filter(state.allows, map(index.conditions.__getitem__, higher))

    def negate(self) -> Formula:
        return FirstMatch(self.index, self.among & ~self.wanted, self.among)

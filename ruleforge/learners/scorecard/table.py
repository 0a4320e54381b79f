"""Binned rows, and the terms of a scorecard: the conditions that earn points."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from ruleforge.engine.table.encoding import Indexes
from ruleforge.learners.dataset import Bits, Codes, Test, Tests
from ruleforge.learners.model import merge_tests
from ruleforge.learners.scorecard.binning import MOST_BINS, Bins, Column
from ruleforge.learners.scorecard.bitsets import pack

# What each value of a list after the first costs, as a share of a test.
_LISTED = 0.25


class Table:
    """Finds the rows of a term. A term has one test of bins for each column that it reads."""

    def __init__(self, columns: Sequence[Column], bins: Bins, directions: Sequence[int]) -> None:
        """`bins` is by column and row. `directions` is 1 or -1 for a monotone column, or else 0."""
        self.columns, self.bins, self.directions = columns, bins, directions
        self.sizes = [column.size for column in columns]
        self.ordered = np.array([column.ordered for column in columns], bool)
        self.rows = bins.shape[1]
        self._all = pack(np.ones(self.rows, bool))
        self._passing: dict[Test, Bits] = {}

    @classmethod
    def of(cls, columns: Sequence[Column], codes: Codes, directions: Sequence[int]) -> "Table":
        bins = np.empty(codes.shape, np.uint8)
        for place, column in enumerate(columns):
            bins[place] = column.bins.take(codes[place])
        return cls(columns, bins, directions)

    def select(self, places: Indexes) -> "Table":
        columns = [self.columns[place] for place in places]
        return Table(columns, self.bins[places], [self.directions[place] for place in places])

    def take(self, rows: Indexes) -> "Table":
        return Table(self.columns, self.bins.take(rows, axis=1), self.directions)

    def beside(self, other: "Table") -> "Table":
        """Return a table with the columns of both."""
        bins = np.vstack([self.bins, other.bins])
        return Table([*self.columns, *other.columns], bins, [*self.directions, *other.directions])

    def unbinned(self, term: Tests) -> Tests:
        return tuple(self.columns[test.feature].unbinned(test) for test in term)

    def covered(self, terms: Iterable[Tests]) -> Bits:
        """Return the set of rows of each term."""
        return np.array(
            [reduce(np.bitwise_and, map(self._passes, t)) if t else self._all for t in terms]
        )

    def _passes(self, test: Test) -> Bits:
        if (found := self._passing.get(test)) is None:
            bins, codes = self.bins[test.feature], test.codes
            if isinstance(codes, range):
                mask = (bins >= codes.start) & (bins < codes.stop)
            else:
                passes = np.full(MOST_BINS, test.negated)
                passes[self.sizes[test.feature]] = False
                passes[list(codes)] = not test.negated
                mask = passes.take(bins)
            found = self._passing[test] = pack(mask)
        return found

    def comparisons(self, term: Tests) -> Tests:
        """Return the tests as a reader counts them: a range with two ends is two."""
        parts = []
        for test in term:
            codes, size = test.codes, self.sizes[test.feature]
            if isinstance(codes, range) and codes.start and codes.stop < size:
                parts.append(Test(test.feature, range(codes.start, size)))
                parts.append(Test(test.feature, range(codes.stop)))
            else:
                parts.append(test)
        return tuple(parts)

    def length(self, term: Tests) -> float:
        """Return the number of tests, with a little more for each further value of a list."""
        listed = sum(len(t.codes) - 1 for t in term if t.codes and type(t.codes) is frozenset)
        return len(self.comparisons(term)) + _LISTED * listed

    def size(self, terms: Iterable[Tests]) -> int:
        return sum(len(self.comparisons(term)) for term in terms)

    def opposite(self, test: Test) -> Test:
        """Return the opposite of one comparison. A missing value may fail both."""
        column, codes, size = test.feature, test.codes, self.sizes[test.feature]
        if not codes or codes == range(size):
            return Test(column, frozenset([size]))
        if isinstance(codes, range):
            return Test(column, range(codes.start) if codes.start else range(codes.stop, size))
        if size in codes:
            ordered = self.columns[column].ordered
            return Test(column, range(size)) if ordered else Test(column, frozenset(), True)
        # Naming the other value reads better than `!=`.
        if size == 2 == self.columns[column].feature.size and not test.negated:
            return Test(column, frozenset([0, 1]) - codes)
        return Test(column, codes, not test.negated)

    def signs(self, term: Tests) -> set[int]:
        """Return the signs that monotone columns demand of a term's points. Two cannot be met."""
        signs = set()
        for column, codes, _ in term:
            if (direction := self.directions[column]) and isinstance(codes, range):
                if codes.start:
                    signs.add(direction)
                if codes.stop < self.sizes[column]:
                    signs.add(-direction)
        return signs


def joined(*tests: Test) -> Tests:
    """Return the term in which all the tests hold."""
    if len({test.feature for test in tests}) < len(tests):
        tests = merge_tests(tests)
    return tuple(sorted(tests))

"""The terms of a regression, and the sums over rows that least squares needs of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.learners.dataset import Bits, Tests
from ruleforge.learners.jit import kernel, lowest_bit
from ruleforge.learners.scorecard.table import Table

# In place of a column, for a term that adds a fixed amount.
FLAT = -1


class Term(NamedTuple):
    """Where the tests hold, it is 1, or else how far the column `slope` is above `knot`."""

    tests: Tests = ()
    slope: int = FLAT
    knot: float = 0.0


class Design:
    """The terms' values on weighted rows. It remembers the products of terms, which never change.

    A slope's value is in standard deviations of its column, so that one ridge suits all terms.
    """

    def __init__(self, table: Table, numbers: Floats, scales: Floats, weights: Floats) -> None:
        """`numbers` is by column and row, with a last line of ones. `scales` is by line."""
        self.table, self.numbers, self.scales, self.weights = table, numbers, scales, weights
        self._ids: dict[Term, int] = {}
        # By id, with room to grow.
        self._sets = table.covered([()])[:0]
        self._slopes, self._knots = np.empty(0, np.intp), np.empty(0)
        # By the id of a term that has been chosen, its product with each other one, or NaN.
        self._lines: dict[int, Floats] = {}

    def ids(self, terms: Sequence[Term]) -> Indexes:
        if new := [term for term in dict.fromkeys(terms) if term not in self._ids]:
            first, last = len(self._ids), len(self._ids) + len(new)
            if last > len(self._knots):
                self._sets = np.resize(self._sets, (2 * last, self._sets.shape[1]))
                self._slopes = np.resize(self._slopes, 2 * last)
                self._knots = np.resize(self._knots, 2 * last)
            tests, slopes, self._knots[first:last] = zip(*new, strict=True)
            self._sets[first:last] = self.table.covered(tests)
            self._slopes[first:last] = np.array(slopes) % len(self.numbers)
            self._ids.update(zip(new, range(first, last), strict=True))
        return np.array([self._ids[term] for term in terms], np.intp)

    def values(self, slope: int, knot: float) -> Floats:
        """Return a term's value in every row, as if it had no tests."""
        values: Floats = (self.numbers[slope] - knot) / self.scales[slope]
        return values

    def gram(self, some: Indexes, others: Indexes) -> Floats:
        """Return the weighted product of each of `some` with each of `others`."""
        gram = np.empty((len(some), len(others)))
        for place, one in enumerate(some.tolist()):
            line = self._lines.get(one, gram[:0, 0])
            if len(line) < len(self._knots):
                more = np.full(len(self._knots) - len(line), np.nan)
                line = self._lines[one] = np.append(line, more)
            if len(unknown := others[np.isnan(line[others])]):
                values = self.weights * self.values(self._slopes[one], self._knots[one])
                line[unknown] = self._sums(self._sets[one], unknown, values)[0]
            gram[place] = line[others]
        return gram

    def moments(self, ids: Indexes, values: Floats) -> Floats:
        """Return two lines: each term's sum of its value, and of its square, times `values`."""
        return self._sums(self.table.covered([()])[0], ids, values)

    def totals(self, ids: Indexes, coefficients: Floats) -> Floats:
        """Return each row's sum of the terms."""
        totals, amounts = np.zeros(self.table.rows), coefficients / self.scales[self._slopes[ids]]
        _totals(self._sets, self._slopes, self._knots, self.numbers, ids, amounts, totals)
        return totals

    def _sums(self, rows: Bits, ids: Indexes, values: Floats) -> Floats:
        sums, scales = np.empty((2, len(ids))), self.scales[self._slopes[ids]]
        _sums(self._sets, self._slopes, self._knots, self.numbers, ids, rows, values, sums)
        sums /= scales
        sums[1] /= scales
        return sums


@kernel
def _sums(
    sets: Bits,
    slopes: Indexes,
    knots: Floats,
    numbers: Floats,
    ids: Indexes,
    rows: Bits,
    values: Floats,
    sums: Floats,
) -> None:
    for place in range(len(ids)):
        own, column, knot = sets[ids[place]], numbers[slopes[ids[place]]], knots[ids[place]]
        total = squares = 0.0
        for word in range(len(rows)):
            bits = rows[word] & own[word]
            while bits:
                row = np.uint64(word * 64 + lowest_bit(bits))
                product = (column[row] - knot) * values[row]
                total, squares = total + product, squares + product * (column[row] - knot)
                bits &= bits - 1
        sums[0, place], sums[1, place] = total, squares


@kernel
def _totals(
    sets: Bits,
    slopes: Indexes,
    knots: Floats,
    numbers: Floats,
    ids: Indexes,
    amounts: Floats,
    totals: Floats,
) -> None:
    for place in range(len(ids)):
        own, column, knot = sets[ids[place]], numbers[slopes[ids[place]]], knots[ids[place]]
        for word in range(len(own)):
            bits = own[word]
            while bits:
                row = np.uint64(word * 64 + lowest_bit(bits))
                totals[row] += amounts[place] * (column[row] - knot)
                bits &= bits - 1

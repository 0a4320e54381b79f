"""The terms of a regression, and the sums over rows that least squares needs of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.learners.dataset import Bits, Tests
from ruleforge.learners.jit import bit_count, kernel, lowest_bit
from ruleforge.learners.scorecard.table import Table

# In place of a column, for a term that adds a fixed amount.
FLAT = -1
# With more rows of its 64, a word is quicker to add up whole.
_DENSE = 8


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

    def at(self, ids: Indexes, rows: Indexes) -> Floats:
        """Return the terms' values in a few rows."""
        slopes, holds = self._slopes[ids], self._sets[np.ix_(ids, rows // 64)] >> rows % 64 & 1
        values = self.numbers[np.ix_(slopes, rows)] - self._knots[ids, None]
        return holds * values / self.scales[slopes, None]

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
                line[unknown] = self._products(self._sets[one], unknown, values)
            gram[place] = line[others]
        return gram

    def products(self, ids: Indexes, values: Floats) -> Floats:
        """Return each term's sum of its value times `values`."""
        return self._products(self.table.covered([()])[0], ids, values)

    def squares(self, ids: Indexes, values: Floats) -> Floats:
        """Return three lines: each term's weight, and its square by the weights and by `values`."""
        sums = np.empty((3, len(ids)))
        _squares(*self._arrays, ids, self.weights, values, sums)
        sums[1:] /= self.scales[self._slopes[ids]] ** 2
        return sums

    def totals(self, ids: Indexes, coefficients: Floats) -> Floats:
        """Return each row's sum of the terms."""
        totals, amounts = np.zeros(self.table.rows), coefficients / self.scales[self._slopes[ids]]
        _totals(*self._arrays, ids, amounts, totals)
        return totals

    @property
    def _arrays(self) -> tuple[Bits, Indexes, Floats, Floats]:
        return self._sets, self._slopes, self._knots, self.numbers

    def _products(self, rows: Bits, ids: Indexes, values: Floats) -> Floats:
        sums = np.empty(len(ids))
        _products(*self._arrays, ids, rows, values, np.empty(64), sums)
        return sums / self.scales[self._slopes[ids]]


@kernel
def _products(
    sets: Bits,
    slopes: Indexes,
    knots: Floats,
    numbers: Floats,
    ids: Indexes,
    rows: Bits,
    values: Floats,
    lanes: Floats,
    sums: Floats,
) -> None:
    """A word with many rows is added up in `lanes`, one for each bit, so that the loop is SIMD."""
    for place in range(len(ids)):
        own, column, knot = sets[ids[place]], numbers[slopes[ids[place]]], knots[ids[place]]
        total = 0.0
        for lane in range(64):
            lanes[lane] = 0.0
        for word in range(len(rows)):
            bits = rows[word] & own[word]
            if bit_count(bits) > _DENSE and word < len(rows) - 1:
                for lane in range(64):
                    row = np.uint64(word * 64 + lane)
                    product = (column[row] - knot) * values[row]
                    lanes[lane] += product if bits >> lane & 1 else 0.0
                continue
            while bits:
                row = np.uint64(word * 64 + lowest_bit(bits))
                total += (column[row] - knot) * values[row]
                bits &= bits - 1
        for lane in range(64):
            total += lanes[lane]
        sums[place] = total


@kernel
def _squares(
    sets: Bits,
    slopes: Indexes,
    knots: Floats,
    numbers: Floats,
    ids: Indexes,
    weights: Floats,
    values: Floats,
    sums: Floats,
) -> None:
    for place in range(len(ids)):
        own, column, knot = sets[ids[place]], numbers[slopes[ids[place]]], knots[ids[place]]
        weight = weighted = valued = 0.0
        for word in range(len(own)):
            bits = own[word]
            while bits:
                row = np.uint64(word * 64 + lowest_bit(bits))
                square = (column[row] - knot) ** 2
                weight, weighted = weight + weights[row], weighted + square * weights[row]
                valued += square * values[row]
                bits &= bits - 1
        sums[0, place], sums[1, place], sums[2, place] = weight, weighted, valued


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

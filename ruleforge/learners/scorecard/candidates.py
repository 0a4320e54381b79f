"""Shortlists new terms from histograms of the gradient within the present ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.learners.dataset import Bits, Test, Tests
from ruleforge.learners.jit import jitable, kernel, lowest_bit
from ruleforge.learners.scorecard.binning import MOST_BINS, Bins
from ruleforge.learners.scorecard.bitsets import pack
from ruleforge.learners.scorecard.logistic import RIDGE
from ruleforge.learners.scorecard.table import Table, joined

# How many are shortlisted: splits of all the rows, splits of the rows of a term, and ranges.
_SINGLES, _EXTENSIONS, _RANGES = 24, 40, 6
# The curvature added to a category before it is ranked, so that rare ones land in the middle.
_SMOOTHING = 5.0
# The curvature added to a split, so that one of very few rows does not lead the list.
_DAMPING = 0.4


class Shortlist:
    def __init__(self, table: Table, most_tests: int) -> None:
        self.table, self.most_tests = table, most_tests
        self.by_row = np.ascontiguousarray(table.bins.T)
        self.sizes = np.array(table.sizes)
        self.directions = np.array(table.directions)

    def around(
        self,
        terms: Sequence[Tests],
        coefficients: Floats,
        gradients: Floats,
        curvatures: Floats,
        watch: Callable[[Tests, Floats], None] = lambda *_: None,
    ) -> Iterator[Tests]:
        """Yield terms worth an exact look: single tests, and present terms with one change.

        `watch` is shown each condition that is searched within, and its histograms.
        """
        table = self.table
        # The tests that each parent lacks of a present term, with that term's coefficient.
        parents: dict[Tests, list[tuple[Test, float]]] = {(): []}
        for term, coefficient in zip(terms, coefficients.tolist(), strict=True):
            parts = table.comparisons(term)
            for place, test in enumerate(parts):
                rest = joined(*parts[:place], *parts[place + 1 :])
                parents.setdefault(rest, []).append((test, coefficient))
                yield rest
                yield (flipped := joined(*rest, table.opposite(test)))
                if len(parts) < self.most_tests:
                    parents.setdefault(term, [])
                    if not rest:
                        parents.setdefault(flipped, [])
        splits = Splits(self, len(parents))
        for place, (parent, rows) in enumerate(zip(parents, table.covered(parents), strict=True)):
            sums = splits.add_up(place, rows, gradients, curvatures)
            for test, coefficient in parents[parent]:
                if isinstance(test.codes, range) and coefficient:
                    yield joined(*parent, self.moved(test, coefficient, sums[test.feature]))
            if not parent:
                yield from self._ranges(sums)
            watch(parent, sums)
        listed = list(parents)
        for first, last, most in ((0, 1, _SINGLES), (1, len(listed), _EXTENSIONS)):
            for place, test in splits.best(first, last, most):
                yield joined(*listed[place], test)
                yield joined(*listed[place], table.opposite(test))

    def _ranges(self, sums: Floats) -> Iterator[Tests]:
        """Yield the ends of the ranges that stand out most. Often neither pays alone."""
        gradients = sums[..., 0].cumsum(axis=1)
        gradients[np.arange(MOST_BINS) >= self.sizes[:, None]] = 0
        ends = np.sort([gradients.argmin(axis=1), gradients.argmax(axis=1)], axis=0).T
        inside = np.diff(np.take_along_axis(sums.cumsum(axis=1), ends[..., None], 1), axis=1)[:, 0]
        gains = inside[:, 0] ** 2 / (inside[:, 1] + RIDGE) * self.table.ordered
        for column in np.argsort(-gains, kind="stable")[:_RANGES].tolist():
            low, high = (ends[column] + 1).tolist()
            if gains[column] > 0 and high < (size := self.table.sizes[column]):
                yield (Test(column, range(low, size)),)
                yield (Test(column, range(high, size)),)
                yield (Test(column, range(low, high)),)

    def moved(self, test: Test, coefficient: float, sums: Floats) -> Test:
        """Return the test with the best other cut, if its term's coefficient stayed as it is."""
        assert isinstance(test.codes, range)
        size, above = self.table.sizes[test.feature], test.codes.start > 0
        cut = test.codes.start or test.codes.stop
        if cut == size or size < 3:
            return test
        below = sums[: size - 1].cumsum(axis=0)
        gradient, curvature = (below - below[cut - 1]).T
        gains = gradient * (-coefficient if above else coefficient)
        gains -= np.abs(curvature) * coefficient**2 / 2
        gains[curvature == 0] = -np.inf
        cut = int(gains.argmax()) + 1
        return Test(test.feature, range(cut, size) if above else range(cut))


class Splits:
    """The best split by each column, within each of several sets of rows."""

    def __init__(self, shortlist: Shortlist, count: int) -> None:
        self.shortlist, self.table = shortlist, shortlist.table
        shape = count, len(shortlist.sizes)
        self.gains, self.cuts = np.zeros((*shape, 2)), np.zeros(shape, np.intp)
        self.orders = np.empty((*shape, MOST_BINS), np.uint8)

    def add_up(self, place: int, rows: Bits, gradients: Floats, curvatures: Floats) -> Floats:
        """Find one set's splits. Return its gradient and curvature by column and bin."""
        own = self.shortlist
        sums = np.zeros((len(own.sizes), MOST_BINS, 2))
        _add_up(own.by_row, rows, gradients, curvatures, sums)
        _best_splits(
            sums, own.sizes, self.table.ordered, own.directions,
            self.orders[place], self.cuts[place], self.gains[place],
        )  # fmt: skip
        return sums

    def best(self, first: int, last: int, most: int) -> Iterator[tuple[int, Test]]:
        """Yield the best splits of the sets from `first` up to `last`, each after its set."""
        some, width = self.gains[first:last].ravel(), self.gains.shape[1]
        for best in np.argsort(-some, kind="stable")[: min(most, (some > 0).sum())].tolist():
            place, column = divmod(best // 2 + first * width, width)
            yield place, self._test(place, column, missing=bool(best % 2))

    def _test(self, place: int, column: int, missing: bool) -> Test:
        order, cut = self.orders[place, column], int(self.cuts[place, column])
        size = self.table.sizes[column]
        if missing:
            return Test(column, frozenset([size]))
        if self.table.ordered[column]:
            return Test(column, range(cut))
        sides = order[:cut].tolist(), order[cut:size].tolist()
        listable = self.table.columns[column].listable
        return Test(column, frozenset(min((s for s in sides if max(s) < listable), key=len)))


def column_gains(table: Table, gradients: Floats, curvatures: Floats) -> Floats:
    """Return the gain in log-likelihood from the best single test of each column."""
    gains = best_cuts(table.bins, np.array(table.sizes), table.ordered, gradients, curvatures)[0]
    return cast(Floats, gains.max(axis=1))


def best_cuts(
    bins: Bins, sizes: Indexes, ordered: Mask, gradients: Floats, curvatures: Floats
) -> tuple[Floats, Indexes]:
    """Return each column's gains from its best cut and from `is missing`, and that cut."""
    count, every = len(bins), pack(np.ones(bins.shape[1], bool))
    sums, orders = np.zeros((count, MOST_BINS, 2)), np.empty((count, MOST_BINS), np.uint8)
    gains, cuts = np.zeros((count, 2)), np.zeros(count, np.intp)
    _add_up(np.ascontiguousarray(bins.T), every, gradients, curvatures, sums)
    _best_splits(sums, sizes, ordered, np.zeros(count, np.intp), orders, cuts, gains)
    return gains, cuts


@kernel
def _add_up(by_row: Bins, rows: Bits, gradients: Floats, curvatures: Floats, sums: Floats) -> None:
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = np.uint64(word * 64 + lowest_bit(bits))
            gradient, curvature = gradients[row], curvatures[row]
            for column in range(by_row.shape[1]):
                sums[column, by_row[row, column], 0] += gradient
                sums[column, by_row[row, column], 1] += curvature
            bits &= bits - 1


@kernel
def _best_splits(
    sums: Floats,
    sizes: Indexes,
    ordered: Mask,
    directions: Indexes,
    orders: Bins,
    cuts: Indexes,
    gains: Floats,
) -> None:
    """For each column, find the best cut and its gain, and the gain of `is missing`."""
    for column in range(len(sizes)):
        bins, order, size = sums[column], orders[column], sizes[column]
        gradient = curvature = 0.0
        for code in range(size):
            gradient, curvature, place = gradient + bins[code, 0], curvature + bins[code, 1], code
            while (
                not ordered[column] and place and _rank(bins, order[place - 1]) > _rank(bins, code)
            ):
                order[place] = order[place - 1]
                place -= 1
            order[place] = code
        gains[column, 1] = _gain(gradient, curvature, bins[size, 0], bins[size, 1], 0)
        low = weight = 0.0
        for place in range(size - 1):
            low, weight = low + bins[order[place], 0], weight + bins[order[place], 1]
            gain = _gain(low, weight, gradient - low, curvature - weight, directions[column])
            if gain > gains[column, 0]:
                gains[column, 0], cuts[column] = gain, place + 1


@jitable
def _rank(bins: Floats, code: int) -> float:
    return float(bins[code, 0] / (bins[code, 1] + _SMOOTHING))


@jitable
def _gain(low: float, low_weight: float, high: float, high_weight: float, direction: int) -> float:
    """Return the gain of giving two sides their own log-odds, or 0 if that is not allowed."""
    if low_weight < 1e-9 or high_weight < 1e-9:
        return 0.0
    rise, weight = high / high_weight - low / low_weight, 1 / (1 / low_weight + 1 / high_weight)
    return (rise * weight) ** 2 / (2 * (weight + _DAMPING)) if rise * direction >= 0 else 0.0

"""Shortlists slopes and hinges, beside the fixed amounts that a scorecard's search would try."""

from collections.abc import Iterator, Sequence

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.learners.dataset import Test, Tests
from ruleforge.learners.jit import kernel
from ruleforge.learners.regression.terms import FLAT, Design, Term
from ruleforge.learners.regression.variables import Variable
from ruleforge.learners.scorecard.binning import MOST_BINS
from ruleforge.learners.scorecard.candidates import Shortlist, Splits
from ruleforge.learners.scorecard.table import joined

# How many are shortlisted: slopes and hinges within a condition, and slopes with one more test.
_SLOPES, _HINGES, _NARROWED = 30, 30, 30


class SlopeShortlist:
    def __init__(self, design: Design, variables: Sequence[Variable], most_tests: int) -> None:
        self.design, self.table, self.variables = design, design.table, variables
        self.flat = Shortlist(design.table, most_tests)
        self.sloped = [place for place, variable in enumerate(variables) if variable.bounds]
        # By column and bin, in standard deviations from the usual value.
        self.centres = np.zeros((len(variables), MOST_BINS))
        for place in self.sloped:
            own = variables[place]
            self.centres[place, : own.column.size] = (own.centres - self._usual(place)) / own.scale

    def around(self, model: dict[Term, float], gradients: Floats) -> Iterator[Term]:
        """Yield terms worth an exact look: simple ones, and present ones with one change."""
        histograms: dict[Tests, Floats] = {}
        conditions = {term.tests: 0.0 for term in model}
        conditions |= {term.tests: amount for term, amount in model.items() if term.slope == FLAT}
        amounts, weights = np.array([*conditions.values()]), self.design.weights
        flat = self.flat.around([*conditions], amounts, gradients, weights, histograms.__setitem__)
        yield from map(Term, flat)
        yield from map(Term, conditions)
        yield from self._slopes(histograms)
        slopes = {term: amount for term, amount in model.items() if term.slope != FLAT}
        yield from self._changed(slopes, gradients)

    def _usual(self, column: int) -> float:
        usual = self.variables[column].usual
        assert isinstance(usual, float)
        return usual

    def _slopes(self, histograms: dict[Tests, Floats]) -> Iterator[Term]:
        """Yield the best slopes and hinges within the conditions."""
        parents, width = list(histograms), len(self.variables)
        found = np.zeros((len(parents), width, 5))
        for sums, lines in zip(histograms.values(), found, strict=True):
            _best_slopes(sums, self.flat.sizes, self.centres, lines)
        line_gains, middles, zeros, hinge_gains, cuts = found.reshape(-1, 5).T
        yield from (Term((), column, self._usual(column)) for column in self.sloped)
        for best in _best(line_gains, _SLOPES):
            parent, column = parents[best // width], best % width
            if parent:
                own, usual = self.variables[column], self._usual(column)
                for knot in (middles[best], zeros[best]):
                    yield Term(parent, column, own.rounded(usual + knot * own.scale))
        for best in _best(hinge_gains, _HINGES):
            yield from self._hinges(parents[best // width], best % width, int(cuts[best]))

    def _hinges(self, parent: Tests, column: int, cut: int) -> Iterator[Term]:
        for codes in (range(cut), range(cut, self.table.sizes[column])):
            yield Term(
                joined(*parent, Test(column, codes)), column, self.variables[column].edges[cut]
            )

    def _changed(self, slopes: dict[Term, float], gradients: Floats) -> Iterator[Term]:
        """Yield the present slopes with a test dropped, flipped, moved or added, or a new knot."""
        table, design = self.table, self.design
        # The tests that each parent lacks of a present term, with that term's coefficient.
        parents: dict[Term, list[tuple[Test, float]]] = {}
        for term, amount in slopes.items():
            parts, own = table.comparisons(term.tests), self.variables[term.slope]
            parents.setdefault(term, [])
            for place, test in enumerate(parts):
                rest = joined(*parts[:place], *parts[place + 1 :])
                yield Term(rest, term.slope, term.knot if rest else self._usual(term.slope))
                yield term._replace(tests=joined(*rest, table.opposite(test)))
                cut = test.codes.start or test.codes.stop if type(test.codes) is range else 0
                if test.feature == term.slope and own.edges[cut % len(own.edges)] == term.knot:
                    for other in (cut - 3, cut - 1, cut + 1, cut + 3):
                        if 0 < other < len(own.edges):
                            moved = (
                                range(other, len(own.edges)) if min(test.codes) else range(other)
                            )
                            tests = joined(*rest, Test(term.slope, moved))
                            yield Term(tests, term.slope, own.edges[other])
                else:
                    parents.setdefault(term._replace(tests=rest), []).append((test, amount))
            if term.tests:
                for shift in (-0.6, -0.2, 0.2, 0.6):
                    yield term._replace(knot=own.rounded(term.knot + shift * own.scale))
        if not parents:
            return
        listed, splits = list(parents), Splits(self.flat, len(parents))
        for place, rows in enumerate(table.covered(parent.tests for parent in listed)):
            parent = listed[place]
            values = design.values(parent.slope, parent.knot)
            sums = splits.add_up(place, rows, gradients * values, design.weights * values**2)
            for test, amount in parents[parent]:
                if isinstance(test.codes, range):
                    test = self.flat.moved(test, amount, sums[test.feature])
                    yield parent._replace(tests=joined(*parent.tests, test))
        for place, test in splits.best(0, len(listed), _NARROWED):
            for side in (test, table.opposite(test)):
                yield listed[place]._replace(tests=joined(*listed[place].tests, side))


def _best(gains: Floats, most: int) -> list[int]:
    places: list[int] = np.argsort(-gains, kind="stable")[: min(most, (gains > 0).sum())].tolist()
    return places


@kernel
def _best_slopes(sums: Floats, sizes: Indexes, centres: Floats, found: Floats) -> None:
    """Fit a line and then a hinge to each column's histogram, with rows at their bins' centres.

    A line of `found` has the line's gain, the mean of the column, where the line crosses 0, and
    the best hinge's further gain and cut.
    """
    for column in range(len(sizes)):
        bins, at = sums[column], centres[column]
        weight = mean = level = spread = rise = 0.0
        for code in range(sizes[column]):
            weight, level = weight + bins[code, 1], level + bins[code, 0]
            mean += bins[code, 1] * at[code]
        mean, level = mean / weight, level / weight
        for code in range(sizes[column]):
            spread += bins[code, 1] * (at[code] - mean) ** 2
            rise += bins[code, 0] * (at[code] - mean)
        if not spread > 1e-9 * weight or rise == 0:
            continue
        slope = rise / spread
        found[column, 0], found[column, 1] = rise * slope, mean
        found[column, 2] = mean - max(-3.0, min(level / slope, 3.0))
        # Sums over the bins below the cut: of weights, with x and its square, and of residuals.
        w = wx = wxx = r = rx = 0.0
        for cut in range(1, sizes[column]):
            x, own = at[cut - 1] - mean, bins[cut - 1, 1]
            residual = bins[cut - 1, 0] - own * (level + slope * x)
            w, wx, wxx = w + own, wx + own * x, wxx + own * x * x
            r, rx, knot = r + residual, rx + residual * x, (x + at[cut] - mean) / 2
            square = wxx - 2 * knot * wx + knot * knot * w
            new = square - (wx - knot * w) ** 2 / weight - (wxx - knot * wx) ** 2 / spread
            gain = (rx - knot * r) ** 2 / (max(new, 0.0) + 0.05)
            if gain > found[column, 3]:
                found[column, 3], found[column, 4] = gain, cut

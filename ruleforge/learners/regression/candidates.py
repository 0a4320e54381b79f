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
# How far a hinge is moved, in bins, and a knot, in standard deviations.
_CUT_STEPS, _KNOT_STEPS = (-3, -1, 1, 3), (-0.6, -0.2, 0.2, 0.6)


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
        lines: dict[Tests, Floats] = {}

        def watch(parent: Tests, sums: Floats) -> None:
            lines[parent] = np.zeros((len(sums), 5))
            _best_slopes(sums, self.flat.sizes, self.centres, lines[parent])

        conditions = {term.tests: 0.0 for term in model}
        conditions |= {term.tests: amount for term, amount in model.items() if term.slope == FLAT}
        amounts, weights = np.array([*conditions.values()]), self.design.weights
        flat = self.flat.around([*conditions], amounts, gradients, weights, watch)
        yield from map(Term, flat)
        yield from map(Term, conditions)
        yield from self._slopes(lines)
        slopes = {term: amount for term, amount in model.items() if term.slope != FLAT}
        yield from self._changed(slopes, gradients)

    def _usual(self, column: int) -> float:
        usual = self.variables[column].usual
        assert isinstance(usual, float)
        return usual

    def _slopes(self, lines: dict[Tests, Floats]) -> Iterator[Term]:
        """Yield the best slopes and hinges, given what `_best_slopes` found in each condition."""
        parents, width = list(lines), len(self.variables)
        line_gains, middles, zeros, hinge_gains, cuts = np.concatenate([*lines.values()]).T
        yield from (Term((), column, self._usual(column)) for column in self.sloped)
        for best in _best(line_gains, _SLOPES):
            parent, column = parents[best // width], best % width
            if parent:
                own, usual = self.variables[column], self._usual(column)
                for knot in (middles[best], zeros[best]):
                    yield Term(parent, column, own.rounded(usual + knot * own.scale))
        for best in _best(hinge_gains, _HINGES):
            for is_above in (False, True):
                yield self._hinge(parents[best // width], best % width, int(cuts[best]), is_above)

    def _hinge(self, parent: Tests, column: int, cut: int, is_above: bool) -> Term:
        """Return the slope that starts from 0 at a cut."""
        edges = self.variables[column].edges
        test = Test(column, range(cut, len(edges)) if is_above else range(cut))
        return Term(joined(*parent, test), column, edges[cut])

    def _hinge_cut(self, term: Term, test: Test) -> int:
        """Return the cut of one of the term's comparisons if its knot lies there, or else 0."""
        if test.feature != term.slope or not isinstance(test.codes, range):
            return 0
        edges, cut = self.variables[term.slope].edges, test.codes.start or test.codes.stop
        return cut if cut < len(edges) and edges[cut] == term.knot else 0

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
                if cut := self._hinge_cut(term, test):
                    is_above = 0 not in test.codes
                    for other in (cut + step for step in _CUT_STEPS):
                        if 0 < other < len(own.edges):
                            yield self._hinge(rest, term.slope, other, is_above)
                else:
                    parents.setdefault(term._replace(tests=rest), []).append((test, amount))
            if term.tests:
                for shift in _KNOT_STEPS:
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

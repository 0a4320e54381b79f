"""The steps from columns and a quantity to terms with short round coefficients."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.learners.dataset import Codes, Dataset
from ruleforge.learners.goals import directions
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.regression.formulas import derived_variables
from ruleforge.learners.regression.least_squares import LeastSquares, largest_usual
from ruleforge.learners.regression.notes import notes
from ruleforge.learners.regression.search import Limits, Search
from ruleforge.learners.regression.terms import FLAT, Term
from ruleforge.learners.regression.variables import Variable, outer_range, variables
from ruleforge.learners.scorecard.binning import Binner
from ruleforge.learners.scorecard.candidates import column_gains
from ruleforge.learners.scorecard.points import rounded_in_turn
from ruleforge.learners.scorecard.sampling import capped
from ruleforge.learners.scorecard.screening import discoveries
from ruleforge.learners.scorecard.stepwise import Selection

# In a ruleset, and in a rule, unless the options say otherwise.
MOST_TERMS, MOST_TESTS = 100, 4
# The steps between the quantiles at which a number is cut.
_STEPS = 48
# The most rows and columns that the search runs on.
_SEARCHED, _MOST_COLUMNS = 30_000, 200
# A text with so many rows can be tested, since it may matter once the other columns are counted.
_COMMON = 20
# The rounds of the rough search that formulas are judged against, and of the search proper.
_ROUGH_ROUNDS, _ROUNDS = 4, 40
# What rounding a coefficient may lose, as a share of the price of a test.
_ROUNDING = 0.03
# A fit that leaves less than this share of the variance is trusted beyond the target's range.
_EXACT = 0.001


@dataclass(frozen=True)
class Regression:
    variables: Sequence[Variable]
    # In the target's units. The tests are of the variables' own codes. The first is the base.
    coefficients: Mapping[Term, float]
    # The least and the greatest prediction, if they are limited.
    limits: tuple[float, float] | None
    notes: tuple[str, ...]


def fit(data: Dataset, options: Options, progress: Progress) -> Regression:
    trainer = _Trainer(data, options)
    found = trainer.search(progress)
    said = tuple(notes(trainer.squares, found))
    is_exact = trainer.squares.variance < _EXACT * trainer.squares.target_variance
    limits = None if is_exact else outer_range(np.array(data.classes, float))
    return Regression(trainer.variables, trainer.rounded(found), limits, said)


class _Trainer:
    """Searches for terms on a sample of the rows, and fits their coefficients on all of them."""

    def __init__(self, data: Dataset, options: Options) -> None:
        target = np.array(data.classes, float)[data.target.labels]
        expansion = 1 if data.target.expansion is None else data.target.expansion
        self.weights = _as_evidence(capped(data.target.weights / expansion) * expansion)
        self.mean = np.average(target, weights=self.weights)
        self.scale = math.sqrt(np.average((target - self.mean) ** 2, weights=self.weights))
        self.target = (target - self.mean) / self.scale
        self.options, self.binner = options, Binner(self.weights, _STEPS, self._telling)
        columns = zip(data.features, data.features.codes, strict=True)
        self.variables = [each for column in columns for each in variables(*column, self.binner)]
        most = options.max_rules or MOST_TERMS, options.max_conditions or MOST_TESTS
        self.limits = Limits(options.penalty, *most)
        chances = np.minimum(self.weights * (_SEARCHED / self.weights.sum()), 1)
        if len(target) <= _SEARCHED:
            chances[:] = 1
        random = np.random.RandomState(np.random.MT19937(options.seed))
        self.rows = np.flatnonzero(random.random_sample(len(target)) < chances)
        self.sample_weights = _as_evidence(self.weights[self.rows] / chances[self.rows])

    def _telling(self, codes: Codes, size: int) -> Indexes:
        """Return the common codes, and those whose mean stands out by a z-test."""
        inside = self.target.clip(-largest_usual(-self.target), largest_usual(self.target))
        inside = (inside - np.average(inside, weights=self.weights)) / (inside.std() or 1)
        amounts = self.weights * inside, self.weights
        sums, rows = (np.bincount(codes, each, size + 1)[:size] for each in amounts)
        differing = discoveries(sums**2 / (2 * rows + 1e-9))
        common = np.argsort(-rows, kind="stable")[: (rows >= _COMMON).sum()]
        return pd.unique(np.append(differing, common))

    def _squares(self, sloped: Container[int], rows: Indexes, weights: Floats) -> LeastSquares:
        ways = directions([each.feature for each in self.variables], self.options)
        return LeastSquares(self.variables, sloped, ways, rows, self.target[rows], weights)

    def _search(self) -> Search:
        every = range(len(self.variables))
        return Search(self._squares(every, self.rows, self.sample_weights), self.limits)

    def _screen(self) -> None:
        """Keep the variables of which one test says most."""
        squares = self._squares((), self.rows, self.sample_weights)
        totals = squares.settle([Term()]).fit.totals
        residuals = squares.clipped - totals
        gains = column_gains(squares.table, self.sample_weights * residuals, self.sample_weights)
        kept = np.sort(np.argsort(-gains, kind="stable")[:_MOST_COLUMNS])
        self.variables = [self.variables[place] for place in kept]

    def search(self, progress: Progress) -> Selection[Term]:
        if len(self.variables) > _MOST_COLUMNS:
            self._screen()
        search = self._search()
        found = search.run([Term()], _ROUGH_ROUNDS)
        progress(0.3)
        if derived := derived_variables(search.squares, found, self.rows, self.binner):
            self.variables = [*self.variables, *derived]
            search = self._search()
        found = search.run([Term()] if derived else found.terms, _ROUNDS)
        progress(0.8)
        self.squares, self.price = search.squares, search.unit_price
        terms = [_rarer_side(search.squares, term) for term in found.terms]
        if len(self.rows) < len(self.target):
            sloped = {term.slope for term in terms}
            self.squares = self._squares(sloped, np.arange(len(self.target)), self.weights)
        return self.squares.settle(terms)

    def rounded(self, found: Selection[Term]) -> dict[Term, float]:
        """Return the coefficients in the target's units, each with as few digits as will do."""
        squares = self.squares
        units = self.scale / squares.design.scales[[term.slope for term in found.terms]]
        amounts = squares.unbiased(found.fit) * units
        amounts[0] += self.mean
        # The price was set on the sample, and a loss grows with the rows.
        price = self.price * squares.rows / self.sample_weights.sum()

        def short(place: int, amount: float, variance: float) -> float:
            if amount * sum(squares.signs(found.terms[place])) < 0:
                return 0.0
            slack = math.sqrt(2 * _ROUNDING * price * max(variance, 0))
            tries = (float(f"{amount:.{digits}g}") for digits in range(1, 16))
            return next((each for each in tries if abs(each - amount) <= slack), amount)

        covariance = np.linalg.inv(squares.normal_matrix(found.terms)) * np.outer(units, units)
        pairs = zip(found.terms, rounded_in_turn(amounts, covariance, short).tolist(), strict=True)
        return {
            term._replace(tests=squares.table.unbinned(term.tests)): amount
            for term, amount in pairs
            if amount or term == Term()
        }


def _rarer_side(squares: LeastSquares, term: Term) -> Term:
    """Return the opposite of a lone test that most rows pass, which says the same more plainly."""
    table, design = squares.table, squares.design
    if term.slope != FLAT or len(table.comparisons(term.tests)) != 1:
        return term
    rows = design.products(design.ids([term]), design.weights)[0]
    return Term((table.opposite(term.tests[0]),)) if rows > squares.rows / 2 else term


def _as_evidence(weights: Floats) -> Floats:
    """Scale the weights to Kish's effective sample size, so that a heavy row is not many rows."""
    scaled: Floats = weights * (weights.sum() / (weights**2).sum())
    return scaled

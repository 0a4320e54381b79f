"""The steps from columns and a quantity to terms with short round coefficients."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Codes, Dataset, Features
from ruleforge.learners.encoding import encode_column
from ruleforge.learners.goals import directions
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.regression.least_squares import LeastSquares, largest_usual
from ruleforge.learners.regression.search import Limits, Search
from ruleforge.learners.regression.terms import Term
from ruleforge.learners.regression.variables import Variable, variables
from ruleforge.learners.scorecard.binning import Binner
from ruleforge.learners.scorecard.derived import promising_formulas
from ruleforge.learners.scorecard.points import rounded_in_turn
from ruleforge.learners.scorecard.screening import discoveries
from ruleforge.learners.scorecard.stepwise import Selection

# In a ruleset, and in a rule, unless the options say otherwise.
MOST_TERMS, MOST_TESTS = 100, 4
# The steps between the quantiles at which a number is cut.
_STEPS = 48
# The most rows that the search runs on.
_SEARCHED = 30_000
# Formulas are judged against a rough model: that of so many rounds, shrunk by so much.
_ROUGH_ROUNDS, _SHRINKAGE = 4, 0.8
_ROUNDS = 40
# What rounding a coefficient may lose, as a share of the price of a test.
_ROUNDING = 0.03


@dataclass(frozen=True)
class Regression:
    variables: Sequence[Variable]
    # In the target's units. The tests are of the variables' own codes. The first is the base.
    coefficients: Mapping[Term, float]
    notes: tuple[str, ...]


def fit(data: Dataset, options: Options, progress: Progress) -> Regression:
    trainer = _Trainer(data, options)
    found = trainer.search(progress)
    return Regression(trainer.variables, trainer.rounded(found), ())


class _Gaussian(NamedTuple):
    """The log-likelihood of a target. `precisions` is by row."""

    target: Floats
    precisions: Floats

    def derivatives(self, totals: Floats) -> tuple[Floats, Floats]:
        return self.precisions * (self.target - totals), self.precisions

    def at_base_rate(self) -> tuple[Floats, Floats]:
        return self.derivatives(np.average(self.target, weights=self.precisions))


class _Trainer:
    """Searches for terms on a sample of the rows, and fits their coefficients on all of them."""

    def __init__(self, data: Dataset, options: Options) -> None:
        target, weights = np.array(data.classes, float)[data.target.labels], data.target.weights
        self.weights = _as_evidence(weights)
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
        """Return the codes whose mean differs from the overall one, by a z-test."""
        inside = self.target.clip(-largest_usual(-self.target), largest_usual(self.target))
        inside = (inside - np.average(inside, weights=self.weights)) / (inside.std() or 1)
        amounts = self.weights * inside, self.weights
        sums, rows = (np.bincount(codes, each, size + 1)[:size] for each in amounts)
        return discoveries(sums**2 / (2 * rows + 1e-9))

    def _squares(self, rows: Indexes, weights: Floats) -> LeastSquares:
        ways = directions([each.feature for each in self.variables], self.options)
        return LeastSquares(self.variables, ways, rows, self.target[rows], weights)

    def _search(self) -> Search:
        return Search(self._squares(self.rows, self.sample_weights), self.limits)

    def search(self, progress: Progress) -> Selection[Term]:
        search = self._search()
        found = search.run([Term()], _ROUGH_ROUNDS)
        progress(0.3)
        if derived := self._derived(search.squares, found):
            self.variables = [*self.variables, *derived]
            search = self._search()
        found = search.run([Term()] if derived else found.terms, _ROUNDS)
        progress(0.8)
        self.squares, self.price = search.squares, search.unit_price
        if len(self.rows) < len(self.target):
            self.squares = self._squares(np.arange(len(self.target)), self.weights)
        return self.squares.settle(found.terms)

    def _derived(self, squares: LeastSquares, rough: Selection[Term]) -> list[Variable]:
        """Return the ratios, differences and products that explain what a rough model cannot."""
        if not self.variables:
            return []
        own = tuple(each.feature for each in self.variables)
        features = Features(own, np.array([each.codes for each in self.variables]))
        loss = _Gaussian(squares.clipped, squares.design.weights / squares.variance)
        sample, mean = features.take(self.rows), rough.fit.totals.mean()
        totals = mean + _SHRINKAGE * (rough.fit.totals - mean)
        found = []
        for formula in promising_formulas(sample, squares.table, loss, totals):
            operands = self.variables[formula.left], self.variables[formula.right]
            if all(operand.bounds for operand in operands):
                column = encode_column(pd.Series(formula.values(features)), "", Type.NUMBER)
                made = variables(*column, self.binner)
                found += [replace(each, formula=formula) for each in made if each.bounds]
        return found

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


def _as_evidence(weights: Floats) -> Floats:
    """Scale the weights to Kish's effective sample size, so that a heavy row is not many rows."""
    scaled: Floats = weights * (weights.sum() / (weights**2).sum())
    return scaled

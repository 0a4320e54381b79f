"""The stepwise search for a scorecard's terms, under the log loss."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ruleforge.learners.dataset import Tests
from ruleforge.learners.scorecard.bitsets import overlaps, totals
from ruleforge.learners.scorecard.candidates import Shortlist
from ruleforge.learners.scorecard.logistic import Response, regress, ridges
from ruleforge.learners.scorecard.pool import Pool
from ruleforge.learners.scorecard.stepwise import Selection, Stepwise
from ruleforge.learners.scorecard.table import Table

# In a scorecard, and in a term, unless the options say otherwise.
MOST_TERMS, MOST_TESTS = 100, 4
_MOST_ROUNDS = 60


class Limits(NamedTuple):
    # What a test must gain in log-likelihood.
    price: float
    terms: int = MOST_TERMS
    tests: int = MOST_TESTS


def fit_terms(table: Table, response: Response, start: dict[Tests, float]) -> Selection[Tests]:
    """Fit the terms from these coefficients, and drop any whose sign a monotone column forbids."""
    terms, coefficients = list(start), np.array(list(start.values()))
    while True:
        fit = regress(table.covered(terms), response, coefficients)
        signed = fit.coefficients * [sum(table.signs(term)) for term in terms]
        if signed.min() >= 0:
            return Selection(terms, fit)
        del terms[signed.argmin()]
        coefficients = np.delete(fit.coefficients, signed.argmin())


def pruned(
    table: Table, response: Response, selection: Selection[Tests], price: float
) -> Selection[Tests]:
    """Drop the terms that do not gain the price, the weakest first, and refit the others."""
    terms = selection.terms
    pool = _pool(table, response, selection, terms)
    prices, signs = np.full(len(terms), price), np.zeros(len(terms), np.intp)
    while (gains := pool.gains(prices, signs)[:, 0].round(5)).max() > 0:
        pool.swap(int(gains.argmax()), 0)
    if len(pool.chosen) == len(terms):
        return selection
    return fit_terms(table, response, pool.model)


def _pool(
    table: Table, response: Response, now: Selection[Tests], terms: list[Tests]
) -> Pool[Tests]:
    """Return the quadratic approximation of the log loss around the present fit."""
    sets, log_odds = table.covered(terms), now.fit.totals
    gradients, curvatures = response.derivatives(log_odds)
    gram = overlaps(sets[: len(now.terms)], sets, curvatures)
    return Pool(
        terms,
        gram,
        line=lambda place, among: overlaps(sets[[place]], sets[among], curvatures),
        squares=gram[0],
        targets=totals(sets, gradients + curvatures * log_odds),
        ridge=ridges(len(sets)),
        # Of two terms that say the same, the one with fewer rows reads better.
        handicaps=0.01 * (gram[0] / gram[0, 0]),
    )


class Search(Stepwise[Tests]):
    """Minimises the log loss plus a price for each test."""

    def __init__(self, table: Table, response: Response, limits: Limits) -> None:
        self.table, self.response, self.limits = table, response, limits
        self.unit_price, self.most_terms = limits.price, limits.terms
        self.shortlist = Shortlist(table, limits.tests)
        self.prices: dict[Tests, float] = {}

    def run(self, start: Selection[Tests] | None = None) -> Selection[Tests]:
        """Return the best terms found from `start`, which may be a fit to other rows or labels."""
        first = self.fit(start.model if start else {(): self.response.log_odds})
        return self.improve(first, _MOST_ROUNDS)

    def fit(self, start: dict[Tests, float]) -> Selection[Tests]:
        return fit_terms(self.table, self.response, start)

    def allows(self, term: Tests) -> bool:
        return self.price(term) < np.inf

    def price(self, term: Tests) -> float:
        if (price := self.prices.get(term)) is None:
            fits = len(self.table.comparisons(term)) <= self.limits.tests
            allowed = fits and len(self.table.signs(term)) < 2
            price = self.unit_price * self.table.length(term) if allowed else np.inf
            self.prices[term] = price
        return price

    def sign(self, term: Tests) -> int:
        return sum(self.table.signs(term))

    def near(self, now: Selection[Tests]) -> Iterable[Tests]:
        derivatives = self.response.derivatives(now.fit.totals)
        return self.shortlist.around(now.terms, now.fit.coefficients, *derivatives)

    def pool(self, now: Selection[Tests], terms: list[Tests]) -> Pool[Tests]:
        return _pool(self.table, self.response, now, terms)

"""The stepwise search for a regression's terms, under the squared loss."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ruleforge.learners.regression.candidates import SlopeShortlist
from ruleforge.learners.regression.least_squares import LeastSquares
from ruleforge.learners.regression.terms import FLAT, Term
from ruleforge.learners.scorecard.pool import Pool
from ruleforge.learners.scorecard.stepwise import Selection, Stepwise

# What a test or a slope must gain: in nats, as a share of the error that is left, and as a share
# of the target's variance.
_NATS, _OF_ERROR, _OF_VARIANCE = 2.3, 0.0003, 0.00002
_LOCAL, _PRIOR = 0.5, 3.0
_LEAST_ROWS, _SPREAD = 3.5, 0.5
_SLOPE, _GLOBAL = 1.0, 0.5


class Limits(NamedTuple):
    penalty: float
    terms: int
    tests: int


class Search(Stepwise[Term]):
    """Minimises the squared error plus a price for each test and slope."""

    most_moves, least_progress = 24, 0.01

    def __init__(self, squares: LeastSquares, limits: Limits) -> None:
        self.squares, self.design, self.limits = squares, squares.design, limits
        self.most_terms = limits.terms
        self.shortlist = SlopeShortlist(self.design, squares.variables, limits.tests)
        self.nats = _NATS + math.log(max(len(squares.variables), 1))
        # By term, its length and the sign that it must have.
        self.known: dict[Term, tuple[float, int]] = {}
        self.prices: dict[Term, float] = {}

    def run(self, start: list[Term], rounds: int) -> Selection[Term]:
        found = self.begin_round(self.squares.settle(start))
        return self.improve(found, rounds) if self.squares.variables else found

    def begin_round(self, now: Selection[Term]) -> Selection[Term]:
        squares = self.squares
        now = squares.clip(now)
        price = squares.variance * (self.nats + _OF_ERROR * squares.rows / 2)
        self.unit_price = self.limits.penalty * (
            price + _OF_VARIANCE * squares.target_variance * squares.rows / 2
        )
        return now

    def fit(self, start: dict[Term, float]) -> Selection[Term]:
        return self.squares.fit(start)

    def allows(self, term: Term) -> bool:
        if term not in self.known:
            table, signs = self.design.table, self.squares.signs(term)
            allowed = len(table.comparisons(term.tests)) <= self.limits.tests and len(signs) < 2
            length = table.length(term.tests) + (term.slope != FLAT) * (
                _SLOPE if term.tests else _GLOBAL
            )
            self.known[term] = length if allowed else np.inf, sum(signs)
        return self.known[term][0] < np.inf

    def price(self, term: Term) -> float:
        return self.prices[term]

    def sign(self, term: Term) -> int:
        return self.known[term][1]

    def near(self, now: Selection[Term]) -> Iterable[Term]:
        gradients = self.design.weights * (self.squares.clipped - now.fit.totals)
        return self.shortlist.around(now.model, gradients)

    def pool(self, now: Selection[Term], terms: list[Term]) -> Pool[Term]:
        design, ids, own = self.design, self.design.ids(terms), self.squares
        gradients = design.weights * (own.clipped - now.fit.totals)
        rows, squares, noise = design.squares(ids, gradients**2)
        noise = (noise + _PRIOR * own.variance) / (squares + _PRIOR)
        prices = self.unit_price + _LOCAL * self.limits.penalty * self.nats * (noise - own.variance)
        prices *= [self.allows(term) and self.known[term][0] for term in terms]
        self.prices = dict(zip(terms, prices.tolist(), strict=True))
        gram, least = design.gram(ids[: len(now.terms)], ids), min(_LEAST_ROWS, own.rows / 12)
        is_flat = np.array([term.slope == FLAT for term in terms])
        return Pool(
            terms,
            gram,
            line=lambda place: design.gram(ids[[place]], ids),
            squares=squares,
            targets=design.products(ids, design.weights * own.clipped),
            ridge=own.ridges(len(terms)),
            handicaps=0.01 * self.unit_price * np.minimum(squares / squares[0], 1),
            least_spreads=np.where(
                rows < least,
                np.inf,
                least * np.where(is_flat, 1, _SPREAD) * squares / np.maximum(rows, least),
            ),
        )

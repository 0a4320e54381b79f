"""The stepwise search for a regression's terms, under the squared loss."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.learners.regression.candidates import SlopeShortlist
from ruleforge.learners.regression.least_squares import LeastSquares
from ruleforge.learners.regression.terms import FLAT, Term
from ruleforge.learners.scorecard.pool import Pool
from ruleforge.learners.scorecard.stepwise import Selection, Stepwise

# What a test must gain is the sum of three prices. The first guards against chance: so many nats,
# and one more for each e-fold of columns to choose from.
_NATS = 2.1
# A penalty below 1 lowers that price only by this power, so that further rules are not noise.
_GUARD_POWER = 0.125
# The others keep the rules short: a share of the error that is left, and of the target's variance.
_OF_ERROR, _OF_VARIANCE = 0.0003, 0.00002
# The share of the first price that goes by the noise in the term's own rows, whose estimate starts
# from so many rows of the overall noise.
_LOCAL, _PRIOR = 0.5, 3.0
# The length of a slope, and of one without a test. They have fewer rivals than a test has.
_SLOPE, _PLAIN_SLOPE = 0.6, 0.25
# A term must set so many rows apart from the other terms, or this share of a small table. Slopes
# overlap more, and need this share of that.
_LEAST_ROWS, _LEAST_SHARE, _SLOPE_SHARE = 4.5, 1 / 12, 0.4
# How many of a round's candidates stay in the running after a first look.
_RIVALS = 150


class Limits(NamedTuple):
    penalty: float
    terms: int
    tests: int


class Search(Stepwise[Term]):
    """Minimises the squared error plus a price for each test and slope."""

    most_moves, least_progress = 24, 0.02

    def __init__(self, squares: LeastSquares, limits: Limits) -> None:
        self.squares, self.design = squares, squares.design
        self.penalty, self.most_terms, self.most_tests = limits
        self.shortlist = SlopeShortlist(self.design, squares.variables, limits.tests)
        self.nats = _NATS + math.log(max(len(squares.variables), 1))
        self.nats *= max(self.penalty, self.penalty**_GUARD_POWER)
        # By term, its length and the sign that it must have.
        self.known: dict[Term, tuple[float, int]] = {Term(): (0, 0)}
        self.prices: dict[Term, float] = {}

    def run(self, start: list[Term], rounds: int) -> Selection[Term]:
        """Return the best terms found from the base alone, or from an earlier run's terms."""
        found = self.begin_round(self.squares.settle(start))
        return self.improve(found, rounds) if self.squares.variables else found

    def begin_round(self, now: Selection[Term]) -> Selection[Term]:
        squares = self.squares
        now = squares.clip(now)
        shares = _OF_ERROR * squares.variance + _OF_VARIANCE * squares.target_variance
        self.unit_price = self.nats * squares.variance + self.penalty * shares * squares.rows / 2
        return now

    def fit(self, start: dict[Term, float]) -> Selection[Term]:
        return self.squares.fit(start)

    def allows(self, term: Term) -> bool:
        if (known := self.known.get(term)) is None:
            table, signs = self.design.table, self.squares.signs(term)
            length = table.length(term.tests)
            if len(signs) > 1 or (length > self.most_tests < table.size([term.tests])):
                length = np.inf
            elif term.slope != FLAT:
                length += _SLOPE if term.tests else _PLAIN_SLOPE
            known = self.known[term] = length, sum(signs)
        return known[0] < np.inf

    def price(self, term: Term) -> float:
        return self.prices[term]

    def sign(self, term: Term) -> int:
        return self.known[term][1]

    def near(self, now: Selection[Term]) -> Iterable[Term]:
        return self.shortlist.around(now.model, self._gradients(now))

    def pool(self, now: Selection[Term], terms: list[Term]) -> Pool[Term]:
        """Also set this round's prices, since those go by the residuals in each term's rows."""
        design, ids, own = self.design, self.design.ids(terms), self.squares
        rows, squares, noise = design.squares(ids, self._gradients(now) ** 2)
        excess = (noise + _PRIOR * own.variance) / (squares + _PRIOR) - own.variance
        prices = self.unit_price + _LOCAL * self.nats * excess
        prices *= [self.known[term][0] for term in terms]
        self.prices = dict(zip(terms, prices.tolist(), strict=True))
        least = min(_LEAST_ROWS, _LEAST_SHARE * own.rows)
        shares = np.array([1 if term.slope == FLAT else _SLOPE_SHARE for term in terms])
        spreads = least * shares * squares / np.maximum(rows, least)
        far = np.flatnonzero(own.is_outlier)
        pool = Pool(
            terms,
            design.gram(ids[: len(now.terms)], ids),
            line=lambda place, among: design.gram(ids[[place]], ids[among]),
            squares=squares,
            targets=design.products(ids, design.weights * own.clipped),
            ridge=own.ridges(len(terms)),
            # Of two terms that say the same, the one with fewer rows reads better.
            handicaps=0.01 * self.unit_price * rows / own.rows,
            least_spreads=np.where(rows < least, np.inf, spreads),
            outliers=(design.at(ids, far) * np.sqrt(design.weights[far])).T,
        )
        return pool.narrowed(prices, np.array([*map(self.sign, terms)]), _RIVALS)

    def _gradients(self, now: Selection[Term]) -> Floats:
        return self.design.weights * (self.squares.clipped - now.fit.totals)

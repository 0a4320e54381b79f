"""The stepwise search for a regression's terms, under the squared loss."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.learners.regression.candidates import SlopeShortlist
from ruleforge.learners.regression.terms import FLAT, Design, Term
from ruleforge.learners.regression.variables import Variable
from ruleforge.learners.scorecard.pool import Pool
from ruleforge.learners.scorecard.stepwise import Fit, Selection, Stepwise

# In rows: the penalty on a coefficient is that of so many rows which say that it is 0.
_RIDGE = 0.3
# What a test or a slope must gain: in nats, as a share of the error that is left, and as a share
# of the target's variance.
_NATS, _OF_ERROR, _OF_VARIANCE = 2.5, 0.0005, 0.00002
# Residuals count for at most so many standard deviations.
_CLIP = 4.0


class Limits(NamedTuple):
    penalty: float
    terms: int
    tests: int


class LeastSquares:
    """Ridge regression on terms, with the signs that monotone columns demand."""

    def __init__(self, design: Design, variables: Sequence[Variable], target: Floats) -> None:
        self.design, self.table, self.variables = design, design.table, variables
        self.target = self.clipped = target
        self.rows = float(design.weights.sum())
        self.variance = 1.0

    def ridges(self, count: int) -> Floats:
        return np.array([1e-9] + [_RIDGE] * (count - 1))

    def fit(self, start: Iterable[Term]) -> Selection[Term]:
        design, terms = self.design, list(start)
        ids, ridge = design.ids(terms), self.ridges(len(terms))
        gram = design.gram(ids, ids) + np.diag(ridge)
        targets = design.moments(ids, design.weights * self.clipped)[0]
        signs, kept = np.array([sum(self.signs(t)) for t in terms]), list(range(len(terms)))
        while True:
            coefficients = np.linalg.solve(gram[np.ix_(kept, kept)], targets[kept])
            if (signed := coefficients * signs[kept]).min() >= 0:
                break
            del kept[signed.argmin()]
        totals = design.totals(ids[kept], coefficients)
        loss = (design.weights * (self.clipped - totals) ** 2).sum()
        loss += (ridge[kept] * coefficients**2).sum()
        return Selection([terms[place] for place in kept], Fit(coefficients, totals, loss / 2))

    def clip(self, now: Selection[Term]) -> Selection[Term]:
        """Pull far outliers in toward the fit, and fit again. In the limit, that is Huber's loss."""
        residuals = self.target - now.fit.totals
        limit = _CLIP * math.sqrt(self.variance)
        residuals = residuals.clip(-limit, limit)
        self.clipped = now.fit.totals + residuals
        freedom = max(self.rows - len(now.terms), 1)
        self.variance = float((self.design.weights * residuals**2).sum()) / freedom
        return self.fit(now.terms)

    def signs(self, term: Term) -> set[int]:
        """Return the signs that monotone columns demand of the coefficient. Two cannot be met."""
        table = self.table
        if term.slope == FLAT:
            return table.signs(term.tests)
        own = [test.codes for test in term.tests if test.feature == term.slope]
        edges, codes = self.variables[term.slope].edges, own[0] if own else range(0)
        assert isinstance(codes, range)
        is_above = 0 < codes.start < len(edges) and term.knot <= edges[codes.start]
        is_below = 0 < codes.stop < len(edges) and term.knot >= edges[codes.stop]
        # Crossing a cut switches the term on, so its values there must have a known sign.
        signs = table.signs(tuple(test for test in term.tests if test.feature != term.slope))
        if signs and not (is_above or is_below):
            return {-1, 1}
        signs = {sign if is_above else -sign for sign in signs}
        if direction := table.directions[term.slope]:
            jumps = (codes.start and not is_above) or (0 < codes.stop < len(edges) and not is_below)
            signs |= {-1, 1} if jumps else {direction}
        return signs


class Search(Stepwise[Term]):
    """Minimises the squared error plus a price for each test and slope."""

    most_rounds, most_moves = 40, 24

    def __init__(self, squares: LeastSquares, limits: Limits) -> None:
        self.squares, self.design, self.limits = squares, squares.design, limits
        self.most_terms = limits.terms
        self.shortlist = SlopeShortlist(self.design, squares.variables, limits.tests)
        # By term, its length and the sign that it must have.
        self.known: dict[Term, tuple[float, int]] = {}

    def begin_round(self, now: Selection[Term]) -> Selection[Term]:
        squares = self.squares
        now = squares.clip(now)
        price = squares.variance * (_NATS + _OF_ERROR * squares.rows / 2)
        self.unit_price = self.limits.penalty * (price + _OF_VARIANCE * squares.rows / 2)
        return now

    def fit(self, start: dict[Term, float]) -> Selection[Term]:
        return self.squares.fit(start)

    def price(self, term: Term) -> float:
        return self.unit_price * (self.known.get(term) or self._learn(term))[0]

    def sign(self, term: Term) -> int:
        return (self.known.get(term) or self._learn(term))[1]

    def _learn(self, term: Term) -> tuple[float, int]:
        table, signs = self.design.table, self.squares.signs(term)
        allowed = len(table.comparisons(term.tests)) <= self.limits.tests and len(signs) < 2
        length = table.length(term.tests) + (term.slope != FLAT) if allowed else np.inf
        self.known[term] = length, sum(signs)
        return self.known[term]

    def near(self, now: Selection[Term]) -> Iterable[Term]:
        gradients = self.design.weights * (self.squares.clipped - now.fit.totals)
        return self.shortlist.around(now.model, gradients)

    def pool(self, now: Selection[Term], terms: list[Term]) -> Pool[Term]:
        design, ids = self.design, self.design.ids(terms)
        squares = design.moments(ids, design.weights)[1]
        return Pool(
            terms,
            design.gram(ids[: len(now.terms)], ids),
            line=lambda place: design.gram(ids[[place]], ids),
            squares=squares,
            targets=design.moments(ids, design.weights * self.squares.clipped)[0],
            ridge=self.squares.ridges(len(terms)),
            handicaps=0.01 * self.unit_price * np.minimum(squares / squares[0], 1),
        )

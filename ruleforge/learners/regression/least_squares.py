"""Fits the coefficients of given terms: ridge regression that resists outliers."""

import math
from collections.abc import Container, Iterable, Sequence

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.learners.regression.terms import FLAT, Design, Term
from ruleforge.learners.regression.variables import Variable
from ruleforge.learners.scorecard.stepwise import Fit, Selection
from ruleforge.learners.scorecard.table import Table

# The penalty on a coefficient is that of so many rows which say that it is 0, times the share of
# the target's variance that is unexplained. So exact relations are fitted exactly.
_RIDGE, _LEAST_RIDGE = 5.0, 1e-4
# A residual counts for at most so many standard deviations: of the residuals, or of the target.
_CLIP, _TARGET_CLIP = 4.0, 0.5
_LEAST_VARIANCE = 1e-30
_SETTLING = 4
# The degrees of freedom that the choice of a test uses up.
_FREEDOM = 2.0
# What was clipped off is given back if it exceeds so many standard errors.
_SURE = 2.5


def largest_usual(values: Floats) -> float:
    """Return the value that only a few exceed: the root of their number."""
    few = min(math.isqrt(len(values)) + 1, len(values))
    return float(np.partition(values, -few)[-few])


def _solve(matrix: Floats, targets: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrix, targets), np.float64)


class LeastSquares:
    """Some rows of the variables, with their weights and a target whose variance is about 1."""

    def __init__(
        self,
        variables: Sequence[Variable],
        sloped: Container[int],
        directions: Sequence[int],
        rows: Indexes,
        target: Floats,
        weights: Floats,
    ) -> None:
        """Only the variables in `sloped` can have slopes, so that no others take up memory."""
        bins = np.empty((len(variables), len(rows)), np.uint8)
        numbers = np.zeros((len(variables) + 1, len(rows)))
        numbers[FLAT] = 1
        for place, variable in enumerate(variables):
            codes = variable.codes.take(rows)
            bins[place] = variable.column.bins.take(codes)
            if variable.bounds and place in sloped:
                numbers[place] = variable.feature.values.take(codes)
        # Whether a value is missing has no direction.
        ways = [way * (v.usual is not None) for way, v in zip(directions, variables, strict=True)]
        self.variables, self.table = variables, Table([v.column for v in variables], bins, ways)
        self._is_monotone = any(ways)
        scales = np.array([*(variable.scale for variable in variables), 1])
        self.design = Design(self.table, numbers, scales, weights)
        self.target = self.clipped = target
        self.is_outlier = np.zeros(len(rows), bool)
        # The effective number of rows.
        self.rows = float(weights.sum())
        # Of the clipped residuals, and of the clipped target.
        self.variance = self.target_variance = 1.0

    def ridges(self, count: int) -> Floats:
        """Return the penalty on each coefficient. The first, the intercept, is free."""
        return np.array([0] + [max(_RIDGE * self.variance, _LEAST_RIDGE)] * (count - 1))

    def normal_matrix(self, terms: Sequence[Term]) -> Floats:
        ids = self.design.ids(terms)
        return self.design.gram(ids, ids) + np.diag(self.ridges(len(terms)))

    def fit(self, start: Iterable[Term]) -> Selection[Term]:
        """Fit the terms, and drop any whose sign a monotone column forbids."""
        design, terms = self.design, list(start)
        ids, matrix, kept = design.ids(terms), self.normal_matrix(terms), list(range(len(terms)))
        targets = design.products(ids, design.weights * self.clipped)
        signs = np.array([sum(self.signs(term)) for term in terms])
        while True:
            coefficients = _solve(matrix[np.ix_(kept, kept)], targets[kept])
            if (signed := coefficients * signs[kept]).min() >= 0:
                break
            del kept[signed.argmin()]
        totals = design.totals(ids[kept], coefficients)
        loss = (design.weights * (self.clipped - totals) ** 2).sum()
        loss += (self.ridges(len(kept)) * coefficients**2).sum()
        return Selection([terms[place] for place in kept], Fit(coefficients, totals, loss / 2))

    def clip(self, now: Selection[Term]) -> Selection[Term]:
        """Pull outliers in toward the fit, and fit again. In the limit, that is Huber's loss."""
        weights, totals = self.design.weights, now.fit.totals
        limit = self._limit(self.target - totals)
        if (np.abs(self.target - totals) > limit).any():
            totals = self._reweighted(now, limit)
        self.is_outlier = np.abs(self.target - totals) > limit
        residuals = (self.target - totals).clip(-limit, limit)
        self.clipped = totals + residuals
        used = len(now.terms) + _FREEDOM * self.table.size(term.tests for term in now.terms)
        freedom = max(self.rows - used, self.rows / 4)
        self.variance = max(float((weights * residuals**2).sum()) / freedom, _LEAST_VARIANCE)
        self.target_variance = max(self._variance(self.clipped), _LEAST_VARIANCE)
        return self.fit(now.terms)

    def _variance(self, values: Floats) -> float:
        weights = self.design.weights
        return float(
            (weights * (values - (weights * values).sum() / self.rows) ** 2).sum() / self.rows
        )

    def _limit(self, residuals: Floats) -> float:
        """Return the size past which a residual is an outlier. Only a few rows can be."""
        usual = largest_usual(np.abs(residuals))
        inside = residuals.clip(-usual, usual)
        spread = math.sqrt(np.average(inside**2, weights=self.design.weights))
        overall = math.sqrt(self._variance(self.target - residuals + inside))
        return max(usual, _CLIP * spread, _TARGET_CLIP * overall, math.sqrt(_LEAST_VARIANCE))

    def _reweighted(self, now: Selection[Term], limit: float) -> Floats:
        """Return the totals after a step of reweighted least squares, which goes far at once."""
        design, residuals = self.design, self.target - now.fit.totals
        ids, far = design.ids(now.terms), np.flatnonzero(np.abs(residuals) > limit)
        values, lost = (
            design.at(ids, far),
            design.weights[far] * (1 - limit / np.abs(residuals[far])),
        )
        matrix = self.normal_matrix(now.terms) - (values * lost) @ values.T
        pulls = design.products(ids, design.weights * residuals.clip(-limit, limit))
        step = _solve(matrix, pulls - self.ridges(len(ids)) * now.fit.coefficients)
        return now.fit.totals + design.totals(ids, step)

    def settle(self, terms: Iterable[Term]) -> Selection[Term]:
        """Return the robust fit of the terms."""
        found = self.fit(terms)
        for _ in range(_SETTLING):
            found = self.clip(found)
        return found

    def unbiased(self, fit: Fit) -> Floats:
        """Return coefficients that are shifted and stretched to make up for the clipping.

        A long tail belongs in the mean, but a few slips of the pen do not. So each correction is
        made only as far as it stands out from its standard error.
        """
        weights, coefficients = self.design.weights, fit.coefficients.copy()
        excess, mean = (
            weights * (self.target - self.clipped),
            np.average(fit.totals, weights=weights),
        )

        def correction(values: Floats) -> float:
            total, doubt = (excess * values).sum(), _SURE**2 * ((excess * values) ** 2).sum()
            trust = 1 - (doubt / total**2) ** 2 if total**2 > doubt else 0
            return float(trust and trust * total / (weights * values**2).sum())

        if len(coefficients) > 1:
            stretch = max(correction(fit.totals - mean), 0)
            coefficients *= 1 + stretch
            coefficients[0] -= stretch * mean
        coefficients[0] += correction(np.ones(len(weights)))
        return coefficients

    def signs(self, term: Term) -> set[int]:
        """Return the signs that monotone columns demand of the coefficient. Two cannot be met."""
        table = self.table
        if not self._is_monotone:
            return set()
        if term.slope == FLAT:
            return table.signs(term.tests)
        own = [test.codes for test in term.tests if test.feature == term.slope]
        edges, codes = self.variables[term.slope].edges, own[0] if own else range(0)
        if not isinstance(codes, range):
            return {-1, 1}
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

"""Ridge logistic regression on sets of rows, by Newton's method."""

from typing import NamedTuple, cast

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.learners.dataset import Bits
from ruleforge.learners.scorecard.bitsets import overlaps, scores, totals
from ruleforge.learners.scorecard.stepwise import Fit

RIDGE = 0.7
_MOST_STEPS, _MOST_HALVINGS = 30, 20
# In nats. A step that promises less is the last.
_TOLERANCE = 0.05


class Response(NamedTuple):
    """For each row, the share of it that is positive, and how many rows of evidence it is."""

    shares: Floats
    weights: Floats

    @property
    def log_odds(self) -> float:
        positive = (self.weights * self.shares).sum()
        return float(np.log(positive / (self.weights * (1 - self.shares)).sum()))

    @property
    def base_loss(self) -> float:
        """The loss of giving every row the overall log-odds."""
        return self.loss(np.full(len(self.shares), self.log_odds))

    def loss(self, log_odds: Floats) -> float:
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return float((self.weights * (softplus - self.shares * log_odds)).sum())

    def derivatives(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """Return each row's gradient and curvature of the log-likelihood."""
        chances = sigmoid(log_odds)
        return self.weights * (self.shares - chances), self.weights * chances * (1 - chances)

    def at_base_rate(self) -> tuple[Floats, Floats]:
        """Return the derivatives where every row has the overall log-odds."""
        return self.derivatives(np.full(len(self.shares), self.log_odds))


def sigmoid(log_odds: Floats) -> Floats:
    return cast(Floats, 1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))


def ridges(count: int) -> Floats:
    """Return the penalty on each coefficient. The first, the intercept, is all but free."""
    return np.array([1e-9] + [RIDGE] * (count - 1))


def regress(sets: Bits, response: Response, start: Floats) -> Fit:
    """Return the penalised maximum-likelihood fit. The first set must hold every row."""
    ridge = ridges(len(sets))

    def at(coefficients: Floats) -> Fit:
        log_odds = scores(sets, coefficients, len(response.shares))
        penalty = float((ridge * coefficients**2).sum()) / 2
        return Fit(coefficients, log_odds, response.loss(log_odds) + penalty)

    fit = at(start)
    for _ in range(_MOST_STEPS):
        gradients, curvatures = response.derivatives(fit.totals)
        slope = totals(sets, gradients) - ridge * fit.coefficients
        step = np.linalg.solve(overlaps(sets, sets, curvatures) + np.diag(ridge), slope)
        tries = (at(fit.coefficients + step / 2**halvings) for halvings in range(_MOST_HALVINGS))
        fit = next((tried for tried in tries if tried.loss <= fit.loss + 1e-9), fit)
        if (slope * step).sum() / 2 < _TOLERANCE:
            break
    return fit

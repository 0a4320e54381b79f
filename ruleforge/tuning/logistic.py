"""Logistic regression with an offset, a Gaussian prior, linear constraints and whole weights."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ruleforge.engine.table.encoding import Floats, Mask

_MOST_STEPS = 60
_MOST_SWEEPS = 2000
# The precision of a prior that only keeps a weight finite.
FLAT = 1e-4
# What breaking a constraint by one unit counts for, against the log loss.
_BREACH = 1e12


class Scale(NamedTuple):
    """The log odds of the positive class, as a line in the points."""

    intercept: float
    slope: float

    def log_odds(self, points: Floats | float) -> Floats:
        return np.asarray(self.intercept + self.slope * np.asarray(points).real)


class Constraints(NamedTuple):
    """Weights must satisfy `matrix @ weights >= least`."""

    matrix: Floats
    least: Floats

    def breach(self, weights: Floats) -> float:
        short = self.least - self.matrix @ weights
        return float(short[short > 1e-7].sum())


def log_losses(log_odds: Floats, positive: Mask) -> Floats:
    losses: Floats = np.logaddexp(0, np.where(positive, -log_odds, log_odds))
    return losses


def probabilities(log_odds: Floats) -> Floats:
    shares: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return shares


@dataclass(frozen=True)
class Regression:
    """The log odds are `offset + design @ weights`. Equal rows are merged and counted."""

    design: Floats
    offset: Floats
    rows: Floats
    positives: Floats
    # The mean and the precision of each weight's prior.
    centre: Floats
    precision: Floats
    constraints: Constraints

    @classmethod
    def of(cls, fires: Mask, offset: Floats, positive: Mask, counts: Floats, unit: float) -> Self:
        """Return the problem, with flat priors, in which a weight adds `unit` where it fires.

        Each row counts as `counts` rows.
        """
        keys = np.hstack([np.packbits(fires, axis=1), offset[:, None].copy().view(np.uint8)])
        whole = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
        _, first, where = np.unique(whole, return_index=True, return_inverse=True)
        rows, positives = (
            np.bincount(where, by).astype(float) for by in (counts, counts * positive)
        )
        zeros = np.zeros(fires.shape[1])
        free = Constraints(np.zeros((0, len(zeros))), np.zeros(0))
        flat = zeros + FLAT * unit**2
        design = fires[first].astype(float) * unit
        return cls(design, offset[first], rows, positives, zeros, flat, free)

    def loss(self, weights: Floats) -> float:
        log_odds = self.offset + self.design @ weights
        return float(self.rows @ np.logaddexp(0, log_odds) - self.positives @ log_odds)

    def penalised(self, weights: Floats) -> float:
        prior = float(self.precision @ (weights - self.centre) ** 2) / 2
        return self.loss(weights) + prior + _BREACH * self.constraints.breach(weights)

    def fit(self, start: Floats) -> Floats:
        """Return the most probable weights, by Newton's method with step halving."""
        weights = start + _projected(np.eye(len(start)), 0 * start, start, self.constraints)
        for _ in range(_MOST_STEPS):
            gradient, hessian = self._derivatives(weights)
            inverse = np.linalg.inv(hessian + np.diag(self.precision)).astype(float)
            step = _projected(inverse, -inverse @ gradient, weights, self.constraints)
            before = self._smooth(weights)
            tries = (weights + step / 2**halvings for halvings in range(40))
            weights = next((new for new in tries if self._smooth(new) <= before), weights)
            if before - self._smooth(weights) < 1e-7:
                break
        return weights

    def degrees_of_freedom(self, weights: Floats) -> float:
        """Return the effective number of parameters, which the prior makes fewer."""
        _, hessian = self._derivatives(weights)
        return float(np.trace(np.linalg.solve(hessian + np.diag(self.precision), hessian)))

    def rounded(self, weights: Floats) -> Floats:
        """Round to whole numbers one at a time, the others making up for each, then descend."""
        _, hessian = self._derivatives(weights)
        inverse, whole = np.linalg.inv(hessian + np.diag(self.precision)), weights.copy()
        # The most freely moving weights, such as the intercept, come last.
        for place in np.argsort(-self.precision, kind="stable"):
            along = inverse[place] / inverse[place, place]
            whole += along * (np.round(whole[place]) - whole[place])
            inverse = inverse - np.outer(along, inverse[place])
        # Plain rounding keeps weights in their order, which constraints may need.
        best = min(np.round(whole), np.round(weights + 1e-6), key=self.penalised)
        steps = np.vstack([np.eye(len(best)), -np.eye(len(best))])
        for _ in range(_MOST_STEPS):
            near = min(best + steps, key=self.penalised)
            if self.penalised(near) > self.penalised(best) - 1e-6:
                break
            best = near
        return best

    def _smooth(self, weights: Floats) -> float:
        return self.loss(weights) + float(self.precision @ (weights - self.centre) ** 2) / 2

    def _derivatives(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the gradient with the prior, and the Hessian without it."""
        shares = probabilities(self.offset + self.design @ weights)
        gradient = self.design.T @ (self.rows * shares - self.positives)
        hessian = (self.design.T * (self.rows * shares * (1 - shares))) @ self.design
        return gradient + self.precision * (weights - self.centre), hessian


def _projected(inverse: Floats, step: Floats, start: Floats, constraints: Constraints) -> Floats:
    """Return the nearest step that meets the constraints, by Hildreth's dual coordinate ascent."""
    matrix, least = constraints
    pushes, duals = matrix @ inverse, np.zeros(len(matrix))
    sizes = (pushes * matrix).sum(axis=1)
    for _ in range(_MOST_SWEEPS):
        before = step
        for k in np.flatnonzero(sizes > 0):
            change = max((least[k] - matrix[k] @ (start + step)) / sizes[k], -duals[k])
            duals[k] += change
            step = step + change * pushes[k]
        if np.abs(step - before).max() < 1e-9:
            break
    return step


def platt_scale(points: Floats, positive: Mask, counts: Floats) -> Scale:
    """Return the line that best turns the points into log odds (Platt scaling)."""
    known = np.isfinite(points)
    values, where = np.unique(points[known].real, return_inverse=True)
    if not len(values):
        return Scale(0.0, 0.0)
    rows, positives = (
        np.bincount(where, by[known]).astype(float) for by in (counts, counts * positive)
    )
    mean, spread = float(points[known].real.mean()), float(points[known].real.std()) or 1.0
    design = np.column_stack([np.ones(len(values)), (values - mean) / spread])
    # The slope's weak prior keeps it finite where the points separate the classes.
    free, prior = Constraints(np.zeros((0, 2)), np.zeros(0)), np.array([FLAT, 0.1])
    problem = Regression(design, 0 * values, rows, positives, np.zeros(2), prior, free)
    level, slope = problem.fit(np.zeros(2)).tolist()
    return Scale(level - slope * mean / spread, slope / spread)


def recentring_gain(log_odds: Floats, positive: Mask, counts: Floats) -> float:
    """Return the log loss that is saved by adding the best constant to the log odds."""
    known = np.isfinite(log_odds)
    always = np.ones((known.sum(), 1), bool)
    problem = Regression.of(always, log_odds[known], positive[known], counts[known], 1.0)
    return problem.loss(problem.centre) - problem.loss(problem.fit(problem.centre))

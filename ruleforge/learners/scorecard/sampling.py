"""Turns weights into rows of evidence, and draws the sample that the search runs on."""

import math
from typing import NamedTuple, cast

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.learners.scorecard.logistic import Response

# The most rows of the rarer class in a sample, and the bounds on those of the other.
_RARE, _LEAST_COMMON, _MOST_COMMON = 12_000, 8_000, 24_000
_COMMON_PER_RARE = 3


class Sample(NamedTuple):
    rows: Indexes
    labels: Response


def misses(positive: Mask, weights: Floats) -> Floats:
    """Return how far each row's label is from the overall rate of positives."""
    negatives, positives = (weights[rows].sum() / weights.sum() for rows in (~positive, positive))
    return cast(Floats, np.where(positive, negatives, positives))


def as_evidence(positive: Mask, weights: Floats, residuals: Floats) -> Response:
    """Scale the weights to the effective sample size, so that a heavy row is not many rows.

    The scale makes the variance of the weighted residuals what unweighted rows would give.
    """
    weighted = weights * residuals
    scale = (weighted * residuals).sum() / (weighted**2).sum()
    return Response(positive.astype(float), weights * scale)


def winsorised(positive: Mask, weights: Floats) -> Floats:
    """Cap the weights that too few rows of a class come near, and keep each class's total.

    Otherwise a heavy row would earn a rule of its own.
    """
    kept = weights.copy()
    for rows in (positive, ~positive):
        own = capped(weights[rows])
        # Beyond this ratio of the classes, a probability would round to 0.
        kept[rows] = own * (max(weights[rows].sum(), 1e-9 * weights.sum()) / own.sum())
    return kept


def capped(weights: Floats) -> Floats:
    """Cap the weights that too few rows come near, which is half the root of the rows."""
    few = math.ceil(math.sqrt(len(weights)) / 2)
    return cast(Floats, np.minimum(weights, 2 * np.partition(weights, -few)[-few]))


def sample(
    positive: Mask, weights: Floats, residuals: Floats, random: np.random.RandomState
) -> Sample:
    """Draw rows, stratified to favour the rarer class, with weights that undo that.

    As in local case-control sampling, a row is likelier if it is heavy or its residual is large.
    """
    rare, common = sorted((np.flatnonzero(positive), np.flatnonzero(~positive)), key=len)
    wanted = max(_COMMON_PER_RARE * len(rare), len(common) // 10, _LEAST_COMMON)
    chances = np.ones(len(weights))
    for rows, most in ((rare, _RARE), (common, min(wanted, _MOST_COMMON))):
        if len(rows) > 1.5 * most:
            sizes = weights[rows] * (residuals[rows] + residuals[rows].mean())
            chances[rows] = np.minimum(sizes * (most / sizes.sum()), 1)
    kept = np.flatnonzero(random.random_sample(len(weights)) < chances)
    return Sample(kept, as_evidence(positive[kept], weights[kept] / chances[kept], residuals[kept]))

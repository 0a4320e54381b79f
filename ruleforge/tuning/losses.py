"""What a decided value loses in each row, where that is not whether it equals the label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from ruleforge.engine.table.encoding import Codebook, Floats, Indexes, Mask
from ruleforge.language.tree import Value
from ruleforge.learners.regression.least_squares import largest_usual
from ruleforge.tuning.logistic import Scale, log_losses

# A residual is an outlier from so many times the size that only a few exceed.
_FAR = 3.0
# The least noise, as a share of the labels' spread. An exact fit would leave none.
_LEAST_NOISE = 1e-7
# In nats, what it costs to leave a row without its prediction.
_STRANDED = 1e6


@dataclass(frozen=True)
class LogLoss:
    """The log loss of a scorecard's points. A row without points loses as if at even odds."""

    positive: Mask
    scale: Scale

    @property
    def classes(self) -> Indexes:
        return self.positive.astype(np.intp)

    def of(self, values: Floats | float, rows: Indexes, _: Codebook) -> Floats:
        return log_losses(np.nan_to_num(self.scale.log_odds(values)), self.positive[rows])


@dataclass(frozen=True)
class OutcomeCosts:
    """A cost for each outcome and label."""

    # The number of each row's label.
    classes: Indexes
    # By outcome, and then by that number.
    costs: Mapping[Value, Floats]
    # For any other outcome, or a missing one.
    otherwise: Floats

    def of(self, values: Floats | float, rows: Indexes, codebook: Codebook) -> Floats:
        classes = self.classes[rows]
        losses = self.otherwise[classes]
        for outcome, costs in self.costs.items():
            np.copyto(losses, costs[classes], where=values == codebook.encode(outcome))
        return losses


@dataclass(frozen=True)
class HuberLoss:
    """The squared error, in nats at a given noise, which past `limit` grows only in proportion."""

    labels: Floats
    # The rows that must keep a prediction. Any other counts as given the mean while it has none.
    predicted: Mask
    variance: float = 1.0
    limit: float = np.inf

    @property
    def classes(self) -> Indexes:
        return (self.labels > np.median(self.labels)).astype(np.intp)

    def scaled_to(self, values: Floats, weights: Floats) -> Self:
        """Return the loss at the noise that these predictions leave in the rows with weight."""
        if not (rows := (weights > 0) & np.isfinite(values)).any():
            return self
        labels, sizes = self.labels[rows], np.abs(self.labels - values)[rows]
        spread = largest_usual(np.abs(labels - np.median(labels))) or float(labels.std()) or 1.0
        limit = max(_FAR * largest_usual(sizes), spread / 4)
        variance = float(np.average(np.minimum(sizes, limit) ** 2, weights=weights[rows]))
        return replace(self, variance=max(variance, (_LEAST_NOISE * spread) ** 2), limit=limit)

    def residuals(self, values: Floats) -> Floats:
        return np.where(np.isfinite(values), self.labels - values, 0.0)

    def curvatures(self, residuals: Floats) -> Floats:
        """Return the rows' weights in iteratively reweighted least squares."""
        return self.limit / np.maximum(np.abs(residuals), self.limit) / self.variance

    def of(self, values: Floats | float, rows: Indexes, _: Codebook) -> Floats:
        known = np.isfinite(values)
        given = np.where(known, np.asarray(values).real, self.labels.mean())
        sizes = np.abs(self.labels[rows] - given)
        inside = np.minimum(sizes, self.limit)
        losses: Floats = inside * (sizes - inside / 2) / self.variance
        return losses + _STRANDED * (self.predicted[rows] & ~known)


Loss: TypeAlias = LogLoss | OutcomeCosts | HuberLoss

"""Groups each column's values into bins, with round numbers between them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Codes, Feature, Test
from ruleforge.learners.scorecard.logistic import Response
from ruleforge.learners.scorecard.screening import telling_values
from ruleforge.learners.thresholds import roundest_cut

Bins: TypeAlias = NDArray[np.uint8]

# With the bin of missing values.
MOST_BINS = 128
# A rare class often sits in a tail, so the quantiles are denser there.
_TAIL = (0.0, 0.04, 0.1, 0.2, 0.4, 0.7)
# The number of equal steps between quantiles, without and with many rows of the rarer class.
_STEPS, _FINE_STEPS, _MANY = 40, 110, 10_000
_FEW_TEXTS = 12


@dataclass(frozen=True)
class Column:
    """A binned feature. Its known values fill `size` bins, and a missing one is in bin `size`."""

    feature: Feature
    # The bin of each of the feature's codes.
    bins: Bins

    @property
    def size(self) -> int:
        return int(self.bins[-1])

    @property
    def ordered(self) -> bool:
        return self.feature.type is not Type.TEXT

    @property
    def listable(self) -> int:
        """The number of bins that a test may list. Texts that say nothing share a last one."""
        return self.size - (self.size < self.feature.size)

    def unbinned(self, test: Test) -> Test:
        """Return the same test in the feature's own codes."""
        if not isinstance(test.codes, range):
            codes = np.flatnonzero(np.isin(self.bins, list(test.codes)))
            return test._replace(codes=frozenset(codes.tolist()))
        start, stop = self.bins.searchsorted([test.codes.start, test.codes.stop]).tolist()
        if self.feature.ordered:
            return test._replace(codes=range(start, stop))
        if stop - start == self.feature.size:
            return Test(test.feature, frozenset(), negated=True)
        return test._replace(codes=frozenset([start]))


class Binner:
    """Bins columns, with so many `steps` between the quantiles of the weighted rows.

    Given a text column's codes and size, `telling` returns those that deserve a bin, best first.
    """

    def __init__(
        self, weights: Floats, steps: int, telling: Callable[[Codes, int], Indexes]
    ) -> None:
        self.weights, self.telling = weights, telling
        tail = np.array(_TAIL) / steps
        self.quantiles = np.concatenate([tail, np.arange(1, steps) / steps, 1 - tail[::-1]])

    @classmethod
    def of_classes(cls, labels: Response) -> Self:
        """Both classes count alike here, so bins are narrow where the rare one lies."""
        classes = labels.shares.astype(np.intp)
        rows = np.bincount(classes)
        steps = _FINE_STEPS if rows.min() >= _MANY else _STEPS
        weights = (1 / rows).take(classes)
        return cls(weights, steps, lambda codes, size: telling_values(codes, size, labels))

    def column(self, feature: Feature, codes: Codes) -> Column:
        """Bin numbers and dates by quantile. Of many texts, only the telling get their own bin."""
        if feature.size <= (len(self.quantiles) if feature.ordered else _FEW_TEXTS):
            return Column(feature, np.arange(feature.size + 1, dtype=np.uint8))
        if feature.ordered:
            counts = np.bincount(codes, self.weights, feature.size + 1)[:-1].astype(float)
            starts = np.zeros(feature.size + 1, np.uint8)
            starts[[*(cut + 1 for cut in self._cuts(feature, counts)), -1]] = 1
            return Column(feature, starts.cumsum(dtype=np.uint8))
        own = self.telling(codes, feature.size)[: MOST_BINS - 2]
        bins = np.full(feature.size + 1, len(own), np.uint8)
        bins[own], bins[-1] = np.arange(len(own)), min(len(own) + 1, feature.size)
        return Column(feature, bins)

    def _cuts(self, feature: Feature, counts: Floats) -> list[int]:
        """Return the last code below the roundest number near each quantile."""
        middles = (self.quantiles[:-1] + self.quantiles[1:]) / 2
        ends = (counts.cumsum() / counts.sum()).searchsorted(middles).tolist()
        cuts = set()
        for low, high in set(pairwise(ends)):
            # A value that fills a whole step, as 0 often does, gets a bin of its own.
            cuts |= {roundest_cut(feature, low, high)} if low < high else {low - 1, low}
        inner = sorted(cuts - {-1, feature.size - 1})
        kept = np.linspace(0, len(inner) - 1, min(len(inner), MOST_BINS - 2)).round()
        return [inner[int(place)] for place in kept]

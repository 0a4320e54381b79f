"""The columns as a regression reads them: never missing, and never outside what training saw."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Codes, Feature
from ruleforge.learners.scorecard.binning import Binner, Column
from ruleforge.learners.scorecard.derived import Formula
from ruleforge.learners.thresholds import threshold

# This share of the rows at each end may be outliers. They are from the first value that is so many
# times as far from the median as the one before it.
_TAIL, _LEAP = 0.01, 2.0
# The engine refuses arithmetic on larger inputs, and the squares of smaller spreads vanish.
_LARGEST, _LEAST_SPREAD = 2.0**53, 1e-100


@dataclass(frozen=True)
class Variable:
    """A binned column. Its feature has the source's name, and the values that are left of it."""

    column: Column
    # Each row's code in that feature.
    codes: Codes
    # What stands in for a missing value. None if the variable only says whether there is one.
    usual: float | str | None = None
    # The ends of the range, if it can have a slope.
    bounds: tuple[float, float] | None = None
    # What it is computed by from other variables, if it is no column of the data.
    formula: Formula | None = None

    @property
    def feature(self) -> Feature:
        return self.column.feature

    @cached_property
    def _counts(self) -> Floats:
        return np.bincount(self.codes, minlength=self.feature.size).astype(float)

    @cached_property
    def scale(self) -> float:
        """The standard deviation, or 1 if it can have no slope."""
        if not self.bounds:
            return 1.0
        values = self.feature.values - np.average(self.feature.values, weights=self._counts)
        return math.sqrt(np.average(values**2, weights=self._counts))

    @cached_property
    def centres(self) -> Floats:
        """The mean value in each bin."""
        bins, counts = self.column.bins[:-1], self._counts + 1e-9
        return np.bincount(bins, counts * self.feature.values) / np.bincount(bins, counts)

    @cached_property
    def edges(self) -> list[float]:
        """By bin, the threshold below it as it will be printed. The first is the lower bound."""
        starts = self.column.bins.searchsorted(np.arange(1, self.column.size)).tolist()
        inner = (float(threshold(self.feature, code - 1, code).value) for code in starts)
        return [float(self.feature.values[0]), *inner]

    def rounded(self, value: float) -> float:
        """Return a value with no more digits than matter beside the spread."""
        return round(float(value), _places(self.scale, self.feature.type)) + 0.0


def variables(feature: Feature, codes: Codes, binner: Binner) -> list[Variable]:
    """Return the feature's values if they vary, and whether it is missing if it ever is."""
    counts = np.bincount(codes, minlength=feature.size + 1)
    found = []
    if feature.size > 1:
        make = _bounded if _has_amounts(feature) else _filled
        found.append(make(feature, codes, counts[:-1], binner))
    if counts[-1]:
        bins = (np.arange(len(counts)) == feature.size).astype(np.uint8)
        found.append(Variable(Column(feature, bins), codes))
    return found


def _has_amounts(feature: Feature) -> bool:
    if feature.type not in (Type.NUMBER, Type.DATE) or feature.values.dtype == object:
        return False
    finite = feature.values[np.isfinite(feature.values)]
    return len(finite) > 2 and np.abs(finite).max() < _LARGEST and np.ptp(finite) > _LEAST_SPREAD


def _filled(feature: Feature, codes: Codes, counts: Indexes, binner: Binner) -> Variable:
    """The usual value is the median, or the commonest text of those that rules treat alike."""
    column = binner.column(feature, codes)
    if feature.ordered:
        usual = int(counts.cumsum().searchsorted(counts.sum() / 2))
        finite = np.flatnonzero(np.abs(feature.values) < math.inf)
        if not len(finite):
            return Variable(column, codes)
        usual = int(finite[np.abs(finite - usual).argmin()])
    else:
        pooled = column.bins[:-1] == column.listable
        usual = int((counts * pooled if pooled.any() else counts).argmax())
    filled = np.where(codes == feature.size, np.int32(usual), codes)
    return Variable(column, filled, feature.values.item(usual))


def _bounded(feature: Feature, codes: Codes, counts: Indexes, binner: Binner) -> Variable:
    """The range is the data's, less far outliers, which would have all the say in a slope."""
    finite = np.isfinite(feature.values)
    values, shares = feature.values[finite], counts[finite].cumsum() / counts[finite].sum()
    first, lower, median, upper, last = values[
        shares.searchsorted([_TAIL, 0.25, 0.5, 0.75, 1 - _TAIL])
    ].tolist()
    near = values
    if first < last:
        below = _reach((median - values[values <= first])[::-1], last - first)
        above = _reach(values[values >= last] - median, last - first)
        near = values[(median - values <= below) & (values - median <= above)]
    spread = upper - lower or float(near[-1] - near[0])
    places = _places(spread, feature.type)
    low, high = _rounded_outward(float(near[0]), float(near[-1]), places)
    usual = min(max(round(median, places) + 0.0, low), high)
    stand_in = usual if counts.sum() < len(codes) else feature.values[0]
    kept, recoded = np.unique(
        np.append(feature.values, stand_in).clip(low, high), return_inverse=True
    )
    feature, codes = replace(feature, values=kept), recoded.astype(np.int32).take(codes)
    return Variable(binner.column(feature, codes), codes, usual, (low, high))


def outer_range(values: Floats) -> tuple[float, float] | None:
    """Return the least and the greatest value, rounded outward. None if they are too long."""
    low, high = float(values.min()), float(values.max())
    ends = _rounded_outward(low, high, _places(high - low, Type.NUMBER) + 3)
    return ends if all(abs(end) < _LARGEST for end in ends) else None


def _rounded_outward(least: float, greatest: float, places: int) -> tuple[float, float]:
    """Rounding must cut off no value, and must not let a divisor or a price reach 0."""
    low, high = round(least, places) + 0.0, round(greatest, places) + 0.0
    low = low if low <= least else round(low - 10.0**-places, places)
    high = high if high >= greatest else round(high + 10.0**-places, places)
    return float(f"{least:.2g}") if low <= 0 < least else low, high


def _reach(distances: Floats, span: float) -> float:
    """Return the last of the ascending distances before a leap. No leap ends within the span."""
    leaps = np.flatnonzero(distances[1:] > np.maximum(_LEAP * distances[:-1], span))
    return float(distances[leaps[0] if len(leaps) else -1])


def _places(spread: float, kind: Type) -> int:
    """Return the decimal places that show two digits of the spread. A date is in whole days."""
    return 0 if kind is Type.DATE else 1 - math.floor(math.log10(spread))

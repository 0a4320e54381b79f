"""The columns as a regression reads them: never missing, and never outside what training saw."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Codes, Feature
from ruleforge.learners.scorecard.binning import Binner, Column
from ruleforge.learners.scorecard.derived import Formula
from ruleforge.learners.thresholds import threshold

# A value is an outlier if it lies beyond the quantile of this share, by so much of the span
# between the two such quantiles.
_TAIL, _REACH = 0.01, 0.5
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
        return _rounded(value, self.scale, self.feature.type)


def variables(feature: Feature, codes: Codes, binner: Binner) -> list[Variable]:
    """Return the feature's values if they vary, and whether it is missing if it ever is."""
    counts = np.bincount(codes, minlength=feature.size + 1)
    found = []
    if feature.size > 1:
        make = _bounded if _has_amounts(feature) else _filled
        found.append(make(feature, codes, counts[:-1], binner))
    if counts[-1]:
        found.append(
            Variable(Column(feature, np.eye(1, len(counts), feature.size, np.uint8)[0]), codes)
        )
    return found


def _has_amounts(feature: Feature) -> bool:
    if feature.type not in (Type.NUMBER, Type.DATE) or feature.values.dtype == object:
        return False
    finite = feature.values[np.isfinite(feature.values)]
    return len(finite) > 2 and np.abs(finite).max() < _LARGEST and np.ptp(finite) > _LEAST_SPREAD


def _filled(feature: Feature, codes: Codes, counts: Floats, binner: Binner) -> Variable:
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


def _bounded(feature: Feature, codes: Codes, counts: Floats, binner: Binner) -> Variable:
    """The range is the data's, less far outliers, which would have all the say in a slope."""
    finite = np.isfinite(feature.values)
    values, shares = feature.values[finite], counts[finite].cumsum() / counts[finite].sum()
    first, lower, median, upper, last = values[
        shares.searchsorted([_TAIL, 0.25, 0.5, 0.75, 1 - _TAIL])
    ].tolist()
    reach = _REACH * (last - first) or math.inf
    near = values[(values >= first - reach) & (values <= last + reach)]
    spread = upper - lower or float(near[-1] - near[0])
    unit = _unit(spread, feature.type)
    low, high = (_rounded(end, spread, feature.type) for end in (near[0], near[-1]))
    # Rounding must cut off no value, and must not let a divisor reach 0.
    low = low if low <= near[0] else _rounded(low - unit, spread, feature.type)
    high = high if high >= near[-1] else _rounded(high + unit, spread, feature.type)
    low = float(f"{near[0]:.2g}") if low <= 0 < near[0] else low
    usual = min(max(_rounded(median, spread, feature.type), low), high)
    stand_in = usual if counts.sum() < len(codes) else feature.values[0]
    kept, places = np.unique(np.append(feature.values, stand_in).clip(low, high), False, True)
    feature, codes = replace(feature, values=kept), places.astype(np.int32).take(codes)
    return Variable(binner.column(feature, codes), codes, usual, (low, high))


def _unit(spread: float, kind: Type) -> float:
    unit = 10.0 ** (math.floor(math.log10(spread)) - 1)
    return max(unit, 1.0) if kind is Type.DATE else unit


def _rounded(value: float, spread: float, kind: Type) -> float:
    return round(float(value), -round(math.log10(_unit(spread, kind)))) + 0.0

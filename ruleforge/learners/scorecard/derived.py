"""Finds the ratios, differences and products of two columns that say more than either does."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, Protocol, cast

import numpy as np

from ruleforge.engine.table.arithmetic import OPERATORS
from ruleforge.engine.table.encoding import Floats
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Codes, Feature, Features
from ruleforge.learners.scorecard.binning import MOST_BINS, Bins
from ruleforge.learners.scorecard.candidates import best_cuts, column_gains
from ruleforge.learners.scorecard.logistic import RIDGE
from ruleforge.learners.scorecard.table import Table

# How many columns are paired, and how many formulas are proposed.
_PAIRED, _PROPOSED = 8, 4
# A column with fewer values is more likely a code or a grade than an amount.
_LEAST_VALUES = 20
# In nats, beyond the gain of cutting either column alone.
_LEAST_GAIN = 8.0
_QUANTILES = np.array([0.005, 0.01, 0.02, *np.linspace(0.04, 0.96, 24), 0.98, 0.99, 0.995])
PLAIN = {"-": np.subtract, "/": np.divide, "*": np.multiply}
_WORDS = {"-": " minus ", "*": " times ", "/": " per "}


class Loss(Protocol):
    """Gives each row's gradient and curvature of the log-likelihood."""

    def derivatives(self, totals: Floats, /) -> tuple[Floats, Floats]: ...

    def at_base_rate(self) -> tuple[Floats, Floats]: ...


class Formula(NamedTuple):
    left: int
    operator: str
    right: int

    def name(self, left: str, right: str) -> str:
        """Return a name made of its operands' names."""
        return "_".join(re.findall(r"[^\W_]+", _WORDS[self.operator].join((left, right))))

    def values(self, features: Features) -> Floats:
        """Return each row's value, exactly as the engine computes it."""
        left, right = (_numbers(features[f], features.codes[f]) for f in (self.left, self.right))
        with np.errstate(all="ignore"):
            return cast(Floats, OPERATORS[self.operator](left, right))


def possible_formulas(features: Features, table: Table, response: Loss) -> list[Formula]:
    """Return the formulas of the columns that say most alone.

    A monotone column is in none, since that would let it act both ways.
    """
    alone = column_gains(table, *response.at_base_rate())
    ranked = np.argsort(-alone, kind="stable").tolist()
    paired = [f for f in ranked if _is_amount(features[f]) and not table.directions[f]][:_PAIRED]
    return list(_formulas(features, sorted(paired)))


def promising_formulas(
    features: Features, table: Table, response: Loss, totals: Floats
) -> list[Formula]:
    """Return the formulas of which one cut best explains what `totals` leave unexplained."""
    formulas = possible_formulas(features, table, response)
    if not formulas:
        return []
    paired = {place for left, _, right in formulas for place in (left, right)}
    numbers = {f: _numbers(features[f], features.codes[f]) for f in paired}
    with np.errstate(all="ignore"):
        bins = np.array([_binned(PLAIN[op](numbers[a], numbers[b])) for a, op, b in formulas])
    sizes, ordered = np.full(len(bins), MOST_BINS - 1), np.ones(len(bins), bool)
    kept: list[Formula] = []
    for _ in range(_PROPOSED):
        gradients, curvatures = response.derivatives(totals)
        alone = column_gains(table, gradients, curvatures)
        gains, cuts = best_cuts(bins, sizes, ordered, gradients, curvatures)
        gains = gains[:, 0] - [max(alone[left], alone[right]) for left, _, right in formulas]
        if gains[best := int(gains.argmax())] < _LEAST_GAIN:
            break
        kept.append(formulas[best])
        sides = bins[best] < cuts[best]
        steps = np.bincount(sides, gradients) / (np.bincount(sides, curvatures) + RIDGE)
        totals = totals + steps.clip(-2, 2).take(sides)
        bins[[{f.left, f.right} == {kept[-1].left, kept[-1].right} for f in formulas]] = 0
    return kept


def _is_amount(feature: Feature) -> bool:
    if feature.type is not Type.NUMBER or feature.size < _LEAST_VALUES:
        return False
    # Beyond this the engine refuses arithmetic that would lose digits.
    return bool(max(-feature.values[0], feature.values[-1]) < 2**53)


def _formulas(features: Features, paired: Sequence[int]) -> Iterator[Formula]:
    """Yield differences of columns of a like size, and ratios and products of those from 0 up."""
    middles = {f: abs(features[f].values[features[f].size // 2]) for f in paired}
    for pair in combinations(paired, 2):
        small, large = sorted(pair, key=middles.__getitem__)
        if middles[large] <= 3 * middles[small]:
            yield Formula(large, "-", small)
        least = features[small].values[0], features[large].values[0]
        if min(least) >= 0:
            yield Formula(pair[0], "*", pair[1])
            # Dividing by 0 would give a missing value.
            if least[1] > 0:
                yield Formula(small, "/", large)
            elif least[0] > 0:
                yield Formula(large, "/", small)


def _numbers(feature: Feature, codes: Codes) -> Floats:
    return np.append(feature.values.astype(float), np.nan).take(codes)


def _binned(values: Floats) -> Bins:
    missing = np.isnan(values)
    some = np.sort(values[~missing][:: max(1, len(values) // 2000)])
    edges = some[(_QUANTILES * len(some)).astype(np.intp)] if len(some) else some
    bins = np.zeros(len(values), np.uint8)
    for edge in edges:  # For so few edges, this is quicker than a binary search.
        bins += values > edge
    bins[missing] = MOST_BINS - 1
    return bins

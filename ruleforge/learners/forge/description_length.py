"""The bits that it takes to write down a list of rules, and then the rows that it gets wrong."""

from dataclasses import dataclass
from functools import cached_property
from math import log2

import numpy as np

from ruleforge.learners.dataset import Dataset
from ruleforge.learners.forge.search import Prices
from ruleforge.learners.model import Model, predict

_TEST_BITS, _RULE_BITS = 3.5, 2.0
# The order of the tests tells little, so the kth is lg k bits cheaper, up to this one.
_CHEAPEST_TEST = 100
# With fewer rows no test could pay, so all prices fall in step.
_FEW_ROWS = 40
# Near the rate of guessing an error costs no bits, and so no first rule would seem to pay.
_HIGHEST_RATE = 1 / 3


@dataclass(frozen=True)
class Measured:
    model: Model
    errors: float
    bits: float


@dataclass(frozen=True)
class Measure:
    data: Dataset
    penalty: float

    def __call__(self, model: Model) -> Measured:
        errors = float(self.data.row_errors(predict(self.data, model, 0)).sum())
        wrong = self._rate(errors)
        each = wrong * log2(self._others / wrong) - (1 - wrong) * log2(1 - wrong)
        rules = sum(map(self._bits.of, model.rules)) - sum(map(_discount, range(_tests(model))))
        return Measured(model, errors, self._rows * each + self._scale * rules)

    def prices(self, found: Measured) -> Prices:
        """The errors that each addition to such a list must save, to pay for its bits."""
        wrong, bits = min(self._rate(found.errors), _HIGHEST_RATE), self._bits
        errors = self._scale * self._unit / log2(self._others * (1 - wrong) / wrong)
        tests = np.maximum(bits.tests - _discount(_tests(found.model)), 1)
        return Prices(tests, bits.values, bits.rule).times(errors)

    def _rate(self, errors: float) -> float:
        """Past the rate of guessing, more errors would take fewer bits."""
        rate = (errors / self._unit + 0.5) / (self._rows + 1)
        return min(rate, self._others / (self._others + 1))

    @cached_property
    def _bits(self) -> Prices:
        """A test costs more the more rows, features and values it was picked with."""
        sizes = np.maximum(self.data.sizes, 2)
        tests = _TEST_BITS + np.log2(self._rows * len(sizes) * (sizes - 1)) / 2
        return Prices(tests, np.log2(sizes), _RULE_BITS)

    @cached_property
    def _scale(self) -> float:
        return self.penalty * min(len(self.data) / _FEW_ROWS, 1)

    @cached_property
    def _unit(self) -> float:
        """The weight that counts as one row. A heavy row is no surer than a light one.

        Costs are left out, or one dear mistake would make all others too cheap to mend.
        """
        weights, costs = self.data.weights, self.data.costs
        own = weights / costs.scale[self.data.labels] if costs else weights
        return float(np.square(own).sum() / own.sum())

    @cached_property
    def _rows(self) -> float:
        return float(self.data.weights.sum()) / self._unit

    @cached_property
    def _others(self) -> float:
        """How many other classes a wrong row may have. A rare class counts for little."""
        weights = self.data.class_weights()
        shares = weights[weights > 0] / weights.sum()
        return max(2 ** -float(shares @ np.log2(shares)) - 1, 1.0)


def _tests(model: Model) -> int:
    return sum(len(rule.tests) for rule in model.rules)


def _discount(earlier: int) -> float:
    return log2(min(earlier + 1, _CHEAPEST_TEST))

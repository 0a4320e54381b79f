"""What a learner gives: rules over codes, before they are written as text."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes
from ruleforge.learners.dataset import Dataset, Test, Tests
from ruleforge.learners.thresholds import round_cut


@dataclass(frozen=True)
class Rule:
    tests: Tests
    label: int
    confidence: float = 1.0


@dataclass(frozen=True)
class Model:
    rules: tuple[Rule, ...]
    default: Rule
    strategy: Literal["first", "vote"] = "first"


def rated(tests: Tests, label: int, class_weights: Floats) -> Rule:
    """A rule with Laplace's estimate of how often it is right, as it will be printed."""
    confidence = (class_weights[label] + 1) / (class_weights.sum() + 2)
    return Rule(tests, label, min(max(round(float(confidence), 3), 0.001), 0.999))


def deciding_rules(data: Dataset, conditions: list[Tests]) -> Indexes:
    """For each row, the first condition that holds; past the last one if none does."""
    deciding = np.full(len(data), len(conditions))
    for place in reversed(range(len(conditions))):
        deciding[data.covered(conditions[place])] = place
    return deciding


def merge_tests(tests: Tests) -> Tests:
    """One test for each feature, in the order in which the features first appear."""
    merged: dict[int, Test] = {}
    for test in tests:
        merged[test.feature] = _both(merged.get(test.feature, test), test)
    return tuple(merged.values())


def _both(a: Test, b: Test) -> Test:
    if isinstance(a.codes, range) and isinstance(b.codes, range):
        start, stop = max(a.codes.start, b.codes.start), min(a.codes.stop, b.codes.stop)
        return Test(a.feature, range(start, stop))
    first, second = frozenset(a.codes), frozenset(b.codes)
    if a.negated == b.negated:
        return Test(a.feature, first | second if a.negated else first & second, a.negated)
    return Test(a.feature, second - first if a.negated else first - second)


def round_bounds(data: Dataset, tests: Tests) -> Tests:
    """Move each bound of merged tests to the roundest place that keeps the rows they cover."""
    rounded = list(tests)
    for place, test in enumerate(tests):
        if isinstance(test.codes, range):
            rows = data.covered((*rounded[:place], *rounded[place + 1 :]))
            start, stop = (
                round_cut(data, test.feature, end - 1, rows) + 1
                for end in (test.codes.start, test.codes.stop)
            )
            rounded[place] = Test(test.feature, range(start, stop))
    return tuple(rounded)

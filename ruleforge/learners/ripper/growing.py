"""Grows one rule by FOIL gain, and prunes it on rows that it has not seen."""

from collections.abc import Iterator
from math import log2

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes, Mask
from ruleforge.learners.dataset import Codes, Dataset, Test, Tests
from ruleforge.learners.kernels import kernel, tally
from ruleforge.learners.options import Options

# Each kind of test is followed by its opposite.
_UP_TO, _ABOVE, _EQUAL, _UNEQUAL, _MISSING, _KNOWN = range(6)


def grow(data: Dataset, tests: Tests, rows: Indexes, options: Options) -> Tests:
    """Add tests until the rule covers no negatives. In `data`, the label 1 is positive."""
    rows = data.covered(tests, rows)
    while len(tests) != options.max_conditions:
        labels = data.labels[rows]
        if labels.all() or not labels.any():
            break
        weights = data.weights[rows]
        feature, kind, code = _best_test(
            data.codes, data.sizes, data.ordered, rows, labels, weights, options.min_cases
        )
        if feature < 0:
            break
        if kind in (_UP_TO, _ABOVE):
            test = data.cut(feature, code, kind == _ABOVE)
        elif kind in (_MISSING, _KNOWN):
            test = data.is_missing(feature) if kind == _MISSING else data.is_known(feature)
        else:
            test = Test(feature, frozenset([code]), kind == _UNEQUAL)
        tests, rows = (*tests, test), data.covered((test,), rows)
    return tests


def prune(data: Dataset, tests: Tests, rows: Indexes) -> Tests:
    """The prefix with the best precision."""
    negative, positive = np.array(list(_prefix_weights(data, tests, rows))).T
    return tests[: int(((positive + 1) / (positive + negative + 2)).argmax())]


def prune_for_accuracy(data: Dataset, tests: Tests, rows: Indexes) -> Tests:
    """The prefix that gets the most of `rows` right, counting the negatives that it leaves."""
    if not len(rows):
        return tests
    negative, positive = np.array(list(_prefix_weights(data, tests, rows))).T
    total = positive[0] + negative[0]
    accuracy = (positive + negative[0] - negative) / total
    accuracy[0] = (positive[0] + 1) / (total + 2)
    return tests[: int(accuracy.argmax())]


def _prefix_weights(data: Dataset, tests: Tests, rows: Indexes) -> Iterator[Floats]:
    yield data.class_weights(rows)
    for test in tests:
        rows = data.covered((test,), rows)
        yield data.class_weights(rows)


@kernel
def _best_test(
    codes: Codes,
    sizes: Indexes,
    ordered: Mask,
    rows: Indexes,
    labels: Codes,
    weights: Floats,
    min_cases: int,
) -> tuple[int, int, int]:
    """The feature, kind and code of the test with the highest gain. The feature -1 is none."""
    before = log2(((weights * labels).sum() + 1) / (weights.sum() + 1))
    best, best_gain = (-1, 0, 0), 1e-9
    for feature in range(len(codes)):
        present, counts = tally(codes[feature], sizes[feature], rows, labels, weights, 2)
        known = len(present) - 1
        all_negative, all_positive = counts[:known, 0].sum(), counts[:known, 1].sum()
        negative = positive = 0.0
        for i in range(known + 1):
            # Of two values, each is the other's opposite.
            code, kind, sides = present[i], _EQUAL, 1 if i < known <= 2 else 2
            if i == known:
                kind, negative, positive = _MISSING, counts[i, 0], counts[i, 1]
                all_negative, all_positive = all_negative + negative, all_positive + positive
            elif ordered[feature]:
                code, kind = (code + present[i + 1] - 1) // 2, _UP_TO
                sides = 2 if i < known - 1 else 0
                negative, positive = negative + counts[i, 0], positive + counts[i, 1]
            else:
                negative, positive = counts[i, 0], counts[i, 1]
            for opposite in range(sides):
                p = all_positive - positive if opposite else positive
                n = all_negative - negative if opposite else negative
                # No test gains more than a pure one, which saves most logarithms.
                if p > min_cases - 1e-9 and -p * before > best_gain:
                    gain = p * (log2((p + 1) / (p + n + 1)) - before)
                    if gain > best_gain:
                        best, best_gain = (feature, kind + opposite, code), gain + 1e-9
    return best

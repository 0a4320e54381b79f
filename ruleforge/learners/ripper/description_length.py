"""The bits that it takes to describe a class's rules and the rows that they get wrong."""

from math import log2

import numpy as np

from ruleforge.learners.dataset import Dataset


def possible_tests(data: Dataset) -> float:
    return float(np.where(data.ordered, 2, 1) @ data.sizes)


def theory_bits(tests: int, possible: float) -> float:
    """Halved, because columns are often redundant."""
    if tests == 0:
        return 0.0
    length = log2(tests) + 2 * log2(log2(tests)) if tests > 1 else 0.0
    return 0.5 * (length + _subset_bits(possible, tests, tests))


def exception_bits(
    covered: float, uncovered: float, false_positive: float, false_negative: float, share: float
) -> float:
    """`share` is the part of the errors that is expected to be false positives."""
    errors = false_positive + false_negative
    if covered > uncovered:
        expected = share * errors, false_negative
    else:
        expected = false_positive, (1 - share) * errors
    return (
        log2(covered + uncovered + 1)
        + _subset_bits(covered, false_positive, expected[0])
        + _subset_bits(uncovered, false_negative, expected[1])
    )


def _subset_bits(total: float, chosen: float, expected: float) -> float:
    if total < 1e-9 or expected < 1e-9:
        return 0.0
    chance = min(expected / total, 1 - 1e-9)
    return -chosen * log2(chance) - (total - chosen) * log2(1 - chance)

"""How mixed the classes are, and the cut of a number line that leaves them least mixed."""

from math import log2

import numpy as np

from ruleforge.engine.table.codes import Floats
from ruleforge.learners.kernels import kernel

# Sums of weights this close count as equal.
SLACK = 1e-9


@kernel
def plogp(weight: float) -> float:
    return weight * log2(weight) if weight > 0 else 0.0


@kernel
def impurity(counts: Floats, gini: bool) -> float:
    """The entropy or Gini index of some class weights, times their sum."""
    total = terms = 0.0
    for count in counts:
        total += count
        terms += count * count if gini else plogp(count)
    if total <= 0:
        return 0.0
    return total - terms / total if gini else plogp(total) - terms


@kernel
def totals(counts: Floats) -> tuple[Floats, Floats]:
    """The sums by line and by class."""
    lines, classes = np.zeros(counts.shape[0]), np.zeros(counts.shape[1])
    for line in range(len(lines)):
        for label in range(len(classes)):
            lines[line] += counts[line, label]
            classes[label] += counts[line, label]
    return lines, classes


@kernel
def best_cut(counts: Floats, least: float, gini: bool) -> tuple[int, float, float, int]:
    """Cut ascending values, given by their class weights, so that each side weighs `least`.

    Gives the last value of the low side (-1 if there is no cut), the impurity removed, the
    weight of the low side, and how many cuts were possible.
    """
    weights, high = totals(counts)
    low, total, before = np.zeros(len(high)), weights.sum(), impurity(high, gini)
    best, best_gain, best_weight, cuts, weight = -1, -1.0, 0.0, 0, 0.0
    for value in range(len(counts) - 1):
        weight += weights[value]
        mixed = 0
        for label in range(len(low)):
            low[label] += counts[value, label]
            high[label] -= counts[value, label]
            mixed += counts[value, label] + counts[value + 1, label] > 0
        if min(weight, total - weight) < least - SLACK:
            continue
        cuts += 1
        # Within a run of one class, the best cut is at an end of the run or of the allowed span.
        if mixed > 1 or cuts == 1 or total - weight - weights[value + 1] < least + SLACK:
            gain = before - impurity(low, gini) - impurity(high, gini)
            if gain > best_gain + SLACK:
                best, best_gain, best_weight = value, gain, weight
    return best, best_gain, best_weight, cuts

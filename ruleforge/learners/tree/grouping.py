"""Groups the values of a category into branches, by merging the two most alike again and again."""

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes
from ruleforge.learners.kernels import kernel
from ruleforge.learners.tree.measures import SLACK, impurity, plogp, totals

# Merging takes cubic time, so it starts from at most this many groups and two for each class.
_MOST_GROUPS = 64
_FREE_BRANCHES = 5


@kernel
def best_groups(
    counts: Floats, missing: float, least: float, most: int, gini: bool, ratio: bool
) -> tuple[Indexes, float, float, int]:
    """Part values, given by their class weights, into at most `most` groups.

    Gives a group's number for each value, the gain and the split information, both times the
    node's weight, and the number of groups, which is 0 if no parting gains anything.
    """
    weights, classes = totals(counts)
    before, whole = impurity(classes, gini), plogp(weights.sum() + missing) - plogp(missing)
    groups, merged = np.arange(len(counts)), counts.copy()
    best, best_score = (groups.copy(), 0.0, 0.0, 0), SLACK
    choices, losses = np.zeros(0), np.zeros((0, 0))
    most = min(most, _MOST_GROUPS + 2 * len(classes))  # More branches would only memorise.
    while True:
        weights = totals(merged)[0]
        gain, information, size, heavy = before, whole, 0, 0
        for group in range(len(merged)):
            gain -= impurity(merged[group], gini)
            information -= plogp(weights[group])
            size += weights[group] > 0
            heavy += weights[group] > least - SLACK
        if size < len(counts) and not gini:
            gain -= choices[size]
        elif size > _FREE_BRANCHES:  # Many branches fit noise, so each pays to name its class.
            gain -= (size - _FREE_BRANCHES) * before / classes.sum()
        score = gain / information if ratio else gain
        enough = heavy >= 2 or (heavy == 1 and size == len(counts) > 2)
        if enough and size <= most and score > best_score - SLACK / 2:
            best, best_score = (groups.copy(), gain, information, size), score
        if size <= 2 or heavy == 0:
            return best
        if not len(choices):
            groups, merged = _alike(counts, weights)
            choices, losses = _partings(len(counts), len(merged)), _losses(merged, gini)
            if len(merged) < size:
                continue
        _merge_closest(merged, groups, losses, weights, least if heavy == 2 else np.inf, gini)


@kernel
def _alike(counts: Floats, weights: Floats) -> tuple[Indexes, Floats]:
    """Join values whose class shares agree, as loosely as it takes to leave few enough groups."""
    values, classes = counts.shape
    most, tolerance = min(values, _MOST_GROUPS + 2 * classes), 0.001
    groups, leaders = np.zeros(values, np.intp), np.zeros(most + 1, np.intp)
    found = value = 0
    while value < values:
        leaders[found], group, label = value, 0, 0
        while label < classes:
            leader = leaders[group]
            gap = counts[value, label] / weights[value] - counts[leader, label] / weights[leader]
            group, label = (group, label + 1) if abs(gap) <= tolerance else (group + 1, 0)
        groups[value], found, value = group, max(found, group + 1), value + 1
        if found > most:
            found, value, tolerance = 0, 0, tolerance * 1.5
    merged = np.zeros((found, classes))
    for value in range(values):
        for label in range(classes):
            merged[groups[value], label] += counts[value, label]
    return groups, merged


@kernel
def _partings(values: int, most: int) -> Floats:
    """The bits that name one parting of the values into 0 to `most` groups (Stirling numbers)."""
    bits = np.full(most + 1, -np.inf)
    bits[1] = 0.0
    for seen in range(2, values + 1):
        for size in range(min(seen, most), 1, -1):
            bits[size] = np.logaddexp2(bits[size - 1], np.log2(size) + bits[size])
    return bits


@kernel
def _losses(merged: Floats, gini: bool) -> Floats:
    losses = np.zeros((len(merged), len(merged)))
    for group in range(len(merged)):
        _set_losses(losses, merged, group, group, gini)
    return losses


@kernel
def _set_losses(losses: Floats, merged: Floats, group: int, others: int, gini: bool) -> None:
    """The gain lost by merging a group with each of the first few. The diagonal is impurity."""
    losses[group, group], both = impurity(merged[group], gini), np.zeros(merged.shape[1])
    for other in range(others):
        if other != group:
            for label in range(len(both)):
                both[label] = merged[group, label] + merged[other, label]
            loss = impurity(both, gini) - losses[group, group] - losses[other, other]
            losses[group, other] = losses[other, group] = loss


@kernel
def _merge_closest(
    merged: Floats, groups: Indexes, losses: Floats, weights: Floats, apart: float, gini: bool
) -> None:
    """Two groups that both weigh `apart` are never merged."""
    kept, gone, smallest = 0, 0, np.inf
    for a in range(len(merged)):
        for b in range(a + 1, len(merged)):
            if 0 < min(weights[a], weights[b]) <= apart - SLACK and losses[a, b] < smallest:
                kept, gone, smallest = a, b, losses[a, b] - SLACK
    for label in range(merged.shape[1]):
        merged[kept, label] += merged[gone, label]
        merged[gone, label] = 0.0
    for value in range(len(groups)):
        if groups[value] == gone:
            groups[value] = kept
    _set_losses(losses, merged, kept, len(merged), gini)

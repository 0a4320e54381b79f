"""Chooses the test at a node."""

from math import log2

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes, Mask
from ruleforge.learners.dataset import Codes, Dataset, Test, Tests
from ruleforge.learners.kernels import kernel, tally
from ruleforge.learners.tree.grouping import best_groups
from ruleforge.learners.tree.measures import best_cut, plogp

_LEAST_GAIN = 1e-4


class Splitter:
    """`least` is the weight that two branches must reach. `floor` rules out tests of low gain."""

    def __init__(self, data: Dataset, criterion: str, least: float, floor: bool = True) -> None:
        self.data, self.least = data, float(least)
        self.gini, self.ratio = criterion == "gini", criterion == "gain_ratio"
        self.floor = floor and self.ratio
        numbers = [f.values if f.ordered else np.zeros(0) for f in data.features]
        self.starts = np.cumsum([0, *map(len, numbers)])
        self.numbers = np.concatenate([np.zeros(0), *numbers])

    def split(self, rows: Indexes, weights: Floats, most: int) -> Tests:
        """A test for each of at most `most` branches, or none if nothing is worth testing."""
        data, labels, classes = self.data, self.data.labels[rows], len(self.data.classes)
        most = most if self.ratio else 2  # Only the ratio makes many branches pay their way.
        settings = (self.least, most, self.gini, self.ratio)
        columns = (data.codes, data.sizes, data.ordered, self.numbers, self.starts)
        scores = _score_features(*columns, rows, labels, weights, classes, *settings)
        feature = self.choose(scores, weights.sum())
        if feature is None:
            return ()
        if data.ordered[feature]:
            return tuple(
                data.cut(feature, int(scores[3, feature]), above) for above in (False, True)
            )
        size = data.features[feature].size
        codes, counts = tally(data.codes[feature], size, rows, labels, weights, classes)
        groups = best_groups(counts[:-1], counts[-1].sum(), *settings)[0]
        return tuple(
            Test(feature, frozenset(codes[:-1][groups == group].tolist()))
            for group in np.unique(groups)
        )

    def choose(self, scores: Floats, weight: float) -> int | None:
        gains, informations, branches = (scores[0] / weight).tolist(), scores[1], scores[2]
        candidates = [feature for feature, gain in enumerate(gains) if gain >= _LEAST_GAIN]
        if candidates and self.floor:
            # A ratio flatters lopsided tests. With much data, only negligible gains are dropped.
            plenty = min(max(len(self.data) / len(self.data.classes) / 500 - 1, 0), 1)
            mean = sum(gains[feature] for feature in candidates) / len(candidates)
            floor = (1 - plenty) * mean + 0.9 * plenty * log2(len(candidates)) / weight
            candidates = [feature for feature in candidates if gains[feature] >= 0.999 * floor]
        merits = {f: gains[f] / informations[f] if self.ratio else gains[f] for f in candidates}
        top = max(merits.values(), default=0.0)
        tied = [feature for feature in candidates if merits[feature] >= 0.999 * top]
        return min(tied, key=lambda f: (branches[f], -round(gains[f], 9)), default=None)


@kernel
def _score_features(
    codes: Codes,
    sizes: Indexes,
    ordered: Mask,
    numbers: Floats,
    starts: Indexes,
    rows: Indexes,
    labels: Codes,
    weights: Floats,
    classes: int,
    least: float,
    most: int,
    gini: bool,
    ratio: bool,
) -> Floats:
    """For each feature's best test: gain and split information times weight, branches, cut."""
    scores, total = np.zeros((4, len(codes))), weights.sum()
    for feature in range(len(codes)):
        present, counts = tally(codes[feature], sizes[feature], rows, labels, weights, classes)
        if len(present) < 3:
            continue
        missing = counts[-1].sum()
        if not ordered[feature]:
            _, gain, information, size = best_groups(counts[:-1], missing, least, most, gini, ratio)
            scores[0, feature], scores[1, feature], scores[2, feature] = gain, information, size
            continue
        side = max(least, min(25.0, 0.1 * (total - missing) / classes))
        place, gain, low, cuts = best_cut(counts[:-1], side, gini)
        if place < 0:
            continue
        if not gini:
            # Naming the cut costs bits, but fewer where it lies in a wide gap.
            values = numbers[starts[feature] :]
            gap = values[present[place + 1]] - values[present[place]]
            gaps = (values[present[-2]] - values[present[0]]) / gap
            gain -= log2(gaps if gaps < cuts else cuts)
        scores[0, feature], scores[2, feature] = gain, 2
        scores[1, feature] = plogp(total) - plogp(missing) - plogp(low)
        scores[1, feature] -= plogp(total - missing - low)
        scores[3, feature] = (present[place] + present[place + 1] - 1) // 2
    return scores

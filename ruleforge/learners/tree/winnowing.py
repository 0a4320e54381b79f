"""Drops the features that a trial tree on half of the rows does not need, or is better without."""

from dataclasses import replace

import numpy as np

from ruleforge.learners.dataset import Dataset
from ruleforge.learners.options import Options
from ruleforge.learners.tree.growing import Grower
from ruleforge.learners.tree.nodes import Node, finish, predict
from ruleforge.learners.tree.pruning import prune
from ruleforge.learners.tree.splits import Splitter


def winnow(data: Dataset, options: Options) -> Dataset:
    by_class = np.argsort(data.labels, kind="stable")
    learning, testing = (data.subset(np.sort(by_class[half::2])) for half in (0, 1))
    tried, pruned = _trial(learning, options)
    if not tried:  # Half of the rows are too few to tell.
        return data
    errors = _errors(testing, pruned)
    tested = {node.tests[0].feature for node in pruned.walk() if node.children}
    harmful = {f for f in tested if _errors(_blank(testing, f), pruned) < errors}
    if harmful:
        rest = [feature for feature in range(len(data.features)) if feature not in harmful]
        if _errors(testing.narrow(rest), _trial(learning.narrow(rest), options)[1]) > errors:
            harmful = set()
    return data.narrow(sorted(tried - harmful))


def _trial(data: Dataset, options: Options) -> tuple[set[int], Node]:
    """The features that the tree tested as it grew, and what pruning left of it."""
    least = data.least_weight(max(options.min_cases / 2, 2))
    grower = Grower(Splitter(data, options.criterion, least, floor=False))
    tree = grower.plant()
    tried = {int(tree.nodes["feature"][place]) for place, below in tree.walk().items() if below}
    prune(grower, tree, options.confidence, regrow=False)
    return tried, finish(tree)


def _blank(data: Dataset, feature: int) -> Dataset:
    codes = data.codes.copy()
    codes[feature] = data.sizes[feature]
    return replace(data, codes=codes)


def _errors(data: Dataset, tree: Node) -> float:
    return round(float(data.row_errors(predict(data, tree)).sum()), 9)

"""Prunes from the leaves up, by a pessimistic estimate of the errors on new data.

Rows go down the tree here as they will go through the printed rules: whole, and down the heaviest
branch where a value is missing. So it is the text's errors that are estimated.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes
from ruleforge.learners.tree.growing import Grower
from ruleforge.learners.tree.measures import SLACK
from ruleforge.learners.tree.nodes import Node, Recursion, heaviest_last, route

# One-sided normal deviates by confidence. C5.0 interpolates in this coarse table.
_CONFIDENCES = (0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1)
_DEVIATES = (4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)
# The simpler tree wins even if it is expected to make this many more errors.
_MARGIN = 0.1


class Pessimist:
    def __init__(self, confidence: float) -> None:
        self.confidence = confidence
        self.deviate = float(np.interp(confidence, _CONFIDENCES, _DEVIATES))

    def extra_errors(self, weight: float, errors: float) -> float:
        """How far the upper confidence limit of a leaf's errors lies above those seen."""
        if weight < SLACK:
            return 0.0
        if errors < SLACK:
            return float(weight * (1 - self.confidence ** (1 / weight)))
        if errors < 1 < weight:
            at_none, at_one = self.extra_errors(weight, 0), self.extra_errors(weight, 1)
            return at_none + errors * (at_one - at_none)
        if errors + 0.5 >= weight:
            return 0.67 * (weight - errors)
        z, e = self.deviate, errors + 0.5
        spread = z * sqrt(e * (1 - e / weight) + z * z / 4)
        return weight * (e + z * z / 2 + spread) / (weight + z * z) - errors


class Pruner:
    def __init__(self, grower: Grower, confidence: float) -> None:
        self.grower, self.data = grower, grower.splitter.data
        self.pessimist = Pessimist(confidence)

    def prune(self, node: Node, rows: Indexes, depth: int, regrow: bool) -> Recursion[Node]:
        """The best of the subtree, a leaf in its place, and its heaviest child raised."""
        leaf = self.leaf(self.data.class_weights(rows))
        if not node.children:
            return leaf
        tests, children = heaviest_last(self.data, node, rows)
        if len(tests) == 1:
            return (yield self.prune(children[0], rows, depth, regrow))  # type: ignore[no-any-return]
        parts = route(self.data, tests, rows)
        for place, part in enumerate(parts):
            children[place] = yield self.prune(children[place], part, depth + 1, regrow)
        kept = Node(leaf.counts, leaf.label, tests, tuple(children), self.estimate(children))
        heavy, raised = self.raisable(kept), np.inf
        if heavy is not None:
            others = np.concatenate(parts[:heavy] + parts[heavy + 1 :])
            raised = (yield self.with_rows(children[heavy], others)).estimate
        if leaf.estimate <= min(kept.estimate, raised) + _MARGIN:
            return leaf
        if heavy is None or raised > kept.estimate + _MARGIN:
            return kept
        child = children[heavy]
        if regrow and child.weight < 0.95 * kept.weight:
            child, _ = yield self.grower.grow(rows, self.data.weights[rows], depth, child.tests)
            regrow = False
        return (yield self.prune(child, rows, depth, regrow))  # type: ignore[no-any-return]

    def leaf(self, counts: Floats) -> Node:
        label, errors = self.data.best_class(counts)
        # It is the number of rows that makes a count uncertain, whatever their errors cost.
        plain = self.data.without_costs(counts)
        weight = float(plain.sum())
        extra = self.pessimist.extra_errors(weight, weight - plain[label])
        return Node(counts, label, estimate=errors + extra * self.data.error_prices[label])

    def estimate(self, children: Sequence[Node]) -> float:
        """Branches that are too light to judge alone are judged together."""
        total = light = errors = 0.0
        for child in children:
            if child.weight < self.grower.splitter.least - SLACK:
                light += child.weight
                errors += self.data.best_class(child.counts)[1]
            else:
                total += child.estimate
        return total + errors + self.pessimist.extra_errors(light, errors)

    def raisable(self, node: Node) -> int | None:
        feature = node.tests[0].feature
        places = [
            place
            for place, child in enumerate(node.children)
            if child.children
            and child.weight >= 0.1 * node.weight
            and not (child.tests[0].feature == feature and self.data.ordered[feature])
        ]
        return max(places, key=lambda place: node.children[place].weight, default=None)

    def with_rows(self, node: Node, rows: Indexes) -> Recursion[Node]:
        """A pruned subtree as it would be if these rows reached it too."""
        if not node.children:
            return self.leaf(node.counts + self.data.class_weights(rows))
        children = []
        for child, part in zip(node.children, route(self.data, node.tests, rows), strict=True):
            children.append((yield self.with_rows(child, part)) if len(part) else child)
        counts = sum((child.counts for child in children[1:]), children[0].counts)
        return Node(counts, node.label, node.tests, tuple(children), self.estimate(children))

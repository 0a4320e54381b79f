"""Grows a tree. A row that lacks the tested value goes down every branch, a share in each."""

import math
from dataclasses import dataclass

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes
from ruleforge.learners.dataset import Tests
from ruleforge.learners.options import Progress
from ruleforge.learners.tree.measures import SLACK
from ruleforge.learners.tree.nodes import Node, Recursion, branch_of
from ruleforge.learners.tree.splits import Splitter


@dataclass(frozen=True)
class Grower:
    splitter: Splitter
    max_depth: float = math.inf
    max_branches: int = 2**31
    # How many leaves a unit of weight may have.
    allowance: float = math.inf

    def grow(
        self,
        rows: Indexes,
        weights: Floats,
        depth: int = 0,
        tests: Tests = (),
        finished: Progress = lambda _: None,
    ) -> Recursion[tuple[Node, float]]:
        """A subtree and its errors. It starts with `tests` if they are given.

        `finished` is told the weight of each leaf.
        """
        data = self.splitter.data
        counts = np.bincount(data.labels[rows], weights, len(data.classes)).astype(float)
        label, errors = data.best_class(counts)
        tests = tests or self.split(rows, weights, counts, depth)
        if not tests:
            finished(counts.sum())
            return Node(counts, label), errors
        branches = branch_of(data, tests, rows)
        known = np.bincount(branches, weights, len(tests) + 1)[:-1]
        lacking = branches == len(tests)
        children, below = [], 0.0
        for place, share in enumerate(known / known.sum()):
            shares = weights * ((branches == place) + lacking * share)
            reach = shares > 0
            child, more = yield self.grow(rows[reach], shares[reach], depth + 1, (), finished)
            children.append(child)
            below += more
        if below >= 0.999 * errors:
            return Node(counts, label), errors
        return Node(counts, label, tests, tuple(children)), below

    def split(self, rows: Indexes, weights: Floats, counts: Floats, depth: int) -> Tests:
        weight = float(counts.sum())
        if depth >= self.max_depth or weight < 2 * self.splitter.least - SLACK:
            return ()
        leaves = round(min(self.allowance * weight, 2**31))
        # However large the node, a few rows of a rare class are still worth a test.
        if leaves < 2 or weight - counts.max() < min(0.001 * weight, self.splitter.least - SLACK):
            return ()
        return self.splitter.split(rows, weights, min(leaves + 1, self.max_branches))

"""A tree, and how rows find their way down it."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes
from ruleforge.learners.dataset import Dataset, Tests

T = TypeVar("T")
# A recursive function that yields its calls, since a tree may be deeper than Python's stack.
Recursion: TypeAlias = Generator[Any, Any, T]


@dataclass(frozen=True, eq=False)
class Node:
    # The weight of each class here, and the class that a leaf here gives.
    counts: Floats
    label: int
    # A test for each child, all on one feature. A row that passes none goes to the last child.
    tests: Tests = ()
    children: tuple["Node", ...] = ()
    # The errors expected on new data, once pruning has worked them out.
    estimate: float = 0.0

    @property
    def weight(self) -> float:
        return float(self.counts.sum())

    def walk(self) -> Iterator["Node"]:
        """Parents first."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.children]


def run(calls: Recursion[T]) -> T:
    stack, result = [calls], None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    return cast(T, result)


def branch_of(data: Dataset, tests: Tests, rows: Indexes) -> Indexes:
    """The test that each row passes, or `len(tests)` if it passes none."""
    feature = tests[0].feature
    if data.ordered[feature]:
        return cast(Indexes, 2 - 2 * data.holds(tests[0], rows) - data.holds(tests[1], rows))
    branches = np.full(data.sizes[feature] + 1, len(tests))
    for place, test in enumerate(tests):
        branches[list(test.codes)] = place
    return cast(Indexes, branches[data.codes[feature][rows]])


def route(data: Dataset, tests: Tests, rows: Indexes) -> list[Indexes]:
    """The rows that go to each child."""
    branches = np.minimum(branch_of(data, tests, rows), len(tests) - 1)
    return [rows[branches == place] for place in range(len(tests))]


def heaviest_last(data: Dataset, node: Node, rows: Indexes) -> tuple[Tests, list[Node]]:
    """The tests and children that some of the rows reach, with the heaviest moved to the end."""
    branches = branch_of(data, node.tests, rows)
    weights = np.bincount(branches, data.weights[rows], len(node.tests) + 1)[:-1]
    heaviest = len(weights) - 1 - int(weights[::-1].argmax())
    order = [*(p for p in np.flatnonzero(weights).tolist() if p != heaviest), heaviest]
    return tuple(node.tests[place] for place in order), [node.children[place] for place in order]


def predict(data: Dataset, tree: Node) -> Indexes:
    labels, pending = np.empty(len(data), np.intp), [(tree, data.rows)]
    while pending:
        node, rows = pending.pop()
        if node.children:
            pending += zip(node.children, route(data, node.tests, rows), strict=True)
        else:
            labels[rows] = node.label
    return labels

"""Each node of the tree proposes its path as a rule, less the tests that do not earn a place."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log2

import numpy as np
from numpy.typing import NDArray

from ruleforge.engine.table.codes import Floats, Indexes
from ruleforge.learners.c50.bits import THEORY_SHARE, condition_bits, information_gain, order_bits
from ruleforge.learners.dataset import Codes, Dataset, Test, Tests
from ruleforge.learners.kernels import kernel
from ruleforge.learners.model import Rule, rated
from ruleforge.learners.options import Progress
from ruleforge.learners.tree.measures import SLACK
from ruleforge.learners.tree.nodes import Node

# A bit for each row.
Bits = NDArray[np.int64]


@dataclass(frozen=True)
class Candidate:
    rule: Rule
    rows: Indexes
    bits: float


def candidates(data: Dataset, tree: Node, most: int | None, progress: Progress) -> list[Candidate]:
    simplifier, paths = _Simplifier(data, most), list(_paths(tree))
    found: dict[tuple[frozenset[Test], int], Candidate] = {}
    for done, (tests, label) in enumerate(paths):
        progress(done / len(paths))
        if candidate := simplifier.simplify(tests, label):
            found.setdefault((frozenset(candidate.rule.tests), label), candidate)
    return list(found.values())


def _paths(tree: Node) -> Iterator[tuple[Tests, int]]:
    """A path keeps only its deepest test of each kind, which implies the others."""

    def kind(test: Test) -> tuple[int, bool]:
        return test.feature, isinstance(test.codes, range) and test.codes.start > 0

    pending: list[tuple[Node, Tests]] = [(tree, ())]
    while pending:
        node, path = pending.pop()
        if path:
            yield path, node.label
        for test, child in zip(node.tests, node.children, strict=True):
            pending.append((child, (*(t for t in path if kind(t) != kind(test)), test)))


class _Simplifier:
    def __init__(self, data: Dataset, most: int | None) -> None:
        self.data, self.most = data, most
        self.totals = data.class_weights()
        self.known: dict[Test, tuple[Bits, float]] = {}
        self.seen: set[tuple[frozenset[Test], int]] = set()

    def simplify(self, tests: Tests, label: int) -> Candidate | None:
        data = self.data
        positive, negative = self.totals[label], data.errors(self.totals)[label]
        while True:
            if (frozenset(tests), label) in self.seen:  # Another path has come this way.
                return None
            self.seen.add((frozenset(tests), label))
            passing, bits = zip(*map(self.measured, tests), strict=True)
            counts = _near_misses(np.array(passing), data.labels, data.weights, len(data.classes))
            counts[:-1] += counts[-1]
            right, wrong = counts[:, label], data.errors(counts)[:, label]
            *without, now = ((wrong + 1) / (right + wrong + 2)).round(9).tolist()
            cost = sum(bits) - order_bits(len(tests))
            pays = THEORY_SHARE * cost <= information_gain(right[-1], wrong[-1], positive, negative)
            too_long = self.most is not None and len(tests) > self.most
            if len(tests) == 1 or (min(without) > now and pays and not too_long):
                break
            weakest = len(tests) - 1 - without[::-1].index(min(without))
            tests = tests[:weakest] + tests[weakest + 1 :]
        lift = (1 - now) * (positive + negative) / positive
        if not pays or lift < 0.95 or counts[-1].sum() < data.least_weight(1) - SLACK:
            return None
        rows = data.covered(tests)
        rule = rated(data, tuple(self.trimmed(test, rows) for test in tests), label, counts[-1])
        return Candidate(rule, rows, cost + log2(len(tests)))

    def measured(self, test: Test) -> tuple[Bits, float]:
        if test not in self.known:
            holds = np.pad(self.data.holds(test, self.data.rows), (0, -len(self.data) % 64))
            passing = np.packbits(holds, bitorder="little").view("<i8")
            self.known[test] = passing, condition_bits(self.data, test)
        return self.known[test]

    def trimmed(self, test: Test, rows: Indexes) -> Test:
        """Without the values that none of the covered rows has."""
        if isinstance(test.codes, range) or len(test.codes) == 1:
            return test
        return Test(test.feature, frozenset(self.data.codes[test.feature][rows].tolist()))


@kernel
def _near_misses(passing: Bits, labels: Codes, weights: Floats, classes: int) -> Floats:
    """The class weights of the rows that fail only one test, by test, then of those that pass."""
    tests = len(passing)
    counts = np.zeros((tests + 1, classes))
    for word in range(passing.shape[1]):
        once = twice = 0
        for test in range(tests):
            twice |= once & ~passing[test, word]
            once |= ~passing[test, word]
        for test in range(tests + 1):
            rows = ~once if test == tests else ~passing[test, word] & ~twice
            while rows:
                lowest = rows & -rows
                row = word * 64 + (np.float64(lowest).view(np.int64) >> 52 & 0x7FF) - 1023
                if row < len(labels):
                    counts[test, labels[row]] += weights[row]
                rows ^= lowest
    return counts

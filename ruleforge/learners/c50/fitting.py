"""From a pruned tree to rules that vote, with a default class."""

from dataclasses import replace

import numpy as np

from ruleforge.learners.c50.candidates import Candidate, candidates
from ruleforge.learners.c50.selection import select
from ruleforge.learners.dataset import Dataset, Test
from ruleforge.learners.model import Model, Rule, merge_tests, rated
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.tree.fitting import build


def fit(data: Dataset, options: Options, progress: Progress) -> Model:
    tree = build(data, options, lambda done: progress(done * 0.6))
    found = candidates(data, tree, options.max_conditions, lambda done: progress(0.6 + done * 0.3))
    errors = sum(data.best_class(leaf.counts)[1] for leaf in tree.leaves())
    chosen = select(data, found, errors, data.least_weight(options.min_cases), options.max_rules)
    chosen.sort(key=lambda c: (c.rule.label, -c.rule.confidence, -len(c.rows)))
    rules = tuple(
        replace(c.rule, tests=tuple(_shortest(data, test) for test in merge_tests(c.rule.tests)))
        for c in chosen
    )
    return Model(rules, _default(data, chosen), "vote", tree)


def _default(data: Dataset, chosen: list[Candidate]) -> Rule:
    """Few rows are left uncovered, so the classes' shares of all rows count as much as they do."""
    uncovered = np.ones(len(data), bool)
    for candidate in chosen:
        uncovered[candidate.rows] = False
    left, totals = data.class_weights(np.flatnonzero(uncovered)), data.class_weights()
    blend = left + 1 + (left.sum() + 2) * totals / totals.sum()
    label = data.best_class(blend)[0]
    rules = [rated(data, (), label, counts) for counts in (left, blend)]
    return max(rules, key=lambda rule: rule.confidence)


def _shortest(data: Dataset, test: Test) -> Test:
    """Name the values that are left out, where they are far fewer."""
    size = data.features[test.feature].size
    if isinstance(test.codes, range) or not size > len(test.codes) > 2 * (size - len(test.codes)):
        return test
    return Test(test.feature, frozenset(range(size)) - test.codes, negated=True)

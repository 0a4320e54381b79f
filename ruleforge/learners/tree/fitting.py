"""Grows and prunes a tree, and reads it out as an ordered list with a rule for each leaf."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ruleforge.engine.table.codes import Indexes
from ruleforge.learners.dataset import Dataset, Test, Tests
from ruleforge.learners.model import Model, Rule, merge_tests, rated
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.thresholds import round_cut
from ruleforge.learners.tree.growing import Grower
from ruleforge.learners.tree.nodes import Node, Recursion, heaviest_last, route, run
from ruleforge.learners.tree.pruning import Pruner
from ruleforge.learners.tree.splits import Splitter
from ruleforge.learners.tree.weakest_links import limit_leaves, prune_globally


def fit(data: Dataset, options: Options, progress: Progress) -> Model:
    # A level adds at most one test to a rule.
    depth = min(filter(None, (options.max_depth, options.max_conditions)), default=None)
    options = replace(options, max_depth=depth)
    tree = build(data, options, progress)
    if options.max_rules is not None and len(tree.leaves()) > options.max_rules + 1:
        tree = limit_leaves(data, build(data, options, progress, 2), options.max_rules + 1)
    *rules, last = _leaf_rules(data, tree)
    return Model(tuple(rules), last, tree=tree)


def build(data: Dataset, options: Options, progress: Progress, max_branches: int = 2**31) -> Node:
    splitter = Splitter(data, options.criterion, data.least_weight(options.min_cases))
    grower = Grower(splitter, options.max_depth or math.inf, max_branches, options.allowance)
    total, done = float(data.weights.sum()), 0.0

    def finished(weight: float) -> None:
        nonlocal done
        done += weight
        progress(done / total)

    tree, _ = run(grower.grow(data.rows, data.weights, finished=finished))
    if options.pruning != "none":
        first_trial = math.isinf(options.allowance)
        tree = run(Pruner(grower, options.confidence).prune(tree, data.rows, 0, first_trial))
    if options.pruning == "global":
        tree = prune_globally(data, tree)
    return run(tidy(data, tree, data.rows))


def tidy(data: Dataset, node: Node, rows: Indexes) -> Recursion[Node]:
    """Join sibling leaves of one class, put the heaviest branch last, and round the cuts."""
    counts = data.class_weights(rows)
    leaf = Node(counts, data.best_class(counts)[0])
    if not node.children:
        return leaf
    tests, children = heaviest_last(data, _join_leaves(data, node), rows)
    for place, part in enumerate(route(data, tests, rows) if len(tests) > 1 else [rows]):
        children[place] = yield tidy(data, children[place], part)
    if len(children) == 1:
        return children[0]
    if all(not child.children and child.label == leaf.label for child in children):
        return leaf
    if isinstance(tests[0].codes, range):
        feature, cut = tests[0].feature, max(next(iter(test.codes)) for test in tests) - 1
        cut = round_cut(data, feature, cut, rows)
        tests = tuple(data.cut(feature, cut, 0 not in test.codes) for test in tests)
    return replace(leaf, tests=tests, children=tuple(children))


def _join_leaves(data: Dataset, node: Node) -> Node:
    feature = node.tests[0].feature
    if data.ordered[feature]:
        return node
    branches: dict[Node | int, tuple[Node, set[int]]] = {}
    for test, child in zip(node.tests, node.children, strict=True):
        _, codes = branches.setdefault(child if child.children else child.label, (child, set()))
        codes.update(test.codes)
    tests = tuple(Test(feature, frozenset(codes)) for _, codes in branches.values())
    return replace(node, tests=tests, children=tuple(child for child, _ in branches.values()))


def _leaf_rules(data: Dataset, tree: Node) -> Iterator[Rule]:
    """The last branch needs no test, and so takes missing and unseen values too."""
    pending: list[tuple[Node, Tests]] = [(tree, ())]
    while pending:
        node, path = pending.pop()
        if node.children:
            paths = [*(merge_tests((*path, test)) for test in node.tests[:-1]), path]
            pending += reversed(list(zip(node.children, paths, strict=True)))
        else:
            yield rated(data, path, node.label, node.counts)

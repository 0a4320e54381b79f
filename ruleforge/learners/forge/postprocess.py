"""Makes a list readable: simple tests, round thresholds and smoothed confidences."""

from dataclasses import replace

import numpy as np

from ruleforge.engine.table.encoding import Indexes
from ruleforge.learners.dataset import Dataset, Features, Test, Tests
from ruleforge.learners.decision_list import decided_weights, drop_idle_rules, label_rules
from ruleforge.learners.forge.search import Prices
from ruleforge.learners.model import (
    Model,
    deciding_rules,
    laplace,
    merge_tests,
    predict,
    round_bounds,
)
from ruleforge.learners.monotone import Monotone, in_order, surest_first

# What rules catch by luck falls to `otherwise` on new rows, so it gets this share of their priors.
_DEFAULT_PRIOR = 0.3


def finish(data: Dataset, model: Model, prices: Prices, monotone: Monotone | None) -> Model:
    model = label_rules(data, _rounded(data, model), model.default.label)
    if monotone is None:
        return _smoothed(data, drop_idle_rules(data, model), prices)
    model = drop_idle_rules(data, surest_first(data, monotone.enforced(data, model)))
    model = _smoothed(data, monotone.enforced(data, model), prices)
    chances = [
        rule.confidence if rule.label == monotone.positive else 1 - rule.confidence
        for rule in (*model.rules, model.default)
    ]
    weights = data.target.without_costs(decided_weights(data, [rule.tests for rule in model.rules]))
    return in_order(model, monotone.positive, np.array(chances), weights.sum(axis=1) + 1, digits=3)


def without_last_exception(data: Dataset, model: Model, most_tests: int | None) -> Model:
    """Fold a one-test rule for the default class into the only rule after it, as the opposite test.

    No single step of the search does that, since either half alone would add many errors.
    """
    if len(model.rules) < 2:
        return model
    *others, exception, last = model.rules
    if len(exception.tests) != 1 or exception.label != model.default.label:
        return model
    feature, codes, negated = exception.tests[0]
    size = data.features[feature].size
    opposite = Test(feature, codes, not negated)
    if isinstance(codes, range):
        opposite = Test(feature, range(codes.start) if codes.start else range(codes.stop, size))
    tests = merge_tests((*last.tests, opposite))
    if size in codes or not opposite.codes or len(tests) > (most_tests or len(tests)):
        return model
    folded = replace(model, rules=(*others, replace(last, tests=tests)))
    # Neither test passes a missing value, and a range has two sides.
    return folded if (predict(data, folded, 0) == predict(data, model, 0)).all() else model


def readable(features: Features, tests: Tests, among: Indexes | None = None) -> Tests:
    """Return one plain test for each feature, with bounds rounded as far as the rows allow."""
    plain = tuple(_plain(features, test) for test in merge_tests(tests))
    return round_bounds(features, plain, among)


def _rounded(data: Dataset, model: Model) -> list[Tests]:
    """Return the conditions, each threshold rounded within the gap between the rows it affects."""
    deciding = deciding_rules(data.features, [rule.tests for rule in model.rules])
    later: Indexes = np.full(len(data), model.default.label)
    loss, labels, conditions = data.loss, data.target.labels, list[Tests]()
    for place, rule in reversed(list(enumerate(model.rules))):
        if not (deciding == place).any():
            continue
        differs = loss[labels, later] != loss[labels, rule.label]
        tests = readable(data.features, rule.tests, np.flatnonzero(differs & (deciding >= place)))
        later[data.features.covered(tests)] = rule.label
        conditions.insert(0, tests)
    return conditions


def _plain(features: Features, test: Test) -> Test:
    """`x = "b"` reads better than `x != "a"`, where it is as short."""
    size = features[test.feature].size
    if test.negated and size <= 2 * len(test.codes):
        return Test(test.feature, frozenset(range(size)) - frozenset(test.codes))
    return test


def _smoothed(data: Dataset, model: Model, prices: Prices) -> Model:
    """Shrink the confidences, since rules that were chosen to fit these rows do worse on others.

    Each rule's price is its pseudocount of right rows and of wrong ones. With costs, the price
    is counted in rows of the costlier kind.
    """
    priors = [prices.of(rule) for rule in model.rules]
    priors.append(_DEFAULT_PRIOR * sum(priors))
    if costs := data.target.costs:
        labels = [rule.label for rule in (*model.rules, model.default)]
        priors = (priors / np.maximum(costs.scale, data.target.error_prices)[labels]).tolist()
    weights = data.target.without_costs(decided_weights(data, [rule.tests for rule in model.rules]))
    *rules, default = (
        replace(rule, confidence=min(rule.confidence, fair)) if rows.any() else rule
        for rule, rows, prior in zip((*model.rules, model.default), weights, priors, strict=True)
        for fair in [laplace(rows[rule.label] + prior, rows.sum() + 2 * prior)]
    )
    return Model(tuple(rules), default)

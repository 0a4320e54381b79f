"""Learns alert rules: estimates each row's chance, searches a sample, and settles on all rows."""

from functools import partial
from math import ceil, sqrt

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.learners.alerts.binning import bin_features
from ruleforge.learners.alerts.growing import Sample
from ruleforge.learners.alerts.search import STIFF, Goal, Search
from ruleforge.learners.dataset import Dataset, Features, Tests
from ruleforge.learners.forge.postprocess import readable
from ruleforge.learners.model import Model, Rule, laplace_rule
from ruleforge.learners.monotone import Monotone, by_precision, in_order
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.scorecard.binning import Binner
from ruleforge.learners.scorecard.logistic import Response, sigmoid
from ruleforge.learners.scorecard.table import Table
from ruleforge.learners.scorecard.teacher import boosted_log_odds

# A row counts as this much of its label, and the rest of its estimated chance.
_LABEL_SHARE = 0.1
# A test must catch this many more positives, plus this share of the best possible catch.
_LEAST_PRICE, _PRICE = 0.2, 0.001
# The standard errors by which the search may have flattered the precision of one test.
_LUCK = 1.5
# A positive counts as at most this many times the positives' mean weight, taken by weight.
_HEAVIEST = 2
# The most tests in all, unless the penalty is below 1.
_MOST_TESTS = 15
_SEARCHES, _STEPS, _SETTLING_STEPS = 3, 400, 60
_HEAT, _COLD, _LOOSE = (1.5, 0.2), (0.01, 0.01), 0.15
_SAMPLE = 8000


def fit(
    data: Dataset, rate: float, monotone: Monotone, options: Options, progress: Progress
) -> Model:
    """Return rules that give the positive class to about `rate` of the rows, the surest first."""
    random = np.random.RandomState(np.random.MT19937(options.seed))
    target, positive = data.target, monotone.positive
    positives = target.labels == positive
    if not data.features:
        return Model((), laplace_rule(target, (), 1 - positive, target.totals))
    binned = bin_features(data.features, min(rate, 1 - rate, target.share(positives)))
    # Within a fixed budget, the same rows are best to flag whatever an error costs.
    weights = target.weights / target.costs.scale[target.labels] if target.costs else target.weights
    worth = _worth(weights, positives)
    soft = _chances(data.features, worth, random)
    soft += _LABEL_SHARE * (worth - soft)
    sizes = np.ones(len(data)) if target.expansion is None else target.expansion
    whole = Sample(binned.features, np.c_[soft, sizes], monotone.signs)
    found = _search(whole, _goal(whole, rate, options), random, progress)
    conditions = [readable(data.features, tuple(map(binned.unbinned, tests))) for tests in found]
    expected = soft * weights[positives].sum() / worth.sum()
    precision, free = partial(_precision, weights, positives, expected), np.ones(len(data), bool)
    decided = by_precision(data.features, conditions, precision, free)
    parts = [*decided.items(), ((), np.flatnonzero(free) if free.any() else data.features.rows)]
    shares, sizes = np.array([(precision(tests, rows), len(rows)) for tests, rows in parts]).T
    model = Model(tuple(Rule(tests, positive) for tests in decided), Rule((), 1 - positive))
    return in_order(model, positive, shares, sizes, digits=4)


def _chances(features: Features, worth: Floats, random: np.random.RandomState) -> Floats:
    """Return each row's expected worth, as the scorecard's boosted trees estimate it."""
    ones = np.ones(len(worth))
    binner, labels = Binner.of_classes(Response(np.ceil(worth), ones)), Response(worth, ones)
    columns = [*map(binner.column, features, features.codes)]
    table = Table.of(columns, features.codes, [0] * len(columns))
    return sigmoid(boosted_log_odds(table, labels, ones * labels.log_odds, random))


def _worth(weights: Floats, positives: Mask) -> Floats:
    """Return what catching each row is worth, from 0 to 1: its weight, if it is positive.

    The heaviest are capped, or one of them would pay for a rule of its own.
    """
    own = weights[positives]
    cap = min(own.max(), _HEAVIEST * (own @ own) / own.sum())
    return np.where(positives, np.minimum(weights / cap, 1), 0)


def _precision(
    weights: Floats, positives: Mask, expected: Floats, tests: Tests, rows: Indexes
) -> float:
    """Estimate the positives' share of the weight, in new rows like those that the tests chose.

    The observed share flatters the tests, and the trees' `expected` positive weight is timid. So
    the latter is brought within Wilson's interval of the former, at Kish's effective sample size.
    """
    own, luck = weights[rows], _LUCK * sqrt(max(len(tests), 1))
    seen, size = min(own @ positives[rows] / own.sum(), 1), own.sum() ** 2 / (own @ own)
    middle = (seen * size + luck**2 / 2) / (size + luck**2)
    reach = luck * sqrt(seen * (1 - seen) * size + luck**2 / 4) / (size + luck**2)
    return float(np.clip(expected[rows].sum() / own.sum(), middle - reach, middle + reach))


def _goal(whole: Sample, rate: float, options: Options) -> Goal:
    budget = max(rate * len(whole.amounts), 1.0)
    values, sizes = whole.amounts[_best_within(whole, budget)].T
    # Rows of a stratified sample differ in size, so that of the last few is averaged.
    catch, margin = float(values.sum()), float(values[-1] / sizes[-len(sizes) // 10 :].mean())
    price = options.penalty * (_LEAST_PRICE + _PRICE * catch)
    tests = ceil(_MOST_TESTS / min(options.penalty, 1))
    limits = options.max_rules or tests, tests, options.max_conditions or tests
    return Goal(budget, catch, margin, price, *limits)


def _best_within(whole: Sample, budget: float) -> Indexes:
    """Return the rows most worth flagging, the best first, as far as they fill the budget."""
    order = np.argsort(-whole.amounts[:, 0], kind="stable")
    return order[: np.searchsorted(whole.amounts[order, 1].cumsum(), round(budget)) + 1]


def _search(
    whole: Sample, goal: Goal, random: np.random.RandomState, progress: Progress
) -> list[Tests]:
    sample, searches = _contenders(whole, goal.budget, random), []
    for done in range(_SEARCHES):
        progress((done + 1) / (_SEARCHES + 2))
        searches.append(search := Search(sample, goal, [], random))
        search.anneal(_STEPS * goal.most_tests // _MOST_TESTS, _HEAT, (_LOOSE, STIFF / 4))
        search.anneal(_SETTLING_STEPS, _COLD, (STIFF / 4, STIFF))
    best = max(searches, key=Search.merit)
    progress((_SEARCHES + 1) / (_SEARCHES + 2))
    last = Search(whole, goal, best.rules, random)
    last.row_price = best.row_price
    last.anneal(_SETTLING_STEPS, _COLD, (STIFF / 2, STIFF))
    return last.rules


def _contenders(whole: Sample, budget: float, random: np.random.RandomState) -> Sample:
    """Return an importance sample, in which the rows most worth flagging are the likeliest."""
    size = len(whole.amounts)
    if size <= _SAMPLE:
        return whole
    order = np.argsort(-whole.amounts[:, 0], kind="stable")
    shares: Floats = 1 / np.maximum(
        np.arange(size), 3 * budget / whole.amounts[_best_within(whole, budget), 1].mean()
    )
    values = whole.amounts[order, 0]
    shares = np.maximum(shares / shares.sum(), 0.3 * values / values.sum())
    shares = np.clip(shares * _SAMPLE, 0.3 * _SAMPLE / size, 1)
    # Systematic sampling down the ranking is steadier than drawing each row by itself.
    drawn = np.diff(np.floor(shares.cumsum() + random.rand()), prepend=0) > 0
    rows = order[drawn]
    amounts = whole.amounts[rows] / shares[drawn, None]
    return Sample(whole.features.take(rows), amounts, whole.sides)

"""The steps from columns and a quantity to terms with short round coefficients."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ruleforge.engine.table.encoding import Indexes
from ruleforge.learners.dataset import Codes
from ruleforge.learners.encoding import Training
from ruleforge.learners.goals import directions
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.regression.search import LeastSquares, Limits, Search
from ruleforge.learners.regression.terms import Design, Term
from ruleforge.learners.regression.variables import Variable, variables
from ruleforge.learners.scorecard.binning import Binner
from ruleforge.learners.scorecard.points import rounded_in_turn
from ruleforge.learners.scorecard.screening import discoveries
from ruleforge.learners.scorecard.table import Table

# In a ruleset, and in a rule, unless the options say otherwise.
MOST_TERMS, MOST_TESTS = 100, 4
# The steps between the quantiles at which a number is cut.
_STEPS = 48
# What rounding a coefficient may lose, as a share of the price of a test.
_ROUNDING = 0.03


@dataclass(frozen=True)
class Regression:
    variables: Sequence[Variable]
    # In the target's units. The tests are of the variables' own codes. The first is the base.
    coefficients: Mapping[Term, float]
    notes: tuple[str, ...]


def fit(training: Training, options: Options, progress: Progress) -> Regression:
    data = training.data
    target, weights = np.array(data.classes, float)[data.target.labels], data.target.weights
    weights = weights * weights.sum() / (weights**2).sum()
    mean = np.average(target, weights=weights)
    scale = math.sqrt(np.average((target - mean) ** 2, weights=weights))
    target = (target - mean) / scale

    def telling(codes: Codes, size: int) -> Indexes:
        sums, rows = (np.bincount(codes, v, size + 1)[:size] for v in (weights * target, weights))
        return discoveries(sums**2 / (2 * rows + 1e-9))

    binner = Binner(weights, _STEPS, telling)
    features = data.features
    own = [
        v for f, c in zip(features, features.codes, strict=True) for v in variables(f, c, binner)
    ]
    ways = directions([v.feature for v in own], options)
    ways = [way * (v.usual is not None) for way, v in zip(ways, own, strict=True)]
    codes = np.array([v.codes for v in own], np.int32).reshape(len(own), len(target))
    table = Table.of([v.column for v in own], codes, ways)
    numbers = np.ones((len(own) + 1, len(target)))
    for place, v in enumerate(own):
        if v.bounds:
            numbers[place] = v.feature.values.take(v.codes)
    design = Design(table, numbers, np.array([*(v.scale for v in own), 1]), weights)
    squares = LeastSquares(design, own, target)
    most = options.max_rules or MOST_TERMS, options.max_conditions or MOST_TESTS
    search = Search(squares, Limits(options.penalty, *most))
    found = search.begin_round(squares.fit([Term()]))
    if own:
        found = search.improve(found)
    ids = design.ids(found.terms)
    units = scale / design.scales[[term.slope for term in found.terms]]
    covariance = np.linalg.inv(design.gram(ids, ids) + np.diag(squares.ridges(len(ids))))
    amounts = found.fit.coefficients * units
    amounts[0] += mean

    def short(place: int, amount: float, variance: float) -> float:
        if amount * search.sign(found.terms[place]) < 0:
            return 0.0
        slack = math.sqrt(2 * _ROUNDING * search.unit_price * max(variance, 0))
        tries = (float(f"{amount:.{digits}g}") for digits in range(1, 16))
        return next((each for each in tries if abs(each - amount) <= slack), amount)

    amounts = rounded_in_turn(amounts, covariance * np.outer(units, units), short)
    pairs = zip(found.terms, amounts.tolist(), strict=True)
    kept = {t._replace(tests=table.unbinned(t.tests)): a for t, a in pairs if a or t == Term()}
    return Regression(own, kept, ())

"""The scale of points, the rounding of log-odds to it, and the choice of a cut-off."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.learners.dataset import Tests
from ruleforge.learners.scorecard.bitsets import overlaps
from ruleforge.learners.scorecard.logistic import Response, ridges
from ruleforge.learners.scorecard.stepwise import Selection
from ruleforge.learners.scorecard.table import Table

Points: TypeAlias = dict[Tests, int]

# So many points double the odds, and at so many the odds are even.
DOUBLING, EVEN = 20, 500
_PER_LOG_ODDS = DOUBLING / math.log(2)
# A cut-off may flag this many times the alert rate.
_OVERSHOOT = 1.1


def whole_points(table: Table, response: Response, selection: Selection[Tests]) -> Points:
    """Return each term's points."""
    sets, points = table.covered(selection.terms), selection.fit.coefficients * _PER_LOG_ODDS
    curvatures = response.derivatives(selection.fit.totals)[1]
    covariance = np.linalg.inv(overlaps(sets, sets, curvatures) + np.diag(ridges(len(sets))))

    def whole(place: int, amount: float, _: float) -> float:
        return round(amount) if amount * sum(table.signs(selection.terms[place])) >= 0 else 0

    points = rounded_in_turn(points, np.asarray(covariance, np.float64), whole)
    points[0] += EVEN
    pairs = zip(selection.terms, points, strict=True)
    return {term: int(amount) for term, amount in pairs if amount or not term}


def rounded_in_turn(
    amounts: Floats, covariance: Floats, rounded: Callable[[int, float, float], float]
) -> Floats:
    """Round from the last amount to the first, with those still to come making up for each.

    `rounded` is given an amount's place, its value and its variance.
    """
    amounts, covariance = amounts.copy(), covariance.copy()
    for place in reversed(range(len(amounts))):
        short = rounded(place, amounts[place], covariance[place, place])
        shifts = covariance[:place, place] / covariance[place, place]
        amounts[:place] += shifts * (short - amounts[place])
        covariance[:place, :place] -= np.outer(shifts, covariance[place, :place])
        amounts[place] = short
    return amounts


def cut_off_for_costs(miss: float, false_alarm: float) -> int:
    """Return the least points at which flagging has no greater expected cost than passing."""
    return math.ceil(EVEN + DOUBLING * math.log2(false_alarm / miss) - 1e-9)


def cut_off_for_rate(totals: Floats, rate: float, expansion: Floats | None = None) -> int:
    """Return the cut-off that flags the share of rows nearest to `rate`, and not much more."""
    least = int(totals.min())
    at = np.bincount((totals - least).astype(np.intp), expansion)
    shares = np.append(at[::-1].cumsum()[::-1] / at.sum(), 0)
    misses = np.where(shares <= rate * _OVERSHOOT, np.abs(shares - rate), np.inf)
    # Of cut-offs that flag the same rows, the middle one is the safest on new rows.
    equal = np.flatnonzero(shares == shares[misses.argmin()])
    return least + int(equal[len(equal) // 2])

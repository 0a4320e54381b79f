"""Refits a scorecard's points by logistic regression, shrunk toward those that are written."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ruleforge.engine.table.encoding import Floats, Mask
from ruleforge.language import tree
from ruleforge.language.spelling import decimal_places
from ruleforge.tuning.edit_evaluator import EditEvaluator
from ruleforge.tuning.logistic import FLAT, Constraints, Regression, Scale, platt_scale
from ruleforge.tuning.patches import Proposal, set_literal
from ruleforge.tuning.scorecards import base_rules, counted_where, literal_points

# The prior's precision in log odds: the written points are taken to be right within about 0.5.
_PRECISION = 4.0
# With this many rows, a rule that is found to be far off is no longer held back.
_ENOUGH_ROWS = 100
# The slope for a card whose points tell no row from another: 20 points double the odds.
_USUAL_SLOPE = float(np.log(2)) / 20
_MOST_PLACES = 6


@dataclass(frozen=True)
class Refit:
    # The new points of every branch, with 0 for a computed result.
    points: Floats
    proposal: Proposal
    # The log loss saved on the fitted rows, and how much of that chance would give.
    gain: float
    chance: float


def written_points(card: tree.Decision) -> Floats:
    points = literal_points(card)
    return np.array([points.get(number, 0.0) for number, _ in enumerate(card.branches())])


def written_places(evaluator: EditEvaluator) -> int:
    """Return the most decimal places that the author gave any points."""
    text, places = evaluator.program.source.text, 0
    for number, points in literal_points(evaluator.node).items():
        start, end = evaluator.table.branches[number].result.span
        digits = re.search(r"\.(\d+)(?![\deE])", text[start:end])
        places = max(places, len(digits[1]) if digits else decimal_places(points))
    return min(places, _MOST_PLACES)


def implied_scale(evaluator: EditEvaluator, positive: Mask, direction: int) -> Scale:
    """Estimate the scale of a card that states none, so that refitting keeps the points' spread.

    Platt's slope would not do: the worse the points, the flatter it is, and the more they swell.
    """
    rows = evaluator.objective.fitting & np.isfinite(evaluator.values)
    points, counts = evaluator.values[rows].real, counted_where(evaluator)[rows]
    fires = np.column_stack([np.ones(len(counts), bool), counts])
    weights = evaluator.objective.weights[rows]
    problem = Regression.of(fires, np.zeros(len(fires)), positive[rows], weights, 1.0)
    problem.precision[1:] = 1.0
    spread = float((fires @ problem.fit(problem.centre)).std())
    slope = spread / points.std() if spread > 1e-6 and points.std() > 1e-9 else _USUAL_SLOPE
    level = Regression.of(fires[:, :1], direction * slope * points, positive[rows], weights, 1.0)
    start = -direction * slope * points.mean(keepdims=True)
    return Scale(float(replace(level, centre=start).fit(start)[0]), float(direction * slope))


def direction_in(evaluator: EditEvaluator, positive: Mask) -> int:
    """Return 1 if the positive rows have more points, -1 if fewer, and 0 if all have the same."""
    rows = evaluator.objective.fitting
    scale = platt_scale(evaluator.values[rows], positive[rows], evaluator.objective.weights[rows])
    return int(np.sign(round(scale.slope, 12)))


def refit(
    evaluator: EditEvaluator,
    positive: Mask,
    scale: Scale,
    stated: bool,
    centres: Mapping[str, float],
    constraints: Constraints,
    only: Collection[str] | None = None,
) -> Refit | None:
    """Return new points for the unlocked rules, or `only` those and the base; None if none fit.

    `centres` has the points to shrink toward, by rule. `constraints` are on every branch's points.
    """
    card, names, old = evaluator.node, evaluator.table.names, written_points(evaluator.node)
    free = [n for n in literal_points(card) if n in evaluator.unlocked]
    base = [n for n in free if names[n] in base_rules(card)][:1]
    free = [
        n for n in free if names[n] not in base_rules(card) and (only is None or names[n] in only)
    ]
    if not (free := free + base):
        return None
    rows = evaluator.objective.fitting & np.isfinite(evaluator.values)
    fires, places = counted_where(evaluator)[rows][:, free], written_places(evaluator)
    offset = scale.log_odds(evaluator.values[rows] - fires @ old[free])
    # The weights are counted in units of the last decimal place, so that they are whole.
    units, unit = 10.0**places, scale.slope / 10**places
    start = old[free] * units
    centre = np.array([centres.get(names[n], old[n]) for n in free]) * units
    matrix = constraints.matrix[:, free]
    least = (constraints.least - constraints.matrix @ old) * units + matrix @ start
    has_level = bool(base) or not stated
    if not (base or stated):  # No text gives the intercept, so it is fitted and not written.
        fires, matrix = (
            np.pad(fires, [(0, 0), (0, 1)], constant_values=True),
            np.pad(matrix, [(0, 0), (0, 1)]),
        )
        start, centre = np.append(start, 0.0), np.append(centre, 0.0)
    problem = Regression.of(fires, offset, positive[rows], evaluator.objective.weights[rows], unit)
    problem = replace(problem, centre=centre, constraints=Constraints(matrix, least))
    weights, evidence = centre, np.minimum(fires.sum(axis=0) / _ENOUGH_ROWS, 1) ** 2
    for _ in range(3):
        # Reweighting gives the prior heavy tails, for the rules with enough rows.
        precision = _PRECISION / (1 + evidence * ((weights - centre) * unit) ** 2)
        precision[-1] = FLAT if has_level else precision[-1]
        problem = replace(problem, precision=precision * unit**2)
        weights = problem.fit(weights)
    whole = problem.rounded(weights)
    if problem.constraints.breach(whole):
        return None
    new = old.copy()
    new[free] = [round(weight / units, places) + 0.0 for weight in whole[: len(free)].tolist()]
    results = (
        (evaluator.table.branches[n].result, float(new[n])) for n in free if new[n] != old[n]
    )
    patches = [
        set_literal(evaluator.program, result, points)
        for result, points in results
        if isinstance(result, tree.Literal)
    ]
    gain = problem.loss(start) - problem.loss(whole)
    return Refit(
        new, Proposal("refit the points", patches), gain, problem.degrees_of_freedom(weights)
    )

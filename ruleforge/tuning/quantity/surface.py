"""How the predictions depend on the coefficients, and least squares on that linearisation."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from ruleforge.engine.table.encoding import Floats, Mask
from ruleforge.engine.table.expressions import Chunk
from ruleforge.learners.scorecard.points import rounded_in_turn
from ruleforge.tuning.edit_evaluator import EditEvaluator, Overrides
from ruleforge.tuning.logistic import Constraints
from ruleforge.tuning.losses import HuberLoss
from ruleforge.tuning.quantity.coefficients import Coefficient, base_of, coefficients
from ruleforge.tuning.scorecards import counted_where

# A derivative is a secant over this share of the coefficient, so that `round` does not hide it.
_STEP = 0.05
# A coefficient is redundant if earlier ones leave less than this share of its effect.
_REDUNDANT = 1e-9
# A coefficient with fewer rows stays as it is.
_LEAST_ROWS = 3
# In nats, what keeping a written coefficient may lose (two standard errors), and what rounding may.
_KEEPING, _ROUNDING = 2.0, 0.2
_MOST_STEPS = 200
_TINY = 1e-9


class Surface:
    """A decision's values on some rows, with their derivatives by each coefficient."""

    def __init__(self, evaluator: EditEvaluator) -> None:
        self.evaluator, self.values = evaluator, evaluator.values.real
        self.coefficients = coefficients(evaluator)
        self.base = base_of(evaluator, self.coefficients)
        self.written = np.array([each.value for each in self.coefficients])

    @cached_property
    def counts(self) -> Mask:
        """By branch and row, where a result is part of the value."""
        evaluator = self.evaluator
        if evaluator.node.strategy.adds:
            return np.ascontiguousarray(counted_where(evaluator).T)
        counts: Mask = evaluator.branches == np.arange(len(evaluator.table.names))[:, None]
        return counts

    @cached_property
    def totals(self) -> Floats:
        """The values before a sum's `min` and `max` apply. The derivatives are of these."""
        evaluator = self.evaluator
        if not evaluator.node.limits:
            return self.values
        results = (np.real(evaluator.chunk.evaluate(b.result)) for b in evaluator.table.branches)
        parts = (np.where(own, result, 0) for own, result in zip(self.counts, results, strict=True))
        return sum(parts, 0 * self.values)

    def derivatives(self, places: Sequence[int]) -> Floats:
        """Return a line for each of these coefficients."""
        lines = [self._derivative(self.coefficients[place], {}, (), {}) for place in places]
        return np.array(lines).reshape(len(places), len(self.values))

    def varied(
        self, overrides: Overrides, owners: Sequence[int | str], places: Sequence[int]
    ) -> tuple[Floats, dict[int, Floats]]:
        """Return the values after an edit and, by index into `places`, the changed lines."""
        evaluator = self.evaluator
        attempt = evaluator.attempt(overrides, owners)
        touched = {*attempt.fired, *(owner for owner in owners if isinstance(owner, int))}
        if any(isinstance(owner, str) for owner in owners):
            touched |= evaluator.unlocked.keys()
        values = self.values + (shift := self._shift(evaluator.chunk, attempt.chunk, touched, {}))
        if evaluator.node.limits:
            values = np.where(
                shift == 0, values, (self.totals + shift).clip(*evaluator.node.limits)
            )
        values[attempt.rows] = attempt.values.real
        counts = {
            n: fired & (self.counts[n] | ~evaluator.fired[n]) for n, fired in attempt.fired.items()
        }
        return values, {
            index: self._derivative(self.coefficients[place], overrides, owners, counts)
            for index, place in enumerate(places)
            if touched.intersection(self.coefficients[place].branches)
        }

    def _derivative(
        self,
        each: Coefficient,
        overrides: Overrides,
        owners: Sequence[int | str],
        counts: Mapping[int, Mask],
    ) -> Floats:
        step, edit = _STEP * abs(each.value) or 1.0, self.evaluator.edited_chunk
        moved = {id(each.literal): each.value + step, **overrides}
        old, new = edit(overrides, owners)[0], edit(moved, [*owners, each.owner])[0]
        return self._shift(old, new, each.branches, counts) / step

    def _shift(
        self, old: Chunk, new: Chunk, branches: Collection[int], counts: Mapping[int, Mask]
    ) -> Floats:
        total = np.zeros(len(self.values))
        for number in branches:
            result = self.evaluator.table.branches[number].result
            change = np.real(new.evaluate(result) - old.evaluate(result))
            total += np.where(
                counts.get(number, self.counts[number]) & np.isfinite(change), change, 0
            )
        return total


class Problem:
    """A Gauss-Newton step for some coefficients, with the rows reweighted for Huber's loss."""

    def __init__(self, surface: Surface, places: Collection[int]) -> None:
        objective = surface.evaluator.objective
        assert isinstance(objective.loss, HuberLoss)
        self.surface, self.loss = surface, objective.loss
        self.residuals = self.loss.residuals(surface.values)
        heard = objective.fitting & ~objective.pinned & np.isfinite(surface.values)
        self.weights = objective.weights * heard * self.loss.curvatures(self.residuals)
        # The base comes first, so that it is never the redundant one, and is rounded last.
        order = sorted(places, key=lambda place: place != surface.base)
        # A row at a limit does not respond. If most are there, they must still pull the rest back.
        is_held = np.isin(surface.values, surface.evaluator.node.limits or ())
        self.responds = ~is_held | (is_held.mean() > 0.5)
        lines = surface.derivatives(order) * self.responds
        rows = ((lines != 0) & heard).sum(axis=1)
        gram = (lines * self.weights) @ lines.T * np.outer(*[rows >= _LEAST_ROWS] * 2)
        kept = _independent(gram)
        self.places, self.lines = [order[index] for index in kept], lines[kept]
        self.gram, self.pulls = (
            gram[np.ix_(kept, kept)],
            self.lines @ (self.weights * self.residuals),
        )
        self.start = surface.written[self.places]

    def gain_of(self, overrides: Overrides, owners: Sequence[int | str]) -> float:
        """Estimate the nats that an edit saves, with these coefficients refitted on both sides."""
        evaluator = self.surface.evaluator
        values, changed = self.surface.varied(overrides, owners, self.places)
        changed = {index: line * self.responds for index, line in changed.items()}
        is_stranded = np.isfinite(self.surface.values) & ~np.isfinite(values)
        if is_stranded.any() or (values != self.surface.values)[evaluator.objective.pinned].any():
            return -math.inf
        residuals = self.loss.residuals(values)
        direct = float(self.weights @ (self.residuals**2 - residuals**2)) / 2
        pulled, gram = self.weights * residuals, self.gram.copy()
        pulls = self.lines @ pulled
        for index, line in changed.items():
            gram[index] = gram[:, index] = self.lines @ (self.weights * line)
            pulls[index] = line @ pulled
        for index, line in changed.items():
            gram[index, [*changed]] = [line @ (self.weights * each) for each in changed.values()]
        return direct + _gain(gram, pulls) - self.gain

    @cached_property
    def gain(self) -> float:
        """The nats that the step would save."""
        return _gain(self.gram, self.pulls)

    def best(self, limits: Constraints) -> tuple[Floats, Floats]:
        """Return the best coefficients, and their covariance where the active limits hold.

        The limits are on the changes. This is an active-set method on the dual, as in NNLS.
        """
        covariance = _inverse(self.gram)
        free, (matrix, least) = covariance @ self.pulls, limits
        sizes = np.sqrt(np.maximum(((matrix @ covariance) * matrix).sum(axis=1), 0))
        matrix, least = (
            matrix[sizes > 0] / sizes[sizes > 0, None],
            least[sizes > 0] / sizes[sizes > 0],
        )
        step, active, duals = free, list[int](), np.empty(0)
        for _ in range(_MOST_STEPS):
            breaches = least - matrix @ step
            if breaches.max(initial=0) <= _TINY or breaches.argmax() in active:
                break
            active, duals = [*active, int(breaches.argmax())], np.append(duals, 0)
            while True:
                own = matrix[active]
                products = own @ covariance @ own.T + _TINY**1.5 * np.eye(len(own))
                aimed = np.linalg.solve(products, least[active] - own @ free)
                if (aimed >= 0).all():
                    break
                shares = np.where(aimed < 0, duals / np.where(aimed < 0, duals - aimed, 1), np.inf)
                duals = np.delete(duals + shares.min() * (aimed - duals), shares.argmin())
                del active[shares.argmin()]
            duals = aimed
            step = free + covariance @ own.T @ duals
        pushes = matrix[active] @ covariance
        held = pushes.T @ np.linalg.pinv(pushes @ matrix[active].T, 1e-10) @ pushes
        return self.start + step, covariance - (1 - _TINY) * held

    def rounded(self, limits: Constraints, written: Floats, care: float = 1.0) -> Floats:
        """Return the best coefficients, each as `written` or else with as few digits as will do."""
        squares = self.lines**2 * self.weights
        noise = (
            squares @ (self.weights * self.residuals**2 / self._row_weights) / squares.sum(axis=1)
        )

        def short(place: int, amount: float, variance: float) -> float:
            error = math.sqrt(2 * max(variance, 0) * max(noise[place], 1)) / care
            if abs(amount - written[place]) <= error * math.sqrt(_KEEPING):
                return float(written[place])
            tries = (0.0, *(float(f"{amount:.{digits}g}") for digits in range(1, 13)))
            slack = error * math.sqrt(_ROUNDING)
            return next((each for each in tries if abs(each - amount) <= slack), tries[-1])

        return rounded_in_turn(*self.best(limits), short)

    @property
    def _row_weights(self) -> Floats:
        return np.maximum(self.surface.evaluator.objective.weights, _TINY)


def _independent(gram: Floats) -> list[int]:
    """Return the places of the lines that are no combination of earlier ones."""
    left, kept = gram.copy(), []
    for place in range(len(gram)):
        if left[place, place] > _REDUNDANT * gram[place, place] > 0:
            kept.append(place)
            left -= np.outer(left[place], left[place] / left[place, place])
    return kept


def _inverse(gram: Floats) -> Floats:
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    scales = np.outer(sizes, sizes)
    return np.asarray(np.linalg.inv(gram / scales + 1e-13 * np.eye(len(gram))) / scales, float)


def _gain(gram: Floats, pulls: Floats) -> float:
    return float(pulls @ _inverse(gram) @ pulls) / 2

"""The errors of a predicted quantity, and the spread of its labels, in bounded memory."""

import math
from typing import Any, Self

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.evaluation.ranking import Z

FIGURES = ("rmse", "mae", "r2")
_MOST_BINS = 50_000
_FRACTION_BITS = 52


class Moments:
    """For each of `size` sets of numbers: its weight, mean, and squares about that mean.

    They merge by the formula of Chan, Golub and LeVeque, which a large offset does not spoil.
    """

    def __init__(self, size: int = 1) -> None:
        self.weight, self.squares, self._origin, self._shift = np.zeros((4, size))

    @property
    def mean(self) -> Floats:
        mean: Floats = self._origin + self._shift
        return mean

    def add(self, numbers: Floats, weights: Floats, sets: Indexes | None = None) -> None:
        sets = np.zeros(len(numbers), np.intp) if sets is None else sets
        part = type(self)(size := len(self.weight))
        part._origin[sets[weights > 0]] = numbers[weights > 0]
        part.weight, numbers = (
            np.bincount(sets, weights, size).astype(float),
            numbers - part._origin[sets],
        )
        part._shift = np.bincount(sets, weights * numbers, size) / _or_one(part.weight)
        part.squares = np.bincount(sets, weights * (numbers - part._shift[sets]) ** 2, size).astype(
            float
        )
        self.merge(part)

    def merge(self, other: Self) -> None:
        self._origin = np.where(self.weight > 0, self._origin, other._origin)
        step = (other._origin - self._origin) + (other._shift - self._shift)
        share = other.weight / _or_one(self.weight + other.weight)
        self.squares = self.squares + other.squares + step * share * step * self.weight
        self._shift, self.weight = self._shift + step * share, self.weight + other.weight

    def squares_about(self, centre: float) -> Floats:
        squares: Floats = self.squares + self.weight * (self.mean - centre) ** 2
        return squares


def _or_one(weights: Floats) -> Floats:
    return np.where(weights > 0, weights, 1.0)


class Deviations:
    """A histogram for the mean distance of numbers from a centre that is known only at the end.

    Numbers share a bin if they differ only in as many last binary digits as it takes to fit. A bin
    keeps its exact mean, so only the one that holds the centre can be off.
    """

    def __init__(self, most: int = _MOST_BINS) -> None:
        self.most, self._dropped, self._waiting = most, 0, 0
        # Each has three lines: a bin's start, its weight, and the weighted distances from there.
        self._parts: list[Floats] = [np.empty((3, 0))]

    def add(self, numbers: Floats, weights: Floats) -> None:
        self._add([np.array([numbers + 0.0, weights, np.zeros(len(numbers))])])

    def merge(self, other: Self) -> None:
        self._dropped = max(self._dropped, other._dropped)
        self._add(other._parts)

    def total_from(self, centre: float) -> float:
        starts, weights, distances = self._compacted()
        return float(np.abs((starts - centre) * weights + distances).sum())

    def _add(self, parts: list[Floats]) -> None:
        self._parts = [*self._parts, *parts]
        self._waiting += sum(part.shape[1] for part in parts)
        if self._waiting > self.most:
            self._compacted()

    def _compacted(self) -> Floats:
        lines = self._binned(np.hstack(self._parts))
        while lines.shape[1] > self.most and self._dropped < _FRACTION_BITS:
            self._dropped += 2
            lines = self._binned(lines)
        self._parts, self._waiting = [lines], 0
        return lines

    def _binned(self, lines: Floats) -> Floats:
        cut = (lines[0].copy().view(np.int64) >> self._dropped << self._dropped).view(np.float64)
        starts, bins = np.unique(cut, return_inverse=True)
        distances = lines[2] + (lines[0] - cut) * lines[1]
        return np.array([starts, np.bincount(bins, lines[1]), np.bincount(bins, distances)])


class Residuals:
    """The sums behind RMSE, MAE and R squared, over the rows that have a prediction."""

    def __init__(self, most: int = _MOST_BINS) -> None:
        # The rows with a prediction, those where it is exact, and those without one.
        self.rows = self.exact = self.unpredicted = 0
        self.has_infinity = False
        # The weighted sums of the errors, of their sizes and of their squares.
        self.sums: Floats = np.zeros(3)
        self.labels, self.deviations = Moments(), Deviations(min(most, _MOST_BINS))

    @np.errstate(all="ignore")
    def add(self, labels: Floats, values: Floats, weights: Floats) -> None:
        self.has_infinity |= bool(np.isinf(labels).any())
        self.unpredicted += int((~np.isfinite(values)).sum())
        known = np.isfinite(values) & np.isfinite(labels)
        labels, errors, weights = labels[known], (values - labels)[known], weights[known]
        self.rows, self.exact = self.rows + len(errors), self.exact + int((errors == 0).sum())
        self.sums = self.sums + np.array([errors, np.abs(errors), errors**2]) @ weights
        self.labels.add(labels, weights)
        self.deviations.add(labels, weights)

    @np.errstate(all="ignore")
    def merge(self, other: Self) -> None:
        self.rows += other.rows
        self.exact += other.exact
        self.unpredicted += other.unpredicted
        self.has_infinity |= other.has_infinity
        self.sums = self.sums + other.sums
        self.labels.merge(other.labels)
        self.deviations.merge(other.deviations)

    @property
    def weight(self) -> float:
        return float(self.labels.weight[0])

    @property
    def mean(self) -> float:
        return float(self.labels.mean[0])

    @property
    def rmse(self) -> float | None:
        return math.sqrt(self.sums[2] / self.weight) if self.weight else None

    @property
    def mae(self) -> float | None:
        return float(self.sums[1] / self.weight) if self.weight else None

    @property
    def r2(self) -> float | None:
        """None if the labels do not vary."""
        spread = self.labels.squares[0]
        return float(1 - self.sums[2] / spread) if spread else None

    def figures(self) -> dict[str, Any]:
        """Return the figures as JSON has them. The baseline always gives the labels' mean."""
        found = {key: getattr(self, key) for key in FIGURES}
        others = dict.fromkeys(("bias", "mean", *(f"baseline_{key}" for key in FIGURES)))
        if weight := self.weight:
            others = {
                "bias": float(self.sums[0] / weight),
                "mean": self.mean,
                "baseline_rmse": math.sqrt(self.labels.squares[0] / weight),
                "baseline_mae": self.deviations.total_from(self.mean) / weight,
                "baseline_r2": None if self.r2 is None else 0.0,
            }
        return found | others | {"unpredicted": self.unpredicted}


class PairedResiduals:
    """The residuals of two versions, on the rows for which both have a prediction."""

    def __init__(self, most: int = _MOST_BINS) -> None:
        self.sides = Residuals(most), Residuals(most)
        # Of the rows' changes in absolute and in squared error, under their squared weights.
        self.steps = Moments(), Moments()

    @np.errstate(all="ignore")
    def add(self, labels: Floats, old: Floats, new: Floats, weights: Floats) -> None:
        both = np.isfinite(old) & np.isfinite(new) & np.isfinite(labels)
        for side, values in zip(self.sides, (old, new), strict=True):
            side.add(labels, np.where(both, values, np.nan), weights)
        before, after = (np.abs(values - labels)[both] for values in (old, new))
        for power, moments in enumerate(self.steps, 1):
            moments.add(after**power - before**power, weights[both] ** 2)

    @np.errstate(all="ignore")
    def merge(self, other: Self) -> None:
        for side, others in zip(self.sides, other.sides, strict=True):
            side.merge(others)
        for moments, more in zip(self.steps, other.steps, strict=True):
            moments.merge(more)

    def reaches(self) -> dict[str, float]:
        """Return half the width of each change's 95% interval."""
        old, new = self.sides
        if not new.weight or new.rows < 2:
            return {}
        changes = (new.sums - old.sums)[1:] / new.weight
        absolute, squared = (
            Z * math.sqrt(moments.squares_about(change)[0]) / new.weight
            for moments, change in zip(self.steps, changes, strict=True)
        )
        return reaches(old, new, absolute, squared)


def reaches(old: Residuals, new: Residuals, absolute: float, squared: float) -> dict[str, float]:
    """Return the reach of each figure, given those of the mean absolute and squared errors."""
    found = {"mae": absolute, "rmse": squared / ((old.rmse or 0) + (new.rmse or 0) or 1)}
    if new.r2 is not None:
        found["r2"] = float(squared * new.weight / new.labels.squares[0])
    return {key: reach for key, reach in found.items() if math.isfinite(reach)}

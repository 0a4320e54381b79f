"""The report's plots of a regression. Rows are counted on a grid, so the page stays small."""

import math
from typing import NamedTuple

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.evaluation.rule_stats import ScoredBatch
from ruleforge.language.spelling import counted

_GRID, _SHADES = 72, 6
# The share of the rows at each end that may be left off an axis, if they would squeeze the rest.
_TAIL = 0.005
Point = tuple[float, float]


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    # Each with its place, as a fraction of the length.
    ticks: list[tuple[float, str]]

    @classmethod
    def of(cls, title: str, values: Floats) -> "Axis":
        """Return an axis from one round number to another, which spans all but far outliers."""
        first, last = np.quantile(values, [_TAIL, 1 - _TAIL], method="nearest")
        reach = 2 * (last - first) or math.inf
        near = values[(values >= first - reach) & (values <= last + reach)]
        low, high = float(near.min()), float(near.max())
        size = max(-low, high)
        span = max(high - low, size * 1e-12, 1e-100) if high > low else size or 1.0
        # Long numbers need more room.
        least = span / (5 if size < 1e7 else 2)
        power = math.floor(math.log10(least))
        step = next(s for n in (1, 2, 5, 10) if (s := n * 10.0**power) >= least)
        start = math.floor(low / step)
        count = max(math.ceil(high / step) - start, 1)
        form = f"z,.{max(-math.floor(math.log10(step)), 0)}f" if 1e-6 < step < 1e12 else "z.3g"
        ticks = [(n / count, f"{(start + n) * step:{form}}") for n in range(count + 1)]
        return cls(title, start * step, (start + count) * step, ticks)

    def share(self, values: Floats) -> Floats:
        return (values - self.low) / (self.high - self.low)

    def from_origin(self) -> "Axis":
        """Return it with short ticks, which count from its start if they would be too long."""
        if max(len(text) for _, text in self.ticks) <= 10:
            return self
        ticks = [(share, f"{share * (self.high - self.low):.4g}") for share, _ in self.ticks]
        return self._replace(title=f"{self.title}, above {self.ticks[0][1]}", ticks=ticks)


class Scatter(NamedTuple):
    name: str
    title: str
    across: Axis
    up: Axis
    # An opacity, and the dots that have it.
    shades: list[tuple[float, list[Point]]]
    # Where the predictions are exact.
    guide: list[Point]
    note: str


class Predictions:
    """Keeps the label, the prediction and the weight of each row that has all three."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []

    def update(self, batch: ScoredBatch) -> None:
        lines = np.array([batch.truth.real, batch.values.real, batch.weights])
        self._parts.append(lines[:, np.isfinite(lines).all(axis=0) & (batch.weights > 0)])

    def scatter(self) -> list[Scatter]:
        actual, predicted, weights = np.hstack(self._parts)
        errors = predicted - actual
        across = Axis.of("actual", np.append(actual, predicted))
        axes = across, across._replace(title="predicted")
        title, diagonal = "Predicted against actual", [(0.0, 0.0), (1.0, 1.0)]
        first = _plot("predicted", title, axes, (actual, predicted), weights, diagonal)
        axes = Axis.of("predicted", predicted), Axis.of("predicted less actual", errors)
        level = float(axes[1].share(np.zeros(1))[0])
        guide = [(0.0, level), (1.0, level)] if 0 <= level <= 1 else []
        title = "Error against predicted"
        return [first, _plot("errors", title, axes, (predicted, errors), weights, guide)]


def _plot(
    name: str,
    title: str,
    axes: tuple[Axis, Axis],
    lines: tuple[Floats, Floats],
    weights: Floats,
    guide: list[Point],
) -> Scatter:
    shares = np.array([axis.share(line) for axis, line in zip(axes, lines, strict=True)])
    across, up = np.rint(shares.clip(0, 1) * _GRID).astype(np.intp)
    totals = np.bincount(across * (_GRID + 1) + up, weights / weights.mean())
    cells = np.flatnonzero(totals)
    depths = np.log(np.maximum(totals[cells], 1))
    levels = np.rint(depths / max(depths.max(), 2) * (_SHADES - 1)).astype(int)
    dots = np.array(np.divmod(cells, _GRID + 1)).T / _GRID
    lightest = 0.45 if len(weights) < 2000 else 0.15
    opacities = np.linspace(lightest, 1, _SHADES).round(2).tolist()
    shades = [(opacities[n], [*map(tuple, dots[levels == n].tolist())]) for n in np.unique(levels)]
    note = "A darker dot stands for more rows. On the dashed line, the prediction is exact."
    if far := int((np.abs(shares - 0.5) > 0.5 + 1e-6).any(axis=0).sum()):
        note += f" The edges hold {counted(far, 'row')} from beyond them."
    return Scatter(name, title, axes[0].from_origin(), axes[1].from_origin(), shades, guide, note)

"""Conflict resolution on a chunk of rows.

A matrix here has a row for each member of a block, and a column for each row of the table.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ruleforge.engine.strategies import TOLERANCE
from ruleforge.engine.table.codes import Floats, Indexes, Mask


@dataclass(frozen=True)
class Candidates:
    """Only those of each row's top priority count as `fired`."""

    fired: Mask
    # Per member. `tests` ranks them, since a count through lets can pass any fixed width.
    weights: Floats
    tests: Indexes
    # The values of the decision in the order that breaks a tied vote, if it declares them.
    declared: Floats
    # Asked for only by the strategies that need these matrices.
    get_values: Callable[[], Floats]
    get_confidences: Callable[[], Floats]

    @cached_property
    def values(self) -> Floats:
        return self.get_values()

    @cached_property
    def scores(self) -> Floats:
        return np.where(self.fired, self.weights[:, None] * self.get_confidences(), 0.0)

    def totals(self, values: Floats) -> Floats:
        """The votes for each of the values, added in file order."""
        return self._by_value(values, self.scores[self.fired])

    def voted(self, values: Floats) -> Mask:
        """Whether each of the values has a candidate, even one that scores 0."""
        return self._by_value(values, None) > 0

    def _by_value(self, values: Floats, amounts: Floats | None) -> Floats:
        order, size = np.argsort(values), self.fired.shape[1]
        places = order[np.searchsorted(values, self.values[self.fired], sorter=order)]
        cells = places * size + np.nonzero(self.fired)[1]
        sums = np.bincount(cells, amounts, len(values) * size)
        return sums.astype(np.float64, copy=False).reshape(len(values), size)


@dataclass(frozen=True)
class Pick:
    """The deciding member of each row. Rows where nothing fired hold nonsense."""

    winner: Indexes
    # Given where they are not just the winner's.
    value: Floats | None = None
    confidence: Floats | None = None
    conflict: Mask | None = None


def _add(matrix: Floats) -> Floats:
    """Add in file order. NumPy's own sum may pair the terms, and so round differently."""
    total = np.zeros(matrix.shape[1])
    for row in matrix:
        total += row
    return total


def _earliest(mask: Mask) -> Indexes:
    # argmax would walk the matrix across its layout, which is many times slower.
    first = np.zeros(mask.shape[1], np.intp)
    for member in reversed(range(len(mask))):
        np.copyto(first, member, where=mask[member])
    return first


def _at_top(merit: Floats, among: Mask, tolerance: float = 0.0) -> Mask:
    top = np.where(among, merit, -np.inf).max(axis=0)
    tied: Mask = among & (merit >= top - tolerance)
    return tied


def take(matrix: np.ndarray, members: Indexes) -> np.ndarray:
    """For each row of the table, the entry of its member."""
    return np.take_along_axis(matrix, members[None, :], axis=0).ravel()


def _first(c: Candidates) -> Pick:
    return Pick(_earliest(c.fired))


def _vote(c: Candidates) -> Pick:
    values = c.declared if len(c.declared) else np.unique(c.values[c.fired])
    if not len(values):
        return _first(c)
    totals = c.totals(values)
    tied = _at_top(totals, c.voted(values), TOLERANCE)
    if len(c.declared):
        chosen = _earliest(tied)
    else:
        places = np.searchsorted(values, c.values).clip(max=len(values) - 1)
        chosen = take(places, _earliest(c.fired & np.take_along_axis(tied, places, axis=0)))
    voters = c.fired & (c.values == values[chosen])
    confidence = take(totals, chosen) / _add(c.fired * c.weights[:, None])
    return Pick(_earliest(_at_top(c.scores, voters, TOLERANCE)), confidence=confidence)


def _any(c: Candidates) -> Pick:
    winner = _earliest(c.fired)
    return Pick(winner, conflict=(c.fired & (c.values != take(c.values, winner))).any(axis=0))


def _extreme(c: Candidates, sign: float) -> Pick:
    missing = c.fired & np.isnan(c.values)
    # With a missing result the top is NaN, which no other result reaches.
    return Pick(_earliest(missing | _at_top(sign * c.values, c.fired)))


STRATEGIES: dict[str, Callable[[Candidates], Pick]] = {
    "first": _first,
    "specific": lambda c: Pick(_earliest(_at_top(c.tests[:, None].astype(float), c.fired))),
    "best": lambda c: Pick(_earliest(_at_top(c.scores, c.fired, TOLERANCE))),
    "vote": _vote,
    "unique": lambda c: replace(_first(c), conflict=c.fired.sum(axis=0) > 1),
    "any": _any,
    "collect": _first,
    "sum": lambda c: replace(_first(c), value=_add(np.where(c.fired, c.values, 0.0))),
    "min": lambda c: _extreme(c, -1.0),
    "max": lambda c: _extreme(c, 1.0),
}

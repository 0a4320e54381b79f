"""Moves each threshold to the least loss if cross-validation agrees."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np

from ruleforge.engine.solver.variables import roundest
from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.language.tree import Value
from ruleforge.tuning.clock import decoded, is_clock, round_times
from ruleforge.tuning.cuts import Cut, movable, neighbours
from ruleforge.tuning.edit_evaluator import CandidateEdit, EditEvaluator, Objective, z_score
from ruleforge.tuning.losses import HuberLoss, LogLoss
from ruleforge.tuning.patches import Proposal
from ruleforge.tuning.recall import balanced, cautious

FOLDS = 5
# The log loss that a rounder threshold is worth: what one fitted number gains by chance.
_ROUNDING = 0.5
# In standard errors, what a move must gain on rows that had no say in it.
_SURE = 1.0


@dataclass(frozen=True)
class _Move:
    cut: Cut
    value: Value
    gain: float
    # Whether cross-validation confirms the gain.
    sure: bool

    @property
    def action(self) -> str:
        return self.cut.action(self.value)

    def attempt(self, evaluator: EditEvaluator) -> CandidateEdit:
        overrides = {id(literal): value for literal, value in self.cut.placed(self.value)}
        return evaluator.attempt(overrides, self.cut.owners)


def move_thresholds(
    evaluator: EditEvaluator,
    new: Collection[str] | None = None,
    held: Collection[int] = (),
    least: float = 0,
) -> Iterator[Proposal]:
    """Yield the confirmed moves. With `new`, only in those rules, and without confirmation.

    `held` has the ids of literals that stay, and a move must gain more than `least`.
    """
    moved: set[int] = set()
    # The clearest move comes first, since a bad threshold misleads those beside it.
    for first in _moves(evaluator, new):
        nodes = [*map(id, first.cut.literals)]
        if not ((first.sure or new) and moved.isdisjoint(nodes) and {*nodes}.isdisjoint(held)):
            continue
        move = _best_move(evaluator, first.cut) if moved else first
        if move and (move.sure or new):
            attempt = move.attempt(evaluator)
            if evaluator.edit_gains(attempt).sum() > least and evaluator.keeps_recall(attempt):
                evaluator.accept(attempt)
                moved.update(nodes)
                yield move.cut.proposal(evaluator.program, move.value)


def doubtful_moves(evaluator: EditEvaluator) -> list[str]:
    """Describe the moves that would fix several rows, but that cross-validation doubts."""
    return [move.action for move in _moves(evaluator, None) if move.gain > 2 and not move.sure]


def sure_moves(evaluator: EditEvaluator) -> Iterator[tuple[str, CandidateEdit]]:
    return ((move.action, move.attempt(evaluator)) for move in _moves(evaluator, None) if move.sure)


def _moves(evaluator: EditEvaluator, new: Collection[str] | None) -> list[_Move]:
    moves = (_best_move(evaluator, cut) for cut in movable(evaluator, new))
    return sorted(filter(None, moves), key=lambda move: -move.gain)


def _best_move(evaluator: EditEvaluator, cut: Cut) -> _Move | None:
    # A row's fate depends only on its side of the threshold, so two attempts price every place.
    low_gain, even_gain = np.zeros((2, len(evaluator.rows)))
    for sign in (1, -1):
        overrides = dict.fromkeys(map(id, cut.literals), sign * math.inf)
        attempt = evaluator.attempt(overrides, cut.owners)
        low_gain[attempt.rows] += sign * evaluator.edit_gains(attempt, cautious)
        even_gain[attempt.rows] += sign * evaluator.edit_gains(attempt, balanced)
    subject = np.broadcast_to(evaluator.chunk.evaluate(cut.subject).real, len(evaluator.rows))
    rows = np.flatnonzero((low_gain != 0) & np.isfinite(subject))
    rows = rows[np.argsort(subject[rows], kind="stable")]
    old, codebook = cut.literals[0].value, evaluator.codebook
    objective, within = evaluator.objective, neighbours(evaluator, cut)
    line = _ThresholdSearch(
        subject[rows], low_gain[rows], codebook.encode(old).real, cut.low_side, within
    )
    best = line.best(np.arange(len(rows)))
    if best is None:
        return None
    # Some fold always loses the outermost row of a class. At the cautious rate, that one row
    # would cast doubt on the plainest move.
    held_out = line.held_out_gains(_folds(objective, rows)) * (even_gain[rows] / low_gain[rows])
    sure = z_score(objective.pooled(held_out, rows)) >= _SURE
    gain = float(line.gains(best).sum())
    whole = float(math.floor(best) if cut.low_side else math.ceil(best))
    if type(old) is date:
        return _Move(cut, decoded(cut.literals[0], whole), gain, sure)
    if any(cut.offsets):
        return _Move(cut, whole, gain, sure)
    # A rounder number is worth one row, but not much of the gain.
    row = (
        _ROUNDING
        if isinstance(objective.loss, LogLoss | HuberLoss)
        else np.abs(line.low_gain).min()
    )
    enough = gain - min(float(row), gain / 10)
    rounded: Iterator[float] = (float(f"{best:.{digits}g}") for digits in range(1, 18))
    if is_clock(old):
        rounded = round_times(cut.literals[0], best)
    allowed = (n for n in rounded if within[0] < n < within[1] and line.gains(n).sum() >= enough)
    if (place := next(allowed, None)) is None:
        return None
    return _Move(cut, decoded(cut.literals[0], place) if is_clock(old) else place, gain, sure)


def _folds(objective: Objective, rows: Indexes) -> list[tuple[Mask, Mask]]:
    """Return which of the rows each fold learns from, and is scored on. All heed pinned rows."""
    pinned = objective.pinned[rows]
    if objective.folds:
        return [(fold.train[rows] | pinned, fold.test[rows] & ~pinned) for fold in objective.folds]
    folds = np.random.RandomState(np.random.MT19937(objective.seed)).permutation(len(rows)) % FOLDS
    folds[pinned] = -1
    return [(folds != fold, folds == fold) for fold in range(FOLDS)]


@dataclass(frozen=True)
class _ThresholdSearch:
    """Rows in order of their subject, each with what it gains on the low side of the threshold."""

    x: Floats
    low_gain: Floats
    old: float
    low_side: bool
    # The threshold stays strictly between these.
    within: tuple[float, float]

    def gains(self, threshold: float) -> Floats:
        below = np.less_equal if self.low_side else np.less
        gains: Floats = self.low_gain * (below(self.x, threshold) * 1.0 - below(self.x, self.old))
        return gains

    def best(self, rows: Indexes) -> float | None:
        """Return the best threshold between two rows, if any gains. Ties go to the nearest."""
        x, totals = self.x[rows], np.cumsum(self.low_gain[rows])
        places = np.flatnonzero(
            (x[:-1] < x[1:]) & (x[:-1] > self.within[0]) & (x[1:] < self.within[1])
        )
        if not len(places):
            return None
        places = places[totals[places] >= totals[places].max() - 1e-9]
        place = places[np.abs(x[places] - self.old).argmin()]
        low, high = float(x[place]), float(x[place + 1])
        # Whole numbers keep a whole threshold.
        whole = high - low == 1 and low.is_integer()
        threshold = (low if self.low_side else high) if whole else roundest(low, high)
        return threshold if self.gains(threshold)[rows].sum() > 1e-9 else None

    def held_out_gains(self, folds: list[tuple[Mask, Mask]]) -> Floats:
        """Return each row's out-of-fold gain, from the threshold that the other folds choose."""
        gains = np.zeros(len(self.x))
        for train, test in folds:
            if (threshold := self.best(np.flatnonzero(train))) is not None:
                np.copyto(gains, self.gains(threshold), where=test)
        return gains

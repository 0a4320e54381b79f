"""Lists the single edits that change which rows are flagged, with what each would catch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property
from typing import Any

import numpy as np

from ruleforge.engine.solver.variables import roundest
from ruleforge.engine.table.encoding import Floats, Indexes, Mask, is_whole
from ruleforge.language.tree import Value
from ruleforge.tuning import pruning
from ruleforge.tuning.clock import decoded, is_clock, round_times
from ruleforge.tuning.cuts import Cut, neighbours
from ruleforge.tuning.edit_evaluator import CandidateEdit, EditEvaluator
from ruleforge.tuning.patches import Proposal

# As shares of the budget: how far off counts as reached, and how far over is too far.
_NEAR, _TOO_FAR = 0.05, 0.1
# The share of the budget by which a rounder threshold may miss the best one.
_ROUNDING = 0.01
# The shares of the budget that a swap may free.
_SWAPS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 0)


@dataclass(frozen=True)
class Budget:
    """About `rate` of the rows are to get one of the outcomes in `flags`."""

    rate: float
    flags: tuple[Value, ...]
    positive: Mask
    # What each row counts for.
    weights: Floats

    @property
    def rows(self) -> float:
        return self.rate * self.total

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    def count(self, rows: Mask) -> float:
        return float(self.weights[rows].sum())

    def flagged(self, evaluator: EditEvaluator, values: Floats | None = None) -> Mask:
        codes = evaluator.codebook.encode_all(self.flags)
        return np.isin(evaluator.values if values is None else values, codes)

    def regrades(self, evaluator: EditEvaluator, attempt: CandidateEdit) -> bool:
        """Whether an edit swaps one flag for another, which the rate gives no reason for."""
        old, new = evaluator.values[attempt.rows], attempt.values
        return bool(
            (self.flagged(evaluator, old) & self.flagged(evaluator, new) & (old != new)).any()
        )

    def distance(self, flagged: Any) -> Any:
        """Return how far a count of rows is off. Over is worse than under; none is far worse."""
        over = flagged - self.rows
        too_far = (over > max(_TOO_FAR * self.rows, 1)) * self.rows / 4
        return np.where(
            flagged > 0,
            np.maximum(-over, 1.5 * over) + too_far,
            self.rows + 0.75 * self.total,
        )

    def is_met(self, flagged: Any) -> Any:
        return (np.abs(flagged - self.rows) <= max(_NEAR * self.rows, 1)) & (flagged > 0)


@dataclass(frozen=True)
class Moves:
    """Edits of which one can be made: the places of a threshold in order, or a single drop."""

    # Tells these moves from others, in this text and in later ones.
    key: object
    # By move, the change in the rows flagged, in those that are fitted, and in their positives.
    flagged: Floats
    fitted: Floats
    caught: Floats
    proposal: Callable[[int], Proposal]
    # Where each move puts the threshold, and where it is now. A drop has none.
    places: Floats | None = None
    now: float = 0.0


def _tallies(evaluator: EditEvaluator, budget: Budget, attempt: CandidateEdit) -> Floats:
    """Return four lines with a number for each row: the changes of `Moves`, and if it is pinned."""
    rows, objective = attempt.rows, evaluator.objective
    lines = np.zeros((4, len(evaluator.rows)))
    before, after = (budget.flagged(evaluator, v) for v in (evaluator.values[rows], attempt.values))
    lines[0, rows] = (after * 1.0 - before) * budget.weights[rows]
    lines[1] = lines[0] * objective.fitting
    lines[2] = lines[1] * budget.positive
    lines[3, rows] = objective.pinned[rows] & (attempt.values != evaluator.values[rows])
    return lines


def drop_moves(evaluator: EditEvaluator, budget: Budget) -> Iterator[Moves]:
    for proposal, attempt in pruning.drops(evaluator):
        flagged, fitted, caught, pinned = _tallies(evaluator, budget, attempt).sum(axis=1)[:, None]
        if not (pinned.any() or budget.regrades(evaluator, attempt)):
            yield Moves(proposal.action, flagged, fitted, caught, [proposal].__getitem__)


def threshold_moves(
    evaluator: EditEvaluator, budget: Budget, cut: Cut, refused: dict[object, list[float]]
) -> Moves | None:
    """Return the moves of one threshold, short of the places that were `refused` by key."""
    # A row's fate depends only on its side of the threshold, so two attempts price every place.
    low, high = (
        _tallies(
            evaluator,
            budget,
            evaluator.attempt(dict.fromkeys(map(id, cut.literals), end), cut.owners),
        )
        for end in (math.inf, -math.inf)
    )
    subject = np.broadcast_to(evaluator.chunk.evaluate(cut.subject).real, len(evaluator.rows))
    rows = np.flatnonzero((low != high).any(axis=0) & np.isfinite(subject))
    if not len(rows):
        return None
    values, where = np.unique(subject[rows], return_inverse=True)
    # Place k has the first k values on its low side.
    steps = np.array([np.bincount(where, line[rows]) for line in low - high])
    totals = np.cumsum(np.column_stack([high[:, rows].sum(axis=1), steps]), axis=1)
    old = cut.literals[0].value
    whole = isinstance(old, date) or any(cut.offsets) or bool(is_whole(values).all())
    step = 1.0 if whole else float(np.ptp(values)) / len(values) or 1.0
    edges = np.concatenate([[values[0] - step], values, [values[-1] + step]])
    places, now = edges[:-1] / 2 + edges[1:] / 2, evaluator.codebook.encode(old).real
    names = [evaluator.table.names[o] if isinstance(o, int) else o for o in cut.owners]
    key = (*names, cut.subject, cut.low_side)
    below, above = neighbours(evaluator, cut)
    allowed = (totals[3] == 0) & (edges[:-1] > below) & (edges[1:] < above)
    for place in refused.get(key, ()):
        allowed &= places < place if place > now else places > place
    kept: Indexes = np.flatnonzero(allowed)

    def proposal(move: int) -> Proposal:
        far = ~allowed | (np.abs(totals[0] - totals[0, kept[move]]) > _ROUNDING * budget.rows)
        ends = np.flatnonzero(np.concatenate([[True], far, [True]])) - 1
        first, last = ends[ends < kept[move]].max() + 1, ends[ends > kept[move]].min()
        threshold = roundest(float(edges[first]), float(edges[last]))
        if whole:
            threshold = float(math.floor(threshold) if cut.low_side else math.ceil(threshold))
        if is_clock(old):
            low, high = edges[first] + (not cut.low_side), edges[last] - cut.low_side
            rounded = [*round_times(cut.literals[0], threshold)]
            threshold = next((n for n in rounded if low <= n <= high), rounded[-2])
        if isinstance(old, date | time):
            return cut.proposal(evaluator.program, decoded(cut.literals[0], threshold))
        return cut.proposal(evaluator.program, threshold + 0.0)

    flagged, fitted, caught, _ = totals[:, kept]
    return Moves(key, flagged, fitted, caught, proposal, places[kept], now) if len(kept) else None


def best_step(
    budget: Budget, moves: Moves, flagged: float, base_rate: float
) -> tuple[tuple[int, float], int]:
    """Return the best move, after its merit, whose first part is 0 if no move helps."""
    gap, distance = budget.rows - flagged, budget.distance(flagged + moves.flagged)
    nearer = distance < budget.distance(flagged) - 1e-9
    # A long way is gone in strides, so that several thresholds can share it.
    stride = gap if abs(gap) <= budget.rows / 2 else gap / 2
    long = (moves.flagged / stride >= 1) & (moves.flagged / gap <= 1) if gap else nearer
    arrives = budget.is_met(flagged + moves.flagged) & (distance <= distance.min())
    kinds = nearer * np.where(long | arrives, 2, 1)
    purity = (np.abs(moves.caught) + base_rate) / (np.abs(moves.fitted) + 1)
    merits = np.where(kinds == 2, purity * np.sign(gap), -distance)
    move = int(np.lexsort((merits, kinds))[-1])
    return (int(kinds[move]), float(merits[move])), move


def first_halves(found: list[Moves], room: float, budget: float) -> Iterator[tuple[Moves, int]]:
    """Yield the moves that free some budget, by what the best other move would gain with it."""
    firsts = []
    for number, moves in enumerate(found):
        sheds = np.flatnonzero(moves.flagged < 0)
        for share in _SWAPS if len(sheds) else ():
            firsts.append(
                (number, int(sheds[np.abs(moves.flagged[sheds] + share * budget).argmin()]))
            )
    if not (firsts := [*dict.fromkeys(firsts)]):
        return
    owners = np.array([number for number, _ in firsts])
    freed, lost = (
        -np.array([getattr(found[n], line)[m] for n, m in firsts]) for line in ("flagged", "caught")
    )
    won = np.zeros(len(firsts))
    for number, moves in enumerate(found):
        order = np.argsort(moves.flagged, kind="stable")
        best = np.concatenate([[0], np.maximum.accumulate(moves.caught[order])])
        reach = best[np.searchsorted(moves.flagged[order], room + freed, side="right")]
        won = np.where(owners == number, won, np.maximum(won, reach))
    merits = won - lost - np.sqrt(np.abs(won) + np.abs(lost))
    for place in np.argsort(-merits, kind="stable"):
        if merits[place] > 0:
            yield found[firsts[place][0]], firsts[place][1]

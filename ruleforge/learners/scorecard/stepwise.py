"""Stepwise selection of terms: each round adds, drops and swaps some, and then refits them all."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.learners.scorecard.pool import Pool

T = TypeVar("T", bound=Hashable)

# As a share of the price of a test. A smaller gain is not worth a move.
_LEAST_GAIN = 0.05
# How many moves in a row may lose.
_LOOK_AHEAD = 3


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    # Each row's sum of terms: its log-odds, or its predicted quantity.
    totals: Floats
    # With the ridge penalty.
    loss: float


@dataclass(frozen=True)
class Selection(Generic[T]):
    # The first has no test: it is the intercept.
    terms: list[T]
    fit: Fit

    @property
    def model(self) -> dict[T, float]:
        return dict(zip(self.terms, self.fit.coefficients, strict=True))


class Stepwise(ABC, Generic[T]):
    """Minimises a loss plus the prices of the terms. A subclass says what terms and loss are."""

    # The moves of a round double from 1 up to this.
    most_moves: ClassVar[int] = 12
    # A round that gains less than this share of the terms' prices is the last.
    least_progress: ClassVar[float] = 0
    # The price of one test, and the limit on terms besides the intercept.
    unit_price: float
    most_terms: int

    @abstractmethod
    def fit(self, start: dict[T, float]) -> Selection[T]:
        """Fit the terms from these coefficients, less any whose sign is forbidden."""

    @abstractmethod
    def allows(self, term: T) -> bool: ...

    @abstractmethod
    def price(self, term: T) -> float:
        """Return what a term must gain."""

    @abstractmethod
    def sign(self, term: T) -> int:
        """Return the sign that monotone columns demand of the term's coefficient, or 0."""

    @abstractmethod
    def near(self, now: Selection[T]) -> Iterable[T]:
        """Return the terms that are worth an exact look."""

    @abstractmethod
    def pool(self, now: Selection[T], terms: list[T]) -> Pool[T]:
        """Return a pool of the terms, which begin with the present ones."""

    def begin_round(self, now: Selection[T]) -> Selection[T]:
        """Return the selection to improve on. The loss and the prices may change only here."""
        return now

    def cost(self, selection: Selection[T]) -> float:
        return selection.fit.loss + sum(map(self.price, selection.terms))

    def improve(self, best: Selection[T], rounds: int) -> Selection[T]:
        moves, refused = 1, set[T]()
        for _ in range(rounds):
            best = self.begin_round(best)
            steps = self._steps(best, refused, moves)
            if not steps:
                break
            # The steps were judged by an approximation, so only the first ones may be good.
            count, before = len(steps), self.cost(best)
            while count:
                found = self.fit(steps[count - 1])
                if self.cost(found) < before - _LEAST_GAIN * self.unit_price / 2:
                    best, moves = found, 2 * count if count < len(steps) else 2 * moves
                    break
                count //= 2
            else:
                refused |= steps[0].keys() ^ best.terms
            moves = min(moves, self.most_moves)
            prices = self.cost(best) - best.fit.loss
            if count and before - self.cost(best) < self.least_progress * prices:
                break
        return best

    def _steps(self, now: Selection[T], refused: set[T], most: int) -> list[dict[T, float]]:
        """Return the terms and coefficients after each of some greedy moves."""
        allowed = (t for t in self.near(now) if t not in refused and self.allows(t))
        pool = self.pool(now, list(dict.fromkeys([*now.terms, *allowed])))
        terms = pool.terms
        prices = np.array([self.price(term) for term in terms]) + pool.handicaps
        signs = np.array([self.sign(term) for term in terms])
        fixed = np.array([term in refused for term in terms])
        steps: list[dict[T, float]] = []
        gained, best, ahead = 0.0, 0.0, 0
        while len(steps) < most and ahead <= _LOOK_AHEAD:
            gains = pool.gains(prices, signs) / self.unit_price
            gains[fixed[pool.chosen]] = -np.inf
            if len(pool.chosen) > self.most_terms:
                gains[0] = -np.inf
            # Rounding keeps the last digits of linear algebra from breaking ties.
            leaving, entering = divmod(int(gains.round(6).argmax()), len(terms))
            if gains[leaving, entering] < _LEAST_GAIN:
                # No move pays alone, but an addition may open the way for another.
                leaving, entering = 0, int(gains[0].round(6).argmax())
                if gains[0, entering] == -np.inf:
                    break
            gained, ahead = gained + gains[leaving, entering], ahead + 1
            pool.swap(leaving, entering)
            if gained < best + _LEAST_GAIN:
                fixed[entering] = bool(entering)
                continue
            best, ahead = gained, 0
            steps.append(pool.model)
        return steps

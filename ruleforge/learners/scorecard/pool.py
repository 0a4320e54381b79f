"""Weighted least squares on a pool of terms: what each swap would gain, with all terms refitted."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

import numpy as np

from ruleforge.engine.table.encoding import Floats, Indexes, Mask

T = TypeVar("T", bound=Hashable)

# What a term may add to the leverage of an outlier. With more, it would be that row's own rule.
_MOST_LEVERAGE = 0.22


@dataclass
class Pool(Generic[T]):
    """A quadratic loss over the chosen terms and their rivals. The intercept leads the chosen."""

    terms: list[T]
    # A line of the Gram matrix for each chosen term. At first those are the first terms.
    gram: Floats
    # Returns the products of the term at a place with those at other places.
    line: Callable[[int, Indexes], Floats]
    # By term: its product with itself and with the target, and the penalty on its coefficient.
    squares: Floats
    targets: Floats
    ridge: Floats
    # Slight additions to the prices, which choose between terms that say the same.
    handicaps: Floats
    # How much of a term's square the chosen ones must leave unexpressed for it to enter.
    least_spreads: Floats | float = -np.inf
    # By outlying row, each term's value times the root of the row's weight.
    outliers: Floats | None = None

    def __post_init__(self) -> None:
        self.chosen = list(range(len(self.gram)))
        self._solve()

    def _solve(self) -> None:
        self.inverse = np.linalg.inv(self.gram[:, self.chosen] + np.diag(self.ridge[self.chosen]))
        self.coefficients = self.inverse @ self.targets[self.chosen]

    @property
    def model(self) -> dict[T, float]:
        """The chosen terms, with their coefficients."""
        terms = [self.terms[place] for place in self.chosen]
        return dict(zip(terms, self.coefficients, strict=True))

    def narrowed(self, prices: Floats, signs: Indexes, rivals: int) -> "Pool[T]":
        """Return a new pool with only the chosen terms and the rivals whose best move is best."""
        best = self.gains(prices, signs).max(axis=0)
        best[self.chosen] = np.inf
        kept = np.sort(np.argsort(-best, kind="stable")[: len(self.chosen) + rivals])
        return Pool(
            [self.terms[place] for place in kept],
            self.gram[:, kept],
            lambda place, among: self.line(kept[place], kept[among]),
            squares=self.squares[kept],
            targets=self.targets[kept],
            ridge=self.ridge[kept],
            handicaps=self.handicaps[kept],
            least_spreads=np.broadcast_to(self.least_spreads, len(best))[kept],
            outliers=None if self.outliers is None else self.outliers[:, kept],
        )

    def gains(self, prices: Floats, signs: Indexes) -> Floats:
        """Return the gain of each swap, by the chosen term that leaves and the one that enters.

        The intercept stands for none, so its line has the additions and its column the removals.
        """
        gram, coefficients, spanned = self.gram, self.coefficients, self.inverse @ self.gram
        freed = 1 / self.inverse.diagonal()[:, None]
        freed[0] = 0
        slopes = self.targets - coefficients @ gram + spanned * coefficients[:, None] * freed
        left = self.squares - (gram * spanned).sum(axis=0)
        spreads = left + self.ridge + spanned**2 * freed
        gains = slopes**2 / (2 * np.maximum(spreads, 1e-9)) - prices
        gains[(slopes * signs < 0) | (spreads < self.least_spreads + self.ridge)] = -np.inf
        if self.outliers is not None:
            new = self.outliers - self.outliers[:, self.chosen] @ spanned
            leverages = (new**2).max(axis=0, initial=0) / np.maximum(left + self.ridge, 1e-9)
            gains[:, leverages > _MOST_LEVERAGE] = -np.inf
        # The ridge leaves at most about this much of a term that the chosen ones express.
        near = np.flatnonzero(left <= 100 * self.ridge.max() + 1e-7 * self.squares)
        near = np.setdiff1d(near, self.chosen, assume_unique=True)
        gains[:, near] = np.where(self._collinear(near), -np.inf, gains[:, near])
        gains[:, self.chosen] = -np.inf
        gains[1:, 0] = 0
        gains[1:] += (prices[self.chosen, None] - coefficients[:, None] ** 2 * freed / 2)[1:]
        return cast(Floats, gains)

    def _collinear(self, near: Indexes) -> Mask:
        """Mark the swaps that bring in a term which the remaining ones already express.

        Under a ridge it would seem to gain, by sharing their coefficients.
        """
        gram, square = self.gram[:, near], self.gram[:, self.chosen]
        spanned = np.linalg.solve(square + np.diag(square.diagonal() * 1e-10 + 1e-300), gram)
        expressed = (gram * spanned).sum(axis=0) >= (1 - 1e-7) * self.squares[near]
        spanned[0] = 0
        return cast(Mask, expressed & (np.abs(spanned) < 1e-3))

    def swap(self, leaving: int, entering: int) -> None:
        if leaving:
            del self.chosen[leaving]
            self.gram = np.delete(self.gram, leaving, axis=0)
        if entering:
            self.chosen.append(entering)
            self.gram = np.vstack([self.gram, self.line(entering, np.arange(len(self.terms)))])
        self._solve()

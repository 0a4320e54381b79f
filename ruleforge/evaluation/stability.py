"""The population stability index (PSI), and the bins that a column is counted in for it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from math import isfinite, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ruleforge.engine.table.encoding import DAY, LAST_DAY, Codebook, Floats, Indexes, Objects
from ruleforge.language.spelling import (
    counted,
    listing,
    shorten,
    spell_bare,
    spell_data,
    spell_value,
)
from ruleforge.language.types import ListType, Type, ValueType

_QUANTILES, _BIN_ROWS = 10, 20
# Up to so many values each have a bin. Of more, the commonest and those that rules name do.
_FEW_VALUES, _MOST_VALUES = 20, 50
# A number with this share of the rows has a bin to itself.
_HEAVY = 0.1
# A median is said to have moved if it passed this share of the rows.
_PASSED = 0.04
_MOST_SHUFFLES = 20_000
_LAST_INSTANT = float(np.nextafter((LAST_DAY + 1.0) * DAY, 0))


class Cut(NamedTuple):
    """A threshold. The rows that equal `value` lie below it if `operator` is `>`."""

    operator: str
    value: float

    @property
    def edge(self) -> float:
        """The least value above the cut."""
        return float(np.nextafter(self.value, np.inf)) if self.operator == ">" else self.value


def psi_terms(old: NDArray[Any], new: NDArray[Any]) -> Floats:
    """Return each bin's part of the PSI, given its rows in each table.

    An empty bin counts as half a row, but never as a greater share than the other table has there.
    """
    old_rows, new_rows = old.sum(axis=-1, keepdims=True), new.sum(axis=-1, keepdims=True)
    before, after = old / old_rows, new / new_rows
    p = np.where(old > 0, before, np.minimum(0.5 / old_rows, after))
    q = np.where(new > 0, after, np.minimum(0.5 / new_rows, before))
    terms: Floats = (q - p) * np.log(np.divide(q, p, out=np.ones_like(p), where=p > 0))
    return terms


def noise(old: NDArray[Any], new: NDArray[Any], chance: float) -> float:
    """Return the PSI that two such samples of one population exceed with this chance.

    It is a scaled chi-squared quantile, by Wilson and Hilferty's approximation.
    """
    if (freedom := np.count_nonzero(old + new) - 1) < 1:
        return 0.0
    spread = 2 / (9 * freedom)
    quantile = freedom * (1 - spread + NormalDist().inv_cdf(1 - chance) * sqrt(spread)) ** 3
    return float(quantile * (1 / old.sum() + 1 / new.sum()))


def shuffled_noise(old: NDArray[Any], new: NDArray[Any], chance: float) -> float:
    """Return the same level by a permutation test, which holds however few rows a bin has."""
    pooled = np.round(old + new).astype(np.int64)
    rows, draws = int(min(old.sum(), new.sum()) + 0.5), min(round(2 / chance), _MOST_SHUFFLES)
    drawn = np.random.default_rng(0).multivariate_hypergeometric(pooled[pooled > 0], rows, draws)
    levels = psi_terms(drawn, pooled[pooled > 0] - drawn).sum(axis=1)
    # The margin keeps an equal PSI from passing by a rounding error.
    return float(np.quantile(levels, 1 - chance, method="higher")) * (1 + 1e-9)


def shares_differ(old: float, old_rows: int, new: float, new_rows: int, chance: float) -> bool:
    """Whether two counts differ by more than sampling does with this chance, by the G-test."""
    seen = np.array([[old, old_rows - old], [new, new_rows - new]], float)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    deviance = 2 * (seen[seen > 0] * np.log(seen[seen > 0] / expected[seen > 0])).sum()
    return bool(deviance > NormalDist().inv_cdf(chance / 2) ** 2)


def shift(old: float, new: float) -> str:
    """Format two shares, with decimals only where they tell."""
    exact = abs(new - old) < 0.02 or any(0 < min(s, 1 - s) < 0.01 for s in (old, new))
    return " → ".join(f"{share:.{int(exact)}%}" for share in (old, new))


class Bins(ABC):
    """The bins of a column's values. Those of missing and of unusable cells follow them."""

    labels: list[str]

    @abstractmethod
    def places(self, values: NDArray[Any]) -> Indexes:
        """Return the bin of each value. None of them is missing."""

    @abstractmethod
    def describe(
        self, old: Floats, new: Floats, terms: Floats, samples: Sequence[NDArray[Any]]
    ) -> Iterator[str]:
        """Say what moved, given the bins' shares and terms, and a sample of each table's values."""

    def expected(self, old: Floats, new: Floats) -> Floats:
        """Return the old counts as the new ones are to be compared with them."""
        return old


class Ranges(Bins):
    """Numbers, times or the lengths of lists, cut at the old deciles and the rules' thresholds."""

    def __init__(self, sample: Floats, tested: Sequence[Cut], kind: ValueType) -> None:
        self.kind, self.dates = kind, kind in (Type.DATE, Type.TIMESTAMP)
        self.tested = [cut for cut, _ in Counter(tested).most_common(_MOST_VALUES)]
        values, rows = np.unique(sample, return_counts=True)
        few = len(values) <= min(_QUANTILES, len(sample) / 5)
        heavy = values[few | (rows >= max(_HEAVY * len(sample), min(5, len(sample))))]
        cuts = [Cut(operator, value) for value in heavy.tolist() for operator in (">=", ">")]
        # The rest has its own deciles, or a column that is mostly 0 would hide a change of unit.
        rest = np.sort(sample[~np.isin(sample, heavy)])
        count = int(np.clip(len(rest) // _BIN_ROWS, 2, _QUANTILES)) if len(rest) else 0
        cuts += (Cut(">", float(rest[(len(rest) * n - 1) // count])) for n in range(1, count))
        self.cuts = sorted({*cuts, *self.tested}, key=lambda cut: cut.edge)
        self.edges = np.array([cut.edge for cut in self.cuts])
        self.labels = [*map(self._label, [None, *self.cuts], [*self.cuts, None])]

    def places(self, values: Floats) -> Indexes:
        return np.searchsorted(self.edges, values, side="right")

    def by_thresholds(self, counts: Floats) -> Floats:
        """Merge the bins that no rule tells apart."""
        starts = [0, *(n + 1 for n, cut in enumerate(self.cuts) if cut in self.tested)]
        merged: Floats = np.add.reduceat(counts, [*starts, *range(len(self.labels), len(counts))])
        return merged

    def describe(
        self, old: Floats, new: Floats, terms: Floats, samples: Sequence[Floats]
    ) -> Iterator[str]:
        before, after = old / old.sum(), new / new.sum()
        was, now = map(median, samples)
        low, high = sorted((was, now))
        passed = max(np.mean((low <= sample) & (sample <= high)) for sample in samples)
        if moved := was != now and passed >= _PASSED:
            scaled = self.kind is Type.NUMBER and was * now > 0 and not 0.2 < now / was < 5
            factor = f" (× {_rounded(now / was, 2)})" if scaled else ""
            yield f"median {self._spell(was)} → {self._spell(now)}{factor}"
        above = [(old[n:].sum(), new[n:].sum()) for n in range(1, len(old))]
        gaps = {n: abs(before[n + 1 :].sum() - after[n + 1 :].sum()) for n in range(len(above))}
        tested = [n for n in gaps if self.cuts[n] in self.tested]
        if tested and gaps[n := max(tested, key=gaps.__getitem__)] >= max(gaps.values()) / 2:
            yield f"{self._label(self.cuts[n], None)}: {shift(*above[n])}"
        elif not moved:
            place = int(terms.argmax())
            yield f"{self.labels[place]}: {shift(old[place], new[place])}"

    def _label(self, low: Cut | None, high: Cut | None) -> str:
        if low and high and low.value == high.value:
            return f"= {self._spell(low.value, exact=True)}"
        ends = [(low.operator, low)] if low else []
        ends += [("<=" if high.operator == ">" else "<", high)] if high else []
        parts = (f"{sign} {self._spell(cut.value, cut in self.tested)}" for sign, cut in ends)
        return " and ".join(parts) or "any value"

    def _spell(self, value: float, exact: bool = False) -> str:
        if isinstance(self.kind, ListType):
            return counted(int(value), "item")
        if self.dates or self.kind is Type.TIME:
            assert isinstance(self.kind, Type)
            # The last instant of all is nearest to a float beyond it.
            moment = np.array([min(value, _LAST_INSTANT)])
            return spell_bare(Codebook().decode(moment, self.kind)[0])
        return spell_value(value) if exact else _rounded(value, 4)


class Categories(Bins):
    """A bin for each value, or for each common one, one for the rest, and one for unseen ones."""

    def __init__(self, sample: Objects, tested: Sequence[Any]) -> None:
        rows = Counter(sample.tolist())
        few = len(rows) <= min(_FEW_VALUES, len(sample) / 3)
        common = [value for value, n in rows.most_common(_MOST_VALUES) if few or n >= _BIN_ROWS]
        named = sorted(dict.fromkeys(tested), key=lambda value: -rows[value])
        named = [value for value in named if value not in common][:_FEW_VALUES]
        self.own = [*common, *named]
        self.known = dict.fromkeys(rows, len(self.own)) | {v: n for n, v in enumerate(self.own)}
        self.singles = sum(n == 1 and self.known[v] == len(self.own) for v, n in rows.items())
        self.labels = [*map(_spell_category, self.own), "rare values", "unseen values"]

    def places(self, values: Objects) -> Indexes:
        codes, distinct = pd.factorize(values)
        unseen = len(self.own) + 1
        return np.array([self.known.get(value, unseen) for value in distinct], np.intp)[codes]

    def expected(self, old: Floats, new: Floats) -> Floats:
        """Allow as many unseen values as the old rows had values that occur once (Good-Turing).

        So a column of names or identifiers does not drift merely by having new ones.
        """
        rare, unseen, counts = len(self.own), len(self.own) + 1, old.copy()
        seen = new[unseen] / new.sum() * old.sum()
        moved = np.clip(seen - old[unseen], 0, self.singles)
        counts[rare], counts[unseen] = old[rare] - moved, old[unseen] + moved
        return np.round(counts, 6)

    def describe(
        self, old: Floats, new: Floats, terms: Floats, samples: Sequence[Objects]
    ) -> Iterator[str]:
        places = [n for n in np.argsort(-terms, kind="stable")[:2] if terms[n] >= terms.max() / 2]
        unseen = len(self.own) + 1
        if unseen not in places and (new - old)[unseen] >= np.abs(new - old).max() / 2:
            places = [unseen, places[0]]
        if len(present := np.flatnonzero(old + new)) <= 2:  # Then the rarer says it all.
            places = [present[(old + new)[present].argmin()]]
        for place in places:
            text = f"{self.labels[place]} {shift(old[place], new[place])}"
            yield text + (self._examples(samples[1]) if place == unseen else "")

    def _examples(self, sample: Objects) -> str:
        unseen = Counter(value for value in sample.tolist() if value not in self.known)
        names = [_spell_category(value) for value, _ in unseen.most_common(2)]
        return f" ({'such as ' * (len(unseen) > 2)}{listing(names)})" if names else ""


def median(sample: Floats) -> float:
    """Return the lower median, which is one of the values."""
    return float(np.partition(sample, middle := (len(sample) - 1) // 2)[middle])


def _rounded(value: float, digits: int) -> str:
    if isfinite(value) and 10**digits <= abs(value) < 1e15:
        return f"{value:.0f}"
    return spell_value(float(f"{value:.{digits}g}"))


def _spell_category(value: Any) -> str:
    return shorten(spell_data(value), 40)

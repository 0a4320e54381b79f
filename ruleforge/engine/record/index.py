"""Bitset indexes that find the rules which a record may match, with one lookup for each name.

A set of rules is an integer with a bit for each. A name's thresholds cut its values into steps,
and its listed values are keys. Each step and each key has the set of rules that it allows.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from itertools import accumulate
from math import floor, inf
from operator import or_
from typing import Any

from ruleforge.engine.predicates import Predicate
from ruleforge.language.numbers import is_long, just_below
from ruleforge.language.times import ticks

# Each step holds a bit for every rule, so without pages the memory would grow with their square.
PAGE = 4096
# Among fewer cuts than this, bisecting is as quick as finding a bin.
_FEWEST_BINNED = 16
_BINS_PER_CUT = 8


@dataclass(frozen=True)
class ThresholdIndex:
    """A value allows `steps[bisect_left(cuts, value)]`. A date or time counts as its ticks."""

    name: str
    cuts: list[float]
    steps: list[int]
    missing: int

    def bins(self) -> tuple[float, list[int]] | None:
        """Return a scale and the step of each equal-width bin. A bin that holds a cut has 0.

        Between the outer cuts a value is in the bin `floor((value - cuts[0]) * scale)`. However
        that rounds, it never falls as the value rises, so a bin without a cut is within one step.
        """
        cuts = self.cuts
        if len(cuts) < _FEWEST_BINNED or any(map(is_long, cuts)):  # Ints would not round alike.
            return None
        scale = _BINS_PER_CUT * len(cuts) / (cuts[-1] - cuts[0])
        if not 0 < scale < inf:
            return None
        bins: list[int] = []
        for cut, below in zip(cuts, self.steps, strict=False):
            if (place := floor((cut - cuts[0]) * scale)) >= len(bins):
                bins += [below] * (place - len(bins)) + [0]
        return scale, bins


@dataclass(frozen=True)
class HashIndex:
    """A value allows `keys.get(value, other)`. The missing value is a key."""

    name: str
    keys: dict[Any, int]
    other: int


def build_indexes(rules: Sequence[Sequence[Predicate]]) -> list[ThresholdIndex | HashIndex]:
    """Return the threshold and hash indexes of each tested name. Rule n has bit n."""
    ordered: dict[str, list[tuple[int, Predicate]]] = defaultdict(list)
    listed: dict[str, list[tuple[int, Predicate]]] = defaultdict(list)
    for place, tests in enumerate(rules):
        for test in tests:
            (ordered if test.operator[0] in "<>" else listed)[test.name].append((place, test))
    every = (1 << len(rules)) - 1
    return [
        *(_threshold_index(name, tests, every) for name, tests in ordered.items()),
        *(_hash_index(name, tests, every) for name, tests in listed.items()),
    ]


def _threshold_index(name: str, tests: list[tuple[int, Predicate]], every: int) -> ThresholdIndex:
    # By cut, the rules that need the value to be at most that, and those that need it above.
    at_most, above, testing = defaultdict[float, int](int), defaultdict[float, int](int), 0
    for place, (_, operator, literal) in tests:
        bit = 1 << place
        cut = ticks(literal) if isinstance(literal, date | time) else literal
        if operator in ("<", ">="):
            cut = just_below(cut)
        (at_most if operator[0] == "<" else above)[cut] |= bit
        testing |= bit
    cuts = sorted(at_most.keys() | above.keys())
    too_high = accumulate((at_most[cut] for cut in cuts), or_, initial=0)
    too_low = list(accumulate((above[cut] for cut in reversed(cuts)), or_, initial=0))
    steps = [every ^ (high | low) for high, low in zip(too_high, reversed(too_low), strict=True)]
    return ThresholdIndex(name, cuts, steps, every ^ testing)


def _hash_index(name: str, tests: list[tuple[int, Predicate]], every: int) -> HashIndex:
    # The only values that some rules allow, and the rules that refuse each of some values.
    only: dict[int, frozenset[Any]] = {}
    refusing = defaultdict[Any, int](int, {None: 0})
    for place, (_, operator, values) in tests:
        if operator in ("in", "missing"):
            values = values or frozenset([None])
            only[place] = only.get(place, values) & values
        else:
            for value in (None, *(values or ())):
                refusing[value] |= 1 << place
    other, allowing = every, defaultdict[Any, int](int)
    for place, values in only.items():
        other ^= 1 << place
        for value in values:
            allowing[value] |= 1 << place
    keys = {v: (other | allowing[v]) & ~refusing[v] for v in allowing.keys() | refusing.keys()}
    return HashIndex(name, keys, other)

"""The functions of a list, on packed lists of scalars. The caller blanks the missing lists."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ruleforge.engine.table import arithmetic
from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.engine.table.lists import Lists, take, unless
from ruleforge.language.arithmetic import total

# A sum is exact in whole units while their sizes add up to at most 13 digits.
_MOST_UNITS = 1e13
_SCALES = [float(10**places) for places in range(8, -1, -1)]
# With fewer lists left to add up, a step on arrays takes longer than on each alone.
_FEWEST_ABREAST = 32


def _settled_by(truth: float) -> Callable[[Lists], Floats]:
    """Return the long `or` for 1, and the long `and` for 0."""

    def of(lists: Lists) -> Floats:
        otherwise = unless(lists.count(np.isnan(lists.items)) > 0, 1 - truth)
        return np.where(lists.count(lists.items == truth) > 0, truth, otherwise)

    return of


def is_among(value: Any, lists: Lists) -> Floats:
    found = lists.count(lists.items == (value[lists.owners] if np.ndim(value) else value)) > 0
    unknown = (lists.count(np.isnan(lists.items)) > 0) | (np.isnan(value) & (lists.lengths > 0))
    return np.where(found, 1.0, unless(unknown, 0.0))


def _reduced(combine: np.ufunc, items: Floats, lists: Lists, empty: float) -> Floats:
    filled = np.flatnonzero(lists.lengths)
    result = np.full(len(lists), empty, items.dtype)
    result[filled] = combine.reduceat(items, lists.offsets[filled])
    return result


def _sum(lists: Lists) -> Floats:
    """Amounts with few decimals are added in whole units, which gives what `total` does."""
    items = lists.items.real
    largest = max(np.fmax.reduce(items, initial=0.0), -np.fmin.reduce(items, initial=0.0))
    bound = largest * lists.lengths.max(initial=0)
    scale = next((scale for scale in _SCALES if bound * scale < _MOST_UNITS), None)
    if scale is None:
        return _in_turn(lists)
    units = items * scale
    sums = _reduced(np.add, np.rint(units, out=units), lists, 0.0) / scale
    inexact = np.divide(units, scale, out=units) != items
    if inexact.any():
        rows = np.flatnonzero((lists.count(inexact) > 0) & ~np.isnan(sums))
        sums[rows] = _in_turn(take(lists, rows))
    return sums


def _in_turn(lists: Lists) -> Floats:
    """Add the first item of every list, then the second, and so on, correcting each sum."""
    items, sums, place = lists.items.real, np.zeros(len(lists)), 0
    rows: Indexes = np.flatnonzero(lists.lengths)
    while len(rows) >= _FEWEST_ABREAST:
        sums[rows] = arithmetic.add(sums[rows], items[lists.firsts[rows] + place])
        place += 1
        rows = rows[lists.lengths[rows] > place]
    for row in rows:
        rest = items[lists.firsts[row] :][place : lists.lengths[row]]
        result = total(rest.tolist(), float(sums[row]))
        sums[row] = np.nan if result is None else result
    return sums


LIST_FUNCTIONS: dict[str, Callable[[Lists], Any]] = {
    "any": _settled_by(1.0),
    "all": _settled_by(0.0),
    "count": lambda lists: lists.count(lists.items == 1),
    "sum": _sum,
    "min": lambda lists: _reduced(np.minimum, lists.items, lists, np.nan),
    "max": lambda lists: _reduced(np.maximum, lists.items, lists, np.nan),
    "length": lambda lists: lists.lengths,
}

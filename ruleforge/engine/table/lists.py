"""Columns of lists and of records, and how to pick and join the rows of any column.

A value is a float that holds for every row, an array of floats, `Lists` or `Records`. NaN is the
missing value of any type, so it may stand where lists or records are expected.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from ruleforge.engine.table.encoding import Codebook, Floats, Indexes, Mask, Objects
from ruleforge.language.types import ListType, RecordType, Type, ValueType

# The most items that an input or an expression may hold at once, before fewer rows are tried.
ITEM_ROOM = 1 << 20

Rows: TypeAlias = Indexes | slice
# A field's name. With a value, it stands for whether the field equals that, which Arrow can tell
# of text far sooner than it can be encoded.
Key: TypeAlias = str | tuple[str, float]


class TooManyItems(Exception):
    """The rows' lists would take too much memory, so fewer rows must be tried."""


@dataclass(frozen=True)
class Lists:
    """A list in each row. Whatever items a missing list has mean nothing."""

    lengths: Indexes
    missing: Mask
    items: Any
    # Where each list starts among the items, which rows may then share. Without these the lists
    # are *packed*: they follow one another, as in Arrow, and there are no other items.
    starts: Indexes | None = None
    # Every row has all the items, which are literals.
    constant: bool = False

    @classmethod
    def of_literals(cls, items: Floats, size: int) -> "Lists":
        lengths, starts = (np.broadcast_to(np.intp(n), size) for n in (len(items), 0))
        return cls(lengths, np.zeros(size, bool), items, starts, constant=True)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def offsets(self) -> Indexes:
        """Where each list starts once they are packed, and last the number of items."""
        offsets = np.zeros(len(self) + 1, np.intp)
        np.cumsum(self.lengths, out=offsets[1:])
        return offsets

    @property
    def total(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def owners(self) -> Indexes:
        """The row of each item, once they are packed."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def firsts(self) -> Indexes:
        return self.offsets[:-1] if self.starts is None else self.starts

    def holding(self, items: Any) -> "Lists":
        """Return packed lists of the same lengths, which keep what is cached, with these items."""
        other = Lists(self.lengths, self.missing, items)
        vars(other).update((k, v) for k, v in vars(self).items() if k in ("offsets", "owners"))
        return other

    def packed(self) -> "Lists":
        if self.starts is None:
            return self
        places = np.repeat(self.starts - self.offsets[:-1], self.lengths) + np.arange(self.total)
        return self.holding(take(self.items, places))

    def count(self, among: Mask) -> Indexes:
        """Return how many of each row's packed items are in the mask."""
        if not among.any():
            return np.zeros(len(self), np.intp)
        return np.bincount(self.owners.compress(among), minlength=len(self))


@dataclass(frozen=True)
class Records:
    """A record in each row. A field is fetched on first use, and is missing where its record is."""

    missing: Mask
    fetch: Callable[[Key], Any]
    _fetched: dict[Key, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.missing)

    def member(self, name: Key) -> Any:
        if name not in self._fetched:
            self._fetched[name] = self.fetch(name)
        return self._fetched[name]


class Taken(dict[Any, Any]):
    """Some rows of each named value, taken on first use."""

    def __init__(self, values: Mapping[Any, Any], rows: Callable[[], Indexes]) -> None:
        self.whole, self.rows = values, rows

    def __missing__(self, name: Any) -> Any:
        value = self[name] = take(self.whole[name], self.rows())
        return value


def is_missing(value: Any) -> Any:
    return value.missing if isinstance(value, Lists | Records) else np.isnan(value)


def unless(missing: Any, values: Any) -> Any:
    """Return the values as floats, with NaN where they are missing."""
    if np.shape(missing) == np.shape(values) and not missing.any():
        return np.asarray(values, np.result_type(values, np.float64))
    return np.where(missing, np.nan, values)


def compare(test: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    return unless(np.isnan(a) | np.isnan(b), test(a, b))


def full(value: Any, size: int) -> Any:
    """Return the value with an entry for each row."""
    return value if isinstance(value, Lists | Records) else np.broadcast_to(value, size)


def as_lists(value: Any, size: int) -> Lists:
    if isinstance(value, Lists):
        return value
    return Lists(np.zeros(size, np.intp), np.ones(size, bool), np.empty(0))


def member(value: Any, name: Key) -> Any:
    return value.member(name) if isinstance(value, Records) else value


def take(value: Any, rows: Rows) -> Any:
    """Return those rows of a value. The items of lists are not copied."""
    if isinstance(value, Records):
        return Records(value.missing[rows], lambda name: take(value.member(name), rows))
    if not isinstance(value, Lists):
        return value[rows] if np.ndim(value) else value
    lengths, missing = value.lengths[rows], value.missing[rows]
    if isinstance(rows, slice) and value.starts is None:
        start, stop, _ = rows.indices(len(value))
        return Lists(lengths, missing, take(value.items, slice(*value.offsets[[start, stop]])))
    return Lists(lengths, missing, value.items, value.firsts[rows], value.constant)


def join(parts: Sequence[Any]) -> Any:
    """Return the rows of all the parts, one after another."""
    if len(parts) == 1:
        return parts[0]
    if not any(isinstance(part, Lists | Records) for part in parts):
        return np.concatenate(parts)
    missing = np.concatenate([*map(is_missing, parts)])
    if any(isinstance(part, Records) for part in parts):
        return Records(missing, lambda name: join([member(part, name) for part in parts]))
    lists = [as_lists(part, len(part)) for part in parts]
    lists = [each.packed() if each.total < len(each.items) else each for each in lists]
    lengths = np.concatenate([each.lengths for each in lists])
    if all(each.starts is None for each in lists):
        return Lists(lengths, missing, join([each.items for each in lists]))
    pools = {id(each.items): each.items for each in lists}
    shifts = dict(zip(pools, np.cumsum([0, *map(len, pools.values())]), strict=False))
    starts = np.concatenate([each.firsts + shifts[id(each.items)] for each in lists])
    return Lists(lengths, missing, join([*pools.values()]), starts)


def scatter(parts: Sequence[tuple[Indexes, Any]], size: int) -> Any:
    """Return a column with each part's values at its places, and missing values elsewhere."""
    order, start = np.zeros(size, np.intp), 1
    for places, _ in parts:
        order[places] = np.arange(start, start := start + len(places))
    return take(join([np.array([np.nan]), *(full(v, len(at)) for at, v in parts)]), order)


def choose(conditions: Sequence[Any], options: Sequence[Any], size: int) -> Any:
    """Return each row's first option whose condition holds. The last option needs none."""
    if any(isinstance(option, Lists | Records) for option in options):
        chosen = np.broadcast_to(choose(conditions, range(len(options)), size), size)
        rows = [np.flatnonzero(chosen == number) for number in range(len(options))]
        return scatter([(at, take(v, at)) for at, v in zip(rows, options, strict=True)], size)
    result = options[-1]
    for condition, option in zip(conditions[::-1], options[-2::-1], strict=True):
        result = np.where(condition, option, result)
    return result


def footprint(value: Any) -> int:
    """Return about how many items a value holds."""
    if not isinstance(value, Lists):
        return len(value)
    own = footprint(value.items) if value.starts is None else min(value.total, len(value.items))
    return len(value) + own


def decode(value: Any, kind: ValueType, codebook: Codebook) -> Objects:
    """Return the Python objects that the record path would give."""
    if isinstance(value, Lists):
        inner = kind.item if isinstance(kind, ListType) else kind
        items, ends = decode(value.packed().items, inner, codebook).tolist(), value.offsets.tolist()
        cells: Any = map(items.__getitem__, map(slice, ends, ends[1:]))
    elif isinstance(kind, RecordType) and isinstance(value, Records):
        names = [name for name, _ in kind.fields]
        columns = (decode(value.member(name), of, codebook).tolist() for name, of in kind.fields)
        rows = zip(*columns, strict=True) if names else repeat(())
        cells = map(dict, map(zip, repeat(names), rows))
    else:
        return codebook.decode(value, kind) if isinstance(kind, Type) else np.full(len(value), None)
    objects: Objects = np.fromiter(cells, object, len(value))
    objects[value.missing] = None
    return objects

"""An input or a computed value, cut into cells by the literals that it is tested against."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, assert_never

from ruleforge.language.numbers import is_long, just_below
from ruleforge.language.tree import Value
from ruleforge.language.types import ListType, RecordType, Type, ValueType

if TYPE_CHECKING:
    from ruleforge.engine.solver.lists import Layout
    from ruleforge.engine.solver.terms import Term

MISSING = 0
# In a mask of more bits, taking them off one by one costs the square of their number.
_LONG = 50_000
# As numbers, instants and times of day count microseconds, and dates count days.
SECOND, MINUTE, HOUR, DAY = 10**6, 60 * 10**6, 3600 * 10**6, 86_400 * 10**6
_FIRST_INSTANT, _TICK = datetime.min.replace(tzinfo=UTC), timedelta(microseconds=1)
# The first and the last number of each type whose numbers are whole.
RANGES: dict[ValueType, tuple[int, int]] = {
    Type.DATE: (1, date.max.toordinal()),
    Type.TIMESTAMP: (0, date.max.toordinal() * DAY - 1),
    Type.TIME: (0, DAY - 1),
}
_USUAL = {
    Type.DATE: date(2000, 1, 1),
    Type.TIMESTAMP: datetime(2000, 1, 1, tzinfo=UTC),
    Type.TIME: time(0),
}


@dataclass(eq=False)
class Variable:
    """Cell 0 is missing, cell 2i + 2 is the i-th literal, and odd cells lie between those.

    A list has the one literal `()`, so its cells are missing, empty and any other.
    A set of cells is an integer with a bit for each. Add all literals before asking for one.
    """

    index: int
    type: ValueType
    name: str = ""
    term: "Term | None" = None
    literals: set[Any] = field(default_factory=set)
    # That of a list input.
    layout: "Layout | None" = None

    @cached_property
    def ordered(self) -> bool:
        return isinstance(self.type, Type) and self.type.ordered

    @cached_property
    def is_list(self) -> bool:
        return isinstance(self.type, ListType)

    @cached_property
    def bounds(self) -> list[Any]:
        if self.is_list:
            return [()]
        return [False, True] if self.type is Type.BOOL else sorted(self.literals)

    @cached_property
    def domain(self) -> int:
        """The mask of non-empty cells. The cell between two consecutive days is empty."""
        last = 2 * len(self.bounds) + 1
        gaps: Iterable[int] = [] if self.type is Type.BOOL else [last]
        if self.ordered:
            gaps = (cell for cell in range(1, last + 1, 2) if self._is_inhabited(cell))
        return mask_of([*range(0, last, 2), *gaps])

    @cached_property
    def wide_cells(self) -> int:
        """The cells that are easy to hit: those between the literals, or both of a bool."""
        if self.type is Type.BOOL:
            return self.domain & ~1
        return self.domain & mask_of([*range(1, self.domain.bit_length(), 2)])

    def float_cells(self) -> int:
        """Return the cells of a number, without those that hold only long whole numbers."""
        if all(type(bound) is float and not is_long(bound) for bound in self.bounds):
            return self.domain
        values = ((cell, self.value_in(cell)) for cell in bits(self.domain & ~1))
        return mask_of([MISSING, *(cell for cell, v in values if float(to_number(v)) == v)])

    def cell_of(self, value: Any) -> int:
        if value is None:
            return MISSING
        if self.is_list:
            return 3 if value else 2
        place = bisect_left(self.bounds, value)
        if place < len(self.bounds) and self.bounds[place] == value:
            return 2 * place + 2
        return 2 * (place if self.ordered else len(self.bounds)) + 1

    def cells_where(self, operator: str, values: tuple[Value, ...]) -> int:
        """Return the cells that pass a comparison with one value, or `in` or `not in`."""
        equal = mask_of([self.cell_of(value) for value in values])
        if operator in ("=", "in"):
            return equal
        below = equal - 2
        cells = {"<": below, "<=": below | equal, ">": ~(below | equal), ">=": ~below}
        return cells.get(operator, ~equal) & self.domain & ~1

    def some_value(self) -> Any:
        return self.value_in(next(bits(self.wide_cells or self.domain & ~1)))

    def value_in(self, cell: int) -> Any:
        """Return a representative value of the cell, as round as possible."""
        if cell % 2 == 0:
            return self.bounds[cell // 2 - 1] if cell else None
        match self.type:
            case Type.TEXT:
                texts = ("other" + "!" * count for count in range(len(self.bounds) + 1))
                return next(text for text in texts if text not in self.literals)
            case ListType() | RecordType():
                return self.layout and self.layout.sample()
            case Type.DATE | Type.TIMESTAMP | Type.TIME if not self.bounds:
                return _USUAL[self.type]
            case Type.NUMBER | Type.BOOL | Type.DATE | Type.TIMESTAMP | Type.TIME:
                return self.between(*self.ends(cell))
            case _:
                assert_never(self.type)

    def ends(self, cell: int) -> tuple[float, float]:
        """Return the exclusive lower and upper bounds of an odd cell."""
        place = cell // 2
        low = to_number(self.bounds[place - 1]) if place else -math.inf
        return low, to_number(self.bounds[place]) if place < len(self.bounds) else math.inf

    def between(self, low: float, high: float) -> Value:
        """Return a round value strictly between two numbers, if there is one."""
        if self.type not in (Type.TIMESTAMP, Type.TIME):
            return self.from_number(roundest(low, high))
        first, last = RANGES[self.type]
        for unit in (DAY, HOUR, 15 * MINUTE, MINUTE, SECOND, 1):
            least = int(max(low, first - 1)) // unit + 1
            most = (int(min(high, last + 1)) - 1) // unit
            if least <= most and (self.type is Type.TIMESTAMP or unit < DAY):
                middle = most if low == -math.inf else (least + most) // 2
                return self.from_number(unit * (least if high == math.inf else middle))
        return self.from_number(low)

    def from_number(self, number: float) -> Value:
        if self.type not in RANGES:
            return int(number) if is_long(number) else number
        first, last = RANGES[self.type]
        whole = int(min(max(number, first), last))
        if self.type is Type.DATE:
            return date.fromordinal(whole)
        instant = _FIRST_INSTANT + whole * _TICK
        return instant if self.type is Type.TIMESTAMP else instant.time()

    def _is_inhabited(self, cell: int) -> bool:
        low, high = self.ends(cell)
        if self.type in RANGES:
            first, last = RANGES[self.type]
            return min(high, last + 1) - max(low, first - 1) > 1
        reaches_infinity = low < high and cell in (1, 2 * len(self.bounds) + 1)
        return reaches_infinity or low < just_below(high)


# A variable, and the cells that it should be in.
Aim = tuple[Variable, int]


def to_number(value: Any) -> float:
    if type(value) is int:
        return value
    if isinstance(value, time):
        value = datetime.combine(date.min, value, UTC)
    if isinstance(value, datetime):
        return (value - _FIRST_INSTANT) // _TICK
    return float(value.toordinal() if isinstance(value, date) else value)


def roundest(low: float, high: float) -> float:
    """A number of few digits strictly between two others, if there is one."""
    if math.isinf(low) and math.isinf(high):
        return 1.0
    if math.isinf(low):
        return 0.0 - roundest(-high, math.inf)
    if math.isinf(high):
        return max(math.floor(low) + 1.0, _next_float(low))
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    last_resort = _next_float(low) if _next_float(low) < high else just_below(high)
    return next((n for n in rounded if low < n < high), last_resort)


def _next_float(number: float) -> float:
    return float(number) if float(number) > number else math.nextafter(number, math.inf)


def mask_of(places: list[int]) -> int:
    octets = bytearray(max(places, default=0) // 8 + 1)
    for place in places:
        octets[place // 8] |= 1 << place % 8
    return int.from_bytes(octets, "little")


def bits(mask: int) -> Iterator[int]:
    """The places of the set bits, lowest first."""
    if mask.bit_length() > _LONG:
        yield from (place for place, digit in enumerate(reversed(bin(mask))) if digit == "1")
        return
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def nearest_cell(cells: int, origin: int) -> int:
    above, below = cells >> origin, cells & ((1 << origin) - 1)
    up, down = origin + (above & -above).bit_length() - 1, below.bit_length() - 1
    return up if above and (down <= MISSING or up - origin <= origin - down) else down

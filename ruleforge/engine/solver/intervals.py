"""Interval arithmetic: bounds on a computed value, from bounds on its operands.

An *estimate* is an `Interval`, or the value itself where that is known.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time
from typing import Any, NamedTuple

from ruleforge.engine import reference
from ruleforge.engine.solver.variables import RANGES, Variable, bits, to_number
from ruleforge.language import arithmetic, tree
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.numbers import is_long

_TINY = math.ulp(0.0)
# More than `arithmetic.corrected` can move a result, as a share of its operands.
_SLACK = 4 * arithmetic.ROUNDING_ERROR


class Interval(NamedTuple):
    """Both ends are included. They bound the length of a list, and say nothing of text."""

    low: float = -math.inf
    high: float = math.inf
    # Every value is a whole number divided by this, unless it is 0.
    scale: float = 0
    missing: bool = False
    # It can be missing for extreme values alone, as `inf - inf` or a day past the year 9999 is.
    overflows: bool = False
    # The cell of its variable that it lies in, once it has been split.
    cell: int = 0


# Stands for the result of a rule that does not count.
SKIPPED = ...
ANY, UNKNOWN = Interval(), Interval(missing=True)
COUNT = Interval(0, arithmetic.WHOLE_FLOATS, 1)
_RESULTS = {
    "count": COUNT,
    "years_between": Interval(-date.max.year, date.max.year, 1),
    "seconds_between": Interval(-1e12, 1e12),
    "year": Interval(1, date.max.year, 1),
    "month": Interval(1, 12, 1),
    "day": Interval(1, 31, 1),
    "weekday": Interval(1, 7, 1),
    "hour": Interval(0, 23, 1),
    "minute": Interval(0, 59, 1),
    "date": ANY,
    "time": ANY,
}


def bounds(estimate: Any) -> Interval:
    """Return an interval that holds an estimate, which is not missing."""
    if isinstance(estimate, Interval):
        return estimate
    if isinstance(estimate, tuple):
        return Interval(len(estimate), len(estimate), 1)
    if type(estimate) is bool or not isinstance(estimate, float | int | date | time):
        return ANY
    number = to_number(estimate)
    return Interval(number, number, int(number % 1 == 0))


def hull(estimates: Iterable[Any]) -> Interval:
    lows, highs, scales, missing, overflows, _ = zip(*map(bounds, estimates), strict=True)
    scale = max(scales) if all(scales) else 0
    return Interval(min(lows), max(highs), scale, any(missing), any(overflows))


def split(whole: Interval, variable: Variable) -> Iterator[tuple[int, Any]]:
    """Yield each cell that the interval reaches, but for missing, with the estimate within it."""
    if variable.is_list:
        yield from [(2, ())] if whole.low <= 0 else ()
        yield from [(3, Interval(max(whole.low, 1), whole.high, cell=3))] if whole.high > 0 else ()
        return
    if is_whole := variable.type in RANGES:
        first, last = RANGES[variable.type]
        whole = Interval(max(whole.low, first), min(whole.high, last), 1)
    for cell in bits(variable.domain & ~1):
        value = variable.value_in(cell) if cell % 2 == 0 else None
        if not variable.ordered:
            yield cell, Interval(cell=cell) if value is None else value
            continue
        if value is None:
            low, high = variable.ends(cell)
            low, high = (low + 1, high - 1) if is_whole else (_inside(low, 1), _inside(high, -1))
        else:
            low = high = to_number(value)
        low = _on_grid(max(low, whole.low), whole.scale)
        high = -_on_grid(-min(high, whole.high), whole.scale)
        if low <= high:
            yield cell, Interval(low, high, whole.scale, cell=cell) if value is None else value


def _inside(end: float, way: int) -> float:
    """Return the number next to an excluded end. Long whole numbers lie between the floats."""
    if math.isinf(end) and end * way < 0:
        return end
    beside = math.nextafter(end, way * math.inf)
    return int(end) + way if is_long(end) or is_long(beside) else beside


def _on_grid(low: float, scale: float) -> float:
    """Return the first whole number over `scale` that is not below `low`."""
    if not scale or abs(low) * scale >= 1e14:
        return low
    whole = math.floor(low * scale)
    return next(n / scale for n in range(whole - 1, whole + 3) if n / scale >= low)


def calculate(operator: str, left: Any, right: Any) -> Any:
    """Return the estimate of `+`, `-`, `*` or `/`."""
    if type(left) is type(right) is float:
        return arithmetic.OPERATORS[operator](left, right)
    if left is None or right is None or (operator == "/" and right == 0):
        return None
    if not isinstance(left, Interval) and not isinstance(right, Interval):
        return arithmetic.OPERATORS[operator](left, right)
    a, b = _floats(bounds(left)), _floats(bounds(right))
    b = _negated(b) if operator == "-" else b
    found = _product(a, b) if operator == "*" else _ratio(a, b) if operator == "/" else _sum(a, b)
    return Interval(
        found.low,
        found.high,
        int(operator != "/" and a.scale == b.scale == 1),
        found.missing or a.missing or b.missing,
        found.overflows or a.overflows or b.overflows,
    )


def _floats(a: Interval) -> Interval:
    return Interval(float(a.low), float(a.high), *a[2:5])


def _negated(a: Interval) -> Interval:
    return Interval(-a.high, -a.low, *a[2:5])


def _below(result: float, *operands: float) -> float:
    """Return a lower bound on a corrected result. No correction crosses a whole number."""
    if not math.isfinite(result):
        return -math.inf if math.isnan(result) else result
    size = max(map(abs, (result, *operands)))
    return max(float(math.floor(result)), result - size * _SLACK)


def _sum(a: Interval, b: Interval) -> Interval:
    low, high = _below(a.low + b.low, a.low, b.low), -_below(-a.high - b.high, a.high, b.high)
    return Interval(low, high, overflows=math.isnan(a.low + b.high) or math.isnan(a.high + b.low))


def _product(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0.0 for x in a[:2] for y in b[:2]]
    overflows = any(x.low <= 0 <= x.high and _is_endless(y) for x, y in ((a, b), (b, a)))
    return Interval(_below(min(corners)), -_below(-max(corners)), overflows=overflows)


def _ratio(a: Interval, b: Interval) -> Interval:
    ends = [y for y in (b.low, b.high, -_TINY, _TINY) if y and b.low <= y <= b.high]
    corners = [q for x in a[:2] for y in ends if not math.isnan(q := x / y)] or [0.0]
    low, high = _below(min(corners)), -_below(-max(corners))
    return Interval(low, high, 0, b.low <= 0 <= b.high, _is_endless(a) and _is_endless(b))


def _is_endless(a: Interval) -> bool:
    return math.isinf(a.low) or math.isinf(a.high)


def difference(left: Any, right: Any) -> Any:
    """Return the estimate of a number that has the sign of `left - right`."""
    if left is None or right is None:
        return None
    if isinstance(left, Interval) or isinstance(right, Interval):
        a, b = bounds(left), bounds(right)
        low = 0.0 if a.low == b.high else math.inf if a.low > b.high else -math.inf
        high = 0.0 if a.high == b.low else math.inf if a.high > b.low else -math.inf
        return Interval(min(low, _TINY), max(high, -_TINY))
    if left == right or isinstance(left, str):
        return float(left != right)
    # Long whole numbers may differ by less than their floats show.
    return to_number(left) - to_number(right) or (1.0 if left > right else -1.0)


def loop(node: tree.Comprehension, names: Sequence[str], items: Any, *values: Any) -> Any:
    """Return the estimate of a loop, from those of its list and of the names in its body."""
    if items in (None, ()) or not any(isinstance(each, Interval) for each in (items, *values)):
        return reference.evaluate_node(node, [items], dict(zip(names, values, strict=True)))
    lengths = bounds(items)
    return Interval(0 if node.condition else lengths.low, lengths.high)


def evaluate(node: tree.Expr, *operands: Any) -> Any:
    """Return the estimate of any other operation."""
    if not any(isinstance(operand, Interval) for operand in operands):
        return reference.evaluate_node(node, list(operands), {})
    if isinstance(node, tree.ListExpr):
        return bounds(operands)
    if isinstance(node, tree.In) and operands[1] == ():
        return node.negated
    if None in operands:
        # A list that is known only by its length is not empty.
        return None
    if isinstance(node, tree.Negate):
        return _negated(_floats(operands[0]))
    if not isinstance(node, tree.Call):
        return UNKNOWN
    builtin = FUNCTIONS[node.function]
    found = _call(node.function, builtin.scalar, operands)
    return found or Interval(missing=builtin.partial or builtin.on_lists)


def _call(name: str, scalar: Callable[..., Any], operands: tuple[Any, ...]) -> Interval | None:
    first = bounds(operands[0])
    match name:
        case "length":
            return Interval(max(first.low, 0), min(first.high, COUNT.high), 1)
        case "min" | "max" if operands[1:]:
            lows, highs, *_ = zip(*map(bounds, operands), strict=True)
            return Interval(scalar(*lows), scalar(*highs), hull(operands).scale)
        case "abs":
            low, high = _floats(first)[:2]
            return Interval(max(low, -high, 0.0), max(-low, high), first.scale)
        case "floor" | "ceil":
            return Interval(scalar(first.low), scalar(first.high), 1)
        case "round":
            low, high = _floats(first)[:2]
            ends = (scalar(end, *operands[1:]) for end in (_below(low), -_below(-high)))
            low, high = ends
            return Interval(low, high, 10 ** (operands[1] if operands[1:] else 0))
        case "exp":
            return Interval(_below(scalar(first.low)), -_below(-scalar(first.high)))
        case "ln" if first.high > 0:
            low, high = scalar(max(first.low, _TINY)), scalar(first.high)
            return Interval(_below(low), -_below(-high), missing=first.low <= 0)
        case "sqrt" if first.high >= 0:
            low, high = scalar(max(first.low, 0.0)), scalar(first.high)
            return Interval(_below(_below(low)), -_below(_below(-high)), missing=first.low < 0)
        case "power" if first.low > 0:
            return Interval(0.0)
        case "power" if bounds(operands[1]).scale == 1:
            may_divide = first.low <= 0 <= first.high and bounds(operands[1]).low < 0
            return Interval(missing=may_divide, overflows=True)
        case "mod" if (divisor := bounds(operands[1])).low > 0:
            is_whole = first.scale == divisor.scale == 1 and divisor.high < 1e15
            high = divisor.high - 1 if is_whole else -_below(-divisor.high)
            return Interval(0.0, high, is_whole, overflows=True)
        case "add_days" | "add_months":
            return Interval(missing=bounds(operands[1]).scale != 1, overflows=True)
    found = _RESULTS.get(name)
    # A time zone can move an instant out of the calendar.
    return found and found._replace(overflows=isinstance(operands[-1], str))

"""The strategies that combine computed results, as the stages of a term."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ruleforge.engine.solver import intervals
from ruleforge.engine.solver.intervals import SKIPPED
from ruleforge.engine.solver.symbols import Symbol
from ruleforge.engine.solver.terms import Stage
from ruleforge.language import tree

# In all of these an *offer* is a branch's result or extra, or SKIPPED where it does not count.


def additions(zero: Symbol, offers: Sequence[Symbol], has_default: bool) -> list[Stage]:
    """Return the stages of a `sum`, which adds in file order. A default is taken as it is."""

    def add(total: Any, amount: Any) -> Any:
        return total if amount is SKIPPED else intervals.calculate("+", total, amount)

    def instead(total: Any, default: Any) -> Any:
        return total if default is SKIPPED else default

    steps = [add] * (len(offers) - has_default) + [instead] * has_default
    return [(float, [zero]), *((step, [offer]) for step, offer in zip(steps, offers, strict=True))]


def limits(decision: tree.Decision) -> list[Stage]:
    """Return the stages that keep a total within the decision's `min` and `max`."""
    calls = ((tree.Call((), function), end) for function, end in decision.limit_calls())
    return [(partial(intervals.evaluate, call, end), []) for call, end in calls]


def extreme(sign: int, offers: Sequence[Symbol]) -> list[Stage]:
    """Return the stages of a `min` or `max`. One of the offers always counts."""
    call = tree.Call((), "max" if sign > 0 else "min")

    def pick(best: Any, offer: Any) -> Any:
        if best is SKIPPED or offer is SKIPPED:
            return offer if best is SKIPPED else best
        return intervals.evaluate(call, best, offer)

    return [(lambda first: first, offers[:1]), *((pick, [offer]) for offer in offers[1:])]


def extreme_extra(sign: int, *values: Any) -> Any:
    """Return the extra beside the least or greatest offer. The offers come first in `values`."""
    half = len(values) // 2
    pairs = [
        pair for pair in zip(values[:half], values[half:], strict=True) if pair[0] is not SKIPPED
    ]
    missing = [extra for result, extra in pairs if result is None]
    return missing[0] if missing else max(pairs, key=lambda pair: sign * pair[0])[1]


def listed(*offers: Any) -> tuple[Any, ...]:
    return tuple(offer for offer in offers if offer is not SKIPPED)


def collected(*offers: Any) -> tuple[Any, ...] | None:
    return None if None in offers else listed(*offers)

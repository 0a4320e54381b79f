"""Conflict resolution among the rules of one priority, as in `engine/strategies.py`."""

from __future__ import annotations

import functools
from typing import Any

from .arithmetic import _add, _unless_nan
from .errors import ConflictError, _listing, _spell


class _Hit:
    """What a rule gives when it fires, or what a strategy makes of several."""

    __slots__ = ("behind", "confidence", "extras", "rule", "value", "weight")

    def __init__(
        self,
        rule: Any,
        value: Any,
        confidence: Any = 1.0,
        weight: float = 1.0,
        extras: dict[str, Any] | None = None,
        behind: list[_Hit] | None = None,
    ) -> None:
        self.rule, self.value, self.confidence = rule, value, confidence
        self.weight, self.extras, self.behind = weight, extras, behind


# Scores or totals this close to the highest are tied.
_TOLERANCE = 1e-9


def _by_best(fired: list[_Hit]) -> _Hit:
    least = max([hit.weight * hit.confidence for hit in fired]) - _TOLERANCE
    return next(hit for hit in fired if hit.weight * hit.confidence >= least)


def _voters(fired: list[_Hit], declared: list[Any]) -> list[_Hit]:
    """Those for the winning value. A tie goes to the first declared, or else to the earliest."""
    totals: dict[Any, float] = {}
    for hit in fired:
        totals[hit.value] = totals.get(hit.value, 0.0) + hit.weight * hit.confidence
    least = max(totals.values()) - _TOLERANCE
    winner = next(v for v in declared or totals if v in totals and totals[v] >= least)
    return [hit for hit in fired if hit.value == winner]


def _by_vote(fired: list[_Hit], declared: list[Any]) -> _Hit:
    voters = _voters(fired, declared)
    share = _add_up([h.weight * h.confidence for h in voters]) / _add_up([h.weight for h in fired])
    best = _by_best(voters)
    return _Hit(best.rule, best.value, share, extras=best.extras, behind=voters)


def _by_unique(fired: list[_Hit], decision: str) -> _Hit:
    if len(fired) > 1:
        rules = _listing([hit.rule for hit in fired], "and")
        raise ConflictError(f"{decision} allows one rule, but {rules} fired")
    return fired[0]


def _by_any(fired: list[_Hit], decision: str) -> _Hit:
    if any(hit.value != fired[0].value for hit in fired):
        results = _listing([f"{hit.rule} gives {_spell(hit.value)}" for hit in fired], "and")
        raise ConflictError(f"the rules of {decision} must agree, but {results}")
    return fired[0]


def _by_collect(fired: list[_Hit], extra_names: list[str]) -> _Hit:
    results = [hit.value for hit in fired]
    extras = {name: [(hit.extras or {}).get(name) for hit in fired] for name in extra_names}
    rule, confidence = (fired[0].rule, fired[0].confidence) if fired else (None, None)
    return _Hit(rule, None if None in results else results, confidence, extras=extras, behind=fired)


def _by_sum(fired: list[_Hit], extra_names: list[str]) -> _Hit:
    """Of whole numbers, which floats add exactly."""
    hit = _by_collect(fired, extra_names)
    hit.value = _add_up(hit.value)
    return hit


def _by_decimal_sum(fired: list[_Hit], extra_names: list[str]) -> _Hit:
    hit = _by_collect(fired, extra_names)
    if hit.rule == "otherwise":
        hit.value = fired[0].value
    elif hit.value is not None:
        hit.value = _unless_nan(functools.reduce(_add, hit.value, 0.0))
    return hit


def _at_least(hit: _Hit, limit: float) -> _Hit:
    if hit.value is not None and hit.value < limit:
        hit.value = limit
    return hit


def _at_most(hit: _Hit, limit: float) -> _Hit:
    if hit.value is not None and hit.value > limit:
        hit.value = limit
    return hit


def _by_min(fired: list[_Hit]) -> _Hit:
    missing = [hit for hit in fired if hit.value is None]
    return missing[0] if missing else min(fired, key=lambda hit: hit.value)


def _by_max(fired: list[_Hit]) -> _Hit:
    missing = [hit for hit in fired if hit.value is None]
    return missing[0] if missing else max(fired, key=lambda hit: hit.value)


def _add_up(terms: list[float]) -> float:
    # From Python 3.12 on, sum() compensates for rounding, and would give other last digits.
    total = 0.0
    for term in terms:
        total += term
    return total

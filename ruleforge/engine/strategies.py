"""Conflict resolution for one record: the definition of each strategy."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from ruleforge.errors import ConflictError
from ruleforge.language import arithmetic
from ruleforge.language.spelling import listing, spell_name, spell_value
from ruleforge.language.tree import Block, Branch, Decision, Group

# Scores or totals this close to the highest are tied.
TOLERANCE = 1e-9


# Neither is changed once it is passed on. Frozen, they would take three times as long to make.
@dataclass(slots=True)
class Candidate:
    """A rule or group that fired, or an `otherwise`."""

    value: Any
    extras: Mapping[str, Any]
    name: str
    # None where a let computes it and is missing, which a weighted strategy does not allow.
    confidence: Any
    weight: float
    priority: float
    tests: int

    @property
    def score(self) -> float:
        return float(self.weight * self.confidence)


@dataclass(slots=True)
class Verdict:
    value: Any
    deciding: Candidate | None
    # The candidates behind the value, in file order.
    behind: Sequence[Candidate]
    confidence: float | None


def candidate(branch: Branch, value: Any, extras: Mapping[str, Any], tests: int) -> Candidate:
    return Candidate(
        value, extras, branch.name, branch.confidence, branch.weight, branch.priority, tests
    )


def group_candidate(group: Group, deciding: Candidate) -> Candidate:
    name = f"{group.name}.{deciding.name}"
    confidence = group.number("confidence", deciding.confidence)
    return Candidate(
        deciding.value, deciding.extras, name, confidence, group.weight, group.priority, 0
    )


def resolve(
    decision: Decision, block: Block, fired: Sequence[Candidate], otherwise: Candidate | None
) -> Verdict:
    """Decide a block, which is the decision itself or one of its groups."""
    strategy = block.strategy
    if fired:
        verdict = STRATEGIES[strategy.name](top_priority(fired), decision)
    elif otherwise:
        verdict = _collect([otherwise], decision) if strategy.collects else sole(otherwise)
    else:
        verdict = Verdict(
            () if strategy.collects else 0.0 if strategy.adds else None, None, (), None
        )
    if strategy.adds and decision.limits and verdict.value is not None:
        verdict.value = min(max(verdict.value, decision.limits[0]), decision.limits[1])
    return verdict


def top_priority(fired: Sequence[Candidate]) -> list[Candidate]:
    top = max(c.priority for c in fired)
    return [c for c in fired if c.priority == top]


def totals(candidates: Sequence[Candidate]) -> dict[Any, float]:
    """The total score of each value, in the order of its earliest candidate."""
    sums: dict[Any, float] = {}
    for c in candidates:
        sums[c.value] = sums.get(c.value, 0.0) + c.score
    return sums


def sole(winner: Candidate) -> Verdict:
    return Verdict(winner.value, winner, (winner,), winner.confidence)


def _highest_score(candidates: Sequence[Candidate]) -> Candidate:
    top = max(c.score for c in candidates)
    return next(c for c in candidates if c.score >= top - TOLERANCE)


def _vote(candidates: list[Candidate], decision: Decision) -> Verdict:
    sums = totals(candidates)
    top = max(sums.values())
    order = [literal.value for literal in decision.values] or sums
    value = next(v for v in order if v in sums and sums[v] >= top - TOLERANCE)
    voters = [c for c in candidates if c.value == value]
    # From Python 3.12 on, sum() compensates for rounding, which no other back end does.
    confidence = sums[value] / reduce(operator.add, [c.weight for c in candidates], 0.0)
    return Verdict(value, _highest_score(voters), voters, confidence)


def _unique(candidates: list[Candidate], decision: Decision) -> Verdict:
    if len(candidates) > 1:
        names = listing([c.name for c in candidates])
        raise ConflictError(f"{spell_name(decision.name)} allows one rule, but {names} fired")
    return sole(candidates[0])


def _any(candidates: list[Candidate], decision: Decision) -> Verdict:
    if any(c.value != candidates[0].value for c in candidates):
        results = listing([f"{c.name} gives {spell_value(c.value)}" for c in candidates])
        raise ConflictError(f"the rules of {spell_name(decision.name)} must agree, but {results}")
    return sole(candidates[0])


def _collect(candidates: list[Candidate], _: Decision) -> Verdict:
    results = tuple(c.value for c in candidates)
    value = None if None in results else results
    return Verdict(value, candidates[0], candidates, candidates[0].confidence)


def _sum(candidates: list[Candidate], _: Decision) -> Verdict:
    total = arithmetic.total([c.value for c in candidates])
    return Verdict(total, candidates[0], candidates, candidates[0].confidence)


def _extreme(candidates: list[Candidate], pick: Callable[..., Candidate]) -> Verdict:
    missing = [c for c in candidates if c.value is None]
    return sole(missing[0] if missing else pick(candidates, key=lambda c: c.value))


STRATEGIES: dict[str, Callable[[list[Candidate], Decision], Verdict]] = {
    "first": lambda candidates, _: sole(candidates[0]),
    "specific": lambda candidates, _: sole(max(candidates, key=lambda c: c.tests)),
    "best": lambda candidates, _: sole(_highest_score(candidates)),
    "vote": _vote,
    "unique": _unique,
    "any": _any,
    "collect": _collect,
    "sum": _sum,
    "min": lambda candidates, _: _extreme(candidates, min),
    "max": lambda candidates, _: _extreme(candidates, max),
}

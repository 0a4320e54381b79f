"""The record path's vote, which gives what `strategies.resolve` gives in fewer passes."""

from collections.abc import Callable
from typing import Any

from ruleforge.engine.strategies import TOLERANCE, Candidate, Verdict
from ruleforge.language.tree import Decision


def voter(decision: Decision) -> Callable[[list[Candidate]], Verdict]:
    """Counts one or more candidates of the same priority."""
    places = {literal.value: place for place, literal in enumerate(decision.values)}
    new = tuple.__new__

    def vote(fired: list[Candidate]) -> Verdict:
        totals: dict[Any, float] = {}
        weights = 0.0
        for c in fired:
            value, weight = c.value, c.weight
            totals[value] = totals.get(value, 0.0) + weight * c.confidence
            weights += weight
        if len(totals) > 1:
            least, earliest = max(totals.values()) - TOLERANCE, len(places) + 1
            for option, total in totals.items():
                if total >= least and (place := places.get(option, 0)) < earliest:
                    value, earliest = option, place
            fired = [c for c in fired if c.value == value]
        deciding = fired[0]
        if len(fired) > 1:
            scores = [c.weight * c.confidence for c in fired]
            least = max(scores) - TOLERANCE
            for deciding, score in zip(fired, scores):  # noqa: B007, B905
                if score >= least:
                    break
        return new(Verdict, (value, deciding, fired, totals[value] / weights))

    return vote

"""The record path's vote, which gives what `strategies.resolve` gives in fewer passes."""

from collections.abc import Callable
from typing import Any

from ruleforge.engine.strategies import TOLERANCE, Candidate, Verdict
from ruleforge.language.tree import Decision


def voter(decision: Decision) -> Callable[[list[Candidate]], Verdict]:
    """Counts one or more candidates of the same priority."""
    places = {literal.value: place for place, literal in enumerate(decision.values)}

    def vote(fired: list[Candidate]) -> Verdict:
        totals: dict[Any, float] = {}
        weights = top = 0.0
        for c in fired:
            value = c.value
            total = totals[value] = totals.get(value, 0.0) + c.weight * c.confidence
            weights += c.weight
            if total > top:
                top = total
        if len(totals) > 1:
            # Without declared values all have the place 0, and the earliest to fire stays.
            least, earliest = top - TOLERANCE, len(places) + 1
            for option in totals:
                if totals[option] >= least and places.get(option, 0) < earliest:
                    value, earliest = option, places.get(option, 0)
        voters, top = [], 0.0
        for c in fired:
            if c.value == value:
                voters.append(c)
                if c.weight * c.confidence > top:
                    top = c.weight * c.confidence
        for deciding in voters:
            if deciding.weight * deciding.confidence >= top - TOLERANCE:
                break
        return Verdict(value, deciding, voters, totals[value] / weights)

    return vote

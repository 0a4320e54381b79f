"""Backtracking search for a point that satisfies all assumptions, branching on repairs."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from ruleforge.engine.solver.formulas import Formula, State

# Negating the repairs already tried keeps branches disjoint, but slows every step below them.
_MOST_RULED_OUT = 12


class Undecided(Exception):
    """The solver can neither prove nor refute the goal. The message says why."""


class OnlyByOverflow(Undecided):
    """No record meets the goal, but by way of infinity or a day past the calendar."""

    def __init__(self) -> None:
        super().__init__("it depends on extreme values, such as infinity")


class BudgetExhausted(Undecided):
    def __init__(self) -> None:
        super().__init__("the time ran out")


@dataclass
class Budget:
    """Counts the processor time of this thread, so that a busy machine changes no result."""

    steps: float = math.inf
    deadline: float = math.inf

    @classmethod
    def of(cls, seconds: float) -> "Budget":
        return cls(deadline=time.thread_time() + seconds)

    @property
    def expired(self) -> bool:
        return time.thread_time() > self.deadline

    def spend(self, steps: float = 1) -> None:
        self.steps -= steps
        if self.steps < 0 or self.expired:
            raise BudgetExhausted


def search(
    start: State | None, budget: Budget, settle: Callable[[State], bool] | None = None
) -> State | None:
    """Return a satisfying state, or None. `settle` may move a state's point, or reject it."""
    stack: list[Iterator[State | None]] = [iter([start])]
    while stack:
        for state in stack[-1]:
            budget.spend()
            if state is not None and (settle is None or settle(state)):
                repairs = _next_repairs(state)
                if repairs is None:
                    return state
                stack.append(_branches(state, repairs))
                break
        else:
            stack.pop()
    return None


def _next_repairs(state: State) -> Iterator[Formula] | None:
    """Return the repairs of a forced or else the newest false formula. None if all are true."""
    chosen = None
    for formula in reversed(state.pending):
        if not state.holds(formula):
            repairs = formula.repairs(state)
            some = list(islice(repairs, 2))
            if not some:
                return repairs
            forced = len(some) == 1 and some[0] not in state.assumed
            if chosen is None or forced:
                chosen = chain(some, repairs)
    return chosen


def _branches(state: State, repairs: Iterator[Formula]) -> Iterator[State | None]:
    tried: list[Formula] = []
    for repair in repairs:
        yield state.assuming([*tried, repair])
        if len(tried) < _MOST_RULED_OUT:
            tried.append(~repair)

"""Runs the automaton of a pattern, as `language/automaton.py` does."""

from __future__ import annotations

import bisect
from typing import Any


class _Pattern:
    """Thompson's automaton, made deterministic as it is used. Unlike `re`, it takes linear time.

    A state is what it needs and the states that follow. It needs "", or an anchor, or a code point
    within bounds that alternate between the first that is in and the first that is out. In state 0
    the pattern has been found.
    """

    def __init__(self, start: int, states: list[Any]) -> None:
        self.start, self.states = start, states
        # By a set of states with what precedes it, and a character: the next such, or True.
        self.moves: dict[Any, Any] = {}
        # Equal sets are made one object, which compares at once.
        self.sets: dict[Any, Any] = {}

    def search(self, text: str) -> bool:
        current: Any = (frozenset(), "")
        for character in text:
            move = (current, character)
            current = self.moves.get(move) or self.step(*move)
            if current is True:
                return True
        return (self.moves.get((current, "")) or self.step(current, "")) is True

    def step(self, current: Any, character: str) -> Any:
        """The end of the text is "". For anchors, a word character is "a" and any other " "."""
        states, before = current
        is_word = character.isascii() and (character.isalnum() or character == "_")
        after = character and ("a" if is_word else " ")
        edge = (before == "a") != is_word
        holds = {"": True, "^": not before, "$": not after, "b": edge, "B": not edge}
        pending, seen, reached = [self.start, *states], set(), set()
        while pending:
            if (state := pending.pop()) not in seen:
                seen.add(state)
                needs, targets = self.states[state]
                if isinstance(needs, str):
                    pending += targets if holds[needs] else ()
                elif character and bisect.bisect_right(needs, ord(character)) % 2:
                    reached.update(targets)
        if len(self.moves) > 5000:
            self.moves, self.sets = {}, {}
        following = 0 in seen or (frozenset(reached), after)
        following = self.moves[current, character] = self.sets.setdefault(following, following)
        return following

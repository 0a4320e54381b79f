"""Matches a pattern in linear time: Thompson's automaton, made deterministic as it is used."""

from __future__ import annotations

from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple, assert_never

from ruleforge.language.patterns import (
    WORD,
    Anchor,
    Characters,
    Choice,
    Pattern,
    PatternError,
    Repeat,
    parse_pattern,
)

MAX_STATES = 1000
_MOST_CACHED = 5000
# The state in which the pattern has been found.
FOUND = 0


class State(NamedTuple):
    # To go on, it needs a character within these bounds, which alternate between the first that
    # is in and the first that is out. Or it needs an anchor to hold, or with "" nothing.
    needs: tuple[int, ...] | str
    targets: list[int]


class _Set(dict[str, "_Set | bool"]):
    """A set of states, which maps a character to the next set or to the answer. "" is the end."""

    __slots__ = ("automaton", "before", "states")

    def __init__(self, automaton: Automaton, states: frozenset[int], before: str) -> None:
        # `before` is "" at the start, "a" after a word character, and else " ".
        self.automaton, self.states, self.before = automaton, states, before

    def __missing__(self, character: str) -> _Set | bool:
        following = self[character] = self.automaton.step(self, character)
        return following


class Automaton:
    def __init__(self, pattern: Pattern) -> None:
        self.states = [State("", [])]
        self.start = self._build(pattern, FOUND)
        self._forget()

    def _forget(self) -> None:
        self._sets: dict[tuple[frozenset[int], str], _Set] = {}
        self.first, self._steps = _Set(self, frozenset(), ""), 0

    def _add(self, needs: tuple[int, ...] | str, *targets: int) -> int:
        if len(self.states) > MAX_STATES:
            raise PatternError(f"with its counts written out, it has over {MAX_STATES:,} parts")
        self.states.append(State(needs, list(targets)))
        return len(self.states) - 1

    def _build(self, pattern: Pattern, then: int) -> int:
        """Add the states that match the pattern and go on to `then`. Return the first of them."""
        match pattern:
            case Characters(ranges):
                return self._add(tuple(at for low, high in ranges for at in (low, high + 1)), then)
            case Anchor(kind):
                return self._add(kind, then)
            case Choice(options):
                starts = [then] * len(options)
                for place, parts in enumerate(options):
                    for part in reversed(parts):
                        starts[place] = self._build(part, starts[place])
                return self._add("", *starts)
            case Repeat(part, fewest, most):
                start = self._add("", then)
                if most is None:
                    self.states[start].targets.append(self._build(part, start))
                for _ in range((most or fewest) - fewest):
                    start = self._add("", self._build(part, start), then)
                for _ in range(fewest):
                    start = self._build(part, start)
                return start
            case _:
                assert_never(pattern)

    def step(self, current: _Set, character: str) -> _Set | bool:
        self._steps += 1
        if self._steps > _MOST_CACHED:
            self._forget()
        after = character and ("a" if any(a <= ord(character) <= b for a, b in WORD) else " ")
        edge = (current.before == "a") != (after == "a")
        holds = {"": True, "^": not current.before, "$": not after, "b": edge, "B": not edge}
        pending, seen, reached = [self.start, *current.states], set(), set()
        while pending:
            if (number := pending.pop()) not in seen:
                seen.add(number)
                needs, targets = self.states[number]
                if isinstance(needs, str):
                    pending += targets if holds[needs] else ()
                elif character and bisect_right(needs, ord(character)) % 2:
                    reached.update(targets)
        if FOUND in seen or not character:
            return FOUND in seen
        key = frozenset(reached), after
        return self._sets.setdefault(key, _Set(self, *key))

    def search(self, text: str) -> bool:
        """Whether the pattern is found anywhere in the text."""
        current = self.first
        for character in text:
            following = current[character]
            if isinstance(following, bool):
                return following
            current = following
        return current[""] is True


@lru_cache(1024)
def automaton(pattern: str) -> Automaton:
    """Raises PatternError."""
    return Automaton(parse_pattern(pattern))


def matches(text: str, pattern: str) -> bool:
    return automaton(pattern).search(text)

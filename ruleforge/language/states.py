"""Links the automaton's states, rules and patterns into objects that the parser can follow."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from ruleforge.language import automaton
from ruleforge.language.lowering import Lowering

END = "$END"

# Matches what is skipped and then a terminal, whose name it has by the number of its group.
Scanner: TypeAlias = tuple[Callable[[str, int], re.Match[str] | None], tuple[str, ...]]


class State:
    __slots__ = ("actions", "scanner")

    def __init__(self) -> None:
        # By symbol, the next state or a reduction. That is a tuple of the symbol that it makes,
        # its length, the number of values that it takes, and what makes one value of those.
        self.actions: dict[str, Any] = {}
        # Compiled when it is first needed.
        self.scanner: Scanner | None = None


class Machine:
    def __init__(self) -> None:
        tables = automaton.load()
        self.terminals, self.dropped = tables["terminals"], frozenset(tables["dropped"])
        self.skipped = re.compile(f"(?>(?:{'|'.join(tables['ignored'])})*)")
        self._scanners: dict[tuple[str, ...], Scanner] = {}
        lowering, rules = Lowering(), []
        for origin, length, method, shape in tables["rules"]:
            make = _maker(lowering, method, shape) if method else None
            rules.append((origin, length, len(shape.replace("-", "")), make))
        states = [State() for _ in tables["states"]]
        for state, actions in zip(states, tables["states"], strict=True):
            state.actions = {s: states[to] if to >= 0 else rules[~to] for s, to in actions.items()}
        self.start, self.accepting = states[0], states[0].actions["start"]

    def scanner(self, state: State) -> Scanner:
        """As in Lark's contextual lexer, only the terminals that the state can use are tried."""
        names = tuple(name for name in self.terminals if name in state.actions)
        if names not in self._scanners:
            options = "".join(f"({self.terminals[name]})|" for name in names)
            pattern = re.compile(rf"{self.skipped.pattern}(?:{options}(\Z))")
            assert pattern.groups == len(names) + 1, "a terminal has a group that captures"
            self._scanners[names] = pattern.match, ("", *names, END)
        state.scanner = self._scanners[names]
        return state.scanner

    def accepted(self, stack: list[State]) -> set[str]:
        """The terminals that could come next."""
        return {terminal for terminal in self.terminals if _shift(list(stack), terminal)}

    def after(self, text: str) -> set[str]:
        """What could follow the start of a file, END included. Nothing follows a syntax error."""
        stack, end = [self.start], 0
        while True:
            scan, kinds = stack[-1].scanner or self.scanner(stack[-1])
            if not (match := scan(text, end)):
                return set()
            kind, end = kinds[match.lastindex or 0], match.end()
            if kind is END:
                accepted = self.accepted(stack)
                _shift(stack, END)
                return accepted | {END} if stack[-1] is self.accepting else accepted
            if not _shift(stack, kind):
                return set()


def _shift(stack: list[State], terminal: str) -> bool:
    """Reduce, and then take the terminal if it can stand there."""
    while isinstance(action := stack[-1].actions.get(terminal), tuple):
        del stack[len(stack) - action[1] :]
        stack.append(stack[-1].actions[action[0]])
    if action is not None:
        stack.append(action)
    return action is not None


@cache
def machine() -> Machine:
    return Machine()


def _maker(lowering: Lowering, method: str, shape: str) -> Callable[..., Any]:
    if method == "_list" and shape.rstrip(".") == "*":
        return _extended  # Copying the list would take time in the square of a run's length.
    make: Callable[..., Any] = _list if method == "_list" else getattr(lowering, method)
    if not shape.strip("."):
        return make

    def shaped(*values: Any) -> Any:
        arguments: list[Any] = []
        place = 0
        for mark in shape:
            if mark == "-":
                arguments.append(None)
                continue
            if mark == ".":
                arguments.append(values[place])
            else:
                arguments += values[place]
            place += 1
        return make(*arguments)

    return shaped


def _list(*items: Any) -> list[Any]:
    return list(items)


def _extended(items: list[Any], *more: Any) -> list[Any]:
    items += more
    return items

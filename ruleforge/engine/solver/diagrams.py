"""Reduced, ordered multi-valued decision diagrams, whose edges are sets of cells."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ruleforge.engine.solver.search import Budget, BudgetExhausted

_STEPS_BETWEEN_CLOCKS = 500


class TooLarge(Exception):
    """A diagram takes more steps to build than were allowed."""


class Node:
    """A test of the variable at `level`, or a leaf with a `value`. Equal diagrams are identical."""

    __slots__ = ("edges", "level", "value")

    def __init__(self, level: float, edges: Sequence[tuple["Node", int]], value: Any) -> None:
        self.level, self.edges, self.value = level, edges, value


class Diagrams:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        # The steps taken so far, and the count at which `TooLarge` is raised.
        self.steps, self.limit = 0, math.inf
        self._next_clock = 0
        self._unique: dict[object, Node] = {}
        self.true, self.false = self.leaf(True), self.leaf(False)
        self._joined: dict[tuple[Node, Node, Node], Node] = {}
        self._negated = {self.true: self.false, self.false: self.true}

    def leaf(self, value: Any) -> Node:
        key = type(value), repr(value) if type(value) is tuple else value
        if key not in self._unique:
            self._unique[key] = Node(math.inf, (), value)
        return self._unique[key]

    def node(self, level: float, edges: dict[Node, int]) -> Node:
        """Return the node with these cells for each child. They must cover the variable."""
        self.steps += len(edges)
        if self.steps > self._next_clock:
            if self.steps > self.limit:
                raise TooLarge
            if self.budget.expired:
                raise BudgetExhausted
            self._next_clock = self.steps + _STEPS_BETWEEN_CLOCKS
        if len(edges) == 1:
            return next(iter(edges))
        key = level, frozenset(edges.items())
        found = self._unique.get(key)
        if found is None:
            found = self._unique[key] = Node(level, tuple(edges.items()), None)
        return found

    def both(self, a: Node, b: Node) -> Node:
        return self._join(a, b, self.true, self.false)

    def either(self, a: Node, b: Node) -> Node:
        return self._join(a, b, self.false, self.true)

    def _join(self, a: Node, b: Node, neutral: Node, absorbing: Node) -> Node:
        if b is neutral or a is absorbing or a is b:
            return a
        if a is neutral or b is absorbing:
            return b
        if a.level > b.level:
            a, b = b, a
        found = self._joined.get(key := (a, b, neutral))
        if found is None:
            edges: dict[Node, int] = {}
            others = b.edges if a.level == b.level else ((b, -1),)
            for first, cells in a.edges:
                for second, more in others:
                    if common := cells & more:
                        child = self._join(first, second, neutral, absorbing)
                        edges[child] = edges.get(child, 0) | common
            found = self._joined[key] = self.node(a.level, edges)
        return found

    def negated(self, node: Node) -> Node:
        found = self._negated.get(node)
        if found is None:
            found = self.node(node.level, {self.negated(n): cells for n, cells in node.edges})
            self._negated[node], self._negated[found] = found, node
        return found

    def replace(self, root: Node, change: Callable[[Any], Node]) -> Node:
        """Replace each leaf with a diagram, which may test only variables below all of `root`."""
        done: dict[Node, Node] = {}

        def visit(node: Node) -> Node:
            if not node.edges:
                return done.setdefault(node, change(node.value))
            edges: dict[Node, int] = {}
            for old, cells in node.edges:
                child = done.get(old) or visit(old)
                edges[child] = edges.get(child, 0) | cells
            return done.setdefault(node, self.node(node.level, edges))

        return visit(root)

    def combine(self, function: Callable[..., Any], *roots: Node) -> Node:
        """Return the diagram of a function of the leaves of others."""

        def at_leaves(*nodes: Node) -> Node | None:
            if any(node.edges for node in nodes):
                return None
            self.steps += 3
            return self.leaf(function(*(node.value for node in nodes)))

        return self._apply(at_leaves, roots)

    def choose(self, condition: Node, chosen: Node, other: Node) -> Node:
        def at_once(test: Node, yes: Node, no: Node) -> Node | None:
            return yes if test is self.true or yes is no else no if test is self.false else None

        return self._apply(at_once, (condition, chosen, other))

    def _apply(self, settle: Callable[..., Node | None], roots: tuple[Node, ...]) -> Node:
        done: dict[tuple[Node, ...], Node] = {}

        def visit(nodes: tuple[Node, ...]) -> Node:
            found = settle(*nodes)
            if found is None:
                level = min([node.level for node in nodes])
                ways: list[tuple[tuple[Node, ...], int]] = [((), -1)]
                for node in nodes:
                    own = node.edges if node.level == level else ((node, -1),)
                    ways = [((*way, n), a & b) for way, a in ways for n, b in own if a & b]
                edges: dict[Node, int] = {}
                for way, cells in ways:
                    child = done.get(way) or visit(way)
                    edges[child] = edges.get(child, 0) | cells
                found = self.node(level, edges)
            done[nodes] = found
            return found

        return visit(roots)


def leaves(root: Node) -> Iterator[Any]:
    """Yield the value of each leaf, once."""
    seen, pending = {root}, [root]
    while pending:
        node = pending.pop()
        if not node.edges:
            yield node.value
        for child, _ in node.edges:
            if child not in seen:
                seen.add(child)
                pending.append(child)

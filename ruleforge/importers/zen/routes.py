"""Switches, and the conditions under which each node runs."""

from __future__ import annotations

from dataclasses import dataclass, field

from ruleforge.importers import conditions
from ruleforge.importers.decision_table import DecisionTable, Row
from ruleforge.importers.zen import logic
from ruleforge.importers.zen.definitions import identifier
from ruleforge.importers.zen.expressions import compute
from ruleforge.importers.zen.graph import Node, get, objects
from ruleforge.importers.zen.logic import TRUE, both, either, is_true
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.tables import hit_policy, holds
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames
from ruleforge.language.tree import Expr


@dataclass(eq=False)
class Fork:
    """A decision that names the way taken, or a let that is true if its one way is."""

    name: Expr
    ways: list[str | bool]
    # Where it is reached. Elsewhere it takes no way.
    route: Route
    # It takes a way wherever it is reached.
    is_total: bool
    # Its name is never missing.
    is_sure: bool


@dataclass(frozen=True)
class Route:
    """The runs that take any of some ways, or all runs."""

    ways: dict[Fork, frozenset[str | bool]] = field(default_factory=dict)
    always: bool = False
    # The forks that every such run passes, with the ways that it may take there.
    passed: dict[Fork, frozenset[str | bool]] = field(default_factory=dict, compare=False)

    @property
    def runs(self) -> Expr:
        tests = (
            f.name if True in ways else conditions.among(f.name, [w for w in f.ways if w in ways])
            for f, ways in self.ways.items()
        )
        return TRUE if self.always else either(*tests)

    @property
    def idle(self) -> Expr:
        return logic.negate(self.decided)

    @property
    def decided(self) -> Expr:
        """As `runs`, but never missing."""
        return self.runs if self.is_sure else logic.or_false(self.runs)

    @property
    def is_sure(self) -> bool:
        return all(fork.is_sure for fork in self.ways)

    def excludes(self, other: Route) -> bool:
        return any(not ways & other.passed.get(fork, ways) for fork, ways in self.passed.items())

    def __bool__(self) -> bool:
        return self.always or bool(self.ways)


ALWAYS = Route(always=True)


def union(routes: list[Route]) -> Route:
    if any(route.always for route in routes):
        return ALWAYS
    ways: dict[Fork, frozenset[str | bool]] = {}
    for route in routes:
        ways |= {fork: ways.get(fork, taken) | taken for fork, taken in route.ways.items()}
    for fork, taken in ways.items():
        if fork.is_total and len(taken) == len(fork.ways):
            rest = (_along(other, its) for other, its in ways.items() if other is not fork)
            return union([fork.route, *rest])
    # A fork that lies beyond another of the ways adds no runs.
    for fork in list(ways):
        if any(its <= ways.get(other, frozenset()) for other, its in fork.route.passed.items()):
            del ways[fork]
    passed = [_along(fork, taken).passed for fork, taken in ways.items()]
    common = {
        fork: frozenset().union(*(each[fork] for each in passed))
        for fork in (passed[0] if passed else ())
        if all(fork in each for each in passed)
    }
    return Route(ways, passed=common)


def _along(fork: Fork, ways: frozenset[str | bool]) -> Route:
    return Route({fork: ways}, passed=fork.route.passed | {fork: ways})


def switch(node: Node, scope: Scope, route: Route) -> dict[str, Route]:
    """Define a switch's choice, and return the route of each of its statements by id."""
    tests, labels, names = dict[str, Expr](), {}, UniqueNames()
    targets = {handle: target.name for target, handle in reversed(node.targets)}
    for statement in objects(node.content, "statements"):
        key, text = get(statement, "id", str), get(statement, "condition", str)
        tests[key], labels[key] = (
            TRUE if not text else logic.FALSE,
            names.fresh(targets.get(key, "stop")),
        )
        if text.strip():
            tests[key] = holds(compute(text, scope))
    definitions, routes = scope.run.definitions, {}
    if hit_policy(node.content) == "collect":
        for key, condition in tests.items():
            name = f"to_{identifier(labels[key], 'branch')}"
            let = definitions.let(name, both(route.runs, condition), optional=True)
            fork = Fork(let, [True], route, False, route.is_sure and logic.is_total(condition))
            routes[key] = route if is_true(condition) else _along(fork, frozenset([True]))
        return routes
    name = definitions.placeholder()
    rows = [Row([test], {name: tree.Literal(labels[key])}) for key, test in tests.items()]
    definitions.add({name: identifier(node.name, "route")}, DecisionTable("", [], rows), [name])
    is_total = any(map(is_true, tests.values()))
    fork = Fork(tree.Name(name), [*labels.values()], route, is_total, is_total and route.always)
    return {key: _along(fork, frozenset([label])) for key, label in labels.items()}

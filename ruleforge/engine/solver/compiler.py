"""Compiles formulas to decision diagrams, in which a computed value follows from its operands.

The search goes through combinations of rules one by one, and chained decisions multiply those.
A diagram holds them all at once. A term is tested in it only where its operands leave it open.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial, reduce
from random import Random
from typing import Any, assert_never

from ruleforge.engine.solver import intervals
from ruleforge.engine.solver.diagrams import Diagrams, Node, TooLarge, leaves
from ruleforge.engine.solver.formulas import AllOf, AnyOf, AtLeast, Formula, InCells, any_of
from ruleforge.engine.solver.intervals import ANY, SKIPPED, UNKNOWN, Interval
from ruleforge.engine.solver.rule_index import FirstMatch, RuleIndex
from ruleforge.engine.solver.search import Budget
from ruleforge.engine.solver.symbols import Cases, Collected, Constant, Symbol, Total, Truth
from ruleforge.engine.solver.variables import Aim, Variable, bits

_STEPS_FOR_A_GOAL = 40_000
_STEPS_FOR_A_TERM = 15_000
_MOST_FAILURES = 3
_MOST_COLLECTED = 9
# The inverse of the mean noise in the cost of an edge, on any path but the first.
_ORDERLINESS = 0.5
_MANY_RULES, _MANY_VARIABLES = 80, 8
# Past so many combinations of operands, neighbouring estimates are merged into intervals.
_MOST_VALUES, _MOST_INTERVALS = 2000, 100
# Merging leaves these apart.
_KEPT = (None, 0.0, (), SKIPPED)


class Compiler:
    def __init__(self, order: Sequence[Variable], budget: Budget) -> None:
        """In `order`, a term comes after every variable that its operands depend on."""
        self.order, self.levels = order, {variable: n for n, variable in enumerate(order)}
        self.diagrams = Diagrams(budget)
        self._formulas: dict[Formula, Node] = {}
        self._values: dict[Hashable, Node] = {}
        self._too_large: set[object] = set()
        self._failures = 0
        self._ends = {self.diagrams.true: 0.0, self.diagrams.false: math.inf}
        self._costs = {**self._ends}

    def compile(self, goals: Sequence[Formula]) -> Node | None:
        """Return the diagram of all the goals together, or None if it is too large."""
        diagrams = self.diagrams
        if self._failures >= _MOST_FAILURES:
            return None
        start = diagrams.steps
        diagrams.limit = start + _STEPS_FOR_A_GOAL
        try:
            self._cost(root := self._all(goals[::-1]), {}, self._costs)
        except (TooLarge, RecursionError):
            self._failures += diagrams.steps - start > _STEPS_FOR_A_GOAL / 2
            return None
        return root

    def boxes(self, root: Node, blame: Mapping[Aim, int]) -> Iterator[dict[int, int]]:
        """Yield the cells along paths to true, by variable, the likeliest to hold a record first.

        `blame` counts the failures to meet each aim, and may grow between two paths. Paths on
        which a value overflows are left out, so there may be none.
        """
        random = None
        while self._cost(root, {}, self._costs) < math.inf:
            costs = {**self._ends} if blame else self._costs
            node, box, is_only = root, {}, True
            while node.edges:
                ways = self._ways(node, blame, costs)
                is_only &= sum(map(math.isfinite, ways)) == 1
                if random:
                    ways = [cost + random.expovariate(_ORDERLINESS) for cost in ways]
                variable = self.order[int(node.level)]
                node, cells = node.edges[ways.index(min(ways))]
                box[variable.index] = cells & variable.domain
            yield box
            if is_only:
                return
            random = random or Random(0)

    def _cost(self, node: Node, blame: Mapping[Aim, int], costs: dict[Node, float]) -> float:
        if node not in costs:
            costs[node] = min(self._ways(node, blame, costs))
        return costs[node]

    def _ways(self, node: Node, blame: Mapping[Aim, int], costs: dict[Node, float]) -> list[float]:
        """Return the cost of the best path through each edge."""
        variable, ways = self.order[int(node.level)], []
        for child, cells in node.edges:
            own = _edge_cost(variable, cells) + 3 * blame.get(
                (variable, cells & variable.domain), 0
            )
            ways.append(own + self._cost(child, blame, costs))
        return ways

    def _all(self, parts: Sequence[Formula]) -> Node:
        return self._joined(parts, self.diagrams.both, self.diagrams.true)

    def _joined(
        self, parts: Sequence[Formula], join: Callable[[Node, Node], Node], neutral: Node
    ) -> Node:
        # Joining from the bottom up copies the least.
        nodes = sorted(map(self._formula, parts), key=lambda node: -node.level)
        return reduce(join, nodes, neutral)

    def _formula(self, formula: Formula) -> Node:
        if found := self._formulas.get(formula):
            return found
        owner = formula.index if isinstance(formula, FirstMatch) else formula
        if owner in self._too_large:
            raise TooLarge
        start = self.diagrams.steps
        try:
            opposite = formula.negation and self._formulas.get(formula.negation)
            found = self.diagrams.negated(opposite) if opposite else self._build(formula)
        except (TooLarge, RecursionError) as error:
            is_to_blame = self.diagrams.steps - start > _STEPS_FOR_A_GOAL / 2
            if is_to_blame or isinstance(error, RecursionError):
                self._too_large.add(owner)
            raise
        self._formulas[formula] = found
        return found

    def _build(self, formula: Formula) -> Node:
        diagrams = self.diagrams
        match formula:
            case InCells():
                return self._in_cells(
                    formula.variable, formula.bounding_box[formula.variable.index]
                )
            case AllOf():
                return self._all(formula.parts)
            case AnyOf():
                return self._joined(formula.parts, diagrams.either, diagrams.false)
            case AtLeast():
                total = self._total(formula.amounts)
                return diagrams.replace(total, lambda n: diagrams.leaf(formula.is_enough(n)))
            case FirstMatch() if _is_tangled(formula.index):
                raise TooLarge
            case FirstMatch():
                found, none_yet = diagrams.false, diagrams.true
                for place in bits(formula.among & (1 << formula.wanted.bit_length()) - 1):
                    fires = self._formula(formula.index.conditions[place])
                    if formula.wanted >> place & 1:
                        found = diagrams.either(found, diagrams.both(none_yet, fires))
                    none_yet = diagrams.both(none_yet, diagrams.negated(fires))
                return found
        raise NotImplementedError(formula)

    def _in_cells(self, variable: Variable, cells: int) -> Node:
        diagrams = self.diagrams
        if not variable.term:
            edges = {diagrams.true: cells, diagrams.false: variable.domain & ~cells}
            return diagrams.node(self.levels[variable], {n: c for n, c in edges.items() if c})

        def is_inside(estimate: Any) -> Node:
            cell = estimate.cell if isinstance(estimate, Interval) else variable.cell_of(estimate)
            return diagrams.leaf(bool(cells >> cell & 1))

        return diagrams.replace(self._value(variable), is_inside)

    def _total(self, amounts: tuple[tuple[Formula, float], ...]) -> Node:
        if amounts not in self._values:
            diagrams, zero = self.diagrams, self.diagrams.leaf(0.0)
            parts = [diagrams.choose(self._formula(f), diagrams.leaf(n), zero) for f, n in amounts]
            parts.sort(key=lambda node: node.level)
            while parts[1:]:
                pairs = zip(parts[::2], [*parts[1::2], zero], strict=False)
                parts = [diagrams.combine(lambda a, b: a + b, *pair) for pair in pairs]
            self._values[amounts] = parts[0] if parts else zero
        return self._values[amounts]

    def _value(self, symbol: Symbol) -> Node:
        """Return a diagram whose leaves are the symbol's estimates."""
        if symbol not in self._values:
            self._values[symbol] = self._estimates(symbol)
        return self._values[symbol]

    def _estimates(self, symbol: Symbol) -> Node:
        diagrams = self.diagrams
        match symbol:
            case Constant():
                return diagrams.leaf(symbol.value)
            case Variable():
                return self._variable(symbol)
            case Truth():
                false = self._formula(symbol.false)
                rest = diagrams.choose(false, diagrams.false, diagrams.leaf(None))
                return diagrams.choose(self._formula(symbol.true), diagrams.true, rest)
            case Cases():
                found = self._value(symbol.results[-1])
                for result, where in symbol.ways:
                    found = diagrams.choose(self._formula(where), self._value(result), found)
                return found
            case Total():
                return self._total(AtLeast(symbol.amounts, 0).amounts)
            case Collected():
                return self._collected(symbol)
            case _:
                assert_never(symbol)

    def _collected(self, symbol: Collected) -> Node:
        diagrams = self.diagrams
        if len(symbol.items) > _MOST_COLLECTED:
            none = diagrams.negated(self._formula(any_of(f for f, _ in symbol.items)))
            some = diagrams.leaf(Interval(1, len(symbol.items)))
            return diagrams.choose(none, diagrams.leaf(()), some)
        found = diagrams.leaf(())
        for counted, item in symbol.items:
            longer = diagrams.combine(lambda items, last=item: (*items, last), found)
            found = diagrams.choose(self._formula(counted), longer, found)
        return found

    def _variable(self, variable: Variable) -> Node:
        diagrams = self.diagrams
        if variable.term and variable.term.is_estimable:
            start, limit = diagrams.steps, diagrams.limit
            try:
                diagrams.limit = start + _STEPS_FOR_A_TERM
                found: list[Node] = []
                for function, operands in variable.term.stages:
                    roots = self._few([*found, *map(self._value, operands)])
                    found = [diagrams.combine(function, *roots)]
                return diagrams.replace(found[0], lambda value: self._split(value, variable))
            except TooLarge:
                pass  # Then nothing is known of it.
            finally:
                diagrams.limit = limit + diagrams.steps - start
        return self._split(UNKNOWN, variable)

    def _few(self, roots: list[Node]) -> list[Node]:
        estimates = [[value for value in leaves(root) if value not in _KEPT] for root in roots]
        is_exact = not any(isinstance(value, Interval) for each in estimates for value in each)
        while math.prod(map(len, estimates)) > (_MOST_VALUES if is_exact else _MOST_INTERVALS):
            place, is_exact = estimates.index(max(estimates, key=len)), False
            ordered = sorted(estimates[place], key=intervals.bounds)
            hulls = [intervals.hull(ordered[n : n + 2]) for n in range(0, len(ordered), 2)]
            wider = {self.diagrams.leaf(old): hulls[n // 2] for n, old in enumerate(ordered)}
            widen = partial(self._widened, wider)
            roots[place], estimates[place] = self.diagrams.combine(widen, roots[place]), hulls
        return roots

    def _widened(self, wider: dict[Node, Interval], estimate: Any) -> Any:
        return wider.get(self.diagrams.leaf(estimate), estimate)

    def _split(self, estimate: Any, variable: Variable) -> Node:
        """Return a test of the variable, with an edge for each cell that the estimate allows.

        A cell that it rules out goes with a neighbour, so that no formula can tell them apart.
        """
        leaf = self.diagrams.leaf
        if not isinstance(estimate, Interval):
            return leaf(estimate)
        overflow = _overflow(variable) if variable.term else 0
        absent = estimate.missing | overflow * estimate.overflows
        left = (variable.domain | overflow) & ~absent
        edges = {leaf(None): absent} if absent else {}
        # No cell is left only of an estimate that no record has.
        *parts, (_, last) = [*intervals.split(estimate, variable)] or intervals.split(ANY, variable)
        for cell, part in parts:
            edges[leaf(part)] = left & (2 << cell) - 1
            left &= -2 << cell
        return self.diagrams.node(self.levels[variable], edges | {leaf(last): left})


def _is_tangled(index: RuleIndex) -> bool:
    """Whether it has many rules on many variables, as a learned list has. The search suits that."""
    return len(index.conditions) > _MANY_RULES and index.width > _MANY_VARIABLES


def _overflow(variable: Variable) -> int:
    """Return the bit past a term's cells, which stands for being missing at extreme values."""
    return 1 << variable.domain.bit_length()


def _edge_cost(variable: Variable, cells: int) -> float:
    """Rate how hard a record is to find and to read: an input to give, or a term to steer."""
    if not variable.term:
        return not cells & 1
    if not (cells := cells & variable.domain):
        return math.inf
    if cells | 1 == variable.domain:
        return 0
    return 3 if variable.wide_cells & cells else 8

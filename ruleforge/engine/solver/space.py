"""The variables of one or more rulesets, and the records that meet a goal over them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ruleforge.engine.solver.compiler import Compiler
from ruleforge.engine.solver.concretize import Concretizer
from ruleforge.engine.solver.diagrams import Node
from ruleforge.engine.solver.formulas import Formula, InCells, State, all_of
from ruleforge.engine.solver.rule_index import RuleIndex
from ruleforge.engine.solver.search import (
    Budget,
    BudgetExhausted,
    OnlyByOverflow,
    Undecided,
    search,
)
from ruleforge.engine.solver.symbols import Constant
from ruleforge.engine.solver.terms import Point, Term, Values, frozen, named, values_at
from ruleforge.engine.solver.variables import MISSING, Variable, nearest_cell
from ruleforge.language.tree import Value
from ruleforge.language.types import ListType, RecordType, ValueType

COMPUTED = "it depends on computed values"
# A nicer example is not worth more steps than these.
_PREFERENCE_STEPS = 200
_MOST_BOXES_CONCRETIZED = 60
# Where there are diagrams, the search gets these steps first, which settle most goals.
_QUICK_STEPS = 8
_MOST_PATHS = 12
_MOST_RECENT = 60


def outline(kind: ValueType) -> Hashable:
    """Return a type without the fields of its records, which two rulesets need not agree on."""
    if isinstance(kind, ListType):
        return ListType, outline(kind.item)
    return RecordType if isinstance(kind, RecordType) else kind


@dataclass(frozen=True)
class Witness:
    space: "Space"
    state: State
    origin: Mapping[Variable, Any]
    # The input values, if computed terms made a search for them necessary.
    concrete: Values | None = None

    @property
    def values(self) -> Values:
        return self.concrete or values_at(self.space.inputs, self.state, self.origin)

    @property
    def record(self) -> dict[str, Any]:
        return named(self.values)


class Space:
    """Encode every ruleset before the first search, which fixes the cells."""

    def __init__(self, budget: Budget | None = None) -> None:
        # Its deadline also ends the evaluating of computed values, wherever that happens.
        self.budget = budget or Budget()
        self.variables: list[Variable] = []
        # Symbols interned by structure, so that two rulesets share their common expressions.
        self.symbols: dict[object, Any] = {}
        self._inputs: dict[tuple[str, Hashable], Variable] = {}
        self._tests: dict[Hashable, Formula] = {}
        # Whether any value is computed from others, by an expression or by a decision.
        self.is_layered = False
        self._used: dict[Variable, None] = {}
        self._recent: list[Witness] = []

    def use(self, variable: Variable) -> None:
        """Diagrams test variables in the order of first use, which keeps related ones together."""
        self._used[variable] = None

    def input(self, name: str, kind: ValueType) -> Variable:
        key = name, outline(kind)
        if key not in self._inputs:
            self._inputs[key] = self.add(kind, name)
        return self._inputs[key]

    def constant(self, value: Any) -> Constant:
        # The class keeps `true` apart from `1`, and a list apart from the text that spells it.
        found: Constant = self.symbols.setdefault((type(value), frozen(value)), Constant(value))
        return found

    def add(self, kind: ValueType, name: str = "", term: Term | None = None) -> Variable:
        self.variables.append(Variable(len(self.variables), kind, name, term))
        if term:
            self.use(self.variables[-1])
            self.is_layered = True
        return self.variables[-1]

    def test(self, variable: Variable, operator: str, *values: Value) -> Formula:
        key = (variable, operator, values)
        if key not in self._tests:
            variable.literals.update(values)
            self._tests[key] = InCells(variable, lambda: variable.cells_where(operator, values))
        return self._tests[key]

    def present(self, variable: Variable) -> Formula:
        return self.test(variable, "not in")

    @cached_property
    def inputs(self) -> list[Variable]:
        return list(self._inputs.values())

    @cached_property
    def terms(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.term]

    @cached_property
    def _everywhere(self) -> State:
        missing = [MISSING] * len(self.variables)
        return State([variable.domain for variable in self.variables], missing, missing.copy())

    def start_away_from(self, rules: RuleIndex) -> None:
        """Most goals want few rules to fire, so searches should begin where few do."""
        for index, cell in rules.least_covered_cells():
            self._everywhere.origin[index] = cell

    def state_at(self, values: Mapping[Variable, Any]) -> State:
        """Return the state of a record, which tells what holds there."""
        point = Point(self.variables, values, self.budget)
        return State(self._everywhere.box, point, point)

    def start_at(self, values: Mapping[Variable, Any]) -> State:
        """As `state_at`, but with every cell known, so that a search can begin there."""
        point = Point(self.variables, values, self.budget)
        cells = [point[variable.index] for variable in self.variables]
        return State(self._everywhere.box, cells, cells)

    def any_witness(self, goals: Sequence[Formula], budget: Budget) -> Witness | None:
        """As `find`, but it may give an earlier witness, with inputs that these goals ignore."""
        for place, witness in enumerate(self._recent):
            if all(map(witness.state.holds, reversed(goals))):
                self._recent.insert(0, self._recent.pop(place))
                return witness
        return self.find(goals, budget)

    def find(
        self, goals: Iterable[Formula], budget: Budget, origin: Values | None = None
    ) -> Witness | None:
        """Return a witness of the goals, near `origin` or with few inputs, or None if none is."""
        goals = list(goals)
        start = (self.start_at(origin) if origin else self._everywhere).assuming(goals)
        if start and self.is_layered and not origin:
            with suppress(BudgetExhausted):
                found = search(start, Budget(_QUICK_STEPS, budget.deadline))
                if found is None:
                    return None
                if witness := self._confirmed(values_at(self.inputs, found, {}), goals):
                    return witness
            budget.spend()
            if root := self._compiler.compile(goals):
                return self._find_in(root, goals, budget)
        return self._search(start, budget, origin or {})

    @cached_property
    def _compiler(self) -> Compiler:
        return Compiler([*(self._used | dict.fromkeys(self.variables))], self.budget)

    def _confirmed(self, values: Values, goals: Sequence[Formula]) -> Witness | None:
        state = self.state_at(values)
        return Witness(self, state, {}, values) if all(map(state.holds, goals)) else None

    def _find_in(self, root: Node, goals: Sequence[Formula], budget: Budget) -> Witness | None:
        if root is self._compiler.diagrams.false:
            return None
        everywhere = self._everywhere
        why: Undecided = OnlyByOverflow()
        for path in islice(self._compiler.boxes(root, self._concretizer.blame), _MOST_PATHS):
            box = [path.get(index, cells) for index, cells in enumerate(everywhere.box)]
            guess = {
                v: None if box[v.index] & 1 else v.value_in(self._cell_for(v, box[v.index]))
                for v in self.inputs
            }
            values = self._concretizer.solve(box, guess, budget)
            if values is not None and (witness := self._confirmed(values, goals)):
                self._recent = [witness, *self._recent[:_MOST_RECENT]]
                return witness
            why = Undecided(COMPUTED)
        raise why

    def _cell_for(self, variable: Variable, cells: int) -> int:
        return nearest_cell(cells, self._everywhere.origin[variable.index])

    @cached_property
    def _concretizer(self) -> Concretizer:
        return Concretizer(self.variables)

    def _search(self, start: State | None, budget: Budget, origin: Values) -> Witness | None:
        found = search(start, budget)
        if start is None or found is None or not self.terms:
            return Witness(self, found, origin) if found else None
        concrete: list[Values | None] = []

        def settle(state: State) -> bool:
            if len(concrete) == _MOST_BOXES_CONCRETIZED:
                raise Undecided(COMPUTED)
            guess = values_at(self.inputs, state, origin)
            concrete.append(values := self._concretizer.solve(state.box, guess, budget))
            if values is not None:
                state.point, state.memo = self.start_at(values).point, {}
            return values is not None

        found = search(start, budget, settle)
        if found is None:
            raise Undecided(COMPUTED)
        return Witness(self, found, origin, concrete[-1])

    def example(
        self, goals: Iterable[Formula], preferences: Iterable[Formula], budget: Budget
    ) -> Witness | None:
        """As `find`, but also meeting the first preference that a short search can satisfy."""
        goal = all_of(goals)
        found = self.find([goal], budget)
        for wanted in preferences if found else ():
            try:
                if nicer := self.find([goal, wanted], Budget(_PREFERENCE_STEPS, budget.deadline)):
                    return nicer
            except Undecided:
                continue
        return found

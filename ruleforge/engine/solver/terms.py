"""Computed values: what each is made of, and its value on a record."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, assert_never

from ruleforge.engine.solver.formulas import Formula, State
from ruleforge.engine.solver.guesses import Hints
from ruleforge.engine.solver.search import Budget, BudgetExhausted
from ruleforge.engine.solver.symbols import Cases, Collected, Constant, Symbol, Total, Truth
from ruleforge.engine.solver.variables import Variable
from ruleforge.language import tree

# A function of the result so far, if there is one, and of the values of some symbols.
Stage: TypeAlias = tuple[Callable[..., Any], Sequence[Symbol]]
Values: TypeAlias = dict[Variable, Any]


@dataclass(frozen=True, eq=False)
class Term:
    """An expression, or the difference of two, as a function of other symbols."""

    stages: Sequence[Stage]
    # Whether the stages take estimates as well as values.
    is_estimable: bool
    # Two terms of one shape are equal wherever their operands are. None matches no other.
    shape: Hashable
    hints: Hints
    # Gives the variables of the inputs behind some names.
    find_inputs: Callable[[Sequence[str]], Sequence[Variable]]

    @cached_property
    def operands(self) -> list[Symbol]:
        return [operand for _, operands in self.stages for operand in operands]

    @cached_property
    def inner(self) -> list[Variable]:
        """The operands that are terms themselves."""
        return [o for o in self.operands if isinstance(o, Variable) and o.term]

    @cached_property
    def direct(self) -> set[Symbol]:
        return behind(self.operands)

    @cached_property
    def inputs(self) -> Sequence[Variable]:
        return self.find_inputs([use.name for e in self.hints.exprs for use in tree.names_in(e)])

    def compute(self, operands: list[Any]) -> Any:
        result, start = list[Any](), 0
        for function, own in self.stages:
            result = [function(*result, *operands[start : (start := start + len(own))])]
        return result[0]


def behind(operands: Iterable[Symbol]) -> set[Symbol]:
    """Return the symbols whose values reach these, other than by making a test true or false."""
    found, pending = set[Symbol](), [*operands]
    while pending:
        if (symbol := pending.pop()) not in found:
            found.add(symbol)
            if isinstance(symbol, Cases):
                pending += symbol.results
            elif isinstance(symbol, Variable) and symbol.term:
                pending += symbol.term.operands
    return found


class Point(dict[int, int]):
    """The cells of a record, by variable. A term is computed when it is first asked for.

    One whose operands are as they were at the point `near` is taken from there.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        given: Mapping[Variable, Any],
        budget: Budget,
        near: "Point | None" = None,
    ) -> None:
        if budget.expired:
            raise BudgetExhausted
        self.variables, self.given = variables, given
        self._values: dict[Symbol, Any] = {**given}  # type: ignore[dict-item]
        self._computed: dict[Variable, tuple[list[Any], Any]] = {}
        self._near = {} if near is None else near._computed
        self._memo: dict[object, Any] = {}

    def __missing__(self, index: int) -> int:
        variable = self.variables[index]
        return self.setdefault(index, variable.cell_of(self.value(variable)))

    def value(self, symbol: Symbol) -> Any:
        if symbol not in self._values:
            self._values[symbol] = self._evaluate(symbol)
        return self._values[symbol]

    def _holds(self, formula: Formula) -> bool:
        # A state that was kept would refer back to this, and the collector may be paused.
        state = State([], self, self)
        state.memo = self._memo
        return state.holds(formula)

    def _evaluate(self, symbol: Symbol) -> Any:
        match symbol:
            case Variable():
                return self._term(symbol)
            case Constant():
                return symbol.value
            case Truth():
                return self._holds(symbol.true) or (False if self._holds(symbol.false) else None)
            case Cases():
                chosen = (result for result, where in symbol.ways if self._holds(where))
                return self.value(next(chosen, symbol.results[-1]))
            case Total():
                return sum((n for counted, n in symbol.amounts if self._holds(counted)), 0.0)
            case Collected():
                return tuple(item for counted, item in symbol.items if self._holds(counted))
            case _:
                assert_never(symbol)

    def _term(self, wanted: Variable) -> Any:
        """Compute inner terms first, without recursion, since a chain of lets may be long."""
        values, pending = self._values, [wanted]
        while pending:
            variable = pending.pop()
            if variable in values or not variable.term:
                continue
            if needed := [inner for inner in variable.term.inner if inner not in values]:
                pending += [variable, *needed]
                continue
            operands = [*map(self.value, variable.term.operands)]
            found = self._near.get(variable)
            if found is None or found[0] != operands:
                found = operands, variable.term.compute(operands)
            self._computed[variable], values[variable] = found, found[1]
        return values[wanted]


def frozen(value: Any) -> Hashable:
    """Return a key for a value. The records in a list cannot be hashed."""
    return repr(value) if type(value) is tuple else value


def named(values: Mapping[Variable, Any]) -> dict[str, Any]:
    return {variable.name: value for variable, value in values.items() if value is not None}


def values_at(inputs: Sequence[Variable], state: State, origin: Mapping[Variable, Any]) -> Values:
    """Return input values for the point. An input still in its cell keeps its `origin` value."""
    return {
        v: origin[v]
        if v in origin and state.point[v.index] == state.origin[v.index]
        else v.value_in(state.point[v.index])
        for v in inputs
    }

"""Computed values: what each is made of, and its value on a record."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from ruleforge.engine import reference
from ruleforge.engine.inputs import InputReader
from ruleforge.engine.outcome import extra_of
from ruleforge.engine.solver.formulas import State
from ruleforge.engine.solver.guesses import Hints
from ruleforge.engine.solver.intervals import difference
from ruleforge.engine.solver.search import Budget, BudgetExhausted
from ruleforge.engine.solver.symbols import Symbol
from ruleforge.engine.solver.variables import Variable
from ruleforge.engine.strategies import Verdict
from ruleforge.errors import RecordError
from ruleforge.language import tree
from ruleforge.language.program import Program

# A function of the estimate so far, if there is one, and of those of some symbols.
Stage: TypeAlias = tuple[Callable[..., Any], Sequence[Symbol]]

_REFUSED = object()


def frozen(value: Any) -> Hashable:
    """Return a key for a value. The records in a list cannot be hashed."""
    return repr(value) if type(value) is tuple else value


class Evaluator:
    """Evaluates names on demand. A name is computed once for the same values of what it reads."""

    def __init__(self, program: Program, budget: Budget) -> None:
        self.program, self.budget, self.reader = program, budget, InputReader(program, ())
        self.record: Mapping[str, Any] = {}
        self.known: dict[str, Any] = {}
        # By name, its value as a key.
        self._keys: dict[str, Hashable] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._computed: dict[Hashable, tuple[Any, Hashable]] = {}

    def values(self, record: Mapping[str, Any], names: Sequence[str]) -> Mapping[str, Any] | None:
        """Return a mapping that includes the names, or None if one of them raises an error."""
        if record is not self.record:
            if self.budget.expired:
                raise BudgetExhausted
            self.record, self.known = record, {}
        known, reads, pending = self.known, self.program.reads, list(names)
        while pending:
            name = pending.pop()
            if name in known:
                continue
            own = reads.get(name, ())
            if needed := [read for read in own if read not in known]:
                pending += [name, *needed]
                continue
            node = self.program.definitions[name]
            if isinstance(node, tree.Projection):
                self._project(node)
                continue
            key = (name, frozen(record.get(name)), *[self._keys[read] for read in own])
            if key not in self._computed:
                found = _REFUSED if _REFUSED in key else self._value(node)
                self._computed[key] = found, frozen(getattr(found, "value", found))
            known[name], self._keys[name] = self._computed[key]
            if isinstance(verdict := known[name], Verdict):
                self._verdicts[name], known[name] = verdict, verdict.value
        return None if any(known[name] is _REFUSED for name in names) else known

    def _project(self, node: tree.Projection) -> None:
        value = self.known[node.decision]
        if value is not _REFUSED:
            decision = self.program.decisions[node.decision]
            value = extra_of(decision, self._verdicts[node.decision], node.extra)
        self.known[node.name], self._keys[node.name] = value, frozen(value)

    def _value(self, node: tree.Input | tree.Let | tree.Decision) -> Any:
        """Return its value or, for a decision, its verdict."""
        try:
            if isinstance(node, tree.Input):
                return self.reader.read(node, self.record)
            if isinstance(node, tree.Let):
                return reference.evaluate_let(node, self.known)
            return reference.resolve(self.program, node, node, self.known).verdict
        except RecordError:
            return _REFUSED


@dataclass(frozen=True, eq=False)
class Term:
    """An expression, or the difference of two."""

    evaluator: Evaluator
    exprs: tuple[tree.Expr, ...]
    # Gives the variables of the inputs behind some names.
    find_inputs: Callable[[Sequence[str]], Sequence[Variable]]
    # How its estimate follows from those of its operands. Without any, nothing is known of it.
    stages: Sequence[Stage] = ()
    # Two terms of one shape are equal wherever their operands are. None matches no other.
    shape: Hashable = None

    @cached_property
    def operands(self) -> list[Symbol]:
        return [operand for _, operands in self.stages for operand in operands]

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(use.name for expr in self.exprs for use in tree.names_in(expr)))

    @cached_property
    def inputs(self) -> Sequence[Variable]:
        return self.find_inputs(self.names)

    @cached_property
    def hints(self) -> Hints:
        return Hints(self.evaluator.program, self.exprs)

    def compute(self, record: Mapping[str, Any]) -> Any:
        if (values := self.evaluator.values(record, self.names)) is None:
            return None
        first, *second = (reference.evaluate(expr, values) for expr in self.exprs)
        return difference(first, *second) if second else first


Values = dict[Variable, Any]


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


class Point(dict[int, int]):
    """The cells of a record, by variable. A term is computed when it is first asked for."""

    def __init__(self, variables: Sequence[Variable], values: Mapping[Variable, Any]) -> None:
        self.variables, self.given, self.record = variables, values, named(values)
        # The values of the terms that have been asked for.
        self.computed: dict[Variable, Any] = {}

    def __missing__(self, index: int) -> int:
        variable = self.variables[index]
        if variable.term:
            value = self.computed[variable] = variable.term.compute(self.record)
        else:
            value = self.given[variable]
        return self.setdefault(index, variable.cell_of(value))

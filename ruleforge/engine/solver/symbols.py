"""Symbolic values: what an expression is over all records. Equal expressions share one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, assert_never

from ruleforge.engine.solver.formulas import FALSE, TRUE, AtLeast, Formula, all_of, any_of
from ruleforge.engine.solver.variables import Variable
from ruleforge.language.builtins import COMPARISONS, OPPOSITES
from ruleforge.language.tree import Value

if TYPE_CHECKING:
    from ruleforge.engine.solver.space import Space


@dataclass(frozen=True, eq=False)
class Constant:
    # A value, or a tuple of them.
    value: Any


@dataclass(frozen=True, eq=False)
class Truth:
    """A three-valued condition. It is missing where neither formula holds."""

    true: Formula
    false: Formula


@dataclass(frozen=True, eq=False)
class Cases:
    """A case split. `where` maps a subset of `results` to the formula for having one of them."""

    results: Sequence["Symbol"]
    where: Callable[[Sequence["Symbol"]], Formula]

    @cached_property
    def ways(self) -> list[tuple["Symbol", Formula]]:
        """Each result but the last, with the formula for having it."""
        return [(result, self.where([result])) for result in self.results[:-1]]


@dataclass(frozen=True, eq=False)
class Total:
    """The sum of the amounts whose formula holds. They are whole, so order does not matter."""

    amounts: Sequence[tuple[Formula, float]]


@dataclass(frozen=True, eq=False)
class Collected:
    """A list of the items whose formula holds."""

    items: Sequence[tuple[Formula, Any]]


Symbol: TypeAlias = Constant | Variable | Truth | Cases | Total | Collected


def test(space: "Space", symbol: Symbol, operator: str, *values: Value) -> Truth:
    """Encode a comparison, `in` or `not in`. `not in` with no values tests for presence."""
    if None in values:
        return Truth(FALSE, FALSE)
    opposite = OPPOSITES[operator]
    return Truth(_holds(space, symbol, operator, values), _holds(space, symbol, opposite, values))


def present(space: "Space", symbol: Symbol) -> Formula:
    return _holds(space, symbol, "not in", ())


def choice(condition: Formula, chosen: Symbol, other: Symbol) -> Symbol:
    """Return the symbol that is `chosen` where the condition holds, and `other` elsewhere."""

    def where(results: Sequence[Symbol]) -> Formula:
        ways = (condition if result is chosen else ~condition for result in results)
        return TRUE if len(results) == 2 else any_of(ways)

    return chosen if chosen is other else Cases([chosen, other], where)


def both(truths: Sequence[Truth]) -> Truth:
    return Truth(all_of(t.true for t in truths), any_of(t.false for t in truths))


def either(truths: Sequence[Truth]) -> Truth:
    return Truth(any_of(t.true for t in truths), all_of(t.false for t in truths))


def negated(symbol: Truth) -> Truth:
    return Truth(symbol.false, symbol.true)


def _holds(space: "Space", symbol: Symbol, operator: str, values: tuple[Any, ...]) -> Formula:
    if not isinstance(symbol, Cases):
        return _encode(space, symbol, operator, values)
    # Cases can share their results, level after level.
    if (key := (symbol, operator, values)) not in space.symbols:
        space.symbols[key] = _encode(space, symbol, operator, values)
    found: Formula = space.symbols[key]
    return found


def _encode(space: "Space", symbol: Symbol, operator: str, values: tuple[Any, ...]) -> Formula:
    def passes(value: Any) -> bool:
        if value is None:
            return False
        if operator in COMPARISONS:
            return bool(COMPARISONS[operator](value, values[0]))
        return (value in values) == (operator == "in")

    match symbol:
        case Variable():
            return space.test(symbol, operator, *values)
        case Constant():
            return TRUE if passes(symbol.value) else FALSE
        case Truth():
            return any_of(f for f, v in ((symbol.true, True), (symbol.false, False)) if passes(v))
        case Cases():
            tests = {result: _holds(space, result, operator, values) for result in symbol.results}
            sure = symbol.where([result for result, holds in tests.items() if holds is TRUE])
            others = (symbol.where([r]) & f for r, f in tests.items() if f not in (TRUE, FALSE))
            return any_of([sure, *others])
        case Total():
            return _total_holds(symbol, operator, values)
        case Collected():
            return TRUE  # A list of literals is never missing, and is tested for nothing else.
        case _:
            assert_never(symbol)


def _total_holds(total: Total, operator: str, values: tuple[float, ...]) -> Formula:
    if operator in ("<", "<=", ">", ">="):
        above = AtLeast(total.amounts, values[0], strict=operator in (">", "<="))
        return above if operator[0] == ">" else ~above
    equal = any_of(AtLeast(total.amounts, v) & ~AtLeast(total.amounts, v, True) for v in values)
    return equal if operator in ("=", "in") else ~equal

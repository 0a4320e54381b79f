"""Boolean formulas over cells. A formula that is false at a point proposes repairs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from ruleforge.engine.solver.variables import Variable, nearest_cell

Cells: TypeAlias = list[int] | dict[int, int]


class State:
    """A search node: a box (the cells left for each variable) and a candidate point in it."""

    __slots__ = ("assumed", "box", "memo", "origin", "pending", "point")

    def __init__(self, box: list[int], point: Cells, origin: Cells) -> None:
        # By variable: the bit mask of its cells, its current cell, and its preferred cell.
        self.box, self.point, self.origin = box, point, origin
        self.assumed: set[Formula] = set()
        # What is assumed, but does not follow from the box.
        self.pending: list[Formula] = []
        self.memo: dict[object, Any] = {}

    def assuming(self, formulas: Iterable[Formula]) -> State | None:
        """Return a child state with the formulas asserted, or None on an evident contradiction."""
        new = State(self.box.copy(), self.point.copy(), self.origin)
        new.assumed, new.pending = self.assumed.copy(), self.pending.copy()
        box, point = new.box, new.point
        for formula in formulas:
            for index, cells in formula.bounding_box.items():
                cells = box[index] = box[index] & cells
                if not cells:
                    return None
                if not cells >> point[index] & 1:
                    point[index] = nearest_cell(cells, self.origin[index])
            if formula.residual:
                new.pending += formula.residual
                new.assumed.update((formula, *formula.residual))
                if any(part.negation in new.assumed for part in formula.residual):
                    return None
        return new

    def holds(self, formula: Formula) -> bool:
        """Whether the formula is true at the point."""
        point = self.point
        for index, cells in formula.bounding_box.items():
            if not cells >> point[index] & 1:
                return False
        for part in formula.residual:
            truth = self.memo.get(part)
            if truth is None:
                truth = self.memo[part] = part.evaluate(self)
            if not truth:
                return False
        return True

    def allows(self, formula: Formula) -> bool:
        """Whether the formula may be satisfiable here. False is a proof, but True is not."""
        box = self.box
        for index, cells in formula.bounding_box.items():
            if not cells & box[index]:
                return False
        return formula.negation not in self.assumed


class Formula:
    """The conjunction of `bounding_box` (cells by variable) and the formulas in `residual`."""

    # Cached by `~`.
    negation: Formula | None = None

    @cached_property
    def bounding_box(self) -> dict[int, int]:
        return {}

    @cached_property
    def residual(self) -> tuple[Formula, ...]:
        return (self,)

    def evaluate(self, state: State) -> bool:
        """Return the truth at the point. Only residual formulas need this and `repairs`."""
        raise NotImplementedError

    def repairs(self, state: State) -> Iterator[Formula]:
        """Yield formulas, false at the point, of which one must hold for this one to hold."""
        raise NotImplementedError

    def negate(self) -> Formula:
        raise NotImplementedError

    def __invert__(self) -> Formula:
        if self.negation is None:
            self.negation = self.negate()
            self.negation.negation = self
        return self.negation

    def __and__(self, other: Formula) -> Formula:
        return all_of((self, other))

    def __or__(self, other: Formula) -> Formula:
        return any_of((self, other))


class InCells(Formula):
    """A variable is in a set of cells. The set is lazy, since later literals renumber cells."""

    residual = ()

    def __init__(self, variable: Variable, cells: Callable[[], int]) -> None:
        self.variable, self.cells = variable, cells

    @cached_property
    def bounding_box(self) -> dict[int, int]:
        return {self.variable.index: self.cells()}

    def negate(self) -> Formula:
        variable = self.variable
        return InCells(variable, lambda: variable.domain & ~self.bounding_box[variable.index])


class AllOf(Formula):
    def __init__(self, parts: Sequence[Formula]) -> None:
        self.parts = parts

    @cached_property
    def bounding_box(self) -> dict[int, int]:
        bounding_box: dict[int, int] = {}
        for part in self.parts:
            for index, cells in part.bounding_box.items():
                bounding_box[index] = bounding_box.get(index, -1) & cells
        return bounding_box

    @cached_property
    def residual(self) -> tuple[Formula, ...]:
        return tuple(dict.fromkeys(inner for part in self.parts for inner in part.residual))

    def negate(self) -> Formula:
        return AnyOf([~part for part in self.parts])


class AnyOf(Formula):
    def __init__(self, parts: Sequence[Formula]) -> None:
        self.parts = parts

    @cached_property
    def bounding_box(self) -> dict[int, int]:
        box = self.parts[0].bounding_box if self.parts else {}
        for other in (part.bounding_box for part in self.parts[1:]):
            box = {index: cells | other[index] for index, cells in box.items() if index in other}
        return box

    @cached_property
    def residual(self) -> tuple[Formula, ...]:
        on_one_variable = (len(p.bounding_box) == 1 and not p.residual for p in self.parts)
        return () if self.bounding_box and all(on_one_variable) else (self,)

    def evaluate(self, state: State) -> bool:
        return any(map(state.holds, self.parts))

    def repairs(self, state: State) -> Iterator[Formula]:
        return filter(state.allows, self.parts)

    def negate(self) -> Formula:
        return AllOf([~part for part in self.parts])


TRUE: Formula = AllOf(())
FALSE = ~TRUE


def all_of(formulas: Iterable[Formula]) -> Formula:
    parts = [part for part in dict.fromkeys(formulas) if part is not TRUE]
    if FALSE in parts:
        return FALSE
    return AllOf(parts) if len(parts) > 1 else parts[0] if parts else TRUE


def any_of(formulas: Iterable[Formula]) -> Formula:
    parts = [part for part in dict.fromkeys(formulas) if part is not FALSE]
    if TRUE in parts:
        return TRUE
    return AnyOf(parts) if len(parts) > 1 else parts[0] if parts else FALSE


def differ(first: Formula, second: Formula) -> Formula:
    return FALSE if first is second else (first & ~second) | (second & ~first)


class AtLeast(Formula):
    """A pseudo-Boolean constraint: the true formulas' amounts sum to >= `least` (> if `strict`)."""

    def __init__(
        self, amounts: Iterable[tuple[Formula, float]], least: float, strict: bool = False
    ) -> None:
        merged: dict[Formula, float] = {}
        for formula, amount in amounts:
            merged[formula] = merged.get(formula, 0.0) + amount
        nonzero = (pair for pair in merged.items() if pair[1])
        self.amounts = tuple(sorted(nonzero, key=lambda pair: -abs(pair[1])))
        self.least, self.strict = least, strict

    def is_enough(self, total: float) -> bool:
        return total > self.least if self.strict else total >= self.least

    def evaluate(self, state: State) -> bool:
        return self.is_enough(sum(amount for part, amount in self.amounts if state.holds(part)))

    def repairs(self, state: State) -> Iterator[Formula]:
        best, helps = 0.0, []
        for part, amount in self.amounts:
            holds = state.holds(part)
            best += amount * holds
            if holds != (amount > 0) and state.allows(change := ~part if holds else part):
                best += abs(amount)
                helps.append((change, abs(amount)))
        for change, amount in helps:
            if not self.is_enough(best + 1e-12):  # The remaining changes cannot reach the bound.
                return
            yield change
            best -= amount

    def negate(self) -> Formula:
        opposite = [(part, -amount) for part, amount in self.amounts]
        return AtLeast(opposite, -self.least, not self.strict)

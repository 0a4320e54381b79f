"""Writes what a loop does with each item: gathers a list, or its `any`, `all`, `count` or `sum`."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from ruleforge.language import arithmetic, tree

if TYPE_CHECKING:
    from ruleforge.engine.record.expressions import Item, Writer

# By what a loop gives, its value for an empty list.
STARTS = {"list": "[]", "any": "False", "all": "True", "count": "0.0", "sum": "0.0"}

# Amounts from 0 up with at most five decimals are added in whole units, up to 13 digits of them.
_SCALE, _ROOM = 1e5, 1e13
# Adding this and taking it away again rounds a float to a whole number.
_ROUNDER = 1.5 * 2.0**52
# A product within these factors of a whole number of units would be corrected to just that.
_BELOW, _ABOVE = 1 - 2.0**-51, 1 + 2.0**-51


class Gatherer:
    """Call `start` once the list is known to be there, `step` in the loop, and `finish` after."""

    def __init__(self, out: Writer, loop: tree.Comprehension, gives: str) -> None:
        self.out, self.loop, self.gives = out, loop, gives
        self.result = out.assign("None")
        # The units that a sum still has room for, or -1 once it has to add in turn.
        self._room = out.variable()

    def start(self) -> None:
        self.out.line(f"{self.result} = {STARTS[self.gives]}")
        if self.gives == "sum":
            self.out.line(f"{self._room} = {_ROOM}")

    def step(self, item: Item, alone: bool) -> None:
        """A gatherer that is `alone` in its loop may leave it."""
        out, loop, result = self.out, self.loop, self.result
        with out.binding(loop.variable, item):
            kept = loop.condition and out.condition(loop.condition)
            with out.nested(f"if {kept}:") if kept else nullcontext():
                if self.gives == "list":
                    out.line(f"{result}.append({out.value(loop.result)})")
                elif self.gives == "count":
                    out.line(f"if {out.condition(loop.result)}: {result} += 1.0")
                elif self.gives == "sum":
                    self._add(loop.result)
                else:
                    true, false, _ = out.test(loop.result)
                    settled = self.gives == "any"
                    settles, passes = (true, false) if settled else (false, true)
                    out.line(f"if {passes}: pass")
                    out.line(f"elif {settles}: {result} = {settled}{'; break' * alone}")
                    out.line(f"elif {result} is not {settled}: {result} = None")

    def finish(self) -> None:
        if self.gives == "list":
            self.out.line(f"{self.result} = tuple({self.result})")
        elif self.gives == "sum":
            self._leave_units()

    def _leave_units(self) -> None:
        room = self._room
        self.out.line(f"if {room} >= 0.0: {self.result} = ({_ROOM} - {room}) / {_SCALE}")

    def _add(self, expr: tree.Expr) -> None:
        """Gives what `arithmetic.total` does, mostly without a call."""
        out, room, result = self.out, self._room, self.result
        factors = [out.value(factor) for factor in _factors(expr)]
        units, whole = out.variable(), out.variable()
        rounded = f"({units} := {' * '.join(factors)} * {_SCALE}) + {_ROUNDER} - {_ROUNDER}"
        is_decimal = f"{whole} * {_BELOW} <= {units} and {units} <= {whole} * {_ABOVE}"
        if len(factors) == 1:
            is_decimal = f"{whole} >= 0.0 and {whole} / {_SCALE} == {factors[0]}"
        fits = out.if_present(factors, f"({whole} := {rounded}) < {room} and {is_decimal}")
        out.line(f"if {fits}: {room} -= {whole}")
        with out.nested("else:"):
            self._leave_units()
            out.line(f"{room} = -1.0")
            term = out.strictly(arithmetic.multiply, factors) if factors[1:] else factors[0]
            out.line(f"{result} = {out.strictly(arithmetic.add, [result, term])}")


def _factors(expr: tree.Expr) -> tuple[tree.Expr, ...]:
    """Return the two sides of an expression's last operation if that is `*`, or else itself."""
    while isinstance(expr, tree.Expansion):
        expr = expr.operands[0]
    if not (isinstance(expr, tree.Arithmetic) and expr.operators[-1] == "*"):
        return (expr,)
    *rest, last = expr.operands
    return tree.Arithmetic(tuple(rest), expr.operators[:-1]) if rest[1:] else rest[0], last

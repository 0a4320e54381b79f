"""The thresholds that may be moved, and the distribution of what each one cuts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ruleforge.engine.table.encoding import Floats, Mask, as_number
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.program import Program
from ruleforge.language.spelling import decimal_places, shorten, spell_bare
from ruleforge.language.types import Type, type_of
from ruleforge.learners.options import REGRESSION
from ruleforge.live.live_scores import thresholds_of
from ruleforge.tuning.clock import UNITS, decoded, is_clock
from ruleforge.tuning.patches import patchable, set_literal
from ruleforge.workbench.edits import applied, is_own
from ruleforge.workbench.figures import commonest, quantity, shown
from ruleforge.workbench.records import parse_field
from ruleforge.workbench.results import Result
from ruleforge.workbench.version import Json

_BINS, _STEPS, _MOST_SERIES = 40, 200, 6


@dataclass(frozen=True)
class Threshold:
    program: Program
    literal: tree.Literal
    subject: tree.Expr

    @property
    def place(self) -> float:
        """The number that stands for it, as the table path holds dates and times too."""
        value: Any = self.literal.value
        return float(as_number(value))

    def to_dict(self) -> Json:
        return {
            "span": self.literal.span,
            "subject": shorten(print_expression(self.subject), 80),
            "text": spell_bare(self.literal.value),
            "place": self.place,
        }

    def moved(self, to: str | float) -> str:
        """Return the text with the threshold at a typed value, or at a place on the axis."""
        kind = type_of(self.literal.value)
        value = parse_field("the threshold", to, kind) if isinstance(to, str) else self._at(to)
        if value is None:
            raise UsageError(f"the threshold must be {kind.noun}")
        literals = [self.literal, *self._knots()]
        return applied(self.program, *(set_literal(self.program, n, value) for n in literals))

    def _knots(self) -> Iterator[tree.Literal]:
        """Yield its repeats in a hinge, `if x > 3 then 2 * (x - 3)`, which must move with it."""
        sums = (node for node in self.program.decisions.values() if node.strategy.adds)
        hinges = (self.subject, self.literal), (self.literal, self.subject)
        for rule in (branch for node in sums for _, branch in node.branches()):
            if rule.span.start <= self.literal.span.start < rule.result.span.start:
                for part in patchable(self.program, rule.result):
                    is_difference = isinstance(part, tree.Arithmetic) and part.operators == ("-",)
                    if is_difference and (sides := tree.children(part)) in hinges:
                        yield from (side for side in sides if isinstance(side, tree.Literal))

    def _at(self, place: float) -> Any:
        is_number = type_of(self.literal.value) is Type.NUMBER
        return float(f"{place:.13g}") if is_number else decoded(self.literal, round(place))

    def distribution(self, result: Result) -> Json | None:
        """Return a histogram by class. The outermost 0.5% at each end join the bins beside them."""
        values = result.evaluate(self.subject)
        if not (known := np.isfinite(values)).any():
            return None
        low, high = np.percentile(values[known], [0.5, 99.5], method="nearest").tolist()
        low, high = min(low, self.place), max(high, self.place)
        if not math.isfinite(high - low):
            return None
        step = self._step(high - low, values[known])
        low, steps = math.floor(low / step) * step, math.ceil((high - low) / step) + 1
        per_bin = math.ceil(steps / _BINS)
        size, width = math.ceil(steps / per_bin), per_bin * step
        bins = np.clip((values[known] - low) / width + 1e-9, 0, size - 1).astype(np.intp)
        series = [
            {"name": name, "counts": np.bincount(bins[rows[known]], None, size).tolist()}
            for name, rows in _series(result)
        ]
        low, high = (round(end, decimal_places(step)) for end in (low, low + (steps - 1) * step))
        return {
            "low": low,
            "high": high,
            "step": step,
            "width": width,
            "ends": [spell_bare(self._at(end)) for end in (low, high)],
            "series": series,
            "missing": int((~known).sum()),
        }

    def _step(self, reach: float, values: Floats) -> float:
        """Return a round step, of which about 200 span the axis."""
        rough = reach / _STEPS if reach > 1e-290 else 1
        if is_clock(self.literal.value):
            unit = next((unit for unit in UNITS if unit <= rough), 1)
            return float(unit * max(1, rough // unit) if unit == UNITS[0] else unit)
        power = math.floor(math.log10(rough))
        step = min(size for n in (1, 2, 5, 10) if (size := float(f"{n}e{power}")) >= rough * 0.7)
        return max(step, 1.0) if (values == values.round()).all() else step


def thresholds(program: Program, decision: str) -> list[Threshold]:
    """Return those that the decision depends on, in file order, but for a locked rule's."""
    pairs = (pair for node in program.decisions.values() for pair in node.branches())
    locked = [branch.span for group, branch in pairs if tree.is_locked(group, branch)]
    found = {
        literal.span: Threshold(program, literal, subject)
        for literal, subject in thresholds_of(program, decision)
        if is_own(program, literal) and not any(a <= literal.span.start < b for a, b in locked)
    }
    return [found[span] for span in sorted(found)]


def _series(result: Result) -> Iterator[tuple[str, Mask]]:
    """Yield the rows of each class, of each third of a quantity, or else of each outcome."""
    column, score = result.labels or result.values, result.score
    if result.kind == REGRESSION or (score is None and column.values is None):
        if not (known := np.isfinite(column.floats)).any():
            yield "rows", ~known
            return
        name = score.label if score else result.decision
        rest = np.ones(len(result), bool)
        for end in dict.fromkeys(np.percentile(column.floats[known], [33.3, 66.7]).tolist()):
            yield f"{name} up to {quantity(end)}", (rows := rest & (column.floats <= end))
            rest = rest & ~rows
        yield "higher", rest
        return
    if score:
        largest = {value for value, _ in score.label_rows.most_common(_MOST_SERIES - 1)}
        # The positive class lies on the axis, where a few rows can be seen best.
        values = sorted(
            filter(largest.__contains__, score.classes), key=lambda v: v != score.positive
        )
    else:
        values = commonest(result, _MOST_SERIES - 1)
    rest = np.ones(len(result), bool)
    for value in values:
        yield shown(value), (rows := column.holds(value))
        rest &= ~rows
    if rest.any():
        yield "others", rest

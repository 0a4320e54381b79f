"""Finds the scorecard behind a decision, and reads its scale by running the text."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from ruleforge.engine.table.encoding import Codebook, Floats, Mask
from ruleforge.engine.table.expressions import Chunk
from ruleforge.language import tree
from ruleforge.language.program import Program, dependency_order
from ruleforge.language.types import Type
from ruleforge.tuning.edit_evaluator import EditEvaluator
from ruleforge.tuning.logistic import Scale

_PROBES = 2001


def sums_behind(program: Program, name: str) -> list[str]:
    """Return the decision if it is a `sum` with points, or else the nearest ones that it tests."""
    sums = {n for n, d in program.decisions.items() if d.strategy.adds and literal_points(d)}
    if name in sums:
        return [name]
    rules = (b for _, b in program.decisions[name].branches() if isinstance(b, tree.Rule))
    tested = [use.name for rule in rules for use in tree.names_in(rule.condition)]
    reads = {**program.reads, **dict.fromkeys(sums, ())}
    behind = dependency_order(reads, tested or program.reads[name])
    return [found for found in behind if found in sums]


def literal_points(card: tree.Decision) -> dict[int, float]:
    """Return the results that are written as numbers, by the number of their branch."""
    results = enumerate(branch.result for _, branch in card.branches())
    return {
        number: result.value
        for number, result in results
        if isinstance(result, tree.Literal) and isinstance(result.value, float)
    }


def base_rules(card: tree.Decision) -> list[str]:
    """Return the names of the rules that give every record the same points."""
    always = tree.Literal(True)
    return [m.name for m in card.members if isinstance(m, tree.Rule) and m.condition == always]


def follows(program: Program, expr: tree.Expr, card: str) -> bool:
    """Whether an expression depends on the card's points."""
    return card in dependency_order(program.reads, [use.name for use in tree.names_in(expr)])


def counted_where(evaluator: EditEvaluator) -> Mask:
    """Return a matrix, by row and branch, of where a result is part of the sum."""
    decided = evaluator.table.decide(evaluator.chunk)
    counts = np.zeros((len(evaluator.rows), len(evaluator.table.names)), bool)
    counts[decided.candidates.rows, decided.candidates.branches] = True
    if evaluator.node.otherwise:
        counts[:, -1] = ~counts.any(axis=1)
    return counts


class Probe:
    """Runs whatever depends on the points alone, over a range of points."""

    def __init__(self, program: Program, card: str) -> None:
        self.program, self.card = program, card
        # Three times the reach of the card, since its points may miss the middle of the scale.
        reach = 3 * sum(map(abs, literal_points(program.decisions[card]).values())) or 1000.0
        self.points = np.linspace(-reach, reach, _PROBES)
        self.chunk = Chunk(_PROBES, Codebook(), {card: self.points}, program=program)
        for step in program.steps(program.definitions):
            if isinstance(step, tree.Let) and self._can_run(step.expr):
                self.chunk.values[step.name] = self.chunk.evaluate(step.expr)

    def direction(self, positive: Any, labels: Collection[Any]) -> int:
        """Return 1 if the text has high points mean `positive`, -1 if low ones, and else 0."""
        for branch in self._branches():
            result = branch.result
            if isinstance(result, tree.Literal) and result.value in labels:
                condition = branch.condition if isinstance(branch, tree.Rule) else None
                for expr in filter(None, (branch.confidence_name, condition)):
                    line = self._line(expr)
                    if line is not None and (rise := np.nan_to_num(line[-1] - line[0])):
                        return int(np.sign(rise)) * (1 if result.value == positive else -1)
        return 0

    def scale(self, direction: int) -> Scale | None:
        """Return the scale of the first logistic probability, turned to rise with `direction`."""
        for line in self._numbers():
            shares = line / 100 if 1 < np.nanmax(line, initial=0) <= 100 else line
            # Rounding and clipping bend the ends of the curve.
            for edge in (0.05, 1e-6):
                middle = (shares > edge) & (shares < 1 - edge)
                if middle.sum() >= 5:
                    break
            else:
                continue
            points, log_odds = self.points[middle], np.log(shares[middle] / (1 - shares[middle]))
            slope, intercept = np.polyfit(points, log_odds, 1).tolist()
            error = np.abs(intercept + slope * points - log_odds)
            if np.ptp(log_odds) > 1e-6 and error.mean() < 0.005 * np.ptp(log_odds):
                turn = -1 if slope * direction < 0 else 1
                return Scale(turn * intercept, turn * slope)
        return None

    def has_confidence(self) -> bool:
        """Whether a confidence is computed from the points."""
        names = filter(None, (branch.confidence_name for branch in self._branches()))
        return any(follows(self.program, name, self.card) for name in names)

    def _numbers(self) -> Iterator[Floats]:
        """Yield each number that the points alone give: confidences, then lets, then outputs."""
        branches = self._branches()
        exprs: list[tree.Expr] = [*filter(None, (branch.confidence_name for branch in branches))]
        exprs += [tree.Name(name) for name in self.chunk.values if name != self.card]
        exprs += [e for b in branches for e in (b.result, *(extra.expr for extra in b.extras))]
        for expr in exprs:
            if self.program.type_of(expr) is Type.NUMBER and (line := self._line(expr)) is not None:
                yield line

    def _branches(self) -> list[tree.Branch]:
        return [b for decision in self.program.decisions.values() for _, b in decision.branches()]

    def _can_run(self, expr: tree.Expr) -> bool:
        return all(use.name in self.chunk.values for use in tree.names_in(expr))

    def _line(self, expr: tree.Expr) -> Floats | None:
        if not (self._can_run(expr) and follows(self.program, expr, self.card)):
            return None
        return np.broadcast_to(self.chunk.evaluate(expr), _PROBES).real.astype(float)

"""Tells whether classes, a scorecard, a policy or a quantity are tuned, and what does not suit."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ruleforge.data.column_matching import fold
from ruleforge.errors import DataError, UsageError
from ruleforge.evaluation.metrics import Score, class_name
from ruleforge.evaluation.outcomes import Shape
from ruleforge.evaluation.text_tables import quoted
from ruleforge.evaluation.totals import refuse_for_quantity
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, shorten, spell_name, spell_value
from ruleforge.learners.goals import positive_class
from ruleforge.tuning.plan import Plan
from ruleforge.tuning.scorecards import literal_points, sums_behind

_MOST_SHOWN = 12


@dataclass(frozen=True)
class Task:
    name: str
    # Whether the decision's values are compared with the labels.
    gives_labels: bool
    # The sum of points that the decision is, or cuts.
    card: str | None
    # In the order in which to show them.
    classes: tuple[Any, ...]
    # None unless there are two classes, or one was named.
    positive: Any
    # The outcomes that flag a row, the severest first, and the one that passes it, if known.
    flags: tuple[Any, ...]
    passes: Any
    is_quantity: bool = False

    @classmethod
    def of(cls, program: Program, score: Score, plan: Plan) -> Self:
        name, shape = score.decision, Shape.of(program, score.decision)
        if score.residuals:
            goals = {"costs": plan.costs, "alert_rate": plan.alert_rate, "positive": plan.positive}
            refuse_for_quantity(score.label, **goals)
            if plan.fits and score.residuals.weight and score.residuals.r2 is None:
                label = spell_name(score.label)
                raise DataError(f"the target {label} is constant, so there is nothing to fit")
            return cls(name, False, None, (), None, (), None, is_quantity=True)
        _check_spelling(shape, score)
        positive = score.positive
        if plan.points or plan.alert_rate or plan.monotone or plan.positive is not None:
            positive = positive_class(plan.positive, score.label_rows)
            if len(score.label_rows) == 1:
                positive_class(None, score.label_rows)
        # A decision that gives one value so far is yet to be taught the labels.
        is_blank = plan.extend and not plan.prune and len(shape.values) < 2 and shape.closed
        gives_labels = score.kind == "classes" or (is_blank and shape.is_named(score.label))
        card = _card(program, score, plan) if positive is not None else None
        flags, passes = tuple[Any, ...](), None
        if card == name:
            gives_labels = False
        elif gives_labels and positive is not None:
            others = [value for value in score.classes if value != positive]
            flags, passes = (positive,), others[0] if len(others) == 1 else None
        elif positive is not None and score.values and len(score.label_rows) > 1:
            node = program.decisions[name]
            if _missing_passes(node, score, positive):
                flags = (*_by_severity(node, score, positive, plan),)
            elif len(score.values) > 1:
                *severer, passes = _by_severity(node, score, positive, plan)
                flags = (*severer,)
        task = cls(name, gives_labels, card, score.classes, positive, flags, passes)
        task._check(program, score, plan)
        return task

    def _check(self, program: Program, score: Score, plan: Plan) -> None:
        name, node = spell_name(self.name), program.decisions[self.name]
        if self.card == self.name:
            if plan.alert_rate or plan.costs is not None:
                goal = "an alert rate moves" if plan.alert_rate else "costs move"
                cutting = [
                    d
                    for d in program.decisions
                    if d != self.name and self.name in sums_behind(program, d)
                ]
                names = listing([*map(spell_name, cutting)], "or")
                advice = f"give --decision {names}" if cutting else "write a decision that cuts it"
                raise UsageError(f"{goal} a cut-off, and {name} is a sum of points; {advice}")
            return
        if plan.extend and node.strategy.adds:
            raise UsageError("new rules give a label, so they cannot extend a decision by `sum`")
        if self.gives_labels:
            given = {*Shape.of(program, self.name).values, *score.value_weights}
            if given.isdisjoint(score.label_rows) and not (plan.extend and not plan.prune):
                raise DataError(_mismatch(score))
            if plan.alert_rate and node.values and self.positive not in given:
                raise UsageError(f"{name} cannot give the positive class {quoted(self.positive)}")
            return
        if plan.monotone and not (self.card and plan.points):
            raise UsageError(f"{name} is a policy, whose outcomes have no order to keep monotone")
        if plan.alert_rate and not self.flags:
            raise UsageError(f"{name} does not sort rows into a few outcomes, so it flags none")
        if plan.edits_rules and not score.values:
            other = (
                f"give --decision {spell_name(self.card)}" if self.card else "tune one that cuts it"
            )
            raise UsageError(f"the decision {name} is a formula; {other}")
        if plan.edits_rules and plan.costs is None and not plan.alert_rate:
            raise DataError(
                f"{_mismatch(score)}. To tune it as a policy, give --alert-rate, or --costs with "
                f"the cost of each outcome for each label, in a file such as: "
                f"{self._sample_costs(score)}"
            )

    def _sample_costs(self, score: Score) -> str:
        """Return costs as YAML, in which severe outcomes are cheap for the positive class alone."""
        ranked = [value for value in (self.passes, *self.flags[::-1]) if value is not None]
        order: Sequence[Any] = ranked if self.flags else score.values

        def key(value: Any) -> str:
            return json.dumps(class_name(value), ensure_ascii=False)

        def line(label: Any) -> str:
            ranks = range(len(order))
            costs = [5 * rank for rank in reversed(ranks)] if label == self.positive else ranks
            pairs = (f"{key(value)}: {cost}" for value, cost in zip(order, costs, strict=True))
            return f"{key(label)}: {{{', '.join(pairs)}}}"

        return f"{{{', '.join(map(line, score.classes[:_MOST_SHOWN]))}}}"


def _card(program: Program, score: Score, plan: Plan) -> str | None:
    """Return the sum to treat as a scorecard. Without `points`, it must plainly be one."""
    name, sums = spell_name(score.decision), sums_behind(program, score.decision)
    if plan.points and not sums:
        raise UsageError(
            f"{name} has no points to refit: it neither is nor tests a `sum` of numbers; "
            "for its cut points, give --thresholds"
        )
    if plan.points and len(sums) > 1:
        names = listing([*map(spell_name, sums)])
        raise UsageError(f"{name} tests the sums {names}; name one with --decision")
    if len(sums) != 1:
        return None
    card: tree.Decision = program.decisions[sums[0]]
    if card.name == score.decision:
        return card.name if plan.points or score.kind == "ranking" else None
    return (
        card.name if plan.points or len(literal_points(card)) == len([*card.branches()]) else None
    )


def _missing_passes(node: tree.Decision, score: Score, positive: Any) -> bool:
    """Whether the default is `missing`, and is safer than any value, as "no alert" is."""
    default = node.otherwise and node.otherwise.result
    default = default.operands[-1] if isinstance(default, tree.Conditional) else default
    rates = {v: score.pairs[positive, v] / rows for v, rows in score.value_weights.items() if rows}
    is_safest = None in rates and rates[None] <= min(rates.values())
    return isinstance(default, tree.Missing) and is_safest


def _by_severity(node: tree.Decision, score: Score, positive: Any, plan: Plan) -> list[Any]:
    """Return the outcomes, the severest first: by their costs, or their rate of positives."""
    if plan.costs is not None:
        prices = score.prices(plan.costs)
        other = max((c for c in score.classes if c != positive), key=score.label_rows.__getitem__)
        return sorted(score.values, key=lambda v: prices[positive, v] - prices[other, v])
    rows = score.value_weights
    # An outcome with few rows counts as severe.
    rates = {
        value: (score.pairs[positive, value] + 2) / (rows[value] + 2) for value in score.values
    }
    default = node.otherwise.result if node.otherwise else None
    if isinstance(default, tree.Literal) and (rate := rates.get(default.value)):
        # The default passes a row, unless another outcome is safer by more than chance.
        safest, overall = min(rates, key=rates.__getitem__), score.label_rows[positive] / score.rows
        error = math.sqrt(
            rate * (1 - rate) * sum(1 / (rows[v] + 2) for v in (safest, default.value))
        )
        if rate < overall and rate - rates[safest] < 2 * error:
            rates[default.value] = 0
    return sorted(rates, key=lambda value: -rates[value])


def _mismatch(score: Score) -> str:
    some = listing([shorten(class_name(label)) for label in score.label_rows], "or", 5)
    return f"no rule of {spell_name(score.decision)} gives any of the labels: {some}"


def _check_spelling(shape: Shape, score: Score) -> None:
    """Refuse labels that are spelled unlike the results, which would make every rule look wrong."""
    given, labels = {*shape.values, *score.value_weights}, score.label_rows
    spelled = {fold(value): value for value in given - labels.keys() if isinstance(value, str)}
    for label in (label for label in labels if isinstance(label, str) and label not in given):
        if fold(label) in spelled:
            data, own = spell_value(label), spell_value(spelled[fold(label)])
            raise DataError(f"the labels say {data} where the rules say {own}; make them agree")

"""A decision's score on labelled rows: as classes, a ranking, a backtest or a regression."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ruleforge.data.costs import Costs
from ruleforge.engine.outcome import jsonable
from ruleforge.engine.table.coverage import Coverage
from ruleforge.errors import DataError, UsageError
from ruleforge.evaluation.confusion import Confusion
from ruleforge.evaluation.outcomes import CUT, VALUE, Shape, Source
from ruleforge.evaluation.ranking import Ranking
from ruleforge.evaluation.readings import METRICS, Reading
from ruleforge.evaluation.residuals import Residuals
from ruleforge.evaluation.text_tables import percent, quoted
from ruleforge.evaluation.totals import Kind, Totals, chosen_positive, misspelt, refuse_for_quantity
from ruleforge.language.spelling import counted, listing, spell_name
from ruleforge.language.types import type_of
from ruleforge.learners.goals import positive_class

# A sum or a formula with more values than this is only ranked, and they are not listed.
_MOST_OUTCOMES = 12


@dataclass(frozen=True)
class Score(Confusion):
    rules: dict[str, Coverage]
    unlabelled: int
    totals: Totals = field(default_factory=Totals, kw_only=True, compare=False)
    # None where the rows were not all decided by one ruleset.
    shape: Shape | None = field(default=None, kw_only=True)
    # The name of the column of labels.
    label: str = field(default="", kw_only=True)
    # By rule: the rows that it covers, and their rate of positives or its effect on a quantity.
    rule_rates: Mapping[str, dict[str, Any]] = field(default_factory=dict, kw_only=True)

    @classmethod
    def of(cls, shape: Shape, totals: Totals, label: str, kind: Kind) -> Self:
        if not totals.rows:
            raise DataError(f"there are no rows with a label in {spell_name(label)}")
        if not totals.weights.total():
            raise DataError(f"every row with a label in {spell_name(label)} has weight 0")
        values = tuple[Any, ...]()
        if kind == "regression":
            _check_quantity(totals, label)
            classes = values
        elif kind == "classes":
            declared = shape.values if shape.declares else ()
            others = {*totals.labels, *totals.values} - {*declared}
            classes = (*declared, *sorted(others, key=lambda v: (type_of(v), v)))
        else:
            classes = tuple(sorted(totals.labels))
            values = (*shape.values, *sorted(totals.values - {*shape.values}))
            if kind == "ranking":
                are_few = shape.closed or len(values) <= _MOST_OUTCOMES
                values = tuple(sorted(values)) if are_few and not totals.continuous else ()
        empty = cls(shape.name, classes, totals.weights, {}, 0, kind=kind, values=values)
        positive = chosen_positive(totals.positive, totals.labels, classes) if classes else None
        return replace(empty.with_totals(totals), positive=positive, shape=shape, label=label)

    def with_totals(self, totals: Totals) -> Self:
        """Return the score of other rows, such as a group's, read in the same way as this one."""
        return replace(
            self,
            pairs=totals.weights,
            counts=totals.rows if totals.weighted else None,
            totals=totals,
            asked=totals.positive is not None,
            rules={},
            rule_rates={},
            unlabelled=0,
        )

    def check(self, costs: Costs | None = None) -> None:
        """Raise UsageError if a positive class is named or needed, and the labels have none."""
        if self.residuals:
            refuse_for_quantity(self.label, costs=costs, positive=self.totals.positive)
            return
        if not self.asked and (self.kind == "classes" or (costs and len(self.classes) > 2)):
            return
        present = {
            label: rows for label, rows in self.label_rows.items() if self.label_weights[label]
        }
        try:
            positive_class(self.totals.positive, present)
            if len(present) == 1:
                positive_class(None, present)
        except UsageError as error:
            raise UsageError("; ".join([*self._mismatch(), str(error)])) from None

    def _mismatch(self) -> Iterator[str]:
        if self.kind == "backtest":
            some = listing([*map(quoted, self.values)], "or", most=4)
            yield f"{spell_name(self.decision)} gives {some}, and no label is one of those"
            for label, value in misspelt(self.label_rows, self.values):
                yield f"{label} is not {value}"

    @property
    def residuals(self) -> Residuals | None:
        """The errors of a regression, and None for any other kind."""
        return self.totals.residuals if self.kind == "regression" else None

    @property
    def rmse(self) -> float | None:
        return self.residuals.rmse if self.residuals else None

    @property
    def mae(self) -> float | None:
        return self.residuals.mae if self.residuals else None

    @property
    def r2(self) -> float | None:
        return self.residuals.r2 if self.residuals else None

    @property
    def source(self) -> Source | None:
        """Which of the tallied scores ranks the rows, or its complement does."""
        if self.positive is None or self.kind == "backtest":
            return None
        wanted = [("probability", self.positive)] if self.kind == "classes" else [VALUE]
        if self.kind == "classes" and len(self.classes) == 2:
            wanted += [("probability", value) for value in self.classes]
        return next((source for source in wanted if source in self.totals.tallies), None)

    @property
    def is_complement(self) -> bool:
        """Whether no rule gives the positive class, so only the other one has a probability."""
        return self.source not in (None, VALUE, ("probability", self.positive))

    @cached_property
    def ranking(self) -> Ranking | None:
        """The rows by the probability of the positive class, or by a numeric decision's value."""
        ranking = self.source and self.totals.ranking(self.source, self.positive)
        if ranking and self.is_complement:
            ranking = replace(ranking.reversed(), scores=1 - ranking.scores[::-1])
        return ranking

    @property
    def low_first(self) -> bool:
        """Whether it is a numeric decision's low numbers that go with the positive class."""
        return self.kind == "ranking" and self.auc is not None and self.auc < 0.5

    @property
    def best_first(self) -> Ranking | None:
        return self.ranking.reversed() if self.ranking and self.low_first else self.ranking

    @property
    def auc(self) -> float | None:
        return self.ranking.auc if self.ranking else None

    @property
    def average_precision(self) -> float | None:
        return self.ranking.average_precision if self.ranking else None

    @property
    def log_loss(self) -> float | None:
        return self.ranking.log_loss if self.ranking and self._has_probabilities else None

    @property
    def brier(self) -> float | None:
        return self.ranking.brier if self.ranking and self._has_probabilities else None

    @property
    def calibration(self) -> list[dict[str, Any]]:
        return self.ranking.calibration() if self.ranking and self._has_probabilities else []

    @property
    def _has_probabilities(self) -> bool:
        """A numeric decision that gives only 0 and 1 counts points."""
        assert self.ranking
        return self.kind == "classes" or bool((self.ranking.scores % 1).any())

    @cached_property
    def cutoffs(self) -> list[dict[str, Any]]:
        """The table of cut-offs: on the number that the decision cuts, or else on the ranking."""
        cut = self.shape.cut if self.shape and self.kind != "ranking" else None
        if (
            cut
            and self.positive is not None
            and (ranking := self.totals.ranking(CUT, self.positive))
        ):
            operators = ("<", "<=") if (ranking.auc or 0) < 0.5 else (">=", ">")
            name, rows = cut.name, ranking.cutoffs(operators[cut.low_side], cut.thresholds)
        else:
            name = self.decision if self.kind == "ranking" else "probability"
            rows = self.ranking.cutoffs("<=" if self.low_first else ">=") if self.ranking else []
        return [{"name": name, **row} for row in rows]

    @property
    def has_outcomes(self) -> bool:
        """Whether some value is no label. Under the decision's name, it is an absent class."""
        if self.kind != "classes":
            return bool(self.values) and self.positive is not None
        named = self.shape is None or self.shape.is_named(self.label)
        return not named and len(self.label_rows) == 2 < len(self.classes)

    def readings(self, costs: Costs | None = None) -> dict[str, Reading]:
        """Return, by title, the reading of each metric that applies, the most telling first."""
        return {m.title: reading for m in METRICS if (reading := m.read(self, costs))}

    def doubts(self) -> Iterator[str]:
        """Yield what suggests that the labels were meant to be the values, and are not."""
        if not (shape := self.shape) or self.residuals:
            return
        values = self.values if self.kind == "ranking" else {*shape.values, *self.totals.values}
        for one, other in misspelt(self.label_rows, values):
            yield f"The label {one} is not the value {other}. If they mean the same, respell one."
        if self.kind == "backtest" and shape.is_named(self.label):
            name, label = spell_name(self.decision), spell_name(self.label)
            yield f"No label in {label} is a value of {name}, so this is a backtest."

    def notes(self) -> Iterator[str]:
        """Yield what a reader must know so as not to misread the figures."""
        if not (shape := self.shape):
            return
        name = spell_name(self.decision)
        yield from self.doubts()
        if residuals := self.residuals:
            if lacking := residuals.unpredicted:
                rows = f"{lacking:,} of {counted(self.rows, 'row')}"
                yield f"{name} has no value in {rows}, which the figures leave out."
            if residuals.weight and residuals.r2 is None:
                yield "The labels do not vary, so there is no R squared."
            if 2 * residuals.exact > residuals.rows:
                yield f"It is exact in {residuals.exact:,} of {counted(self.rows, 'row')}."
        if self.kind == "classes" and self.has_outcomes:
            absent = listing([quoted(c) for c in self.classes if c not in self.label_rows], "or")
            yield f"No label is {absent}, so accuracy counts those outcomes as wrong."
        if self.kind == "ranking" and shape.closed and {*self.classes} <= {*self.values}:
            yield f"{name} is scored as a ranking. To score it as classes, declare its values."
        if self.kind == "classes" and len(self.label_rows) == 1 and len(self.classes) <= 2:
            yield f"Every label is {quoted(*self.label_rows)}, so there is no AUC."
        if self.low_first:
            yield f"Taking high numbers to mean {quoted(self.positive)}, the AUC is {self.auc:.3f}."
        if self.kind == "ranking" and self.auc is None:
            yield f"{name} has no AUC, for want of a value in rows of both classes."
        if self.ranking and (unranked := sum(self.ranking.unranked)):
            share = percent(unranked / self.weight)
            yield f"{name} has no value in {share} of rows, which the ranking leaves out."
        if self.ranking and self.source and self.totals.tallies[self.source].is_rounded:
            yield "There are too many distinct scores to keep, so the closest count as ties."
        if self.kind == "classes" and self.ranking and shape.cut and self.cutoffs:
            points = self.totals.ranking(CUT, self.positive)
            if points and points.auc is not None and not (self.ranking.scores % 1).any():
                other, area = spell_name(shape.cut.name), max(points.auc, 1 - points.auc)
                yield f"{name} has no confidences to rank by. {other} has an AUC of {area:.3f}."

    def figures(self, costs: Costs | None = None) -> dict[str, Any]:
        """Return the single figures, as JSON has them."""
        found: dict[str, Any] = {"rows": self.rows}
        if self.weighted:
            found["weight"] = self.weight
        if self.positive is not None:
            found["positive_rate"] = self.positive_rate
        if self.flags:
            found |= {"recall": self.recall, "precision": self.precision, "flagged": self.flagged}
        if self.ranking:
            keys = ("auc", "average_precision", "log_loss", "brier")
            found |= {key: getattr(self, key) for key in keys}
            found["auc_interval"] = jsonable(
                self.ranking.auc_interval and [*self.ranking.auc_interval]
            )
        if self.residuals:
            return found | self.residuals.figures()
        if self.weight:
            found |= {k: v for each in self.readings(costs).values() for k, v in each.data.items()}
        return found

    def to_dict(self, costs: Costs | None = None) -> dict[str, Any]:
        found = {"decision": self.decision, "kind": self.kind, "rows": self.rows}
        found["unlabelled"] = self.unlabelled
        if self.positive is not None:
            found["positive"] = jsonable(self.positive)
        found |= self.figures(costs)
        if self.low_first and (low := self.best_first):
            found["low_first"] = {"auc": low.auc, "average_precision": low.average_precision}
        if self.ranking:
            found["calibration"] = self.calibration
        if self.ranking or self.cutoffs:
            found["cutoffs"] = self.cutoffs
        if self.has_outcomes:
            found["outcomes"] = self.priced_outcomes(costs)
        if self.kind == "classes":
            found |= self.matrix()
        found["rules"] = [
            {"name": name}
            | (counts._asdict() if self.kind == "classes" else {})
            | (self.rule_rates.get(name, {}) if self.has_outcomes or self.kind != "classes" else {})
            for name, counts in self.rules.items()
        ]
        return found | {"notes": [*self.notes()]}


def _check_quantity(totals: Totals, label: str) -> None:
    name, residuals = spell_name(label), totals.residuals
    if not totals.may_regress:
        raise DataError(f"the labels in {name} are not numbers, but a regression needs numbers")
    if residuals.has_infinity:
        raise DataError(f"{name} holds an infinity, but a regression needs finite numbers")
    if not math.isfinite(residuals.sums[2] + residuals.labels.squares[0]):
        raise DataError(f"{name} or its predictions are too large to square; use a larger unit")

"""The totals that every metric is read from, and how a decision's values relate to the labels."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ruleforge.data.costs import find_class
from ruleforge.errors import DataError, UsageError
from ruleforge.evaluation.outcomes import VALUE, Coded, Outcomes, Shape, Source, cells, class_name
from ruleforge.evaluation.ranking import Ranking, row_sums
from ruleforge.evaluation.residuals import Residuals
from ruleforge.evaluation.rule_stats import Accumulator
from ruleforge.evaluation.tally import MOST_SCORES, Tally
from ruleforge.evaluation.text_tables import quoted
from ruleforge.language.spelling import listing, spell_name
from ruleforge.language.types import Type
from ruleforge.learners.goals import positive_class
from ruleforge.learners.identifiers import FEW_VALUES
from ruleforge.learners.options import CLASSIFICATION, REGRESSION
from ruleforge.learners.tasks import is_quantity

MOST_CLASSES = 10_000
Kind = Literal["classes", "ranking", "backtest", "regression"]
# A value is a class if it is exactly right in this share of the rows that get it.
_EXACT = 0.25


class Totals(Accumulator[Outcomes]):
    """The confusion matrix and, while the labels have two sides, a tally of each kind of score.

    `positive` is the class as the user named it, or None for the rarer of two. Whether numbers
    are a quantity shows only at the end, so unless `task` says, the residuals are kept as well.
    """

    def __init__(
        self,
        positive: Any = None,
        numeric: bool = False,
        most: int = MOST_SCORES,
        task: str | None = None,
    ) -> None:
        self.positive, self.numeric, self.most = positive, numeric, most
        # By label and value decided: the rows, and their weight.
        self.rows, self.weights = Counter[tuple[Any, Any]](), Counter[tuple[Any, Any]]()
        self.labels: Counter[Any] = Counter()
        self.tallies: dict[Source, Tally] = {}
        self.weighted = False
        # Set once a numeric decision has too many values to count. They are then kept as None.
        self.continuous = False
        self.task, self.residuals = task, Residuals(most)
        # Set once the labels can only be a quantity. They are then kept as None too.
        self.is_quantity = task == REGRESSION

    @property
    def two_sided(self) -> bool:
        return not self.is_quantity and (self.positive is not None or len(self.labels) <= 2)

    @property
    def may_regress(self) -> bool:
        """Whether the values and the labels so far are numbers, and were not called classes."""
        return bool(self.residuals.rows + self.residuals.unpredicted) or self.residuals.has_infinity

    def sides(self, labels: Coded) -> Iterator[tuple[Any, Any]]:
        """Yield each label that may be the positive one with its rows, and None with the rest."""
        if self.positive is None or self.is_quantity:
            yield from labels.parts() if self.two_sided else ()
            return
        found = find_class(self.positive, [label for label in labels.values if label is not None])
        is_it = np.array([found is not None and label == found for label in labels.values], bool)
        yield from Coded(is_it[labels.codes] * 1, np.array([None, found], object)).parts()

    def update(self, batch: Outcomes) -> None:
        self.weighted |= batch.weights is not None
        labels, values = batch.labels, batch.values
        if self.numeric and self.task != CLASSIFICATION and (truth := labels.numbers()) is not None:
            self.residuals.add(truth, batch.scores[VALUE], batch.amounts)
        if self.is_quantity:
            labels = values = Coded.missing(len(values.codes))
        if self.continuous:
            values = Coded.missing(len(values.codes))
        for pair, rows, weight, _ in cells([labels, values], batch.weights):
            self.rows[pair] += rows
            self.weights[pair] += weight
            self.labels[pair[0]] += rows
        self._keep_bounds()
        sums = row_sums(batch.amounts)
        for label, inside in self.sides(batch.labels):
            for source, line in batch.scores.items():
                self._tally(source).add(label, line[inside], sums[:, inside])

    def merge(self, other: Self) -> None:
        self.rows.update(other.rows)
        self.weights.update(other.weights)
        self.labels.update(other.labels)
        self.weighted |= other.weighted
        self.continuous |= other.continuous
        self.is_quantity |= other.is_quantity
        self.residuals.merge(other.residuals)
        for source, tally in other.tallies.items():
            self._tally(source).merge(tally)
        self._keep_bounds()

    def _tally(self, source: Source) -> Tally:
        return self.tallies.setdefault(source, Tally(most=self.most))

    def _keep_bounds(self) -> None:
        self.is_quantity |= self.may_regress and len(self.labels) > MOST_CLASSES
        if not self.two_sided:
            self.tallies.clear()
        if self.is_quantity:
            self.continuous, self.labels = True, Counter({None: self.labels.total()})
            self.rows, self.weights = (
                Counter({(None, None): counter.total()} if counter else {})
                for counter in (self.rows, self.weights)
            )
            return
        self.continuous |= len(self.labels.keys() | self.values) > MOST_CLASSES
        if not self.continuous:
            return
        if (
            not (self.numeric and (self.two_sided or self.may_regress))
            or len(self.labels) > MOST_CLASSES
        ):
            raise too_many_classes()
        for counter in (self.rows, self.weights):
            for label, value in [pair for pair in counter if pair[1] is not None]:
                counter[label, None] += counter.pop((label, value))

    @property
    def values(self) -> set[Any]:
        return {value for _, value in self.rows} - {None}

    def ranking(self, source: Source, positive: Any) -> Ranking | None:
        return self.tallies[source].ranking(positive) if source in self.tallies else None


def too_many_classes() -> DataError:
    return DataError(f"the labels and outcomes pass the limit of {MOST_CLASSES:,} classes")


def is_regression(shape: Shape, totals: Totals) -> bool:
    """Whether the decision predicts a quantity, and does not give classes that are numbers."""
    if totals.is_quantity:
        return True
    labels, residuals = totals.labels, totals.residuals
    if not totals.may_regress or shape.declares or len(labels) <= 2:
        return False
    given = Counter[Any]()
    for (_, value), rows in totals.rows.items():
        given[value] += rows
    del given[None]
    if is_quantity(pd.Series([labels[v] for v in sorted(labels)], sorted(labels), float)):
        exact = sum(totals.rows[value, value] >= _EXACT * rows for value, rows in given.items())
        return not (shape.closed and 2 * exact > len(given))
    # A few labels, such as ratings, are a quantity to a decision that gives the numbers between.
    if given and all(value % 1 == 0 for value in given) and max(map(abs, labels)) <= FEW_VALUES:
        return False
    among = sum(rows for value, rows in given.items() if value in labels)
    return totals.positive is None and 2 * among < residuals.rows


def refuse_for_quantity(label: str, **given: Any) -> None:
    """Raise UsageError that names those of the options for classes that are not None."""
    if names := [name for name, value in given.items() if value is not None]:
        flags = listing([f"{name} (--{name.replace('_', '-')})" for name in names], "or")
        raise UsageError(
            f"{spell_name(label)} is a quantity, and a regression has no classes, so it takes no "
            f"{flags}; if its numbers are classes, give --task classification or "
            'task="classification"'
        )


def kind_of(shape: Shape, totals: Totals, label: str, same_type: bool) -> Kind:
    """Tell whether the values are to be compared with the labels, rank the rows, or sort them."""
    if is_regression(shape, totals):
        return "regression"
    labels, values = {*totals.labels}, {*shape.values, *totals.values}
    if shape.type is not Type.NUMBER:
        return "classes" if same_type and (labels & values or not values) else "backtest"
    if not same_type:
        return "ranking"
    # The numbers may be amounts to be matched, or classes of which the rows lack some.
    asked = totals.positive is not None
    if not totals.continuous and (values <= labels or (len(labels) > 2 and labels & values)):
        return "classes"
    if shape.closed and labels <= values and (shape.declares or len(values) <= 2):
        return "classes"
    if shape.is_named(label):
        is_score = (asked or labels == {0, 1}) and not (shape.closed and labels & values)
    else:
        is_score = asked or len(labels) == 2 or (len(labels) == 1 and labels <= {0, 1})
    if totals.continuous and not (is_score and totals.two_sided):
        raise too_many_classes()
    return "ranking" if is_score else "classes"


def chosen_positive(given: Any, labels: Mapping[Any, int], classes: Collection[Any]) -> Any:
    """Return the positive class, or None. Part of a table may lack it, so that is no error."""
    if given is not None:
        return find_class(given, [*classes])
    return positive_class(None, labels) if len(labels) == 2 else None


def misspelt(labels: Collection[Any], values: Collection[Any]) -> Iterator[tuple[str, str]]:
    """Yield the first few labels that are nearly a value, each with that value, both quoted."""
    spelt = {class_name(value).strip().casefold(): value for value in values}
    known = {*map(quoted, values)}
    # A value that is itself a label is more likely a class with a similar name.
    unmet = [
        text for text, value in spelt.items() if isinstance(value, str) and value not in labels
    ]
    for label in sorted((label for label in labels if quoted(label) not in known), key=str)[:5]:
        text = class_name(label).strip().casefold()
        for close in [text] if text in spelt else get_close_matches(text, unmet, 1, 0.75):
            yield quoted(label), quoted(spelt[close])

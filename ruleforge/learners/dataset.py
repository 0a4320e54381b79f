"""Encoded training data: the `Features`, the `Target`, and the `Dataset` that pairs them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from ruleforge.engine.table.encoding import Floats, Indexes, Mask
from ruleforge.language.tree import Let, Value
from ruleforge.language.types import Type
from ruleforge.learners.jit import kernel

Codes: TypeAlias = NDArray[np.int32]
# Words of 64 bits.
Bits: TypeAlias = NDArray[np.int64]


@dataclass(frozen=True)
class Feature:
    """A column. A cell's code is its place in `values`; a missing cell's is `size`."""

    name: str
    type: Type
    # Distinct and ascending. Texts are objects; all else is floats, as in the table path.
    values: NDArray[Any]
    # Defines it, if it is no input but is computed from one.
    let: Let | None = None

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def ordered(self) -> bool:
        return self.type.ordered


class Test(NamedTuple):
    """Holds where a feature's code is among `codes`, or with `negated` where it is another.

    An ordered feature has a range of codes and any other a set. A missing value fails every
    test but the one whose only code is the missing one.
    """

    feature: int
    codes: range | frozenset[int]
    negated: bool = False


Tests: TypeAlias = tuple[Test, ...]


@dataclass(frozen=True)
class Features(Sequence[Feature]):
    """The input columns, ordinally encoded. They know nothing of what is to be predicted."""

    columns: tuple[Feature, ...]
    # By feature and row.
    codes: Codes

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, feature: int) -> Feature:  # type: ignore[override]  # No slices.
        return self.columns[feature]

    @cached_property
    def sizes(self) -> Indexes:
        return np.array([feature.size for feature in self], dtype=np.intp)

    @cached_property
    def ordered(self) -> Mask:
        return np.array([feature.ordered for feature in self], dtype=bool)

    @cached_property
    def rows(self) -> Indexes:
        return np.arange(self.codes.shape[1])

    @property
    def arrays(self) -> tuple[Codes, Indexes, Mask]:
        """The form that kernels take."""
        return self.codes, self.sizes, self.ordered

    def take(self, rows: Indexes) -> Self:
        return replace(self, codes=self.codes.take(rows, axis=1))

    def select(self, features: list[int]) -> Self:
        return type(self)(tuple(self[feature] for feature in features), self.codes[features])

    def cut(self, feature: int, code: int, above: bool) -> Test:
        """The values of an ordered feature up to `code`, or those above it."""
        size = self[feature].size
        return Test(feature, range(code + 1, size) if above else range(code + 1))

    def is_missing(self, feature: int) -> Test:
        return Test(feature, frozenset([self[feature].size]))

    def is_known(self, feature: int) -> Test:
        if self.ordered[feature]:
            return Test(feature, range(self.sizes[feature]))
        return Test(feature, frozenset(), negated=True)

    def holds(self, test: Test, rows: Indexes) -> Mask:
        column = self.codes[test.feature]
        codes = column if rows is self.rows else column.take(rows)
        if isinstance(test.codes, range):
            return cast(Mask, (codes >= test.codes.start) & (codes < test.codes.stop))
        if len(test.codes) == 1 and not test.negated:
            return cast(Mask, codes == min(test.codes))
        passes = np.full(self.sizes[test.feature] + 1, test.negated)
        passes[-1] = False
        passes[list(test.codes)] = not test.negated
        return cast(Mask, passes.take(codes))

    def covered(self, tests: Tests, rows: Indexes | None = None) -> Indexes:
        """The rows that pass every test."""
        rows = self.rows if rows is None else rows
        for test in tests:
            if isinstance(test.codes, range):
                kept, ends = np.empty(len(rows), np.intp), (test.codes.start, test.codes.stop)
                kept.resize(_keep(self.codes[test.feature], rows, *ends, kept), refcheck=False)
                rows = kept
            else:
                rows = rows.compress(self.holds(test, rows))
        return rows


@dataclass(frozen=True)
class ClassCosts:
    """A cost matrix, split so that any learner that takes weights can use it."""

    # What the weights of each class have been multiplied by: its errors' mean cost.
    scale: Floats
    # What is left of the matrix, by true and predicted class. With two classes, nothing is.
    loss: Floats


@dataclass(frozen=True)
class Target:
    """What a classifier is to predict: each row's class and weight, and the costs of errors."""

    classes: tuple[Value, ...]
    labels: Codes
    # Above 0, with a mean of 1 over the whole training data.
    weights: Floats
    costs: ClassCosts | None = None
    # By class, the weight that counts as one row of evidence: a costly row is no surer than a
    # cheap one. It defaults to the mean weight, and stays as rows are sampled, merged or boosted.
    units: Floats = field(default_factory=lambda: np.empty(0))
    # In a stratified sample, the table's rows that each row stands for, scaled to a mean of 1.
    # It is a factor of `weights` too.
    expansion: Floats | None = None

    def __post_init__(self) -> None:
        if not len(self.units):
            object.__setattr__(self, "units", self.mean_weights())

    def take(self, rows: Indexes) -> Self:
        expansion = None if self.expansion is None else self.expansion[rows]
        return replace(
            self, labels=self.labels[rows], weights=self.weights[rows], expansion=expansion
        )

    def share(self, rows: Mask) -> float:
        """Return the share of the table's rows that these stand for."""
        return float(np.average(rows, weights=self.expansion))

    def with_costs(self, matrix: Floats) -> Self:
        """Fold a cost matrix, by true and predicted class and not all 0, into the weights."""
        matrix = matrix / matrix.max()
        means = np.maximum(matrix.sum(axis=1) / (len(matrix) - 1), 1e-6)
        scale = means / np.average(means[self.labels], weights=self.weights)
        costs = ClassCosts(scale, matrix / means[:, None])
        weights = self.weights * scale[self.labels]
        return replace(self, weights=weights, costs=costs, units=self.units * scale)

    def reweighted(self) -> Self:
        """Treat the weights that the costs gave as the rows' own, so that confidences keep them."""
        costs = self.costs and replace(self.costs, scale=np.ones(len(self.classes)))
        return replace(self, costs=costs)

    @cached_property
    def uneven(self) -> bool:
        """Whether the user's costs or weights make some errors count for more than others."""
        return bool(self.costs or (self.units != 1).any())

    def mean_weights(self, by: Floats | None = None) -> Floats:
        """The mean weight of a row of each class, or 1 if it has none. `by` weighs the mean."""
        weights = self.weights if by is None else self.weights * by
        totals, rows = (np.bincount(self.labels, w, len(self.classes)) for w in (weights, by))
        return np.divide(totals, rows, out=np.ones(len(rows)), where=totals > 0)

    def without_costs(self, class_weights: Floats) -> Floats:
        return class_weights / self.costs.scale if self.costs else class_weights

    def least_weight(self, rows: float) -> float:
        """Return the weight of that many rows of the cheapest class."""
        return rows * float(self.units.min())

    @cached_property
    def loss(self) -> Floats:
        return self.costs.loss if self.costs else 1 - np.eye(len(self.classes))

    @cached_property
    def error_prices(self) -> Floats:
        """By predicted class, the mean weighted cost of one misclassified row."""
        totals = self.totals
        if not self.uneven:
            return np.ones(len(totals))
        rows = totals / self.units
        return cast(Floats, self.errors(totals) / np.maximum(rows.sum() - rows, 1e-9))

    def errors(self, class_weights: Floats) -> Floats:
        """Return the weighted errors of predicting each class. The last axis is the class."""
        if self.costs:
            return class_weights @ self.costs.loss
        return cast(Floats, class_weights.sum(axis=-1, keepdims=True) - class_weights)

    def best_class(self, class_weights: Floats) -> tuple[int, float]:
        """The class with the fewest errors, and those errors."""
        errors = self.errors(class_weights)
        label = int(errors.argmin())
        return label, float(errors[label])

    def row_errors(self, predicted: Indexes) -> Floats:
        lost = self.costs.loss[self.labels, predicted] if self.costs else predicted != self.labels
        return cast(Floats, lost * self.weights)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class over all the rows."""
        return self.class_weights(np.arange(len(self.labels)))

    def class_weights(self, rows: Indexes) -> Floats:
        totals = np.zeros(len(self.classes))
        _weigh(rows, self.labels, self.weights, totals)
        return totals


@dataclass(frozen=True)
class Dataset:
    """Features and a target for the same rows, which is what a classification learner fits."""

    features: Features
    target: Target

    def __len__(self) -> int:
        return len(self.target.labels)

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.target.classes

    @property
    def loss(self) -> Floats:
        return self.target.loss

    def take(self, rows: Indexes) -> Self:
        return type(self)(self.features.take(rows), self.target.take(rows))

    def subset(self, rows: Indexes) -> Self:
        """Like `take`, for ascending rows. It copies nothing if they are all the rows."""
        return self if len(rows) == len(self) else self.take(rows)

    def with_weights(self, weights: Floats) -> Self:
        return replace(self, target=replace(self.target, weights=weights))

    def with_costs(self, matrix: Floats) -> Self:
        return replace(self, target=self.target.with_costs(matrix))


@kernel
def _keep(column: Codes, rows: Indexes, start: int, stop: int, kept: Indexes) -> int:
    count = 0
    for row in rows:
        kept[np.uint64(count)], code = row, column[np.uint64(row)]
        count += (start <= code) & (code < stop)
    return count


@kernel
def _weigh(rows: Indexes, labels: Codes, weights: Floats, totals: Floats) -> None:
    for row in rows:
        totals[np.uint32(labels[np.uint64(row)])] += weights[np.uint64(row)]

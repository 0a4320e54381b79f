"""The base classes of the scikit-learn classifiers, which learn rules or wrap written ones."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ruleforge.data.costs import among, by_classes, find_class, from_mapping
from ruleforge.engine.fields import describe
from ruleforge.engine.outcome import plain
from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.encoding import Codebook, Floats, Indexes
from ruleforge.errors import DataError, UsageError
from ruleforge.language import tree
from ruleforge.language.spelling import counted, listing, spell_name
from ruleforge.learners import registry
from ruleforge.learners.options import CLASSIFICATION, Options
from ruleforge.ruleset import Ruleset
from ruleforge.sklearn._recoding import coded_classes
from ruleforge.sklearn._running import Runner, Written, check_weights, parameters, seed_of

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None


class Classifier(ClassifierMixin, Runner):  # type: ignore[misc]
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        values = self._decided(X)
        labels: NDArray[Any] = self.classes_[self._class_indexes(values)]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        declared = self.ruleset_.probabilities(self._input_frame(X), self._decision())
        self._check_decided(declared.iloc[:, 0])
        chances = np.zeros((len(declared), len(self.classes_)))
        chances[:, self._class_indexes(declared.columns.to_series())] = declared.to_numpy()
        return chances

    def _as_labels(self, y: Any) -> NDArray[Any]:
        check_classification_targets(labels := super()._as_labels(y))
        return labels

    def _values(self) -> NDArray[Any]:
        """What the rules call each of `classes_`."""
        return self.classes_

    def _class_indexes(self, values: pd.Series) -> Indexes:
        """Return each value's index in `classes_`, which keeps the labels' own type."""
        kind, codebook = self.ruleset_._program.scalar_types[self._decision()], Codebook()
        classes = pd.Index(read_column(pd.Series(self._values()), kind, codebook)[0])
        if not classes.is_unique:
            raise DataError(
                f"two classes are the same {kind.value} to the rules; give them as text"
            )
        places: Indexes = classes.get_indexer(pd.Index(read_column(values, kind, codebook)[0]))
        if (places < 0).any():
            raise DataError(f"the rules gave {describe(values.iloc[places.argmin()])}: not a class")
        return places


@parameters
class Learner(Classifier):
    """The parameters that all methods share. A subclass adds the options of its own.

    The defaults are class attributes too, so a pickle that lacks a newer parameter still opens.
    """

    _method: ClassVar[str]
    trials: int = Options.trials
    boosting: str = Options.boosting
    costs: Mapping[Any, Mapping[Any, float]] | None = None
    class_weight: ClassWeight = None
    use: Sequence[str] | str | None = None
    max_rules: int | None = Options.max_rules
    max_conditions: int | None = Options.max_conditions
    random_state: Any = Options.seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `ruleset_`. Weights are relative: only their proportions count."""
        options = self.get_params(deep=False)
        costs, state = options.pop("costs"), options.pop("random_state")
        class_weight = options.pop("class_weight")
        seed = seed_of(state)
        frame, target, labels = self._training_frame(X, y, "class")
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        if class_weight is not None:
            check_consistent_length(labels, weights)
            by_class = _class_weights(class_weight, labels)
            weights = by_class if weights is None else by_class * column_or_1d(weights)
        check_weights(weights)
        classes, prices = np.unique(labels), () if costs is None else from_mapping(costs)
        self._check_classes(len(classes))
        if options.get("positive") is not None:
            _check_positive(options["positive"])
        if prices:
            _check_coding("costs", [*costs, *(cost.predicted for cost in prices)])
        by_classes(prices, pd.Series(classes).tolist())
        if weights is not None and weights.shape == labels.shape:  # A class may weigh nothing.
            prices = among(prices, frame[target][weights != 0].drop_duplicates().tolist())
        plan = registry.plan(self._method, options | {"seed": seed, "task": CLASSIFICATION}, prices)
        self.ruleset_ = registry.learn(plan, frame, target, weights).rules
        self.classes_ = classes
        return self

    def _check_classes(self, count: int) -> None:
        """Raise UsageError if the method cannot learn so many classes."""


def _class_weights(class_weight: ClassWeight, labels: NDArray[Any]) -> Floats:
    """Return each row's weight by its class. A class that is left out weighs 1."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(compute_sample_weight("balanced", labels))
    if not isinstance(class_weight, Mapping):
        raise UsageError(
            f'class_weight is None, "balanced" or a dict, not {describe(class_weight)}'
        )
    if class_weight:
        _check_coding("class_weight", class_weight)
    distinct, places = np.unique(labels, return_inverse=True)
    weights = dict.fromkeys(classes := pd.Series(distinct).tolist(), 1.0)
    for key, weight in class_weight.items():
        if (found := find_class(key, classes)) is None:
            raise UsageError(f"class_weight names {describe(key)}, which is no class in y")
        if not (isinstance(weight, numbers.Real) and 0 <= float(weight) < math.inf):
            raise UsageError(f"a class_weight is a number of 0 or more, not {describe(weight)}")
        weights[found] = float(weight)
    return np.array([*weights.values()])[places]


def _check_coding(parameter: str, keys: Iterable[Any]) -> None:
    """Where labels were recoded, require keys for all codes: fewer might mean the old labels."""
    codes = range(coded_classes(parameter) or 0)
    if codes and {find_class(key, codes) for key in keys} != {*codes}:
        raise UsageError(
            f"scikit-learn has recoded the sorted labels as {listing([*map(str, codes)])}; "
            f"so that none is mistaken, {parameter} must name every class by that number"
        )


def _check_positive(positive: Any) -> None:
    """Where labels were recoded, say so, since the class has lost the name that was given."""
    codes = range(coded_classes("positive") or 0)
    if codes and find_class(positive, codes) is None:
        raise UsageError(
            f"scikit-learn has recoded the sorted labels as {listing([*map(str, codes)])}; "
            "give positive as that number, or leave it out for the rarer class"
        )


class Wrapper(Classifier, Written):
    """A classifier around rules that it does not learn."""

    # Where `classes_` are scikit-learn's codes, the value that each stands for.
    _decoded: NDArray[Any] | None = None

    def __getattr__(self, name: str) -> Any:
        """Until `fit` sets `classes_`, they follow the file."""
        if name != "classes_":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return clone(self).fit().classes_

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Load the rules. The classes are the values that they can give, and the labels in `y`."""
        rules, labels = self._read(X, y)
        name = rules._one(self.decision)
        if labels is not None and (count := coded_classes("written rules")):
            self._decoded, self.classes_ = _decoded(rules, name, count), np.arange(count)
        else:
            self._decoded, self.classes_ = None, _classes(rules, name, labels)
        self.ruleset_ = rules
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return Classifier.predict(self._loaded(), X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each class, in sorted order. The decision must declare its values."""
        return Classifier.predict_proba(self._loaded(), X)

    def _values(self) -> NDArray[Any]:
        return self.classes_ if self._decoded is None else self._decoded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def _decoded(rules: Ruleset, name: str, count: int) -> NDArray[Any]:
    """Return the value for each label code. The rules must have just `count` values."""
    values = _classes(rules, name, None)
    if len(values) != count:
        raise UsageError(
            f"scikit-learn has recoded y's {counted(count, 'class', 'classes')} as numbers, and "
            f"{spell_name(name)} has {counted(len(values), 'value')}, so they cannot be matched; "
            "list just y's classes as the decision's values"
        )
    return values


def _classes(rules: Ruleset, name: str, labels: NDArray[Any] | None) -> NDArray[Any]:
    decision, kind = rules._program.decisions[name], rules._program.scalar_types[name]
    results = decision.values or [branch.result for _, branch in decision.branches()]
    values = [plain(result.value) for result in results if isinstance(result, tree.Literal)]
    if len(values) < len(results) or decision.strategy.aggregates:
        raise UsageError(f"{spell_name(name)} computes its value, so it has no classes")
    if labels is None:
        return np.unique(values)
    codebook, seen = Codebook(), np.unique(labels)
    codes, wrong = read_column(pd.Series(seen), kind, codebook)
    if wrong.any():
        found = describe(seen[wrong.argmax()])
        raise UsageError(f"{spell_name(name)} gives {kind.noun}, but y holds {found}")
    unseen = [
        v for v, code in zip(values, codebook.encode_all(values), strict=True) if code not in codes
    ]
    return np.unique([*seen, *unseen]) if unseen else seen

"""What scikit-learn's classifiers and regressors share: binding X to the inputs of a ruleset."""

import numbers
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from ruleforge.errors import DataError, UsageError
from ruleforge.frames.dispatch import frame_library, to_pandas
from ruleforge.language import tree
from ruleforge.language.spelling import counted, listing, spell_name
from ruleforge.ruleset import Ruleset, load

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(estimator: type[T]) -> type[T]:
    """Generate `__init__` from the class's fields, since scikit-learn reads its signature."""
    return dataclass(kw_only=True, eq=False, repr=False)(estimator)


class Runner(BaseEstimator):  # type: ignore[misc]
    """Predicts by running `ruleset_`, and by nothing else."""

    ruleset_: Ruleset
    # What to do about a row for which the rules give no value.
    _cure: ClassVar[str] = "give the decision an `otherwise`"

    def _decided(self, X: Any) -> pd.Series:
        check_is_fitted(self)
        rules, decision = self.ruleset_, self._decision()
        values: pd.Series = rules.apply(self._input_frame(X), decision)[decision]
        self._check_decided(values)
        return values

    def _decision(self) -> str:
        return self.ruleset_._one(None)

    def _names(self, width: int) -> Sequence[str]:
        """The inputs that the columns of an array stand for."""
        nodes = self.ruleset_._program.definitions.values()
        return [node.name for node in nodes if isinstance(node, tree.Input)]

    def _input_frame(self, X: Any) -> pd.DataFrame:
        """Return X as a frame of inputs, matched by name if it has names, or else by position."""
        table = self._as_table(X)
        if isinstance(table, pd.DataFrame) and self._binds_by_name(table):
            return table
        validate_data(self, table, reset=False, skip_check_array=True)
        return pd.DataFrame(table).set_axis(list(self._names(table.shape[1])), axis=1)

    def _binds_by_name(self, frame: pd.DataFrame) -> bool:
        inputs = self.ruleset_._program.inputs([self._decision()])
        labels = set(map(str, frame.columns))
        if inputs and all(field.name in labels for field in inputs):
            return True
        return hasattr(self, "feature_names_in_") and all(isinstance(c, str) for c in frame.columns)

    def _check_decided(self, values: pd.Series) -> None:
        if values.isna().any():
            row, name = values.isna().idxmax(), spell_name(self._decision())
            raise DataError(f"row {row}: {name} has no value; {self._cure}")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _as_table(self, X: Any) -> pd.DataFrame | NDArray[Any]:
        if isinstance(X, pd.DataFrame):
            return X
        if frame_library(X):
            return to_pandas(X)
        if hasattr(X, "to_pandas"):  # Arrow.
            return pd.DataFrame(X.to_pandas())
        if isinstance(X, list | tuple):  # NumPy would turn the numbers of a mixed row into text.
            X = np.array(X, dtype=object)
        array: NDArray[Any] = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        return array

    def _as_labels(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise UsageError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        labels: NDArray[Any] = column_or_1d(y, warn=True)
        if pd.isna(labels).any():
            raise UsageError(f"y has no label (NaN) at position {pd.isna(labels).argmax()}")
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise UsageError(f"y holds an infinity at position {np.isinf(labels).argmax()}")
        return labels

    def _training_frame(self, X: Any, y: Any, name: str) -> tuple[pd.DataFrame, str, NDArray[Any]]:
        """Return X and y as one frame, the name of y in it, and y. `name` is for a y without."""
        table, labels = self._as_table(X), self._as_labels(y)
        check_consistent_length(table, labels)
        validate_data(self, table, skip_check_array=True)
        frame = pd.DataFrame(table).rename(columns=str)
        if not isinstance(table, pd.DataFrame):
            frame.columns = pd.Index(_array_names(table.shape[1]))
        target = y.name if isinstance(getattr(y, "name", None), str) else name
        while target in frame.columns:
            target += "_"
        frame[target] = labels
        return frame, target, labels


class Written(Runner):
    """Runs rules that it does not learn."""

    rules: Ruleset | str | os.PathLike[str]
    decision: str | None

    def _read(self, X: Any, y: Any) -> tuple[Ruleset, NDArray[Any] | None]:
        """Return the rules and any labels, and note the columns of any X."""
        rules = self.rules if isinstance(self.rules, Ruleset) else load(self.rules)
        table = None if X is None else self._as_table(X)
        labels = None if y is None else self._as_labels(y)
        if table is not None:
            check_consistent_length(table, labels)
            validate_data(self, table, skip_check_array=True)
        return rules, labels

    def _loaded(self) -> Self:
        return self if hasattr(self, "ruleset_") else clone(self).fit()

    def _decision(self) -> str:
        return self.ruleset_._one(self.decision)

    def _binds_by_name(self, frame: pd.DataFrame) -> bool:
        return any(isinstance(label, str) for label in frame) or super()._binds_by_name(frame)

    def _names(self, width: int) -> Sequence[str]:
        inputs = list(super()._names(width))
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        if set(inputs) <= set(_array_names(width)):
            return _array_names(width)
        if width != len(inputs):
            raise UsageError(
                f"X has {counted(width, 'column')}; give one for each of the rules' inputs, in the "
                f"file's order ({listing(inputs)}), or a frame with their names"
            )
        return inputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = False
        return tags


def seed_of(random_state: Any) -> Any:
    is_seed = isinstance(random_state, numbers.Integral)
    return random_state if is_seed else check_random_state(random_state).randint(2**31)


def check_weights(weights: NDArray[Any] | None) -> None:
    if weights is not None and weights.size and not weights.any():
        raise UsageError("the weight is zero for every row")


def _array_names(width: int) -> list[str]:
    return [f"x{place}" for place in range(width)]

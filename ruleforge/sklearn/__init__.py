"""Estimators for scikit-learn. They take text columns and missing values as they are.

A fitted estimator predicts by running its `ruleset_`. The parameters are the options of
`ruleforge.learn`, with `random_state` for `seed`. A classifier also has `class_weight`: None,
"balanced", or a weight by class.
"""

import importlib.util as _importlib
import os as _os
import typing as _typing

if _importlib.find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "ruleforge.sklearn needs scikit-learn: pip install scikit-learn", name="sklearn"
    )

from ruleforge.errors import UsageError as _UsageError
from ruleforge.learners.options import Options as _Options
from ruleforge.ruleset import Ruleset as _Ruleset
from ruleforge.sklearn._classifiers import Learner as _Learner
from ruleforge.sklearn._classifiers import Wrapper as _Wrapper
from ruleforge.sklearn._regressors import Learner as _RegressionLearner
from ruleforge.sklearn._regressors import Wrapper as _RegressionWrapper
from ruleforge.sklearn._running import parameters as _parameters

__all__ = [
    "C50Classifier",
    "ForgeClassifier",
    "ForgeRegressor",
    "OneRClassifier",
    "RipperClassifier",
    "RulesetClassifier",
    "RulesetRegressor",
    "ScorecardClassifier",
    "TreeClassifier",
]


@_parameters
class _GoalLearner(_Learner):
    penalty: float = _Options.penalty
    alert_rate: float | None = _Options.alert_rate
    positive: _typing.Any = _Options.positive
    monotone: _typing.Mapping[str, str] | None = None


class ForgeClassifier(_GoalLearner):
    """A short ordered list of rules, searched for as a whole."""

    _method = "forge"


class ScorecardClassifier(_GoalLearner):
    """A sum of whole-number points for two classes, with calibrated probabilities.

    `predict` applies the cut-off, which `costs` and `alert_rate` move away from even odds.
    """

    _method = "scorecard"

    def _check_classes(self, count: int) -> None:
        if count != 2:  # In the words that scikit-learn's checks expect.
            raise _UsageError(
                "Only binary classification is supported. A scorecard needs two classes, but y "
                f"has {count} {'class' if count == 1 else 'classes'}"
            )

    def __sklearn_tags__(self) -> _typing.Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@_parameters
class OneRClassifier(_Learner):
    """Rules on the one column that predicts best."""

    _method = "oner"
    min_bucket: int = _Options.min_bucket

    def __sklearn_tags__(self) -> _typing.Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # One column is often too little.
        return tags


@_parameters
class RipperClassifier(_Learner):
    """A short ordered list of rules."""

    _method = "ripper"
    passes: int = _Options.passes
    folds: int = _Options.folds
    min_cases: int = _Options.min_cases


@_parameters
class _TreeLearner(_Learner):
    criterion: str = _Options.criterion
    min_cases: int = _Options.min_cases
    max_depth: int | None = _Options.max_depth
    confidence: float = _Options.confidence
    pruning: str = _Options.pruning
    winnow: bool = _Options.winnow


class TreeClassifier(_TreeLearner):
    """A pruned decision tree, with a rule for each leaf."""

    _method = "tree"


class C50Classifier(_TreeLearner):
    """Rules that vote, simplified from a pruned tree."""

    _method = "c50"


class RulesetClassifier(_Wrapper):
    """Runs a ruleset, or a `.rules` file, as it stands. `decision` chooses among several.

    It predicts and has `classes_` without `fit`, from the file as it is then. `fit` learns nothing,
    but keeps the file's text, so that a pickle holds it.
    """

    def __init__(
        self, rules: _Ruleset | str | _os.PathLike[str], decision: str | None = None
    ) -> None:
        self.rules, self.decision = rules, decision


class ForgeRegressor(_RegressionLearner):
    """A base, and a few rules that each add an amount or a slope."""


class RulesetRegressor(_RegressionWrapper):
    """Runs a ruleset, or a `.rules` file, that gives a number. `decision` chooses among several.

    It predicts without `fit`, from the file as it is then. `fit` learns nothing, but keeps the
    file's text, so that a pickle holds it.
    """

    def __init__(
        self, rules: _Ruleset | str | _os.PathLike[str], decision: str | None = None
    ) -> None:
        self.rules, self.decision = rules, decision

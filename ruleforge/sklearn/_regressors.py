"""The base classes of the scikit-learn regressors, which learn rules or wrap written ones."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from ruleforge.engine.table.encoding import Floats
from ruleforge.errors import UsageError
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type
from ruleforge.learners import registry
from ruleforge.learners.options import REGRESSION, Options
from ruleforge.sklearn._running import Runner, Written, check_weights, parameters, seed_of


@parameters
class Learner(RegressorMixin, Runner):  # type: ignore[misc]
    """The defaults are class attributes too, so a pickle that lacks a newer parameter opens."""

    penalty: float = Options.penalty
    monotone: Mapping[str, str] | None = None
    use: Sequence[str] | str | None = None
    max_rules: int | None = Options.max_rules
    max_conditions: int | None = Options.max_conditions
    random_state: Any = Options.seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `ruleset_`. Weights are relative: only their proportions count."""
        options = self.get_params(deep=False)
        options |= {"seed": seed_of(options.pop("random_state")), "task": REGRESSION}
        frame, target, _ = self._training_frame(X, y, "target")
        if len(frame) == 1:  # In the words that scikit-learn's checks expect.
            raise UsageError("there is only 1 sample, and a regression needs at least two")
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        check_weights(weights)
        self.ruleset_ = registry.learn(registry.plan(None, options), frame, target, weights).rules
        return self

    def predict(self, X: Any) -> Floats:
        return self._decided(X).to_numpy(float, copy=True)


class Wrapper(RegressorMixin, Written):  # type: ignore[misc]
    """A regressor around rules that it does not learn."""

    _cure = "give missing inputs a value with `coalesce`, or the decision an `otherwise`"

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Load the rules, whose decision must give a number."""
        rules = self._read(X, y)[0]
        name = rules._one(self.decision)
        if rules._program.types[name] is not Type.NUMBER:
            raise UsageError(
                f"{spell_name(name)} does not give a number; for classes, use RulesetClassifier"
            )
        self.ruleset_ = rules
        return self

    def predict(self, X: Any) -> Floats:
        return self._loaded()._decided(X).to_numpy(float, copy=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags

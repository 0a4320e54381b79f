import pickle

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import ruleforge
from ruleforge.errors import DataError, UsageError
from ruleforge.sklearn import ForgeClassifier, ForgeRegressor, RulesetRegressor
from tests.support import houses, predictions

FRAME = houses(200)
X, Y = FRAME.drop(columns="price"), FRAME["price"]


def test_check_estimator():
    inapplicable = {"check_sample_weight_equivalence_on_dense_data": "Weights are relative."}
    check_estimator(ForgeRegressor(), expected_failed_checks=inapplicable, on_skip=None)


def test_check_estimator_on_written_rules():
    rules = ruleforge.loads("decide y by sum { rule r: if true then 2 * coalesce(x0, 0) }")
    check_estimator(RulesetRegressor(rules), on_skip=None)


def test_it_learns_and_predicts_what_the_library_does():
    weights, options = np.arange(200) % 3, {"max_rules": 5, "monotone": {"area": "up"}}
    fitted = ForgeRegressor(**options).fit(X, Y, sample_weight=weights)
    rules = ruleforge.learn(FRAME, "price", task="regression", weights=weights, **options)
    assert fitted.ruleset_ == rules
    assert fitted.predict(X).tolist() == predictions(rules, X).tolist()


def test_the_estimator_settles_the_task():
    codes = np.arange(200) % 60
    assert set(ForgeClassifier().fit(X, codes).predict(X)) <= set(codes)
    assert ForgeRegressor().fit(X, X.area // 200).score(X, X.area // 200) > 0.9


def test_an_edited_file(tmp_path):
    (path := tmp_path / "price.rules").write_text(
        "decide price by first { otherwise: 1500 * area }"
    )
    assert RulesetRegressor(path).predict(X).tolist() == (1500 * X.area).tolist()
    stored = pickle.dumps(RulesetRegressor(path).fit(X, Y))
    path.write_text('decide price by first { otherwise: "high" }')
    assert pickle.loads(stored).score(X, Y) > 0
    with pytest.raises(DataError, match="row 0: price has no value"):
        pickle.loads(stored).predict(X.assign(area=np.nan))
    with pytest.raises(UsageError, match="price does not give a number"):
        RulesetRegressor(path).predict(X)

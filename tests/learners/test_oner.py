import pandas as pd
import pytest

import ruleforge
from tests.support import accuracy, needs_shared, shared_table, weather

HUMIDITY = [85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91]


@pytest.mark.parametrize(
    ("column", "errors"), [("outlook", 4), ("temperature", 5), ("humidity", 4), ("windy", 5)]
)
def test_errors_on_the_weather(column, errors):
    frame = weather()[[column, "class"]]
    assert accuracy(ruleforge.learn(frame, method="oner"), frame) == (14 - errors) / 14


def test_a_tie_goes_to_the_earliest_column():
    conditions = ruleforge.learn(weather(), method="oner").to_frame()["condition"]
    assert conditions.str.startswith("outlook").all()


@pytest.mark.parametrize(
    ("min_bucket", "conditions", "right"),
    [(3, ["x <= 80", "80 < x <= 95", "x > 95"], 11), (6, ["x <= 80", "x > 80"], 10)],
)
def test_buckets(min_bucket, conditions, right):
    frame = pd.DataFrame({"x": HUMIDITY, "class": weather()["class"]})
    rules = ruleforge.learn(frame, method="oner", min_bucket=min_bucket)
    assert rules.to_frame()["condition"].tolist() == conditions
    assert accuracy(rules, frame) == right / 14


def test_missing_is_a_value_and_an_unseen_one_gets_the_majority():
    frame = pd.DataFrame({"x": ["", None, "z", "z"], "class": ["a", "b", "c", "c"]})
    rules = ruleforge.learn(frame, method="oner")
    assert [rules.decide({"x": x}).value for x in ("", None, "new")] == ["a", "b", "c"]


@needs_shared
def test_mushrooms():
    frame = shared_table("book/mushrooms.csv")
    rules = ruleforge.learn(frame, "type", "oner")
    assert rules.to_frame()["condition"].str.startswith("odor = ").all()
    assert accuracy(rules, frame, "type") == 8004 / 8124

"""Forge's monotone columns hold for any record, even where the data says otherwise."""

from datetime import date, timedelta
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ruleforge
from ruleforge.learners.alerts import fitting
from ruleforge.learners.model import Model, Rule
from ruleforge.learners.monotone import in_order
from tests.support import accuracy, noisy

DAYS = [date(2024, 1, 1) + timedelta(days) for days in range(-1, 5)]
# Each column's values, ascending. Training sees neither the first nor the last, but for bools.
GRID = {"x": [-9, 0, 1, 2, 3, 4, 5, 99], "day": DAYS, "flag": [False, True], "kind": list("pqr")}
CELLS = [[*values, None] for values in GRID.values()]
RECORDS = pd.DataFrame(list(product(*CELLS)), columns=list(GRID), dtype=object)
SHAPE = [len(cells) for cells in CELLS]


def table(seed):
    """Labels that follow random effects of each value and pair, so that nothing is monotone."""
    random = np.random.default_rng(seed)
    spans = [(1, 7), (1, 5), (0, 2), (0, 3)]
    places = np.array([random.integers(*span, 500) for span in spans])
    places = np.where(random.random(places.shape) < 0.08, np.c_[SHAPE] - 1, places)
    odds = sum(random.normal(0, 2, size)[own] for size, own in zip(SHAPE, places, strict=True))
    odds += random.normal(0, 2, (SHAPE[0], SHAPE[2]))[places[0], places[2]]
    frame = RECORDS.iloc[np.ravel_multi_index(places, SHAPE)].reset_index(drop=True)
    odds = odds - np.median(odds) + random.logistic(size=len(frame))
    return frame.assign(**{"class": np.where(odds > random.uniform(0, 2), "yes", "no")})


@settings(max_examples=20)
@given(
    st.integers(0, 10**6),
    st.dictionaries(
        st.sampled_from(["x", "day", "flag"]), st.sampled_from(["up", "down"]), min_size=1
    ),
    st.sampled_from(["yes", "no"]),
    st.sampled_from(
        [
            {"penalty": 0.2},
            {"alert_rate": 0.3},
            {"penalty": 0.3, "costs": {"yes": {"no": 4}}},
            {"penalty": 0.3, "max_rules": 3, "weights": np.arange(500) % 7 + 1},
        ]
    ),
)
def test_no_record_goes_the_wrong_way(seed, monotone, positive, options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "_SEARCHES", 1)
        patch.setattr(fitting, "_STEPS", 60)
        rules = ruleforge.learn(table(seed), monotone=monotone, positive=positive, **options)
    flags = [rules.decide(record).value == positive for record in RECORDS.to_dict("records")]
    chances = rules.probabilities(RECORDS)[positive].to_numpy()
    for found, (name, way) in product([np.array(flags, float), chances], monotone.items()):
        present = np.moveaxis(found.reshape(SHAPE), list(GRID).index(name), 0)[:-1]
        assert (np.diff(present, axis=0) * (1 if way == "up" else -1) >= 0).all(), str(rules)


def test_true_directions_cost_no_accuracy_and_a_false_one_is_not_followed():
    frame, fresh = noisy(1000), noisy(4000, 1)
    rules = ruleforge.learn(frame, monotone={"a": "up", "b": "up", "c": "down"})
    assert accuracy(rules, fresh) > accuracy(ruleforge.learn(frame), fresh) - 0.01
    assert accuracy(ruleforge.learn(frame, monotone={"a": "down"}), fresh) < 0.8


def test_confidences_out_of_order_are_pooled_and_the_classes_never_tie():
    model = Model((Rule((), 1), Rule((), 1), Rule((), 1)), Rule((), 0))
    found = in_order(model, 1, np.array([0.6, 0.9, 0.3, 0.3]), np.array([2.0, 1, 1, 1]), digits=3)
    assert [rule.confidence for rule in (*found.rules, found.default)] == [0.7, 0.7, 0.3, 0.701]

import numpy as np
import pandas as pd
import pytest

import ruleforge
from ruleforge.learners import learning, model
from ruleforge.learners.c50.candidates import _near_misses, candidates
from ruleforge.learners.c50.selection import _Ballot
from ruleforge.learners.options import Options
from ruleforge.learners.tree.fitting import build
from tests.support import accuracy, encoded, needs_shared, noisy, predictions, shared_table


def three_classes(seed=0):
    frame = noisy(seed=seed, noise=0.2)
    return frame.assign(**{"class": frame["class"].mask(frame.b < 2, "maybe")})


def test_rules_lose_the_tests_that_only_the_tree_needed():
    frame = pd.DataFrame(np.random.default_rng(0).random((400, 4)) > 0.5, columns=list("abcd"))
    frame["class"] = np.where(frame.a & frame.b | frame.c & frame.d, "yes", "no")
    rules = ruleforge.learn(frame, method="c50")
    table = rules.to_frame().query("result == 'yes'")
    assert {frozenset(text.split(" and ")) for text in table["condition"]} == {
        frozenset(["a = true", "b = true"]),
        frozenset(["c = true", "d = true"]),
    }
    assert accuracy(rules, frame) == 1


def test_the_rules_vote_and_the_default_class_comes_first():
    frame = noisy().replace({"no": "z"})
    rules = ruleforge.learn(frame, method="c50")
    assert 'decide class: "z" | "yes" by vote' in str(rules)
    assert (rules.decide({}).rule, rules.decide({}).value) == ("otherwise", "z")


def test_confidence_is_laplaces_estimate_from_the_printed_counts():
    table = ruleforge.learn(noisy(), method="c50").to_frame()
    laplace = (table["covers"] - table["errors"] + 1) / (table["covers"] + 2)
    assert table["confidence"].tolist() == pytest.approx(laplace.tolist(), abs=6e-4)


@pytest.mark.parametrize("method", learning.METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_boosting_sees_the_predictions_of_the_text(method, seed):
    frame = three_classes(seed)
    learned = learning.learn(learning.plan(method, {}), frame, "class")
    fitted = learned.committee.members[0].model
    labels = model.predict(learned.data, fitted, fitted.default.label)
    assert predictions(learned.rules, frame).tolist() == [learned.data.classes[i] for i in labels]


@pytest.mark.parametrize("rows", [1, 63, 64, 200])
def test_near_misses_are_counted_as_plain_masks_would(rows):
    random = np.random.default_rng(rows)
    holds, weights = random.random((3, rows)) < 0.7, random.random(rows)
    labels = random.integers(0, 2, rows).astype(np.int32)
    bits = np.packbits(np.pad(holds, ((0, 0), (0, -rows % 64))), axis=1, bitorder="little")
    masks = [*(~test & (holds.sum(axis=0) == 2) for test in holds), holds.all(axis=0)]
    expected = np.array([np.bincount(labels[mask], weights[mask], 2) for mask in masks])
    assert _near_misses(bits.view("<i8"), labels, weights, 2) == pytest.approx(expected)


def test_the_running_effect_of_each_rule_is_what_a_recount_gives():
    data = encoded(three_classes()).data
    found = candidates(data, build(data, Options(), lambda _: None), None, lambda _: None)

    def errors(chosen):
        votes = np.zeros((len(data), 3))
        for candidate in np.array(found)[chosen]:
            votes[candidate.rows, candidate.rule.label] += round(candidate.rule.confidence * 1000)
        return ((votes.argmax(axis=1) != data.labels) | ~votes.any(axis=1)).sum()

    places = np.arange(len(found))
    ballot = _Ballot(data, found, places % 3 == 0)
    for place in np.random.default_rng(0).choice(places, 10):
        ballot.toggle(place)
    recount = [errors(ballot.chosen ^ (places == p)) - errors(ballot.chosen) for p in places]
    assert ballot.added_errors == pytest.approx(recount)


@needs_shared
@pytest.mark.parametrize(("method", "least"), [("tree", 1), ("c50", 0.999)])
def test_the_mushrooms(method, least):
    frame = shared_table("book/mushrooms.csv")
    assert accuracy(ruleforge.learn(frame, "type", method), frame, "type") >= least

import itertools
import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import ruleforge
from ruleforge.learners.dataset import Test as CodeTest
from ruleforge.learners.encoding import encode
from ruleforge.learners.forge import fitting, moves, search
from ruleforge.learners.forge.postprocess import without_last_exception
from ruleforge.learners.forge.search import Prices, Search
from ruleforge.learners.model import Model, Rule, deciding_rules, predict
from tests.generate import seeds
from tests.support import SHARED, accuracy, encoded, needs_shared, noisy

EMPTY = Model((), Rule((), 0))


def flat_prices(data, test, value):
    return Prices(np.full(len(data.features), test), np.full(len(data.features), value))


def objective(data, prices, model):
    return data.target.row_errors(predict(data, model, 0)).sum() + sum(map(prices.of, model.rules))


def weighted(frame, seed):
    return encode(frame, "class", np.random.default_rng(seed).uniform(0.5, 2, len(frame)), ()).data


@settings(max_examples=20)
@given(seeds)
def test_the_search_keeps_track_of_who_decides_each_row(seed):
    """Among many classes and with more values than fit in a word of bits."""
    frame, random = noisy(300, seed), np.random.default_rng(seed)
    frame["many"] = [f"v{n}" for n in random.permutation(300) % 70]
    frame["class"] += np.where(frame["many"] < "v2", "!", "")
    data, states, anneal = weighted(frame, seed), [], moves.anneal
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search.moves, "anneal", lambda *a: (states.append(a[1]), anneal(*a)))
        model = EMPTY
        for price in (3.0, 1.0):
            model = Search(data).improve(model, flat_prices(data, price, 0.3), [seed])
    conditions, state = [rule.tests for rule in model.rules], states[-1]
    assert conditions
    first = deciding_rules(data.features, conditions)
    assert state.places[state.first].tolist() == first.tolist()
    for place in range(len(conditions)):
        second = place + 1 + deciding_rules(data.features, conditions[place + 1 :])
        assert (state.places[state.second] == second)[first == place].all()


@settings(max_examples=20)
@given(seeds)
def test_one_test_is_the_best_of_all(seed):
    data = weighted(noisy(60, seed, noise=0.2), seed)
    prices, every = flat_prices(data, 0.5, 0.2), []
    for place, feature in enumerate(data.features):
        every += [data.features.is_missing(place), data.features.is_known(place)]
        for code, side in itertools.product(range(feature.size), (False, True)):
            if feature.ordered:
                every.append(data.features.cut(place, code, side))
            else:
                subsets = itertools.combinations(range(feature.size), code + 1)
                every += [CodeTest(place, frozenset(codes), side) for codes in subsets]
    models = [EMPTY, *(Model((Rule((test,), 1),), EMPTY.default) for test in every)]
    found = Search(data, most_rules=1, most_tests=1).improve(EMPTY, prices, [seed])
    best = min(objective(data, prices, model) for model in models)
    assert objective(data, prices, found) == pytest.approx(best)


def test_it_finds_a_concept_under_noise_and_no_more():
    rules = ruleforge.learn(noisy(3000), method="forge")
    assert rules.to_frame()["tests"].sum() <= 6
    assert 'kind in ["p", "q"]' in str(rules)
    assert accuracy(rules, noisy(3000, seed=1, noise=0)) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_nothing_in_pure_noise(seed):
    frame = noisy(1000, seed, noise=0.5)
    frame["many"] = [f"v{n}" for n in np.random.default_rng(seed).integers(100, size=1000)]
    assert ruleforge.learn(frame, method="forge").to_frame().empty


def test_a_budget_gives_other_rules_and_not_the_first_few():
    """Several narrow rules, or one broad rule that is nearly as good."""
    frame = pd.DataFrame(np.random.default_rng(0).integers(10, size=(3000, 3)), columns=[*"xyz"])
    steps = [(frame.x >= 5 + n) & (frame.y >= 2 - n) & (frame.z != n + 3) for n in range(3)]
    frame["class"] = np.logical_or.reduce(steps)
    whole, one = (ruleforge.learn(frame, method="forge", max_rules=n) for n in (None, 1))
    assert accuracy(whole, frame) >= 0.999
    assert len(one.to_frame()) == 1
    assert one.to_frame()["condition"][0] not in whole.to_frame()["condition"].tolist()
    for rule in whole.to_frame().itertuples():
        text = f"rule r: if {rule.condition} then {rule.result}"
        alone = [f"decide class by first {{ {text} otherwise: {v} }}" for v in ("true", "false")]
        assert all(accuracy(ruleforge.loads(t), frame) < accuracy(one, frame) for t in alone)


def test_a_higher_penalty_gives_fewer_tests():
    learned = (ruleforge.learn(noisy(noise=0.2), penalty=p) for p in (0.3, 1, 100))
    low, usual, high = (rules.to_frame()["tests"].sum() for rules in learned)
    assert low > usual > high == 0


def test_confidences_hold_on_new_rows():
    fresh, gaps = noisy(3000, seed=99, noise=0.2), []
    for seed in range(10):
        decided = ruleforge.learn(noisy(200, seed, noise=0.2), method="forge").apply(fresh)
        gaps.append((decided["class_confidence"] - (decided["class"] == fresh["class"])).mean())
    assert abs(np.mean(gaps)) < 0.03


def test_a_large_table_is_learned_from_growing_samples(monkeypatch):
    monkeypatch.setattr(fitting, "_SAMPLE", 300)
    frame = noisy(6000, noise=0.05)
    frame.loc[frame.c > 9.9, "class"] = "rare"
    rules = ruleforge.learn(frame, method="forge")
    assert rules.decide({"a": 1, "b": 1, "c": 10, "kind": "r"}).value == "rare"
    assert accuracy(rules, frame) > 0.94


def test_it_is_the_default():
    assert ruleforge.learn(noisy()) == ruleforge.learn(noisy(), method="forge")


@needs_shared
def test_the_planted_rules_are_found():
    make = runpy.run_path(str(SHARED / "data" / "make_planted.py"))["make_planted"]
    rules = ruleforge.learn(make(10_000, 0), method="forge")
    assert len(rules.to_frame()) == 8
    assert rules.to_frame()["tests"].sum() <= 24
    assert accuracy(rules, make(50_000, 1)) >= 0.949


@pytest.mark.parametrize(("gaps", "most", "rules"), [(0, None, 1), (1, None, 2), (0, 1, 2)])
def test_a_last_exception_is_folded_only_where_that_changes_nothing(gaps, most, rules):
    frame = pd.DataFrame([*itertools.product([0.0, 1.0], repeat=2)] * 5, columns=["a", "b"])
    frame.loc[frame.index[1 : 1 + gaps], "a"] = np.nan
    data = encoded(frame.assign(**{"class": (frame.a != 1) & (frame.b == 1)})).data
    a, b = ((data.features.cut(feature, 0, above=True),) for feature in (0, 1))
    folded = without_last_exception(data, Model((Rule(a, 0), Rule(b, 1)), Rule((), 0)), most)
    assert len(folded.rules) == rules
    assert (predict(data, folded, 0) == data.target.labels).all()


@pytest.mark.parametrize("kind", [int, bool, str])
def test_two_columns_that_tell_nothing_alone_are_found_in_a_balanced_table(kind):
    frame = pd.DataFrame([*itertools.product([0, 1], repeat=3)] * 50, columns=list("abc"))
    frame = frame.astype(kind).assign(**{"class": np.where(frame.a == frame.b, "same", "other")})
    assert accuracy(ruleforge.learn(frame, method="forge"), frame) == 1


def test_one_dear_mistake_does_not_make_the_others_too_cheap_to_mend():
    frame = pd.DataFrame({"x": range(150), "class": np.repeat(["a", "b", "c"], 50)})
    rules = ruleforge.learn(frame, method="forge", costs={"a": {"b": 100}})
    assert accuracy(rules, frame) == 1

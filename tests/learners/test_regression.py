"""Learned regressions: what they find, what they resist, and what the options do."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ruleforge
from ruleforge.errors import DataError, UsageError
from ruleforge.learners import registry
from ruleforge.learners.regression import fitting
from tests.support import houses, needs_shared, predictions, shared_table

HOUSES, FRESH = houses(), houses(2000, seed=1)


@pytest.fixture(scope="module")
def rules():
    return ruleforge.learn(HOUSES, "price")


def r2(rules, frame, truth):
    return 1 - np.mean((predictions(rules, frame) - truth) ** 2) / np.var(truth)


def uniform(rows, columns="abc", seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.uniform(0, 10, rows).round(2) for name in columns}), random


def regress(frame, y, **options):
    return ruleforge.learn(frame.assign(y=y), "y", task="regression", **options)


def results(rules):
    return re.findall(r"then (-?[\d.e+-]+.*)", str(rules))


def test_a_quantity_gets_a_short_accurate_sum(rules):
    assert r2(rules, FRESH, FRESH.price) > 0.985
    assert "price looks like a quantity" in str(rules)
    assert re.search(r"decide price \(min [\d.]+, max [\d.]+\) by sum", str(rules))
    assert len(results(rules)) < 20
    assert all(
        len(result.split()[0].replace(".", "").strip("-0")) <= 4 for result in results(rules)
    )
    assert "rooms is missing" in str(rules)
    assert str(rules) == str(ruleforge.learn(HOUSES, "price"))


@pytest.mark.parametrize("to", ["json", "yaml"])
def test_it_survives_being_stored_as_data(rules, to, tmp_path):
    (path := tmp_path / f"price.{to}").write_text(ruleforge.export(rules, to), "utf-8")
    assert ruleforge.load(path).apply(FRESH).equals(rules.apply(FRESH))


def test_odd_inputs_count_as_usual_or_extreme_ones(rules):
    record = {"area": 300, "plot": 400, "district": "hill", "lift": False, "rooms": 3}

    def price(**changes):
        return rules.decide(record | changes).value

    usual = HOUSES.district.mode()[0]
    assert price(district="moon") == price(district=usual) == price(district=None)
    assert price(area=1e12) == price(area=np.inf) == price(area=400) > price()
    assert price(plot=-1) == price(plot=0) == price(plot=40)
    assert price(area=None) == pytest.approx(price(area=HOUSES.area.median()), rel=0.05)
    assert HOUSES.price.quantile(0.2) < rules.decide({}).value < HOUSES.price.quantile(0.8)


def test_a_rare_mix_of_inputs_stays_in_the_range_of_the_target():
    frame, random = uniform(800, "abcd")
    amounts = (frame.sum(axis=1) - 10 + random.normal(size=800)).clip(1).round(1)
    corners = pd.DataFrame({name: [0, 10] for name in frame})
    assert [*predictions(regress(frame, amounts), corners)] == [1, amounts.max()]
    assert [*predictions(regress(frame, frame.sum(axis=1)), corners)] == [0, 40]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_an_exact_relation_is_found_in_any_unit(unit):
    frame, _ = uniform(300)
    y = unit * (7 + 3 * frame.a - 20 * (frame.b > 5))
    found = regress(frame, y)
    assert len(results(found)) == 3
    assert predictions(found, frame).to_numpy() == pytest.approx(y, abs=0.05 * unit)


def test_a_ratio_becomes_a_let():
    frame, random = uniform(500)
    frame += 1
    truth = 20 * frame.a / frame.b + frame.c
    found = regress(frame, truth + random.normal(size=500))
    assert "let a_per_b = min(max(a_used / b_used" in str(found)
    assert len(results(found)) <= 4
    assert r2(found, frame, truth) > 0.99
    assert predictions(found, frame.assign(a=0, b=0)).notna().all()


def test_noise_earns_next_to_no_rules():
    frame, random = uniform(500, "abcdefgh")
    assert np.std(predictions(regress(frame, random.standard_t(3, 500)), frame)) < 0.25


def test_slips_of_the_pen_do_no_harm():
    frame, random = uniform(500)
    truth = 2 * frame.a + 5 * (frame.b > 5)
    y = truth + random.normal(size=500)
    y[:4] *= [1e3, 1e6, -50, 100]
    frame.loc[7, "a"] = 99_999
    found = regress(frame, y)
    assert r2(found, frame[8:], truth[8:]) > 0.99
    assert "rows the target is very far" in str(found)


def test_a_long_tail_stays_in_the_mean():
    frame, random = uniform(4000)
    claims = (random.random(4000) < 0.006 * frame.a) * random.lognormal(7, 0.7, 4000)
    found = predictions(regress(frame, claims), frame)
    assert found.mean() == pytest.approx(claims.mean(), rel=0.15)
    assert found[frame.a > 7].mean() > 1.5 * found[frame.a < 3].mean()


@pytest.mark.parametrize("noise", [0, 1])
def test_a_small_group_far_from_the_rest_is_no_outlier(noise):
    frame, random = uniform(1000)
    frame["kind"] = np.where(frame.index < 15, "yacht", "boat")
    truth = frame.a + 5000 * (frame.kind == "yacht")
    found = regress(frame, truth + noise * random.normal(size=1000))
    assert predictions(found, frame).to_numpy() == pytest.approx(truth, rel=0.01, abs=0.5)


def test_many_categories_with_slight_effects():
    frame, random = uniform(3000)
    frame["town"] = [f"town {chr(65 + code)}x" for code in random.integers(0, 26, 3000)]
    truth = 10 * frame.a + 2 * (frame.town < "town H")
    found = regress(frame, truth + random.normal(size=3000))
    assert np.std(predictions(found, frame) - truth) < 0.3


def test_the_hour_of_a_timestamp():
    random = np.random.default_rng(0)
    at = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 9999, 600), "h"))
    truth = 30 * at.dt.hour.between(8, 17) + 10 * (at.dt.day_of_week > 4)
    frame = pd.DataFrame({"at": at})
    found = regress(frame, truth + random.normal(size=600))
    assert r2(found, frame, truth) > 0.99
    assert 0 <= round(found.decide({}).value) <= 40
    with pytest.raises(UsageError, match="at cannot be monotone"):
        regress(frame, truth, monotone={"at": "up"})


@pytest.mark.parametrize("seed", range(4))
def test_monotone_columns_act_one_way(seed):
    frame, random = uniform(500, seed=seed)
    a, b, c = frame.a, frame.b, frame.c
    y = a * (c - 3) + 9 * np.sin(a) - 2 * b + 6 * np.cos(b) * (a > 4) + random.normal(size=500)
    found = regress(frame, y, monotone={"a": "up", "b": "down"}, penalty=0.5)
    assert r2(found, frame, y) > 0.6
    steps = np.arange(-0.5, 10.5, 0.01).round(2)
    for name, way in (("a", 1), ("b", -1)):
        grid = frame.head(40).drop(columns=name).merge(pd.Series(steps, name=name), how="cross")
        lines = predictions(found, grid).to_numpy().reshape(40, -1)
        assert (way * np.diff(lines) >= -1e-9).all()


def test_the_size_limits_and_the_penalty(rules):
    small = ruleforge.learn(HOUSES, "price", max_rules=4, max_conditions=1)
    assert len(results(small)) == 5
    assert " and " not in str(small).split("decide")[1]
    assert r2(small, FRESH, FRESH.price) > 0.9
    assert len(results(ruleforge.learn(HOUSES, "price", penalty=30))) < len(results(rules))


def test_weights_say_which_rows_matter():
    frame, random = uniform(600)
    heavy = frame.index % 2 == 0
    y = np.where(heavy, 2, -2) * frame.a + random.normal(size=600)
    weights = np.where(heavy, 99.0, 1)
    found = regress(frame, y, weights=weights)
    assert r2(found, frame, 2 * frame.a) > 0.99
    assert found == regress(frame, y, weights=weights * 1024)
    one_heavy = regress(frame, 2 * frame.a, weights=np.where(frame.index == 0, 1e9, 1))
    assert r2(one_heavy, frame, 2 * frame.a) > 0.99


def test_a_stratified_sample_is_weighted_back():
    frame, random = uniform(1000)
    frame["y"] = 100.0 * (random.random(1000) < 0.5) + frame.a
    plan = replace(registry.plan(None, {}), expansion=np.where(frame.y < 50, 9.0, 1))
    found = registry.learn(plan, frame, "y").rules
    assert predictions(found, frame).mean() == pytest.approx(15, abs=2)


def test_a_long_wide_table_is_searched_in_part(monkeypatch):
    monkeypatch.setattr(fitting, "_SEARCHED", 500)
    monkeypatch.setattr(fitting, "_MOST_COLUMNS", 5)
    frame, random = uniform(5000, "abcdefghij")
    truth = 2 * frame.j - 9 * (frame.e > 5)
    assert r2(regress(frame, truth + random.normal(size=5000)), frame, truth) > 0.99


@pytest.mark.parametrize(
    "column",
    [
        [1.0] * 40,
        [None] * 40,
        [np.inf, -np.inf] * 20,
        [np.inf, 1, 2, 3, None] * 8,
        [2**60 + n % 4 for n in range(40)],
        [1e300 * (n % 5) for n in range(40)],
        [1e-200 * (n % 5) for n in range(40)],
        [0] * 38 + [1, 2],
        ["08:00:00", "17:30:00", None, "12:00:00"] * 10,
        [True, False, None, True] * 10,
        ["a", None] * 20,
    ],
)
def test_awkward_columns(column):
    frame = pd.DataFrame({"x": column})
    y = pd.factorize(frame.x)[0] * 10 + np.arange(40) / 100
    found = predictions(regress(frame, y), frame)
    assert found.between(y.min() - 5, y.max() + 5).all()
    assert np.mean((found - y) ** 2) < 1.1 * np.var(y)


def test_names_never_clash_and_leaks_are_named():
    frame, _ = uniform(100, ["a", "a_used", "my b"])
    found = regress(frame, 100 * frame.a + frame.a_used + frame["my b"])
    assert "let a_used_2 =" in str(found)
    assert "let `my b used` =" in str(found)
    assert "The column a alone gives the answer away" in str(found)


HILL = np.random.default_rng(0).normal(30, 5, 3000).round()


@pytest.mark.parametrize(
    ("labels", "options", "task"),
    [
        (np.arange(300) / 7, {}, "regression"),
        (HILL, {}, "regression"),
        (np.arange(300) % 10 / 2, {}, "classification"),
        (np.arange(3000) % 26, {}, "classification"),
        (np.arange(3000) % 100, {}, "classification"),
        (pd.Categorical(HILL), {}, "classification"),
        (HILL, {"positive": 3}, "classification"),
        (HILL, {"task": "classification"}, "classification"),
        (np.arange(300) % 3, {"task": "regression"}, "regression"),
        (["a", "b"] * 9, {}, "classification"),
    ],
)
def test_what_is_plainly_a_quantity(labels, options, task):
    assert registry.settled(registry.plan(None, options), pd.Series(labels, name="y")).task == task


SLIP = [*map(str, range(99)), "call us"]
DOLLARS = [f"${n * 50:,}" for n in range(100)]


@pytest.mark.parametrize(
    ("y", "options", "error", "message"),
    [
        (SLIP, {}, DataError, 'y looks like a quantity, but holds the text "call us"'),
        (SLIP, {"task": "regression"}, DataError, 'target y holds text, such as "call us"'),
        ([*DOLLARS[1:], "POA"], {}, DataError, 'quantity, but holds the text "POA"; correct'),
        ([*DOLLARS[1:], "€5"], {"task": "regression"}, DataError, 'text, such as "€5"'),
        (DOLLARS, {}, DataError, "looks like a quantity, .* read it as numbers"),
        ([cell[1:] for cell in DOLLARS], {}, DataError, "read it as numbers"),
        (DOLLARS, {"task": "regression"}, DataError, "needs numbers; read it as numbers"),
        (5, {"task": "regression"}, DataError, "target y is constant"),
        ([*range(99), np.inf], {}, DataError, "target y holds an infinity"),
        (np.arange(100) * 1e200, {}, DataError, "target y runs from 0"),
        (range(100), {"method": "ripper"}, UsageError, "ripper cannot do regression; forge"),
        (5, {"method": "c50", "task": "regression"}, UsageError, "c50 cannot do regression"),
        (range(100), {"trials": 3}, UsageError, "cannot be boosted"),
        (5, {"task": "regression", "alert_rate": 0.1}, UsageError, "takes no alert_rate"),
        (5, {"task": "ranking"}, UsageError, "task must be classification or regression"),
    ],
)
def test_refusals(y, options, error, message):
    with pytest.raises(error, match=message):
        ruleforge.learn(uniform(100)[0].assign(y=y), "y", **options)


@needs_shared
@pytest.mark.parametrize(("name", "least"), [("auto_mpg", 0.8), ("energy_efficiency", 0.99)])
def test_real_tables(name, least):
    frame = shared_table(f"regression/{name}.csv.gz")
    fresh = frame.index % 5 == 0
    assert r2(ruleforge.learn(frame[~fresh], "target"), frame[fresh], frame.target[fresh]) > least

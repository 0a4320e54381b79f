import numpy as np
import pandas as pd
import pytest

import ruleforge


@pytest.fixture(scope="module")
def instants():
    seconds = np.random.default_rng(0).integers(0, 365 * 86_400, 1500)
    return pd.Series(pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, "s"))


@pytest.mark.parametrize("method", ["forge", "ripper", "tree", "scorecard"])
@pytest.mark.parametrize("form", ["naive", "text"])
def test_rules_test_the_hour_and_the_weekday(instants, method, form):
    fraud = (instants.dt.hour < 6) & (instants.dt.day_of_week >= 5)
    cells = instants if form == "naive" else instants.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    frame = pd.DataFrame({"at": cells, "fraud": fraud})
    rules = ruleforge.learn(frame, "fraud", method=method)
    assert "let at_hour = hour(at)\nlet at_weekday = weekday(at)\n" in str(rules)
    assert rules.decide({"at": "2031-03-02T05:59:00Z"}, "fraud").value is True
    assert (rules.apply(frame)["fraud"] == fraud).all()


def test_a_column_keeps_its_own_time_zone(instants):
    local = instants.dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    frame = pd.DataFrame({"at": local, "at_hour": 1, "late": local.dt.hour >= 22})
    rules = ruleforge.learn(frame, "late")
    assert 'let at_hour_2 = hour(at, "America/New_York")' in str(rules)
    assert (rules.apply(frame)["late"] == frame["late"]).all()


def test_the_time_zone_can_be_given(instants, cli):
    local = instants.dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    pd.DataFrame({"at": instants, "late": local.dt.hour >= 22}).to_csv("log.csv", index=False)
    learned = cli("learn log.csv --target late --time-zone America/New_York").out
    assert 'let at_hour = hour(at, "America/New_York")' in learned
    assert "at_date" not in learned
    assert "America/New_York" in cli("learn log.csv --target late --time-zone New_York").err


def test_a_time_of_day_gets_a_round_threshold(instants):
    late = instants.dt.hour * 60 + instants.dt.minute >= 17 * 60 + 30
    for cells in (instants.dt.time, instants.dt.strftime("%H:%M:%S")):
        rules = ruleforge.learn(pd.DataFrame({"left": cells, "late": late}), "late")
        assert 'time("17:30:00")' in str(rules)


def test_midnights_are_dates_and_lists_are_left_out(instants):
    frame = pd.DataFrame({"on": instants.dt.normalize(), "new": instants.dt.month > 6})
    text = str(ruleforge.learn(frame.assign(tags=[["a"]] * len(frame)), "new"))
    assert "on: date" in text
    assert "Did not use tags: it holds lists." in text


def test_rank_measures_the_parts(instants):
    frame = pd.DataFrame({"at": instants, "night": instants.dt.hour < 6})
    assert ruleforge.rank(frame, "night").to_dict()[0]["split"] == "at_hour <= 5"


def test_the_command_reads_instants_from_a_file(instants, cli):
    pd.DataFrame({"at": instants, "night": instants.dt.hour < 6}).to_csv("log.csv", index=False)
    assert cli("learn log.csv --target night -o log.rules").status == 0
    assert "hour(at)" in str(ruleforge.load("log.rules"))
    assert "100.0%" in cli("score log.rules log.csv").out

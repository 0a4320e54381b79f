import json
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import pandas as pd
import pytest
from hypothesis import given, settings

import ruleforge
from tests.analysis.small_worlds import RANKING, World, outcome
from tests.analysis.test_exactness import Truths
from tests.generate import seeds
from tests.support import noisy


@settings(max_examples=30)
@given(seeds)
def test_each_rules_figures_are_those_of_running_the_file_without_it(seed):
    random = Random(seed)
    truths = Truths(
        world := World(random, strategies=[*RANKING, "vote", "vote", "sum"], groups=0.3)
    )
    good = [isinstance(result, ruleforge.Outcome) for result in truths.outcomes]
    records = [trace[0] for trace, kept in zip(truths.traces, good, strict=True) if kept]
    if not records:
        return
    labels = [random.randint(1, 3) for _ in records]

    def share_right(rules):
        values = (getattr(outcome(rules, record), "value", None) for record in records)
        return sum(value == label for value, label in zip(values, labels, strict=True)) / len(
            labels
        )

    card = ruleforge.score(truths.rules, pd.DataFrame(records, dtype=object).assign(d=labels))
    for rule in card.to_dict()["rules"]:
        name = rule["name"]
        assert rule["decided"] == sum(getattr(o, "rule", "") == name for o in truths.outcomes)
        if name in truths.conditions:
            assert rule["fired"] == sum(map(min, truths.fires(truths.conditions[name]), good))
            lost = card.accuracy - share_right(ruleforge.loads(world.text(without=[name])))
            assert rule["accuracy_lost"] == pytest.approx(lost)


@pytest.mark.parametrize("strategy", ["first", "vote", "best"])
def test_cost_lost_is_the_cost_of_the_file_without_the_rule(strategy):
    rules = ["rule a: if x < 3 then 1", "rule b: if x < 6 then 2", "rule c: if 4 < x < 9 then 3"]
    frame = pd.DataFrame({"x": [*range(10)] * 2, "d": [1, 2, 3, 1] * 5})

    def scored(kept):  # Without an `otherwise`, some rows get no value.
        text = f"decide d by {strategy} {{ {' '.join(kept)} }}"
        return ruleforge.score(ruleforge.loads(text), frame, costs={1: {2: 7}, 3: {1: 0.5}})

    whole = scored(rules).to_dict()
    for rule, figures in zip(rules, whole["rules"], strict=True):
        without = scored([other for other in rules if other != rule]).to_dict()["cost"]
        assert figures["cost_lost"] == pytest.approx(without - whole["cost"])


def test_a_boosted_vote_loses_what_deleting_the_rule_loses():
    frame = noisy()
    rules = ruleforge.learn(frame, method="tree", trials=7, max_rules=21)
    card, blocks = ruleforge.score(rules, frame), str(rules).split("\n\n")
    listed = [rule for rule in card.to_dict()["rules"] if rule["accuracy_lost"] is not None]
    places = [place for place, block in enumerate(blocks) if "rule r" in block]
    assert any(rule["accuracy_lost"] for rule in listed)
    for rule, place in zip(listed, places, strict=True):
        text = "\n".join(
            [*blocks[:place], blocks[place].partition("rule r")[0], *blocks[place + 1 :]]
        )
        without = ruleforge.score(ruleforge.loads(text), frame).accuracy
        assert rule["accuracy_lost"] == pytest.approx(card.accuracy - without)


def test_the_rows_that_a_rule_gets_wrong(cli):
    command = "score penguins.rules penguins.csv"

    def listed(flags):
        return json.loads(cli(f"{command} --json {flags}").out)["listed"]

    wrong, penguins = listed("--rule r1 --wrong"), pd.read_csv("penguins.csv")
    mistaken = penguins.query("island == 'Dream' and bill_length_mm > 42.3 and species == 'Adelie'")
    assert [row["row"] - 1 for row in wrong] == list(mistaken.index)
    assert [row["record"]["bill_length_mm"] for row in wrong] == list(mistaken.bill_length_mm)
    assert (len(listed("--rule r1")), len(listed("--wrong"))) == (69, 5)
    assert cli(f"{command} --rule r2 --wrong").out == "r2 gets 0 rows wrong.\n"
    assert "did you mean otherwise?" in cli(f"{command} --rule otherwize").err


def test_watching_follows_saves_and_outlives_a_broken_one(cli):
    assert cli("score penguins.rules - --watch").status == 2
    path = Path("penguins.rules")
    text = path.read_text()
    command = [sys.executable, "-m", "ruleforge", "score", path, "penguins.csv", "--watch"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as watcher:

        def until(words):
            return next(line for line in watcher.stdout if words in line)

        signal.signal(signal.SIGALRM, lambda *_: watcher.kill())
        signal.alarm(60)
        try:
            until("Watching")
            path.write_text(text.replace("42.3", "44 +"))
            until("[syntax]")
            path.with_suffix(".new").write_text(text.replace("42.3", "44"))
            path.with_suffix(".new").replace(path)
            assert "98.55% -> 97.38% (-1.16 points)" in until("Accuracy:")
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait() == 0
        finally:
            signal.alarm(0)
            watcher.kill()

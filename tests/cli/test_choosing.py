"""Trees, boosting and costs on the command line, and the commands that help to choose."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import ruleforge

LEARN = "learn penguins.csv --target species"


def test_every_flag_reaches_the_learner(cli):
    Path("costs.yaml").write_text("Chinstrap: {Adelie: 3}")
    options = {"trials": 3, "boosting": "adaboost", "criterion": "gini", "max_depth": 2}
    options |= {"confidence": 0.1, "pruning": "local", "min_cases": 4}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    result = cli(f"{LEARN} --method c50 --winnow --costs costs.yaml {flags}")
    options |= {"winnow": True, "costs": {"Chinstrap": {"Adelie": 3}}}
    assert result.out == str(
        ruleforge.learn(pd.read_csv("penguins.csv"), "species", "c50", **options)
    )
    assert "Cost on the training data" in result.err


def test_a_boosted_summary_is_what_score_finds(cli):
    summary = cli("learn penguins.csv --target island --method c50 --trials 5 -o b.rules").err
    figures = re.search(r"Accuracy on the training data: (.*)", summary)[1]
    assert f"Accuracy of island: {figures}" in cli("score b.rules penguins.csv").out


@pytest.mark.parametrize("trials", [1, 3])
def test_the_drawn_tree_has_each_rule_as_a_leaf(cli, trials):
    drawn = cli(f"{LEARN} --method tree --trials {trials} --show-tree -o t.rules").out
    leaves = re.findall(r'[├└]─ .*: "\w+" \((\w+): (\d+) rows?, (\d+) wrong\)', drawn)
    scored = json.loads(cli("score t.rules penguins.csv --json").out)["rules"]
    assert leaves == [
        (r["name"].split(".")[-1], str(r["covers"]), str(r["errors"])) for r in scored
    ]
    piped = cli(f"{LEARN} --method tree --trials {trials} --show-tree")
    assert "# data: penguins.csv\n" + piped.out == Path("t.rules").read_text()
    assert drawn in piped.err


def test_score_with_costs(cli):
    Path("r.rules").write_text('decide y by first { rule r: if x > 0 then "no" }')
    Path("d.csv").write_text("x,y\n1,no\n1,no\n1,yes\n0,yes\n0,no\n")
    Path("costs.yaml").write_text("yes:\n  no: 4\n")
    result = json.loads(cli("score r.rules d.csv --costs costs.yaml --json").out)
    assert (result["cost"], result["baseline_cost"]) == (9 / 5, 3 / 5)
    text = cli("score r.rules d.csv --costs costs.yaml").out
    assert 'Cost: 1.800 a record; always saying "yes" costs 0.600.' in text


def test_compare(cli):
    line = "compare penguins.csv --target species --folds 4"
    results = {r["method"]: r for r in json.loads(cli(f"{line} --json").out)}
    assert list(results) == ["majority", "oner", "ripper", "tree", "c50", "forge"]
    assert results["majority"]["accuracy"] == pytest.approx(152 / 344)
    assert 0.7 < results["oner"]["accuracy"] < 0.9 < results["c50"]["accuracy"] < 1
    assert results["c50"]["tests"] > results["c50"]["rules"] > 1 > results["c50"]["spread"] > 0
    table = cli(f"{line} --method c50 --trials 3").out.splitlines()
    assert [row.split("  ")[0] for row in table] == ["Method", "majority", "c50", "c50, 3 trials"]
    assert f"{results['c50']['accuracy']:.1%}" in table[2]


def test_compare_scores_unseen_rows_and_takes_costs_of_a_class_in_one_row(cli):
    rows = [f"{x},{'ab'[x * x * 7 // 13 % 2]}" for x in range(60)]
    Path("d.csv").write_text("\n".join(["x,y", *rows, "60,rare", "61,"]))
    Path("costs.yaml").write_text("rare: {a: 62, b: 62}")
    result = cli("compare d.csv --target y --costs costs.yaml --json")
    for row in json.loads(result.out):
        assert row["cost"] == pytest.approx(2 - row["accuracy"], abs=0.03)
    assert "Left out 1 row without a label" in result.err


def test_the_frontier_marks_what_beats_everything_smaller(cli):
    line = "compare penguins.csv --target species --folds 2 --frontier"
    results = json.loads(cli(f"{line} --json").out)
    assert [r["tests"] for r in results] == sorted(r["tests"] for r in results)
    for result in results:
        beaten = [
            r for r in results[: results.index(result)] if r["accuracy"] >= result["accuracy"]
        ]
        assert not (result["frontier"] and beaten)
    assert max(results, key=lambda r: (r["accuracy"], r["frontier"]))["frontier"]
    (one,) = (r for r in results if r.get("max_rules") == 1)
    assert (one["method"], one["rules"], one["frontier"]) == ("forge", 1, True)
    table = cli(f"{line} --method c50").out
    assert re.search(r"^c50 --max-rules 2 .* 2\.0 .*\* █+$", table, re.M)
    assert "forge" not in table


@pytest.mark.parametrize("more", ["--frontier", "--costs costs.yaml"])
def test_the_plot_has_a_point_for_each_result_and_keeps_text_as_text(cli, more):
    name = "<b>&\x01"
    pd.read_csv("penguins.csv").rename(columns={"species": name}).to_csv("d.csv", index=False)
    Path("costs.yaml").write_text("Chinstrap: {Adelie: 3}")
    line = f"compare d.csv --folds 2 --method ripper --json --plot p.svg {more} --target"
    results, image = json.loads(cli(line, name).out), ElementTree.parse("p.svg")
    assert "of <b>&\\u0001, over 2 folds" in image.find("{*}text").text
    points = [p for p in image.iterfind("{*}path") if ":" in p.findtext("{*}title", "")]
    assert len(points) == len(results) - 1
    for point in points:
        x, y = map(float, re.match(r"M([\d.]+) ([\d.]+)", point.get("d")).groups())
        assert 60 <= x <= 570
        assert 50 <= y <= 366


def test_a_plot_is_only_written_to_an_svg_file(cli):
    result = cli("compare penguins.csv --target species --plot penguins.rules")
    assert (result.status, result.out) == (2, "")
    assert "ends in .svg" in result.err


def test_rank(cli):
    line = "rank penguins.csv --target species --ignore year"
    merits = json.loads(cli(f"{line} --json").out)
    assert [merits[0]["column"], merits[-1]["column"]] == ["flipper_length_mm", "sex"]
    numbers = [f"{merits[0][name]:.4f}" for name in ("gain", "gain_ratio", "gini_decrease")]
    assert cli(line).out.splitlines()[1].split()[-3:] == numbers

"""`read_table`, `compare`, `rank` and `format` give what the commands give."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ruleforge

GERMAN = "Export\nZip;Amount;Signed;Repaid\n" + "".join(
    f"{n % 3}100;{-999 if n == 4 else f'1.{n:03},5'};"
    f"0{n % 9 + 1}/04/2026;{'yes' if n > 9 else 'no'}\n"
    for n in range(24)
)
FLAGS = "--skip 1 --decimal , --date-format %d/%m/%Y --missing Amount=-999 --type Zip=text"
OPTIONS = {"skip": 1, "decimal": ",", "date_format": "%d/%m/%Y"}
OPTIONS |= {"missing": {"Amount": -999}, "types": {"Zip": "text"}}
ARFF = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n1,a,{3}\n2,b\n3,b\n"


def untimed(results):
    return [result | {"seconds": 0} for result in results]


def test_a_file_is_learned_from_as_the_command_does(cli):
    frame = ruleforge.read_table("penguins.csv")
    assert str(ruleforge.learn(frame, "species")) == cli("learn penguins.csv --target species").out
    pd.testing.assert_frame_equal(
        frame.infer_objects(), pd.read_csv("penguins.csv"), check_dtype=False
    )


def test_the_options_are_the_flags(cli):
    Path("d.csv").write_text(GERMAN)
    frame = ruleforge.read_table("d.csv", **OPTIONS)
    assert frame.iloc[1].tolist() == ["1100", 1001.5, date(2026, 4, 2), "no"]
    assert frame.index[frame["Amount"].isna()].tolist() == [4]
    assert f"{ruleforge.rank(frame, 'Repaid')}\n" == cli(f"rank d.csv --target Repaid {FLAGS}").out


def test_a_sheet_is_chosen_by_name_or_number(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "d.xlsx") as book:
        for name in ("a", "b"):
            pd.DataFrame({name: [1, 2]}).to_excel(book, sheet_name=name, index=False)
    for sheet in ("b", 2):
        assert ruleforge.read_table(path, sheet=sheet).to_dict("list") == {"b": [1, 2]}


def test_rules_give_the_names_types_and_marks(cli):
    Path("d.csv").write_text(GERMAN)
    Path("r.rules").write_text("""
        inputs (missing -999, decimal ",") { zip: text  amount: number }
        decide repaid by first {
          rule r: if zip = "1100" or amount > 1012 then "yes"
          otherwise: "no"
        }""")
    rules = ruleforge.load("r.rules")
    with pytest.warns(UserWarning, match="Took line 2 of d.csv as the header"):
        frame = ruleforge.read_table("d.csv", rules)
    assert list(frame) == ["zip", "amount", "repaid"]
    assert ruleforge.score(rules, frame).to_dict() == json.loads(
        cli("score r.rules d.csv --json").out
    )
    decided = json.loads(cli("run r.rules d.csv --to json").out)
    assert rules.apply(frame)["repaid"].tolist() == [row["repaid_predicted"] for row in decided]


def test_labels_are_needed_only_if_named(tmp_path):
    (path := tmp_path / "d.csv").write_text("x,truth\n1,01\nmany,02\n")
    rules = ruleforge.loads('decide y by first { rule r: if x > 0 then "01" }')
    frame = ruleforge.read_table(path, rules)
    assert list(frame) == ["x"]
    assert rules.apply(frame, errors="record")["error"].notna().tolist() == [False, True]
    assert ruleforge.read_table(path, rules, target="truth")["truth"].tolist() == ["01", "02"]
    with pytest.raises(ruleforge.DataError, match="did you mean truth"):
        ruleforge.read_table(path, rules, target="truht")


def test_columns_have_pandas_types_and_keep_every_digit(tmp_path):
    rows = [{"n": 2**60 + 1, "b": True, "t": "a"}, {"n": 0.5, "b": False, "t": "\ud800"}]
    (tmp_path / "d.json").write_text(json.dumps(rows))
    frame = ruleforge.read_table(tmp_path / "d.json")
    assert (frame.to_dict("records"), frame["b"].dtype) == (rows, "boolean")


def test_a_files_own_weights_are_pointed_out(cli):
    Path("d.arff").write_text(ARFF)
    with pytest.warns(UserWarning, match="weights='instance weight'"):
        frame = ruleforge.read_table("d.arff")
    ranking = ruleforge.rank(frame, "y", weights="instance weight")
    assert ranking.to_dict() == json.loads(cli("rank d.arff --json").out)


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"skip": 1}, ruleforge.DataError, r"row 1 \(line 3\): Signed .* may be"),
        ({"dateformat": "%Y-%m"}, ruleforge.UsageError, "did you mean date_format"),
        ({"sep": ";;"}, ruleforge.UsageError, "one character"),
        ({"skip": 1.5}, ruleforge.UsageError, "whole number"),
        ({"types": {"Zip": str}}, ruleforge.UsageError, "number, text, bool, date"),
        ({"decision": "Repaid"}, ruleforge.UsageError, "needs rules"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, options, error, says):
    (tmp_path / "d.csv").write_text(GERMAN)
    with pytest.raises(error, match=says):
        ruleforge.read_table(tmp_path / "d.csv", **options)


def test_compare(cli):
    Path("costs.yaml").write_text("Chinstrap: {Adelie: 3}")
    line = "compare penguins.csv --target species --method oner --folds 3 --seed 2 --frontier"
    line += " --trials 2 --ignore island --weights bill --costs costs.yaml --plot p.svg"
    frame = pd.read_csv("penguins.csv").assign(bill=np.arange(344) % 3)
    frame.to_csv("penguins.csv", index=False)
    given = {"folds": 3, "frontier": True, "trials": 2, "ignore": "island", "weights": "bill"}
    result = ruleforge.compare(
        frame, "species", "oner", seed=2, costs={"Chinstrap": {"Adelie": 3}}, **given
    )
    printed = cli(f"{line} --json")
    assert untimed(result.to_dict()) == untimed(json.loads(printed.out))
    assert result.to_svg() == Path("p.svg").read_text()
    assert all(note in printed.err for note in result.notes)
    ours, theirs = str(result).splitlines(), cli(line).out.splitlines()
    end = ours[0].index("Seconds")
    assert [row[:end] for row in ours] == [row[:end] for row in theirs]
    assert result.to_frame()["accuracy"].tolist() == [r["accuracy"] for r in result.to_dict()]


def test_compare_takes_the_tables_that_learn_does(cli):
    frame, weights = pd.read_csv("penguins.csv"), np.arange(344) % 2

    def accuracies(table, target, **more):
        return (
            ruleforge.compare(table, target, "oner", folds=2, **more)
            .to_frame()["accuracy"]
            .tolist()
        )

    expected = accuracies(frame[weights > 0], "species")
    numbered = frame.set_axis(range(8), axis=1).set_axis([7] * 344)
    assert accuracies(numbered, 0, weights=weights) == expected
    assert (
        accuracies(frame.assign(w=weights).to_dict("records"), "species", weights="w") == expected
    )


def test_rank(cli):
    ranking = ruleforge.rank(pd.read_csv("penguins.csv"), "species", ignore="year")
    line = "rank penguins.csv --target species --ignore year"
    assert (f"{ranking}\n", ranking.to_dict()) == (
        cli(line).out,
        json.loads(cli(f"{line} --json").out),
    )


def test_format(cli):
    Path("r.rules").write_text("# Kept.\ndecide d by first { rule r: if x>1 then 1 }")
    rules = ruleforge.load("r.rules")
    formatted = ruleforge.format(rules)
    assert str(formatted) == cli("fmt r.rules -o -").out
    assert rules != formatted == ruleforge.format(formatted)


def test_rank_and_compare_take_marks_as_learn_does():
    frame = pd.DataFrame({"x": [-999, 5, 1, 2] * 10, "class": [*"aabb"] * 10})
    gaps = frame.assign(x=frame["x"].where(frame["x"] > 0))
    marked = ruleforge.rank(frame, missing=-999).to_dict()
    assert marked == ruleforge.rank(gaps).to_dict() != ruleforge.rank(frame).to_dict()
    compared = ruleforge.compare(
        frame.assign(x=[-999, -1, 1, 1] * 10), method="oner", missing=[-999, -1, 1]
    )
    assert compared.to_frame()["accuracy"].tolist() == [0.5, 0.5]

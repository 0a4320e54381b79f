import csv
import io
import json
import re
from pathlib import Path

import pandas as pd

import ruleforge


def test_learn_gives_the_rules_that_the_library_does(cli):
    result = cli("learn penguins.csv --target species")
    assert result.out == str(ruleforge.learn(pd.read_csv("penguins.csv"), "species"))
    assert "on the training data" in result.err
    assert "--holdout" in result.err


def test_the_example_file_is_what_its_command_learns(cli):
    result = cli("learn penguins.csv --target species --method ripper")
    assert Path("penguins.rules").read_text().startswith(re.sub("# Checksum.*\n", "", result.out))


def test_holdout_learns_from_the_rest(cli):
    result = cli("learn penguins.csv --target species --holdout 0.25 -o out.rules")
    assert (result.status, result.out) == (0, "")
    assert "from 258 rows" in Path("out.rules").read_text()
    assert "held-out rows: " in result.err
    assert "of 86 rows" in result.err


def test_run_keeps_the_input_and_counts_the_gaps(cli):
    result = cli("run penguins.rules penguins.csv")
    typed = list(csv.reader(io.StringIO(Path("penguins.csv").read_text())))
    written = list(csv.reader(io.StringIO(result.out)))
    assert [row[:8] for row in written] == typed
    assert written[0][8:] == ["species_predicted", "species_rule", "species_confidence"]
    assert written[-1][8:] == ["Chinstrap", "r1", "0.958"]
    assert "2 rows had missing inputs" in result.err
    assert cli("run penguins.rules penguins.csv -o out.csv").out == ""
    assert Path("out.csv").read_text() == result.out


def test_run_reads_cells_by_their_declared_type(cli):
    Path("a.rules").write_text("""inputs { zip: text  n: number  ok: bool  on: date }
      decide d by collect {
        rule a: if zip in ["01234", "NA"] then zip
        rule b: if n is missing and ok and year(on) = 2026 then "gap"
      }""")
    Path("a.csv").write_text("zip,n,ok,on\n01234,1,true,2026-01-01\nNA,NA,TRUE,2026-01-01\n")
    rows = csv.DictReader(io.StringIO(cli("run a.rules a.csv").out))
    assert [json.loads(row["d"]) for row in rows] == [["01234"], ["NA", "gap"]]


def test_score_agrees_with_the_counts_in_a_learned_file(cli):
    found = json.loads(cli("score penguins.rules penguins.csv --json").out)
    table = ruleforge.load("penguins.rules").to_frame()
    keys = ["name", "covers", "errors"]
    assert [[rule[key] for key in keys] for rule in found["rules"][:-1]] == table[
        keys
    ].to_numpy().tolist()
    assert (found["rows"], found["accuracy"]) == (344, 339 / 344)
    text = cli("score penguins.rules penguins.csv").out
    assert '98.5% (339 of 344 rows); always saying "Adelie" gets 44.2%' in text


def test_an_edit_takes_effect(cli):
    path = Path("penguins.rules")
    path.write_text(path.read_text().replace("> 42.3", "> 50"))
    assert json.loads(cli("score penguins.rules penguins.csv --json").out)["accuracy"] < 0.9
    result = cli("test penguins.rules")
    assert result.status == 1
    assert 'species is "Adelie" by otherwise, expected "Chinstrap" by r1' in result.out


def test_explain_takes_a_row_or_a_record(cli):
    record = '{"island": "Torgersen", "bill_length_mm": 39.1, "flipper_length_mm": 181}'
    by_row = cli("explain penguins.rules penguins.csv --row 1").out
    assert by_row == cli("explain penguins.rules --record", record).out
    assert 'r1: island is "Torgersen", needs "Dream"' in by_row
    misspelt = cli("explain penguins.rules --json --record", '{"iland": "Dream"}')
    assert "did you mean island?" in misspelt.err
    assert json.loads(misspelt.out)["species"]["rule"] == "otherwise"


def test_the_examples_are_clean_formatted_and_pass(cli):
    assert cli("check .").out == "Checked 5 files: 0 errors, 0 warnings.\n"
    assert cli("fmt --check .").status == 0
    result = cli("test .")
    assert (result.status, result.out.count("passed, 0 failed")) == (0, 4)


def test_check_tells_warnings_from_errors(cli):
    Path("a.rules").write_text(
        'inputs { k: "car" }\n'
        'decide d by first { rule r (weight 2): if k = "cra" then 1 otherwise: 0 }'
    )
    result = cli("check a.rules --json")
    found = json.loads(result.out)
    assert result.status == 0
    assert [fault["code"] for fault in found] == ["unused-weight", "unknown-value"]
    assert '"car"' in found[1]["hint"]
    assert cli("check a.rules absent.rules").status == 1


def test_fmt_rewrites_in_place(cli):
    path, typed = Path("a.rules"), "decide d by first{# why\notherwise:1}"
    path.write_text(typed)
    assert (cli("fmt a.rules --check").status, path.read_text()) == (1, typed)
    assert cli("fmt a.rules").status == 0
    assert path.read_text() == "decide d by first {  # why\n  otherwise: 1\n}\n"

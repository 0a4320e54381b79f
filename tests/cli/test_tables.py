"""What the commands say of a table, and how `run` writes one."""

import csv
import gzip
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from ruleforge.data import tables

HEADER = "island,bill_length_mm,flipper_length_mm,species\n"
BAD_ROWS = (
    HEADER
    + "Dream,50,190,Chinstrap\nDream,long,1,Adelie\nDream,50,1,Chinstrap,x\nDream,40,1,Adelie\n"
)
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def with_notes(notes):
    with open("a.csv", "w", newline="", encoding="utf-8") as file:
        rows = [["Dream", "50.0", "190", "Adelie", note] for note in notes]
        csv.writer(file).writerows([[*HEADER.strip().split(","), "=note"], *rows])


def test_learn_says_what_it_understood(cli):
    lines = [f"{n},c{n},{n % 2},{n % 3},{n / 7 if n else ''}" for n in range(40)]
    Path("a.csv").write_text("\n".join(["order_id,name,a,a,y", *lines]))
    learned = cli("learn a.csv --target Y")
    assert ["y", "number", "2.5%"] in [line.split() for line in learned.err.splitlines()]
    assert "2 columns named a. From the left, they are read as a and a_2" in learned.err
    assert "Did not use order_id: it looks like an identifier" in learned.err
    assert "Did not use name: it looks like an identifier" in learned.err
    assert "Left out 1 row without a label" in learned.err
    assert "The target y looks like a quantity" in learned.err


@pytest.mark.parametrize(
    ("labels", "flags", "classes"),
    [
        (("1.1", "1.10"), "", '"1.1" | "1.10"'),
        (("1.1", "1.10"), "--type y=number", "1.1"),
        (("1", "1.0"), "", "1"),
    ],
)
def test_labels_that_differ_stay_apart(cli, labels, flags, classes):
    Path("a.csv").write_text("x,y\n1,{}\n2,{}\n".format(*labels))
    assert f"decide y: {classes} by" in cli(f"learn a.csv --target y --method oner {flags}").out


def test_learn_points_out_labels_that_spell_one_number_and_likely_marks(cli):
    Path("a.csv").write_text("n,t,y\nNA,a,1.1\n2,NA,1.10\n")
    said = cli("learn a.csv --target y").err
    assert "The labels 1.1 and 1.10 spell one number" in said
    assert "kept as a value in the text of t. If it is missing there too" in said


def test_a_copy_of_the_target_is_not_learned_from(cli):
    Path("a.csv").write_text("y,x,y\n" + "a,1,a\nb,1,b\n" * 9)
    learned = cli("learn a.csv --target y")
    assert "y_2" not in learned.out
    assert "Did not use y_2" in learned.err


def test_a_type_holds_for_every_part_of_the_rows(cli):
    Path("a.csv").write_text("d,n,y\n" + "2026-01-01,,a\n2026-01-02,,b\n" * 9)
    learned = cli("learn a.csv --target y --type d=text --type n=number -o a.rules")
    assert learned.status == 0
    assert 'd: "2026-01-01" | "2026-01-02"\n  n: number' in Path("a.rules").read_text()
    assert "declare it as text" in cli("run a.rules a.csv --type d=date").err


def test_headers_bind_apart_from_case_and_spacing(cli):
    Path("a.csv").write_text(" ISLAND,Bill Length MM,flipperLengthMm,Species\nDream,50,1,Adelie\n")
    header, row = rows_of(cli("run penguins.rules a.csv").out)
    assert (header[0], header[4], row[4]) == (" ISLAND", "species_predicted", "Chinstrap")
    assert json.loads(cli("score penguins.rules a.csv --json").out)["rows"] == 1
    Path("a.csv").write_text("Island,ISLAND,bill_length_mm,flipper_length_mm\n")
    assert "not clear whether Island or ISLAND" in cli("run penguins.rules a.csv").err


def test_a_header_stays_with_the_input_that_it_spells(cli):
    Path("a.rules").write_text("inputs { x: number  X: number } decide d by first { otherwise: x }")
    Path("a.csv").write_text("X\n1\n")
    assert "has no column x" in cli("run a.rules a.csv").err


@pytest.mark.parametrize("command", ["run", "score"])
def test_unseen_values_are_counted(cli, command):
    Path("a.csv").write_text(
        HEADER + "dream,50,1,Adelie\n" * 2 + "Dream,50,1,Adelie\n,1,1,Adelie\n"
    )
    says = 'In 2 rows, island has a value that the rules have never seen: "dream".'
    assert says in cli(f"{command} penguins.rules a.csv").err


@pytest.mark.parametrize("out", ["b.csv", "b.jsonl", "b.parquet", "b.xlsx"])
def test_keep_going_drops_no_row(cli, out):
    Path("a.csv").write_text(BAD_ROWS)
    result = cli(f"run penguins.rules a.csv --keep-going -o {out}")
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
    frame = read.get(out[2:], lambda path: pd.read_json(path, lines=True))(out)
    frame = frame[["species_predicted", "error"]].fillna("")
    assert frame["species_predicted"].tolist() == ["Chinstrap", "", "", "Adelie"]
    assert [error[:14] for error in frame["error"]] == ["", "bill_length_mm", "it has 5 cells", ""]
    assert (result.status, "2 rows could not be decided" in result.err) == (0, True)


def test_under_keep_going_a_bad_row_scores_as_wrong(cli):
    Path("a.csv").write_text(BAD_ROWS)
    found = json.loads(cli("score penguins.rules a.csv --keep-going --json").out)
    assert (found["rows"], found["accuracy"], found["refused"]) == (4, 0.5, 2)
    assert sum(rule["covers"] for rule in found["rules"]) == 2


@pytest.mark.parametrize(
    "line",
    ["run {}", "run {} --to json", "score {} --json", "explain {} --row 300"],
)
def test_the_size_of_a_batch_changes_nothing(cli, monkeypatch, line):
    whole = cli(line.format("penguins.rules penguins.csv"))
    monkeypatch.setattr(tables, "batch_rows", lambda width: 43)
    assert cli(line.format("penguins.rules penguins.csv")) == whole


def test_a_late_fault_leaves_the_output_as_it_was(cli, monkeypatch):
    monkeypatch.setattr(tables, "batch_rows", lambda width: 1)
    Path("a.csv").write_text(BAD_ROWS)
    for out in map(Path, ("b.csv", "b.parquet", "b.xlsx")):
        out.write_text("keep me")
        assert "row 2 (line 3)" in cli(f"run penguins.rules a.csv -o {out}").err
        assert (out.read_text(), list(Path().glob(".b*"))) == ("keep me", [])


@pytest.mark.parametrize("out", ["b.tsv", "b.csv.gz", "b.json", "b.jsonl", "b.parquet", "b.xlsx"])
def test_what_run_writes_reads_back(cli, out):
    cli(f"run penguins.rules penguins.csv -o {out}")
    assert cli(f"score penguins.rules {out}").out == cli("score penguins.rules penguins.csv").out
    assert "100.0%" in cli(f"score penguins.rules {out} --target species_predicted").out


def test_cells_pass_through_as_typed(cli):
    notes = ["007", " padded ", "1.50", "NA", "?", 'a "b", c', "one\rtwo", "x\r\ny", "é", *FORMULAS]
    with_notes(notes)
    cli("run penguins.rules a.csv -o b.csv.gz --verbatim")
    written = rows_of(gzip.decompress(Path("b.csv.gz").read_bytes()).decode())
    assert [(row[1], row[4]) for row in written[1:]] == [("50.0", note) for note in notes]


def test_no_cell_of_a_workbook_is_a_formula(cli):
    with_notes([*FORMULAS, "#N/A", "bell\a"])
    cli("run penguins.rules a.csv -o b.xlsx")
    cells = openpyxl.load_workbook("b.xlsx").active["E"]
    assert [cell.value for cell in cells] == ["=note", *FORMULAS, "#N/A", "bell_x0007_"]
    assert {cell.data_type for cell in cells} == {"s"}
    with_notes(["a" * 40_000])
    assert "at most 32,767 characters" in cli("run penguins.rules a.csv -o b.xlsx").err


def test_csv_for_a_spreadsheet_disarms_formulas_and_keeps_numbers(cli):
    with_notes([*FORMULAS, "-1.5", "a;=1"])
    text = cli("run penguins.rules a.csv --excel").out
    disarmed = [f"'{note}" for note in ("=note", *FORMULAS)]
    assert [row[4] for row in rows_of(text)] == [*disarmed, "-1.5", "a;=1"]
    assert (text[0], '"a;=1"' in text) == ("\ufeff", True)


@pytest.mark.parametrize("kind", ["csv", "tsv"])
def test_formulas_stay_text_by_default(cli, kind):
    harmful = [*FORMULAS, "+1+cmd|' /C calc'!A0", "-1\0+A1", "-1\n+A1", "＝1", "=1+1"]
    harmless = ["-1.5", " -2e3", "-1.234,5", "-5%", "-$5", "+44 20 7946 0958", "-", "+", "a=1"]
    with_notes([*harmful, *harmless])
    ran = cli(f"run penguins.rules a.csv --to {kind}")
    rows = csv.reader(io.StringIO(ran.out, newline=""), "excel" if kind == "csv" else "excel-tab")
    assert [row[4] for row in rows] == [*(f"'{note}" for note in ("=note", *harmful)), *harmless]
    assert f"Put ' before {len(harmful) + 1} cells" in ran.err


def test_an_outcome_stays_text_too(cli):
    Path("a.rules").write_text('decide d by first { otherwise: "=1+1" with n = -2 }')
    assert rows_of(cli("run a.rules penguins.csv").out)[1][-4::3] == ["'=1+1", "-2"]
    assert json.loads(cli("run a.rules penguins.csv --to json").out)[0]["d"] == "=1+1"


@pytest.mark.parametrize("flags", ["--to csv", "--to tsv --verbatim", "--to json", "--to jsonl"])
def test_no_escape_sequence_reaches_a_terminal(cli, monkeypatch, flags):
    with_notes(["\x1b[2J\x9b2J\x7f\rś"])
    assert "\x9b" in cli(f"run penguins.rules a.csv {flags}").out
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    ran = cli(f"run penguins.rules a.csv {flags}")
    assert r"\u001b[2J\u009b2J\u007f" in ran.out
    assert ran.out.replace("\n", "").replace("\t", "").isprintable()
    assert ("ś" in ran.out, "control characters for the terminal" in ran.err) == (True, True)
    assert "parquet is not text" in cli("run penguins.rules a.csv --to parquet").err


def long_run(*arguments):
    Path("a.csv").write_text(HEADER + "Dream,50,190,Adelie\n" * 2_000_000)
    command = [sys.executable, "-m", "ruleforge", "run", "penguins.rules", "a.csv", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.mark.usefixtures("cli")
def test_a_closed_pipe_ends_quietly():
    with long_run() as process:
        assert process.stdout.readline().startswith(b"island,")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_file(stop):
    # A shell that runs the tests in the background would have the child ignore Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with long_run("-o", "b.csv") as process:
        signal.signal(signal.SIGINT, before)
        while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".b.csv*")):
            time.sleep(0.01)
        process.send_signal(stop)
        assert process.communicate() == (b"", b"")
    assert (process.returncode, list(Path().glob("*b.csv*"))) == (128 + stop, [])


@pytest.mark.parametrize(
    "command",
    ["tune a.rules a.csv --extend", "drift a.rules a.csv a.csv", "score a.rules a.csv --by month"],
)
def test_unseen_values_matter_only_where_a_rule_reads_them(cli, command):
    inputs = 'inputs { month: "may" | "june"  shop: "a" | "b" }'
    Path("a.rules").write_text(
        inputs + 'decide y by first { rule r: if shop = "a" then 1 otherwise: 0 }'
    )
    Path("a.csv").write_text("month,shop,y\n" + "july,a,1\njuly,c,0\n" * 10)
    warnings = cli(command).err
    assert "shop has a value" in warnings
    assert "month has a value" not in warnings

"""Files as UCI, R, Spark, pandas, Lending Club and spreadsheets publish them."""

import json
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

import ruleforge
from ruleforge.data.open_table import open_table
from ruleforge.data.read_options import ReadOptions
from ruleforge.data.training import read_training
from tests.data.test_formats import decided

ROWS = [(n * 1.5, 40 - n, "low" if n < 10 else "high") for n in range(20)]
FRAME = pd.DataFrame(ROWS, columns=["x", "n", "y"])

pytestmark = pytest.mark.usefixtures("cli")


def lines(row, head=""):
    return head + "".join(row.format(*cells, number=n) + "\n" for n, cells in enumerate(ROWS, 1))


def read(name, text=None, wanted=(), **options):
    """The frame that learning would get, and all that is said of it."""
    if text is not None:
        Path(name).write_text(text, encoding="utf-8")
    said = []
    with open_table(name, ReadOptions(**options), wanted, said.append) as table:
        found = read_training(table, None)
    return found.frame, " ".join([*said, *found.notes, *found.warnings])


def rows_of(frame):
    return [*frame.itertuples(index=False, name=None)]


def column(cells, **options):
    frame, said = read(
        "a.tsv", "x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells), ["x"], **options
    )
    return frame["x"].tolist(), said


def learn(cli, name, flags=""):
    learned = cli(f"learn {name} --method oner -o a.rules {flags}")
    assert learned.status == 0, learned.err
    return Path("a.rules").read_text(encoding="utf-8"), learned.err


def accuracy(cli, name, flags=""):
    scored = cli(f"score a.rules {name} --json {flags}")
    assert scored.status == 0, scored.err
    return json.loads(scored.out)["accuracy"]


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["8.90%", " 10.65%", "-1 %", "0"], [8.9, 10.65, -1, 0], "%"),
        (["$1,250.50", "-$5", "($7.25)", "$-1", "$ 2"], [1250.5, -5, -7.25, -1, 2], "$"),
        (["1.250,50 €", "5 €", "€3"], [1250.5, 5, 3], "€"),
        ([" 36 months", " 60 months", "1 month"], [36, 60, 1], "months"),
        (["USD 5", "USD 6.5", "7 USD"], [5, 6.5, 7], "USD"),
        (["5kg", "6.5 kg", "7kg"], [5, 6.5, 7], "kg"),
    ],
)
def test_a_unit_throughout_leaves_numbers(cells, values, unit):
    assert column(cells) == (values, f"Read x as numbers in {unit}.")


@pytest.mark.parametrize(
    "cells",
    [
        ["$5", "$6", "$7", "€8"],
        ["5 m", "6 m", "7 m", "8 ms"],
        ["3A", "4A", "12A"],
        ["10+ years", "< 1 year", "2 years", "3 years", "4 years"],
        ["4 th", "5 th", "6 th"],
    ],
)
def test_without_one_unit_a_column_is_text(cells):
    assert column(cells)[0] == cells


def test_the_rules_hold_the_unit_and_refuse_another(cli):
    Path("a.csv").write_text(lines("${0},{2}", "x,y\n"))
    text, _ = learn(cli, "a.csv", "--target y")
    assert 'x (unit "$"): number' in text
    assert accuracy(cli, "a.csv") == 1
    rules = ruleforge.load("a.rules")
    assert 'x (unit "$")' in str(ruleforge.loads(ruleforge.export(rules, "json")))
    Path("b.csv").write_text("x,y\n€1,low\n€2,low\n€3,low\n25,high\n$26,high\n", encoding="utf-8")
    for command in ("run", "score"):
        assert (
            'row 1 (line 2): x is "€1", but its numbers are in $'
            in cli(f"{command} a.rules b.csv").err
        )
    rows = json.loads(cli("run a.rules b.csv --keep-going --to json").out)
    assert [row["y_predicted"] for row in rows] == [None, None, None, "high", "high"]


def test_rules_without_a_unit_say_which_they_met(cli):
    assert decided(cli, "a.csv", "x\n8.90%\n10%\n", "x: number", "x") == [8.9, 10]
    assert "Read x as numbers in %" in cli("run a.rules a.csv").err
    Path("a.csv").write_text("x\n5\n6 kg\n")
    assert "row 2 (line 3): x must be a number" in cli("run a.rules a.csv").err


def test_percentages_are_not_taken_for_the_fractions_that_were_learned(cli):
    Path("a.csv").write_text(lines("0.{1},{2}", "x,y\n"))
    learn(cli, "a.csv", "--target y")
    Path("b.csv").write_text(lines("{1}%,{2}", "x,y\n"))
    assert "learned from plain numbers" in cli("score a.rules b.csv").err


def test_a_sheets_percentages_are_read_as_it_shows_them(cli):
    book = openpyxl.Workbook()
    book.active.append(["x"])
    book.active.append([0.089])
    book.active["A2"].number_format = "0.00%"
    book.save("a.xlsx")
    assert decided(cli, "a.xlsx", None, 'x (unit "%"): number', "x") == [8.9]
    assert decided(cli, "a.xlsx", None, "x: number", "x") == [0.089]


def test_fractions_in_place_of_percentages_are_pointed_out(cli):
    assert decided(cli, "a.csv", "x\n0.5%\n", 'x (unit "%"): number', "x") == [0.5]
    assert "fractions" not in cli("run a.rules a.csv").err
    Path("a.csv").write_text("x\n0.089\n")
    assert "If they are fractions" in cli("run a.rules a.csv").err


def test_only_a_number_has_a_unit():
    with pytest.raises(ruleforge.RulesError, match="only an input that is a number"):
        ruleforge.loads('inputs { x (unit "%"): text } decide d = x')


@pytest.mark.parametrize(
    "row",
    ["{},{},{}", "{}, {}, {}", "{};{};{}", "{} {} {}", "  {:>8}  {:>5}\t{} ", '{}   {}\t"{}"'],
)
def test_a_file_without_a_header(row):
    frame, said = read("a.data", lines(row))
    assert (list(frame), rows_of(frame)) == (["column1", "column2", "column3"], ROWS)
    assert "give --header" in said


def test_a_file_of_words_without_a_header(cli):
    assert len(read("a.data", "n,y,a\nn,y,b\ny,n,a\ny,y,b\n")[0]) == 4
    assert decided(cli, "a.data", "p,q\n", "column2: text", "column2") == ["q"]


@pytest.mark.parametrize("head", ["0,1,2\n", "2025,2026,y\n", "x,7,y\n"])
def test_numbers_may_name_columns(head):
    assert list(read("a.csv", lines("{},{},{}", head))[0]) == head.strip().split(",")


def test_flags_say_whether_there_is_a_header(cli):
    assert list(read("a.csv", lines("{},{},{}"), header=True)[0]) == ["0.0", "40", "low"]
    Path("a.csv").write_text("p,q\nr,s\n")
    text, _ = learn(cli, "a.csv", "--target column2 --no-header")
    assert text.startswith("# data: a.csv --no-header\n")
    assert len(ruleforge.read_table("a.csv", header=False)) == 2


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("x n y\n", "{} {} {}"),
        ("     x    n  y\n", "{:>6} {:>4}  {}"),
        ('"x" "n" "y"\n', '{} {} "{}"'),
        ('"x" "n" "y"\n', '"{number}" {} {} "{}"'),
        ("x n y\n", "r{number} {} {} {}"),
        ("x\tn\ty\n", "{number}\t{}\t{}\t{}"),
        ('"x","n","y"\n', '"car {number}",{},{},"{}"'),
        ("x,n,y\nLength of it,Count,The class\n", "{},{},{}"),
        ("x,n,y\ncm,cm,\n", "{},{},{}"),
        ("x,n,y\n[furlong],,\n", "{},{},{}"),
    ],
)
@pytest.mark.parametrize("wanted", [(), ("y",), ("x", "n")])
def test_spaces_row_names_and_second_headers(head, row, wanted):
    frame, _ = read("a.txt", lines(row, head), wanted)
    assert (list(frame), rows_of(frame)) == (["x", "n", "y"], ROWS)


def test_r_escapes_a_quote_with_a_backslash(cli):
    data = '"t" "n"\n"1" "a \\"b\\"  c" 1\n"2" "d" NA\n'
    assert decided(cli, "a.txt", data, "t: text", "t") == ['a "b"  c', "d"]


def test_a_cell_too_many_in_every_row_is_not_taken_for_row_names(cli):
    Path("a.csv").write_text("x,y\n5,25,a\n7,5,b\n9,75,a\n")
    assert "it has 3 cells" in cli("learn a.csv --target y").err


def test_a_first_row_with_a_slip_is_data():
    frame, _ = read("a.csv", lines("{},{},{}", "x,n,y\nabout 3,four,low\n"))
    assert len(frame) == 21


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (lines("{},{},{}", "x,n,y\nLength,Count,Class\n"), "line 2 of a.csv"),
        (lines("{},{},{}", "x,n,y\n") + "four,1,high\n", "as --missing four would"),
    ],
)
def test_what_learn_accepts_score_and_run_accept(cli, text, says):
    Path("a.csv").write_text(text)
    assert says in learn(cli, "a.csv", "--target y --ignore n")[1]
    assert accuracy(cli, "a.csv") > 0.9
    assert cli("run a.rules a.csv").status == 0


def test_a_folder_of_parquet_parts(cli):
    table = pa.table({"x": [1, 2, 3], "year": [2025, 2026, None], "city": ["a/b", "a/b", "007"]})
    pq.write_to_dataset(table, "parts", partition_cols=["year", "city"])
    Path("parts/_SUCCESS").touch()
    Path("parts/.part-0.crc").write_text("x")
    pq.write_table(pa.table({"x": [4.5], "late": [True]}), "parts/z.parquet")
    inputs = "x: number  year: number  city: text  late: bool"
    for name, values in {
        "x": [1, 2, 3, 4.5],
        "year": [2025, 2026, None, None],
        "city": ["a/b", "a/b", "007", None],
        "late": [None, None, None, True],
    }.items():
        assert decided(cli, "parts", None, inputs, name) == values
    Path("parts/_delta_log").mkdir()
    assert "is a Delta table" in cli("run a.rules parts").err


def test_an_xls_workbook():
    book = xlwt.Workbook()
    book.add_sheet("Empty")
    sheet = book.add_sheet("Data")
    for line, row in enumerate([("x", "n", "y", "on"), *ROWS], 2):
        for place, cell in enumerate(row):
            sheet.write(line, place, cell)
    sheet.write(3, 3, date(2026, 1, 31), xlwt.easyxf(num_format_str="YYYY-MM-DD"))
    book.save("a.xls")
    frame, _ = read("a.xls")
    assert (rows_of(frame[["x", "n", "y"]]), frame["on"][1]) == (ROWS, date(2026, 1, 31))


def test_an_ods_spreadsheet():
    def cell(value):
        kind = 'string"' if isinstance(value, str) else f'float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="{kind}>{text}</table:table-cell>'

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in ["xny", *ROWS]
    )
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"'
        for n in ("office", "table", "text")
    )
    with zipfile.ZipFile("a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert rows_of(read("a.ods")[0]) == ROWS


@pytest.mark.parametrize("orient", ["split", "records", "index", "columns", "values", "table"])
@pytest.mark.parametrize("labels", [range(20), [f"r{n}" for n in range(20)]])
def test_each_json_layout_of_pandas(orient, labels):
    names = ["column1", "column2", "column3"] if orient == "values" else ["x", "n", "y"]
    frame, _ = read("a.json", FRAME.set_axis(labels).to_json(orient=orient), names[-1:])
    assert rows_of(frame[names]) == ROWS


def test_an_optional_key_that_no_record_has_is_missing(cli):
    data, inputs = '{"x": 1, "country": "DE"}\n{"x": 2}\n', "x: number  coupon: text"
    assert decided(cli, "a.jsonl", data, inputs, "if coupon is missing then x else 0") == [1, 2]
    assert "No record of a.jsonl has coupon" in cli("run a.rules a.jsonl").err
    for key in ("cupon", "coupon_code", "coupons"):
        Path("a.jsonl").write_text(json.dumps({"x": 1, key: "a"}))
        assert "has no column coupon" in cli("run a.rules a.jsonl").err
    Path("a.jsonl").write_text('{"other": 1}')
    assert "has no column x or coupon" in cli("run a.rules a.jsonl").err


def test_learn_says_how_it_read_digits(cli):
    Path("a.csv").write_text(lines("{1:05},100{1},{1},{2}", "debt,area,n,y\n"))
    _, said = learn(cli, "a.csv", "--target y")
    assert (
        "Read debt as text, for codes such as 00040. For a measure, give --type debt=number" in said
    )
    assert "Read area as numbers, so rules test ranges" in said
    assert "--type area=text" in said


def target(cells, **options):
    Path("a.tsv").write_text("x\ty\n" + "".join(f"1\t{c}\n" for c in cells), encoding="utf-8")
    with open_table("a.tsv", ReadOptions(**options), ["y"], print) as table:
        return read_training(table, "y").frame["y"].tolist()


@pytest.mark.parametrize("shape", ["${:,.2f}", "{} €", "{}%", "{} kg"])
def test_a_target_of_many_amounts_is_read_as_numbers(shape):
    numbers = [*range(500, 4500, 100)]
    assert target(map(shape.format, numbers)) == numbers


@pytest.mark.parametrize(
    "cells",
    [
        ["36 months", "60 months"] * 10,
        [f"{n} kg" for n in range(12)] * 10,
        [*(f"${n}" for n in range(60)), "€5"],
    ],
)
def test_a_target_of_few_amounts_or_mixed_units_stays_text(cells):
    assert target(cells) == cells


def test_labels_in_a_currency_are_scored_without_a_warning(cli):
    Path("a.rules").write_text("decide y = 2 * x")
    Path("a.csv").write_text("x,y\n" + "".join(f"{n},${2 * n + 1}\n" for n in range(30)))
    scored = cli("score a.rules a.csv --json")
    assert (json.loads(scored.out)["rmse"], scored.err) == (1, "")


@pytest.mark.parametrize("mark", ["-999", '"POA"'])
def test_a_marked_label_of_a_quantity_is_missing(cli, mark):
    Path("a.rules").write_text(f"inputs (missing {mark}) {{ x: number }}\ndecide y = 2 * x")
    rows = "".join(f"{n},{2 * n + 1}\n" for n in range(30))
    Path("a.csv").write_text(f"x,y\n{rows}5,{mark}\n")
    found = json.loads(cli("score a.rules a.csv --json").out)
    assert (found["rmse"], found["unlabelled"]) == (1, 1)


def test_a_mark_of_0_takes_no_labels_from_a_score(cli):
    Path("a.rules").write_text("inputs (missing 0) { x: number }\ndecide y = 2.5 * x")
    Path("a.csv").write_text("x,y\n" + "".join(f"{n},{int(n > 19)}\n" for n in range(1, 30)))
    found = json.loads(cli("score a.rules a.csv --json").out)
    assert (found["auc"], found["unlabelled"]) == (1, 0)

"""What is particular to each format, read through the commands."""

import json
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def decided(cli, name, data, inputs, result, flags=""):
    """The value of an expression for each row."""
    if data is not None:
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    Path("a.rules").write_text(f"inputs {{ {inputs} }} decide d by first {{ otherwise: {result} }}")
    ran = cli(f"run a.rules {name} --to jsonl {flags}")
    assert ran.status == 0, ran.err
    return [json.loads(line)["d"] for line in ran.out.splitlines()]


def save_book(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return book


def test_an_accent_far_into_a_file_still_settles_its_encoding(cli):
    for encoding in ("cp1252", "utf-8"):
        data = ("t\n" + ("a" * 999 + "\n") * 300 + "Zoë\n").encode(encoding)
        assert decided(cli, "a.csv", data, "t: text", "t")[-1] == "Zoë"


def test_flags_name_the_encoding_the_separator_and_the_header(cli):
    data = "t~n\nt~n\nЖук~1\n".encode("cp1251")
    flags = "--encoding cp1251 --sep ~ --skip 1"
    assert decided(cli, "a.csv", data, "t: text", "t", flags) == ["Жук"]
    assert "as Windows-1252" in cli("run a.rules a.csv --sep ~").err


def test_lists_in_cells_do_not_pass_for_the_separator(cli):
    assert decided(cli, "a.csv", "t,n\n" + "a|b|c|d,1\n" * 9, "t: text", "t")[0] == "a|b|c|d"
    assert decided(cli, "a.csv", "n\n1,5\n2,25\n", "n: number", "n") == [1.5, 2.25]


def test_a_nul_in_a_cell_is_text(cli):
    assert decided(cli, "a.csv", "t,n\n" + "a,1\n" * 99 + "b\0,1\n", "t: text", "t")[-1] == "b\0"
    assert decided(cli, "a.csv", "t,n\nb\0,1\n" + "a,1\n" * 99, "t: text", "t")[0] == "b\0"


def test_other_ways_of_quoting(cli):
    assert decided(cli, "a.tsv", 't\tn\n"\t1\n"\t2\n', "t: text", "t", "--quotes none") == ['"'] * 2
    assert decided(cli, "a.csv", 't\n"a \\"b"\n', "t: text", "t", "--quotes backslash") == ['a "b']
    assert decided(cli, "a.csv", 't,n\n"a\n  """",\nb",1\n', "t: text", "t") == ['a\n  "",\nb']


@pytest.mark.parametrize("title", ["Report,2026", '"Loans" for Q1', "# by me, today\n"])
def test_a_title_as_wide_as_the_table(cli, title):
    assert decided(cli, "a.csv", f"{title}\nt,n\na,1\n", "t: text", "t") == ["a"]


def test_a_value_is_not_taken_for_the_header(cli):
    Path("a.csv").write_text("a,b\nyes,p\nyes,q\n")
    assert "it has a and b" in cli("learn a.csv --target yes").err


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", '{"n": 1}\n{"n": \n{"n": 3}\n'),
        ("a.csv", 'n,t\n1,a\n2,"b" c\n3,d\n'),
        ("a.csv", 'n,t\n1,a\n"1,234",b\n3,c\n'),
    ],
)
def test_keep_going_passes_a_line_that_cannot_be_read(cli, name, data):
    assert decided(cli, name, data, "n: number", "n", "--keep-going") == [1, None, 3]
    assert "row 2 (line" in cli(f"run a.rules {name}").err


def test_parquet_lists_and_periods_pass_through(cli):
    months = pd.period_range("2026-01", periods=2, freq="M")
    pd.DataFrame({"n": [1, 2], "tags": [[1, 2], []], "month": months}).to_parquet("a.parquet")
    assert decided(cli, "a.parquet", None, "month: text", "month") == ["2026-01", "2026-02"]
    assert '1,"[1, 2]",2026-01' in cli("run a.rules a.parquet").out
    learned = cli("learn a.parquet --target n")
    assert (learned.status, "Did not use tags" in learned.err) == (0, True)


def test_a_merged_cell_holds_for_each_of_its_rows(cli):
    book = save_book(Data=[["n", "t"], [1, "a"], [2], [3, "b"]])
    book["Data"].merge_cells("B2:B3")
    book.save("a.xlsx")
    assert decided(cli, "a.xlsx", None, "t: text", "t") == ["a", "a", "b"]


def test_json_reads_nested_and_late_fields(cli):
    data = '{"a": null}\n{"a": {"b": {"c": 1}}, "tags": [1]}\n{"a": {}, "late": 2}\n'
    assert decided(cli, "a.jsonl", data, "a.b.c: number", "a.b.c") == [None, 1, None]
    assert decided(cli, "a.jsonl", data, "late: number", "late") == [None, None, 2]
    assert json.loads(cli("run a.rules a.jsonl --to json").out)[1]["a"] == {"b": {"c": 1}}
    learned = cli("learn a.jsonl --target late")
    assert "a.b.c: number" in learned.out
    assert "Did not use tags: it holds lists" in learned.err


def test_parquet_keeps_its_types(cli):
    stamp = pa.scalar(datetime(2026, 1, 1, 23), pa.timestamp("s", "Asia/Tokyo"))
    columns = {
        "zip": pa.array(["20095", None]).dictionary_encode(),
        "price": [Decimal("1.50"), None],
        "at": pa.array([stamp, None], stamp.type),
        "who": [{"age": 30, "tags": ["a"]}, None],
        "big": [2**62 + 1, None],
    }
    pq.write_table(pa.table(columns), "a.parquet")
    inputs = "zip: text  price: number  at: date  who.age: number"
    assert decided(cli, "a.parquet", None, inputs, "price + who.age + day(at)") == [33.5, None]
    assert 'zip: "20095"' in cli("learn a.parquet --target big").out
    cli("run a.rules a.parquet -o b.parquet")
    written = pq.read_table("b.parquet")
    assert written.select(list(columns)).to_pylist() == pq.read_table("a.parquet").to_pylist()
    assert written["d"].to_pylist() == [33.5, None]


def test_excel_sheets_titles_and_padded_codes(cli):
    rows = [["Stock"], [], ["zip", "on"], [1234, datetime(2026, 1, 31)], ["NA", "#N/A"]]
    book = save_book(Empty=[], Notes=[["read me"]], Data=rows)
    book["Data"]["A4"].number_format = "00000"
    book.save("a.xlsx")
    assert decided(cli, "a.xlsx", None, "zip: text", "zip", "--sheet Data") == ["01234", "NA"]
    assert decided(cli, "a.xlsx", None, "on: date", "on", "--sheet 3") == ["2026-01-31", None]
    assert 'For "Data", give --sheet' in cli("run a.rules a.xlsx").err
    assert "did you mean Data?" in cli("run a.rules a.xlsx --sheet Dat").err


def test_a_formula_without_a_result_is_not_a_missing_value(cli):
    save_book(Data=[["x", "y"], ["=1+1", "a"]])
    assert "cell A2 has a formula but no result" in cli("learn a.xlsx --target y").err


def test_sparse_arff_with_escapes(cli):
    data = """@relation r
        @attribute n integer
        @attribute "the kind" { 'it\\'s', '50%' }
        @attribute on date
        @data
        {1 '50%', 2 2026-01-31T10:00:00}  % n is 0
        {0 7, 2 ?}"""
    assert decided(cli, "a.arff", data, "n: number", "n") == [0, 7]
    assert decided(cli, "a.arff", data, "`the kind`: text", "`the kind`") == ["50%", "it's"]
    assert decided(cli, "a.arff", data, "on: date", "on") == [str(date(2026, 1, 31)), None]


def test_names_files_of_both_styles(cli):
    Path("a.data").write_text("| a comment\n1.5, 2, n1, >50K.\n?, 1, n2, <=50K\n")
    Path("a.names").write_text(
        ">50K, <=50K.\nage: continuous. band: [ordered] 1,\n 2.\nwho: label\n"
    )
    learned = cli("learn a.names").out
    assert 'inputs {\n  age: number\n  band: "1" | "2"\n}' in learned
    assert 'decide class: "<=50K" | ">50K"' in learned
    Path("a.names").write_text(
        "band.\nage: continuous.\nband: 1, 2.\nold := age > 1.\nwho: discrete 9.\npay: a, b.\n"
        "attributes excluded: who, age.\n"
    )
    learned = cli("learn a.data")
    assert 'inputs {\n  pay: "<=50K" | ">50K"\n}\n\ndecide band' in learned.out
    assert "Did not use old" in learned.err


@pytest.mark.parametrize(
    ("name", "data", "says"),
    [
        ("a.csv", 'x,y\n1,"open\n2,3\n', "line 2 has a misplaced double quote"),
        ("a.csv", "x,y,z\n1,2,3\n1,2\n", "row 2 (line 3): it has 2 cells, but the table has 3"),
        ("a.csv", "x,y\n" + "a" * 1_000_001 + ",b\n", "limit of 1,000,000 characters"),
        ("a.csv", "x," * 20_000 + "y\n", "the limit is 20,000"),
        ("a.csv", "x,y\n" + "".join(f"1,{n}\n" for n in range(1001)), "limit is 1,000 classes"),
        ("a.csv", bytes(range(256)) * 4, "is not text"),
        ("a.csv", "x,y\né,a\n".encode() + b"1,a\n" * 30_000 + b"\xe9,a\n", "line 30003 is not"),
        ("a.csv.gz", "x,y\n", "cannot be unzipped"),
        ("a.xls", "", "use .csv or .xlsx"),
        ("a.xlsx", "x,y\n", "cannot be read as an Excel workbook"),
        ("a.parquet", "x,y\n", "cannot be read as Parquet"),
        ("a.json", '[{"y": 1},\n {"y": }]', "is not JSON: Expecting value: line 2 column 8"),
        ("a.json", '[{"y": 1}, 2]', "item 2 must be an object"),
        ("a.json", "[" * 100_000, "nests too deep"),
        ("a.json", "[]", "is empty"),
        ("a.jsonl", "{y: 1}\n{y: 2}", "row 1 (line 1): it is not JSON"),
        ("a.tsv", 'x\ty\n1\t"\n2\ta\n3\t"\n', "line 2 has a misplaced double quote; see --quotes"),
        ("a.csv", '"x" "y"\n1 2\n', "line 1 may be the header"),
        ("a.jsonl", '{"y": 1}\n\n{"y"\n', "line 3"),
        ("a.jsonl", json.dumps({"x": "a" * 1_000_001, "y": 1}), "limit of 1,000,000"),
        ("a.arff", "@attribute y relational\n", "line 1: relational is not numeric"),
        ("a.arff", "@attribute y real\n", "no @data line"),
        ("a.arff", "@attribute y real\n@data\n1, {2}\n", "line 3 has a weight"),
        ("a.arff", "@attribute y real\n@data\n{1 2}\n", "indexes below 1"),
        ("a.arff", "@attribute y string\n@data\n'a\n", "line 3 has an unclosed quote"),
        ("a.names", "1. Title: Iris Plants\n\nA famous table\n", "should be `NAME: TYPE.`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_named(cli, name, data, says):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    result = cli(f"learn {name} --target y")
    assert (result.status, result.out) == (1, "")
    assert says in result.err


def test_a_missing_extra_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    result = cli("run penguins.rules penguins.csv -o a.xlsx")
    assert result.err == "error: Excel files need openpyxl: pip install openpyxl\n"
    assert not list(Path().glob("*a.xlsx*"))

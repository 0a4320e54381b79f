"""What is particular to each format, read through the commands."""

import io
import json
import re
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ruleforge.data import tables
from ruleforge.data.formats import parquet
from ruleforge.data.open_table import open_table
from ruleforge.data.read_options import ReadOptions
from ruleforge.data.training import read_training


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


def store_results(*results, asks=True):
    """As XlsxWriter saves formulas: with a result, and with a request to calculate them."""
    save_book(Data=[["x", "y"], *[["=A9+1", "a"]] * len(results)])
    with zipfile.ZipFile("a.xlsx") as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    sheet = re.sub(r"<v ?/>|<v></v>", "<v>{}</v>", parts["xl/worksheets/sheet1.xml"])
    parts["xl/worksheets/sheet1.xml"] = sheet.format(*results)
    if not asks:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace('fullCalcOnLoad="1"', "")
    with zipfile.ZipFile("a.xlsx", "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)


def test_a_zero_is_a_result_only_if_something_calculated_it(cli):
    store_results(0, 0)
    assert "cell A2 has a formula but no result" in cli("learn a.xlsx --target y").err
    store_results(0, 0, asks=False)
    assert decided(cli, "a.xlsx", None, "x: number", "x") == [0, 0]
    store_results(0, 7)
    assert decided(cli, "a.xlsx", None, "x: number", "x") == [0, 7]


def test_an_error_in_a_workbook_is_missing(cli):
    save_book(Data=[["t", "n"], ["a", "#DIV/0!"], ["#N/A", "#REF!"], ["#1", 2]])
    assert decided(cli, "a.xlsx", None, "t: text", "t") == ["a", None, "#1"]
    assert decided(cli, "a.xlsx", None, "n: number", "n") == [None, None, 2]
    said = cli("run a.rules a.xlsx").err
    assert "Took 3 cells of a.xlsx with an error as missing, such as #DIV/0! in B2" in said


ORDER = '{"total": 30, "items": [{"price": 10, "id": 1}, {"price": 20, "id": 2}], "id": 9}'


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.txt", "-"])
@pytest.mark.parametrize("order", [ORDER, '{"total": 30, "items": []}'])
def test_one_order_is_one_row(cli, monkeypatch, name, order):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(order.encode())))
    assert decided(cli, name, order, "total: number", "total") == [30]


def test_only_a_document_wraps_its_records(cli):
    assert decided(cli, "a.json", ORDER, "price: number", "price") == [10, 20]
    assert "under items in a.json, and passed over total and id" in cli("run a.rules a.json").err
    assert "has no column price" in cli("run a.rules a.json --format jsonl").err
    assert decided(cli, "a.jsonl", ORDER, "id: number", "id") == [9]
    assert "may be one record, or hold the records under items" in cli("run a.rules a.json").err
    Path("a.jsonl").write_text('{"id": [1, 2]}')
    assert "row 1 (line 1): id must be a number" in cli("run a.rules a.jsonl").err


def test_a_nested_key_with_a_dot_does_not_pass_for_missing(cli):
    assert decided(cli, "a.jsonl", '{"a.b.c": 1}', "a.b.c: number", "a.b.c") == [1]
    Path("a.jsonl").write_text('{"a": {"b.c": 1}, "x": 1}')
    assert "has no column a.b.c" in cli("run a.rules a.jsonl").err


def test_a_record_of_the_wrong_shape_or_case_does_not_pass_for_missing(cli):
    records = [{"a": {"b": 1}}, {"a": "XX"}, {"a": [1]}, {"A": {"b": 2}}, {"a": None}, {}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert decided(cli, "a.jsonl", None, "a.b: number", "a.b", "--keep-going") == [1, *[None] * 5]
    rows = json.loads(cli("run a.rules a.jsonl --keep-going --to json").out)
    assert [row["error"] for row in rows] == [
        None,
        'a.b cannot be read: a is the text "XX", not a record',
        "a.b cannot be read: a is [1] (list), not a record",
        "a is absent, but the record has A; case matters in names",
        None,
        None,
    ]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records[:2])))
    assert "row 2 (line 2): a.b cannot be read" in cli("run a.rules a.jsonl").err


def test_sparks_timestamps_keep_their_dates(cli):
    moments = [datetime(9999, 12, 31, 23, 59), datetime(1, 1, 1), datetime(2026, 1, 31)]
    pq.write_table(pa.table({"at": moments}), "a.parquet", use_deprecated_int96_timestamps=True)
    days = ["9999-12-31", "0001-01-01", "2026-01-31"]
    assert decided(cli, "a.parquet", None, "at: date", "at") == days


def test_a_range_index_is_a_column(cli, monkeypatch):
    monkeypatch.setattr(parquet, "batch_rows", lambda width: 2)
    frame = pd.DataFrame({"x": [1, 2, 3]}, pd.RangeIndex(50, 35, -5, name="id"))
    frame.to_parquet("a.parquet")
    assert decided(cli, "a.parquet", None, "id: number", "id") == [50, 45, 40]
    pq.write_table(pq.read_table("a.parquet").slice(1), "b.parquet")
    assert "has no column id" in cli("run a.rules b.parquet").err
    frame.reset_index().to_parquet("a.parquet")
    assert cli("run a.rules a.parquet").out.startswith("id,x,d,")


def test_bytes_are_read_as_text_and_stay_bytes_in_parquet(cli):
    cells = ["Zoë".encode(), b"\xff", None]
    pq.write_table(pa.table({"b": cells, "s": [{"b": cell} for cell in cells]}), "a.parquet")
    for name in ("b", "s.b"):
        assert decided(cli, "a.parquet", None, f"{name}: text", name) == ["Zoë", "\\xff", None]
    assert 'Zoë,"{""b"": ""Zoë""}"' in cli("run a.rules a.parquet").out
    cli("run a.rules a.parquet -o b.parquet")
    assert pq.read_table("b.parquet")["b"].to_pylist() == cells


def test_a_quoted_cell_of_two_lines_keeps_its_spaces(cli):
    data = 'n,t\n1,"[""a"", "",\nb"\n "2" ,"x, "" ,\ny"\n'
    assert decided(cli, "a.csv", data, "t: text", "t") == ['["a", ",\nb', 'x, " ,\ny']


def passed_over(name):
    with open_table(name, ReadOptions()) as table:
        return len(table.whole().index), [*table.passed_over.values()]


@pytest.mark.usefixtures("cli")
def test_rows_of_only_separators_are_counted():
    Path("a.csv").write_text(",\nx,y\n1,2\n,\n\n , \n3,4\n")
    note = "Passed over 2 rows of only separators in a.csv, starting with line 4."
    assert passed_over("a.csv") == (2, [note])


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize(
    ("end", "rows"),
    [
        ("Total;1.003,75;x", 2),
        (";Grand total:;3", 2),
        ("TOTAL;1003,75", 2),
        ("Total;7;4", 3),
        ("Shell;1003,75;3", 3),
        ("Total;1003,75;3\nc;0;0", 4),
    ],
)
def test_a_last_row_is_one_of_totals_if_it_adds_up(monkeypatch, size, end, rows):
    monkeypatch.setattr(tables, "batch_rows", lambda width: size)
    Path("a.csv").write_text(f"name;amount;n\na;1.001,5;1\nb;2,25;2\n{end}\n")
    note = "a.csv: row 3 (line 4) holds the totals, and was passed over."
    assert passed_over("a.csv") == (rows, [note] * (rows == 2))


def test_a_workbooks_totals_are_not_scored(cli):
    save_book(Data=[["name", "x", "d"], ["a", 1, 1], ["b", 1, 1], ["Total", 5, 2]])
    assert decided(cli, "a.xlsx", None, "x: number", "x") == [1, 1]
    assert json.loads(cli("score a.rules a.xlsx --json").out)["accuracy"] == 1


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize(
    ("name", "data", "weights"),
    [
        ("a.data", "1,a\n5,b\n?,a\n0,b\n", [1, 5, 3, 3]),
        (
            "a.arff",
            "@attribute y {a,b}\n@data\na\nb, {5}\n{0 b}, { 0.5 }\n{},{0}\n",
            [1, 5, 0.5, 0],
        ),
    ],
)
def test_a_file_gives_its_rows_weights(name, data, weights):
    Path("a.names").write_text("y.\ncase weight: continuous.\ny: a, b.\n")
    Path(name).write_text(data)
    with open_table(name, ReadOptions()) as table:
        read = read_training(table, table.target)
    assert (read.target, table.as_weights(read.frame[read.weights]).tolist()) == ("y", weights)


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
        ("a.csv", "x,y\n" + "".join(f"1,c{n}\n" for n in range(1001)), "limit is 1,000 classes"),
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
        ("a.arff", "@attribute y real\n@data\n1, {2}, 3\n", "line 3 has a brace"),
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

"""Tables as they are downloaded: packed, in parts, or with remarks among their rows."""

import bz2
import gzip
import json
import lzma
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from ruleforge.data import tables
from tests.data.test_formats import decided
from tests.data.test_published import FRAME, ROWS, accuracy, column, learn, lines, read, rows_of

TEXT = lines("{},{},{}", "x,n,y\n")

pytestmark = pytest.mark.usefixtures("cli")


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())


@pytest.mark.parametrize(("name", "pack"), [("a.csv.bz2", bz2.compress), ("a.xz", lzma.compress)])
def test_a_compressed_file(cli, name, pack):
    Path(name).write_bytes(packed := pack(TEXT.encode()))
    assert rows_of(read(name)[0]) == ROWS
    for damaged in (packed[:-20], TEXT.encode()):
        Path(name).write_bytes(damaged)
        assert f"{name} cannot be unzipped" in cli(f"learn {name} --target y").err


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_zip_archive_of_one_file(cli, kind):
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("loans/", "")
        archive.writestr(f"loans/a.{kind}", TEXT if kind == "csv" else FRAME.to_parquet())
        archive.writestr("__MACOSX/loans/._a", "x")
    assert rows_of(read("a.zip")[0]) == ROWS
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("b.csv", TEXT)
    assert 'and "b.csv"; unzip it' in cli("learn a.zip --target y").err


@pytest.mark.parametrize(
    ("suffix", "head", "row"),
    [
        (".csv", "x,n,y\n", "{},{},{}"),
        (".csv.gz", "x;n;y\n", "{};{};{}"),
        ("", "", "{}\t{}\t{}"),
        (".json", "", '{{"x": {}, "n": {}, "y": "{}"}}'),
    ],
)
def test_a_folder_of_text_parts(suffix, head, row):
    body = lines(row).splitlines(keepends=True)
    save(f"parts/day=1/city=a%5Cb/part-0{suffix}", head + body[0])
    save(f"parts/day=1/city=a%5Cb/part-1{suffix}", "")
    save(f"parts/day=2/city=c/part-0{suffix}", head + "".join(body[1:]))
    save(f"parts/day=3/city=c/part-0{suffix}", head)
    save("parts/_SUCCESS", "{}")
    frame, _ = read("parts")
    assert rows_of(frame.drop(columns=["day", "city"])) == ROWS
    assert rows_of(frame[["day", "city"]]) == [(1, "a\\b")] + [(2, "c")] * 19


def test_a_record_of_only_nulls_keeps_its_folders_key(cli):
    save("parts/k=a/0.json", '{"x": 1}\n{}\n')
    assert decided(cli, "parts", None, "k: text", "k") == ["a", "a"]


def test_a_part_is_named_in_an_error_and_never_replaced(cli):
    Path("a.rules").write_text("decide d = x + 1")
    save("parts/a.csv", TEXT)
    save("parts/b.csv", "x,n,y\nfew,1,low\n")
    assert "b.csv: row 21 (line 2): x must be a number" in cli("run a.rules parts").err
    assert "is an input too" in cli("run a.rules parts -o parts/a.csv").err
    save("parts/b.csv", "n,x,y\n1,1,low\n")
    assert "start with different lines" in cli("run a.rules parts").err
    save("parts/c.json", '{"x": 1}')
    assert "c.json are not parts of one table" in cli("run a.rules parts").err


def test_sparks_escaped_quotes_name_their_flag(cli):
    save("a.csv", 'x,y\n"a \\"b\\" c",1\n')
    assert "give --quotes backslash" in cli("learn a.csv --target y").err


@pytest.mark.parametrize("size", [1, 50])
@pytest.mark.parametrize("pad", ["", ",,"])
def test_headings_and_footnotes_are_passed_over(monkeypatch, size, pad):
    monkeypatch.setattr(tables, "batch_rows", lambda width: size)
    *above, last = TEXT.splitlines(keepends=True)
    end = f'{pad}\nOutside the policy{pad}\n{last}\n\nTotal funded: 5{pad}\n"A bank, 2026"{pad}\n'
    frame, said = read("a.csv", "".join(above) + end)
    assert rows_of(frame) == ROWS
    assert 'Passed over 3 remarks below a blank line in a.csv, from line 22, "Outside' in said


@pytest.mark.parametrize("end", ["Ann Lee\n", "\n17\n", "\nAnn Lee,4\n"])
def test_a_row_that_was_cut_short_is_no_remark(cli, end):
    save("a.csv", TEXT + end)
    assert "but the table has 3 columns" in cli("learn a.csv --target y").err


def test_a_sheet_with_percentages_totals_and_a_footnote(cli):
    book = openpyxl.Workbook()
    for row in [["name", "x", "n", "y"], *(["a", x / 100, n, y] for x, n, y in ROWS)]:
        book.active.append(row)
    for row in (["Total", None, int(FRAME.n.sum())], [], ["Source: the ledger"]):
        book.active.append(row)
    for cell in [*book.active["B"], book.active["C2"]]:
        cell.number_format = "0.0%"
    book.save("a.xlsx")
    assert rows_of(read("a.xlsx")[0][["x", "n", "y"]]) == ROWS
    assert 'x (unit "%"): number' in learn(cli, "a.xlsx", "--target y --ignore n")[0]
    save("a.csv", lines("{}%,{},{}", "x,n,y\n"))
    assert accuracy(cli, "a.csv") == accuracy(cli, "a.xlsx") == 1
    Path("a.rules").write_text("decide d = x + 0")
    ran = cli("run a.rules a.xlsx --to json")
    assert json.loads(ran.out)[1]["d"] == 0.015
    assert "8.9% was read as 0.089" in ran.err


def test_a_month_is_its_first_day():
    assert column(["Dec-2011", "March 2012"])[0] == [date(2011, 12, 1), date(2012, 3, 1)]
    assert column(["Dec-2011", "Lot 2012"])[0] == ["Dec-2011", "Lot 2012"]


def test_a_names_file_of_prose_is_left_alone(cli):
    save("a.names", "1. Title: Loans\n\n2. Sources:\n  (a) A bank.\n\n3. Instances: 20\n")
    assert rows_of(read("a.data", lines("{},{},{}"))[0]) == ROWS
    save("a.names", "y.\nx: continuous.\nn continuous.\ny: low, high.\n")
    assert "line 3 should be `NAME: TYPE.`" in cli("learn a.data").err


def test_accents_match_whether_composed_or_not(cli):
    data = "city\nKo\u0308ln\nK\u00f6ln\nKoln\n"
    for city in ("Ko\u0308ln", "K\u00f6ln"):
        found = decided(cli, "a.csv", data, "city: text", f'city = "{city}"')
        assert found == [True, True, False]

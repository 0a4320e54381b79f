"""Timestamps, times of day and lists, read and written in each format."""

import json
from datetime import UTC, date, datetime, time
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ruleforge
from ruleforge.language.types import Type
from tests.data.test_formats import decided, save_book
from tests.data.test_published import column, read

pytestmark = pytest.mark.usefixtures("cli")
MOMENT, OTHER = datetime(2026, 4, 25, 14, 35, tzinfo=UTC), "2026-01-01T01:02:03.5Z"


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2026-04-25T14:35:00Z", {}),
        ("2026-04-25 14:35", {}),
        ("2026-04-25T16:35:00.000000000+02:00", {}),
        ("2026-04-25 07:35:00 -0700", {}),
        ("2026-04-25 14:35:00 UTC", {}),
        ("25/04/2026 14:35", {}),
        ("4/25/2026 2:35 PM", {}),
        ("Sat, 25 Apr 2026 14:35:00 GMT", {}),
        ("25.04.26 14:35", {"date_format": "%d.%m.%y"}),
        ("202604251435", {"date_format": "%Y%m%d%H%M"}),
    ],
)
def test_instants_are_timestamps(cell, options):
    values, said = column([cell, OTHER, "NA"], **options)
    assert (values[0], values[1].microsecond, values[2], said) == (MOMENT, 500_000, pd.NaT, "")


def test_days_stay_dates():
    days = [date(2026, 1, 1), date(2026, 1, 2)]
    assert column(["2026-01-01 00:00:00", "2026-01-02T00:00:00+02:00"])[0] == days
    assert column(["2026-01-01 10:00 IST", "2026-01-02 11:00 IST"])[0] == days
    assert column(["2026-01-01"], types={"x": Type.TIMESTAMP})[0] == [
        datetime(2026, 1, 1, tzinfo=UTC)
    ]


def test_an_instant_whose_day_is_ambiguous_is_refused():
    with pytest.raises(ruleforge.DataError, match="--date-format"):
        column(["03/04/2026 10:00", "03/05/2026 11:00"])


def test_times_of_day():
    cells = ["14:35", "14:35:10", "2:35 PM", "12:05 a.m.", "9:30", "7pm"]
    clocks = [(14, 35), (14, 35, 10), (14, 35), (0, 5), (9, 30), (19,)]
    assert column(cells) == ([time(*clock) for clock in clocks], "")
    durations = [*(f"{n}:30" for n in range(20)), "41:07"]
    assert column(durations)[0] == durations


def test_typed_formats_keep_their_times():
    naive = [datetime(2026, 4, 25, 14, 35), datetime(2026, 4, 26)]
    zoned = pa.array(naive, pa.timestamp("ns", "UTC")).cast(pa.timestamp("ns", "Asia/Tokyo"))
    clocks = [time(14, 35), time(1)]
    pq.write_table(pa.table({"at": zoned, "clock": clocks}), "a.parquet")
    save_book(Data=[["at", "clock"], *zip(naive, clocks, strict=True)])
    Path("a.jsonl").write_text(
        "".join(f'{{"at": "{a}", "clock": "{c}"}}\n' for a, c in zip(naive, clocks, strict=True))
    )
    for name in ("a.parquet", "a.xlsx", "a.jsonl"):
        frame, _ = read(name)
        assert (frame["at"][1], str(frame["at"].dtype)) == (MOMENT, "datetime64[us, UTC]")
        assert frame["clock"].tolist() == clocks
    arff = '@attribute at date "yyyy-MM-dd HH:mm"\n@data\n"2026-04-25 14:35"\n"2026-04-25 01:00"\n'
    assert read("a.arff", arff)[0]["at"][1] == MOMENT


def test_a_column_of_lists_is_not_learned_from():
    frame, said = read("a.tsv", 'x\ty\n["a"]\t1\n[]\t2\n')
    assert (list(frame), said) == (["y"], "Did not use x: it holds lists or objects.")


RECORDS = [
    {"at": "2026-04-25T16:35:00+02:00", "clock": "14:35", "items": [{"price": 2.5}, {"price": 1}]},
    {"at": None, "clock": None, "items": []},
    {"at": "2026-01-01T00:00:00.25Z", "clock": "01:00:05", "items": None},
]
RULES = """inputs { at: timestamp  clock: time  items: [{ price: number }] }
decide a = at
decide c = clock
decide p = [i.price for i in items]
decide r = [i for i in items if i.price > 2]
decide t = [at]"""
ANSWERS = {
    "a": ["2026-04-25T14:35:00Z", None, "2026-01-01T00:00:00.250000Z"],
    "c": ["14:35:00", None, "01:00:05"],
    "p": [[2.5, 1], [], None],
    "r": [[{"price": 2.5}], [], None],
    "t": [["2026-04-25T14:35:00Z"], [None], ["2026-01-01T00:00:00.250000Z"]],
}


def answers(cli, name):
    ran = cli(f"run a.rules {name} --to json")
    assert ran.status == 0, ran.err
    rows = json.loads(ran.out)
    return {key: [row[key] for row in rows] for key in ANSWERS}


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "parquet", "xlsx"])
def test_each_format_holds_them_as_inputs_and_as_outcomes(cli, kind):
    Path("a.rules").write_text(RULES)
    Path("a.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    assert answers(cli, "a.jsonl") == ANSWERS
    assert cli(f"run a.rules a.jsonl -o b.{kind}").status == 0
    written = "a: timestamp  c: time  p: [number]  r: [{ price: number }]  t: [timestamp]"
    for name, values in ANSWERS.items():
        assert decided(cli, f"b.{kind}", None, written, name) == values
    total = "sum(i.price for i in items)"
    assert decided(cli, f"b.{kind}", None, "items: [{ price: number }]", total) == [3.5, 0, None]
    if kind == "parquet":
        types = [str(pq.read_schema("b.parquet").field(name).type) for name in "acp"]
        assert types == ["timestamp[us, tz=UTC]", "time64[us]", "list<element: double>"]
    if kind == "xlsx":
        assert openpyxl.load_workbook("b.xlsx").active["D2"].value == MOMENT.replace(tzinfo=None)


@pytest.mark.parametrize(
    ("kind", "cell", "says"),
    [
        ("[number]", '[1, "two"]', "x[1] must be a number"),
        ("[{ n: number }]", '[{"n": 1}, {"n": true}]', "x[1].n must be a number"),
        ("[text]", "a|b", "x must be a JSON array"),
        ("[text]", "['a']", "x must be a JSON array"),
        ("timestamp", "2026-02-30 10:00", "x must be a timestamp"),
        ("time", "25:00", "x must be a time of day"),
    ],
)
def test_an_error_names_the_row_and_the_item(cli, kind, cell, says):
    Path("a.rules").write_text(f"inputs {{ x: {kind} }} decide d = x")
    Path("a.tsv").write_text(f"x\tn\n\t1\n{cell}\t2\n")
    assert f"a.tsv: row 2 (line 3): {says}" in cli("run a.rules a.tsv").err

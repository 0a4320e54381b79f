"""One table, saved in many ways, gives the same rules and the same score."""

import csv
import gzip
import io
import json
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import SHARED, needs_shared, shared_table


def orders():
    """Each column takes part in the concept, so a misread one changes the rules."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": random.integers(1000, 9000, 240),
            "rate": random.uniform(0, 20, 240).round(2),
            "city": random.choice(["Köln", "São Paulo", "NA", "Bath, UK"], 240),
            "zip": random.choice(["01234", "20095"], 240),
            "member": random.random(240) < 0.5,
            "day": [date(2026, 1, 1) + timedelta(int(n)) for n in random.integers(0, 365, 240)],
        }
    )
    signs = [frame.amount > 5000, frame.member, frame.day > date(2026, 7, 1), frame.rate < 9]
    late = sum([*signs, frame.city.isin(["Köln", "NA"]), frame.zip == "01234"]) > 3
    frame = frame.astype(object).mask(random.random(frame.shape) < 0.03, None)
    return frame.assign(**{"class": np.where(late, "late", "paid")})


def text(frame, sep=",", gap="", pad="", quoting=csv.QUOTE_MINIMAL, **spell):
    """`spell` may say how to write a number, a bool or a date."""

    def cell(value):
        if pd.isna(value):
            return gap
        kinds = {bool: "flag", date: "day", int: "number", float: "number"}
        return spell.get(kinds.get(type(value)), str)(value)

    def line(row):
        cells = []
        for value in row:
            out = io.StringIO()
            csv.writer(out, delimiter=sep, quoting=quoting, lineterminator="").writerow([value])
            cells.append(pad + (out.getvalue() if value else "") + pad)
        return sep.join(cells) + "\n"

    rows = [list(frame), *([*map(cell, row)] for row in frame.astype(object).to_numpy())]
    return "".join(map(line, rows))


def grouped(group, decimal):
    return lambda number: f"{number:,}".translate({ord(","): group, ord("."): decimal})


def records(frame):
    rows = frame.astype(object).to_dict("records")
    return [{key: None if pd.isna(value) else value for key, value in r.items()} for r in rows]


def json_lines(frame):
    present = ({k: v for k, v in record.items() if v is not None} for record in records(frame))
    # The first record has every key, so that the columns keep their order.
    return "\n".join(json.dumps(r, default=str) for r in [records(frame)[0], *list(present)[1:]])


def workbook(frame, **options):
    frame.to_excel(out := io.BytesIO(), index=False, **options)
    return out.getvalue()


def kinds(frame, number, day, flag, other):
    named = {int: number, float: number, date: day, bool: flag}
    return {name: named.get(type(frame[name].dropna().tolist()[0]), other) for name in frame}


def arff(frame):
    types = kinds(frame, "REAL", 'date "dd-MM-yyyy"', "{True, False}", "string")
    header = "".join(f"@ATTRIBUTE '{name}'\t{kind}\n" for name, kind in types.items())
    rows = text(frame, gap="?", quoting=csv.QUOTE_ALL, day=lambda day: f"{day:%d-%m-%Y}")
    return f"% A comment.\n@relation orders\n{header}\n@data\n" + rows.partition("\n")[2]


def c50_data(frame):
    types = kinds(frame, "continuous", "date", "ignore", "discrete 20")
    names = "".join(f"{name}: {kind}.  | a comment\n" for name, kind in types.items())
    Path("a.names").write_text("class.\n\n" + names.replace("ignore", "True, False"))
    cells = [
        "?" if v is None else str(v).replace(",", "\\,") for r in records(frame) for v in r.values()
    ]
    return "".join(", ".join(row) + ".\n" for row in np.reshape(cells, frame.shape))


WAYS = {
    "tabs.tsv": lambda f: text(f, "\t"),
    "bars.txt": lambda f: text(f, "|"),
    "zipped.CSV.GZ": lambda f: gzip.compress(text(f).encode()),
    "semicolons.csv": lambda f: text(f, ";", number=grouped("", ",")),
    "quoted-decimal-commas.csv": lambda f: text(f, number=grouped("", ",")),
    "thousands-commas.csv": lambda f: text(f, number=grouped(",", ".")),
    "thousands-points.csv": lambda f: text(f, ";", number=grouped(".", ",")),
    "thousands-spaces.csv": lambda f: text(f, ";", number=grouped("\u202f", ",")),
    "thousands-apostrophes.csv": lambda f: text(f, number=grouped("'", ".")),
    "mark.csv": lambda f: text(f).encode("utf-8-sig"),
    "utf-16.txt": lambda f: text(f, "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16-unmarked.csv": lambda f: text(f).encode("utf-16-be"),
    "windows-1252.csv": lambda f: text(f).encode("cp1252"),
    "old-mac.csv": lambda f: text(f).replace("\n", "\r"),
    "spaces.csv": lambda f: text(f, pad=" "),
    "all-quoted.csv": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "empty-rows.csv": lambda f: text(f).replace("\n", "\n\n  \n,,,\n", 3) + ",,,,,,\n",
    "trailing-separators.csv": lambda f: text(f).replace("\n", ",\n"),
    "title.csv": lambda f: 'Orders "2026", final\n\n' + text(f),
    "padded-title.csv": lambda f: f"class{';' * (f.shape[1] - 1)}\nBy:;us\n" + text(f, ";"),
    "sep-line.csv": lambda f: "sep=;\n" + text(f, ";"),
    "question-marks.csv": lambda f: text(f, gap="?"),
    "capitals.csv": lambda f: text(f, flag=lambda flag: str(flag).upper()),
    "day-first.csv": lambda f: text(f, day=lambda day: f"{day:%d/%m/%Y}"),
    "month-first.csv": lambda f: text(f, day=lambda d: f"{d.month}/{d.day}/{d.year} 9:30 PM"),
    "dotted.csv": lambda f: text(f, day=lambda day: f"{day:%d.%m.%Y}"),
    "month-names.csv": lambda f: text(f, day=lambda day: f"{day:%a, %B %d, %Y}"),
    "short-months.csv": lambda f: text(f, day=lambda day: f"{day:%d-%b-%Y}"),
    "array.json": lambda f: json.dumps(records(f), default=str, indent=1),
    "wrapped.json": lambda f: json.dumps({"count": 1, "data": records(f)}, default=str),
    "columns.json": lambda f: json.dumps(f.to_dict(), default=str),
    "lines.jsonl": json_lines,
    "lines.json": json_lines,
    "a.parquet": lambda f: f.to_parquet(),
    "a.xlsx": workbook,
    "offset.xlsx": lambda f: workbook(f, startrow=3, startcol=1),
    "a.arff": arff,
    "a.data": c50_data,
}


def results(cli, name, flags=""):
    learned = cli(f"learn {name} --target class --method tree {flags}")
    assert (learned.status, "warning" in learned.err) == (0, False), learned.err
    Path("a.rules").write_text(learned.out, encoding="utf-8")
    return learned.out, json.loads(cli(f"score a.rules {name} --json {flags}").out)


def save(name, data):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


# By table, the results of its clean file.
CLEAN = {}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("table", ["orders", pytest.param("credit-a", marks=needs_shared)])
def test_each_way_reads_as_the_clean_file(cli, table, way):
    frame = orders() if table == "orders" else shared_table("credit-a.csv")
    # C5.0 has no type for bools.
    flags = "--type member=bool" if (table, way) == ("orders", "a.data") else ""
    if table not in CLEAN:
        CLEAN[table] = results(cli, save("clean.csv", text(frame)))
    assert results(cli, save(way, WAYS[way](frame)), flags) == CLEAN[table]


def test_every_column_of_the_small_table_counts(cli):
    rules, _ = results(cli, save("clean.csv", text(orders())))
    assert all(f" {name} " in rules.partition("decide")[2] for name in list(orders())[:-1])
    assert 'zip: "01234" | "20095"\n  member: bool\n  day: date' in rules


@pytest.mark.parametrize(
    ("way", "flags"),
    [
        ("semicolons.csv", ""),
        ("zipped.CSV.GZ", ""),
        ("lines.jsonl", ""),
        ("a.xlsx", "--format xlsx"),
    ],
)
def test_standard_input(cli, monkeypatch, way, flags):
    data = Path(save(way, WAYS[way](orders()))).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert (
        cli(f"learn - --target class {flags}").out == cli(f"learn {way} --target class").out != ""
    )


@needs_shared
@pytest.mark.parametrize("name", ["hypothyroid", "labor", "vote"])
def test_an_arff_file_scores_as_its_csv_twin(cli, name):
    def accuracy(path, flags):
        cli(f"learn -o a.rules {flags}", str(path))
        return json.loads(cli("score a.rules --json", str(path)).out)["accuracy"]

    twin = accuracy(next((SHARED / "data").glob(f"{name}.csv*")), "--target class")
    assert accuracy(SHARED / "data" / "arff" / f"{name}.arff", "") == pytest.approx(twin, abs=0.01)

"""What is done to a whole column or block agrees with what is done to each cell or row."""

import csv
import io
import json
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleforge.data import tables
from ruleforge.data.arrow_cells import as_series, python_cells
from ruleforge.data.cell_parsers import number_readings
from ruleforge.data.cell_texts import as_json, as_texts, written_text
from ruleforge.data.clocks import timestamp_readings
from ruleforge.data.open_table import open_table
from ruleforge.data.read_options import ReadOptions
from ruleforge.data.whole_columns import cast_numbers, cast_timestamps

pytestmark = pytest.mark.usefixtures("cli")
QUICK = settings(max_examples=30)


@given(
    st.lists(
        st.from_regex(r" ?[+-]?[01]{0,4}[.,]?[05]{0,3}([.,]5|e1|x)?", fullmatch=True), max_size=3
    ),
    st.sampled_from([0, 1]),
    st.booleans(),
)
def test_numbers(cells, side, is_known):
    found = cast_numbers(pa.array(cells, pa.string()), side, is_known, False, None, [])
    pairs = [number_readings(cell.strip()) for cell in cells]
    for cell, pair, value, left in zip(cells, pairs, found.values, found.left, strict=True):
        if not left and cell.strip():
            assert value == pair[side]
            assert is_known or found.shows_side or pair[0] == pair[1]
    assert not found.shows_side or any(pair[1 - side] is None for pair in pairs)


@QUICK
@given(
    st.from_regex(
        r"(0000|2024)-0[12]-(01|30)([T ][02][04]:[06]0(:[06]0(\.5)?)?(Z|[+-]0[15](:?30)?)?)?",
        fullmatch=True,
    )
)
def test_timestamps(cell):
    moments, left = cast_timestamps(pa.array([cell]))
    assert left[0] or moments[0].item() == timestamp_readings(cell)[0].replace(tzinfo=None)


@QUICK
@given(st.lists(st.none() | st.floats(allow_nan=False)) | st.lists(st.none() | st.text(max_size=3)))
def test_written_cells(cells):
    column = as_series(pa.array(cells), pd.RangeIndex(len(cells)))
    assert as_texts(column).to_pylist() == [*map(written_text, cells)]
    infinities = {float("inf"): "Infinity", float("-inf"): "-Infinity"}
    assert [*map(json.loads, as_json(column, False).to_pylist())] == [
        infinities.get(c, c) for c in cells
    ]


def rows_in(name, **options):
    with open_table(name, ReadOptions(**options)) as table:
        batches = list(table.batches())
    columns = ([*map(python_cells, batch.columns)] for batch in batches)
    rows = [list(row) for part in columns for row in zip(*part, strict=True)]
    return rows, [line for batch in batches for line in batch.lines], table.headers


@QUICK
@given(
    st.lists(st.tuples(*[st.text('ab,"\n\r é\0\ufeff', max_size=4)] * 2), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-16"]),
    st.sampled_from([7, 1000]),
)
def test_delimited_rows_and_their_lines(monkeypatch, rows, end, encoding, size):
    monkeypatch.setattr(tables, "BATCH_BYTES", size)
    monkeypatch.setenv("RULEFORGE_THREADS", "2")
    rows, text, lines = [[*row, "z"] for row in rows], f"p,q,r{end}", []
    for row in rows:
        lines.append(len(io.StringIO(text, newline="").readlines()) + 1)
        csv.writer(out := io.StringIO(), lineterminator="\r\n").writerow(row)
        text += out.getvalue().removesuffix("\r\n") + end
    Path("a.csv").write_bytes(text.encode(encoding))
    assert rows_in("a.csv", sep=",", header=True, encoding=encoding)[:2] == (rows, lines)


SCALARS = st.sampled_from([None, True, 1, -(2**60), 2**70, 0.5, "", 'é"\\', "2026-01-01"])
KEYS = st.sampled_from(["a", "b", "é"])
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v), max_leaves=4
)


@QUICK
@given(st.lists(st.dictionaries(KEYS, VALUES, min_size=1), min_size=1, max_size=4))
def test_json_values(monkeypatch, records):
    def bare(value):
        if isinstance(value, dict):
            return {key: bare(item) for key, item in value.items() if item is not None}
        return [*map(bare, value)] if isinstance(value, list) else value

    monkeypatch.setattr("ruleforge.data.formats.json_records._FIRST_LINES", 1)
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    rows, _, keys = rows_in("a.jsonl")
    found = [
        {k: v for k, v in zip(keys, row, strict=True) if v is not tables.ABSENT} for row in rows
    ]
    assert bare(found) == bare(records)


def test_json_records_pass_through_as_typed(cli):
    Path("a.rules").write_text("decide d = n + 1")
    Path("a.jsonl").write_text('{"n":1.50,"o":{"a":1}}\n\n {"o":{"b":2},"n":1e1} \n{}\n{"n":NaN}\n')
    outcome = '"d": {}, "d_rule": "otherwise", "d_confidence": 1}}'.format
    assert cli("run a.rules a.jsonl --to jsonl").out.splitlines() == [
        '{"n":1.50,"o":{"a":1}, ' + outcome(2.5),
        '{"o":{"b":2},"n":1e1, ' + outcome(11),
        "{" + outcome("null"),
        '{"n": null, ' + outcome("null"),
    ]
    assert '1.5,"{""a"": 1}",2.5' in cli("run a.rules a.jsonl").out


def test_run_shows_its_progress_on_a_terminal_only(cli, monkeypatch):
    command = "run penguins.rules penguins.csv -o a.csv"
    assert "%" not in cli(command).err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "100%" in cli(command).err

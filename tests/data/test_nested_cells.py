"""A list or an object in a cell is no value of any type."""

import json
from pathlib import Path

import pandas as pd
import pytest

from ruleforge.data.read_options import ReadOptions
from ruleforge.live.datasets import Dataset

GOOD = {"text": "gold", "number": 1, "bool": True, "date": "2026-01-31"}


def save(kind, cells):
    Path("a.rules").write_text(f"inputs {{ x: {kind} }} decide d by first {{ otherwise: x }}")
    Path("a.jsonl").write_text("".join(json.dumps({"x": cell}) + "\n" for cell in cells))


@pytest.mark.parametrize("kind", GOOD)
def test_a_list_or_an_object_is_refused_by_its_row(cli, kind):
    good = GOOD[kind]
    save(kind, [good, [good], {"k": good}, []])
    assert "a.jsonl: row 2 (line 2): x must be" in cli("run a.rules a.jsonl").err
    rows = json.loads(cli("run a.rules a.jsonl --keep-going --to json").out)
    assert [row["d"] for row in rows] == [good, None, None, None]
    assert [bool(row["error"]) for row in rows] == [False, True, True, True]


def test_a_list_in_parquet_is_no_text(cli):
    save("text", [])
    pd.DataFrame({"x": [None, ["marigold"]]}).to_parquet("a.parquet")
    assert "row 2: x must be text, but is ['marigold']" in cli("run a.rules a.parquet").err


@pytest.mark.usefixtures("cli")
def test_the_editor_offers_no_list_as_a_text():
    save("text", ["gold", ["marigold"], ["marigold"]])
    assert Dataset(Path("a.jsonl"), ReadOptions(), []).texts("x") == ["gold"]

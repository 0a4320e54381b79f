import json
from pathlib import Path

import pandas as pd
import pytest

RULES = """
inputs { rooms: [{ rate: number  note: text  guests: [{ born: date }] }] }
decide total = sum(r.rate * count(year(g.born) < 2008 for g in r.guests) for r in rooms)
"""


def run(cli, suffix, *guests):
    rooms = [[{"rate": 1, "guests": [guest]}] for guest in guests]
    frame, path = pd.DataFrame({"rooms": [[], *rooms]}), f"rooms.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(path)
    elif suffix == "csv":
        frame.map(json.dumps).to_csv(path, index=False)
    else:
        frame.to_json(path, orient="records", lines=True)
    Path("rooms.rules").write_text(RULES)
    return cli(f"run rooms.rules {path} -o out.csv")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_field_that_no_item_has_does_not_pass_unnoticed(cli, suffix):
    misspelt = run(cli, suffix, {"bron": "2000-01-01"})
    assert misspelt.status == 1
    assert "has born; did you mean bron?" in misspelt.err
    assert "has rooms[].guests[].born, so that is missing" in run(cli, suffix, {"age": 30}).err
    fine = run(cli, suffix, {"born_in": "NL"}, {"born": "2000-01-01"})
    assert (fine.status, "No item" in fine.err) == (0, False)

import gzip
import json
import os
import stat
import subprocess
import sys
import warnings
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ruleforge
from ruleforge.language import tree
from ruleforge.language.printer import print_file
from tests.exporters.cases import generated

RULES = """
inputs { time: number  hash: text  customer.age: number  day: date  unread: text }
decide risk: "low" | "high" by first {
  rule late: if time > 5 and hash != "a" then "high"
  otherwise: "low"
}
decide adult by first { rule grown: if customer.age >= 18 then true with day = day }
"""
RECORD = {"time": 7, "hash": "b", "customer": {"age": 30, "card": "4111"}, "unread": "x", "pin": 1}
LATE = datetime(2026, 3, 4, 23, 30, 0, 5, timezone(timedelta(hours=-5)))
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and processes")


def lines(path="log.jsonl"):
    texts = filter(str.strip, Path(path).read_text().splitlines())
    return [json.loads(text, parse_constant=pytest.fail) for text in texts]


def read_back(rules):
    with warnings.catch_warnings(action="ignore"):  # Of values that the rules do not list.
        frame = ruleforge.read_table("log.jsonl", rules)
    return list(frame.to_dict("index").values())


def inputs(line):
    return {key: value for key, value in line.items() if not key.startswith("@")}


@pytest.fixture
def watch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(text=RULES, log="log.jsonl"):
        Path("a.rules").write_text(text)
        return ruleforge.watch("a.rules", interval=3600, log=log)

    return start


def test_there_is_no_log_unless_asked_for(watch):
    live = watch(log=None)
    live.decide_all(RECORD)
    assert (live.log, live.shadow, os.listdir()) == (None, None, ["a.rules"])


def test_a_line_has_the_inputs_that_were_read_and_no_other_field(watch):
    live, before = watch(), datetime.now(UTC)
    outcomes = live.decide_all(RECORD)
    live.decide(RECORD, "risk")
    live.explain(RECORD)
    with pytest.raises(ruleforge.InputError):
        live.decide({"time": "soon"}, "risk")
    whole, part = lines()
    assert before <= datetime.fromisoformat(whole["@time"]) <= datetime.now(UTC)
    assert whole["@hash"] == live.content_hash
    assert whole["@outcomes"] == {name: outcome.to_dict() for name, outcome in outcomes.items()}
    assert inputs(whole) == {"time": 7, "hash": "b", "customer.age": 30, "day": None}
    assert (inputs(part), list(part["@outcomes"])) == ({"time": 7, "hash": "b"}, ["risk"])


def test_a_record_that_is_only_tested_for_missing_is_withheld(watch):
    live = watch("decide d by first { otherwise: customer is missing }")
    live.decide(RECORD)
    assert "4111" not in Path("log.jsonl").read_text()
    assert list(live.apply(ruleforge.read_table("log.jsonl", live.rules))["d"]) == [False]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", [1, 0.1, 2**63 + 1, 1e300, -np.inf, Decimal("2.50"), np.float32(0.1), np.nan]),
        (
            "text",
            [
                "NA",
                "007",
                'a\n"\x1b\u2028é',
                np.str_("1,5"),
                "",
                "?",
                "Infinity",
                " a ",
                "2026-01-02T03",
                None,
            ],
        ),
        ("bool", [True, np.False_, None]),
        ("date", [date(2026, 1, 2), datetime(2026, 3, 4, 23), np.datetime64("2026-05-06T07")]),
        ("date", [LATE, LATE.isoformat()]),
        ("timestamp", [LATE, date(2026, 1, 2), "2026-03-04 05:06", pd.Timestamp(1), None]),
        ("time", [time(9, 30, 0, 1), "9:30", None]),
        ("[number]", [[], None, (1, None, np.inf, 2**63 + 1), np.arange(3), {2, 1}]),
        ("[[text]]", [[["a", " b ", ""], [], None]]),
        ("[{ a.b: date  at: [timestamp] }]", [[{"a": {"b": LATE}, "at": [LATE]}, None, {}], []]),
    ],
)
def test_values_read_back_the_same(watch, kind, values):
    live = watch(f"inputs {{ x: {kind} }} decide d by first {{ otherwise: x }}")
    given = [live.decide({"x": value}).value for value in values]
    for rows in (lines(), read_back(live.rules)):
        assert [live.rules.decide(row).value for row in rows] == given


@pytest.mark.parametrize("seed", range(15))
def test_generated_records_are_decided_the_same_from_their_lines(watch, seed):
    rules, records = generated(seed)
    untested = (d for d in rules._program.file.declarations if not isinstance(d, tree.Test))
    live, given = watch(print_file(tree.File(tuple(untested)))), []
    for record in records:
        with suppress(ruleforge.InputError, ruleforge.ConflictError):
            given.append(live.decide_all(record))
    assert [rules.decide_all(row) for row in (read_back(rules) if given else ())] == given


def test_the_commands_read_it_with_no_flag(cli, watch):
    live = watch()
    given = [live.decide({"time": hour, "hash": "b"}, "risk").value for hour in range(10)]
    given.append(live.decide_all(RECORD)["risk"].value)
    Path("b.rules").write_text(RULES.replace("> 5", "> 6"))
    Path("log.jsonl.1.gz").write_bytes(gzip.compress(Path("log.jsonl").read_bytes()))
    for log in ("log.jsonl", "log.jsonl.1.gz"):
        rows = json.loads(cli(f"run a.rules {log} --to json").out)
        assert [row["risk"] for row in rows] == given
        assert [row["adult"] for row in rows] == [None] * 10 + [True]
    assert "1 of 11 rows" in cli("diff a.rules b.rules log.jsonl").out
    assert cli("drift a.rules log.jsonl log.jsonl.1.gz --strict").status == 0
    unlabelled = cli("score a.rules log.jsonl --decision risk")
    assert (unlabelled.status, "--target" in unlabelled.err) == (1, True)
    agreed = cli("score b.rules log.jsonl --decision risk --target @outcomes.risk.value")
    assert "10 of 11" in agreed.out


def test_the_commands_read_a_log_of_carts(cli):
    live = ruleforge.watch("checkout.rules", interval=3600, log="log.jsonl")
    order = {"ordered": LATE, "country": "DE", "voucher": ""}
    carts = [[{"price": 9.99, "qty": qty, "serial": qty}] * qty for qty in range(5)]
    totals = [live.decide(order | {"items": cart}).value for cart in carts]
    rows = json.loads(cli("run checkout.rules log.jsonl --to json").out)
    assert [row["total"] for row in rows] == totals
    assert "0 of 5 rows" in cli("diff checkout.rules checkout.rules log.jsonl").out
    assert "items" in cli("drift checkout.rules log.jsonl log.jsonl --json").out


def test_an_input_cannot_take_a_key_of_the_line(watch):
    with pytest.raises(ruleforge.UsageError, match="keeps the name `@time`"):
        watch("decide d by first { otherwise: `@time` > 1 }")


@pytest.mark.parametrize("name", ["a.rules", "notes.txt", "rows.jsonl", "new.csv", "new.jsonl.gz"])
def test_a_file_of_another_kind_is_left_alone(watch, name):
    Path("notes.txt").write_text("notes\n")
    Path("rows.jsonl").write_text('{"time": 1}\n')
    with pytest.raises(ruleforge.UsageError, match=name):
        watch(log=name)
    assert sorted(os.listdir()) == ["a.rules", "notes.txt", "rows.jsonl"]


def test_a_log_that_cannot_be_opened_raises_at_the_start(watch):
    with pytest.raises(FileNotFoundError, match="absent"):
        watch(log="absent/log.jsonl")


def test_half_a_line_from_a_crash_does_not_spoil_the_next(watch):
    Path("log.jsonl").write_text('{"@time":"20')
    watch().decide_all(RECORD)
    old, new = Path("log.jsonl").read_text().splitlines()
    assert (old, json.loads(new)["time"]) == ('{"@time":"20', 7)


@posix
def test_it_is_private_and_survives_each_kind_of_rotation(watch):
    live, log = watch(), Path("log.jsonl")
    rotations = [lambda: None, lambda: log.rename("old"), log.unlink, lambda: os.truncate(log, 0)]
    for hour, rotate in enumerate(rotations):
        rotate()
        live.decide({"time": hour}, "risk")
        assert [line["time"] for line in lines()] == [hour]
        assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert len(lines("old")) == 1


FULL = """
import resource, ruleforge
live = ruleforge.watch("a.rules", log="log.jsonl")
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (600, most))
assert all(live.decide({"time": time}, "risk").value for time in range(5))
print(live.log.lost, bool(live.log.error))
resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
ruleforge.watch("a.rules", log="log.jsonl").decide({"time": 5}, "risk")
live.decide({"time": 6}, "risk")
print(live.log.lost, bool(live.log.error))
"""
WORKERS = """
import os, threading, ruleforge
live = ruleforge.watch("a.rules", log="log.jsonl", shadow="a.rules")
def work():
    for time in range(50):
        live.decide({"time": time, "hash": "x" * 5000}, "risk")
children = [os.fork(), os.fork()]
threads = [threading.Thread(target=work) for _ in range(3)]
for step in ("start", "join"):
    for thread in threads:
        getattr(thread, step)()
os.write(1, b"%d " % live.shadow.counts["risk"]["same"])
"""


def python(program):
    env = os.environ | {"PYTHONPATH": str(Path(ruleforge.__file__).parents[1])}
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True, timeout=60)


@posix
def test_a_full_disk_costs_whole_lines_and_no_answer(watch):
    rules, done = watch().rules, python(FULL)
    assert done.stdout == "3 True\n3 False\n"
    assert [("not being" in line) for line in done.stderr.splitlines()] == [True, False]
    assert list(ruleforge.read_table("log.jsonl", rules, decision="risk")["time"]) == [0, 1, 5, 6]


@posix
def test_a_pipe_that_nobody_reads_holds_up_no_answer(watch):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb"):
        live = watch(log="pipe")
        for _ in range(30):
            assert live.decide({"time": 9, "hash": "x" * 50_000}, "risk").value == "high"
    assert live.log.lost


@posix
def test_threads_and_forked_workers_mix_and_lose_nothing(watch):
    watch()
    assert python(WORKERS).stdout == "150 " * 4
    assert Counter(line["time"] for line in lines()) == dict.fromkeys(range(50), 12)

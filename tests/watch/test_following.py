import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ruleforge
from ruleforge._watch import follower
from ruleforge._watch.follower import read
from tests.serve.running import wait_for

NEVER = 3600
BROKEN = "decide d by first { rule r: if then }"


def gives(value, expect=None):
    return (
        f"decide d: 1 | 2 | 3 by first {{ rule r: if x > 0 then {value} }}\n"
        f'test "it holds" {{ given x = 1  expect d = {expect or value} }}\n'
    )


def value(handle):
    return handle.decide({"x": 1}).value


def poll(handle, times=2):
    """What the thread does, without the waiting."""
    for _ in range(times):
        handle._live._poll()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.rules").write_text(gives(1))
    return tmp_path / "a.rules"


@pytest.fixture
def handle(path):
    with ruleforge.watch(path, interval=NEVER) as watched:
        yield watched


def test_it_decides_in_every_way_that_a_ruleset_does(handle, path):
    rules, record = ruleforge.load(path), {"x": 1}
    assert (handle.rules, handle.content_hash, handle.error) == (rules, rules.content_hash, None)
    assert handle.decide(record, "d") == rules.decide(record)
    assert handle.decide_all(record) == rules.decide_all(record)
    for search in (True, False):
        ours, theirs = (r.explain(record, counterfactual=search) for r in (handle, rules))
        assert ours.to_dict() == theirs.to_dict()
    rows = [record, {"x": "bad"}]
    assert handle.apply(rows, errors="record").equals(rules.apply(rows, errors="record"))
    assert handle.probabilities([record]).equals(rules.probabilities([record]))


def test_the_thread_takes_a_change_and_a_snapshot_does_not(path):
    with ruleforge.watch(path, interval=0.002) as handle:
        before = handle.rules
        path.write_text(gives(2))
        wait_for(lambda: value(handle) == 2)
    assert not handle._live._thread.is_alive()
    assert (value(before), value(handle)) == (1, 2)
    assert handle.content_hash == ruleforge.load(path).content_hash != before.content_hash
    handle.close()


SPOILERS = {
    "[syntax]": lambda path: path.write_text(BROKEN),
    "d is 2 by r, expected 3": lambda path: path.write_text(gives(2, expect=3)),
    "No such file": Path.unlink,
    "not UTF-8": lambda path: path.write_bytes(b"\xff\xfe"),
    "holds no rules": lambda path: path.write_text(""),
}


@pytest.mark.parametrize("why", SPOILERS)
def test_a_bad_version_is_logged_once_and_the_last_good_one_stays(handle, path, caplog, why):
    caplog.set_level(logging.INFO, "ruleforge")
    SPOILERS[why](path)
    poll(handle, 5)
    if path.exists():
        path.write_bytes(path.read_bytes())
        poll(handle)
    (logged,) = caplog.records
    assert (logged.name, logged.levelname) == ("ruleforge", "ERROR")
    assert all(part in logged.message for part in (why, str(path), handle.content_hash))
    assert why in str(handle.error)
    assert value(handle) == 1
    path.write_text(gives(1))
    poll(handle)
    assert handle.error is None
    assert [record.levelname for record in caplog.records] == ["ERROR", "INFO"]


@pytest.mark.parametrize("why", SPOILERS)
def test_a_bad_file_at_the_start_raises(path, why):
    SPOILERS[why](path)
    with pytest.raises((ruleforge.RulesError, FileNotFoundError)) as raised:
        ruleforge.watch(path)
    assert why in str(raised.value)


BREAKING = {
    "the decision d is gone": "decide e by first { otherwise: 2 }",
    "x is newly required": "inputs { x (required): number }" + gives(2),
    "meant d, and would mean e": gives(2) + "decide e by first { otherwise: d }",
    "meant d, and would be ambiguous": gives(2) + "decide e by first { otherwise: 1 }",
    "cut short": gives(1).splitlines()[0],
}


@pytest.mark.parametrize("why", BREAKING)
def test_a_version_that_would_break_callers_is_taken_only_if_allowed(handle, path, caplog, why):
    before = handle.rules
    with ruleforge.watch(path, interval=NEVER, allow_breaking=True) as lenient:
        path.write_text(BREAKING[why])
        poll(handle, 4)
        poll(lenient)
    assert (lenient.rules, lenient.error) == (ruleforge.load(path), None)
    assert (handle.rules, handle.error.diagnostics[0].code) == (before, "breaking")
    (logged,) = caplog.records
    assert all(part in logged.message for part in (why, "allow_breaking=True"))


@pytest.mark.parametrize("suffix", [".rules", ".yaml"])
def test_a_file_that_is_cut_at_any_line_is_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    text = "decide d by first {\n rule a: if big then 1\n rule b: if x > 0 then 2\n}\n"
    text += "let big = x > 9\ninputs { x: number }\n" + 'test "t" { expect d = missing }\n'
    ruleforge.loads(text).save(path)
    lines = path.read_text().splitlines(keepends=True)
    with ruleforge.watch(path, interval=NEVER) as handle:
        before = handle.rules
        for count in range(len(lines)):
            path.write_text("".join(lines[:count]))
            poll(handle)
            assert handle.error
            assert handle.rules is before


def test_the_end_of_a_file_can_be_deleted_on_purpose(handle, path):
    first = gives(1).splitlines()[0]
    for text in (first + "\n# No tests.\n", first):
        path.write_text(text)
        poll(handle)
        assert (str(handle.rules), handle.error) == (text, None)


def raising(rules):
    if value(rules) == 2:
        raise LookupError("2 is not on offer")


@pytest.mark.parametrize(
    ("validate", "why"), [(raising, "not on offer"), (lambda r: value(r) != 2, "returned False")]
)
def test_the_callers_own_check_refuses_a_version(path, caplog, validate, why):
    with ruleforge.watch(path, interval=NEVER, validate=validate, allow_breaking=True) as handle:
        path.write_text(gives(2))
        poll(handle)
        assert value(handle) == 1
        assert why in str(handle.error)
        assert why in caplog.text
        with pytest.raises(type(handle.error), match=why):
            ruleforge.watch(path, validate=validate)
        path.write_text(gives(3))
        poll(handle)
        assert (value(handle), handle.error) == (3, None)


def test_the_size_limit_holds_for_later_versions(path):
    with ruleforge.watch(path, interval=NEVER, max_bytes=200) as handle:
        path.write_text(gives(2) + "#" * 200)
        poll(handle)
        assert (value(handle), handle.error.diagnostics[0].code) == (1, "too-large")


@pytest.mark.parametrize("interval", [0, -1, float("nan"), float("inf")])
def test_an_interval_is_a_time(path, interval):
    with pytest.raises(ruleforge.UsageError, match="interval"):
        ruleforge.watch(path, interval=interval)


def test_a_file_that_is_still_growing_is_not_taken(handle, path):
    with path.open("w") as file:
        for part in ("decide d by first { otherwise: 3 }\n", "# More is to come.\n", "let y = 1\n"):
            file.write(part)
            file.flush()
            poll(handle, 1)
            assert value(handle) == 1
    poll(handle, 1)
    assert value(handle) == 3


def test_a_write_that_starts_during_loading_is_not_taken(handle, path, monkeypatch):
    def overtaken(*arguments, **options):
        path.write_text(gives(3))
        return read(*arguments, **options)

    path.write_text(gives(2))
    monkeypatch.setattr(follower, "read", overtaken)
    poll(handle)
    assert value(handle) == 1


def test_a_version_is_taken_though_the_next_comes_before_it_is_ready(handle, path, monkeypatch):
    def slow(*arguments, **options):
        rules = read(*arguments, **options)
        path.write_text(gives(3))
        return rules

    path.write_bytes(gives(2).encode())
    monkeypatch.setattr(follower, "read", slow)
    poll(handle)
    assert value(handle) == 2


def test_a_rewrite_with_the_same_size_and_time_is_seen(handle, path):
    before = path.stat()
    path.write_text(gives(2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    poll(handle)
    assert (path.stat().st_size, value(handle)) == (before.st_size, 2)


def test_a_save_that_moves_the_old_file_away_first_logs_no_error(handle, path, caplog):
    path.rename(path.with_suffix(".bak"))
    poll(handle, 1)
    ruleforge.loads(gives(2)).save(path)
    poll(handle)
    assert (value(handle), caplog.records) == (2, [])


def test_a_swapped_link_is_followed(tmp_path):
    for number in (1, 2):
        (tmp_path / f"..v{number}").mkdir()
        (tmp_path / f"..v{number}" / "a.rules").write_text(gives(number))
    (tmp_path / "..data").symlink_to("..v1")
    (tmp_path / "a.rules").symlink_to("..data/a.rules")
    with ruleforge.watch(tmp_path / "a.rules", interval=NEVER) as handle:
        (tmp_path / "..next").symlink_to("..v2")
        (tmp_path / "..next").replace(tmp_path / "..data")
        poll(handle)
        assert value(handle) == 2


def test_a_relative_path_outlasts_a_change_of_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with ruleforge.watch(path.name, interval=NEVER) as handle:
        monkeypatch.chdir(path.parent.parent)
        path.write_text(gives(2))
        poll(handle)
        assert value(handle) == 2


@pytest.mark.parametrize("more", ["", "decide e by first { otherwise: d }"])
def test_no_caller_waits_for_compiling(path, monkeypatch, more):
    handle = ruleforge.watch(path, interval=NEVER, allow_breaking=True)
    path.write_text("decide d by first { otherwise: 2 }" + more)
    poll(handle)
    monkeypatch.delattr("ruleforge.ruleset.compile_decisions")
    assert handle.decide({}, "d").value == handle.decide_all({})["d"].value == 2
    assert handle.decide({}).value == 2


def test_a_dropped_handle_ends_its_thread(path):
    handles = [ruleforge.watch(path, interval=0.002)]
    path.write_text(gives(2))
    wait_for(lambda: value(handles[0]) == 2)
    thread = handles.pop()._live._thread
    thread.join(60)
    assert not thread.is_alive()


FORKING = """
import os, pathlib, sys, time, ruleforge
path = pathlib.Path(sys.argv[1])
handle = ruleforge.watch(path, interval=0.002)
if child := os.fork():
    os.waitpid(child, 0)
else:
    path.write_text(sys.argv[2])
for _ in range(5000):
    if handle.decide({"x": 1}).value == 1:
        time.sleep(0.002)
print(handle.decide({"x": 1}).value, {"numpy", "pandas", "fastapi", "typer"} & sys.modules.keys())
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_both_sides_of_a_fork_follow_the_file_and_exit_without_closing(path):
    command = [sys.executable, "-c", FORKING, path, gives(2)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    assert printed.stdout == "2 set()\n2 set()\n"

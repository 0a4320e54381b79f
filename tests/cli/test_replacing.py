"""A result replaces a file only where nothing is lost by it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ruleforge
from ruleforge.data.files import write_whole
from ruleforge.learners import registry
from tests.support import ROOT

LEARN = "learn penguins.csv --target species --method oner"
JRIP = "JRIP rules:\n=====\n\n(x >= 2) => y=a (5.0/0.0)\n => y=b (5.0/0.0)\n\nNumber of Rules : 2\n"


def refused(cli, line, says):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli(line)
    assert (result.status, result.out) == (2, "")
    assert says in result.err
    assert result.err.startswith("error: "), "the work began"
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def change(name, old, new):
    data = Path(name).read_bytes()
    assert old in data
    Path(name).write_bytes(data.replace(old, new))


@pytest.mark.parametrize("name", ["mine.rules", "mine.json", "mine.yaml", "mine"])
@pytest.mark.parametrize("command", [LEARN, "import jrip.txt"], ids=["learn", "import"])
def test_only_an_unedited_file_is_replaced(cli, command, name):
    Path("jrip.txt").write_text(JRIP)
    line = f"{command} -o {name}"
    assert cli(line).status == 0
    written = Path(name).read_bytes()
    Path(name).write_bytes(b"\xef\xbb\xbf" + written.replace(b"\n", b"\r\n").rstrip())
    assert [cli(step).status for step in (line, f"fmt {name}", line)] == [0, 0, 0]
    change(name, b"r1", b"mine")
    refused(cli, line, "has been edited since")
    assert cli(f"{line} --force").status == 0
    assert Path(name).read_bytes() == written


@pytest.mark.parametrize(
    ("name", "old", "new", "says"),
    [
        ("a.rules", b"# data:", b"# Ask before changing.\n# data:", "has been edited"),
        ("a.rules", b"inputs {", b"inputs {  # Measured in spring.", "has been edited"),
        ("a.rules", b"inputs {", b"inputs {{", "do not load"),
        ("a.rules", b"# Checksum", b"# ", "may hold rules written or edited by hand"),
        ("a.yaml", b"declarations:", b"# Mine.\ndeclarations:", "added by hand"),
    ],
)
def test_what_counts_as_an_edit(cli, name, old, new, says):
    cli(f"{LEARN} -o {name}")
    change(name, old, new)
    refused(cli, f"{LEARN} -o {name}", says)


def test_learned_rules_stay_replaceable_when_saved_or_converted(cli):
    ruleforge.learn(pd.read_csv("penguins.csv"), "species", "oner").save("a.json")
    Path("empty.rules").touch()
    assert cli("fmt a.json -o b.rules").status == 0
    for name in ("a.json", "b.rules", "empty.rules"):
        assert cli(f"{LEARN} --max-rules 1 -o {name}").status == 0
        assert len(ruleforge.load(name).to_frame()) == 1


def test_an_edit_saved_during_the_learning_is_kept(cli, monkeypatch):
    cli(f"{LEARN} -o a.rules")
    write = registry.write
    monkeypatch.setattr(registry, "write", lambda *a: change("a.rules", b"r1", b"me") or write(*a))
    assert cli(f"{LEARN} -o a.rules").status == 2
    assert "rule me" in Path("a.rules").read_text()


@pytest.mark.parametrize("command", ["fmt penguins.rules", "tune penguins.rules penguins.csv"])
def test_a_copy_is_replaced_but_not_other_rules(cli, command):
    Path("copy.rules").write_bytes(Path("penguins.rules").read_bytes())
    assert cli(f"{command} -o copy.rules").status == 0
    refused(cli, f"{command} -o loan.rules", "by hand")
    assert cli(f"{command} -o loan.rules --force").status == 0
    assert ruleforge.load("loan.rules").decisions == ("species",)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("export penguins.rules -o", "a.py"),
        ("export penguins.rules -o", "a.mjs"),
        ("export penguins.rules -o", "a.pmml"),
        ("export penguins.rules -o", "a.dmn"),
        ("export penguins.rules -o", "a.json"),
        ("export penguins.rules -o", "a.yaml"),
        ("export penguins.rules --table t -o", "a.sql"),
        ("export penguins.rules --table t --dialect sqlite -o", "a.sql"),
        ("report penguins.rules penguins.csv -o", "a.html"),
        ("test penguins.rules --junit", "a.xml"),
        ("compare penguins.csv --target species --method oner --folds 2 --plot", "a.svg"),
    ],
)
def test_an_earlier_result_is_replaced_but_no_other_file(cli, command, name):
    Path(name).write_text("Somebody's work.\n")
    refused(cli, f"{command} {name}", "--force")
    assert cli(f"{command} {name} --force").status == 0
    change("penguins.rules", b"42.3", b"42.4")
    assert cli(f"{command} {name}").status == 0


def test_an_export_that_was_edited_since_is_kept(cli):
    os.utime("penguins.rules", (0, 0))
    assert cli("export penguins.rules -o a.yaml").status == 0
    assert cli("export penguins.rules -o a.yaml").status == 0
    change("a.yaml", b"42.3", b"42.4")
    refused(cli, "export penguins.rules -o a.yaml", "by hand")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (f"{LEARN} -o test.csv --force", "named as a data file"),
        (f"{LEARN} -o new.CSV.gz", "named as a data file"),
        (f"{LEARN} -o rows.json", "something other than rules"),
        (f"{LEARN} -o rows.txt", "something other than rules"),
        ("learn t.names -o t.data --force", "an input too"),
        ("learn t.data -o t.names --force", "an input too"),
        ("learn t.names -o t.test --force", "named as a data file"),
        ("fmt penguins.rules -o test.csv", "named as a data file"),
        ("tune penguins.rules penguins.csv -o test.csv", "named as a data file"),
        ("export penguins.rules -o rows.json", "something other than rules"),
        ("export penguins.rules -o loan.json", "by hand"),
        ("report penguins.rules penguins.csv -o test.csv", "named as a data file"),
        ("run penguins.rules t.names --to csv -o t.data", "an input too"),
        ("run penguins.rules penguins.csv --to csv -o loan.rules", "named as a rule file"),
        ("run penguins.rules penguins.csv -o loan.json", "holds rules"),
        ("run penguins.rules penguins.csv -o loan.yaml", "holds rules"),
        ("run penguins.rules penguins.csv -o loan.txt", "holds rules"),
    ],
)
def test_data_and_rules_never_replace_each_other(cli, line, says):
    for name in ("test.csv", "rows.txt", "t.data", "t.test"):
        Path(name).write_text("1,a\n2,b\n")
    Path("t.names").write_text("a, b.\nx: continuous.\n")
    Path("rows.json").write_text('[{"x": 1}]')
    for name in ("loan.json", "loan.yaml", "loan.txt"):
        ruleforge.load("loan.rules").save(name)
    refused(cli, line, says)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "test,decide,inputs\n1,2,3\n"),
        ("a.csv", "note\ndeclarations: none\n"),
        ("a.json", '[\n{"declarations": 2, "ruleforge": 1}]'),
        ("a.jsonl", '{"declarations": 2}\n'),
    ],
)
def test_data_that_has_words_of_the_language_is_still_data(cli, name, text):
    Path(name).write_text(text)
    assert cli(f"run penguins.rules penguins.csv -o {name}").status == 0


@pytest.mark.parametrize("line", ["learn - --target species --force", "run penguins.rules -"])
def test_standard_input_is_an_input(cli, monkeypatch, line):
    with Path("penguins.csv").rename("rows").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        refused(cli, f"{line} -o rows", "an input too")


def test_the_owner_stays_for_a_user_who_cannot_give_a_file_away(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    path = tmp_path / "theirs.rules"
    path.write_text("a longer text")
    before, stat = path.stat(), Path.stat
    theirs = os.stat_result((*before[:4], before.st_uid + 1, *before[5:]))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "stat", lambda p, **k: theirs if p == path else stat(p, **k))
        patch.setattr(os, "chown", refuse)
        write_whole(path, b"new")
    assert (path.read_text(), path.stat().st_ino) == ("new", before.st_ino)
    assert list(tmp_path.iterdir()) == [path]


def test_the_owner_group_and_mode_stay(cli):
    path = Path("theirs.rules")
    path.write_text("decide d by first { otherwise: 1 }")
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups()))
    os.chown(path, *owner)
    path.chmod(0o640)
    assert "Reformatted" in cli("fmt theirs.rules").err
    after = path.stat()
    assert (after.st_uid, after.st_gid, after.st_mode & 0o777) == (*owner, 0o640)


@pytest.mark.parametrize(
    ("action", "status", "left"), [("SIG_DFL", 129, "old"), ("SIG_IGN", 0, "")]
)
def test_a_hang_up_leaves_no_draft_unless_nohup_ignores_it(tmp_path, action, status, left):
    program = f"""
import os, signal, sys
from pathlib import Path
from ruleforge.cli import main
from ruleforge.data.files import writing_whole

@main.app.command()
def slow(path: Path):
    with writing_whole(path):
        os.kill(os.getpid(), {signal.SIGHUP.value})

signal.signal(signal.SIGHUP, signal.{action})
main.main(["slow", sys.argv[1]])
"""
    path = tmp_path / "out.csv"
    path.write_text("old")
    done = subprocess.run([sys.executable, "-c", program, path], cwd=ROOT, check=False)
    assert (done.returncode, [*tmp_path.iterdir()], path.read_text()) == (status, [path], left)

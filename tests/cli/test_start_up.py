import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

PENGUINS = ROOT / "rulesets" / "penguins.csv"


def run(*arguments, folder=ROOT, env=None):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("command", ["--help", "learn --help", "check", "fmt"])
def test_commands_on_text_import_no_table_library(command, tmp_path):
    rules = tmp_path / "small.rules"
    rules.write_text("decide d by first { rule r: if x > 1 then 1  otherwise: 2 }")
    files = [] if "--help" in command else [rules]
    timings = run("-X", "importtime", "-m", "ruleforge", *command.split(), *files).stderr
    imported = {line.split("|")[-1].strip() for line in timings.splitlines()}
    assert "typer" in imported
    assert not {"numpy", "pandas", "numba", "pygls"} & imported


def test_scoring_a_small_file_loads_no_compiler():
    command = "-m", "ruleforge", "score", PENGUINS.with_suffix(".rules"), PENGUINS
    timings = run("-X", "importtime", *command).stderr
    imported = {line.split("|")[-1].strip() for line in timings.splitlines()}
    assert {"pandas", "numba"} & imported == {"pandas"}


def test_a_read_only_install_compiles_once_if_any_cache_can_be_written(tmp_path):
    for name in ("ruleforge", "grammar"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even root from writing there.
    for module in list(tmp_path.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    (tmp_path / "blocked").touch()

    def learn(home):
        env = {
            k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
        }
        command = "learn", PENGUINS, "--target", "species", "--method", "oner"
        return run("-m", "ruleforge", *command, folder=tmp_path, env=env | {"HOME": str(home)})

    nowhere, first, later = (learn(tmp_path / home) for home in ("blocked", "home", "home"))
    assert "set NUMBA_CACHE_DIR" in nowhere.stderr
    assert first.stderr.count("Compiling the learner") == 1
    assert "only once" in first.stderr
    assert "Compiling" not in later.stderr
    assert nowhere.stdout == first.stdout == later.stdout != ""

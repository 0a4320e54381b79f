import shutil
from dataclasses import dataclass

import pytest

from ruleforge.cli.main import main
from tests.support import ROOT


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds the example rulesets."""
    shutil.copytree(ROOT / "rulesets", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as stopped:
            main([*line.split(), *more])
        return Result(int(stopped.value.code or 0), *capsys.readouterr())

    return run

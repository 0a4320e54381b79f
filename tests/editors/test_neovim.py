import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT


def test_a_session_in_neovim_with_the_settings_that_we_ship(tmp_path):
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def neovim(*arguments):
        command, env = ["nvim", "--headless", "-n", *arguments], os.environ | homes | {"PATH": path}
        return subprocess.run(command, env=env, input="", capture_output=True, encoding="utf-8")

    if (
        not shutil.which("nvim")
        or neovim("--clean", "+exe has('nvim-0.11') ? 'q' : 'cq'").returncode
    ):
        pytest.skip("needs Neovim 0.11 or later")
    rules = shutil.copytree(ROOT / "rulesets", tmp_path / "rulesets") / "penguins.rules"
    script = Path(__file__).with_name("session.lua")
    result = neovim("-u", ROOT / "editors" / "neovim.lua", rules, "-l", script)
    assert result.returncode == 0, result.stderr
    seen = json.loads(result.stdout)
    assert seen["opened"][:2] == ["98.5% right (339 of 344)", "decides 69 rows, 2 wrongly"]
    assert seen["edited"][0] == "88.4% right (304 of 344), -10.17 points since saved"
    assert "iland" in seen["underlined"]
    assert '    if sex != "企鹅🐧" and island = "Dream" and bill_length_mm > 50' in seen["fixed"]

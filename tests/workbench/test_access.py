"""Who may reach the workbench, and which files it may touch."""

import json
import signal
import subprocess
import sys

import httpx
import pytest

from ruleforge.workbench.api import Api
from ruleforge.workbench.session import Session
from tests.workbench.running import RULES, TOKEN, serving, write_example

SECRET = "secret_of_the_neighbours"
SOCKET = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
SOCKET["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="


@pytest.fixture
def folder(tmp_path):
    """The workbench's folder, with links to the files beside it."""
    (inner := tmp_path / "inner").mkdir()
    write_example(inner)
    (tmp_path / "out.csv").write_text(f"{SECRET},class\n1,no\n")
    (tmp_path / "out.rules").write_text(f"let {SECRET} = 1\n")
    for name in ("out.csv", "out.rules"):
        (inner / f"link-{name}").symlink_to(tmp_path / name)
    (inner / "up").symlink_to(tmp_path)
    return inner


def act(api, action, **given):
    return api.answer(action, given | {"seen": api.answer("state", {})["seen"]})


def test_every_request_needs_the_token_and_a_local_origin(folder):
    with serving(Session(folder, "my.rules")) as address, httpx.Client(trust_env=False) as client:
        for wrong in ("", "guess/", f"{TOKEN}x/", f"{TOKEN[:-1]}/"):
            base = address.replace(f"{TOKEN}/", wrong)
            for path in ("", "main.js", "vue.js", "codemirror/index.js"):
                assert client.get(base + path).status_code == 403
            assert client.post(f"{base}api/state", json={}).status_code == 403
            assert client.get(base, headers=SOCKET).status_code == 403
        state = f"{address}api/state"
        for header in ({"Origin": "https://example.com"}, {"Host": "example.com"}):
            assert client.post(state, json={}, headers=header).status_code == 403
        assert client.post(state, json={}).json()["state"]["text"] == RULES
        assert client.post(f"{address}api/version_of", json={}).status_code == 404
        assert "default-src 'none'" in client.get(address).headers["Content-Security-Policy"]


@pytest.mark.parametrize("way", ["../out", "link-out", "up/out", "{parent}/out"])
def test_nothing_outside_the_folder_is_read_or_written(folder, way):
    api, stem = Api(Session(folder, "my.rules")), way.format(parent=folder.parent)
    answers = [
        act(api, "open_data", path=f"{stem}.csv"),
        act(api, "open_rules", path=f"{stem}.rules"),
        act(api, "save", name=f"{stem}.rules"),
    ]
    assert all(answer["error"] for answer in answers)
    answers.append(act(api, "type", text=RULES.replace("rows.csv", f"{stem}.csv")))
    assert "outside the folder" in answers[-1]["state"]["problem"]
    answers.append(act(api, "type", text=f'include "{stem}.rules"\n{RULES}'))
    assert not answers[-1]["state"]["is_sound"]
    answers += [api.answer(name, {}) for name in ("files", "findings", "changes")]
    assert SECRET not in json.dumps(answers)
    assert (folder.parent / "out.rules").read_text() == f"let {SECRET} = 1\n"


def test_a_file_or_draft_that_becomes_a_link_is_not_followed(folder):
    outside = folder.parent / "out.rules"
    (folder / ".my.rules.draft").symlink_to(outside)
    act(api := Api(Session(folder, "my.rules")), "type", text=f"{RULES}# Mine.\n")
    (folder / "my.rules").unlink()
    (folder / "my.rules").symlink_to(outside)
    api.answer("pulse", {})
    assert "outside the folder" in act(api, "save")["error"]
    assert outside.read_text() == f"let {SECRET} = 1\n"


def test_the_command_prints_an_address_on_loopback_and_ends_on_ctrl_c(folder):
    command = [sys.executable, "-m", "ruleforge", "workbench", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            files = httpx.post(f"{address}api/files", json={}, trust_env=False, timeout=60).json()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert "my.rules" in files["rules"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("../other.rules", "is outside the folder"),
        ("absent.csv", "there is no file absent.csv"),
        ("penguins.csv penguins.rules", "must end in .rules"),
        ("penguins.rules --sep ;", "need DATA"),
    ],
)
def test_bad_arguments_end_the_command(cli, arguments, message):
    result = cli(f"workbench --no-browser {arguments}")
    assert result.status != 0
    assert message in result.err

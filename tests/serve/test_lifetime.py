"""Starting, reloading under load, and stopping."""

import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path

import httpx
import pytest

import ruleforge
import ruleforge.serve
from ruleforge.serve import app, handlers
from ruleforge.serve.bodies import Limits
from ruleforge.serve.state import Version
from tests.serve.running import APPLICANT, serving, wait_for
from tests.support import ROOT

LOAN = ROOT / "rulesets" / "loan.rules"


def version(number):
    return (
        f"decide d by first {{ rule r{number}: if x > 0 then x + {number} with y = y{number} > 0 }}"
    )


def test_no_request_fails_while_the_file_is_rewritten_a_hundred_times(tmp_path):
    path, done = tmp_path / "live.rules", threading.Event()
    path.write_text(version(0))
    numbers = {ruleforge.loads(version(n)).content_hash: n for n in range(0, 101, 2)}
    seen = set()

    def load(route, body, outcomes):
        with closing(HTTPConnection(*server.address, timeout=60)) as connection:
            while not done.is_set():
                connection.request("POST", route, json.dumps(body).encode())
                reply = connection.getresponse()
                assert reply.status == 200
                answer = json.load(reply)
                number = numbers[answer["hash"]]
                found = {(outcome["value"], outcome["rule"]) for outcome in outcomes(answer)}
                assert found == {(1 + number, f"r{number}")}
                seen.add(number)

    with serving(path, "--interval", 0.004) as server, ThreadPoolExecutor(3) as pool:
        clients = [
            pool.submit(load, "/decide/d", {"x": 1}, lambda answer: [answer]),
            pool.submit(load, "/decide/d", [{"x": 1}] * 150, lambda answer: answer["results"]),
            pool.submit(load, "/explain", {"x": 1}, lambda answer: answer["decisions"].values()),
        ]
        faults = cycle(["}", 'test "fails" { expect d = 0 }', "let z = 1 + true"])
        try:
            for number in range(1, 101):
                if number % 2:
                    path.write_text(version(number) + next(faults))
                    wait_for(lambda: server.state("live")["error"])
                else:
                    path.write_text(version(number))
                    wait_for(lambda n=number: n in seen or any(c.done() for c in clients))
        finally:
            done.set()
        for client in clients:
            client.result()
        assert seen >= set(range(2, 101, 2))
        assert server.log.read_text().count("refused") >= 50
        metrics = server.client.get("/metrics").text
        assert metrics.count("ruleforge_rule_hits_total{") == metrics.count('rule="r100"') == 1
        described = server.client.get("/openapi.json").text
        assert '"y100"' in described
        assert '"y0"' not in described
        path.unlink()
        assert "No such file" in wait_for(lambda: server.state("live")["error"])
        assert 'ruleforge_ruleset_stale{ruleset="live"} 1' in server.client.get("/metrics").text


@pytest.mark.parametrize("flags", [[], ["--allow-breaking"]])
def test_a_version_that_would_break_callers_needs_a_flag(tmp_path, flags):
    path = tmp_path / "live.rules"
    path.write_text(version(0))
    with serving(path, "--interval", 0.004, *flags) as server:
        path.write_text(version(0) + "decide e by first { otherwise: 1 }")
        wait_for(lambda: server.state("live")["decisions"] == ["d", "e"])
        path.write_text(version(0).replace("decide d", "decide e"))
        if flags:
            wait_for(lambda: server.state("live")["decisions"] == ["e"])
        else:
            wait_for(lambda: "the decision d is gone" in (server.state("live")["error"] or ""))
            assert server.client.post("/decide/d", json={"x": 1}).json()["value"] == 1


def overtaken(route, bodies, started, release, by="/decide"):
    """Whether a request is answered while these, which came first, are being worked on."""

    async def race(transport):
        async with httpx.AsyncClient(transport=transport, base_url="http://here") as client:
            slow = [asyncio.create_task(client.post(route, json=body)) for body in bodies]
            while not started():
                await asyncio.sleep(0)
            quick = await client.post(by, json=APPLICANT)
            first = not any(task.done() for task in slow)
            release()
            return first and {r.status_code for r in (quick, *await asyncio.gather(*slow))} == {200}

    with ruleforge.watch(LOAN) as watched:
        built = app.build({"loan": watched}, Limits(), None, None)
        return asyncio.run(race(httpx.ASGITransport(built)))


@pytest.mark.parametrize(
    ("count", "by"), [(1, "/decide"), (4, "/explain"), (20, "/explain?counterfactual=false")]
)
def test_long_explanations_hold_up_no_other_request(monkeypatch, count, by):
    started, released = threading.Event(), threading.Event()

    def endless(_, record, *__):
        if not record:
            started.set()
            released.wait(10)
        return {}

    monkeypatch.setattr(Version, "explain", endless)
    assert overtaken("/explain", [{}] * count, started.is_set, released.set, by)


def test_a_long_batch_holds_up_no_decision(monkeypatch):
    decided, decide = [], Version.decide
    monkeypatch.setattr(handlers, "_TURN", -1)
    monkeypatch.setattr(Version, "decide", lambda *given: decided.append(1) or decide(*given))
    assert overtaken("/decide", [[APPLICANT] * 200], lambda: decided, lambda: None)


def test_a_token_guards_all_but_the_probe():
    with serving(LOAN, token="sésame\n") as server:
        client, right = server.client, {"Authorization": "bearer sésame".encode()}
        for given in (b"", b"Bearer", b"Bearer s", b"Bearer \xff", "Basic sésame".encode()):
            reply = client.post("/decide", json=APPLICANT, headers={"Authorization": given})
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        for path in ("/", "/rulesets", "/metrics", "/openapi.json", "/docs"):
            assert client.get(path).status_code == 401
            assert client.get(path, headers=right).status_code == 200
        assert client.post("/decide", json=APPLICANT, headers=right).status_code == 200
        assert client.get("/health").json() == {"status": "ok"}
        assert "loan" in client.get("/health", headers=right).json()["rulesets"]
        assert client.get("/openapi.json", headers=right).json()["security"] == [{"token": []}]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_a_request_finish_and_ends_quietly(number):
    body = json.dumps(APPLICANT).encode()
    head = (
        f"POST /decide HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode()
    )
    with serving(LOAN) as server:
        with socket.create_connection(server.address) as abandoned:
            abandoned.sendall(head)
        wait_for(lambda: 'status="499"' in server.client.get("/metrics").text)
        with socket.create_connection(server.address, 60) as connection:
            connection.sendall(head[:-2] + b"Expect: 100-continue\r\n\r\n")
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            server.process.send_signal(number)
            wait_for(lambda: not is_listening(server.address))
            connection.sendall(body)
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert server.process.wait(60) == 0
        assert len(server.log.read_text().splitlines()) == 1


STUCK = """
import os, sys, threading
from ruleforge._watch import follower
from ruleforge.cli.main import main
from ruleforge.serve import state; from ruleforge.web import server

def stuck(*_):
    os.write(2, b"stuck\\n")
    threading.Event().wait()

state.Version.explain = follower.Follower._poll = stuck
server._GRACE = 0.05
main(["serve", sys.argv[1], "--port", "0", "--interval", "0.01"])
"""


def test_a_signal_does_not_wait_for_an_explanation_or_a_reload(monkeypatch):
    monkeypatch.delenv("RULEFORGE_TOKEN", raising=False)
    command = [sys.executable, "-c", STUCK, LOAN]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            printed = process.stderr.readline() + process.stderr.readline()
            port = int(re.search(r"127\.0\.0\.1:(\d+)", printed)[1])
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("POST", "/explain", b"{}")
                assert process.stderr.readline() == "stuck\n"
                process.terminate()
                assert connection.getresponse().status == 503
            assert process.wait(60) == 0
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


@pytest.fixture
def refused(cli):
    """Runs `serve` on a port that this test holds, so that it can never start."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield lambda arguments: cli(f"serve {arguments} --port {taken.getsockname()[1]}")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("loan.rules", 1, "Address already in use; choose another --host or --port"),
        ("loan.rules other", 2, "loan.rules and other/loan.rules would both be served as loan"),
        ("absent.rules", 1, "absent.rules: No such file"),
        ("empty", 1, "empty holds no .rules file"),
        ("failing.rules", 1, "d is 1 by otherwise, expected 2"),
        ("loan.rules --interval 0", 2, "interval must be"),
    ],
)
def test_what_keeps_it_from_starting_is_named(refused, arguments, status, words):
    Path("empty").mkdir()
    Path("other").mkdir()
    Path("other/loan.rules").write_text(version(0))
    Path("failing.rules").write_text('decide d by first { otherwise: 1 } test "t" { expect d = 2 }')
    result = refused(arguments)
    assert result.status == status
    assert words in result.err


def test_an_empty_token_does_not_open_the_server(refused, monkeypatch):
    monkeypatch.setenv("RULEFORGE_TOKEN", "")
    assert "RULEFORGE_TOKEN is empty" in refused("loan.rules").err


def test_a_missing_extra_is_one_line(refused, monkeypatch):
    monkeypatch.delattr(ruleforge.serve, "app")
    monkeypatch.delitem(sys.modules, "ruleforge.serve.app")
    monkeypatch.setitem(sys.modules, "fastapi", None)
    (line,) = refused("loan.rules").err.splitlines()
    assert line.startswith("error: serve needs fastapi: pip install fastapi")

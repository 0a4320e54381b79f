"""Who may ask. Every server here is on loopback, and other hosts appear only in headers."""

import socket

import pytest

from ruleforge.serve import app
from ruleforge.web import server
from ruleforge.web.hosts import Hosts
from tests.serve.running import APPLICANT, serving
from tests.support import ROOT


@pytest.fixture(scope="module")
def client():
    allowed = "--allow-host", "Rules.example", "--allow-host", "https://app.example:8443"
    with serving(ROOT / "rulesets" / "loan.rules", *allowed) as running:
        yield running.client


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "other.example"),
        ("Host", "localhost.other.example:8000"),
        ("Host", "127.0.0.1.other.example"),
        ("Host", "other.example@localhost"),
        ("Host", "sub.rules.example"),
        ("Host", "192.0.2.1"),
        ("Host", "0.0.0.0:8000"),
        ("Host", ""),
        ("Origin", "https://other.example"),
        ("Origin", "http://localhost:80@other.example"),
        ("Origin", "null"),
    ],
)
def test_a_foreign_host_or_origin_is_refused_on_every_route(client, header, value):
    headers = {header: value}
    replies = [client.post(p, json=APPLICANT, headers=headers) for p in ("/decide", "/explain")]
    replies += [client.get(p, headers=headers) for p in ("/health", "/metrics", "/openapi.json")]
    for reply in replies:
        assert reply.status_code == 403
        assert reply.json() == {
            "error": f'the {header} "{value}" is not allowed; name it with --allow-host'
        }


@pytest.mark.parametrize(
    "host",
    ["localhost", "LOCALHOST.:1", "127.0.0.2:80", "[::1]:80", "rules.example", "app.example"],
)
def test_loopback_and_the_named_hosts_are_allowed(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.post("/explain", json=APPLICANT, headers=headers).status_code == 200


def test_beyond_loopback_a_probe_may_come_by_any_address():
    hosts = Hosts(frozenset(["rules.example"]), any_address=True)
    assert hosts.allows("Host", "192.0.2.1:8000")
    assert not hosts.allows("Origin", "http://192.0.2.1")
    assert not hosts.allows("Host", "other.example")


@pytest.fixture
def start(cli, monkeypatch):
    """Runs `serve` with a socket that never listens. Gives the result and the hosts allowed."""
    built = []

    def build(*arguments):
        built.append(arguments[-1])
        raise OSError("it would have served")

    monkeypatch.delenv("RULEFORGE_TOKEN", raising=False)
    monkeypatch.setattr(server, "listen", lambda _: socket.socket())
    monkeypatch.setattr(app, "build", build)
    return lambda flags: (cli(f"serve loan.rules {flags}"), built)


@pytest.mark.parametrize("host", ["0.0.0.0", "0", "::", "192.0.2.1", "::  --allow-host a.example"])
def test_serving_beyond_loopback_without_a_token_is_refused(start, host):
    result, built = start(f"--host {host}")
    assert (result.status, built) == (2, [])
    assert "set RULEFORGE_TOKEN, or pass --allow-anonymous" in result.err


def test_a_token_or_the_flag_allows_it(start, monkeypatch):
    start("--host 0.0.0.0 --allow-anonymous")
    monkeypatch.setenv("RULEFORGE_TOKEN", "secret")
    start("--host 0.0.0.0")
    _, built = start("--host :: --allow-host a.example")
    assert built == [None, None, Hosts(frozenset(["a.example"]), any_address=True)]


@pytest.mark.parametrize("flags", ["", "--host ::1", "--host localhost", "--allow-anonymous"])
def test_on_loopback_the_hosts_are_always_checked(start, flags):
    _, (hosts,) = start(flags)
    assert not hosts.allows("Host", "192.0.2.1")


@pytest.mark.parametrize("value", ["*", "a.example,b.example"])
def test_an_allowed_host_is_one_name(start, value):
    result, built = start(f"--allow-host {value}")
    assert (result.status, built) == (2, [])
    assert "--allow-host takes one name" in result.err

"""Starts `ruleforge serve` as a user would, on a free port of the loopback address."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

_ANNOUNCED = re.compile(r"^Serving .* at (http://127\.0\.0\.1:\d+)\n", re.MULTILINE)
APPLICANT = {
    "applicant": {"age": 30},
    "income": 3000,
    "repayments": 1000,
    "credit_score": 600,
    "purpose": "car",
    "applied": "2026-03-02",
}


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    client: httpx.Client
    log: Path

    @property
    def address(self):
        return self.client.base_url.host, self.client.base_url.port

    def state(self, name):
        return self.client.get("/health").json()["rulesets"][name]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


@contextmanager
def serving(*arguments, token=None):
    command = [sys.executable, "-m", "ruleforge", "serve", "--port", "0", *map(str, arguments)]
    env = {name: value for name, value in os.environ.items() if name != "RULEFORGE_TOKEN"}
    env |= {"RULEFORGE_TOKEN": token} if token else {}
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as errors:
        process = subprocess.Popen(command, stderr=errors, env=env)
        try:
            wait_for(lambda: process.poll() is not None or _ANNOUNCED.search(log.read_text()))
            url = _ANNOUNCED.search(log.read_text())
            assert url, log.read_text()
            with httpx.Client(base_url=url[1], timeout=60, trust_env=False) as client:
                yield Server(process, client, log)
        finally:
            process.terminate()
            process.wait()
        assert "Traceback" not in log.read_text()

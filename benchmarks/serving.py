"""`ruleforge serve` beside an empty FastAPI route, and with its file rewritten under load.

It needs Linux, wrk and the extra `serve`. The servers share one core, and wrk has another.
"""

import gc
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from http.client import HTTPConnection
from importlib.metadata import version
from pathlib import Path
from signal import SIGINT
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from fastapi import FastAPI
from suite import markdown

import ruleforge
import rulesets
from ruleforge.web import server

ROUNDS, CONNECTIONS, REWRITES = 21, 16, 100
EMPTY = "Empty FastAPI route"
POST = 'wrk.method, wrk.body = "POST", [==[{}]==]\n'
# Only the checked run tallies the replies, since that slows wrk.
TALLY = """
replies, threads = {}, {}
function setup(thread) table.insert(threads, thread) end
function response(_, _, body) replies[body] = (replies[body] or 0) + 1 end
"""
DONE = """
function done(run, latency)
  local e = run.errors
  print("figures", run.requests / run.duration * 1e6, latency:percentile(99) / 1000,
    e.connect + e.read + e.write + e.status + e.timeout)
  for body, count in pairs(threads and threads[1]:get("replies") or {}) do
    print("reply", count, body)
  end
end
"""


class Run(NamedTuple):
    rate: float
    p99: float
    failed: float
    replies: Counter[str]


def on_core(place: int, *command: object) -> list[str]:
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[place]), *map(str, command)]


def serve_empty() -> None:
    """With the socket, uvicorn's settings and the collector's that `ruleforge serve` has."""
    app = FastAPI()

    @app.get("/")
    async def empty():
        return {}

    gc.set_threshold(200_000)
    listener = server.listen(("127.0.0.1", 0))
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr)
    server.prepare(app).run([listener])


@contextmanager
def started(*arguments: object) -> Iterator[str]:
    """Gives the server's URL."""
    with (
        TemporaryDirectory() as folder,
        (log := Path(folder, "log")).open("w") as errors,
        subprocess.Popen(on_core(0, sys.executable, *arguments), stderr=errors) as process,
    ):
        try:
            while not (url := re.search(r"(http://\S+)\n", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield url[1]
        finally:
            process.terminate()


def serving(path: Path, *flags: object) -> AbstractContextManager[str]:
    return started("-m", "ruleforge", "serve", path, "--port", 0, *flags)


@contextmanager
def loading(
    url: str, body: Any, seconds: int, connections: int = CONNECTIONS, more: str = ""
) -> Iterator[subprocess.Popen[str]]:
    with TemporaryDirectory() as folder:
        script = Path(folder, "load.lua")
        script.write_text(POST.format(json.dumps(body)) * (body is not None) + more + DONE)
        command = on_core(1, "wrk", "-t1", f"-c{connections}", f"-d{seconds}", "-s", script, url)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            try:
                yield wrk
            finally:
                wrk.terminate()


def result(wrk: subprocess.Popen[str]) -> Run:
    lines = [line.split("\t") for line in wrk.communicate()[0].splitlines()]
    (figures,) = (map(float, line[1:]) for line in lines if line[0] == "figures")
    replies = Counter({line[2]: int(line[1]) for line in lines if line[0] == "reply"})
    return Run(*figures, replies)


def measure(url: str, body: Any, seconds: int = 1) -> Run:
    with loading(url, body, seconds) as wrk:
        run = result(wrk)
    assert not run.failed, url
    return run


def rates(folder: Path, records: list[dict[str, Any]]) -> str:
    with ExitStack() as stack:
        cases = {EMPTY: (stack.enter_context(started(__file__, "empty")), None)}
        for count in (10, 1000):
            path = folder / f"{count}.rules"
            path.write_text(rulesets.text(rulesets.first_match(count)))
            url = stack.enter_context(serving(path))
            cases[f"`/decide`, {count:,} rules"] = f"{url}/decide", records[0]
        for case in cases.values():
            measure(*case)
        rounds = [{name: measure(*case) for name, case in cases.items()} for _ in range(ROUNDS)]
        rows = [
            [
                name,
                f"{median(runs[name].rate for runs in rounds):,.0f}",
                f"{median(runs[name].p99 for runs in rounds):.1f}",
                f"{median(runs[name].rate / runs[EMPTY].rate for runs in rounds):.0%}",
            ]
            for name in cases
        ]
        slow = {"`/explain`": ("explain", records[0]), "batches of 1,000": ("decide", records)}
        for name, (route, body) in slow.items():
            with loading(f"{url}/{route}", body, 60, connections=1):
                run = measure(f"{url}/decide", records[0], seconds=4)
            rows.append([f"The same, beside {name}", f"{run.rate:,.0f}", f"{run.p99:.1f}", ""])
    return markdown(["Route", "Requests a second", "p99, ms", "Of the empty route"], rows)


def is_stale(url: str) -> bool:
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request("GET", "/health")
        return bool(json.load(connection.getresponse())["rulesets"]["live"]["error"])


def rewrites(folder: Path, record: dict[str, Any]) -> str:
    """Each good version gives another confidence, so that a reply fits only one of them."""
    base = rulesets.text(rulesets.first_match(100), attributes=True)
    texts = [
        re.sub(r"(?<=confidence )[\d.]+", str(n / 1000), base).replace(
            "otherwise:", f"otherwise (confidence {n / 1000}):"
        )
        for n in range(REWRITES + 1)
    ]
    texts[1::4] = [text[: len(text) // 2] for text in texts[1::4]]
    texts[3::4] = [text + 'test "fails" { expect d = "z" by r0 }' for text in texts[3::4]]
    path = folder / "live.rules"
    path.write_text(texts[0])
    with (
        serving(path, "--interval", 0.02) as url,
        loading(f"{url}/decide/d", record, 600, more=TALLY) as wrk,
    ):
        for number, text in enumerate(texts[1:], 1):
            time.sleep(0.05)
            path.write_text(text)
            while is_stale(url) != number % 2:
                time.sleep(0.02)
        time.sleep(0.2)
        wrk.send_signal(SIGINT)
        run = result(wrk)
    right = [
        {"ruleset": "live", "hash": rules.content_hash, **rules.decide(record).to_dict()}
        for rules in map(ruleforge.loads, texts[::2])
    ]
    wrong = sum(count for body, count in run.replies.items() if json.loads(body) not in right)
    counts = REWRITES, len(run.replies), run.replies.total(), run.failed, wrong, run.rate
    headings = [
        "Rewrites",
        "Good versions seen",
        "Requests",
        "Failed",
        "Wrong",
        "Requests a second",
    ]
    return markdown([*headings, "p99, ms"], [[*(f"{n:,.0f}" for n in counts), f"{run.p99:.1f}"]])


def main() -> None:
    if not shutil.which("wrk") or len(os.sched_getaffinity(0)) < 2:
        sys.exit("this needs two cores and wrk: apt-get install wrk")
    records = rulesets.frame(1000).to_dict("records")
    print(", ".join(f"{name} {version(name)}" for name in ("fastapi", "uvicorn")), end="\n\n")
    with TemporaryDirectory() as folder:
        print(rates(Path(folder), records), end="\n\n")
        print(rewrites(Path(folder), records[0]))


if __name__ == "__main__":
    if sys.argv[1:] == ["empty"]:
        serve_empty()
    else:
        main()

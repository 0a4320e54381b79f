"""Opens a page in headless Chromium and asks it questions, over the DevTools pipe."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
needs_chromium = pytest.mark.skipif(
    not CHROMIUM or os.name != "posix", reason="needs Chromium on the PATH"
)

FLAGS = ["--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe"]
FLAGS += [
    f"--disable-{part}" for part in ("quic", "background-networking", "component-update", "sync")
]


@contextmanager
def page(path):
    """Gives a function that sends a command to the loaded page, and the list of events so far."""
    flags = [
        *FLAGS,
        f"--user-data-dir={path.parent / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    # Chromium reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
        events, numbers, target = [], count(1), {}

        def receive():
            data = bytearray()
            while (byte := browser.stdout.read(1)) not in (b"\0", b""):
                data += byte
            events.append(json.loads(data))
            return events[-1]

        def send(method, **params):
            message = {"id": next(numbers), "method": method, "params": params, **target}
            browser.stdin.write(json.dumps(message).encode() + b"\0")
            browser.stdin.flush()
            return next(m for m in iter(receive, None) if m.get("id") == message["id"])["result"]

        try:
            tab = send("Target.createTarget", url="about:blank")
            target |= send("Target.attachToTarget", flatten=True, **tab)
            for domain in ("Network", "Log", "Page"):
                send(f"{domain}.enable")
            events.clear()
            send("Page.navigate", url=path.as_uri())
            while not any(event.get("method") == "Page.loadEventFired" for event in events):
                receive()
            yield send, events
        finally:
            browser.terminate()

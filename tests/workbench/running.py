"""A workbench on a thread, and the files that the tests give it."""

import threading
from contextlib import contextmanager

import uvicorn

from ruleforge.web.server import listen
from ruleforge.workbench.app import build
from tests.support import noisy

TOKEN = "the-token"
RULES = """\
# data: rows.csv
decide class: "no" | "yes" by first {
  # The main cause.
  rule high: if a > 8 and b > 4 then "yes"  # It may be too strict.
  rule low: if kind in ["p", "q"] and c < 2 then "yes"
  rule odd: if c > 9 then "yes"
  otherwise: "no"
}
"""


def write_example(folder):
    noisy(noise=0.02).to_csv(folder / "rows.csv", index=False)
    (folder / "my.rules").write_text(RULES)
    return folder / "my.rules"


@contextmanager
def serving(session):
    """Gives the address of the page."""
    config = uvicorn.Config(build(session, TOKEN), lifespan="off", log_config=None, ws="none")
    server = uvicorn.Server(config)
    with listen(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{TOKEN}/"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()

"""How long after an edit the workbench's figures are drawn, timed inside Chromium."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import which

import numpy as np
from playwright.sync_api import Page, sync_playwright
from suite import against_target, markdown, print_results

import ruleforge
from rulesets import RESULTS, first_match, frame, text

# By rows, the most milliseconds from an edit to its figures, as a median.
TARGETS = {100_000: 300, 1_000_000: 1000}
EDITS = ("Type", "Move a threshold", "Delete a rule")
# Notes the time from the next key or click to the frame after the element's text has changed.
STOPWATCH = """selector => {
  const read = () => document.querySelector(selector)?.textContent;
  const before = read();
  let start;
  for (const name of ["keydown", "pointerdown"])
    addEventListener(name, (event) => (start ??= event.timeStamp), { once: true, capture: true });
  window.elapsed = new Promise((resolve, reject) => {
    setTimeout(reject, 60_000, `${selector} did not change`);
    new MutationObserver((_, observer) => {
      if (!read() || read() === before) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    }).observe(document.body, { subtree: true, childList: true, characterData: true });
  });
}"""


@contextmanager
def workbench(rules: int, rows: int) -> Iterator[str]:
    """Gives the address of a workbench on random rules, which get about 93% of the rows right."""
    saved, table = text(first_match(rules), attributes=True), frame(rows)
    noise = np.random.default_rng(1).choice([*RESULTS], rows)
    table["d"] = ruleforge.loads(saved).apply(table)["d"].where(table.index % 10 > 0, noise)
    command = [sys.executable, "-m", "ruleforge", "workbench", "--no-browser", "a.rules", "a.csv"]
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "a.csv"), index=False)
        Path(folder, "a.rules").write_text(saved)
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()


def measure(page: Page, address: str, count: int) -> tuple[float, dict[str, list[float]]]:
    """Return the seconds to the first figures, and the milliseconds of each action."""
    start, times = time.perf_counter(), dict[str, list[float]]()
    page.goto(address)
    page.locator(".cards").wait_for()
    opening = time.perf_counter() - start

    def timed(title: str, action: Callable[[], None], selector: str = ".cards") -> None:
        page.evaluate(STOPWATCH, selector)
        action()
        times.setdefault(title, []).append(page.evaluate("elapsed"))

    def undo() -> None:
        page.get_by_role("button", name="Undo").click()
        page.get_by_text("No row changes").wait_for()

    # Each gives a text that has not been scored before. A rule that gives "x" may change no row.
    rules = page.locator(".rule").filter(has_not_text='→ "x"')
    for rule in rules.all()[:count]:
        timed("Show a distribution", rule.locator(".chip").first.click, ".threshold .legend")
        timed(EDITS[1], page.get_by_label("Move the threshold").click)
        undo()
        page.get_by_role("button", name="Close").click()
        page.get_by_role("textbox", name="Rules text").focus()  # The cursor is at the threshold.
        timed(EDITS[0], lambda: page.keyboard.press("-"))
        undo()
        timed(EDITS[2], rule.get_by_role("button", name="Delete").click)
        undo()
    page.get_by_role("tab", name="Look").click()
    page.locator(".listing tbody").wait_for()
    for rule in page.locator(".picks button").all()[:count]:
        timed("Open a rule's rows", rule.click, ".listing tbody")
    return opening, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=50)
    parser.add_argument("--rows", type=int, nargs="+", default=[*TARGETS])
    parser.add_argument("--edits", type=int, default=15)
    given, lines, targets = parser.parse_args(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=which("chromium"))
        for rows in given.rows:
            with workbench(given.rules, rows) as address, browser.new_page() as page:
                page.set_default_timeout(300_000)
                opening, times = measure(page, address, given.edits)
            cells = [f"{statistics.median(ms):.0f} ({max(ms):.0f})" for ms in times.values()]
            lines.append([f"{rows:,}", f"{opening:.1f} s", *cells])
            for edit in EDITS if rows in TARGETS else ():
                median = statistics.median(times[edit])
                targets.append(against_target(f"{edit}, {rows:,} rows, ms", median, TARGETS[rows]))
    print_results([markdown(["Rows", "Open", *times], lines)], targets)


if __name__ == "__main__":
    main()

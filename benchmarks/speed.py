"""Times ruleforge and its peers in one run, and writes the chart and the manual's timed tables.

Those are in docs/speed.md and docs/benchmarks.md. It also prints whether each target is met.
"""

import argparse
import os
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import analysis
import carts
import chart
import files
import first_run
import learning
import peers
import records
import size
import tables
from learning import FEW, MANY, speed_up
from suite import DATA, print_results

DOCS = Path(__file__).resolve().parents[1] / "docs"
PACKAGES = (
    "numba",
    "pandas",
    "pyarrow",
    "datalogic-py",
    "zen-engine",
    "rule-engine",
    "duckdb",
    "polars",
)


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0]
    cores, python = len(os.sched_getaffinity(0)), platform.python_version()
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    hardware = f"{processor or platform.machine()}, {cores} cores"
    return f"Hardware: {hardware}. Software: Python {python},\n{versions}."


def headlines(figures: dict[str, float]) -> dict[str, float]:
    bars = {}
    for rules in (10, 1000):
        ours, theirs = (figures[f"decide/{rules}/{n}"] for n in ("ruleforge", "datalogic-py"))
        bars[f"One record, {rules:,} rules, than datalogic-py"] = theirs / ours
    for rules in (100, 1000):
        theirs, peer = min((figures[f"apply/{rules}/{peer}"], peer) for peer in tables.PEERS)
        ours = figures[f"apply/{rules}/ruleforge"]
        bars[f"A million rows, {rules:,} rules, than {peer}"] = theirs / ours
    for learner, rows in (("tree", FEW), ("c50", MANY), ("forge", MANY), ("ripper", FEW)):
        title = f"{learner} learning from {rows:,} rows, than {learning.LEARNERS[learner][1]}"
        bars[title] = speed_up(figures, learner, rows)
    return bars


def filled(page: str, parts: dict[str, str]) -> str:
    """Each part replaces what stands between the comments `<!-- NAME -->` and `<!-- end -->`."""
    for name, part in parts.items():
        before, start, rest = page.partition(f"<!-- {name} -->\n")
        page = f"{before}{start}{part}\n{rest[rest.index('<!-- end -->') :]}"
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the sets and make_planted.py")
    data = parser.parse_args().data
    needed = {path: Path(path).is_file() for path in (data / "peers.csv", peers.WEKA)}
    needed |= {program: shutil.which(program) for program in ("java", "Rscript")}
    if absent := [str(name) for name, found in needed.items() if not found]:
        parser.error(f"cannot find {', '.join(absent)}; docs/speed.md says how to set up")
    figures = first_run.measure() | records.measure() | tables.measure() | learning.measure(data)
    figures |= carts.measure() | files.measure()
    parts, targets = {"machine": machine()}, []
    for module in (records, tables, carts, files, learning, first_run):
        parts |= module.tables(figures)
        targets += module.targets(figures)
    others = {"analysis": analysis.table(), "size": size.table()}
    print_results((parts | others).values(), targets)
    for page, own in ((DOCS / "speed.md", parts), (DOCS / "benchmarks.md", others)):
        page.write_text(filled(page.read_text("utf-8"), own), "utf-8")
    (DOCS / "speed.svg").write_text(chart.draw(headlines(figures)), "utf-8")


if __name__ == "__main__":
    main()

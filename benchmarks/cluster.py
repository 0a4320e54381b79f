"""Learns the 8 planted rules from a table too large for the driver, on each engine.

Each engine runs in a process of its own. It needs Linux, Java, and 3 GB of disk at full size.
"""

import argparse
import os
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from suite import DATA, against_target, markdown, print_results

import ruleforge
from ruleforge.cli.main import main as command

ENGINES = {
    "spark": "Spark, local[2]",
    "dask": "Dask, two workers",
    "polars": "Lazy polars",
    "file": "`ruleforge learn` on CSV",
}
PART_ROWS, FRESH, RULES, MOST_GB = 500_000, 200_000, 8, 2
# The share of fresh rows on which the learned rules must give what the planted ones give.
AGREEMENT = 0.999


def write(planted: dict[str, Any], rows: int, folder: Path) -> None:
    """Write the same rows as Parquet files and as one CSV file."""
    (folder / "parts").mkdir()
    with (folder / "rows.csv").open("wb") as text:
        for number, start in enumerate(range(0, rows, PART_ROWS)):
            part = pa.table(planted["make_planted"](min(PART_ROWS, rows - start), number + 1))
            pyarrow.parquet.write_table(part, folder / "parts" / f"{number:04}.parquet")
            options = pyarrow.csv.WriteOptions(include_header=not number, quoting_style="none")
            pyarrow.csv.write_csv(part, text, options)


@contextmanager
def frame_in(engine: str, parts: Path) -> Iterator[Any]:
    if engine == "spark":
        from pyspark.sql import SparkSession

        os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
        settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
            yield spark.read.parquet(str(parts))
    elif engine == "dask":
        import dask.dataframe as dd
        from distributed import Client, LocalCluster

        settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
        with LocalCluster(**settings, dashboard_address=None) as cluster, Client(cluster):
            yield dd.read_parquet(parts)
    else:
        import polars as pl

        yield pl.scan_parquet(parts)


def learn(engine: str, folder: Path) -> None:
    """Save the rules, and print this process's peak memory in bytes."""
    output = folder / f"{engine}.rules"
    if engine == "file":
        with suppress(SystemExit):
            command(["learn", str(folder / "rows.csv"), "--target", "class", "-o", str(output)])
    else:
        with frame_in(engine, folder / "parts") as frame:
            ruleforge.learn(frame).save(output)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(int(peak) * 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=["spark", "dask", "file"])
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of make_planted.py")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        learn(given.engines[0], given.child)
        return
    planted = runpy.run_path(str(given.data / "make_planted.py"))
    fresh, lines, targets = planted["make_planted"](FRESH, 0), [], []
    concept = fresh.eval(" or ".join(f"({rule})" for rule in planted["RULES"]))
    ruleforge.learn(fresh[:1000])  # So that no child has to compile the learner.
    with tempfile.TemporaryDirectory() as folder:
        write(planted, given.rows, Path(folder))
        for engine in given.engines:
            child = [sys.executable, __file__, "--child", folder, "--engines", engine]
            done = subprocess.run(child, stdout=subprocess.PIPE, text=True, check=True)
            peak = float(done.stdout.split()[-1])
            rules = ruleforge.load(Path(folder, f"{engine}.rules"))
            covered = sum(map(int, re.findall(r"covers (\d+)", str(rules))))
            if covered != given.rows:
                raise AssertionError(f"on {engine}, the counts add up to {covered:,} rows")
            count, tests = len(rules.to_frame()), rules.to_frame()["tests"].sum()
            agreement = ((rules.apply(fresh)["class"] == "yes") == concept).mean()
            figures = count, tests, f"{agreement:.2%}", f"{peak / 1e9:.2f}"
            lines.append([ENGINES[engine], *map(str, figures)])
            targets += [
                against_target(f"{engine}, rules more or fewer than 8", abs(count - RULES), 0),
                against_target(f"{engine}, % agreement", 100 * agreement, 100 * AGREEMENT, True),
                against_target(f"{engine}, driver's peak GB", peak / 1e9, MOST_GB),
            ]
    headings = ["Engine", "Rules", "Tests", "Agreement", "Driver's peak GB"]
    print_results([markdown(headings, lines)], targets)


if __name__ == "__main__":
    main()

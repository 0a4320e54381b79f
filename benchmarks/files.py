"""`run` and `score` from file to file beside DuckDB, as whole processes, and their peak memory.

DuckDB reads the same file, adds the same three columns and writes the same format. Each time is
the least of a few turns, which the contenders take in turn.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

ROWS, TURNS = 2_000_000, 3
# By format: its title, and the most that our time may be of DuckDB's.
FORMATS = {"csv": ("CSV", 1.0), "jsonl": ("JSON Lines", 1.5), "parquet": ("Parquet", 1.5)}
# The files with long cells have a twentieth of the rows, each with a cell of this length.
LONG = 10_000
_READ = """
import sys, time, pandas, ruleforge.data.open_table, ruleforge.data.training
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
READERS = {
    "ruleforge": _READ.format("ruleforge.read_table(sys.argv[1], target='d')"),
    "pandas": _READ.format("pandas.read_csv(sys.argv[1])"),
}


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def process(*arguments: object) -> Usage:
    """Run Python in a process of its own, and return its time and its peak memory."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        if status:
            sys.exit(errors.read().decode())
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Usage(time.perf_counter() - start, kilobytes / 1024)


def write_files(folder: Path, rows: int) -> str:
    """Write the rules and the tables. Returns the query that adds the outcome to `{}`."""
    import duckdb

    import ruleforge
    import rulesets

    rules, frame = rulesets.first_match(100), rulesets.frame(rows)
    (folder / "a.rules").write_text(rulesets.text(rules))
    frame["label"] = ruleforge.load(folder / "a.rules").apply(frame)["d"]
    connection = duckdb.connect()
    connection.register("frame", frame)
    long = f"*, repeat(md5(n0::text || n1), {LONG // 32}) AS note"
    for name, columns, count in (("short", "*", rows), ("long", long, rows // 20)):
        for size, limit in (("many", count), ("few", count // 10)):
            for kind in FORMATS:
                query = f"SELECT {columns} FROM (FROM frame LIMIT {limit})"
                connection.sql(f"COPY ({query}) TO '{folder}/{name}-{size}.{kind}'")
    query = f"SELECT * RENAME (label AS d) FROM frame LIMIT {rows // 2}"
    connection.sql(f"COPY ({query}) TO '{folder}/learn.csv'")
    tests = (" AND ".join(test.spelled(quote="'") for test in rule.tests) for rule in rules)
    cases = " ".join(f"WHEN {test} THEN {n}" for n, test in enumerate(tests, 1))
    results = [*(rule.result for rule in rules), rulesets.DEFAULT]
    names = [*(f"r{n}" for n in range(len(rules))), "otherwise"]
    return (
        f"SELECT * EXCLUDE (n), {results}[n] AS d, {names}[n] AS d_rule, 1.0::DOUBLE"
        f" AS d_confidence FROM (SELECT *, CASE {cases} ELSE {len(results)} END AS n FROM '{{}}')"
    )


def check_alike(ours: Path, theirs: Path) -> None:
    import duckdb

    cells = "SELECT count(*), sum(hash(COLUMNS(* EXCLUDE (d_confidence)))) FROM '{}'"
    if len({duckdb.sql(cells.format(path)).fetchall()[0] for path in (ours, theirs)}) > 1:
        raise AssertionError(f"{ours.name} differs from DuckDB's")


def measure_in(folder: Path, rows: int, turns: int) -> dict[str, float]:
    figures: dict[str, float] = {}

    def keep(key: str, figure: float, best=min) -> None:
        figures[key] = best(figures.get(key, figure), figure)

    def command(name: str, data: str, kind: str) -> None:
        more = ["-o", folder / f"ours.{kind}"] if name == "run" else ["--target", "label"]
        used = process(
            "-m", "ruleforge", name, folder / "a.rules", folder / f"{data}.{kind}", *more
        )
        keep(f"files/{kind}/{data}/{name}", used.seconds)
        keep(f"files/{kind}/{data}/{name}/memory", used.megabytes, max)

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        query = pool.submit(write_files, folder, rows).result()
        for kind in FORMATS:
            for data in ("short-few", "long-few", "long-many"):
                command("run", data, kind)
                command("score", data, kind)
            ours, theirs = folder / f"ours.{kind}", folder / f"theirs.{kind}"
            copy = f"COPY ({query.format(folder / f'short-many.{kind}')}) TO '{theirs}'"
            for _ in range(turns):
                for output in (ours, theirs):  # Or the time to free their pages would count.
                    output.unlink(missing_ok=True)
                command("run", "short-many", kind)
                command("score", "short-many", kind)
                used = process("-c", f"import duckdb; duckdb.sql({copy!r})")
                keep(f"files/{kind}/DuckDB", used.seconds)
            pool.submit(check_alike, ours, theirs).result()
    for _ in range(turns):
        for name, code in READERS.items():
            line = [sys.executable, "-c", code, folder / "learn.csv"]
            keep(f"files/learn/{name}", float(subprocess.check_output(line)))
    return figures


def measure(rows: int = ROWS, turns: int = TURNS) -> dict[str, float]:
    """Seconds, and under `memory` megabytes."""
    # A child's peak memory starts from its parent's, so the parent must be a fresh, small one.
    line = [sys.executable, __file__, f"--rows={rows}", f"--turns={turns}", "--figures"]
    return json.loads(subprocess.check_output(line))


def _times(figures: dict[str, float], kind: str) -> list[float]:
    names = ("short-many/run", "DuckDB", "short-many/score")
    return [figures[f"files/{kind}/{name}"] for name in names]


def _peaks(figures: dict[str, float]) -> dict[str, list[float]]:
    return {
        f"`{name}`, {title}{note}": [
            figures[f"files/{kind}/{cells}-{size}/{name}/memory"] for size in ("few", "many")
        ]
        for cells, note in (("short", ""), ("long", ", long cells"))
        for kind, (title, _) in FORMATS.items()
        for name in ("run", "score")
    }


def tables(figures: dict[str, float]) -> dict[str, str]:
    from suite import markdown

    times = []
    for kind, (title, _) in FORMATS.items():
        run, peer, score = _times(figures, kind)
        times.append([title, *(f"{n:.2f}" for n in (run, peer, run / peer, score))])
    peaks = [
        [name, f"{a:.0f}", f"{b:.0f}", f"{b / a:.2f}"] for name, (a, b) in _peaks(figures).items()
    ]
    ours, theirs = (figures[f"files/learn/{name}"] for name in READERS)
    reading = [["CSV", *(f"{n:.2f}" for n in (ours, theirs, ours / theirs))]]
    return {
        "files": markdown(["Format", "`run`, s", "DuckDB, s", "Ratio", "`score`, s"], times),
        "files-memory": markdown(
            ["Command", "Peak MB, a tenth of the rows", "All", "Ratio"], peaks
        ),
        "files-learn": markdown(["Format", "`read_table`, s", "`read_csv`, s", "Ratio"], reading),
    }


def targets(figures: dict[str, float]) -> list[str]:
    from suite import against_target

    lines = []
    for kind, (title, target) in FORMATS.items():
        run, peer, score = _times(figures, kind)
        lines.append(against_target(f"run, {title}, / DuckDB", run / peer, target))
        lines.append(against_target(f"score, {title}, / run", score / run, 1))
    ours, theirs = (figures[f"files/learn/{name}"] for name in READERS)
    peaks = _peaks(figures).values()
    return [
        *lines,
        against_target("reading for learn / read_csv", ours / theirs, 2),
        against_target("growth of memory at ten times the rows", max(b / a for a, b in peaks), 1.2),
        against_target("peak memory, GB", max(map(max, peaks)) / 1024, 1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--turns", type=int, default=TURNS)
    parser.add_argument("--figures", action="store_true", help="print them as JSON, not as tables")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure_in(Path(folder), given.rows, given.turns)
    if given.figures:
        print(json.dumps(figures))
    else:
        from suite import print_results

        print_results(tables(figures).values(), targets(figures))


if __name__ == "__main__":
    main()

"""How `run` and `score` grow with the rows, and how long learning takes on awkward shapes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

METHODS = ("oner", "ripper", "tree", "c50", "forge")
FORMATS = ("csv", "jsonl", "parquet")


def measure(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command, in a process of its own."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "ruleforge", *map(str, arguments)]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        if status:
            sys.exit(errors.read().decode())
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return time.perf_counter() - start, kilobytes / 1024


def write_tables(folder: Path, rows: int, formats: list[str]) -> None:
    # Imported here: a child's peak memory starts from its parent's.
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)

    def table(length: int, numbers: int) -> pd.DataFrame:
        frame = pd.DataFrame(random.uniform(0, 100, (length, numbers)).round(2)).add_prefix("x")
        frame["kind"] = random.choice(list("abcdef"), length)
        concept = ((frame.x0 > 60) & (frame.x1 < 50)) | (frame.kind.isin(["a"]) & (frame.x2 > 30))
        return frame.assign(y=np.where(concept ^ (random.random(length) < 0.05), "yes", "no"))

    table(5000, 6).to_csv(folder / "sample.csv", index=False)
    table(500, 4998).to_csv(folder / "wide.csv", index=False)
    for name, repeats in (("once", 1), ("thrice", 3)):
        words = random.permutation(np.arange(100_000).repeat(repeats))
        frame = table(len(words), 6).assign(word=[f"w{word}" for word in words])
        frame.to_csv(folder / f"{name}.csv", index=False)
    for length in (rows, rows * 10):
        frame = table(length, 6)
        frame.insert(0, "ref", "r" + frame.index.astype(str))
        writers = {
            "csv": lambda path, frame=frame: frame.to_csv(path, index=False),
            "jsonl": lambda path, frame=frame: frame.to_json(path, orient="records", lines=True),
            "parquet": frame.to_parquet,
        }
        for kind in formats:
            writers[kind](folder / f"{length}.{kind}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="then ten times as many")
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=list(FORMATS))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_tables, folder, given.rows, given.formats).result()
        rules, few, many = folder / "a.rules", given.rows, given.rows * 10
        measure("learn", folder / "sample.csv", "--target", "y", "-o", rules)
        sizes = f"{few:,} rows | {many:,} | Ratio"
        print(f"| Command | Seconds, {sizes} | Peak MB, {sizes} |")
        print("| --- |" + " --: |" * 6)
        for kind in given.formats:
            for command, *more in (["run", "-o", folder / f"out.{kind}"], ["score"]):
                runs = [measure(command, rules, folder / f"{n}.{kind}", *more) for n in (few, many)]
                (t1, m1), (t10, m10) = runs
                times = f"{t1:.1f} | {t10:.1f} | {t10 / t1:.1f}"
                print(f"| `{command}`, {kind} | {times} | {m1:.0f} | {m10:.0f} | {m10 / m1:.2f} |")
        print(f"\n| Seconds to learn | {' | '.join(METHODS)} |\n| --- |" + " --: |" * len(METHODS))
        for method in METHODS:  # Compiles the kernels.
            measure("learn", folder / "sample.csv", "--target", "y", "--method", method)
        shapes = {
            "once": "100,000 texts, each in one row",
            "thrice": "100,000 texts, each in three rows",
            "wide": "5,000 columns by 500 rows",
        }
        for shape, title in shapes.items():
            line = ["learn", folder / f"{shape}.csv", "--target", "y", "--method"]
            print(f"| {title} | {' | '.join(f'{measure(*line, m)[0]:.1f}' for m in METHODS)} |")


if __name__ == "__main__":
    main()

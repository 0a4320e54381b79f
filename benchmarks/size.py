"""How long learning takes on tables of awkward shapes."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from files import process
from suite import markdown

METHODS = ("oner", "ripper", "tree", "c50", "forge")
SHAPES = {
    "once": "100,000 texts, each in one row",
    "thrice": "100,000 texts, each in three rows",
    "wide": "5,000 columns by 500 rows",
}


def write_tables(folder: Path) -> None:
    random = np.random.default_rng(0)

    def rows(length: int, numbers: int) -> pd.DataFrame:
        frame = pd.DataFrame(random.uniform(0, 100, (length, numbers)).round(2)).add_prefix("x")
        frame["kind"] = random.choice(list("abcdef"), length)
        concept = ((frame.x0 > 60) & (frame.x1 < 50)) | (frame.kind.isin(["a"]) & (frame.x2 > 30))
        return frame.assign(y=np.where(concept ^ (random.random(length) < 0.05), "yes", "no"))

    rows(5000, 6).to_csv(folder / "sample.csv", index=False)
    rows(500, 4998).to_csv(folder / "wide.csv", index=False)
    for name, repeats in (("once", 1), ("thrice", 3)):
        words = random.permutation(np.arange(100_000).repeat(repeats))
        frame = rows(len(words), 6).assign(word=[f"w{word}" for word in words])
        frame.to_csv(folder / f"{name}.csv", index=False)


def table() -> str:
    with tempfile.TemporaryDirectory() as name:
        write_tables(folder := Path(name))

        def seconds(shape: str, method: str) -> str:
            line = ["learn", folder / f"{shape}.csv", "--target", "y", "--method", method]
            return f"{process('-m', 'ruleforge', *line).seconds:.1f}"

        for method in METHODS:  # Compiles the kernels.
            seconds("sample", method)
        lines = [[title, *(seconds(shape, m) for m in METHODS)] for shape, title in SHAPES.items()]
    return markdown(["Seconds to learn", *METHODS], lines)


if __name__ == "__main__":
    print(table())

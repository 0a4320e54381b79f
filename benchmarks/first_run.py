"""The time of a whole `ruleforge learn` on the penguins, before and after the kernels are kept."""

import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import size
from suite import markdown

PENGUINS = Path(__file__).resolve().parents[1] / "rulesets" / "penguins.csv"


def measure() -> dict[str, float]:
    """Seconds. Each method starts from an empty cache."""
    figures = {}
    for method in size.METHODS:
        command = "learn", PENGUINS, "--target", "species", "--method", method
        with TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            first, *later = (size.measure(*command)[0] for _ in range(4))
        figures |= {f"first/{method}": first, f"later/{method}": median(later)}
    return figures


def tables(figures: dict[str, float]) -> dict[str, str]:
    lines = [
        [title, *(f"{figures[f'{run}/{method}']:.1f}" for method in size.METHODS), target]
        for run, title, target in (("first", "The first run", "15"), ("later", "Later runs", "2"))
    ]
    return {"first-run": markdown(["Seconds", *(f"`{m}`" for m in size.METHODS), "Target"], lines)}


if __name__ == "__main__":
    print(*tables(measure()).values(), sep="\n\n")

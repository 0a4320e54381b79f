"""The time of a whole `ruleforge learn` on the penguins, before and after the kernels are kept."""

import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import size
from files import process
from suite import against_target, markdown, print_results

PENGUINS = Path(__file__).resolve().parents[1] / "rulesets" / "penguins.csv"
# The most seconds that the first run and a later one may take.
TARGETS = {"first": 15, "later": 2}


def measure() -> dict[str, float]:
    """Seconds. Each method starts from an empty cache."""
    figures = {}
    for method in size.METHODS:
        command = "learn", PENGUINS, "--target", "species", "--method", method
        with TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            first, *later = (process("-m", "ruleforge", *command).seconds for _ in range(4))
        figures |= {f"first/{method}": first, f"later/{method}": median(later)}
    return figures


def tables(figures: dict[str, float]) -> dict[str, str]:
    lines = [
        [title, *(f"{figures[f'{run}/{method}']:.1f}" for method in size.METHODS)]
        for run, title in (("first", "The first run"), ("later", "Later runs"))
    ]
    return {"first-run": markdown(["Seconds", *(f"`{m}`" for m in size.METHODS)], lines)}


def targets(figures: dict[str, float]) -> list[str]:
    return [
        against_target(f"{method}, seconds for a {run} run", figures[f"{run}/{method}"], target)
        for run, target in TARGETS.items()
        for method in size.METHODS
    ]


def main() -> None:
    figures = measure()
    print_results(tables(figures).values(), targets(figures))


if __name__ == "__main__":
    main()

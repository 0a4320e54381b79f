"""Regression rules on the regression suite and on other sets, and their time beside Cubist.

Prints the tables of docs/regression.md. Every figure comes from printing the learned rules,
parsing that text, and running it.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import r2_score
from suite import DATA, against_target, markdown, print_results, read
from threadpoolctl import threadpool_limits

import ruleforge
from ruleforge.language import tree

PENALTIES = (64, 16, 4, 2, 1, 0.5)
# The largest rulesets on the curve need more than the default limit on rules.
LARGEST = {"penalty": 0.1, "max_rules": 300}
PEERS = {"lightgbm": "LightGBM", "cubist": "Cubist", "cart": "16-leaf tree", "linear": "Ridge"}
ROWS = (1_000, 10_000, 100_000, 1_000_000)

regress = partial(ruleforge.learn, target="target", task="regression")


def splits(frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The peers' folds. Of a large set, only two are tested."""
    fold = np.arange(len(frame)) % 5
    return ((frame[fold != n], frame[fold == n]) for n in range(2 if len(frame) > 15_000 else 5))


def table(inputs: np.ndarray, target: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(inputs).add_prefix("x").assign(target=target)


def friedman(rows: int, seed: int = 0) -> pd.DataFrame:
    return table(*datasets.make_friedman1(rows, noise=1, random_state=seed))


def other_sets(data: Path) -> dict[str, pd.DataFrame]:
    """Sets outside the suite. Where there is a column `clean`, tests are scored against it."""
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 8))
    logs = 0.6 * x[:, 0] + 0.4 * x[:, 1] + 0.5 * (x[:, 2] > 0) + 0.6 * random.normal(size=2000)
    slips = friedman(1000, 1).assign(clean=lambda frame: frame["target"])
    slips.loc[random.random(1000) < 0.02, "target"] *= 10
    wide = datasets.make_regression(300, 60, n_informative=10, noise=60, random_state=0)
    return {
        "Diabetes": table(*datasets.load_diabetes(return_X_y=True)),
        "German loan amounts": read(data / "credit-g.csv").rename(
            columns={"credit_amount": "target"}
        ),
        "Friedman 1": friedman(1000),
        "Friedman 2": table(*datasets.make_friedman2(600, noise=100, random_state=0)),
        "Friedman 3": table(*datasets.make_friedman3(1000, noise=0.1, random_state=0)),
        "Linear in 10 of 60 columns": table(*wide),
        "Log-normal target": table(x, np.exp(logs)),
        "Friedman 1, with 2% of the training targets times 10": slips,
    }


def size(rules: ruleforge.Ruleset) -> int:
    """Tests plus slopes. A condition that is just `true` is no test."""
    program, total = rules._program, 0
    for _, rule in program.decisions["target"].branches():
        if not isinstance(rule.condition, tree.Literal):
            total += program.count_tests(rule.condition)
        total += not isinstance(rule.result, tree.Literal)
    return total


def figures(frame: pd.DataFrame, **options: float) -> pd.Series:
    """The means over the folds."""
    found = []
    for rows, fresh in splits(frame):
        rules = regress(rows.drop(columns="clean", errors="ignore"), **options)
        rules = ruleforge.loads(str(rules))
        r2 = r2_score(fresh.get("clean", fresh["target"]), rules.apply(fresh)["target"])
        found.append({"r2": r2, "size": size(rules)})
    return pd.DataFrame(found).mean()


def measure(sets: dict[str, pd.DataFrame], **options: float) -> pd.DataFrame:
    print(f"{len(sets)} sets with {options or 'the defaults'}", file=sys.stderr)
    return pd.DataFrame({name: figures(frame, **options) for name, frame in sets.items()}).T


def means(sets: pd.DataFrame) -> pd.Series:
    return pd.Series({"r2": sets["r2"].mean(), "size": np.exp(np.log(sets["size"]).mean())})


def cells(line: pd.Series) -> list[str]:
    return [f"{line['r2']:.3f}", f"{line['size']:,.0f}"]


def inputs(frame: pd.DataFrame) -> pd.DataFrame:
    """Cubist's wrapper keeps the name `y` for the target."""
    return frame.drop(columns=["target", "clean"], errors="ignore").rename(columns={"y": "y_"})


def cubist(rows: pd.DataFrame) -> object:
    from cubist import Cubist

    return Cubist().fit(inputs(rows), rows["target"])


def cubist_r2(frame: pd.DataFrame) -> float:
    scores = [
        r2_score(fresh.get("clean", fresh["target"]), cubist(rows).predict(inputs(fresh)))
        for rows, fresh in splits(frame)
    ]
    return float(np.mean(scores))


def quality(data: Path, suite: dict[str, pd.DataFrame]) -> tuple[list[str], list[str]]:
    """Return the tables and the targets."""
    peers = read(data / "scores" / "regression.csv").set_index(["peer", "dataset"]).sort_index()
    usual, others = measure(suite), other_sets(data)
    by_set = [
        [
            name,
            *cells(line),
            *cells(peers.loc["cubist", name]),
            cells(peers.loc["lightgbm", name])[0],
        ]
        for name, line in usual.iterrows()
    ]
    outside = [
        [name, *cells(line), f"{cubist_r2(others[name]):.3f}"]
        for name, line in measure(others).iterrows()
    ]
    tables = [
        markdown(["Set", "R²", "Size", "Cubist R²", "Cubist size", "LightGBM R²"], by_set),
        markdown(["Set", "R²", "Size", "Cubist R²"], outside),
    ]
    return tables, [
        against_target("mean R squared, in percent", 100 * means(usual)["r2"], 82.3, at_least=True),
        against_target("tests and slopes", means(usual)["size"], 65),
    ]


def curve(data: Path, suite: dict[str, pd.DataFrame]) -> tuple[list[str], list[str]]:
    peers = read(data / "scores" / "regression.csv").set_index("peer")
    lines = []
    for options in (*({"penalty": penalty} for penalty in PENALTIES), LARGEST):
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
        lines.append([f"`{flags}`", *cells(means(measure(suite, **options)))])
    lines += [[title, *cells(means(peers.loc[peer]))] for peer, title in PEERS.items()]
    return [markdown(["Learner", "R²", "Size"], lines)], []


def seconds(learn: Callable[[pd.DataFrame], object], rows: pd.DataFrame) -> float:
    start = time.perf_counter()
    learn(rows)
    return time.perf_counter() - start


def timings(_: Path, suite: dict[str, pd.DataFrame]) -> tuple[list[str], list[str]]:
    """Return the tables and the targets. The learners take turns, after a first fit each."""
    learners = {"ruleforge": regress, "Cubist": cubist}
    for learn in learners.values():
        learn(friedman(500))
    whole, tenth = (
        sum(
            pd.DataFrame(
                {name: seconds(learn, rows[::step]) for name, learn in learners.items()}
                for rows, _ in splits(frame)
            ).mean()
            for frame in suite.values()
        )
        for step in (1, 10)
    )
    found = {"One fit of each set of the suite": whole, "The same with a tenth of the rows": tenth}
    lines = [[title, *(f"{time:.2f}" for time in times)] for title, times in found.items()]
    growth = [min(seconds(regress, rows) for _ in range(2)) for rows in map(friedman, ROWS)]
    for rows, taken in zip(ROWS, growth, strict=True):
        lines.append([f"Friedman 1 with {rows:,} rows", f"{taken:.2f}", ""])
    steepest = max(*np.divide(growth[1:], growth[:-1]), whole["ruleforge"] / tenth["ruleforge"])
    return [markdown(["Seconds", *learners], lines)], [
        against_target("time over Cubist's", whole["ruleforge"] / whole["Cubist"], 3),
        against_target("time for ten times the rows", steepest, 13),
    ]


def main() -> None:
    parts = {part.__name__: part for part in (quality, curve, timings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="holds regression/ and scores/")
    parser.add_argument("--only", choices=parts, help="run one part")
    given = parser.parse_args()
    if not (paths := sorted(given.data.glob("regression/*.csv*"))):
        parser.error(f"{given.data} has no regression/; name the suite's folder with --data")
    suite = {path.name.split(".")[0]: read(path) for path in paths}
    os.environ["RULEFORGE_THREADS"] = "1"
    tables, targets = [], []
    with threadpool_limits(1):
        for name in [given.only] if given.only else parts:
            more_tables, more_targets = parts[name](given.data, suite)
            tables, targets = tables + more_tables, targets + more_targets
    print_results(tables, targets)


if __name__ == "__main__":
    main()

"""Cross-validates the learners on the open suite, and prints Markdown tables beside the peers.

Every figure comes from printing the learned rules, parsing that text, and running it.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean

import pandas as pd

from ruleforge.learners.learning import plan
from ruleforge.tuning.validation import cross_validate

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Each learner's method and options, and the peer that it is held to.
LEARNERS = {
    "oner": ("oner", {}, "weka-oner"),
    "ripper": ("ripper", {}, "weka-jrip"),
    "tree": ("tree", {}, "c50-tree"),
    "c50": ("c50", {}, "c50-rules"),
    "tree-10": ("tree", {"trials": 10}, "c50-tree-boost10"),
    "c50-10": ("c50", {"trials": 10}, "c50-rules-boost10"),
}
PEERS = {
    "weka-oner": "Weka OneR",
    "weka-jrip": "JRip",
    "c50-tree": "C5.0 tree",
    "c50-rules": "C5.0 rules",
    "c50-tree-boost10": "C5.0 tree, 10 trials",
    "c50-rules-boost10": "C5.0 rules, 10 trials",
}
# Its 57 rows alone would move a mean by half a point.
NOT_IN_MEANS = "labor"


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def folds(labels: pd.Series) -> list:
    """The peers' folds. Of a large set, only three are tested."""
    fold = (labels.groupby(labels).cumcount() % 10).to_numpy()
    return [fold == number for number in range(3 if len(labels) > 15_000 else 10)]


def measure(data: Path, dataset: str, learner: str) -> dict:
    method, options, _ = LEARNERS[learner]
    frame = read(next(data.glob(f"{dataset}.csv*")))
    scored = cross_validate(plan(method, options), frame, "class", folds(frame["class"]))
    # A tree's last leaf is its `otherwise`, and the peer counts leaves.
    defaults = [sum(n.endswith("otherwise") for n in fold.score.rules) for fold in scored]
    print(f"{learner} on {dataset}", file=sys.stderr)
    return {
        "dataset": dataset,
        "peer": learner,
        "accuracy": fmean(fold.score.accuracy for fold in scored),
        "rules": fmean(fold.rules for fold in scored) + (method == "tree") * fmean(defaults),
        "conditions": fmean(fold.tests for fold in scored),
    }


def markdown(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def means_table(results: pd.DataFrame, learners: list[str]) -> str:
    results = results[results["dataset"] != NOT_IN_MEANS].set_index(["peer", "dataset"])
    rows = []
    for learner in learners:
        peer = LEARNERS[learner][2]
        ours, theirs = results.loc[learner], results.loc[peer]
        gaps = (ours["accuracy"] - theirs["accuracy"]) * 100
        worst = f"{gaps.min():+.1f} on {gaps.idxmin()}"
        for name, table, last in ((f"**{learner}**", ours, worst), (PEERS[peer], theirs, "")):
            sizes = (geometric_mean(table[size].clip(lower=1)) for size in ("rules", "conditions"))
            accuracy = f"{table['accuracy'].mean() * 100:.2f}"
            rows.append([name, accuracy, *(f"{size:.1f}" for size in sizes), last])
    return markdown(["Learner", "Accuracy %", "Rules", "Tests", "Worst gap to the peer"], rows)


def sets_table(results: pd.DataFrame, learners: list[str]) -> str:
    accuracy = results.pivot(index="dataset", columns="peer", values="accuracy") * 100
    rows = [
        [name, *(f"{row[ours]:.1f} / {row[LEARNERS[ours][2]]:.1f}" for ours in learners)]
        for name, row in accuracy.iterrows()
    ]
    return markdown(["Set", *learners], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the sets and peers.csv")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--sets", nargs="+", help="only these data sets")
    parser.add_argument("--jobs", type=int, help="processes; one a core by default")
    given = parser.parse_args()
    if not (given.data / "peers.csv").is_file():
        parser.error(f"{given.data} has no peers.csv; name the suite's folder with --data")
    peers = read(given.data / "peers.csv")
    sets = given.sets or sorted(set(peers["dataset"]))
    if unknown := set(sets) - set(peers["dataset"]):
        parser.error(f"the suite has no set named {min(unknown)}")
    with ProcessPoolExecutor(given.jobs) as pool:
        jobs = [pool.submit(measure, given.data, *job) for job in product(sets, given.learners)]
        ours = pd.DataFrame([job.result() for job in jobs])
    results = pd.concat([ours, peers[peers["dataset"].isin(sets)]], ignore_index=True)
    if sets != [NOT_IN_MEANS]:
        print(means_table(results, given.learners), end="\n\n")
    print(sets_table(results, given.learners))


if __name__ == "__main__":
    main()

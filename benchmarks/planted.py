"""Learning time on synthetic rows with a known concept, as a ratio to peers in the same run."""

import argparse
import re
import runpy
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from suite import DATA, markdown

import ruleforge

WEKA = Path("/usr/share/java/weka.jar")
FRESH_ROWS = 50_000
# The seconds to fit, the share of fresh rows that is right, and the number of rules.
Result = tuple[float, float, int]


def ours(method: str, rows: pd.DataFrame, fresh: pd.DataFrame) -> Result:
    ruleforge.learn(rows.head(2000), method=method)  # Compiles or loads the kernels.
    start = time.perf_counter()
    text = str(ruleforge.learn(rows, method=method))
    seconds, rules = time.perf_counter() - start, ruleforge.loads(text)
    return seconds, (rules.apply(fresh)["class"] == fresh["class"]).mean(), len(rules.to_frame())


def cart(rows: pd.DataFrame, fresh: pd.DataFrame) -> Result:
    inputs, fresh_inputs = (pd.get_dummies(frame.drop(columns="class")) for frame in (rows, fresh))
    start = time.perf_counter()
    tree = DecisionTreeClassifier(random_state=0).fit(inputs, rows["class"])
    seconds = time.perf_counter() - start
    fresh_inputs = fresh_inputs.reindex(columns=inputs.columns, fill_value=False)
    return seconds, tree.score(fresh_inputs, fresh["class"]), tree.get_n_leaves()


def jrip(jar: Path, rows: pd.DataFrame, fresh: pd.DataFrame) -> Result:
    """Timed by Weka's own clock, which leaves out Java's start and the reading of the files."""
    kinds = dict.fromkeys(rows, "numeric")
    for name in rows.select_dtypes(exclude="number"):
        kinds[name] = f"{{{','.join(sorted({*rows[name], *fresh[name]}))}}}"
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    command = ["java", "-cp", str(jar), "weka.classifiers.rules.JRip"]
    with tempfile.TemporaryDirectory() as folder:
        for flag, frame in (("-t", rows), ("-T", fresh)):
            path = Path(folder, f"{len(command)}.arff")
            cells = frame.to_csv(index=False, header=False)
            path.write_text(f"@relation planted\n{header}@data\n{cells}")
            command += [flag, str(path)]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def figure(label: str) -> float:
        return float(re.findall(rf"{label}\s*:?\s+([\d.]+)", report)[-1])

    right = figure("Correctly Classified Instances") / len(fresh)
    return figure("Time taken to build model"), right, int(figure("Number of Rules")) - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of make_planted.py")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--weka", type=Path, default=WEKA, help="weka.jar; JRip runs if it exists")
    given = parser.parse_args()
    make = runpy.run_path(str(given.data / "make_planted.py"))["make_planted"]
    rows, fresh = make(given.rows, 0), make(FRESH_ROWS, 1)
    results = {f"**{m}**": ours(m, rows, fresh) for m in ("oner", "ripper", "tree", "c50")}
    peers = {"scikit-learn's tree": cart(rows, fresh)}
    if given.weka.is_file() and shutil.which("java"):
        peers["JRip"] = jrip(given.weka, rows, fresh)
    lines = [
        [name, f"{right * 100:.2f}", f"{rules:,}", f"{seconds:.1f}"]
        + [f"{seconds / peer[0]:.2f}" for peer in peers.values()]
        for name, (seconds, right, rules) in (results | peers).items()
    ]
    ratios = [f"Time / {name}" for name in peers]
    print(markdown(["Learner", "Accuracy %", "Rules", "Seconds", *ratios], lines))


if __name__ == "__main__":
    main()

"""Runs Weka's JRip and R's C5.0. Each is timed in its own process, on data already in memory."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

HERE = Path(__file__).parent
WEKA = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
# Rows to learn from and rows to score on. The class is the last column.
Task = tuple[pd.DataFrame, pd.DataFrame]


class Fit(NamedTuple):
    seconds: float
    accuracy: float
    rules: float
    # C5.0's own clock, which leaves out R's conversion of the data to text.
    own_seconds: float | None = None


def jrip(tasks: Sequence[Task]) -> list[Fit]:
    def header(both: pd.DataFrame) -> str:
        kinds = dict.fromkeys(both, "numeric")
        for name in both.select_dtypes(exclude="number"):
            kinds[name] = f"{{{','.join(both[name].dropna().unique())}}}"
        attributes = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
        return f"@relation rows\n{attributes}@data\n"

    return _run(["java", "-cp", WEKA, str(HERE / "FitJRip.java")], tasks, "arff", header)


def c50(tasks: Sequence[Task], rules: bool, trials: int = 1) -> list[Fit]:
    command = ["Rscript", str(HERE / "fit_c50.R"), str(rules), str(trials)]
    return _run(command, tasks, "csv", lambda both: ",".join(both) + "\n")


def _run(
    command: list[str], tasks: Sequence[Task], suffix: str, header: Callable[[pd.DataFrame], str]
) -> list[Fit]:
    """A small fit comes first and is not counted, so that the peer is as warm as we are."""
    rows, fresh = tasks[0]
    with tempfile.TemporaryDirectory() as folder:
        for task in [(rows.head(2000), fresh), *tasks]:
            both, size = _coded(*task), len(task[0])
            for part in (both[:size], both[size:]):
                path = Path(folder, f"{len(command)}.{suffix}")
                path.write_text(header(both) + part.to_csv(index=False, header=False, na_rep="?"))
                command = [*command, str(path)]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [Fit(*map(float, line.split())) for line in lines.splitlines()[1:]]


def _coded(rows: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """C5.0 refuses columns of one value, and many characters in names and values."""
    both, columns = pd.concat([rows, fresh], ignore_index=True), {}
    for place, name in enumerate(rows):
        column = both[name]
        if column.dtype.kind not in "iuf" or name == rows.columns[-1]:
            column = column.map(
                {value: f"v{n}" for n, value in enumerate(column.dropna().unique())}
            )
        if rows[name].nunique() > 1:
            columns[f"x{place}"] = column
    return pd.DataFrame(columns)

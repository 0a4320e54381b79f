"""The arguments and the reading of training data that `learn`, `compare` and `rank` share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ruleforge.cli.terminal import say, working
from ruleforge.engine.errors import DataError, UsageError

if TYPE_CHECKING:
    import pandas as pd

    from ruleforge.data.costs import Costs
    from ruleforge.data.reading import TextTable

Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
]
Weights = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of row weights.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seeds every random choice.")]


def read_training(
    data: Path, target: str, ignore: list[str] | None, weights: str | None, costs: Costs = ()
) -> tuple[TextTable, pd.DataFrame]:
    """The file, and its columns with their types. The costs are checked against all its rows."""
    if target in (ignore or ()):
        raise UsageError(f"{target} is the target, so it cannot be ignored")

    from ruleforge.data.cells import find, read_for_learning
    from ruleforge.data.costs import by_classes
    from ruleforge.data.reading import read_table

    with working("Reading"):
        table = read_table(data)
        find(table, [target] if weights is None else [target, weights])
        if table.cells.empty:
            raise DataError(f"{table.name} has a header, but no rows to learn from")
        frame, warnings = read_for_learning(table, ignore or ())
    for warning in warnings:
        say(f"warning: {warning}")
    if classes := frame[target.strip()].dropna().drop_duplicates().tolist():
        by_classes(costs, classes)
    return table, frame

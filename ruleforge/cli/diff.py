"""The command that shows what an edit did."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ruleforge.analysis.diff_report import difference, shared_decisions
from ruleforge.cli import files
from ruleforge.cli.data_options import Labels, Positive, Task, Weights
from ruleforge.cli.files import (
    BudgetSeconds,
    CostsFile,
    DecisionName,
    IncludeFolder,
    Json,
    MaxBytes,
)
from ruleforge.cli.score import By
from ruleforge.cli.terminal import say, show_result, warn, working
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load


def diff(
    old_path: Annotated[Path, typer.Argument(metavar="OLD", help="A .rules file.")],
    new_path: Annotated[Path, typer.Argument(metavar="NEW", help="Its edited version.")],
    options: ReadOptions,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="Rows to run both on.")
    ] = None,
    target: Labels = None,
    decision: DecisionName = None,
    costs: CostsFile = None,
    positive: Positive = None,
    weights: Weights = None,
    by: By = None,
    task: Task = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 unless the files are proved equivalent.")
    ] = False,
    budget: BudgetSeconds = None,
    as_json: Json = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Show what was edited, and which records are decided differently for it."""
    if data is None and (target or costs):
        raise UsageError("--target and --costs need DATA")
    if data is None and (positive or weights or by):
        raise UsageError("--positive, --weights and --by need DATA")
    if data is None and task:
        raise UsageError("--task needs DATA")
    old, new = (
        load(path, folder=include_folder, max_bytes=max_bytes) for path in (old_path, new_path)
    )
    names = shared_decisions(old, new, decision)

    def flips_by_decision(data: Path) -> dict[str, dict[str, Any]]:
        from ruleforge.data.open_table import open_table
        from ruleforge.evaluation.data_diff import Asked, flips_in_file

        asked = Asked(target, files.read_costs(costs), positive, weights, by, task)
        known = [name for rules in (old, new) for name in rules._program.input_names(names)]
        headers = [*known, target] if target else known
        with working("Comparing"), open_table(data, options, headers, say) as table:
            flips, warnings = flips_in_file(old, new, names, table, asked)
        warn(warnings)
        return flips

    found = difference(old, new, decision, budget, flips_by_decision(data) if data else {})
    show_result(found, as_json)
    raise typer.Exit(strict and not found.equivalent)

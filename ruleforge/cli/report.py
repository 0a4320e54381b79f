"""The command that writes an HTML report."""

from pathlib import Path
from typing import Annotated

import typer

from ruleforge.cli import files
from ruleforge.cli.data_options import Labels, Positive, Task, Weights, reading_labelled
from ruleforge.cli.files import (
    CostsFile,
    DataFile,
    DecisionName,
    Force,
    IncludeFolder,
    MaxBytes,
    RulesFile,
)
from ruleforge.cli.overwriting import Kind, check_output
from ruleforge.cli.score import By
from ruleforge.cli.terminal import print_json, say, working
from ruleforge.data.read_options import ReadOptions
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load


def report(
    path: RulesFile,
    data: DataFile,
    options: ReadOptions,
    output: files.Output = None,
    force: Force = False,
    target: Labels = None,
    decision: DecisionName = None,
    costs: CostsFile = None,
    positive: Positive = None,
    weights: Weights = None,
    by: By = None,
    task: Task = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the figures. The page still goes to -o.")
    ] = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Write one HTML page on how the rules do, to hand to a colleague."""
    check_output(output, [path, data, costs], Kind.REPORT, force)
    rules = load(path, folder=include_folder, max_bytes=max_bytes)

    from ruleforge.reports import page

    prices = files.read_costs(costs)
    with working("Reading"), reading_labelled(data, options, rules, target, decision) as source:
        frame, labels, others = source.whole_with(positive, weights, by, task)
    with working("Measuring"):
        file = Path(source.table.name).name
        made = page.report(rules, source.name, frame, labels, prices, positive, others, file, task)
    if as_json:
        print_json(made.to_dict())
    if not (as_json and files.is_standard(output)):
        files.deliver(output, str(made).encode())
    if not files.is_standard(output):
        say(f"Wrote {output}.")

"""The command that compares methods, and sizes of rulesets."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ruleforge.cli import files
from ruleforge.cli.data_options import (
    AlertRate,
    Group,
    Ignore,
    Monotone,
    Positive,
    Seed,
    Target,
    Task,
    Time,
    Use,
    Weights,
    directions,
    read_to_split,
)
from ruleforge.cli.files import CostsFile, DataFile, Force, Json
from ruleforge.cli.overwriting import Kind, check_output
from ruleforge.cli.terminal import say, show_result, working
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.learners.options import CV_FOLDS, Options


def compare(
    data: DataFile,
    options: ReadOptions,
    target: Target = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only this: forge, scorecard, ripper, c50, tree or oner. Repeatable.",
        ),
    ] = None,
    task: Task = None,
    frontier: Annotated[bool, typer.Option("--frontier", help="Try other sizes too.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE.svg", help="Draw accuracy, AUC, RMSE or cost against size."),
    ] = None,
    force: Force = False,
    folds: Annotated[
        int, typer.Option(metavar="N", help="Score on 1 in N rows, N times.")
    ] = CV_FOLDS,
    group: Group = None,
    time: Time = None,
    positive: Positive = None,
    alert_rate: AlertRate = None,
    monotone: Monotone = None,
    trials: Annotated[
        int, typer.Option(metavar="N", help="Also try each method boosted.")
    ] = Options.trials,
    boosting: Annotated[str | None, typer.Option(metavar="NAME", help="c50, or adaboost.")] = None,
    costs: CostsFile = None,
    ignore: Ignore = None,
    use: Use = None,
    weights: Weights = None,
    seed: Seed = Options.seed,
    as_json: Json = False,
) -> None:
    """Cross-validate the methods on the same folds, beside the majority class or the mean."""
    if plot is not None and plot.suffix.lower() != ".svg":
        raise UsageError(f"--plot writes an SVG image, so name a file that ends in .svg: {plot}")
    check_output(plot, [data, costs], Kind.PLOT, force)

    from ruleforge.evaluation.compare import Experiment

    given: dict[str, Any] = {"seed": seed, "trials": trials, "boosting": boosting, "use": use}
    given |= {"positive": positive, "alert_rate": alert_rate, "monotone": directions(monotone)}
    given["task"] = task
    experiment = Experiment(method, folds, frontier, given, files.read_costs(costs))
    read, splitter = read_to_split(data, options, target, ignore, weights, use, group, time)
    with read.rows.naming_rows():
        result = experiment.run(
            read.frame, read.target, read.weights, (), splitter, read.types, working
        )
    show_result(result, as_json)
    for note in result.notes:
        say(note)
    if plot is not None:
        files.deliver(plot, result.to_svg().encode())
        say(f"Wrote the plot to {plot}.")

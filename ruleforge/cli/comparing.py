"""The commands that help to choose: compare for methods, and rank for columns."""

from __future__ import annotations

from dataclasses import replace
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ruleforge.cli import files
from ruleforge.cli.files import CostsFile, DataFile, Json, read_prices
from ruleforge.cli.terminal import print_json, say, working
from ruleforge.cli.training import Ignore, Seed, Target, Weights, read_training
from ruleforge.data.layout import Layout
from ruleforge.engine.errors import DataError, UsageError
from ruleforge.language.spelling import counted, shorten, spell_name
from ruleforge.tuning.figures import amount, columns, percent

if TYPE_CHECKING:
    from ruleforge.data.costs import Costs
    from ruleforge.tuning.validation import Fold

# A first fit loads or compiles the kernels. On this many rows it takes little else.
_WARM_UP_ROWS = 300


def compare(
    data: DataFile,
    layout: Layout,
    target: Target = None,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this method. Repeatable.")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Score on 1 in N rows, N times.")] = 10,
    trials: Annotated[int, typer.Option(metavar="N", help="Also try each method boosted.")] = 1,
    boosting: Annotated[str | None, typer.Option(metavar="NAME", help="c50, or adaboost.")] = None,
    costs: CostsFile = None,
    ignore: Ignore = None,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cross-validate the methods on the same folds, beside the majority class."""
    if folds < 2:
        raise UsageError(f"--folds must be a whole number of 2 or more, not {folds}")

    from ruleforge.learners import encoding, learning
    from ruleforge.tuning import validation

    prices = read_prices(costs)
    plans = [
        learning.plan(name, {"seed": seed, "trials": count, "boosting": boosting}, prices or ())
        for count in dict.fromkeys((1, trials))
        for name in dict.fromkeys(method or learning.METHODS)
    ]
    read = read_training(data, layout, target, ignore, weights, prices or ())
    target, weights = read.target, read.weights
    plans = [replace(plan, types=read.types) for plan in plans]
    with files.naming_rows(read.rows):
        training = encoding.encode(read.frame, target, weights, (), read.types)
    frame = read.frame.loc[training.frame.index]
    if len(frame) < folds:
        rows = counted(len(frame), "row")
        raise DataError(f"{read.rows.source} has {rows} to learn from, too few for --folds {folds}")
    held_out = validation.deal(frame[target], folds, seed)
    results = [_result("majority", 1, validation.majority(frame[target], held_out), prices)]
    for plan in plans:
        count = plan.options.trials
        with working(_title(plan.method, count)) as progress, files.naming_rows(read.rows):
            if count == 1:
                sample = frame[:: max(len(frame) // _WARM_UP_ROWS, 1)]
                validation.learn_from_part(plan, sample, target, weights, lambda _: None)
            scored = validation.cross_validate(plan, frame, target, held_out, weights, progress)
        results.append(_result(plan.method, count, scored, prices))
    if as_json:
        print_json(results)
    else:
        print(columns([_HEADINGS if prices is None else [*_HEADINGS, "Cost"], *map(_row, results)]))
    for note in training.notes:
        say(note)
    say(
        f"Means of {folds} folds of {counted(len(frame), 'row')}; spread is the standard deviation."
    )


_HEADINGS = ["Method", "Accuracy", "Spread", "Rules", "Tests", "Seconds"]


def _result(method: str, trials: int, folds: list[Fold], costs: Costs | None) -> dict[str, Any]:
    from ruleforge.tuning.validation import pooled

    accuracies = [fold.score.accuracy for fold in folds]
    return {
        "method": method,
        "trials": trials,
        "accuracy": fmean(accuracies),
        "spread": stdev(accuracies),
        "rules": fmean(fold.rules for fold in folds),
        "tests": fmean(fold.tests for fold in folds),
        "seconds": fmean(fold.seconds for fold in folds),
    } | ({} if costs is None else {"cost": pooled(folds).cost(costs)})


def _row(result: dict[str, Any]) -> list[str]:
    return [
        _title(result["method"], result["trials"]),
        percent(result["accuracy"]),
        f"± {result['spread'] * 100:.1f}",
        f"{result['rules']:,.1f}",
        f"{result['tests']:,.1f}",
        f"{result['seconds']:,.2f}",
        *([amount(result["cost"])] if "cost" in result else []),
    ]


def _title(method: str, trials: int) -> str:
    return method if trials == 1 else f"{method}, {trials} trials"


def rank(
    data: DataFile,
    layout: Layout,
    target: Target = None,
    ignore: Ignore = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """List how much each column tells about the target."""
    from ruleforge.learners import ranking

    read = read_training(data, layout, target, ignore, weights)
    with working("Ranking"), files.naming_rows(read.rows):
        merits = ranking.rank(read.frame, read.target, read.weights, read.types)
    if as_json:
        print_json([vars(merit) for merit in merits])
        return
    rows = [
        [
            shorten(spell_name(merit.column)),
            shorten(merit.split) + (", most in one row" if merit.names_rows else ""),
            *(f"{number:.4f}" for number in (merit.gain, merit.gain_ratio, merit.gini_decrease)),
        ]
        for merit in merits
    ]
    print(columns([["Column", "Split", "Gain", "Gain ratio", "Gini decrease"], *rows], left=2))

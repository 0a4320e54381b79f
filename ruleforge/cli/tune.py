"""The command that fits edited rules to data."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ruleforge import serialization
from ruleforge.cli import files
from ruleforge.cli.data_options import (
    AlertRate,
    Group,
    Labels,
    Monotone,
    Positive,
    SampleSize,
    Seed,
    Task,
    Time,
    Weights,
    directions,
    reading_labelled,
)
from ruleforge.cli.files import (
    CostsFile,
    DataFile,
    DecisionName,
    Force,
    IncludeFolder,
    Json,
    MaxBytes,
    RulesFile,
)
from ruleforge.cli.overwriting import Kind, check_output, warn_of_moved_includes
from ruleforge.cli.terminal import print_json, say, show, warn, working
from ruleforge.data.files import encode_like
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import DataError, UsageError
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.learners.options import HOLDOUT, Options
from ruleforge.ruleset import load


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def tune(
    path: RulesFile,
    data: DataFile,
    options: ReadOptions,
    thresholds: Annotated[bool, _flag("--thresholds", "Move cut points to fit.")] = False,
    prune: Annotated[bool, _flag("--prune", "Drop tests and rules that do not pay.")] = False,
    extend: Annotated[bool, _flag("--extend", "Learn new rules for what is wrong.")] = False,
    points: Annotated[bool, _flag("--points", "Refit points or coefficients.")] = False,
    alert_rate: AlertRate = None,
    positive: Positive = None,
    monotone: Monotone = None,
    write: Annotated[bool, _flag("--write", "Overwrite RULES.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the result here, or - to print it.")
    ] = None,
    force: Force = False,
    target: Labels = None,
    decision: DecisionName = None,
    costs: CostsFile = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Keep it out of new rules. Repeatable."),
    ] = None,
    task: Task = None,
    weights: Weights = None,
    max_rules: Annotated[
        int | None, typer.Option(metavar="N", help="For a quantity, at most this many rules.")
    ] = None,
    max_conditions: Annotated[
        int | None, typer.Option(metavar="N", help="For a quantity, the most tests in a rule.")
    ] = None,
    holdout: Annotated[
        float,
        typer.Option(metavar="SHARE", help="The rows that edits are checked on, not fitted to."),
    ] = HOLDOUT,
    group: Group = None,
    time: Time = None,
    seed: Seed = Options.seed,
    sample: SampleSize = None,
    as_json: Json = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Refresh each rule's counts and confidence, and fit the rules to the data if asked."""
    to_screen = output is not None and files.is_standard(output)
    if write and output is not None:
        raise UsageError("give --write to overwrite RULES, or -o for another file, but not both")
    if to_screen and as_json:
        raise UsageError('--json has the rules under "text", so it does not go with `-o -`')
    if output and output.is_file() and path.is_file() and output.samefile(path):
        raise UsageError(f"{output} is the file to tune; only --write overwrites it")
    saved = path.read_bytes() if path.is_file() else b""
    rules = load(path, folder=include_folder, max_bytes=max_bytes)
    check_output(output, [data, costs], Kind.RULES, force, rules)

    from ruleforge.evaluation.splits import Splitter
    from ruleforge.frames.sampling import check_size
    from ruleforge.serialization.load import Printed, rewriting
    from ruleforge.tuning import tuner
    from ruleforge.tuning.plan import Plan

    form = rewriting(rules._program.source)[0] if write else serialization.named_by(output)
    plan = Plan.of(
        thresholds=thresholds,
        prune=prune,
        extend=extend,
        points=points,
        ignore=(*(ignore or ()),),
        holdout=holdout,
        seed=seed,
        costs=files.read_costs(costs),
        alert_rate=alert_rate,
        positive=positive,
        monotone=directions(monotone),
        task=task,
        max_rules=max_rules,
        max_conditions=max_conditions,
    )
    check_size(sample)
    with ExitStack() as stack:
        with working("Reading"):
            source = stack.enter_context(reading_labelled(data, options, rules, target, decision))
            large, splitter, whole = (
                source.sample(sample, plan.seed, plan.strata_task),
                Splitter(),
                None,
            )
            if group is not None or time is not None:
                splitter = Splitter.of_file(source.inputs.reader, source.table.whole(), group, time)
            barred = [*plan.ignore, *splitter.columns, *filter(None, [weights])]
            frame, labels, beside, ignored = (
                source.with_other_columns(barred, weights, task)
                if extend
                else (*source.whole_with(weights=weights, task=task), [])
            )
        if large:  # It stays open, to measure the rules on.
            strict = rules._program.field_names
            whole = large.population(source.name, labels, plan.positive, strict=strict)
        else:
            stack.close()
        with working("Tuning"):
            plan = replace(plan, ignore=(*ignored,))
            tuned = tuner.tune(
                rules, source.name, frame, labels, plan, splitter, whole, beside.weights
            )
        warn(large.strays.values() if large else ())
    changed, destination = tuned.rules != rules, path if write else output
    if write and path.read_bytes() != saved:
        raise DataError(f"{path} was saved again during the tuning, so it was not overwritten")
    if destination and (changed or not write):
        text = form.write(tuned.rules._program) if form else tuned.to_dict()["text"]
        as_saved = saved and not (changed or form or isinstance(rules._program.source, Printed))
        check_output(output, [], Kind.RULES, force, rules)  # It may be edited meanwhile.
        files.deliver(destination, saved if as_saved else encode_like(saved, text))
        warn_of_moved_includes(rules, output)
    if as_json:
        print_json(tuned.to_dict())
    else:
        for line in str(tuned).split("\n"):
            (say if to_screen else show)(line)
    if changed and not to_screen:
        say(f"Wrote {destination}." if destination else "Wrote nothing. Add --write, or -o FILE.")

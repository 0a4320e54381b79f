"""The flags for reading data that commands share, and the reporting of what was read."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ruleforge.cli.terminal import say, warn, working
from ruleforge.data.read_options import FLAGS, ReadOptions, parse_options
from ruleforge.errors import UsageError
from ruleforge.language.spelling import counted, listing, shorten, spell_name
from ruleforge.ruleset import Ruleset

if TYPE_CHECKING:
    from ruleforge.data.tables import Table
    from ruleforge.data.training import TrainingData
    from ruleforge.evaluation.labelled import LabelledFile
    from ruleforge.evaluation.splits import Splitter

Command = Callable[..., None]
# Given a table, its target and what closes it, returns the table to read in its place.
Opened = Callable[["Table", str, ExitStack], "Table"]
Target = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column to predict. ARFF and C5.0 files imply one."),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
]
Use = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="Test an identifier, the weights, group or time. Repeatable."
    ),
]
Weights = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of row weights.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seeds every random choice.")]
SampleSize = Annotated[
    int | None,
    typer.Option(metavar="ROWS", help="Fit to a sample if the file has more: 1000000."),
]
Labels = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column of labels, if not the decision's name."),
]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Record a bad row's error, and go on.")
]
Group = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Hold out whole groups, such as customers."),
]
Time = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Hold out the latest rows, by a date, month or number."),
]
AlertRate = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="Flag about this share of the rows, such as 0.05."),
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="The class to find; by default the rarer of two."),
]
Task = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="regression or classification, if the labels mislead."),
]
Monotone = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=up|down", help="Risk only rises, or only falls, with it. Repeatable."
    ),
]


def directions(flags: list[str] | None) -> dict[str, str] | None:
    """Return what `--monotone` says, as the Python functions take it."""
    found: dict[str, str] = {}
    for flag in flags or ():
        name, _, way = flag.rpartition("=")
        if not name or way not in ("up", "down"):
            raise UsageError(f"--monotone takes COLUMN=up or COLUMN=down, not {flag}")
        if found.setdefault(name, way) != way:
            raise UsageError(f"--monotone says both up and down for {spell_name(name)}")
    return found or None


def with_flags(
    parameter: str, flags: Mapping[str, Any], build: Callable[[dict[str, Any]], object]
) -> Callable[[Command], Command]:
    """Replace a command's parameter with annotated `flags`. `build` turns their values into it."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            command(**{parameter: build({name: given.pop(name) for name in flags})}, **given)

        own = inspect.signature(command, eval_str=True).parameters
        parameters = [each for name, each in own.items() if name != parameter]
        parameters += (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            for name, flag in flags.items()
        )
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _reading_flag(flag: str, metavar: str, text: str) -> Any:
    option = typer.Option(flag, metavar=metavar or None, help=text, rich_help_panel="Reading DATA")
    return Annotated[list[str] | None, option] if metavar else Annotated[bool | None, option]


def _read_options(given: dict[str, Any]) -> ReadOptions:
    return parse_options({n: [str(v)] if isinstance(v, bool) else v for n, v in given.items()})


def with_read_options(names: Iterable[str]) -> Callable[[Command], Command]:
    return with_flags("options", {n: _reading_flag(*FLAGS[n]) for n in names}, _read_options)


reads_data = with_read_options(FLAGS)


def read_training(
    data: Path,
    options: ReadOptions,
    target: str | None,
    ignore: list[str] | None,
    weights: str | None,
    unread: Iterable[str] = (),
    opened: Opened | None = None,
) -> TrainingData:
    """Read a file to learn from. `unread` columns are left out, unless they label or weigh rows."""
    from ruleforge.data import training
    from ruleforge.data.column_matching import fold
    from ruleforge.data.open_table import open_table

    with working("Reading"), ExitStack() as stack:
        table = stack.enter_context(open_table(data, options, [target] if target else [], say))
        target = table.target if target is None else target
        if target is None:
            names = listing([shorten(spell_name(field.name)) for field in table.fields], "or")
            raise UsageError(f"name the column to predict with --target: {names}")
        table = opened(table, target, stack) if opened else table
        needed = {fold(target), fold(weights or "")}
        left_out = [name for name in unread if fold(name) not in needed]
        read = training.read_training(table, target, [*(ignore or ()), *left_out], weights)
    if read.weights and read.weights == table.weights:
        say(f"Weighted the rows by {spell_name(read.weights)}. For equal weights, --ignore it.")
    for note in read.notes:
        say(note)
    warn(read.warnings)
    return read


def read_to_split(
    data: Path,
    options: ReadOptions,
    target: str | None,
    ignore: list[str] | None,
    weights: str | None,
    use: list[str] | None,
    group: str | None,
    time: str | None,
    opened: Opened | None = None,
) -> tuple[TrainingData, Splitter]:
    """Read a file to learn from, and its group and time, which are inputs only if `use` says so."""
    from ruleforge.data.column_matching import fold
    from ruleforge.evaluation.splits import Splitter

    used = {*map(fold, use or ())}
    unread = [name for name in (group, time) if name is not None and fold(name) not in used]
    read = read_training(data, options, target, ignore, weights, unread, opened)
    return read, Splitter.of_file(read.reader, read.rows, group, time)


@contextmanager
def reading_labelled(
    data: Path, options: ReadOptions, rules: Ruleset, target: str | None, decision: str | None
) -> Iterator[LabelledFile]:
    from ruleforge.data.open_table import open_table
    from ruleforge.evaluation.labelled import LabelledFile, wanted_columns

    with open_table(data, options, wanted_columns(rules, target), say) as table:
        yield (source := LabelledFile(table, rules, target, decision))
    warn(source.warnings)
    if source.unlabelled:
        say(f"Left out {counted(source.unlabelled, 'row')} without a label.")

"""The command that learns."""

from collections import Counter
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ruleforge.cli import files
from ruleforge.cli.advice import say_remedies
from ruleforge.cli.data_options import (
    Group,
    Ignore,
    Monotone,
    Positive,
    SampleSize,
    Target,
    Time,
    Use,
    Weights,
    directions,
    read_to_split,
    with_flags,
)
from ruleforge.cli.files import CostsFile, DataFile, Force, Output
from ruleforge.cli.overwriting import Kind, check_output
from ruleforge.cli.terminal import say, show, warn, working
from ruleforge.data.data_comment import data_comment
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.evaluation.text_tables import columns, percent
from ruleforge.language.spelling import counted, listing, shorten, spell_name
from ruleforge.learners.options import KNOWN, Options
from ruleforge.ruleset import from_printed

if TYPE_CHECKING:
    from ruleforge.data.tables import Table
    from ruleforge.data.training import TrainingData

_TREES, _GOALS = "tree and c50", "forge and scorecard"
_MOST_LISTED = 200
# For each option of the learners: its help, and the panel that shows it.
_HELP = {
    "seed": ("Seeds every random choice: {}.", None),
    "trials": ("Boost: learn this many rulesets, which vote: {}.", None),
    "boosting": ("How trials reweight rows: c50, or adaboost.", None),
    "max_rules": ("At most this many rules.", None),
    "max_conditions": ("At most this many tests in a rule.", None),
    "penalty": ("Higher gives fewer tests: {:g}.", "forge"),
    "alert_rate": ("Flag about this share of the rows, such as 0.05.", _GOALS),
    "min_cases": ("Fewest rows that a test needs: {}.", "ripper, tree and c50"),
    "passes": ("Optimisation passes: {}.", "ripper"),
    "folds": ("Prune on 1 in N rows: {}.", "ripper"),
    "criterion": ("gain_ratio, or gain or gini.", _TREES),
    "max_depth": ("At most this many levels.", _TREES),
    "confidence": ("Lower prunes harder: {}.", _TREES),
    "pruning": ("global, or local or none.", _TREES),
    "winnow": ("First drop the columns that do not help.", _TREES),
    "min_bucket": ("Fewest rows of an interval's class: {}.", "oner"),
}


def _flag(name: str, text: str, panel: str | None = None) -> Any:
    """Return the flag for a learner's option. `{}` in its help stands for the default."""
    kind, flag = KNOWN[name]["kind"], f"--{name.replace('_', '-')}"
    metavar, text = {str: "NAME", bool: None}.get(kind, "N"), text.format(getattr(Options, name))
    option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel)
    return Annotated[kind | None, option]


@with_flags("given", {name: _flag(name, *shown) for name, shown in _HELP.items()}, dict)
def learn(
    data: DataFile,
    options: ReadOptions,
    given: dict[str, Any],
    target: Target = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="forge; scorecard, to rank a rare class; or ripper, c50, tree or oner.",
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="regression or classification, if the target misleads."),
    ] = None,
    output: Output = None,
    force: Force = False,
    holdout: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Rows kept to score on, such as 0.2.")
    ] = None,
    group: Group = None,
    time: Time = None,
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For the hour and weekday, such as Europe/Berlin."),
    ] = None,
    ignore: Ignore = None,
    use: Use = None,
    weights: Weights = None,
    costs: CostsFile = None,
    positive: Positive = None,
    monotone: Monotone = None,
    sample: SampleSize = None,
    show_tree: Annotated[
        bool,
        typer.Option("--show-tree", help="Draw the tree. Not c50.", rich_help_panel=_TREES),
    ] = False,
) -> None:
    """Learn rules that predict one column from the others."""
    if holdout is not None and not 0 < holdout < 1:
        raise UsageError(f"--holdout is a share between 0 and 1, such as 0.2, not {holdout:g}")
    if show_tree and method != "tree":
        raise UsageError("--show-tree needs --method tree, whose rules are a tree's leaves")
    check_output(output, [data, costs], Kind.RULES, force)

    from ruleforge.data.declarations import from_reading
    from ruleforge.evaluation.cross_validation import learned_size
    from ruleforge.evaluation.file_samples import SampledTable, sampled
    from ruleforge.evaluation.holdout import Trial
    from ruleforge.frames.sampling import check_size
    from ruleforge.learners.tree.drawing import draw

    given |= {"use": use, "positive": positive, "monotone": directions(monotone), "task": task}
    given["time_zone"] = time_zone
    splits = group is not None or time is not None
    trial = Trial(method, given, files.read_costs(costs) or (), holdout, splits)
    check_size(sample)

    def opened(table: "Table", target: str, closing: ExitStack) -> "Table":
        table = sampled(table, target, sample, trial.plan.options.seed, trial.plan.task)
        if isinstance(table, SampledTable):  # It is read again, to measure the rules.
            stack.enter_context(closing.pop_all())
        return table

    with ExitStack() as stack:
        chosen = target, ignore, weights, use, group, time
        read, splitter = read_to_split(data, options, *chosen, opened)
        file, whole, declarations = read.reader.table, None, from_reading(read)
        if isinstance(file, SampledTable):
            labels = read.frame[read.target]
            whole = file.population(read.target, labels, None, read.weights, (), declarations)
        _say_columns(read, "a sample of " if whole else "")
        with working("Learning") as progress, read.rows.naming_rows():
            table = read.frame, read.target, read.weights
            result = trial.run(*table, splitter, (), read.types, progress, read.rows.source, whole)
        warn(file.strays.values() if isinstance(file, SampledTable) else ())
    learned = result.learned
    rules = result.annotated(learned.rules) if splits else learned.rules
    if not declarations.is_empty:
        rules = from_printed(declarations.written_into(rules._program))
    count, tests = learned_size(rules, trial.plan.method)
    check_output(output, [], Kind.RULES, force)  # It may have been edited meanwhile.
    if output and not (files.is_standard(output) or files.is_standard(data)) and data.is_file():
        rules = from_printed(f"{data_comment(data, options, output)}\n{rules}")
    files.deliver(output, rules._text_for(output).encode())
    for line in draw(learned) if show_tree else ():
        # Where the rules take standard output, it must hold nothing else.
        (say if files.is_standard(output) else show)(line)
    for note in learned.notes:
        say(note)
    kept = {"target": target, "ignore": ignore, "use": use, "weights": weights}
    more = {"monotone": monotone, "holdout": holdout, "group": group, "time": time}
    more |= {"sample": sample, "time-zone": time_zone}
    say_remedies(learned.advice.remedies, data, options, kept | more)
    written = "" if files.is_standard(output) else f", and wrote them to {output}"
    say(f"Learned {counted(count, 'rule')} with {counted(tests, 'test')}{written}.")
    for line in (*result.notes, *(line for part in result.scores for line in result.figures(part))):
        say(line)
    # Most rows lie outside a uniform sample, but a rare class may be wholly within one.
    if trial.holdout is None and (whole is None or whole.expansion is not None):
        say("That flatters the rules. To score them on rows they have not seen, add --holdout 0.2.")


def _say_columns(read: "TrainingData", part: str) -> None:
    say(f"Read {part}{counted(len(read.frame), 'row')} from {read.rows.source}:")
    shares, names = read.frame.isna().mean(), list(read.types)
    listed, rest = names[:_MOST_LISTED], names[_MOST_LISTED:]
    rows = [[shorten(spell_name(n), 40), read.types[n], percent(shares[n])] for n in listed]
    for line in columns([["Column", "Type", "Missing"], *rows], left=2).split("\n"):
        say(f"  {line}")
    if rest:
        kinds = listing([f"{n:,} {kind}" for kind, n in Counter(map(read.types.get, rest)).items()])
        missing = percent(float(shares[rest].mean()))
        say(f"  and {counted(len(rest), 'more column')} ({kinds}), {missing} missing")

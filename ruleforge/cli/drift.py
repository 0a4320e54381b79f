"""The command that shows how the data of a ruleset has changed."""

from pathlib import Path
from typing import Annotated

import typer

from ruleforge._api.monitoring import LIMIT
from ruleforge.cli.files import DecisionName, IncludeFolder, Json, MaxBytes, RulesFile, is_standard
from ruleforge.cli.terminal import say, show_result, warn, working
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load


def drift(
    rules: RulesFile,
    old: Annotated[Path, typer.Argument(metavar="OLD", help="Data to compare with.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Later data.")],
    options: ReadOptions,
    decision: DecisionName = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 if anything is past the limit.")
    ] = False,
    limit: Annotated[
        float, typer.Option(metavar="PSI", help="The population stability index that is too much.")
    ] = LIMIT,
    as_json: Json = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Show how the inputs, outcomes and rules moved between two tables. Needs no labels."""
    if is_standard(old) and is_standard(new):
        raise UsageError("only one of OLD and NEW can be standard input")

    from ruleforge.data.open_table import open_table
    from ruleforge.evaluation.drift import Monitor

    monitor = Monitor(load(rules, folder=include_folder, max_bytes=max_bytes), decision, limit)
    wanted = [*monitor.used, *monitor.spare]
    with (
        working("Comparing"),
        open_table(old, options, wanted, say) as before,
        open_table(new, options, wanted, say) as after,
    ):
        found = monitor.compare(monitor.of_file(before), monitor.of_file(after))
    warn(found.warnings)
    show_result(found, as_json)
    raise typer.Exit(strict and found.drifted)

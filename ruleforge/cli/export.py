"""The command that writes a ruleset for another system."""

from pathlib import Path
from typing import Annotated

import typer

from ruleforge.cli import files
from ruleforge.cli.files import DecisionName, Force, IncludeFolder, MaxBytes, Output, RulesFile
from ruleforge.cli.overwriting import Kind, check_output
from ruleforge.errors import UsageError
from ruleforge.exporters import registry
from ruleforge.language.spelling import listing
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load

_TARGETS = listing(list(registry.TARGETS), "or")


def export(
    path: RulesFile,
    to: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{_TARGETS}, if not the output's suffix.")
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For SQL: duckdb (default), sqlite, postgres or spark."),
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="For SQL: the table, or SCHEMA.TABLE.")
    ] = None,
    predicted: Annotated[
        bool, typer.Option("--predicted", help="For SQL: call the value NAME_predicted, not NAME.")
    ] = False,
    decision: DecisionName = None,
    output: Output = None,
    force: Force = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Write the rules as SQL, Python, JavaScript, PMML, JSON or YAML that decides the same way."""
    to = to or _named_by(output)
    rules = load(path, folder=include_folder, max_bytes=max_bytes)
    kind = Kind.RULES_AS_DATA if to in ("json", "yaml") else Kind.CODE
    check_output(output, [path], kind, force, rules)
    text = registry.export(rules, to, decision, dialect=dialect, table=table, predicted=predicted)
    files.deliver(output, text.encode())


def _named_by(output: Path | None) -> str:
    for name, target in registry.TARGETS.items():
        if output and output.suffix.lower() in target.suffixes:
            return name
    raise UsageError(f"say what to write with --to: {_TARGETS}")

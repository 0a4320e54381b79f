"""The command that writes a ruleset for another system."""

import re
import sys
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
_RUNNABLE = re.compile(r"\.[cm]?js$|(?<!\.d)\.[cm]?ts$", re.IGNORECASE)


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
    """Write the rules as SQL, Python, JavaScript, PMML, DMN, JSON or YAML that decides alike.

    CSV and xlsx are decision tables, which `import` reads back after they are edited.

    A JavaScript file gets its TypeScript declarations beside it. --to typescript writes only those.
    """
    to = to or _named_by(output)
    if to == "typescript" and output and _RUNNABLE.search(output.name):
        raise UsageError(
            f"--to typescript writes only declarations, and {output} is named as code that runs; "
            "--to javascript -o NAME.mjs writes the module and its declarations"
        )
    declarations = registry.declarations_path(output) if output and to == "javascript" else None
    rules = load(path, folder=include_folder, max_bytes=max_bytes)
    kind = Kind.RULES_AS_DATA if to in ("json", "yaml") else Kind.CODE
    kind = Kind.TABLE if to in ("csv", "xlsx") else kind
    if to == "xlsx" and files.is_standard(output) and sys.stdout.isatty():
        raise UsageError("xlsx is not text; name a file with -o")
    for file in (output, declarations):
        check_output(file, [path], kind, force, rules)
    text = registry.export(rules, to, decision, dialect=dialect, table=table, predicted=predicted)
    files.deliver(output, text if isinstance(text, bytes) else text.encode())
    if declarations:
        files.deliver(declarations, registry.export(rules, "typescript", decision).encode())


def _named_by(output: Path | None) -> str:
    for name, target in registry.TARGETS.items():
        if output and output.name.lower().endswith(target.suffixes):
            return name
    raise UsageError(f"say what to write with --to: {_TARGETS}")

"""The command that makes a ruleset of another tool's model."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from ruleforge.cli import files
from ruleforge.cli.data_options import with_read_options
from ruleforge.cli.files import Force, IncludeFolder, MaxBytes, Output
from ruleforge.cli.overwriting import Kind, check_output, warn_of_moved_includes
from ruleforge.cli.terminal import say, warn
from ruleforge.data.files import encode_like
from ruleforge.data.read_options import TABLE_FLAGS, ReadOptions
from ruleforge.errors import DataError, UsageError
from ruleforge.language.includes import first_file
from ruleforge.language.spelling import counted
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load
from ruleforge.serialization import named_by
from ruleforge.serialization.load import rewriting


@with_read_options(TABLE_FLAGS)
def import_model(
    path: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A table or a model, or - for standard input."),
    ],
    options: ReadOptions,
    kind: Annotated[
        str | None,
        typer.Option("--from", metavar="NAME", help="csv, xlsx, dmn, zen, pmml, c50 or jrip."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The decision's name, if not the model's.")
    ] = None,
    levels: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="A text input's values, in order. Repeatable."),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Write out the arithmetic of boosted C5.0's vote.")
    ] = False,
    outputs: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A table's column of results. Repeatable."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="STRATEGY", help="Which of a table's rows decides, if not the first."),
    ] = None,
    into: Annotated[
        Path | None,
        typer.Option(metavar="RULES", help="Replace just the table's decision in this file."),
    ] = None,
    output: Output = None,
    force: Force = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Make a rule file of a CSV or Excel table, DMN, ZEN, PMML, or C5.0's or JRip's rules."""
    listed = dict(map(_levels, levels or ()))
    in_place = into is not None and output is None
    if into and output and output.is_file() and into.is_file() and output.samefile(into):
        in_place, output = True, None
    saved = into.read_bytes() if into else b""
    base = load(into, folder=include_folder, max_bytes=max_bytes) if into else None
    form = rewriting(base._program.source)[0] if base and in_place else named_by(output)
    check_output(output, [path], Kind.RULES, force, base)

    from ruleforge.importers import detect
    from ruleforge.importers.to_ruleset import Request, TableOptions

    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    data = sys.stdin.buffer.read() if piped else path.read_bytes()
    table = TableOptions(tuple(outputs or ()), by, base, force or not in_place, options)
    imported = detect.convert(Request(name, data, target, listed, exact, table), kind)
    program, destination = imported.rules._program, into if in_place else output
    text = form.write(program) if form else first_file(program.source).text
    if into and in_place and into.read_bytes() != saved:
        raise DataError(f"{into} was saved again during the import, so it was not overwritten")
    is_same = in_place and imported.rules == base
    if not is_same:
        files.deliver(destination, encode_like(saved, text))
    for note in imported.notes:
        say(note)
    warn(imported.warnings)
    warn_of_moved_includes(imported.rules, output)
    if not files.is_standard(destination):
        done = f"which {into} has already" if is_same else f"and wrote {destination}"
        say(f"Imported {counted(imported.size, 'rule')} from {imported.origin}, {done}.")


def _levels(text: str) -> tuple[str, list[str]]:
    name, _, values = text.partition("=")
    if not name or not values.strip():
        raise UsageError(f"--levels takes NAME=VALUE,VALUE,..., not {text}")
    rows = csv.reader(values.splitlines(), skipinitialspace=True)
    return name, [value for row in rows for value in row]

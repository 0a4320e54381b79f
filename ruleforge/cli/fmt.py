"""The command that formats rule files."""

from pathlib import Path
from typing import Annotated

import typer

from ruleforge import serialization
from ruleforge._api import editing
from ruleforge.cli.files import Force, IncludeFolder, MaxBytes, RulesFiles, deliver, rule_files
from ruleforge.cli.overwriting import Kind, check_output
from ruleforge.cli.terminal import report, say
from ruleforge.data.files import write_whole
from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import RulesError
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import Ruleset, load


def fmt(
    paths: RulesFiles,
    only_check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and exit 1 if a file would change.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Write one file here, as its suffix says, or - to print rules."
        ),
    ] = None,
    force: Force = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Rewrite rule files in the standard layout, with every comment kept."""
    from ruleforge.serialization.load import rewriting

    files, failed = rule_files(paths), False
    if output is not None:
        if only_check or len(files) > 1:
            raise UsageError("-o takes one file to format, and does not go with --check")
        rules = load(files[0], folder=include_folder, max_bytes=max_bytes)
        check_output(output, files, Kind.RULES, force, rules)
        deliver(output, _formatted(rules, serialization.named_by(output)).encode())
        return
    for path in files:
        try:
            rules = load(path, folder=include_folder, max_bytes=max_bytes)
            form, saved = rewriting(rules._program.source)
            if (text := _formatted(rules, form)) != saved:
                if not only_check:
                    write_whole(path, text.encode())
                say(f"{'Would reformat' if only_check else 'Reformatted'} {path}")
                failed |= only_check
        except (RulesError, OSError) as error:
            report(error)
            failed = True
    raise typer.Exit(failed)


def _formatted(rules: Ruleset, form: serialization.Form | None) -> str:
    return form.write(rules._program) if form else str(editing.format(rules))

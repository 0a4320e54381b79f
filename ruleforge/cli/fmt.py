"""The command that formats rule files."""

from pathlib import Path
from typing import Annotated

import typer

from ruleforge import serialization
from ruleforge.cli.files import Force, IncludeFolder, MaxBytes, RulesFiles, deliver, rule_files
from ruleforge.cli.overwriting import Kind, check_output, warn_of_moved_includes
from ruleforge.cli.terminal import report, say
from ruleforge.data.files import write_whole
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.diagnostics import RulesError, Source
from ruleforge.language.includes import Spliced, included_files
from ruleforge.language.parser import parse
from ruleforge.language.printer import format_source
from ruleforge.language.source import from_file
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
        form = serialization.named_by(output)
        try:
            rules = load(files[0], folder=include_folder, max_bytes=max_bytes)
        except RulesError:
            if form or not (shared := _shared_file(files[0], max_bytes)):
                raise
            check_output(output, files, Kind.RULES, force)
            deliver(output, format_source(*shared).encode())
            return
        check_output(output, files, Kind.RULES, force, rules)
        deliver(output, _formatted(rules, form).encode())
        warn_of_moved_includes(rules, output)
        return
    unloaded: dict[Path, RulesError] = {}
    included: set[Path] = set()
    for path in files:
        try:
            rules = load(path, folder=include_folder, max_bytes=max_bytes)
            included |= {Path(name).resolve() for name in included_files(rules._program.source)}
            form, saved = rewriting(rules._program.source)
            failed |= _rewrite(path, saved, _formatted(rules, form), only_check)
        except RulesError as error:
            unloaded[path] = error
        except OSError as error:
            report(error)
            failed = True
    for path, fault in unloaded.items():
        try:
            if not (shared := _shared_file(path, max_bytes, path.resolve() in included)):
                raise fault
            failed |= _rewrite(path, shared[0].text, format_source(*shared), only_check)
        except (RulesError, OSError) as error:
            report(error)
            failed = True
    raise typer.Exit(failed)


def _rewrite(path: Path, saved: str, text: str, only_check: bool) -> bool:
    """Return whether `--check` fails."""
    if text != saved:
        if not only_check:
            write_whole(path, text.encode())
        say(f"{'Would reformat' if only_check else 'Reformatted'} {path}")
    return only_check and text != saved


def _shared_file(
    path: Path, max_bytes: int, is_included: bool = False
) -> tuple[Source, tree.File] | None:
    """Parse a file that need not load alone, since it may use the names of one that includes it."""
    source = from_file(path, max_bytes)
    if serialization.form_of(source):
        return None
    file = parse(source)
    decides = any(isinstance(node, tree.Decision) for node in file.declarations)
    return (source, file) if is_included or (file.declarations and not decides) else None


def _formatted(rules: Ruleset, form: serialization.Form | None) -> str:
    if form:
        return form.write(rules._program)
    source = rules._program.source
    if isinstance(source, Spliced):
        return format_source(source.first, parse(source.first))
    return format_source(source, rules._program.file)

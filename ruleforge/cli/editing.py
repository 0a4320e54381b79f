"""The commands for rule files alone: check, fmt and test."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ruleforge.cli.files import Json, MaxBytes
from ruleforge.cli.terminal import diagnostics_text, error_text, print_json, report, say
from ruleforge.data.files import write_whole
from ruleforge.engine.errors import DataError
from ruleforge.language.diagnostics import Diagnostic, RulesError, Source
from ruleforge.language.printer import format_source
from ruleforge.language.spelling import counted, visible
from ruleforge.language.tree import NOWHERE
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load
from ruleforge.tuning.examples import run_examples
from ruleforge.tuning.lint import lint

RulesFiles = Annotated[
    list[Path], typer.Argument(metavar="RULES...", help=".rules files, or folders that hold them.")
]


def check(paths: RulesFiles, as_json: Json = False, max_bytes: MaxBytes = MAX_BYTES) -> None:
    """Report the errors and warnings in rule files."""
    found: list[Diagnostic] = []
    files = list(_files(paths))
    for path in files:
        try:
            found += lint(load(path, max_bytes=max_bytes)._program)
        except RulesError as error:
            found += error.diagnostics
        except OSError as error:
            found.append(Source("", str(path)).diagnose(NOWHERE, "unreadable", error_text(error)))
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    if as_json:
        print_json([diagnostic.to_dict() for diagnostic in found])
    else:
        if found:
            print(diagnostics_text(found), end="\n\n")
        totals = f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}"
        print(f"Checked {counted(len(files), 'file')}: {totals}.")
    raise typer.Exit(errors > 0)


def fmt(
    paths: RulesFiles,
    only_check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and exit 1 if a file would change.")
    ] = False,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Rewrite rule files in the standard layout, with every comment kept."""
    failed = False
    for path in _files(paths):
        try:
            program = load(path, max_bytes=max_bytes)._program
            text = format_source(program.source, program.file)
            if text != program.source.text:
                if not only_check:
                    write_whole(path, text.encode())
                say(f"{'Would reformat' if only_check else 'Reformatted'} {path}")
                failed |= only_check
        except (RulesError, OSError) as error:
            report(error)
            failed = True
    raise typer.Exit(failed)


def run_tests(paths: RulesFiles, max_bytes: MaxBytes = MAX_BYTES) -> None:
    """Run the test blocks in rule files."""
    failed = False
    for path in _files(paths):
        try:
            results = run_examples(load(path, max_bytes=max_bytes))
        except (RulesError, OSError) as error:
            report(error)
            failed = True
            continue
        if failures := [failure for result in results for failure in result]:
            print(diagnostics_text(failures), end="\n\n")
            failed = True
        passed = results.count([])
        totals = f"{passed} passed, {len(results) - passed} failed" if results else "no tests"
        print(visible(f"{path}: {totals}"))
    raise typer.Exit(failed)


def _files(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        inside = sorted(path.rglob("*.rules")) if path.is_dir() else [path]
        if not inside:
            raise DataError(f"{path} holds no .rules file")
        yield from inside

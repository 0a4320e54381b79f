"""The command that runs test blocks."""

from pathlib import Path
from typing import Annotated

import typer

from ruleforge.analysis.shared_files import load_any
from ruleforge.analysis.test_runner import TestResults, junit, run_tests
from ruleforge.cli import files
from ruleforge.cli.files import Force, IncludeFolder, Json, MaxBytes, RulesFiles
from ruleforge.cli.overwriting import Kind, check_output
from ruleforge.cli.terminal import diagnostics_text, error_text, print_json, report, show
from ruleforge.language.diagnostics import RulesError
from ruleforge.language.vocabulary import MAX_BYTES


def run_test_blocks(
    paths: RulesFiles,
    junit_file: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML here.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Run the test blocks in rule files, and name the rules that no test exercises."""
    paths, runs = files.rule_files(paths), []
    check_output(junit_file, paths, Kind.JUNIT, force)
    for path in paths:
        try:
            runs.append(run := run_tests(load_any(path, include_folder, max_bytes)))
        except (RulesError, OSError) as error:
            report(error)
            runs.append(TestResults(str(path), [], {}, error_text(error)))
            continue
        if not as_json:
            failures = "" if run.passed else f"{diagnostics_text(run._failures)}\n\n"
            show(failures + run._summary())
    if as_json:
        print_json([run.to_dict() for run in runs])
    if junit_file:
        files.deliver(junit_file, junit(runs).encode())
    raise typer.Exit(not all(run.passed for run in runs))

"""The command that checks rule files."""

from collections import Counter
from os.path import realpath
from typing import Annotated

import typer

from ruleforge._api import editing
from ruleforge.analysis.shared_files import load_any
from ruleforge.cli.files import BudgetSeconds, IncludeFolder, Json, MaxBytes, RulesFiles, rule_files
from ruleforge.cli.terminal import diagnostics_text, error_text, print_json
from ruleforge.language.diagnostics import Diagnostic, RulesError, Source
from ruleforge.language.spelling import counted
from ruleforge.language.tree import NOWHERE
from ruleforge.language.vocabulary import MAX_BYTES


def check(
    paths: RulesFiles,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on a warning too.")] = False,
    budget: BudgetSeconds = None,
    as_json: Json = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Find errors, and rules that clash, leave gaps or can never decide."""
    found: list[Diagnostic] = []
    files = rule_files(paths)
    for path in files:
        try:
            found += editing.check(load_any(path, include_folder, max_bytes), budget=budget)
        except RulesError as error:
            found += error.diagnostics
        except OSError as error:
            found.append(Source("", str(path)).diagnose(NOWHERE, "unreadable", error_text(error)))
    # A file that several include, or that is also named, has each fault told once.
    found = [*{(realpath(d.file), d.line, d.column, d.message): d for d in found}.values()]
    counts = Counter(diagnostic.severity for diagnostic in found)
    if as_json:
        print_json([diagnostic.to_dict() for diagnostic in found])
    else:
        if found:
            print(diagnostics_text(found), end="\n\n")
        totals = [counted(counts["error"], "error"), counted(counts["warning"], "warning")]
        totals += [counted(counts["note"], "note")] if counts["note"] else []
        print(f"Checked {counted(len(files), 'file')}: {', '.join(totals)}.")
    raise typer.Exit(bool(counts["error"] or (strict and counts["warning"])))

"""Rules without data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ruleforge._api.arguments import as_ruleset
from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import Diagnostic
from ruleforge.language.includes import Spliced, with_first_file
from ruleforge.language.parser import parse
from ruleforge.ruleset import Ruleset, from_printed

if TYPE_CHECKING:
    from ruleforge.analysis.test_runner import TestResults


def check(rules: Ruleset, *, budget: float | None = None) -> list[Diagnostic]:
    """Return warnings about the rules, and a note for what `budget` seconds could not settle."""
    from ruleforge.analysis.check import check

    return check(as_ruleset(rules), budget)


def test(rules: Ruleset) -> TestResults:
    """Run the `test` blocks, and find the rules that they do not exercise."""
    from ruleforge.analysis.test_runner import run_tests

    return run_tests(as_ruleset(rules))


vars(test)["__test__"] = False  # Or pytest would collect it wherever it is imported.


def format(rules: Ruleset) -> Ruleset:
    """Return the same rules and comments in the standard layout, as `ruleforge fmt` writes them.

    The text of included files is left as it is.
    """
    from ruleforge.language.printer import format_source

    source = as_ruleset(rules)._program.source
    if not isinstance(source, Spliced):
        return from_printed(format_source(source, rules._program.file))
    text = format_source(source.first, parse(source.first))
    return Ruleset(load_program(with_first_file(source, text)))

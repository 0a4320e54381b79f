"""What the commands print. Results go to standard output, and all else to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ruleforge.engine.outcome import jsonable
from ruleforge.language.diagnostics import Diagnostic, RulesError
from ruleforge.language.spelling import counted, visible

_MOST_DIAGNOSTICS = 50


def escape_controls(text: str) -> str:
    """Escape control characters, apart from tabs and line ends."""
    return re.sub(r"(?:[^\t\r\n]|\r(?!\n))+", lambda run: visible(run[0]), text)


def show(result: object) -> None:
    print(escape_controls(str(result)))


def show_result(result: Any, as_json: bool) -> None:
    print_json(result.to_dict()) if as_json else show(result)


def say(text: str) -> None:
    sys.stdout.flush()  # So that both streams read in order when they go to one place.
    print(visible(text), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def report(error: Exception) -> None:
    if isinstance(error, RulesError):
        print(diagnostics_text(error.diagnostics), file=sys.stderr)
    else:
        say(f"error: {error_text(error)}")


def error_text(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def diagnostics_text(diagnostics: Sequence[Diagnostic]) -> str:
    texts = [str(found) for found in diagnostics[:_MOST_DIAGNOSTICS]]
    if rest := diagnostics[_MOST_DIAGNOSTICS:]:
        texts.append(f"{counted(len(rest), 'more fault')} follow; `check --json` lists all")
    return "\n".join(map(visible, "\n\n".join(texts).split("\n")))


def print_json(value: Any) -> None:
    print(json.dumps(jsonable(value), indent=2, allow_nan=False))


@contextmanager
def working(task: str, hidden: bool = False) -> Iterator[Callable[[float], None]]:
    """Show a progress bar, on a terminal only. Yields a function that sets it, from 0 to 1."""
    if hidden or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    parts = [progress.TextColumn(task), progress.BarColumn(), progress.TaskProgressColumn()]
    parts.append(progress.TimeElapsedColumn())
    console = Console(stderr=True)
    with progress.Progress(*parts, console=console, transient=True, redirect_stdout=False) as bar:
        line = bar.add_task(task, total=None)
        yield lambda done: bar.update(line, total=1, completed=done)

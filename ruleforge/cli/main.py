"""Gathers the commands, and turns a user's mistake into a message and an exit status."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from ruleforge.cli import check, export, fmt, import_model, lsp, serve, test
from ruleforge.cli.data_options import reads_data
from ruleforge.cli.terminal import report
from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import RuleforgeError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# The commands that read data. Each is the function of its name, in the module of its name.
_READING = (
    "learn",
    "run",
    "score",
    "explain",
    "diff",
    "drift",
    "tune",
    "report",
    "compare",
    "rank",
    "workbench",
)
for name in _READING:
    app.command()(reads_data(getattr(import_module(f"ruleforge.cli.{name}"), name)))
app.command()(check.check)
app.command()(fmt.fmt)
app.command("test")(test.run_test_blocks)
app.command()(export.export)
app.command("import")(import_model.import_model)
app.command()(serve.serve)
app.command()(lsp.lsp)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ruleforge {version('ruleforge')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn rules from data, edit them as text, and run them."""


def _hang_up(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # The terminal and the shell may each send one.
    sys.exit(128 + number)


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # What is redirected must load again.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A batch is many small lists without cycles, which the collector would scan again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # Or it would scan all of pandas and numba on the way out.
    # Leaving by an exception removes any half-written file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # By nohup.
        signal.signal(signal.SIGHUP, _hang_up)
    try:
        app(arguments, prog_name="ruleforge")
    except (RuleforgeError, OSError) as error:
        report(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)

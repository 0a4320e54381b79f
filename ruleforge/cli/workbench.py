"""The command that opens the workbench in a browser."""

from pathlib import Path
from typing import Annotated

import typer

from ruleforge.cli.terminal import say
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import DataError, UsageError

_PACKAGES = '"nicegui>=4.2,<5" sqlglot'


def workbench(
    options: ReadOptions,
    rules: Annotated[
        Path | None,
        typer.Argument(metavar="[RULES]", help="A .rules file. It need not exist yet."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Argument(metavar="[DATA]", help="A data file. On its own, it starts at learning."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Learn, edit and look at rules in a browser, and see the effect of each change.

    It reads and writes only in the current folder.
    """
    import secrets
    import threading
    import webbrowser

    try:
        from ruleforge.web import server
        from ruleforge.workbench import app

        app.libraries()
    except ModuleNotFoundError as error:
        raise DataError(f"workbench needs {error.name}: pip install {_PACKAGES}") from None
    from ruleforge.workbench.folder import RULES
    from ruleforge.workbench.session import Session

    if rules and not data and rules.suffix.lower() != RULES:
        rules, data = None, rules
    if options != ReadOptions() and not data:
        raise UsageError("the flags for reading need DATA; or add them to the `# data:` comment")
    session, token = Session(Path.cwd(), rules, data, options), secrets.token_urlsafe(24)
    with server.listen(("127.0.0.1", port), "--port") as listener:
        running = server.prepare(app.build(session, token))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        say("The workbench is at this address, until Ctrl-C:")
        print(address, flush=True)
        if not no_browser:  # A browser in the terminal would block.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        running.run([listener])

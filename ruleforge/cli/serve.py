"""The command that decides over HTTP."""

import os
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import typer

from ruleforge._watch.follower import Following, read
from ruleforge._watch.handle import Watched
from ruleforge.analysis.compatibility import breaking_changes
from ruleforge.cli.files import IncludeFolder, MaxBytes, RulesFiles, rule_files
from ruleforge.cli.terminal import say
from ruleforge.data.polling import POLL_SECONDS
from ruleforge.errors import DataError, UsageError
from ruleforge.language.diagnostics import RulesError
from ruleforge.language.spelling import listing, visible
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.serve.bodies import Limits

_TOKEN = "RULEFORGE_TOKEN"


def serve(
    paths: RulesFiles,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also take this name in Host and Origin. Repeatable."),
    ] = None,
    allow_anonymous: Annotated[
        bool, typer.Option("--allow-anonymous", help="Serve beyond loopback without a token.")
    ] = False,
    allow_breaking: Annotated[
        bool, typer.Option("--allow-breaking", help="Reload even a file that would break callers.")
    ] = False,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add a line of JSON for each record that is decided."),
    ] = None,
    shadow: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also run these rules, and count where they differ."),
    ] = None,
    max_body: Annotated[
        int, typer.Option(min=1, metavar="BYTES", help="The size limit of a request's body.")
    ] = Limits.body,
    max_depth: Annotated[
        int, typer.Option(min=1, max=500, help="How deep a body's JSON may nest.")
    ] = Limits.depth,
    max_records: Annotated[
        int, typer.Option(min=1, help="The most records in a batch.")
    ] = Limits.records,
    interval: Annotated[
        float, typer.Option(metavar="SECONDS", help="How often to look for a changed file.")
    ] = POLL_SECONDS,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Decide over HTTP, and reload each file when it changes.

    If RULEFORGE_TOKEN is set, requests must carry it as a bearer token.
    Serving beyond loopback needs it, or --allow-anonymous.
    """
    try:
        from ruleforge.serve import app
        from ruleforge.web import hosts, server
    except ModuleNotFoundError as error:
        packages = 'fastapi "uvicorn[standard]" prometheus-client'
        raise DataError(f"serve needs {error.name}: pip install {packages}") from None

    token, address = _token(), server.resolve(host, port)
    is_local = ip_address(address[0]).is_loopback
    if not (is_local or token or allow_anonymous):
        raise UsageError(
            f"anyone who can reach {address[0]} could use and read these rules; "
            f"set {_TOKEN}, or pass --allow-anonymous if that is meant"
        )
    names = hosts.named([*(allow_host or ()), *([] if ":" in host else [host])])
    allowed = hosts.Hosts(names, any_address=not is_local) if is_local or allow_host else None
    # A request that names no decision gets them all, so the default decision may change.
    comparisons = [] if allow_breaking else [breaking_changes]
    options = Following(interval, max_bytes, include_folder)
    named = _by_name(_without_parts(paths, options))
    logs, shadows = _logs(named, log), _shadows(named, shadow)
    _show_reloads()
    # They are never closed, since that would wait for a reload to end.
    watched = {
        name: Watched(path, options, comparisons, None, logs.get(name), shadows.get(name))
        for name, path in named.items()
    }
    with server.listen(address) as listener:
        limits = Limits(max_body, max_depth, max_records)
        running = server.prepare(app.build(watched, limits, token, allowed))
        _announce(list(watched), *listener.getsockname()[:2])
        running.run([listener])


def _token() -> bytes | None:
    if _TOKEN not in os.environ:
        return None
    # A secret that came from a file often ends in a line break.
    if token := os.fsencode(os.environ[_TOKEN]).strip():
        return token
    raise UsageError(f"{_TOKEN} is empty; give it a value, or unset it to serve without a token")


def _without_parts(paths: list[Path], options: Following) -> list[Path]:
    """Return the rule files, but for those in a folder that are only there to be included."""
    files = rule_files(paths)
    if files == paths:
        return files
    found = {path: read(path, options) for path in files}
    included = {part.resolve() for _, parts in found.values() for part in parts}

    def is_part(path: Path) -> bool:
        error = found[path][0]
        if path in paths or not isinstance(error, RulesError):
            return False
        lacks_decision = all(fault.code == "no-decision" for fault in error.diagnostics)
        return path.resolve() in included or (lacks_decision and path.stat().st_size > 0)

    # If all are parts, as in a circle of includes, their errors say so.
    served = [path for path in files if not is_part(path)] or files
    for path in files:
        if path not in served and path.resolve() not in included:
            say(f"{path} has no decision, and is not served.")
    return served


def _by_name(paths: list[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        name = visible(path.stem)
        other = named.setdefault(name, path)
        if other != path and not other.samefile(path):
            raise UsageError(f"{other} and {path} would both be served as {name}; rename one")
    return named


def _logs(named: dict[str, Path], log: Path | None) -> dict[str, Path]:
    """Return the log of each ruleset. In one file, each would take the others' lines for data."""
    if log is None or not log.is_dir():
        return _for_the_only(named, log, "--log", "a folder, to get a NAME.jsonl for each")
    return {name: log / f"{name}.jsonl" for name in named}


def _shadows(named: dict[str, Path], shadow: Path | None) -> dict[str, Path]:
    """Return the shadow of each ruleset that has one."""
    if shadow is None or not shadow.is_dir():
        return _for_the_only(named, shadow, "--shadow", "a folder with files of the same names")
    found = {name: shadow / path.name for name, path in named.items()}
    # If none is there yet, each is reported as absent, and waited for.
    return {name: path for name, path in found.items() if path.exists()} or found


def _for_the_only(
    named: dict[str, Path], file: Path | None, flag: str, instead: str
) -> dict[str, Path]:
    if file and len(named) > 1:
        raise UsageError(f"there are several rulesets, so {flag} must be {instead}; {file} is none")
    return dict.fromkeys(named, file) if file else {}


def _show_reloads() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("ruleforge").setLevel(logging.INFO)


def _announce(names: list[str], address: str, port: int) -> None:
    host = f"[{address}]" if ":" in address else address
    say(f"Serving {listing(names)} at http://{host}:{port}")

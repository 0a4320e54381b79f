"""The guard that keeps -o from destroying an input, edited rules or an unrelated file."""

from __future__ import annotations

import errno
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from os.path import getmtime
from pathlib import Path
from typing import TYPE_CHECKING

from ruleforge.cli.files import is_standard
from ruleforge.cli.terminal import say
from ruleforge.data.checksum import is_edited
from ruleforge.data.read_options import SUFFIXES
from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import RulesError
from ruleforge.language.includes import included_files
from ruleforge.language.printer import print_file
from ruleforge.ruleset import Ruleset, load
from ruleforge.serialization import named_by
from ruleforge.serialization.load import Printed

if TYPE_CHECKING:
    pass

_HEAD_BYTES = 1 << 16
# How rules text begins, and the keys of its JSON and YAML forms. A broken file still matches.
_RULES = re.compile(
    r"""(?:\s|\#.*)*+
        (?i: ruleforge\s+\d | inputs\s*(?:\{|\((?:missing|decimal|date_format)\s)
           | let\s+(?:`.*`|\w\S*?)\s*[=(] | test\s+".*"\s*\{
           | include\s+".*" | function\s+\S+\(.*\)\s*=(?!>)
           | decide\s+(?:`.*`|[^\s:(=]+)\s*(?:[:(=]|by\s) )
    | \s*\{ (?s:.*?) "(?:ruleforge"\s*:\s*\d | declarations"\s*:\s*\[\s*\{\s*"(?:inputs|comments)")
    | (?:.*\n)*? (?:ruleforge:\ *\d | declarations:\s*-\ )""",
    re.VERBOSE,
)
# JSON is left out, since it may hold either.
_DATA_SUFFIXES = {*SUFFIXES} - {".json", ".c50"}
_C50_SUFFIXES = (".names", ".data", ".test", ".cases")


class Kind(Enum):
    """What a command writes."""

    DATA = "data"
    RULES = "rules"
    # Rules as JSON or YAML, which are exported again after each edit to their source.
    RULES_AS_DATA = "the exported rules"
    CODE = "the export"
    TABLE = "the decision table"
    REPORT = "the report"
    PLOT = "the plot"
    JUNIT = "JUnit XML"


# Found near the start of an earlier result.
_SIGNATURES = {
    Kind.CODE: r'written by `ruleforge export`|<Application name="ruleforge"|\bAS _rf_\w',
    Kind.REPORT: r"default-src 'none'; style-src 'unsafe-inline'\">\s*<title>Rules for ",
    Kind.PLOT: r'\A<svg [^>]* font-family="sans-serif" font-size="13" fill="#1f2328">',
    Kind.JUNIT: r'<testsuites name="ruleforge"',
}


def check_output(
    output: Path | None,
    inputs: Sequence[Path | None],
    kind: Kind = Kind.DATA,
    force: bool = False,
    source: Ruleset | None = None,
) -> None:
    """Raise before the work, not after it, if writing the result would fail or destroy a file.

    `source` is the ruleset that the result is made from.
    """
    if output is None or is_standard(output):
        return
    if output.is_dir() or not output.parent.is_dir():
        code = errno.EISDIR if output.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(output))
    inputs = [*inputs, *map(Path, included_files(source._program.source) if source else ())]
    if output.is_file() and any(_is_read(output, path) for path in inputs if path):
        raise UsageError(f"{output} is an input too, and would be lost; write to another file")
    if named := _misnamed(output, kind):
        raise UsageError(f"{output} is named as {named}, so {kind.value} will not be written to it")
    if output.is_file() and not force and (reason := _why_keep(output, kind, source)):
        way = "delete it first" if kind is Kind.DATA else "give --force to replace it"
        raise UsageError(f"{output} {reason}; write to another file, or {way}")


def warn_of_moved_includes(rules: Ruleset, output: Path | None) -> None:
    """Warn if rules text went to a folder from which its `include` lines lead elsewhere."""
    source = rules._program.source
    if output is None or is_standard(output) or named_by(output) or not included_files(source):
        return
    if not output.parent.samefile(Path(source.name).parent):
        say(f"warning: the paths that {output} includes now start from its own folder")


def _is_read(output: Path, path: Path) -> bool:
    """Whether reading `path` reads `output`, even as standard input or as one of several files."""
    if is_standard(path):
        with suppress(io.UnsupportedOperation):  # A stream in memory is no file.
            return os.path.samestat(output.stat(), os.fstat(sys.stdin.fileno()))
        return False
    if path.is_dir():
        return output.resolve().is_relative_to(path.resolve())
    unzipped, paths = Path(str(path).removesuffix(".gz")), [path]
    if unzipped.suffix in _C50_SUFFIXES:
        paths.append(unzipped.with_suffix(".data" if unzipped.suffix == ".names" else ".names"))
    return any(path.is_file() and output.samefile(path) for path in paths)


def _misnamed(path: Path, kind: Kind) -> str | None:
    """Return what the suffix says that the file is, or None if that suits `kind`."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".rules":
        return None if kind is Kind.RULES else "a rule file"
    in_c50_set = suffix in _C50_SUFFIXES and path.with_suffix(".names").is_file()
    is_data = suffix in _DATA_SUFFIXES or in_c50_set
    return "a data file" if is_data and kind not in (Kind.DATA, Kind.TABLE) else None


def _why_keep(path: Path, kind: Kind, source: Ruleset | None) -> str | None:
    """Return why an existing file must not be replaced, or None if it may be."""
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    encoding = "utf-16" if start.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    head = start.decode(encoding, "replace")
    if not head.strip() or (kind in _SIGNATURES and re.search(_SIGNATURES[kind], head)):
        return None
    if _RULES.match(head):
        return (
            _lost_edits(path, kind, source)
            if kind in (Kind.RULES, Kind.RULES_AS_DATA)
            else "holds rules"
        )
    if kind is Kind.TABLE and source:
        from ruleforge.importers.sheets.model import is_spare

        reason = "is not an earlier export, or has edits that the rules lack"
        return None if is_spare(path, source) else reason
    if kind in _SIGNATURES:
        return "is not an earlier result of this command"
    return None if kind is Kind.DATA else "holds something other than rules"


def _lost_edits(path: Path, kind: Kind, source: Ruleset | None) -> str | None:
    try:
        held = load(path, max_bytes=None)._program
    except RulesError:
        return "holds rules that do not load, as in the middle of an edit"
    if isinstance(held.source, Printed) and held.source.remark:
        return "has a comment that was added by hand"
    if source is not None:
        is_export = kind is Kind.RULES_AS_DATA and isinstance(held.source, Printed)
        # An export that differs and is newer than its source was changed by something else.
        is_stale = is_export and getmtime(path) <= getmtime(source._program.source.name)
        if is_stale and held.decisions.keys() & source.decisions:
            return None
        if print_file(held.file) == print_file(source._program.file):
            return None
    edited = is_edited(held)
    if edited is None:
        return "may hold rules written or edited by hand"
    return "has been edited since it was learned or imported" if edited else None

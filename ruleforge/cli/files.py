"""The arguments that commands share, and the reading and writing of the files that they name."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from ruleforge.cli.terminal import escape_controls
from ruleforge.data.files import writing_whole
from ruleforge.errors import DataError

if TYPE_CHECKING:
    from ruleforge.data.costs import Costs

RulesFile = Annotated[
    Path, typer.Argument(metavar="RULES", help="A .rules file, or its JSON or YAML form.")
]
RulesFiles = Annotated[
    list[Path], typer.Argument(metavar="RULES...", help=".rules files, or folders that hold them.")
]
DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="CSV, JSON, Parquet, Excel, ARFF or C5.0 data, or - for standard input.",
    ),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace the output file even if that loses edits.")
]
DecisionName = Annotated[
    str | None, typer.Option("--decision", metavar="NAME", help="Only this decision.")
]
CostsFile = Annotated[
    Path | None,
    typer.Option(
        "--costs", metavar="FILE", help="YAML: `yes: {no: 4}` makes saying no for yes cost 4."
    ),
]
BudgetSeconds = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="How long to reason. A large file gets longer."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
IncludeFolder = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Where included files may be, if not beside the rules."),
]
MaxBytes = Annotated[int, typer.Option(min=1, help="The size limit of a .rules file.")]


def rule_files(paths: Sequence[Path]) -> list[Path]:
    return [file for path in paths for file in (_rule_files_in(path) if path.is_dir() else [path])]


def _rule_files_in(folder: Path) -> list[Path]:
    """Skips hidden names: an editor's, or the copies behind the links of a Kubernetes volume."""
    found = [
        path
        for path in sorted(folder.rglob("*.rules"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise DataError(f"{folder} holds no .rules file")
    return found


def read_costs(path: Path | None) -> Costs | None:
    from ruleforge.data import costs

    return None if path is None else costs.read_costs(path)


def is_standard(output: Path | None) -> bool:
    return output is None or str(output) == "-"


@contextmanager
def delivering(output: Path | None) -> Iterator[BinaryIO]:
    if output is None or is_standard(output):
        sys.stdout.flush()
        yield sys.stdout.buffer  # A text stream may change line ends within cells.
        sys.stdout.buffer.flush()
    else:
        with writing_whole(output) as file:
            yield file


def deliver(output: Path | None, content: bytes) -> None:
    """Write UTF-8 text exactly, except that a terminal gets its control characters escaped."""
    with delivering(output) as file:
        file.write(escape_controls(content.decode()).encode() if file.isatty() else content)

"""The arguments and the handling of files that several commands share."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ruleforge.data.files import write_whole
from ruleforge.engine.errors import DataError, RecordError, UsageError

if TYPE_CHECKING:
    from ruleforge.data.reading import TextTable

RulesFile = Annotated[Path, typer.Argument(metavar="RULES", help="A .rules file.")]
DataFile = Annotated[
    Path, typer.Argument(metavar="DATA", help="A CSV or TSV file, or - for standard input.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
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
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
MaxBytes = Annotated[int, typer.Option(min=1, help="The size limit of a .rules file.")]


def check_output(output: Path | None, inputs: Sequence[Path]) -> None:
    """Find out before the work, not after it, that the result has nowhere to go."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        code = errno.EISDIR if output.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(output))
    if output.is_file() and any(path.is_file() and output.samefile(path) for path in inputs):
        raise UsageError(f"{output} is an input too, and would be lost; write to another file")


def is_standard(output: Path | None) -> bool:
    return output is None or str(output) == "-"


def deliver(text: str, output: Path | None) -> None:
    if output is None or is_standard(output):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())  # A text stream may change line ends within cells.
        sys.stdout.buffer.flush()
    else:
        write_whole(output, text.encode())


@contextmanager
def naming_rows(table: TextTable) -> Iterator[None]:
    """Put the file and the line before what is said of a row."""
    try:
        yield
    except RecordError as error:
        if error.row is None:
            raise
        raise DataError(f"{table.place(error.row)}: {error.message}") from None

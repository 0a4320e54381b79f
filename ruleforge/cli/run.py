"""The command that runs rules on data."""

from __future__ import annotations

import sys
from itertools import starmap
from typing import TYPE_CHECKING, Annotated

import typer

from ruleforge.cli import files
from ruleforge.cli.data_options import KeepGoing
from ruleforge.cli.files import DataFile, DecisionName, IncludeFolder, MaxBytes, Output, RulesFile
from ruleforge.cli.overwriting import check_output
from ruleforge.cli.terminal import say, warn, working
from ruleforge.data.read_options import OUTPUT_FORMATS, ReadOptions
from ruleforge.errors import UsageError
from ruleforge.language.spelling import counted, listing
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = listing(OUTPUT_FORMATS, "or")


def run(
    path: RulesFile,
    data: DataFile,
    options: ReadOptions,
    output: Output = None,
    to: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{_FORMATS}, if not the output's suffix.")
    ] = None,
    excel: Annotated[
        bool, typer.Option("--excel", help="Write CSV for Excel: a byte order mark, and quotes.")
    ] = False,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Put no ' before CSV cells that look like formulas.")
    ] = False,
    reasons: Annotated[
        int | None, typer.Option(metavar="N", help="Add the N inputs that gave a row most points.")
    ] = None,
    lowest: Annotated[
        bool, typer.Option("--lowest", help="With --reasons: those that cost it most points.")
    ] = False,
    keep_going: KeepGoing = False,
    decision: DecisionName = None,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Decide every row, and write the data's columns and then the outcome's."""
    rules = load(path, folder=include_folder, max_bytes=max_bytes)
    program, targets = rules._program, rules._targets(decision)
    check_output(output, [path, data])
    if lowest and reasons is None:
        raise UsageError("--lowest needs --reasons")

    from ruleforge.data.inputs import KEEP_GOING_ADVICE, Inputs
    from ruleforge.data.open_table import open_table, output_format, write_table
    from ruleforge.data.pipeline import read_ahead
    from ruleforge.data.tables import Batch
    from ruleforge.data.writers import Decided, output_columns
    from ruleforge.engine.reason_codes import scored_by
    from ruleforge.engine.table import frames, reason_codes
    from ruleforge.frames.partitions import Job

    job = Job(program, targets, keep_going)
    added = [] if reasons is None else reason_codes.column_names(reasons)
    scored = [scored_by(program, targets).name] if reasons else []

    def decided(batch: Batch, frame: pd.DataFrame) -> Decided:
        if not keep_going:
            batch.check()
        with batch.naming_rows(KEEP_GOING_ADVICE):
            outcomes = job.run_batch(frame)
        if reasons:
            found = reason_codes.reasons(frames.Run(program, frame, scored), reasons, lowest, True)
            found = found[outcomes.iloc[:, -1].isna()] if keep_going else found
            for name, column in found.items():
                outcomes.insert(outcomes.shape[1] - keep_going, name, column, allow_duplicates=True)
        if batch.faults:
            outcomes = outcomes.astype(object)
            outcomes.loc[list(batch.faults)] = None
            outcomes.loc[list(batch.faults), "error"] = list(batch.faults.values())
        if keep_going:
            inputs.count_refused(batch, outcomes["error"].dropna().to_dict())
        if batch.progress:
            progress(batch.progress)
        return Decided([*batch.columns, *(column for _, column in outcomes.items())], batch.records)

    on_screen = files.is_standard(output) and sys.stdout.isatty()
    kind, wanted = output_format(output, to, excel), program.input_names(targets)
    with (
        working("Deciding", on_screen) as progress,
        open_table(data, options, wanted, say) as table,
    ):
        inputs = Inputs(table, program, targets)
        columns = output_columns(table, program, targets, keep_going, added)
        frames_read = ((batch, inputs.read(batch, coded=True)) for batch in table.batches())
        with files.delivering(output) as file:
            batches = starmap(decided, read_ahead(frames_read))
            notes = write_table(file, output, kind, columns, batches, excel, verbatim)
    for note in notes:
        say(note)
    warn(inputs.warnings(f"with the cause in {columns[-1].header}"))
    say(f"Decided {counted(inputs.rows - inputs.refused, 'row')}; {inputs.missing_text()}.")

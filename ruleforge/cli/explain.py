"""The command that explains one decision."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ruleforge.cli.files import DecisionName, IncludeFolder, Json, MaxBytes, RulesFile
from ruleforge.cli.terminal import say, show_result
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import DataError, InputError, UsageError
from ruleforge.language.spelling import counted, nearest, spell_name
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import Ruleset, load


def explain(
    path: RulesFile,
    options: ReadOptions,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A data file, with --row.")
    ] = None,
    record: Annotated[
        str | None, typer.Option(metavar="JSON", help="The record, as a JSON object.")
    ] = None,
    row: Annotated[
        int | None, typer.Option(metavar="N", help="A row of DATA; 1 is the one under the header.")
    ] = None,
    decision: DecisionName = None,
    as_json: Json = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Show why each rule did or did not decide one record."""
    if (data is None) != (row is None) or (data is None) == (record is None):
        raise UsageError("give either --record JSON, or DATA and --row N")
    rules = load(path, folder=include_folder, max_bytes=max_bytes)
    if data is None or row is None:
        explanation = rules.explain(_parse_record(rules, record or ""), decision)
    else:
        explanation = rules.explain(_read_row(rules, data, options, row, decision), decision)
    show_result(explanation, as_json)


def _read_row(
    rules: Ruleset, data: Path, options: ReadOptions, row: int, decision: str | None
) -> Any:
    from ruleforge.data.inputs import Inputs
    from ruleforge.data.open_table import open_table

    targets = rules._targets(decision)
    with open_table(data, options, rules._program.input_names(targets), say) as table:
        inputs = Inputs(table, rules._program, targets)
        for batch in table.batches():
            if row in batch.index:
                frame = inputs.read(batch)
                if row in batch.faults:
                    raise DataError(f"{batch.place(row)}: {batch.faults[row]}")
                with batch.naming_rows():
                    rules.apply(frame.loc[[row]], decision)  # So that an error names the row.
                return {name: frame[name][row] for name in frame}
    rows = counted(batch.index.stop - 1, "row")
    raise DataError(f"{table.name} has no row {row}: it has {rows}, numbered from 1")


def _parse_record(rules: Ruleset, text: str) -> Any:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'--record is not JSON such as {{"age": 30}}: {error}') from None
    # A misspelt key would only show as a missing input.
    inputs = rules._program.input_names(rules._program.definitions)
    known = {*inputs, *(name.partition(".")[0] for name in inputs)}
    for key in record if isinstance(record, dict) else ():
        if key not in known and (near := nearest(key, (i for i in inputs if i not in record))):
            say(f"warning: {spell_name(key)} is not an input; did you mean {spell_name(near)}?")
    return record

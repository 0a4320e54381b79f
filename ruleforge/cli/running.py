"""The commands that run rules on data: run, score and explain."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ruleforge.cli import files
from ruleforge.cli.files import CostsFile, DataFile, DecisionName, Json, MaxBytes, Output, RulesFile
from ruleforge.cli.terminal import print_json, say, working
from ruleforge.engine.errors import DataError, InputError, UsageError
from ruleforge.language.spelling import counted, listing, nearest, spell_name
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import Ruleset, load

if TYPE_CHECKING:
    import pandas as pd


def run(
    path: RulesFile,
    data: DataFile,
    output: Output = None,
    decision: DecisionName = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Decide every row, and write the data's columns and then the outcome's as CSV."""
    rules = load(path, max_bytes=max_bytes)
    targets = rules._targets(decision)
    files.check_output(output, [path, data])

    from ruleforge.data.cells import read_inputs
    from ruleforge.data.reading import check_format, read_table
    from ruleforge.data.writing import with_outcomes

    suffix = output.suffix.lower() if output else ""
    if suffix in (".gz", ".rules"):
        raise UsageError(f"{output}: run writes CSV or TSV, not {suffix} files")
    check_format(output or "")
    with working("Deciding"):
        table = read_table(data)
        frame = read_inputs(table, rules._program, targets)
        with files.naming_rows(table):
            outcomes = rules.apply(frame, decision)
        text = with_outcomes(table, outcomes, targets, "\t" if suffix == ".tsv" else ",")
    files.deliver(text, output)
    say(f"Decided {counted(len(frame), 'row')}; {_missing_inputs(frame)}.")


def _missing_inputs(frame: pd.DataFrame) -> str:
    gaps = frame.isna()
    each = [f"{spell_name(str(name))} in {rows:,}" for name, rows in gaps.sum().items() if rows]
    rows = f"{counted(int(gaps.any(axis=1).sum()), 'row')} had missing inputs"
    return f"{rows} ({listing(each, most=6)})" if each else rows


def score(
    path: RulesFile,
    data: DataFile,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column of labels, if not the decision's name."),
    ] = None,
    decision: DecisionName = None,
    costs: CostsFile = None,
    as_json: Json = False,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Compare a decision with the labels in the data."""
    rules = load(path, max_bytes=max_bytes)

    from ruleforge.cli.scores import score_text
    from ruleforge.data.cells import read_declared, read_inputs
    from ruleforge.data.costs import read_costs
    from ruleforge.data.reading import read_table
    from ruleforge.tuning import scoring

    prices = None if costs is None else read_costs(costs)
    with working("Scoring"):
        table, program = read_table(data), rules._program
        headers = [header.strip() for header in table.cells.columns]
        # Of several decisions, the one that the labels are named after is meant.
        named = [name for name in rules.decisions if name in ([target] if target else headers)]
        name = rules._one(named[0] if decision is None and len(named) == 1 else decision)
        column = name if target is None else target
        frame = read_inputs(table, program, [name])
        try:
            labels = read_declared(table, program, {column: program.types[name]})[column]
        except DataError as error:
            raise DataError(f"{error}; name the column of labels with --target") from None
        with files.naming_rows(table):
            result = scoring.score(rules, frame, name, labels)
    if as_json:
        print_json(result.to_dict(prices))
    else:
        print(score_text(result, prices))
    if result.unlabelled:
        say(f"Left out {counted(result.unlabelled, 'row')} without a label.")


def explain(
    path: RulesFile,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A CSV or TSV file, with --row.")
    ] = None,
    record: Annotated[
        str | None, typer.Option(metavar="JSON", help="The record, as a JSON object.")
    ] = None,
    row: Annotated[
        int | None, typer.Option(metavar="N", help="A row of DATA; 1 is the one under the header.")
    ] = None,
    decision: DecisionName = None,
    as_json: Json = False,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Show why each rule did or did not decide one record."""
    if (data is None) != (row is None) or (data is None) == (record is None):
        raise UsageError("give either --record JSON, or DATA and --row N")
    rules = load(path, max_bytes=max_bytes)
    if data is None or row is None:
        explanation = rules.explain(_parse_record(rules, record or ""), decision)
    else:
        from ruleforge.data.cells import read_inputs
        from ruleforge.data.reading import read_table

        table = read_table(data)
        if not 1 <= row <= len(table.cells):
            rows = counted(len(table.cells), "row")
            raise DataError(f"{table.name} has no row {row}: it has {rows}, numbered from 1")
        frame = read_inputs(table, rules._program, rules._targets(decision))
        with files.naming_rows(table):
            rules.apply(frame.loc[[row]], decision)  # So that an error names the row.
        explanation = rules.explain({name: frame[name][row] for name in frame}, decision)
    if as_json:
        print_json(explanation.to_dict())
    else:
        print(explanation)


def _parse_record(rules: Ruleset, text: str) -> Any:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'--record is not JSON such as {{"age": 30}}: {error}') from None
    # A misspelt key would only show as a missing input.
    inputs = [field.name for field in rules._program.inputs(rules._program.definitions)]
    known = {*inputs, *(name.partition(".")[0] for name in inputs)}
    for key in record if isinstance(record, dict) else ():
        if key not in known and (near := nearest(key, (i for i in inputs if i not in record))):
            say(f"warning: {spell_name(key)} is not an input; did you mean {spell_name(near)}?")
    return record

"""The commands that run rules on data: run and score."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ruleforge.cli import files
from ruleforge.cli.files import CostsFile, DataFile, DecisionName, Json, MaxBytes, Output, RulesFile
from ruleforge.cli.reading import opened
from ruleforge.cli.terminal import print_json, say, warn, working
from ruleforge.cli.writing import WRITTEN, table_file, table_writer
from ruleforge.data.layout import Layout
from ruleforge.engine.errors import DataError
from ruleforge.engine.outcome import plain
from ruleforge.language.spelling import counted, listing
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import load

if TYPE_CHECKING:
    import pandas as pd

    from ruleforge.data.tables import Batch


KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Record a bad row's error, and go on.")
]
_ADVICE = "; --missing adds a mark for no value, and --keep-going goes on past bad rows"


def run(
    path: RulesFile,
    data: DataFile,
    layout: Layout,
    output: Output = None,
    to: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"{listing(WRITTEN, 'or')}, if not the output's suffix."),
    ] = None,
    excel: Annotated[
        bool, typer.Option("--excel", help="Write CSV that a spreadsheet opens safely.")
    ] = False,
    keep_going: KeepGoing = False,
    decision: DecisionName = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Decide every row, and write the data's columns and then the outcome's."""
    rules = load(path, max_bytes=max_bytes)
    program, targets, refused = rules._program, rules._targets(decision), _Refused()
    files.check_output(output, [path, data])
    write = table_writer(output, to, excel)

    from ruleforge.data.inputs import Inputs
    from ruleforge.data.writing import output_columns

    def decided(batch: Batch) -> list[pd.Series]:
        frame = inputs.read(batch)
        if not keep_going:
            batch.check()
        with files.naming_rows(batch, _ADVICE):
            errors: Any = "record" if keep_going else "raise"
            outcomes = rules.apply(frame, decision, errors=errors)
        if keep_going:
            outcomes = outcomes.astype(object)
            outcomes.loc[list(batch.faults)] = None
            outcomes.loc[list(batch.faults), "error"] = list(batch.faults.values())
            refused.add(batch, outcomes["error"].dropna().to_dict())
        return [*batch.columns, *(_plain(column) for _, column in outcomes.items())]

    on_screen = files.is_standard(output) and sys.stdout.isatty()
    wanted = program.input_names(targets)
    with working("Deciding", on_screen), opened(data, layout, wanted) as table:
        inputs = Inputs(table, layout, program, targets)
        columns = output_columns(table, program, targets, keep_going)
        with table_file(output) as file:
            write(file, columns, map(decided, table.batches()))
    warn([*inputs.warnings(), *refused.warnings(f"with the cause in {columns[-1].header}")])
    say(f"Decided {counted(inputs.rows - refused.rows, 'row')}; {inputs.missing_text()}.")


def _plain(column: pd.Series) -> pd.Series:
    """A whole number is written the same way, whatever else its batch holds."""
    from ruleforge.data.tables import objects
    from ruleforge.data.writing import converted

    return objects(converted(column, plain), column.index)


@dataclass
class _Refused:
    rows: int = 0
    first: str = ""

    def add(self, batch: Batch, errors: Mapping[Any, str]) -> None:
        self.rows += len(errors)
        if errors and not self.first:
            self.first = f"{batch.place(min(errors))}: {errors[min(errors)]}"

    def warnings(self, fate: str) -> list[str]:
        text = (
            f"{counted(self.rows, 'row')} could not be decided, {fate}. The first is {self.first}"
        )
        return [text] if self.rows else []


def score(
    path: RulesFile,
    data: DataFile,
    layout: Layout,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column of labels, if not the decision's name."),
    ] = None,
    decision: DecisionName = None,
    costs: CostsFile = None,
    keep_going: KeepGoing = False,
    as_json: Json = False,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Compare a decision with the labels in the data."""
    rules, refused = load(path, max_bytes=max_bytes), _Refused()

    from ruleforge.cli.scores import score_text
    from ruleforge.data.binding import bind, fold
    from ruleforge.data.costs import read_costs
    from ruleforge.data.inputs import Inputs
    from ruleforge.tuning.scoring import Tally

    prices = None if costs is None else read_costs(costs)
    wanted = rules._program.input_names(rules.decisions)
    wanted += [target] if target else rules.decisions
    with working("Scoring"), opened(data, layout, wanted) as table:
        # Of several decisions, the one that the labels are named after is meant.
        headers = {*map(fold, [target] if target else (field.name for field in table.fields))}
        named = [name for name in rules.decisions if fold(name) in headers]
        name = rules._one(named[0] if decision is None and len(named) == 1 else decision)
        inputs, tally = (
            Inputs(table, layout, rules._program, [name]),
            Tally(rules, name, keep_going),
        )
        try:
            (label,) = bind(table, [target or name], inputs.fields).values()
        except DataError as error:
            raise DataError(f"{error}; name the column of labels with --target") from None
        for batch in table.batches():
            frame, labels = inputs.read(batch), inputs.column(batch, label, name)
            if not keep_going:
                batch.check()
            with files.naming_rows(batch, _ADVICE):
                errors = tally.add(frame, labels, list(batch.faults))
            refused.add(batch, errors | batch.faults)
    result = tally.score(label.name)
    if as_json:
        print_json(result.to_dict(prices) | ({"refused": refused.rows} if keep_going else {}))
    else:
        print(score_text(result, prices))
    warn([*inputs.warnings(), *refused.warnings("which counts as wrong where there is a label")])
    if result.unlabelled:
        say(f"Left out {counted(result.unlabelled, 'row')} without a label.")

"""The command that learns."""

from typing import Annotated, Any

import typer

from ruleforge.cli import files
from ruleforge.cli.files import DataFile, Output
from ruleforge.cli.terminal import say, working
from ruleforge.engine.errors import DataError, UsageError
from ruleforge.language.spelling import counted


def _number(text: str, panel: str | None = None) -> Any:
    return typer.Option(metavar="N", help=text, rich_help_panel=panel)


def learn(
    data: DataFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    method: Annotated[str, typer.Option(metavar="NAME", help="ripper or oner.")] = "ripper",
    output: Output = None,
    holdout: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Keep this share of the rows, such as 0.2, to score on."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of row weights.")
    ] = None,
    seed: Annotated[int, _number("Seeds every random choice.")] = 0,
    max_rules: Annotated[int | None, _number("At most this many rules.")] = None,
    max_conditions: Annotated[int | None, _number("At most this many tests in a rule.")] = None,
    min_cases: Annotated[int | None, _number("Fewest rows that a test needs: 2.", "ripper")] = None,
    passes: Annotated[int | None, _number("Optimisation passes: 2.", "ripper")] = None,
    folds: Annotated[int | None, _number("Prune on 1 in N rows: 3.", "ripper")] = None,
    min_bucket: Annotated[
        int | None, _number("Fewest rows of an interval's class: 6.", "oner")
    ] = None,
) -> None:
    """Learn rules that predict one column from the others."""
    if holdout is not None and not 0 < holdout < 1:
        raise UsageError(f"--holdout is a share between 0 and 1, such as 0.2, not {holdout:g}")
    if target in (ignore or ()):
        raise UsageError(f"{target} is the target, so it cannot be ignored")
    files.check_output(output, [data])

    from ruleforge.cli.scores import accuracy_text
    from ruleforge.data.cells import find, read_for_learning
    from ruleforge.data.reading import read_table
    from ruleforge.learners import learning
    from ruleforge.tuning.scoring import hold_out, score

    given = {"seed": seed, "max_rules": max_rules, "max_conditions": max_conditions}
    given |= {"min_cases": min_cases, "passes": passes, "folds": folds, "min_bucket": min_bucket}
    plan = learning.plan(method, given)
    with working("Reading"):
        table = read_table(data)
        find(table, [target] if weights is None else [target, weights])
        if table.cells.empty:
            raise DataError(f"{table.name} has a header, but no rows to learn from")
        frame, warnings = read_for_learning(table, ignore or ())
    for warning in warnings:
        say(f"warning: {warning}")
    target, parts = target.strip(), {"the training data": frame}
    if holdout is not None:
        held = hold_out(frame[target], holdout, seed)
        if not held.any():
            raise DataError(f"{table.name} has too few rows to hold out {holdout:g} of them")
        parts = {"the training data": frame[~held], "held-out rows": frame[held]}
    with working("Learning") as progress, files.naming_rows(table):
        learned = learning.learn(plan, parts["the training data"], target, weights, (), progress)
        rules = learned.rules
        scores = {name: score(rules, part, target, part[target]) for name, part in parts.items()}
    files.deliver(str(rules), output)
    for note in learned.notes:
        say(note)
    tests = rules.to_frame()["tests"]
    size = f"{counted(len(tests), 'rule')} with {counted(int(tests.sum()), 'test')}"
    say(f"Learned {size}" + (f", and wrote them to {output}." if output else "."))
    for name, result in scores.items():
        say(f"Accuracy on {name}: {accuracy_text(result)}.")
    if holdout is None:
        say("That flatters the rules. To score them on rows they have not seen, add --holdout 0.2.")

"""The command that scores, once or on every save."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import isclose
from pathlib import Path
from stat import S_ISREG
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ruleforge.cli import files
from ruleforge.cli.data_options import KeepGoing, Labels, Positive, Task, Weights, reading_labelled
from ruleforge.cli.files import (
    CostsFile,
    DataFile,
    DecisionName,
    IncludeFolder,
    Json,
    MaxBytes,
    RulesFile,
)
from ruleforge.cli.terminal import print_json, report, say, working
from ruleforge.data.polling import Poller
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.language.spelling import visible
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import Ruleset, load

if TYPE_CHECKING:
    from ruleforge.evaluation.score_report import ScoreReport

By = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Split the score by this column, such as a month."),
]
_CHANGING = ("recall", "precision", "accuracy", "cost", "auc", "rmse", "mae", "r2")


class _Scored(NamedTuple):
    rules: Ruleset
    card: ScoreReport
    figures: dict[str, Any]


def score(
    path: RulesFile,
    data: DataFile,
    options: ReadOptions,
    target: Labels = None,
    decision: DecisionName = None,
    costs: CostsFile = None,
    positive: Positive = None,
    weights: Weights = None,
    by: By = None,
    task: Task = None,
    rule: Annotated[
        str | None, typer.Option(metavar="NAME", help="List the rows that this rule covers.")
    ] = None,
    wrong: Annotated[
        bool, typer.Option("--wrong", help="List the wrong rows: those of --rule, or all.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Score again on each save, and show the change.")
    ] = False,
    keep_going: KeepGoing = False,
    as_json: Json = False,
    include_folder: IncludeFolder = None,
    max_bytes: MaxBytes = MAX_BYTES,
) -> None:
    """Score a decision against the labels in the data, or backtest a policy."""

    def scored() -> _Scored:
        rules = load(path, folder=include_folder, max_bytes=max_bytes)

        from ruleforge.evaluation.score_report import Scorer

        prices = files.read_costs(costs)
        with working("Scoring"), reading_labelled(data, options, rules, target, decision) as source:
            scorer = Scorer(rules, source.name, prices, keep_going, rule, wrong, (), positive, task)
            source.add_to(scorer.accumulator, weights, by)
            card = scorer.report(source.label.name)
        refused = {"refused": source.inputs.refused} if keep_going else {}
        return _Scored(rules, card, card.to_dict() | refused)

    def compared(old: Ruleset, new: Ruleset, name: str) -> dict[str, Any]:
        """Run both on the data again, since an interval needs their outcomes row by row."""
        from ruleforge.data.open_table import open_table
        from ruleforge.evaluation.data_diff import Asked, flips_in_file
        from ruleforge.evaluation.labelled import wanted_columns

        asked = Asked(target, files.read_costs(costs), positive, weights, task=task)
        with open_table(data, options, wanted_columns(new, target)) as table:
            return flips_in_file(old, new, [name], table, asked)[0][name]

    if watch:
        watched = [path, data, *filter(None, [costs])]
        for file in watched:
            if files.is_standard(file) or not S_ISREG(file.stat().st_mode):
                raise UsageError(f"--watch reads its files again and again, and {file} is no file")
        with suppress(KeyboardInterrupt):
            _watch(scored, compared, watched, as_json)
    else:
        _, card, figures = scored()
        print_json(figures) if as_json else print(card)


def _watch(
    scored: Callable[[], _Scored],
    compared: Callable[[Ruleset, Ruleset, str], dict[str, Any]],
    paths: Sequence[Path],
    as_json: bool,
) -> None:
    """Score on each save. One that fails is reported, and watching goes on."""
    last = None
    for _ in Poller(paths).changes():
        try:
            now = scored()
        except (RuleforgeError, OSError) as error:
            report(error)
            continue
        pairs, intervals = _changes(last or now, now, compared)
        if as_json:
            change = {k: None if None in (a, b) else b - a for k, (a, b) in pairs.items()}
            changes = {"change": last and change, "intervals": last and intervals}
            print(json.dumps(now.figures | changes), flush=True)
        elif last is None:
            print(now.card)
            say(f"Watching {paths[0]}. Ctrl-C stops.")
        else:
            print("", *_change_lines(last.figures, now, pairs, intervals), sep="\n", flush=True)
        last = now


def _changes(
    last: _Scored, now: _Scored, compared: Callable[[Ruleset, Ruleset, str], dict[str, Any]]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return each figure before and after, and the intervals of those that only the rules moved."""
    old, new, name = last.figures, now.figures, now.figures["decision"]
    pairs = {key: (old[key], new[key]) for key in _CHANGING if key in old and key in new}
    found: dict[str, Any] = {}
    if old["decision"] == name and str(last.rules) != str(now.rules):
        # Rows that --keep-going passed over stop a comparison, as may the next save.
        with suppress(RuleforgeError, OSError):
            found = compared(last.rules, now.rules, name)
    return pairs, {
        key: found["intervals"][key]
        for key, pair in pairs.items()
        if key in found and None not in (both := (*found[key].values(), *pair))
        if all(map(isclose, both[:2], both[2:]))
    }


def _change_lines(
    old: dict[str, Any], now: _Scored, pairs: dict[str, Any], intervals: dict[str, Any]
) -> Iterator[str]:
    from ruleforge.evaluation import score_tables
    from ruleforge.evaluation.changes import change_lines
    from ruleforge.evaluation.text_tables import columns

    clock, new, score = time.strftime("%H:%M:%S"), now.figures, now.card._score
    if (old["kind"], old.get("positive")) != (new["kind"], new.get("positive")):
        yield f"{clock} {now.card}"
        return
    lines = change_lines(pairs, intervals, score.positive if score.leads else None, score.low_first)
    for line in [*lines] or ["Scored again."]:
        yield f"{clock} {visible(line)}"
    if "by" in new:
        yield score_tables.groups_table(new)
    elif "outcomes" in new:
        yield columns(score_tables.outcomes_cells(new))
    before, after = ({rule["name"]: rule for rule in figures["rules"]} for figures in (old, new))
    changed = [
        side[name] | {"name": f"{sign} {name}"}
        for name in after | before
        for sign, side in (("-", before), ("+", after))
        if name in side and before.get(name) != after.get(name)
    ]
    if changed:
        yield columns(score_tables.rule_cells(changed, new))
    if "listed" in new:
        yield str(now.card)

"""Scores a frame: whole if it is in memory, and otherwise in its own engine."""

from typing import Any

import pandas as pd

from ruleforge.evaluation.data_diff import Asked
from ruleforge.evaluation.labelled import label_type_in, labelled
from ruleforge.evaluation.labels import beside, columns_beside
from ruleforge.evaluation.score_report import Scorer, ScoreReport
from ruleforge.frames.partitioned import partitioned
from ruleforge.language.types import Type
from ruleforge.ruleset import Ruleset

# The rows that a cluster may send back for `rule` and `wrong`.
MOST_LISTED = 100_000


def score_frame(
    rules: Ruleset, frame: Any, decision: str | None, asked: Asked, rule: str | None, wrong: bool
) -> ScoreReport:
    """Return the score on any kind of table. `rule` and `wrong` ask for a list of rows."""
    program, table = rules._program, partitioned(frame, [rules._program], asked.weights)
    name, rows, labels = labelled(rules, table.header if table else frame, asked.target, decision)
    label, most = str(labels.name), MOST_LISTED if table and table.remote else None

    def scored(rows: pd.DataFrame, labels: pd.Series, kind: Type | None = None) -> Scorer:
        scorer = Scorer(
            rules, name, asked.costs, False, rule, wrong, positive=asked.positive, task=asked.task
        )
        scorer.accumulator.label_type = scorer.accumulator.label_type or kind
        if scorer.listing:
            scorer.listing.most = most
        scorer.accumulator.add(
            rows, labels, (), *beside(rules._program, rows, asked.weights, asked.by)
        )
        return scorer

    # On a header, this refuses what is wrong with the request before any job runs.
    scorer = scored(rows, labels)
    if table:
        kind = label_type_in(table, program, name, label, asked.positive)
        names = [*program.input_names([name]), label, *columns_beside(asked.weights, asked.by)]
        scorer = table.fold(
            names, lambda rows: scored(*labelled(rules, rows, label, name)[1:], kind)
        )
        for listed in scorer.listing.rows if scorer.listing else ():
            listed["row"] = table.row(listed["row"])
    return scorer.report(label)

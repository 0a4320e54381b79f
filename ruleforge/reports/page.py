"""Gathers the report's figures, and fills the template, which escapes all that it is given."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import jinja2
import numpy as np
import pandas as pd

from ruleforge.analysis.check import check
from ruleforge.data.costs import Costs
from ruleforge.data.files import write_whole
from ruleforge.evaluation import metrics, score_tables
from ruleforge.evaluation.confusion import Confusion
from ruleforge.evaluation.labels import Beside
from ruleforge.evaluation.metrics import Score, ScoreAccumulator
from ruleforge.evaluation.outcomes import class_name
from ruleforge.evaluation.plot import value_ticks
from ruleforge.evaluation.rule_stats import Accumulator, Prices, RuleStats, ScoredBatch
from ruleforge.evaluation.score_report import Scorer
from ruleforge.evaluation.text_tables import amount, count, percent
from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.highlighting import Highlighter
from ruleforge.language.program import Program
from ruleforge.language.spelling import counted, visible
from ruleforge.reports.plots import plots
from ruleforge.reports.scatter import Predictions
from ruleforge.reports.trees import trees
from ruleforge.ruleset import Ruleset

# One in this many of the rules goes at each step, so that many rules take few steps.
_STEP = 10


def scores_by_size(
    rules: Ruleset,
    name: str,
    frame: pd.DataFrame,
    labels: pd.Series,
    prices: Prices | None,
    weights: pd.Series | None = None,
    leading: Any = None,
) -> Iterator[dict[str, Any]]:
    """Yield the score at each step of a backward elimination of the least useful rules.

    Use is judged by cost, or else by the recall of a `leading` class, or else by accuracy.
    """
    program, decision = rules._program, rules._program.decisions[name]
    while True:
        smaller = Ruleset(replace(program, definitions={**program.definitions, name: decision}))
        stats = RuleStats(decision, priced=prices is not None)
        accumulator = ScoreAccumulator(smaller, name, keep_going=True, extra=[stats])
        accumulator.add(frame, labels, weights=weights)
        branches = [branch for _, branch in decision.branches()]
        saved = stats.saved if leading is None else stats.caught(leading)
        saved = saved if prices is None else stats.cost_saved(prices)
        order = sorted(np.flatnonzero(stats.is_rule), key=lambda n: (saved[n], stats.fired[n]))
        score = Confusion(name, (*accumulator.totals.labels,), accumulator.totals.weights)
        cost = {} if prices is None else {"cost": score.cost_at(prices)}
        recall = {} if leading is None else {"recall": replace(score, positive=leading).recall}
        yield {"rules": len(order), "accuracy": score.accuracy, **recall, **cost}
        if not order:
            return
        decision = decision.without(branches[n] for n in order[: len(order) // _STEP or 1])


class ColumnUsage(Accumulator[ScoredBatch]):
    """By input: the rules that read it, also through lets, and the rows that those cover."""

    def __init__(self, program: Program, name: str) -> None:
        branches = [branch for _, branch in program.decisions[name].branches()]
        self.readers = {
            field: np.zeros(len(branches), bool) for field in program.input_names([name])
        }
        for number, branch in enumerate(branches):
            exprs = [branch.result, *([branch.condition] if isinstance(branch, tree.Rule) else [])]
            for field in program.input_names(use.name for e in exprs for use in tree.names_in(e)):
                self.readers[field][number] = True
        self.rows = Counter(dict.fromkeys(self.readers, 0))

    def update(self, batch: ScoredBatch) -> None:
        for field, readers in self.readers.items():
            covered = batch.applied.rows[readers[batch.applied.branches]]
            self.rows[field] += int(np.count_nonzero(np.bincount(covered)))

    def merge(self, other: Self) -> None:
        self.rows.update(other.rows)


@dataclass(frozen=True, repr=False)
class Report:
    """A page that needs no network. `str()` gives its HTML, and `to_dict()` its figures."""

    _figures: dict[str, Any]
    _html: str

    def to_dict(self) -> dict[str, Any]:
        return dict(self._figures)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(path, self._html.encode())

    def __str__(self) -> str:
        return self._html


def report(
    rules: Ruleset,
    name: str,
    frame: pd.DataFrame,
    labels: pd.Series,
    costs: Costs | None,
    positive: Any,
    others: Beside,
    data_name: str = "",
    task: str | None = None,
) -> Report:
    program, usage = rules._program, ColumnUsage(rules._program, name)
    scorer = Scorer(rules, name, costs, extra=[usage], positive=positive, task=task)
    scorer.accumulator.observers = [(predictions := Predictions()).update]
    scorer.accumulator.add(frame, labels, (), *others)
    scored = scorer.report(str(labels.name))
    score = scored._score
    prices = None if costs is None else score.prices(costs)
    curve = []
    if score.kind == "classes" or prices is not None:
        leading = score.positive if score.leads else None
        curve = [*scores_by_size(rules, name, frame, labels, prices, others.weights, leading)][::-1]
    for point in curve if score.kind != "classes" else ():
        del point["accuracy"]
    findings, drawn, file = check(rules), trees(program, name), Path(program.source.name).name
    figures: dict[str, Any] = scored.to_dict() | {
        "curve": curve,
        "columns": [
            {"name": field, "rules": int(usage.readers[field].sum()), "rows": rows}
            for field, rows in usage.rows.most_common()
        ],
        "findings": [finding.to_dict() | {"file": Path(finding.file).name} for finding in findings],
    }
    inputs = [d.name for d in program.definitions.values() if isinstance(d, tree.Input)]
    highlighter, decision = Highlighter(program.source.text, program.file), program.decisions[name]
    card = _points(rules, score, frame, labels, others.weights)
    blocks = [decision, *([program.decisions[card.decision]] if card else [])]
    conditions = [b.condition for d in blocks for _, b in d.branches() if isinstance(b, tree.Rule)]
    html = _template().render(
        figures,
        file="" if file == "<rules>" else file,
        data_name=data_name,
        score=score,
        strategy="a formula" if blocks[-1].formula else blocks[-1].strategy.name,
        tiles=[tile for reading in score.readings(costs).values() for tile in reading.tiles],
        size=len(conditions),
        tests=sum(map(program.count_tests, conditions)),
        lets=[highlighter.runs(node.span) for node in _formulas(program, name)],
        parts=[(highlighter.runs(span), rule) for span, rule in _parts(program, decision)],
        card=card,
        card_parts=[
            (highlighter.runs(span), rule) for d in blocks[1:] for span, rule in _parts(program, d)
        ],
        source=highlighter.runs(tree.Span(0, len(program.source.text))),
        by_name={rule["name"]: rule for rule in figures["rules"]},
        results={tree.full_name(g, b): print_expression(b.result) for g, b in decision.branches()},
        unread=[field for field in inputs if field not in usage.rows],
        chart=_chart(curve) if curve else None,
        lost_title=score_tables.lost_title(figures),
        plots=plots(score),
        scatter=predictions.scatter() if score.rmse is not None else None,
        effects={
            rule["name"]: score_tables.effect_cells(rule, figures)
            for rule in (figures["rules"] if score.residuals else ())
        },
        tables=_tables(figures),
        trees=drawn,
    )
    return Report(figures, html)


def _points(
    rules: Ruleset, score: Score, frame: pd.DataFrame, labels: pd.Series, weights: pd.Series | None
) -> Score | None:
    """Return the score of the decision that this one cuts, if any: a scorecard's real rules."""
    cut = score.shape.cut if score.shape else None
    if not cut or cut.name not in rules.decisions or score.positive is None:
        return None
    return metrics.score(rules, frame, cut.name, labels, positive=score.positive, weights=weights)


def _tables(figures: Mapping[str, Any]) -> list[tuple[str, str, score_tables.Cells]]:
    """Return the name, heading and cells of each table that the figures have."""
    makers = {
        "outcomes": ("Outcomes", score_tables.outcomes_cells),
        "cutoffs": ("Cut-offs", score_tables.cutoff_cells),
        "by": (f"By {figures.get('by_column')}", score_tables.group_cells),
    }
    return [
        (key, title, make(figures)) for key, (title, make) in makers.items() if figures.get(key)
    ]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    environment.filters |= {"percent": percent, "counted": counted, "lost": score_tables.lost_text}
    environment.filters |= {"number": count, "shown": lambda v: visible(class_name(v))}
    return environment.get_template("report.html")


def _formulas(program: Program, name: str) -> list[tree.Named]:
    """Return the functions, lets and formula decisions that a decision depends on."""
    steps = program.steps([name])
    nodes = (node for step in steps for node in tree.nodes_in(step))
    called = {n.written.function.lower() for n in nodes if isinstance(n, tree.Expansion)}
    functions = [each for each in program.file.functions() if each.name.lower() in called]
    lets = (
        s
        for s in steps[:-1]
        if isinstance(s, tree.Let) or (isinstance(s, tree.Decision) and s.formula)
    )
    return [*functions, *lets]


def _parts(program: Program, decision: tree.Decision) -> Iterator[tuple[tree.Span, str | None]]:
    """Yield the span, comments included, and the name of each branch. A group's head has None."""
    if decision.formula:
        yield decision.span, "otherwise"
        return
    comments, done, last = program.file.comments, decision.by.span.end, None
    for group, branch in decision.branches():
        if group and group is not last:
            yield tree.Span(group.span.start, done := group.by.span.end), None
        leading = (c for c in comments if done <= c.span.start < branch.span.start)
        start = next((c.span.start for c in leading if not c.trailing), branch.span.start)
        done, last = branch.span.end, group
        trailing = (c for c in comments if c.trailing and c.span.start >= done)
        text = program.source.text
        end = next((c.span.end for c in trailing if not text[done : c.span.start].strip()), done)
        yield tree.Span(start, end), tree.full_name(group, branch)


def _chart(curve: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """Return the curve's points and ticks, as fractions of the plot's width and height."""
    priced, most = "cost" in curve[0], max(curve[-1]["rules"], 1)
    share = "recall" if "recall" in curve[0] else "accuracy"
    values = [point["cost"] if priced else 100 * point[share] for point in curve]
    notes = [amount(point["cost"]) if priced else percent(point[share]) for point in curve]
    ticks = value_ticks(values)
    low, span = ticks[0], ticks[-1] - ticks[0]
    stride = next(m * 10**p for p in range(9) for m in (1, 2, 5) if most <= 8 * m * 10**p)
    return {
        "measure": "Cost" if priced else share.capitalize(),
        "points": [
            (point["rules"] / most, (value - low) / span, point["rules"], note)
            for point, value, note in zip(curve, values, notes, strict=True)
        ],
        "across": [(n / most, n) for n in range(0, most + 1, stride)],
        "up": [((tick - low) / span, f"{tick:g}{'' if priced else '%'}") for tick in ticks],
    }

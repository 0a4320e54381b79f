"""The result of `score`: the metrics and each rule's statistics, as data and as text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from ruleforge.data.costs import Costs
from ruleforge.engine.outcome import jsonable
from ruleforge.errors import UsageError
from ruleforge.evaluation import score_tables as tables
from ruleforge.evaluation.groups import Groups, in_order
from ruleforge.evaluation.metrics import ScoreAccumulator
from ruleforge.evaluation.outcomes import check_scorable
from ruleforge.evaluation.rule_stats import Accumulator, RowListing, RuleStats, ScoredBatch
from ruleforge.evaluation.score import Score
from ruleforge.evaluation.score_tables import short_name
from ruleforge.evaluation.text_tables import columns, count, percent
from ruleforge.language.spelling import counted, spell_name, visible
from ruleforge.language.types import Type
from ruleforge.ruleset import Ruleset

# With more classes the matrix is too wide to read, and its largest errors are listed.
_MOST_COLUMNS = 12
_MOST_LISTED = 20


class Scorer:
    """Builds a `ScoreReport` from the rows that are added to, or merged into, `accumulator`."""

    def __init__(
        self,
        rules: Ruleset,
        decision: str,
        costs: Costs | None,
        keep_going: bool = False,
        rule: str | None = None,
        wrong: bool = False,
        extra: Iterable[Accumulator[ScoredBatch]] = (),
        positive: Any = None,
        task: str | None = None,
    ) -> None:
        check_scorable(rules._program, decision, task)
        node = rules._program.decisions[decision]
        self.costs, self.stats = costs, RuleStats(node, priced=costs is not None)
        self.listing = RowListing(node, rule, wrong) if wrong or rule is not None else None
        self.groups = Groups(positive, rules._program.scalar_types[decision] is Type.NUMBER, task)
        parts = [self.stats, self.groups, *filter(None, [self.listing]), *extra]
        self.accumulator = ScoreAccumulator(
            rules, decision, keep_going, parts, positive=positive, task=task
        )

    def merge(self, other: Self) -> None:
        self.accumulator.merge(other.accumulator)

    def report(self, label: str) -> "ScoreReport":
        score = self.accumulator.score(label)
        score.check(self.costs)
        if self.costs is not None:
            score.prices(self.costs)  # Bad costs are refused now, and not on printing.
        if self.listing and self.listing.wrong and score.kind in ("ranking", "backtest"):
            name = spell_name(score.decision)
            raise UsageError(f"no row is right or wrong: the values of {name} are not the labels")
        return ScoreReport(score, self.costs, self.stats, self.listing, self.groups)


class _Figure:
    """An attribute that gives the entry of its name in `to_dict()`, or None if there is none."""

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, report: "ScoreReport | None", _: type) -> Any:
        return self if report is None else report.to_dict().get(self.name)


@dataclass(frozen=True, repr=False)
class ScoreReport:
    """How a decision did on labelled rows. Print it, or take `to_dict()`.

    A figure that does not apply is None.
    """

    _score: Score
    _costs: Costs | None
    _stats: RuleStats
    _listing: RowListing | None
    _groups: Groups

    accuracy, cost, positive, recall, precision = (_Figure() for _ in range(5))
    auc, average_precision, log_loss, brier = (_Figure() for _ in range(4))
    rmse, mae, r2 = (_Figure() for _ in range(3))
    calibration, cutoffs, outcomes, by = (_Figure() for _ in range(4))

    def to_dict(self) -> dict[str, Any]:
        score, stats = self._score, self._stats
        found, as_count = score.to_dict(self._costs), float if score.weighted else int
        lost = {"accuracy_lost": stats.saved / score.weight} if score.kind == "classes" else {}
        if score.leads:
            lost["recall_lost"] = stats.caught(score.positive) / score.label_weights[score.positive]
        if self._costs is not None:
            lost["cost_lost"] = stats.cost_saved(score.prices(self._costs)) / score.weight
        for place, rule in enumerate(found["rules"]):
            rule |= {
                "fired": as_count(stats.fired[place]),
                "decided": as_count(stats.decided[place]),
            }
            for key, amounts in lost.items():
                rule[key] = float(amounts[place]) if stats.is_rule[place] else None
        if totals := self._groups.totals:
            found["by_column"] = self._groups.column
            found["by"] = {name: self._group(name) for name in in_order(totals)}
        return found | ({"listed": jsonable(self._listing.rows)} if self._listing else {})

    def _group(self, name: str) -> dict[str, Any]:
        score = self._score.with_totals(self._groups.totals[name])
        found = score.figures(self._costs)
        return found | (
            {"outcomes": score.priced_outcomes(self._costs)} if self._score.has_outcomes else {}
        )

    def __repr__(self) -> str:
        if self._listing:
            return _listed(self._listing)
        return "\n\n".join([_headline(self._score, self._costs), *self._tables()])

    def _tables(self) -> Iterator[str]:
        score, figures = self._score, self.to_dict()
        if "by" in figures:
            yield tables.groups_table(figures)
            return
        if "outcomes" in figures:
            yield columns(tables.outcomes_cells(figures))
        # Between even classes that no cut-off divides, these two would bury the confusion matrix.
        ranks = score.kind != "classes" or score.leads or (score.shape and score.shape.cut)
        if ranks and figures.get("cutoffs"):
            yield columns(tables.cutoff_cells(figures))
        if ranks and len(figures.get("calibration", ())) > 1:
            yield columns(tables.calibration_cells(figures), left=0)
        if score.kind == "classes":
            yield _confusion(score)
            classes = [
                [short_name(s.value), f"{s.rows:,}", percent(s.precision), percent(s.recall)]
                for s in score.by_class
            ]
            yield columns([["Class", "Rows", "Precision", "Recall"], *classes])
        yield columns(tables.rule_cells(figures["rules"], figures))


def _headline(score: Score, costs: Costs | None) -> str:
    """Return a line for each metric, of which the first names the decision, and then the notes."""
    name = f" of {spell_name(score.decision)}"
    readings = enumerate(score.readings(costs).items())
    lines = [f"{title}{name * (not place)}: {each.text}." for place, (title, each) in readings]
    return "\n".join(map(visible, [*lines, *score.notes()]))


def _listed(listing: RowListing) -> str:
    rows, subject = listing.rows, listing.rule or "The decision"
    total = counted(len(rows), "row")
    title = f"{subject} gets {total} wrong" if listing.wrong else f"{subject} covers {total}"
    if not rows:
        return f"{visible(title)}."
    lines = [["Row", "Label", "Decided", "Rule", *rows[0]["record"]]]
    for row in rows:
        cells = ("" if cell is None else short_name(cell) for cell in row["record"].values())
        outcome = [short_name(row["label"]), short_name(row["decided"]), row["rule"] or "-"]
        lines.append([str(row["row"]), *outcome, *cells])
    return f"{visible(title)}:\n{columns(lines, left=4)}"


def _confusion(score: Score) -> str:
    decided = score.decided
    if len(score.classes) <= _MOST_COLUMNS:
        rows = [
            [short_name(label), *(count(score.pairs[label, value]) for value in decided)]
            for label in score.classes
        ]
        return columns([["Label \\ decided", *map(short_name, decided)], *rows])
    errors = [(pair, rows) for pair, rows in score.pairs.most_common() if pair[0] != pair[1]]
    listed = [[*map(short_name, pair), count(rows)] for pair, rows in errors[:_MOST_LISTED]]
    table = columns([["Label", "Decided", "Rows"], *listed], left=2)
    return f"The commonest errors (--json has the whole confusion matrix):\n{table}"

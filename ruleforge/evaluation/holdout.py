"""Learns from all rows but those held out, and reports the figures on each part."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ruleforge.data.costs import Costs, among, by_classes
from ruleforge.engine.table.columns import find_columns
from ruleforge.errors import DataError, UsageError
from ruleforge.evaluation.cross_validation import Focus, learn_from_part, without_goals
from ruleforge.evaluation.labels import weights_of
from ruleforge.evaluation.metrics import Score
from ruleforge.evaluation.outcomes import read_weights
from ruleforge.evaluation.population import Population
from ruleforge.evaluation.recount import recount, with_comments
from ruleforge.evaluation.splits import Splitter
from ruleforge.language.types import Type
from ruleforge.learners import registry
from ruleforge.learners.encoding import column_names
from ruleforge.learners.options import CLASSIFICATION, HOLDOUT, REGRESSION, Progress
from ruleforge.learners.registry import Learned, Plan
from ruleforge.ruleset import Ruleset

TRAINING, HELD_OUT, WHOLE = "the training data", "held-out rows", "the whole table"


@dataclass(frozen=True)
class Validated:
    learned: Learned
    # Which rows were held out, where a group or a time chose them.
    notes: list[str]
    scores: Mapping[str, Score]
    costs: Costs

    def figures(self, part: str) -> Iterator[str]:
        """Yield a line for each metric of a part, the most telling first."""
        score = self.scores[part]
        priced = among(self.costs, score.classes) if self.costs else None
        for title, reading in score.readings(priced).items():
            yield f"{title} on {part}: {reading.text}."

    def annotated(self, rules: Ruleset) -> Ruleset:
        """Return learned rules whose opening comments say what was held out, and its figures."""
        if HELD_OUT not in self.scores:
            return rules
        return with_comments(rules, (*self.notes, *self.figures(HELD_OUT)))


class Trial:
    """A learner and the share to hold out. They are validated here, before any data is read."""

    def __init__(
        self,
        method: str | None,
        options: Mapping[str, Any],
        costs: Costs,
        holdout: float | None,
        splits: bool,
    ) -> None:
        """`splits` says that there is a group or a time, which implies a holdout."""
        if holdout is not None and not (isinstance(holdout, float) and 0 < holdout < 1):
            raise UsageError(f"holdout is a share between 0 and 1, such as 0.2, not {holdout!r}")
        self.holdout = HOLDOUT if holdout is None and splits else holdout
        # Any method's figures can be those of a positive class.
        self.positive = options.get("positive")
        self.plan = registry.plan(method, without_goals(method, options, ["positive"]), costs)
        has_classes = costs or self.positive is not None or self.plan.options.alert_rate
        if has_classes and self.plan.task is None:
            self.plan = replace(self.plan, task=CLASSIFICATION)

    def run(
        self,
        frame: pd.DataFrame,
        target: str,
        weights: Any,
        splitter: Splitter,
        ignore: Any = (),
        types: Mapping[str, Type] | None = None,
        progress: Progress = lambda _: None,
        source: str = "the table",
        whole: Population | None = None,
    ) -> Validated:
        """`whole` is the table that the rows are a sample of, if they are one."""
        plan, frame = replace(self.plan, types=types), frame.rename(columns=str)
        labels, amounts = find_columns(frame, [target])[target], weights_of(frame, weights)
        if classes := labels.dropna().drop_duplicates().tolist():
            by_classes(plan.costs, classes)  # Checked on all rows, since a part may lack a class.
        expansion = whole.expansion if whole else None
        plan = registry.settled(replace(plan, expansion=expansion), labels.rename(target))
        splitter = replace(splitter, by_quantity=plan.task == REGRESSION)
        rate = plan.options.alert_rate
        focus = Focus.of(labels, self.positive, rate, plan.task) if classes else Focus()
        parts: dict[str, Any] = {TRAINING: slice(None)}
        notes: list[str] = []
        if self.holdout is not None:
            split, notes = splitter.hold_out(labels, self.holdout, plan.options.seed)
            if not split.test.any():
                raise DataError(f"{source} has too few rows to hold out {self.holdout:g} of them")
            # The learner counts the rows without a label as it leaves them out.
            parts = {TRAINING: split.train | labels.isna().to_numpy(), HELD_OUT: split.test}
            plan = focus.aim(plan)

        def weights_in(rows: Any) -> Any:
            return weights if amounts is None or isinstance(weights, str) else amounts[rows]

        unused = [*column_names(ignore), *untested(splitter, plan, frame, weights)]
        rows = parts[TRAINING]
        plan = replace(plan, expansion=None if expansion is None else expansion[rows])
        learned = learn_from_part(plan, frame[rows], target, weights_in(rows), progress, unused)
        scores = {}
        if whole:
            learned, score = recount(learned, plan, target, whole, focus.positive)
            scores[WHOLE] = replace(score, asked=focus.leads)
            del parts[TRAINING]
        if expansion is not None:
            known = 1 if amounts is None else read_weights(amounts)[0]
            amounts = pd.Series(expansion * known, frame.index)
        for name, rows in parts.items():
            own = None if amounts is None else amounts[rows]
            scores[name] = focus.score(learned.rules, frame[rows], target, own)
        return Validated(learned, notes, scores, plan.costs)


def untested(splitter: Splitter, plan: Plan, frame: pd.DataFrame, weights: Any) -> list[str]:
    """Return the group and time columns to leave out of learning: those that `use` omits."""
    kept = {*plan.use, weights if isinstance(weights, str) else None}
    return [name for name in splitter.columns if name not in kept and name in map(str, frame)]

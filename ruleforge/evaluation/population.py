"""The whole table behind a sample, on which the counts of learned and tuned rules are measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import pandas as pd

from ruleforge.engine.table.coverage import Coverage, measure
from ruleforge.engine.table.encoding import Floats
from ruleforge.evaluation.metrics import Score, ScoreAccumulator
from ruleforge.evaluation.outcomes import Shape, label_type, read_weights
from ruleforge.frames.sampling import Strata
from ruleforge.language.program import Program
from ruleforge.learners.options import CLASSIFICATION
from ruleforge.learners.tasks import is_quantity
from ruleforge.ruleset import Ruleset


def has_classes(task: str | None, strata: Strata) -> bool:
    """Whether to stratify a sample. The rare values of a quantity need no rows of their own."""
    if task is not None:
        return task == CLASSIFICATION
    numbers = pd.to_numeric(pd.Series([*strata.rows], dtype=object), errors="coerce")
    counts = pd.Series([*strata.rows.values()]).groupby(numbers.astype(float)).sum()
    return bool(numbers.isna().any()) or not is_quantity(counts)


@dataclass
class Counts:
    """By decision and rule, the rows covered and those got wrong. And perhaps one's totals."""

    coverage: dict[str, dict[str, Coverage]]
    scores: ScoreAccumulator | None

    def merge(self, other: Self) -> None:
        for name, rules in self.coverage.items():
            for rule, (covers, errors) in other.coverage[name].items():
                rules[rule] = Coverage(rules[rule].covers + covers, rules[rule].errors + errors)
        if self.scores and other.scores:
            self.scores.merge(other.scores)


# Counts a batch, given its inputs, labels and any weights.
Count = Callable[[pd.DataFrame, pd.Series, pd.Series | None], Counts]
# Reads what some decisions of a program need in one pass, and merges the batches' counts.
Scan = Callable[[Program, Sequence[str], Count], Counts]


@dataclass(frozen=True)
class Population:
    scan: Scan
    # The sample's labels, which show the type of all.
    labels: pd.Series
    # As in `Sample`: what each of its rows stands for, and its description.
    expansion: Floats | None = None
    sampling: str = ""
    _known: dict[tuple[Ruleset, str], Counts] = field(default_factory=dict)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, labels: pd.Series) -> Self:
        """Return rows in memory, which are their own sample."""
        return cls(lambda _, __, count: count(frame, labels, None), labels)

    def score(self, rules: Ruleset, name: str, positive: Any, task: str | None = None) -> Score:
        return self.measure(rules, name, positive, (), task)[0]

    def coverage(self, rules: Ruleset, name: str) -> dict[str, Coverage]:
        if (rules, name) not in self._known:
            count = _counter(rules, [name], None)
            self._known[rules, name] = self.scan(rules._program, [name], count)
        return self._known[rules, name].coverage[name]

    def measure(
        self,
        rules: Ruleset,
        name: str,
        positive: Any,
        counted: Sequence[str],
        task: str | None = None,
    ) -> tuple[Score, dict[str, dict[str, Coverage]]]:
        """Return a decision's score, and the unweighted coverage of the `counted` decisions."""
        kind = label_type(Shape.of(rules._program, name), self.labels, positive)
        start = partial(
            ScoreAccumulator, rules, name, positive=positive, label_type=kind, task=task
        )
        found = self.scan(rules._program, [name, *counted], _counter(rules, counted, start))
        assert found.scores
        return found.scores.score(str(self.labels.name)), found.coverage


def _counter(
    rules: Ruleset, counted: Sequence[str], start: Callable[[], ScoreAccumulator] | None
) -> Count:
    def count(frame: pd.DataFrame, labels: pd.Series, weights: pd.Series | None) -> Counts:
        scores, rows = start() if start else None, labels.notna().to_numpy()
        if scores:
            scores.add(frame, labels, weights=weights)
        if weights is not None:  # Learning leaves out the rows of weight zero.
            rows = rows & (read_weights(weights)[0] > 0)
        known = {}
        if scores and weights is None:
            own = map(Coverage, *scores.counts[1:].astype(int).tolist())
            known[scores.decision] = dict(zip(scores.names, own, strict=True))
        if {*counted} - {*known} and not rows.all():
            frame, labels = frame[rows], labels[rows]
        found = {n: known.get(n) or measure(rules._program, frame, n, labels) for n in counted}
        return Counts(found, scores)

    return count

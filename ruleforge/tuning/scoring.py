"""Scores one decision against labelled rows."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.costs import Costs, by_classes
from ruleforge.data.spellings import cell_text
from ruleforge.engine.errors import DataError, InputError, UsageError
from ruleforge.engine.outcome import jsonable, plain
from ruleforge.engine.records import describe
from ruleforge.engine.table.codes import Codebook
from ruleforge.engine.table.columns import read_column
from ruleforge.engine.table.coverage import Coverage, measure
from ruleforge.engine.table.frames import Run
from ruleforge.language.spelling import spell_name
from ruleforge.ruleset import Ruleset

NO_VALUE = "(missing)"
# Past this many classes, the confusion matrix leaves out its zeros.
_MOST_DENSE = 500
MOST_CLASSES = 10_000


@dataclass(frozen=True)
class ClassScore:
    value: Any
    rows: int
    # None where nothing was predicted, or nothing is labelled, as the class.
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Score:
    decision: str
    classes: tuple[Any, ...]
    # Rows by their label and the value decided, which is None if it was missing.
    pairs: Counter[tuple[Any, Any]]
    rules: dict[str, Coverage]
    unlabelled: int

    @property
    def rows(self) -> int:
        return self.pairs.total()

    @property
    def right(self) -> int:
        return sum(self.pairs[value, value] for value in self.classes)

    @property
    def accuracy(self) -> float:
        return self.right / self.rows

    @property
    def majority(self) -> ClassScore:
        return max(self.by_class, key=lambda score: score.rows)

    @property
    def decided(self) -> tuple[Any, ...]:
        """The columns of the confusion matrix."""
        return (*self.classes, None) if any(v is None for _, v in self.pairs) else self.classes

    @cached_property
    def by_class(self) -> list[ClassScore]:
        labelled: Counter[Any] = Counter()
        decided: Counter[Any] = Counter()
        for (label, value), rows in self.pairs.items():
            labelled[label] += rows
            decided[value] += rows

        def share(value: Any, totals: Counter[Any]) -> float | None:
            return self.pairs[value, value] / totals[value] if totals[value] else None

        return [
            ClassScore(value, labelled[value], share(value, decided), share(value, labelled))
            for value in self.classes
        ]

    def cost(self, costs: Costs) -> float:
        """Per row. A missing outcome costs as much as the worst error for its label."""
        amounts = by_classes(costs, self.classes)

        def price(label: Any, value: Any) -> float:
            if value is None:
                return max((price(label, v) for v in self.classes if v != label), default=1.0)
            return amounts.get((label, value), float(label != value))

        return sum(price(*pair) * rows for pair, rows in self.pairs.items()) / self.rows

    def cheapest(self, costs: Costs) -> tuple[Any, float]:
        """The one value that costs least if given for every row, and its cost per row."""
        rows = {score.value: score.rows for score in self.by_class}
        totals = {value: float(self.rows - rows[value]) for value in self.classes}
        for (label, value), amount in by_classes(costs, self.classes).items():
            totals[value] += (amount - 1) * rows[label]
        value = min(totals, key=totals.__getitem__)
        return value, totals[value] / self.rows

    def to_dict(self, costs: Costs | None = None) -> dict[str, Any]:
        priced = (
            {}
            if costs is None
            else {"cost": self.cost(costs), "baseline_cost": self.cheapest(costs)[1]}
        )
        dense = self.decided if len(self.classes) <= _MOST_DENSE else ()
        zeros = dict.fromkeys(map(class_name, dense), 0)
        confusion = {class_name(label): dict(zeros) for label in self.classes}
        for (label, value), rows in self.pairs.items():
            confusion[class_name(label)][class_name(value)] = rows
        return {
            "decision": self.decision,
            "rows": self.rows,
            "unlabelled": self.unlabelled,
            "accuracy": self.accuracy,
            "baseline": self.majority.rows / self.rows,
            **priced,
            "confusion": confusion,
            "classes": [jsonable(vars(score)) for score in self.by_class],
            "rules": [{"name": name, **counts._asdict()} for name, counts in self.rules.items()],
        }


def size(rules: Ruleset) -> tuple[int, int]:
    """The number of rules, without `otherwise`, and of the tests in them."""
    tests = rules.to_frame()["tests"]
    return len(tests), int(tests.sum())


def class_name(value: Any) -> str:
    return NO_VALUE if value is None else cell_text(value)


def score(rules: Ruleset, frame: pd.DataFrame, decision: str, labels: pd.Series) -> Score:
    """Rows without a label are left out. A missing outcome is wrong."""
    tally = Tally(rules, decision)
    tally.add(frame, labels)
    return tally.score(str(labels.name))


class Tally:
    """Builds a score from one part of the rows at a time."""

    def __init__(self, rules: Ruleset, decision: str, keep_going: bool = False) -> None:
        self.rules, self.decision, self.keep_going = rules, decision, keep_going
        self.node = rules._program.decisions[decision]
        if self.node.strategy.text == "collect":
            raise UsageError(
                f"{spell_name(decision)} gives a list, which no label can be compared to"
            )
        self.pairs: Counter[tuple[Any, Any]] = Counter()
        self.coverage: dict[str, Coverage] = {}
        self.unlabelled = 0

    def add(
        self, frame: pd.DataFrame, labels: pd.Series, faulty: Collection[Any] = ()
    ) -> dict[Any, str]:
        """With `keep_going`, gives the error of each row that was refused. Such a row is wrong,
        as are those that the caller knows to be `faulty`."""
        program, codebook, name = self.rules._program, Codebook(), self.decision
        kind = program.types[name]
        truth, wrong = read_column(labels, kind, codebook)
        errors = labels[wrong].map(lambda v: f"the label must be {kind.noun}, but is {describe(v)}")
        if wrong.any() and not self.keep_going:
            raise InputError(errors.iloc[0], errors.index[0])
        labelled = ~np.isnan(truth)
        self.unlabelled += int((~labelled).sum())
        frame, labels = frame[labelled], labels[labelled]
        run = Run(program, frame, [name])
        with np.errstate(all="ignore"):
            values = np.concatenate([d[name].value for _, d in run.chunks(not self.keep_going)])
        good = ~run.bad & ~frame.index.isin(faulty)
        decided = run.codebook.decode(np.where(good, values, np.nan), kind).tolist()
        self.pairs.update(
            zip(codebook.decode(truth[labelled], kind).tolist(), decided, strict=True)
        )
        if len(self._classes()) > MOST_CLASSES:
            raise DataError(f"the labels and outcomes pass the limit of {MOST_CLASSES:,} classes")
        for rule, (covers, wrongs) in measure(program, frame[good], name, labels[good]).items():
            before = self.coverage.get(rule, Coverage(0, 0))
            self.coverage[rule] = Coverage(before.covers + covers, before.errors + wrongs)
        refused = pd.Series(
            [run.error(r).message for r in np.flatnonzero(run.bad).tolist()],
            frame.index[run.bad],
            object,
        )
        return dict(errors.items()) | dict(refused.items())

    def score(self, label: str) -> Score:
        if not self.pairs:
            raise DataError(f"there are no rows with a label in {spell_name(label)}")
        declared = [plain(literal.value) for literal in self.node.values]
        classes = (*declared, *sorted(self._classes() - {*declared}))
        return Score(self.decision, classes, self.pairs, self.coverage, self.unlabelled)

    def _classes(self) -> set[Any]:
        return {value for pair in self.pairs for value in pair} - {None}

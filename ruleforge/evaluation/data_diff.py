"""Counts the rows of a table that two versions of a decision decide differently."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ruleforge.data.column_matching import optional_field
from ruleforge.data.costs import Costs
from ruleforge.data.inputs import MISSING_ADVICE, Inputs
from ruleforge.data.tables import Table
from ruleforge.engine.outcome import jsonable
from ruleforge.errors import UsageError
from ruleforge.evaluation.confusion import ratio
from ruleforge.evaluation.groups import MOST_GROUP_SCORES, check_count, in_order, split
from ruleforge.evaluation.labelled import label_type_in, labels_wanted, without_marks
from ruleforge.evaluation.labels import (
    Beside,
    BesideReader,
    LabelReader,
    beside,
    column_of,
    columns_beside,
)
from ruleforge.evaluation.movement import Movement
from ruleforge.evaluation.outcomes import (
    REFUSED,
    VALUE,
    Coded,
    Decisions,
    Outcomes,
    Shape,
    check_scorable,
    decide,
    gives_list,
    raise_first,
    read_weights,
    unhashed,
)
from ruleforge.evaluation.paired import Paired
from ruleforge.evaluation.residuals import FIGURES
from ruleforge.evaluation.rule_stats import Accumulator
from ruleforge.evaluation.score import Score
from ruleforge.evaluation.tally import MOST_SCORES
from ruleforge.frames.dispatch import to_pandas
from ruleforge.frames.partitioned import partitioned
from ruleforge.language.spelling import counted
from ruleforge.language.types import Type
from ruleforge.ruleset import Ruleset

# With more kinds of flip than this, those of a number are told apart only by their rules.
_MOST_KINDS = 10_000


class Asked(NamedTuple):
    """What the user said of the labels, and of how to count the rows."""

    target: Hashable = None
    costs: Costs | None = None
    positive: Any = None
    weights: Any = None
    by: Hashable = None
    task: str | None = None


class Compared(NamedTuple):
    """A batch of rows, with what each version made of them."""

    rows: pd.Index
    labels: Coded
    weights: Any
    old: Decisions
    new: Decisions

    def take(self, rows: Any) -> "Compared":
        weights = None if self.weights is None else self.weights[rows]
        sides = self.old.take(rows), self.new.take(rows)
        return Compared(self.rows[rows], self.labels.take(rows), weights, *sides)


class Flips(Accumulator[Compared]):
    """The rows whose outcome differs between two versions, and each one's score."""

    def __init__(
        self,
        old: Ruleset,
        new: Ruleset,
        name: str,
        positive: Any = None,
        most: int = MOST_SCORES,
        task: str | None = None,
    ) -> None:
        self.sides, self.name, self.positive = (old, new), name, positive
        self.paired = Paired(
            Shape.of(old._program, name), Shape.of(new._program, name), positive, most, task
        )
        self.task, self.movement, self.by_rules = task, Movement(), False
        self.is_numeric = all(side._program.types[name] is Type.NUMBER for side in self.sides)
        self.rows = self.refused = 0
        # By the old value and rule and the new ones: the rows that flip, are fixed and are broken.
        self.flipped, self.fixed, self.broken = (Counter[tuple[Any, ...]]() for _ in range(3))
        # By those and the label, the weight of the rows that flip.
        self.weights: Counter[tuple[Any, Any]] = Counter()
        self.first_rows: dict[tuple[Any, ...], Any] = {}
        self.by, self.groups = "", dict[str, Flips]()

    @property
    def takes_labels(self) -> bool:
        return not any(gives_list(rules._program, self.name) for rules in self.sides)

    @property
    def is_labelled(self) -> bool:
        return bool(self.paired.sides[1].rows)

    def add(
        self,
        old: pd.DataFrame,
        new: pd.DataFrame,
        labels: pd.Series | None,
        weights: pd.Series | None = None,
        groups: pd.Series | None = None,
    ) -> None:
        """Run both versions and count the rows in. `old` and `new` are each one's reading."""
        for rules in self.sides if labels is not None else ():
            check_scorable(rules._program, self.name, self.task)
        sides = zip(self.sides, self.paired.shapes, (old, new), strict=True)
        before, after = (decide(*side, self.positive) for side in sides)
        truth = Coded.missing(len(old)) if labels is None else self.paired.read_labels(labels)
        amounts = None
        if weights is not None:
            amounts = np.zeros(len(old))
            amounts[truth.present()], errors = read_weights(weights[truth.present()])
            raise_first(errors)
        self.update(batch := Compared(old.index, truth, amounts, before, after))
        if groups is not None:
            self.by = str(groups.name)
            for name, rows in split(groups, self.groups):
                self._group(name).update(batch.take(rows))

    def _group(self, name: str) -> "Flips":
        if name not in self.groups:
            self.groups[name] = Flips(
                *self.sides, self.name, self.positive, MOST_GROUP_SCORES, self.task
            )
        return self.groups[name]

    def update(self, batch: Compared) -> None:
        index, truth, by, now_by = (
            batch.rows,
            batch.labels.objects(),
            batch.old.rules,
            batch.new.rules,
        )
        was, now = batch.old.values.objects(), batch.new.values.objects()
        self.rows += len(index)
        self.refused += int(((by == REFUSED) & (now_by == REFUSED)).sum())
        if self.is_numeric:
            self.movement.add(batch.old.scores[VALUE], batch.new.scores[VALUE])
        # Only the rate of a positive class needs the flips by label.
        is_rated = self.paired.sides[1].two_sided
        for row in np.flatnonzero((was != now) | ((by == REFUSED) != (now_by == REFUSED))).tolist():
            kind, label = (was[row], by[row], now[row], now_by[row]), truth[row]
            kind = _by_rules(kind) if self.by_rules else kind
            self.flipped[kind] += 1
            if kind not in self.first_rows:
                self.first_rows[kind] = index[row : row + 1].tolist()[0]
            if label is not None:
                self.fixed[kind] += label == now[row]
                self.broken[kind] += label == was[row]
            if label is not None and is_rated:
                self.weights[kind, label] += 1 if batch.weights is None else batch.weights.item(row)
        self._keep_bounds()
        if (known := batch.labels.present()).any():
            _, labels, weights, old, new = batch.take(known)
            self.paired.update(
                (Outcomes(labels, *old[:2], weights), Outcomes(labels, *new[:2], weights))
            )

    def merge(self, other: Self) -> None:
        self.rows += other.rows
        self.refused += other.refused
        self.first_rows = self.first_rows | other.first_rows | self.first_rows
        self.paired.merge(other.paired)
        for own, others in zip(self._counters(), other._counters(), strict=True):
            own.update(others)
        self.movement.merge(other.movement)
        self._keep_bounds(self.by_rules or other.by_rules)
        self.by = self.by or other.by
        check_count({*self.groups, *other.groups}, self.by)
        for name, group in other.groups.items():
            self._group(name).merge(group)

    def _keep_bounds(self, anyway: bool = False) -> None:
        if not (anyway or (self.is_numeric and len(self.flipped) > _MOST_KINDS)):
            return
        self.by_rules, first_rows = True, dict[Any, Any]()
        for counter in self._counters():
            entries = [*counter.items()]
            counter.clear()
            for key, amount in entries:
                is_labelled = counter is self.weights
                counter[(_by_rules(key[0]), key[1]) if is_labelled else _by_rules(key)] += amount
        for kind, row in self.first_rows.items():
            first_rows.setdefault(_by_rules(kind), row)
        self.first_rows = first_rows

    def _counters(self) -> tuple[Counter[Any], ...]:
        return self.flipped, self.fixed, self.broken, self.weights

    def to_dict(self, costs: Costs | None) -> dict[str, Any]:
        scores = self.paired.scores() if self.is_labelled else None
        found = self._figures(scores, costs)
        if scores:
            old, new = scores
            # A column that merely has the decision's name must not stop the comparison.
            if new.asked or new.residuals or not self.paired.shapes[1].is_named(new.label):
                new.check(costs)
            found |= {"kind": new.kind, "rare": new.leads, "notes": [*new.notes()]}
            found["low_first"] = old.low_first and new.low_first
            if new.residuals:
                found["notes"] = [*self._unpredicted(old, new)]
            if new.positive is not None:
                found["positive"] = jsonable(new.positive)
        if self.is_numeric:
            found["movement"] = self.movement.to_dict()
        found["flips"] = self._flips(scores[1] if scores else None)
        if self.by:
            found |= {"by_column": self.by, "by": {}}
        for name in in_order(self.groups):
            group, own = self.groups[name], None
            if scores and group.is_labelled:
                before, after = group.paired.sides
                own = scores[0].with_totals(before), scores[1].with_totals(after)
            found["by"][name] = group._figures(own, costs)
        return found

    def _unpredicted(self, old: Score, new: Score) -> Iterator[str]:
        if either := self.paired.residuals.sides[1].unpredicted:
            before, after = (score.totals.residuals.unpredicted for score in (old, new))
            yield (
                f"The figures leave out {counted(either, 'row')} without a prediction: "
                f"{before:,} in the old file, and {after:,} in the new."
            )

    def _figures(self, scores: tuple[Score, Score] | None, costs: Costs | None) -> dict[str, Any]:
        found: dict[str, Any] = {"rows": self.rows, "refused": self.refused}
        found["flipped"] = self.flipped.total()
        if not scores:
            return found
        (old, new), changes = scores, self.paired.changes(costs, scores)
        found["labelled"] = new.rows
        if new.kind == "classes":
            found |= {"fixed": self.fixed.total(), "broken": self.broken.total()}
        found |= {key: {"old": change.old, "new": change.new} for key, change in changes.items()}
        found["intervals"] = {key: c.interval and [*c.interval] for key, c in changes.items()}
        if new.positive is not None:
            hits = sum(w for (_, label), w in self.weights.items() if label == new.positive)
            found["positive_rate"] = new.positive_rate
            found["flipped_positive_rate"] = ratio(hits, self.weights.total())
        if new.residuals:
            shared = self.paired.residuals.sides[1].figures()
            found |= {key: shared[key] for key in shared if key not in (*FIGURES, "bias")}
        if new.has_outcomes:
            found["outcomes"] = {"old": old.outcomes, "new": new.outcomes}
        return found

    def _flips(self, score: Score | None) -> list[dict[str, Any]]:
        totals: Counter[Any] = Counter()
        for (kind, _), weight in self.weights.items():
            totals[kind] += weight
        flips = []
        for kind, rows in self.flipped.most_common():
            flip: dict[str, Any] = {
                "old": {"value": unhashed(kind[0]), "rule": kind[1]},
                "new": {"value": unhashed(kind[2]), "rule": kind[3]},
                "rows": rows,
            }
            if score and score.kind == "classes":
                flip |= {"fixed": self.fixed[kind], "broken": self.broken[kind]}
            if score and score.positive is not None and (score.leads or score.kind != "classes"):
                flip["positive_rate"] = ratio(self.weights[kind, score.positive], totals[kind])
            flips.append(flip | {"first_row": self.first_rows[kind]})
        return flips


def _by_rules(kind: tuple[Any, ...]) -> tuple[Any, ...]:
    return None, kind[1], None, kind[3]


class _Each(list[Flips]):
    """The flips of several decisions."""

    def merge(self, other: Self) -> None:
        for own, others in zip(self, other, strict=True):
            own.merge(others)


def flips_in(
    old: Ruleset, new: Ruleset, names: Sequence[str], frame: Any, asked: Asked
) -> dict[str, dict[str, Any]]:
    """Return the flips of each named decision. A lazy frame is read in its own engine."""
    table = partitioned(frame, [old._program, new._program], asked.weights)
    known = old._program.field_names | new._program.field_names
    rows = table.header if table else to_pandas(frame, inputs=known)
    wanted = labels_wanted(new, names, None if asked.target is None else str(asked.target))
    wanted = {
        name: column
        for name, column in wanted.items()
        if asked.target is not None or column in [*map(str, rows.columns)]
        if Flips(old, new, name).takes_labels
    }

    def compared(rows: pd.DataFrame, kinds: Mapping[str, Type]) -> _Each:
        each = _Each(Flips(old, new, name, asked.positive, task=asked.task) for name in names)
        others = beside(new._program, rows, asked.weights, asked.by)
        for flips in each:
            labels, flips.paired.known_type = None, kinds.get(flips.name)
            if column := wanted.get(flips.name):
                labels = without_marks(new._program, flips.name, column_of(rows, column))
            flips.add(rows, rows, labels, *others)
        return each

    # On a header, this refuses what is wrong with the request before any job runs.
    each = compared(rows, {})
    if table:
        kinds = {
            n: label_type_in(table, new._program, n, c, asked.positive) for n, c in wanted.items()
        }
        read = [name for rules in (old, new) for name in rules._program.input_names(names)]
        read += [*wanted.values(), *columns_beside(asked.weights, asked.by)]
        each = table.fold(read, lambda rows: compared(rows, kinds))
        for flips in each:
            flips.first_rows = {kind: table.row(row) for kind, row in flips.first_rows.items()}
    return _summaries(each, asked)


def flips_in_file(
    old: Ruleset, new: Ruleset, names: Sequence[str], table: Table, asked: Asked
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """As `flips_in`, a batch at a time. Also return the warnings."""
    target, by = (None if name is None else str(name) for name in (asked.target, asked.by))
    before, after = (Inputs(table, rules._program, names) for rules in (old, new))
    each = [Flips(old, new, name, asked.positive, task=asked.task) for name in names]
    readers = {}
    others, wanted = BesideReader(after, asked.weights, by), labels_wanted(new, names, target)
    for flips in (flips for flips in each if flips.name in wanted):
        known = [*before.fields, *after.fields]
        field = optional_field(table, wanted[flips.name], known, bool(target))
        if field and flips.takes_labels:
            readers[flips.name] = LabelReader(after, field, flips.name, asked.positive)
    for batch in table.batches():
        frames = before.read(batch), after.read(batch)
        labels = {name: reader.read(batch) for name, reader in readers.items()}
        columns: Beside = others.read(batch, frames[1])
        batch.check()
        with batch.naming_rows(MISSING_ADVICE):
            for flips in each:
                flips.add(*frames, labels.get(flips.name), *columns)
    found = _summaries(each, asked)
    for name, reader in readers.items():
        if found[name].get("kind") != "classes":
            reader.expect_other_values()
    return found, [*after.warnings()]


def _summaries(each: Sequence[Flips], asked: Asked) -> dict[str, dict[str, Any]]:
    labelled = sum(flips.is_labelled for flips in each)
    if asked.costs is not None and labelled != 1:
        raise UsageError(
            "costs need the labels of just one decision; name its column as the target"
        )
    if not labelled and (asked.positive is not None or asked.weights is not None):
        raise UsageError(
            "a positive class and weights need labels; name their column as the target"
        )
    if not labelled and asked.task is not None:
        raise UsageError("a task needs labels; name their column as the target")
    return {flips.name: flips.to_dict(asked.costs) for flips in each}

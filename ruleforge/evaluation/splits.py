"""Holdouts and folds: stratified by class, and where asked, by group and forward in time."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.cells import Reader
from ruleforge.data.column_matching import bind
from ruleforge.data.tables import Batch
from ruleforge.engine.table.columns import absent_error, read_column
from ruleforge.engine.table.encoding import Codebook, Indexes, Mask
from ruleforge.errors import DataError, UsageError
from ruleforge.evaluation.grouping import deal
from ruleforge.evaluation.instants import Instants, read_instants
from ruleforge.language.spelling import counted, listing, shorten, spell_name, spell_value
from ruleforge.language.types import Type


@dataclass(frozen=True)
class Split:
    """The rows to learn from, and those to score on. With a time, a row may be in neither."""

    train: Mask
    test: Mask


@dataclass(frozen=True)
class Splitter:
    """Splits the rows of one table. Its methods take a label for each, missing to leave it out."""

    group: str | None = None
    time: str | None = None
    # Each row's group, or -1.
    groups: Indexes | None = None
    instants: Instants | None = None
    # Whether the labels are a quantity, whose quartiles then stand for classes.
    by_quantity: bool = False

    @classmethod
    def of_frame(
        cls, frame: pd.DataFrame, group: Hashable, time: Hashable, date_format: str | None = None
    ) -> "Splitter":
        """Read the columns that `group` and `time` name. Either may be None."""
        names = [str(label) for label in frame.columns]
        group, time = (None if name is None else str(name) for name in (group, time))
        if absent := [name for name in (group, time) if name is not None and name not in names]:
            raise absent_error(absent, names)
        groups = instants = None
        if group is not None:
            cells = frame.iloc[:, names.index(group)]
            try:
                groups = pd.factorize(cells)[0]
            except TypeError:
                raise DataError(f"the group {spell_name(group)} holds lists or objects") from None
        if time is not None:
            instants = read_instants(frame.iloc[:, names.index(time)], date_format)
        return cls(group, time, groups, instants)

    @classmethod
    def of_file(
        cls, reader: Reader, rows: Batch, group: str | None, time: str | None
    ) -> "Splitter":
        """Read the columns from a file's cells, which still have their time of day."""
        fields = [None if n is None else bind(reader.table, [n])[n] for n in (group, time)]
        columns = {}
        for field in filter(None, fields):
            cells = rows.cells(field)
            typed = cells.dtype.kind in "iufmM" and not reader.marks.of(field)
            columns[field.name] = cells if typed else reader.read(rows, field, Type.TEXT)
        pattern = reader.options.date_format or (fields[1].date_format if fields[1] else None)
        group, time = (field.name if field else None for field in fields)
        with rows.naming_rows():
            return cls.of_frame(pd.DataFrame(columns, index=rows.index), group, time, pattern)

    @property
    def columns(self) -> list[str]:
        """The names of the group and the time, as the table spells them."""
        return [name for name in dict.fromkeys((self.group, self.time)) if name is not None]

    def check_target(self, target: str) -> None:
        if target in self.columns:
            raise UsageError(f"{spell_name(target)} is the target, not a group or a time")

    def among(self, rows: Mask) -> "Splitter":
        """Return the splitter of a table that has only these rows."""
        times = self.instants and Instants(self.instants.ranks[rows], self.instants.cells[rows])
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, groups=groups, instants=times)

    def hold_out(self, labels: pd.Series, share: float, seed: int) -> tuple[Split, list[str]]:
        """Hold out about `share` of the labelled rows. The notes say which, and what is amiss."""
        labels = self._strata(labels)
        if not self.columns or not share:
            held = hold_out(labels, share, seed)
            return Split(~held, held), []
        classes = self._classes(labels)
        if self.instants:
            start, end = self._cuts(classes, [1 - share], "to hold out the latest")
            split = self._forward(classes, start, end, seed)
        else:
            groups = self._groups(classes, 2, "to hold one out")
            sides = deal(groups, classes, [1 - share, share], seed)
            split = Split(sides == 0, sides == 1)
        if fault := self._fault(labels, split):
            raise DataError(f"split by {self._by}, {fault}")
        notes = [f"Held out {self._describe(split)}.", *self._treatments(classes)]
        if lost := int(((classes >= 0) & ~split.train & ~split.test).sum()):
            notes.append(
                f"Left out {counted(lost, 'row')}, so that no {spell_name(self.group or '')} "
                "is on both sides of the cut."
            )
        for side, name in ((split.train, "training"), (split.test, "held-out")):
            if not self.by_quantity and (lacked := _lacked(labels[classes >= 0], labels[side])):
                notes.append(f"No {name} row has the class {lacked}.")
        return split, notes

    def folds(self, labels: pd.Series, folds: int, seed: int) -> tuple[list[Split], list[str]]:
        """Return the folds, and notes on them. With a group or a time there may be fewer."""
        labels = self._strata(labels)
        if not self.columns:
            return [Split(~held, held) for held in stratified_folds(labels, folds, seed)], []
        classes = self._classes(labels)
        if self.instants:
            shares = [n / (folds + 1) for n in range(1, folds + 1)]
            cuts = self._cuts(classes, shares, "for two folds, which need 3", 2)
            made = [self._forward(classes, *period, seed) for period in pairwise(cuts)]
        else:
            groups = self._groups(classes, folds, f"for {folds} folds")
            sides = deal(groups, classes, [1 / folds] * folds, seed)
            made = [Split((sides >= 0) & (sides != n), sides == n) for n in range(folds)]
        faults = [self._fault(labels, split) for split in made]
        splits = [split for split, fault in zip(made, faults, strict=True) if not fault]
        fault, notes = next(filter(None, faults), ""), []
        if len(splits) < 2:
            raise DataError(f"split by {self._by}, fewer than two folds can be used: {fault}")
        if self.instants:
            period = self._period(np.logical_or.reduce([split.test for split in splits]))
            notes.append(f"Each fold learns from the rows before its own. They score on {period}.")
        if self.group is not None:
            notes.append(f"No {spell_name(self.group)} is on both sides of a fold.")
        if len(made) < folds:
            times = counted(len(made) + 1, "different value")
            notes.append(
                f"{spell_name(self.time or '')} has {times}, which allow {len(made)} folds."
            )
        if fault:
            notes.append(f"Skipped {counted(len(made) - len(splits), 'fold')} where {fault}.")
        return splits, [*notes, *self._treatments(classes)]

    @property
    def _by(self) -> str:
        return listing([*map(spell_name, self.columns)])

    def _strata(self, labels: pd.Series) -> pd.Series:
        if not self.by_quantity:
            return labels
        numbers = pd.Series(read_column(labels, Type.NUMBER, Codebook())[0].real, labels.index)
        return pd.Series(4 * (numbers.rank() - 0.5) // numbers.count(), name=labels.name)

    def _classes(self, labels: pd.Series) -> Indexes:
        """Return each row's class, or -1 for a row on neither side."""
        self.check_target(str(labels.name))
        classes = pd.factorize(labels)[0]
        return np.where(self.instants.ranks >= 0, classes, -1) if self.instants else classes

    def _groups(self, classes: Indexes, least: int, purpose: str) -> Indexes:
        """Return each row's group. A row without one is a group of its own."""
        assert self.groups is not None
        known = self.groups[(classes >= 0) & (self.groups >= 0)]
        if (count := len(pd.unique(known))) < least:
            name = spell_name(self.group or "")
            raise DataError(f"{name} has {counted(count, 'group')}, too few {purpose}")
        return np.where(self.groups < 0, known.max() + 1 + np.arange(len(classes)), self.groups)

    def _cuts(
        self, classes: Indexes, shares: Sequence[float], purpose: str, least: int = 1
    ) -> list[int]:
        """Return distinct instants that about these shares of the rows precede, then the end."""
        assert self.instants
        ranks, rows = np.unique(self.instants.ranks[classes >= 0], return_counts=True)
        if len(ranks) <= least:
            times = counted(len(ranks), "different time")
            raise DataError(f"{spell_name(self.time or '')} has {times}, too few {purpose}")
        before, shares = np.cumsum(rows)[:-1] / rows.sum(), shares[: len(ranks) - 1]
        cuts, first = [], 0
        for later, share in zip(range(len(shares) - 1, -1, -1), shares, strict=True):
            first += int(np.abs(before[first : len(before) - later] - share).argmin()) + 1
            cuts.append(int(ranks[first]))
        return [*cuts, int(ranks[-1]) + 1]

    def _forward(self, classes: Indexes, start: int, end: int, seed: int) -> Split:
        """Score on the instants from `start` to before `end`, and learn from earlier ones.

        Half of the groups with rows on both sides keep their early rows, and half their late ones.
        Dropping either kind from all would leave nothing where every group spans the whole time.
        """
        assert self.instants
        ranks = self.instants.ranks
        train = (classes >= 0) & (ranks < start)
        test = (classes >= 0) & (ranks >= start) & (ranks < end)
        if self.groups is None:
            return Split(train, test)
        groups = self._groups(classes, 2, "to hold one out")
        both = np.isin(groups, np.intersect1d(groups[train], groups[test])) & (train | test)
        if not both.any():
            return Split(train, test)
        # Each class is balanced before the cut, and after it.
        sides = deal(groups, np.where(both, 2 * classes + test, -1), [0.5, 0.5], seed)
        return Split(train & (sides != 1), test & (sides != 0))

    def _fault(self, labels: pd.Series, split: Split) -> str:
        if not (split.train.any() and split.test.any()):
            return "one side has no rows"
        if not self.by_quantity and labels[split.train].nunique() < 2 <= labels.nunique():
            only = shorten(_spell(labels[split.train].iloc[0]))
            return f"every row to learn from has the class {only}"
        return ""

    def _describe(self, split: Split) -> str:
        text = counted(int(split.test.sum()), "row")
        if self.groups is not None:
            count = len(pd.unique(self.groups[split.test & (self.groups >= 0)]))
            text += f" in {counted(count, 'group')} of {spell_name(self.group or '')}"
        return f"the latest {text}: {self._period(split.test)}" if self.instants else text

    def _period(self, rows: Mask) -> str:
        assert self.instants
        ranks = self.instants.ranks[rows]
        ends = dict.fromkeys(self.instants.spell(rank) for rank in (ranks.min(), ranks.max()))
        return f"{' to '.join(ends)} in {spell_name(self.time or '')}"

    def _treatments(self, classes: Indexes) -> Iterator[str]:
        if self.instants and (count := int((self.instants.ranks < 0).sum())):
            yield f"Left out {counted(count, 'row')} with no {spell_name(self.time or '')}."
        if self.groups is not None and (count := int((self.groups[classes >= 0] < 0).sum())):
            rows = f"{counted(count, 'row')} with no {spell_name(self.group or '')}"
            yield f"Took each of {rows} as a group of its own."


def hold_out(labels: pd.Series, share: float, seed: int) -> Mask:
    """Return a mask of about `share` of the labelled rows, stratified by class."""
    order, held = _shuffled_by_class(labels, seed), np.zeros(len(labels), bool)
    held[order] = np.diff(np.floor(np.arange(len(order) + 1) * share + 1e-9)) > 0
    return held


def stratified_folds(labels: pd.Series, folds: int, seed: int) -> list[Mask]:
    """Return one test mask per fold, stratified by class. Unlabelled rows are in none."""
    order, fold = _shuffled_by_class(labels, seed), np.full(len(labels), -1)
    fold[order] = np.arange(len(order)) % folds
    return [fold == number for number in range(folds)]


def _shuffled_by_class(labels: pd.Series, seed: int) -> Indexes:
    codes = pd.factorize(labels)[0]
    order = np.random.RandomState(np.random.MT19937(seed)).permutation(np.flatnonzero(codes >= 0))
    return order[np.argsort(codes[order], kind="stable")]


def _lacked(labels: pd.Series, part: pd.Series) -> str:
    absent = labels[~labels.isin(part.unique())].drop_duplicates().tolist()
    return listing([shorten(_spell(label)) for label in absent], "or", 5) if absent else ""


def _spell(label: object) -> str:
    return spell_value(label) if isinstance(label, str) else cell_text(label)

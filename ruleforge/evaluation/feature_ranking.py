"""Univariate feature ranking by information gain, gain ratio and Gini decrease."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.engine.table.encoding import Floats
from ruleforge.evaluation.text_tables import columns
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.spelling import counted, shorten, spell_name
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Codes, Feature, Test
from ruleforge.learners.encoding import Training, column_names, encode, encode_column
from ruleforge.learners.histograms import class_histogram
from ruleforge.learners.identifiers import Identifier
from ruleforge.learners.jit import kernel
from ruleforge.learners.tasks import is_quantity, number_counts, quartiles
from ruleforge.learners.to_ruleset import expression
from ruleforge.learners.tree.criteria import best_cut, impurity

_best_cut = kernel(best_cut)
# A gain below this is an error of rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Merit:
    column: str
    # The split that was measured: a branch for each value, or the best cut of a number or date.
    split: str
    gain: float
    gain_ratio: float
    gini_decrease: float
    # Whether it is an identifier, which gains much and predicts nothing.
    names_rows: bool
    identifier: Identifier | None


@dataclass(frozen=True, repr=False)
class Ranking:
    """The columns by information gain. Print it, or take `to_dict()` or `to_frame()`."""

    _merits: list[Merit]

    def to_dict(self) -> list[dict[str, Any]]:
        return [asdict(merit) for merit in self._merits]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.to_dict())

    def __repr__(self) -> str:
        rows = [["Column", "Split", "Gain", "Gain ratio", "Gini decrease"]]
        for merit in self._merits:
            split = shorten(merit.split) + (f", {merit.identifier}" if merit.identifier else "")
            numbers = (f"{n:.4f}" for n in (merit.gain, merit.gain_ratio, merit.gini_decrease))
            rows.append([shorten(spell_name(merit.column)), split, *numbers])
        return columns(rows, left=2)


def rank(
    frame: pd.DataFrame,
    target: Hashable,
    weights: Any,
    ignore: Any,
    use: Any,
    types: Mapping[str, Type] | None = None,
) -> Ranking:
    """Rank the columns by falling information gain, with identifiers last.

    The classes of a quantity are its quartiles.
    """
    frame = _in_quartiles(frame, str(target), (types or {}).get(str(target)))
    training = encode(frame, target, weights, ignore, types, column_names(use))
    merits = [
        _merit(training, *encode_column(training.frame[f.name], f.name, f.type))
        for f in training.inputs
        if f.type is not Type.TIMESTAMP
    ]
    features = training.data.features
    parts = (pair for pair in zip(features, features.codes, strict=True) if pair[0].let)
    merits += (_merit(training, *pair) for pair in parts)
    return Ranking(sorted(merits, key=lambda merit: (merit.names_rows, -round(merit.gain, 9))))


def _in_quartiles(frame: pd.DataFrame, target: str, kind: Type | None) -> pd.DataFrame:
    """Return the frame, with a target that is plainly a quantity as the numbers of its quarters."""
    places = [place for place, label in enumerate(frame.columns) if str(label) == target]
    if len(places) != 1:  # Encoding says what is wrong.
        return frame
    labels = frame.iloc[:, places[0]]
    known = labels.notna().to_numpy()
    if not is_quantity(number_counts(labels[known], kind, None)):
        return frame
    quarters, frame = np.full(len(frame), np.nan), frame.copy(deep=False)
    quarters[known] = quartiles(encode_column(labels[known], target, Type.NUMBER)[1])
    frame.isetitem(places[0], quarters)
    return frame


def _merit(training: Training, feature: Feature, codes: Codes) -> Merit:
    """Measure a column's best split. Missing values are a branch, since a rule can test them."""
    data = training.data
    present, counts = class_histogram(data, codes, feature.size)
    known, split = counts[:-1], counted(feature.size, "value")
    if feature.ordered and feature.size > 1:
        last = _best_cut(known, np.empty(len(data.classes)), known.sum(axis=0), 0.0, False)[0]
        known = np.add.reduceat(known, [0, last + 1])
        split = print_expression(expression(feature, Test(0, range(present[last] + 1))))
    total, gaps = float(counts.sum()), np.vstack([known.sum(axis=0), counts[-1]])
    if _impurity_decrease(known, False) < _ROUNDING * total < _impurity_decrease(gaps, False):
        known = gaps[:1]
        split = print_expression(expression(feature, Test(0, frozenset([feature.size]))))
    branches = np.vstack([known, counts[-1]])
    gain, gini = (_impurity_decrease(branches, gini) / total for gini in (False, True))
    ratio = float(gain * total / impurity(branches.sum(axis=1), False)) if gain else 0.0
    kind = training.identifiers.get(feature.name)
    return Merit(feature.name, split, gain, ratio, gini, kind is not None, kind)


def _impurity_decrease(branches: Floats, gini: bool) -> float:
    after = sum(impurity(branch, gini) for branch in branches)
    return max(impurity(branches.sum(axis=0), gini) - after, 0.0)

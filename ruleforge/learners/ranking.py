"""How much one split on each column tells about the class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.engine.table.codes import Floats
from ruleforge.language.expressions import print_expression
from ruleforge.language.spelling import counted
from ruleforge.language.vocabulary import Type
from ruleforge.learners.conditions import expression
from ruleforge.learners.dataset import Codes, Dataset, Feature, Test
from ruleforge.learners.encoding import encode, encode_column, names_rows
from ruleforge.learners.kernels import kernel
from ruleforge.learners.tallies import tally
from ruleforge.learners.tree.measures import best_cut, impurity

_best_cut = kernel(best_cut)


@dataclass(frozen=True)
class Merit:
    column: str
    # The split that was measured: a branch for each value, or the best cut of a number or date.
    split: str
    gain: float
    gain_ratio: float
    gini_decrease: float
    # Such a column gains much and predicts nothing.
    names_rows: bool


def rank(
    frame: pd.DataFrame,
    target: Hashable,
    weights: Any = None,
    types: Mapping[str, Type] | None = None,
) -> list[Merit]:
    """By falling gain, and with the columns that only name rows last."""
    training = encode(frame, target, weights, (), types)
    merits = (
        _merit(training.data, *encode_column(training.frame[f.name], f.name, f.type))
        for f in training.inputs
    )
    return sorted(merits, key=lambda merit: (merit.names_rows, -round(merit.gain, 9)))


def _merit(data: Dataset, feature: Feature, codes: Codes) -> Merit:
    """As in C4.5, missing values gain nothing and count as a branch in the split information."""
    present, counts = tally(data, codes, feature.size)
    branches, split = counts[:-1], counted(feature.size, "value")
    if feature.ordered and feature.size > 1:
        last = _best_cut(branches, np.empty(len(data.classes)), branches.sum(axis=0), 0.0, False)[0]
        branches = np.add.reduceat(branches, [0, last + 1])
        split = print_expression(expression(feature, Test(0, range(present[last] + 1))))
    gain, gini = (_decrease(branches, gini) / float(counts.sum()) for gini in (False, True))
    information = impurity(np.append(branches.sum(axis=1), counts[-1].sum()), False) / counts.sum()
    ratio = float(gain / information) if gain else 0.0
    return Merit(feature.name, split, gain, ratio, gini, names_rows(feature, codes))


def _decrease(branches: Floats, gini: bool) -> float:
    after = sum(impurity(branch, gini) for branch in branches)
    return max(impurity(branches.sum(axis=0), gini) - after, 0.0)

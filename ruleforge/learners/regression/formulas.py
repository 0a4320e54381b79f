"""Proposes the ratios, differences and products that explain what a rough regression cannot."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Features
from ruleforge.learners.encoding import encode_column
from ruleforge.learners.regression.least_squares import LeastSquares
from ruleforge.learners.regression.terms import Term
from ruleforge.learners.regression.variables import Variable, variables
from ruleforge.learners.scorecard.binning import Binner
from ruleforge.learners.scorecard.derived import (
    PLAIN,
    Formula,
    possible_formulas,
    promising_formulas,
)
from ruleforge.learners.scorecard.stepwise import Selection

# Cuts are judged beside shrunken terms, which leave in sight what they imitate in many steps.
_SHRINKAGE = 0.8
# Slopes are judged on at most about so many rows. So many are proposed, if they gain so many nats.
_ROWS, _PROPOSED, _LEAST_GAIN = 3000, 2, 10.0


class _Gaussian(NamedTuple):
    """The log-likelihood of a target. `precisions` is by row."""

    target: Floats
    precisions: Floats

    def derivatives(self, totals: Floats) -> tuple[Floats, Floats]:
        return self.precisions * (self.target - totals), self.precisions

    def at_base_rate(self) -> tuple[Floats, Floats]:
        mean = np.average(self.target, weights=self.precisions)
        return self.derivatives(np.full(len(self.target), mean))


def derived_variables(
    squares: LeastSquares, rough: Selection[Term], rows: Indexes, binner: Binner
) -> list[Variable]:
    """Return a variable for each formula worth a slope or a cut. `squares` has those `rows`."""
    own = squares.variables
    if len(own) < 2:
        return []
    sample = Features(tuple(v.feature for v in own), np.array([v.codes.take(rows) for v in own]))
    loss = _Gaussian(squares.clipped, squares.design.weights / squares.variance)
    mean = rough.fit.totals.mean()
    shrunk = mean + _SHRINKAGE * (rough.fit.totals - mean)
    sloping = _sloping(squares, rough, possible_formulas(sample, squares.table, loss))
    formulas: dict[frozenset[int], Formula] = {}
    for formula in (*sloping, *promising_formulas(sample, squares.table, loss, shrunk)):
        formulas.setdefault(frozenset([formula.left, formula.right]), formula)
    found = []
    for formula in formulas.values():
        left, right = own[formula.left], own[formula.right]
        if left.bounds and right.bounds:
            pair = Features((left.feature, right.feature), np.array([left.codes, right.codes]))
            values = pd.Series(Formula(0, formula.operator, 1).values(pair))
            made = variables(*encode_column(values, "", Type.NUMBER), binner)
            found += [replace(each, formula=formula) for each in made if each.bounds]
    return found


def _sloping(
    squares: LeastSquares, rough: Selection[Term], formulas: list[Formula]
) -> Iterator[Formula]:
    """Yield the formulas whose slopes add most to the rough terms and their operands' slopes."""
    design, own = squares.design, squares.variables
    formulas = [f for f in formulas if own[f.left].bounds and own[f.right].bounds]
    # A ratio and its inverse have the same cuts, but not the same line.
    ratios = (f for f in formulas if f.operator == "/" and own[f.left].feature.values[0] > 0)
    formulas += [Formula(f.right, "/", f.left) for f in ratios]
    if not formulas:
        return
    rows = np.arange(0, design.table.rows, -(-design.table.rows // _ROWS))
    roots, operands = np.sqrt(design.weights[rows]), {p for f in formulas for p in f[::2]}
    numbers = {place: design.numbers[place, rows] for place in operands}
    known = [*rough.terms, *(Term((), place, numbers[place].mean()) for place in sorted(operands))]
    basis = (design.at(design.ids(known), rows) * roots).T
    values = np.array([PLAIN[op](numbers[left], numbers[right]) for left, op, right in formulas])
    # What the known terms leave of each formula and, last, of the target.
    whole = (np.vstack([values, squares.clipped[rows]]) * roots).T
    rest = (whole - basis @ (np.linalg.pinv(basis, 1e-9) @ whole)).T
    floors = 1e-12 * (whole**2).sum(axis=0)[:-1] + 1e-300
    for _ in range(_PROPOSED):
        gains = (rest[:-1] @ rest[-1]) ** 2 / ((rest[:-1] ** 2).sum(axis=1) + floors)
        variance = max(
            rest[-1] @ rest[-1] / max(len(rows) - len(known), 1), 1e-6 * squares.variance
        )
        if gains[best := int(gains.argmax())] < 2 * _LEAST_GAIN * variance:
            return
        yield formulas[best]
        rest -= np.outer(rest @ rest[best], rest[best] / (rest[best] @ rest[best]))

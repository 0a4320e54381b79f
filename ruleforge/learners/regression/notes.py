"""Says what a user should know of a learned regression: no rules, outliers, or a leak."""

from collections.abc import Iterator

import numpy as np

from ruleforge.language.spelling import counted, spell_name
from ruleforge.learners.regression.least_squares import LeastSquares
from ruleforge.learners.regression.terms import FLAT, Term
from ruleforge.learners.scorecard.stepwise import Selection

# A residual is far out if it is so many times what it was clipped to.
_FAR = 3
# A column leaks if its line alone leaves less than this share of the variance, on so many rows.
_LEAK, _LEAST_ROWS = 0.001, 20


def notes(squares: LeastSquares, found: Selection[Term]) -> Iterator[str]:
    if not squares.variables:
        yield "There is no input that a rule could test, so all rows get the same number."
    elif len(found.terms) == 1:
        yield (
            "No rule was worth its price, so all rows get the same number. A lower --penalty "
            "admits more."
        )
    target, totals = squares.target, found.fit.totals
    is_far = np.abs(target - squares.clipped) > (_FAR - 1) * np.abs(squares.clipped - totals)
    if far := int((is_far & (np.abs(target - totals) > np.sqrt(squares.variance))).sum()):
        yield (
            f"In {counted(far, 'row')} the target is very far from the rules' number. Such rows "
            "counted for less; check them for errors."
        )
    if len(target) >= _LEAST_ROWS and len(squares.variables) > 1 and np.ptp(target):
        for place in sorted({term.slope for term in found.terms} - {FLAT}):
            variable, values = squares.variables[place], squares.design.numbers[place]
            if not variable.formula and np.corrcoef(values, target)[0, 1] ** 2 > 1 - _LEAK:
                yield (
                    f"The column {spell_name(variable.feature.name)} alone gives the answer away. "
                    "If the column is recorded after the outcome, ignore it and learn again."
                )

"""Detects target leakage: a column that alone gives the class, as one recorded later does."""

from collections.abc import Collection
from itertools import islice

import numpy as np

from ruleforge.engine.table.encoding import Indexes, Mask
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.learners.dataset import Codes, Dataset, Features, Target, Test
from ruleforge.learners.to_ruleset import expression

# The errors allowed, as a share of those of always giving the commonest class.
_TOLERANCE = 0.01
# With fewer rows outside the commonest class, a perfect test may be luck.
_LEAST_ROWS = 10
# A class for each value fits any column whose values have fewer rows than this on average.
_ROWS_PER_VALUE = 5
# The most counts of a class at a value that are held, for each row.
_COUNTS_PER_ROW = 8
_MOST_NOTES = 5
GIVES_AWAY = "alone gives the answer away"


def leakage_notes(data: Dataset, tested: Collection[str]) -> list[str]:
    """Return a note for each of the first few leaking columns.

    Any learner finds values that settle the class, but not all test for gaps.
    """
    if len(data) - np.bincount(data.target.labels).max() < _LEAST_ROWS:
        return []
    found = (
        _by_gaps(data, place) or (_by_values(data, place) if feature.name in tested else None)
        for place, feature in enumerate(data.features)
    )
    advice = "If the column is recorded after the outcome, ignore it and learn again."
    return [f"{text}. {advice}" for text in islice(filter(None, found), _MOST_NOTES)]


def _by_gaps(data: Dataset, place: int) -> str | None:
    """Return a note if being missing, or being present, picks out one class almost exactly."""
    known = data.features.codes[place] < data.features[place].size
    if known.all():
        return None
    missing, filled = _count(data.target, known, 2).T
    tests = data.features.is_known(place), data.features.is_missing(place)
    for side, other, test in zip((filled, missing), (missing, filled), tests, strict=True):
        label = side.argmax()
        rows = side[label] + other[label]
        rows, wrong = min(rows, len(data) - rows), _errors(side) + other[label]
        if rows >= _LEAST_ROWS and wrong <= _TOLERANCE * rows:
            which = f" for the class {spell_value(data.classes[label])}" * (len(data.classes) > 2)
            return _said_of(data.features, test) + which
    return None


def _by_values(data: Dataset, place: int) -> str | None:
    feature = data.features[place]
    repeats = feature.size * _ROWS_PER_VALUE <= len(data)
    cuts = feature.ordered and feature.size > 1 and len(data.classes) == 2
    if not (repeats or cuts) or feature.size * len(data.classes) > _COUNTS_PER_ROW * len(data):
        return None
    counts = _count(data.target, data.features.codes[place], feature.size + 1)
    allowed = _TOLERANCE * _errors(counts.sum(axis=1))
    if cuts:
        below = counts[:, :-1].cumsum(axis=1)
        errors = _errors(below[:, :-1]) + _errors(below[:, -1:] - below[:, :-1])
        if errors.min() + _errors(counts[:, -1]) <= allowed:
            return _said_of(data.features, data.features.cut(place, int(errors.argmin()), True))
    if repeats and _errors(counts).sum() <= allowed:
        return f"The column {spell_name(feature.name)} {GIVES_AWAY}"
    return None


def _said_of(features: Features, test: Test) -> str:
    return f"The test {print_expression(expression(features[test.feature], test))} {GIVES_AWAY}"


def _count(target: Target, codes: Codes | Mask, size: int) -> Indexes:
    """Return the contingency table of rows by class and code."""
    keys = target.labels.astype(np.intp) * size + codes
    return np.bincount(keys, minlength=len(target.classes) * size).reshape(-1, size)


def _errors(counts: Indexes) -> Indexes:
    """Return the errors of predicting the majority class. The first axis is the class."""
    errors: Indexes = counts.sum(axis=0) - counts.max(axis=0)
    return errors

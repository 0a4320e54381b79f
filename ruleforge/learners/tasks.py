"""Tells a target of classes from a quantity, and refuses one that is neither."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import number_readings
from ruleforge.data.cell_values import NO_READING
from ruleforge.data.units import common_unit, without_unit
from ruleforge.engine.table.columns import distinct_cells, read_column
from ruleforge.engine.table.encoding import Codebook, Floats
from ruleforge.errors import DataError
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.language.types import Type
from ruleforge.learners.identifiers import FEW_VALUES

if TYPE_CHECKING:  # It imports numba, which scoring does without.
    from ruleforge.learners.dataset import Codes, Feature

MOST_CLASSES = 1000
# So many whole numbers are a quantity: whatever their counts, and if those form a smooth hill.
_MANY, _SEVERAL = 50, 20
# From so many numbers up, classes may be a rating that was meant as a quantity.
_DOUBTFUL = 7
# Many numbers, with at most this share of other texts among them, are a quantity with slips.
_STRAY_SHARE = 0.1
# Beyond these, the arithmetic of a fit would overflow or vanish.
_LARGEST, _LEAST_RANGE = 1e100, 1e-100
_AS_NUMBERS = "read it as numbers, with --type COLUMN=number or ruleforge.read_table"


def number_counts(labels: pd.Series, kind: Type | None, expansion: Floats | None) -> pd.Series:
    """Return the rows of each label in ascending order, or nothing unless all are numbers."""
    if kind in (None, Type.NUMBER) and not isinstance(labels.dtype, pd.CategoricalDtype):
        numbers, wrong = read_column(labels, Type.NUMBER, Codebook())
        # Long whole numbers are codes.
        if not wrong.any() and not np.iscomplexobj(numbers):
            rows = np.ones(len(labels)) if expansion is None else expansion / expansion.mean()
            return pd.Series(rows).groupby(numbers).sum()
    return pd.Series()


def is_quantity(counts: pd.Series) -> bool:
    """Whether labels with these counts are plainly a quantity, and not classes under numbers."""
    values = counts.index.to_numpy()
    if len(values) <= FEW_VALUES:
        return False
    if 5 * len(values) > counts.sum() or (np.floor(values) < values).any():
        return True
    # Only by design does each of a run of numbers have as many rows as the next.
    if (np.diff(values) == 1).all() and counts.max() - counts.min() <= 1:
        return False
    if len(values) > _MANY:
        return True
    # Neighbouring ages or counts are about as common as each other. Neighbouring codes are not.
    heights = np.log(counts.to_numpy())
    is_hill = np.ptp(heights) > np.log(10) and np.mean(np.diff(heights) ** 2) < heights.var() / 2
    return len(values) > _SEVERAL and bool(is_hill)


def notes_on_classes(name: str, counts: pd.Series) -> tuple[str, ...]:
    """Return a note if labels that were taken as classes may have been meant as a quantity."""
    if len(counts) < _DOUBTFUL:
        return ()
    return (
        f"Took each of the {len(counts):,} numbers of {name} as a class. If it is a quantity, give "
        '--task regression or task="regression".',
    )


def check_slips(name: str, labels: pd.Series) -> None:
    """Raise DataError if stray texts or units alone keep the labels from being a quantity."""
    if labels.dtype.kind != "O" or isinstance(labels.dtype, pd.CategoricalDtype):
        return
    texts = pd.Series([cell for cell in distinct_cells(labels)[1] if isinstance(cell, str)])
    if len(texts) <= _MANY or not (words := _words(texts)):
        return
    strays = _strays(words)
    if len(strays) <= _STRAY_SHARE * len(texts):
        advice = "correct such cells, name them with --missing" if strays else _AS_NUMBERS
        raise DataError(
            f"the target {name} looks like a quantity, but holds the text "
            f"{shorten(spell_value((strays or words)[0]))}; {advice}, or give --task classification"
        )


def check_classes(labels: Feature) -> None:
    target = f"the target {spell_name(labels.name)}"
    if labels.type is Type.NUMBER and np.isinf(labels.values.astype(float)).any():
        raise DataError(f"{target} holds an infinity, which is no class")
    if labels.size > MOST_CLASSES:
        advice = "group them first"
        if labels.type is Type.NUMBER:
            advice = 'if it is a quantity, learn it with --task regression or task="regression"'
        raise DataError(
            f"{target} has {labels.size:,} different values, and the limit is {MOST_CLASSES:,} "
            f"classes; {advice}"
        )


def check_quantity(labels: Feature) -> None:
    target = f"the target {spell_name(labels.name)}"
    if labels.type is not Type.NUMBER:
        words = _words(pd.Series(labels.values)) if labels.type is Type.TEXT else []
        strays = _strays(words)
        example = f", such as {shorten(spell_value((strays or words)[0]))}" if words else ""
        advice = f"; {_AS_NUMBERS}" if words and not strays else ""
        raise DataError(
            f"{target} holds {labels.type.noun}{example}, but a regression needs numbers{advice}"
        )
    low, high = float(labels.values[0]), float(labels.values[-1])
    if np.isinf([low, high]).any():
        raise DataError(f"{target} holds an infinity, but a regression needs finite numbers")
    if low == high:
        only = shorten(spell_value(low))
        raise DataError(f"{target} is constant: every row has {only}, so there is nothing to learn")
    if max(-low, high) > _LARGEST or high - low < _LEAST_RANGE:
        raise DataError(f"{target} runs from {low:g} to {high:g}; give it in a more usual unit")


def _words(texts: pd.Series) -> list[str]:
    """Return the texts that spell no number."""
    return texts[pd.to_numeric(texts, errors="coerce").isna()].tolist()


def _strays(words: list[str]) -> list[str]:
    """Return the texts that are no amount as people write one, in the unit that most have."""
    unit, _ = common_unit([word.strip() for word in words])
    return [w for w in words if number_readings(without_unit(w.strip(), unit)) == NO_READING]


def quartiles(codes: Codes) -> Codes:
    """Return the quarter of the rows that each row's value lies in. Equal values share one."""
    counts = np.bincount(codes)
    middles = counts.cumsum() - counts / 2
    quarters: Codes = (4 * middles / len(codes)).astype(np.int32)
    return quarters.take(codes)

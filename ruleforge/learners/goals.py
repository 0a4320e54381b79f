"""What a learner is asked for besides few errors: a positive class, and monotone columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.costs import find_class
from ruleforge.errors import UsageError
from ruleforge.language.spelling import listing, shorten, spell_name, spell_value, suggest
from ruleforge.language.types import Type
from ruleforge.learners.options import Options

if TYPE_CHECKING:  # Scoring needs this module too, and must not wait for numba.
    from ruleforge.learners.dataset import Dataset, Feature


def positive_class(given: Any, rows: Mapping[Any, float]) -> Any:
    """Return the class that `given` names or, without it, the rarer of two.

    `rows` has the number of rows of each class. Of two equally common ones, the greater is taken.
    """
    classes = sorted(value for value, count in rows.items() if count)
    names = listing([shorten(spell_value(value)) for value in classes])
    if given is not None:
        if (found := find_class(given, classes)) is None:
            wanted = shorten(cell_text(given))
            raise UsageError(f"no row has the positive class {wanted}; the labels are {names}")
        return found
    if len(classes) < 2:
        raise UsageError(f"every row has the class {names}, so none can be told from another")
    if len(classes) > 2:
        raise UsageError(f"name the positive class among {names}, with --positive or positive=")
    return min(reversed(classes), key=rows.__getitem__)


def positive_label(data: Dataset, options: Options) -> int:
    """Return the place of the positive class among the classes."""
    rows = np.bincount(data.target.labels, minlength=len(data.classes)).tolist()
    positive = positive_class(options.positive, dict(zip(data.classes, rows, strict=True)))
    return data.classes.index(positive)


def check_monotone(inputs: Sequence[Feature], options: Options) -> None:
    """Raise UsageError unless each monotone column is an input whose values have an order."""
    features = {feature.name: feature for feature in inputs}
    for name in dict(options.monotone):
        if name not in features:
            hint = suggest(name, list(features))
            raise UsageError(f"monotone names {spell_name(name)}, which is no input; {hint}")
        if features[name].type is Type.TEXT:
            raise UsageError(f"{spell_name(name)} cannot be monotone: it is text, with no order")
        if features[name].type is Type.TIMESTAMP:
            cause = "rules test a timestamp by its hour, weekday and date"
            raise UsageError(f"{spell_name(name)} cannot be monotone: {cause}")


def directions(features: Sequence[Feature], options: Options) -> list[int]:
    """Return, by feature, 1 if the positive class must not get less likely as it rises.

    It is -1 if the class must not get more likely, and otherwise 0.
    """
    signs = {name: 1 if way == "up" else -1 for name, way in options.monotone}
    return [signs.get(feature.name, 0) for feature in features]

"""Finds the columns that name rows or groups of rows. Rules on those would only memorise."""

from __future__ import annotations

import math
import re
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ruleforge.engine.table.encoding import Floats
from ruleforge.language.types import Type

if TYPE_CHECKING:  # It imports numba, which scoring does without.
    from ruleforge.learners.dataset import Codes, Feature

# With no more values than this, a column is neither an identifier nor a quantity.
FEW_VALUES = 10
# How many values suggest an identifier whose name does not: codes with digits, and words.
_MANY_CODES, _MANY_WORDS = 20, 65
# Rows of one value share their class if they differ this much less often than any two rows.
_SHARED = 0.3
# A run of different numbers within one of these may be a row for each month, age or year.
_MEASURES = ((0, 12), (10, 120), (1700, 2200))

# Such as 00123, AC-17 or a hash, but not a range such as 10-19.
_CODE = re.compile(r"[^\W\d]*[ #-]?\d+|(?=.*\d)[\w-]{8,}")
_WORD = re.compile(r"[^\W_]+")
# These match the words of a name, in lower case and with a space between them.
_PARTIES = (
    "(account|acct|customer|cust|client|user|member|patient|subject|participant|respondent|person"
    "|employee|student|household|borrower|applicant|subscriber|session)"
)
# An `order number` may also count a customer's orders, so the name alone is not enough.
_DOCUMENTS = (
    "(policy|claim|loan|card|contract|order|invoice|transaction|txn|ticket|case|application"
    "|booking|receipt|reference|ref|serial|phone|tracking)"
)
_ID = re.compile(
    rf"(.* )?(id|uuid|guid|{_DOCUMENTS} ?(id|no|nr|num|number|key))"
    r"|id .*|index|key|no|row ?(id|number)?|unnamed \d+"
)
# But not `visits per user` or `months as customer`.
_PARTY = re.compile(rf"(?!.*\b(per|as|by|of)\b)(.* )?{_PARTIES}( ?(name|code))?")
_PARTY_ID = re.compile(f"(.* )?{_PARTIES} ?(id|no|nr|number|key)")
_CATEGORY = re.compile(
    r"\b(product|item|sku|model|brand|category|type|kind|code|state|country|county|city|town|region"
    r"|area|district|zone|zip|zipcode|postcode|postal|occupation|industry|diagnosis|mcc|version"
    r"|word|keyword|tag)\b"
)


class Identifier(StrEnum):
    """The kinds, each as `rank` describes it."""

    ROW_NUMBERS = "row numbers"
    UNIQUE = "most in one row"
    REPEATED = "an identifier that repeats"


def identifier(
    feature: Feature, codes: Codes, labels: Codes, alone: bool = False
) -> Identifier | None:
    """The kind of identifier that the column is, or None for a measure or a category.

    Numbers that are the only input, `alone`, are taken as meant where only their values tell.
    """
    if feature.size <= FEW_VALUES or feature.type not in (Type.NUMBER, Type.TEXT):
        return None
    is_text = feature.type is Type.TEXT
    whole = not is_text and _are_naturals(feature.values)
    words = " ".join(_WORD.findall(re.sub("([a-z])([A-Z])", r"\1 \2", feature.name))).lower()
    named = _ID.fullmatch(words) or _PARTY_ID.fullmatch(words)
    if not (is_text or whole or named):
        return None
    counts = np.bincount(codes)[: feature.size]
    if (counts == 1).sum() > len(codes) / 2:
        if whole and counts.max() == 1 and _count_rows(feature.values, codes):
            return None if alone else Identifier.ROW_NUMBERS
        return Identifier.UNIQUE if is_text or named else None
    if _PARTY_ID.fullmatch(words):
        return Identifier.REPEATED
    if alone and not (is_text or named or _PARTY.fullmatch(words)):
        return None
    return Identifier.REPEATED if _names_groups(feature, words, codes, labels) else None


def _are_naturals(values: Floats) -> bool:
    return bool(values[0] >= 0 and values[-1] < math.inf and (np.floor(values) == values).all())


def _count_rows(values: Floats, codes: Codes) -> bool:
    """Whether different whole numbers lie too close together to be measurements.

    Measurements would have collided by chance (the birthday problem), whatever their order.
    """
    size, low, high = len(values), values[0], values[-1]
    span, steps = float(high - low + 1), np.diff(codes[codes < size])
    if size * size < span or any(least <= low and high <= most for least, most in _MEASURES):
        return False
    log_chance = np.log1p(-np.arange(size) / span).sum()
    is_grid = np.gcd.reduce(np.diff(values).astype(np.int64)) > 1
    in_order = (steps > 0).all() or (steps < 0).all()
    return bool(log_chance < math.log(0.001) and not is_grid and (in_order or 2 * size >= span))


def _names_groups(feature: Feature, words: str, codes: Codes, labels: Codes) -> bool:
    """Whether the column identifies groups: its values predict the class, and it looks like an ID.

    Predicting the class is not enough, since a category or a measure may do that too.
    """
    if _PARTY.fullmatch(words):
        return _settles_class(feature, codes, labels)
    if _CATEGORY.search(words):
        return False
    if _ID.fullmatch(words):
        return _settles_class(feature, codes, labels)
    if feature.size < 2 * (labels.max() + 1):  # It is more likely the class under other names.
        return False
    values = feature.values
    if feature.type is Type.TEXT:
        coded = all(map(_CODE.fullmatch, values[:_MANY_WORDS]))
        many = feature.size >= (_MANY_CODES if coded else _MANY_WORDS)
        return many and _settles_class(feature, codes, labels)
    low, high = int(values[0]), int(values[-1])
    one_width = low >= 1000 and len(str(low)) == len(str(high))
    serial = feature.size >= _MANY_CODES and (one_width or 2 * feature.size > high - low)
    return serial and _settles_class(feature, codes, labels) and _unordered(feature, codes, labels)


def _settles_class(feature: Feature, codes: Codes, labels: Codes) -> bool:
    """Whether Gini impurity within values is far below chance, on the rows whose value repeats."""
    counts = np.bincount(codes, minlength=feature.size + 1)
    counts[feature.size] = 0
    repeats = counts[codes] > 1
    codes, labels = codes[repeats], labels[repeats]
    if len(codes) < len(repeats) / 2:
        return False
    pairs = pd.factorize(codes.astype(np.int64) * (labels.max() + 1) + labels)[0]
    within = (1 - np.bincount(pairs)[pairs] / counts[codes]).sum()
    by_chance = _gini(labels) * (len(codes) - (counts > 1).sum())
    return bool(by_chance >= 5 and within <= _SHARED * by_chance)


def _unordered(feature: Feature, codes: Codes, labels: Codes) -> bool:
    """Whether the class changes from one value to the next about as often as by chance."""
    classes = np.zeros(feature.size + 1, labels.dtype)
    classes[codes] = labels
    by_chance = _gini(classes[:-1]) * feature.size
    return bool(by_chance >= 5 and np.count_nonzero(np.diff(classes[:-1])) >= 0.6 * by_chance)


def _gini(labels: Codes) -> float:
    return float(1 - np.square(np.bincount(labels) / len(labels)).sum())

"""Helpers that several test modules share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import ruleforge
from ruleforge.learners.encoding import encode
from ruleforge.learners.registry import METHODS

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
# Those that take many classes and can be boosted.
RULE_METHODS = [name for name, method in METHODS.items() if method.fit]

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs the conformance cases and data in ../shared"
)


def cell(value):
    """A cell of a frame as the record path would give it."""
    if isinstance(value, list):
        return value
    if pd.isna(value):
        return None
    return value.item() if hasattr(value, "item") else value


def typed(frame):
    """With pandas' own types, but for columns in which that would round a whole number."""
    inferred = frame.infer_objects()
    for name, column in frame.items():
        if any(type(value) is int and abs(value) > 2**53 for value in column):
            inferred[name] = column
    return inferred


def table_row(rules, record, decision):
    """What the table path gives for one record, by column suffix."""
    names = rules._program.input_names([decision])
    heads = {name.partition(".")[0] for name in names if name not in record} & record.keys()
    absent = {name: None for name in names if name.partition(".")[0] not in heads}
    if {key.lower() for key in record} & absent.keys() - record.keys():
        absent = {}  # A column in another case must not stand for one that is absent.
    frame = pd.DataFrame([absent | record], index=[0])
    row = rules.apply(frame, decision)
    return {name.removeprefix(decision): cell(row[name].iloc[0]) for name in row}


def conformance_cases():
    """Those that define the language, and those of its additions that have been built."""
    if not SHARED.is_dir():
        return []
    base, additions = (
        yaml.safe_load((SHARED / name).read_text("utf-8"))
        for name in ("conformance.yaml", "conformance-next.yaml")
    )
    return base + additions


def shared_table(name):
    return pd.read_csv(SHARED / "data" / name, keep_default_na=False, na_values=[""])


def weather():
    """Quinlan's fourteen days, with categories only."""
    days = {
        "outlook": ("ssorrrossrsoor", ["sunny", "overcast", "rainy"]),
        "temperature": ("hhhmcccmcmmmhm", ["hot", "mild", "cool"]),
        "humidity": ("hhhhnnnhnnnhnh", ["high", "normal"]),
        "windy": ("ftfffttfffttft", ["false", "true"]),
        "class": ("nnyyynynyyyyyn", ["yes", "no"]),
    }
    return pd.DataFrame(
        {
            name: [next(word for word in words if word[0] == letter) for letter in letters]
            for name, (letters, words) in days.items()
        }
    )


def noisy(rows=600, seed=0, noise=0.1):
    """Numbers and categories with gaps, and two classes that follow them apart from the noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(0, 10, (rows, 3)).round(1), columns=["a", "b", "c"])
    frame["kind"] = random.choice(list("pqrst"), rows)
    concept = ((frame.a > 6) & (frame.b > 4)) | (frame.kind.isin(["p", "q"]) & (frame.c < 2))
    frame = frame.mask(random.random(frame.shape) < 0.03)
    frame["class"] = np.where(concept ^ (random.random(rows) < noise), "yes", "no")
    return frame


def houses(rows=600, seed=0):
    """Made-up prices that follow numbers, a ratio, a text, a bool and a date. Some have gaps."""
    random = np.random.default_rng(seed)
    area, plot = random.integers(30, 400, rows), random.uniform(50, 900, rows).round(1)
    district, lift = (
        random.choice(["north", "hill", "port", "old"], rows),
        random.random(rows) < 0.3,
    )
    days = random.integers(0, 2000, rows)
    price = 1100 * area + 900 * np.maximum(area - 200, 0) * np.isin(district, ["north", "hill"])
    price = price + 35_000 * lift + 40 * days + 30_000 * area / plot - 50_000 * (district == "port")
    sold = (np.datetime64("2020-01-01") + days).tolist()
    frame = pd.DataFrame({"area": area, "plot": plot, "district": district, "lift": lift})
    frame = frame.assign(sold=sold, rooms=random.integers(1, 9, rows))
    frame["rooms"] = frame["rooms"].mask(random.random(rows) < 0.1)
    price += 40_000 * frame["rooms"].isna()
    return frame.assign(price=(60_000 + price + random.normal(0, 9000, rows)).round(-2))


def counted_rows(columns, *groups):
    """A frame from groups of equal rows, each given as its number of rows and then its cells."""
    return pd.DataFrame([row for times, *row in groups for _ in range(times)], columns=columns)


def encoded(frame):
    return encode(frame, "class", None, ())


def predictions(rules, frame):
    """What the printed text decides."""
    return ruleforge.loads(str(rules)).apply(frame)[rules.decisions[-1]]


def accuracy(rules, frame, target="class"):
    return (predictions(rules, frame) == frame[target]).mean()

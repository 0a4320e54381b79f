"""The rulesets and records on which every back end is held to the reference interpreter."""

import os
import re
import shutil
from datetime import date
from functools import cache
from itertools import product
from random import Random

import pytest

import ruleforge
from ruleforge.engine import reference
from ruleforge.language.printer import print_file
from tests.generate import Generator
from tests.support import ROOT, RULE_METHODS, conformance_cases, houses, needs_shared, shared_table

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java on the PATH")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node on the PATH")

# RULEFORGE_TEST_SCALE=10 tries ten times as many generated rulesets.
SCALE = int(os.environ.get("RULEFORGE_TEST_SCALE", "1"))
# Numbers and categories with gaps; 19 classes with gaps; numbers alone.
SETS = ["credit-a", "soybean", "vehicle"]
real_sets = pytest.mark.parametrize("name", [pytest.param(s, marks=needs_shared) for s in SETS])


def generated(seed, kind=Generator, records=25):
    generator = kind(Random(seed))
    rules = ruleforge.loads(print_file(generator.file))
    return rules, [generator.record() for _ in range(records)]


@cache
def learned(name):
    """Each method's rules for a real set, boosted too for the first, and its unlabelled rows."""
    frame = shared_table(f"{name}.csv")
    rulesets = [
        ruleforge.learn(frame.iloc[::2], method=method, trials=trials)
        for method in RULE_METHODS
        for trials in ((1, 4) if name == SETS[0] or SCALE > 1 else (1,))
    ]
    rows = frame.drop(columns="class").astype(object)
    return rulesets, rows.where(rows.notna(), None).to_dict("records")


@cache
def regression():
    """A learned regression with each kind of input, and records with gaps and far values."""
    frame = houses(400)
    rules, rows = (
        ruleforge.learn(frame, "price"),
        frame.drop(columns="price").head(30).astype(object),
    )
    records = rows.where(rows.notna(), None).to_dict("records")
    odd = {"area": 1e12, "plot": -5.0, "district": "moon", "sold": date(1900, 1, 1)}
    return rules, [*records, records[0] | odd, dict.fromkeys(records[0])]


def conformance():
    """The rulesets that define the language, each with its records."""
    return [
        (ruleforge.loads(case["rules"]), [example["in"] for example in case["records"]])
        for case in conformance_cases()
        if "records" in case
    ]


def expected(rules, record, decision):
    """The reference interpreter's outcome, or the error that it raises."""
    try:
        return reference.run(rules._program, record, [decision]).outcome(decision)
    except (ruleforge.InputError, ruleforge.ConflictError) as error:
        return error


def scorecards():
    """Rulesets with `exp`, `ln` and computed confidences, rounded where libraries may differ."""
    card = (ROOT / "tests/samples/v1/scorecard.rules").read_text("utf-8")
    card = re.sub("let risk = (.*)", r"let risk = round(\1, 9)", card)
    cells = product((0.0, 2.0, None), (10.0, 50.0, None), (1.0, 9.0))
    yield (
        ruleforge.loads(card),
        [dict(zip(("late", "debt", "years"), c, strict=True)) for c in cells],
    )
    ends = """let p = x / 4 decide d by first {
      otherwise (confidence p): round(min(exp(x), 99), 9) with back = round(ln(x), 9) }"""
    yield ruleforge.loads(ends), [{"x": x} for x in (800.0, 709.0, 1.0, 0.0, -1.0, -800.0, None)]

"""The record path and the table path give the reference interpreter's answers."""

import json
import os
from random import Random
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import ruleforge
from ruleforge.engine import reference, strategies
from ruleforge.engine.outcome import plain
from ruleforge.engine.record import index
from ruleforge.engine.record import strategies as record_strategies
from ruleforge.engine.table import aggregates, columns, expressions, frames, lists, matching
from ruleforge.language.printer import print_file
from tests.generate import Generator, LongGenerator, seeds
from tests.support import cell, typed


def generated(seed, kind=Generator):
    generator = kind(Random(seed))
    return ruleforge.loads(print_file(generator.file)), [generator.record() for _ in range(25)]


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except (ruleforge.InputError, ruleforge.ConflictError) as error:
        return error


def by_reference(rules, record, names):
    trace = reference.run(rules._program, record, names)
    return {name: trace.outcome(name) for name in names}


@given(seeds)
def test_record_path(seed):
    with patch.object(record_strategies, "_RULES_PER_LOOKUP", seed % 2 * 1000):
        hold_records(*generated(seed))


@pytest.mark.parametrize("seed", range(12))
def test_indexed_records(seed):
    with (
        patch.multiple(record_strategies, _RULES_PER_LOOKUP=0, _CHAIN_LENGTH=(1, 3, 16)[seed % 3]),
        patch.multiple(index, PAGE=(4096, 50)[seed % 2], _FEWEST_BINNED=2),
    ):
        hold_records(*generated(seed, LongGenerator))


def hold_records(rules, records):
    for record in records:
        # repr also tells 1 from 1.0 and from True.
        expected = attempt(by_reference, rules, record, rules.decisions)
        assert repr(attempt(rules.decide_all, record)) == repr(expected)
        for name in rules.decisions:
            expected = attempt(lambda: by_reference(rules, record, [name])[name])  # noqa: B023
            assert repr(attempt(rules.decide, record, name)) == repr(expected)


@given(seeds)
def test_table_path(seed):
    rules, records = generated(seed)
    frame = pd.DataFrame(records, dtype=object)
    with (
        patch.object(frames, "_CHUNK_ROWS", 13),
        patch.object(lists, "ITEM_ROOM", (20, 1000, 1000)[seed % 3]),
        patch.object(expressions, "_LOOP_ITEMS", 16),
        patch.object(aggregates, "_FEWEST_ABREAST", 3),
    ):
        hold_table(rules, records, typed(frame) if seed % 2 else frame)


@pytest.mark.parametrize("seed", range(12))
def test_long_blocks_in_chunks_on_threads(seed):
    rules, records = generated(seed, LongGenerator)
    frame = pd.DataFrame(records * 7, dtype=object)
    with (
        patch.dict(os.environ, RULEFORGE_THREADS=str(1 + seed % 3)),
        patch.multiple(frames, _CHUNK_ROWS=100, _CHUNK_FIRINGS=500, _THREADED_ROWS=0),
        patch.multiple(columns, _SLAB_ROWS=120, _SAMPLE_ROWS=60),
        patch.multiple(matching, _SLAB_CELLS=300, _MOST_LISTED=2),
    ):
        hold_table(rules, records, typed(frame) if seed % 2 else frame)


def hold_table(rules, records, frame):
    """The frame has the records once or several times over."""
    for name, decision in rules._program.decisions.items():
        table = rules.apply(frame, name, errors="record")
        rows = list(zip(*(map(cell, table[column]) for column in table), strict=True))
        assert rows == rows[: len(records)] * (len(frame) // len(records))
        for row, record in enumerate(records):
            found = list(rows[row])
            expected = attempt(by_reference, rules, record, [name])
            if isinstance(expected, Exception):
                assert found == [None] * (len(found) - 1) + [str(expected)]
                continue
            outcome = expected[name]
            extras = [outcome.extras.get(extra) for extra in decision.extra_names]
            assert found == [outcome.value, outcome.rule, outcome.confidence, *extras, None]


def spelled_out_probabilities(decision, resolution):
    verdict, values = resolution.verdict, [literal.value for literal in decision.values]
    if verdict.value is None:
        return [float("nan")] * len(values)
    totals, confidence = {verdict.value: 1.0}, verdict.confidence
    if decision.strategy.votes and resolution.fired:
        candidates = strategies.top_priority(list(resolution.fired.values()))
        totals, confidence = strategies.totals(candidates), max(c.confidence for c in candidates)
    if not any(totals.values()):
        totals = dict.fromkeys(totals, 1.0)
    others = len(values) - len(totals)
    backing = 1.0 if not others else np.nan if confidence is None else confidence
    return [
        backing * totals[v] / sum(totals.values()) if v in totals else (1 - backing) / others
        for v in values
    ]


@given(seeds)
def test_probabilities(seed):
    rules, records = generated(seed)
    for name, decision in rules._program.decisions.items():
        if not decision.values or decision.strategy.collects:
            continue
        good = [r for r in records if not isinstance(attempt(rules.decide, r, name), Exception)]
        table = rules.probabilities(
            pd.DataFrame(good, columns=list(records[0]), dtype=object), name
        )
        assert list(table) == [plain(literal.value) for literal in decision.values]
        for record, found in zip(good, table.to_numpy().tolist(), strict=True):
            resolution = reference.run(rules._program, record, [name]).resolutions[name]
            expected = spelled_out_probabilities(decision, resolution)
            assert found == pytest.approx(expected, nan_ok=True)


@given(seeds)
def test_explanations_tell_of_the_outcome(seed):
    rules, records = generated(seed)
    for record in records[:5]:
        outcomes = attempt(rules.decide_all, record)
        if isinstance(outcomes, Exception):
            continue
        explanation = rules.explain(record, counterfactual=record is records[0])
        told = json.loads(json.dumps(explanation.to_dict(), allow_nan=False))
        assert str(explanation).replace("\n", "").isprintable()
        for name, outcome in outcomes.items():
            winners = [rule["rule"] for rule in told[name]["details"] if rule["status"] == "won"]
            assert winners == ([outcome.rule] if outcome.rule else [])
            assert all(rule["why"] or rule["tests"] for rule in told[name]["details"])

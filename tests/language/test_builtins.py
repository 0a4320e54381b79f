import re
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from random import Random

import numpy as np
import pandas as pd
import pytest

import ruleforge
from ruleforge.language import automaton, texts
from ruleforge.language.arithmetic import mod
from tests.language.test_diagnostics import faults


def value(expression, **record):
    return ruleforge.loads(f"decide d = {expression}").decide(record).value


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[mod(7, -3), mod(0.3, 0.1), mod(5.5, 2), mod(1, 0)]", [-2, 0, 1.5, None]),
        ("[power(1.1, 2), power(-8, 0.5), power(0, -1), sqrt(1.21)]", [1.21, None, None, 1.1]),
        ('[number("1.50"), number("1,5"), number("nan"), number(" 1")]', [1.5, None, None, None]),
        ("[text(0.1 + 0.2), text(true), text(2e21)]", ["0.3", "true", "2e21"]),
        ('text(timestamp("2026-05-04T12:00:00+02:00"))', "2026-05-04T10:00:00Z"),
        ('[lower("ΟΔΟΣ İ"), upper("straße ᾳ"), trim("\\u00a0a ")]', ["οδοσ i", "STRAßE ᾼ", "a"]),
        ('[split("a,,b", ","), split("", ","), split("a", "")]', [["a", "", "b"], [""], None]),
        ('add_months(date("2024-03-31"), -1)', date(2024, 2, 29)),
        ('[add_days(date("9999-12-31"), 1), add_days(date("2024-01-01"), 0.5)]', [None, None]),
        ('years_between(date("2008-02-29"), date("2026-02-28"))', 17),
        ('years_between(date("2026-03-01"), date("2008-02-29"))', -18),
        ('max(time("9:30"), time("17:00"))', time(17)),
        ('year(timestamp("9999-12-31T23:59:00Z"), "Asia/Tokyo")', None),
    ],
)
def test_functions(expression, expected):
    assert value(expression) == expected


def test_mod_gives_the_decimal_answer():
    random = Random(0)
    for _ in range(5000):
        a, b = Decimal(random.randint(-99999, 99999)) / 100, Decimal(random.randint(1, 999)) / 100
        assert mod(float(a), float(b)) == float((a % b + b) % b), (a, b)


@pytest.mark.parametrize(
    ("instant", "clock"),
    [
        ("2026-03-29T00:59:59Z", time(1, 59, 59)),
        ("2026-03-29T01:00:00Z", time(3)),
        ("2026-10-25T00:30:00Z", time(2, 30)),
        ("2026-10-25T01:30:00Z", time(2, 30)),
    ],
)
def test_the_clocks_change(instant, clock):
    assert value('time(at, "Europe/Berlin")', at=instant) == clock


@pytest.mark.parametrize(
    "cell",
    [
        "2026-05-04T10:00:00Z",
        "2026-05-04 10:00",
        "2026-05-04 12:00:00.0000009+02",
        "2026-05-04 10:00:00 UTC",
        datetime(2026, 5, 4, 10),
        datetime(2026, 5, 4, 5, tzinfo=timezone(timedelta(hours=-5))),
        pd.Timestamp("2026-05-04 12:00:00.000000009", tz="Europe/Berlin"),
        np.datetime64("2026-05-04T10:00:00", "ns"),
    ],
)
def test_one_instant_in_many_forms(cell):
    assert value("add_days(at, 0 * hour(at))", at=cell) == datetime(2026, 5, 4, 10, tzinfo=UTC)


@pytest.mark.parametrize("cell", ["2026-02-30T10:00", "04/05/2026 10:00", "10:00", 1777888800])
def test_what_is_no_instant_is_refused(cell):
    with pytest.raises(ruleforge.InputError, match="at must be a timestamp"):
        value("hour(at)", at=cell)


@pytest.mark.parametrize("zone", ["Berlin", "europe/berlin", "localtime", "../UTC", "Europe", ""])
def test_a_zone_must_exist(zone):
    assert "there is no time zone" in faults(f'decide d = hour(at, "{zone}")')[0].message


def test_case_changes_one_code_point_for_one():
    every = "".join(map(chr, range(sys.maxunicode // 8)))
    assert len(texts.lower(every)) == len(texts.upper(every)) == len(every)


def random_pattern(random, depth=2):
    atoms = ["a", "b", ".", r"\d", r"\W", r"\s", "[^a]", r"[a-c\d]", r"\.", "é", "😀"]
    parts = []
    for _ in range(random.randint(0, 3)):
        if random.random() < 0.2:
            parts.append(random.choice(["^", "$", r"\b", r"\B"]))
            continue
        is_group = depth and random.random() < 0.3
        atom = f"({random_pattern(random, depth - 1)})" if is_group else random.choice(atoms)
        parts.append(atom + random.choice(["", "", "*", "+?", "?", "{2}", "{1,}", "{0,2}"]))
    more = f"|{random_pattern(random, depth - 1)}" if depth and random.random() < 0.2 else ""
    return "".join(parts) + more


def test_patterns_match_as_in_python():
    random = Random(0)
    for _ in range(1500):
        pattern = random_pattern(random)
        theirs = re.compile(pattern.replace("$", r"\Z"), re.ASCII)
        for _ in range(6):
            # On empty text, Python before 3.14 is alone in finding no `\B`.
            text = "".join(random.choices("aab1 .é😀\n", k=random.randint(1, 6)))
            assert automaton.matches(text, pattern) == bool(theirs.search(text)), (pattern, text)


def test_no_pattern_backtracks():
    assert not automaton.matches("a" * 100_000, "(a+)+b")
    # So many sets of states come up that the cache is emptied on the way.
    text = "".join(Random(0).choices("ab", k=20_000))
    assert automaton.matches(text + "a" + "b" * 20 + "c", "a[ab]{20}c")


@pytest.mark.parametrize(
    "pattern",
    [
        *("(?i)a", "(?=a)", r"(a)\\1", "a**", "a++", "(a", "a)", "[a", "[b-a]", r"[\\d-x]"),
        *("a{2,1}", "a{,2}", "[[:alpha:]]", r"\\p{L}", "(a{100}){100}", "(){999999999}", r"\ba"),
    ],
)
def test_a_pattern_outside_the_shared_syntax_is_refused(pattern):
    assert faults(f'decide d = matches(s, "{pattern}")')[0].code == "bad-call"

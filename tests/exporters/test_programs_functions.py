"""Lists, times, text and patterns at their edges, in exported Python and JavaScript."""

import math
import unicodedata
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from itertools import product
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import ruleforge
from ruleforge.language import texts
from ruleforge.language.spelling import spell_value
from tests.exporters.cases import needs_node
from tests.exporters.programs import RUNNERS, Case, check, in_node, languages, source


def trial(inputs, exprs, records):
    extras = ", ".join(f"e{n} = {expr}" for n, expr in enumerate(exprs))
    text = f"inputs {{ {inputs} }} decide z by first {{ otherwise: 0 with {extras} }}"
    return Case(ruleforge.loads(text), records)


@languages
def test_zones_on_both_sides_of_a_change_of_the_clock(language, tmp_path):
    changes = {
        "Europe/Berlin": ["2026-03-29T01", "2026-10-25T01", "1893-03-31T23:06:32"],
        "America/New_York": ["2026-03-08T07", "2026-11-01T06", "1883-11-18T17", "2100-03-14T07"],
        "Australia/Lord_Howe": ["2026-04-04T15", "2026-10-03T15:30"],
        "Pacific/Apia": ["2011-12-30T10"],
        "Asia/Kathmandu": ["1985-12-31T18:30"],
        "America/Sao_Paulo": ["2018-11-04T03"],
        "Europe/London": ["2026-03-29T01"],
    }
    tick, found = timedelta(microseconds=1), []
    ends = ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"]
    for zone, starts in changes.items():
        instants = [datetime.fromisoformat(start).replace(tzinfo=UTC) for start in starts]
        for instant in instants:
            before, after = (t.astimezone(ZoneInfo(zone)) for t in (instant - tick, instant))
            assert before.utcoffset() != after.utcoffset()
        parts = ("year", "month", "day", "weekday", "hour", "minute", "date", "time")
        near = [instant + step * tick for instant in instants for step in (-1, 0, 1)]
        exprs = [f'{part}(t, "{zone}")' for part in parts]
        found.append(trial("t: timestamp", exprs, [{"t": t} for t in (*near, *ends)]))
    assert check(language, found, tmp_path)


@languages
def test_times_are_read_and_compared_to_the_microsecond(language, tmp_path):
    clocks = ["10:00", "10:00:00", "10:00:00.000001", "10:00:00.0000009", "09:59:59.999999999"]
    clocks += ["9:30", "24:00", "10:60", "10:00:60", "10", "10:00.5", "10:00:00.", "10:00\n"]
    zones = ["", "Z", " z", " UTC", "+02", "-0230", "+23:59", "+24:00", "+02:60", "+2", "  Z"]
    instants = [f"2026-05-04T{clock}" for clock in clocks]
    instants += [f"2026-05-04 10:00:00.25{zone}" for zone in zones]
    instants += ["2026-05-04", "2026-02-30", "0000-01-01", "0001-01-01T00:00+01", "2026-05-04Z"]
    instants += ["9999-12-31T23:59-01", "0045-03-01t00:00", "1969-12-31T23:59:59.999999"]
    noon = 'timestamp("2026-05-04T10:00:00Z")'
    exprs = ["t", "[t]", "text(t)", f"t > {noon}", f"t = {noon}", f"seconds_between({noon}, t)"]
    found = [
        trial("t: timestamp", exprs, [{"t": t} for t in instants]),
        trial("t: time", ["t", "text(t)", 't > time("10:00")'], [{"t": t} for t in clocks]),
    ]
    assert check(language, found, tmp_path)


@languages
def test_the_calendar(language, tmp_path):
    days = ["2024-02-29", "2023-02-28", "2025-03-01", "2024-01-31", "0001-01-01", "9999-12-31"]
    counts = [0, 1, -1, 12, -13, 0.5, 1e6, 1e300, -1e300, math.inf, -math.inf]
    found = []
    for kind, clock in (("date", ""), ("timestamp", "T23:59:59.000001")):
        shifts = [{"a": a + clock, "n": n} for a, n in product(days, counts)]
        spans = [{"a": a + clock, "b": b} for a, b in product(days, days)]
        found += [
            trial(f"a: {kind} n: number", ["add_days(a, n)", "add_months(a, n)"], shifts),
            trial(
                f"a: {kind} b: {kind}", ["years_between(a, b)", "min(a, b)", "max([a, b])"], spans
            ),
        ]
    assert check(language, found, tmp_path)


@languages
def test_numbers_as_text_and_back(language, tmp_path):
    random = Random(0)
    numbers = [0.0, -0.0, 1e-4, 1e-5, 1.5e-7, 1e15, 1e31, 5e-324, 2**53, 2**99, -(2**60), math.inf]
    numbers += [-math.inf, *(random.uniform(-9, 9) * 10.0**power for power in range(-8, 15))]
    spelled = ["1", "+1.", "-.5", ".", "", " 1", "1e", "1e999", "0x10", "1_0", "１", "inf", "1\n"]
    spelled += ["9007199254740993", "-9007199254740993.00", "9007199254740993.5", "1e18", "1E16"]
    spelled += ["1.2345678901234568e18", "1.234567890123456789e18", "90071992547409930e-1"]
    spelled += ["9007199254740991.9", str(2**100), str(2**100 - 1), "0.000123456789012345678e22"]
    found = [
        trial("x: number", ["text(x)"], [{"x": x} for x in numbers]),
        trial("x: number", ["text(x * 1e10)"], [{"x": 10**p * 1.5} for p in range(4, 13)]),
        trial("s: text", ["number(s)", "text(number(s))"], [{"s": s} for s in spelled]),
    ]
    assert check(language, found, tmp_path)


@languages
def test_remainders_and_powers(language, tmp_path):
    numbers = [0, 1, -1, 2, -3, 0.1, 0.3, -0.5, 1025, math.inf, -math.inf]
    pairs = [{"a": a, "b": b} for a, b in product(numbers, numbers)]
    long = [{"a": a, "b": b} for a, b in product([2**70 + 1, -(2**60) - 1, 97, 0.5], repeat=2)]
    rounded = "round(max(min(power(a, b), 1e6), -1e6), 6)"
    found = [
        trial("a: number b: number", ["mod(a, b)", "sqrt(a)", rounded], pairs),
        trial("a: number b: number", ["mod(a, b)", "mod(a, b) = 1"], long),
    ]
    assert check(language, found, tmp_path)


@languages
def test_text_goes_by_code_points(language, tmp_path):
    words = ["", "a", "aa", "aaa", "😀", "\ud83d", "\ude00", "a😀a", "ΑΣ", "ßŉᾳᾀǆ", "İ"]
    words += [f"{texts.SPACES}a b{texts.SPACES}", "\ufeffa\x1c", "\u180ea\u200b"]
    exprs = ["split(a, b)", "trim(a)", "upper(a)", "lower(a)"]
    records = [{"a": a, "b": b} for a, b in product(words, words[:7])]
    assert check(language, [trial("a: text b: text", exprs, records)], tmp_path)


@needs_node
def test_javascript_maps_the_case_of_every_letter_as_the_engine_does(tmp_path):
    letters = [c for c in map(chr, range(0x20000)) if c.lower() != c or c.upper() != c]
    rules = ruleforge.loads("decide d = [lower(s), upper(s)]")
    found = in_node(
        rules, tmp_path, f"rules.decide({{ s: {spell_value(''.join(letters))} }}).value"
    )
    for change, changed in zip((texts.lower, texts.upper), found, strict=True):
        for letter, theirs in zip(letters, changed, strict=True):
            # Node may know a later Unicode, with new letters.
            assert theirs == change(letter) or unicodedata.category(theirs) == "Cn"


@languages
def test_patterns(language, tmp_path):
    patterns = ["", "^.$", "^..$", "[😀-😎]", r"^[^a]{2}$", r"\bé", r"a\B", r"a$", r"^\s+$", r"\d"]
    patterns += [r"(a|ab)*c", r"(a*)*$", r"^(?:a{2,3}|\W)+$", "</script>\n*/", "\u2028"]
    random, letters = Random(0), "aaabc é\n😀\u2028١1"
    words = ["".join(random.choices(letters, k=random.randrange(5))) for _ in range(150)]
    exprs = [f"matches(s, {spell_value(pattern)})" for pattern in patterns]
    case = trial("s: text", exprs, [{"s": s} for s in (*words, "\ud83d", "</script>\n/")])
    assert check(language, [case], tmp_path)


@languages
def test_text_on_which_backtracking_would_never_end(language, tmp_path):
    exprs = ['matches(s, "^(a+)+$")', 'matches(s, "a+b")', "trim(s) = s", "number(s)"]
    records = [{"s": f"1{letter * 200_000}!"[letter == "a" :]} for letter in "a 1"]
    # This one has more sets of states than are kept.
    noise = "".join(Random(0).choices("ab", k=8000))
    many = trial("s: text", ['matches(s, "a.{13}c")'], [{"s": noise + "a" * 14 + "c"}])
    assert check(language, [trial("s: text", exprs, records), many], tmp_path)


CART = ruleforge.loads("""
    inputs (missing "n/a") {
      items (required): [{ price (required): number  size (closed): "S" | "L"  by.id: text
                           at: timestamp  tags: [text]  __proto__: timestamp }]
    }
    decide kept by first { otherwise: [i for i in items if i.price > 0] with all = items }
    decide total = sum(i.price for i in items)
""")


@languages
def test_a_fault_in_a_list_is_named_by_its_place(language, tmp_path):
    good = {"price": 1, "at": "2026-05-04", "__proto__": "2026-05-04", "by": {"id": "x"}}
    faults = {
        "items is required, but is missing": "n/a",
        'items must be a list, but is the text "[]"': "[]",
        "items[1] must be a record, but is the number 5": [good, 5],
        "items[2].price is required, but is missing": [good, good, {}],
        "items[1] is required, but is missing": [good, None],
        "items[0].price is absent, but the record has Price; case matters in names": [{"Price": 1}],
        'items[0].size must be "S" or "L", but is "M"': [good | {"size": "M"}],
        "items[0].tags[1] must be text, but is the number 2": [good | {"tags": ["a", 2]}],
        "items[0].by.id cannot be read: by is the number 3, not a record": [good | {"by": 3}],
        "items has more items than the limit of 100,000": [None] * 100_001,
        "items[0].tags has more items than the limit of 100,000": [good | {"tags": [0] * 100_000}],
    }
    case = Case(CART, [])
    case.calls = [({"items": items}, "total") for items in faults.values()]
    (answers,) = RUNNERS[language]([case], tmp_path)
    assert answers == [["InputError", message, "items"] for message in faults]
    for message, items in faults.items():
        with pytest.raises(ruleforge.InputError) as error:
            CART.decide({"items": items}, "total")
        assert str(error.value).startswith(message)
    # A price that is too long for arithmetic is refused only by the decision that adds it.
    records = [{"items": items} for items in ([], [good, None], [good | {"price": 2**53 + 1}])]
    assert check(language, [Case(CART, records)], tmp_path)


@languages
def test_the_limit_is_lower_where_loops_multiply(language, tmp_path):
    rules = ruleforge.loads("decide d = count(a in [b + 1 for b in xs] for a in xs)")
    case = Case(rules, [{"xs": [1, 2, 3]}, {"xs": [1] * 1001}])
    assert "limit of 1,000" in str(case.expected[1])
    assert check(language, [case], tmp_path)


def test_python_takes_the_lists_and_times_that_the_engine_takes(tmp_path):
    @dataclass
    class Item:
        price: float

    lists = [(1, 2), {3, 1}, np.array([1.5, np.nan]), pd.Series([1]), range(2), {"a": 1}, pd.NA]
    instants = [pd.Timestamp("2026-05-04 10:00:00.000001999", tz="Asia/Tokyo"), date(2026, 5, 4)]
    instants += [np.datetime64("2026-05-04T10:00:00.000001"), pd.NaT, time(1), datetime.min]
    instants += [datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))]
    instants += [datetime.min.replace(tzinfo=timezone(timedelta(hours=1)))]
    found = [
        trial("xs: [number]", ["xs"], [{"xs": xs} for xs in lists]),
        trial("t: timestamp", ["t > t", "text(t)"], [{"t": t} for t in instants]),
        trial("t: time", ["t"], [{"t": t} for t in (time(1, fold=1), time(1, tzinfo=UTC))]),
        Case(CART, [{"items": [Item(2), pd.Series({"price": 3})]}]),
    ]
    assert check("python", found, tmp_path)


@needs_node
def test_javascript_takes_its_own_lists_and_times(tmp_path):
    rules = ruleforge.loads("""
        inputs { xs: [number]  ts: [timestamp]  items: [{ n: number }] }
        decide d by first { otherwise: xs with ts = ts, items = items }
    """)
    records = """[
      { xs: new Set([2, 1]),
        ts: [new Date("2026-05-04T10:00:00.25+02:00"), foreign("new Date(0)")] },
      { xs: new Float64Array([1, NaN]), items: [new Map([["n", 1]]), { other: 2 }] },
      { xs: [1, , undefined] },
      { ts: [new Date("soon")] },
      { ts: [1777888800000] },
    ]"""
    decided = "(r) => attempt(() => [rules.decide(r).value, rules.decide(r).extras])"
    wrong = "InputError: ts[0] must be a timestamp (such as 2026-05-04T10:00:00Z), but is the"
    assert in_node(rules, tmp_path, f"{records}.map({decided})", "Asia/Tokyo") == [
        [[2, 1], {"ts": ["2026-05-04T08:00:00.250000Z", "1970-01-01T00:00:00Z"], "items": None}],
        [[1, None], {"ts": None, "items": [{"n": 1}, {"n": None}]}],
        [[1, None, None], {"ts": None, "items": None}],
        f"{wrong} Date that is invalid",
        f"{wrong} number 1777888800000",
    ]


@pytest.mark.parametrize(("language", "mark"), [("python", "#"), ("javascript", "//")])
def test_comments_name_functions_and_patterns_and_no_other_helper_is_copied(language, mark):
    rules = ruleforge.loads("""
        function vat(net) = net * 0.19
        decide d by first { rule r: if matches(s, "^a") and "x" in tags then vat(n) }
    """)
    code = source(rules, language)
    assert f"{mark} function vat\n" in code
    assert f'{mark} pattern "^a"\n' in code
    unused = ("zone", "timestamp", "lacks", "sumof", "_sum", "recordinput", "extrastep", "_extra(")
    assert [word for word in unused if word in code.lower()] == []

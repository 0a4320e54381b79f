"""Lists, times, texts and patterns in exported SQL. Each session's zone is far from UTC."""

from datetime import UTC, datetime
from itertools import product

import pytest

import ruleforge
from tests.exporters import cases, grids
from tests.exporters.databases import hold, on_view
from tests.generate import ACCOUNT
from tests.support import ROOT

with_arrays = pytest.mark.parametrize("database", ["duckdb", "postgres", "spark"], indirect=True)


@pytest.mark.parametrize(
    "case",
    [
        grids.remainders,
        grids.long_remainders,
        grids.powers,
        grids.calendar,
        grids.instants,
        grids.times_of_day,
        grids.spelt_lists,
        grids.extras_and_empty_lists,
    ],
)
def test_what_every_dialect_has(database, case):
    hold(database, *case())


def test_texts(database):
    formulas = ["lower(a)", "upper(a)", "trim(a)", 'concat(a, "-", b)', "text(a = b)"]
    formulas += ['contains(lower(a), "ul οδοσ i")', 'upper(a) in ["A", "ß", "ẞ"]', 'lower(a) = "A"']
    formulas += ["split(a, b)", "number(a)"] * (database.dialect != "sqlite")
    hold(database, *grids.texts(*formulas))
    hold(database, *grids.letters("lower", "upper"))


@with_arrays
def test_zones_across_changes_of_the_clock(database):
    hold(database, *grids.zones())


@with_arrays
def test_patterns(database):
    hold(database, *grids.patterns((10 if database.dialect == "spark" else 60) * cases.SCALE))


@with_arrays
def test_a_pattern_that_would_backtrack_is_quick(database):
    formulas = ['matches(a, "^(a+)+$")', 'matches(a, "a.*b.*c")', 'matches(a, "^(a|b)*$")']
    hold(database, *grids.grid(formulas, a=("text", ["a" * 20_000 + "!", "ab" * 10_000])))


@with_arrays
def test_numbers_as_text(database):
    hold(database, *grids.spelt_numbers(extremes=database.dialect != "spark"))
    hold(database, *grids.grid(["text(a)"], a=("number", [ACCOUNT, 10**18, 7])))


@with_arrays
def test_the_checkout(database):
    toy, book = ({"price": 19.99, "qty": 3, "category": kind} for kind in ("toys", "books"))
    cells = {
        "items": [[toy, book], [book, None], [], None, [toy | {"price": None}]],
        "ordered": ["2026-11-22T22:59:59.999999Z", "2026-11-22T23:00:00Z", "2026-11-29T23:00:00Z"],
        "voucher": ["hello-2026", "hello-2026\n", None],
        "tags": [["vip"], [], None],
        "country": ["DE", "CH"],
    }
    records = [dict(zip(cells, row, strict=True)) for row in product(*cells.values())]
    hold(database, ruleforge.load(ROOT / "rulesets" / "checkout.rules"), records)


INSTANT = datetime(2026, 3, 8, 2, 30, 0, 250000, UTC)
TEXTS = ["'2026-03-08 02:30:00.25'", "'2026-03-08T02:30:00.250Z'", "'2026-03-07T21:30:00.25-05:00'"]
CELLS = {
    "duckdb": [
        *TEXTS,
        f"TIMESTAMP {TEXTS[0]}",
        f"TIMESTAMP_NS {TEXTS[0]}",
        f"TIMESTAMPTZ {TEXTS[2]}",
    ],
    "postgres": [*TEXTS, f"TIMESTAMP {TEXTS[0]}", f"TIMESTAMPTZ {TEXTS[2]}"],
    "spark": [*TEXTS, f"TIMESTAMP_NTZ {TEXTS[0]}", f"TIMESTAMP {TEXTS[2]}"],
    "sqlite": [*TEXTS, "'2026-03-08 02:30:00.250000999'"],
}


def test_a_timestamp_without_a_zone_is_in_utc(database):
    cells = CELLS[database.dialect]
    row = ", ".join(f"{cell} AS a{n}" for n, cell in enumerate(cells))
    tests = (f'a{n} = timestamp("{INSTANT.isoformat()}")' for n in range(len(cells)))
    text = "\n".join(f"decide d{n} = {test}" for n, test in enumerate(tests))
    names = ", ".join(f"d{n}" for n in range(len(cells)))
    assert on_view(database, text, [row], names) == [(True,) * len(cells)]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_reads_records_from_json_and_from_composite_types(database):
    database.run("CREATE TEMP TABLE item (price real)")
    text = """inputs { items (missing "n/a"): [{ price: number }] }
      decide d = sum(i.price for i in items)"""
    json = """'[{"price": 0.1}, {"price": 0.2, "other": 1}]'"""
    for cell in (json, f"{json}::json", "ARRAY[ROW(0.1)::item, ROW(0.2)::item]"):
        assert on_view(database, text, [f"{cell} AS items"]) == [(0.3,)]
    shapes = [f"'{cell}'::jsonb AS items" for cell in ("[1]", "{}", '"n/a"', "null", "[]")]
    assert on_view(database, text, shapes, "d_rule IS NULL, d") == [
        *[(True, None)] * 2,
        *[(False, None)] * 2,
        (False, 0),
    ]


@with_arrays
def test_a_long_whole_number_in_a_list_is_never_rounded(database):
    inputs = "inputs { id: number  ids: [number] }"
    records = [{"id": ACCOUNT, "ids": [int(float(ACCOUNT))]}, {"id": 7, "ids": [7]}]
    hold(database, ruleforge.loads(f"{inputs} decide d = id in ids"), records)
    records = [{"id": ACCOUNT + 1, "ids": [ACCOUNT]}]
    for formula in ("sum(ids)", "length(ids)", "any(x > 5 for x in ids)"):
        hold(database, ruleforge.loads(f"{inputs} decide d = {formula}"), records)
    with pytest.raises(Exception, match=f"ids must be text .* round: {ACCOUNT}"):
        hold(database, ruleforge.loads(f"{inputs} decide d = id in ids"), records)


def test_the_length_of_a_list_needs_none_of_its_literals(database):
    rules = ruleforge.loads(
        r'let words = ["a\u0000"] decide d = length(words) + length(["\u0000"])'
    )
    hold(database, rules, [{}])


@pytest.mark.parametrize(
    ("dialect", "text", "says"),
    [
        ("sqlite", "inputs { xs: [number] } decide d = sum(xs)", "1:10: SQLite .* list input xs;"),
        ("sqlite", 'decide d = hour(t, "Asia/Tokyo")', '1:20: .* the time zone "Asia/Tokyo"'),
        ("sqlite", 'decide d = matches(s, "a")', "1:12: .* the function `matches`"),
        ("sqlite", 'decide d = split(s, ",")', "1:12: .* the function `split`"),
        ("sqlite", "decide d = text(x + 1)", "1:12: .* `text` of a number"),
        (
            "sqlite",
            "decide e by first { rule r: if x then [1] } decide d = 1 in e",
            "1:56: .* `in` a list that a rule gives",
        ),
        ("postgres", 'decide d = hour(t, "CET")', '1:20: .* zone "CET"; .* "Europe/Paris"'),
        ("spark", 'decide d = matches(s, "a.*b.{20}c")', "1:23: .* the pattern .* linear time"),
        ("duckdb", "inputs { l: [{ a: bool  A: bool }] } decide d = length(l)", "both a and A"),
    ],
)
def test_refusals_name_the_construct(dialect, text, says):
    with pytest.raises(ruleforge.ExportError, match=says):
        ruleforge.export(ruleforge.loads(text), "sql", dialect=dialect, table="t")

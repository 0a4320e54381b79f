"""Exported SQL gives the reference interpreter's answers in each real database."""

import re
from decimal import Decimal
from math import inf, nextafter
from pathlib import Path
from random import Random

import pytest

import ruleforge
from ruleforge.exporters.sql import expressions, strategies
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.language.types import ListType, Type
from tests.exporters import cases
from tests.exporters.databases import hold, hold_or_refuse, load, on_view
from tests.generate import ACCOUNT, CELLS, LITERALS, Generator, LongGenerator
from tests.money import money_case
from tests.support import needs_shared


def within_reach(kind, dialect, long=False):
    """Without NUL where text cannot hold it, and without overflow where that is an error.

    The cells of numbers fit a column of doubles, or with `long` one of 64-bit integers.
    """

    def fits(value):
        if isinstance(value, str):
            return "\0" not in value or dialect in ("duckdb", "spark")
        extreme = isinstance(value, float) and (0 < abs(value) < 1e-99 or 1e99 < abs(value) < inf)
        return dialect != "postgres" or not extreme

    class Narrowed(kind):
        def __init__(self, random):
            self.LITERALS, self.CELLS = (
                {kind: list(filter(fits, pool)) for kind, pool in pools.items()}
                for pools in (LITERALS, CELLS)
            )
            self.CELLS[Type.NUMBER] = [*map(float, self.CELLS[Type.NUMBER])]
            if long:
                self.LITERALS[Type.NUMBER] = [0.0, 2.0, 0.5, 2.0**53, ACCOUNT, -ACCOUNT, 2**63 - 1]
                self.CELLS[Type.NUMBER] = [0, 2, 2**53, 2**53 + 1, -ACCOUNT, 2**63 - 1]
                self.CELLS[Type.NUMBER] += [ACCOUNT, ACCOUNT + 1, int(float(ACCOUNT))]
            super().__init__(random)

        def thresholds(self, random):
            return [cut for cut in super().thresholds(random) if cut and fits(cut)] or [0.5]

        def list_input(self):
            """SQLite mostly gets only the lists that the rules spell out."""
            if dialect != "sqlite" or self.chance(0.1):
                return super().list_input()
            return self.input(of := self.kind()), of

    return Narrowed


# What a dialect may refuse of a generated ruleset.
REFUSED = {
    "sqlite": "the list input|the time zone|the function `(matches|number|split)`"
    "|`text` of a number|.* a list that a rule gives"
}


def hold_generated(database, kind, count):
    """Each ruleset is right, or is refused by name and place, or fails as the manual says."""
    generated = (cases.generated(seed, kind) for seed in range(count * cases.SCALE))
    results = [hold_or_refuse(database, *case) for case in generated]
    for refusal in {result for each in results for result in each} - {"held", "failed"}:
        assert re.search(rf":\d+:\d+: .* cannot express ({REFUSED[database.dialect]})", refusal)
    assert sum("held" in each for each in results) >= len(results) // 2


def test_generated_rulesets(database):
    kind = within_reach(Generator, database.dialect)
    hold_generated(database, kind, 4 if database.dialect == "spark" else 35)


def test_generated_rulesets_on_long_whole_numbers(database):
    kind = within_reach(Generator, database.dialect, long=True)
    hold_generated(database, kind, 2 if database.dialect == "spark" else 15)


def test_long_blocks(database, monkeypatch):
    monkeypatch.setattr(strategies, "_MOST_CONDITION_COLUMNS", 50)
    kind = within_reach(LongGenerator, database.dialect)
    hold_generated(database, kind, 1 if database.dialect == "spark" else 3)


@cases.real_sets
def test_learned_rulesets(database, name):
    rulesets, records = cases.learned(name)
    records = records[1::7]
    loaded = load(database, rulesets[0]._program, records)
    for rules in rulesets:
        hold(database, rules, records, loaded)


@needs_shared
def test_conformance(database):
    results = {r for case in cases.conformance() for r in hold_or_refuse(database, *case)}
    for refusal in results - {"held"}:
        assert re.search(f"cannot express ({REFUSED[database.dialect]})", refusal)


def test_scorecards(database):
    for rules, records in cases.scorecards():
        hold(database, rules, records)


def test_a_learned_regression(database):
    hold(database, *cases.regression())


def test_thresholds_are_exact(database):
    random = Random(0)
    # SQLite 3.40 reads the first two as their neighbours.
    cuts = [2.33406574, 778.561712, 5e-324, 1.7e308, 0.1 + 0.2, 2.0**63, -1e-7]
    cuts += [random.uniform(-1, 1) * 10.0 ** random.randint(-30, 30) for _ in range(20)]
    tests = (
        f"rule r{n}: if x = {spell_value(cut)} then {spell_value(cut)}"
        for n, cut in enumerate(cuts)
    )
    rules = ruleforge.loads(f"decide d by first {{ {' '.join(tests)} }}")
    near = [x for cut in cuts for x in (cut, nextafter(cut, inf), nextafter(cut, -inf))]
    hold(database, rules, [{"x": x} for x in near])


def test_names_and_text_stay_text(database):
    texts = ["'; DROP TABLE rows; --", "\\' OR 1=1 /*", "a\r\nb", "${env:HOME}", "%s ? :a $1 _0 {}"]
    names = ["true", "t", "select */ --", 'a"b`c\n', "_0"]
    inputs = " ".join(f"{spell_name(name)}: text" for name in names)
    lines = [
        f"rule {spell_name(text)}: if true and {spell_name(name)} = {spell_value(text)} "
        f"then {spell_value(text)}"
        for name, text in zip(names, texts, strict=True)
    ]
    rules = ruleforge.loads(
        f"inputs {{ {inputs} }} decide `from '` by collect {{ {' '.join(lines)} }}"
    )
    hold(database, rules, [dict.fromkeys(names, text) for text in [*texts, "a\nb", "0"]])


def test_scores_that_tie_without_being_equal(database):
    confidences = [0.5, 0.5000000008, 0.5000000016, 0]
    lines = [f"rule r{n} (confidence {c}): if x{n} then {n % 2}" for n, c in enumerate(confidences)]
    kinds = {"a": "by best", "b": "by vote", "c": ": 1 | 0 by vote"}
    text = "".join(f"decide {name} {kind} {{ {' '.join(lines)} }}" for name, kind in kinds.items())
    records = [{f"x{n}": bool(bits >> n & 1) for n in range(4)} for bits in range(16)]
    hold(database, ruleforge.loads(text), records)


def test_deep_and_long_expressions(database):
    deep, size = "x", 6 if database.dialect == "spark" else 45
    for _ in range(size):
        deep = f"min(y / ({deep} + x), 9)"
    rules = ruleforge.loads(f"""decide d by first {{
      rule a: if {" or ".join(f"x = {n}" for n in range(5, size * 25))} then {deep}
      rule b: if x in {list(range(12))} then {" + ".join(["x", "y"] * size * 12)}
      otherwise: max({", ".join(f"y + {n}" for n in range(size * 3))})
    }}""")
    hold(database, rules, [{"x": x, "y": 0.1} for x in (300, -0.0, 3, -1, None)])


def test_a_filter_or_total_does_not_paste_the_steps_into_each_other(database):
    """Pasted, the last let would have 3**20 parts."""
    lets = "".join(f"let a{n + 1} = a{n} + a{n} - a{n}\n" for n in range(20))
    rules = ruleforge.loads(lets + "decide d by first { otherwise: a20 * 2 }")
    load(database, rules._program, [{"a0": 1}, {"a0": 2}, {"a0": 3}])
    query = ruleforge.export(rules, "sql", dialect=database.dialect, table="rows")
    assert database.run(f"SELECT SUM(d) FROM ({query}) AS q WHERE d > 2")[1] == [(10,)]


TYPED = """inputs { n: number  f: number  s: text  d: date  b: bool }
decide out by collect {
  rule whole: if n / 2 = 2.5 then "whole"
  rule single: if f = 0.1 then "single"
  rule same: if s = "a" or s in ["a", "b"] or contains(s, "a") then "same"
  rule leap: if d = date("2024-02-29") and b then "leap"
}"""
COLUMNS = {
    "duckdb": "5 AS n, 0.1::FLOAT AS f, 'A' COLLATE NOCASE AS s,"
    " TIMESTAMP '2024-02-29 23:30' AS d, true AS b",
    "sqlite": "'5' AS n, 0.1 AS f, 'A' COLLATE NOCASE AS s,"
    " '2024-02-29T23:30:00-08:00' AS d, 'True' AS b",
    "postgres": "5::numeric AS n, 0.1::real AS f, 'A'::varchar COLLATE \"POSIX\" AS s,"
    " '2024-02-29T23:30:00-08:00' AS d, true AS b",
    "spark": "5BD AS n, 0.1F AS f, 'A' COLLATE UTF8_LCASE AS s,"
    " TIMESTAMP_NTZ '2024-02-29 23:30' AS d, true AS b",
}


def test_a_view_with_other_types_and_the_decision_as_a_column(database):
    view = "`a_view`" if database.dialect == "spark" else '"a_view"'
    database.run(f"CREATE TEMPORARY VIEW {view} AS SELECT {COLUMNS[database.dialect]}, 7 AS out")
    rules, options = ruleforge.loads(TYPED), {"dialect": database.dialect, "table": "a_view"}
    query = ruleforge.export(rules, "sql", predicted=True, **options)
    _, [row] = database.run(f"SELECT out, out_predicted FROM ({query}) AS q WHERE out = 7")
    assert database.read(row[1], ListType(Type.TEXT)) == ["whole", "single", "leap"]


@pytest.mark.parametrize("name", ["d", "d_rule", "d_predicted"])
@pytest.mark.parametrize("condition", ["x > 0", "true"])
def test_an_outcome_is_never_the_column_of_that_name_in_the_table(database, name, condition):
    text = f'decide d by first {{ rule new: if {condition} then "new" }}'
    rows, options = [f"1 AS x, 'old' AS {name.upper()}"], {"predicted": name == "d_predicted"}
    if database.dialect == "duckdb":
        both = on_view(database, text, rows, f"{name}, {name}_original", **options)
        assert both == [("new", "old")]
    else:
        with pytest.raises(Exception, match=r"(?i)ambiguous"):
            on_view(database, text, rows, name, **options)


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_a_renamed_column_takes_no_name_of_an_outcome(database):
    text = "decide d by first { otherwise: 1 with original = 2 }"
    assert on_view(database, text, ["3 AS d"], "d, d_original, d_original_") == [(1, 2, 3)]


# All that a query has beyond the frozen one: for 32-bit floats, CHAR(n) and names that are taken.
ADDITIONS = [
    r"CASE WHEN \w*TYPEOF\(\S+\) = '(?:FLOAT|float|real)'[^\n]*\s+ELSE (.*?) END",
    r"CASE WHEN TYPEOF\(\S+\) LIKE 'string%' AND ENDSWITH.* ELSE (.*?) END",
    r"() RENAME \([^)]*\)",
    r"(?s)()/\* Ambiguous.*LIMIT 0\n\)\n",
]


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark"])
def test_comparisons_with_ordinary_literals_need_nothing_for_exact_numbers(dialect):
    folder = Path(__file__).parent / "plain_queries"
    rules = ruleforge.load(folder / "loans.rules")
    query = ruleforge.export(rules, "sql", dialect=dialect, table="loans")
    for addition in ADDITIONS:
        query = re.sub(addition, r"\1", query)
    assert query == (folder / f"{dialect}.sql").read_text("utf-8")


def test_amounts_and_rates_give_the_answers_of_decimal(database):
    rules, records, answers = money_case(0, 100 if database.dialect == "sqlite" else 500)
    load(database, rules._program, records)
    query = ruleforge.export(rules, "sql", dialect=database.dialect, table="rows")
    names, rows = database.run(query)
    found = [{name: row[names.index(name)] for name in answers[0]} for row in sorted(rows)]
    assert found == answers


def test_arithmetic_at_powers_of_ten(database):
    """A logarithm may be off there. The second number has a thirteenth digit beside the first."""
    rules = ruleforge.loads("decide d by first { otherwise: a - b with times = a * 1.1 }")
    records = []
    for power in range(-10, 15):
        a = float(f"1e{power}")
        # Spark's logarithm alone picks the scale, and takes the float below for the power itself.
        near = [a, nextafter(a, inf)] + [nextafter(a, 0)] * (database.dialect != "spark")
        others = [float(f"{digits}e{power}") for digits in (0.9000000000007, 0.90000000000007)]
        records += [{"a": x, "b": b} for x in near for b in others]
    hold(database, rules, records)


@pytest.mark.parametrize("database", ["duckdb", "sqlite", "postgres"], indirect=True)
def test_more_operations_than_a_query_may_have_steps(database):
    lets = "".join(f"let a{n + 1} = (a{n} * 1.01 + 2) / 3\n" for n in range(70))
    hold(database, ruleforge.loads(lets + "decide d by first { otherwise: a70 }"), [{"a0": 19.99}])


def test_generated_rulesets_with_calculations_in_place(database, monkeypatch):
    monkeypatch.setattr(
        "ruleforge.exporters.sql.query.Translator",
        lambda program, dialect, compact: expressions.Translator(program, dialect, compact=True),
    )
    kind = within_reach(Generator, database.dialect)
    hold_generated(database, kind, 2 if database.dialect == "spark" else 10)
    deep = "x"
    for size in range(12):
        deep = f"round(abs(-({deep})){' + y' * (size % 3)}, 2) / 3 * y"
    rules = ruleforge.loads(f"decide d by sum {{ rule r: if y > 0 then {deep} }}")
    if database.dialect != "spark":  # Its analyser would need more passes.
        hold(database, rules, [{"x": 19.99, "y": 4.2}])


LONG = f"""decide d by collect {{
  rule listed: if a in [{ACCOUNT}, 7] then "listed"
  rule above: if a > {ACCOUNT} then "above"
  rule same: if a = b then "same"
  rule least: if min(a, b) = coalesce(b, 0) then "least"
}}
decide half by first {{ otherwise: a / 2 }}"""


@pytest.mark.parametrize("kind", ["BIGINT", "DECIMAL(30, 2)", "TEXT"])
def test_long_whole_numbers_are_exact_in_each_type_of_column(database, kind):
    kind = "STRING" if (kind, database.dialect) == ("TEXT", "spark") else kind
    nearest = int(float(ACCOUNT))
    rows = [
        f"CAST('{a}' AS {kind}) AS a, CAST('{nearest}' AS DOUBLE PRECISION) AS b"
        for a in (ACCOUNT, ACCOUNT + 1, nearest, 7)
    ]
    if database.dialect == "spark":
        rows = [row.replace(" PRECISION", "") for row in rows]
    found = on_view(database, LONG, rows, "d, half")
    assert [(database.read(d, ListType(Type.TEXT)), half) for d, half in found] == [
        (["listed", "least"], None),
        (["above", "least"], None),
        (["same", "least"], nearest / 2),
        (["listed"], 3.5),
    ]


def test_a_double_that_may_have_been_a_listed_number_refuses_its_row(database):
    rules = ruleforge.loads(f"decide d by first {{ otherwise: a in [{ACCOUNT}] }}")
    assert isinstance(cases.expected(rules, {"a": float(ACCOUNT)}, "d"), ruleforge.InputError)
    hold(database, rules, [{"a": float(ACCOUNT)}, {"a": 2e18}, {"a": None}])


def test_whole_numbers_of_more_than_64_bits(database):
    big = 2**90 + 1
    text = f"decide d by first {{ rule r: if a = {big} then {big} otherwise: 0 }}"
    rows = [f"{a} AS a" for a in (big, big - 1)]
    if database.dialect != "sqlite":
        assert on_view(database, text, rows) == [(Decimal(big),), (0,)]
        return
    with pytest.raises(ruleforge.ExportError, match=f":1:36: SQLite .* {big}, a whole number"):
        on_view(database, text, rows)
    with pytest.raises(Exception, match="over 64 bits"):
        on_view(database, "decide d by first { otherwise: max(a, 0) }", [f"'{big}' AS a"])


def test_a_long_whole_number_is_passed_on_exactly_or_not_at_all(database):
    literal = f"decide d by first {{ rule r: if a > 0 then {ACCOUNT} otherwise: 1 }}"
    assert on_view(database, literal, ["1 AS a", "0 AS a"]) == [(ACCOUNT,), (1,)]
    passed, rows = "decide d by first { otherwise: 1 with id = a }", [f"{ACCOUNT} AS a"]
    assert on_view(database, "inputs { a: text }" + passed, rows, "d_id") == [(str(ACCOUNT),)]
    passed = "inputs { a: number }" + passed
    if database.dialect == "sqlite":
        assert on_view(database, passed, rows, "d_id") == [(ACCOUNT,)]
    else:
        with pytest.raises(Exception, match=f"d_id must be text .* round: {ACCOUNT}"):
            on_view(database, passed, rows, "d_id")


def test_marks_of_missing_values(database):
    text = """inputs (missing -999) { n (missing "n/a"): number  s: text  b (missing 0): bool }
      decide d by sum {
        rule n: if n is missing then 1  rule s: if s is missing then 2  rule b: if not b then 4
      }"""
    cells = [("n/a", "a"), ("-999.0", "-999"), ("5", "n/a")]
    rows = [f"'{n}' AS n, '{s}' AS s, false AS b" for n, s in cells]
    assert on_view(database, text, rows) == [(5,), (7,), (4,)]


@pytest.mark.parametrize("database", ["duckdb", "postgres", "spark"], indirect=True)
def test_an_input_that_is_only_tested_for_being_missing_has_any_type(database):
    text = "decide d by first { otherwise: a != null and b != null }"
    rows = [f"CAST({a} AS REAL) AS a, 'NaN' AS b" for a in ("1", "'NaN'", "NULL")]
    assert on_view(database, text, rows) == [(True,), (False,), (False,)]


def test_a_parent_of_the_wrong_shape_fails_the_query(database):
    text = 'decide d by first { rule r: if customer.country = "XX" then "deny" otherwise: "allow" }'
    with pytest.raises(Exception, match=r"customer\.country"):
        on_view(database, text, ["'XX' AS customer"])


@pytest.mark.parametrize("database", ["postgres", "spark"], indirect=True)
def test_padded_and_collated_columns(database):
    spark = database.dialect == "spark"
    collated = "STRING COLLATE UTF8_LCASE" if spark else 'TEXT COLLATE "POSIX"'
    columns = f"c CHAR(5), s VARCHAR(5), l {collated}, i INT"
    database.run(f"CREATE {'' if spark else 'TEMP'} TABLE padded ({columns})")
    database.run("INSERT INTO padded VALUES ('ab', 'ab ', 'ab', 1), ('abc', 'ab', 'AB', 2)")
    tests = " ".join(f'rule {n}: if {n} in ["ab", "1"] then "{n}"' for n in "csli")
    rules = ruleforge.loads(f"decide d by collect {{ {tests} }}")
    query = ruleforge.export(rules, "sql", dialect=database.dialect, table="padded")
    _, rows = database.run(f"SELECT d FROM ({query}) AS q ORDER BY i")
    database.run("DROP TABLE padded")
    assert rows == [(["c", "l", "i"],), (["s"],)]


@pytest.mark.parametrize("database", ["duckdb", "postgres", "spark"], indirect=True)
def test_a_column_of_bools_is_read_in_the_words_of_the_rules(database):
    database.run("CREATE TEMPORARY VIEW flags AS SELECT true AS a, false AS b, 'true' AS c")
    rules = ruleforge.loads("""inputs { a: "f" | "t"  b: text  c: "yes" | "no" }
      let noes = ["No", "never"]
      decide d by first { rule r: if a = "t" and b in noes and c != "yes" then 1 }""")
    unclear = ruleforge.loads(
        'decide d by first { rule r: if a = "y" then 1 otherwise: 2 } let other = a = "yes"'
    )
    options = {"dialect": database.dialect, "table": "flags"}
    found = [database.run(ruleforge.export(r, "sql", **options))[1] for r in (rules, unclear)]
    assert [rows[0][3] for rows in found] == [1, None]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_reads_any_integer_as_a_bool_and_leaves_no_collation(database):
    database.run("""CREATE TEMP VIEW v AS SELECT 1::smallint AS b, 'a' AS s""")
    rules = ruleforge.loads("inputs { b: bool s: text } decide d by first { rule r: if b then s }")
    query = ruleforge.export(rules, "sql", dialect="postgres", table="v")
    other = """(SELECT 'a' COLLATE "POSIX" AS word) AS o"""
    assert database.run(f"SELECT d FROM ({query}) AS q JOIN {other} ON d = word")[1] == [("a",)]


def test_declared_whole_numbers_are_integers(database):
    rules = ruleforge.loads("decide d: 0 | 2 by first { rule r: if x > 1 then 2 }")
    load(database, rules._program, [{"x": 5}])
    _, [row] = database.run(ruleforge.export(rules, "sql", dialect=database.dialect, table="rows"))
    assert repr(row[2]) == "2"


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_decides_no_row_with_a_cell_of_another_type(database):
    database.run("CREATE TABLE t (x)")
    database.run("INSERT INTO t VALUES ('12.5'), (''), ('1,200')")
    rules = ruleforge.loads('decide d by first { rule r: if x > 1 then "a"  otherwise: "b" }')
    _, rows = database.run(ruleforge.export(rules, "sql", dialect="sqlite", table="main.t"))
    assert [row[1] for row in rows] == ["a", "b", None]
    database.run("ALTER TABLE t RENAME x TO y")
    with pytest.raises(Exception, match="no such column"):
        database.run(ruleforge.export(rules, "sql", dialect="sqlite", table="t"))


CHAIN = "".join(f"let a{n + 1} = a{n} * 2\n" for n in range(300))


@pytest.mark.parametrize(
    ("dialect", "text", "says"),
    [
        ("postgres", 'decide d by first { otherwise: "a\\u0000" }', ":1:32: PostgreSQL .* U.0000"),
        ("postgres", f"decide {'d' * 60} by first {{ otherwise: 1 }}", "longer than 63 bytes"),
        ("duckdb", "decide d by first { rule r: if a > A then 1 } let b = a + 1", "both a and A"),
        ("sqlite", "decide d by first {} decide d_rule by first {}", "two columns named d_rule"),
        ("spark", "decide d by first { rule r: if `${a}` > 1 then 1 }", "starts a variable"),
        ("duckdb", CHAIN + "decide d by first { otherwise: a300 }", "301 steps .* limit is"),
    ],
)
def test_refusals_name_the_construct(dialect, text, says):
    with pytest.raises(ruleforge.ExportError, match=says):
        ruleforge.export(ruleforge.loads(text), "sql", dialect=dialect, table="t")


@pytest.mark.parametrize(
    ("table", "source"),
    [("a.b", '"a"."b"'), ('"a.b"', '"a.b"'), ('x"; DROP TABLE y', '"x""; DROP TABLE y"')],
)
def test_the_table_is_quoted(cli, table, source):
    assert f"FROM {source} AS t\n" in cli("export penguins.rules --to sql --table", table).out
